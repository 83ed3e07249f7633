//! Virtual and physical registers, and how MIR spells them.

use std::fmt;

use cranelift_entity::entity_impl;

use super::text::starts_with;

/// A virtual register. `%7` has index 7; named ones (`%sum`) are numbered after the numbered ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VirtReg(u32);
entity_impl!(VirtReg, "%");

/// A register class, numbered densely within one function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class(u32);
entity_impl!(Class, "class");

/// A register of either kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// `%7`.
    Virtual(VirtReg),
    /// `$vcc`.
    Physical(PhysReg),
}

/// A part of a virtual register, counted in 16-bit halves: `sub2_sub3` is 4 halves from half 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubReg {
    /// The first half.
    pub first_half: u8,
    /// How many halves.
    pub halves: u8,
}

impl SubReg {
    /// Reads `sub1`, `sub2_sub3`, `hi16`, `sub1_lo16` and other contiguous runs.
    pub fn parse(name: &str) -> Option<Self> {
        let mut run: Option<(u32, u32)> = None;
        let mut words = name.split('_').peekable();
        while words.peek().is_some() {
            let dword = words.next_if(|word| word.starts_with("sub"));
            let base = dword.map_or(Some(0), |word| word[3..].parse::<u32>().ok().filter(|&index| index < 64))? * 2;
            let (start, end) = match words.next_if(|word| matches!(*word, "lo16" | "hi16")) {
                Some("lo16") => (base, base + 1),
                Some(_) => (base + 1, base + 2),
                None => dword.map(|_| (base, base + 2))?,
            };
            run = match run {
                Some((first, last)) if (first..=last).contains(&start) => Some((first, end.max(last))),
                Some(_) => return None,
                None => Some((start, end)),
            };
        }
        run.map(|(start, end)| Self { first_half: start as u8, halves: (end - start) as u8 })
    }
}

impl fmt::Display for SubReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = self.first_half / 2;
        if self.halves == 1 {
            let half = if self.first_half.is_multiple_of(2) { "lo16" } else { "hi16" };
            return if first == 0 { f.write_str(half) } else { write!(f, "sub{first}_{half}") };
        }
        write!(f, "sub{first}")?;
        (1..self.halves / 2).try_for_each(|next| write!(f, "_sub{}", first + next))
    }
}

/// The family of a physical register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Bank {
    /// `$vgprN`.
    Vgpr,
    /// `$agprN`.
    Agpr,
    /// `$sgprN`.
    Sgpr,
    /// `$ttmpN`.
    Ttmp,
    /// `$vcc`: register 0 is `$vcc_lo` and 1 is `$vcc_hi`.
    Vcc,
    /// `$exec`: register 0 is `$exec_lo` and 1 is `$exec_hi`.
    Exec,
    /// `$m0`.
    M0,
    /// `$scc`.
    Scc,
    /// `$mode`.
    Mode,
    /// `$sgpr_null`, or with two registers `$sgpr_null64`.
    Null,
    /// `$noreg`.
    NoReg,
    /// Any other, such as `$asynccnt` or `$src_shared_base`. [`PhysReg::first`] numbers its name within the
    /// function; see [`Function::register_name`](super::Function::register_name).
    Other,
}

/// One half of a 32-bit register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Half {
    /// Bits 0 to 15.
    Low,
    /// Bits 16 to 31.
    High,
}

/// A run of consecutive 32-bit registers of one bank, or half of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PhysReg {
    /// The family.
    pub bank: Bank,
    /// The number of the first register.
    pub first: u16,
    /// How many registers, from 1 to 32.
    pub count: u8,
    /// Which half, for a 16-bit register.
    pub half: Option<Half>,
}

const NUMBERED: [(&str, Bank); 4] =
    [("vgpr", Bank::Vgpr), ("sgpr", Bank::Sgpr), ("agpr", Bank::Agpr), ("ttmp", Bank::Ttmp)];

/// A name comes before those that it starts with.
const NAMED: [(&str, PhysReg); 12] = [
    ("exec_lo", PhysReg::new(Bank::Exec, 0, 1)),
    ("exec_hi", PhysReg::new(Bank::Exec, 1, 1)),
    ("exec", PhysReg::EXEC),
    ("mode", PhysReg::new(Bank::Mode, 0, 1)),
    ("scc", PhysReg::new(Bank::Scc, 0, 1)),
    ("vcc_lo", PhysReg::new(Bank::Vcc, 0, 1)),
    ("vcc_hi", PhysReg::new(Bank::Vcc, 1, 1)),
    ("vcc", PhysReg::VCC),
    ("m0", PhysReg::new(Bank::M0, 0, 1)),
    ("noreg", PhysReg::NO_REG),
    ("sgpr_null64", PhysReg::new(Bank::Null, 0, 2)),
    ("sgpr_null", PhysReg::new(Bank::Null, 0, 1)),
];

