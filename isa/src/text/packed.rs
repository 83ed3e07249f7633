//! The operands that pack several named values into one number: hardware registers, messages, counters, delays, index
//! modes, and the targets of exports and interpolations.
//!
//! Each is written with its names only if that reads back as the same bits, and else as a number.

use std::fmt::{self, Write};
use std::sync::OnceLock;

use gpu_targets::amd::InstructionSet;

use super::cursor::{Cursor, Parsed};
use crate::HardwareField;
use crate::error::ParseErrorKind;
use crate::mode::{Generation, Mode};
use crate::piece::Piece;
use crate::scanner::same;
use crate::table::{constant_name, constant_value};

/// The kinds of operand that are written as calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    HardwareRegister,
    Message,
    Counters,
    DependencyCounters,
    Delay,
    IndexMode,
}

const COUNTERS: [&str; 3] = ["vmcnt", "expcnt", "lgkmcnt"];
const DEPENDENCY_COUNTERS: [&str; 7] = [
    "depctr_hold_cnt",
    "depctr_sa_sdst",
    "depctr_va_vdst",
    "depctr_va_sdst",
    "depctr_va_ssrc",
    "depctr_va_vcc",
    "depctr_vm_vsrc",
];

#[rustfmt::skip]
const PRODUCERS: &[&str] = &[
    "NO_DEP", "VALU_DEP_1", "VALU_DEP_2", "VALU_DEP_3", "VALU_DEP_4", "TRANS32_DEP_1", "TRANS32_DEP_2", "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1", "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3",
];
const SKIPS: &[&str] = &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];
/// The fields of `s_delay_alu`, each with its mask and the names of its values.
const DELAY_FIELDS: [(&str, u16, &[&str]); 3] =
    [("instid0", 0xF, PRODUCERS), ("instskip", 0x70, SKIPS), ("instid1", 0x780, PRODUCERS)];

const INDEXED_OPERANDS: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];
const GEOMETRY_OPERATIONS: &[&str] = &["GS_OP_NOP", "GS_OP_CUT", "GS_OP_EMIT", "GS_OP_EMIT_CUT"];
const SYSTEM_OPERATIONS: &[&str] = &["", "SYSMSG_OP_ECC_ERR_INTERRUPT", "SYSMSG_OP_REG_RD", "", "SYSMSG_OP_TTRACE_PC"];

/// The targets of exports: the name, the first value, and how many are numbered after the name.
const EXPORT_TARGETS: [(&str, i64, i64); 7] = [
    ("mrtz", 8, 0),
    ("null", 9, 0),
    ("prim", 20, 0),
    ("mrt", 0, 8),
    ("pos", 12, 5),
    ("dual_src_blend", 21, 2),
    ("param", 32, 32),
];
pub const PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];
pub const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];

impl Family {
    /// The family of an operand that starts with `name(`.
    pub fn of(name: &str) -> Option<Self> {
        Self::field(name).map(|(family, _)| family)
    }

    /// The family of `name`, and its index among the family's counters or fields.
    fn field(name: &str) -> Option<(Self, usize)> {
        let among = |names: &[&str], name| names.iter().position(|each| same(each, name));
        Some(match name.as_bytes() {
            b"hwreg" => (Self::HardwareRegister, 0),
            b"sendmsg" => (Self::Message, 0),
            b"gpr_idx" => (Self::IndexMode, 0),
            [b'i', ..] => (Self::Delay, DELAY_FIELDS.iter().position(|field| same(field.0, name))?),
            [b'd', ..] => (Self::DependencyCounters, among(&DEPENDENCY_COUNTERS, name)?),
            _ => (Self::Counters, among(&COUNTERS, name.strip_suffix("_sat").unwrap_or(name))?),
        })
    }

    /// The family of the operand that `piece` stands for.
    pub const fn of_piece(piece: Piece) -> Option<Self> {
        Some(match piece {
            Piece::HardwareRegister(_) => Self::HardwareRegister,
            Piece::Message(_) => Self::Message,
            Piece::Counters(_) => Self::Counters,
            Piece::DependencyCounters(_) => Self::DependencyCounters,
            Piece::Delay(_) => Self::Delay,
            Piece::IndexMode(_) => Self::IndexMode,
            _ => return None,
        })
    }

