//! Plants a naive allocation in a program, then draws the program's constraints tight around it.
//!
//! Values live in spill slots and come to registers for one instruction at a time. Those that cannot,
//! the *residents*, get registers of their own for good. Budgets, pins, classes, forms and clobbers are
//! chosen afterwards so that this allocation obeys them. It proves that the program can be allocated.

use super::choices::Choices;
use super::instructions::{FIXED_REGISTERS, is_scarce, named};
use super::layout::move_to_end;
use super::params::{layout_of, open_gaps};
use crate::files::{Reg, RegSet, Run};
use crate::function::{Access, Class, Constraint, Freedom, MaskEffect, Role, Shape, Subject, Value};
use crate::output::{Allocation, Edit, Place, Point, Slot};
use crate::text::Program;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_targets::{FileCounts, FileId, Lanes, RegisterGroup, SpillHome};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

struct Planter<'p, 'b, 't> {
    program: &'p mut Program<'t>,
    choices: &'p mut Choices<'b>,
    /// For each file, the first register that is not given away for good.
    next: FileCounts,
    /// For each file, the highest register in use plus one.
    used: FileCounts,
    residents: BTreeMap<Value, Reg>,
    slots: BTreeMap<(Value, u8), Slot>,
}

/// The planted allocation, unless it needs more registers than the target has.
pub(super) fn plant(program: &mut Program, choices: &mut Choices) -> Option<Allocation> {
    let mut next = FileCounts::default();
    for operand in program.insts.iter().flat_map(|instruction| &instruction.operands) {
        if let Subject::Fixed(reg) = operand.subject {
            next[reg.file.index()] = FIXED_REGISTERS.min(program.files.budget[reg.file.index()]);
        }
    }
    let (residents, slots) = (BTreeMap::new(), BTreeMap::new());
    let mut planter = Planter { program, choices, next, used: next, residents, slots };
    planter.settle_residents();
    planter.hand_out_slots();
    let param_moves = planter.pass_params()?;
    for block in planter.program.blocks() {
        let mut start = planter.program.blocks[block.index()].start;
        let end = planter.program.block_insts(block).end.index();
        while start < end {
            let insts = &planter.program.insts;
            let is_joined = |&index: &usize| insts[index].info.glued || insts[index - 1].info.role == Role::Terminator;
            let stop = start + 1 + (start + 1..end).take_while(is_joined).count();
            planter.place(block, start..stop);
            start = stop;
        }
    }
    planter.program.edits.extend(param_moves);
    planter.program.edits.sort_by_key(|edit| edit.0);
    planter.tighten()
}

