//! Whether an instruction is the same before and after allocation, but for its registers.

use super::constants::WithConstants;
use crate::mir::regalloc::{Facts, reg};
use crate::mir::{self, Bank, Function, Half, OperandFlags, OperandKind};
use gpu_flow::Inst;
use gpu_regalloc::Files;
use gpu_regalloc::function::{Constraint, Function as _, Operand, Shape, Subject};
use gpu_regalloc::output::Place;
use gpu_targets::FileId;

/// The flags that allocation may change. Those that end a register's life are judged by what follows.
const CHANGEABLE: OperandFlags = OperandFlags::RENAMABLE.union(OperandFlags::KILLED).union(OperandFlags::DEAD);

pub(super) struct Sameness<'r, 'old, 'new> {
    pub function: &'r WithConstants<'r, 'old>,
    pub files: &'r Files<'r>,
    pub before: &'r Function<'old>,
    pub after: &'r Function<'new>,
}

impl Sameness<'_, '_, '_> {
    /// If `new` is `old` allocated: appends the places of its operands, and gives the file of its form.
    pub fn places(&self, old: Inst, new: Inst, places: &mut Vec<Place>) -> Option<Option<FileId>> {
        let (before, after) = (self.before, self.after);
        let (opcode, new_opcode) = (gpu_amdgpu::Code::opcode(before, old)?, gpu_amdgpu::Code::opcode(after, new)?);
        let form = if opcode == new_opcode { FileId::VGPR } else { FileId::AGPR };
        let has_forms = || self.function.operands(old).any(|operand| operand.constraint == Constraint::Form);
        let facts = self.function.view.facts();
        let is_agpr_form = || facts.agpr_form(old).is_some_and(|form| form.opcode() == new_opcode);
        (opcode == new_opcode || (has_forms() && is_agpr_form())).then_some(())?;
        (before.operands(old).len() == after.operands(new).len() && self.same_annotations(old, new)).then_some(())?;
        let (mut shown, mut has_forms) = (self.function.operands(old), false);
        for (was, is) in before.operands(old).iter().zip(after.operands(new)) {
            let operand = if Facts::is_shown(was) { shown.next() } else { None };
            let free = if was.is_def() { CHANGEABLE | OperandFlags::UNDEF } else { CHANGEABLE };
            ((was.flags - free, was.tied_def) == (is.flags - free, is.tied_def)).then_some(())?;
            match (was.kind, operand) {
                (OperandKind::Virtual(..), Some(operand)) => places.push(self.place(was, operand, is)?),
                _ if !self.same_kind(was.kind, is.kind) => return None,
                (_, Some(Operand { subject: Subject::Fixed(reg), .. })) => places.push(Place { reg, byte: 0 }),
                // Nothing tracks the other registers, so their lives must end where they did.
                _ => (is.flags - OperandFlags::RENAMABLE - was.flags).is_empty().then_some(())?,
            }
            has_forms |= operand.is_some_and(|operand| operand.constraint == Constraint::Form);
        }
        Some(has_forms.then_some(form))
    }

    /// Where `is` puts the virtual operand `was`, if it is a register of the right kind and size.
    fn place(&self, was: &mir::Operand, shown: Operand, is: &mir::Operand) -> Option<Place> {
        let (OperandKind::Virtual(_, part), OperandKind::Physical(register)) = (was.kind, is.kind) else { return None };
        let Subject::Value { value, .. } = shown.subject else { return None };
        let (info, reg, registers) = (self.function.value(value), reg(register)?, &self.files.target.registers);
        let (suits, byte) = match (part.filter(|part| part.halves == 1), info.shape) {
            (Some(part), _) => (register.half == Some([Half::Low, Half::High][usize::from(part.first_half % 2)]), 0),
            (None, Shape::Piece { .. }) => (register.half.is_some(), 2 * u8::from(register.half == Some(Half::High))),
            (None, Shape::Registers { .. }) => (register.half.is_none(), 0),
        };
        // A target without AGPRs has them in no group; the checker says what is wrong with those.
        let is_vector = |file| registers.group_index(file) != registers.group_index(FileId::SGPR);
        (suits && register.count == shown.len && is_vector(reg.file) == is_vector(info.class.file()))
            .then_some(Place { reg, byte })
    }

    fn same_kind(&self, was: OperandKind, is: OperandKind) -> bool {
        use OperandKind::{Physical, RegisterMask, Text};
        match (was, is) {
            (RegisterMask(was), RegisterMask(is)) | (Text(was), Text(is)) => {
                self.before.text(was) == self.after.text(is)
            }
            (Physical(was), Physical(is)) if was.bank == Bank::Other => {
                self.before.register_name(was) == self.after.register_name(is)
            }
            _ => was == is,
        }
    }

    /// Whether all beside the opcode and the operands is the same.
    fn same_annotations(&self, old: Inst, new: Inst) -> bool {
        fn marks<'t>(function: &Function<'t>, inst: Inst) -> (&'t str, &'t str, bool, bool) {
            let instruction = function.instruction(inst);
            (function.modifiers(inst), function.annotations(inst), instruction.opens_bundle(), instruction.in_bundle())
        }
        fn accesses<'f>(function: &'f Function, inst: Inst) -> impl Iterator<Item = &'f str> {
            function.memory_operands(inst).iter().map(|memory| function.text(memory.text))
        }
        marks(self.before, old) == marks(self.after, new) && accesses(self.before, old).eq(accesses(self.after, new))
    }
}
