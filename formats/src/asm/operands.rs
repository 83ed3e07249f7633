//! Finds the registers and the modifiers among an instruction's operands.

use gpu_waitcnt::Registers;

use super::Obstacle;
use super::lines::{integer, split_word};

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
        let (mut rest, mut depth, mut operand_start) = (text, 0u32, 0);
        while let Some(&byte) = rest.as_bytes().first() {
            match byte {
                b',' if depth == 0 => {
                    (self.count, operand_start) = (self.count.saturating_add(1), self.registers.len())
                }
                b'[' | b'(' => depth += 1,
                b']' | b')' => depth = depth.checked_sub(1).ok_or(Obstacle::Operands)?,
                b':' if rest.starts_with("::") => return Ok(Some(&rest[2..])),
                b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'"' => {
                    rest = self.word(rest)?;
                    // Without commas there is no telling which operand is which.
                    if depth == 0 && self.registers.len() > operand_start + 1 {
                        return Err(Obstacle::Operands);
                    }
                    continue;
                }
                0x80.. | b'\\' | b'%' => return Err(Obstacle::Operands),
                _ => {}
            }
            if depth == 0 && byte == b']' {
                operand_start = self.registers.len().saturating_sub(1);
            }
            rest = &rest[1..];
        }
        if depth == 0 { Ok(None) } else { Err(Obstacle::Operands) }
    }

    /// Takes the word at the start of `text`, and returns what follows it.
    #[inline]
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
                let first = number.split('.').next().and_then(|digits| digits.parse().ok());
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
    Some(match word.strip_prefix("src_").unwrap_or(word) {
        "vcc" | "vccz" => Registers::VCC,
        "vcc_lo" => Registers::VCC_LO,
        "vcc_hi" => Registers::VCC_HI,
        "exec" | "execz" => Registers::EXEC,
        "exec_lo" => Registers::EXEC_LO,
        "exec_hi" => Registers::EXEC_HI,
        "m0" => Registers::M0,
        "scc" => Registers::SCC,
        "flat_scratch" => Registers::FLAT_SCRATCH,
        "flat_scratch_lo" => Registers::FLAT_SCRATCH_LO,
        "flat_scratch_hi" => Registers::FLAT_SCRATCH_HI,
        _ => return None,
    })
}

fn is_register_in_capitals(word: &str, rest: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    let (prefix, number) = lower.split_at(lower.bytes().take_while(u8::is_ascii_alphabetic).count());
    special(&lower).is_some() || file(prefix).is_some() && (is_register_number(number) || rest.starts_with('['))
}
