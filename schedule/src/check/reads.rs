//! Each instruction reads what it read before.
//!
//! A register's *version* is the instruction of its block that last wrote it, or none if it is as it was on entry. The
//! new order is walked first, noting the version of each register that is read. The old order is then walked, and at each
//! instruction the notes are compared with the versions there.

use gpu_flow::{Block, EntityRef, Inst};

use super::equations::{Equations, Set};
use super::rejection::{Fault, Rejection};
use crate::function::{Access, Bank, Function, Operand, Role, Value};
use crate::output::{Placement, Schedule, Step};

fn renamed(step: &Step, value: Value) -> Option<usize> {
    step.renames.iter().find(|rename| rename.0 == value).map(|rename| rename.1 as usize)
}

/// Checks that nothing but debug information names a value that a `removed` instruction writes.
pub fn check_removals(function: &impl Function, schedule: &Schedule, removed: &[Inst]) -> Result<(), Rejection> {
    let mut removed_writers = vec![None; function.num_values()];
    for &inst in removed {
        let results = function.operands(inst).filter(|operand| operand.access.writes());
        results.for_each(|result| removed_writers[result.value.index()] = Some(inst));
    }
    let mut changed = schedule.blocks.iter().peekable();
    for block in function.blocks().filter(|_| !removed.is_empty()) {
        let refuse = |operand: Operand| match removed_writers[operand.value.index()] {
            Some(writer) if operand.access.reads() => Err(Fault::StillRead(block).at(writer)),
            _ => Ok(()),
        };
        let operands = |inst| function.operands(inst).filter(move |_| function.info(inst).role != Role::Debug);
        function.branch_args(block).try_for_each(refuse)?;
        match changed.next_if(|changed| changed.0 == block) {
            Some((_, steps)) => steps.iter().try_for_each(|step| {
                operands(step.inst).filter(|operand| renamed(step, operand.value).is_none()).try_for_each(refuse)
            })?,
            None => function.block_insts(block).iter().flat_map(operands).try_for_each(refuse)?,
        }
    }
    Ok(())
}

/// For each register of each value, the instruction that last wrote it, if that is one of the present block's.
#[derive(Clone)]
struct Versions {
    starts: Vec<usize>,
    writers: Vec<Option<Inst>>,
}

impl Versions {
    fn range(&mut self, function: &impl Function, operand: Operand) -> std::ops::Range<usize> {
        let (start, registers) =
            (&mut self.starts[operand.value.index()], usize::from(function.value(operand.value).registers));
        if *start == usize::MAX {
            *start = self.writers.len();
            self.writers.resize(*start + registers, None);
        }
        let first = *start + usize::from(operand.first);
        if operand.access == Access::Begin {
            *start..*start + registers
        } else {
            first..first + usize::from(operand.len)
        }
    }

    fn of(&mut self, function: &impl Function, block: Block, operand: Operand) -> impl Iterator<Item = Option<Inst>> {
        let (range, insts) = (self.range(function, operand), function.block_insts(block));
        self.writers[range].iter().map(move |writer| writer.filter(|&inst| insts.contains(inst)))
    }

    fn write(&mut self, function: &impl Function, inst: Inst) {
        for result in function.operands(inst).filter(|operand| operand.access.writes()) {
            let range = self.range(function, result);
            self.writers[range].fill(Some(inst));
        }
    }
}

/// The copy that writes a new value.
#[derive(Clone, Copy)]
struct Copy {
    step: usize,
    /// The number of the stretch of code under one mask in which it stands.
    mask: u32,
    /// The last instruction for which it has been shown right.
    shown_for: Option<Inst>,
}

pub struct Reads<'a, F> {
    function: &'a F,
    schedule: &'a Schedule,
    equations: &'a Equations,
    old: Versions,
    new: Versions,
    copies: Vec<Option<Copy>>,
    mask: u32,
    /// The versions that the steps of the present block read, and for each step where its own start.
    notes: Vec<Option<Inst>>,
    note_starts: Vec<usize>,
}

impl<'a, F: Function> Reads<'a, F> {
    pub fn new(function: &'a F, schedule: &'a Schedule, equations: &'a Equations) -> Self {
        let old = Versions { starts: vec![usize::MAX; function.num_values()], writers: Vec::new() };
        let (new, copies) = (old.clone(), vec![None; schedule.new_values.len()]);
        Self { function, schedule, equations, old, new, copies, mask: 0, notes: Vec::new(), note_starts: Vec::new() }
    }

