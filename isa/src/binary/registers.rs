//! The codes of registers.
//!
//! A register's value is its code, plus [`VECTOR`] for a VGPR or an AGPR, [`AGPR`] for an AGPR, and [`HIGH`] for a high
//! half. An operand's fields pick the bits that the operand's class does not imply.

use crate::layout::Slot;
use crate::mode::Generation::{self, *};
use crate::operand_info::RegisterClass;
use crate::register::{Bank, Half, PhysReg};

pub const VECTOR: u64 = 1 << 8;
pub const AGPR: u64 = 1 << 9;
pub const HIGH: u64 = 1 << 10;
/// The value of VCC as the result of an SDWA comparison.
pub const SDWA_VCC: u64 = 1 << 11;

/// The code of a scalar bank's first register and how many registers it has, unless the generation lacks the bank. An
/// aperture is one code that can be read as one register or as two, and `null` can be read at any width.
#[inline]
const fn codes(bank: Bank, generation: Generation) -> Option<(u8, u8)> {
    Some(match (bank, generation) {
        (Bank::Sgpr, Gfx9) => (0, 102),
        (Bank::Sgpr, _) => (0, 106),
        (Bank::FlatScratch, Gfx9) => (102, 2),
        (Bank::XnackMask, Gfx9) => (104, 2),
        (Bank::Vcc, _) => (106, 2),
        (Bank::Ttmp, _) => (108, 16),
        (Bank::M0, Gfx9 | Gfx10) | (Bank::Null, Gfx11 | Gfx12 | Gfx1250) => (124, 1),
        (Bank::M0, _) | (Bank::Null, Gfx10) => (125, 1),
        (Bank::Exec, _) => (126, 2),
        (Bank::FlatScratchBase, Gfx1250) => (230, 2),
        (Bank::SharedBase, _) => (235, 1),
        (Bank::SharedLimit, _) => (236, 1),
        (Bank::PrivateBase, _) => (237, 1),
        (Bank::PrivateLimit, _) => (238, 1),
        (Bank::PopsExitingWaveId, Gfx9 | Gfx10) => (239, 1),
        (Bank::Vccz, Gfx9 | Gfx10) => (251, 1),
        (Bank::Execz, Gfx9 | Gfx10) => (252, 1),
        (Bank::SrcScc, _) => (253, 1),
        (Bank::LdsDirect, Gfx10) => (254, 1),
        _ => return None,
    })
}

/// For each generation and each scalar code, the bank and the number of the register.
static BY_CODE: [[Option<(Bank, u8)>; 256]; 5] = {
    let generations = [Gfx9, Gfx10, Gfx11, Gfx12, Gfx1250];
    let (mut table, mut index) = ([[None; 256]; 5], 0);
    while index < generations.len() * Bank::ALL.len() {
        let (generation, bank) = (generations[index / Bank::ALL.len()], Bank::ALL[index % Bank::ALL.len()]);
        if let Some((first, mut count)) = codes(bank, generation) {
            while count > 0 {
                count -= 1;
                table[generation as usize][(first + count) as usize] = Some((bank, count));
            }
        }
        index += 1;
    }
    table
};

/// Whether all of `register` exists. The registers of gfx1250 above v255 are reached by banks that a mode selects.
#[inline]
fn exists(register: PhysReg, generation: Generation) -> bool {
    let end = u32::from(register.first) + u32::from(register.count);
    if register.bank.is_vector() {
        let has_bank = register.bank == Bank::Vgpr || generation == Gfx9;
        return has_bank && (end <= 256 || generation == Gfx1250);
    }
    codes(register.bank, generation).is_some_and(|(_, count)| end <= count.into() || (count, register.first) == (1, 0))
}

/// The value of `register`, if it is of `class` and fits `slot`.
#[inline]
pub fn value(register: PhysReg, class: RegisterClass, slot: &Slot, generation: Generation) -> Option<u64> {
    if !class.contains(register) || !exists(register, generation) {
        return None;
    }
    if register.bank.is_vector() {
        let marks = if register.bank == Bank::Agpr { VECTOR | AGPR } else { VECTOR };
        let half = if register.half == Some(Half::High) { HIGH } else { 0 };
        return (half & !slot.mask == 0).then_some(u64::from(register.first & 0xFF) | marks | half);
    }
    let code = u64::from(codes(register.bank, generation)?.0) + u64::from(register.first);
    (code & !slot.mask == 0).then_some(code)
}

/// Whether `value`, which came from `slot`, stands for a VGPR or an AGPR.
#[inline]
pub fn is_vector(value: u64, class: RegisterClass, slot: &Slot) -> bool {
    if slot.mask & VECTOR != 0 { value & VECTOR != 0 } else { !class.banks.contains(Bank::Sgpr) }
}

/// The vector register of `class` that `value` stands for.
#[inline]
pub fn vector(value: u64, class: RegisterClass, generation: Generation) -> Option<PhysReg> {
    let bank = if value & AGPR != 0 || !class.banks.contains(Bank::Vgpr) { Bank::Agpr } else { Bank::Vgpr };
    let mut register = PhysReg::new(bank, (value & 0xFF) as u16, class.registers());
    if class.halves == 1 {
        register.half = Some(if value & HIGH != 0 { Half::High } else { Half::Low });
        // Where only 128 registers can be named, the top bit of the number is the half.
        register.first &= class.vector_limit - 1;
    }
    (class.contains(register) && exists(register, generation)).then_some(register)
}

/// The scalar register of `class` that has `code`.
#[inline]
pub fn scalar(code: u8, class: RegisterClass, generation: Generation) -> Option<PhysReg> {
    let (bank, first) = BY_CODE[generation as usize][usize::from(code)]?;
    let register = PhysReg::new(bank, first.into(), class.registers());
    (class.contains(register) && exists(register, generation)).then_some(register)
}
