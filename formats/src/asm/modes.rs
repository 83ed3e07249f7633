//! Carries the hardware's modes along a function's edges: VGPR banks, expert scheduling and `s_setvskip`. They
//! decide which registers an instruction's operands stand for, and which rules hold for it.

use gpu_flow::{Block, ControlFlow, Direction, EntityRef, Worklist};
use gpu_isa::{Bank, HardwareField, OperandKind, op};

use super::Obstacle;
use super::flow::Layout;
use super::listing::{Listing, StatementFlags, number};

/// The registers of one bank, and of all four.
const BANK_SIZE: u16 = 256;
const VGPRS: u16 = 4 * BANK_SIZE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Change {
    /// Two bits for each [`gpu_isa::BankSlot`].
    Banks(u8),
    UnknownBanks,
    Expert(bool),
    /// Whether vector instructions may be skipped.
    Skip(bool),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Mode {
    banks: u8,
    /// The bits of `banks` that differ between paths. They are 0 there.
    unknown: u8,
    expert: bool,
    may_skip: bool,
}

impl Mode {
    fn join(self, other: Mode) -> Mode {
        let unknown = self.unknown | other.unknown | self.banks ^ other.banks;
        Mode {
            banks: self.banks & !unknown,
            unknown,
            expert: self.expert | other.expert,
            may_skip: self.may_skip | other.may_skip,
        }
    }

    fn after(self, change: Option<Change>) -> Mode {
        match change {
            Some(Change::Banks(banks)) => Mode { banks, unknown: 0, ..self },
            Some(Change::UnknownBanks) => Mode { banks: 0, unknown: u8::MAX, ..self },
            Some(Change::Expert(expert)) => Mode { expert, ..self },
            Some(Change::Skip(may_skip)) => Mode { may_skip, ..self },
            None => self,
        }
    }
}

/// What statement `at` does to the modes.
#[inline]
fn change(listing: &Listing<'_>, at: usize) -> Option<Change> {
    match listing.statements[at].opcode()? {
        op::S_SET_VGPR_MSB => Some(Change::Banks(number(listing.operands_of(at).first()?)? as u8)),
        op::S_SETVSKIP => {
            let [value, bit] = listing.operands_of(at) else { return None };
            let is_off =
                number(value).is_some_and(|value| number(bit).map_or(value, |bit| value >> (bit & 31) & 1) == 0);
            Some(Change::Skip(!is_off))
        }
        op::S_SETREG_B32 | op::S_SETREG_B32_mode | op::S_SETREG_IMM32_B32 | op::S_SETREG_IMM32_B32_mode => {
            let [value, field] = listing.operands_of(at) else { return None };
            change_by_setreg(listing, HardwareField::from_operand(number(field)?), number(value))
        }
        _ => None,
    }
}

/// What a write to `field` changes. `value` is what is written, if that is a constant.
fn change_by_setreg(listing: &Listing<'_>, field: HardwareField, value: Option<i64>) -> Option<Change> {
    let scheduling = listing.model.scheduling_mode_register.map(|known| HardwareField::from_operand(known.into()));
    if let Some(scheduling) = scheduling.filter(|known| known.register == field.register) {
        return field.overlaps(scheduling.bits()).then(|| Change::Expert(value.is_none_or(|value| value & 3 != 0)));
    }
    if field.register != HardwareField::MODE {
        return None;
    }
    if field.bits().contains(&HardwareField::VSKIP_BIT) && listing.isa.describe(op::S_SETVSKIP).is_some() {
        return field.bit_of(value?, HardwareField::VSKIP_BIT).map(Change::Skip);
    }
    listing.isa.describe(op::S_SET_VGPR_MSB)?;
    match value {
        // A constant's bits 19:12 reach the banks whichever field it is meant for, and LLVM relies on that.
        // MODE has the destination's bank lowest, and `s_set_vgpr_msb` has it highest.
        Some(value) => Some(Change::Banks(((value >> HardwareField::BANK_BITS.start) as u8).rotate_right(2))),
        None => field.overlaps(HardwareField::BANK_BITS).then_some(Change::UnknownBanks),
    }
}

/// Gives each VGPR operand its real number, and each statement its modes. Returns whether the function changes any.
pub(super) fn apply(listing: &mut Listing<'_>, layout: &Layout<'_>) -> bool {
    if layout.statements.clone().all(|at| change(listing, at).is_none()) {
        return false;
    }
    let blocks = &layout.blocks;
    let statements_of = |block| blocks.block_insts(block).indices().map(|index| layout.statements.start + index);
    let mut entries = vec![None; blocks.num_blocks()];
    entries[0] = Some(Mode::default());
    let mut worklist = Worklist::default();
    worklist.reset(blocks.num_blocks(), Direction::Forward);
    worklist.push(Block::ENTRY.index());
    while let Some(block) = worklist.pop().map(Block::new) {
        let exit = statements_of(block)
            .map(|at| change(listing, at))
            .fold(entries[block.index()].unwrap_or_default(), Mode::after);
        for &next in blocks.successors(block) {
            let joined = Some(entries[next.index()].map_or(exit, |entry| entry.join(exit)));
            if std::mem::replace(&mut entries[next.index()], joined) != joined {
                worklist.push(next.index());
            }
        }
    }
    for (block, entry) in blocks.blocks().zip(entries) {
        let Some(mut mode) = entry else { continue };
        for at in statements_of(block) {
            let flags = &mut listing.statements[at].flags;
            flags.set(StatementFlags::EXPERT, mode.expert);
            flags.set(StatementFlags::MAY_BE_SKIPPED, mode.may_skip);
            flags.set(StatementFlags::BANKED, mode.banks != 0);
            if mode.banks | mode.unknown != 0 && add_banks(listing, at, mode).is_none() {
                listing.statements[at].obstruct(Obstacle::UnknownBank);
            }
            mode = mode.after(change(listing, at));
        }
    }
    true
}

/// Fails if a bank is not known, or puts a register past the last one.
fn add_banks(listing: &mut Listing<'_>, at: usize, mode: Mode) -> Option<()> {
    let Some(description) = listing.statements[at].description else { return Some(()) };
    for (index, operand) in listing.operands_mut(at).iter_mut().enumerate() {
        if let OperandKind::Physical(register) = &mut operand.kind
            && register.bank == Bank::Vgpr
            && let Some(slot) = description.bank_slot(index)
        {
            let first = register.first + BANK_SIZE * u16::from(mode.banks >> slot.shift() & 3);
            let is_known = mode.unknown >> slot.shift() & 3 == 0 && first + u16::from(register.count) <= VGPRS;
            register.first = is_known.then_some(first)?;
        }
    }
    Some(())
}
