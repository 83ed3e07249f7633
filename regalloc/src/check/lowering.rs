//! One walk over the function, which applies the local rules and writes the steps.

use super::error::{CheckError, Checked, Fault, Site, require};
use super::names::{Meaning, Name};
use super::params::Params;
use super::placement::{Placement, Resolved};
use super::steps::{Code, End, Read, Segment, Side, Sight, Source, Step, Write};
use crate::consistency;
use crate::files::{Files, Reg, RegSet};
use crate::function::{Access, Function, InstInfo, MaskEffect, Role, Subject};
use crate::output::{Allocation, Point};
use gpu_flow::{Block, EntityRef, Graph, Inst, with_room};
use gpu_targets::{FileId, Lanes};
use hashbrown::{HashMap, HashSet};
use std::collections::BTreeMap;

pub(super) struct Lowering<'f, F> {
    pub function: &'f F,
    pub allocation: &'f Allocation,
    pub placement: Placement<'f>,
    pub steps: Vec<Step<'f>>,
    pub in_whole_wave: bool,
    pub scratch: Option<Name>,
    pub hosted: BTreeMap<Reg, Name>,
    /// The registers that an instruction or an edit writes whatever the mask is, outside whole-wave mode.
    pub written_unmasked: RegSet,
    /// For each slot that holds a host at some time, the names of the host's positions there, and their number.
    pub pages: BTreeMap<u32, (Name, u16)>,
    /// Those of these slots that values are stored to as well.
    pub shared_pages: HashSet<u32>,
    /// The segments that end the function, rising.
    pub returns: Vec<(usize, Site)>,
    constants: HashMap<(Inst, u8), Name>,
    pub segments: Vec<Segment>,
    whole_wave: WholeWave,
    reaches_waiting_lanes: bool,
    /// How many of the allocation's edits, removals and forms have been met.
    edits: usize,
    removals: usize,
    forms: usize,
}

/// Who uses whole-wave registers. Owners are known by their first unit.
#[derive(Default)]
struct WholeWave {
    listed: RegSet,
    /// Registers that the function itself names in whole-wave mode.
    fixed: Vec<Reg>,
    users: Vec<(Name, Reg, Site)>,
    writers: HashSet<u32>,
}

pub(super) fn lower<'f>(
    function: &'f impl Function,
    files: &'f Files<'f>,
    allocation: &'f Allocation,
) -> Checked<Code<'f>> {
    Graph::of(function)?;
    consistency::check_parking(function, files.target)
        .and_then(|()| consistency::check_params(function, files.target))
        .map_err(|(inst, cause)| CheckError::new(Fault::Malformed, Site::Inst(inst), cause))?;
    let starts = &allocation.place_starts;
    let is_whole = starts.len() == function.num_insts() + 1
        && starts.is_sorted()
        && starts.last().is_some_and(|&end| end as usize <= allocation.places.len());
    require!(is_whole, Malformed, Site::Function, "the allocation does not have places for each instruction");
    let placement = Placement::new(function, files, allocation)?;
    let mut whole_wave = WholeWave::default();
    for &run in &allocation.whole_wave {
        placement.usable(run, Site::Function)?;
        whole_wave.listed.extend(run.iter());
    }
    let mut lowering = Lowering {
        function,
        allocation,
        placement,
        steps: Vec::with_capacity(allocation.places.len() + allocation.edits.len()),
        in_whole_wave: false,
        scratch: None,
        hosted: BTreeMap::new(),
        written_unmasked: RegSet::default(),
        pages: BTreeMap::new(),
        shared_pages: HashSet::new(),
        returns: Vec::new(),
        constants: HashMap::new(),
        segments: with_room(2 * function.num_blocks()),
        whole_wave,
        reaches_waiting_lanes: false,
        edits: 0,
        removals: 0,
        forms: 0,
    };
    lowering.prepare_all_lanes()?;
    let (mut block_starts, mut operands) = (with_room(function.num_blocks() + 1), with_room(8));
    block_starts.push(0);
    for block in function.blocks() {
        lowering.block(block, &mut operands)?;
        block_starts.push(lowering.segments.len());
    }
    lowering.finish(block_starts)
}

