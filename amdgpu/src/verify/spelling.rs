//! Gives one spelling to the opcodes and the numbers that stand for the same bits.

use gpu_isa::source_modifiers::{ABS, NEG, OP_SEL, OP_SEL_HI};
use gpu_isa::{Bank, Constants, Description, Flags, Isa, NumberFormat, Operand, OperandKind, PhysReg, Role, Unit, op};
use smallvec::SmallVec;

use crate::numbers::format;

pub(super) type Operands = SmallVec<[Operand; 10]>;

/// Whether the decoder is sure to give an instruction back with the same numbers and the same hidden operands.
pub(super) fn has_one_spelling(description: Description, operands: &[Operand]) -> bool {
    matches!(description.unit(), Unit::Salu | Unit::Valu)
        && !description.has(
            Flags::VOP3P
                | Flags::MATRIX
                | Flags::DPP
                | Flags::SDWA
                | Flags::SIDE_EFFECTS
                | Flags::TRUE16
                | Flags::FAKE16,
        )
        && !description.hidden_writes().contains(Bank::Mode)
        && description.operands().iter().zip(operands).all(|(row, operand)| {
            // Of a number with 32 bits, the machine looks at just those.
            let is_word =
                || matches!(format(row), Some(NumberFormat::I32 | NumberFormat::F32)) && row.class.halves == 2;
            let is_plain = |value| (0..=64).contains(&value) || (is_word() && i32::try_from(value).is_ok());
            row.role != Role::OpSel && operand.as_constant().is_none_or(is_plain)
        })
}

/// Spells an instruction as the decoder does, where several opcodes or numbers stand for the same bits.
pub(super) fn respell(isa: Isa, description: &mut Description, operands: &mut Operands) {
    let Some((decoded, _)) = description.encode(operands).ok().and_then(|it| isa.decode(it.bytes()).ok()) else {
        return respell_literals(isa, *description, operands);
    };
    let rows = decoded.description.operands();
    let respelled = rows.iter().zip(&decoded.operands).map(|(row, &new)| {
        let role = row.tied_to.map_or(row.role, |result| rows[usize::from(result)].role);
        // The bits hold only a part of the number of a VGPR past 255.
        let old = description.position(role).and_then(|index| operands.get(index)?.as_physical());
        match (old, new.as_physical()) {
            (Some(old), Some(low)) if old.first >= 256 => Operand {
                kind: OperandKind::Physical(PhysReg { first: old.first / 256 * 256 + low.first, ..low }),
                ..new
            },
            _ => new,
        }
    });
    (*operands, *description) = (respelled.collect(), decoded.description);
}

/// The same for the constants of a long form that takes no literal, so that only its short form can be encoded.
fn respell_literals(isa: Isa, description: Description, operands: &mut Operands) {
    for (row, operand) in description.operands().iter().zip(operands) {
        let (Constants::Inline(format) | Constants::InlineOrLiteral(format)) = row.constants else { continue };
        let Some(value) = operand.as_constant().filter(|value| !(-16..=64).contains(value)) else { continue };
        let probe = match format {
            NumberFormat::I16 => op::V_CMP_EQ_U16_e32,
            NumberFormat::F16 => op::V_CMP_EQ_F16_e32,
            NumberFormat::I64 => op::V_CMP_EQ_U64_e32,
            NumberFormat::F64 => op::V_CMP_EQ_F64_e32,
            _ => continue,
        };
        let other = Operand::read(PhysReg::new(Bank::Vgpr, 0, row.class.registers()));
        let encoded = isa.describe(probe).and_then(|probe| probe.encode(&[Operand::constant(value), other]).ok());
        *operand = encoded.and_then(|it| isa.decode(it.bytes()).ok()).map_or(*operand, |(it, _)| it.operands[0]);
    }
}

/// Spells a short instruction with one source, and with half of a register among its operands, as its long form. The
/// decoder may give that with the whole register and a selector.
#[inline]
pub(super) fn lengthen_half_operation(isa: Isa, description: &mut Description, operands: &mut Operands) {
    let is_half = |operand: Operand| operand.as_physical().is_some_and(|register| register.half.is_some());
    if let [result, source] = operands[..]
        && (is_half(result) || is_half(source))
        && let Some(long) = description.long_form().filter(|_| description.has(Flags::VOP1))
    {
        *description = long;
        lengthen(isa, description, [result, source], operands);
    }
}

fn lengthen(isa: Isa, long: &mut Description, [result, source]: [Operand; 2], operands: &mut Operands) {
    let operand = |role| match role {
        Role::Vdst => result,
        Role::Src0 => source,
        _ => Operand::immediate(0),
    };
    *operands = long.operands().iter().map(|row| operand(row.role)).collect();
    respell(isa, long, operands);
}

/// The operands of the two `v_fma_f32` that do what a `v_pk_fma_f32` with `operands` does, unless it takes the high half
/// of a constant other than 0.
pub(super) fn unpacked_fma(operands: &[Operand]) -> Option<[Operands; 2]> {
    let ([result, sources @ .., clamp], _) = operands.split_first_chunk::<8>()?;
    let word = |operand: &Operand, is_high: bool| match operand.as_physical() {
        Some(pair) => Some(Operand::read(PhysReg::new(pair.bank, pair.first + u16::from(is_high), 1))),
        None => (!is_high || operand.as_constant() == Some(0)).then_some(*operand),
    };
    let half = |is_high: bool, selects: i32, negates: i32| {
        let mut half = Operands::from_slice(&[word(result, is_high)?]);
        for source in sources.chunks(2) {
            let has = |bit: i32| Some(source[0].as_constant()? & i64::from(bit) != 0);
            half.extend([Operand::immediate(if has(negates)? { NEG } else { 0 }), word(&source[1], has(selects)?)?]);
        }
        half.extend([*clamp, Operand::immediate(0)]);
        Some(half)
    };
    Some([half(false, OP_SEL, NEG)?, half(true, OP_SEL_HI, ABS)?])
}

/// For each half of the result of a `v_pk_mov_b32` with `operands`, its source and which word of that. There is no answer
/// if a half is negated or clamped, or is anything of a constant but the low word of a small integer.
pub(super) fn moved_words(operands: &[Operand]) -> Option<[(Operand, u8); 2]> {
    let [_, low_modifiers, low, high_modifiers, high, ref fields @ ..] = *operands else { return None };
    let word = |modifiers: Operand, source: Operand| {
        let bits = modifiers.as_constant()? as i32 & !OP_SEL_HI;
        let is_small = matches!(source.kind, OperandKind::Immediate(-16..=64));
        let is_plain = if source.as_physical().is_some() { bits & !OP_SEL == 0 } else { is_small && bits == 0 };
        is_plain.then_some((source, u8::from(bits != 0)))
    };
    let has_fields = fields.iter().any(|field| field.as_constant() != Some(0));
    (!has_fields).then_some([word(low_modifiers, low)?, word(high_modifiers, high)?])
}
