//! Reads a function through its trait, once, into one [`Program`] for each register group.

use super::edges::{Argument, Edges, Param};
use super::layout::{Gap, Layout};
use crate::collections::bits::span;
use crate::collections::table::refill;
use crate::consistency;
use crate::error::{Error, Obstacle};
use crate::files::{Files, Reg, RegSet};
use crate::function::{
    Access, Constraint, Freedom, Function, InstInfo, Operand, Overlap, Role, Shape, Subject, Unit, Value,
};
use crate::ir::program::{Mobility, Op, OpKind, Origin, Piece, Program, Ref, RefFlags, Source, Var, VarData};
use crate::ir::space::{Area, Space};
use crate::output::Place;
use cranelift_entity::packed_option::PackedOption;
use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::{FileCounts, FileId, Lanes, MAX_FILES, Target};
use smallvec::SmallVec;
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
struct Known {
    var: Var,
    /// One past the variable's latest reference.
    latest: u32,
    area: Area,
    group: u8,
    width: u8,
    align: u8,
}

/// Where the operands of one block lie among those imported.
#[derive(Clone, Debug, Default)]
pub struct BlockOperands {
    pub insts: Range<usize>,
    pub operands: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Import {
    /// For each operand in layout order: its place if it is fixed, and else its place if its value
    /// started at register 0 of file 0.
    pub places: Vec<Place>,
    /// For each instruction, its first operand.
    pub first_operands: Vec<u32>,
    pub blocks: Vec<BlockOperands>,
    /// The operands that name the same value as an earlier one of their instruction, each with that one.
    pub ties: Vec<(Origin, Origin)>,
    pub copies: Vec<Inst>,
    /// The block parameters of each group.
    pub edges: [Edges; MAX_FILES],
    /// Whether any operand reads the lanes that are switched off.
    pub reads_inactive_lanes: bool,
    /// The instructions that write the lanes that are switched off.
    pub inactive_lane_writers: Vec<Inst>,
    stray_pins: Vec<(Value, Reg)>,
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

/// For each group, its registers and the program to fill.
pub type Programs<'a> = SmallVec<[(&'a Space, &'a mut Program); MAX_FILES]>;

impl Import {
    pub fn run(
        &mut self,
        function: &impl Function,
        files: &Files,
        layout: &Layout,
        mut groups: Programs,
    ) -> Result<(), Error> {
        self.reset(function, files);
        if !layout.parks.is_empty() {
            consistency::check_parking(function, files.target).map_err(|(inst, cause)| Error::invalid(inst, cause))?;
        }
        for (_, program) in groups.iter_mut() {
            program.reset(function.num_blocks());
            // Memory that is never touched costs nothing, and growing would copy.
            program.ops.reserve(function.num_insts() + 2 * function.num_blocks());
            program.refs.reserve(3 * function.num_insts());
            program.vars.reserve(function.num_insts());
        }
        for block in layout.blocks() {
            self.block(function, files.target, layout, block, &mut groups)?;
        }
        consistency::check_params(function, files.target).map_err(|(inst, cause)| Error::invalid(inst, cause))?;
        for block in layout.blocks() {
            let read = self.params(function, layout, block, &mut groups);
            read.map_err(|cause| Error::invalid(function.block_insts(block).start, cause))?;
        }
        self.stray_pins
            .first()
            .map_or(Ok(()), |&(value, reg)| Err(Error::Pin { value, reg, obstacle: Obstacle::Class }))
    }

    pub fn has_params(&self) -> bool {
        self.edges.iter().any(|edges| !edges.params.is_empty())
    }

    /// The group and the variable that `value` was imported as.
    pub fn var_of(&self, value: Value) -> Option<(usize, Var)> {
        let known = self.known[self.values.get(value.index())?.expand()?];
        Some((known.group.into(), known.var))
    }

    /// Records that the variables of the operands `shifts` now start so many units into others, and that more operands
    /// are tied.
    pub fn rebase(&mut self, shifts: &[(Origin, u8)], ties: &[(Origin, Origin)]) {
        let mut by_operand = vec![0; if shifts.is_empty() { 0 } else { self.places.len() }];
        shifts.iter().for_each(|&(origin, shift)| by_operand[origin.index()] = shift);
        for &(operand, origin) in self.ties.iter().filter(|_| !shifts.is_empty()) {
            by_operand[operand.index()] = by_operand[origin.index()];
        }
        self.places.iter_mut().zip(by_operand).for_each(|(place, shift)| place.reg.index += u16::from(shift));
        self.ties.extend(ties);
        self.ties.sort_by_key(|&(operand, _)| operand.index());
    }

    /// The operands of `inst` that are behind `origin`, by their numbers in the instruction.
    pub fn operands_behind(&self, inst: Inst, origin: Origin) -> impl Iterator<Item = usize> {
        let later = &self.ties[self.ties.partition_point(|tie| tie.0 < origin)..];
        // The instruction's own ties come first, and no instruction has more than this.
        let tied = later.iter().take(u8::MAX.into()).filter(move |tie| tie.1 == origin).map(|tie| tie.0);
        let first = self.first_operands[inst.index()] as usize;
        std::iter::once(origin).chain(tied).map(move |operand| operand.index() - first)
    }

    fn reset(&mut self, function: &impl Function, files: &Files) {
        let registers = &files.target.registers;
        self.places.clear();
        self.places.reserve(4 * function.num_insts());
        refill(&mut self.first_operands, function.num_insts(), 0);
        refill(&mut self.blocks, function.num_blocks(), BlockOperands::default());
        self.ties.clear();
        self.stray_pins.clear();
        self.copies.clear();
        self.edges = Default::default();
        self.inactive_lane_writers.clear();
        refill(&mut self.values, function.num_values(), None.into());
        self.known.clear();
        self.known.reserve(function.num_insts());
        self.clobber_sets.clear();
        (self.reads_inactive_lanes, self.fixed_counts, self.first_refs) = Default::default();
        for (index, count) in registers.counts().into_iter().enumerate() {
            refill(&mut self.fixed[index], count.into(), None.into());
            self.group_of_file[index] = registers.group_index(FileId(index as u8)).map(|group| group as u8);
        }
    }

    fn block(
        &mut self,
        function: &impl Function,
        target: &Target,
        layout: &Layout,
        block: Block,
        groups: &mut [(&Space, &mut Program)],
    ) -> Result<(), Error> {
        let (insts, first_operand) = (function.block_insts(block), self.places.len());
        for (_, program) in groups.iter_mut() {
            program.push(block, Op::new(OpKind::Entry, insts.start, None.into()));
        }
        // The latest gap that is open to unmasked and to masked code, and each group's first unused gap.
        let (mut open, mut unused) = ([None; 2], [insts.start; MAX_FILES]);
        let pass = |open: &mut [Option<Inst>; 2], inst: Inst, gap: Gap| {
            *open = [gap.unmasked.then_some(inst).or(open[0]), gap.masked.then_some(inst).or(open[1])];
        };
        for ((inst, &gap), info) in insts.iter().zip(layout.gaps(block, insts)).zip(&layout.infos[insts.indices()]) {
            pass(&mut open, inst, gap);
            let start = self.places.len();
            self.first_operands[inst.index()] = start as u32;
            let (mut has_early, mut names_value) = (false, false);
            for operand in function.operands(inst) {
                has_early |= operand.overlap != Overlap::Any;
                names_value |= matches!(operand.subject, Subject::Value { .. });
                self.operand(function, operand, info, groups).map_err(|cause| Error::invalid(inst, cause))?;
                if operand.len > 1 {
                    consistency::check_tuple(function, target, inst, info, &operand)
                        .map_err(|cause| Error::invalid(inst, cause))?;
                }
            }
            let kind = match info.role {
                Role::Plain => OpKind::Plain,
                role => {
                    consistency::check_role(function, target, inst, info)
                        .map_err(|cause| Error::invalid(inst, cause))?;
                    self.kind(inst, role, names_value && !gap.whole_wave)
                }
            };
            let clobbers = function.clobbers(inst).map_or(Ok(0), |set| self.clobber_index(inst, set, groups))?;

            let states = self.first_refs.iter_mut().zip(&mut unused);
            for ((space, program), (first_ref, unused)) in groups.iter_mut().zip(states) {
                let first = std::mem::replace(first_ref, program.refs.len() as u32) as usize;
                if first == program.refs.len() && clobbers == 0 {
                    continue;
                }
                let masked = space.group.lanes == Lanes::Private;
                let since = std::mem::replace(unused, Inst::new(inst.index() + 1));
                let mut op = Op::new(kind, inst, open[usize::from(masked)].filter(|&gap| gap >= since).into());
                op.clobbers = clobbers;
                if has_early || space.group.lanes == Lanes::Packed {
                    // Even a source that holds nothing must then keep clear of the other operands.
                    let refs = program.refs[first..].iter_mut();
                    refs.for_each(|r| r.flags.set(RefFlags::EARLY, r.writes == 0 || r.reads != 0));
                }
                if masked && function.writes_inactive_lanes(inst) {
                    program.refs[first..].iter_mut().for_each(|r| r.flags.set(RefFlags::ALL_LANES, true));
                    self.inactive_lane_writers.push(inst);
                    // Neither a move nor a rematerialisation would do the same.
                    op.kind = OpKind::Plain;
                }
                if masked && gap.whole_wave {
                    program.refs[first..].iter().for_each(|r| program.vars[r.var].whole_wave |= r.writes != 0);
                } else if masked && gap.bypassed {
                    program.refs[first..].iter_mut().for_each(|r| r.keep(r.writes));
                    op.kind = op.kind.when_partial();
                }
                program.push(block, op);
            }
        }
        pass(&mut open, insts.end, layout.gaps(block, insts)[insts.indices().len()]);
        for ((space, program), since) in groups.iter_mut().zip(unused) {
            let gap = open[usize::from(space.group.lanes == Lanes::Private)].filter(|&gap| gap >= since);
            program.push(block, Op::new(OpKind::Exit, insts.end, gap.into()));
        }
        self.blocks[block.index()] =
            BlockOperands { insts: insts.indices(), operands: first_operand..self.places.len() };
        Ok(())
    }

    /// Reads the parameters of `block`, and what its predecessors pass to them.
    fn params(
        &mut self,
        function: &impl Function,
        layout: &Layout,
        block: Block,
        groups: &mut [(&Space, &mut Program)],
    ) -> Result<(), &'static str> {
        let params = function.block_params(block);
        if params.is_empty() {
            return Ok(());
        }
        let mut predecessors = layout.graph.predecessors(block).to_vec();
        predecessors.dedup();
        let args_of = |&from: &Block| {
            let successor = function.successors(from).iter().position(|&to| to == block)?;
            Some((from, function.branch_args(from, successor)))
        };
        let incoming: Vec<_> = predecessors.iter().filter_map(args_of).collect();
        for (index, &param) in params.iter().enumerate() {
            let id = self.known_id(function, param, groups)?;
            let (group, var) = (usize::from(self.known[id].group), self.known[id].var);
            let first = self.edges[group].args.len();
            for &(from, args) in &incoming {
                let find = |unit: Unit| {
                    self.known_id(function, unit.value, groups).map(|id| (self.known[id].var, unit.offset))
                };
                let source = args[index].map(find).transpose()?;
                self.edges[group].args.push(Argument { from, source });
            }
            let edges = &mut self.edges[group];
            edges.params.push(Param { block, var, args: first..edges.args.len() });
        }
        Ok(())
    }

    #[inline(always)]
    fn known_id(
        &mut self,
        function: &impl Function,
        value: Value,
        groups: &mut [(&Space, &mut Program)],
    ) -> Result<KnownId, &'static str> {
        match self.values.get(value.index()).ok_or("an operand names a value past `num_values`")?.expand() {
            Some(id) => Ok(id),
            None => self.declare(function, value, groups),
        }
    }

