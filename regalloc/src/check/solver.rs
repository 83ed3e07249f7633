//! Carries claims backwards from segment to segment until none is new.

use super::claims::{Audience, Claim, NEVER_ON, WaitId};
use super::error::{Checked, Site};
use super::names::{Meaning, Name};
use super::shortcuts::Shortcuts;
use super::steps::{Code, Step};
use super::transfer::{LossKind, Transfer};
use super::waiting::Paths;
use crate::files::{Reg, Run};
use gpu_flow::{Block, Direction, EntityRef, Worklist};
use gpu_targets::Lanes;
use hashbrown::HashMap;

struct Solver<'c> {
    code: &'c Code<'c>,
    paths: &'c Paths,
    live_in: Option<&'c [(Block, Run)]>,
    transfer: Transfer<'c>,
    /// For each segment, the claims that have come to its end and not yet through it.
    pending: Vec<Vec<Claim>>,
    /// The bytes of the claims that have come to the start of a segment before, where that is recorded.
    passed: HashMap<(u32, Name, Name, u8, Audience), u32>,
    /// Made when the first claim could use them.
    shortcuts: Option<Shortcuts<'c>>,
    /// The ranks of the segments with something to do.
    worklist: Worklist,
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
        passed: HashMap::new(),
        shortcuts: None,
        worklist: Worklist::default(),
        listed_by: vec![None; code.names.len()],
    };
    solver.worklist.reset(order.len(), Direction::Backward);
    (0..order.len()).for_each(|rank| solver.worklist.push(rank));
    let (mut is_visited, mut claims) = (vec![false; count], Vec::new());
    while let Some(rank) = solver.worklist.pop() {
        let segment = order[rank].index();
        let is_first_visit = !std::mem::replace(&mut is_visited[segment], true);
        solver.walk(segment, is_first_visit)?;
        claims.clear();
        solver.transfer.claims.drain(&mut claims);
        solver.enter_block(segment, &mut claims)?;
        solver.keep_new(segment, is_first_visit, &mut claims);
        solver.take_shortcuts(segment, &mut claims)?;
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
                && matches!(names.meaning(claim.location), Meaning::Register(reg) if self.is_in_budget(reg))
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

    /// Only the function itself can name a register past the budget. It is as good as reserved, and in no list.
    fn is_in_budget(&self, reg: Reg) -> bool {
        reg.index < self.code.budget[reg.file.index()]
    }

    /// At the entry a value is undefined, and a fixed unit is in its register.
    fn hold_at_entry(&self, block: Block, claims: &[Claim]) -> Checked {
        let names = &self.code.names;
        let is_false = |claim: &&Claim| match names.meaning(claim.unit) {
            Meaning::Callers(reg) => claim.location != names.register(reg),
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

    /// Drops the claims that have been here before. At the head of a cycle that ends the search. At a branch it keeps
    /// a claim that comes round an outer loop from crossing the inner ones again.
    fn keep_new(&mut self, segment: usize, is_first_visit: bool, claims: &mut Vec<Claim>) {
        let branches = || self.paths.graph.successors(Block::new(segment)).len() > 1;
        if self.paths.nodes[segment].heads_cycle || (!is_first_visit && branches()) {
            claims.retain_mut(|claim| {
                let key = (segment as u32, claim.location, claim.unit, claim.byte, claim.audience);
                let known = self.passed.entry(key).or_default();
                (claim.bytes, *known) = (claim.bytes & !*known, claim.bytes | *known);
                claim.bytes != 0
            });
        }
    }

    /// Sends on, and takes out of `claims`, those that can go straight to a dominator of `segment`.
    fn take_shortcuts(&mut self, segment: usize, claims: &mut Vec<Claim>) -> Checked {
        if segment == 0 || !claims.iter().any(|claim| Shortcuts::suit(self.code, claim)) {
            return Ok(());
        }
        let shortcuts = self.shortcuts.take().map_or_else(|| Shortcuts::of(self.code, self.paths), Ok)?;
        claims.retain(|claim| {
            let destination =
                Shortcuts::suit(self.code, claim).then(|| shortcuts.destination(segment, claim)).flatten();
            destination.inspect(|&to| self.send(*claim, to)).is_none()
        });
        self.shortcuts = Some(shortcuts);
        Ok(())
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
                if wait.lanes == Lanes::Packed || self.code.is_exposed(&claim) {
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
        if let Some(rank) = self.paths.graph.rank(Block::new(to)) {
            self.worklist.push(rank);
        }
    }
}
