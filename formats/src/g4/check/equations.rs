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

use super::lanes::situations;
use super::steps::{Action, Certainty, Program, Side, Step};
use crate::g4::Error;
use std::collections::BTreeMap;

const CELLS: u32 = 32;

/// Which cells an equation is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Key {
    /// The input's first bit, a multiple of `CELLS * grain`.
    start: u32,
    /// How much further on the allocated kernel has it, or [`Key::LOST`].
    shift: i32,
    grain: u32,
}

impl Key {
    const LOST: i32 = i32::MIN;

    /// Whether its cells, `shift` further on, meet the `len` bits from `start`.
    #[inline]
    fn meets(self, shift: i32, start: u32, len: u32) -> bool {
        let own = CELLS * self.grain;
        self.start.wrapping_add_signed(shift).wrapping_add(own - 1).wrapping_sub(start) < len + own - 1
    }
}

/// The lines that a message names.
#[derive(Clone, Copy, Debug)]
struct Blame {
    reader: u32,
    /// Where the equation was lost, if it was.
    spoiler: u32,
}

#[derive(Clone, Copy, Debug)]
struct Cells {
    /// For each cell, the lanes that need it.
    lanes: [u32; CELLS as usize],
    blame: Blame,
}

/// The equation of one cell.
#[derive(Clone, Copy, Debug)]
struct Equation {
    bit: u32,
    shift: i32,
    grain: u32,
    lanes: u32,
    blame: Blame,
}

/// The equations at one point. Keys lie apart from their cells because most steps only scan them.
#[derive(Clone, Debug, Default)]
struct Equations {
    keys: Vec<Key>,
    cells: Vec<Cells>,
    /// Where the last cell was added.
    last: usize,
}

impl Equations {
    #[inline]
    fn entry(&mut self, key: Key, blame: Blame) -> &mut Cells {
        if self.keys.get(self.last) != Some(&key) {
            self.last = self.keys.iter().rposition(|&known| known == key).unwrap_or_else(|| {
                self.keys.push(key);
                self.cells.push(Cells { lanes: [0; CELLS as usize], blame });
                self.keys.len() - 1
            });
        }
        &mut self.cells[self.last]
    }

    #[inline]
    fn add(&mut self, Equation { bit, shift, grain, lanes, blame }: Equation) {
        if lanes != 0 {
            let start = bit & !(CELLS * grain - 1);
            let cells = self.entry(Key { start, shift, grain }, blame);
            cells.lanes[((bit - start) >> grain.trailing_zeros()) as usize] |= lanes;
            cells.blame = blame;
        }
    }

    /// Adds `others`, and leaves in them only what was new.
    fn absorb(&mut self, others: &mut Self) {
        for index in (0..others.keys.len()).rev() {
            // Sets that meet are much alike, often in their order too.
            self.last = index;
            let new = &mut others.cells[index];
            let known = self.entry(others.keys[index], new.blame);
            for (known, new) in known.lanes.iter_mut().zip(&mut new.lanes) {
                (*known, *new) = (*known | *new, *new & !*known);
            }
            others.drop_if_settled(index);
        }
    }

    #[inline]
    fn drop_if_settled(&mut self, index: usize) {
        if self.cells[index].lanes == [0; CELLS as usize] {
            self.keys.swap_remove(index);
            self.cells.swap_remove(index);
        }
    }
}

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

pub(super) fn prove(program: &Program) -> Result<(), Error> {
    let situations = situations(program)?;
    let mut prover = Prover { program, writers: writers(program), is_waiting: false, renamed: Vec::new() };
    // Each step acts on each equation alone, so after its first visit a block is sent only new equations.
    let place = |index: usize| (situations[index].block, index);
    let running = (0..situations.len()).filter(|&index| !situations[index].is_waiting);
    let mut pending: BTreeMap<_, _> = running.map(|index| (place(index), Equations::default())).collect();
    let mut is_fresh = vec![true; situations.len()];
    let mut sent_round = vec![Equations::default(); situations.len()];
    while let Some(((block, index), mut equations)) = pending.pop_last() {
        let situation = &situations[index];
        let reads = std::mem::take(&mut is_fresh[index]) && !situation.is_waiting;
        prover.is_waiting = situation.is_waiting;
        for step in program.steps[program.blocks[block].0.clone()].iter().rev() {
            match step.action {
                Action::Read { shift } if reads => prover.read(&mut equations, step, shift),
                Action::Read { .. } => {}
                Action::Write { shift, certainty } => prover.write(&mut equations, step, shift, certainty)?,
                Action::Copy { side, shift } => prover.copy(&mut equations, step, side, shift),
            }
            prover.renamed.drain(..).for_each(|equation| equations.add(equation));
        }
        if index == 0 {
            prover.enter(&equations)?;
        }
        for &predecessor in &situation.predecessors {
            let mut sent = equations.clone();
            if place(predecessor) >= (block, index) {
                sent_round[predecessor].absorb(&mut sent);
            }
            if !sent.keys.is_empty() {
                match pending.entry(place(predecessor)).or_default() {
                    waiting if waiting.keys.is_empty() => *waiting = sent,
                    waiting => waiting.absorb(&mut sent),
                }
            }
        }
    }
    Ok(())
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
        let (grain, blame) = (self.program.layout.grain(step.at.start), Blame { reader: step.line, spoiler: 0 });
        step.for_each_cell(grain, |bit, readers| {
            equations.add(Equation { bit, shift, grain, lanes: self.writers(bit).keepers(readers), blame });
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
                    let (lanes, blame) = (*needed & !writer.spared, Blame { spoiler: step.line, ..*blame });
                    *needed &= writer.spared;
                    self.renamed.push(Equation { bit, shift: Key::LOST, grain, lanes, blame });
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
                        self.renamed.push(Equation { bit, shift, grain, lanes, blame });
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
            Key::LOST => format!("this reads {what}, which line {} has overwritten", blame.spoiler),
            shift => {
                let place = self.program.describe(bit.wrapping_add_signed(shift));
                format!("this reads {what} from {place}, but {instead}")
            }
        };
        Error::at(blame.reader, message)
    }
}