impl<'t> Planter<'_, '_, 't> {
    fn group(&self, value: Value) -> &'t RegisterGroup {
        let registers = &self.program.files.target.registers;
        &registers.groups[registers.group_index(self.program.values[value.index()].class.file()).unwrap_or(0)]
    }

    /// Registers for `value` in `file`, from `next` on.
    fn take(&mut self, next: &mut FileCounts, file: FileId, shape: Shape) -> Reg {
        let align = if let Shape::Registers { align, .. } = shape { align } else { 1 };
        let first = next[file.index()].next_multiple_of(align.into());
        next[file.index()] = first + u16::from(shape.registers());
        self.used[file.index()] = self.used[file.index()].max(next[file.index()]);
        Reg::new(file, first)
    }

    fn take_for_good(&mut self, file: FileId, shape: Shape) -> Reg {
        let mut next = self.next;
        let reg = self.take(&mut next, file, shape);
        self.next = next;
        reg
    }

    /// The values that no spill code can serve, and among them those that are written in whole-wave mode.
    fn find_residents(&self) -> (BTreeSet<Value>, BTreeSet<Value>) {
        let (mut residents, mut whole_wave) = (BTreeSet::new(), BTreeSet::new());
        let (mut is_whole_wave, mut is_narrowed) = (false, false);
        for block in self.program.blocks() {
            residents.extend(&self.program.blocks[block.index()].params);
            let insts = &self.program.insts[self.program.block_insts(block).indices()];
            let narrows = insts.iter().filter(|instruction| instruction.info.mask.narrows()).count();
            let parks = usize::from(self.program.blocks[block.index()].parks_at.is_some());
            for instruction in insts {
                for (operand, value) in
                    instruction.operands.iter().filter_map(|operand| Some((operand, named(operand)?)))
                {
                    let is_masked = self.group(value).lanes == Lanes::Private;
                    let reaches_inactive_lanes =
                        operand.cross_lane || (instruction.writes_inactive_lanes && operand.access.writes());
                    let is_bound =
                        is_masked && (reaches_inactive_lanes || is_whole_wave || is_narrowed || narrows > parks);
                    let is_last = operand.access.writes() && instruction.info.role == Role::Terminator;
                    if is_bound || is_last || self.program.values[value.index()].freedom != Freedom::Free {
                        residents.insert(value);
                    }
                    if is_masked && is_whole_wave && operand.access.writes() {
                        whole_wave.insert(value);
                    }
                }
                match instruction.info.mask {
                    MaskEffect::EntersWholeWave | MaskEffect::ExitsWholeWave => is_whole_wave = !is_whole_wave,
                    MaskEffect::Narrows => is_narrowed |= narrows > parks,
                    MaskEffect::Inverts => is_narrowed = narrows > parks,
                    MaskEffect::Restores => is_narrowed = false,
                    MaskEffect::Keeps => {}
                }
            }
        }
        (residents, whole_wave)
    }

    fn settle_residents(&mut self) {
        let (residents, whole_wave) = self.find_residents();
        let single = Shape::Registers { count: 1, align: 1 };
        for group in self.program.files.target.registers.groups.iter().filter(|group| !is_scarce(group)) {
            if self.choices.one_in(3) {
                let reserved = self.take_for_good(group.main, single);
                self.program.files.reserved.insert(reserved);
            }
        }
        for value in residents {
            let info = self.program.values[value.index()];
            let reg = self.take_for_good(info.class.file(), info.shape);
            self.residents.insert(value, reg);
            if whole_wave.contains(&value) {
                self.program.whole_wave.push(Run { first: reg, len: info.shape.registers().into() });
            } else if info.freedom == Freedom::Stationary && self.choices.one_in(2) {
                self.program.values[value.index()].freedom = Freedom::Pinned(reg);
            }
        }
    }

    fn hand_out_slots(&mut self) {
        let mut last_hosted = BTreeMap::new();
        for value in (0..self.program.values.len()).map(Value::new) {
            let group = self.group(value);
            let count = self.program.values[value.index()].shape.registers();
            for offset in 0..if self.residents.contains_key(&value) { 0 } else { count } {
                let slot = match (group.spill_home, last_hosted.get(&group.main)) {
                    (SpillHome::Scratch, _) => {
                        self.program.scratch_slots += 1;
                        Slot::Scratch(self.program.scratch_slots - 1)
                    }
                    (SpillHome::Hosted { positions, .. }, Some(&Slot::Hosted { host, position }))
                        if position + 1 < positions =>
                    {
                        Slot::Hosted { host, position: position + 1 }
                    }
                    (SpillHome::Hosted { file, .. }, _) => {
                        let host = self.take_for_good(file, Shape::Registers { count: 1, align: 1 });
                        self.program.hosts.push(host);
                        Slot::Hosted { host, position: 0 }
                    }
                };
                last_hosted.insert(group.main, slot);
                self.slots.insert((value, offset), slot);
            }
        }
    }

    /// The edits that bring each argument to its parameter, by way of registers that serve only for that.
    fn pass_params(&mut self) -> Option<Vec<(Point, Edit)>> {
        let (layout, mut receiving, mut passing) = (layout_of(self.program)?, Vec::new(), Vec::new());
        let one = |first: Reg| Run { first, len: 1 };
        for block in self.program.blocks() {
            for (index, param) in self.program.blocks[block.index()].params.clone().into_iter().enumerate() {
                let info = self.program.values[param.index()];
                let carrier = self.take_for_good(info.class.file(), info.shape);
                let units = || (0..info.shape.registers()).map(|unit| (unit, carrier.plus(unit.into())));
                let ([first, _], home) = (open_gaps(self.program, &layout, block, param)?, self.residents[&param]);
                receiving.extend(
                    units().map(|(unit, from)| (first, Edit::Move { to: home.plus(unit.into()), from: one(from) })),
                );
                for &from in layout.graph.predecessors(block) {
                    let data = &self.program.blocks[from.index()];
                    let Some(arg) = data.args[data.successors.iter().position(|&to| to == block)?][index] else {
                        continue;
                    };
                    let [_, last] = open_gaps(self.program, &layout, from, param)?;
                    passing.extend(units().map(|(unit, to)| match self.residents.get(&arg.value) {
                        Some(home) => (last, Edit::Move { to, from: one(home.plus((arg.offset + unit).into())) }),
                        None => (last, Edit::Load { to: one(to), from: self.slots[&(arg.value, arg.offset + unit)] }),
                    }));
                }
            }
        }
        Some([receiving, passing].concat())
    }

    /// Places the operands of `insts`, between which nothing can be inserted.
    fn place(&mut self, block: Block, insts: Range<usize>) {
        let (mut next, mut starts) = (self.next, BTreeMap::new());
        let (mut loads, mut stores) = (BTreeSet::new(), BTreeSet::new());
        let is_plain = insts.len() == 1 && self.program.insts[insts.start].info.role == Role::Plain;
        let form = (is_plain && self.choices.one_in(4)).then(|| self.choices.below(2));
        for index in insts.clone() {
            for number in 0..self.program.insts[index].operands.len() {
                let operand = self.program.insts[index].operands[number];
                let reg = match operand.subject {
                    Subject::Fixed(reg) => reg,
                    Subject::Value { value, first } => {
                        if let Some(&start) = self.residents.get(&value) {
                            starts.insert(value, (start, Constraint::OfValue));
                        } else if let std::collections::btree_map::Entry::Vacant(entry) = starts.entry(value) {
                            entry.insert(self.temporary(value, &mut next, is_plain, form));
                        }
                        let (start, constraint) = starts[&value];
                        let instruction = &mut self.program.insts[index];
                        instruction.operands[number].constraint = constraint;
                        instruction.form = instruction.form.or((constraint == Constraint::Form).then_some(start.file));
                        for offset in (first..first + operand.len).filter(|_| !self.residents.contains_key(&value)) {
                            // A packed register is stored whole, so the lanes that a write skips are loaded too.
                            let is_packed = self.group(value).lanes == Lanes::Packed;
                            if operand.access.reads() || (is_packed && operand.access != Access::Mention) {
                                loads.insert((value, offset));
                            }
                            if operand.access.writes() {
                                stores.insert((value, offset));
                            }
                        }
                        start.plus(first.into())
                    }
                };
                self.program.insts[index].places.push(Place { reg, byte: 0 });
            }
        }
        let spilled = |unit @ (value, offset): (Value, u8)| {
            (Run { first: starts[&value].0.plus(offset.into()), len: 1 }, self.slots[&unit])
        };
        let [before, after] = [insts.start, insts.end].map(|index| Point { block, before: Inst::new(index) });
        let loads = loads.into_iter().map(spilled).map(|(to, from)| (before, Edit::Load { to, from }));
        let stores = stores.into_iter().map(spilled).map(|(from, to)| (after, Edit::Store { to, from }));
        self.program.edits.extend(loads.chain(stores));
    }

    /// Registers for `value` at one instruction, and a constraint that they meet.
    fn temporary(
        &mut self,
        value: Value,
        next: &mut FileCounts,
        is_plain: bool,
        form: Option<usize>,
    ) -> (Reg, Constraint) {
        let (info, group) = (self.program.values[value.index()], self.group(value));
        let has_forms = group.lanes == Lanes::Private && matches!(info.shape, Shape::Registers { .. });
        if let Some(file) = form.filter(|_| has_forms && group.extra.is_some()).and_then(|form| group.files().nth(form))
        {
            return (self.take(next, file, info.shape), Constraint::Form);
        }
        let reg = self.take(next, info.class.file(), info.shape);
        let end = next[reg.file.index()] + self.choices.below(3) as u16;
        let class = match self.choices.below(if is_plain { 24 } else { 1 }) {
            22 if has_forms => Class::Group(reg.file),
            23 => Class::Range { file: reg.file, start: self.choices.pick(&[0, reg.index]), end },
            _ => return (reg, Constraint::OfValue),
        };
        (reg, Constraint::Class(class))
    }

    fn tighten(self) -> Option<Allocation> {
        let Self { program, choices, next, used, residents, .. } = self;
        let slack = choices.pick(&[0, 0, 0, 1, 2, 4, 8, 64, 1024]);
        for (budget, used) in program.files.budget.iter_mut().zip(used) {
            if used > *budget {
                return None;
            }
            *budget = (used + slack).min(*budget);
        }
        let kept = residents
            .iter()
            .map(|(value, &first)| Run { first, len: program.values[value.index()].shape.registers().into() });
        let carriers = program
            .edits
            .iter()
            .filter_map(|edit| if let Edit::Move { from, .. } = edit.1 { Some(from) } else { None });
        let kept: RegSet = kept.chain(carriers).flat_map(Run::iter).chain(program.hosts.iter().copied()).collect();
        let stride = choices.pick(&[1, 1, 2, 4]);
        let is_clobbered = |reg: &Reg| reg.index < next[reg.file.index()] || reg.index % 4 < 4 / stride;
        let registers = || all_registers(program.files.budget).flat_map(Run::iter);
        let clobbers: RegSet = registers().filter(|&reg| is_clobbered(&reg) && !kept.contains(reg)).collect();
        // The planted allocation does not save the inactive lanes of a caller.
        if choices.one_in(4) && !program.insts.iter().any(|instruction| instruction.writes_inactive_lanes) {
            let callee_saved = registers().filter(|&reg| !clobbers.contains(reg)).collect();
            (program.files.callable, program.files.callee_saved) = (true, callee_saved);
        }
        for set in program.insts.iter_mut().filter_map(|instruction| instruction.clobbers.as_deref_mut()) {
            set.clone_from(&clobbers);
        }
        // Intel's threads run their blocks in layout order, so only AMD's may be shuffled.
        if program.files.target.registers.groups.iter().all(|group| group.lanes != Lanes::Packed) {
            for _ in 0..choices.pick(&[0, 0, 1, 3]) {
                let start = 1 + choices.below(program.num_blocks());
                let len = choices.below(program.num_blocks() + 1 - start);
                move_to_end(program, start..start + len);
            }
        }
        let mut allocation = program.allocation();
        list_everything_as_live(program, &mut allocation);
        *program = Program::capture(program, &program.files);
        Some(allocation)
    }
}

fn all_registers(budget: FileCounts) -> impl Iterator<Item = Run> + Clone {
    (0..).zip(budget).filter(|file| file.1 > 0).map(|(file, len)| Run { first: Reg::new(FileId(file), 0), len })
}

pub(super) fn list_everything_as_live(program: &Program, allocation: &mut Allocation) {
    let runs = all_registers(program.files.budget);
    allocation.live_in = program.blocks().flat_map(|block| runs.clone().map(move |run| (block, run))).collect();
}
