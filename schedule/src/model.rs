//! The cycle model: how long a wave takes over a function, and how much of that other waves can fill.
//!
//! A wave issues its instructions in order. Each waits for its operands, by the [latencies](crate::function::Timing) of
//! the instructions that wrote them, and a matrix instruction also waits for its pipeline. Blocks are weighted by
//! [their frequencies](Loops::frequency). Caches, bandwidth and barriers are not modelled, so the result ranks versions of
//! one function and predicts no time.

use gpu_flow::{Block, EntityRef, Graph, Inst, Loops};

use crate::function::{Error, Function, Timing};

/// The cycles of one wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cycles {
    /// Those in which it keeps the SIMD or its matrix pipeline to itself, whichever are more.
    pub busy: u64,
    /// Those in which it waits, and other waves can run.
    pub stalled: u64,
}

impl Cycles {
    /// The cycles that a SIMD spends for each wave, if it holds `waves` of them at a time.
    pub fn shared_by(self, waves: u32) -> u64 {
        self.busy + self.stalled.div_ceil(waves.max(1).into())
    }
}

/// When a register's contents arrive, and the frequency of the block that wrote them.
#[derive(Clone, Copy, Default)]
struct Arrival {
    cycle: u64,
    frequency: u32,
}

struct Wave<'f, F> {
    function: &'f F,
    /// For each value that has been met, where its registers start in `arrivals`, and how many it has.
    values: Vec<(u32, u8)>,
    arrivals: Vec<Arrival>,
    now: u64,
    matrix_free: u64,
}

/// The cycles of `function`.
pub fn cycles(function: &impl Function) -> Result<Cycles, Error> {
    cycles_without(function, |_| false)
}

/// The same if the instructions that are `free`, such as copies that an allocator may remove, took no time.
pub fn cycles_without(function: &impl Function, free: impl Fn(Inst) -> bool) -> Result<Cycles, Error> {
    let graph = Graph::of(function)?;
    let (loops, mut wave, mut total) = (Loops::of(&graph), Wave::new(function), Cycles::default());
    for &block in graph.reverse_postorder() {
        // The second trip of a loop of one block shows what it waits for from the trip before.
        let frequency = loops.frequency(block);
        let first = if graph.successors(block).contains(&block) { frequency / Loops::TRIPS } else { frequency };
        for runs in [first, frequency - first].into_iter().filter(|&runs| runs > 0) {
            let Cycles { busy, stalled } = wave.run(block, runs, &free)?;
            total = Cycles { busy: total.busy + busy, stalled: total.stalled + stalled };
        }
    }
    Ok(total)
}

/// The cycles of one trip through `block`, if it is run over and over.
pub fn cycles_of_a_trip(function: &impl Function, block: Block) -> Result<Cycles, Error> {
    let mut wave = Wave::new(function);
    wave.run(block, 1, |_| false)?;
    wave.run(block, 1, |_| false)
}

impl<'f, F: Function> Wave<'f, F> {
    fn new(function: &'f F) -> Self {
        Self { function, values: vec![(0, 0); function.num_values()], arrivals: Vec::new(), now: 0, matrix_free: 0 }
    }

    /// Goes through `block` once, and returns the cycles of so many `runs`.
    fn run(&mut self, block: Block, runs: u32, free: impl Fn(Inst) -> bool) -> Result<Cycles, Error> {
        let (mut issued, mut in_matrix, mut elapsed) = (0, 0, 0);
        let mut results = Vec::new();
        for inst in self.function.block_insts(block).iter() {
            let timing =
                if free(inst) { Timing { issue: 0, matrix: 0, latency: 0 } } else { self.function.info(inst).timing };
            let earliest = if timing.matrix > 0 { self.now.max(self.matrix_free) } else { self.now };
            let mut awaited = Arrival { cycle: earliest, frequency: runs };
            for operand in self.function.operands(inst) {
                let start = match self.values.get(operand.value.index()) {
                    Some(&(start, registers)) if operand.lies_within(registers) => start,
                    _ => {
                        let registers = operand.validate(self.function, block, Some(inst))?.registers;
                        let start = self.arrivals.len() as u32;
                        self.values[operand.value.index()] = (start, registers);
                        self.arrivals.resize(self.arrivals.len() + usize::from(registers), Arrival::default());
                        start
                    }
                };
                let first = start as usize + usize::from(operand.first);
                let range = first..first + usize::from(operand.len);
                if operand.access.reads() {
                    for &arrival in &self.arrivals[range.clone()] {
                        awaited = if arrival.cycle > awaited.cycle { arrival } else { awaited };
                    }
                }
                if operand.access.writes() {
                    results.push(range);
                }
            }
            let arrival = Arrival { cycle: awaited.cycle + u64::from(timing.latency), frequency: runs };
            while let Some(range) = results.pop() {
                self.arrivals[range].fill(arrival);
            }
            if timing.issue == 0 {
                continue;
            }
            // A loop waits for what was started before it only on its first trip.
            elapsed += (awaited.cycle - earliest) * u64::from(awaited.frequency.min(runs));
            elapsed += (earliest - self.now + u64::from(timing.issue)) * u64::from(runs);
            self.now = awaited.cycle + u64::from(timing.issue);
            self.matrix_free = self.matrix_free.max(awaited.cycle + u64::from(timing.matrix));
            (issued, in_matrix) = (issued + u64::from(timing.issue), in_matrix + u64::from(timing.matrix));
        }
        let busy = issued.max(in_matrix) * u64::from(runs);
        Ok(Cycles { busy, stalled: elapsed.saturating_sub(busy) })
    }
}
