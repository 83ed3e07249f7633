//! What one instruction is to the scheduler: how freely it moves, which memory it touches, and how long it takes.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Bank, Description, Flags, Kind, Operand, OperandKind, Unit, op};
use gpu_schedule::function::{Neighbour, Role, Spaces, Timing};
use gpu_targets::waits::Operation;

use crate::code::Code;

/// Global, constant and private memory, which a buffer or a flat instruction may all reach.
const GLOBAL: u8 = 1;
const LDS: u8 = 1 << 1;
/// What no plain store changes. An access to it still raises a counter, so it must not pass a wait that was counted by hand.
const UNCHANGING: u8 = 1 << 2;
pub(super) const ALL: Spaces = Spaces(GLOBAL | LDS | UNCHANGING);

/// Whether the instruction's only effect is on the order of accesses to memory.
fn orders_memory(description: Description) -> bool {
    use Operation::*;
    let operation = description.operation();
    matches!(description.opcode(), op::ATOMIC_FENCE | op::S_BARRIER | op::WAVE_BARRIER)
        || matches!(operation, BarrierSignal | BarrierWait | Wait | SoftWait | LdsCopyFence)
        || matches!(operation, Invalidate | WriteBack | InvalidateAfterLoads)
}

/// The role that an instruction has by itself. Whatever is not known to be harmless is a boundary.
#[inline]
pub(super) fn role(description: Description, operands: &[Operand]) -> Role {
    let has_effects = description.has(Flags::SIDE_EFFECTS | Flags::INDEXED | Flags::TERMINATOR | Flags::CALL);
    let computes = || if is_repeatable(description, operands) { Role::Repeatable } else { Role::Plain };
    match (description.kind(), description.unit()) {
        (Kind::Debug, _) => Role::Debug,
        (Kind::Kill, _) if !operands.iter().any(Operand::is_def) => Role::KeepAlive,
        (Kind::Copy, _) | (Kind::Move | Kind::Plain, Unit::Valu | Unit::Transcendental) if !has_effects => computes(),
        (Kind::Move | Kind::Plain, Unit::Salu | Unit::Matrix) if !has_effects => Role::Plain,
        (Kind::Plain, Unit::VectorMemory | Unit::Lds) | (Kind::ImplicitDef, _) => Role::Plain,
        (Kind::Plain, Unit::ScalarMemory) if !has_effects => Role::Plain,
        (Kind::Plain, _) if orders_memory(description) || spill_slots(description, operands).is_some() => Role::Plain,
        _ => Role::Boundary,
    }
}

/// Whether each lane's result follows from that lane's virtual registers and the rounding mode alone.
#[inline]
fn is_repeatable(description: Description, operands: &[Operand]) -> bool {
    let crosses_lanes = Flags::CONVERGENT | Flags::READS_INACTIVE_LANES | Flags::WRITES_INACTIVE_LANES | Flags::WQM;
    !description.has(crosses_lanes | Flags::VINTRP | Flags::VINTERP) && are_portable(operands)
}

/// Whether `operands` mean the same wherever their virtual registers are live.
#[inline]
fn are_portable(operands: &[Operand]) -> bool {
    let is_portable = |operand: &Operand| match operand.kind {
        OperandKind::Virtual(..) => operand.is_def() || !operand.is_undef(),
        OperandKind::Physical(register) if matches!(register.bank, Bank::Exec | Bank::Mode) => {
            operand.is_implicit() && !operand.is_def()
        }
        OperandKind::Physical(register) => register.bank == Bank::Null,
        OperandKind::Stack(_) => false,
        _ => true,
    };
    operands.iter().all(is_portable)
}

/// Whether `inst`, which loads and is neither volatile nor atomic, is worth repeating: only LDS is faster than a reload. A
/// load that a `WAVE_BARRIER` follows may be either after all, in an IR that has no other way to say so.
#[inline]
pub(super) fn is_repeatable_load(code: &impl Code, inst: Inst, description: Description) -> bool {
    let next = Some(inst.index() + 1).filter(|&next| next < code.num_insts()).map(Inst::new);
    description.unit() == Unit::Lds
        && description.has(Flags::MAY_LOAD)
        && next.is_some_and(|next| code.opcode(next) != Some(op::WAVE_BARRIER))
        && are_portable(code.operands(inst))
}

