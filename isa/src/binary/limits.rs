//! The limits on what one vector instruction can read. The decoder does not apply them, because bytes that break them
//! still say plainly which instruction was meant.

use smallvec::SmallVec;

use crate::description::Description;
use crate::error::{EncodeError, Problem};
use crate::flags::Flags;
use crate::mode::Generation;
use crate::opcode::op;
use crate::operand::Operand;
use crate::register::{Bank, PhysReg};
use crate::role::Role;

/// Checks the constant bus, the pattern of DPP, and the VGPR banks of a VOPD instruction. `scalars` is how many of the
/// operands are scalar registers that it reads.
#[inline]
pub fn check(
    description: Description,
    operands: &[Operand],
    scalars: u8,
    has_literal: bool,
) -> Result<(), EncodeError> {
    let formats = Flags::VOP1 | Flags::VOP2 | Flags::VOPC | Flags::VOP3 | Flags::VOP3P | Flags::SDWA | Flags::VOPD;
    // The bus has room for one on every target.
    let hidden = [Bank::Vcc, Bank::M0].map(|bank| u8::from(description.hidden_reads().contains(bank)));
    if scalars + u8::from(has_literal) + hidden[0] + hidden[1] > 1 && description.has(formats) {
        check_constant_bus(description, operands, has_literal)?;
    }
    if description.has(Flags::DPP) {
        check_wide_dpp(description, operands)?;
    }
    if description.has(Flags::VOPD) { check_banks(description, operands) } else { Ok(()) }
}

/// DPP on 64-bit values can only share one lane of each row.
fn check_wide_dpp(description: Description, operands: &[Operand]) -> Result<(), EncodeError> {
    let is_wide =
        description.operands().iter().any(|info| info.class.banks.contains(Bank::Vgpr) && info.class.halves > 2);
    match description.position(Role::DppCtrl) {
        Some(index) if is_wide && operands[index].as_constant().is_some_and(|code| code & !0xF != 0x150) => {
            Err(EncodeError::at(description, index, Problem::Reserved))
        }
        _ => Ok(()),
    }
}

/// Each distinct scalar register and the literal take a place on the bus, and so does a hidden VCC or M0.
fn check_constant_bus(description: Description, operands: &[Operand], has_literal: bool) -> Result<(), EncodeError> {
    let limit = match description.opcode() {
        // The lane's number does not go over the bus if it is in M0.
        op::V_WRITELANE_B32 if operands[2].as_physical() == Some(PhysReg::M0) => 2,
        op::V_LSHLREV_B64_e64
        | op::V_LSHRREV_B64_e64
        | op::V_ASHRREV_I64_e64
        | op::V_LSHLREV_B64_pseudo_e32
        | op::V_LSHLREV_B64_pseudo_e64 => 1,
        _ if description.generation() == Generation::Gfx9 => 1,
        _ => 2,
    };
    let vcc = PhysReg::new(Bank::Vcc, 0, description.mode().mask_registers());
    let hidden = [vcc, PhysReg::M0].into_iter().filter(|register| description.hidden_reads().contains(register.bank));
    let mut read: SmallVec<[PhysReg; 4]> = hidden.collect();
    for (index, (info, operand)) in description.operands().iter().zip(operands).enumerate() {
        let Some(register) = operand.as_physical().filter(|_| !info.is_def) else { continue };
        if !matches!(register.bank, Bank::Vgpr | Bank::Agpr | Bank::Null | Bank::LdsDirect) && !read.contains(&register)
        {
            read.push(register);
            if read.len() + usize::from(has_literal) > limit {
                return Err(EncodeError::at(description, index, Problem::ConstantBus));
            }
        }
    }
    if read.len() + usize::from(has_literal) > limit {
        return Err(EncodeError { description, operand: None, problem: Problem::ConstantBus });
    }
    Ok(())
}

/// The first sources of the two halves must lie in different banks of four, and so must the second sources. Third
/// sources have two banks in the short encoding (RDNA3 manual, 7.6).
fn check_banks(description: Description, operands: &[Operand]) -> Result<(), EncodeError> {
    let (generation, is_long) = (description.generation(), description.has(Flags::VOPD3));
    let halves = description.halves().unwrap_or([op::V_NOP_e32; 2]);
    let vgpr = |index: usize| operands[index].as_physical().filter(|register| register.bank == Bank::Vgpr);
    if vgpr(0).zip(vgpr(1)).is_some_and(|(x, y)| x.overlaps(y)) {
        return Err(EncodeError::at(description, 1, Problem::SameBank));
    }
    // From gfx12 on, the second of two moves reads through the port of a third source.
    if generation >= Generation::Gfx12 && halves == [op::V_MOV_B32_e32; 2] {
        return Ok(());
    }
    let mut ports = [[None; 3]; 2];
    for (index, info) in description.operands().iter().enumerate() {
        let (half, port) = match info.role {
            Role::Src0X => (0, 0),
            Role::Src0Y => (1, 0),
            Role::Vsrc1X => (0, 1),
            Role::Vsrc1Y => (1, 1),
            Role::Vsrc2X | Role::Src2X => (0, 2),
            Role::Vsrc2Y | Role::Src2Y => (1, 2),
            _ => continue,
        };
        // The constant of `fmamk` stands between its two registers.
        ports[half][port + usize::from(port == 1 && halves[half] == op::V_FMAMK_F32)] = Some(index);
    }
    let [x, y] = ports;
    for (port, (x, y)) in x.into_iter().zip(y).enumerate() {
        let Some((index, (x, y))) = y.and_then(|index| Some((index, (vgpr(x?)?, vgpr(index)?)))) else { continue };
        let last = if port == 2 && !is_long { 1 } else { 3 };
        let banks = |run: PhysReg| (0..u16::from(run.count)).fold(0u8, |all, n| all | 1 << ((run.first + n) & last));
        // Both may read one register from gfx12 on. LLVM 22 allows that only on gfx1250, and LLVM main on gfx1201 too.
        let is_shared = generation >= Generation::Gfx12 && x.first == y.first;
        if banks(x) & banks(y) != 0 && !is_shared {
            return Err(EncodeError::at(description, index, Problem::SameBank));
        }
    }
    Ok(())
}