impl<'f, F: Function> Lowering<'f, F> {
    fn block(&mut self, block: Block, operands: &mut Vec<Resolved<'f>>) -> Checked {
        let insts = self.function.block_insts(block);
        let mut closed = None;
        for inst in insts.iter() {
            let info = self.function.info(inst);
            let barred = closed.or(info.glued.then_some("before an instruction that is glued to the one before it"));
            self.edits_at(Point { block, before: inst }, barred)?;
            self.instruction(inst, info, operands)?;
            match info.mask {
                MaskEffect::Keeps => {}
                MaskEffect::Narrows => self.end_segment(block, End::Narrows(inst)),
                MaskEffect::Restores => self.end_segment(block, End::Restores),
                MaskEffect::Inverts => {
                    self.end_segment(block, End::Restores);
                    self.end_segment(block, End::Narrows(inst));
                }
                MaskEffect::EntersWholeWave => self.in_whole_wave = true,
                MaskEffect::ExitsWholeWave => self.in_whole_wave = false,
            }
            if info.role == Role::Terminator {
                closed = Some("after a terminator");
            }
        }
        require!(!self.in_whole_wave, Malformed, Site::Block(block), "the block ends in whole-wave mode");
        self.edits_at(Point { block, before: insts.end }, closed)?;
        if self.function.successors(block).is_empty() {
            self.returns.push((self.segments.len(), insts.iter().next_back().map_or(Site::Block(block), Site::Inst)));
        }
        self.end_segment(block, End::Block);
        Ok(())
    }

    fn end_segment(&mut self, block: Block, end: End) {
        let start = self.segments.last().map_or(0, |last| last.steps.end);
        self.segments.push(Segment { block, steps: start..self.steps.len(), end });
    }

    /// `barred` says why nothing may stand at `point`.
    #[inline]
    fn edits_at(&mut self, point: Point, barred: Option<&str>) -> Checked {
        while let Some(&(_, edit)) = self.allocation.edits.get(self.edits).filter(|edit| edit.0 == point) {
            let site = Site::Edit(self.edits as u32, point.before);
            let text = edit.text(self.placement.files.target);
            require!(barred.is_none(), Edit, site, "`{text}` stands {}", barred.unwrap_or_default());
            self.edit(edit, self.allocation.is_whole_wave_edit(self.edits), site)?;
            self.edits += 1;
        }
        Ok(())
    }

    fn instruction(&mut self, inst: Inst, info: InstInfo, operands: &mut Vec<Resolved<'f>>) -> Checked {
        let (function, allocation, site) = (self.function, self.allocation, Site::Inst(inst));
        let (target, mut places) = (self.placement.files.target, allocation.places(inst).iter());
        operands.clear();
        for (index, operand) in function.operands(inst).enumerate() {
            let site = Site::Operand(inst, index as u32);
            let place = places.next().ok_or_else(|| CheckError::new(Fault::Malformed, site, "it has no place"))?;
            operands.push(self.placement.resolve(function, operand, *place, site)?);
            if operand.len > 1 {
                consistency::check_tuple(function, target, inst, &info, &operand)
                    .map_err(|cause| CheckError::new(Fault::Malformed, site, cause))?;
            }
        }
        consistency::check_role(function, target, inst, &info)
            .map_err(|cause| CheckError::new(Fault::Malformed, site, cause))?;
        require!(places.next().is_none(), Malformed, site, "it has more places than operands");
        let is_removed = allocation.removed.get(self.removals) == Some(&inst);
        self.removals += usize::from(is_removed);
        let form = allocation.forms.get(self.forms).filter(|form| form.0 == inst).map(|form| form.1);
        self.forms += usize::from(form.is_some());
        if is_removed {
            require!(info.mask == MaskEffect::Keeps, Removed, site, "it is removed, but it changes the mask");
        } else {
            self.keep(inst, operands, form)?;
        }
        if self.in_whole_wave && info.role != Role::Undefined {
            for result in operands.iter().filter(|operand| operand.operand.access.writes()) {
                self.whole_wave_write(result, is_removed)?;
            }
        }
        if self.assignment(inst, info.role, operands, is_removed) {
            return Ok(());
        }
        if is_removed {
            let does_nothing = match (info.role, &operands[..]) {
                (Role::Copy, [to, from]) => to.unit == from.unit,
                (role, _) => matches!(role, Role::KeepAlive | Role::Undefined),
            };
            require!(does_nothing, Removed, site, "it is removed, but it has to run");
        } else {
            self.computation(inst, operands);
        }
        Ok(())
    }

    fn keep(&mut self, inst: Inst, operands: &[Resolved], form: Option<FileId>) -> Checked {
        self.placement.instruction(inst, operands, form)?;
        if self.allocation.whole_wave.is_empty() {
            return Ok(());
        }
        for operand in operands {
            if let Some(reg) = registers(operand).find(|&reg| self.whole_wave.listed.contains(reg)) {
                self.whole_wave.users.push((self.placement.whole(operand).0, reg, operand.site));
            }
        }
        Ok(())
    }