    /// `steps` have passed the check of their order.
    pub fn check_block(&mut self, block: Block, steps: &[Step]) -> Result<(), Rejection> {
        let (function, insts) = (self.function, self.function.block_insts(block));
        self.notes.clear();
        self.note_starts.clear();
        self.mask += 1;
        let mut step_of = vec![None; insts.len()];
        for (index, step) in steps.iter().enumerate() {
            self.note(block, index, step).map_err(|fault| fault.at(step.inst))?;
            if step.placement != Placement::Repeats {
                step_of[step.inst.index() - insts.start.index()] = Some(index);
            }
        }

        let mut equations = self.equations.at_entry(function, block);
        for (inst, &index) in insts.iter().zip(&step_of) {
            if let Some(index) = index.filter(|_| function.info(inst).role != Role::Debug) {
                self.compare(block, steps, index, &equations).map_err(|fault| fault.at(inst))?;
            }
            self.equations.pass(function, inst, &mut equations);
            self.old.write(function, inst);
        }

        // A removed instruction's result is read nowhere, so it does not matter what takes its place.
        let is_kept = |inst: &Inst| step_of[inst.index() - insts.start.index()].is_some();
        for result in insts.iter().flat_map(|inst| function.operands(inst)).filter(|operand| operand.access.writes()) {
            let mut versions = self.old.of(function, block, result).zip(self.new.of(function, block, result));
            if let Some(last) = versions.find_map(|(old, new)| old.filter(|inst| old != new && is_kept(inst))) {
                return Err(Fault::LastWrite(result.value).at(last));
            }
        }
        Ok(())
    }

    /// Takes the new order past `step`, and checks that the copies which it reads stand before it under the same mask.
    fn note(&mut self, block: Block, index: usize, step: &Step) -> Result<(), Fault> {
        let (function, info) = (self.function, self.function.info(step.inst));
        let is_copy = step.placement == Placement::Repeats;
        let is_like = |&(value, new): &(Value, u32)| self.schedule.new_values.get(new as usize) == Some(&value);
        if let Some(&(value, _)) = step.renames.iter().find(|rename| !is_like(rename)) {
            return Err(Fault::ReadsCopy(value));
        }
        self.note_starts.push(self.notes.len());
        let mut result = None;
        for operand in function.operands(step.inst) {
            match renamed(step, operand.value) {
                Some(new) if operand.access.writes() => {
                    let is_vector = function.value(operand.value).bank == Bank::Vector;
                    if !is_copy || !is_vector || operand.access.reads() || result.replace(new).is_some() {
                        return Err(Fault::BadCopy);
                    }
                }
                Some(new) if info.ignores_mask || self.copies[new].is_none_or(|copy| copy.mask != self.mask) => {
                    return Err(Fault::ReadsCopy(operand.value));
                }
                None if is_copy && operand.access.writes() => return Err(Fault::BadCopy),
                None if operand.access.reads() => self.notes.extend(self.new.of(function, block, operand)),
                _ => {}
            }
        }
        if is_copy {
            let copy = Copy { step: index, mask: self.mask, shown_for: None };
            result.filter(|&new| self.copies[new].replace(copy).is_none()).ok_or(Fault::BadCopy)?;
        } else {
            self.new.write(function, step.inst);
        }
        self.mask += u32::from(info.role == Role::ChangesMask);
        Ok(())
    }

    /// Checks that step `index`, and each copy that it depends on, reads what the old order has at that instruction.
    fn compare(&mut self, block: Block, steps: &[Step], index: usize, equations: &Set) -> Result<(), Fault> {
        let (function, reader) = (self.function, steps[index].inst);
        let mut pending = smallvec::SmallVec::<[usize; 8]>::from_elem(index, 1);
        while let Some(index) = pending.pop() {
            let mut notes = self.notes[self.note_starts[index]..].iter();
            for operand in function.operands(steps[index].inst).filter(|operand| operand.access.reads()) {
                let Some(copy) = renamed(&steps[index], operand.value).and_then(|new| self.copies[new].as_mut()) else {
                    if !self.old.of(function, block, operand).all(|version| notes.next() == Some(&version)) {
                        return Err(Fault::Reads(operand.value));
                    }
                    continue;
                };
                let repeated = steps[copy.step].inst;
                let covers = |result: Operand| {
                    let end = |it: Operand| it.first + it.len;
                    let is_inside = result.first <= operand.first && end(operand) <= end(result);
                    result.access == Access::Begin || (result.access == Access::Write && is_inside)
                };
                if !self.equations.holds(equations, repeated) || !function.operands(repeated).any(covers) {
                    return Err(Fault::ReadsCopy(operand.value));
                } else if copy.shown_for.replace(reader) != Some(reader) {
                    pending.push(copy.step);
                }
            }
        }
        Ok(())
    }
}
