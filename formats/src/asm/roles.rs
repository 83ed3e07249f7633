//! The part that each instruction plays in the order of memory.

use gpu_amdgpu::Code;
use gpu_flow::Inst;
use gpu_isa::{Flags, Role, op};
use gpu_targets::waits::Operation::*;
use gpu_waitcnt::{MemoryRole, WaitFunction};

use super::function::Function;
use super::listing::number;

impl Function<'_> {
    /// What the checks of LDS order and of needless waits must know of `inst`.
    pub fn memory_role(&self, inst: Inst) -> MemoryRole {
        let Some(description) = self.description(inst) else { return MemoryRole::None };
        let (opcode, operands) = (self.body.opcode(inst), self.body.operands(inst));
        let has_policy =
            || description.position(Role::Cpol).and_then(|at| number(operands.get(at)?)).is_some_and(|bits| bits != 0);
        let is_atomic = || description.has(Flags::ATOMIC_RETURN | Flags::ATOMIC_NO_RETURN);
        match self.operation(inst) {
            Salu if opcode == Some(op::S_BARRIER) => MemoryRole::Barrier,
            Salu | Wait | Branch => MemoryRole::None,
            BarrierSignal | BarrierSignalFirst => MemoryRole::Barrier,
            Lds if operands.first().is_some_and(|operand| operand.is_def()) && !is_atomic() => MemoryRole::ReadsLds,
            Lds if description.has(Flags::MAY_STORE) => MemoryRole::WritesLds,
            AsyncLoad if description.has(Flags::DS) => MemoryRole::PublishesCopies,
            LdsCopy | AsyncLdsCopy | AsyncLoad | ClusterAsyncLoad if description.has(Flags::MAY_LOAD) => {
                MemoryRole::CopiesToLds
            }
            Tensor if matches!(opcode, Some(op::TENSOR_LOAD_TO_LDS | op::TENSOR_LOAD_TO_LDS_D2)) => {
                MemoryRole::CopiesToLds
            }
            Invalidate | WriteBack | InvalidateAfterLoads | ScalarWriteBack | ScalarCache | ScalarQuery
            | ScalarStore => MemoryRole::Synchronizes,
            Message | ReleaseRegisters | WaveSync | Gds | BarrierWait | BarrierLeave => MemoryRole::Synchronizes,
            _ if is_atomic() || has_policy() => MemoryRole::Synchronizes,
            Lds | Tensor | AsyncStore | FlatLoad => MemoryRole::MayReadLds,
            _ => MemoryRole::None,
        }
    }
}