    fn kind(&mut self, inst: Inst, role: Role, can_repeat: bool) -> OpKind {
        match role {
            Role::Constant if can_repeat => OpKind::Constant,
            Role::Plain | Role::Terminator | Role::Constant => OpKind::Plain,
            Role::KeepAlive => OpKind::KeepAlive,
            Role::Undefined => OpKind::Undefined,
            Role::Copy => {
                self.copies.push(inst);
                OpKind::Copy
            }
        }
    }

    #[inline(always)]
    fn operand(
        &mut self,
        function: &impl Function,
        operand: Operand,
        info: &InstInfo,
        groups: &mut [(&Space, &mut Program)],
    ) -> Result<(), &'static str> {
        if operand.len == 0 {
            return Err("an operand has no register");
        }
        let (value, first) = match operand.subject {
            Subject::Value { value, first } => (value, first),
            Subject::Fixed(reg) => return self.fixed(reg, operand, groups),
        };
        let id = self.known_id(function, value, groups)?;
        let (origin, known) = (Origin::new(self.places.len()), &mut self.known[id]);
        if u16::from(first) + u16::from(operand.len) > known.width.into() {
            return Err("an operand reaches past its value");
        }
        let group = usize::from(known.group);
        let mut new = reference(known.var, (first, first + operand.len), operand);
        (new.origin, new.area) = (origin.into(), known.area);
        if operand.len > 1 {
            new.align = known.align.min(operand.len.next_power_of_two());
        }
        match operand.constraint {
            Constraint::OfValue => {}
            Constraint::Form => (new.area, new.flags.0) = (Area::ALL, new.flags.0 | RefFlags::FORM.0),
            Constraint::Class(class) if self.group_of_file.get(class.file().index()) == Some(&Some(known.group)) => {
                new.area = groups[group].0.area(class);
            }
            Constraint::Class(_) => return Err("an operand's class is of another group than its value"),
        }
        if operand.cross_lane {
            new.flags.set(RefFlags::CROSS_LANE, true);
            self.reads_inactive_lanes = true;
        }
        let program = &mut *groups[group].1;
        if operand.access.writes() {
            program.vars[known.var].written |= new.writes;
            new.flags.set(RefFlags::BEGINS, operand.access == Access::Begin);
            new.flags.set(RefFlags::IN_FLIGHT, info.writes_late);
        } else {
            new.flags.set(RefFlags::IN_FLIGHT, info.holds_sources);
        }
        if let Some(earlier) = known.add(new, self.first_refs[group % MAX_FILES], program) {
            self.ties.push((origin, earlier));
        }
        self.places.push(Place { reg: Reg::new(FileId(0), first.into()), byte: 0 });
        Ok(())
    }

    #[inline(never)]
    fn fixed(
        &mut self,
        first: Reg,
        operand: Operand,
        groups: &mut [(&Space, &mut Program)],
    ) -> Result<(), &'static str> {
        let group = self.group_of(first.file).ok_or("an operand names a file that the target lacks")?;
        let file = first.file.index();
        let end = usize::from(first.index) + usize::from(operand.len);
        if end > self.fixed[file].len() {
            return Err("an operand reaches past the end of its file");
        }
        let (space, program) = &mut groups[usize::from(group)];
        self.fixed_counts[file] = self.fixed_counts[file].max(end as u16);
        for reg in (0..operand.len).map(|count| first.plus(count.into())) {
            let index = space.index(reg);
            if !space.allocatable.contains(index) {
                continue;
            }
            let id = self.fixed[file][usize::from(reg.index)].expand().unwrap_or_else(|| {
                let var = program.vars.push(VarData::single(Source::Fixed, Mobility::Stationary, Some(index)));
                self.known.push(Known { var, latest: 0, area: Area::ALL, group, width: 1, align: 1 })
            });
            self.fixed[file][usize::from(reg.index)] = id.into();
            let known = &mut self.known[id];
            known.add(reference(known.var, (0, 1), operand), self.first_refs[usize::from(group)], program);
        }
        self.places.push(Place { reg: first, byte: 0 });
        Ok(())
    }

    #[inline(never)]
    fn declare(
        &mut self,
        function: &impl Function,
        value: Value,
        groups: &mut [(&Space, &mut Program)],
    ) -> Result<KnownId, &'static str> {
        let info = function.value(value);
        let group = self.group_of(info.class.file()).ok_or("a value's class names a file that the target lacks")?;
        let space = groups[usize::from(group)].0;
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
                self.stray_pins.extend(inside.is_none().then_some((value, reg)));
                data.pin = inside;
                Mobility::Stationary
            }
        };
        let var = groups[usize::from(group)].1.vars.push(data);
        let area = space.area(info.class);
        let id = self.known.push(Known { var, latest: 0, area, group, width: data.width, align: data.align });
        self.values[value.index()] = id.into();
        Ok(id)
    }

    fn clobber_index(&mut self, inst: Inst, set: &RegSet, groups: &mut [(&Space, &mut Program)]) -> Result<u8, Error> {
        let index = self.clobber_sets.iter().position(|known| known == set).unwrap_or_else(|| {
            groups.iter_mut().for_each(|(space, program)| program.clobbers.push(space.bits(set)));
            self.clobber_sets.push(set.clone());
            self.clobber_sets.len() - 1
        });
        u8::try_from(index + 1)
            .map_err(|_| Error::invalid(inst, "the function has more than 255 different clobber sets"))
    }

    #[inline]
    fn group_of(&self, file: FileId) -> Option<u8> {
        *self.group_of_file.get(file.index())?
    }
}

#[inline(always)]
fn reference(var: Var, (lo, hi): (u8, u8), operand: Operand) -> Ref {
    let units = |touched: bool| if touched { span(lo, hi) } else { 0 };
    let mut new = Ref::inserted(var, (lo, hi), units(operand.access.reads()), units(operand.access.writes()));
    new.flags.set(RefFlags::EARLY, operand.overlap != Overlap::Any);
    new
}

impl Known {
    /// Adds `new` to the instruction whose references start at `first`. If that names the variable
    /// already, returns the operand that did.
    #[inline(always)]
    fn add(&mut self, new: Ref, first: u32, program: &mut Program) -> Option<Origin> {
        if self.latest > first {
            let earlier = &mut program.refs[self.latest as usize - 1];
            earlier.merge(&new);
            return earlier.origin.expand();
        }
        program.refs.push(new);
        self.latest = program.refs.len() as u32;
        None
    }
}
