//! Runs both kernels side by side, lane by lane.
//!
//! The thread follows `goto`, `join`, `jmpi` and calls with a real execution mask. An instruction's
//! result is drawn at random and given to both kernels, after its sources were found equal. That stands
//! for any arithmetic, so one run tries masks and paths that real data would need luck to reach.

use super::steps::{Action, Certainty, Program, Side, Step};
use super::timing::{Timing, TooEarly};
use crate::g4::Error;
use crate::g4::kernel::{Exit, Kernel};
use gpu_flow::{Block, EntityRef};
use gpu_scoreboard::{Marking, Origin};
use std::ops::Range;

/// How much the interpreter saw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The allocated kernel's blocks.
    pub blocks: usize,
    /// Those that ran with a lane on.
    pub blocks_run: usize,
    /// The defined bytes and flag bits that were read and found equal.
    pub compared: u64,
}

/// A loop is left after this many trips.
const MAX_TRIPS: u32 = 3;
/// A run ends after this many visits to each block on average.
const MAX_VISITS: usize = 40;

/// The allocated kernel and its scoreboard marks.
type Marked<'m> = (&'m Kernel<'m>, &'m Marking);

pub(super) fn run(program: &Program, marked: Option<Marked>, seeds: Range<u64>) -> Result<Coverage, Error> {
    let mut has_run = vec![false; program.blocks.len()];
    let (mut compared, owners) = (0, owners(program));
    for seed in seeds {
        let mut thread = Thread::new(program, &owners, seed);
        let layout = &program.layout;
        thread.run(&mut has_run, marked.map(|marked| (marked, Timing::new(layout.cell(layout.general.end)))))?;
        compared += thread.compared;
    }
    Ok(Coverage { blocks: has_run.len(), blocks_run: has_run.iter().filter(|&&ran| ran).count(), compared })
}

/// For each cell of the input, the lanes that write it directly; 0 if none does.
fn owners(program: &Program) -> Vec<u32> {
    let layout = &program.layout;
    let mut owners = vec![0; layout.cell(layout.scratch)];
    for step in &program.steps {
        if let Action::Write { certainty: Certainty::Always | Certainty::Predicated, .. }
        | Action::Copy { side: Side::Input, .. } = step.action
        {
            step.for_each_cell(layout.grain(step.at.start), |bit, lanes| owners[layout.cell(bit)] |= lanes);
        }
    }
    owners
}

/// Bytes that are addressed by the bit.
#[derive(Clone)]
struct Memory(Vec<u8>);

impl Memory {
    fn get(&self, bit: u32, grain: u32) -> u8 {
        self.0[bit as usize / 8] >> (bit % 8) & u8::MAX >> (8 - grain)
    }

    fn set(&mut self, bit: u32, grain: u32, value: u8) {
        let (byte, mask) = (&mut self.0[bit as usize / 8], u8::MAX >> (8 - grain) << (bit % 8));
        *byte = *byte & !mask | value << (bit % 8) & mask;
    }
}

struct Thread<'p> {
    program: &'p Program<'p>,
    owners: &'p [u32],
    input: Memory,
    allocated: Memory,
    /// For each cell of the input, the lanes of which one must be on for it to be defined.
    defined_for: Vec<u32>,
    /// Whether a cell has been written without the mask, after which it is defined for every lane.
    is_shared: Vec<bool>,
    active: u32,
    random: fastrand::Rng,
    compared: u64,
}

impl<'p> Thread<'p> {
    fn new(program: &'p Program<'p>, owners: &'p [u32], seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut allocated = Memory(vec![0; program.end as usize / 8]);
        random.fill(&mut allocated.0);
        let (mut input, layout) = (allocated.clone(), &program.layout);
        let mut is_shared = vec![false; layout.cell(program.end)];
        let header = layout.variables[0]..layout.variables[0] + 256;
        for bit in (layout.general.clone().chain(header).chain(layout.constants..program.end)).step_by(8) {
            input.set(bit, 8, allocated.get(program.at_entry(bit).unwrap_or(bit), 8));
            is_shared[layout.cell(bit)] = true;
        }
        let defined_for = is_shared.iter().map(|&is_shared| if is_shared { u32::MAX } else { 0 }).collect();
        let active = u32::MAX >> (32 - program.input.simd);
        Self { program, owners, input, allocated, defined_for, is_shared, active, random, compared: 0 }
    }

