//! What the spiller has decided about block boundaries: which units are in registers there, and which
//! of those also have a valid copy in memory.
//!
//! Every unit starts out in a register and can only be demoted, so repeating the spiller's walk until
//! nothing that it relied on changes must end, and never overfills a boundary that fitted before.

use crate::analysis::analysed::Analysed;
use crate::analysis::bundles::Bundles;
use crate::analysis::layout::Layout;
use crate::analysis::liveness::Chunk;
use crate::ir::ids::Position;
use gpu_flow::{Block, EntityRef, Loop};

pub struct Residency {
    pub bundles: Bundles,
    /// For each chunk of each bundle: the units in registers, and those that must be, since a zone names them.
    in_registers: Vec<u64>,
    required: Vec<u64>,
    /// For each chunk of each bundle: the units that are written in the loop ahead, and evicted there before their
    /// first use. They are worth a register here only if they are in one anyway.
    optional: Vec<u64>,
    /// For each chunk of each bundle: the units that this walk has brought here with no valid copy in memory.
    dirty: Vec<u64>,
    /// For each bundle: whether this walk has relied on it, and the deepest loop that it leads into.
    relied_on: Vec<bool>,
    loops: Vec<Option<Loop>>,
    /// For each bundle: its last exit, and the least depth of loops at one of its entries.
    reaches: Vec<(Position, u32)>,
    /// For each item of the live-in table: which of its units have a valid copy in memory.
    pub cleanliness: Vec<Cleanliness>,
    /// Whether this walk changed something after relying on it.
    pub changed: bool,
}

/// Which of a chunk's units have a valid copy in memory at the start of a block.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cleanliness {
    /// The units that have one on every edge that this walk has seen.
    pub clean: u64,
    /// The units that lack one on a back edge, as an earlier walk found out after it had entered the block.
    pub known_dirty: u64,
    /// The units that are worth storing before the block, since the loop that it heads would store them on each trip.
    pub wanted: u64,
}

impl Residency {
    /// `spilled_everywhere` has a word for each chunk, with the units that are in memory wherever they can be.
    pub fn new(input: &Analysed, layout: &Layout, spilled_everywhere: &[u64]) -> Self {
        let Analysed { program, liveness, .. } = input;
        let bundles = Bundles::of(program, layout, liveness);
        let mut required = vec![0; bundles.live.items().len()];
        let mut loops = vec![None; 2 * layout.num_blocks()];
        let mut reaches = vec![(Position::FIRST, u32::MAX); loops.len()];
        for block in layout.blocks() {
            let read_first =
                program.refs_in(program.head(block)).iter().map(|r| (bundles.at_entry(block), r.var, r.reads));
            let tail = program.tail(block);
            let writers = tail.iter().filter(|&position| !program.is_floating(position, tail));
            let written_last = writers
                .flat_map(|position| program.refs_at(position))
                .map(|r| (bundles.at_exit(block), r.var, r.defines()));
            for (bundle, var, units) in read_first.chain(written_last) {
                let chunk = liveness.first_unit(var).map(|first| Chunk::of(first, units));
                if let Some(chunk) = chunk
                    && let Some(slot) = bundles.slot(bundle, chunk.index)
                {
                    required[slot] |= chunk.bits;
                }
            }
            reaches[bundles.at_exit(block)].0 = program.ends(block).exit;
            let shallowest = &mut reaches[bundles.at_entry(block)].1;
            *shallowest = layout.loops.depth(block).min(*shallowest);
            let depth = |id: Option<Loop>| id.map(|id| layout.loops.depth(layout.loops.header(id)));
            let deepest = &mut loops[bundles.at_entry(block)];
            *deepest = std::cmp::max_by_key(layout.loops.headed_by(block), *deepest, |&id| depth(id));
        }
        Self {
            in_registers: bundles
                .live
                .items()
                .iter()
                .zip(&required)
                .map(|(live, required)| !spilled_everywhere[live.index as usize] | required)
                .collect(),
            optional: vec![0; required.len()],
            dirty: vec![0; required.len()],
            required,
            relied_on: vec![false; loops.len()],
            loops,
            reaches,
            cleanliness: vec![Cleanliness::default(); liveness.live_in.items().len()],
            changed: false,
            bundles,
        }
    }

