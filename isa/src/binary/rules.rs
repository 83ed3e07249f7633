//! What must hold between the operands of an instruction for it to mean anything. The decoder checks this too, and
//! chooses by it among opcodes that have the same bits.

use crate::description::Description;
use crate::error::{EncodeError, Problem};
use crate::flags::Flags;
use crate::layout::Rule;
use crate::mode::Generation::{self, *};
use crate::opcode::op;
use crate::operand::Operand;
use crate::role::Role;

/// The values of the `fi` operand of DPP8, which are also the code of the first source.
pub const DPP8_FI: [i64; 2] = [0xE9, 0xEA];

/// The coordinates and the gradients of each `dim`.
const DIMENSIONS: [(u8, u8); 8] = [(1, 2), (2, 4), (3, 6), (3, 4), (2, 2), (3, 4), (3, 4), (4, 4)];

/// An opcode with its explicit operands.
#[derive(Clone, Copy)]
struct Operands<'a>(Description, &'a [Operand]);

impl Operands<'_> {
    fn number(self, role: Role) -> Option<i64> {
        self.1.get(self.0.position(role)?)?.as_constant()
    }

    fn is_set(self, role: Role) -> bool {
        self.number(role).is_some_and(|value| value != 0)
    }

    fn require(self, holds: bool, role: Role, problem: Problem) -> Result<(), EncodeError> {
        if holds { Ok(()) } else { Err(EncodeError::at(self.0, self.0.position(role).unwrap_or(0), problem)) }
    }
}

/// Checks the operands, each of which is known to fit its own field.
#[inline]
pub fn check(description: Description, rule: Rule, operands: &[Operand]) -> Result<(), EncodeError> {
    let has_named_values = Flags::DPP | Flags::SDWA | Flags::EXP | Flags::WMMA;
    if rule == Rule::None && !description.has(has_named_values) && !moves_parameter(description) {
        return Ok(());
    }
    check_all(description, rule, operands)
}

#[inline(never)]
fn check_all(description: Description, rule: Rule, operands: &[Operand]) -> Result<(), EncodeError> {
    check_named_values(description, operands)?;
    let operands = Operands(description, operands);
    match rule {
        Rule::None => Ok(()),
        Rule::Formats => check_formats(operands),
        Rule::Image(extra, gradient_bits, has_coordinates, has_level) => {
            check_image_data(operands)?;
            check_image_address(operands, extra, gradient_bits, has_coordinates, has_level)
        }
    }
}

#[inline]
fn moves_parameter(description: Description) -> bool {
    matches!(description.opcode(), op::V_INTERP_MOV_F32 | op::V_INTERP_MOV_F32_e64)
}

fn check_named_values(description: Description, operands: &[Operand]) -> Result<(), EncodeError> {
    let generation = description.generation();
    for (index, (info, operand)) in description.operands().iter().zip(operands).enumerate() {
        let Some(value) = operand.as_constant() else { continue };
        let is_valid = match info.role {
            Role::DstSel | Role::Src0Sel | Role::Src1Sel => value <= 6,
            Role::DstUnused | Role::MatrixAScaleFmt | Role::MatrixBScaleFmt => value <= 2,
            Role::DppCtrl => is_dpp_control(value, generation),
            Role::Fi => value <= 1 || DPP8_FI.contains(&value),
            Role::Tgt => is_export_target(value, generation),
            _ if index == 1 && moves_parameter(description) => value <= 2,
            _ => true,
        };
        if !is_valid {
            return Err(EncodeError::at(description, index, Problem::Reserved));
        }
    }
    Ok(())
}

fn is_dpp_control(value: i64, generation: Generation) -> bool {
    match value {
        0..=0xFF | 0x101..=0x10F | 0x111..=0x11F | 0x121..=0x12F | 0x140 | 0x141 | 0x150..=0x15F => true,
        0x130 | 0x134 | 0x138 | 0x13C | 0x142 | 0x143 => generation == Gfx9,
        0x160..=0x16F => generation > Gfx9,
        _ => false,
    }
}

fn is_export_target(value: i64, generation: Generation) -> bool {
    match value {
        0..=8 | 12..=16 | 20 => true,
        9 | 32..=63 => generation <= Gfx10,
        21 | 22 => generation > Gfx10,
        _ => false,
    }
}

/// A source takes registers in proportion to the bits of its format: 8 for formats 0 and 1, 6 for 2 and 3, and 4 for 4.
fn check_formats(operands: Operands<'_>) -> Result<(), EncodeError> {
    let (formats, registers_per_bit) = if operands.0.has(Flags::MAI) {
        ([Role::Cbsz, Role::Blgp], 1)
    } else {
        ([Role::MatrixAFmt, Role::MatrixBFmt], 2)
    };
    for (source, format) in [Role::Src0, Role::Src1].into_iter().zip(formats) {
        let bits = [8, 8, 6, 6, 4].get(operands.number(format).unwrap_or(0) as usize);
        let registers = operands.0.operand(source).map(|info| info.class.registers());
        operands.require(bits.map(|bits| bits * registers_per_bit) == registers, source, Problem::WrongWidth)?;
    }
    Ok(())
}

fn check_image_data(operands: Operands<'_>) -> Result<(), EncodeError> {
    let description = operands.0;
    if description.has(Flags::ATOMIC_RETURN | Flags::ATOMIC_NO_RETURN) {
        let returns = operands.number(Role::Cpol).unwrap_or(0) & 1 != 0;
        operands.require(returns == description.operands()[0].is_def, Role::Cpol, Problem::OutOfRange)?;
        operands.require(matches!(operands.number(Role::Dmask), Some(1 | 3 | 15)), Role::Dmask, Problem::Reserved)?;
    }
    let Some(data) = description.operand(Role::Vdata) else { return Ok(()) };
    let selected = operands.number(Role::Dmask).unwrap_or(0).count_ones().max(1) as u8;
    let components = if description.has(Flags::GATHER4) { 4 } else { selected };
    let registers =
        components.div_ceil(1 + u8::from(operands.is_set(Role::D16))) + u8::from(operands.is_set(Role::Tfe));
    operands.require(data.class.registers() == registers, Role::Vdata, Problem::WrongWidth)
}

fn check_image_address(
    operands: Operands<'_>,
    extra: u8,
    gradient_bits: u8,
    has_coordinates: bool,
    has_level: bool,
) -> Result<(), EncodeError> {
    // On gfx9 only the descriptor says how many dimensions there are.
    let Some(dimension) = operands.number(Role::Dim) else { return Ok(()) };
    let (coordinates, gradients) = DIMENSIONS[dimension as usize % DIMENSIONS.len()];
    let components = u8::from(has_coordinates) * coordinates + u8::from(has_level);
    let gradient_registers = match gradient_bits {
        0 => 0,
        16 => (gradients / 2).next_multiple_of(2),
        _ => gradients,
    };
    let needed = extra + gradient_registers + components.div_ceil(1 + u8::from(operands.is_set(Role::A16)));

    let is_address = |role| role == Role::Vaddr || (Role::Vaddr0..=Role::Vaddr11).contains(&role);
    let mut addresses = operands.0.operands().iter().filter(|info| is_address(info.role));
    let given: u8 = addresses.clone().map(|info| info.class.registers()).sum();
    let first = addresses.next().map_or(Role::Vaddr, |info| info.role);
    // A single run of registers may be rounded up to a size that older assemblers had.
    let is_rounded_up = addresses.next().is_none() && matches!((needed, given), (5..=7, 8) | (13.., 16));
    operands.require(given == needed || is_rounded_up, first, Problem::WrongWidth)
}
