//! Which instructions each wait waits for.
//!
//! From the wait, a search goes backwards along every path, one class of the counter at a time. It counts the members
//! of the class that it passes, which tells those that the wait completes from those that it leaves in flight. A path
//! ends where an earlier wait has completed all that is older.
//!
//! A wait can be for thousands of instructions, and the page links to a few. So a search stops when it has enough, and
//! all searches share a number of steps that is in proportion to the function's size.

use std::collections::{BTreeMap, HashMap, VecDeque};

use gpu_flow::{Block, EntityRef, FlowError, Graph, Inst};
use gpu_targets::Target;
use gpu_targets::waits::{Class, Counter, Operation, Wait, WaitRules};
use gpu_waitcnt::{Access, Cause, Reason, WaitFunction};

use crate::files::Options;
use crate::report::{Awaited, MOST_LINKS};

/// The steps that all searches share, for each instruction and block.
const SHARED_STEPS: usize = 64;
/// The steps that a search may take even when the shared ones are used up.
const OWN_STEPS: usize = 256;

/// For each counter of one wait, why it waits and for which instructions.
#[derive(Default)]
pub(super) struct Explained(Vec<(String, Found)>);

impl Explained {
    /// The same with the instructions' rows.
    pub fn in_rows(self, row: impl Fn(Inst) -> Option<usize>) -> Vec<Awaited> {
        let awaited = |(why, Found { insts, is_partial })| Awaited {
            why,
            is_partial,
            rows: insts.into_iter().filter_map(&row).collect(),
        };
        self.0.into_iter().map(awaited).collect()
    }
}

/// Describes each wait of `function`. `reasons` are those of the waits that our pass has put there.
pub(super) fn explain(
    function: &impl WaitFunction,
    target: &Target,
    options: &Options,
    reasons: &HashMap<Inst, &[Reason]>,
) -> Result<BTreeMap<Inst, Explained>, FlowError> {
    let mut waits: BTreeMap<_, Explained> = BTreeMap::new();
    let Some(model) = target.dependencies.counters() else { return Ok(waits) };
    let rules = WaitRules::new(model, function.properties().mode(options.waits.inserter.assumptions));
    let graph = Graph::of(function)?;
    let mut search = Search::new(function, &rules, &graph);
    for (block, inst) in
        function.blocks().flat_map(|block| function.block_insts(block).iter().map(move |inst| (block, inst)))
    {
        for (counter, count) in wait_of(function, inst).iter() {
            let reason = reasons.get(&inst).and_then(|reasons| reasons.iter().find(|reason| reason.counter == counter));
            let why =
                reason.map_or_else(|| format!("{counter}({count}): the input waits for this"), ToString::to_string);
            waits.entry(inst).or_default().0.push((why, search.awaited((block, inst), counter, reason)));
        }
    }
    Ok(waits)
}

/// The nearest instructions that a wait is for.
#[derive(Default)]
struct Found {
    insts: Vec<Inst>,
    /// Whether the search ran out of steps.
    is_partial: bool,
}

/// What a path from some point to the wait does to one class.
#[derive(Clone, Copy)]
struct Path {
    /// How many members it issues, up to the wait's count.
    issued: u32,
    /// How many of the members before it the waits along it leave in flight.
    room: u32,
}

impl Path {
    /// Whether this path finds all that `other` does.
    fn covers(self, other: Self) -> bool {
        self.issued >= other.issued && self.room >= other.room
    }
}

struct Search<'a, F> {
    function: &'a F,
    rules: &'a WaitRules,
    graph: &'a Graph,
    /// For each block, the instructions that wait or that touch a counter.
    events: Vec<Vec<Inst>>,
    steps_left: usize,
}

/// What `inst` waits for.
fn wait_of(function: &impl WaitFunction, inst: Inst) -> Wait {
    let waits = matches!(function.operation(inst), Operation::Wait | Operation::SoftWait | Operation::Interpolation);
    if waits { function.wait(inst) } else { Wait::NONE }
}

