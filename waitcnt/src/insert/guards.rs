//! Which registers each track guards, and since when.
//!
//! A track that is drained loses its registers at once. After a wait for more than 0, a register stays until it is
//! next touched, so these sets may hold more than is in flight.

use std::ops::Range;

use super::order::Sequence;
use super::plan::{Guard, Plan, Tracks, members};
use crate::{Access, Operand, Registers};

/// When something issued, and which instruction it was. The greater of two is the one to wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp {
    pub time: u32,
    pub origin: Sequence,
    /// For a vector replay, the time of the load whose completion ends it too. That is the instruction itself, or by
    /// assumption the first load after it.
    pub next_load: u32,
}

impl Stamp {
    /// What must be assumed of something that has either stamp.
    #[inline]
    pub fn or(self, other: Stamp) -> Stamp {
        Stamp { next_load: self.next_load.max(other.next_load), ..self.max(other) }
    }
}

/// A word's number is taken modulo this power of two, which spares a check of its bounds.
const WORDS: usize = Registers::UNITS.div_ceil(64).next_power_of_two();

#[derive(Clone, Debug, Default)]
struct TrackGuards {
    /// A bit for each register.
    bits: [u64; WORDS],
    /// A bit for each word of that which may not be 0.
    words: u32,
    /// By register. Most tracks are never used, and the others grow to the highest register met.
    stamps: Vec<Stamp>,
}

#[derive(Clone, Debug)]
pub(super) struct Guards {
    tracks: Vec<TrackGuards>,
    /// The tracks that may guard a register.
    live: Tracks,
    /// The tracks of results, which a read must wait for too.
    results: Tracks,
    /// By [`Access`]: the registers of all the tracks that such an access may have to wait for. The last word is 0.
    blocked: [[u64; WORDS + 1]; 2],
}

impl Default for Guards {
    fn default() -> Self {
        Self { tracks: Vec::new(), live: 0, results: 0, blocked: [[0; WORDS + 1]; 2] }
    }
}

/// Each word that holds some of `units`, with their bits in it.
#[inline(always)]
fn words_of(mut units: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    std::iter::from_fn(move || {
        let (word, first) = (units.start / 64, units.start % 64);
        let count = units.len().min(64 - first);
        units.start += count;
        (count > 0).then(|| (word % WORDS, u64::MAX >> (64 - count) << first))
    })
}

impl Guards {
    /// Empties every track, and makes room for those of `plan`.
    pub fn configure(&mut self, plan: &Plan) {
        self.release(Tracks::MAX);
        self.tracks.resize_with(plan.tracks.len(), TrackGuards::default);
        self.results = plan.select(|track| track.guard != Guard::Source);
    }

    #[inline]
    pub fn live(&self) -> Tracks {
        self.live
    }

    /// Whether `operand` may clash with anything. It errs only towards yes.
    #[inline(always)]
    pub fn may_block(&self, operand: Operand) -> bool {
        let (blocked, units) = (&self.blocked[operand.access as usize], operand.registers.units());
        let word = units.start / 64 % WORDS;
        let from_first = (u128::from(blocked[word + 1]) << 64 | u128::from(blocked[word])) >> (units.start % 64);
        ((from_first as u64 | 1 << 63).trailing_zeros() as usize) < units.len()
    }

    #[inline]
    pub fn get(&self, unit: usize, track: usize) -> Option<Stamp> {
        let guards = &self.tracks[track];
        (guards.bits[unit / 64 % WORDS] >> (unit % 64) & 1 != 0).then(|| guards.stamps[unit])
    }

    #[inline(always)]
    pub fn set(&mut self, units: Range<usize>, track: usize, stamp: Stamp) {
        let guards = &mut self.tracks[track];
        if guards.stamps.len() < units.end {
            grow(&mut guards.stamps, units.end);
        }
        self.live |= 1 << track;
        let if_result = if self.results >> track & 1 != 0 { u64::MAX } else { 0 };
        for (word, bits) in words_of(units.clone()) {
            guards.bits[word] |= bits;
            guards.words |= 1 << word;
            self.blocked[Access::Write as usize][word] |= bits;
            self.blocked[Access::Read as usize][word] |= bits & if_result;
        }
        guards.stamps[units].fill(stamp);
    }

    /// Calls `keep` with the first of each run of `units` that has one stamp on `track`, and forgets the runs that it
    /// does not keep.
    #[inline(always)]
    pub fn retain(&mut self, units: Range<usize>, track: usize, mut keep: impl FnMut(usize, Stamp) -> bool) {
        for (word, bits) in words_of(units) {
            let guards = &mut self.tracks[track];
            let (mut last, mut is_kept, mut gone) = (None, true, 0);
            for bit in members(guards.bits[word] & bits) {
                let stamp = guards.stamps[word * 64 + bit];
                if last.replace(stamp) != Some(stamp) {
                    is_kept = keep(word * 64 + bit, stamp);
                }
                gone |= u64::from(!is_kept) << bit;
            }
            if gone != 0 {
                guards.bits[word] &= !gone;
                self.sum_up(word);
            }
        }
    }

    /// Empties `tracks`.
    #[inline]
    pub fn release(&mut self, tracks: Tracks) {
        let mut words = 0;
        for track in members(tracks & self.live) {
            let guards = &mut self.tracks[track];
            words |= guards.words;
            members(std::mem::take(&mut guards.words)).for_each(|word| guards.bits[word % WORDS] = 0);
        }
        self.live &= !tracks;
        members(words).for_each(|word| self.sum_up(word % WORDS));
    }

    #[inline(always)]
    fn sum_up(&mut self, word: usize) {
        let of = |tracks: Tracks| members(tracks).fold(0, |all, track| all | self.tracks[track].bits[word]);
        let results = of(self.live & self.results);
        self.blocked[Access::Write as usize][word] = results | of(self.live & !self.results);
        self.blocked[Access::Read as usize][word] = results;
    }

    /// Calls `each` with every register, track and stamp, sorted by the first two.
    #[inline]
    pub fn for_each(&self, mut each: impl FnMut(usize, usize, Stamp)) {
        let words = members(self.live).fold(0, |all, track| all | self.tracks[track].words);
        for word in members(words) {
            for unit in members(self.blocked[Access::Write as usize][word]).map(|bit| word * 64 + bit) {
                for track in members(self.live) {
                    if let Some(stamp) = self.get(unit, track) {
                        each(unit, track, stamp);
                    }
                }
            }
        }
    }

    /// Calls `change` with every stamp of `tracks`.
    pub fn change_stamps(&mut self, tracks: Tracks, change: impl Fn(&mut Stamp)) {
        for track in members(tracks & self.live) {
            let TrackGuards { bits, words, stamps } = &mut self.tracks[track];
            for word in members(*words) {
                members(bits[word]).for_each(|bit| change(&mut stamps[word * 64 + bit]));
            }
        }
    }
}

#[cold]
fn grow(stamps: &mut Vec<Stamp>, units: usize) {
    gpu_flow::make_room(stamps, units.next_multiple_of(128));
    stamps.resize(units.next_multiple_of(128), Stamp::default());
}
