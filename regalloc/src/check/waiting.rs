//! The paths of the wavefront between segments, and where lanes leave it and come back.

use super::claims::WaitId;
use super::error::{Checked, Site, require};
use super::steps::{Code, End};
use crate::function::Function;
use gpu_flow::{Block, BlockList, EntityRef, Graph};
use gpu_targets::Lanes;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// A set of lanes that wait for the same thing.
#[derive(Debug)]
pub(super) struct Wait {
    /// The kind of register that it concerns.
    pub lanes: Lanes,
    /// The segments at whose end lanes begin to wait, each with what makes them.
    pub parks: Vec<(usize, Site)>,
    /// The segments at whose start they run again.
    pub wakes: Vec<usize>,
}

/// What is known of one segment.
#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    /// The waits that end at its start.
    pub wakes: SmallVec<[WaitId; 2]>,
    /// The waits that begin at its end.
    pub parks: SmallVec<[WaitId; 2]>,
    /// The waits that may go on all through it, rising. It is filled only where some claim needs it.
    pub open: SmallVec<[WaitId; 4]>,
    /// The successors to which the wavefront goes with no lane of a packed register.
    pub laneless: SmallVec<[usize; 1]>,
    /// Whether it is on every cycle that some edge to it closes.
    pub heads_cycle: bool,
}

pub(super) struct Paths {
    /// The wavefront's edges. Its blocks are the segments.
    pub graph: Graph,
    pub nodes: Vec<Node>,
    pub waits: Vec<Wait>,
    /// For each segment at whose end lanes are switched off, the edges between segments that they may take until they
    /// run again, each as its end and its start, rising. It is filled only if blocks have parameters.
    pub skipped_edges: BTreeMap<usize, Vec<(usize, usize)>>,
}

impl Paths {
    pub fn of(function: &impl Function, code: &Code) -> Checked<Self> {
        let mut edges = BlockList::default();
        for (index, segment) in code.segments.iter().enumerate() {
            let starts = function.successors(segment.block).iter().map(|to| Block::new(code.block_starts[to.index()]));
            match segment.end {
                End::Block => edges.push(0, starts),
                End::Narrows(_) | End::Restores => edges.push(0, [Block::new(index + 1)]),
            };
        }
        let never_on = Wait { lanes: Lanes::Private, parks: Vec::new(), wakes: Vec::new() };
        let nodes = vec![Node::default(); code.segments.len()];
        let mut paths =
            Self { graph: Graph::of(&edges)?, nodes, waits: vec![never_on], skipped_edges: BTreeMap::new() };
        for block in function.blocks() {
            let mut targets =
                function.parks_at(block).into_iter().chain(function.lane_successors(block).iter().copied());
            let all_exist = targets.all(|to| to.index() < function.num_blocks());
            require!(all_exist, Malformed, Site::Block(block), "its lanes go to a block that does not exist");
        }
        let has = |lanes| code.names.target.registers.groups.iter().any(|group| group.lanes == lanes);
        if has(Lanes::Private) {
            paths.add_masked_waits(function, code);
        }
        if has(Lanes::Packed) {
            paths.add_packed_waits(function, code);
        }
        paths.mark_cycles();
        Ok(paths)
    }

    /// Lanes of private registers wait from an instruction that narrows the mask to one that restores it.
    fn add_masked_waits(&mut self, function: &impl Function, code: &Code) {
        let mut by_wakes = BTreeMap::new();
        let mut seen = vec![usize::MAX; code.segments.len()];
        for (index, segment) in code.segments.iter().enumerate() {
            let End::Narrows(inst) = segment.end else { continue };
            if !self.graph.is_reachable(Block::new(index)) {
                continue;
            }
            let park = (index, Site::Inst(inst));
            let skip = Skip::after(index, function, code, &mut seen);
            if !code.params.is_empty() {
                self.skipped_edges.insert(index, skip.edges);
            }
            if skip.goes_round {
                let id = self.add(Wait { lanes: Lanes::Private, parks: vec![park], wakes: skip.wakes });
                skip.segments.iter().for_each(|&passed| self.nodes[passed].open.push(id));
            } else {
                by_wakes.entry(skip.wakes).or_insert_with(Vec::new).push(park);
            }
        }
        for (wakes, parks) in by_wakes {
            let id = self.add(Wait { lanes: Lanes::Private, parks, wakes });
            if code.reaches_waiting_lanes {
                self.open(id);
            }
        }
    }

