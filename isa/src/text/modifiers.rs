//! The modifiers that follow an instruction's operands, such as `offset:16`, `clamp` and `op_sel:[1,0]`.

use std::fmt::{self, Write};

use super::cursor::{Cursor, Parsed};
use super::{cache_policy, dpp, formats, swizzle};
use crate::binary::rules::DPP8_FI;
use crate::description::Description;
use crate::error::ParseErrorKind;
use crate::mode::Generation;
use crate::role::Role;
use crate::scanner::same;

/// A modifier as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modifier {
    /// The operand that it sets. Every `index_key` is taken for the one of 8 bits.
    pub role: Role,
    pub value: i64,
    /// The bits of the operand that it decides. Several modifiers make up a cache policy or an old format.
    pub mask: i32,
}

#[derive(Clone, Copy)]
enum Style {
    /// The name alone, if the value is 1.
    Word,
    Decimal,
    Hexadecimal,
    Names(&'static [&'static str]),
}

/// Whether a modifier is written even if its value is 0.
const ALWAYS: bool = true;
const IF_SET: bool = false;

const SELECTS: Style = Style::Names(&["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"]);
const UNUSED: Style = Style::Names(&["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"]);
const MATRIX_FORMATS: Style =
    Style::Names(&["MATRIX_FMT_FP8", "MATRIX_FMT_BF8", "MATRIX_FMT_FP6", "MATRIX_FMT_BF6", "MATRIX_FMT_FP4"]);
const SCALE_ROWS: Style = Style::Names(&["MATRIX_SCALE_ROW0", "MATRIX_SCALE_ROW1"]);
const SCALE_FORMATS: Style = Style::Names(&["MATRIX_SCALE_FMT_E8", "MATRIX_SCALE_FMT_E5M3", "MATRIX_SCALE_FMT_E4M3"]);
const DIMENSIONS: [&str; 8] = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
const DIMENSION_PREFIX: &str = "SQ_RSRC_IMG_";
const OUTPUT_MODIFIERS: [&str; 4] = ["", " mul:2", " mul:4", " div:2"];

/// The modifiers that need no code of their own, the common ones first.
const PLAIN: &[(&str, Role, Style, bool)] = &[
    ("offset", Role::Offset, Style::Decimal, IF_SET),
    ("offset0", Role::Offset0, Style::Decimal, IF_SET),
    ("offset1", Role::Offset1, Style::Decimal, IF_SET),
    ("clamp", Role::Clamp, Style::Word, IF_SET),
    ("row_mask", Role::RowMask, Style::Hexadecimal, ALWAYS),
    ("bank_mask", Role::BankMask, Style::Hexadecimal, ALWAYS),
    ("bound_ctrl", Role::BoundCtrl, Style::Decimal, IF_SET),
    ("fi", Role::Fi, Style::Decimal, IF_SET),
    ("dst_sel", Role::DstSel, SELECTS, ALWAYS),
    ("dst_unused", Role::DstUnused, UNUSED, ALWAYS),
    ("src0_sel", Role::Src0Sel, SELECTS, ALWAYS),
    ("src1_sel", Role::Src1Sel, SELECTS, ALWAYS),
    ("bitop3", Role::Bitop3, Style::Hexadecimal, IF_SET),
    ("cbsz", Role::Cbsz, Style::Decimal, IF_SET),
    ("abid", Role::Abid, Style::Decimal, IF_SET),
    ("blgp", Role::Blgp, Style::Decimal, IF_SET),
    ("byte_sel", Role::ByteSel, Style::Decimal, IF_SET),
    ("scale_sel", Role::ScaleSel, Style::Decimal, IF_SET),
    ("index_key", Role::IndexKey8bit, Style::Decimal, IF_SET),
    ("matrix_a_fmt", Role::MatrixAFmt, MATRIX_FORMATS, IF_SET),
    ("matrix_b_fmt", Role::MatrixBFmt, MATRIX_FORMATS, IF_SET),
    ("matrix_a_scale", Role::MatrixAScale, SCALE_ROWS, IF_SET),
    ("matrix_b_scale", Role::MatrixBScale, SCALE_ROWS, IF_SET),
    ("matrix_a_scale_fmt", Role::MatrixAScaleFmt, SCALE_FORMATS, IF_SET),
    ("matrix_b_scale_fmt", Role::MatrixBScaleFmt, SCALE_FORMATS, IF_SET),
    ("matrix_a_reuse", Role::MatrixAReuse, Style::Word, IF_SET),
    ("matrix_b_reuse", Role::MatrixBReuse, Style::Word, IF_SET),
    ("gds", Role::Gds, Style::Word, IF_SET),
    ("dmask", Role::Dmask, Style::Hexadecimal, IF_SET),
    ("unorm", Role::Unorm, Style::Word, IF_SET),
    ("da", Role::Da, Style::Word, IF_SET),
    ("r128", Role::R128, Style::Word, IF_SET),
    ("a16", Role::A16, Style::Word, IF_SET),
    ("tfe", Role::Tfe, Style::Word, IF_SET),
    ("lwe", Role::Lwe, Style::Word, IF_SET),
    ("d16", Role::D16, Style::Word, IF_SET),
    ("high", Role::High, Style::Word, IF_SET),
    ("compr", Role::Compr, Style::Word, IF_SET),
    ("vm", Role::Vm, Style::Word, IF_SET),
    ("wait_exp", Role::Waitexp, Style::Decimal, ALWAYS),
    ("wait_va_vdst", Role::Waitvdst, Style::Decimal, ALWAYS),
    ("wait_vdst", Role::Waitvdst, Style::Decimal, ALWAYS),
    ("wait_vm_vsrc", Role::Waitvsrc, Style::Decimal, ALWAYS),
];

