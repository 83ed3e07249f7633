//! The order in which the allocator walks a function, and the gaps at which it may insert code.
//!
//! Blocks are taken in reverse postorder with each loop kept together, so that a loop is one stretch
//! of positions. A gap is open to masked code only where exactly the lanes that follow the control-flow
//! graph through it are switched on. Then each lane sees a move as a lone thread would, and ordinary
//! liveness is enough.

use crate::error::Error;
use crate::function::{Function, InstInfo, MaskEffect, Role};
use crate::output::Point;
use gpu_flow::{Block, BlockOrder, EntityRef, Graph, Inst, InstRange, Loop, Loops};

/// What may be inserted before an instruction, or at the end of a block.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(4))]
pub struct Gap {
    /// Whether code that ignores the execution mask may stand here.
    pub unmasked: bool,
    /// Whether code that touches active lanes only may stand here.
    pub masked: bool,
    /// The instruction after the gap runs in whole-wave mode.
    pub whole_wave: bool,
    /// Some lanes that go on past the instruction after the gap do not run it, and keep what it overwrites.
    pub bypassed: bool,
}

/// What a block does to the execution mask.
#[derive(Clone, Copy, Debug, Default)]
struct Masking {
    /// The last `Restores` that undoes no `Narrows` of this block.
    rejoin: Option<Inst>,
    /// The last `Narrows`, unless a `Restores` follows it.
    last_narrowing: Option<Inst>,
    restores: bool,
    parks: bool,
    /// How many instructions switch lanes off.
    narrowings: u32,
    /// Some lanes that belong in this block may be switched off when it starts.
    starts_detached: bool,
    /// Some of those lanes were switched off with no branch, and so did not come along an edge.
    starts_skipped: bool,
}

impl Masking {
    /// Whether the block ends with lanes switched off that no branch takes elsewhere.
    fn skips(&self) -> bool {
        self.last_narrowing.is_some() && !self.parks
    }
}

#[derive(Debug, Default)]
pub struct Layout {
    pub graph: Graph,
    pub loops: Loops,
    pub order: BlockOrder,
    /// Each block that can park lanes, and where.
    pub parks: Vec<(Block, Block)>,
    /// Each block of a waterfall loop, rising, and the header at which its switched-off lanes come round.
    pub waterfall_blocks: Vec<(Block, Block)>,
    pub infos: Vec<InstInfo>,
    /// The gap before instruction `i` of block `b` is at `i + b`.
    gaps: Vec<Gap>,
    masking: Vec<Masking>,
}

impl Layout {
    pub fn compute(&mut self, function: &impl Function) -> Result<(), Error> {
        self.graph.compute(function)?;
        self.loops.compute(&self.graph);
        self.order.compute(&self.graph, &self.loops);
        self.infos.clear();
        gpu_flow::make_room(&mut self.infos, function.num_insts());
        self.infos.extend((0..function.num_insts()).map(|index| function.info(Inst::new(index))));
        self.parks.clear();
        self.masking.clear();
        for block in function.blocks() {
            let mut masking = self.summarise(function.block_insts(block))?;
            if let Some(at) = function.parks_at(block) {
                check_edge(function, block, at)?;
                self.parks.push((block, at));
                masking.parks = true;
            }
            self.masking.push(masking);
        }
        self.mark_detached();
        let waterfalls = self.waterfalls();
        self.gaps.clear();
        gpu_flow::make_room(&mut self.gaps, function.num_insts() + function.num_blocks());
        self.waterfall_blocks.clear();
        for block in function.blocks() {
            let waterfall = self.loops.innermost(block).filter(|id| waterfalls[id.index()]);
            self.waterfall_blocks.extend(waterfall.map(|id| (block, self.loops.header(id))));
            self.find_gaps(block, function.block_insts(block), waterfall.is_some());
        }
        Ok(())
    }

    /// The blocks in the order in which the allocator walks them.
    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + Clone {
        self.order.blocks().iter().copied()
    }

    #[inline]
    pub fn num_blocks(&self) -> usize {
        self.order.blocks().len()
    }

    /// The block of the loop `id` that comes last in the order.
    pub fn last_block(&self, id: Loop) -> Block {
        self.order.blocks()[self.order.positions_of(id).end - 1]
    }

    pub fn gap(&self, point: Point) -> Gap {
        self.gaps[point.before.index() + point.block.index()]
    }

    /// Calls `visit` for each of the [`parks`](Self::parks) in turn, with its two blocks and its
    /// [`region`](Self::region).
    pub fn for_each_region(&self, mut visit: impl FnMut(Block, Block, &[Block])) {
        let (mut seen, mut region) = (vec![u32::MAX; self.num_blocks()], Vec::new());
        for (&(from, at), stamp) in self.parks.iter().zip(0..) {
            self.region(&[from], at, (&mut seen, stamp), &mut region);
            visit(from, at, &region);
        }
    }

    /// The gaps before each of the `insts` of `block`, and that at its end.
    #[inline]
    pub fn gaps(&self, block: Block, insts: InstRange) -> &[Gap] {
        &self.gaps[insts.start.index() + block.index()..=insts.end.index() + block.index()]
    }

    /// Lists in `region` the blocks that can run while lanes which left one of `from` wait at `at`.
    /// `seen` has an entry for each block, and none equal to `stamp` yet.
    pub fn region(&self, from: &[Block], at: Block, (seen, stamp): (&mut [u32], u32), region: &mut Vec<Block>) {
        region.clear();
        let mut visit = |block: Block, region: &mut Vec<Block>| {
            for &next in self.graph.successors(block) {
                if next != at && std::mem::replace(&mut seen[next.index()], stamp) != stamp {
                    region.push(next);
                }
            }
        };
        from.iter().for_each(|&block| visit(block, region));
        let mut done = 0;
        while let Some(&block) = region.get(done) {
            visit(block, region);
            done += 1;
        }
    }

