//! The run of adjacent memory instructions that the next one would join.

use gpu_flow::{EntityRef, Inst};

use crate::edit::Reason;
use crate::program::{Access, Program, REGISTERS, Step, register_named};
use crate::rules::Class;
use crate::rules::stateful::{SCALAR_CLAUSE, STORE_IN_CLAUSE, VECTOR_CLAUSE};

#[derive(Clone, Debug, Default)]
struct RegisterSet([u64; REGISTERS / 64]);

impl RegisterSet {
    fn insert(&mut self, access: Access) {
        access.registers().for_each(|register| self.0[register / 64] |= 1 << (register % 64));
    }

    fn first_in(&self, access: Access) -> Option<usize> {
        access.registers().find(|register| self.0[register / 64] >> (register % 64) & 1 != 0)
    }
}

/// Most runs have one member, so a member's registers are only looked at when the next one comes.
#[derive(Clone, Debug, Default)]
pub(super) struct SoftClause {
    /// The first member, if there is one. The rest means nothing without it.
    start: Option<Inst>,
    /// The instructions from this one on are not in the sets yet.
    entered: usize,
    read: RegisterSet,
    written: RegisterSet,
    has_written: bool,
    /// A register that is both read and written, which is allowed while the run has one member.
    clash: Option<usize>,
}

impl SoftClause {
    /// Becomes the run from `start` on, or none.
    #[inline]
    pub fn restart(&mut self, start: Option<Inst>) {
        (self.start, self.entered) = (start, start.map_or(0, Inst::index));
    }

    /// The first member of the run, if that reaches up to `end` and could take a member of one of `kinds` there.
    #[inline]
    pub fn reaching(&self, program: &Program, kinds: Class, end: Inst) -> Option<Inst> {
        let is_member = |step: &Step| step.class.intersects(kinds);
        self.start.filter(|start| {
            program.steps[start.index()..end.index()].iter().rfind(|step| !step.class.is_empty()).is_some_and(is_member)
        })
    }

    /// Why `inst` must not join the run, which [reaches](Self::reaching) it, if it must not.
    pub fn objection(&mut self, program: &Program, inst: Inst) -> Option<Reason> {
        if self.start == Some(Inst::new(self.entered)) {
            *self = Self { start: self.start, entered: self.entered, ..Self::default() };
        }
        program.steps[self.entered..inst.index()].iter().for_each(|member| self.enter(program, member));
        let (step, producer, has_written) = (program.step(inst), self.start, self.has_written);
        if has_written && step.class.contains(Class::STORE) {
            return Some(Reason { rule: &STORE_IN_CLAUSE, producer, register: None, is_drain: false });
        }
        self.enter(program, step);
        self.entered = inst.index() + 1;
        let rule =
            if step.class.contains(Class::SMEM) { &SCALAR_CLAUSE } else { has_written.then_some(&VECTOR_CLAUSE)? };
        Some(Reason { rule, producer, register: register_named(self.clash?), is_drain: false })
    }

    fn enter(&mut self, program: &Program, step: &Step) {
        let (reads, writes) = program.reads_and_writes(step);
        for &read in reads {
            self.clash = self.clash.or_else(|| self.written.first_in(read));
            self.read.insert(read);
        }
        for &write in writes {
            self.clash = self.clash.or_else(|| self.read.first_in(write));
            self.written.insert(write);
            self.has_written |= write.is_write();
        }
    }
}
