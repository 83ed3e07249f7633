//! Where the result of a repeated instruction equals that instruction applied to what its sources hold now.
//!
//! This is the analysis of available expressions, on the input. The instruction makes its equation true, a write to its
//! result or to a source makes it false, and at a join it must hold on every edge. Lanes that wait at a block also see
//! what the wavefront writes meanwhile to registers that all lanes share, so the edge that they take loses those equations.

use gpu_flow::{Block, Direction, EntityRef, Graph, Inst, Worklist};
use hashbrown::HashMap;

use crate::function::{Access, Bank, Function, Operand, Value};
use crate::output::{Placement, Schedule};

/// Some equations, a bit for each.
#[derive(Clone, PartialEq, Eq)]
pub struct Set(Vec<u64>);

impl Set {
    fn put(&mut self, number: usize, holds: bool) {
        self.0[number / 64] = self.0[number / 64] & !(1 << (number % 64)) | u64::from(holds) << (number % 64);
    }

    fn intersect(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }
}

pub struct Equations {
    /// The number of the equation of each instruction that the schedule repeats.
    numbers: HashMap<Inst, usize>,
    /// For each value, the equations that name it, each with the registers that it names.
    named_by: HashMap<Value, Vec<(usize, u64)>>,
    /// For each equation, whether it also says that the registers of the value which its instruction does not write hold
    /// nothing. It does so for one that begins its value, unless other copies are to write the rest.
    is_whole: Vec<bool>,
    /// For each block, those that hold on the way into it. It is empty if there is no equation.
    at_entry: Vec<Set>,
}

/// The registers of its value that an operand reads or changes.
fn registers(operand: Operand) -> u64 {
    if operand.access == Access::Begin { u64::MAX } else { named_registers(operand) }
}

pub fn named_registers(operand: Operand) -> u64 {
    u64::MAX >> (64 - operand.len) << operand.first
}

impl Equations {
    pub fn solve(function: &impl Function, graph: &Graph, schedule: &Schedule) -> Self {
        let mut this =
            Self { numbers: HashMap::new(), named_by: HashMap::new(), is_whole: Vec::new(), at_entry: Vec::new() };
        let steps = schedule.blocks.iter().flat_map(|(_, steps)| steps);
        let copies = steps.filter(|step| step.placement == Placement::Repeats).filter_map(|step| {
            let result = function.operands(step.inst).find(|operand| operand.access.writes())?;
            Some((step.inst, result.access, step.renames.iter().find(|rename| rename.0 == result.value)?.1))
        });
        let mut parts = HashMap::<u32, u32>::new();
        copies.clone().for_each(|(_, _, new)| *parts.entry(new).or_default() += 1);
        for (inst, access, new) in copies {
            let (number, is_whole) = (this.is_whole.len(), access == Access::Begin && parts[&new] == 1);
            if *this.numbers.entry(inst).or_insert(number) == number {
                this.is_whole.push(is_whole);
                for operand in function.operands(inst) {
                    let named = if is_whole { registers(operand) } else { named_registers(operand) };
                    this.named_by.entry(operand.value).or_default().push((number, named));
                }
            }
        }
        if !this.numbers.is_empty() {
            this.at_entry = this.propagate(function, graph);
        }
        this
    }

    pub fn at_entry(&self, function: &impl Function, block: Block) -> Set {
        let Some(mut set) = self.at_entry.get(block.index()).cloned() else { return Set(Vec::new()) };
        function.block_params(block).for_each(|parameter| self.write(parameter, &mut set));
        set
    }

    /// If the equation of `inst` holds: the registers of its value that it is about.
    pub fn proved_registers(&self, function: &impl Function, set: &Set, inst: Inst) -> Option<u64> {
        let number = *self.numbers.get(&inst).filter(|&number| set.0[number / 64] >> (number % 64) & 1 == 1)?;
        let result = function.operands(inst).find(|operand| operand.access.writes())?;
        Some(if self.is_whole[number] { u64::MAX } else { named_registers(result) })
    }

    /// Takes `set` past `inst`.
    pub fn pass(&self, function: &impl Function, inst: Inst, set: &mut Set) {
        if self.numbers.is_empty() {
            return;
        }
        function.operands(inst).filter(|operand| operand.access.writes()).for_each(|result| self.write(result, set));
        self.numbers.get(&inst).into_iter().for_each(|&number| set.put(number, true));
    }

    fn write(&self, result: Operand, set: &mut Set) {
        let named = self.named_by.get(&result.value).into_iter().flatten();
        named.filter(|(_, named)| named & registers(result) != 0).for_each(|&(number, _)| set.put(number, false));
    }

    fn propagate(&self, function: &impl Function, graph: &Graph) -> Vec<Set> {
        let filled = |word| Set(vec![word; self.numbers.len().div_ceil(64)]);
        // For each block: what it leaves of all equations, what it leaves of none, and what its shared writes leave.
        let summarise = |block: Block| {
            let (mut kept, mut made, mut shared) = (filled(u64::MAX), filled(0), filled(u64::MAX));
            let is_shared = |result: &Operand| function.value(result.value).bank != Bank::Vector;
            for parameter in function.block_params(block) {
                self.write(parameter, &mut kept);
                Some(parameter).filter(is_shared).into_iter().for_each(|it| self.write(it, &mut shared));
            }
            for inst in function.block_insts(block).iter() {
                self.pass(function, inst, &mut kept);
                self.pass(function, inst, &mut made);
                let results = function.operands(inst).filter(|operand| operand.access.writes());
                let results = results.filter(|result| is_shared(result) || function.info(inst).ignores_mask);
                results.for_each(|result| self.write(result, &mut shared));
            }
            [kept, made, shared]
        };
        let summaries: Vec<_> = function.blocks().map(summarise).collect();
        let mut seen_from = vec![None; function.num_blocks()];
        let mut survive_waiting = |from: Block| {
            let (park, mut set, mut stack) = (function.parks_at(from)?, filled(u64::MAX), vec![from]);
            while let Some(block) = stack.pop() {
                for &next in graph.successors(block).iter().filter(|&&next| next != park) {
                    if seen_from[next.index()].replace(from) != Some(from) {
                        set.intersect(&summaries[next.index()][2]);
                        stack.push(next);
                    }
                }
            }
            Some((park, set))
        };
        let waits: Vec<_> = function.blocks().map(&mut survive_waiting).collect();

        let mut at_entry = vec![filled(u64::MAX); function.num_blocks()];
        at_entry[Block::ENTRY.index()] = filled(0);
        Worklist::default().solve(graph, Direction::Forward, |block| {
            let ([kept, made, _], mut at_exit) = (&summaries[block.index()], at_entry[block.index()].clone());
            at_exit.intersect(kept);
            at_exit.0.iter_mut().zip(&made.0).for_each(|(word, made)| *word |= made);
            let mut changed = false;
            for &next in graph.successors(block) {
                let old = at_entry[next.index()].clone();
                at_entry[next.index()].intersect(&at_exit);
                if let Some((_, survivors)) = waits[block.index()].as_ref().filter(|(park, _)| *park == next) {
                    at_entry[next.index()].intersect(survivors);
                }
                changed |= at_entry[next.index()] != old;
            }
            changed
        });
        at_entry
    }
}
