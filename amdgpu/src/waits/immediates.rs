//! The operands of waits and marks.

use gpu_isa::{Bank, Operand, OperandKind};
use gpu_targets::waits::{Counter, Stages, Wait, WaitModel, WaitOpcode};
use gpu_waitcnt::Marks;

use crate::code::{Code, explicit_operands};

#[inline]
pub(super) fn immediate(operand: &Operand) -> Option<i32> {
    match operand.kind {
        OperandKind::Immediate(value) => Some(value),
        _ => None,
    }
}

pub(super) fn immediates(operands: &[Operand]) -> impl DoubleEndedIterator<Item = i32> {
    operands.iter().filter_map(immediate)
}

/// What the wait instruction `opcode` waits for with `operands`.
pub(super) fn wait(code: &impl Code, model: &WaitModel, opcode: &WaitOpcode, operands: &[Operand]) -> Option<Wait> {
    if opcode.takes_register() && operands.first()?.as_physical()?.bank != Bank::Null {
        return Some(Wait::NONE);
    }
    let immediate = match operands.get(usize::from(opcode.takes_register())).map(|operand| operand.kind) {
        _ if opcode.fields.is_empty() => 0,
        // Only the low 16 bits are encoded, and Triton sets others.
        Some(OperandKind::Immediate(value)) => value as u16,
        Some(OperandKind::Text(span)) => opcode.immediate(named_wait(opcode, code.text(span))?),
        _ => return None,
    };
    Some(model.decode(opcode, immediate))
}

/// What the last immediate of an interpolation waits for.
pub(super) fn export_wait(model: &WaitModel, operands: &[Operand]) -> Option<Wait> {
    let count = u8::try_from(immediates(operands).next_back()?).ok()?;
    let waits = model.counters.iter().any(|info| info.counter == Counter::Exp && count < info.limit);
    Some(if waits { Wait::on(Counter::Exp, count) } else { Wait::NONE })
}

/// Reads `.Vmcnt_0_Lgkmcnt_3`, as newer LLVM prints packed operands.
fn named_wait(opcode: &WaitOpcode, text: &str) -> Option<Wait> {
    let text = text.strip_prefix('.')?;
    let (mut words, mut wait) = (text.split('_').filter(|_| text != "AllOff"), Wait::NONE);
    while let Some(name) = words.next() {
        let count = words.next()?.parse().ok()?;
        match opcode.fields.iter().find(|field| field.counter.name().replace('_', "").eq_ignore_ascii_case(name)) {
            Some(field) if count <= field.all_ones() => wait = wait.and(field.counter, count),
            // The other fields belong to other passes.
            None if opcode.other_bits != 0 => {}
            _ => return None,
        }
    }
    Some(wait)
}

/// The operands of a mark, or of a wait for marks, which has a count in front.
pub(super) fn marks(operands: &[Operand], has_count: bool) -> Option<Marks> {
    let mut numbers = explicit_operands(operands).iter().map(|operand| u32::try_from(immediate(operand)?).ok());
    let keep = if has_count { numbers.next()?? } else { 0 };
    let stages = Stages::from_mask(numbers.next().unwrap_or(Some(0))?.into())?;
    numbers.next().is_none().then_some(Marks { keep, stages })
}
