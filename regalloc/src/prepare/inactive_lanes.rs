//! Keeps what the switched-off lanes of [private](gpu_targets::Lanes::Private) registers hold.
//!
//! Most instructions touch active lanes only. Each lane then behaves as a lone thread, and a register whose value
//! only waiting lanes need may be reused by the others. Two kinds of instruction break that:
//!
//! - One that *writes* inactive lanes, such as an MFMA, destroys what waiting lanes keep in its result's registers.
//!   In a divergent region with such a write, the values of the waiting lanes must therefore count as live.
//! - One that *reads* inactive lanes, such as `v_readlane`, misses what a masked move or reload left behind.
//!
//! Either way some values must keep all their lanes while part of the wavefront is off. The [`LanePolicy`] says how.

use crate::analysis::layout::Layout;
use crate::analysis::liveness::{ChunkSet, Liveness};
use crate::collections::table::Table;
use crate::collections::union_find::UnionFind;
use crate::ir::program::{Program, Ref, RefFlags, Var};
use gpu_flow::{Block, EntityRef};

/// How a value keeps its inactive lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LanePolicy {
    /// It stays in one register for the whole function. That costs no instruction, but may leave no allocation.
    HoldInPlace,
    /// As `HoldInPlace` for reads. The few results that are written in all lanes are [kept apart](super::kept_apart).
    KeepApart,
    /// It may move and spill, since every edit in the regions concerned runs with all lanes on.
    WholeWaveEdits,
}

/// What the later phases must do for the inactive lanes.
#[derive(Debug, Default)]
pub struct Protection {
    /// Pairs of a block and of a block at which lanes wait meanwhile. What those lanes need is live in the first.
    pub waiting: Vec<(Block, Block)>,
    /// For each block, whether its edits run with all lanes on. It is empty if no block's do.
    pub whole_wave_blocks: Vec<bool>,
    /// The variables that must stay in one place.
    pub held: Vec<Var>,
}

/// What `policy` needs in `program`, whose `liveness` follows single lanes.
pub fn protect(program: &Program, layout: &Layout, liveness: &Liveness, policy: LanePolicy) -> Protection {
    let reaches_other_lanes = |r: &&Ref| r.flags.has(RefFlags::ALL_LANES) || r.flags.has(RefFlags::CROSS_LANE);
    let mut found = Vec::new();
    for block in layout.blocks() {
        let refs = program.refs_in(program.positions(block)).iter().filter(reaches_other_lanes);
        found.extend(refs.map(|r| (block.as_u32(), r)));
    }
    // For each block, its references that reach other lanes.
    let refs = Table::of(layout.num_blocks(), &found);
    let mut written_in_all_lanes = vec![false; program.vars.len()];
    for r in refs.items().iter().filter(|r| r.flags.has(RefFlags::ALL_LANES)) {
        written_in_all_lanes[r.var.index()] |= r.writes != 0;
    }
    let mut exposed = read_in_lanes_never_on(refs.items(), &written_in_all_lanes);
    let everywhere = !exposed.is_empty();
    let regions = Regions::of(&refs, layout, liveness, &written_in_all_lanes, &mut exposed);
    match policy {
        LanePolicy::HoldInPlace => hold_in_place(layout, liveness, &regions, exposed),
        LanePolicy::KeepApart => Protection { held: exposed, ..Protection::default() },
        LanePolicy::WholeWaveEdits => regions.whole_wave(layout, everywhere),
    }
}

/// The variables that an instruction writes in all lanes and another reads across lanes, as when `v_writelane` and
/// `v_readlane` use a register as storage. Even lanes that were never switched on then hold something.
///
/// A reader that itself ignores the mask does not count. That is a matrix instruction, whose other sources come
/// from masked instructions, so that it computes nothing of use in a wavefront that started with lanes off.
fn read_in_lanes_never_on(refs: &[&Ref], written_in_all_lanes: &[bool]) -> Vec<Var> {
    let sees_them = |r: &&&Ref| r.flags.has(RefFlags::CROSS_LANE) && !r.flags.has(RefFlags::ALL_LANES);
    refs.iter().filter(sees_them).map(|r| r.var).filter(|var| written_in_all_lanes[var.index()]).collect()
}

