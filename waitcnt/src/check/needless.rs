//! Finds the waits that are stronger than any rule needs.
//!
//! Each order class is taken alone. A backward analysis finds, for each register, the *demand* at each wait: how old a
//! claim on that register must be for the waits after this one to complete it before it is touched. A forward analysis
//! then carries the ages of the claims, and makes each wait just strong enough for the claims that are younger than
//! their demand. The rest stay in flight for the later waits, so all the waits can be weakened together.
//!
//! Finished code does not say which wait is a fence. So every member of a class also has a claim on *memory*, which
//! whatever other waves can observe touches, and a copy has one on *LDS*, which every LDS access touches.

use std::ops::Range;

use gpu_flow::{Block, ControlFlow, Direction, EntityRef, Graph, Inst, Worklist};
use gpu_targets::waits::{Class, ClassInfo, ClassSet, Counter, CounterInfo, Guarded, Operation, Wait, WaitRules};

use super::MemoryRole;
use crate::{Access, Entry, Marks, Operand, Properties, Registers, WaitFunction};

/// A wait that is stronger than any rule needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Needless {
    /// The wait.
    pub inst: Inst,
    /// What is enough in its place. It may be [nothing](Wait::NONE).
    pub enough: Wait,
}

/// The places that a claim can be on. The registers follow these two.
const MEMORY: u16 = 0;
const LDS: u16 = 1;
/// No wait names more counters than `s_waitcnt` does. One that waits on more is a wait for everything.
const MOST_NAMED_COUNTERS: usize = 3;

/// As an age, there is no claim. As a demand, no age is enough.
const NEVER: u8 = u8::MAX;

#[derive(Clone, Copy)]
enum Event {
    Touch(u16),
    /// A member of the class issues, and ages the others.
    Issue,
    Claim(u16),
    /// The hardware, or a function that is called, completes every member.
    Drain,
    /// The wait with this place in the list. One that is not `certain` may complete members, but need not.
    Wait {
        index: usize,
        counter: Counter,
        count: u8,
        certain: bool,
    },
}

pub(super) fn find(
    function: &impl WaitFunction,
    graph: &Graph,
    rules: &WaitRules,
    role: impl Fn(Inst) -> MemoryRole,
) -> Vec<Needless> {
    let insts =
        || function.blocks().filter(|&block| graph.is_reachable(block)).flat_map(|it| function.block_insts(it).iter());
    // The counters of expert mode are not followed, and one that nothing can raise costs nothing.
    let is_followed =
        |counter| rules.counter(counter).is_some_and(|info| !info.expert_only) && !rules.classes_of(counter).is_empty();
    let start = |inst| {
        let enough = function.wait(inst).iter().filter(|&(counter, _)| !is_followed(counter)).collect();
        Needless { inst, enough }
    };
    let mut waits: Vec<_> = insts().filter(|&inst| function.operation(inst) == Operation::Wait).map(start).collect();
    let effects = insts().filter_map(|inst| rules.effect(function.operation(inst)));
    let raised = effects.fold(ClassSet::EMPTY, |all, effect| all | effect.raises);
    let calls = insts().any(|inst| function.operation(inst) == Operation::Call);
    let present = if calls || function.properties().entry != Entry::Kernel { rules.classes() } else { raised };
    for &class in present.iter().filter_map(|class| rules.class(class)) {
        if let Some(&counter) = rules.counter(class.counter) {
            let is_disturbed = class.disturbed_by.intersects(raised);
            let mut analysis =
                Analysis { class, counter, is_disturbed, places: 2, events: Vec::new(), blocks: Vec::new() };
            analysis.read(function, rules, &role, &waits);
            analysis.strengthen(graph, function.properties().entry != Entry::Kernel, &mut waits);
        }
    }
    waits.retain_mut(|Needless { inst, enough }| {
        let given = function.wait(*inst);
        let is_weaker = given.iter().any(|(counter, count)| enough.get(counter) != Some(count));
        *enough = enough.iter().filter(|&(counter, _)| !rules.classes_of(counter).is_empty()).collect();
        // A wait for everything, such as `s_wait_idle`, also waits for what no counter shows.
        is_weaker && given.iter().count() <= MOST_NAMED_COUNTERS
    });
    waits
}

struct Analysis {
    class: ClassInfo,
    counter: CounterInfo,
    /// The function has members of a class that takes the meaning from waits for more than 0.
    is_disturbed: bool,
    places: usize,
    events: Vec<Event>,
    /// The events of each block.
    blocks: Vec<Range<usize>>,
}

