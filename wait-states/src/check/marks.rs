//! Checks the writes of marked scalar registers.
//!
//! The pass carries pending writes forwards. This goes the other way, like liveness: a register is *exposed* at a
//! point if some path from there reads it before any wait. A write of a marked register that is exposed is a fault,
//! and a search from that write then finds the reader and the path.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use gpu_flow::{Block, ControlFlow, Direction, EntityRef, Inst, InstRange, Worklist};

use super::finding::Finding;
use crate::program::{ALL_SCALARS, Program, Scalars, VCC_SCALARS, register_named};
use crate::rules::stateful::{MARKED_SALU_WRITE, MARKED_VALU_WRITE, MARKED_VCC_WRITE, Marking};
use crate::rules::{Class, Uses, alu_field};

/// The units whose writes are waited for, in the order of [`Marking::readers`].
const SALU: usize = 0;
const VALU: usize = 1;
const EVEN: Scalars = Scalars::MAX / 3;

/// Each kind of write: its unit, its registers, and the field and the class of the wait for it.
const KINDS: [(usize, Scalars, u16, Class); 3] = [
    (SALU, ALL_SCALARS, alu_field::SA_SDST, Class::WAITS_SA_SDST),
    (VALU, ALL_SCALARS & !VCC_SCALARS, alu_field::VA_SDST, Class::WAITS_VA_SDST),
    (VALU, VCC_SCALARS, alu_field::VA_VCC, Class::WAITS_VA_VCC),
];
const WAITS: Class = KINDS[0].3.union(KINDS[1].3).union(KINDS[2].3);

/// A set of registers for each unit.
type ByUnit = [Scalars; 2];

/// An instruction that bears on the marks.
#[derive(Clone, Copy, Debug)]
struct Event {
    inst: Inst,
    class: Class,
    reads: Scalars,
    writes: Scalars,
    /// The registers that may be marked once it has read its sources.
    marked: Scalars,
}

/// What an instruction does to the pending writes of each unit, in this order.
#[derive(Clone, Copy)]
struct Effect {
    reads: ByUnit,
    completes: ByUnit,
    writes: ByUnit,
}

impl Event {
    #[inline]
    fn effect(&self, marking: &Marking) -> Effect {
        let when = |class: Class, registers: Scalars| if self.class.intersects(class) { registers } else { 0 };
        let writes = [when(Class::SALU, self.writes & self.marked), when(Class::VALU, self.writes & self.marked)];
        let mut reads = [when(marking.readers[SALU], self.reads), when(marking.readers[VALU], self.reads)];
        let replaced = if marking.is_lasting { VCC_SCALARS } else { 0 };
        let mut completes = [writes[VALU] & replaced, writes[SALU] & replaced];
        let implied = if marking.is_completed_by_scalar_read { when(Class::SALU, self.reads & self.marked) } else { 0 };
        for (_, kind, ..) in &KINDS[1..] {
            completes[VALU] |= if implied & kind != 0 { *kind } else { 0 };
        }
        if self.class.intersects(WAITS | marking.completed_by | Class::LEAVES) {
            for (unit, kind, _, wait) in KINDS {
                completes[unit] |= when(wait | marking.completed_by | Class::LEAVES, kind);
                reads[unit] |= when(Class::LEAVES, kind);
            }
        }
        Effect { reads, completes, writes }
    }
}

#[derive(Clone, Debug, Default)]
struct BlockFacts {
    events: Range<usize>,
    marked_at_end: Scalars,
    exposed_at_start: ByUnit,
    has_fault: bool,
}

/// The analysis, with its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct MarkChecker {
    events: Vec<Event>,
    blocks: Vec<BlockFacts>,
    worklist: Worklist,
}

impl MarkChecker {
    pub fn check(&mut self, marking: &Marking, program: &Program, findings: &mut Vec<Finding>) {
        self.analyse(marking, program);
        for block in program.blocks.blocks().filter(|block| self.blocks[block.index()].has_fault) {
            self.expose(marking, program, block, |index, effect, exposed| {
                for unit in [SALU, VALU].into_iter().filter(|&unit| effect.writes[unit] & exposed[unit] != 0) {
                    let register = (effect.writes[unit] & exposed[unit]).trailing_zeros();
                    findings.extend(self.nearest_reader(marking, program, (block, index), unit, register));
                }
            });
        }
    }

