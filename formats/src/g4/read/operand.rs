//! The operands of an instruction.

use super::Reader;
use crate::g4::kernel::{Base, GRF_BYTES, Mode, Operand, Region, Use};
use crate::g4::opcode::{MODIFIERS, SPECIAL_REGISTERS, Type};
use gpu_targets::{DG2, FileId};

/// Splits at the first `mark`. Words are too short for a vectorised search to pay.
#[inline]
pub(super) fn split(text: &str, mark: u8) -> Option<(&str, &str)> {
    text.bytes().position(|byte| byte == mark).map(|at| (&text[..at], &text[at + 1..]))
}

/// Splits `acc0.2` into `acc`, 0 and 2.
fn numbered(text: &str) -> Option<(&str, u32, u32)> {
    let (name, numbers) = text.split_at(text.bytes().position(|byte| byte.is_ascii_digit())?);
    let (number, element) = split(numbers, b'.').unwrap_or((numbers, "0"));
    Some((name, number.parse::<u16>().ok()?.into(), element.parse::<u16>().ok()?.into()))
}

/// If `text` is a register such as `r5.4`: its file and its byte there. Its elements have `unit` bytes.
pub(super) fn register(text: &str, unit: u32) -> Option<Result<(FileId, u32), String>> {
    let (name, number, element) = numbered(text)?;
    let (file, register_bytes, registers) = match name {
        "r" => (FileId::GRF, GRF_BYTES, DG2.registers.file(FileId::GRF).count),
        "f" => (FileId::FLAG, 4, DG2.registers.file(FileId::FLAG).count / 2),
        "a" => (FileId::ADDRESS, 2 * u32::from(DG2.registers.file(FileId::ADDRESS).count), 1),
        _ => return None,
    };
    let exists = number < registers.into() && element * unit < register_bytes;
    let place = (file, number * register_bytes + element * unit);
    Some(if exists { Ok(place) } else { Err(format!("dg2 has no register `{text}`")) })
}

fn region(text: &str) -> Option<Region> {
    let number = |text: &str| text.parse().ok().filter(|&n: &u8| n == 0 || (n.is_power_of_two() && n <= 32));
    let width = |text: &str| number(text).filter(|&width| width > 0);
    Some(match (split(text, b';'), split(text, b',')) {
        (None, None) => Region::Stride(number(text)?),
        (None, Some((w, h))) => Region::Gathered(width(w)?, number(h)?),
        (Some((v, h)), None) => Region::Ternary(number(v)?, number(h)?),
        (Some((v, rest)), Some(_)) => {
            let (w, h) = split(rest, b',')?;
            Region::Rows(number(v)?, width(w)?, number(h)?)
        }
    })
}

fn immediate(text: &str) -> Option<Base> {
    let bits = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => text.parse().ok()?,
    };
    Some(Base::Immediate([bits as u32, (bits >> 32) as u32]))
}

