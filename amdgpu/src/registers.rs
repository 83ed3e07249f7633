//! Physical registers in the table's terms and in the allocator's, which knows only numbered files.

use gpu_isa::{Bank, PhysReg};
use gpu_regalloc::Reg;
use gpu_regalloc::files::Run;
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

/// The registers that `register` lies in, if it is of a file that is allocated.
#[inline]
pub fn run(register: PhysReg) -> Option<Run> {
    Some(Run { first: reg(register)?, len: register.count.into() })
}

/// The `count` registers from `first` on.
#[inline]
pub fn physical(first: Reg, count: u8) -> PhysReg {
    const BANKS: [Bank; 4] = [Bank::Sgpr, Bank::Vcc, Bank::Vgpr, Bank::Agpr];
    PhysReg::new(BANKS[first.file.index() % BANKS.len()], first.index, count)
}
