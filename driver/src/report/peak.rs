//! What is live where demand is highest, and where each of those values is written and read.

use std::collections::{HashMap, VecDeque};

use gpu_flow::{Block, EntityRef, Graph, Inst, Loops};
use gpu_regalloc::demand::{self, Demand};
use gpu_regalloc::function::{Access, Role, Subject, Value};
use gpu_regalloc::{Files, Function, Reg};

use super::{Line, Position};

/// The most copies that are followed back to the instruction that computed a value.
const MOST_COPIES: usize = 8;

/// A function from before allocation, and the words for its parts.
pub(crate) struct Source<'a, F> {
    pub function: &'a F,
    pub files: &'a Files<'a>,
    pub name: &'a dyn Fn(Value) -> String,
    /// The variable of the program's source that a value holds.
    pub variable: &'a dyn Fn(Value) -> Option<String>,
    pub line: &'a dyn Fn(Inst) -> Option<Line>,
    pub text: &'a dyn Fn(Inst) -> String,
}

/// Where demand is highest.
pub(crate) struct Peak {
    pub registers: u32,
    pub at: Place,
    pub live: Vec<Live>,
}

/// An instruction from before allocation.
pub(crate) struct Place {
    pub position: Position,
    pub line: Option<Line>,
    /// The instruction as it was then.
    pub text: String,
}

/// Something that takes registers at the peak.
pub(crate) struct Live {
    pub name: String,
    pub variable: Option<String>,
    pub bytes: u32,
    pub written: Option<Place>,
    /// What reads it next.
    pub read: Option<Place>,
}

/// A value, or one fixed register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(Value),
    Fixed(Reg),
}

impl Holder {
    fn all_of(subject: Subject, len: u8) -> impl Iterator<Item = Self> {
        let count = if matches!(subject, Subject::Fixed(_)) { len.into() } else { 1 };
        (0..count).map(move |offset| match subject {
            Subject::Value { value, .. } => Self::Value(value),
            Subject::Fixed(first) => Self::Fixed(Reg::new(first.file, first.index + offset)),
        })
    }
}

/// The writes before the peak or the reads after it, the nearest first.
struct Accesses {
    /// Each is given by its distance, which is its index in `order`.
    by_holder: HashMap<Holder, Vec<usize>>,
    order: Vec<Inst>,
}

impl Accesses {
    fn along(function: &impl Function, order: Vec<Inst>, is_meant: fn(Access) -> bool) -> Self {
        let mut by_holder: HashMap<_, Vec<_>> = HashMap::new();
        for (distance, &inst) in order.iter().enumerate() {
            let operands = function.operands(inst).filter(|operand| is_meant(operand.access));
            for holder in operands.flat_map(|operand| Holder::all_of(operand.subject, operand.len)) {
                by_holder.entry(holder).or_default().push(distance);
            }
        }
        Self { by_holder, order }
    }

    /// The nearest access of `holder`, and then for as long as that is a copy, the next access of the copy's operand
    /// number `onwards`.
    fn through_copies(&self, function: &impl Function, holder: Holder, onwards: usize) -> Vec<Inst> {
        let first_from = |holder, least: usize| {
            let distances = self.by_holder.get(&holder)?;
            distances.get(distances.partition_point(|&distance| distance < least)).copied()
        };
        let past_copy = |&distance: &usize| {
            let inst = Some(self.order[distance]).filter(|&inst| function.info(inst).role == Role::Copy)?;
            first_from(Holder::all_of(function.operands(inst).nth(onwards)?.subject, 1).next()?, distance + 1)
        };
        let distances = std::iter::successors(first_from(holder, 0), past_copy);
        distances.take(MOST_COPIES).map(|distance| self.order[distance]).collect()
    }
}

impl Peak {
    pub(super) fn at<F: Function>(
        source: &Source<F>,
        graph: &Graph,
        positions: &[Position],
        demand: &Demand,
        at: Inst,
    ) -> Self {
        let function = source.function;
        let writes = Accesses::along(function, outwards(function, graph, at, false), Access::writes);
        let reads = Accesses::along(function, [outwards(function, graph, at, true), vec![at]].concat(), Access::reads);
        // A copy that left no code moved nothing, so the instruction on its far side is the one to show.
        let place = |chain: &[Inst]| {
            let inst = *chain.iter().find(|inst| positions[inst.index()].is_exact).or(chain.last())?;
            let line = chain.iter().rev().find_map(|&inst| (source.line)(inst));
            Some(Place { position: positions[inst.index()], line, text: (source.text)(inst) })
        };
        let describe = |live: &demand::Live| {
            let (holder, name, variable) = match live.subject {
                Subject::Value { value, .. } => (Holder::Value(value), (source.name)(value), (source.variable)(value)),
                Subject::Fixed(reg) => (Holder::Fixed(reg), reg.name(source.files.target).to_string(), None),
            };
            let written = place(&writes.through_copies(function, holder, 1));
            Live { name, variable, bytes: live.bytes, written, read: place(&reads.through_copies(function, holder, 0)) }
        };
        // The instruction at the peak may belong to no line, as a copy does.
        let line = writes.order.iter().find_map(|&inst| (source.line)(inst));
        let registers = demand.registers[at.index()];
        let at = Place { position: positions[at.index()], line, text: (source.text)(at) };
        Self { registers, at, live: demand.live.iter().map(describe).collect() }
    }
}

/// The instructions by their distance from `at`, going forwards from after it or backwards from it.
///
/// Those of the loop around `at` come first. An accumulator is thus shown where the loop updates it, and not where it
/// is cleared.
fn outwards(function: &impl Function, graph: &Graph, at: Inst, forwards: bool) -> Vec<Inst> {
    let Some(home) = function.blocks().find(|&block| function.block_insts(block).contains(at)) else { return vec![] };
    let (mut queue, mut seen, mut blocks) = (VecDeque::from([home]), vec![false; function.num_blocks()], Vec::new());
    while let Some(block) = queue.pop_front() {
        for &next in if forwards { graph.successors(block) } else { graph.predecessors(block) } {
            if !std::mem::replace(&mut seen[next.index()], true) {
                blocks.push(next);
                queue.push_back(next);
            }
        }
    }
    let loops = Loops::of(graph);
    if let Some(around) = loops.innermost(home) {
        blocks.sort_by_key(|&block| !loops.contains(around, block));
    }
    let insts = |block: Block| {
        let mut insts: Vec<_> = function.block_insts(block).iter().collect();
        if !forwards {
            insts.reverse();
        }
        insts
    };
    let own = insts(home).into_iter().filter(|&inst| (inst > at) == forwards);
    own.chain(blocks.into_iter().flat_map(insts)).collect()
}
