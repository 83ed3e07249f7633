//! The rules on where the operands of one instruction lie.

use super::error::{CheckError, Checked, Fault, Site, require};
use super::names::{Meaning, Name, Names};
use crate::files::{Files, Reg, RegSet, Run};
use crate::function::{Class, Constraint, Freedom, Function, Operand, Overlap, Shape, Subject, Value, ValueInfo};
use crate::output::{Allocation, Place};
use gpu_flow::{EntityRef, Inst};
use gpu_targets::{FileId, RegisterGroup};

/// An operand with what its value and its target say about it.
#[derive(Clone, Copy)]
pub(super) struct Resolved<'t> {
    pub operand: Operand,
    pub site: Site,
    pub group: &'t RegisterGroup,
    /// Its first unit.
    pub unit: Name,
    /// The bytes that it takes in each unit, as a bit mask.
    pub bytes: u32,
    pub place: Place,
}

impl Resolved<'_> {
    fn run(&self) -> Run {
        Run { first: self.place.reg, len: self.operand.len.into() }
    }

    fn overlaps(&self, other: &Self) -> bool {
        overlap(self.run(), other.run()) && (self.bytes << self.place.byte) & (other.bytes << other.place.byte) != 0
    }
}

pub(super) fn overlap(a: Run, b: Run) -> bool {
    a.first.file == b.first.file && a.first.index < b.first.index + b.len && b.first.index < a.first.index + a.len
}

#[derive(Clone, Copy)]
struct Known<'t> {
    group: &'t RegisterGroup,
    info: ValueInfo,
    first_unit: Name,
    /// Where it starts, once an operand has shown that, if it must stay in one place.
    home: Option<Place>,
}

/// The values met so far, and the registers that they may take.
pub(super) struct Placement<'f> {
    pub files: &'f Files<'f>,
    pub names: Names<'f>,
    pub hosts: RegSet,
    values: Vec<Option<Known<'f>>>,
}

impl<'f> Placement<'f> {
    pub fn new(function: &impl Function, files: &'f Files<'f>, allocation: &Allocation) -> Checked<Self> {
        let values = vec![None; function.num_values()];
        let mut placement =
            Self { files, names: Names::new(files.target, 2 * values.len()), hosts: RegSet::default(), values };
        for &host in &allocation.hosts {
            placement.usable(Run { first: host, len: 1 }, Site::Function)?;
            placement.hosts.insert(host);
        }
        Ok(placement)
    }

    /// For each value that must stay in one place, the location where it starts.
    pub fn homes(&self) -> Vec<Option<Name>> {
        self.values.iter().map(|known| Some(self.names.register(known.as_ref()?.home?.reg))).collect()
    }

    /// The first unit of what `operand` names: of the whole value, if it names part of one.
    pub fn whole(&self, operand: &Resolved) -> (Name, u8) {
        match (operand.operand.subject, self.names.meaning(operand.unit)) {
            (Subject::Value { first, .. }, Meaning::Unit { of, .. }) => (Name(operand.unit.0 - u32::from(first)), of),
            _ => (operand.unit, operand.operand.len),
        }
    }

