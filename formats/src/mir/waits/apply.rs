//! The wait pass's edits, carried out on a machine function.

use gpu_flow::{ControlFlow, InstRange};
use gpu_targets::waits::{Counter, Operation, WaitOpcode};
use gpu_waitcnt::{ApplyWaits, Change, Edit, NewInst, WaitInst, Waits};

use crate::mir::{Bank, Function, Instruction, Opcode, Operand, OperandFlags, OperandKind, PhysReg};

const PREFETCH_ADDRESS: PhysReg = PhysReg::new(Bank::Sgpr, 64, 2);
/// The cache policy for a shader engine's scope.
const SCOPE_SE: i32 = 8;

impl ApplyWaits for Function<'_> {
    fn apply_waits(&mut self, waits: &Waits) {
        apply(self, waits, |_| None);
    }
}

/// A function that gets, with each new wait, a comment saying what it protects.
#[derive(Debug)]
pub struct Explained<'f, 'a>(pub &'f mut Function<'a>);

impl ApplyWaits for Explained<'_, '_> {
    fn apply_waits(&mut self, waits: &Waits) {
        apply(self.0, waits, |edit| {
            let reasons: Vec<_> = waits.reasons(edit).iter().map(ToString::to_string).collect();
            (!reasons.is_empty()).then(|| reasons.join("; "))
        });
    }
}

fn apply(function: &mut Function, waits: &Waits, comment: impl Fn(&Edit) -> Option<String>) {
    let mut wait_opcodes = Vec::new();
    for edit in waits.edits() {
        match edit.change {
            Change::Insert(new) => {
                let mut instruction = create(function, new, edit, &mut wait_opcodes);
                if let Some(comment) = comment(edit) {
                    instruction = function.with_comment(instruction, comment);
                }
                function.insert(edit.block, edit.inst, instruction);
            }
            Change::Remove => function.remove(edit.inst),
            Change::FoldExportWait(count) => {
                let mut operands = function.operands_mut(edit.inst).iter_mut();
                if let Some(operand) = operands.rfind(|operand| matches!(operand.kind, OperandKind::Immediate(_))) {
                    *operand = Operand::immediate(count.into());
                }
                if let Some(comment) = comment(edit) {
                    function.set_comment(edit.inst, comment);
                }
            }
        }
    }
    function.commit();
}

fn implicit(register: PhysReg) -> Operand {
    Operand::read(register).with(OperandFlags::IMPLICIT)
}

fn implicit_def(register: PhysReg) -> Operand {
    Operand::write(register).with(OperandFlags::IMPLICIT)
}

fn create(
    function: &mut Function,
    new: NewInst,
    edit: &Edit,
    wait_opcodes: &mut Vec<(&'static WaitOpcode, Opcode)>,
) -> Instruction {
    let [m0, scc, mode] = [Bank::M0, Bank::Scc, Bank::Mode].map(|bank| PhysReg::new(bank, 0, 1));
    let immediate = Operand::immediate;
    let (name, operands): (_, &[Operand]) = match new {
        NewInst::Wait(wait) => return create_wait(function, wait, wait_opcodes),
        NewInst::RefreshVccz => ("S_MOV_B64", &[Operand::write(PhysReg::VCC), vcc_as_branches_read_it(function, edit)]),
        NewInst::ScalarWriteBack => ("S_DCACHE_WB", &[]),
        NewInst::Nop => ("S_NOP", &[immediate(0)]),
        NewInst::ReleaseRegisters => {
            ("S_SENDMSG", &[immediate(Operation::RELEASE_MESSAGE.into()), implicit(PhysReg::EXEC), implicit(m0)])
        }
        NewInst::FreeDynamicVgprs => ("S_ALLOC_VGPR", &[immediate(0), implicit_def(scc)]),
        NewInst::ClearPrefetchAddress => ("S_MOV_B64", &[Operand::write(PREFETCH_ADDRESS), immediate(0)]),
        NewInst::VectorNop => ("V_NOP_e32", &[implicit(PhysReg::EXEC)]),
        NewInst::EntryPrefetch => {
            let offset = Operand::read(PhysReg::new(Bank::Vgpr, 0, 1)).with(OperandFlags::UNDEF);
            (
                "GLOBAL_PREFETCH_B8_SADDR",
                &[Operand::read(PREFETCH_ADDRESS), offset, immediate(0), immediate(SCOPE_SE), implicit(PhysReg::EXEC)],
            )
        }
        NewInst::SetMode { register, value } => (
            "S_SETREG_IMM32_B32",
            &[immediate(value as i32), immediate(register.into()), implicit_def(mode), implicit(mode)],
        ),
    };
    let opcode = function.intern_opcode(name);
    function.create(opcode, operands.iter().copied())
}

/// A read of VCC that is `undef` if the branch after `edit` says so, since nothing then need have defined it.
fn vcc_as_branches_read_it(function: &Function, edit: &Edit) -> Operand {
    let terminators = InstRange { start: edit.inst, end: function.block_insts(edit.block).end };
    let mut operands = terminators.iter().flat_map(|inst| function.operands(inst));
    let read = operands.find(|operand| operand.kind == OperandKind::Physical(PhysReg::VCC) && !operand.is_def());
    Operand::read(PhysReg::VCC).with(read.map_or(OperandFlags::empty(), |read| read.flags & OperandFlags::UNDEF))
}

fn create_wait(function: &mut Function, new: WaitInst, known: &mut Vec<(&'static WaitOpcode, Opcode)>) -> Instruction {
    let found = known.iter().find(|(opcode, _)| std::ptr::eq(*opcode, new.opcode)).map(|&(_, opcode)| opcode);
    let opcode = found.unwrap_or_else(|| {
        let opcode = function.intern_opcode(new.opcode.mir_name);
        known.push((new.opcode, opcode));
        opcode
    });
    let count = Operand::immediate(new.immediate.into());
    // LLVM models these two counters as registers.
    let modelled = [(Counter::Async, "$asynccnt"), (Counter::Tensor, "$tensorcnt")];
    match modelled.into_iter().find(|(counter, _)| new.wait.get(*counter).is_some()) {
        Some((_, name)) => {
            let register = function.intern_register(name);
            function.create(opcode, [count, implicit_def(register), implicit(register)])
        }
        None if new.opcode.takes_register() => {
            let null = Operand::read(PhysReg::new(Bank::Null, 0, 1)).with(OperandFlags::UNDEF);
            function.create(opcode, [null, count])
        }
        None => function.create(opcode, [count]),
    }
}
