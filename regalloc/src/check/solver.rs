//! Carries claims backwards from segment to segment until none is new.

use super::claims::{Audience, Claim, NEVER_ON, WaitId};
use super::error::{Checked, Site};
use super::names::{Meaning, Name};
use super::shortcuts::Shortcuts;
use super::steps::{Code, Step};
use super::transfer::{LossKind, Transfer};
use super::waiting::{Paths, Wait};
use crate::files::{Reg, Run};
use crate::function::Freedom;
use gpu_flow::{Block, Direction, EntityRef, Worklist, with_room};
use gpu_targets::Lanes;
use hashbrown::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};

/// How many claims a list has room for at first.
const LIST_ROOM: usize = 32;

struct Solver<'c> {
    code: &'c Code<'c>,
    paths: &'c Paths,
    live_in: Option<&'c [(Block, Run)]>,
    transfer: Transfer<'c>,
    /// For each segment, the claims that have come to its end and not yet through it.
    pending: Vec<Vec<Claim>>,
    /// Lists of pending claims that have been emptied, for other segments to fill.
    spare: Vec<Vec<Claim>>,
    /// The bytes of the claims that have come to the start of a segment before, where that is recorded.
    passed: HashMap<(u32, Name, Name, u8, Audience, bool), u32>,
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
        spare: with_room(8),
        passed: HashMap::new(),
        shortcuts: None,
        worklist: Worklist::default(),
        listed_by: vec![None; code.names.len()],
    };
    solver.worklist.reset(order.len(), Direction::Backward);
    (0..order.len()).for_each(|rank| solver.worklist.push(rank));
    let (mut is_visited, mut claims) = (vec![false; count], with_room(LIST_ROOM));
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
        let mut pending = std::mem::take(&mut self.pending[segment]);
        for claim in pending.drain(..) {
            self.transfer.claims.insert(claim);
        }
        if pending.capacity() > 0 {
            self.spare.push(pending);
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
        let (names, Some(block)) = (&self.code.names, self.code.started_by(segment)) else { return Ok(()) };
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
                let key = (segment as u32, claim.location, claim.unit, claim.byte, claim.audience, claim.is_for_copy);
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
                    (0..wait.parks.len()).for_each(|park| self.unpark(claim, (id, park), &[segment]));
                }
            }
        }
        let receiver = self.code.started_by(segment).filter(|_| !self.code.params.is_empty());
        if let Some(block) = receiver {
            self.receive_while_waiting(block, claims);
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
                            let Wait { parks, wakes, .. } = &paths.waits[id as usize];
                            // A read that sees the lanes finds them as they were when they stopped.
                            let wakes = if claim.audience == Audience::Seen(id) { &[] } else { &wakes[..] };
                            self.unpark(claim, (id, parks.partition_point(|park| park.0 < from)), wakes);
                        }
                        id == NEVER_ON || node.open.binary_search(&id).is_ok()
                    }
                };
                match receiver.filter(|_| claim.audience == Audience::Active) {
                    _ if !goes_on => {}
                    None => self.send(claim, from),
                    Some(block) => {
                        let sources = self.code.params.sources((self.code.segments[from].block, block), claim.unit);
                        sources.into_iter().for_each(|unit| self.send(self.on_argument(claim, unit), from));
                    }
                }
            }
        }
    }

    /// `claim`, which is on a parameter or on a unit that an edge leaves alone, as one on the `argument` of that edge.
    #[inline]
    fn on_argument(&self, claim: Claim, argument: Name) -> Claim {
        let stays = |unit: Name| {
            matches!(
                self.code.names.meaning(unit),
                Meaning::Unit { freedom: Freedom::Stationary | Freedom::Pinned(_), .. }
            )
        };
        let is_for_copy = claim.is_for_copy || (argument != claim.unit && stays(argument) && !stays(claim.unit));
        Claim { unit: argument, is_for_copy, ..claim }
    }

    /// Takes the claims about lanes that are off back over the start of `block`, where its parameters are written.
    /// That is a masked write, except in the lanes that have been waiting to come here.
    fn receive_while_waiting(&self, block: Block, claims: &mut Vec<Claim>) {
        let start = self.code.block_starts[block.index()];
        let comes_here = |park: &(usize, Site)| {
            self.paths
                .skipped_edges
                .get(&park.0)
                .is_some_and(|edges| edges.binary_search_by_key(&start, |edge| edge.0).is_ok())
        };
        claims.retain_mut(|claim| {
            match (claim.audience, self.code.params.awaited(block, claim.unit)) {
                (Audience::Seen(_), Some(_)) => return false,
                (Audience::Waiting(id), Some(awaited))
                    if self.paths.waits[id as usize].parks.iter().any(comes_here) =>
                {
                    claim.unit = awaited;
                }
                _ => {}
            }
            true
        });
    }

    /// Sends `claim` to a place where its lanes were still running before the wait `id`. If it is about them as they
    /// are at one of `wakes`, it also goes back over the edges that they take to get there.
    #[inline]
    fn unpark(&mut self, mut claim: Claim, (id, park): (WaitId, usize), wakes: &[usize]) {
        claim.audience = Audience::Active;
        if claim.location != Name::NOWHERE || claim.history.wait.is_none() {
            claim.history.wait = Some((id, park as u32));
        }
        let park = self.paths.waits[id as usize].parks[park].0;
        match self.code.params.own_unit(claim.unit).filter(|_| !wakes.is_empty()) {
            None => self.send(claim, park),
            Some(param) => self
                .arguments_at(park, param, wakes)
                .into_iter()
                .for_each(|unit| self.send(self.on_argument(claim, unit), park)),
        }
    }

    /// The units that lanes which stop at `park` may bring to `param` by the time that they run again at `wakes`.
    fn arguments_at(&self, park: usize, param: Name, wakes: &[usize]) -> SmallVec<[Name; 4]> {
        let (code, edges) = (self.code, self.paths.skipped_edges.get(&park).map_or(&[][..], Vec::as_slice));
        let mut stack: SmallVec<[_; 8]> = wakes.iter().map(|&wake| (wake, param)).collect();
        let (mut seen, mut arguments) = (HashSet::new(), SmallVec::new());
        while let Some((to, unit)) = stack.pop() {
            for &(_, from) in edges[edges.partition_point(|edge| edge.0 < to)..].iter().take_while(|edge| edge.0 == to)
            {
                let sources = match code.started_by(to) {
                    Some(block) => code.params.sources((code.segments[from].block, block), unit),
                    None => smallvec![unit],
                };
                for source in sources.into_iter().filter(|&source| seen.insert((from, source))) {
                    stack.push((from, source));
                    arguments.extend((from == park + 1).then_some(source));
                }
            }
        }
        arguments
    }

    #[inline]
    fn send(&mut self, claim: Claim, to: usize) {
        let pending = &mut self.pending[to];
        if pending.capacity() == 0 {
            *pending = self.spare.pop().unwrap_or_else(|| with_room(LIST_ROOM));
        }
        pending.push(claim);
        if let Some(rank) = self.paths.graph.rank(Block::new(to)) {
            self.worklist.push(rank);
        }
    }
}