    /// Some lanes: none, all, few, half or most.
    fn draw_lanes(&mut self) -> u32 {
        let [a, b, c] = [(); 3].map(|()| self.random.u32(..));
        [0, u32::MAX, a & b & c, a & b, a, a, a | b][self.random.usize(..7)]
    }

    /// The lanes that take a branch. They favour a side that has not run, or deep code would seldom be reached.
    fn steer(&mut self, has_run: &[bool], next: usize, target: usize) -> u32 {
        // Bit 0 also decides a jump of the whole thread.
        let (drawn, first_on) = (self.draw_lanes(), self.active & self.active.wrapping_neg());
        let is_new = |blocks: Range<usize>| has_run.get(blocks).is_some_and(|blocks| blocks.contains(&false));
        if is_new(target..target + 1) && !is_new(next..next + 1) {
            drawn | first_on | 1
        } else if is_new(next..target) && self.random.u8(..8) > 0 {
            drawn & self.draw_lanes() & !first_on & !1
        } else {
            drawn
        }
    }

    fn run(&mut self, has_run: &mut [bool], mut timed: Option<(Marked, Timing)>) -> Result<(), Error> {
        let blocks = &self.program.blocks;
        let mut waiting = vec![0; blocks.len() + 1];
        let mut trips = vec![0_u32; blocks.len()];
        let mut returns = Vec::new();
        let mut block = 0;
        for _ in 0..MAX_VISITS * blocks.len() {
            let Some((steps, exit)) = blocks.get(block) else { break };
            self.active |= std::mem::take(&mut waiting[block]);
            has_run[block] |= self.active != 0 || steps.is_empty();
            let block_steps = &self.program.steps[steps.clone()];
            if let Some((marked, timing)) = &mut timed {
                self.time(block, block_steps, *marked, timing)?;
            }
            block_steps.iter().try_for_each(|step| self.step(step))?;

            let (next, active) = (block + 1, self.active);
            let drawn = match *exit {
                Exit::Forward { target, .. } | Exit::Jump { target, .. } => self.steer(has_run, next, target),
                _ => self.draw_lanes(),
            };
            let taking = |conditional: bool| if conditional { drawn & active } else { active };
            trips[block] += 1;
            block = match *exit {
                Exit::FallsThrough => next,
                Exit::Forward { skip, target, conditional } => {
                    waiting[target] |= taking(conditional);
                    self.active &= !taking(conditional);
                    if self.active == 0 { skip } else { next }
                }
                Exit::Backward { conditional: true, .. } if trips[block].is_multiple_of(MAX_TRIPS) => next,
                Exit::Backward { conditional, .. } | Exit::Call { conditional, .. } if taking(conditional) == 0 => next,
                Exit::Backward { target, conditional } | Exit::Call { target, conditional } => {
                    returns.extend(matches!(exit, Exit::Call { .. }).then_some(next));
                    waiting[next] |= active & !taking(conditional);
                    self.active = taking(conditional);
                    target
                }
                Exit::Join { skip } if active == 0 => skip,
                Exit::Join { .. } => next,
                Exit::Jump { target, conditional } if !conditional || drawn & 1 == 1 => target,
                Exit::Jump { .. } => next,
                Exit::Return => returns.pop().unwrap_or(blocks.len()),
                Exit::End => break,
            };
        }
        Ok(())
    }

    /// Runs `block`, which has `steps`, through `timing`.
    fn time(
        &self,
        block: usize,
        mut steps: &[Step],
        (kernel, marking): Marked,
        timing: &mut Timing,
    ) -> Result<(), Error> {
        for line in &marking.lines[marking.lines_of(Block::new(block))] {
            timing.issue(kernel, line.inst, line.marks);
            if let Origin::Original(inst) = line.inst {
                let own;
                (own, steps) =
                    steps.split_at(steps.partition_point(|step| step.line <= kernel.insts[inst.index()].line));
                own.iter().try_for_each(|step| self.time_step(step, timing))?;
            }
            timing.retire();
        }
        Ok(())
    }

