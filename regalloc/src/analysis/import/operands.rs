//! Turns operands into references.

use super::known::Known;
use super::{Import, Sink};
use crate::collections::bits::span;
use crate::consistency::{self, Cause};
use crate::files::Reg;
use crate::function::{Access, Constraint, Function, InstInfo, Operand, Overlap, Subject};
use crate::ir::program::{Mobility, Origin, Ref, RefFlags, Source, Var, VarData};
use crate::ir::space::{Area, Space};
use gpu_flow::{EntityRef, Inst};
use gpu_targets::{FileId, Target};

impl Import {
    /// Adds `operand` to the current instruction.
    #[inline(always)]
    pub(super) fn operand(
        &mut self,
        function: &impl Function,
        target: &Target,
        inst: Inst,
        operand: Operand,
        groups: &mut [Sink],
    ) -> Result<(), Cause> {
        // Two operands in three read or write the first register of a value, and say nothing else.
        if let Operand {
            subject: Subject::Value { value, first: 0 },
            len: 1,
            access: access @ (Access::Read | Access::Write),
            ..
        } = operand
            && is_unconstrained(&operand)
        {
            let origin = Origin::from_u32(self.num_operands).into();
            let known = self.known(function, value, groups)?;
            let group = &mut groups[usize::from(known.group)];
            if known.latest <= group.first_ref {
                let (program, writes) = (&mut *group.program, u64::from(access == Access::Write));
                program.refs.push(Ref {
                    origin,
                    area: known.area,
                    ..Ref::inserted(known.var, (0, 1), 1 - writes, writes)
                });
                known.latest = program.refs.len() as u32;
                if writes != 0 {
                    program.vars[known.var].written |= writes;
                }
                self.num_operands += 1;
                return Ok(());
            }
        }
        self.any_operand(function, target, inst, &operand, groups)
    }

    #[inline(never)]
    fn any_operand(
        &mut self,
        function: &impl Function,
        target: &Target,
        inst: Inst,
        operand: &Operand,
        groups: &mut [Sink],
    ) -> Result<(), Cause> {
        let (origin, len) = (Origin::from_u32(self.num_operands), operand.len);
        let check_tuple = || consistency::check_tuple(function, target, inst, &function.info(inst), operand);
        self.num_operands += 1;
        if len == 0 {
            return Err("an operand has no register");
        }
        let (value, first) = match operand.subject {
            Subject::Value { value, first } => (value, first),
            Subject::Fixed(reg) => {
                self.offsets.push((origin, reg));
                self.fixed(reg, operand, groups)?;
                return if len > 1 { check_tuple() } else { Ok(()) };
            }
        };
        let known = *self.known(function, value, groups)?;
        let group = &mut groups[usize::from(known.group)];
        if u16::from(first) + u16::from(len) > known.width.into() {
            return Err("an operand reaches past its value");
        }
        if len > 1 && u16::from(known.align | first) & group.alignment_bits[usize::from(len > 2)] != 0 {
            check_tuple()?;
        }
        if first != 0 {
            self.offsets.push((origin, Reg::new(FileId(0), first.into())));
        }
        let (area, flags) = if is_unconstrained(operand) {
            (known.area, RefFlags::default())
        } else {
            self.constraints(group.space, known.area, operand)?
        };
        let mut new =
            Ref { origin: origin.into(), area, flags, ..reference(known.var, (first, first + len), operand.access) };
        new.align = known.align.min(len.next_power_of_two());
        if new.writes != 0 {
            group.program.vars[known.var].written |= new.writes;
            new.flags.add_if(RefFlags::BEGINS, operand.access == Access::Begin);
        }
        if let Some(earlier) = group.add(new, &mut self.values[value.index()].latest) {
            self.ties.push((origin, earlier));
        }
        Ok(())
    }