    /// Each wait for scalar writes, in layout order, with the fields that it needs if all others keep only theirs.
    ///
    /// A field is needed where a write may be pending that is exposed behind the wait. On a path from a write to a
    /// read, the last wait thus keeps its field unless an earlier one has.
    pub fn needed_fields(&mut self, marking: &Marking, program: &Program) -> Vec<(Inst, u16)> {
        self.analyse(marking, program);
        let mut exposed_after = vec![[0; 2]; self.events.len()];
        for block in program.blocks.blocks() {
            self.expose(marking, program, block, |index, _, exposed| exposed_after[index] = exposed);
        }
        let (mut needed, mut at_end) = (vec![0; self.events.len()], vec![[0; 2]; self.blocks.len()]);
        solve(&mut self.worklist, program, Direction::Forward, |block| {
            let mut pending =
                program.graph.predecessors(block).iter().fold([0; 2], |all, it| union(all, at_end[it.index()]));
            for index in self.blocks[block.index()].events.clone() {
                let mut event = self.events[index];
                for (unit, kind, field, wait) in
                    KINDS.into_iter().filter(|_| self.events[index].class.contains(Class::ALU_WAIT))
                {
                    needed[index] |= if pending[unit] & exposed_after[index][unit] & kind != 0 { field } else { 0 };
                    event.class.set(wait, event.class.contains(wait) && needed[index] & field != 0);
                }
                let Effect { completes, writes, .. } = event.effect(marking);
                pending = union([pending[SALU] & !completes[SALU], pending[VALU] & !completes[VALU]], writes);
            }
            let pending = union(pending, at_end[block.index()]);
            std::mem::replace(&mut at_end[block.index()], pending) != pending
        });
        let waits = self.events.iter().zip(needed).filter(|(event, _)| event.class.contains(Class::ALU_WAIT));
        waits.map(|(event, fields)| (event.inst, fields)).collect()
    }

    fn analyse(&mut self, marking: &Marking, program: &Program) {
        self.list_events(marking, program);
        self.find_marks(marking, program);
        let mut worklist = std::mem::take(&mut self.worklist);
        solve(&mut worklist, program, Direction::Backward, |block| {
            let mut faults = 0;
            let exposed = self.expose(marking, program, block, |_, effect, exposed| {
                faults |= effect.writes[SALU] & exposed[SALU] | effect.writes[VALU] & exposed[VALU];
            });
            let facts = &mut self.blocks[block.index()];
            facts.has_fault = faults != 0;
            std::mem::replace(&mut facts.exposed_at_start, exposed) != exposed
        });
        self.worklist = worklist;
    }

    fn list_events(&mut self, marking: &Marking, program: &Program) {
        let watched = WAITS | Class::LEAVES | Class::UNMARKS | marking.completed_by;
        self.events.clear();
        self.blocks.clear();
        for block in program.blocks.blocks() {
            let (first, insts) = (self.events.len(), program.blocks.block_insts(block));
            for (inst, step) in insts.iter().zip(&program.steps[insts.indices()]) {
                if step.uses.intersects(Uses::SCALAR_READ | Uses::SCALAR_WRITE) || step.class.intersects(watched) {
                    let (reads, writes) = program.scalars_used(step);
                    self.events.push(Event { inst, class: step.class, reads, writes, marked: 0 });
                }
            }
            self.blocks.push(BlockFacts { events: first..self.events.len(), ..BlockFacts::default() });
        }
    }

    fn find_marks(&mut self, marking: &Marking, program: &Program) {
        let inherited = if marking.is_lasting && !program.is_kernel { ALL_SCALARS } else { 0 };
        solve(&mut self.worklist, program, Direction::Forward, |block| {
            let at_entry = if block == Block::ENTRY { inherited } else { 0 };
            let earlier = program.graph.predecessors(block).iter();
            let mut marked = earlier.fold(at_entry, |set, it| set | self.blocks[it.index()].marked_at_end);
            for event in &mut self.events[self.blocks[block.index()].events.clone()] {
                let by_valu = if event.class.contains(Class::VALU) { event.reads } else { 0 };
                if !marking.is_lasting {
                    event.marked = marked | by_valu & program.scalars(program.step(event.inst), marking.marked_by);
                    marked = event.marked & !event.writes;
                    continue;
                } else if event.class.intersects(Class::CALL | Class::UNMARKS) {
                    marked = if event.class.contains(Class::CALL) { ALL_SCALARS } else { 0 };
                }
                marked |= ((by_valu | by_valu >> 1) & EVEN) * 3;
                event.marked = marked;
            }
            std::mem::replace(&mut self.blocks[block.index()].marked_at_end, marked) != marked
        });
    }

