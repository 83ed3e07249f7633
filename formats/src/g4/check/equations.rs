//! Proves that both kernels read the same bits, by carrying each read backwards to its write.
//!
//! A read makes an *equation*: this cell of a variable must equal that cell of a register, for the sake of
//! these lanes. Going backwards:
//!
//! - a copy on either side renames that side;
//! - a write of the variable must be a write of that very register, and settles the equation for the
//!   lanes in which it surely happens;
//! - a write of the register alone makes the equation *lost*. That is a fault once it meets a write of
//!   the variable, and no sooner, since the variable may be undefined on this path;
//! - at the entry, inputs must be in place and constants alike.
//!
//! While a lane waits, masked writes of its own elements do not happen, and all others may. That is what
//! lets two variables share a register lane by lane, and what catches a NoMask write there.

use super::equation_sets::{Blame, CELLS, Cells, Equation, Equations, Key, Passed};
use super::lanes::{Change, Position, Situations};
use super::shortcuts::Shortcuts;
use super::steps::{Action, Certainty, Program, Side, Step};
use super::waits::{Operation, Waits};
use crate::g4::Error;
use gpu_flow::{Direction, Worklist};

/// Who writes a cell of the input anywhere in the kernel.
#[derive(Clone, Copy, Debug, Default)]
struct Writers {
    /// The lanes that write it under the mask.
    lanes: u32,
    /// Whether it is written without the mask, or holds something from the start.
    unmasked: bool,
}

impl Writers {
    /// The lanes for whose sake the cell must be kept if `readers` read it.
    #[inline]
    fn keepers(self, readers: u32) -> u32 {
        match self.lanes & readers {
            _ if self.unmasked => readers,
            0 => self.lanes,
            own => own,
        }
    }
}

struct Prover<'p> {
    program: &'p Program<'p>,
    writers: Vec<Writers>,
    /// Whether the lanes that the equations are for wait through the present block.
    is_waiting: bool,
    /// Equations that a step has changed, until it has seen them all.
    renamed: Vec<Equation>,
}

/// The equations on their way from situation to situation.
struct Flow {
    situations: Situations,
    /// For each situation, the equations that have come to its end and not yet through it.
    pending: Vec<Equations>,
    worklist: Worklist,
    /// Made when the first equation could use them.
    shortcuts: Option<Shortcuts>,
}

pub(super) fn prove(program: &Program) -> Result<(), Error> {
    let situations = Situations::of(program)?;
    let count = situations.list.len();
    // Every cycle has an edge that goes back in the order. Equations are recorded where such an edge starts.
    let mut passed = vec![None; count];
    for (index, situation) in situations.list.iter().enumerate() {
        let latches = situation.predecessors.iter().filter(|edge| edge.0 >= index);
        latches.for_each(|edge| passed[edge.0] = Some(Passed::default()));
    }
    let mut has_unread: Vec<_> = situations.list.iter().map(|situation| !situation.is_waiting()).collect();
    let mut flow =
        Flow { situations, pending: vec![Equations::default(); count], worklist: Worklist::default(), shortcuts: None };
    flow.worklist.reset(count, Direction::Backward);
    (0..count).filter(|&index| has_unread[index]).for_each(|index| flow.worklist.push(index));
    let mut prover = Prover { program, writers: writers(program), is_waiting: false, renamed: Vec::new() };
    // Each step acts on each equation alone, so after its first visit a block is sent only new equations.
    while let Some(index) = flow.worklist.pop() {
        let Situations { list, sets } = &mut flow.situations;
        let mut equations = std::mem::take(&mut flow.pending[index]).merged(sets);
        if let Some(passed) = &mut passed[index] {
            passed.keep_new(&mut equations, sets);
        }
        prover.is_waiting = list[index].is_waiting();
        prover.block(&mut equations, list[index].position.block, std::mem::take(&mut has_unread[index]))?;
        if index == 0 {
            prover.enter(&equations)?;
        }
        flow.take_shortcuts(program, index, &mut equations);
        flow.pass_on(index, &equations);
    }
    Ok(())
}

impl Flow {
    /// Sends on, and takes out of `equations`, those that are in no register and can skip some blocks.
    fn take_shortcuts(&mut self, program: &Program, situation: usize, equations: &mut Equations) {
        let here = &self.situations.list[situation];
        let (position, is_waiting) = (here.position, here.is_waiting());
        for index in (0..equations.keys.len()).rev() {
            let Key { start, shift, grain, .. } = equations.keys[index];
            let (place, len) = (start.wrapping_add_signed(shift), CELLS * grain);
            let allocated = match shift {
                Key::LOST => 0..0,
                _ if (program.layout.scratch..program.end).contains(&place) => place..place + len,
                _ => continue,
            };
            let shortcuts = self.shortcuts.get_or_insert_with(|| Shortcuts::of(program, &mut self.situations));
            let block = shortcuts.destination(position.block, [start..start + len, allocated], is_waiting);
            if block < position.block
                && let Some(to) = self.situations.find((Position { block, ..position }, is_waiting))
            {
                let (key, cells) = equations.swap_remove(index);
                self.pending[to].append_one(key, cells);
                self.worklist.push(to);
            }
        }
    }

