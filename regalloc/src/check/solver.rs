//! Carries claims backwards from segment to segment until none is new.

use super::claims::{Audience, Claim};
use super::error::{Checked, Site};
use super::names::{Meaning, Name};
use super::steps::{Code, Step};
use super::transfer::{LossKind, Transfer};
use super::waiting::{NEVER_ON, Paths, WaitId};
use crate::files::Run;
use gpu_flow::{Block, EntityRef};
use gpu_targets::Lanes;
use std::collections::BinaryHeap;

struct Solver<'c> {
    code: &'c Code<'c>,
    paths: &'c Paths,
    live_in: Option<&'c [(Block, Run)]>,
    transfer: Transfer<'c>,
    /// For each segment, the claims that have come to its end and not yet through it.
    pending: Vec<Vec<Claim>>,
    /// For each segment that heads a cycle, the claims that have come to its start.
    passed: Vec<Vec<Claim>>,
    /// The ranks of the segments with something to do, the last in the order first.
    worklist: BinaryHeap<usize>,
    is_queued: Vec<bool>,
    /// For each register, the last block that lists it as live.
    listed_by: Vec<Option<Block>>,
}

/// Without `live_in`, every register counts as live.
pub(super) fn solve(code: &Code, paths: &Paths, live_in: Option<&[(Block, Run)]>) -> Checked {
    let (order, count) = (paths.graph.reverse_postorder(), code.segments.len());
    let mut solver = Solver {
        code,
        paths,
        live_in,
        transfer: Transfer::new(code, paths),
        pending: vec![Vec::new(); count],
        passed: vec![Vec::new(); count],
        worklist: (0..order.len()).collect(),
        is_queued: vec![true; count],
        listed_by: vec![None; code.names.len()],
    };
    let (mut is_visited, mut claims) = (vec![false; count], Vec::new());
    while let Some(rank) = solver.worklist.pop() {
        let segment = order[rank].index();
        solver.is_queued[segment] = false;
        solver.walk(segment, !std::mem::replace(&mut is_visited[segment], true))?;
        claims.clear();
        solver.transfer.claims.drain(&mut claims);
        solver.enter_block(segment, &mut claims)?;
        solver.keep_new(segment, &mut claims);
        solver.pass_on(segment, &mut claims);
    }
    Ok(())
}