    /// The area and the flags of the reference for an operand that is constrained. `area` is that of its value.
    #[inline]
    fn constraints(&mut self, space: &Space, area: Area, operand: &Operand) -> Result<(Area, RefFlags), Cause> {
        let (area, mut flags) = match operand.constraint {
            Constraint::OfValue => (area, RefFlags::default()),
            Constraint::Form => (Area::ALL, RefFlags::FORM),
            Constraint::Class(class) if space.group.files().any(|file| file == class.file()) => {
                (space.area(class), RefFlags::default())
            }
            Constraint::Class(_) => return Err("an operand's class is of another group than its value"),
        };
        flags.add_if(RefFlags::EARLY, operand.overlap != Overlap::Any);
        flags.add_if(RefFlags::CROSS_LANE, operand.cross_lane);
        self.has_early_clobber |= operand.overlap != Overlap::Any;
        self.reads_inactive_lanes |= operand.cross_lane;
        Ok((area, flags))
    }

    /// Adds an operand of physical registers from `first` on. Each is a variable of its own.
    #[inline(never)]
    fn fixed(&mut self, first: Reg, operand: &Operand, groups: &mut [Sink]) -> Result<(), Cause> {
        let (len, is_early) = (operand.len, operand.overlap != Overlap::Any);
        self.has_early_clobber |= is_early;
        let number = self.group_of(first.file).ok_or("an operand names a file that the target lacks")?;
        let (file, end) = (first.file.index(), usize::from(first.index) + usize::from(len));
        if end > self.file_sizes[file].into() {
            return Err("an operand reaches past the end of its file");
        }
        self.fixed_counts[file] = self.fixed_counts[file].max(end as u16);
        self.fixed[file].resize(self.fixed_counts[file].into(), Known::UNDECLARED);
        let group = &mut groups[usize::from(number)];
        for reg in (0..len).map(|count| first.plus(count.into())) {
            let (index, known) = (group.space.index(reg), &mut self.fixed[file][usize::from(reg.index)]);
            if !group.space.allocatable.contains(index) {
                continue;
            }
            if !known.is_declared() {
                let var = group.program.vars.push(VarData::single(Source::Fixed, Mobility::Stationary, Some(index)));
                *known = Known { var, width: 1, ..Known::UNDECLARED };
            }
            let mut new = reference(known.var, (0, 1), operand.access);
            new.flags.add_if(RefFlags::EARLY, is_early);
            group.add(new, &mut known.latest);
        }
        Ok(())
    }
}

impl Sink<'_> {
    /// Adds `new` to the current instruction. `latest` is [that](Known::latest) of its variable. If the instruction
    /// names the variable already, returns the operand that did.
    #[inline(always)]
    fn add(&mut self, new: Ref, latest: &mut u32) -> Option<Origin> {
        if *latest > self.first_ref {
            let earlier = &mut self.program.refs[*latest as usize - 1];
            earlier.merge(&new);
            return earlier.origin.expand();
        }
        self.program.refs.push(new);
        *latest = self.program.refs.len() as u32;
        None
    }

    /// Flags those references of the current instruction, which is described by `info`, that stay in flight.
    pub(super) fn flag_in_flight(&mut self, info: &InstInfo) {
        for r in self.program.refs[self.first_ref as usize..].iter_mut().filter(|r| r.origin.is_some()) {
            let is_source = r.writes == 0 || r.reads != 0;
            r.flags
                .add_if(RefFlags::IN_FLIGHT, (r.writes != 0 && info.writes_late) || (is_source && info.holds_sources));
        }
    }
}

#[inline(always)]
fn is_unconstrained(operand: &Operand) -> bool {
    matches!(operand, Operand { constraint: Constraint::OfValue, overlap: Overlap::Any, cross_lane: false, .. })
}

#[inline(always)]
fn reference(var: Var, (lo, hi): (u8, u8), access: Access) -> Ref {
    let units = span(lo, hi);
    Ref::inserted(var, (lo, hi), units * u64::from(access.reads()), units * u64::from(access.writes()))
}
