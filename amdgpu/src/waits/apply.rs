//! The wait pass's edits, carried out on a function.

use gpu_flow::InstRange;
use gpu_isa::{Bank, Description, Isa, Operand, OperandFlags, OperandKind, PhysReg, op};
use gpu_targets::waits::{Operation, WaitOpcode};
use gpu_waitcnt::{Change, Edit, NewInst, Waits};
use smallvec::SmallVec;

use crate::code::EditCode;

/// The SGPRs that the prefetch at a kernel's entry reads its address from.
pub(crate) const PREFETCH_ADDRESS: PhysReg = PhysReg::new(Bank::Sgpr, 64, 2);
/// The cache policy for a shader engine's scope.
const SCOPE_SE: i32 = 8;

/// Makes the edits of `waits`, which were computed on a [view](super::Facts::view) of `code`, and commits them.
///
/// # Panics
/// If the inserter's target lacks an instruction that its own wait model calls for. No shipped target does.
pub fn apply(code: &mut impl EditCode, waits: &Waits) {
    apply_with(code, waits, |_, _| {});
}

/// The same, calling `annotate` after each edit has been made or queued.
pub fn apply_with<C: EditCode>(code: &mut C, waits: &Waits, mut annotate: impl FnMut(&mut C, &Edit)) {
    const LACKING: &str = "the target has the instructions that its wait model calls for";
    let Some(target) = waits.target() else { return };
    let isa = Isa::of(target).expect(LACKING);
    let mut known = SmallVec::<[(&WaitOpcode, Description); 8]>::new();
    for edit in waits.edits() {
        match edit.change {
            Change::Insert(NewInst::Wait(wait)) => {
                let index =
                    known.iter().position(|(opcode, _)| std::ptr::eq(*opcode, wait.opcode)).unwrap_or_else(|| {
                        known.push((wait.opcode, isa.describe_wait(wait.opcode).expect(LACKING)));
                        known.len() - 1
                    });
                let null = Operand::read(PhysReg::new(Bank::Null, 0, 1)).with(OperandFlags::UNDEF);
                let operands = [null, Operand::immediate(wait.immediate.into())];
                let operands = &operands[usize::from(!wait.opcode.takes_register())..];
                code.insert(edit.block, edit.inst, known[index].1, operands);
            }
            Change::Insert(new) => insert(code, isa, edit, new).expect(LACKING),
            Change::Remove => code.remove(edit.inst),
            Change::FoldExportWait(count) => {
                let mut operands = code.operands_mut(edit.inst).iter_mut();
                if let Some(operand) = operands.rfind(|operand| matches!(operand.kind, OperandKind::Immediate(_))) {
                    *operand = Operand::immediate(count.into());
                }
            }
        }
        annotate(code, edit);
    }
    code.commit();
}

/// Inserts `new`, which is no wait, unless `isa` lacks it.
fn insert(code: &mut impl EditCode, isa: Isa, edit: &Edit, new: NewInst) -> Option<()> {
    let immediate = Operand::immediate;
    let (opcode, operands): (_, &[Operand]) = match new {
        NewInst::Wait(_) => return None,
        NewInst::RefreshVccz => (op::S_MOV_B64, &[Operand::write(PhysReg::VCC), vcc_as_branches_read_it(code, edit)]),
        NewInst::ScalarWriteBack => (op::S_DCACHE_WB, &[]),
        NewInst::Nop => (op::S_NOP, &[immediate(0)]),
        NewInst::ReleaseRegisters => (op::S_SENDMSG, &[immediate(Operation::RELEASE_MESSAGE.into())]),
        NewInst::FreeDynamicVgprs => (op::S_ALLOC_VGPR, &[immediate(0)]),
        NewInst::ClearPrefetchAddress => (op::S_MOV_B64, &[Operand::write(PREFETCH_ADDRESS), immediate(0)]),
        NewInst::VectorNop => (op::V_NOP_e32, &[]),
        NewInst::EntryPrefetch => {
            let offset = Operand::read(PhysReg::new(Bank::Vgpr, 0, 1)).with(OperandFlags::UNDEF);
            (
                op::GLOBAL_PREFETCH_B8_SADDR,
                &[Operand::read(PREFETCH_ADDRESS), offset, immediate(0), immediate(SCOPE_SE)],
            )
        }
        NewInst::SetMode { register, value } => {
            (op::S_SETREG_IMM32_B32, &[immediate(value as i32), immediate(register.into())])
        }
    };
    code.insert(edit.block, edit.inst, isa.describe(opcode)?, operands);
    Some(())
}

/// A read of VCC that is `undef` if the branch after `edit` says so, since nothing then need have defined it.
fn vcc_as_branches_read_it(code: &impl EditCode, edit: &Edit) -> Operand {
    let terminators = InstRange { start: edit.inst, end: code.block_insts(edit.block).end };
    let mut operands = terminators.iter().flat_map(|inst| code.operands(inst));
    let read = operands.find(|operand| operand.as_physical() == Some(PhysReg::VCC) && !operand.is_def());
    Operand::read(PhysReg::VCC).with(read.map_or(OperandFlags::empty(), |read| read.flags & OperandFlags::UNDEF))
}
