//! What is unfinished at a point of the code, and what an instruction must wait for there.
//!
//! Each pipe has a clock that counts its instructions, and a log of the registers that they touched. Another list has
//! the registers that the holders of tokens still use. A table by register says whether either is worth searching,
//! which for most operands they are not.

use gpu_targets::waits::{PipeId, Scoreboard};

use super::program::{Exposure, Op, Slot, Touch};
use crate::{Access, Distance, Execution, Pipes};

const PIPES: usize = PipeId::ALL.len();

/// A log is pruned when it has this many entries.
const LONG_LOG: usize = 512;

/// Something that may be unfinished at the boundary of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fact {
    pub by: Unfinished,
    pub slot: Slot,
    pub bytes: u32,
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

    /// A number that is equal for facts that differ only in their bytes. It sorts a pipe's facts as its log has them.
    #[inline]
    pub fn key(&self) -> u32 {
        let by = match self.by {
            Unfinished::InPipe { pipe, remaining } => [pipe as u8, remaining],
            Unfinished::Holder(token) => [PIPES as u8, token],
            Unfinished::Drain => [u8::MAX; 2],
        };
        u32::from(u16::from_be_bytes(by)) << 16 | self.slot.index() as u32
    }
}

/// An access to a register, with the clock of its pipe or the token of its instruction.
#[derive(Clone, Copy, Debug)]
struct Entry {
    stamp: u32,
    slot: Slot,
    bytes: u32,
}

/// What may be unfinished for one [`Slot`]. It may say too much, but never too little.
#[derive(Clone, Copy, Debug, Default)]
struct Summary {
    /// For each pipe, twice the clock of the latest access, plus 1 if that was to the whole register.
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
    logs: [Vec<Entry>; PIPES],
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
        self.summaries.clear();
        self.summaries.resize(Slot::COUNT, Summary::default());
    }

    /// Starts a block, at which `facts` hold. Those of each pipe must be in the order of its log.
    pub fn enter(&mut self, facts: &[Fact]) {
        // Moving the clocks on makes all that the summaries remember look finished.
        self.finished = self.clocks;
        self.clocks = self.clocks.map(|clock| clock + self.latency);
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
            let unfinished = &log[log.partition_point(|entry| entry.stamp <= self.finished[index])..];
            facts.extend(unfinished.iter().map(|&Entry { stamp, slot, bytes }| Fact {
                by: Unfinished::InPipe { pipe, remaining: (stamp - oldest) as u8 },
                slot,
                bytes,
            }));
        }
        let held = |&Entry { stamp, slot, bytes }| Fact { by: Unfinished::Holder(stamp as u8), slot, bytes };
        facts.extend(self.held.iter().map(held));
        facts.extend(self.must_drain.then(Fact::drain));
    }

    /// What an instruction with `touches` depends on, if it runs in the pipe `own`.
    #[inline]
    pub fn needs(&mut self, touches: &[Touch], own: Option<PipeId>) -> Needs {
        let (mut needs, own) = (Needs::default(), own.map_or(PIPES, |pipe| pipe as usize));
        for touch in touches {
            let exempt = match touch.exposure {
                Exposure::None => continue,
                Exposure::OtherPipes => own,
                Exposure::AllPipes => PIPES,
            };
            let written = touch.slot.with(Access::Write);
            self.depend_on_pipes(written, touch.bytes, exempt, &mut needs);
            needs.finished |= self.holders(written, touch.bytes, self.writing & !needs.finished);
            if touch.slot.is_write() {
                let read = touch.slot.with(Access::Read);
                self.depend_on_pipes(read, touch.bytes, exempt, &mut needs);
                needs.sources_read |= self.holders(read, touch.bytes, self.reading & !needs.sources_read);
            }
        }
        needs
    }

    #[inline(always)]
    fn depend_on_pipes(&self, slot: Slot, bytes: u32, exempt: usize, needs: &mut Needs) {
        let latest = self.summaries[slot.index()].latest;
        for pipe in 0..PIPES {
            let (clock, is_whole) = (latest[pipe] / 2, latest[pipe] % 2 == 1);
            if clock > self.finished[pipe] && pipe != exempt && clock > needs.clocks[pipe] {
                let clock = if is_whole { clock } else { self.latest_overlap(pipe, slot, bytes) };
                needs.clocks[pipe] = needs.clocks[pipe].max(clock);
            }
        }
    }

    /// The clock of the latest unfinished access in `pipe` to any of `bytes`, or 0.
    fn latest_overlap(&self, pipe: usize, slot: Slot, bytes: u32) -> u32 {
        let mut unfinished = self.logs[pipe].iter().rev().take_while(|entry| entry.stamp > self.finished[pipe]);
        unfinished.find(|entry| entry.slot == slot && entry.bytes & bytes != 0).map_or(0, |entry| entry.stamp)
    }

    /// The tokens whose holders use any of `bytes`. Only those among `wanted` are sure to be found.
    #[inline(always)]
    fn holders(&mut self, slot: Slot, bytes: u32, wanted: u32) -> u32 {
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
        if self.logs[pipe].len() > LONG_LOG {
            self.logs[pipe].retain(|entry| entry.stamp > finished);
        }
        self.logs[pipe].extend(touches.iter().map(|&Touch { slot, bytes, .. }| Entry { stamp: clock, slot, bytes }));
        for touch in touches {
            self.summaries[touch.slot.index()].latest[pipe] = 2 * clock + u32::from(touch.bytes == u32::MAX);
        }
    }

    /// Records that an instruction with `touches` holds `token`.
    pub fn issue_out_of_order(&mut self, token: u8, touches: &[Touch]) {
        for touch in touches.iter().filter(|touch| touch.outlasts_issue()) {
            self.hold(token, touch.slot, touch.bytes);
        }
    }

    fn log(&mut self, pipe: usize, clock: u32, slot: Slot, bytes: u32) {
        self.logs[pipe].push(Entry { stamp: clock, slot, bytes });
        self.summaries[slot.index()].latest[pipe] = 2 * clock + u32::from(bytes == u32::MAX);
    }

    #[inline]
    fn hold(&mut self, token: u8, slot: Slot, bytes: u32) {
        self.held.push(Entry { stamp: token.into(), slot, bytes });
        self.summaries[slot.index()].tokens |= 1 << token;
        *if slot.is_write() { &mut self.writing } else { &mut self.reading } |= 1 << token;
    }
}
