//! What is unfinished at a point of the code, and what an instruction must wait for there.
//!
//! Each pipe has a clock that counts its instructions, and a log of the registers that they touched. Another list has
//! the registers that the holders of tokens still use. A table by register says whether either is worth searching,
//! which for most operands they are not.

use gpu_targets::waits::{PipeId, Scoreboard};

use super::program::{Exposure, Op, Slot, Touch};
use crate::{Access, Distance, Execution, Pipes};

const PIPES: usize = PipeId::ALL.len();

/// A log with more entries than this is pruned from time to time.
const LONG_LOG: usize = 128;

/// Something that may be unfinished at the boundary of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fact {
    pub by: Unfinished,
    pub slot: Slot,
    pub bytes: u64,
}

/// The instruction that a [`Fact`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unfinished {
    /// One in a pipe, which is sure to have finished once `remaining` more have entered that pipe.
    InPipe { pipe: PipeId, remaining: u8 },
    /// The holder of a token.
    Holder(u8),
    /// One after which the next must carry `A@1`. The fact's register means nothing.
    Drain,
}

impl Fact {
    pub fn drain() -> Self {
        Self { by: Unfinished::Drain, slot: Slot::new(0, Access::Read), bytes: 0 }
    }
}

/// An access to a register, with the clock of its pipe or the token of its instruction.
#[derive(Clone, Copy, Debug)]
struct Entry {
    stamp: u32,
    slot: Slot,
    bytes: u64,
}

/// What may be unfinished for one [`Slot`]. It may say too much, but never too little.
#[derive(Clone, Copy, Debug, Default)]
struct Summary {
    /// For each pipe, the clock of the latest access.
    latest: [u32; PIPES],
    tokens: u32,
}

/// The state of the scoreboard as the instructions of a block go by.
#[derive(Clone, Debug, Default)]
pub(super) struct Machine {
    latency: u32,
    max_distance: u32,
    clocks: [u32; PIPES],
    /// For each pipe, the clock up to which all its instructions have finished.
    finished: [u32; PIPES],
    /// What the block has inherited comes first, in any order. Its own accesses follow in the order of their clocks.
    logs: [Vec<Entry>; PIPES],
    /// The clocks at the start of the block.
    at_start: [u32; PIPES],
    held: Vec<Entry>,
    /// The tokens whose holders may yet write a register, and those whose holders may yet read one.
    pub writing: u32,
    reading: u32,
    summaries: Vec<Summary>,
    must_drain: bool,
}

/// What an instruction depends on.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Needs {
    /// For each pipe, the clock of the latest instruction that must have finished, or 0.
    clocks: [u32; PIPES],
    pub finished: u32,
    pub sources_read: u32,
}

impl Machine {
    pub fn reset(&mut self, scoreboard: &Scoreboard) {
        (self.latency, self.max_distance) = (scoreboard.alu_latency.into(), scoreboard.max_distance.into());
        self.clocks = [0; PIPES];
        self.logs[..2].iter_mut().chain([&mut self.held]).for_each(|list| list.reserve(LONG_LOG / 2));
        self.summaries.clear();
        self.summaries.resize(Slot::COUNT, Summary::default());
    }

    /// Starts a block, at which `facts` hold.
    pub fn enter(&mut self, facts: &[Fact]) {
        // Moving the clocks on makes all that the summaries remember look finished.
        self.finished = self.clocks;
        self.clocks = self.clocks.map(|clock| clock + self.latency);
        self.at_start = self.clocks;
        self.logs.iter_mut().for_each(Vec::clear);
        self.held.clear();
        (self.writing, self.reading, self.must_drain) = (0, 0, false);
        for &Fact { by, slot, bytes } in facts {
            match by {
                Unfinished::InPipe { pipe, remaining } => {
                    self.log(pipe as usize, self.finished[pipe as usize] + u32::from(remaining), slot, bytes);
                }
                Unfinished::Holder(token) => self.hold(token, slot, bytes),
                Unfinished::Drain => self.must_drain = true,
            }
        }
    }

