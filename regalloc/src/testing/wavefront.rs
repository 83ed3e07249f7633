//! Where a wavefront and its lanes go. Branches and masks are decided by lot, not by data, so every
//! path gets its turn.

use crate::function::Function;
use fastrand::Rng;
use gpu_flow::Block;

/// The interpreter runs this many lanes, whatever the target.
pub(super) const LANES: usize = 8;
/// The lane that is off when the function begins.
pub(super) const NEVER_ON: usize = LANES - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Lane {
    NeverOn,
    On,
    /// Off until the next restore. The block is where it was switched off, if no branch took it away.
    Skipping(Option<Block>),
    /// Off until the wavefront comes to this block.
    Parked(Block),
}

pub(super) struct Wavefront {
    rng: Rng,
    lanes: [Lane; LANES],
    /// Branches alone switch lanes off and on, as on Intel.
    is_packed: bool,
    /// Counts instructions, from 1.
    pub time: u32,
    /// For each lane, the time when it was last switched off.
    pub off_since: [u32; LANES],
}

impl Wavefront {
    pub fn new(seed: u64, is_packed: bool) -> Self {
        let mut lanes = [Lane::On; LANES];
        lanes[NEVER_ON] = Lane::NeverOn;
        Self { rng: Rng::with_seed(seed), lanes, is_packed, time: 1, off_since: [0; LANES] }
    }

    pub fn is_on(&self, lane: usize) -> bool {
        self.lanes[lane] == Lane::On
    }

    pub fn any_on(&self) -> bool {
        self.lanes.contains(&Lane::On)
    }

    /// Switches off each running lane with a chance of `eighths` in 8.
    fn switch_off(&mut self, eighths: u8, state: Lane) {
        for (lane, since) in self.lanes.iter_mut().zip(&mut self.off_since) {
            if *lane == Lane::On && self.rng.u8(0..8) < eighths {
                (*lane, *since) = (state, self.time);
            }
        }
    }

    fn switch_some_off(&mut self, state: Lane) {
        let eighths = [0, 2, 4, 4, 4, 6, 8][self.rng.usize(0..7)];
        self.switch_off(eighths, state);
    }

    fn change(&mut self, is_meant: impl Fn(Lane) -> bool, state: Lane) {
        self.lanes.iter_mut().filter(|lane| is_meant(**lane)).for_each(|lane| *lane = state);
    }

    /// `before_branch`: the lanes go on to the branch that ends `block`.
    pub fn narrow(&mut self, block: Block, before_branch: bool) {
        self.switch_some_off(Lane::Skipping((!before_branch).then_some(block)));
    }

    /// Exchanges the running lanes with those that wait for a restore. The arguments are those of [`Self::narrow`].
    pub fn invert(&mut self, block: Block, before_branch: bool) {
        let were_waiting = self.lanes.map(|lane| matches!(lane, Lane::Skipping(_)));
        self.switch_off(8, Lane::Skipping((!before_branch).then_some(block)));
        self.lanes.iter_mut().zip(were_waiting).filter(|pair| pair.1).for_each(|(lane, _)| *lane = Lane::On);
    }

    pub fn restore(&mut self) {
        self.change(|lane| matches!(lane, Lane::Skipping(_)), Lane::On);
    }

    /// Takes the branch that ends `block`. There is nowhere to go at the end of the function. Also returns, for each
    /// lane that leaves the block, the block that its own edge leads to.
    pub fn leave(&mut self, function: &impl Function, block: Block) -> Option<(Block, [Option<Block>; LANES])> {
        let is_here = self.lanes.map(|lane| matches!(lane, Lane::On | Lane::Skipping(_)));
        let (successors, parks_at) = (function.successors(block), function.parks_at(block));
        let mut ways = successors.to_vec();
        if self.is_packed {
            ways.retain(|to| function.lane_successors(block).contains(to));
        }
        ways.retain(|&to| Some(to) != parks_at);
        if let Some(at) = parks_at {
            if !self.is_packed {
                self.change(|lane| matches!(lane, Lane::Skipping(Some(from)) if ways.contains(&from)), Lane::On);
                self.change(|lane| matches!(lane, Lane::Skipping(_)), Lane::Parked(at));
            } else if ways.is_empty() {
                self.switch_off(8, Lane::Parked(at));
            } else {
                self.switch_some_off(Lane::Parked(at));
            }
        }
        let next = match parks_at.filter(|at| successors.contains(at)) {
            Some(at) if ways.is_empty() || !self.any_on() => at,
            None if self.is_packed && !self.any_on() => successors.iter().copied().filter(|&to| to > block).min()?,
            _ => self.rng.choice(ways)?,
        };
        let goal = |lane: usize| if let Lane::Parked(at) = self.lanes[lane] { at } else { next };
        let goals = std::array::from_fn(|lane| is_here[lane].then(|| goal(lane)));
        self.change(|lane| lane == Lane::Parked(next), if self.is_packed { Lane::On } else { Lane::Skipping(None) });
        Some((next, goals))
    }
}
