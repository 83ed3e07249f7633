//! The operands of arithmetic instructions.

use gpu_scoreboard::{Access, Operand, REGISTER_BYTES};
use gpu_targets::waits::PipeId;

use super::words::element;

/// What an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// `null`, or a register that the scoreboard has no rule for.
    Nowhere,
    /// With its value, if that is a whole number.
    Immediate(Option<i64>),
    /// A byte of the general registers.
    General(u32),
    /// A byte of the flags.
    Flag(u32),
    /// A byte of the accumulators.
    Accumulator(u32),
    /// A byte of `a0`.
    Address(u32),
    /// `cr0` and the like.
    Control,
    /// `r[a0.2, 16]`.
    Indirect { element: u32, displacement: i32 },
}

/// A destination or a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Argument {
    pub place: Place,
    /// The size of an element.
    pub size: u32,
    /// The pipe of its type. `null` may have no type.
    pub pipe: Option<PipeId>,
    /// `<vertical;width,horizontal>`.
    pub region: [u32; 3],
    /// `<width,horizontal>`: it has an address for each row.
    pub gathers: bool,
}

/// Splits `acc0.2` into `acc`, 0 and 2.
pub(super) fn numbered(text: &str) -> Option<(&str, u32, u32)> {
    let (name, numbers) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
    let (number, element) = numbers.split_once('.').unwrap_or((numbers, "0"));
    Some((name, number.parse::<u8>().ok()?.into(), element.parse::<u8>().ok()?.into()))
}

/// Reads `12`, `-3` or `0x1F`.
pub(super) fn number(text: &str) -> Option<i64> {
    let digits = text.trim_start_matches('-');
    let value = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?.cast_signed(),
        None => digits.parse().ok()?,
    };
    Some(if digits.len() < text.len() { value.wrapping_neg() } else { value })
}

/// Reads what stands between the angle brackets of an operand of `lanes` lanes.
fn region(text: &str, lanes: u32) -> Option<([u32; 3], bool)> {
    let stride = |text: &str| text.trim_ascii().parse::<u32>().ok().filter(|&stride| stride <= 32);
    let (vertical, row) = text.split_once(';').map_or((None, text), |(vertical, row)| (Some(vertical), row));
    let ([vertical, width, horizontal], gathers) = match (vertical, row.split_once(',')) {
        (None, None) => ([0, lanes, stride(row)?], false),
        (None, Some((width, horizontal))) => ([0, stride(width)?, stride(horizontal)?], true),
        (Some(vertical), Some((width, horizontal))) => {
            ([stride(vertical)?, stride(width)?, stride(horizontal)?], false)
        }
        // A source of three has no width; it follows from the two strides.
        (Some(vertical), None) => match (stride(vertical)?, stride(row)?) {
            (vertical, 0) => ([vertical, 1, 0], false),
            (_, horizontal) => ([0, lanes, horizontal], false),
        },
    };
    let is_one_row = width == 1 && !gathers;
    (width > 0).then_some((if is_one_row { [0, lanes, vertical] } else { [vertical, width, horizontal] }, gathers))
}

impl Argument {
    /// Reads an operand of an instruction of `lanes` lanes.
    pub fn read(word: &str, lanes: u32) -> Option<Self> {
        let (text, element) = match word.rsplit_once(':') {
            Some((text, name)) => (text, Some(element(name)?)),
            None => (word, None),
        };
        let (size, pipe) = (element.map_or(4, |(size, _)| size), element.map(|(_, pipe)| pipe));
        let bare = text.trim_start_matches(['-', '~']).trim_start_matches("(sat)").trim_start_matches("(abs)");
        let is_number = bare.starts_with(|c: char| c.is_ascii_digit())
            || ["inf", "qnan", "snan"].iter().any(|it| bare.starts_with(it));
        if is_number {
            let is_plain = pipe == Some(PipeId::Integer) && !word.ends_with('v');
            let place = Place::Immediate(number(text).filter(|_| is_plain));
            return Some(Self { place, size, pipe, region: [0, lanes, 0], gathers: false });
        }
        let (name, (region, gathers)) = match bare.split_once('<') {
            Some((name, rest)) => (name, region(rest.strip_suffix('>')?, lanes)?),
            None => (bare, ([0, lanes, 1], false)),
        };
        let place = Place::read(name, size)?;
        (pipe.is_some() || place == Place::Nowhere).then_some(Self { place, size, pipe, region, gathers })
    }

    /// The general registers that it covers if it starts at the byte `start`.
    pub fn at(&self, access: Access, start: u32, lanes: u32) -> Operand {
        Operand::region(access, start, self.size, lanes, self.region)
    }

    /// How many addresses it takes if it is indirect.
    pub fn addresses(&self, lanes: u32) -> u32 {
        if self.gathers { lanes.div_ceil(self.region[1]) } else { 1 }
    }

    /// What the scoreboard tracks of it. Of an indirect operand that is the address.
    pub fn tracked(&self, access: Access, lanes: u32) -> Option<Operand> {
        match self.place {
            Place::General(start) => Some(self.at(access, start, lanes)),
            Place::Flag(start) => {
                let bytes = self.at(access, start, lanes).bytes;
                Some(Operand::flag(access, 8 * start..8 * (u64::BITS - bytes.leading_zeros())))
            }
            Place::Address(start) => {
                let bytes = self.at(access, start, lanes).bytes;
                Some(Operand::address(access, start..u64::BITS - bytes.leading_zeros()))
            }
            Place::Indirect { element, .. } => {
                Some(Operand::address(Access::Read, 2 * element..2 * (element + self.addresses(lanes))))
            }
            Place::Accumulator(start) => {
                let Operand { first, len, .. } = self.at(access, start, lanes);
                Some(Operand::accumulators(access, first.into()..(first + len).into()))
            }
            _ => None,
        }
    }
}

impl Place {
    fn read(name: &str, size: u32) -> Option<Self> {
        if let Some(inner) = name.strip_prefix("r[") {
            let inner = inner.strip_suffix(']')?;
            let (address, displacement) = inner.split_once(',').unwrap_or((inner, "0"));
            let ("a", 0, element @ ..16) = numbered(address.trim_ascii())? else { return None };
            let displacement = i16::try_from(number(displacement.trim_ascii())?).ok()?.into();
            return Some(Self::Indirect { element, displacement });
        }
        let (file, number, element) = match name {
            "null" => return Some(Self::Nowhere),
            "ip" | "ce" | "sp" => return Some(Self::Control),
            _ => numbered(name)?,
        };
        let offset = Some(element * size).filter(|&offset| offset < REGISTER_BYTES)?;
        Some(match (file, number) {
            ("r", _) => Self::General(number * REGISTER_BYTES + offset),
            ("f", ..2) if offset < 4 => Self::Flag(4 * number + offset),
            ("acc", ..8) => Self::Accumulator(number * REGISTER_BYTES + offset),
            ("a", 0) => Self::Address(offset),
            ("cr" | "sr" | "ce" | "tm" | "sp" | "dbg", _) => Self::Control,
            ("n" | "msg" | "tdr", _) => Self::Nowhere,
            _ => return None,
        })
    }
}