/// What the instructions of a divergent region do with the lanes that wait.
#[derive(Clone, Copy, Default)]
struct Contact {
    reads: bool,
    writes: bool,
}

/// For each entry of [`Layout::parks`], what its region does with the lanes that it parks.
struct Regions(Vec<Contact>);

impl Regions {
    /// Also appends to `exposed` the variables whose waiting lanes are read.
    fn of(
        refs: &Table<&Ref>,
        layout: &Layout,
        liveness: &Liveness,
        written_in_all_lanes: &[bool],
        exposed: &mut Vec<Var>,
    ) -> Self {
        let (mut contacts, mut parked) = (Vec::new(), ChunkSet::new(liveness.chunks()));
        let mut is_exposed = vec![false; written_in_all_lanes.len()];
        layout.for_each_region(|from, _, blocks| {
            // The parked lanes have a value only if it is live where they stop running.
            parked.clear();
            layout.graph.successors(from).iter().for_each(|&next| parked.add_all(liveness.live_in(next)));
            let mut contact = Contact::default();
            for r in blocks.iter().flat_map(|&block| refs.row(block.index())) {
                contact.writes |= r.flags.has(RefFlags::ALL_LANES) && r.writes != 0;
                let has_parked_lanes = || liveness.chunk_of(r.var, r.reads).is_some_and(|units| parked.meets(units));
                if r.flags.has(RefFlags::CROSS_LANE) && (written_in_all_lanes[r.var.index()] || has_parked_lanes()) {
                    (contact.reads, is_exposed[r.var.index()]) = (true, true);
                }
            }
            contacts.push(contact);
        });
        exposed.extend((0..is_exposed.len()).filter(|&index| is_exposed[index]).map(Var::new));
        Self(contacts)
    }

    /// Gives whole-wave edits to each region that touches waiting lanes, or to all blocks with `everywhere`.
    ///
    /// Such an edit is itself a write of inactive lanes. So a region that shares a block with one of those regions
    /// needs the same treatment, even if its own instructions are all masked.
    fn whole_wave(&self, layout: &Layout, everywhere: bool) -> Protection {
        let (mut overlapping, mut members) = (UnionFind::new(layout.num_blocks()), Vec::new());
        layout.for_each_region(|_, _, blocks| {
            blocks.iter().for_each(|block| overlapping.unite(block.as_u32(), blocks[0].as_u32()));
            members.push(blocks.first().copied());
        });
        let mut is_touched = vec![everywhere; layout.num_blocks()];
        for (member, contact) in members.iter().zip(&self.0) {
            if let Some(block) = member.filter(|_| contact.reads || contact.writes) {
                is_touched[overlapping.find(block.as_u32()) as usize] = true;
            }
        }
        let whole_wave_blocks: Vec<bool> =
            (0..layout.num_blocks() as u32).map(|block| is_touched[overlapping.find(block) as usize]).collect();
        let mut waiting = Vec::new();
        layout.for_each_region(|_, at, blocks| {
            waiting.extend(blocks.iter().filter(|block| whole_wave_blocks[block.index()]).map(|&block| (block, at)));
        });
        Protection { waiting, whole_wave_blocks, held: Vec::new() }
    }
}

/// Holds the `exposed` variables in place, and with them all that waiting lanes need where a write can reach them.
fn hold_in_place(layout: &Layout, liveness: &Liveness, regions: &Regions, mut exposed: Vec<Var>) -> Protection {
    let mut protection = Protection::default();
    if regions.0.iter().any(|contact| contact.writes) {
        let mut contacts = regions.0.iter();
        layout.for_each_region(|_, at, blocks| {
            if contacts.next().is_some_and(|contact| contact.writes) {
                protection.waiting.extend(blocks.iter().map(|&block| (block, at)));
                exposed.extend(liveness.vars_into(at).map(|(var, _)| var));
            }
        });
    }
    Protection { held: exposed, ..protection }
}