    /// Marks the blocks that may start with lanes missing.
    fn mark_detached(&mut self) {
        let skips = self.order.blocks().iter().filter(|block| self.masking[block.index()].skips());
        let mut pending: Vec<(Block, bool)> =
            skips.flat_map(|&block| self.graph.successors(block)).map(|&next| (next, true)).collect();
        pending.extend(self.parks.iter().map(|&(_, at)| (at, false)));
        while let Some((block, skipped)) = pending.pop() {
            let masking = &mut self.masking[block.index()];
            let is_news = !masking.starts_detached || (skipped && !masking.starts_skipped);
            (masking.starts_detached, masking.starts_skipped) = (true, masking.starts_skipped || skipped);
            if is_news && masking.rejoin.is_none() {
                pending.extend(self.graph.successors(block).iter().map(|&next| (next, skipped)));
            }
        }
    }

    /// For each loop, whether it is a *waterfall*: all lanes enter it, and those that it switches off
    /// come round again until they have run its body.
    fn waterfalls(&self) -> Vec<bool> {
        let is_waterfall = |id: Loop| {
            let header = self.loops.header(id);
            let body = self.order.positions_of(id);
            let mut blocks = self.order.blocks()[body.clone()].iter().map(|block| self.masking[block.index()]);
            let loses_lanes = |from: &Block| {
                let before = self.masking[from.index()];
                self.order.position(*from) < body.start
                    && (before.skips() || (before.starts_detached && before.rejoin.is_none()))
            };
            blocks.clone().all(|block| !block.restores)
                && blocks.clone().any(|block| block.parks)
                // In an ordinary divergent loop, every lane that is switched off leaves it.
                && blocks.any(|block| block.starts_detached || block.narrowings > block.parks.into())
                && !self.graph.predecessors(header).iter().any(loses_lanes)
        };
        self.loops.iter().map(is_waterfall).collect()
    }

    fn summarise(&self, insts: InstRange) -> Result<Masking, Error> {
        let (mut masking, mut whole_wave) = (Masking::default(), None);
        for (inst, info) in insts.iter().zip(&self.infos[insts.indices()]).filter(|it| it.1.mask != MaskEffect::Keeps) {
            masking.narrowings += u32::from(info.mask.narrows());
            match info.mask {
                MaskEffect::Keeps => {}
                MaskEffect::Narrows => masking.last_narrowing = Some(inst),
                MaskEffect::Restores | MaskEffect::Inverts => {
                    masking.restores = true;
                    if masking.last_narrowing.is_none() {
                        masking.rejoin = Some(inst);
                    }
                    masking.last_narrowing = info.mask.narrows().then_some(inst);
                }
                MaskEffect::EntersWholeWave => whole_wave = Some(inst),
                MaskEffect::ExitsWholeWave => {
                    whole_wave
                        .take()
                        .ok_or(Error::invalid(inst, "it ends whole-wave mode, which its block did not enter"))?;
                }
            }
        }
        whole_wave.map_or(Ok(masking), |inst| Err(Error::invalid(inst, "its block does not end whole-wave mode again")))
    }

    fn find_gaps(&mut self, block: Block, insts: InstRange, comes_round: bool) {
        let masking = self.masking[block.index()];
        let mut rejoined = masking.rejoin.is_none() && !masking.starts_detached;
        let (mut narrowed, mut whole_wave, mut terminated) = (false, false, false);
        let is_plain = |info: &&InstInfo| {
            (info.mask == MaskEffect::Keeps) & !info.glued & !matches!(info.role, Role::Undefined | Role::Terminator)
        };
        let mut rest = &self.infos[insts.indices()];
        while let [info, later @ ..] = rest {
            let inst = Inst::new(insts.end.index() - rest.len());
            // Between two instructions that change nothing, the gap is like the one before.
            let alike = if is_plain(&info) { later.iter().take_while(is_plain).count() } else { 0 };
            rest = &later[alike..];
            let unmasked = !terminated && !info.glued;
            let has_parked = masking.parks && masking.last_narrowing.is_some_and(|last| last < inst);
            // Lanes that wait at a join have come along an edge, so a marker before the restore speaks for them too.
            let is_missed = narrowed || (!rejoined && (masking.starts_skipped || info.role != Role::Undefined));
            let bypassed = has_parked || (is_missed && !comes_round);
            let gap = Gap { unmasked, masked: unmasked && rejoined && !narrowed && !whole_wave, whole_wave, bypassed };
            self.gaps.extend(std::iter::repeat_n(gap, 1 + alike));
            terminated |= info.role == Role::Terminator;
            match info.mask {
                MaskEffect::Keeps => {}
                MaskEffect::Narrows => narrowed = true,
                MaskEffect::Restores | MaskEffect::Inverts => {
                    (narrowed, rejoined) = (info.mask.narrows(), rejoined || masking.rejoin == Some(inst))
                }
                MaskEffect::EntersWholeWave => whole_wave = true,
                MaskEffect::ExitsWholeWave => whole_wave = false,
            }
        }
        self.gaps.push(Gap { unmasked: !terminated, masked: !terminated && rejoined && !narrowed, ..Gap::default() });
    }
}

/// Rejects an edge to a block that does not exist.
pub fn check_edge(function: &impl Function, from: Block, to: Block) -> Result<(), Error> {
    if to.index() < function.num_blocks() {
        Ok(())
    } else {
        Err(gpu_flow::FlowError::MissingSuccessor { from, to }.into())
    }
}
