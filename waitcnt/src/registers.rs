//! Physical registers, as the wait pass numbers them.

use std::fmt;
use std::ops::Range;

/// A run of 32-bit physical registers. A 16-bit half counts as its whole register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Registers {
    start: u16,
    count: u16,
}

const SGPRS: Range<u16> = 0..106;
const TRAP_TEMPORARIES: Range<u16> = 108..124;
const VGPRS: Range<u16> = 192..1216;
const AGPRS: Range<u16> = 1216..1472;

impl Registers {
    /// Every register has a number below this: see [`units`](Self::units).
    pub const UNITS: usize = AGPRS.end as usize;

    /// Every SGPR.
    pub const SGPRS: Self = Self::file(SGPRS);
    /// Every trap temporary.
    pub const TTMPS: Self = Self::file(TRAP_TEMPORARIES);
    /// Every VGPR.
    pub const VGPRS: Self = Self::file(VGPRS);
    /// Every AGPR.
    pub const AGPRS: Self = Self::file(AGPRS);
    /// Both halves of VCC.
    pub const VCC: Self = Self { start: 106, count: 2 };
    /// The low half of VCC, which is all of it in wave32.
    pub const VCC_LO: Self = Self { start: 106, count: 1 };
    /// The high half of VCC.
    pub const VCC_HI: Self = Self { start: 107, count: 1 };
    /// M0.
    pub const M0: Self = Self { start: 124, count: 1 };
    /// Both halves of EXEC.
    pub const EXEC: Self = Self { start: 126, count: 2 };
    /// The low half of EXEC, which is all of it in wave32.
    pub const EXEC_LO: Self = Self { start: 126, count: 1 };
    /// The high half of EXEC.
    pub const EXEC_HI: Self = Self { start: 127, count: 1 };
    /// The scalar condition code.
    pub const SCC: Self = Self { start: 128, count: 1 };
    /// Both halves of the scratch base.
    pub const FLAT_SCRATCH: Self = Self { start: 130, count: 2 };
    /// The low half of the scratch base.
    pub const FLAT_SCRATCH_LO: Self = Self { start: 130, count: 1 };
    /// The high half of the scratch base.
    pub const FLAT_SCRATCH_HI: Self = Self { start: 131, count: 1 };
    /// Both halves of the mask of lanes whose address translation failed.
    pub const XNACK_MASK: Self = Self { start: 132, count: 2 };

    /// `count` SGPRs from `first`. None if there are none, or not that many.
    #[inline]
    pub const fn sgprs(first: u32, count: u32) -> Option<Self> {
        Self::SGPRS.part(first, count)
    }

    /// `count` trap temporaries from `first`.
    #[inline]
    pub const fn ttmps(first: u32, count: u32) -> Option<Self> {
        Self::TTMPS.part(first, count)
    }

    /// `count` VGPRs from `first`, which is the real number: up to 1023, with any bank added.
    #[inline]
    pub const fn vgprs(first: u32, count: u32) -> Option<Self> {
        Self::VGPRS.part(first, count)
    }

    /// `count` AGPRs from `first`.
    #[inline]
    pub const fn agprs(first: u32, count: u32) -> Option<Self> {
        Self::AGPRS.part(first, count)
    }

    /// The one register whose number is `unit`.
    #[inline]
    pub const fn unit(unit: usize) -> Option<Self> {
        if unit < Self::UNITS { Some(Self { start: unit as u16, count: 1 }) } else { None }
    }

    /// The registers that have a name and no number, such as `vcc_lo` and `m0`.
    #[inline]
    pub fn special(name: &str) -> Option<Self> {
        NAMED.iter().find(|(own, _)| *own == name).map(|&(_, registers)| registers)
    }