    pub fn start_walk(&mut self) {
        self.relied_on.fill(false);
        self.dirty.fill(0);
        self.cleanliness.iter_mut().for_each(|item| item.clean = !item.known_dirty);
        self.changed = false;
    }

    /// Lets the next walk find out afresh which units are dirty.
    pub fn forget_dirty(&mut self) {
        self.cleanliness.iter_mut().for_each(|item| item.known_dirty = 0);
    }

    /// Notes that this walk has used what `bundle` says, so that a later change of it needs another walk.
    pub fn rely_on(&mut self, bundle: usize) {
        self.relied_on[bundle] = true;
    }

    pub fn is_relied_on(&self, bundle: usize) -> bool {
        self.relied_on[bundle]
    }

    /// Whether every predecessor of `bundle` ends before `position`, and no edge of it leaves a loop that is nested
    /// `depth` deep. A reload for such a join runs no more often than the code that needs it.
    pub fn is_plain_join(&self, bundle: usize, position: Position, depth: usize) -> bool {
        let (last_exit, shallowest) = self.reaches[bundle];
        last_exit < position && depth <= shallowest as usize
    }

    /// The deepest loop whose header `bundle` leads into.
    pub fn loop_ahead(&self, bundle: usize) -> Option<Loop> {
        self.loops[bundle]
    }

    /// The units that are in registers at `bundle`, for each of `chunks`, which are live there.
    #[inline]
    pub fn in_registers<'a>(&'a self, bundle: usize, chunks: &'a [Chunk]) -> impl Iterator<Item = Chunk> {
        self.bundles.slots(bundle, chunks).map(|(slot, chunk)| chunk.masked(self.in_registers[slot]))
    }

    pub fn required(&self, bundle: usize, chunk: u32) -> u64 {
        self.bundles.slot(bundle, chunk).map_or(0, |slot| self.required[slot])
    }

    pub fn optional(&self, bundle: usize, chunk: u32) -> u64 {
        self.bundles.slot(bundle, chunk).map_or(0, |slot| self.optional[slot])
    }

    /// Notes that `chunk` should be in registers at `bundle` only if it is there anyway.
    pub fn make_optional(&mut self, bundle: usize, chunk: Chunk) {
        self.bundles.slot(bundle, chunk.index).into_iter().for_each(|slot| self.optional[slot] |= chunk.bits);
    }

    pub fn dirty_so_far(&self, bundle: usize, chunk: u32) -> u64 {
        self.bundles.slot(bundle, chunk).map_or(0, |slot| self.dirty[slot])
    }

    /// Notes which of `chunks` come to `bundle` dirty.
    pub fn note_dirty(&mut self, bundle: usize, chunks: &[Chunk], dirty: impl Fn(Chunk) -> u64) {
        self.bundles.slots(bundle, chunks).for_each(|(slot, chunk)| self.dirty[slot] |= dirty(chunk));
    }

    /// Puts the units of `chunk` in memory at `bundle`, except those that are required there.
    pub fn demote(&mut self, bundle: usize, chunk: Chunk) {
        let Some(slot) = self.bundles.slot(bundle, chunk.index) else { return };
        let bits = chunk.bits & self.bundles.live.items()[slot].bits & self.in_registers[slot] & !self.required[slot];
        self.in_registers[slot] &= !bits;
        self.changed |= bits != 0 && self.relied_on[bundle];
    }

    /// Asks that the units of `chunk` be stored before `header`.
    pub fn want_clean(&mut self, input: &Analysed, header: Block, chunk: Chunk) {
        let live_in = &input.liveness.live_in;
        if let Some(item) = live_in.indices(header.index()).find(|&item| live_in.items()[item].index == chunk.index) {
            let new = chunk.bits & live_in.items()[item].bits & !self.cleanliness[item].wanted;
            self.cleanliness[item].wanted |= new;
            self.changed |= new != 0;
        }
    }
}
