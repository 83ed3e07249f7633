//! A kernel's instructions one by one, for showing them.

use super::kernel::{Exit, Instruction, Kernel};
use super::opcode::{FILL_NOTE, Kind, RECOMPUTED_NOTE, SPILL_NOTE};
use super::view::blocks::Graphs;
use gpu_flow::{Block, ControlFlow, EntityRef};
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
    /// As G4 IR, without its comment.
    pub text: String,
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
    /// Anything else.
    Other,
}

impl<'t> Kernel<'t> {
    /// Its blocks and their instructions.
    pub fn listing(&self) -> Vec<ListedBlock<'t>> {
        let graph = Graphs::of(self).lane;
        let blocks = self.blocks.iter().enumerate().map(|(index, block)| {
            let insts = self.insts[block.insts.clone()].iter().filter(|inst| inst.kind != Kind::Coalesced);
            ListedBlock {
                label: block.label,
                successors: match self.exit(index) {
                    Exit::Call { target, .. } => vec![Block::new(target), Block::new(index + 1)],
                    Exit::Return => Vec::new(),
                    _ => graph.successors(Block::new(index)).to_vec(),
                },
                instructions: insts.map(|inst| self.listed(inst)).collect(),
            }
        });
        blocks.collect()
    }

    fn listed(&self, inst: &Instruction) -> Listed {
        let purpose = match (self.scratch_block(inst).map(|block| block.writes), inst.comment) {
            (Some(true), _) | (_, SPILL_NOTE) => Purpose::Spill,
            (Some(false), _) | (_, FILL_NOTE) => Purpose::Fill,
            (_, RECOMPUTED_NOTE) => Purpose::Recompute,
            _ => Purpose::Other,
        };
        Listed { text: fmt::from_fn(|f| self.write_code(f, inst)).to_string(), line: inst.line, purpose }
    }
}
