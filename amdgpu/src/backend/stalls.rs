//! Moves independent instructions up to where an `s_nop` or an `s_delay_alu` would otherwise go.
//!
//! The scheduler has spaced the instructions out before allocation. Since then copies have come and gone, and pairs have
//! drawn others together. This step only mends the places at which an ALU instruction would now wait for another.

use gpu_flow::{Block, EntityRef, Inst};
use gpu_isa::{Description, Flags, Isa, Unit};
use gpu_targets::Target;
use gpu_wait_states::Spacing;

use super::cursor::describe;
use super::footprint::{Footprint, Registers};
use crate::code::ReorderCode;

/// How many instructions one may move up past.
const REACH: usize = 16;

/// No result is taken to need this many cycles.
const HORIZON: usize = 16;

/// Reorders the ALU instructions of `code`, which has been [paired](super::pair) and has no waits yet.
pub fn fill_stalls(code: &mut impl ReorderCode, target: &Target) {
    let spacing = Spacing::of(target);
    let Some(isa) = Isa::of(target).filter(|_| spacing != Spacing::default()) else { return };
    let mut nodes = Vec::new();
    for block in code.blocks() {
        let insts = code.block_insts(block);
        let reads_across_lanes = |inst| describe(code, isa, inst).is_some_and(is_cross_lane);
        let only_lanes_matter = !spacing.has_delays && spacing.scalar_result == 0;
        if insts.len() < 3 || (only_lanes_matter && !insts.iter().any(reads_across_lanes)) {
            continue;
        }
        nodes.clear();
        nodes.extend(
            insts.iter().map(|inst| Node::new(describe(code, isa, inst), Footprint::of(code, isa, inst), spacing)),
        );
        fill_block(code, block, &mut nodes, spacing);
    }
    code.commit();
}

fn is_cross_lane(description: Description) -> bool {
    description.has(Flags::DPP | Flags::READS_INACTIVE_LANES)
}

struct Node {
    footprint: Footprint,
    unit: Unit,
    is_cross_lane: bool,
    /// How many instructions must follow it before its vector results, and its scalar ones, are read.
    distances: [u8; 2],
    has_moved: bool,
}

impl Node {
    #[inline]
    fn new(description: Option<Description>, footprint: Footprint, spacing: Spacing) -> Self {
        let unit = description.map_or(Unit::None, Description::unit);
        let distances = match unit {
            Unit::Salu | Unit::Valu | Unit::Transcendental if spacing.has_delays => {
                let latency = description.and_then(Description::latency).unwrap_or(1);
                [latency.clamp(1, HORIZON as u16 - 1) as u8 - 1; 2]
            }
            Unit::Valu => [0, spacing.scalar_result],
            Unit::Transcendental => [spacing.transcendental_result, 0],
            _ => [0; 2],
        };
        Self { footprint, unit, is_cross_lane: description.is_some_and(is_cross_lane), distances, has_moved: false }
    }

    #[inline]
    fn is_alu(&self) -> bool {
        matches!(self.unit, Unit::Salu | Unit::Valu | Unit::Transcendental)
    }
}

fn fill_block(code: &mut impl ReorderCode, block: Block, nodes: &mut [Node], spacing: Spacing) {
    let (start, mut wave) = (code.block_insts(block).start.index(), Wave { spacing, ..Wave::default() });
    for index in 0..nodes.len() {
        if nodes[index].has_moved {
            continue;
        }
        while wave.stalls(&nodes[index])
            && let Some(distance) = wave.filler(&nodes[index..])
        {
            let [before, filler] = [index, index + distance].map(|index| Inst::new(start + index));
            code.insert_again(block, before, filler);
            code.remove(filler);
            nodes[index + distance].has_moved = true;
            wave.issue(&nodes[index + distance]);
        }
        while wave.stalls(&nodes[index]) {
            wave.tick();
        }
        wave.issue(&nodes[index]);
    }
}

/// What a wavefront is waiting for at some point of a block.
#[derive(Default)]
struct Wave {
    spacing: Spacing,
    cycle: usize,
    /// The registers that are not ready, and for each coming cycle those that are ready from then on.
    pending: Registers,
    due: [Registers; HORIZON],
    /// The vector results of the last two instructions, the later first.
    fresh: [u128; 2],
    /// The results and the sources of memory and matrix instructions, until they are next used. An instruction that needs
    /// those may wait for long, and so is never moved up.
    arriving: Registers,
    held: Registers,
}

impl Wave {
    #[inline]
    fn stalls(&self, node: &Node) -> bool {
        let reads = node.footprint.reads;
        let is_fresh = || self.fresh.iter().take(self.spacing.across_lanes.into()).any(|it| it & reads.vector != 0);
        let is_reader = node.is_alu() && (node.unit != Unit::Salu || self.spacing.has_delays);
        (is_reader && self.pending.meets(reads)) || (node.is_cross_lane && node.unit != Unit::Lds && is_fresh())
    }

    /// The place among `nodes` of one that can go before the first, and need not wait.
    fn filler(&self, nodes: &[Node]) -> Option<usize> {
        let mut passed = Footprint::default();
        for (distance, node) in nodes.iter().enumerate().take(REACH).filter(|(_, node)| !node.has_moved) {
            let Footprint { reads, writes, is_barrier, .. } = node.footprint;
            if is_barrier {
                return None;
            }
            let may_wait = || self.arriving.meets(reads) || self.arriving.meets(writes) || self.held.meets(writes);
            if node.is_alu() && !node.footprint.conflicts_with(&passed) && !self.stalls(node) && !may_wait() {
                return Some(distance);
            }
            passed.add(&node.footprint);
        }
        None
    }

    #[inline]
    fn tick(&mut self) {
        self.cycle += 1;
        self.pending.remove(std::mem::take(&mut self.due[self.cycle % HORIZON]));
        self.fresh = [0, self.fresh[0]];
    }

    #[inline]
    fn issue(&mut self, node: &Node) {
        let Footprint { reads, writes, .. } = node.footprint;
        self.tick();
        if !node.is_alu() {
            self.arriving.remove(reads);
            self.arriving.add(writes);
            self.held.vector |= reads.vector;
            return;
        }
        self.arriving.remove(reads);
        self.arriving.remove(writes);
        self.held.remove(writes);
        self.fresh[0] = writes.vector;
        let parts = [Registers { scalar: 0, ..writes }, Registers { vector: 0, ..writes }];
        for (part, distance) in parts.into_iter().zip(node.distances).filter(|it| it.1 > 0) {
            self.pending.add(part);
            self.due[(self.cycle + usize::from(distance)) % HORIZON].add(part);
        }
    }
}