impl<'a, F: WaitFunction> Search<'a, F> {
    fn new(function: &'a F, rules: &'a WaitRules, graph: &'a Graph) -> Self {
        let is_event = |&inst: &Inst| {
            let effect = rules.effect(function.operation(inst));
            wait_of(function, inst) != Wait::NONE || effect.is_some_and(|it| !(it.drains | it.raises).is_empty())
        };
        let events = function.blocks().map(|block| function.block_insts(block).iter().filter(is_event).collect());
        let steps_left = SHARED_STEPS * (function.num_insts() + function.num_blocks());
        Self { function, rules, graph, events: events.collect(), steps_left }
    }

    /// Of what the wait at `place` completes on `counter`, those that touch the register which `reason` names; all of
    /// them if it names none, or none does.
    fn awaited(&mut self, place: (Block, Inst), counter: Counter, reason: Option<&Reason>) -> Found {
        let function = self.function;
        let cause = match reason.map(|reason| reason.cause) {
            Some(Cause::Result { register, class }) => Some((register, class, Access::Write)),
            Some(Cause::Source { register, class }) => Some((register, class, Access::Read)),
            _ => None,
        };
        let mut found = Found::default();
        if let Some((register, class, access)) = cause {
            let touches =
                |inst| function.operands(inst).any(|it| it.access == access && it.registers.overlaps(register));
            self.walk(place, counter, class, touches, &mut found);
        }
        if found.insts.is_empty() && !found.is_partial {
            for class in self.rules.classes_of(counter).iter() {
                self.walk(place, counter, class, |_| true, &mut found);
            }
        }
        found
    }

    /// Adds to `found` the members of `class` that the wait completes and that `is_wanted` takes.
    fn walk(
        &mut self,
        (home, wait): (Block, Inst),
        counter: Counter,
        class: Class,
        is_wanted: impl Fn(Inst) -> bool,
        found: &mut Found,
    ) {
        let Self { function, rules, graph, .. } = *self;
        let is_ordered = rules.class(class).is_some_and(|class| class.ordered);
        // Of a class that finishes in any order, only a count of 0 completes anything.
        let count_at = |inst| wait_of(function, inst).get(counter).map(u32::from).filter(|&it| is_ordered || it == 0);
        let Some(count) = count_at(wait) else { return };
        let before_wait = self.events[home.index()].partition_point(|&inst| inst < wait);
        let mut queue = VecDeque::from([(home, before_wait, Path { issued: 0, room: u32::MAX })]);
        let mut tried: HashMap<Block, Vec<Path>> = HashMap::new();
        let mut steps = 0;
        'paths: while let Some((block, end, mut path)) = queue.pop_front() {
            for inst in self.events[block.index()][..end].iter().rev().copied().map(Some).chain([None]) {
                steps += 1;
                found.is_partial |= steps > self.steps_left.max(OWN_STEPS);
                if found.is_partial || found.insts.len() > MOST_LINKS {
                    break 'paths;
                }
                let Some(inst) = inst else { break };
                let effect = rules.effect(function.operation(inst));
                if effect.is_some_and(|effect| effect.raises.contains(class)) {
                    if path.issued == count && !found.insts.contains(&inst) && is_wanted(inst) {
                        found.insts.push(inst);
                    }
                    path.issued = count.min(path.issued + 1);
                    path.room -= u32::from(path.room != u32::MAX);
                }
                path.room = count_at(inst).map_or(path.room, |count| count.min(path.room));
                if path.room == 0 || effect.is_some_and(|effect| effect.drains.contains(class)) {
                    continue 'paths;
                }
            }
            for &earlier in graph.predecessors(block).iter().take(self.steps_left.max(OWN_STEPS)) {
                steps += 1;
                let tried = tried.entry(earlier).or_default();
                if !tried.iter().any(|other| other.covers(path)) {
                    tried.retain(|&other| !path.covers(other));
                    tried.push(path);
                    queue.push_back((earlier, self.events[earlier.index()].len(), path));
                }
            }
        }
        self.steps_left = self.steps_left.saturating_sub(steps);
    }
}
