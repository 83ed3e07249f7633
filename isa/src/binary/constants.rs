//! Inline constants and literals.

use crate::error::Problem;
use crate::mode::Generation;
use crate::operand_info::NumberFormat::{self, *};

/// The code of a source that is the word after the instruction.
pub const LITERAL: u8 = 255;
/// The code of a source that is the two words after the instruction, on gfx1250.
pub const LITERAL64: u8 = 254;
/// The code of the first of [`FLOATS`].
pub const FIRST_FLOAT: u8 = 240;

/// The floating-point inline constants. The last is 1/2π.
pub const FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3FC4_5F30_6DC9_C882)];
const HALVES: [u16; 9] = [0x3800, 0xB800, 0x3C00, 0xBC00, 0x4000, 0xC000, 0x4400, 0xC400, 0x3118];

/// How a constant is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Inline(u8),
    Literal(u32),
    Literal64(u64),
}

/// How many bits of a constant count. A 16-bit integer operand takes the constants of single precision.
#[inline]
pub const fn width(format: NumberFormat) -> u32 {
    match format {
        F16 | Bf16 => 16,
        I64 | F64 => 64,
        _ => 32,
    }
}

/// The bit pattern of `FLOATS[index]`, as MIR writes it.
#[inline]
pub fn float_pattern(index: usize, format: NumberFormat, generation: Generation) -> i64 {
    let single = (FLOATS[index] as f32).to_bits();
    match format {
        I64 | F64 => FLOATS[index].to_bits() as i64,
        V2f16splat if generation >= Generation::Gfx11 => i64::from((u32::from(HALVES[index]) * 0x1_0001) as i32),
        F16 | V2f16 | V2f16splat => HALVES[index].into(),
        Bf16 | V2bf16 => (single >> 16).into(),
        I16 | I32 | F32 | V2i16 | V2i32 | V2f32 => (single as i32).into(),
    }
}

/// Whether `value` fits `bits` bits, with or without a sign.
#[inline]
pub const fn fits(value: i64, bits: u32) -> bool {
    bits >= 64 || value >> bits == 0 || value >> (bits - 1) == -1
}

/// The code of a small integer.
#[inline]
pub const fn integer_code(value: i64) -> Option<u8> {
    match value {
        0..=64 => Some(128 + value as u8),
        -16..0 => Some((192 - value) as u8),
        _ => None,
    }
}

/// The small integer that has `code`.
#[inline]
pub const fn integer_value(code: u8) -> Option<i64> {
    match code {
        128..=192 => Some(code as i64 - 128),
        193..=208 => Some(192 - code as i64),
        _ => None,
    }
}

/// The code of `value`, if it is an inline constant.
#[inline]
pub fn inline_code(value: i64, format: NumberFormat, generation: Generation) -> Option<u8> {
    let unused = 64 - width(format);
    let signed = |value: i64| value << unused >> unused;
    if !fits(value, width(format)) {
        return None;
    }
    integer_code(signed(value)).or_else(|| {
        // Most literals are turned away here: of the patterns, only that of 1/2π has a bit set in its low 7.
        let is_last = signed(float_pattern(FLOATS.len() - 1, format, generation)) == signed(value);
        if value & 0x7F != 0 && !is_last {
            return None;
        }
        let index =
            (0..FLOATS.len()).position(|index| signed(float_pattern(index, format, generation)) == signed(value));
        Some(FIRST_FLOAT + index? as u8)
    })
}

/// The inline constant that has `code`.
#[inline]
pub fn inline_value(code: u8, format: NumberFormat, generation: Generation) -> Option<i64> {
    let index = usize::from(code.wrapping_sub(FIRST_FLOAT));
    integer_value(code).or_else(|| (index < FLOATS.len()).then(|| float_pattern(index, format, generation)))
}

/// The literal for `value`. One of 32 bits is the high half of a double.
pub fn literal(value: i64, format: NumberFormat, may_be_long: bool) -> Result<Source, Problem> {
    match format {
        F64 if value as u32 == 0 => Ok(Source::Literal((value >> 32) as u32)),
        // Whether a short literal is extended with its sign depends on the opcode, so LLVM avoids the doubt if it can.
        I64 if may_be_long && value >> 31 != 0 => Ok(Source::Literal64(value as u64)),
        F64 if may_be_long => Ok(Source::Literal64(value as u64)),
        F64 => Err(Problem::OutOfRange),
        F16 | Bf16 if fits(value, 16) => Ok(Source::Literal((value as u16).into())),
        _ if fits(value, width(format).min(32)) => Ok(Source::Literal(value as u32)),
        _ => Err(Problem::OutOfRange),
    }
}

/// The number that the 32-bit literal `word` stands for.
pub const fn literal_value(word: u32, format: NumberFormat) -> i64 {
    match format {
        F64 => (word as i64) << 32,
        I64 => word as i64,
        _ => word as i32 as i64,
    }
}
