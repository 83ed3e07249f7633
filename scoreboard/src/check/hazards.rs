//! Which unfinished instructions an instruction must not meet.

use gpu_flow::{EntityRef, Inst};

use super::code::{Code, Instruction};
use super::flight::{Flight, Role, Tracker, What};
use super::{Dependence, Doubt, Fault, Finding, Register};
use crate::{Access, Distance, Execution, File, Marks, Operand, Pipes, Reach, TokenMark, Traits, Unit, Until};

pub(super) fn role_of(inst: &Instruction) -> Role {
    match inst.info.execution {
        _ if inst.has(Traits::FENCE) => Role::Fence,
        _ if inst.has(Traits::DUMMY) => Role::Dummy,
        Execution::Math => Role::Math(inst.info.lanes),
        Execution::Message(unit) => Role::Message(unit, inst.info.lanes),
        Execution::Product(_) => Role::Product(inst.info.lanes),
        Execution::InOrder(_) | Execution::Uncounted | Execution::Nothing => Role::InOrder,
    }
}

/// The worst that can come of running the instruction at `index` while `flight` is unfinished.
pub(super) fn conflict(code: &Code, index: usize, flight: &Flight) -> Option<Finding> {
    let (inst, earlier) = (&code.insts[index], &flight.what);
    let on_registers = code.operands(index).iter().filter_map(|operand| register_conflict(inst, operand, earlier));
    let (fault, doubt) = on_registers.chain(order_conflict(inst, earlier)).min_by_key(|&(_, doubt)| doubt)?;
    let is_at_end = flight.distance > code.scoreboard.least_alu_latency;
    let doubt = doubt.or(earlier.doubt).or(is_at_end.then_some(Doubt::EndOfPipe));
    let cure = match earlier.tracker {
        Tracker::Pipe(pipe) => {
            let count = flight.distance.min(code.scoreboard.max_distance);
            Marks { distance: Some(Distance { pipes: Pipes::One(pipe), count }), ..Marks::default() }
        }
        Tracker::Token(token) => {
            let until = if earlier.operand.access == Access::Read { Until::SourcesRead } else { Until::Finished };
            Marks { token: Some(TokenMark::Wait(token, until)), ..Marks::default() }
        }
    };
    Some(Finding { inst: Inst::new(index), fault, cause: Some(flight.inst), cure: Some(cure), doubt })
}

/// The rules that keep memory in order.
fn order_conflict(inst: &Instruction, earlier: &What) -> Option<(Fault, Option<Doubt>)> {
    let Execution::Message(unit) = inst.info.execution else { return None };
    let fault = match earlier.role {
        _ if earlier.operand.access == Access::Read => return None,
        Role::Fence if !inst.has(Traits::FENCE) => Fault::UncommittedFence,
        Role::Message(Unit::LocalMemory, _) if unit == Unit::LocalMemory && inst.has(Traits::FENCE) => {
            Fault::FenceBeforeLoad
        }
        _ => return None,
    };
    Some((fault, None))
}

#[inline]
fn register_conflict(inst: &Instruction, later: &Operand, earlier: &What) -> Option<(Fault, Option<Doubt>)> {
    let first = &earlier.operand;
    let common = first.first.max(later.first)..(first.first + first.len).min(later.first + later.len);
    if common.is_empty() || first.file != later.file {
        return None;
    }
    let dependence = match (first.access, later.access) {
        (Access::Read, Access::Read) => return None,
        (Access::Write, Access::Read) => Dependence::ReadAfterWrite,
        (Access::Write, Access::Write) => Dependence::WriteAfterWrite,
        (Access::Read, Access::Write) => Dependence::WriteAfterRead,
    };
    let role = role_of(inst);
    let is_same_pipe = matches!(inst.info.execution, Execution::InOrder(own) if earlier.tracker == Tracker::Pipe(own));
    let is_safe = match (later.file, dependence) {
        _ if (role, earlier.role) == (Role::Dummy, Role::Dummy) => true,
        (File::General, Dependence::ReadAfterWrite) => false,
        // The hardware holds back a reader of a flag or an address, and an out-of-order one reads them at once.
        (File::Flag | File::Address, Dependence::ReadAfterWrite) => true,
        (File::Flag | File::Address, Dependence::WriteAfterRead) if earlier.role != Role::InOrder => true,
        _ => is_same_pipe,
    };
    if is_safe {
        return None;
    }

    let shared_bytes = |register: u16| first.bytes_of(register - first.first) & later.bytes_of(register - later.first);
    let is_math_result = |role, operand: &Operand| matches!(role, Role::Math(_)) && operand.access == Access::Write;
    let met = common.clone().find(|&register| shared_bytes(register) != 0);
    if met.is_none() && !is_math_result(earlier.role, first) && !is_math_result(role, later) {
        return None;
    }
    let register = met.unwrap_or(common.start);
    let number = match later.file {
        File::General | File::Address => register,
        File::Flag => shared_bytes(register).trailing_zeros() as u16 / 4,
        File::Accumulator => shared_bytes(register).trailing_zeros() as u16,
    };
    let doubt = match first.reach.max(later.reach) {
        Reach::Unbounded => return Some((Fault::UnboundedAddress, None)),
        Reach::Possible => Some(Doubt::Indirect),
        Reach::Known if met.is_none() => Some(Doubt::WholeRegister),
        Reach::Known => match dependence {
            Dependence::ReadAfterWrite if later.file == File::Accumulator => Some(Doubt::AccumulatorRead),
            Dependence::WriteAfterRead if earlier.role.keeps_order(role) => Some(Doubt::SameUnit),
            _ => None,
        },
    };
    Some((Fault::Hazard(Register { file: later.file, number }, dependence), doubt))
}
