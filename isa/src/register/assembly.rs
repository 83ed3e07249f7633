//! How assembly spells a physical register.

use std::fmt;

use super::types::{Bank, Half, PhysReg};
use crate::scanner::{is_word_byte, same};

const NUMBERED: [(&str, Bank); 4] = [("v", Bank::Vgpr), ("s", Bank::Sgpr), ("a", Bank::Agpr), ("ttmp", Bank::Ttmp)];

/// The first name of a register is the one that is printed. A name that starts with `src_` may leave that out.
const NAMED: &[(&str, PhysReg)] = &[
    ("vcc", PhysReg::VCC),
    ("vcc_lo", PhysReg::new(Bank::Vcc, 0, 1)),
    ("vcc_hi", PhysReg::new(Bank::Vcc, 1, 1)),
    ("exec", PhysReg::EXEC),
    ("exec_lo", PhysReg::new(Bank::Exec, 0, 1)),
    ("exec_hi", PhysReg::new(Bank::Exec, 1, 1)),
    ("m0", PhysReg::M0),
    ("null", PhysReg::new(Bank::Null, 0, 1)),
    ("flat_scratch", PhysReg::new(Bank::FlatScratch, 0, 2)),
    ("flat_scratch_lo", PhysReg::new(Bank::FlatScratch, 0, 1)),
    ("flat_scratch_hi", PhysReg::new(Bank::FlatScratch, 1, 1)),
    ("xnack_mask", PhysReg::new(Bank::XnackMask, 0, 2)),
    ("xnack_mask_lo", PhysReg::new(Bank::XnackMask, 0, 1)),
    ("xnack_mask_hi", PhysReg::new(Bank::XnackMask, 1, 1)),
    ("src_shared_base", PhysReg::new(Bank::SharedBase, 0, 1)),
    ("src_shared_limit", PhysReg::new(Bank::SharedLimit, 0, 1)),
    ("src_private_base", PhysReg::new(Bank::PrivateBase, 0, 1)),
    ("src_private_limit", PhysReg::new(Bank::PrivateLimit, 0, 1)),
    ("src_flat_scratch_base_lo", PhysReg::new(Bank::FlatScratchBase, 0, 1)),
    ("src_flat_scratch_base_hi", PhysReg::new(Bank::FlatScratchBase, 1, 1)),
    ("src_pops_exiting_wave_id", PhysReg::new(Bank::PopsExitingWaveId, 0, 1)),
    ("src_vccz", PhysReg::new(Bank::Vccz, 0, 1)),
    ("src_execz", PhysReg::new(Bank::Execz, 0, 1)),
    ("src_scc", PhysReg::new(Bank::SrcScc, 0, 1)),
    ("src_lds_direct", PhysReg::new(Bank::LdsDirect, 0, 1)),
];

impl Bank {
    /// The bank of numbered registers whose prefix `text` starts with, and what follows the prefix.
    #[inline(always)]
    pub(crate) fn at_start_of(text: &[u8]) -> Option<(Self, &[u8])> {
        Some(match text {
            [b'v', rest @ ..] => (Self::Vgpr, rest),
            [b's', rest @ ..] => (Self::Sgpr, rest),
            [b'a', b'c', b'c', rest @ ..] | [b'a', rest @ ..] => (Self::Agpr, rest),
            [b't', b't', b'm', b'p', rest @ ..] => (Self::Ttmp, rest),
            _ => return None,
        })
    }
}

impl PhysReg {
    /// Reads the assembler's name: `v7`, `v7.h`, `s[4:7]`, `vcc_lo`. A name that serves for several widths, such as
    /// `null`, gives one register.
    pub fn parse_assembly(name: &str) -> Option<Self> {
        let (register, length) = Self::parse_assembly_start(name.as_bytes())?;
        (length == name.len()).then_some(register)
    }

    /// Reads the assembler's name at the start of `text`, and says how long it is. The name must end there: `v1x` is a
    /// symbol, and gives `None`.
    #[inline]
    pub fn parse_assembly_start(text: &[u8]) -> Option<(Self, usize)> {
        ended(text, numbered(text, <[u8]>::trim_ascii_start).or_else(|| named(text))?)
    }

    /// The same for a numbered register without blanks in it.
    #[inline(always)]
    pub(crate) fn parse_compact_start(text: &[u8]) -> Option<(Self, usize)> {
        ended(text, numbered(text, |text| text)?)
    }

