//! A kernel's instructions one by one, for showing them.

use super::assembly::{Assembly, write_options};
use super::kernel::{Exit, Kernel};
use super::opcode::{FILL_NOTE, RECOMPUTED_NOTE, SPILL_NOTE};
use super::view::blocks::Graphs;
use gpu_flow::{Block, ControlFlow, EntityRef};
use gpu_scoreboard::{Line, Origin};
use std::fmt;

/// A block of a [listing](Kernel::listing).
#[derive(Clone, Debug)]
pub struct ListedBlock<'t> {
    /// Empty if it has none.
    pub label: &'t str,
    /// Where a lane may go next. A call leads to its subroutine and to the block after it, and a return nowhere.
    pub successors: Vec<Block>,
    /// Its instructions, without the copies that were coalesced.
    pub instructions: Vec<Listed>,
}

/// An instruction of a [listing](Kernel::listing).
#[derive(Clone, Debug)]
pub struct Listed {
    /// Without its comment: as G4 IR, or once the kernel is marked as Xe assembly.
    pub text: String,
    /// Its index among the lines of the kernel's [marking](Kernel::marking), or without one among the instructions.
    pub position: usize,
    /// The line at which it was read, or that of the instruction which it was inserted before.
    pub line: u32,
    /// What it is there for.
    pub purpose: Purpose,
}

/// What an instruction has to do with allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It saves registers in scratch memory, or a flag or an address in a general register.
    Spill,
    /// It brings them back.
    Fill,
    /// It repeats the constant at its line.
    Recompute,
    /// The scoreboard pass has added it.
    Scoreboard,
    /// Anything else.
    Other,
}

impl<'t> Kernel<'t> {
    /// Its blocks and their instructions.
    pub fn listing(&self) -> Vec<ListedBlock<'t>> {
        let graph = Graphs::of(self).lane;
        let assembly = Assembly::new(self, 0);
        let blocks = self.blocks.iter().enumerate().map(|(index, block)| ListedBlock {
            label: block.label,
            successors: match self.exit(index) {
                Exit::Call { target, .. } => vec![Block::new(target), Block::new(index + 1)],
                Exit::Return => Vec::new(),
                _ => graph.successors(Block::new(index)).to_vec(),
            },
            instructions: self
                .lines(index)
                .map(|(position, line)| self.listed(&assembly, index, position, line))
                .collect(),
        });
        blocks.collect()
    }

    fn listed(&self, assembly: &Assembly, block: usize, position: usize, line: Line) -> Listed {
        let marked = || fmt::from_fn(|f| assembly.code(f, block, position, line)).to_string();
        let Origin::Original(inst) = line.inst else {
            return Listed { text: marked(), position, line: self.line, purpose: Purpose::Scoreboard };
        };
        let inst = &self.insts[inst.index()];
        let purpose = match (self.scratch_block(inst).map(|block| block.writes), inst.comment) {
            (Some(true), _) | (_, SPILL_NOTE) => Purpose::Spill,
            (Some(false), _) | (_, FILL_NOTE) => Purpose::Fill,
            (_, RECOMPUTED_NOTE) => Purpose::Recompute,
            _ => Purpose::Other,
        };
        // The labels of assembly are made up, so a branch keeps its G4 IR.
        let text = match self.marking {
            Some(_) if !inst.kind.is_branch() => marked(),
            _ => fmt::from_fn(|f| self.write_code(f, inst).and_then(|()| write_options(f, "", line.marks))).to_string(),
        };
        Listed { text, position, line: inst.line, purpose }
    }
}
