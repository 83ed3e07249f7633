//! Bit masks over the registers of a group, and over the registers of one variable.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub};

/// Some registers of one variable: bit 0 is its first.
pub type Units = u64;

/// The units `start..end`.
#[inline]
pub fn span(start: u8, end: u8) -> Units {
    low_bits(u32::from(end - start)) << start
}

/// The lowest `count` bits, which is at most 64. A look-up is shorter than a shift with its special case.
#[inline]
fn low_bits(count: u32) -> u64 {
    const MASKS: [u64; 128] = {
        let (mut masks, mut count) = ([!0; 128], 0);
        while count < 64 {
            masks[count] = (1 << count) - 1;
            count += 1;
        }
        masks
    };
    MASKS[count as usize % 128]
}

/// How many bits are set. Most variables have few registers, and the baseline x86-64 has no instruction for this.
#[inline]
pub fn count(word: u64) -> u32 {
    const COUNTS: [u8; 256] = {
        let (mut counts, mut byte) = ([0; 256], 0);
        while byte < counts.len() {
            counts[byte] = byte.count_ones() as u8;
            byte += 1;
        }
        counts
    };
    if word < 256 { COUNTS[word as usize].into() } else { word.count_ones() }
}

/// The numbers of the set bits, rising.
#[inline]
pub fn ones(mut word: u64) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as u8)?;
        word &= word - 1;
        Some(bit)
    })
}

/// The runs of set bits, as `(start, end)`.
#[inline]
pub fn runs(mut word: u64) -> impl Iterator<Item = (u8, u8)> {
    std::iter::from_fn(move || {
        let start = (word != 0).then(|| word.trailing_zeros())?;
        let end = start + (word >> start).trailing_ones();
        word &= !low_bits(end);
        Some((start as u8, end as u8))
    })
}

/// The lowest set bit, and one past the highest.
#[inline]
pub fn bounds(word: u64) -> (u8, u8) {
    (word.trailing_zeros() as u8, (64 - word.leading_zeros()) as u8)
}

/// A set of the registers of a group, `W` words wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits<const W: usize>(pub [u64; W]);

/// Wide enough for any group.
pub type WideBits = Bits<16>;

impl<const W: usize> Default for Bits<W> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<const W: usize> Bits<W> {
    pub const EMPTY: Self = Self([0; W]);
    pub const ALL: Self = Self([!0; W]);
    pub const SIZE: u16 = W as u16 * 64;

    #[inline]
    pub fn range(start: u16, end: u16) -> Self {
        let below = |limit: u16, word: usize| low_bits(u32::from(limit).saturating_sub(word as u32 * 64).min(64));
        Self(std::array::from_fn(|word| below(end, word) & !below(start, word)))
    }

    #[inline]
    pub fn single(reg: u16) -> Self {
        Self::placed(1, reg)
    }

    /// The registers that are `phase` modulo `align`, a power of two up to 64.
    #[inline]
    pub fn aligned(align: u8, phase: u8) -> Self {
        const PATTERNS: [u64; 7] = [
            !0,
            0x5555_5555_5555_5555,
            0x1111_1111_1111_1111,
            0x0101_0101_0101_0101,
            0x1_0001_0001_0001,
            0x1_0000_0001,
            1,
        ];
        Self([PATTERNS[align.trailing_zeros() as usize] << (phase & (align - 1)); W])
    }

    /// The registers that `units` take when unit 0 is at `base`.
    #[inline]
    pub fn placed(units: Units, base: u16) -> Self {
        let (first, wide) = (usize::from(base / 64), u128::from(units) << (base % 64));
        Self(std::array::from_fn(|word| match word.wrapping_sub(first) {
            0 => wide as u64,
            1 => (wide >> 64) as u64,
            _ => 0,
        }))
    }

    /// The bases at which `units` would meet one of these registers.
    #[inline(always)]
    pub fn blocked_bases(self, units: Units) -> Self {
        match units {
            0 => Self::EMPTY,
            1 => self,
            2 => self.shifted_down(1),
            3 => self | self.shifted_down(1),
            _ => self.smeared(units),
        }
    }

