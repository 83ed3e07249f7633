//! The first look at a function: each instruction's operation, and which features it uses.

use gpu_flow::{Block, EntityRef, Inst, InstRange};
use gpu_targets::waits::{ClassSet, Operation};

use super::WaitError;
use super::plan::{Plan, Role};
use crate::{Properties, WaitFunction};

/// A wait that keeps more marks than this is treated as keeping this many, which only makes it stronger.
pub(super) const MOST_MARKS_KEPT: u32 = 1023;

#[derive(Clone, Debug, Default)]
pub(super) struct Survey {
    pub properties: Properties,
    operations: Vec<Operation>,
    present: u128,
    /// By block: the first of the branches, returns and ends that close it, or else its end.
    terminators: Vec<Inst>,
    /// The soft waits and the calls, in layout order.
    pub landmarks: Vec<(Block, Inst)>,
    /// Each hard wait that directly follows another, in layout order.
    pub repeated_waits: Vec<Inst>,
    /// By block: the classes that it raises.
    pub raises: Vec<ClassSet>,
    /// How many marks a list must hold to answer every wait; 0 if nothing waits for marks.
    pub marks_tracked: u16,
    /// Whether something depends on how high a counter can be, and not only on whether it is 0.
    pub needs_heights: bool,
}

const _: () = assert!(Operation::COUNT <= u128::BITS as usize);

impl Survey {
    pub fn compute(
        &mut self,
        function: &impl WaitFunction,
        properties: Properties,
        plan: &Plan,
        target: &'static str,
    ) -> Result<(), WaitError> {
        self.properties = properties;
        self.operations.clear();
        self.operations.extend((0..function.num_insts()).map(|index| function.operation(Inst::new(index))));
        self.terminators.clear();
        self.landmarks.clear();
        self.repeated_waits.clear();
        self.raises.clear();
        (self.present, self.marks_tracked, self.needs_heights) = (0, 0, properties.expand_for_profiling);
        for block in function.blocks() {
            let insts = function.block_insts(block);
            let role = |inst: &Inst| plan.step(self.operation(*inst)).role;
            let is_closing = |inst: &Inst| role(inst) == Role::Terminator || self.operation(*inst) == Operation::Meta;
            let closing = insts.iter().rev().take_while(is_closing);
            let terminator = closing.filter(|inst| role(inst) == Role::Terminator).last().unwrap_or(insts.end);
            self.terminators.push(terminator);
            let mut raises = ClassSet::EMPTY;
            for inst in insts.iter() {
                let operation = self.operation(inst);
                if plan.step(operation).role != Role::Plain {
                    self.present |= 1 << operation as u32;
                    raises |= plan.step(operation).effect.raises;
                    self.inspect(function, plan, target, block, inst)?;
                }
            }
            self.raises.push(raises);
        }
        Ok(())
    }

    #[inline]
    fn inspect(
        &mut self,
        function: &impl WaitFunction,
        plan: &Plan,
        target: &'static str,
        block: Block,
        inst: Inst,
    ) -> Result<(), WaitError> {
        use Operation::*;
        match self.operation(inst) {
            Unknown => return Err(WaitError::Unknown(inst)),
            Indexed => return Err(WaitError::Indexed(inst)),
            operation if plan.step(operation).role == Role::Refused => {
                return Err(WaitError::Unsupported { inst, operation, target });
            }
            IndirectJump if function.successors(block).is_empty() => return Err(WaitError::IndirectJump(inst)),
            Branch | BranchOnVccz | IndirectJump if inst < self.terminator(block) => {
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

    /// Whether the function has `operation`, which must be more than plain ALU.
    #[inline]
    pub fn has(&self, operation: Operation) -> bool {
        self.present >> operation as u32 & 1 != 0
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        self.terminators[block.index()]
    }
}
