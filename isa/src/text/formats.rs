//! The text of a typed buffer instruction's format. gfx9 has a data format in bits 3:0 and a number format in bits 6:4.
//! Later generations number the combinations.

use std::fmt::{self, Write};

use super::cursor::{Cursor, Parsed};
use crate::error::ParseErrorKind;
use crate::mode::{Generation, Mode};
use crate::table::{constant_name, constant_value};

/// 8 bits, normalised without a sign, in every generation.
pub const DEFAULT: i64 = 1;
const DATA: &str = "BUF_DATA_FORMAT_";
const NUMBER: &str = "BUF_NUM_FORMAT_";
const COMBINED: &str = "BUF_FMT_";

/// Takes what follows `format:`.
pub fn parse(cursor: &mut Cursor<'_>) -> Parsed<i64> {
    let start = cursor.at;
    if !cursor.eat(b'[') {
        return cursor.integer();
    }
    let names = [cursor.word(), if cursor.eat(b',') { cursor.word() } else { "" }];
    cursor.expect(b']', "`]`")?;
    let unknown = ParseErrorKind::Expected("a buffer format that this target has");
    value(names, cursor.mode).ok_or_else(|| cursor.error_since(start, unknown))
}

fn value(names: [&str; 2], mode: Mode) -> Option<i64> {
    let find = |name: &str| constant_value(mode.index(), name).map(i64::from);
    let part = |prefix| names.into_iter().find_map(|name| name.strip_prefix(prefix));
    let (data, number) = match (part(DATA), part(NUMBER), names[1]) {
        (None, None, "") if names[0].starts_with(COMBINED) => return find(names[0]),
        (Some(data), Some(number), _) => (data, number),
        (Some(data), None, "") => (data, "UNORM"),
        (None, Some(number), "") => ("8", number),
        _ => return None,
    };
    if mode.generation() == Generation::Gfx9 {
        Some(find(&format!("{DATA}{data}"))? | find(&format!("{NUMBER}{number}"))? << 4)
    } else {
        find(&format!("{COMBINED}{data}_{number}"))
    }
}

pub fn write(out: &mut impl Write, value: i64, mode: Mode) -> fmt::Result {
    let name = |prefix, value: i64| constant_name(mode.index(), prefix, value as u16);
    let (data, number) = (value & 0xF, value >> 4);
    match (name(COMBINED, value), name(DATA, data), name(NUMBER, number)) {
        _ if value == DEFAULT => Ok(()),
        (Some(name), ..) => write!(out, " format:[{name}]"),
        (_, Some(name), Some(_)) if number == 0 => write!(out, " format:[{name}]"),
        (_, Some(_), Some(name)) if data == DEFAULT => write!(out, " format:[{name}]"),
        (_, Some(data), Some(number)) => write!(out, " format:[{data},{number}]"),
        _ => write!(out, " format:{value}"),
    }
}
