//! The text of DPP's lane patterns.

use std::fmt::{self, Write};

use super::cursor::{Cursor, Parsed};
use crate::error::ParseErrorKind;
use crate::mode::Generation;

/// The patterns with an argument: the name, the smallest and the largest argument, and the code of the smallest.
const WITH_ARGUMENT: [(&str, i64, i64, i64); 12] = [
    ("row_shl", 1, 15, 0x101),
    ("row_shr", 1, 15, 0x111),
    ("row_ror", 1, 15, 0x121),
    ("wave_shl", 1, 1, 0x130),
    ("wave_rol", 1, 1, 0x134),
    ("wave_shr", 1, 1, 0x138),
    ("wave_ror", 1, 1, 0x13C),
    ("row_bcast", 15, 15, 0x142),
    ("row_bcast", 31, 31, 0x143),
    ("row_share", 0, 15, 0x150),
    ("row_newbcast", 0, 15, 0x150),
    ("row_xmask", 0, 15, 0x160),
];

/// The patterns without an argument.
pub const MIRRORS: [(&str, i64); 2] = [("row_mirror", 0x140), ("row_half_mirror", 0x141)];

/// gfx9 has its own name for `row_share`.
fn patterns(generation: Generation) -> impl Iterator<Item = (&'static str, i64, i64, i64)> + Clone {
    let other = if generation == Generation::Gfx9 { "row_share" } else { "row_newbcast" };
    WITH_ARGUMENT.into_iter().filter(move |pattern| pattern.0 != other)
}

/// Takes what follows `name:` and returns the value of `dpp_ctrl`, if `name` is that of a pattern.
pub fn parse_control(name: &str, cursor: &mut Cursor<'_>) -> Parsed<Option<i64>> {
    if name == "quad_perm" {
        return parse_lanes(cursor, 2).map(Some);
    }
    let mut named = patterns(cursor.mode.generation()).filter(|pattern| pattern.0 == name).peekable();
    if named.peek().is_none() {
        return Ok(None);
    }
    let (start, argument) = (cursor.at, cursor.integer()?);
    match named.find(|&(_, smallest, largest, _)| (smallest..=largest).contains(&argument)) {
        Some((_, smallest, _, code)) => Ok(Some(code + argument - smallest)),
        None => Err(cursor.error_since(start, ParseErrorKind::OutOfRange)),
    }
}

/// Takes a list with the source of each lane in a group, where a lane's number has `bits` bits.
pub fn parse_lanes(cursor: &mut Cursor<'_>, bits: u32) -> Parsed<i64> {
    let start = cursor.at;
    match cursor.list(bits, 1 << bits)? {
        (lanes, count) if count == 1 << bits => Ok(lanes),
        _ => Err(cursor.error_since(start, ParseErrorKind::Expected("an entry for each lane of the group"))),
    }
}

/// Writes `[a,b,...]` for `count` entries of `bits` bits each.
pub fn write_list(out: &mut impl Write, packed: i64, bits: u32, count: u32) -> fmt::Result {
    for entry in 0..count {
        out.write_char(if entry == 0 { '[' } else { ',' })?;
        out.write_char(char::from(b'0' + (packed >> (bits * entry) & ((1 << bits) - 1)) as u8))?;
    }
    out.write_char(']')
}

pub fn write_control(out: &mut impl Write, code: i64, generation: Generation) -> fmt::Result {
    if let Some((name, _)) = MIRRORS.into_iter().find(|mirror| mirror.1 == code) {
        return write!(out, " {name}");
    }
    match patterns(generation)
        .find(|&(_, smallest, largest, first)| (first..=first + largest - smallest).contains(&code))
    {
        Some((name, smallest, _, first)) => write!(out, " {name}:{}", smallest + code - first),
        None if code >> 8 == 0 => out.write_str(" quad_perm:").and_then(|()| write_list(out, code, 2, 4)),
        None => write!(out, " dpp_ctrl:{code:#x}"),
    }
}
