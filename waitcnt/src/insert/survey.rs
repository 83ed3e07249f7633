//! The first look at a function: each instruction's operation, and which features it uses.

use gpu_flow::{Block, EntityRef, Inst, InstRange};
use gpu_targets::waits::{ClassSet, Operation};

use super::WaitError;
use super::plan::{Plan, Role};
use crate::{Contradiction, Properties, WaitFunction};

/// A wait that keeps more marks than this is treated as keeping this many, which only makes it stronger.
pub(super) const MOST_MARKS_KEPT: u32 = 1023;

#[derive(Clone, Debug, Default)]
pub(super) struct Survey {
    pub properties: Properties,
    operations: Vec<Operation>,
    present: Vec<bool>,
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

impl Survey {
    #[inline(never)]
    pub fn compute(
        &mut self,
        function: &impl WaitFunction,
        properties: Properties,
        plan: &Plan,
        target: &'static str,
    ) -> Result<(), WaitError> {
        self.properties = properties;
        self.operations.clear();
        self.operations.extend((0..function.num_insts() as u32).map(|index| function.operation(Inst::from_u32(index))));
        self.present.clear();
        self.present.resize(Operation::COUNT, false);
        self.terminators.clear();
        self.landmarks.clear();
        self.repeated_waits.clear();
        self.raises.clear();
        (self.marks_tracked, self.needs_heights) = (0, properties.expand_for_profiling);
        for block in function.blocks() {
            let insts = function.block_insts(block);
            let operations = &self.operations[insts.indices()];
            let mut body = operations.len();
            for (index, &operation) in operations.iter().enumerate().rev() {
                match plan.step(operation).role {
                    Role::Terminator => (body, self.present[operation as usize]) = (index, true),
                    _ if operation == Operation::Meta => {}
                    _ => break,
                }
            }
            let (mut raises, mut is_ordinary) =
                (ClassSet::EMPTY, !operations[body..].contains(&Operation::IndirectJump));
            for (inst, &operation) in insts.iter().zip(&operations[..body]) {
                let step = plan.step(operation);
                raises |= step.effect.raises;
                is_ordinary &= step.is_ordinary;
                if step.may_be_contradicted
                    && let Some(contradiction) = Contradiction::find(function, &plan.rules, inst, operation)
                {
                    return Err(WaitError::Contradiction(inst, contradiction));
                }
            }
            self.terminators.push(Inst::new(insts.start.index() + body));
            self.raises.push(raises);
            if !is_ordinary {
                for inst in insts.iter() {
                    if !plan.step(self.operation(inst)).is_ordinary {
                        self.inspect(function, plan, target, block, inst)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn inspect(
        &mut self,
        function: &impl WaitFunction,
        plan: &Plan,
        target: &'static str,
        block: Block,
        inst: Inst,
    ) -> Result<(), WaitError> {
        use Operation::*;
        let operation = self.operation(inst);
        self.present[operation as usize] = true;
        match operation {
            Unknown => return Err(WaitError::Unknown(inst)),
            Indexed => return Err(WaitError::Indexed(inst)),
            _ if plan.step(operation).role == Role::Refused => {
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

    #[inline]
    pub fn operations(&self, insts: InstRange) -> &[Operation] {
        &self.operations[insts.indices()]
    }

    /// Whether the function has `operation`, which must not be an [ordinary](super::plan::Step::is_ordinary) one.
    #[inline]
    pub fn has(&self, operation: Operation) -> bool {
        self.present[operation as usize]
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        self.terminators[block.index()]
    }
}
