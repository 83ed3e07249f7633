//! Takes a claim on a spill slot past all the code that cannot change it, in one step.
//!
//! There are few registers, so few claims on registers pass each segment. Spill slots have no such bound: a function
//! that keeps `n` values in memory across `n` branches would cost `n` × `n` if each claim were carried through
//! each segment. Instead a claim climbs the dominator tree for as long as nothing on the way writes its location
//! or its unit.
//!
//! "On the way" is judged by ranks in reverse postorder. Every path from the immediate dominator of a segment to
//! the segment stays between the dominator's rank and the segment's `reach`. So a name that is written at no rank
//! in that range is written on no such path. A write in the range that is on no such path only costs the shortcut.

use super::claims::{Audience, Claim};
use super::names::{Meaning, Name};
use super::steps::{Code, Step};
use super::waiting::Paths;
use crate::output::Slot;
use gpu_flow::{Block, BlockList, Dominators, EntityRef, FlowError, Graph};
use gpu_targets::Lanes;

/// A segment in the dominator tree. Segments are known by their ranks here.
#[derive(Clone, Copy, Default)]
struct Node {
    parent: u32,
    depth: u32,
    /// The highest rank on any path from the end of the parent to the start of this segment.
    reach: u32,
    /// An ancestor, chosen as in Myers' random-access stack so that any climb takes a logarithmic number of steps.
    leap: u32,
    /// The highest rank on any path from the end of that ancestor to the end of this segment.
    leap_reach: u32,
}

pub(super) struct Shortcuts<'c> {
    code: &'c Code<'c>,
    /// The wavefront's edges, and those by which lanes go from where they stop to where they run again.
    graph: Graph,
    nodes: Vec<Node>,
    /// Each name with the rank of each segment that writes it, rising. Calls that clobber a host count as
    /// writes of [`Name::SWAP`], on which no claim outlives an edit.
    writes: Vec<(Name, u32)>,
}

impl<'c> Shortcuts<'c> {
    pub fn of(code: &'c Code<'c>, paths: &Paths) -> Result<Self, FlowError> {
        let mut edges = BlockList::default();
        for (index, node) in paths.nodes.iter().enumerate() {
            let wakes = node.parks.iter().flat_map(|&id| &paths.waits[id as usize].wakes).map(|&wake| Block::new(wake));
            edges.push(0, paths.graph.successors(Block::new(index)).iter().copied().chain(wakes));
        }
        let graph = Graph::of(&edges)?;
        Ok(Self { code, nodes: tree(&graph), writes: writes(code, &graph), graph })
    }

    /// Whether `claim` is of the kind that may take a shortcut. A claim on a register has to meet the live-in list
    /// of each block, and one that waiting lanes must follow has to meet each place where lanes wake.
    #[inline]
    pub fn suit(code: &Code, claim: &Claim) -> bool {
        !code.names.is_register(claim.location)
            && !matches!(code.names.meaning(claim.unit), Meaning::Fixed(_))
            && claim.audience == Audience::Active
            && code.names.lanes(claim.unit) != Lanes::Packed
            && !code.is_exposed(claim)
    }

    /// The farthest dominator of `segment` at whose end `claim` says the same as at the start of `segment`.
    pub fn destination(&self, segment: usize, claim: &Claim) -> Option<usize> {
        if self.code.started_by(segment).is_some_and(|block| self.code.params.awaited(block, claim.unit).is_some()) {
            return None;
        }
        let start = self.nodes[self.graph.rank(Block::new(segment)).filter(|&rank| rank > 0)?];
        let is_hosted = matches!(self.code.names.meaning(claim.location), Meaning::Slot(Slot::Hosted { .. }));
        // No name of the claim is written at a rank strictly between these two.
        let (mut below, mut above) = (0, u32::MAX);
        for name in [claim.location, claim.unit].into_iter().chain(is_hosted.then_some(Name::SWAP)) {
            let (earlier, later) =
                self.writes.split_at(self.writes.partition_point(|&write| write <= (name, start.parent)));
            below = earlier.last().filter(|write| write.0 == name).map_or(below, |write| below.max(write.1));
            above = later.first().filter(|write| write.0 == name).map_or(above, |write| above.min(write.1));
        }
        if start.reach >= above {
            return None;
        }
        let mut rank = start.parent;
        while rank > below {
            let node = self.nodes[rank as usize];
            if node.leap >= below && node.leap_reach < above {
                rank = node.leap;
            } else if node.parent >= below && node.reach < above {
                rank = node.parent;
            } else {
                break;
            }
        }
        Some(self.graph.reverse_postorder()[rank as usize].index())
    }
}