    /// Appends what is unfinished now to `facts`.
    pub fn leave(&self, facts: &mut Vec<Fact>) {
        for (index, pipe) in PipeId::ALL.into_iter().enumerate() {
            let (log, oldest) = (&self.logs[index], self.clocks[index] - self.latency);
            for &Entry { stamp, slot, bytes } in log.iter().filter(|entry| entry.stamp > self.finished[index]) {
                facts.push(Fact { by: Unfinished::InPipe { pipe, remaining: (stamp - oldest) as u8 }, slot, bytes });
            }
        }
        let held = |&Entry { stamp, slot, bytes }| Fact { by: Unfinished::Holder(stamp as u8), slot, bytes };
        facts.extend(self.held.iter().map(held));
        facts.extend(self.must_drain.then(Fact::drain));
    }

    /// What an instruction with `touches` depends on, if it runs in the pipe `own`.
    #[inline]
    pub fn needs(&mut self, touches: &[Touch], own: Option<PipeId>) -> Needs {
        let mut needs = Needs::default();
        // The clocks beyond which an access matters, if the own pipe counts and if it does not.
        let in_all = self.finished;
        let mut in_others = in_all;
        if let Some(own) = own {
            in_others[own as usize] = u32::MAX;
        }
        for touch in touches {
            let finished = match touch.exposure {
                Exposure::None => continue,
                Exposure::OtherPipes => &in_others,
                Exposure::AllPipes => &in_all,
            };
            let written = touch.slot.with(Access::Write);
            self.depend_on_pipes(written, touch.bytes, finished, &mut needs);
            needs.finished |= self.holders(written, touch.bytes, self.writing & !needs.finished);
            if touch.slot.is_write() {
                let read = touch.slot.with(Access::Read);
                self.depend_on_pipes(read, touch.bytes, finished, &mut needs);
                needs.sources_read |= self.holders(read, touch.bytes, self.reading & !needs.sources_read);
            }
        }
        needs
    }

    #[inline(always)]
    fn depend_on_pipes(&self, slot: Slot, bytes: u64, finished: &[u32; PIPES], needs: &mut Needs) {
        let latest = &self.summaries[slot.index()].latest;
        if (latest[0] <= finished[0]) & (latest[1] <= finished[1]) & (latest[2] <= finished[2]) {
            return;
        }
        for pipe in 0..PIPES {
            if latest[pipe] > finished[pipe] && latest[pipe] > needs.clocks[pipe] {
                needs.clocks[pipe] = self.latest_overlap(pipe, slot, bytes, needs.clocks[pipe]);
            }
        }
    }

    /// The clock of the latest unfinished access in `pipe` to any of `bytes`, or `known` if that is later.
    #[inline]
    fn latest_overlap(&self, pipe: usize, slot: Slot, bytes: u64, mut known: u32) -> u32 {
        for entry in self.logs[pipe].iter().rev() {
            if entry.slot == slot && entry.bytes & bytes != 0 && entry.stamp > self.finished[pipe] {
                known = known.max(entry.stamp);
                if entry.stamp > self.at_start[pipe] {
                    break;
                }
            }
        }
        known
    }

    /// The tokens whose holders use any of `bytes`. Only those among `wanted` are sure to be found.
    #[inline(always)]
    fn holders(&mut self, slot: Slot, bytes: u64, wanted: u32) -> u32 {
        let summary = &mut self.summaries[slot.index()];
        if summary.tokens & wanted == 0 {
            return 0;
        }
        let mut found = 0;
        summary.tokens = 0;
        for entry in self.held.iter().filter(|entry| entry.slot == slot) {
            summary.tokens |= 1 << entry.stamp;
            found |= u32::from(entry.bytes & bytes != 0) << entry.stamp;
        }
        found
    }

