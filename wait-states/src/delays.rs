//! Places `s_delay_alu`, which lets other waves issue while an ALU instruction waits for a source.
//!
//! A delay is a hint, and a wrong one only costs time. So the pass follows the layout, and knows of the writers on
//! the path that falls through. Every instruction is taken to issue in one cycle, once the results that it is delayed for
//! are ready.

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::{Flags, op};

use crate::edit::{Change, Edit, NewInst};
use crate::program::{Access, Pipeline, Program, REGISTERS, Reader, Step};
use crate::rules::{Class, Clock, WAITS_FOR_VALU, alu_field};

/// The most instructions that may lie between the two that one delay serves.
const LONGEST_SKIP: u16 = 5;
/// In place of a skip: the last delay cannot take a second dependency.
const FULL: u16 = LONGEST_SKIP + 1;
/// The counts start again from 0 before a function if they have passed this.
const MOST_CYCLES: u32 = 1 << 28;

const VALU: usize = Pipeline::Valu as usize;
const TRANS: usize = Pipeline::Trans as usize;
const SALU: usize = Pipeline::Salu as usize;

/// The last write of a register.
#[derive(Clone, Copy, Debug, Default)]
struct Write {
    /// The cycle from which it can be read.
    ready: u32,
    /// Its number in its pipeline, above two bits for that pipeline. A vector instruction's number counts the
    /// pipeline's instructions, and a scalar one's is the cycle at which it is ready.
    writer: u32,
}

/// The state of the pipelines. It runs on from one function into the next, so that `writes` need not be cleared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Delays {
    writes: Vec<Write>,
    cycle: u32,
    /// For each pipeline, the number of its last instruction, and of the last one that is known to be done.
    issued: [u32; 3],
    done: [u32; 3],
}

impl Delays {
    /// Sets `all` to the delays merged with `earlier`, which are the edits of the earlier passes.
    pub fn place(&mut self, reader: &Reader, is_glued: &dyn Fn(Inst) -> bool, earlier: &[Edit], all: &mut Vec<Edit>) {
        let Reader { rules, program, .. } = reader;
        if self.writes.is_empty() || self.cycle > MOST_CYCLES {
            *self = Self { writes: vec![Write::default(); REGISTERS], ..Self::default() };
        }
        self.cycle += u32::from(u8::MAX);
        all.clear();
        all.reserve(earlier.len() + program.steps.len() / 4);
        // gfx1250 does not count some waits and switches in the skip, so a delay never reaches over one there.
        let counted = if rules.features.coexecutes { Class::WORK } else { Class::ANY };
        let (mut earlier, mut last_delay) = (earlier, 0);
        for block in program.blocks.blocks() {
            // How many instructions have followed the last delay.
            let mut skip = FULL;
            let insts = program.blocks.block_insts(block);
            for (inst, step) in insts.iter().zip(&program.steps[insts.indices()]) {
                while let [edit, rest @ ..] = earlier
                    && edit.inst == inst
                {
                    all.push(*edit);
                    earlier = rest;
                    if let Some(new) = edit.inserted() {
                        self.pass(new);
                        skip = if rules.features.coexecutes { FULL } else { (skip + 1).min(FULL) };
                    }
                }
                let form = program.form(step);
                if let Some(pipeline) = form.pipeline {
                    let (reads, writes) = program.reads_and_writes(step);
                    match self.dependencies(reads, pipeline) {
                        [0, _] => {}
                        [only, 0] if skip < FULL => {
                            if let Change::Insert(NewInst::Delay(operand)) = &mut all[last_delay].change {
                                *operand |= skip << 4 | only << 7;
                            }
                            skip = FULL;
                        }
                        [first, second] if !is_glued(inst) && may_precede(program, inst, all.last()) => {
                            last_delay = all.len();
                            all.push(Edit::without_reason(
                                program.blocks.origin(block),
                                inst,
                                NewInst::Delay(first | second << 7),
                            ));
                            skip = if second == 0 { 0 } else { FULL };
                        }
                        _ => {}
                    }
                    self.issue(writes, pipeline, form.latency);
                    (self.cycle, skip) = (self.cycle + 1, (skip + 1).min(FULL));
                } else if !step.class.is_empty() {
                    if step.class.intersects(WAITS_FOR_VALU | Class::CALL) || form.description.has(Flags::BARRIER) {
                        self.done = self.issued;
                    }
                    self.cycle += u32::from(form.ticks.on(Clock::WaitStates));
                    skip = if step.class & (counted | Class::CALL | Class::HINT) == counted {
                        (skip + 1).min(FULL)
                    } else {
                        FULL
                    };
                }
            }
        }
    }