    /// Tells `timing` of the registers that `step` touches in the allocated kernel.
    fn time_step(&self, step: &Step, timing: &mut Timing) -> Result<(), Error> {
        let layout = &self.program.layout;
        let (read, written) = match step.action {
            Action::Read { shift } => (Some(shift), None),
            Action::Write { shift, .. } => (None, Some(shift)),
            Action::Copy { side: Side::Allocated, shift } => (Some(shift), Some(0)),
            Action::Copy { side: Side::Input, .. } => return Ok(()),
        };
        let mut result = Ok(());
        step.for_each_cell(layout.grain(step.at.start), |bit, lanes| {
            let accesses = [read, written].into_iter().zip([false, true]);
            let accesses = accesses.filter_map(|(shift, writes)| Some((bit.wrapping_add_signed(shift?), writes)));
            for (bit, writes) in accesses.filter(|&(bit, _)| layout.is_register(bit)) {
                if result.is_ok() && (!step.lanes.masked || lanes & self.active != 0) {
                    let cell = layout.cell(bit);
                    let outcome =
                        if writes { timing.write(cell) } else { timing.read(cell, layout.general.contains(&bit)) };
                    result = outcome.map_err(|TooEarly { line, what }| {
                        Error::at(
                            step.line,
                            format!("{} {what} of the instruction at line {line}", self.program.describe(bit)),
                        )
                    });
                }
            }
        });
        result
    }

    fn is_defined(&self, bit: u32) -> bool {
        self.defined_for[self.program.layout.cell(bit)] & self.active != 0
    }

    /// Records that `lanes` have written the input's cell at `bit`, with something defined or not.
    fn define(&mut self, step: &Step, bit: u32, lanes: u32, is_defined: bool) {
        let cell = self.program.layout.cell(bit);
        self.is_shared[cell] |= !step.lanes.masked;
        self.defined_for[cell] = match self.is_shared[cell] {
            _ if !is_defined => 0,
            true => u32::MAX,
            false => lanes & self.active,
        };
    }

    fn step(&mut self, step: &Step) -> Result<(), Error> {
        let layout = &self.program.layout;
        let grain = layout.grain(step.at.start);
        let runs = |lanes: u32, active: u32| !step.lanes.masked || lanes & active != 0;
        let mut difference = None;
        match step.action {
            Action::Read { shift } => step.for_each_cell(grain, |bit, lanes| {
                if runs(lanes, self.active) && self.is_defined(bit) {
                    self.compared += 1;
                    if self.input.get(bit, grain) != self.allocated.get(bit.wrapping_add_signed(shift), grain) {
                        difference = difference.or(Some((bit, bit.wrapping_add_signed(shift))));
                    }
                }
            }),
            Action::Write { shift, certainty } => {
                let enabled = if certainty == Certainty::Always { u32::MAX } else { self.draw_lanes() };
                step.for_each_cell(grain, |bit, lanes| {
                    let happens = match certainty {
                        Certainty::Indirect => self.random.u8(..4) == 0,
                        _ => lanes & enabled != 0,
                    };
                    if happens && runs(lanes, self.active & enabled) {
                        let value = self.random.u8(..);
                        self.input.set(bit, grain, value);
                        self.allocated.set(bit.wrapping_add_signed(shift), grain, value);
                        // Which lane an indirect write is for is unknown, so the cell keeps its owner.
                        let cell = layout.cell(bit);
                        if certainty != Certainty::Indirect {
                            self.define(step, bit, lanes & enabled, true);
                        } else if self.defined_for[cell] == 0 {
                            let owners = Some(self.owners[cell]).filter(|&owners| owners != 0).unwrap_or(lanes);
                            self.define(step, bit, owners & lanes & enabled, true);
                        }
                    }
                });
            }
            Action::Copy { side, shift } => {
                let memory = if side == Side::Input { &self.input } else { &self.allocated };
                let mut copied = Vec::new();
                step.for_each_cell(grain, |bit, lanes| {
                    let source = bit.wrapping_add_signed(shift);
                    let mut cells = (source..source + grain).step_by(layout.grain(source) as usize);
                    if runs(lanes, self.active) {
                        copied.push((bit, lanes, memory.get(source, grain), cells.all(|bit| self.is_defined(bit))));
                    }
                });
                for (bit, lanes, value, is_defined) in copied {
                    if side == Side::Input {
                        self.input.set(bit, grain, value);
                        self.define(step, bit, lanes, is_defined);
                    } else {
                        self.allocated.set(bit, grain, value);
                    }
                }
            }
        }
        let Some((bit, place)) = difference else { return Ok(()) };
        let (what, place) = (self.program.describe(bit), self.program.describe(place));
        Err(Error::at(step.line, format!("with lanes {:#x} on, {place} does not hold {what}", self.active)))
    }
}