    fn whole_wave_write(&mut self, result: &Resolved, is_removed: bool) -> Checked {
        if result.group.lanes != Lanes::Private {
            return Ok(());
        }
        self.reaches_waiting_lanes = true;
        self.whole_wave.writers.insert(self.placement.whole(result).0.0);
        if is_removed {
            return Ok(());
        }
        if let Subject::Fixed(_) = result.operand.subject {
            self.whole_wave.fixed.extend(registers(result));
        } else if let Some(reg) = registers(result).find(|&reg| !self.whole_wave.listed.contains(reg)) {
            let reg = reg.name(self.placement.files.target);
            let message =
                format_args!("{reg} is written in whole-wave mode, but is not listed as a whole-wave register");
            return Err(CheckError::new(Fault::Exclusive, result.site, message));
        }
        Ok(())
    }

    /// Writes the steps of an instruction whose result is known to equal something, if it is one.
    fn assignment(&mut self, inst: Inst, role: Role, operands: &[Resolved], is_removed: bool) -> bool {
        let Some(to) = operands.first().filter(|to| matches!(to.operand.access, Access::Write | Access::Begin)) else {
            return false;
        };
        let mut source_byte = 0;
        let (location, unit) = match (role, &operands[1..]) {
            (Role::Plain | Role::Terminator | Role::KeepAlive, _) => return false,
            _ if operands.iter().any(|operand| self.has_reserved(operand)) => return false,
            (Role::Undefined, []) => (Source::Undefined, Source::Undefined),
            (Role::Constant, []) => {
                let constant = Source::From(self.constant(inst, to));
                (constant, constant)
            }
            (Role::Copy, [from]) if from.operand.access == Access::Mention => (Source::Fresh, Source::Undefined),
            (Role::Copy, [from]) => {
                let is_alike =
                    (to.group.main, to.operand.len, to.bytes) == (from.group.main, from.operand.len, from.bytes);
                if !is_alike
                    || (!is_removed
                        && from.group.lanes == Lanes::Private
                        && (self.in_whole_wave || from.operand.cross_lane))
                {
                    return false;
                }
                source_byte = from.place.byte;
                let location = if is_removed { Name::NOWHERE } else { self.placement.names.register(from.place.reg) };
                (Source::From(location), Source::From(from.unit))
            }
            _ => return false,
        };
        let location =
            (!is_removed).then(|| Side { first: self.placement.names.register(to.place.reg), source: location });
        let unit = Some(Side { first: to.unit, source: unit });
        let write = Write { location, unit, source_byte, ..self.write_of(to, is_removed) };
        self.steps.push(Step::Write(write));
        if to.operand.access == Access::Begin {
            let (first, len) = self.placement.whole(to);
            let below = (to.unit.0 - first.0) as u8;
            self.undefine(to, first, below);
            self.undefine(to, to.unit.plus(to.operand.len), len - below - to.operand.len);
        }
        true
    }

    /// Writes the steps of an instruction whose results equal nothing else.
    fn computation(&mut self, inst: Inst, operands: &[Resolved]) {
        let ignores_mask = self.function.writes_inactive_lanes(inst);
        for source in operands.iter().filter(|operand| operand.operand.access.reads()) {
            let sight = self.sight(source, ignores_mask);
            self.reaches_waiting_lanes |= sight != Sight::Active;
            self.tracked_parts(source, |location, unit, len| {
                let (bytes, byte, site) = (source.bytes, source.place.byte, source.site);
                Step::Read(Read { location, unit, len, bytes, byte, sight, site })
            });
        }
        if let Some(registers) = self.function.clobbers(inst) {
            self.steps.push(Step::Clobber { registers, whole_wave: self.in_whole_wave, call: inst });
            if self.in_whole_wave {
                self.reaches_waiting_lanes = true;
                self.whole_wave.fixed.extend(registers.iter());
            }
        }
        for result in operands.iter().filter(|operand| operand.operand.access == Access::Begin) {
            let (first, len) = self.placement.whole(result);
            self.undefine(result, first, len);
        }
        for result in operands.iter().filter(|operand| operand.operand.access.writes()) {
            let mut write = self.write_of(result, false);
            if ignores_mask && result.group.lanes == Lanes::Private {
                write.unmasked = true;
                self.written_unmasked.extend(registers(result));
            }
            self.tracked_parts(result, |location, unit, len| {
                let [location, unit] = [location, unit].map(|first| Some(Side { first, source: Source::Fresh }));
                Step::Write(Write { location, unit, len: len.into(), ..write })
            });
        }
    }

    /// Adds a step for all of `operand`, or one for each of its registers that is not reserved.
    #[inline]
    fn tracked_parts(&mut self, operand: &Resolved, step: impl Fn(Name, Name, u8) -> Step<'f>) {
        let location = self.placement.names.register(operand.place.reg);
        if !self.has_reserved(operand) {
            return self.steps.push(step(location, operand.unit, operand.operand.len));
        }
        let reserved = &self.placement.files.reserved;
        let tracked = (0u8..).zip(registers(operand)).filter(|&(_, reg)| !reserved.contains(reg));
        self.steps.extend(tracked.map(|(offset, _)| step(location.plus(offset), operand.unit.plus(offset), 1)));
    }

