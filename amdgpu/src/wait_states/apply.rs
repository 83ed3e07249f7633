//! Makes the passes' edits in any [`EditCode`].

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Isa, Operand};
use gpu_wait_states::{Change, Edit, Place, Workaround};

use crate::code::EditCode;

/// Makes `edits`, which a pass returned for a [`View`](super::View) of `code`, and commits them.
pub fn apply(code: &mut impl EditCode, isa: Isa, edits: &[Edit]) {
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
    }
    if !edits.is_empty() {
        code.commit();
    }
}

/// Puts in `workarounds`, which were found in a [`View`](super::View) of `code`, and commits them.
pub fn work_around(code: &mut impl EditCode, workarounds: &[Workaround]) {
    for &Workaround { block, inst, place, ref instructions, .. } in workarounds {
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
    }
    if !workarounds.is_empty() {
        code.commit();
    }
}
