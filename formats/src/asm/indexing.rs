//! Says which registers an instruction may touch if an index is added to its register numbers.
//!
//! An index has no sign. So an operand that gets one can be any register from its own on, or fewer if the analysis of
//! values knows the index. The operand moves to the lowest of them, and implicit operands list the rest, as in MIR.

use std::ops::RangeInclusive;

use gpu_isa::{Bank, Constants, Description, Flags, Operand, OperandFlags, OperandKind, PhysReg, Role, op};
use gpu_targets::waits::Operation;

use super::flow::Layout;
use super::listing::{Listing, StatementFlags};
use super::values::{Carried, State, Value, solve};

/// The values that an index may have, if they are known.
type Reach = Option<RangeInclusive<u16>>;

/// The indices of one statement.
struct Indices {
    at: usize,
    /// For the three sources and the result: nothing if that operand gets no index.
    slots: [Option<Reach>; 4],
}

pub(super) fn apply(listing: &mut Listing<'_>, layout: &Layout<'_>) {
    if !listing.statements[layout.statements.clone()].iter().any(|each| each.is(StatementFlags::INDEXES)) {
        return;
    }
    let mut found = Vec::new();
    let entry = layout.kernel.and_then(|kernel| {
        let has_more_ids = listing.kernels[kernel].descriptor.system_vgpr_workitem_id > 0;
        Some(State::with_work_item_ids(listing.largest_workgroup()?, has_more_ids))
    });
    solve(
        listing,
        layout.statements.start,
        &layout.blocks,
        entry.unwrap_or_default(),
        Carried::Everything,
        |at, state| {
            found.extend(slots(listing, at, state).map(|slots| Indices { at, slots }));
        },
    );
    found.iter().for_each(|indices| widen(listing, indices));
}

fn slots(listing: &Listing<'_>, at: usize, state: &State) -> Option<[Option<Reach>; 4]> {
    use Operation::{Matrix, OtherValu, Transcendental, Valu};
    let (statement, mode) = (&listing.statements[at], state.index_mode);
    let description = statement.description?;
    if mode.is_on && matches!(statement.operation(), Valu | Transcendental | Matrix | OtherValu) {
        let index = reach(state.index(), |index| index);
        return Some(std::array::from_fn(|slot| match (mode.possible >> slot & 1, mode.certain >> slot & 1) {
            (0, _) => None,
            (_, 0) => Some(index.as_ref().map(|index| 0..=*index.end())),
            _ => Some(index.clone()),
        }));
    }
    if !statement.is(StatementFlags::INDEXES) || description.hidden_writes().contains(Bank::Mode) {
        return None;
    }
    // The opcodes that take two indices have the source's in bits 9:0 of M0, and the result's in bits 25:16.
    let (whole, low, high) =
        (reach(state.m0(), |m0| m0), reach(state.m0(), |m0| m0 & 1023), reach(state.m0(), |m0| m0 >> 16 & 1023));
    let (source, result) = match description.short_form().unwrap_or(description).opcode() {
        op::V_MOVRELS_B32_e32 | op::S_MOVRELS_B32 | op::S_MOVRELS_B64 => (Some(whole), None),
        op::V_MOVRELD_B32_e32 | op::S_MOVRELD_B32 | op::S_MOVRELD_B64 => (None, Some(whole)),
        op::V_MOVRELSD_B32_e32 => (Some(whole.clone()), Some(whole)),
        op::V_MOVRELSD_2_B32_e32 | op::S_MOVRELSD_2_B32 | op::V_SWAPREL_B32 => (Some(low), Some(high)),
        _ => (Some(None), Some(None)),
    };
    Some([source, None, None, result])
}

/// The range of `part` of `value`.
fn reach(value: Option<&Value>, part: impl Fn(u32) -> u32) -> Reach {
    let parts = value?.numbers()?.iter().map(|&number| part(number as u32));
    let (low, high) = (parts.clone().min()?, parts.max()?);
    (high < 1024).then_some(low as u16..=high as u16)
}

/// Which of the three sources and the result the operand at `position` is (CDNA3's manual, 6.6.2).
fn slot(description: Description, position: usize) -> Option<usize> {
    let operands = description.operands();
    let position = operands.get(position)?.tied_to.map_or(position, usize::from);
    let follows_constant = position > 0 && matches!(operands[position - 1].constants, Constants::Mandatory(_));
    match operands[position].role {
        Role::Src0 | Role::Vdst1 => Some(0),
        Role::Src1 => Some(1 + usize::from(follows_constant)),
        Role::Src2 => Some(2),
        Role::Vdst | Role::Sdst => Some(3),
        _ => None,
    }
}

fn widen(listing: &mut Listing<'_>, &Indices { at, ref slots }: &Indices) {
    let Some(description) = listing.statements[at].description else { return };
    let is_scalar = description.has(Flags::SALU);
    let counts = listing.target.registers.counts();
    let (mut operands, mut ranges, mut flags) = (listing.operands_of(at).to_vec(), Vec::new(), StatementFlags::empty());
    for (position, operand) in operands.iter_mut().enumerate() {
        let OperandKind::Physical(register) = &mut operand.kind else { continue };
        let file = match register.bank {
            Bank::Sgpr if is_scalar => counts[gpu_targets::FileId::SGPR.index()],
            Bank::Vgpr => counts[gpu_targets::FileId::VGPR.index()],
            Bank::Agpr => counts[gpu_targets::FileId::AGPR.index()],
            _ => continue,
        };
        let slot = slot(description, position);
        // The table does not call the result of `v_movreld` written, since MIR lists the range that is.
        if slot == Some(3) && position == 0 {
            operand.flags |= OperandFlags::DEF;
        }
        let mut end = register.first + u16::from(register.count);
        if let Some(reach) = slot.and_then(|slot| slots[slot].as_ref()) {
            let (low, high) = reach.as_ref().map_or((0, file), |reach| (*reach.start(), *reach.end()));
            flags.set(StatementFlags::INDEXED, flags.contains(StatementFlags::INDEXED) || low != high);
            flags.set(StatementFlags::UNBOUNDED, flags.contains(StatementFlags::UNBOUNDED) || reach.is_none());
            register.first += low.min(file.saturating_sub(end));
            end = (end + high).min(file.max(end));
        }
        for first in (register.first..end).step_by(32) {
            let kind = OperandKind::Physical(PhysReg::new(register.bank, first, (end - first).min(32) as u8));
            ranges.push(Operand::new(kind).with(operand.flags | OperandFlags::IMPLICIT));
        }
    }
    let first = listing.operands.len() as u32;
    listing.operands.extend(operands.into_iter().chain(ranges));
    listing.statements[at].operands = first..listing.operands.len() as u32;
    listing.statements[at].flags |= flags;
}
