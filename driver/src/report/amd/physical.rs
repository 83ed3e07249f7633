//! What can be told of any AMD code whose registers are allocated.

use gpu_amdgpu::Code;
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::regalloc::reg;
use gpu_isa::{Flags, Isa, OperandKind};
use gpu_regalloc::function::{Access, InstInfo, Operand, Value, ValueInfo};
use gpu_targets::{FileCounts, FileId, RegisterGroup, Target};

/// Finished code as nothing but the registers that it reads and writes, which is all that its demand depends on. The
/// allocator's own view would refuse calls, jump tables and whatever else it could not allocate.
pub(super) struct FixedOperands<'a, C>(pub &'a C);

impl<C: Code> ControlFlow for FixedOperands<'_, C> {
    gpu_flow::forward_control_flow!(0);
}

impl<C: Code> gpu_regalloc::Function for FixedOperands<'_, C> {
    fn num_values(&self) -> usize {
        0
    }

    fn value(&self, value: Value) -> ValueInfo {
        unreachable!("there is no {value}")
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        let operands = self.0.opcode(inst).map_or(&[][..], |_| self.0.operands(inst));
        operands.iter().filter_map(|operand| {
            let OperandKind::Physical(register) = operand.kind else { return None };
            let access = if operand.is_def() { Access::Write } else { Access::Read };
            Some(Operand { unaligned: true, ..Operand::fixed(access, reg(register)?, register.count) })
        })
    }

    fn info(&self, _: Inst) -> InstInfo {
        InstInfo::default()
    }
}

/// How many registers of a group `code` takes, as occupancy counts them.
pub(super) fn registers_used(code: &impl Code) -> impl Fn(&RegisterGroup) -> u16 {
    let mut used = FileCounts::default();
    for operand in (0..code.num_insts()).flat_map(|inst| code.operands(Inst::new(inst))) {
        if let OperandKind::Physical(register) = operand.kind
            && let Some(first) = reg(register)
        {
            used[first.file.index()] = used[first.file.index()].max(first.index + u16::from(register.count));
        }
    }
    move |group| {
        let count = |file: Option<FileId>| file.map_or(0, |file| used[file.index()]);
        group.charged(count(Some(group.main)), count(group.extra))
    }
}

/// A note for code that calls other functions.
pub(super) fn note_on_calls(code: &impl Code, target: &Target) -> Option<String> {
    let isa = Isa::of(target)?;
    let mut descriptions = (0..code.num_insts()).filter_map(|inst| isa.describe(code.opcode(Inst::new(inst))?));
    let note = "The registers of the functions that it calls are not counted here, and may lower occupancy.";
    descriptions.any(|description| description.has(Flags::CALL)).then(|| note.to_owned())
}

/// For a function that came to us with its registers allocated.
pub(super) const DEMAND_IS_PHYSICAL: &str =
    "Its registers were allocated already. So the plot shows the registers that are in use, without what is spilled.";