    #[inline(never)]
    fn smeared(self, units: Units) -> Self {
        // The usual tuples have shifts that are known here, and those take a fraction of the time.
        let pairs = self | self.shifted_down(1);
        match units {
            0b111 => return pairs | self.shifted_down(2),
            0b1100 => return pairs.shifted_down(2),
            0b1110 => return (pairs | self.shifted_down(2)).shifted_down(1),
            0xf => return pairs | pairs.shifted_down(2),
            0xff => {
                let fours = pairs | pairs.shifted_down(2);
                return fours | fours.shifted_down(4);
            }
            _ => {}
        }
        let mut blocked = Self::EMPTY;
        for (start, end) in runs(units) {
            let (mut smeared, mut covered) = (self.shifted_down(start), 1);
            while covered < end - start {
                let step = covered.min(end - start - covered);
                smeared |= smeared.shifted_down(step);
                covered += step;
            }
            blocked |= smeared;
        }
        blocked
    }

    /// Each register lowered by `count`, which is below 64.
    #[inline]
    pub fn shifted_down(self, count: u8) -> Self {
        Self(std::array::from_fn(|word| {
            let high = if word + 1 < W { self.0[word + 1] } else { 0 };
            (self.0[word] >> count) | (high << 1 << (63 - count))
        }))
    }

    #[inline]
    pub fn resized<const N: usize>(&self) -> Bits<N> {
        Bits(std::array::from_fn(|word| if word < W { self.0[word] } else { 0 }))
    }

    #[inline]
    pub fn contains(&self, reg: u16) -> bool {
        self.0.get(usize::from(reg / 64)).is_some_and(|word| word >> (reg % 64) & 1 == 1)
    }

    #[inline]
    pub fn insert(&mut self, reg: u16) {
        self.0[usize::from(reg / 64)] |= 1 << (reg % 64);
    }

    #[inline]
    pub fn remove(&mut self, reg: u16) {
        self.0[usize::from(reg / 64)] &= !(1 << (reg % 64));
    }

    /// Adds the registers that `units` take when unit 0 is at `base`.
    #[inline]
    pub fn insert_units(&mut self, units: Units, base: u16) {
        let (first, wide) = (usize::from(base / 64), u128::from(units) << (base % 64));
        self.0[first] |= wide as u64;
        if let Some(next) = self.0.get_mut(first + 1) {
            *next |= (wide >> 64) as u64;
        }
    }

    /// Adds those of the registers of `units` at `base` that are missing, and removes the others.
    #[inline]
    pub fn toggle_units(&mut self, units: Units, base: u16) {
        let (first, wide) = (usize::from(base / 64), u128::from(units) << (base % 64));
        self.0[first] ^= wide as u64;
        if let Some(next) = self.0.get_mut(first + 1) {
            *next ^= (wide >> 64) as u64;
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) == 0
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    #[inline]
    pub fn first(&self) -> Option<u16> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(word as u16 * 64 + self.0[word].trailing_zeros() as u16)
    }

    #[inline]
    pub fn last(&self) -> Option<u16> {
        let word = self.0.iter().rposition(|&word| word != 0)?;
        Some(word as u16 * 64 + 63 - self.0[word].leading_zeros() as u16)
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = u16> {
        (0..W).flat_map(move |word| ones(self.0[word]).map(move |bit| word as u16 * 64 + u16::from(bit)))
    }

    /// The registers that are also in `wanted`, or all of them if there is none.
    #[inline]
    pub fn preferring(self, wanted: Self) -> Self {
        let both = self & wanted;
        if both.is_empty() { self } else { both }
    }

    /// The registers that are not in `unwanted`, or all of them if there is none.
    #[inline]
    pub fn avoiding(self, unwanted: Self) -> Self {
        self.preferring(self - unwanted)
    }
}

impl<const W: usize> BitOr for Bits<W> {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl<const W: usize> BitAnd for Bits<W> {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl<const W: usize> Sub for Bits<W> {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }
}

impl<const W: usize> BitOrAssign for Bits<W> {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl<const W: usize> BitAndAssign for Bits<W> {
    #[inline]
    fn bitand_assign(&mut self, other: Self) {
        *self = *self & other;
    }
}
