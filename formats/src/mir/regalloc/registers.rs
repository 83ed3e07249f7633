//! Physical registers in MIR's terms and in the allocator's.

use crate::mir::{Bank, PhysReg};
use gpu_regalloc::Reg;
use gpu_targets::FileId;

/// The first register of `register`, if it is of a file that is allocated.
#[inline]
pub fn reg(register: PhysReg) -> Option<Reg> {
    let file = match register.bank {
        Bank::Vgpr => FileId::VGPR,
        Bank::Sgpr => FileId::SGPR,
        Bank::Vcc => FileId::VCC,
        Bank::Agpr => FileId::AGPR,
        _ => return None,
    };
    Some(Reg::new(file, register.first))
}

/// The `count` registers from `first` on.
#[inline]
pub fn physical(first: Reg, count: u8) -> PhysReg {
    const BANKS: [Bank; 4] = [Bank::Sgpr, Bank::Vcc, Bank::Vgpr, Bank::Agpr];
    PhysReg::new(BANKS[first.file.index() % BANKS.len()], first.index, count)
}

/// The longest tuple of at most `count` vector registers that has a name.
#[inline]
pub(super) fn longest_tuple(count: u16) -> u16 {
    match count {
        ..=12 => count,
        13..16 => 12,
        16..32 => 16,
        _ => 32,
    }
}