    /// Takes the rest of the operand whose first name is `name`, and stands at `start`.
    pub fn parse<'a>(self, mut name: &'a str, mut start: usize, cursor: &mut Cursor<'a>) -> Parsed<i64> {
        let mut value = self.masks(cursor.mode).iter().fold(0, |all, mask| all | mask);
        let (mut given, mut field) = (0, Self::field(name).map_or(0, |(_, field)| field));
        loop {
            cursor.expect(b'(', "`(`")?;
            let (mask, bits) = self.parse_call(field, name.ends_with("_sat"), start, cursor)?;
            cursor.expect(b')', "`)`")?;
            if given & mask != 0 {
                return Err(cursor.error_since(start, ParseErrorKind::Unexpected));
            }
            (value, given) = (value & !mask | bits, given | mask);

            let mut next = cursor.scanner;
            let _ = next.eat(b'&') || next.eat(b'|') || next.eat(b',');
            (start, name) = (next.at, next.word());
            match Self::field(name) {
                Some((family, index)) if family == self => (cursor.scanner, field) = (next, index),
                _ => return Ok(value.into()),
            }
        }
    }

    /// Takes the arguments of a field whose name stands at `start`. Returns the mask of what they decide, and its bits.
    fn parse_call(self, field: usize, saturates: bool, start: usize, cursor: &mut Cursor<'_>) -> Parsed<(u16, u16)> {
        let whole = match self {
            Self::Counters | Self::DependencyCounters => {
                let mask = self.masks(cursor.mode)[field];
                if mask == 0 {
                    return Err(cursor.error_since(start, ParseErrorKind::Expected("a counter that this target has")));
                }
                let largest = (1 << mask.count_ones()) - 1;
                let count = cursor.integer_in(0..=if saturates { i64::MAX } else { largest })?;
                return Ok((mask, deposit(count.min(largest) as u16, mask)));
            }
            Self::Delay => {
                let (_, mask, names) = DELAY_FIELDS[field];
                let value = cursor.one_of(names).ok_or_else(|| cursor.expected("the name of a delay"))?;
                return Ok((mask, (value as u16) << mask.trailing_zeros()));
            }
            Self::HardwareRegister => parse_hardware_register(cursor)?,
            Self::Message => parse_message(cursor)?,
            Self::IndexMode => {
                let mut operands = 0;
                while let Some(bit) = cursor.one_of(&INDEXED_OPERANDS) {
                    operands |= 1 << bit;
                    cursor.eat(b',');
                }
                operands
            }
        };
        Ok((u16::MAX, whole as u16))
    }

    /// The mask of each counter of the family in `mode`. That of a counter which the mode lacks is 0.
    fn masks(self, mode: Mode) -> &'static [u16] {
        type Masks = ([u16; COUNTERS.len()], [u16; DEPENDENCY_COUNTERS.len()]);
        static BY_MODE: [OnceLock<Masks>; MODES] = [const { OnceLock::new() }; MODES];
        const MODES: usize = 2 * InstructionSet::ALL.len();
        let mask = |name| constant_value(mode.index(), name).unwrap_or(0);
        let both =
            || BY_MODE[usize::from(mode.index())].get_or_init(|| (COUNTERS.map(mask), DEPENDENCY_COUNTERS.map(mask)));
        match self {
            Self::Counters => &both().0,
            Self::DependencyCounters => &both().1,
            _ => &[],
        }
    }

    /// The name and the mask of each counter that the family has in `mode`.
    fn counters(self, mode: Mode) -> impl Iterator<Item = (&'static str, u16)> + Clone {
        let names: &[&str] = if self == Self::Counters { &COUNTERS } else { &DEPENDENCY_COUNTERS };
        names.iter().copied().zip(self.masks(mode).iter().copied()).filter(|&(_, mask)| mask != 0)
    }

    pub fn write(self, out: &mut impl Write, value: u16, mode: Mode) -> fmt::Result {
        match self {
            Self::HardwareRegister => write_hardware_register(out, value, mode),
            Self::Message => write_message(out, value, mode),
            Self::Counters | Self::DependencyCounters => {
                let all = self.counters(mode).fold(0, |all, (_, mask)| all | mask);
                if value & !all != 0 {
                    return write!(out, "{value:#x}");
                }
                // A counter at its largest waits for nothing, and is left out unless all are.
                let shown = self.counters(mode).filter(|&(_, mask)| value & mask != mask || value == all);
                shown.enumerate().try_for_each(|(index, (name, mask))| {
                    write!(out, "{}{name}({})", if index == 0 { "" } else { " " }, extract(value, mask))
                })
            }
            Self::Delay => {
                let parts =
                    DELAY_FIELDS.map(|(name, mask, names)| (name, mask, names.get(usize::from(extract(value, mask)))));
                if value == 0 || value >> 11 != 0 || parts.iter().any(|part| part.2.is_none()) {
                    return write!(out, "{value}");
                }
                let shown = parts.into_iter().filter_map(|(name, mask, it)| (value & mask != 0).then_some((name, it?)));
                shown.enumerate().try_for_each(|(index, (name, it))| {
                    write!(out, "{}{name}({it})", if index == 0 { "" } else { " | " })
                })
            }
            Self::IndexMode if value >> INDEXED_OPERANDS.len() != 0 => write!(out, "{value:#x}"),
            Self::IndexMode => {
                let names: Vec<_> =
                    (0..4).filter(|bit| value >> bit & 1 != 0).map(|bit| INDEXED_OPERANDS[bit]).collect();
                write!(out, "gpr_idx({})", names.join(","))
            }
        }
    }
}

