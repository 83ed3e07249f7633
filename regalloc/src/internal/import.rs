//! Reads a function through its trait, once, into one [`Program`] for each register group.

use super::bits::span;
use super::layout::Layout;
use super::program::{Mobility, Op, OpKind, Origin, Piece, Program, Ref, RefFlags, Source, Var, VarData};
use super::space::{Area, Space};
use super::table::refill;
use crate::error::Error;
use crate::files::{Files, Reg, RegSet};
use crate::function::{Access, Constraint, Freedom, Function, Operand, Overlap, Role, Shape, Subject, Value};
use crate::output::Place;
use cranelift_entity::packed_option::PackedOption;
use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::{FileCounts, Lanes, MAX_FILES};

/// How an operand learns its place.
#[derive(Clone, Copy, Debug)]
pub enum Pending {
    Fixed(Reg),
    /// `first` registers past where the origin's value starts.
    Value {
        origin: Origin,
        first: u8,
    },
}

#[derive(Clone, Copy, Debug)]
struct Known {
    var: Var,
    /// The variable's latest reference.
    latest: u32,
    area: Area,
    group: u8,
    width: u8,
    align: u8,
}

#[derive(Debug, Default)]
pub struct Import {
    pub operands: Vec<Pending>,
    /// For each instruction, where its operands lie in `operands`.
    pub operand_ranges: Vec<(u32, u32)>,
    pub origins: usize,
    /// For each file, one past the highest register that a fixed operand names.
    pub fixed_counts: FileCounts,
    values: Vec<PackedOption<KnownId>>,
    known: cranelift_entity::PrimaryMap<KnownId, Known>,
    fixed: [Vec<PackedOption<KnownId>>; MAX_FILES],
    clobber_sets: Vec<RegSet>,
    group_of_file: [Option<u8>; MAX_FILES],
    /// For each group, where the references of the current instruction start.
    first_refs: [u32; MAX_FILES],
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct KnownId(u32);
cranelift_entity::entity_impl!(KnownId, "known");

/// The groups, as the import fills them.
pub struct Groups<'a> {
    pub spaces: &'a [Space],
    pub programs: &'a mut [Program],
}

impl Import {
    pub fn run(
        &mut self,
        function: &impl Function,
        files: &Files,
        layout: &Layout,
        mut groups: Groups,
    ) -> Result<(), Error> {
        self.reset(function, files);
        groups.programs.iter_mut().for_each(|program| program.reset(function.num_blocks()));
        for &block in &layout.order {
            self.block(function, layout, block, &mut groups)?;
        }
        Ok(())
    }

    /// The group and the variable that `value` was imported as.
    pub fn var_of(&self, value: Value) -> Option<(usize, Var)> {
        let known = self.known[self.values.get(value.index())?.expand()?];
        Some((known.group.into(), known.var))
    }

    /// The operands of `inst`.
    #[inline]
    pub fn operands_of(&self, inst: Inst) -> &[Pending] {
        let (start, end) = self.operand_ranges[inst.index()];
        &self.operands[start as usize..end as usize]
    }

    fn reset(&mut self, function: &impl Function, files: &Files) {
        let registers = &files.target.registers;
        self.operands.clear();
        refill(&mut self.operand_ranges, function.num_insts(), (0, 0));
        refill(&mut self.values, function.num_values(), None.into());
        self.known.clear();
        self.clobber_sets.clear();
        (self.origins, self.fixed_counts) = (0, FileCounts::default());
        for (index, count) in registers.counts().into_iter().enumerate() {
            refill(&mut self.fixed[index], count.into(), None.into());
            self.group_of_file[index] =
                registers.group_index(gpu_targets::FileId(index as u8)).map(|group| group as u8);
        }
    }

