//! Maps a caller's sources and fields to the operands that the table lists.

use gpu_isa::source_modifiers::{ABS, NEG, OP_SEL, OP_SEL_HI};
use gpu_isa::{Bank, Constants, Description, Flags, NumberFormat, Operand, OperandInfo, Role};
use smallvec::SmallVec;

use super::error::{BuildError, Result};
use super::value::Arg;
use crate::numbers::format;

/// The bit of a cache policy by which an atomic returns the old value.
const RETURNS: i32 = 1;
/// The SDWA selector of a whole register.
const SDWA_DWORD: i32 = 6;
/// The code of a first source that stands for DPP8. The next code also fetches from inactive lanes (`fi:1`).
const DPP8_WITHOUT_FI: i64 = 0xE9;

/// The registers that an instruction reads without naming them, and that the caller gives after its named sources.
pub(super) const HIDDEN_SOURCES: [(Bank, &str); 3] = [(Bank::Vcc, "vcc"), (Bank::Scc, "scc"), (Bank::M0, "m0")];

/// Whether the caller gives the operand as a source, and not as a field.
pub(super) fn is_source(info: &OperandInfo) -> bool {
    !info.is_def && (!info.class.banks.is_empty() || matches!(info.constants, Constants::Mandatory(_)))
}

/// The indices of the sources in the order of assembly. That is the table's order, but for the flat formats.
pub(super) fn source_order(description: Description) -> SmallVec<[usize; 8]> {
    let rows = description.operands();
    let mut order: SmallVec<[usize; 8]> = (0..rows.len()).filter(|&index| is_source(&rows[index])).collect();
    if description.has(Flags::FLAT) {
        let ranks = [Role::Vdst, Role::Vaddr, Role::Vdata, Role::Saddr];
        order.sort_by_key(|&index| ranks.iter().position(|&role| role == rows[index].role).unwrap_or(ranks.len()));
    }
    order
}

pub(super) fn wrong_source_count(description: Description, given: usize) -> BuildError {
    let named = source_order(description).into_iter().map(|index| description.operands()[index].role.name());
    let hidden = HIDDEN_SOURCES.into_iter().filter(|&(bank, _)| description.hidden_reads().contains(bank));
    BuildError::SourceCount {
        opcode: description.opcode(),
        expected: named.chain(hidden.map(|(_, name)| name)).collect(),
        given,
    }
}

/// An operand for each row of the table. A field has the value that `args` give it, or else the assembler's default.
/// Sources and results are 0 for now.
pub(super) fn fields(description: Description, args: &[Arg]) -> Result<SmallVec<[Operand; 16]>> {
    let rows = description.operands();
    let is_packed = description.has(Flags::VOP3P)
        && (description.has(Flags::WMMA | Flags::SWMMAC | Flags::DOT) || rows.iter().filter_map(format).any(is_pair));
    let default = |row: &OperandInfo| match row.role {
        _ if row.constants == Constants::Modifiers && is_packed => OP_SEL_HI,
        Role::RowMask | Role::BankMask => 0xF,
        Role::DstSel | Role::Src0Sel | Role::Src1Sel => SDWA_DWORD,
        _ => 0,
    };
    let mut operands: SmallVec<[Operand; 16]> = rows.iter().map(default).map(Operand::immediate).collect();
    for &arg in args {
        let Arg::Field(role, value) = arg else { continue };
        let index = description.position(role).filter(|&index| !rows[index].is_def && !is_source(&rows[index]));
        operands[index.ok_or(BuildError::NoSuchField(description.opcode(), role))?] = Operand::constant(value);
        spread_over_modifiers(description, role, value, &mut operands);
    }
    // In DPP8 the field is also the code of the first source, so its 0 and 1 have other bits.
    if let Some(index) = description.position(Role::Dpp8).and(description.position(Role::Fi))
        && let Some(flag @ (0 | 1)) = operands[index].as_constant()
    {
        operands[index] = Operand::constant(DPP8_WITHOUT_FI + flag);
    }
    let returns = description.has(Flags::ATOMIC_RETURN) && rows.first().is_some_and(|row| row.is_def);
    if let Some(policy) = description.position(Role::Cpol).filter(|_| returns) {
        set_bits(&mut operands[policy], RETURNS, true);
    }
    Ok(operands)
}

/// Fields such as `op_sel` have a bit for each source, and that bit is encoded from the source's modifiers.
fn spread_over_modifiers(description: Description, role: Role, value: i64, operands: &mut [Operand]) {
    let bit = match role {
        Role::NegLo => NEG,
        Role::NegHi => ABS,
        Role::OpSel => OP_SEL,
        Role::OpSelHi => OP_SEL_HI,
        _ => return,
    };
    let modifiers =
        [Role::Src0Modifiers, Role::Src1Modifiers, Role::Src2Modifiers].map(|role| description.position(role));
    for (source, index) in modifiers.into_iter().enumerate() {
        index.into_iter().for_each(|index| set_bits(&mut operands[index], bit, value >> source & 1 == 1));
    }
    // Outside the packed format, the bit after those of the sources selects the half of the result.
    if let (Role::OpSel, false, Some(first)) = (role, description.has(Flags::VOP3P), modifiers[0]) {
        let sources =
            [Role::Src0, Role::Src1, Role::Src2].into_iter().filter_map(|role| description.position(role)).count();
        set_bits(&mut operands[first], OP_SEL_HI, value >> sources & 1 == 1);
    }
}

pub(super) fn set_bits(operand: &mut Operand, bits: i32, is_set: bool) {
    let (old, bits) = (operand.as_constant().unwrap_or(0), i64::from(bits));
    *operand = Operand::constant(if is_set { old | bits } else { old & !bits });
}

pub(super) fn is_pair(format: NumberFormat) -> bool {
    use NumberFormat::*;
    matches!(format, V2i16 | V2i32 | V2f16 | V2f16splat | V2bf16 | V2f32)
}

/// What an operand may be, for a message.
pub(super) fn expectation(info: &OperandInfo) -> String {
    let banks = info.class.banks;
    let kind = match (banks.contains(Bank::Vgpr) || banks.contains(Bank::Agpr), banks.contains(Bank::Sgpr)) {
        _ if info.is_lane_mask => return "a lane mask".to_owned(),
        (false, false) => return "a number".to_owned(),
        (true, _) => "a value",
        (false, true) => "a scalar value",
    };
    format!("{kind} of {} bits", 16 * u32::from(info.class.halves))
}
