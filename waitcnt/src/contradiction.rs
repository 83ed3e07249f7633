//! Answers of a [`WaitFunction`] that cannot all be true. Believing either would give a race.

use gpu_flow::Inst;
use gpu_targets::waits::{Counter, Operation, WaitRules};

use crate::{Access, Registers, WaitFunction};

/// How an instruction's operation disagrees with the rest of what is said about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Contradiction {
    /// The operation has no result, so nothing would wait for the register that it is said to write.
    #[error("writes {1}, but {0:?} has no vector result; an atomic that returns a value is `Operation::returning`")]
    UnexpectedResult(Operation, Registers),
    /// An atomic that returns nothing counts as a store, and would not age loads as this operation claims to.
    #[error("writes no register, but {0:?} returns a value; list its result, or answer the form that returns none")]
    MissingResult(Operation),
    /// A fence's wait on a counter of another target would be dropped, and the fence with it.
    #[error("is a soft wait on {0}, which this target does not have")]
    ForeignCounter(Counter),
}

impl Contradiction {
    /// Whether [`find`](Self::find) can object to `operation` at all.
    pub(crate) fn is_possible(operation: Operation) -> bool {
        operation.has_no_vector_result() || returns(operation) || operation == Operation::SoftWait
    }

    #[inline]
    pub(crate) fn find(
        function: &impl WaitFunction,
        rules: &WaitRules,
        inst: Inst,
        operation: Operation,
    ) -> Option<Self> {
        let results = || function.operands(inst).filter(|operand| operand.access == Access::Write);
        if operation.has_no_vector_result() {
            let result = results().find(|result| result.registers.is_vector())?;
            Some(Self::UnexpectedResult(operation, result.registers))
        } else if operation == Operation::SoftWait {
            let is_foreign = |&counter: &Counter| rules.model().counters.iter().all(|info| info.counter != counter);
            function.wait(inst).iter().map(|(counter, _)| counter).find(is_foreign).map(Self::ForeignCounter)
        } else {
            (returns(operation) && results().next().is_none()).then_some(Self::MissingResult(operation))
        }
    }
}

fn returns(operation: Operation) -> bool {
    matches!(operation, Operation::GlobalAtomicReturn | Operation::BufferAtomicReturn | Operation::FlatAtomicReturn)
}