    fn block(
        &mut self,
        function: &impl Function,
        layout: &Layout,
        block: Block,
        groups: &mut Groups,
    ) -> Result<(), Error> {
        let insts = function.block_insts(block);
        groups
            .programs
            .iter_mut()
            .for_each(|program| program.push(block, Op::new(OpKind::Entry, insts.start, None.into())));
        let mut open = [PackedOption::<Inst>::default(); MAX_FILES];
        let mut masked = [false; MAX_FILES];
        for (group, space) in groups.spaces.iter().enumerate() {
            masked[group] = space.group.lanes == Lanes::Private;
            self.first_refs[group] = groups.programs[group].refs.len() as u32;
        }
        for inst in insts.iter() {
            let (gap, info) = (layout.gap(block, inst), layout.infos[inst.index()]);
            let start = self.operands.len() as u32;
            let mut has_early = false;
            for operand in function.operands(inst) {
                has_early |= operand.overlap != Overlap::Any;
                let pending = self.operand(function, operand, groups).map_err(|cause| Error::invalid(inst, cause))?;
                self.operands.push(pending);
            }
            self.operand_ranges[inst.index()] = (start, self.operands.len() as u32);
            let kind = self.kind(inst, info.role, gap.whole_wave)?;
            let clobbers = function.clobbers(inst).map_or(Ok(0), |set| self.clobber_index(inst, set, groups))?;

            for (group, program) in groups.programs.iter_mut().enumerate() {
                if if masked[group] { gap.masked } else { gap.unmasked } {
                    open[group] = inst.into();
                }
                let first = std::mem::replace(&mut self.first_refs[group], program.refs.len() as u32) as usize;
                if first == program.refs.len() && clobbers == 0 {
                    continue;
                }
                if has_early || groups.spaces[group].group.lanes == Lanes::Packed {
                    // Even a source that holds nothing must then keep clear of the other operands.
                    program.refs[first..]
                        .iter_mut()
                        .for_each(|r| r.flags.set(RefFlags::EARLY, r.writes == 0 || r.reads != 0));
                }
                if gap.whole_wave && masked[group] {
                    program.refs[first..].iter().for_each(|r| program.vars[r.var].whole_wave |= r.writes != 0);
                }
                let mut op = Op::new(kind, inst, std::mem::take(&mut open[group]));
                if gap.bypassed && masked[group] && !gap.whole_wave {
                    program.refs[first..].iter_mut().for_each(|r| r.keep(r.writes));
                    op.kind = op.kind.when_partial();
                }
                (op.clobbers, op.holds_sources, op.writes_late) = (clobbers, info.holds_sources, info.writes_late);
                program.push(block, op);
            }
        }
        let gap = layout.gap(block, insts.end);
        for (group, program) in groups.programs.iter_mut().enumerate() {
            let is_open = if masked[group] { gap.masked } else { gap.unmasked };
            program.push(block, Op::new(OpKind::Exit, insts.end, if is_open { insts.end.into() } else { open[group] }));
        }
        Ok(())
    }

    #[inline]
    fn kind(&self, inst: Inst, role: Role, whole_wave: bool) -> Result<OpKind, Error> {
        let operands = self.operands_of(inst);
        Ok(match (role, operands) {
            (Role::Plain | Role::Terminator, _) => OpKind::Plain,
            (Role::KeepAlive, _) => OpKind::KeepAlive,
            (Role::Copy, [_, _]) => OpKind::Copy,
            (Role::Constant, [Pending::Value { .. }]) if !whole_wave => OpKind::Constant,
            (Role::Constant, [_]) => OpKind::Plain,
            (Role::Undefined, [_]) => OpKind::Undefined,
            (Role::Copy, _) => return Err(Error::invalid(inst, "a copy must have two operands")),
            _ => return Err(Error::invalid(inst, "a constant or an undefined write must have one operand")),
        })
    }