    /// The codes of at most two dependencies that an instruction with `reads` waits for, which then count as done.
    #[inline]
    fn dependencies(&mut self, reads: &[Access], reader: Pipeline) -> [u16; 2] {
        let (mut latest, mut ready, cycle, mut is_any_running) = ([0; 4], [0; 4], self.cycle, false);
        let mut note = |write: &Write| {
            if write.ready > cycle {
                let pipeline = write.writer as usize & 3;
                latest[pipeline] = latest[pipeline].max(write.writer >> 2);
                (ready[pipeline], is_any_running) = (ready[pipeline].max(write.ready), true);
            }
        };
        for access in reads {
            // Nothing writes the register at which a constant's empty access lies.
            let registers = access.registers();
            note(&self.writes[registers.start]);
            if registers.end > registers.start + 1 {
                self.writes[registers.start + 1..registers.end].iter().for_each(&mut note);
            }
        }
        if !is_any_running {
            return [0; 2];
        }
        // A scalar instruction waits for the VALU's writes of SGPRs by itself.
        let is_vector = reader != Pipeline::Salu;
        let is_awaited = |pipeline: usize| (latest[pipeline] > self.done[pipeline]) & (is_vector | (pipeline == SALU));
        let awaited = [is_awaited(VALU), is_awaited(TRANS), is_awaited(SALU)];
        if !(awaited[VALU] | awaited[TRANS] | awaited[SALU]) {
            return [0; 2];
        }
        // Codes 1 to 4 name the nth last VALU instruction, 5 to 7 the nth last transcendental one, and 9 to 11 wait
        // for 1 to 3 cycles of the scalar unit.
        let nth_last = |pipeline: usize, first_code: u32, reach: u32| {
            let since = self.issued[pipeline] - latest[pipeline];
            if awaited[pipeline] & (since < reach) { first_code + since } else { 0 }
        };
        let salu = if awaited[SALU] { 8 + (latest[SALU] - self.cycle).min(3) } else { 0 };
        let codes = match (nth_last(TRANS, 5, 3), nth_last(VALU, 1, 4)) {
            (0, 0) => [salu, 0],
            (only, 0) | (0, only) => [only, salu],
            (trans, valu) => [trans, valu],
        };
        for pipeline in [VALU, TRANS, SALU].into_iter().filter(|&pipeline| awaited[pipeline]) {
            (self.done[pipeline], self.cycle) = (latest[pipeline], self.cycle.max(ready[pipeline]));
        }
        [codes[0] as u16, codes[1] as u16]
    }

    #[inline]
    fn issue(&mut self, writes: &[Access], pipeline: Pipeline, latency: u8) {
        let (ready, issued) = (self.cycle + u32::from(latency), &mut self.issued[pipeline as usize]);
        let number = if pipeline == Pipeline::Salu { ready } else { *issued + 1 };
        *issued = number.max(*issued);
        for access in writes {
            let write = Write { ready, writer: number << 2 | pipeline as u32 };
            match &mut self.writes[access.registers()] {
                [only] => *only = write,
                several => several.fill(write),
            }
        }
    }

    /// Lets an instruction pass that an earlier pass has inserted.
    fn pass(&mut self, new: NewInst) {
        self.cycle += if let NewInst::Nop(count) = new { count.into() } else { 1 };
        match new {
            NewInst::VectorNop | NewInst::VectorFiller => self.issued[VALU] += 1,
            NewInst::AluWait(fields) if fields & alu_field::VA_VDST == 0 => self.done = self.issued,
            _ => {}
        }
    }
}

/// Whether a delay may go directly before `inst`. Nothing may come between `v_perm_pk16` and the next instruction, and
/// one delay would replace another.
#[inline]
fn may_precede(program: &Program, inst: Inst, last_edit: Option<&Edit>) -> bool {
    if !program.classes.intersects(Class::PERM_PK16 | Class::HINT) {
        return true;
    }
    let forbids = |previous: &Step| {
        previous.class.contains(Class::PERM_PK16) || program.form(previous).description.opcode() == op::S_DELAY_ALU
    };
    last_edit.is_some_and(|edit| edit.inst == inst)
        || !program.steps[..inst.index()].iter().rfind(|step| !step.class.is_empty()).is_some_and(forbids)
}
