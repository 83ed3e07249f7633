//! Two mistakes in the order of LDS accesses that show without any knowledge of addresses.
//!
//! Finished code does not say which part of LDS an instruction touches, and a pipelined loop always reads one buffer
//! while copies into another are in flight. So a copy in flight is reported only where the reads cannot be getting any
//! copied data safely:
//!
//! - nothing has been put into LDS yet, on any path;
//! - on no path does a wait cover the copy and a read follow;
//! - the copy is in a loop that reads LDS and never waits on the copy's counter.

use std::collections::BTreeSet;
use std::ops::Range;

use gpu_flow::{Block, Direction, EntityRef, Graph, Inst, Loops, Worklist};
use gpu_targets::waits::{Class, ClassSet, Counter, Operation, Wait, WaitRules};

use super::MemoryRole;
use crate::{Entry, WaitFunction};

/// An LDS access whose order no wait enforces. Whether that is wrong depends on what the author means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LdsRace {
    /// Which mistake it may be.
    pub kind: LdsRaceKind,
    /// The read or the barrier.
    pub inst: Inst,
    /// The copy or the store that is in flight there.
    pub in_flight: Inst,
    /// The weakest wait that covers it.
    pub cure: Wait,
}

/// The kinds of [`LdsRace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LdsRaceKind {
    /// LDS is read while no wait covers a copy into it.
    CopyNotWaitedFor,
    /// An LDS store is in flight at a barrier.
    StoreAtBarrier,
}

/// An instruction that matters here.
#[derive(Clone, Copy)]
struct Event {
    inst: Inst,
    role: MemoryRole,
    raises: ClassSet,
    is_wait: bool,
    /// Code that this function does not show runs here, and may do anything.
    is_opaque: bool,
}

pub(super) fn find(
    function: &impl WaitFunction,
    graph: &Graph,
    rules: &WaitRules,
    role: impl Fn(Inst) -> MemoryRole,
) -> Vec<LdsRace> {
    use Operation::*;
    let (mut events, mut blocks) = (Vec::new(), Vec::with_capacity(function.num_blocks()));
    let (mut copying, mut has_barrier) = (ClassSet::EMPTY, false);
    for block in function.blocks() {
        let first = events.len();
        for inst in function.block_insts(block).iter() {
            let operation = function.operation(inst);
            if matches!(operation, Valu | Transcendental | Matrix | OtherValu | Meta) {
                continue;
            }
            let (role, effect) = (role(inst), rules.effect(operation));
            let raises = effect.map_or(ClassSet::EMPTY, |effect| effect.raises);
            let is_opaque = effect.is_none()
                || matches!(operation, Call | TailCall | Return | IndirectJump)
                || role == MemoryRole::PublishesCopies;
            if role != MemoryRole::None || !raises.is_empty() || is_opaque || operation == Wait {
                events.push(Event { inst, role, raises, is_wait: operation == Wait, is_opaque });
            }
            copying |= raises.iter().next().filter(|_| role == MemoryRole::CopiesToLds).into_iter().collect();
            has_barrier |= role == MemoryRole::Barrier;
        }
        blocks.push(first..events.len());
    }
    let mut races = Vec::new();
    for class in copying.iter().chain(has_barrier.then_some(Class::Lds)) {
        let Some(counter) = rules.class(class).and_then(|info| rules.counter(info.counter)) else { continue };
        let (counter, limit) = (counter.counter, counter.limit);
        Search { function, graph, events: &events, blocks: &blocks, class, counter, limit }.run(&mut races);
    }
    races.sort_by_key(|race| race.inst);
    races
}

/// The search in one order class.
struct Search<'a, F> {
    function: &'a F,
    graph: &'a Graph,
    events: &'a [Event],
    /// The events of each block.
    blocks: &'a [Range<usize>],
    class: Class,
    counter: Counter,
    limit: u8,
}

/// An instruction in flight, after its age.
type Aged = Option<(u8, Inst)>;

/// What has happened, over all paths.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Past {
    /// The youngest copy, or in the class of LDS the youngest store.
    youngest: Aged,
    /// The age of the oldest.
    oldest: Option<u8>,
    /// The youngest copy that no wait covers before a read.
    uncovered: Aged,
    /// LDS may hold something.
    is_filled: bool,
}

/// What lies ahead, over all paths.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Future {
    /// Something may use LDS.
    is_used: bool,
    /// A copy of this age or more is covered by a wait before some such use.
    covered_from: Option<u8>,
}