impl Analysis {
    fn read(
        &mut self,
        function: &impl WaitFunction,
        rules: &WaitRules,
        role: impl Fn(Inst) -> MemoryRole,
        waits: &[Needless],
    ) {
        let (class, is_callee) = (self.class.class, function.properties().entry == Entry::Callee);
        let (guarded, claiming) = match self.class.results {
            Guarded::Nothing => (self.class.sources, Access::Read),
            results => (results, Access::Write),
        };
        let is_claimed =
            |operand: &Operand| operand.access == claiming && guarded.includes(operand.registers.is_vector());
        // Only the registers that are ever claimed get a place.
        let (mut places, mut orders) = (vec![None; Registers::UNITS], Vec::new());
        for inst in (0..function.num_insts()).map(Inst::new) {
            let Some(effect) = rules.effect(function.operation(inst)).filter(|it| it.raises.contains(class)) else {
                continue;
            };
            for unit in function.operands(inst).filter(is_claimed).flat_map(|operand| operand.registers.units()) {
                orders.extend((!orders.contains(&effect.write_order)).then_some(effect.write_order));
                places[unit].get_or_insert_with(|| {
                    self.places += 1;
                    self.places as u16 - 1
                });
            }
        }

        let mut is_awaited = false;
        for block in function.blocks() {
            let first = self.events.len();
            for inst in function.block_insts(block).iter() {
                let operation = function.operation(inst);
                let Some(effect) = rules.effect(operation) else {
                    self.events.extend((0..self.places as u16).map(Event::Touch));
                    continue;
                };
                if let Ok(index) = waits.binary_search_by_key(&inst, |wait| wait.inst) {
                    self.read_wait(rules, index, function.wait(inst));
                    // The convention has a callee start with this wait, whatever it goes on to do.
                    self.events.extend((is_callee && index == 0).then_some(Event::Touch(MEMORY)));
                }
                if matches!(operation, Operation::Wait | Operation::Meta) {
                    continue;
                }
                let role = role(inst);
                if std::mem::take(&mut is_awaited) || effect.awaits.contains(class) || self.observes(operation, role) {
                    self.events.extend([Event::Touch(MEMORY), Event::Touch(LDS)]);
                } else if operation.accesses_lds() || role != MemoryRole::None {
                    self.events.push(Event::Touch(LDS));
                }
                is_awaited = matches!(operation, Operation::WaitForMarks | Operation::WaveSync);
                let writes_in_order = effect.write_order.is_some() && orders == [effect.write_order];
                let touches = |operand: &Operand| match (claiming, operand.access) {
                    _ if effect.ignores.contains(class) => false,
                    (Access::Read, access) => access == Access::Write,
                    (Access::Write, access) => access == Access::Read || !writes_in_order,
                };
                let places_of = |operand: Operand| operand.registers.units().filter_map(|unit| places[unit]);
                self.events.extend(function.operands(inst).filter(touches).flat_map(places_of).map(Event::Touch));
                if effect.drains.contains(class) || operation == Operation::Call && self.counter.drained_by_calls {
                    self.events.push(Event::Drain);
                } else if operation == Operation::Call {
                    self.events.extend([Event::Claim(MEMORY), Event::Claim(LDS)]);
                }
                if effect.raises.contains(class) {
                    self.events
                        .extend(self.class.ordered.then_some(Event::Issue).into_iter().chain([Event::Claim(MEMORY)]));
                    self.events.extend((role == MemoryRole::CopiesToLds).then_some(Event::Claim(LDS)));
                    self.events
                        .extend(function.operands(inst).filter(is_claimed).flat_map(places_of).map(Event::Claim));
                }
            }
            self.blocks.push(first..self.events.len());
        }
    }

    fn read_wait(&mut self, rules: &WaitRules, index: usize, wait: Wait) {
        let (class, counter) = (self.class.class, self.counter.counter);
        match wait.get(counter).filter(|&count| count < self.counter.limit) {
            Some(count) if count == 0 || self.class.ordered => {
                self.events.push(Event::Wait { index, counter, count, certain: count == 0 || !self.is_disturbed });
            }
            // The wait means nothing while a class that disturbs others is in flight.
            Some(_) if matches!(class, Class::FlatMemory | Class::FlatLds) => self.events.push(Event::Touch(MEMORY)),
            _ => {}
        }
        for implication in rules.implications().filter(|implication| implication.settles == class) {
            let implied = |count| Event::Wait { index, counter: implication.counter, count, certain: false };
            self.events.extend(wait.get(implication.counter).map(implied));
        }
    }

    /// Whether a wait for the class before such an instruction may be meant to order memory.
    fn observes(&self, operation: Operation, role: MemoryRole) -> bool {
        use Operation::*;
        match self.class.class {
            _ if matches!(operation, Call | TailCall | Return | ReturnToEpilog | IndirectJump) => true,
            _ if self.class.sources != Guarded::Nothing => false,
            // A copy may overwrite what LDS instructions are reading, and a store what a scalar load is.
            Class::Lds if role == MemoryRole::CopiesToLds => true,
            Class::Scalar if operation.writes_memory() || operation == ScalarWriteBack => true,
            // The scalar cache does not see vector stores that are in flight.
            Class::Load | Class::Store if operation == ScalarCache => true,
            _ => matches!(role, MemoryRole::Barrier | MemoryRole::PublishesCopies | MemoryRole::Synchronizes),
        }
    }

    fn events(&self, block: Block) -> &[Event] {
        &self.events[self.blocks[block.index()].clone()]
    }