/// The first row of [`PLAIN`] that is for `role`.
#[inline]
fn plain(role: Role) -> Option<(&'static str, Role, Style, bool)> {
    const ROWS: [u8; 256] = {
        let (mut rows, mut row) = ([u8::MAX; 256], PLAIN.len());
        while row > 0 {
            row -= 1;
            rows[PLAIN[row].1 as usize] = row as u8;
        }
        rows
    };
    PLAIN.get(usize::from(ROWS[role as usize])).copied()
}

/// The role that a [`Modifier`] has for an operand with `role`.
#[inline]
pub fn written_role(role: Role) -> Role {
    if matches!(role, Role::IndexKey16bit | Role::IndexKey32bit) { Role::IndexKey8bit } else { role }
}

/// The value of an operand whose modifier is left out, unless it must be there.
#[inline]
pub fn default(role: Role) -> Option<i64> {
    match role {
        Role::DppCtrl | Role::Dpp8 | Role::Dim => None,
        Role::RowMask | Role::BankMask => Some(0xF),
        Role::DstSel | Role::Src0Sel | Role::Src1Sel => Some(6),
        Role::DstUnused => Some(2),
        Role::Format => Some(formats::DEFAULT),
        _ => Some(0),
    }
}

impl Modifier {
    const fn whole(role: Role, value: i64) -> Self {
        Self { role, value, mask: -1 }
    }

    /// The modifier for `role` that is the single word `word`.
    #[inline]
    pub fn of_word(word: &str, role: Role, description: Description) -> Option<Self> {
        match role {
            Role::Cpol => {
                cache_policy::bit_of(word, description).map(|bit| Self { role, value: bit, mask: bit as i32 })
            }
            Role::DppCtrl => dpp::MIRRORS.into_iter().find(|it| it.0 == word).map(|(_, code)| Self::whole(role, code)),
            _ => {
                let (name, ..) = plain(role).filter(|plain| matches!(plain.2, Style::Word))?;
                let is_set = same(name, word);
                (is_set || word.strip_prefix("no") == Some(name)).then(|| Self::whole(role, is_set.into()))
            }
        }
    }