/// The places of the bits that are set in `mask`, each with its rank among them.
fn places(mask: u16) -> impl Iterator<Item = (usize, u32)> {
    let mut rest = mask;
    std::iter::from_fn(move || {
        let place = (rest != 0).then(|| rest.trailing_zeros())?;
        rest &= rest - 1;
        Some(place)
    })
    .enumerate()
}

/// Spreads the low bits of `value` over the bits of `mask`.
fn deposit(value: u16, mask: u16) -> u16 {
    places(mask).fold(0, |bits, (rank, place)| bits | (value >> rank & 1) << place)
}

/// Gathers the bits of `value` under `mask`.
fn extract(value: u16, mask: u16) -> u16 {
    places(mask).fold(0, |bits, (rank, place)| bits | (value >> place & 1) << rank)
}

/// Takes a name that starts with `prefix`, or a number up to `largest`.
fn name_or_number(cursor: &mut Cursor<'_>, prefix: &str, largest: i64) -> Parsed<i64> {
    let mode = cursor.mode.index();
    let named = cursor.known(|name| constant_value(mode, name).filter(|_| name.starts_with(prefix)));
    named.map_or_else(|| cursor.integer_in(0..=largest), |value| Ok(value.into()))
}

fn parse_hardware_register(cursor: &mut Cursor<'_>) -> Parsed<i64> {
    let register = name_or_number(cursor, "HW_REG_", 63)?;
    if !cursor.eat(b',') {
        return Ok(hardware_register(register, 0, 32));
    }
    let offset = cursor.integer_in(0..=31)?;
    cursor.expect(b',', "`,`")?;
    Ok(hardware_register(register, offset, cursor.integer_in(1..=32)?))
}

/// Takes the other form of `hwreg`: `{id: 1, offset: 2, size: 3}`, where the last two may be left out.
pub fn parse_hardware_fields(cursor: &mut Cursor<'_>) -> Parsed<i64> {
    let mut fields = [None; 3];
    cursor.advance(1);
    loop {
        let before = cursor.scanner;
        let field = cursor.one_of(&["id", "offset", "size"]).map(|field| field as usize);
        let field = field.filter(|&field| fields[field].is_none());
        let field = field.ok_or_else(|| before.expected("one each of `id`, `offset` and `size`"))?;
        cursor.expect(b':', "`:`")?;
        fields[field] = Some(cursor.integer_in([0..=63, 0..=31, 1..=32][field].clone())?);
        if !cursor.eat(b',') {
            break;
        }
    }
    let register = fields[0].ok_or_else(|| cursor.expected("`id`"))?;
    cursor.expect(b'}', "`}`")?;
    Ok(hardware_register(register, fields[1].unwrap_or(0), fields[2].unwrap_or(32)))
}

