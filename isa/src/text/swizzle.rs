//! The text of the offset of `ds_swizzle_b32`, which chooses a pattern of lanes.
//!
//! Below 0x8000, a lane reads the lane `((own & and) | or) ^ xor`, with five bits for each mask from bit 0 up.

use std::fmt::{self, Write};
use std::ops::RangeInclusive;

use super::cursor::{Cursor, Parsed};
use crate::error::ParseErrorKind;

const QUAD: i64 = 0x8000;
const ROTATE: i64 = 0xC000;
const FFT: i64 = 0xE000;

const fn masks(and: i64, or: i64, xor: i64) -> i64 {
    and | or << 5 | xor << 10
}

/// The characters of `BITMASK_PERM`, which clear, set, preserve or invert one bit of the lane's number.
const BIT_RULES: [(u8, i64); 4] =
    [(b'0', masks(0, 0, 0)), (b'1', masks(0, 1, 0)), (b'p', masks(1, 0, 0)), (b'i', masks(1, 0, 1))];

fn argument(cursor: &mut Cursor<'_>, range: RangeInclusive<i64>) -> Parsed<i64> {
    cursor.expect(b',', "`,`")?;
    cursor.integer_in(range)
}

fn group_size(cursor: &mut Cursor<'_>, range: RangeInclusive<i64>) -> Parsed<i64> {
    let (start, size) = (cursor.at, argument(cursor, range)?);
    if size.count_ones() == 1 {
        Ok(size)
    } else {
        Err(cursor.error_since(start, ParseErrorKind::Expected("a power of two")))
    }
}

/// Takes what follows `swizzle(`.
pub fn parse(cursor: &mut Cursor<'_>) -> Parsed<i64> {
    let before = *cursor;
    let value = match cursor.word() {
        "QUAD_PERM" => (0..4).try_fold(QUAD, |value, lane| Ok(value | argument(cursor, 0..=3)? << (2 * lane)))?,
        "SWAP" => masks(31, 0, group_size(cursor, 1..=16)?),
        "REVERSE" => masks(31, 0, group_size(cursor, 2..=32)? - 1),
        "BROADCAST" => {
            let size = group_size(cursor, 2..=32)?;
            masks(32 - size, argument(cursor, 0..=size - 1)?, 0)
        }
        "FFT" => FFT | argument(cursor, 0..=31)?,
        "ROTATE" => ROTATE | argument(cursor, 0..=1)? << 10 | argument(cursor, 0..=31)? << 5,
        "BITMASK_PERM" => {
            cursor.expect(b',', "`,`")?;
            let error = cursor.expected("five of `0`, `1`, `p` and `i` in quotes");
            let add = |value: i64, rule| Some(value << 1 | BIT_RULES.iter().find(|each| each.0 == rule)?.1);
            cursor
                .quoted()
                .map(|quoted| &quoted[1..quoted.len() - 1])
                .filter(|rules| rules.len() == 5)
                .and_then(|rules| rules.bytes().try_fold(0, add))
                .ok_or(error)?
        }
        _ => return Err(before.expected("the name of a swizzle")),
    };
    cursor.expect(b')', "`)`").map(|()| value)
}

/// Writes the pattern by its name if that reads back as the same bits, and else as a number.
pub fn write(out: &mut impl Write, value: i64) -> fmt::Result {
    let [and, or, xor] = [0, 5, 10].map(|shift| value >> shift & 31);
    let rules = [4, 3, 2, 1, 0].map(|bit| BIT_RULES.iter().find(|rule| rule.1 == value >> bit & masks(1, 1, 1)));
    let size = 32 - and;
    match value {
        0 => Ok(()),
        _ if value & !31 == FFT => write!(out, " offset:swizzle(FFT,{and})"),
        _ if value & !masks(0, 31, 1) == ROTATE => write!(out, " offset:swizzle(ROTATE,{},{or})", xor & 1),
        _ if value & !0xFF == QUAD => {
            let [a, b, c, d] = [0, 2, 4, 6].map(|shift| value >> shift & 3);
            write!(out, " offset:swizzle(QUAD_PERM,{a},{b},{c},{d})")
        }
        ..0 | QUAD.. => write!(out, " offset:{value}"),
        _ if (and, or, xor.count_ones()) == (31, 0, 1) => write!(out, " offset:swizzle(SWAP,{xor})"),
        _ if (and, or, (xor + 1).count_ones()) == (31, 0, 1) && xor > 0 => {
            write!(out, " offset:swizzle(REVERSE,{})", xor + 1)
        }
        _ if size > 1 && size.count_ones() == 1 && or < size && xor == 0 => {
            write!(out, " offset:swizzle(BROADCAST,{size},{or})")
        }
        _ if rules.contains(&None) => write!(out, " offset:{value}"),
        _ => {
            let rules: String = rules.into_iter().flatten().map(|rule| char::from(rule.0)).collect();
            write!(out, " offset:swizzle(BITMASK_PERM,\"{rules}\")")
        }
    }
}