impl<F: WaitFunction> Search<'_, F> {
    fn run(&self, races: &mut Vec<LdsRace>) {
        let uncovered = if self.class == Class::Lds { Vec::new() } else { self.uncovered_copies() };
        let mut exits = vec![Past::default(); self.blocks.len()];
        Worklist::default().solve(self.graph, Direction::Forward, |block| {
            let exit = self.walk(block, &exits, &uncovered, |_, _| {});
            std::mem::replace(&mut exits[block.index()], exit) != exit
        });
        let mut blamed = BTreeSet::new();
        for &block in self.graph.reverse_postorder() {
            self.walk(block, &exits, &uncovered, |event, past| {
                let (kind, culprit) = match (event.role, self.class) {
                    (MemoryRole::Barrier, Class::Lds) => (LdsRaceKind::StoreAtBarrier, past.youngest),
                    (_, Class::Lds) => return,
                    (MemoryRole::ReadsLds, _) if past.is_filled => (LdsRaceKind::CopyNotWaitedFor, past.uncovered),
                    (MemoryRole::ReadsLds, _) => (LdsRaceKind::CopyNotWaitedFor, past.youngest),
                    _ => return,
                };
                if let Some((age, in_flight)) = culprit.filter(|&(_, in_flight)| blamed.insert(in_flight)) {
                    races.push(LdsRace { kind, inst: event.inst, in_flight, cure: Wait::on(self.counter, age) });
                }
            });
        }
    }

    fn events(&self, block: Block) -> &[Event] {
        &self.events[self.blocks[block.index()].clone()]
    }

    fn count(&self, event: &Event) -> Option<u8> {
        event.is_wait.then(|| self.function.wait(event.inst).get(self.counter))?.filter(|&count| count < self.limit)
    }

    /// Runs `block`, and shows `visit` each event with what has happened before it.
    fn walk(&self, block: Block, exits: &[Past], uncovered: &[Inst], mut visit: impl FnMut(&Event, &Past)) -> Past {
        let younger = |one: Aged, other: Aged| one.into_iter().chain(other).min();
        let entry = Past { is_filled: self.function.properties().entry != Entry::Kernel, ..Past::default() };
        let mut past =
            self.graph.predecessors(block).iter().map(|from| exits[from.index()]).fold(entry, |all, one| Past {
                youngest: younger(all.youngest, one.youngest),
                oldest: all.oldest.max(one.oldest),
                uncovered: younger(all.uncovered, one.uncovered),
                is_filled: all.is_filled || one.is_filled,
            });
        let followed = if self.class == Class::Lds { MemoryRole::WritesLds } else { MemoryRole::CopiesToLds };
        for event in self.events(block) {
            visit(event, &past);
            let mut complete_from = self.count(event).or(event.is_opaque.then_some(0));
            if event.raises.contains(self.class) {
                [&mut past.youngest, &mut past.uncovered].into_iter().flatten().for_each(|(age, _)| *age += 1);
                past.oldest = past.oldest.map(|age| age + 1);
                if event.role == followed {
                    past.youngest = Some((0, event.inst));
                    past.oldest = past.oldest.or(Some(0));
                    past.uncovered =
                        past.youngest.filter(|_| uncovered.binary_search(&event.inst).is_ok()).or(past.uncovered);
                }
                complete_from = complete_from.or(Some(self.limit));
            } else {
                past.is_filled |= matches!(event.role, MemoryRole::WritesLds | MemoryRole::CopiesToLds);
            }
            if let Some(count) = complete_from {
                past.is_filled |= event.is_opaque || past.oldest.is_some_and(|age| age >= count);
                past.youngest.take_if(|(age, _)| *age >= count);
                past.uncovered.take_if(|(age, _)| *age >= count);
                past.oldest = past.oldest.zip(count.checked_sub(1)).map(|(age, most)| age.min(most));
            }
        }
        past
    }

    /// The copies that no wait covers before a use of LDS, and those in loops that read LDS and never wait, in order.
    fn uncovered_copies(&self) -> Vec<Inst> {
        let is_copy = |event: &Event| event.role == MemoryRole::CopiesToLds && event.raises.contains(self.class);
        let walk = |block: Block, entries: &[Future], uncovered: &mut dyn FnMut(Inst)| {
            let lower = |one: Option<u8>, other: Option<u8>| one.into_iter().chain(other).min();
            let later = self.graph.successors(block).iter().map(|next| entries[next.index()]);
            let mut future = later.fold(Future::default(), |all, one| Future {
                is_used: all.is_used || one.is_used,
                covered_from: lower(all.covered_from, one.covered_from),
            });
            for event in self.events(block).iter().rev() {
                if is_copy(event) && future.covered_from != Some(0) {
                    uncovered(event.inst);
                }
                let issued = u8::from(event.raises.contains(self.class));
                let count = self.count(event).filter(|_| future.is_used).or(event.is_opaque.then_some(0));
                future.covered_from = lower(future.covered_from.map(|age| age.saturating_sub(issued)), count);
                future.is_used |= event.is_opaque
                    || matches!(event.role, MemoryRole::ReadsLds | MemoryRole::MayReadLds | MemoryRole::Barrier);
            }
            future
        };
        let mut entries = vec![Future::default(); self.blocks.len()];
        Worklist::default().solve(self.graph, Direction::Backward, |block| {
            let entry = walk(block, &entries, &mut |_| {});
            std::mem::replace(&mut entries[block.index()], entry) != entry
        });

        let (loops, mut copies) = (Loops::of(self.graph), Vec::new());
        let loops_with = |is_wanted: &dyn Fn(&Event) -> bool| -> BTreeSet<_> {
            let blocks = self.function.blocks().filter(|&block| self.events(block).iter().any(is_wanted));
            blocks.filter_map(|block| loops.outermost(block)).collect()
        };
        let waiting = loops_with(&|event| event.is_opaque || self.count(event).is_some());
        let reading = loops_with(&|event| event.role == MemoryRole::ReadsLds);
        for &block in self.graph.reverse_postorder() {
            if loops.outermost(block).is_some_and(|id| reading.contains(&id) && !waiting.contains(&id)) {
                copies.extend(self.events(block).iter().filter(|event| is_copy(event)).map(|event| event.inst));
            } else {
                walk(block, &entries, &mut |copy| copies.push(copy));
            }
        }
        copies.sort_unstable();
        copies
    }
}
