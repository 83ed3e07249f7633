//! Each instruction reads what it read before.
//!
//! A register's *version* is the instruction of its block that last wrote it, or none if it is as it was on entry. The
//! new order is walked first, noting the version of each register that is read. The old order is then walked, and at each
//! instruction the notes are compared with the versions there.

use std::ops::Range;

use gpu_flow::{Block, EntityRef, Inst, with_room};
use smallvec::{SmallVec, smallvec};

use super::equations::{Equations, Set, named_registers};
use super::rejection::{Fault, Rejection};
use super::versions::{Registers, Version, Versions};
use crate::function::{Access, Bank, Function, Operand, Role, Value};
use crate::output::{Placement, Schedule, Step};

#[inline]
fn renamed(step: &Step, value: Value) -> Option<usize> {
    step.renames.iter().find(|rename| rename.0 == value).map(|rename| rename.1 as usize)
}

/// Checks that nothing but debug information names a value that a `removed` instruction writes.
pub fn check_removals(function: &impl Function, schedule: &Schedule, removed: &[Inst]) -> Result<(), Rejection> {
    if removed.is_empty() {
        return Ok(());
    }
    let mut removed_writers = vec![None; function.num_values()];
    for &inst in removed {
        let results = function.operands(inst).filter(|operand| operand.access.writes());
        results.for_each(|result| removed_writers[result.value.index()] = Some(inst));
    }
    let mut changed = schedule.blocks.iter().peekable();
    for block in function.blocks() {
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

/// The copy that writes a new value, or the copies that each write a part.
#[derive(Clone)]
struct Copy {
    steps: SmallVec<[usize; 2]>,
    /// Whether any step so far reads the value. No further part may then be written.
    is_read: bool,
    /// The number of the stretch of code under one mask in which it stands.
    mask: u32,
    /// The last instruction for which it has been shown right.
    shown_for: Option<Inst>,
}

pub struct Reads<'a, F> {
    function: &'a F,
    schedule: &'a Schedule,
    registers: &'a Registers,
    equations: &'a Equations,
    old: Versions,
    new: Versions,
    copies: Vec<Option<Copy>>,
    mask: u32,
    /// The registers that the steps of the present block read, with their versions in the new order.
    notes: Vec<Note>,
    /// For each of those steps, where its notes start; then their end.
    note_starts: Vec<u32>,
    /// For each instruction of the present block, its step.
    step_of: Vec<Option<u32>>,
    /// The registers that the old order writes in the present block.
    results: Vec<(Value, Range<usize>)>,
}

#[derive(Clone, Copy)]
struct Note {
    value: Value,
    register: u32,
    version: Version,
}

impl<'a, F: Function> Reads<'a, F> {
    pub fn new(function: &'a F, schedule: &'a Schedule, registers: &'a Registers, equations: &'a Equations) -> Self {
        let longest = schedule.blocks.iter().map(|(_, steps)| steps.len() + 1).max().unwrap_or(0);
        Self {
            function,
            schedule,
            registers,
            equations,
            old: Versions::new(registers),
            new: Versions::new(registers),
            copies: vec![None; schedule.new_values.len()],
            mask: 0,
            notes: with_room(4 * longest),
            note_starts: with_room(longest),
            step_of: with_room(longest),
            results: with_room(2 * longest),
        }
    }

    /// `steps` have passed the check of their order, and `block` comes after those that have been checked.
    pub fn check_block(&mut self, block: Block, steps: &[Step]) -> Result<(), Rejection> {
        let (function, insts) = (self.function, self.function.block_insts(block));
        self.old.enter(insts.start);
        self.new.enter(insts.start);
        self.mask += 1;
        self.notes.clear();
        self.note_starts.clear();
        self.note_starts.push(0);
        self.step_of.clear();
        self.step_of.resize(insts.len(), None);
        for (index, step) in steps.iter().enumerate() {
            self.note(index, step).map_err(|fault| fault.at(step.inst))?;
            if step.placement != Placement::Repeats {
                self.step_of[step.inst.index() - insts.start.index()] = Some(index as u32);
            }
        }

        let mut equations = self.equations.at_entry(function, block);
        self.results.clear();
        for (at, inst) in insts.iter().enumerate() {
            if let Some(index) = self.step_of[at].filter(|_| function.info(inst).role != Role::Debug) {
                self.compare(steps, index as usize, &equations).map_err(|fault| fault.at(inst))?;
            }
            self.equations.pass(function, inst, &mut equations);
            for result in function.operands(inst).filter(|operand| operand.access.writes()) {
                let registers = self.registers.of_operand(result);
                self.old.write(registers.clone(), inst);
                self.results.push((result.value, registers));
            }
        }

        // A removed instruction's result is read nowhere, so it does not matter what takes its place.
        let is_kept = |inst: &Inst| self.step_of[inst.index() - insts.start.index()].is_some();
        for (value, registers) in &self.results {
            let differing = registers.clone().filter(|&register| self.old.of(register) != self.new.of(register));
            if let Some(last) = differing.filter_map(|register| self.old.writer(register)).find(is_kept) {
                return Err(Fault::LastWrite(*value).at(last));
            }
        }
        Ok(())
    }

    /// Takes the new order past `step`.
    fn note(&mut self, index: usize, step: &Step) -> Result<(), Fault> {
        let (function, is_copy) = (self.function, step.placement == Placement::Repeats);
        if is_copy || !step.renames.is_empty() {
            self.check_renames(index, step)?;
        }
        for operand in function.operands(step.inst) {
            if operand.access.reads() && renamed(step, operand.value).is_none() {
                for register in self.registers.of_operand(operand) {
                    let version = self.new.of(register);
                    self.notes.push(Note { value: operand.value, register: register as u32, version });
                }
            }
        }
        self.note_starts.push(self.notes.len() as u32);
        for result in function.operands(step.inst).filter(|operand| !is_copy && operand.access.writes()) {
            self.new.write(self.registers.of_operand(result), step.inst);
        }
        self.mask += u32::from(function.info(step.inst).role == Role::ChangesMask);
        Ok(())
    }

    /// Checks that only a copy writes a new value, and that those which `step` reads stand before it under the same mask.
    fn check_renames(&mut self, index: usize, step: &Step) -> Result<(), Fault> {
        let (function, info) = (self.function, self.function.info(step.inst));
        let is_copy = step.placement == Placement::Repeats;
        let is_like = |&(value, new): &(Value, u32)| self.schedule.new_values.get(new as usize) == Some(&value);
        if let Some(&(value, _)) = step.renames.iter().find(|rename| !is_like(rename)) {
            return Err(Fault::ReadsCopy(value));
        }
        let mut result = None;
        for operand in function.operands(step.inst) {
            match renamed(step, operand.value) {
                Some(new) if operand.access.writes() => {
                    let is_vector = function.value(operand.value).bank == Bank::Vector;
                    if !is_copy
                        || !is_vector
                        || operand.access.reads()
                        || result.replace((new, operand.access)).is_some()
                    {
                        return Err(Fault::BadCopy);
                    }
                }
                Some(new) => {
                    let copy = self.copies[new].as_mut().filter(|copy| !info.ignores_mask && copy.mask == self.mask);
                    copy.ok_or(Fault::ReadsCopy(operand.value))?.is_read = true;
                }
                None if is_copy && operand.access.writes() => return Err(Fault::BadCopy),
                _ => {}
            }
        }
        if is_copy {
            let (new, access) = result.ok_or(Fault::BadCopy)?;
            match &mut self.copies[new] {
                Some(copy) if access == Access::Write && !copy.is_read && copy.mask == self.mask => {
                    copy.steps.push(index)
                }
                Some(_) => return Err(Fault::BadCopy),
                none => {
                    *none = Some(Copy { steps: smallvec![index], is_read: false, mask: self.mask, shown_for: None })
                }
            }
        }
        Ok(())
    }

    /// Checks that step `index`, and each copy that it depends on, reads what the old order has at that instruction.
    fn compare(&mut self, steps: &[Step], index: usize, equations: &Set) -> Result<(), Fault> {
        let (function, reader) = (self.function, steps[index].inst);
        let (mut next, mut pending) = (Some(index), Vec::new());
        while let Some(index) = next {
            let notes = &self.notes[self.note_starts[index] as usize..self.note_starts[index + 1] as usize];
            if let Some(note) = notes.iter().find(|note| self.old.of(note.register as usize) != note.version) {
                return Err(Fault::Reads(note.value));
            }
            let step = &steps[index];
            for operand in function.operands(step.inst).take_while(|_| !step.renames.is_empty()) {
                let new = renamed(step, operand.value).filter(|_| operand.access.reads());
                let Some(copy) = new.and_then(|new| self.copies[new].as_mut()) else { continue };
                let proved = copy.steps.iter().try_fold(0, |all, &part| {
                    Some(all | self.equations.proved_registers(function, equations, steps[part].inst)?)
                });
                if proved.is_none_or(|proved| named_registers(operand) & !proved != 0) {
                    return Err(Fault::ReadsCopy(operand.value));
                } else if copy.shown_for.replace(reader) != Some(reader) {
                    pending.extend_from_slice(&copy.steps);
                }
            }
            next = pending.pop();
        }
        Ok(())
    }
}