    /// Sends the `equations` at the start of a situation to wherever their lanes were before.
    fn pass_on(&mut self, situation: usize, equations: &Equations) {
        let Situations { list, sets } = &mut self.situations;
        let here = &list[situation];
        for &(from, change) in &here.predecessors {
            self.pending[from].append(equations, |waits| match change {
                Change::None if waits == Waits::NONE => Some(waits),
                Change::None => Some(sets.combine(waits, Operation::Intersection, list[from].waits))
                    .filter(|&left| left != Waits::NONE),
                Change::Parks(at) => sets.contains(waits, at.place()).then_some(Waits::NONE),
                Change::Wakes => Some(sets.range(here.position.place()..here.position.place() + 1)),
            });
            if !self.pending[from].keys.is_empty() {
                self.worklist.push(from);
            }
        }
    }
}

fn writers(program: &Program) -> Vec<Writers> {
    let layout = &program.layout;
    let mut writers = vec![Writers::default(); layout.cell(layout.scratch)];
    let mut bit = 0;
    for writer in &mut writers {
        writer.unmasked = program.at_entry(bit).is_some();
        bit += layout.grain(bit);
    }
    // The lane of an indirect write is unknown, so it counts only where no other write tells.
    for indirect in [false, true] {
        for step in &program.steps {
            let is_indirect = match step.action {
                Action::Write { certainty, .. } => certainty == Certainty::Indirect,
                Action::Copy { side: Side::Input, .. } => false,
                _ => continue,
            };
            if is_indirect == indirect {
                step.for_each_cell(layout.grain(step.at.start), |bit, lanes| match &mut writers[layout.cell(bit)] {
                    writer if !step.lanes.masked => writer.unmasked = true,
                    writer if !indirect || writer.lanes == 0 => writer.lanes |= lanes,
                    _ => {}
                });
            }
        }
    }
    writers
}

/// The lanes on whose behalf a cell is written.
#[derive(Clone, Copy)]
struct Writer {
    lanes: u32,
    /// The waiting lane that is spared, because the write would be its own.
    spared: u32,
}