    /// Returns what is exposed at the start of `block`. It tells `visit` of each event, last first, with what is
    /// exposed behind it.
    #[inline]
    fn expose(
        &self,
        marking: &Marking,
        program: &Program,
        block: Block,
        mut visit: impl FnMut(usize, &Effect, ByUnit),
    ) -> ByUnit {
        let later = program.graph.successors(block).iter();
        let mut exposed = later.fold([0; 2], |all, next| union(all, self.blocks[next.index()].exposed_at_start));
        for index in self.blocks[block.index()].events.clone().rev() {
            let effect = self.events[index].effect(marking);
            visit(index, &effect, exposed);
            // An earlier write of the same register would be cured by the same wait, so it is not reported too.
            let before =
                |unit: usize| exposed[unit] & !effect.completes[unit] & !effect.writes[unit] | effect.reads[unit];
            exposed = [before(SALU), before(VALU)];
        }
        exposed
    }

    /// The finding for the write of `register` by the event `index`, which lies in `block`.
    fn nearest_reader(
        &self,
        marking: &Marking,
        program: &Program,
        (block, index): (Block, usize),
        unit: usize,
        register: u32,
    ) -> Option<Finding> {
        let (blocks, producer) = (&program.blocks, self.events[index].inst);
        let first = InstRange { start: Inst::new(producer.index() + 1), end: blocks.block_insts(block).end };
        let insts_of = |piece: Option<Block>| piece.map_or(first, |block| blocks.block_insts(block));
        // For each block that the search has entered, the one before it. The writer's own piece has no entry.
        let mut came_from = HashMap::new();
        let mut queue = VecDeque::from([(None, index + 1..self.blocks[block.index()].events.end)]);
        while let Some((entered, events)) = queue.pop_front() {
            let mut effects = self.events[events].iter().map(|event| (event, event.effect(marking)));
            match effects.find(|(_, it)| (it.reads[unit] | it.completes[unit]) >> register & 1 != 0) {
                Some((reader, effect)) if effect.reads[unit] >> register & 1 != 0 => {
                    let pieces = std::iter::successors(Some(entered), |piece| piece.map(|block| came_from[&block]));
                    let mut path: Vec<_> = pieces.map(insts_of).collect();
                    path[0].end = reader.inst;
                    path.reverse();
                    let rule = match unit {
                        SALU => &MARKED_SALU_WRITE,
                        _ if VCC_SCALARS >> register & 1 != 0 => &MARKED_VCC_WRITE,
                        _ => &MARKED_VALU_WRITE,
                    };
                    let (register, is_drain) =
                        (register_named(register as usize), reader.class.contains(Class::LEAVES));
                    return Some(Finding { register, is_drain, ..Finding::new(rule, [producer, reader.inst], path) });
                }
                Some(_) => {}
                None => {
                    for &next in program.graph.successors(entered.unwrap_or(block)) {
                        came_from.entry(next).or_insert_with(|| {
                            queue.push_back((Some(next), self.blocks[next.index()].events.clone()));
                            entered
                        });
                    }
                }
            }
        }
        None
    }
}

#[inline]
fn union(first: ByUnit, second: ByUnit) -> ByUnit {
    [first[SALU] | second[SALU], first[VALU] | second[VALU]]
}

/// Like [`Worklist::solve`], but for the blocks that nothing is known to reach as well.
fn solve(worklist: &mut Worklist, program: &Program, direction: Direction, mut visit: impl FnMut(Block) -> bool) {
    worklist.reset(program.blocks.num_blocks(), direction);
    program.blocks.blocks().for_each(|block| worklist.push(block.index()));
    while let Some(block) = worklist.pop().map(Block::new) {
        if visit(block) {
            let graph = &program.graph;
            let others =
                if direction == Direction::Forward { graph.successors(block) } else { graph.predecessors(block) };
            others.iter().for_each(|other| worklist.push(other.index()));
        }
    }
}