fn writes(code: &Code, graph: &Graph) -> Vec<(Name, u32)> {
    let mut writes = Vec::new();
    for (segment, rank) in graph.reverse_postorder().iter().zip(0..) {
        for step in &code.steps[code.segments[segment.index()].steps.clone()] {
            match step {
                Step::Write(write) => {
                    let sides = write.location.iter().chain(&write.unit);
                    let sides = sides.filter(|side| {
                        side.first != Name::SWAP && !matches!(code.names.meaning(side.first), Meaning::Register(_))
                    });
                    writes.extend(
                        sides.flat_map(|side| (0..write.len).map(move |offset| (side.first.plus(offset), rank))),
                    );
                }
                Step::Clobber { registers, .. } if code.hosts.iter().any(|&host| registers.contains(host)) => {
                    writes.push((Name::SWAP, rank));
                }
                Step::Clobber { .. } | Step::Read(_) => {}
            }
        }
    }
    let start = |block: Block| graph.rank(Block::new(code.block_starts[block.index()]));
    writes.extend(code.params.writes().filter_map(|(block, unit)| Some((unit, start(block)? as u32))));
    writes.sort_unstable();
    writes.dedup();
    writes
}

fn tree(graph: &Graph) -> Vec<Node> {
    let (order, dominators) = (graph.reverse_postorder(), Dominators::of(graph));
    let rank = |segment: Block| graph.rank(segment).map(|rank| rank as u32);
    let last_predecessor = |at: u32| graph.predecessors(order[at as usize]).iter().filter_map(|&from| rank(from)).max();
    let mut nodes: Vec<_> = (order.iter())
        .map(|&segment| Node { parent: dominators.immediate(segment).and_then(rank).unwrap_or(0), ..Node::default() })
        .collect();

    // Going down the ranks, `ends` cuts the ranks seen so far into the shortest ranges that no edge enters from a
    // higher rank. A path back from a segment cannot rise above the range that holds its predecessors.
    let mut by_parent: Vec<u32> = (1..order.len() as u32).collect();
    by_parent.sort_unstable_by_key(|&child| nodes[child as usize].parent);
    let mut ends: Vec<u32> = Vec::new();
    for lowest in (1..order.len() as u32).rev() {
        let mut end = lowest;
        while end < last_predecessor(lowest).unwrap_or(0)
            && let Some(further) = ends.pop()
        {
            end = further;
        }
        ends.push(end);
        while let Some(child) = by_parent.pop_if(|child| nodes[*child as usize].parent == lowest - 1) {
            let last = last_predecessor(child).unwrap_or(0);
            nodes[child as usize].reach =
                if last < lowest { last } else { ends[ends.partition_point(|&end| end >= last) - 1] };
        }
    }

    for rank in 1..nodes.len() {
        let (node, parent) = (nodes[rank], nodes[nodes[rank].parent as usize]);
        let (next, own_reach) = (nodes[parent.leap as usize], node.reach.max(rank as u32));
        let (leap, leap_reach) = if parent.depth - next.depth == next.depth - nodes[next.leap as usize].depth {
            (next.leap, own_reach.max(parent.leap_reach).max(next.leap_reach))
        } else {
            (node.parent, own_reach)
        };
        nodes[rank] = Node { depth: parent.depth + 1, leap, leap_reach, ..node };
    }
    nodes
}