impl Prover<'_> {
    /// Takes `equations` back through `block`. Its own reads make theirs if it `reads`.
    fn block(&mut self, equations: &mut Equations, block: usize, reads: bool) -> Result<(), Error> {
        for step in self.program.steps[self.program.blocks[block].0.clone()].iter().rev() {
            match step.action {
                Action::Read { shift } if reads => self.read(equations, step, shift),
                Action::Read { .. } => {}
                Action::Write { shift, certainty } => self.write(equations, step, shift, certainty)?,
                Action::Copy { side, shift } => self.copy(equations, step, side, shift),
            }
            self.renamed.drain(..).for_each(|equation| equations.add(equation));
        }
        Ok(())
    }

    #[inline]
    fn writers(&self, bit: u32) -> Writers {
        let constant = Writers { lanes: 0, unmasked: true };
        self.writers.get(self.program.layout.cell(bit)).copied().unwrap_or(constant)
    }

    /// Who writes the `grain` bits at `bit` in `step`, if anyone does.
    #[inline]
    fn writer(&self, step: &Step, bit: u32, grain: u32) -> Option<Writer> {
        let at = &step.at;
        if grain > at.bits {
            let is_met = bit < at.end() && at.start < bit.wrapping_add(grain);
            return is_met.then(|| Writer { lanes: step.lanes.at(0), spared: 0 });
        }
        let (offset, period) = (bit.wrapping_sub(at.start), at.bits * at.horizontal.max(1));
        let index = offset >> period.trailing_zeros();
        (index < at.count && offset & (period - 1) < at.bits).then(|| {
            let lanes = step.lanes.at(index);
            Writer { lanes, spared: if self.is_waiting && step.lanes.masked && step.lanes.tied { lanes } else { 0 } }
        })
    }

    /// Of the lanes that need the input's cell at `bit`, those that a sure write provides for.
    #[inline]
    fn provided(&self, step: &Step, bit: u32, writer: Writer) -> u32 {
        match step.lanes.masked {
            true if self.is_waiting => 0,
            true if self.writers(bit).unmasked => writer.lanes,
            _ => u32::MAX,
        }
    }

    fn read(&self, equations: &mut Equations, step: &Step, shift: i32) {
        let (grain, blame) = (self.program.layout.grain(step.at.start), Blame { reader: step.line, overwriter: 0 });
        step.for_each_cell(grain, |bit, readers| {
            equations.add(Equation {
                bit,
                shift,
                grain,
                waits: Waits::NONE,
                lanes: self.writers(bit).keepers(readers),
                blame,
            });
        });
    }

    fn write(&mut self, equations: &mut Equations, step: &Step, shift: i32, certainty: Certainty) -> Result<(), Error> {
        let (start, len) = (step.at.start, step.at.end() - step.at.start);
        for index in (0..equations.keys.len()).rev() {
            let key = equations.keys[index];
            if !key.meets(0, start, len) && !key.meets(key.shift, start.wrapping_add_signed(shift), len) {
                continue;
            }
            let Cells { lanes, blame } = &mut equations.cells[index];
            for (cell, needed) in (0..).zip(lanes).filter(|(_, needed)| **needed != 0) {
                let (bit, grain) = (key.start + cell * key.grain, key.grain);
                if let Some(writer) = self.writer(step, bit, grain).filter(|writer| *needed & !writer.spared != 0) {
                    if key.shift != shift {
                        let place = self.program.describe(bit.wrapping_add_signed(shift));
                        return Err(self.fault(bit, key, *blame, &format!("line {} puts it in {place}", step.line)));
                    }
                    if certainty == Certainty::Always {
                        *needed &= !self.provided(step, bit, writer);
                    }
                } else if key.shift != Key::LOST
                    && let Some(writer) = self.writer(step, bit.wrapping_add_signed(key.shift - shift), grain)
                {
                    let (lanes, blame) = (*needed & !writer.spared, Blame { overwriter: step.line, ..*blame });
                    *needed &= writer.spared;
                    self.renamed.push(Equation { bit, shift: Key::LOST, grain, waits: key.waits, lanes, blame });
                }
            }
            equations.drop_if_settled(index);
        }
        Ok(())
    }

    fn copy(&mut self, equations: &mut Equations, step: &Step, side: Side, shift: i32) {
        let (start, len) = (step.at.start, step.at.end() - step.at.start);
        for index in (0..equations.keys.len()).rev() {
            let key = equations.keys[index];
            let to_side = if side == Side::Input { 0 } else { key.shift };
            if !key.meets(to_side, start, len) {
                continue;
            }
            let Cells { lanes, blame } = &mut equations.cells[index];
            for (cell, needed) in (0..).zip(lanes).filter(|(_, needed)| **needed != 0) {
                let (bit, blame) = (key.start + cell * key.grain, *blame);
                let Some(writer) = self.writer(step, bit.wrapping_add_signed(to_side), key.grain) else { continue };
                let moved = *needed & !writer.spared;
                if side == Side::Allocated {
                    *needed &= !writer.lanes | writer.spared;
                    self.renamed.push(Equation {
                        bit,
                        shift: key.shift + shift,
                        grain: key.grain,
                        waits: key.waits,
                        lanes: moved,
                        blame,
                    });
                    continue;
                }
                *needed &= !self.provided(step, bit, writer);
                let source = bit.wrapping_add_signed(shift);
                let shift = if key.shift == Key::LOST { Key::LOST } else { key.shift - shift };
                let grain = key.grain.min(self.program.layout.grain(source));
                for bit in (source..source + key.grain).step_by(grain as usize) {
                    // A lane's own bits are read only while it is on.
                    let writers = self.writers(bit);
                    if moved != 0 && (writers.unmasked || !self.is_waiting) {
                        let lanes = writers.keepers(if writers.unmasked { moved } else { writer.lanes });
                        self.renamed.push(Equation { bit, shift, grain, waits: key.waits, lanes, blame });
                    }
                }
            }
            equations.drop_if_settled(index);
        }
    }

    fn enter(&self, equations: &Equations) -> Result<(), Error> {
        for (&key, cells) in equations.keys.iter().zip(&equations.cells) {
            for (cell, _) in (0..).zip(cells.lanes).filter(|&(_, lanes)| lanes != 0) {
                let bit = key.start + cell * key.grain;
                if self.program.at_entry(bit).is_some_and(|place| place != bit.wrapping_add_signed(key.shift)) {
                    return Err(self.fault(bit, key, cells.blame, "nothing puts it there"));
                }
            }
        }
        Ok(())
    }

    #[cold]
    fn fault(&self, bit: u32, key: Key, blame: Blame, instead: &str) -> Error {
        let what = self.program.describe(bit);
        let message = match key.shift {
            Key::LOST => format!("this reads {what}, which line {} has overwritten", blame.overwriter),
            shift => {
                let place = self.program.describe(bit.wrapping_add_signed(shift));
                format!("this reads {what} from {place}, but {instead}")
            }
        };
        Error::at(blame.reader, message)
    }
}