    #[inline]
    fn operand(
        &mut self,
        function: &impl Function,
        operand: Operand,
        groups: &mut Groups,
    ) -> Result<Pending, &'static str> {
        if operand.len == 0 {
            return Err("an operand has no register");
        }
        let (value, first) = match operand.subject {
            Subject::Value { value, first } => (value, first),
            Subject::Fixed(reg) => return self.fixed(reg, operand, groups).map(|()| Pending::Fixed(reg)),
        };
        let id = match self.values.get(value.index()).ok_or("an operand names a value past `num_values`")?.expand() {
            Some(id) => id,
            None => self.declare(function, value, groups)?,
        };
        let known = self.known[id];
        let hi = first
            .checked_add(operand.len)
            .filter(|&hi| hi <= known.width)
            .ok_or("an operand reaches past its value")?;
        let mut new = reference(known.var, (first, hi), operand);
        new.align = known.align.min(operand.len.next_power_of_two());
        new.area = match operand.constraint {
            Constraint::OfValue => known.area,
            Constraint::Form => Area::ALL,
            Constraint::Class(class) if self.group_of(class.file()) == Some(known.group) => {
                groups.spaces[usize::from(known.group)].area(class)
            }
            Constraint::Class(_) => return Err("an operand's class is of another group than its value"),
        };
        new.flags.set(RefFlags::FORM, operand.constraint == Constraint::Form);
        new.flags.set(RefFlags::BEGINS, operand.access == Access::Begin);
        new.flags.set(RefFlags::CROSS_LANE, operand.cross_lane);
        let program = &mut groups.programs[usize::from(known.group)];
        program.vars[known.var].written |= new.writes;
        let (origin, fresh) = (Origin::new(self.origins), self.add(id, new, program));
        let r = &mut program.refs[self.known[id].latest as usize];
        if fresh {
            self.origins += 1;
            r.origin = origin.into();
        }
        Ok(Pending::Value { origin: r.origin.expand().unwrap_or(origin), first })
    }

    /// Adds `new` to the current instruction. Returns whether it is its variable's first reference there.
    #[inline]
    fn add(&mut self, id: KnownId, new: Ref, program: &mut Program) -> bool {
        let known = &mut self.known[id];
        let current = known.latest >= self.first_refs[usize::from(known.group)];
        if let Some(earlier) = program.refs.get_mut(known.latest as usize).filter(|_| current) {
            earlier.merge(&new);
            return false;
        }
        known.latest = program.refs.len() as u32;
        program.refs.push(new);
        true
    }

    fn fixed(&mut self, first: Reg, operand: Operand, groups: &mut Groups) -> Result<(), &'static str> {
        let group = self.group_of(first.file).ok_or("an operand names a file that the target lacks")?;
        let file = first.file.index();
        let end = usize::from(first.index) + usize::from(operand.len);
        if end > self.fixed[file].len() {
            return Err("an operand reaches past the end of its file");
        }
        let (space, program) = (&groups.spaces[usize::from(group)], &mut groups.programs[usize::from(group)]);
        self.fixed_counts[file] = self.fixed_counts[file].max(end as u16);
        for reg in (0..operand.len).map(|count| first.plus(count.into())) {
            let index = space.index(reg);
            if !space.allocatable.contains(index) {
                continue;
            }
            let id = self.fixed[file][usize::from(reg.index)].expand().unwrap_or_else(|| {
                let var = program.vars.push(VarData::single(Source::Fixed, Mobility::Stationary, Some(index)));
                self.known.push(Known { var, latest: u32::MAX, area: Area::ALL, group, width: 1, align: 1 })
            });
            self.fixed[file][usize::from(reg.index)] = id.into();
            self.add(id, reference(self.known[id].var, (0, 1), operand), program);
        }
        Ok(())
    }

    fn declare(
        &mut self,
        function: &impl Function,
        value: Value,
        groups: &mut Groups,
    ) -> Result<KnownId, &'static str> {
        let info = function.value(value);
        let group = self.group_of(info.class.file()).ok_or("a value's class names a file that the target lacks")?;
        let space = &groups.spaces[usize::from(group)];
        let index_of = |reg: Reg| (self.group_of(reg.file) == Some(group)).then(|| space.index(reg));
        let mut data = VarData {
            written: 0,
            hint: info.hint.and_then(index_of),
            ..VarData::single(Source::Value(value), Mobility::Free, None)
        };
        match info.shape {
            Shape::Registers { count: count @ 1..=Shape::MAX_REGISTERS, align: align @ ..=64 }
                if align.is_power_of_two() =>
            {
                (data.width, data.align) = (count, align);
            }
            Shape::Piece { bytes, align }
                if (1..space.group.register_bytes).contains(&bytes) && align.is_power_of_two() =>
            {
                let pieces = |bytes: u8| bytes.div_ceil(space.group.piece_bytes);
                data.piece = Some(Piece { len: pieces(bytes), align: pieces(align) });
            }
            _ => return Err("a value's size or alignment is out of range; a value has at most 64 registers"),
        }
        data.mobility = match info.freedom {
            Freedom::Free => Mobility::Free,
            Freedom::NoSpill => Mobility::NoSpill,
            Freedom::Stationary => Mobility::Stationary,
            Freedom::Pinned(reg) => {
                let inside = index_of(reg).filter(|&index| index < space.file_area(reg.file).end);
                data.pin = Some(inside.ok_or("a value is pinned to a register outside its own register files")?);
                Mobility::Stationary
            }
        };
        let var = groups.programs[usize::from(group)].vars.push(data);
        let area = space.area(info.class);
        let id = self.known.push(Known { var, latest: u32::MAX, area, group, width: data.width, align: data.align });
        self.values[value.index()] = id.into();
        Ok(id)
    }

    fn clobber_index(&mut self, inst: Inst, set: &RegSet, groups: &mut Groups) -> Result<u8, Error> {
        let index = self.clobber_sets.iter().position(|known| known == set).unwrap_or_else(|| {
            groups
                .programs
                .iter_mut()
                .zip(groups.spaces)
                .for_each(|(program, space)| program.clobbers.push(space.bits(set)));
            self.clobber_sets.push(set.clone());
            self.clobber_sets.len() - 1
        });
        u8::try_from(index + 1)
            .map_err(|_| Error::invalid(inst, "the function has more than 255 different clobber sets"))
    }

    #[inline]
    fn group_of(&self, file: gpu_targets::FileId) -> Option<u8> {
        *self.group_of_file.get(file.index())?
    }
}

#[inline]
fn reference(var: Var, (lo, hi): (u8, u8), operand: Operand) -> Ref {
    let units = |touched: bool| if touched { span(lo, hi) } else { 0 };
    let mut new = Ref::inserted(var, (lo, hi), units(operand.access.reads()), units(operand.access.writes()));
    new.flags.set(RefFlags::EARLY, operand.overlap != Overlap::Any);
    new
}

impl Pending {
    /// The operand's place, given where each origin's value starts.
    #[inline]
    pub fn place(self, starts: impl FnOnce(Origin) -> Place) -> Place {
        match self {
            Self::Fixed(reg) => Place { reg, byte: 0 },
            Self::Value { origin, first } => {
                // A value whose low registers are elsewhere may start below register 0.
                let Place { reg, byte } = starts(origin);
                Place { reg: Reg::new(reg.file, reg.index.wrapping_add(first.into())), byte }
            }
        }
    }
}