/// The operand that names `size` bits from bit `offset` of a hardware register.
fn hardware_register(register: i64, offset: i64, size: i64) -> i64 {
    HardwareField { register: register as u16, offset: offset as u16, size: size as u16 }.operand().into()
}

fn write_hardware_register(out: &mut impl Write, value: u16, mode: Mode) -> fmt::Result {
    let HardwareField { register, offset, size } = HardwareField::from_operand(value.into());
    match constant_name(mode.index(), "HW_REG_", register) {
        Some(name) => write!(out, "hwreg({name}")?,
        None => write!(out, "hwreg({register}")?,
    }
    if (offset, size) == (0, 32) { out.write_char(')') } else { write!(out, ", {offset}, {size})") }
}

/// Before gfx11 a message has four bits, then an operation in bits 6:4 and a stream in bits 9:8.
fn has_operations(mode: Mode) -> bool {
    mode.generation() < Generation::Gfx11
}

fn operations(message: i64, mode: Mode) -> &'static [&'static str] {
    match message {
        2 | 3 if has_operations(mode) => GEOMETRY_OPERATIONS,
        15 if has_operations(mode) => SYSTEM_OPERATIONS,
        _ => &[],
    }
}

fn parse_message(cursor: &mut Cursor<'_>) -> Parsed<i64> {
    let message = name_or_number(cursor, "MSG_", if has_operations(cursor.mode) { 15 } else { 255 })?;
    if !cursor.eat(b',') {
        return Ok(message);
    }
    let names = operations(message, cursor.mode);
    let operation = cursor.one_of(names).map_or_else(|| cursor.integer_in(0..=7), Ok)?;
    let stream = if cursor.eat(b',') { cursor.integer_in(0..=3)? } else { 0 };
    Ok(message | operation << 4 | stream << 8)
}

fn write_message(out: &mut impl Write, value: u16, mode: Mode) -> fmt::Result {
    let [message, operation, stream] =
        if has_operations(mode) { [value & 15, value >> 4 & 7, value >> 8 & 3] } else { [value & 255, 0, 0] };
    let operations = operations(message.into(), mode);
    // `MSG_GS` must have an operation, and only the operations of geometry shaders have a stream.
    let named =
        operations.get(usize::from(operation)).filter(|name| !name.is_empty() && (message, operation) != (2, 0));
    let has_stream = operations == GEOMETRY_OPERATIONS && operation != 0;
    match (constant_name(mode.index(), "MSG_", message), named) {
        _ if message | operation << 4 | stream << 8 != value => write!(out, "{value}"),
        (Some(name), _) if operations.is_empty() && value == message => write!(out, "sendmsg({name})"),
        (Some(name), Some(operation)) if has_stream => write!(out, "sendmsg({name}, {operation}, {stream})"),
        (Some(name), Some(operation)) if stream == 0 => write!(out, "sendmsg({name}, {operation})"),
        _ => write!(out, "sendmsg({message}, {operation}, {stream})"),
    }
}

/// The value of an export's target such as `pos1`.
pub fn export_target(word: &str) -> Option<i64> {
    EXPORT_TARGETS.into_iter().find_map(|(name, first, count)| match word.strip_prefix(name)? {
        "" if count == 0 => Some(first),
        number => number.parse().ok().filter(|number| (0..count).contains(number)).map(|number: i64| first + number),
    })
}

pub fn write_export_target(out: &mut impl Write, value: i64) -> fmt::Result {
    match EXPORT_TARGETS.into_iter().find(|&(_, first, count)| (first..first + count.max(1)).contains(&value)) {
        Some((name, _, 0)) => out.write_str(name),
        Some((name, first, _)) => write!(out, "{name}{}", value - first),
        None => write!(out, "invalid_target_{value}"),
    }
}

/// The attribute and the channel of a word such as `attr3.y`.
pub fn attribute(word: &str) -> Option<(i64, i64)> {
    let (number, channel) = word.strip_prefix("attr")?.split_once('.')?;
    Some((number.parse().ok()?, CHANNELS.iter().position(|&name| name == channel)? as i64))
}
