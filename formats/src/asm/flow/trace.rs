//! Follows jumps and calls through registers, by running the analysis of values while the edges are being found.
//!
//! A call whose target does not follow the calling convention is a call of a subroutine. It is followed once for each
//! place from which it is called, so its link register has one value, and a jump to that value is its return.

use std::collections::{BTreeMap, BTreeSet};

use gpu_isa::op;
use gpu_targets::waits::Operation;
use hashbrown::HashMap;

use super::leads::{Lead, RETURN_ADDRESS, direct, is_like_a_return};
use crate::asm::addresses::Place;
use crate::asm::listing::{Declared, Listing, StatementFlags};
use crate::asm::values::{BackEdge, Carried, Kind, State, Value, step, value_of};

/// Subroutines may call each other to this depth.
pub(super) const DEEPEST_CALL: u8 = 8;
/// The trace gives up after this many steps for each statement, and some more for small listings.
const STEPS_FOR_EACH: usize = 256;
const SPARE_STEPS: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Traced {
    /// For each jump through a register and each call. One that is missing was not followed.
    pub leads: BTreeMap<usize, Lead>,
    /// The statements that compute an address within a function.
    pub taking_addresses: BTreeSet<usize>,
}

/// `edges` are those of the branches that have a label.
pub(super) fn trace(listing: &Listing<'_>, edges: &[(usize, usize)]) -> Traced {
    let (traced, is_in_subroutine) = Tracer::run(listing, edges, Carried::Everything, &[]);
    // A subroutine may have been taken for a function before its call was seen.
    if is_in_subroutine.contains(&true) {
        return Tracer::run(listing, edges, Carried::Everything, &is_in_subroutine).0;
    }
    traced
}

/// The same at a fraction of the cost, if each of the `computed` jumps and calls turns out to be what a compiler makes:
/// a return, or a call or tail call of a function.
pub(super) fn trace_conventional(
    listing: &Listing<'_>,
    edges: &[(usize, usize)],
    computed: &[usize],
) -> Option<Traced> {
    let (traced, _) = Tracer::run(listing, edges, Carried::NoNumbers, &[]);
    let is_conventional = |at: &usize| {
        traced.leads.get(at).is_some_and(|lead| {
            let stays = !(lead.targets.is_empty() && lead.callees.is_empty() && lead.strays.is_empty());
            !stays && !lead.is_fixed && if lead.is_unknown { is_like_a_return(listing, *at) } else { lead.leaves }
        })
    };
    computed.iter().all(is_conventional).then_some(traced)
}

/// A chain of calls of subroutines, by its place in [`Tracer::calls`]. The empty chain is 0.
type Context = usize;

#[derive(Clone, Copy, Default)]
struct Call {
    caller: Context,
    /// The statement that calls.
    from: usize,
    depth: u8,
}

/// A statement that starts a block, in one context.
struct Node {
    state: State,
    changes: u32,
    generation: u32,
}

struct Tracer<'a, 't> {
    listing: &'a Listing<'t>,
    carried: Carried,
    branches: HashMap<usize, usize>,
    starts_block: Vec<bool>,
    is_visited: Vec<bool>,
    is_in_subroutine: Vec<bool>,
    nodes: BTreeMap<(usize, Context), Node>,
    queue: BTreeSet<(usize, Context)>,
    calls: Vec<Call>,
    contexts: HashMap<(Context, usize), Context>,
    /// The declared functions are traced first. Each later start may be dead code or data, so it has a generation of
    /// its own and does not flow into what is already traced.
    generation: u32,
    steps_left: usize,
    traced: Traced,
}

impl<'a, 't> Tracer<'a, 't> {
    /// Also returns which statements belong to subroutines. No trace starts at one that is known to, by `subroutines`.
    fn run(
        listing: &'a Listing<'t>,
        edges: &[(usize, usize)],
        carried: Carried,
        subroutines: &[bool],
    ) -> (Traced, Vec<bool>) {
        let (count, is_in_subroutine) = (listing.written(), |at| subroutines.get(at) == Some(&true));
        let mut tracer = Self {
            listing,
            carried,
            branches: edges.iter().copied().collect(),
            starts_block: vec![false; count + 1],
            is_visited: vec![false; count],
            is_in_subroutine: vec![false; count],
            nodes: BTreeMap::new(),
            queue: BTreeSet::new(),
            calls: vec![Call::default()],
            contexts: HashMap::new(),
            generation: 0,
            steps_left: STEPS_FOR_EACH * count + SPARE_STEPS,
            traced: Traced::default(),
        };
        edges.iter().for_each(|&(_, to)| tracer.starts_block[to] = true);
        for label in &listing.labels {
            match label.declared {
                Some(Declared::Function) if is_in_subroutine(label.statement) => {}
                Some(_) => tracer.flow(0, (label.statement, 0), State::default()),
                None => {}
            }
        }
        tracer.settle();
        for at in 0..count {
            if !tracer.is_visited[at] && !is_in_subroutine(at) && !listing.is_padding(at) {
                tracer.generation += 1;
                tracer.flow(0, (at, 0), State::default());
                tracer.settle();
            }
        }
        (if tracer.steps_left == 0 { Traced::default() } else { tracer.traced }, tracer.is_in_subroutine)
    }