    /// Lanes of packed registers wait from a branch to the start of the block that it sends them to.
    fn add_packed_waits(&mut self, function: &impl Function, code: &Code) {
        let mut by_wake = BTreeMap::new();
        for block in function.blocks() {
            let last = code.block_starts[block.index() + 1] - 1;
            if !self.graph.is_reachable(Block::new(last)) {
                continue;
            }
            let (wave, lanes) = (function.successors(block), function.lane_successors(block));
            let start = |to: &Block| code.block_starts[to.index()];
            self.nodes[last].laneless.extend(wave.iter().filter(|to| !lanes.contains(to)).map(start));
            let parks_at = function.parks_at(block);
            let apart = lanes.iter().filter(|&to| !wave.contains(to) && parks_at != Some(*to));
            for to in parks_at.iter().chain(apart) {
                by_wake.entry(start(to)).or_insert_with(Vec::new).push((last, Site::Block(block)));
            }
        }
        for (wake, parks) in by_wake {
            let id = self.add(Wait { lanes: Lanes::Packed, parks, wakes: vec![wake] });
            self.open(id);
        }
    }

    fn add(&mut self, wait: Wait) -> WaitId {
        let id = self.waits.len() as WaitId;
        wait.parks.iter().for_each(|&(park, _)| self.nodes[park].parks.push(id));
        wait.wakes.iter().for_each(|&wake| self.nodes[wake].wakes.push(id));
        self.waits.push(wait);
        id
    }

    /// Marks the segments that the wavefront may run while the lanes of the latest wait are off.
    fn open(&mut self, id: WaitId) {
        let wait = &self.waits[id as usize];
        let mut stack: Vec<_> = wait.parks.iter().map(|&(park, _)| park).collect();
        while let Some(from) = stack.pop() {
            for to in self.graph.successors(Block::new(from)).iter().map(|to| to.index()) {
                if !wait.wakes.contains(&to) && self.nodes[to].open.last() != Some(&id) {
                    self.nodes[to].open.push(id);
                    stack.push(to);
                }
            }
        }
    }

    fn mark_cycles(&mut self) {
        for (index, node) in self.nodes.iter_mut().enumerate() {
            let rank = self.graph.rank(Block::new(index));
            let parks = node.wakes.iter().flat_map(|&id| &self.waits[id as usize].parks).map(|park| Block::new(park.0));
            let mut sources = self.graph.predecessors(Block::new(index)).iter().copied().chain(parks);
            node.heads_cycle = sources.any(|from| self.graph.rank(from) >= rank);
        }
    }
}

/// The way of a lane that is switched off: along the edges that skip code, up to the next restore.
struct Skip {
    segments: SmallVec<[usize; 8]>,
    edges: Vec<(usize, usize)>,
    wakes: Vec<usize>,
    /// The lane is put off to the next turn of a waterfall loop.
    goes_round: bool,
}

impl Skip {
    /// `seen` holds, for each segment, the last `park` whose lanes came there.
    fn after(park: usize, function: &impl Function, code: &Code, seen: &mut [usize]) -> Self {
        let block = code.segments[park].block;
        let later = &code.segments[park + 1..code.block_starts[block.index() + 1]];
        let takes_the_branch = function.parks_at(block).is_some() && later.len() == 1;
        let mut skip =
            Self { segments: SmallVec::new(), edges: Vec::with_capacity(8), wakes: Vec::new(), goes_round: false };
        let mut stack = SmallVec::<[usize; 8]>::from_slice(&[park + 1]);
        while let Some(index) = stack.pop() {
            if std::mem::replace(&mut seen[index], park) == park {
                continue;
            }
            skip.segments.push(index);
            let segment = &code.segments[index];
            let successors = function.successors(segment.block);
            let start = |to: &Block| code.block_starts[to.index()];
            let (queued, woken) = (stack.len(), skip.wakes.len());
            match (segment.end, function.parks_at(segment.block)) {
                (End::Restores, _) => skip.wakes.push(index + 1),
                (End::Narrows(_), _) => stack.push(index + 1),
                (End::Block, Some(exit)) if !takes_the_branch && exit != block && successors.contains(&block) => {
                    skip.goes_round = true;
                    skip.wakes.push(start(&block));
                }
                (End::Block, Some(at)) => stack.push(start(&at)),
                (End::Block, None) => stack.extend(successors.iter().map(start)),
            }
            if !code.params.is_empty() {
                skip.edges.extend(stack[queued..].iter().chain(&skip.wakes[woken..]).map(|&to| (to, index)));
            }
        }
        skip.edges.sort_unstable();
        skip.wakes.sort_unstable();
        skip.wakes.dedup();
        skip
    }
}
