//! Checks the writes of marked scalar registers.
//!
//! The pass carries pending writes forwards. This goes the other way, like liveness: a register is *exposed* at a
//! point if some path from there reads it before any wait. A write of a marked register that is exposed is a fault,
//! and a search from that write then finds the reader and the path.

use std::collections::{HashMap, VecDeque};

use gpu_flow::{Block, ControlFlow, Direction, EntityRef, Inst, InstRange, Worklist};

use super::finding::{Finding, Severity};
use crate::program::{ALL_SCALARS, Program, Scalars, Step, VCC_SCALARS, register_named};
use crate::rules::stateful::{MARKED_SALU_WRITE, MARKED_VALU_WRITE, MARKED_VCC_WRITE, Marking};
use crate::rules::{Class, Uses};

/// The units whose writes are waited for, in the order of [`Marking::readers`].
const WRITERS: [Class; 2] = [Class::SALU, Class::VALU];

/// What an instruction does to the pending writes of one unit, in this order.
#[derive(Clone, Copy)]
struct Effect {
    reads: Scalars,
    completes: Scalars,
    writes: Scalars,
}

struct Analysis<'a> {
    marking: &'a Marking,
    program: &'a Program,
    /// For each instruction, the registers that may be marked once it has read its sources.
    marked: Vec<Scalars>,
}

pub(super) fn check(marking: &Marking, program: &Program, findings: &mut Vec<Finding>) {
    let mut analysis = Analysis { marking, program, marked: vec![0; program.steps.len()] };
    analysis.find_marks();
    for unit in 0..WRITERS.len() {
        let mut exposed = vec![0; program.blocks.num_blocks()];
        let at_end = |exposed: &[Scalars], block| {
            program.graph.successors(block).iter().fold(0, |set, next: &Block| set | exposed[next.index()])
        };
        solve(program, Direction::Backward, |block| {
            let at_start = analysis.expose(unit, block, at_end(&exposed, block), |_, _| {});
            std::mem::replace(&mut exposed[block.index()], at_start) != at_start
        });
        for block in program.blocks.blocks() {
            analysis.expose(unit, block, at_end(&exposed, block), |writer, registers| {
                findings.extend(analysis.nearest_reader(unit, block, writer, registers));
            });
        }
    }
}

