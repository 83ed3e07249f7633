//! The constants among an instruction's sources, as text.

use std::fmt::{self, Write};

use super::cursor::Cursor;
use crate::binary::constants::{self, FIRST_FLOAT, FLOATS, Source};
use crate::description::Description;
use crate::mode::Generation;
use crate::operand_info::NumberFormat::{self, *};

/// A constant as it was written, before an operand gives it a format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

/// How 1/2π is written, except in double precision.
const SHORT_INVERSE_TWO_PI: f64 = 0.15915494;

impl Cursor<'_> {
    /// Takes a floating-point number with its sign, if one comes next.
    pub fn float(&mut self) -> Option<f64> {
        let mut next = self.scanner;
        let is_negative = next.eat(b'-');
        let rest = next.rest();
        let digits = |from: usize| from + rest[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let whole = digits(0);
        let mut length = if rest.get(whole) == Some(&b'.') { digits(whole + 1) } else { whole };
        if let Some([b'e' | b'E', next, ..]) = rest.get(length..).filter(|_| length > 0) {
            length = digits(length + 1 + usize::from(matches!(next, b'+' | b'-')));
        }
        // If a word goes on after the digits, it is something else.
        if length == whole || rest.get(length).is_some_and(u8::is_ascii_alphanumeric) {
            return None;
        }
        let value: f64 = next.text[next.at..][..length].parse().ok()?;
        next.advance(length);
        self.scanner = next;
        Some(if is_negative { -value } else { value })
    }
}

impl Number {
    /// The value that MIR has for this constant in an operand of `format`, unless it does not fit.
    #[inline]
    pub fn in_format(self, format: NumberFormat, generation: Generation) -> Option<i64> {
        match self {
            // A short integer that is no inline constant is the high half of a double.
            Self::Integer(value) if format == F64 && constants::fits(value, 32) => {
                Some(if constants::integer_code(value).is_some() { value } else { value << 32 })
            }
            Self::Integer(value) => Some(value),
            Self::Float(value) => {
                // `llvm-mc` puts the number into the low half alone, even where an inline constant would fill both.
                let format = if format == V2f16splat { V2f16 } else { format };
                let is_short = value == SHORT_INVERSE_TWO_PI && constants::width(format) < 64;
                match FLOATS.iter().position(|&inline| inline == value).or(is_short.then_some(FLOATS.len() - 1)) {
                    Some(index) => Some(constants::float_pattern(index, format, generation)),
                    None => float_bits(value, format),
                }
            }
        }
    }
}

/// Of the numbers that are encoded as `value` is, the one that the decoder gives.
#[inline]
pub fn as_decoded(value: i64, format: NumberFormat, description: Description) -> i64 {
    let generation = description.generation();
    let may_be_long = || constants::width(format) == 64 && description.takes_long_literal();
    match constants::inline_code(value, format, generation) {
        Some(code) => constants::inline_value(code, format, generation).unwrap_or(value),
        None => match constants::literal(value, format, may_be_long()) {
            Ok(Source::Literal(word)) => constants::literal_value(word, format),
            _ => value,
        },
    }
}

impl NumberFormat {
    /// The bits of the nearest number to `value`, unless it is too large or too small for this format. For a pair they
    /// are those of one element. An integer format of up to 32 bits takes the bits of single precision.
    pub fn bits_of(self, value: f64) -> Option<i64> {
        float_bits(value, self)
    }
}

/// The bits of the nearest number of `format`, unless `value` is too large or too small for it.
fn float_bits(value: f64, format: NumberFormat) -> Option<i64> {
    let (exponent_bits, fraction_bits) = match format {
        F64 => return value.is_finite().then_some(value.to_bits() as i64),
        I64 => return (value.to_bits() == 0).then_some(0),
        F16 | V2f16 | V2f16splat => (5, 10),
        Bf16 | V2bf16 => (8, 7),
        I16 | I32 | F32 | V2i16 | V2i32 | V2f32 => (8, 23),
    };
    let bias = (1 << (exponent_bits - 1)) - 1;
    let exponent = ((value.to_bits() >> 52 & 0x7FF) as i32 - 1023).max(1 - bias);
    if exponent > bias {
        return None;
    }
    // The significand in units of its last place. Rounding it up may carry into the exponent, which the sum allows for.
    let exact = value.abs() * 2f64.powi(fraction_bits - exponent);
    let rounded = exact.round_ties_even();
    let magnitude = (i64::from(exponent + bias - 1) << fraction_bits) + rounded as i64;
    let is_underflow = magnitude >> fraction_bits == 0 && rounded != exact;
    let is_overflow = magnitude >> fraction_bits >= (1 << exponent_bits) - 1;
    let bits = i64::from(value.is_sign_negative()) << (exponent_bits + fraction_bits) | magnitude;
    (!is_underflow && !is_overflow).then_some((bits as i32).into())
}

/// Writes the constant `value` of an operand of `format`.
pub fn write_constant(out: &mut impl Write, value: i64, format: NumberFormat, description: Description) -> fmt::Result {
    let (generation, is_long) = (description.generation(), description.takes_long_literal());
    match constants::inline_code(value, format, generation) {
        Some(code) if let Some(integer) = constants::integer_value(code) => write!(out, "{integer}"),
        Some(_) if format == V2f16splat && generation >= Generation::Gfx11 => write!(out, "{:#x}", value as u32),
        Some(code) => match usize::from(code - FIRST_FLOAT) {
            index @ ..8 => write!(out, "{:?}", FLOATS[index]),
            _ if constants::width(format) == 64 => out.write_str("0.15915494309189532"),
            _ => write!(out, "{SHORT_INVERSE_TWO_PI}"),
        },
        None if format == F64 => write_double(out, value),
        None if format == I64 && (is_long || !constants::fits(value, 32)) => write!(out, "{value:#x}"),
        None if constants::width(format) == 16 => write!(out, "{:#x}", value as u16),
        None => write!(out, "{:#x}", value as u32),
    }
}

/// Writes a double that is a literal. It is written as its high half if that is all of it, and reads back as that.
pub fn write_double(out: &mut impl Write, value: i64) -> fmt::Result {
    match (value as u32, value >> 32) {
        (0, high @ 1..=64) => write!(out, "{:#x}", high << 32),
        (0, high) => write!(out, "{:#x}", high as u32),
        _ if constants::fits(value, 32) => write!(out, "lit64({value:#x})"),
        _ => write!(out, "{value:#x}"),
    }
}
