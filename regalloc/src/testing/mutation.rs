//! Small changes to an allocation, of the kind that a faulty allocator makes.

use super::instructions::named;
use super::planting::list_everything_as_live;
use crate::files::{Reg, Run};
use crate::function::{Function, Role};
use crate::output::{Allocation, Edit, Point, Slot};
use crate::text::Program;
use fastrand::Rng;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};

/// `allocation` with one random change, which may or may not be harmless. Its tables still fit
/// `program`, and all registers count as live, so that the change is judged by what it computes.
pub fn mutate(program: &Program, allocation: &Allocation, seed: u64) -> Allocation {
    let is_whole_wave = (0..allocation.edits.len()).map(|index| allocation.is_whole_wave_edit(index));
    let edits = allocation.edits.iter().zip(is_whole_wave).map(|(&(point, edit), flag)| (point, edit, flag)).collect();
    let mut mutator = Mutator { program, mutant: allocation.clone(), edits, rng: Rng::with_seed(seed) };
    for _ in 0..16 {
        let changed = match mutator.rng.u8(0..8) {
            0 => mutator.move_operands(false),
            1 => mutator.move_operands(true),
            2 => mutator.remove_instruction(),
            3 => mutator.insert_move(),
            _ => mutator.change_edit(),
        };
        if changed.is_some() {
            break;
        }
    }
    let Mutator { mut mutant, mut edits, .. } = mutator;
    edits.sort_by_key(|edit| edit.0);
    mutant.edits = edits.iter().map(|&(point, edit, _)| (point, edit)).collect();
    mutant.whole_wave_edits = (0..edits.len()).filter(|&index| edits[index].2).collect();
    list_everything_as_live(program, &mut mutant);
    mutant
}

struct Mutator<'m> {
    program: &'m Program<'m>,
    mutant: Allocation,
    /// The mutant's edits, each with whether it runs with all lanes on.
    edits: Vec<(Point, Edit, bool)>,
    rng: Rng,
}

impl Mutator<'_> {
    /// Another register of the file of `reg`, with room for `len`.
    fn near(&mut self, reg: Reg, len: u16) -> Option<Reg> {
        let last = self.program.files.budget[reg.file.index()].checked_sub(len)?.min(reg.index + 6);
        Some(Reg { index: self.rng.u16(0..=last), ..reg }).filter(|&other| other != reg)
    }

    fn point_near(&mut self, block: Block) -> Point {
        let step = [0, 0, 0, 1, -1, 2, -2][self.rng.usize(0..7)];
        let block = Block::new(block.index().saturating_add_signed(step).min(self.program.num_blocks() - 1));
        let insts = self.program.block_insts(block).indices();
        Point { block, before: Inst::new(self.rng.usize(insts.start..=insts.end)) }
    }

    /// Gives a value other registers in one instruction, or `everywhere`.
    fn move_operands(&mut self, everywhere: bool) -> Option<()> {
        let chosen = self.rng.choice(0..self.program.insts.len())?;
        let value = self.rng.choice(self.program.insts[chosen].values().collect::<Vec<_>>())?;
        let step = self.rng.choice([-4, -2, -1, 1, 2, 4])?;
        for (index, instruction) in
            self.program.insts.iter().enumerate().filter(|entry| everywhere || entry.0 == chosen)
        {
            let places = &mut self.mutant.places[self.mutant.place_starts[index] as usize..];
            for (_, place) in instruction.operands.iter().zip(places).filter(|pair| named(pair.0) == Some(value)) {
                place.reg.index = place.reg.index.saturating_add_signed(step);
            }
        }
        Some(())
    }

    fn remove_instruction(&mut self) -> Option<()> {
        let is_removable = |&index: &usize| matches!(self.program.insts[index].info.role, Role::Copy | Role::Constant);
        let inst = Inst::new(self.rng.choice((0..self.program.insts.len()).filter(is_removable).collect::<Vec<_>>())?);
        let position = self.mutant.removed.binary_search(&inst).err()?;
        self.mutant.removed.insert(position, inst);
        Some(())
    }

    fn insert_move(&mut self) -> Option<()> {
        let first = self.rng.choice(&self.mutant.places)?.reg;
        let (to, block) = (self.near(first, 1)?, Block::new(self.rng.usize(0..self.program.num_blocks())));
        let edit = if self.rng.bool() { Edit::Swap(first, to) } else { Edit::Move { to, from: Run { first, len: 1 } } };
        let is_whole_wave = self.program.allows_whole_wave_edits() && self.rng.bool();
        // A swap that is undone further on is harmless wherever the same lanes run both.
        for _ in 0..if matches!(edit, Edit::Swap(..)) { 2 } else { 1 } {
            let point = self.point_near(block);
            self.edits.push((point, edit, is_whole_wave));
        }
        Some(())
    }

    fn change_edit(&mut self) -> Option<()> {
        // Whole-wave edits are few, and would seldom be picked among all.
        let rare = self.rng.choice(&self.mutant.whole_wave_edits).copied().filter(|_| self.rng.bool());
        let index = rare.or(self.rng.choice(0..self.edits.len()))?;
        let (mut point, mut edit, mut is_whole_wave) = self.edits[index];
        match (self.rng.u8(0..6), &mut edit) {
            (0, _) => {
                self.edits.remove(index);
                return Some(());
            }
            (1, _) => {
                let copy = (self.point_near(point.block), edit, is_whole_wave);
                self.edits.push(copy);
            }
            (2, Edit::Store { to: slot, .. } | Edit::Load { from: slot, .. }) => match slot {
                Slot::Scratch(offset) => *offset ^= 1,
                Slot::Hosted { position, .. } => *position ^= 1,
            },
            (3, Edit::Move { from: run, .. } | Edit::Store { from: run, .. } | Edit::Load { to: run, .. }) => {
                run.first = self.near(run.first, run.len)?;
            }
            (4, _) if self.program.allows_whole_wave_edits() => is_whole_wave = !is_whole_wave,
            _ => point = self.point_near(point.block),
        }
        self.edits[index] = (point, edit, is_whole_wave);
        Some(())
    }
}
