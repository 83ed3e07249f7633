//! What a kernel expects of the program that launches it.

use std::ops::Range;

use super::kernel::{GRF_BYTES, Kernel};
use super::opcode::Kind;
use crate::xe::Message;
use gpu_targets::FileId;

impl<'t> Kernel<'t> {
    /// The name of each input of a kernel that is not yet allocated, and its bytes counted from the start of r1.
    pub fn inputs(&self) -> impl Iterator<Item = (&'t str, Range<u32>)> {
        self.variables.iter().filter(|variable| variable.file == FileId::GRF).filter_map(|variable| {
            let start = variable.home?.checked_sub(GRF_BYTES)?;
            Some((variable.name, start..start + variable.bytes))
        })
    }

    /// Whether it waits at a barrier.
    pub fn has_barrier(&self) -> bool {
        self.insts.iter().any(|inst| inst.mnemonic == "wait")
    }

    /// The messages that it sends, as far as their descriptors are numbers.
    pub fn messages(&self) -> impl Iterator<Item = Message<'t>> {
        let sends = self.insts.iter().filter(|inst| inst.kind == Kind::Send);
        sends.filter_map(|inst| Some(Message { unit: inst.unit(), descriptor: self.descriptor(inst)? }))
    }
}
