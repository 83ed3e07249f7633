//! How assembly spells a physical register.

use std::fmt;

use super::types::{Bank, Half, PhysReg};

const NUMBERED: [(&str, Bank); 5] =
    [("v", Bank::Vgpr), ("s", Bank::Sgpr), ("a", Bank::Agpr), ("ttmp", Bank::Ttmp), ("acc", Bank::Agpr)];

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
    /// The bank whose registers are written as `prefix` and a number.
    #[inline]
    pub(crate) fn with_assembly_prefix(prefix: &[u8]) -> Option<Self> {
        NUMBERED.into_iter().find(|(spelling, _)| spelling.as_bytes() == prefix).map(|(_, bank)| bank)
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
        let (register, rest) = numbered(text).or_else(|| named(text))?;
        // Before a kind of relocation, as in `null@rel32@lo`, the name is a symbol's.
        (!rest.first().is_some_and(|&byte| is_word_byte(byte) || byte == b'@'))
            .then_some((register, text.len() - rest.len()))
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

/// Whether `byte` can be part of a name.
#[inline]
pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

#[inline]
fn number(text: &[u8]) -> Option<(u16, &[u8])> {
    let (mut value, mut length) = (0, 0);
    while let (Some(digit @ b'0'..=b'9'), ..4) = (text.get(length), length) {
        value = value * 10 + u16::from(digit - b'0');
        length += 1;
    }
    (length > 0 && value < 1024).then(|| (value, &text[length..]))
}

#[inline]
fn numbered(text: &[u8]) -> Option<(PhysReg, &[u8])> {
    let (prefix, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_lowercase()).count());
    let bank = Bank::with_assembly_prefix(prefix)?;
    let (register, rest) = match rest.trim_ascii_start() {
        [b'[', rest @ ..] => {
            let (first, rest) = number(rest.trim_ascii_start())?;
            let (last, rest) = match rest.trim_ascii_start() {
                [b':', rest @ ..] => number(rest.trim_ascii_start())?,
                _ => (first, rest),
            };
            let count = last.checked_sub(first).filter(|&more| more < 32)? as u8 + 1;
            (PhysReg::new(bank, first, count), rest.trim_ascii_start().strip_prefix(b"]")?)
        }
        _ => number(rest).map(|(first, rest)| (PhysReg::new(bank, first, 1), rest))?,
    };
    Some(match rest {
        [b'.', half @ (b'l' | b'h'), rest @ ..] if register.count == 1 => {
            (PhysReg { half: Some(if *half == b'l' { Half::Low } else { Half::High }), ..register }, rest)
        }
        _ => (register, rest),
    })
}

fn named(text: &[u8]) -> Option<(PhysReg, &[u8])> {
    let (word, rest) = text.split_at(text.iter().take_while(|&&byte| is_word_byte(byte)).count());
    let is_it = |name: &[u8]| name == word || name.strip_prefix(b"src_") == Some(word);
    NAMED.iter().find(|(name, _)| is_it(name.as_bytes())).map(|&(_, register)| (register, rest))
}