    fn settle(&mut self) {
        while let Some((start, context)) = self.queue.pop_first().filter(|_| self.steps_left > 0) {
            self.walk(start, context);
        }
    }

    /// Adds `state`, which comes from statement `from`, to a node.
    fn flow(&mut self, from: usize, (to, context): (usize, Context), mut state: State) {
        if to >= self.is_visited.len() {
            return;
        }
        if !std::mem::replace(&mut self.starts_block[to], true) && self.is_visited[to] {
            // The block that held this statement now ends before it, and must flow into it.
            let before = (0..to).rev().find(|&at| self.starts_block[at]).unwrap_or(0);
            self.steps_left = self.steps_left.saturating_sub(to - before);
            self.queue.extend(self.nodes.range((before, 0)..(before + 1, 0)).map(|(key, _)| *key));
        }
        state.leave_block(self.carried);
        let has_changed = match self.nodes.get_mut(&(to, context)) {
            Some(node) => {
                let back_edge = (to <= from).then_some(BackEdge { changes: &mut node.changes, bounds: &[] });
                node.generation == self.generation && node.state.join(&state, back_edge)
            }
            None => self.nodes.insert((to, context), Node { state, changes: 0, generation: self.generation }).is_none(),
        };
        if has_changed {
            self.queue.insert((to, context));
        }
    }

    fn walk(&mut self, start: usize, context: Context) {
        let (listing, mut state) = (self.listing, self.nodes[&(start, context)].state.clone());
        // A node costs more memory than a step costs time.
        self.steps_left = self.steps_left.saturating_sub(32);
        for at in start.. {
            (self.is_visited[at], self.steps_left) = (true, self.steps_left.saturating_sub(1));
            self.is_in_subroutine[at] |= context != 0;
            let statement = &listing.statements[at];
            let goes_on = match statement.operation() {
                Operation::Call => self.call(at, context, &mut state),
                Operation::IndirectJump => self.jump(at, context, &mut state),
                _ => self.advance(at, &mut state),
            };
            if let Some(&to) = statement.is(StatementFlags::ENDS_BLOCK).then(|| self.branches.get(&at)).flatten() {
                state.leave_block(self.carried);
                self.flow(at, (to, context), state.along(statement, true));
                state = state.along(statement, false);
            }
            if !goes_on || !listing.runs_into(at + 1) {
                return;
            }
            if self.starts_block[at + 1] {
                return self.flow(at, (at + 1, context), state);
            }
        }
    }

    fn advance(&mut self, at: usize, state: &mut State) -> bool {
        let listing = self.listing;
        step(listing, at, state);
        if matches!(listing.statements[at].opcode(), Some(op::S_ADD_U32 | op::S_SUB_U32 | op::S_ADD_U64))
            && let Some(value) = listing.result(at).and_then(|result| state.register(result, 0))
        {
            let is_within = |&member: &i64| match listing.place(member as u64) {
                Place::Statement(to) => listing.declared(to).is_none(),
                place => matches!(place, Place::Inside(_)),
            };
            if value.is_address() && value.members.iter().any(is_within) {
                self.traced.taking_addresses.insert(at);
            }
        }
        true
    }

    /// The addresses to which statement `at` goes, and whether they are at a fixed distance.
    fn destinations(&self, at: usize, state: &State) -> Option<(Vec<u64>, bool)> {
        let listing = self.listing;
        if let Some(direct) = direct(listing, at) {
            return match (direct.address, direct.place) {
                (Some(address), _) => Some((vec![address], true)),
                (None, Place::Statement(to)) => Some((vec![listing.address(to)], false)),
                _ => None,
            };
        }
        let operand = value_of(listing, at, listing.operands_of(at).last()?, state);
        let value = match listing.statements[at].opcode()? {
            op::S_SETPC_B64 | op::S_SWAPPC_B64 => operand?,
            op::S_ADD_PC_I64 => {
                Value::add(Some(&Value::one(Kind::Address, listing.extent(at).end as i64)), operand.as_ref())?
            }
            _ => return None,
        };
        let addresses = value.members.iter().map(|&member| member as u64);
        match (value.kind, &value.members[..]) {
            (Kind::Address, _) => Some((addresses.collect(), value.is_fixed)),
            (Kind::Table, &[start]) => Some((self.branch_table(start as u64)?, true)),
            _ => None,
        }
    }

