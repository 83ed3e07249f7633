//! Lines the inserter's output up with its input.
//!
//! The instructions other than waits must be the same, but for a few that the inserter may add. They cut
//! each block into gaps. A hard wait must be in its gap still. A soft wait becomes a [`Fence`] at the end
//! of its gap, for the analysis of the output to judge.

use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::waits::{Operation, Wait};

use super::{CheckError, Fault, Finding};
use crate::{NewInst, Registers, WaitFunction};

/// What the soft waits of one gap demand of the output.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fence {
    pub block: Block,
    /// The instruction that ends the gap, or the end of the block's range.
    pub before: Inst,
    pub wait: Wait,
    /// Every synchronous copy into LDS must be complete.
    pub copies: bool,
}

/// The waits before an instruction that is no wait.
#[derive(Clone, Copy, Default)]
struct Gap {
    hard: Wait,
    soft: Wait,
    copies: bool,
    /// None at the end of the block.
    closed_by: Option<Inst>,
}

pub(super) fn compare(
    input: &impl WaitFunction,
    output: &impl WaitFunction,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Fence>, CheckError> {
    if input.num_blocks() != output.num_blocks()
        || input.blocks().any(|block| input.successors(block) != output.successors(block))
    {
        return Err(CheckError::OtherBlocks);
    }
    let (mut fences, mut old, mut new) = (Vec::new(), Vec::new(), Vec::new());
    for block in input.blocks() {
        find_gaps(input, block, &mut old);
        find_gaps(output, block, &mut new);
        let end = output.block_insts(block).end;
        let at = |gap: &Gap| gap.closed_by.unwrap_or(Inst::new(end.index().saturating_sub(1)));
        let same = |old: &Gap, new: &Gap| match (old.closed_by, new.closed_by) {
            (Some(old), Some(new)) => is_same(input, old, output, new),
            (old, new) => old == new,
        };
        // Whether `old` could as well start at a later gap of `new`, with only added instructions before that.
        let fits_later = |old: &[Gap], new: &[Gap]| {
            let added = new.iter().take_while(|gap| gap.closed_by.is_some_and(|inst| may_be_added(output, inst)));
            (1..=added.count()).find(|&later| same(&old[0], &new[later])).is_some_and(|later| {
                let mut rest = new[later..].iter();
                old.iter().all(|wanted| rest.any(|found| same(wanted, found)))
            })
        };
        let mut next = 0;
        for (index, wanted) in old.iter().enumerate() {
            let mut hard = new[next].hard;
            // A fence says nothing of an added instruction that raises a counter itself.
            let mut added_event = None;
            // An added instruction can look like the next one of the input. The waits tell them apart.
            while new.len() - next > old.len() - index
                && new[next].closed_by.is_some_and(|inst| may_be_added(output, inst))
                && (!same(wanted, &new[next])
                    || !lacking(hard, wanted.hard.combined(wanted.soft)).is_none()
                        && fits_later(&old[index..], &new[next..]))
            {
                let raises = |&inst: &Inst| {
                    matches!(output.operation(inst), Operation::ScalarWriteBack | Operation::ReleaseRegisters)
                };
                added_event = added_event.or(new[next].closed_by.filter(raises));
                next += 1;
                hard = hard.combined(new[next].hard);
            }
            let found = &new[next];
            if !same(wanted, found) {
                findings.push(Finding { inst: at(found), fault: Fault::CodeChanged });
                break;
            }
            let lost = lacking(hard, wanted.hard);
            if !lost.is_none() {
                findings.push(Finding { inst: at(found), fault: Fault::HardWaitLost(lost) });
            }
            let (wait, copies) = (lacking(hard, wanted.soft), wanted.copies);
            if copies || !wait.is_none() {
                fences.push(Fence { block, before: added_event.or(found.closed_by).unwrap_or(end), wait, copies });
            }
            next += 1;
        }
    }
    Ok(fences)
}

/// The part of `wanted` that `given` does not enforce.
fn lacking(given: Wait, wanted: Wait) -> Wait {
    wanted.iter().filter(|&(counter, count)| given.get(counter).is_none_or(|given| given > count)).collect()
}

fn find_gaps(function: &impl WaitFunction, block: Block, gaps: &mut Vec<Gap>) {
    gaps.clear();
    let mut gap = Gap::default();
    for inst in function.block_insts(block).iter() {
        let operation = function.operation(inst);
        if matches!(operation, Operation::Wait | Operation::Interpolation) {
            gap.hard = gap.hard.combined(function.wait(inst));
        }
        match operation {
            Operation::Meta | Operation::Wait => {}
            Operation::SoftWait => gap.soft = gap.soft.combined(function.wait(inst)),
            Operation::LdsCopyFence => gap.copies = true,
            _ => gaps.push(Gap { closed_by: Some(inst), ..std::mem::take(&mut gap) }),
        }
    }
    gaps.push(gap);
}

fn is_same(input: &impl WaitFunction, old: Inst, output: &impl WaitFunction, new: Inst) -> bool {
    let operation = input.operation(old);
    operation == output.operation(new)
        && input.operands(old).eq(output.operands(new))
        && (!matches!(operation, Operation::Mark | Operation::WaitForMarks) || input.marks(old) == output.marks(new))
}

/// Whether `inst` looks like a [`NewInst`] other than a wait.
fn may_be_added(function: &impl WaitFunction, inst: Inst) -> bool {
    match function.operation(inst) {
        Operation::ScalarWriteBack | Operation::ReleaseRegisters | Operation::ModeAccess | Operation::Prefetch => true,
        Operation::Valu => function.operands(inst).all(|operand| operand.registers.overlaps(Registers::EXEC)),
        Operation::Salu => function
            .operands(inst)
            .all(|operand| [Registers::VCC, Registers::SCC, NewInst::PREFETCH_ADDRESS].contains(&operand.registers)),
        _ => false,
    }
}
