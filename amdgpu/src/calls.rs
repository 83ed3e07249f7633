//! How the back end's functions call each other, for whoever writes a [`Function`] without the builder.
//!
//! The registers that outlast a call are those of LLVM's convention. Vector parameters and results go in the VGPRs from
//! v0 on, and scalar ones in the SGPRs from s4 on. An `SI_CALL` or an `SI_RETURN` lists them as implicit operands.

use gpu_isa::{Bank, Operand, OperandFlags, OperandKind, PhysReg, StackSlot};

use crate::convention::{COMPUTE_MASK, RETURN_ADDRESS, SCALAR_PARAMETERS, VECTOR_PARAMETERS};
use crate::function::Function;
use crate::registers::physical;
use crate::types::Type;

/// The message for a caller when [`registers_for`] returns `None`.
pub const TOO_MANY_REGISTERS: &str =
    "the parameters of a function, and its results, must be whole registers that fit in 32 VGPRs and 22 SGPRs";

/// A source of a scalar instruction that stands for the size of the frame, which is known only after allocation. It is in
/// the stack pointer's unit.
///
/// A callee's frame starts with the arguments that are passed in memory. A kernel finds that place in the stack pointer,
/// and a called function, which raises the pointer only during a call, adds this to it.
pub fn frame_size() -> Operand {
    Operand::new(OperandKind::Stack(StackSlot::from_u32(u32::MAX - 1)))
}

/// The registers in which parameters, or results, of these `types` are passed.
pub fn registers_for(types: &[Type], wave_size: u32) -> Option<Vec<PhysReg>> {
    let (mut vector, mut scalar) = (VECTOR_PARAMETERS, SCALAR_PARAMETERS);
    let register = |&ty: &Type| {
        let (bank, free) = if ty.is_per_lane() { (Bank::Vgpr, &mut vector) } else { (Bank::Sgpr, &mut scalar) };
        let count = ty.registers(wave_size);
        let first = free.start.next_multiple_of(u16::from(count).next_power_of_two().min(4));
        free.start = first + u16::from(count);
        (ty != Type::Half && count > 0 && free.start <= free.end).then_some(PhysReg::new(bank, first, count))
    };
    types.iter().map(register).collect()
}

/// The operands of an `SI_CALL` to `address`, up to its arguments. `callees` name each function that it may reach.
pub fn call_operands<'a>(
    function: &mut Function,
    address: Operand,
    callees: impl IntoIterator<Item = &'a str>,
) -> Vec<Operand> {
    let mask = Operand::new(OperandKind::RegisterMask(function.add_text(COMPUTE_MASK)));
    let mut names = callees.into_iter().map(|name| Operand::new(OperandKind::Text(function.add_text(name))));
    let first = names.next().unwrap_or(Operand::immediate(0));
    let others = names.map(|name| name.with(OperandFlags::IMPLICIT));
    [Operand::write(physical(RETURN_ADDRESS, 2)), address, first, mask].into_iter().chain(others).collect()
}