impl PhysReg {
    /// `$exec`.
    pub const EXEC: Self = Self::new(Bank::Exec, 0, 2);
    /// `$vcc`.
    pub const VCC: Self = Self::new(Bank::Vcc, 0, 2);
    /// `$noreg`.
    pub const NO_REG: Self = Self::new(Bank::NoReg, 0, 1);

    /// `count` whole registers from number `first`.
    #[inline]
    pub const fn new(bank: Bank, first: u16, count: u8) -> Self {
        Self { bank, first, count, half: None }
    }

    /// Reads a name, with or without its `$`. Gives `None` for a register of [`Bank::Other`], and for a
    /// tuple whose members are not consecutive.
    pub fn parse(name: &str) -> Option<Self> {
        let name = name.strip_prefix('$').unwrap_or(name).as_bytes();
        Self::parse_start(name).filter(|&(_, length)| length == name.len()).map(|(register, _)| register)
    }

    /// Reads as much of a name as makes a register, and says how long that is.
    #[inline]
    pub(super) fn parse_start(name: &[u8]) -> Option<(Self, usize)> {
        let Some((bank, first, mut length)) = numbered(name) else {
            let found = NAMED.iter().find(|(spelling, _)| starts_with(name, spelling));
            return found.map(|&(spelling, register)| (register, spelling.len()));
        };
        let mut register = Self::new(bank, first, 1);
        while let Some([b'_', rest @ ..]) = name.get(length..) {
            match (numbered(rest), rest) {
                (Some((same, next, more)), _)
                    if (same, next) == (bank, first + u16::from(register.count)) && register.count < 32 =>
                {
                    register.count += 1;
                    length += 1 + more;
                }
                (_, [b'l', b'o', b'1', b'6', ..]) if register.count == 1 => {
                    return Some((Self { half: Some(Half::Low), ..register }, length + 5));
                }
                (_, [b'h', b'i', b'1', b'6', ..]) if register.count == 1 => {
                    return Some((Self { half: Some(Half::High), ..register }, length + 5));
                }
                _ => break,
            }
        }
        Some((register, length))
    }

    /// Whether `name` starts like a member of a numbered bank.
    pub(super) fn is_numbered(name: &str) -> bool {
        name.as_bytes().get(4).is_some_and(u8::is_ascii_digit) && NUMBERED.iter().any(|(p, _)| name.starts_with(p))
    }
}

/// The bank and the number at the start of `name`, and their length.
#[inline(always)]
fn numbered(name: &[u8]) -> Option<(Bank, u16, usize)> {
    let (prefix, digits) = name.split_first_chunk::<4>()?;
    let (_, bank) = NUMBERED.into_iter().find(|(spelling, _)| spelling.as_bytes() == prefix)?;
    let (mut number, mut length) = (0, 0);
    while let (Some(digit @ b'0'..=b'9'), ..4) = (digits.get(length), length) {
        number = number * 10 + u16::from(digit - b'0');
        length += 1;
    }
    (length > 0 && number < 1024).then_some((bank, number, 4 + length))
}

/// MIR's spelling, with the `$`. A register of [`Bank::Other`] needs its function to be named.
impl fmt::Display for PhysReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = Self { half: None, ..*self };
        if let Some((prefix, _)) = NUMBERED.iter().find(|(_, bank)| *bank == self.bank) {
            for member in 0..u16::from(self.count) {
                f.write_str(if member == 0 { "$" } else { "_" })?;
                f.write_str(prefix)?;
                f.write_str(itoa::Buffer::new().format(self.first + member))?;
            }
        } else if let Some((name, _)) = NAMED.iter().find(|(_, register)| *register == whole) {
            f.write_str("$")?;
            f.write_str(name)?;
        } else {
            write!(f, "$unnamed{}", self.first)?;
        }
        match self.half {
            Some(Half::Low) => f.write_str("_lo16"),
            Some(Half::High) => f.write_str("_hi16"),
            None => Ok(()),
        }
    }
}
