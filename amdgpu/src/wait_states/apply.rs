//! Makes the passes' edits in any [`EditCode`].

use std::fmt::Display;

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Isa, Operand};
use gpu_wait_states::{Change, Edit, Place, Workaround};

use crate::code::EditCode;

/// Why the code has just been edited.
#[derive(Clone, Copy)]
pub struct Explanation<'a> {
    /// The instruction that was changed. None stands for the one that was inserted last.
    pub changed: Option<Inst>,
    /// The hazard or the erratum, as a phrase.
    pub reason: &'a dyn Display,
}

/// Makes `edits`, which a pass returned for a [`View`](super::View) of `code`, and commits them.
pub fn apply(code: &mut impl EditCode, isa: Isa, edits: &[Edit]) {
    apply_with(code, isa, edits, &mut |_, _| {});
}

/// The same, calling `annotate` after each edit that has a reason.
pub(super) fn apply_with<C: EditCode>(
    code: &mut C,
    isa: Isa,
    edits: &[Edit],
    annotate: &mut impl FnMut(&mut C, Explanation<'_>),
) {
    for edit in edits {
        match edit.change {
            Change::Insert(new) => {
                let description = isa.describe(new.opcode()).expect("the edit was made for this target");
                code.insert(edit.block, edit.inst, description, &new.operands(isa));
            }
            Change::Set(role, value) => {
                let position = code.opcode(edit.inst).and_then(|opcode| isa.describe(opcode)?.position(role));
                code.operands_mut(edit.inst)[position.expect("the edit was made for this code")] =
                    Operand::immediate(value.into());
            }
        }
        if let Some(reason) = &edit.reason {
            annotate(code, Explanation { changed: edit.inserted().is_none().then_some(edit.inst), reason });
        }
    }
    if !edits.is_empty() {
        code.commit();
    }
}

/// Puts in `workarounds`, which were found in a [`View`](super::View) of `code`, and commits them.
pub fn work_around(code: &mut impl EditCode, workarounds: &[Workaround]) {
    work_around_with(code, workarounds, &mut |_, _| {});
}

/// The same, calling `annotate` after the last instruction of each.
pub(super) fn work_around_with<C: EditCode>(
    code: &mut C,
    workarounds: &[Workaround],
    annotate: &mut impl FnMut(&mut C, Explanation<'_>),
) {
    for &Workaround { rule, block, inst, place, ref instructions } in workarounds {
        let mut inserted = &instructions[..];
        if place == Place::Instead
            && let Some((last, earlier)) = instructions.split_last()
        {
            // The implicit operands beyond the hidden ones tell MIR's verifier what is live.
            let old = code.operands(inst).iter().filter(|operand| operand.is_implicit());
            let is_vector = |operand: &&Operand| operand.as_physical().is_some_and(|it| it.bank.is_vector());
            let operands: Vec<_> = last.operands.iter().chain(old.filter(is_vector)).copied().collect();
            code.replace(inst, last.description, &operands);
            inserted = earlier;
        }
        let before = Inst::new(inst.index() + usize::from(place == Place::After));
        inserted.iter().for_each(|new| code.insert(block, before, new.description, &new.operands));
        if !instructions.is_empty() {
            annotate(code, Explanation { changed: (place == Place::Instead).then_some(inst), reason: &rule.text });
        }
    }
    if !workarounds.is_empty() {
        code.commit();
    }
}