    /// The demands just after each wait, by the place of its event.
    fn demands(&self, graph: &Graph) -> Vec<Vec<u8>> {
        let (mut entries, mut after) =
            (vec![vec![0; self.places]; self.blocks.len()], vec![Vec::new(); self.events.len()]);
        let most = if self.counter.stalls_when_full { self.counter.limit } else { NEVER };
        Worklist::default().solve(graph, Direction::Backward, |block| {
            let mut demands = vec![0; self.places];
            for next in graph.successors(block) {
                demands.iter_mut().zip(&entries[next.index()]).for_each(|(own, &later)| *own = later.max(*own));
            }
            for (at, event) in self.blocks[block.index()].clone().zip(self.events(block)).rev() {
                match *event {
                    Event::Touch(place) => demands[usize::from(place)] = NEVER,
                    Event::Issue => demands.iter_mut().for_each(|demand| {
                        *demand = if most.min(*demand) == NEVER { NEVER } else { most.min(*demand).saturating_sub(1) };
                    }),
                    Event::Claim(_) => {}
                    Event::Drain => demands.fill(0),
                    Event::Wait { count, certain, .. } => {
                        after[at].clone_from(&demands);
                        demands.iter_mut().filter(|_| certain).for_each(|demand| *demand = count.min(*demand));
                    }
                }
            }
            let has_changed = entries[block.index()] != demands;
            entries[block.index()] = demands;
            has_changed
        });
        after
    }

    /// Adds what the class needs to each of `waits`. In a function that `is_called`, anything may be in flight at first.
    fn strengthen(&self, graph: &Graph, is_called: bool, waits: &mut [Needless]) {
        let (demands, limit) = (self.demands(graph), self.counter.limit);
        let mut exits = vec![vec![NEVER; self.places]; self.blocks.len()];
        Worklist::default().solve(graph, Direction::Forward, |block| {
            let mut ages = vec![if is_called && block == Block::ENTRY { 0 } else { NEVER }; self.places];
            for from in graph.predecessors(block) {
                ages.iter_mut().zip(&exits[from.index()]).for_each(|(own, &earlier)| *own = earlier.min(*own));
            }
            for (at, event) in self.blocks[block.index()].clone().zip(self.events(block)) {
                match *event {
                    Event::Touch(_) => {}
                    Event::Issue => ages.iter_mut().for_each(|age| *age += u8::from(*age < limit)),
                    Event::Claim(place) => ages[usize::from(place)] = 0,
                    Event::Drain => ages.fill(NEVER),
                    Event::Wait { index, counter, count, certain } => {
                        let enough = &mut waits[index].enough;
                        let unmet = ages.iter().zip(&demands[at]).filter(|(age, demand)| age < demand);
                        if let Some(&youngest) = unmet.map(|(age, _)| age).min() {
                            let may_weaken = certain && !self.is_disturbed;
                            *enough =
                                enough.and(counter, if may_weaken { youngest.clamp(count, limit - 1) } else { count });
                        }
                        if let Some(count) =
                            enough.get(counter).filter(|&count| certain && (count == 0 || !self.is_disturbed))
                        {
                            ages.iter_mut().filter(|age| **age >= count).for_each(|age| *age = NEVER);
                        }
                    }
                }
            }
            // A wait that has become stronger lets less through, but the ages only ever fall, so that the analysis ends.
            let exit = &mut exits[block.index()];
            let has_changed = ages.iter().zip(&*exit).any(|(new, old)| new < old);
            exit.iter_mut().zip(&ages).for_each(|(old, &new)| *old = new.min(*old));
            has_changed
        });
    }
}

/// A function with some of its waits made weaker.
pub(super) struct Weakened<'a, F> {
    pub function: &'a F,
    /// In the order of their instructions.
    pub waits: &'a [Needless],
}

impl<F: WaitFunction> ControlFlow for Weakened<'_, F> {
    gpu_flow::forward_control_flow!(function);
}

impl<F: WaitFunction> WaitFunction for Weakened<'_, F> {
    fn wait(&self, inst: Inst) -> Wait {
        let found = self.waits.binary_search_by_key(&inst, |wait| wait.inst);
        found.map_or_else(|_| self.function.wait(inst), |index| self.waits[index].enough)
    }

    fn operation(&self, inst: Inst) -> Operation {
        self.function.operation(inst)
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.function.operands(inst)
    }

    fn properties(&self) -> Properties {
        self.function.properties()
    }

    fn marks(&self, inst: Inst) -> Marks {
        self.function.marks(inst)
    }

    fn is_interlocked(&self, inst: Inst) -> bool {
        self.function.is_interlocked(inst)
    }

    fn barrier(&self, inst: Inst) -> Option<i32> {
        self.function.barrier(inst)
    }

    fn may_alias_copy(&self, copy: Inst, access: Inst) -> bool {
        self.function.may_alias_copy(copy, access)
    }

    fn overwrites_scalar_load(&self, load: Inst, store: Inst) -> bool {
        self.function.overwrites_scalar_load(load, store)
    }
}
