//! The caller's blocks, cut after each branch so that every edge leaves at the end of a block.

use gpu_flow::{Block, ControlFlow, EntityRef, FlowError, Inst, InstRange};
use gpu_isa::{Flags, Isa, OperandKind};
use smallvec::SmallVec;

use crate::function::Instructions;

/// What follows a taken branch does not run, so one of the caller's blocks may have several parts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blocks {
    pub(super) ranges: Vec<InstRange>,
    /// For each part, the caller's block.
    origins: Vec<Block>,
    /// For each of the caller's blocks, its first part.
    first_parts: Vec<Block>,
    successor_starts: Vec<u32>,
    successors: Vec<Block>,
}

impl Blocks {
    /// The caller's block that `part` belongs to.
    #[inline]
    pub fn origin(&self, part: Block) -> Block {
        self.origins[part.index()]
    }

    /// The part into which an instruction goes that is inserted into the caller's `block` before `inst`.
    pub(super) fn part_at(&self, block: Block, inst: Inst) -> Block {
        let mut part = self.first_parts[block.index()].index();
        while inst >= self.ranges[part].end && self.origins.get(part + 1) == Some(&block) {
            part += 1;
        }
        Block::new(part)
    }

    pub(super) fn clear(&mut self, expected: usize) {
        for list in [&mut self.origins, &mut self.first_parts] {
            list.clear();
            list.reserve(2 * expected);
        }
        self.ranges.clear();
        self.ranges.reserve(2 * expected);
    }

    /// Appends the caller's next block, which has `insts`.
    #[inline]
    pub(super) fn push(&mut self, insts: InstRange) {
        self.origins.push(Block::new(self.first_parts.len()));
        self.first_parts.push(Block::new(self.ranges.len()));
        self.ranges.push(insts);
    }

    /// Ends the last part after `branch`.
    #[inline]
    pub(super) fn cut_after(&mut self, branch: Inst) {
        let start = Inst::new(branch.index() + 1);
        if let Some(last) = self.ranges.last_mut().filter(|last| start < last.end) {
            let end = std::mem::replace(&mut last.end, start);
            self.ranges.push(InstRange { start, end });
            self.origins.push(Block::new(self.first_parts.len() - 1));
        }
    }

    /// Finds the successors of each part.
    pub(super) fn connect(&mut self, function: &impl Instructions, isa: Isa) -> Result<(), FlowError> {
        let target = |branch: Inst| {
            function.operands(branch).iter().find_map(|operand| match operand.kind {
                OperandKind::Block(target) => Some(target),
                _ => None,
            })
        };
        let is_barrier =
            |inst| function.opcode(inst).and_then(|it| isa.describe(it)).is_some_and(|it| it.has(Flags::BARRIER));
        self.successors.clear();
        self.successors.reserve(2 * self.ranges.len());
        self.successor_starts.clear();
        self.successor_starts.reserve(self.ranges.len() + 1);
        self.successor_starts.push(0);
        // The targets of the branches that end the earlier parts of this block.
        let mut taken = SmallVec::<[Block; 2]>::new();
        for (part, (&insts, &from)) in self.ranges.iter().zip(&self.origins).enumerate() {
            let (successors, last) = (function.successors(from), insts.iter().next_back());
            let is_inner = self.origins.get(part + 1) == Some(&from);
            let named = last.filter(|_| is_inner).and_then(target).filter(|target| successors.contains(target));
            for &to in successors {
                let is_reached = match is_inner {
                    true => named.is_none_or(|named| named == to),
                    false => {
                        !taken.contains(&to)
                            || last.and_then(target) == Some(to)
                            || (to.index() == from.index() + 1 && !last.is_some_and(is_barrier))
                    }
                };
                let first = self.first_parts.get(to.index()).ok_or(FlowError::MissingSuccessor { from, to })?;
                if is_reached {
                    self.successors.push(*first);
                }
            }
            if is_inner {
                taken.extend(named);
                self.successors.push(Block::new(part + 1));
            } else {
                taken.clear();
            }
            self.successor_starts.push(self.successors.len() as u32);
        }
        Ok(())
    }
}

impl ControlFlow for Blocks {
    #[inline]
    fn num_blocks(&self) -> usize {
        self.ranges.len()
    }

    #[inline]
    fn block_insts(&self, block: Block) -> InstRange {
        self.ranges[block.index()]
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        let starts = &self.successor_starts[block.index()..];
        &self.successors[starts[0] as usize..starts[1] as usize]
    }
}