    /// The entries of the table of `s_branch` at `address`. An unknown index is taken to stay within it.
    fn branch_table(&self, address: u64) -> Option<Vec<u64>> {
        let listing = self.listing;
        let Place::Statement(first) = listing.place(address) else { return None };
        let is_entry = |&at: &usize| listing.statements[at].opcode() == Some(op::S_BRANCH);
        let entries: Vec<_> = (first..listing.written()).take_while(is_entry).map(|at| listing.address(at)).collect();
        (entries.len() > 1).then_some(entries)
    }

    fn jump(&mut self, at: usize, context: Context, state: &mut State) -> bool {
        let (listing, destinations) = (self.listing, self.destinations(at, state));
        let mut lead = self.traced.leads.remove(&at).unwrap_or_default();
        lead.is_unknown |= destinations.is_none() && !state.is_dead;
        let (addresses, is_fixed) = destinations.filter(|_| !state.is_dead).unwrap_or_default();
        let call = self.calls[context];
        for address in addresses {
            match listing.place(address) {
                _ if context != 0 && address == listing.extent(call.from).end => {
                    lead.returns = true;
                    self.flow(call.from, (call.from + 1, call.caller), state.clone());
                }
                Place::Statement(to) if listing.declared(to).is_none() => {
                    lead.targets.insert(to);
                    self.flow(at, (to, context), state.clone());
                }
                Place::Statement(_) | Place::Function => lead.leaves = true,
                Place::Inside(_) | Place::Elsewhere => _ = lead.strays.insert(address),
                Place::Nowhere => lead.is_unknown = true,
            }
        }
        lead.is_fixed |= is_fixed;
        self.traced.leads.insert(at, lead);
        true
    }

    /// Returns whether the next statement follows directly, and not only by the return of a subroutine.
    fn call(&mut self, at: usize, context: Context, state: &mut State) -> bool {
        let (listing, destinations) = (self.listing, self.destinations(at, state));
        let mut lead = self.traced.leads.remove(&at).unwrap_or_default();
        let (link, depth) = (listing.result(at), self.calls[context].depth + 1);
        let has_usual_link = link == Some(RETURN_ADDRESS);
        let mut goes_on = destinations.is_none() || state.is_dead;
        lead.is_unknown |= destinations.is_none() && !state.is_dead;
        let (addresses, is_fixed) = destinations.filter(|_| !state.is_dead).unwrap_or_default();
        step(listing, at, state);
        for address in addresses {
            // In bytes, a function may have lost its symbol. In text, the wait may be one that we added to a subroutine.
            let looks_like_a_function =
                |to: usize| listing.may_be_data(to) && listing.statements[to].operation() == Operation::Wait;
            match listing.place(address) {
                Place::Statement(to) if to == listing.written() => lead.is_unknown = true,
                Place::Statement(to) if has_usual_link && listing.declared(to).is_some() => lead.leaves = true,
                Place::Statement(to) if has_usual_link && looks_like_a_function(to) => _ = lead.callees.insert(to),
                Place::Statement(to) if depth <= DEEPEST_CALL => {
                    lead.targets.insert(to);
                    let inner = *self.contexts.entry((context, at)).or_insert_with(|| {
                        self.calls.push(Call { caller: context, from: at, depth });
                        self.calls.len() - 1
                    });
                    let mut linked = state.clone();
                    link.into_iter().for_each(|link| linked.link(link, listing.extent(at).end));
                    self.flow(0, (to, inner), linked);
                    continue;
                }
                Place::Function | Place::Elsewhere if has_usual_link => lead.leaves = true,
                Place::Function | Place::Elsewhere | Place::Inside(_) => _ = lead.strays.insert(address),
                Place::Statement(_) | Place::Nowhere => lead.is_unknown = true,
            }
            goes_on = true;
        }
        lead.is_fixed |= is_fixed;
        self.traced.leads.insert(at, lead);
        state.forget();
        goes_on
    }
}
