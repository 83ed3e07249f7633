//! Finds the registers and the modifiers among an instruction's operands.

use gpu_waitcnt::Registers;

use super::Obstacle;
use super::lines::{integer, is_word_byte, split_word};

/// The operands of one instruction, or of one half of a dual instruction.
#[derive(Default)]
pub(super) struct Scanned {
    /// Each run of registers, and how many commas stand before its operand.
    pub registers: Vec<(u8, Registers)>,
    /// How many operands there are, by their commas.
    pub count: u8,
    /// The `lds` modifier: a buffer or global load that writes LDS.
    pub to_lds: bool,
    /// A modifier that makes an atomic return a value.
    pub returns: bool,
    /// The `wait_exp` modifier, which is 0 if it is left out.
    pub wait_exp: u8,
}

impl Scanned {
    /// Scans `text`. If it is the first half of a dual instruction, returns the text of the second.
    pub fn scan<'c>(&mut self, text: &'c str) -> Result<Option<&'c str>, Obstacle> {
        self.registers.clear();
        (self.count, self.to_lds, self.returns, self.wait_exp) = (1, false, false, 0);
        let (bytes, mut at, mut depth, mut operand_start) = (text.as_bytes(), 0, 0u32, 0);
        while let Some(&byte) = bytes.get(at) {
            at += 1;
            match byte {
                b' ' => {}
                b',' if depth == 0 => {
                    (self.count, operand_start) = (self.count.saturating_add(1), self.registers.len())
                }
                b'[' | b'(' => depth += 1,
                b']' | b')' => {
                    depth = depth.checked_sub(1).ok_or(Obstacle::Operands)?;
                    if depth == 0 && byte == b']' {
                        operand_start = self.registers.len().saturating_sub(1);
                    }
                }
                b':' if bytes.get(at) == Some(&b':') => return Ok(Some(&text[at + 1..])),
                b'0'..=b'9' => at += bytes[at..].iter().take_while(|&&byte| is_word_byte(byte)).count(),
                // After an image's descriptor this is a modifier, and no AGPR.
                b'a' if depth == 0
                    && self.registers.len() > operand_start
                    && split_word(&text[at - 1..]).0 == "a16" =>
                {
                    at += 2
                }
                b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' | b'"' => {
                    let rest = match plain_registers(&bytes[at - 1..]) {
                        Some((registers, rest)) => {
                            self.registers.push((self.count - 1, registers));
                            rest.len()
                        }
                        None => self.word(&text[at - 1..])?.len(),
                    };
                    at = bytes.len() - rest;
                    // Without commas there is no telling which operand is which.
                    if depth == 0 && self.registers.len() > operand_start + 1 {
                        return Err(Obstacle::Operands);
                    }
                }
                0x80.. | b'\\' | b'%' => return Err(Obstacle::Operands),
                _ => {}
            }
        }
        if depth == 0 { Ok(None) } else { Err(Obstacle::Operands) }
    }

    /// Takes the word at the start of `text`, and returns what follows it.
    fn word<'c>(&mut self, text: &'c str) -> Result<&'c str, Obstacle> {
        let (word, rest) = split_word(text);
        if let Some(value) = rest.strip_prefix(':').filter(|value| !value.starts_with(':')) {
            let (value, rest) = split_word(value.trim_ascii_start());
            match word {
                "th" => self.returns |= value.starts_with("TH_ATOMIC") && value.ends_with("RETURN"),
                "wait_exp" => {
                    self.wait_exp = integer(value).and_then(|n| u8::try_from(n).ok()).ok_or(Obstacle::Operands)?
                }
                _ => {}
            }
            return Ok(rest);
        }
        let letters = word.bytes().take_while(u8::is_ascii_alphabetic).count();
        let (registers, rest) = match (file(&word[..letters]), &word[letters..]) {
            (Some(file), "") if rest.trim_ascii_start().starts_with('[') => {
                let (range, rest) = rest.trim_ascii_start()[1..].split_once(']').ok_or(Obstacle::Operands)?;
                (run(file, range).ok_or(Obstacle::Operands)?, rest)
            }
            (Some(file), number) if is_register_number(number) => {
                let first = number.trim_end_matches(['.', 'l', 'h']).parse().ok();
                (first.and_then(|first| file(first, 1)).ok_or(Obstacle::Operands)?, rest)
            }
            _ => match self.keyword(word) {
                Some(registers) => (registers, rest),
                // To the assembler `V1` is a symbol, which is hardly what its author meant.
                None if word.as_bytes()[0].is_ascii_uppercase() && is_register_in_capitals(word, rest) => {
                    return Err(Obstacle::Operands);
                }
                None => return Ok(rest),
            },
        };
        self.registers.push((self.count - 1, registers));
        Ok(rest)
    }

    fn keyword(&mut self, word: &str) -> Option<Registers> {
        match word {
            "lds" => self.to_lds = true,
            "sc0" | "glc" => self.returns = true,
            _ => return special(word),
        }
        None
    }
}