impl Reader<'_> {
    /// The root variable that `name` stands for, and the byte offset there.
    fn variable(&self, name: &str) -> Result<(u32, u32), String> {
        if name.is_empty() {
            return Err("an operand has no name; dump with GenX_IR 1.0.17537 or later, which names temporaries".into());
        }
        // An alias at an offset is written `ROOT_BYTES`.
        let at_offset = || {
            let (root, bytes) = name.rsplit_once('_')?;
            let &(root, start) = self.names.get(root)?;
            Some((root, start + u32::from(bytes.parse::<u16>().ok()?)))
        };
        self.names.get(name).copied().or_else(at_offset).ok_or_else(|| format!("`{name}` is not declared"))
    }

    /// Reads `V(row,element)`, a register or `null`. Elements have `unit` bytes.
    fn place(&self, text: &str, unit: u32) -> Result<(Base, u32), String> {
        let malformed = || format!("`{text}` is no variable, register or number");
        if let Some((name, position)) = split(text, b'(') {
            let (row, element) = position.strip_suffix(')').and_then(|both| split(both, b',')).ok_or_else(malformed)?;
            let (Ok(row), Ok(element)) = (row.parse::<u16>(), element.parse::<u16>()) else { return Err(malformed()) };
            let (variable, start) = self.variable(name)?;
            return Ok((Base::Variable(variable), start + u32::from(row) * GRF_BYTES + u32::from(element) * unit));
        }
        if text == "null" {
            return Ok((Base::Null, 0));
        }
        if text.starts_with(|first: char| first.is_ascii_digit()) {
            return Ok((immediate(text).ok_or_else(malformed)?, 0));
        }
        if let Some(register) = register(text, unit) {
            return register.map(|(file, byte)| (Base::Register(file), byte));
        }
        let (name, number, element) = numbered(text).ok_or_else(malformed)?;
        let name = SPECIAL_REGISTERS.iter().position(|&special| special == name).ok_or_else(malformed)?;
        Ok((Base::Special { name: name as u8, number: number.try_into().map_err(|_| malformed())? }, element * unit))
    }

    /// Reads the `P1.0` or `f0.1` of a predicate or a condition.
    pub(super) fn flag(&self, text: &str, usage: Use) -> Result<Operand, String> {
        let (name, half) = split(text, b'.').unwrap_or((text, "0"));
        let (base, offset) = match (register(text, 2), half) {
            (Some(register), _) => register.map(|(file, byte)| (Base::Register(file), byte))?,
            (None, "0" | "1") => {
                let (variable, start) = self.variable(name)?;
                (Base::Variable(variable), start + if half == "1" { 2 } else { 0 })
            }
            (None, _) => return Err(format!("`{text}` is no flag")),
        };
        let flag = Operand::new(usage, base, offset, Region::Absent, None);
        if self.kernel.file_of(&flag) == Some(FileId::FLAG) { Ok(flag) } else { Err(format!("`{text}` is no flag")) }
    }

    /// Reads `&V+8`, or `&V(r56.0:f)+8` from after allocation.
    fn address(&self, text: &str, usage: Use) -> Result<Operand, String> {
        let malformed = || format!("`&{text}` is not the address of a general variable");
        let sign = text.rfind(['+', '-']).ok_or_else(malformed)?;
        let displacement: i16 = text[sign..].trim_start_matches('+').parse().map_err(|_| malformed())?;
        let name = text[..sign].trim_end_matches('+');
        let (name, home) = match split(name, b'(') {
            Some((name, home)) => {
                let (home, element) =
                    home.strip_suffix(')').and_then(|home| split(home, b':')).ok_or_else(malformed)?;
                let home = register(home, Type::named(element).ok_or_else(malformed)?.bytes());
                let Some((FileId::GRF, byte)) = home.transpose()? else { return Err(malformed()) };
                (name, Some(byte))
            }
            None => (name, None),
        };
        let (variable, start) = self.variable(name)?;
        if self.kernel.variables[variable as usize].file != FileId::GRF || usage != Use::Source {
            return Err(malformed());
        }
        let home = home.map(|byte| byte.checked_sub(start).ok_or_else(malformed)).transpose()?;
        let offset = start.wrapping_add_signed(displacement.into());
        let operand = Operand::new(usage, Base::Variable(variable), offset, Region::Absent, None);
        Ok(Operand { mode: Mode::Address { home: home.map(|byte| byte as u16) }, ..operand })
    }

    pub(super) fn operand(&self, word: &str, usage: Use) -> Result<Operand, String> {
        if let Some(address) = word.strip_prefix('&') {
            return self.address(address, usage);
        }
        let malformed = || format!("cannot read the operand `{word}`");
        let modifier = match word.as_bytes().first() {
            Some(b'-' | b'(' | b'~') => MODIFIERS.iter().rposition(|modifier| word.starts_with(modifier)).unwrap_or(0),
            _ => 0,
        };
        let text = &word[MODIFIERS[modifier].len()..];
        let (text, element) = match split(text, b':') {
            Some((text, name)) => (text, Some(Type::named(name).ok_or_else(|| format!("unknown type in `{word}`"))?)),
            None => (text, None),
        };
        let (text, region) = match split(text, b'<') {
            Some((text, inner)) => (text, inner.strip_suffix('>').and_then(region).ok_or_else(malformed)?),
            None => (text, Region::Absent),
        };
        let mut operand = Operand { modifier: modifier as u8, ..Operand::new(usage, Base::Null, 0, region, element) };
        if let Some(inner) = text.strip_prefix("r[") {
            let (address, displacement) =
                inner.strip_suffix(']').and_then(|inner| inner.rsplit_once(',')).ok_or_else(malformed)?;
            operand.mode = Mode::Indirect { displacement: displacement.trim_ascii().parse().map_err(|_| malformed())? };
            (operand.base, operand.offset) = self.place(address, 2)?;
            if self.kernel.file_of(&operand) != Some(FileId::ADDRESS) {
                return Err(format!("`{address}` is no address register"));
            }
        } else {
            (operand.base, operand.offset) = self.place(text, operand.element_bytes())?;
        }
        Ok(operand)
    }
}