    /// The registers that print as `name`.
    ///
    /// ```
    /// use gpu_waitcnt::Registers;
    ///
    /// assert_eq!(Registers::named("s[4:7]"), Registers::sgprs(4, 4));
    /// assert_eq!(Registers::named("vcc_lo"), Some(Registers::VCC_LO));
    /// assert_eq!(Registers::named("v1024"), None);
    /// ```
    pub fn named(name: &str) -> Option<Self> {
        if let Some(registers) = Self::special(name) {
            return Some(registers);
        }
        if let Some(unit) = name.strip_prefix("unit") {
            return Self::unit(unit.parse().ok()?);
        }
        let (numbers, file) = NUMBERED.iter().find_map(|(prefix, file)| Some((name.strip_prefix(prefix)?, file)))?;
        let (first, last) = match numbers.strip_prefix('[') {
            Some(run) => run.strip_suffix(']')?.split_once(':')?,
            None => (numbers, numbers),
        };
        let (first, last) = (first.parse::<u16>().ok()?, last.parse::<u16>().ok()?);
        file.part(first.into(), u32::from(last.checked_sub(first)?) + 1)
    }

    /// `count` of these registers, after skipping `first`.
    #[inline]
    pub const fn part(self, first: u32, count: u32) -> Option<Self> {
        if count == 0 || first.saturating_add(count) > self.count as u32 {
            return None;
        }
        Some(Self { start: self.start + first as u16, count: count as u16 })
    }

    /// The same, but no further than these go. None if nothing is left.
    #[inline]
    pub const fn clipped(self, first: u16, count: u16) -> Option<Self> {
        let left = self.count.saturating_sub(first);
        let count = if count < left { count } else { left };
        if count == 0 { None } else { Some(Self { start: self.start + first, count }) }
    }

    const fn file(units: Range<u16>) -> Self {
        Self { start: units.start, count: units.end - units.start }
    }

    /// The registers' numbers in one space for all files, for indexing a table.
    #[inline]
    pub const fn units(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.count as usize
    }

    /// Whether these are VGPRs or AGPRs.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.start >= VGPRS.start
    }

    /// How many VGPRs a function needs in order to have these; 0 for any other file.
    #[inline]
    pub const fn vgprs_needed(self) -> u16 {
        if self.is_vector() && self.start < VGPRS.end { self.start + self.count - VGPRS.start } else { 0 }
    }

    /// Whether the two runs share a register.
    #[inline]
    pub const fn overlaps(self, other: Self) -> bool {
        self.start < other.start + other.count && other.start < self.start + self.count
    }
}

const NUMBERED: [(&str, Registers); 4] =
    [("s", Registers::SGPRS), ("ttmp", Registers::TTMPS), ("v", Registers::VGPRS), ("a", Registers::AGPRS)];

const NAMED: [(&str, Registers); 14] = [
    ("vcc", Registers::VCC),
    ("vcc_lo", Registers::VCC_LO),
    ("vcc_hi", Registers::VCC_HI),
    ("m0", Registers::M0),
    ("exec", Registers::EXEC),
    ("exec_lo", Registers::EXEC_LO),
    ("exec_hi", Registers::EXEC_HI),
    ("scc", Registers::SCC),
    ("flat_scratch", Registers::FLAT_SCRATCH),
    ("flat_scratch_lo", Registers::FLAT_SCRATCH_LO),
    ("flat_scratch_hi", Registers::FLAT_SCRATCH_HI),
    ("xnack_mask", Registers::XNACK_MASK),
    ("xnack_mask_lo", Registers { count: 1, ..Registers::XNACK_MASK }),
    ("xnack_mask_hi", Registers { start: Registers::XNACK_MASK.start + 1, count: 1 }),
];

/// As assembly spells them: `v3`, `s[4:7]`, `vcc_lo`. A [unit](Registers::unit) that is no register is `unit125`.
impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((name, _)) = NAMED.iter().find(|(_, named)| named == self) {
            return f.write_str(name);
        }
        let Some((prefix, file)) = NUMBERED.iter().find(|(_, file)| file.overlaps(*self)) else {
            return write!(f, "unit{}", self.start);
        };
        let first = self.start - file.start;
        match self.count {
            1 => write!(f, "{prefix}{first}"),
            count => write!(f, "{prefix}[{first}:{}]", first + count - 1),
        }
    }
}

impl fmt::Debug for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