/// Like [`Worklist::solve`], but for the blocks that nothing is known to reach as well.
fn solve(program: &Program, direction: Direction, mut visit: impl FnMut(Block) -> bool) {
    let mut worklist = Worklist::default();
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

impl Analysis<'_> {
    fn find_marks(&mut self) {
        let Self { marking, program, .. } = *self;
        let mut at_end = vec![0; program.blocks.num_blocks()];
        solve(program, Direction::Forward, |block| {
            let inherited =
                if block == Block::ENTRY && marking.is_lasting && !program.is_kernel { ALL_SCALARS } else { 0 };
            let mut marked =
                program.graph.predecessors(block).iter().fold(inherited, |set, it| set | at_end[it.index()]);
            for inst in program.blocks.block_insts(block).iter() {
                let step = program.step(inst);
                marked = marks_after_reads(marking, program, step, marked);
                self.marked[inst.index()] = marked;
                if !marking.is_lasting {
                    marked &= !program.scalars(step, Uses::SCALAR_WRITE);
                }
            }
            std::mem::replace(&mut at_end[block.index()], marked) != marked
        });
    }

    fn effect(&self, unit: usize, inst: Inst) -> Effect {
        let (step, marked) = (self.program.step(inst), self.marked[inst.index()]);
        let when = |class: Class, registers: Scalars| if step.class.intersects(class) { registers } else { 0 };
        let read = self.program.scalars(step, Uses::SCALAR_READ);
        let written = self.program.scalars(step, Uses::SCALAR_WRITE) & marked;
        let mut completes = when(self.marking.completed_by | Class::LEAVES, ALL_SCALARS);
        completes |= when(WRITERS[1 - unit], written & VCC_SCALARS);
        if WRITERS[unit] == Class::SALU {
            completes |= when(Class::WAITS_SA_SDST, ALL_SCALARS);
        } else {
            for (wait, kind) in [(Class::WAITS_VA_VCC, VCC_SCALARS), (Class::WAITS_VA_SDST, !VCC_SCALARS)] {
                let is_implied = self.marking.is_completed_by_scalar_read && read & marked & kind != 0;
                completes |= when(if is_implied { wait | Class::SALU } else { wait }, kind);
            }
        }
        let reads = when(self.marking.readers[unit], read) | when(Class::LEAVES, ALL_SCALARS);
        Effect { reads, completes, writes: when(WRITERS[unit], written) }
    }

    /// Takes `exposed` from the end of `block` to its start, and calls `fault` for each write of an exposed register.
    fn expose(&self, unit: usize, block: Block, mut exposed: Scalars, mut fault: impl FnMut(Inst, Scalars)) -> Scalars {
        for inst in self.program.blocks.block_insts(block).iter().rev() {
            let Effect { reads, completes, writes } = self.effect(unit, inst);
            if writes & exposed != 0 {
                fault(inst, writes & exposed);
            }
            // An earlier write of the same register would be cured by the same wait, so it is not reported too.
            exposed = exposed & !completes & !writes | reads;
        }
        exposed
    }

    fn nearest_reader(&self, unit: usize, block: Block, producer: Inst, registers: Scalars) -> Option<Finding> {
        let (blocks, register) = (&self.program.blocks, registers.trailing_zeros());
        let first = InstRange { start: Inst::new(producer.index() + 1), end: blocks.block_insts(block).end };
        // For each block that the search has entered, the one before it. The writer's own piece has no entry.
        let mut came_from = HashMap::new();
        let mut queue = VecDeque::from([(None, first)]);
        while let Some((entered, insts)) = queue.pop_front() {
            let effects = insts.iter().map(|inst| (inst, self.effect(unit, inst)));
            match effects.into_iter().find(|(_, it)| (it.reads | it.completes) >> register & 1 != 0) {
                Some((consumer, effect)) if effect.reads >> register & 1 != 0 => {
                    let mut path = vec![InstRange { start: insts.start, end: consumer }];
                    let earlier = std::iter::successors(entered.map(|it| came_from[&it]), |it: &Option<Block>| {
                        it.map(|it| came_from[&it])
                    });
                    path.extend(earlier.map(|piece| piece.map_or(first, |block| blocks.block_insts(block))));
                    path.reverse();
                    path.retain(|range| !range.is_empty());
                    return Some(self.finding(unit, [producer, consumer], register, path));
                }
                Some(_) => {}
                None => {
                    for &next in self.program.graph.successors(entered.unwrap_or(block)) {
                        came_from.entry(next).or_insert_with(|| {
                            queue.push_back((Some(next), blocks.block_insts(next)));
                            entered
                        });
                    }
                }
            }
        }
        None
    }

    fn finding(&self, unit: usize, [producer, consumer]: [Inst; 2], register: u32, path: Vec<InstRange>) -> Finding {
        let rule = match WRITERS[unit] {
            Class::SALU => &MARKED_SALU_WRITE,
            _ if VCC_SCALARS >> register & 1 != 0 => &MARKED_VCC_WRITE,
            _ => &MARKED_VALU_WRITE,
        };
        let is_drain = self.program.step(consumer).class.contains(Class::LEAVES);
        let register = register_named(register as usize);
        Finding { rule, producer, consumer, path, register, found: 0, needed: 1, is_drain, severity: Severity::Error }
    }
}

fn marks_after_reads(marking: &Marking, program: &Program, step: &Step, mut marked: Scalars) -> Scalars {
    if marking.is_lasting && step.class.contains(Class::CALL) {
        return ALL_SCALARS;
    } else if marking.is_lasting && step.class.contains(Class::UNMARKS) {
        return 0;
    } else if step.class.contains(Class::VALU) && step.uses.intersects(marking.marked_by) {
        for register in program.having(step, marking.marked_by).flat_map(|access| access.registers()) {
            marked |= if marking.is_lasting { 3 << (register & !1) } else { 1 << register };
        }
    }
    marked & ALL_SCALARS
}