    /// Holds `operand` to the promises of the trait. Its place is not looked at.
    #[inline]
    pub fn resolve(
        &mut self,
        function: &impl Function,
        operand: Operand,
        place: Place,
        site: Site,
    ) -> Checked<Resolved<'f>> {
        require!(operand.len > 0, Malformed, site, "the operand has no register");
        let (group, unit, bytes) = match operand.subject {
            Subject::Fixed(reg) => {
                let group = self.group(Run { first: reg, len: operand.len.into() }, Fault::Malformed, site)?;
                (group, self.names.fixed(reg), group.register_bytes)
            }
            Subject::Value { value, first } => {
                let Known { info, first_unit, group, .. } = self.value(function, value, site)?;
                let is_inside = u16::from(first) + u16::from(operand.len) <= info.shape.registers().into();
                require!(is_inside, Malformed, site, "the operand reaches beyond the end of {value}");
                let bytes = if let Shape::Piece { bytes, .. } = info.shape { bytes } else { group.register_bytes };
                (group, first_unit.plus(first), bytes)
            }
        };
        Ok(Resolved { operand, site, group, unit, bytes: byte_mask(bytes), place })
    }

    pub fn first_unit(&mut self, function: &impl Function, value: Value, site: Site) -> Checked<Name> {
        Ok(self.value(function, value, site)?.first_unit)
    }

    #[inline(always)]
    fn value(&mut self, function: &impl Function, value: Value, site: Site) -> Checked<Known<'f>> {
        match self.values.get(value.index()) {
            Some(&Some(known)) => Ok(known),
            _ => self.add_value(function, value, site),
        }
    }

    fn add_value(&mut self, function: &impl Function, value: Value, site: Site) -> Checked<Known<'f>> {
        require!(value.index() < self.values.len(), Malformed, site, "the function has no value {value}");
        let info = function.value(value);
        let group = self.group(Run { first: Reg::new(info.class.file(), 0), len: 0 }, Fault::Malformed, site)?;
        let (Shape::Registers { align, .. } | Shape::Piece { align, .. }) = info.shape;
        require!(align.is_power_of_two(), Malformed, site, "the alignment of {value} is no power of two");
        let of = info.shape.registers();
        let units = (0..of).map(|offset| Meaning::Unit { value, offset, of, freedom: info.freedom });
        let known = Known { group, info, first_unit: self.names.add(group.lanes, units), home: None };
        Ok(*self.values[value.index()].insert(known))
    }

    #[inline]
    fn group(&self, run: Run, fault: Fault, site: Site) -> Checked<&'f RegisterGroup> {
        let target = self.files.target;
        let missing = || CheckError::new(fault, site, format_args!("{} has no {}", target.name, run.text(target)));
        self.names.group(run.first, run.len).ok_or_else(missing)
    }

    /// The group of `run`, if a value may take all of its registers.
    #[inline]
    pub fn usable(&self, run: Run, site: Site) -> Checked<&'f RegisterGroup> {
        let (files, group) = (self.files, self.group(run, Fault::OverBudget, site)?);
        let (budget, text) = (files.budget[run.first.file.index()], run.text(files.target));
        require!(run.first.index + run.len <= budget, OverBudget, site, "{text} is beyond the budget of {budget}");
        require!(!files.reserved.has_any(run), Reserved, site, "{text} is reserved");
        self.not_a_host(run, site)?;
        Ok(group)
    }

    #[inline]
    fn not_a_host(&self, run: Run, site: Site) -> Checked {
        let text = run.text(self.files.target);
        require!(!self.hosts.has_any(run), Exclusive, site, "{text} holds spilled registers");
        Ok(())
    }

    /// Checks the operands of an instruction that stays. `form` is the form chosen for it.
    pub fn instruction(&mut self, inst: Inst, operands: &[Resolved], form: Option<FileId>) -> Checked {
        for (index, operand) in operands.iter().enumerate() {
            self.operand(operand, form)?;
            operands[..index].iter().try_for_each(|earlier| self.pair(earlier, operand))?;
        }
        let has_forms = || operands.iter().any(|operand| operand.operand.constraint == Constraint::Form);
        require!(form.is_none() || has_forms(), Form, Site::Inst(inst), "it has only one form");
        Ok(())
    }

    fn operand(&mut self, operand: &Resolved, form: Option<FileId>) -> Checked {
        let (target, site, place) = (self.files.target, operand.site, operand.place);
        let text = operand.run().text(target);
        let (value, first) = match operand.operand.subject {
            Subject::Fixed(reg) => {
                let fixed = reg.name(target);
                require!(place == Place { reg, byte: 0 }, Pin, site, "it is fixed at {fixed} but lies in {text}");
                return self.not_a_host(operand.run(), site);
            }
            Subject::Value { value, first } => (value, u16::from(first)),
        };
        self.usable(operand.run(), site)?;
        self.fits(operand, form)?;
        let Some(known) = &mut self.values[value.index()] else { return Ok(()) };
        let start = place.reg.index.checked_sub(first).map(|index| Place { reg: Reg { index, ..place.reg }, ..place });
        let home = match known.info.freedom {
            Freedom::Free | Freedom::NoSpill => return Ok(()),
            Freedom::Stationary => known.home.or(start),
            Freedom::Pinned(reg) => Some(known.home.unwrap_or(Place { reg, byte: place.byte })),
        };
        let at = home.map_or(place.reg, |home| home.reg).name(target);
        require!(start.is_some() && start == home, Pin, site, "{value} must stay at {at}, but this lies in {text}");
        known.home = home;
        Ok(())
    }

    /// Whether the place of an operand that names a value suits its class and its alignment.
    #[inline]
    pub fn fits(&self, operand: &Resolved, form: Option<FileId>) -> Checked {
        let Subject::Value { value, first } = operand.operand.subject else { return Ok(()) };
        let Some(Known { info, .. }) = self.values[value.index()] else { return Ok(()) };
        let (target, site, Place { reg, byte }) = (self.files.target, operand.site, operand.place);
        let text = operand.run().text(target);
        let class = match operand.operand.constraint {
            Constraint::OfValue => info.class,
            Constraint::Class(class) => class,
            Constraint::Form => {
                require!(form == Some(reg.file), Form, site, "{text} is not in the file of the instruction's form");
                Class::Group(reg.file)
            }
        };
        let is_member = match class {
            Class::File(file) => reg.file == file,
            Class::Group(_) => true,
            Class::Range { file, start, end } => {
                reg.file == file && start <= reg.index && reg.index + operand.run().len <= end
            }
        };
        let is_member = is_member && operand.group.files().any(|file| file == reg.file);
        require!(is_member, Class, site, "{value} lies in {text}, outside the class {}", class.text(target));
        match info.shape {
            Shape::Registers { align, .. } => {
                let multiple = u16::from(align).min(operand.run().len.next_power_of_two());
                let is_aligned = byte == 0 && reg.index.wrapping_sub(first.into()) & (multiple - 1) == 0;
                require!(is_aligned, Alignment, site, "{value} lies in {text}, but needs a multiple of {multiple}");
            }
            Shape::Piece { bytes, align } => {
                let is_inside = u16::from(byte) + u16::from(bytes) <= operand.group.register_bytes.min(32).into();
                let is_aligned = is_inside && bytes > 0 && byte.is_multiple_of(align);
                require!(is_aligned, Alignment, site, "{value} cannot start at byte {byte} of {text}");
            }
        }
        Ok(())
    }

    fn pair(&self, a: &Resolved, b: &Resolved) -> Checked {
        let conflict = |fault, rule: &str| {
            let [at, other] = [b, a].map(|operand| operand.run().text(self.files.target));
            let mut error = CheckError::new(fault, b.site, format_args!("it lies in {at}, but {rule}"));
            error.causes.push((a.site, format!("that operand lies in {other}")));
            Err(error)
        };
        match (a.operand.subject, b.operand.subject) {
            (Subject::Fixed(_), Subject::Fixed(_)) => Ok(()),
            (Subject::Value { value, first }, Subject::Value { value: other, first: other_first })
                if value == other =>
            {
                let start = |place: Place, first: u8| {
                    (place.reg.file, i32::from(place.reg.index) - i32::from(first), place.byte)
                };
                if start(a.place, first) == start(b.place, other_first) {
                    return Ok(());
                }
                conflict(Fault::Tie, "it is tied to another operand that names the same value")
            }
            _ if !a.overlaps(b) => Ok(()),
            _ if a.operand.access.writes() && b.operand.access.writes() => {
                conflict(Fault::Overlap, "another result is written there too")
            }
            _ => {
                let is_exact = a.run() == b.run() && (a.bytes, a.place.byte) == (b.bytes, b.place.byte);
                let forbids = |operand: &Resolved, source: &Resolved| match operand.operand.overlap {
                    Overlap::Any => false,
                    Overlap::Exact => source.operand.access.reads() && !is_exact,
                    Overlap::Never => source.operand.access.reads(),
                };
                if forbids(a, b) || forbids(b, a) {
                    return conflict(Fault::Overlap, "it must not overlap another operand in this way");
                }
                Ok(())
            }
        }
    }
}

/// The first `count` bytes of a register, as a bit mask.
#[inline]
pub(super) fn byte_mask(count: u8) -> u32 {
    1u32.checked_shl(count.into()).map_or(u32::MAX, |bit| bit - 1)
}