    /// Chooses the distance that meets `needs`, and records it in `op` and in the pipes.
    #[inline]
    pub fn wait_for_pipes(&mut self, op: &mut Op, needs: &Needs) {
        op.waits.follows_drain = std::mem::replace(&mut self.must_drain, op.drains_next);
        let mut distance = (op.drains || op.waits.follows_drain).then_some(Distance::DRAIN);
        if distance.is_none() && needs.clocks == [0; PIPES] {
            op.waits.distance = None;
            return;
        }
        for (index, pipe) in PipeId::ALL.into_iter().enumerate() {
            if needs.clocks[index] != 0 {
                let count = (self.clocks[index] + 1 - needs.clocks[index]).min(self.max_distance) as u8;
                distance = Some(match distance {
                    // Beside its token, a message has room only for a distance in all pipes.
                    None if !matches!(op.execution, Execution::Message(_)) => {
                        Distance { pipes: Pipes::One(pipe), count }
                    }
                    _ => Distance { pipes: Pipes::All, count: distance.map_or(count, |other| other.count.min(count)) },
                });
            }
        }
        op.waits.distance = distance;
        let Some(Distance { pipes, count }) = distance else { return };
        for (index, pipe) in PipeId::ALL.into_iter().enumerate() {
            if pipes == Pipes::All || pipes == Pipes::One(pipe) {
                self.finished[index] = self.finished[index].max((self.clocks[index] + 1).saturating_sub(count.into()));
                if self.finished[index] == self.clocks[index] {
                    self.logs[index].clear();
                }
            }
        }
    }

    /// Records that the holders of `finished` have finished, and that those of `sources_read` have read their sources.
    #[inline]
    pub fn wait_for_tokens(&mut self, finished: u32, sources_read: u32) {
        let (writing, reading) = (self.writing & !finished, self.reading & !(finished | sources_read));
        if (writing, reading) != (self.writing, self.reading) {
            (self.writing, self.reading) = (writing, reading);
            self.held.retain(|entry| (if entry.slot.is_write() { writing } else { reading }) >> entry.stamp & 1 == 1);
        }
    }

    /// Records that an instruction with `touches` has entered `pipe`.
    #[inline]
    pub fn issue_in_order(&mut self, pipe: PipeId, touches: &[Touch]) {
        let pipe = pipe as usize;
        self.clocks[pipe] += 1;
        let clock = self.clocks[pipe];
        let finished = self.finished[pipe].max(clock - self.latency);
        self.finished[pipe] = finished;
        if self.logs[pipe].len() > LONG_LOG && clock.is_multiple_of(8) {
            self.logs[pipe].retain(|entry| entry.stamp > finished);
        }
        for &Touch { slot, bytes, .. } in touches {
            self.logs[pipe].push(Entry { stamp: clock, slot, bytes });
            self.summaries[slot.index()].latest[pipe] = clock;
        }
    }

    /// Records that an instruction with `touches` holds `token`.
    pub fn issue_out_of_order(&mut self, token: u8, touches: &[Touch]) {
        for touch in touches.iter().filter(|touch| touch.outlasts_issue()) {
            self.hold(token, touch.slot, touch.bytes);
        }
    }

    #[inline]
    fn log(&mut self, pipe: usize, clock: u32, slot: Slot, bytes: u64) {
        self.logs[pipe].push(Entry { stamp: clock, slot, bytes });
        let latest = &mut self.summaries[slot.index()].latest[pipe];
        *latest = clock.max(*latest);
    }

    #[inline]
    fn hold(&mut self, token: u8, slot: Slot, bytes: u64) {
        self.held.push(Entry { stamp: token.into(), slot, bytes });
        self.summaries[slot.index()].tokens |= 1 << token;
        *if slot.is_write() { &mut self.writing } else { &mut self.reading } |= 1 << token;
    }
}
