//! A ready-made function, read from plain lines of assembly.

use std::collections::HashMap;
use std::fmt;

use gpu_flow::{Block, BlockList, ControlFlow, EntityRef, Inst};
use gpu_isa::{Flags, Instruction, Isa, Opcode, Operand, OperandKind};

use crate::check::Needless;
use crate::edit::{Change, Edit};
use crate::function::Instructions;
use crate::workarounds::{Place, Workaround};

/// A kernel that is written as lines of instructions and labels, for examples, tests and reproducers.
///
/// It has no directives or macros, and a VGPR is the one that is written, whatever bank is selected. The crate
/// `gpu-formats` reads real assembly files.
#[derive(Clone, Debug)]
pub struct Listing {
    isa: Isa,
    instructions: Vec<Instruction>,
    blocks: BlockList,
    /// Whether the hardware starts it. It is true at first.
    pub is_kernel: bool,
}

/// A line that is neither an instruction nor a label.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ListingError {
    /// Its number, from 1.
    pub line: usize,
    /// What is wrong with it.
    pub message: String,
}

impl Listing {
    /// Reads `text`, in which `;` starts a comment.
    pub fn parse(isa: Isa, text: &str) -> Result<Self, ListingError> {
        let (mut instructions, mut ends, mut labels, mut jumps) = (Vec::new(), Vec::new(), HashMap::new(), Vec::new());
        for (line, code) in (1..).zip(text.lines().map(|line| line.split(';').next().unwrap_or(line).trim())) {
            if let Some(label) = code.strip_suffix(':') {
                if ends.last().copied().unwrap_or(0) != instructions.len() {
                    ends.push(instructions.len());
                }
                labels.insert(label, Block::new(ends.len()));
            } else if !code.is_empty() {
                let instruction = isa.parse(code).map_err(|error| ListingError { line, message: error.to_string() })?;
                if instruction.description.has(Flags::BRANCH | Flags::BARRIER) {
                    ends.push(instructions.len() + 1);
                    if let Some(&Operand { kind: OperandKind::Text(label), .. }) = instruction.operands.first() {
                        jumps.push((line, instructions.len(), &code[label.range()]));
                    }
                }
                instructions.push(instruction);
            }
        }
        ends.push(instructions.len());
        for (line, index, label) in jumps {
            let target =
                labels.get(label).ok_or(ListingError { line, message: format!("there is no label `{label}`") })?;
            instructions[index].operands[0].kind = OperandKind::Block(*target);
        }
        Ok(Self { isa, blocks: blocks_of(&instructions, &ends), instructions, is_kernel: true })
    }

    /// Makes the edits that a pass returned for it.
    pub fn apply(&mut self, edits: &[Edit]) {
        let mut insertions = Vec::new();
        for edit in edits {
            match edit.change {
                Change::Insert(new) => insertions.push((edit.block, edit.inst, new.instruction(self.isa))),
                Change::Set(role, value) => {
                    let instruction = &mut self.instructions[edit.inst.index()];
                    let position = instruction.description.position(role).expect("the edit was made for this listing");
                    instruction.operands[position] = Operand::immediate(value.into());
                }
            }
        }
        self.splice(insertions, &[]);
    }

    /// Puts in the workarounds that were found for it.
    pub fn work_around(&mut self, workarounds: &[Workaround]) {
        let (mut insertions, mut removals) = (Vec::new(), Vec::new());
        for Workaround { block, inst, place, instructions, .. } in workarounds {
            let before = Inst::new(inst.index() + usize::from(*place == Place::After));
            insertions.extend(instructions.iter().map(|new| (*block, before, new.clone())));
            removals.extend((*place == Place::Instead).then_some(*inst));
        }
        self.splice(insertions, &removals);
    }

    /// Shortens or removes the padding that the checker found needless.
    pub fn shorten(&mut self, needless: &[Needless]) {
        let shorter =
            |&Needless { inst, enough }| Some((self.blocks.block_of(inst), inst, enough?.instruction(self.isa)));
        let removals: Vec<_> = needless.iter().map(|each| each.inst).collect();
        self.splice(needless.iter().filter_map(shorter).collect(), &removals);
    }

    /// Both lists are in layout order.
    fn splice(&mut self, insertions: Vec<(Block, Inst, Instruction)>, removals: &[Inst]) {
        let (mut old, mut insertions) =
            (std::mem::take(&mut self.instructions).into_iter(), insertions.into_iter().peekable());
        let mut ends = Vec::new();
        for block in self.blocks.blocks() {
            let insts = self.blocks.block_insts(block);
            for inst in insts.iter().chain([insts.end]) {
                while let Some((.., new)) = insertions.next_if(|new| (new.0, new.1) == (block, inst)) {
                    self.instructions.push(new);
                }
                let own = old.by_ref().take(usize::from(inst != insts.end));
                self.instructions.extend(own.filter(|_| removals.binary_search(&inst).is_err()));
            }
            ends.push(self.instructions.len());
        }
        self.blocks = blocks_of(&self.instructions, &ends);
    }
}

fn blocks_of(instructions: &[Instruction], ends: &[usize]) -> BlockList {
    let (mut blocks, mut start) = (BlockList::default(), 0);
    for (index, &end) in ends.iter().enumerate() {
        let last = instructions[start..end].last();
        let target = last.and_then(|last| match last.operands.first()?.kind {
            OperandKind::Block(target) => Some(target),
            _ => None,
        });
        let falls_through = index + 1 < ends.len() && !last.is_some_and(|last| last.description.has(Flags::BARRIER));
        blocks.push(end - start, target.into_iter().chain(falls_through.then(|| Block::new(index + 1))));
        start = end;
    }
    blocks
}

impl ControlFlow for Listing {
    gpu_flow::forward_control_flow!(blocks);
}

impl Instructions for Listing {
    fn opcode(&self, inst: Inst) -> Option<Opcode> {
        Some(self.instructions[inst.index()].description.opcode())
    }

    fn operands(&self, inst: Inst) -> &[Operand] {
        &self.instructions[inst.index()].operands
    }

    fn is_kernel(&self) -> bool {
        self.is_kernel
    }
}

/// A line for each instruction, and a label for each block that a branch names. Symbols are not kept.
impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = |instruction: &Instruction| match instruction.operands.first()?.kind {
            OperandKind::Block(target) => Some(target),
            _ => None,
        };
        let targets: std::collections::HashSet<_> = self.instructions.iter().filter_map(target).collect();
        for block in self.blocks() {
            if targets.contains(&block) {
                writeln!(f, "{block}:")?;
            }
            for instruction in &self.instructions[self.block_insts(block).indices()] {
                match target(instruction) {
                    Some(target) => writeln!(f, "{} {target}", instruction.description.mnemonic().unwrap_or_default())?,
                    None => writeln!(f, "{}", instruction.display(""))?,
                }
            }
        }
        Ok(())
    }
}