    /// What all writes by `result` have in common.
    #[inline]
    fn write_of(&self, result: &Resolved, is_removed: bool) -> Write {
        let byte = if is_removed { 0 } else { result.place.byte };
        Write {
            location: None,
            unit: None,
            len: result.operand.len.into(),
            bytes: result.bytes << byte,
            byte,
            source_byte: 0,
            unmasked: self.in_whole_wave,
            partial: result.operand.access == Access::Modify,
            site: result.site,
        }
    }

    fn undefine(&mut self, by: &Resolved, first: Name, len: u8) {
        if len > 0 {
            let unit = Some(Side { first, source: Source::Undefined });
            self.steps.push(Step::Write(Write { unit, len: len.into(), ..self.write_of(by, true) }));
        }
    }

    fn has_reserved(&self, operand: &Resolved) -> bool {
        let Subject::Fixed(first) = operand.operand.subject else { return false };
        (0..operand.operand.len).any(|offset| self.placement.files.reserved.contains(first.plus(offset.into())))
    }

    /// The lanes in which an instruction reads `source`. One that `ignores_mask` itself, as a matrix instruction does,
    /// is promised nothing in the lanes that were off from the start, unless it reads a value of whole-wave mode.
    fn sight(&self, source: &Resolved, ignores_mask: bool) -> Sight {
        let is_whole_wave = || self.whole_wave.listed.contains(source.place.reg);
        match (source.group.lanes, source.operand.cross_lane) {
            (Lanes::Private, true) if ignores_mask && !is_whole_wave() => Sight::Waiting,
            (Lanes::Private, true) => Sight::All,
            (Lanes::Private, false) if self.in_whole_wave && is_whole_wave() => Sight::All,
            _ => Sight::Active,
        }
    }

    /// The name of what the constant `inst` writes to `result`.
    pub(super) fn constant(&mut self, inst: Inst, result: &Resolved) -> Name {
        let (first, len) = (self.function.first_equal_constant(inst), result.operand.len);
        let meanings = (0..len).map(|_| Meaning::Constant(first));
        *self.constants.entry((first, len)).or_insert_with(|| self.placement.names.add(result.group.lanes, meanings))
    }

    fn finish(mut self, block_starts: Vec<usize>) -> Checked<Code<'f>> {
        let (allocation, target) = (self.allocation, self.placement.files.target);
        let tables = [
            (self.edits, allocation.edits.len(), "edits"),
            (self.removals, allocation.removed.len(), "removed instructions"),
            (self.forms, allocation.forms.len(), "forms"),
        ];
        for (met, all, table) in tables {
            require!(met == all, Malformed, Site::Function, "entry {met} of the {table} is out of order or range");
        }
        let blocks = allocation.live_in.iter().map(|&(block, _)| block);
        let is_in_order =
            blocks.is_sorted() && allocation.live_in.last().is_none_or(|last| last.0.index() + 1 < block_starts.len());
        require!(is_in_order, Malformed, Site::Function, "the live-in lists are out of order or range");
        for &(block, run) in &allocation.live_in {
            let (exists, text) = (self.placement.names.group(run.first, run.len).is_some(), run.text(target));
            require!(
                exists,
                LiveIn,
                Site::Block(block),
                "{text} is listed as live, but {} has no such register",
                target.name
            );
        }
        let WholeWave { mut listed, fixed, users, writers } = std::mem::take(&mut self.whole_wave);
        for (owner, reg, site) in users {
            let reg = reg.name(target);
            require!(writers.contains(&owner.0), Exclusive, site, "{reg} is kept for values of whole-wave mode");
        }
        listed.extend(fixed);
        let params = Params::of(self.function, &mut self.placement)?;
        self.read_callers_lanes(&listed);
        let ignores_mask = self.names_that_ignore_the_mask();
        Ok(Code {
            homes: self.placement.homes(),
            names: self.placement.names,
            params,
            steps: self.steps,
            segments: self.segments,
            block_starts,
            whole_wave: listed,
            reaches_waiting_lanes: self.reaches_waiting_lanes || ignores_mask.contains(&true),
            ignores_mask,
            budget: self.placement.files.budget,
            hosts: &allocation.hosts,
        })
    }
}

fn registers(operand: &Resolved) -> impl Iterator<Item = Reg> + use<> {
    let first = operand.place.reg;
    (0..operand.operand.len).map(move |offset| first.plus(offset.into()))
}