    /// Takes what follows `name:`, where `name` stands at `start`.
    pub fn parse(name: &str, start: usize, cursor: &mut Cursor<'_>) -> Parsed<Self> {
        let list = |role, cursor: &mut Cursor<'_>| cursor.list(1, 4).map(|(bits, _)| Self::whole(role, bits));
        let is_gfx9 = cursor.mode.generation() == Generation::Gfx9;
        Ok(match name {
            "offset" if let Some(value) = cursor.plain_integer() => Self::whole(Role::Offset, value),
            "offset" if cursor.rest().starts_with(b"swizzle(") => {
                cursor.advance("swizzle(".len());
                Self::whole(Role::Offset, swizzle::parse(cursor)?)
            }
            // Before gfx11 the assembler wrote this as `bound_ctrl:0`, and it still takes that.
            "bound_ctrl" => Self::whole(
                Role::BoundCtrl,
                cursor.integer_in(0..=1)? | i64::from(cursor.mode.generation() < Generation::Gfx11),
            ),
            "op_sel" => list(Role::OpSel, cursor)?,
            "op_sel_hi" => list(Role::OpSelHi, cursor)?,
            "neg_lo" => list(Role::NegLo, cursor)?,
            "neg_hi" => list(Role::NegHi, cursor)?,
            "neg" => list(Role::Blgp, cursor)?,
            _ if let Some(&(_, role, style, _)) = PLAIN.iter().find(|plain| same(plain.0, name)) => {
                let named = if let Style::Names(names) = style { cursor.one_of(names) } else { None };
                Self::whole(role, named.map_or_else(|| cursor.integer(), Ok)?)
            }
            _ if let Some(value) = cache_policy::parse(name, cursor)? => {
                Self { role: Role::Cpol, value, mask: value as i32 }
            }
            _ if let Some(code) = dpp::parse_control(name, cursor)? => Self::whole(Role::DppCtrl, code),
            "dpp8" => Self::whole(Role::Dpp8, dpp::parse_lanes(cursor, 3)?),
            "mul" | "div" => match (name, cursor.integer()?) {
                (_, 1) => Self::whole(Role::Omod, 0),
                ("mul", factor @ (2 | 4)) => Self::whole(Role::Omod, factor / 2),
                ("div", 2) => Self::whole(Role::Omod, 3),
                _ => return Err(cursor.error_since(start, ParseErrorKind::OutOfRange)),
            },
            "dim" => {
                let find =
                    |word: &str| DIMENSIONS.iter().position(|&it| it == word.trim_start_matches(DIMENSION_PREFIX));
                Self::whole(
                    Role::Dim,
                    cursor.known(find).ok_or_else(|| cursor.expected("a dimension such as `2D`"))? as i64,
                )
            }
            "format" => Self::whole(Role::Format, formats::parse(cursor)?),
            "dfmt" if is_gfx9 => Self { role: Role::Format, value: cursor.integer_in(0..=15)?, mask: 0xF },
            "nfmt" if is_gfx9 => Self { role: Role::Format, value: cursor.integer_in(0..=7)? << 4, mask: 0x70 },
            _ => return Err(cursor.error_since(start, ParseErrorKind::Unexpected)),
        })
    }
}

/// Writes the modifier for an operand with `role`, with a blank before it, unless it can be left out.
pub fn write(out: &mut impl Write, role: Role, value: i64, description: Description) -> fmt::Result {
    let named = |names: &[&'static str]| names.get(value as usize).copied();
    match role {
        Role::Cpol => return cache_policy::write(out, value, description),
        Role::DppCtrl => return dpp::write_control(out, value, description.generation()),
        Role::Dpp8 => return out.write_str(" dpp8:").and_then(|()| dpp::write_list(out, value, 3, 8)),
        Role::Fi if DPP8_FI.contains(&value) => return write(out, role, value - DPP8_FI[0], description),
        Role::Format => return formats::write(out, value, description.mode()),
        Role::Omod if let Some(text) = named(&OUTPUT_MODIFIERS) => return out.write_str(text),
        Role::Dim if let Some(name) = named(&DIMENSIONS) => return write!(out, " dim:{DIMENSION_PREFIX}{name}"),
        Role::Bitop3 if (1..=10).contains(&value) => return write!(out, " bitop3:{value}"),
        Role::Waitvdst if description.generation() == Generation::Gfx11 => return write!(out, " wait_vdst:{value}"),
        _ => {}
    }
    let (name, _, style, is_always) = plain(written_role(role)).unwrap_or((role.name(), role, Style::Decimal, IF_SET));
    match style {
        _ if value == 0 && !is_always => Ok(()),
        Style::Word => write!(out, " {name}"),
        Style::Hexadecimal => write!(out, " {name}:{value:#x}"),
        Style::Names(names) if let Some(word) = named(names) => write!(out, " {name}:{word}"),
        Style::Decimal | Style::Names(_) => write!(out, " {name}:{value}"),
    }
}