impl Solver<'_> {
    /// Takes the pending claims through `segment`. Its own reads make theirs on the first visit.
    fn walk(&mut self, segment: usize, is_first_visit: bool) -> Checked {
        for claim in std::mem::take(&mut self.pending[segment]) {
            self.transfer.claims.insert(claim);
        }
        for index in self.code.segments[segment].steps.clone().rev() {
            match &self.code.steps[index] {
                Step::Read(read) if is_first_visit => self.transfer.read(index, read, &self.paths.nodes[segment].open),
                Step::Read(_) => {}
                Step::Write(write) => self.transfer.write(write)?,
                &Step::Clobber { registers, whole_wave, call } => {
                    self.transfer.clobber(registers, whole_wave, Site::Inst(call))?;
                }
            }
        }
        Ok(())
    }

    /// Holds `claims` against the live-in list and the entry, if `segment` starts a block.
    fn enter_block(&mut self, segment: usize, claims: &mut Vec<Claim>) -> Checked {
        let (names, block) = (&self.code.names, self.code.segments[segment].block);
        if self.code.block_starts[block.index()] != segment {
            return Ok(());
        }
        self.hold_at_entry(block, claims)?;
        let Some(live_in) = self.live_in else { return Ok(()) };
        let own =
            live_in[live_in.partition_point(|entry| entry.0 < block)..].iter().take_while(|entry| entry.0 == block);
        for reg in own.flat_map(|entry| entry.1.iter()) {
            self.listed_by[names.register(reg).index()] = Some(block);
        }
        let (site, mut index) = (Site::Block(block), 0);
        while let Some(&claim) = claims.get(index) {
            let is_missing = self.listed_by[claim.location.index()] != Some(block)
                && claim.audience == Audience::Active
                && matches!(names.meaning(claim.location), Meaning::Register(_))
                && !self.transfer.is_whole_wave(claim.location);
            if is_missing {
                self.transfer.lose(claims.swap_remove(index), LossKind::NotLiveIn, site)?;
            } else {
                index += 1;
            }
        }
        self.transfer.claims.drain(claims);
        self.hold_at_entry(block, claims)
    }

    /// At the entry a value is undefined, and a fixed unit is in its register.
    fn hold_at_entry(&self, block: Block, claims: &[Claim]) -> Checked {
        let names = &self.code.names;
        let is_false = |claim: &&Claim| match names.meaning(claim.unit) {
            _ if claim.audience != Audience::Active => false,
            Meaning::Fixed(reg) => claim.location != names.register(reg) || claim.byte != 0,
            Meaning::Constant(_) => true,
            _ => false,
        };
        match (block == Block::ENTRY).then(|| claims.iter().find(is_false)).flatten() {
            Some(&claim) => Err(self.transfer.refute(claim, LossKind::NeverSet, Site::Block(block))),
            None => Ok(()),
        }
    }

    /// Drops the claims that have been round a cycle, which ends the search.
    fn keep_new(&mut self, segment: usize, claims: &mut Vec<Claim>) {
        if self.paths.nodes[segment].heads_cycle {
            let (set, passed) = (&mut self.transfer.claims, &mut self.passed[segment]);
            for claim in passed.drain(..) {
                set.insert(claim);
            }
            claims.retain_mut(|claim| {
                claim.bytes = set.insert(*claim);
                claim.bytes != 0
            });
            set.drain(passed);
        }
    }

    /// Sends the claims at the start of `segment` to wherever their lanes were before.
    fn pass_on(&mut self, segment: usize, claims: &mut Vec<Claim>) {
        let (names, paths) = (&self.code.names, self.paths);
        let count = claims.len();
        for &id in &paths.nodes[segment].wakes {
            let wait = &paths.waits[id as usize];
            for index in 0..count {
                let claim = claims[index];
                if claim.audience != Audience::Active || names.lanes(claim.unit) != wait.lanes {
                    continue;
                }
                if wait.lanes == Lanes::Packed || self.transfer.is_whole_wave(claim.location) {
                    claims.push(Claim { audience: Audience::Waiting(id), ..claim });
                } else {
                    (0..wait.parks.len()).for_each(|park| self.unpark(claim, id, park));
                }
            }
        }
        for &from in paths.graph.predecessors(Block::new(segment)) {
            if !paths.graph.is_reachable(from) {
                continue;
            }
            let (from, node) = (from.index(), &paths.nodes[from.index()]);
            let is_laneless = node.laneless.contains(&segment);
            for &claim in claims.iter() {
                let goes_on = match claim.audience {
                    Audience::Active => !(is_laneless && names.lanes(claim.unit) == Lanes::Packed),
                    Audience::Waiting(id) | Audience::Seen(id) => {
                        if node.parks.contains(&id) {
                            let parks = &paths.waits[id as usize].parks;
                            self.unpark(claim, id, parks.partition_point(|park| park.0 < from));
                        }
                        id == NEVER_ON || node.open.binary_search(&id).is_ok()
                    }
                };
                if goes_on {
                    self.send(claim, from);
                }
            }
        }
    }

    /// Sends `claim` to a place where its lanes were still running before the wait `id`.
    #[inline]
    fn unpark(&mut self, mut claim: Claim, id: WaitId, park: usize) {
        claim.audience = Audience::Active;
        if claim.location != Name::NOWHERE || claim.history.wait.is_none() {
            claim.history.wait = Some((id, park as u32));
        }
        self.send(claim, self.paths.waits[id as usize].parks[park].0);
    }

    #[inline]
    fn send(&mut self, claim: Claim, to: usize) {
        self.pending[to].push(claim);
        if !std::mem::replace(&mut self.is_queued[to], true) {
            self.worklist.extend(self.paths.graph.rank(Block::new(to)));
        }
    }
}