    /// The assembler's spelling. A register that assembly cannot name is spelt as in MIR.
    pub fn assembly(self) -> impl fmt::Display {
        fmt::from_fn(move |f| self.write_assembly(f))
    }

    pub(crate) fn write_assembly(self, out: &mut impl fmt::Write) -> fmt::Result {
        let Some((prefix, _)) = NUMBERED.iter().find(|(_, bank)| *bank == self.bank) else {
            let with_count = |count| NAMED.iter().find(|(_, named)| *named == Self { count, ..self });
            return match with_count(self.count).or_else(|| with_count(1)) {
                Some((name, _)) => out.write_str(name),
                None => write!(out, "{self}"),
            };
        };
        out.write_str(prefix)?;
        if self.count > 1 {
            out.write_char('[')?;
            write_number(out, self.first)?;
            out.write_char(':')?;
            write_number(out, self.first.wrapping_add(u16::from(self.count) - 1))?;
            return out.write_char(']');
        }
        write_number(out, self.first)?;
        self.half.map_or(Ok(()), |half| out.write_str(if half == Half::Low { ".l" } else { ".h" }))
    }
}

/// Writes a register's number without the cost of a format string.
pub(super) fn write_number(out: &mut impl fmt::Write, number: u16) -> fmt::Result {
    if number >= 10 {
        write_number(out, number / 10)?;
    }
    out.write_char(char::from(b'0' + (number % 10) as u8))
}

#[inline(always)]
fn number(text: &[u8]) -> Option<(u16, &[u8])> {
    let (mut value, mut length) = (0, 0);
    while let (Some(digit @ b'0'..=b'9'), ..4) = (text.get(length), length) {
        value = value * 10 + u16::from(digit - b'0');
        length += 1;
    }
    (length > 0 && value < 1024).then(|| (value, &text[length..]))
}

/// `register` with the length of its name, if that ends where `rest` starts. Before a kind of relocation, as in
/// `null@rel32@lo`, the name is a symbol's.
#[inline(always)]
fn ended(text: &[u8], (register, rest): (PhysReg, &[u8])) -> Option<(PhysReg, usize)> {
    (!rest.first().is_some_and(|&byte| is_word_byte(byte) || byte == b'@'))
        .then_some((register, text.len() - rest.len()))
}

/// `skip` passes over the blanks that may stand around brackets and numbers.
#[inline(always)]
fn numbered(text: &[u8], skip: impl Fn(&[u8]) -> &[u8]) -> Option<(PhysReg, &[u8])> {
    let (bank, rest) = Bank::at_start_of(text)?;
    let (first, count, rest) = match number(rest) {
        Some((first, rest)) => (first, 1, rest),
        None => {
            let (first, rest) = number(skip(skip(rest).strip_prefix(b"[")?))?;
            let (last, rest) = skip(rest).strip_prefix(b":").map_or(Some((first, rest)), |rest| number(skip(rest)))?;
            (first, last.checked_sub(first).filter(|&more| more < 32)? as u8 + 1, skip(rest).strip_prefix(b"]")?)
        }
    };
    let (half, rest) = match rest {
        [b'.', b'l', rest @ ..] if count == 1 => (Some(Half::Low), rest),
        [b'.', b'h', rest @ ..] if count == 1 => (Some(Half::High), rest),
        _ => (None, rest),
    };
    Some((PhysReg { bank, first, count, half }, rest))
}

/// For each first letter, a bit for each length that a name in [`NAMED`] has. This turns nearly all other words away.
const NAMED_LENGTHS: [u32; 32] = {
    let (mut lengths, mut index) = ([0; 32], 0);
    while index < NAMED.len() {
        let name = NAMED[index].0.as_bytes();
        lengths[name[0] as usize % 32] |= 1 << name.len();
        if let [b's', b'r', b'c', b'_', short @ ..] = name {
            lengths[short[0] as usize % 32] |= 1 << short.len();
        }
        index += 1;
    }
    lengths
};

#[inline]
fn named(text: &[u8]) -> Option<(PhysReg, &[u8])> {
    let lengths = Some(NAMED_LENGTHS[usize::from(*text.first()?) % 32]).filter(|&lengths| lengths != 0)?;
    let (word, rest) = text.split_at(text.iter().take(31).take_while(|&&byte| is_word_byte(byte)).count());
    if lengths >> word.len() & 1 == 0 {
        return None;
    }
    let is_it = |name: &str| same(name, word) || name.strip_prefix("src_").is_some_and(|short| same(short, word));
    NAMED.iter().find(|(name, _)| is_it(name)).map(|&(_, register)| (register, rest))
}
