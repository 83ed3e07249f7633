//! What a workaround is, and how its instructions are made.

use gpu_flow::{Block, Inst};
use gpu_isa::{Instruction, Isa, Opcode, Operand, OperandFlags, OperandInfo, PhysReg, Role, op};

use crate::rules::Rule;

/// Instructions that avoid a fault of the hardware which no distance cures.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workaround {
    /// The fault.
    pub rule: &'static Rule,
    /// The block of `inst`.
    pub block: Block,
    /// The instruction that has the fault.
    pub inst: Inst,
    /// Where the new instructions go.
    pub place: Place,
    /// The new instructions, in order.
    pub instructions: Vec<Instruction>,
}

/// Where the instructions of a [`Workaround`] go, as seen from the one that has the fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Directly before it.
    Before,
    /// In its place.
    Instead,
    /// Directly after it.
    After,
}

/// An instruction with the `given` operands. A tied source repeats its result, and any other operand is 0.
pub(super) fn build(isa: Isa, opcode: Opcode, given: &[(Role, Operand)]) -> Instruction {
    let description = isa.describe(opcode).expect("a target has the instructions that work around its faults");
    let operand = |row: &OperandInfo| {
        let role = row.tied_to.map_or(row.role, |result| description.operands()[usize::from(result)].role);
        let kind = given.iter().find(|each| each.0 == role).map_or(Operand::immediate(0), |each| each.1).kind;
        Operand::new(kind).with(if row.is_def { OperandFlags::DEF } else { OperandFlags::empty() })
    };
    Instruction { description, operands: description.operands().iter().map(operand).collect() }
}

/// An instruction of program control with `number` as its operand.
pub(super) fn control(isa: Isa, opcode: Opcode, number: i32) -> Instruction {
    build(isa, opcode, &[(Role::Simm16, Operand::immediate(number))])
}

pub(super) fn swap(isa: Isa, first: PhysReg, second: PhysReg) -> Instruction {
    build(isa, op::V_SWAP_B32, &[(Role::Vdst, Operand::read(first)), (Role::Vdst1, Operand::read(second))])
}

/// The `nth` register of `tuple`.
pub(super) fn part(tuple: PhysReg, nth: u16) -> PhysReg {
    PhysReg::new(tuple.bank, tuple.first + nth, 1)
}