/// The registers at the start of `bytes` and what follows them, if they are written as compilers do: `v12`,
/// `s[4:7]`. Nearly every operand is.
#[inline]
fn plain_registers(bytes: &[u8]) -> Option<(Registers, &[u8])> {
    #[inline]
    fn number(bytes: &[u8]) -> Option<(u32, &[u8])> {
        let digit = |byte: &u8| u32::from(byte - b'0');
        match bytes {
            [a @ b'1'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', rest @ ..] => {
                Some((100 * digit(a) + 10 * digit(b) + digit(c), rest))
            }
            [a @ b'1'..=b'9', b @ b'0'..=b'9', rest @ ..] => Some((10 * digit(a) + digit(b), rest)),
            [a @ b'0'..=b'9', rest @ ..] => Some((digit(a), rest)),
            _ => None,
        }
    }
    let (file, rest) = match bytes {
        [b'v', rest @ ..] => (Registers::VGPRS, rest),
        [b's', rest @ ..] => (Registers::SGPRS, rest),
        [b'a', rest @ ..] => (Registers::AGPRS, rest),
        _ => return None,
    };
    if let [b'[', rest @ ..] = rest {
        let (first, rest) = number(rest)?;
        let (last, rest) = number(rest.strip_prefix(b":")?)?;
        return Some((file.part(first, last.checked_sub(first)? + 1)?, rest.strip_prefix(b"]")?));
    }
    let (first, rest) = number(rest)?;
    matches!(rest, [] | [b',' | b' ', ..]).then_some((file.part(first, 1)?, rest))
}

type File = fn(u32, u32) -> Option<Registers>;

#[inline]
fn file(prefix: &str) -> Option<File> {
    match prefix {
        "v" => Some(Registers::vgprs),
        "s" => Some(Registers::sgprs),
        "a" | "acc" => Some(Registers::agprs),
        "ttmp" => Some(Registers::ttmps),
        _ => None,
    }
}

/// As in `v12` and `v12.h`.
#[inline]
fn is_register_number(text: &str) -> bool {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    digits > 0 && matches!(&text[digits..], "" | ".l" | ".h")
}

/// The registers of `4:7` or of `4`.
fn run(file: File, range: &str) -> Option<Registers> {
    let (first, last) = range.split_once(':').unwrap_or((range, range));
    let (first, last) = (u32::try_from(integer(first)?).ok()?, u32::try_from(integer(last)?).ok()?);
    file(first, last.checked_sub(first)?.checked_add(1)?)
}

fn special(word: &str) -> Option<Registers> {
    match word.strip_prefix("src_").unwrap_or(word) {
        "vccz" => Some(Registers::VCC),
        "execz" => Some(Registers::EXEC),
        name => Registers::special(name),
    }
}

fn is_register_in_capitals(word: &str, rest: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    let (prefix, number) = lower.split_at(lower.bytes().take_while(u8::is_ascii_alphabetic).count());
    special(&lower).is_some() || file(prefix).is_some() && (is_register_number(number) || rest.starts_with('['))
}
