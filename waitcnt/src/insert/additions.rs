//! Which instructions other than waits a function will gain. The analysis must allow for them before they are added.

use gpu_flow::{Block, ControlFlow, InstRange};
use gpu_targets::waits::Operation;

use super::input::Input;
use super::plan::Plan;
use super::survey::Survey;
use crate::{Entry, NewInst, Properties};

/// The operation that ends `block`, if scalar stores must be written back in front of it.
#[inline]
pub(super) fn writes_back_before(function: &Input, survey: &Survey, block: Block) -> Option<Operation> {
    if survey.properties.finished || !survey.has(Operation::ScalarStore) {
        return None;
    }
    let exit =
        terminators(function, survey, block).find(|exit| matches!(exit, Operation::End | Operation::ReturnToEpilog))?;
    let mut earlier = function.block_insts(block).iter().rev().map(|inst| survey.operation(inst));
    let last = earlier.find(|operation| matches!(operation, Operation::ScalarStore | Operation::ScalarWriteBack));
    (last != Some(Operation::ScalarWriteBack)).then_some(exit)
}

pub(super) fn terminators(function: &Input, survey: &Survey, block: Block) -> impl Iterator<Item = Operation> + Clone {
    let range = InstRange { start: survey.terminator(block), end: function.block_insts(block).end };
    range.iter().map(|inst| survey.operation(inst))
}

/// The instructions that open a kernel with a prefetch, if this one needs them.
pub(super) fn entry_prefetch(plan: &Plan, survey: &Survey) -> &'static [NewInst] {
    let Properties { needs_entry_prefetch, entry, finished, .. } = survey.properties;
    if needs_entry_prefetch && entry == Entry::Kernel && !finished && plan.rules.model().replay_mode_register.is_some()
    {
        &[NewInst::ClearPrefetchAddress, NewInst::VectorNop, NewInst::EntryPrefetch]
    } else {
        &[]
    }
}

/// Whether each end of the program gets an allocation of no VGPRs in front of it.
pub(super) fn frees_dynamic_vgprs(plan: &Plan, survey: &Survey) -> bool {
    let Properties { dynamic_vgprs, unoptimized, finished, .. } = survey.properties;
    dynamic_vgprs && !unoptimized && !finished && plan.rules.model().early_release.is_some()
}
