//! The first look at a function: each instruction's operation, and which features it uses.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_targets::waits::{ClassSet, Operation};

use super::WaitError;
use super::input::Input;
use super::plan::{Plan, Role};
use crate::{Contradiction, Properties, WaitFunction};

/// A wait that keeps more marks than this is treated as keeping this many, which only makes it stronger.
pub(super) const MOST_MARKS_KEPT: u32 = 1023;

#[derive(Clone, Copy, Debug)]
struct BlockSurvey {
    /// The first of the branches, returns and ends that close it, or else its end.
    terminator: Inst,
    /// Where its part of `active` starts and ends.
    active: (u32, u32),
    raises: ClassSet,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Survey {
    pub properties: Properties,
    operations: Vec<Operation>,
    /// A bit for each operation that the function has, of those that are not ordinary.
    present: u128,
    blocks: Vec<BlockSurvey>,
    /// The instructions that are neither [quiet](super::plan::Step::is_quiet) nor terminators, in layout order.
    active: Vec<Inst>,
    /// The soft waits and the calls, in layout order.
    pub landmarks: Vec<(Block, Inst)>,
    /// Each hard wait that directly follows another, in layout order.
    pub repeated_waits: Vec<Inst>,
    /// How many marks a list must hold to answer every wait; 0 if nothing waits for marks.
    pub marks_tracked: u16,
    /// Whether something depends on how high a counter can be, and not only on whether it is 0.
    pub needs_heights: bool,
}

impl Survey {
    #[inline(never)]
    pub fn compute(
        &mut self,
        function: &Input,
        properties: Properties,
        plan: &Plan,
        target: &'static str,
    ) -> Result<(), WaitError> {
        self.properties = properties;
        self.operations.clear();
        self.operations.extend_from_slice(function.listing.operations);
        self.blocks.clear();
        self.blocks.reserve(function.num_blocks());
        self.active.clear();
        self.landmarks.clear();
        self.repeated_waits.clear();
        (self.present, self.marks_tracked, self.needs_heights) = (0, 0, properties.expand_for_profiling);
        for block in function.blocks() {
            let insts = function.block_insts(block);
            let operations = &function.listing.operations[insts.indices()];
            let mut body = operations.len();
            for (index, &operation) in operations.iter().enumerate().rev() {
                match plan.step(operation).role {
                    Role::Terminator => (body, self.present) = (index, self.present | 1 << operation as u32),
                    _ if operation == Operation::Meta => {}
                    _ => break,
                }
            }
            let (first, mut raises) = (self.active.len() as u32, ClassSet::EMPTY);
            for (inst, &operation) in insts.iter().zip(&operations[..body]) {
                let step = plan.step(operation);
                if step.is_quiet {
                    continue;
                }
                self.active.push(inst);
                raises |= step.effect.raises;
                if step.may_be_contradicted
                    && let Some(contradiction) = Contradiction::find(function, &plan.rules, inst, operation)
                {
                    return Err(WaitError::Contradiction(inst, contradiction));
                }
                if !step.is_ordinary {
                    self.inspect(function, plan, target, block, inst)?;
                }
            }
            let terminator = Inst::new(insts.start.index() + body);
            if function.successors(block).is_empty()
                && let Some(jump) = operations[body..].iter().position(|&each| each == Operation::IndirectJump)
            {
                return Err(WaitError::IndirectJump(Inst::new(terminator.index() + jump)));
            }
            self.blocks.push(BlockSurvey { terminator, active: (first, self.active.len() as u32), raises });
        }
        Ok(())
    }

    /// Takes note of `inst`, which comes before the terminators of `block` and is not ordinary.
    #[inline(never)]
    fn inspect(
        &mut self,
        function: &Input,
        plan: &Plan,
        target: &'static str,
        block: Block,
        inst: Inst,
    ) -> Result<(), WaitError> {
        use Operation::*;
        let operation = self.operation(inst);
        self.present |= 1 << operation as u32;
        match operation {
            Unknown => return Err(WaitError::Unknown(inst)),
            Indexed => return Err(WaitError::Indexed(inst)),
            _ if plan.step(operation).role == Role::Refused => {
                return Err(WaitError::Unsupported { inst, operation, target });
            }
            IndirectJump if function.successors(block).is_empty() => return Err(WaitError::IndirectJump(inst)),
            Branch | BranchOnVccz | IndirectJump => {
                return Err(WaitError::BranchInsideBlock(inst));
            }
            SoftWait => {
                self.needs_heights |= function.wait(inst).iter().any(|(_, count)| count > 0);
                self.landmarks.push((block, inst));
            }
            Wait if !self.properties.finished => {
                let earlier = InstRange { start: function.block_insts(block).start, end: inst }.iter().rev();
                let mut earlier = earlier.map(|inst| self.operation(inst));
                if earlier.find(|operation| !matches!(operation, Meta | SoftWait | LdsCopyFence)) == Some(Wait) {
                    self.repeated_waits.push(inst);
                }
            }
            LdsCopyFence | Call => self.landmarks.push((block, inst)),
            WaitForMarks => {
                let keep = function.marks(inst).keep.min(MOST_MARKS_KEPT) as u16;
                self.marks_tracked = self.marks_tracked.max(keep + 1);
            }
            _ => {}
        }
        Ok(())
    }

    #[inline]
    pub fn operation(&self, inst: Inst) -> Operation {
        self.operations[inst.index()]
    }

    /// Whether the function has `operation`, which must not be an [ordinary](super::plan::Step::is_ordinary) one.
    #[inline]
    pub fn has(&self, operation: Operation) -> bool {
        self.present >> operation as u32 & 1 != 0
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        self.blocks[block.index()].terminator
    }

    pub fn num_active(&self) -> usize {
        self.active.len()
    }

    /// The classes that `block` raises.
    #[inline]
    pub fn raises(&self, block: Block) -> ClassSet {
        self.blocks[block.index()].raises
    }

    /// The instructions before the terminators of `block` that are not [quiet](super::plan::Step::is_quiet).
    #[inline]
    pub fn active(&self, block: Block) -> &[Inst] {
        let (first, end) = self.blocks[block.index()].active;
        &self.active[first as usize..end as usize]
    }
}