/// Loads from one kind of memory form clauses, and a target that `pairs` issues two simple vector instructions at once.
#[inline]
pub(super) fn neighbour(description: Description, pairs: bool) -> Neighbour {
    match description.unit() {
        unit @ (Unit::VectorMemory | Unit::ScalarMemory) if description.has(Flags::MAY_LOAD) => {
            Neighbour::Clause(unit as u8)
        }
        _ if pairs && description.has(Flags::VOPD_X | Flags::VOPD_Y) => Neighbour::Pair,
        _ => Neighbour::Any,
    }
}

/// For a spill or a reload of vector registers: its first slot, and how many it takes.
#[inline]
pub(super) fn spill_slots(description: Description, operands: &[Operand]) -> Option<(usize, u8)> {
    let [registers, _, _, offset, ..] = operands.get(..4).filter(|_| description.has(Flags::SPILL))? else {
        return None;
    };
    let registers = registers.as_physical().filter(|registers| registers.bank.is_vector())?;
    Some((usize::try_from(offset.as_constant()?).ok()? / 4, registers.count))
}

/// The memory that `inst` loads from, and that it stores to.
#[inline]
pub(super) fn memory(code: &impl Code, inst: Inst, description: Description) -> (Spaces, Spaces) {
    let (flags, nothing) = (description.flags(), Spaces::default());
    let reached = match description.unit() {
        Unit::Lds => LDS,
        Unit::VectorMemory if flags.contains(Flags::FLAT) && !flags.intersects(Flags::GLOBAL | Flags::SCRATCH) => {
            GLOBAL | LDS
        }
        Unit::VectorMemory | Unit::ScalarMemory => GLOBAL,
        Unit::None | Unit::Control | Unit::Salu if orders_memory(description) => return (nothing, ALL),
        _ => return (nothing, nothing),
    };
    let is_invariant =
        || code.memory_accesses(inst).map(|access| access.is_invariant).reduce(|a, b| a && b) == Some(true);
    let is_copy = flags.intersects(Flags::ASYNC_CNT | Flags::TENSOR_CNT | Flags::VALU);
    match (flags.contains(Flags::MAY_LOAD), flags.contains(Flags::MAY_STORE)) {
        _ if is_copy || flags.contains(Flags::SIDE_EFFECTS) => (nothing, ALL),
        (false, false) if description.operation() == Operation::LaneShuffle => (Spaces(UNCHANGING), nothing),
        (true, false) if !code.is_ordered(inst) => (Spaces(if is_invariant() { UNCHANGING } else { reached }), nothing),
        (false, true) if !code.is_ordered(inst) => (nothing, Spaces(reached)),
        _ => (nothing, ALL),
    }
}

pub(super) const NO_CODE: Timing = Timing { issue: 0, matrix: 0, latency: 0 };

/// The table's latency. A matrix instruction whose latency is its number of passes holds its pipeline for as long.
#[inline]
pub(super) fn timing(description: Description) -> Timing {
    if description.has(Flags::META) || matches!(description.kind(), Kind::ImplicitDef | Kind::Bundle) {
        return NO_CODE;
    }
    let passes = description.passes().map_or(0, |passes| passes as u8);
    Timing { issue: 1, matrix: passes, latency: description.latency().unwrap_or(1) }
}

/// The cycles from an instruction to a reader of its result, if wait states must lie between the two.
#[inline]
pub(super) fn padded_latency(description: Description, spacing: gpu_wait_states::Spacing) -> u16 {
    let writes_scalar =
        || description.has(Flags::COMPARE | Flags::VOPC) || description.position(gpu_isa::Role::Sdst).is_some();
    match description.unit() {
        Unit::Valu if spacing.scalar_result > 0 && writes_scalar() => 1 + u16::from(spacing.scalar_result),
        _ => 0,
    }
}
