//! The run of adjacent memory instructions that the next one would join.

use gpu_flow::{Inst, InstRange};

use crate::edit::Reason;
use crate::program::{Program, REGISTERS, Step, register_named};
use crate::rules::Class;
use crate::rules::stateful::{SCALAR_CLAUSE, STORE_IN_CLAUSE, VECTOR_CLAUSE};

type RegisterSet = [u64; REGISTERS / 64];

fn has(set: &RegisterSet, register: usize) -> bool {
    set[register / 64] >> (register % 64) & 1 != 0
}

#[derive(Clone, Debug, Default)]
pub(super) struct SoftClause {
    /// The first member, if there is one. The sets mean nothing without it.
    pub start: Option<Inst>,
    kind: Class,
    read: RegisterSet,
    written: RegisterSet,
    has_written: bool,
    /// A register that is both read and written, which is allowed while the run has one member.
    clash: Option<usize>,
}

impl SoftClause {
    /// Becomes the run from `start` to just before `end`. A run crosses a block's edge only by falling through.
    pub fn resume(&mut self, program: &Program, replayed: Class, start: Option<Inst>, end: Inst) {
        self.start = None;
        for inst in start.into_iter().flat_map(|start| InstRange { start, end }.iter()) {
            self.issue(program, replayed, inst, program.step(inst));
        }
    }

    /// Why `step` must not join the run, if it must not.
    #[inline]
    pub fn objection(&self, program: &Program, step: &Step) -> Option<Reason> {
        let producer = Some(self.start.filter(|_| step.class.intersects(self.kind))?);
        if self.has_written && step.class.contains(Class::STORE) {
            return Some(Reason { rule: &STORE_IN_CLAUSE, producer, register: None, is_drain: false });
        }
        let rule = match self.kind {
            Class::SMEM => &SCALAR_CLAUSE,
            _ if self.has_written => &VECTOR_CLAUSE,
            _ => return None,
        };
        let register = self.clash.or_else(|| self.clash_with(program, step))?;
        Some(Reason { rule, producer, register: register_named(register), is_drain: false })
    }

    fn clash_with(&self, program: &Program, step: &Step) -> Option<usize> {
        let accesses = program.accesses(step);
        accesses.iter().find_map(|access| {
            let opposite = if access.is_write() { &self.read } else { &self.written };
            let mut own = accesses.iter().filter(|other| access.is_write() && !other.is_write());
            access
                .registers()
                .find(|&register| has(opposite, register))
                .or_else(|| own.find_map(|it| access.shared_with(*it)))
        })
    }

    #[inline]
    pub fn issue(&mut self, program: &Program, replayed: Class, inst: Inst, step: &Step) {
        let kind = step.class & replayed;
        if kind.is_empty() {
            self.start = self.start.filter(|_| step.class.is_empty());
            return;
        }
        if self.start.is_none() || kind != self.kind {
            *self = Self { start: Some(inst), kind, ..Self::default() };
        }
        self.clash = self.clash.or_else(|| self.clash_with(program, step));
        for access in program.accesses(step) {
            self.has_written |= access.is_write();
            let set = if access.is_write() { &mut self.written } else { &mut self.read };
            access.registers().for_each(|register| set[register / 64] |= 1 << (register % 64));
        }
    }
}
