//! Joins the wait instructions of a target's [`WaitModel`] to their opcodes. The model lies below this crate, and can
//! describe a GPU that the table does not have, so it knows them by LLVM's names.

use gpu_targets::waits::{Syntax, WaitModel, WaitOpcode};

use crate::{Description, Isa, Opcode};

impl Opcode {
    /// The wait instruction of `model` that this opcode is, or is the soft form of.
    pub fn as_wait(self, model: &WaitModel) -> Option<&'static WaitOpcode> {
        model.wait_opcode(self.name(), Syntax::Mir)
    }
}

impl Isa {
    /// The instruction that `wait` stands for, if this instruction set has it.
    pub fn describe_wait(self, wait: &WaitOpcode) -> Option<Description> {
        self.find(wait.mir_name)
    }

    /// The soft form of that instruction, which the wait pass may weaken or remove.
    pub fn describe_soft_wait(self, wait: &WaitOpcode) -> Option<Description> {
        self.find(&[wait.mir_name, "_soft"].concat())
    }
}
