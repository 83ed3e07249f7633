//! Which instruction of our allocated code each instruction of `llc`'s lowered code is.
//!
//! Most keep their [mark](super::marks). One that `llc` builds anew, as a shorter encoding, a half of a dual-issue
//! instruction or a copy, is found by the register that it writes: no scheduler reorders the writes of one register. So
//! if a block has as many unmarked writes of a register as before, they are the same ones in the same order.

use std::collections::HashMap;

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_formats::mir::{Bank, Function, OperandKind};
use gpu_isa::{Description, Flags, Kind, Opcode};
use gpu_targets::Target;
use gpu_targets::waits::Operation;

use super::marks;

/// For each instruction of `lowered`, those of `allocated` that it is.
pub(super) fn find(allocated: &Function<'_>, lowered: &Function<'_>, target: &Target) -> Vec<Vec<Inst>> {
    let mut origins = vec![Vec::new(); lowered.num_insts()];
    let mut blocks: Vec<Option<Block>> = vec![None; allocated.num_insts()];
    // For each block and register, its unmarked writes in `allocated` and in `lowered`.
    let mut writes: HashMap<(Block, Bank, u16), [Vec<Inst>; 2]> = HashMap::new();
    for block in lowered.blocks() {
        for inst in lowered.block_insts(block).iter() {
            match marks::origin(lowered, inst).filter(|origin| origin.index() < allocated.num_insts()) {
                Some(origin) => {
                    origins[inst.index()].push(origin);
                    blocks[origin.index()] = Some(block);
                }
                None => written(lowered, inst, target)
                    .for_each(|(bank, register)| writes.entry((block, bank, register)).or_default()[1].push(inst)),
            }
        }
    }
    for insts in allocated.blocks().map(|block| allocated.block_insts(block)) {
        // Blocks are merged and renumbered, so an instruction is looked for where its marked neighbours went.
        let Some(mut home) = blocks[insts.indices()].iter().find_map(|&block| block) else { continue };
        for inst in insts.iter() {
            match blocks[inst.index()] {
                Some(block) => home = block,
                None => written(allocated, inst, target)
                    .for_each(|(bank, register)| writes.entry((home, bank, register)).or_default()[0].push(inst)),
            }
        }
    }
    for ((_, bank, register), [before, after]) in
        writes.into_iter().filter(|(_, [before, after])| before.len() == after.len())
    {
        for (old, new) in before.into_iter().zip(after) {
            let is_first_result = written(allocated, old, target).next() == Some((bank, register));
            let descriptions = allocated.describe(old, target).zip(lowered.describe(new, target));
            if is_first_result && descriptions.is_some_and(|(old, new)| can_become(old, new)) {
                origins[new.index()].push(old);
            }
        }
    }
    origins.iter_mut().for_each(|origins| origins.sort_unstable());
    origins
}

/// The registers that the machine code of `inst` writes, other than the condition code and the mask.
fn written(function: &Function<'_>, inst: Inst, target: &Target) -> impl Iterator<Item = (Bank, u16)> {
    let is_code = function.describe(inst, target).is_some_and(|it| it.operation() != Operation::Meta);
    let results = function.operands(inst).iter().filter(move |operand| is_code && operand.is_def());
    results
        .filter_map(|operand| match operand.kind {
            // A short encoding writes VCC without naming it.
            OperandKind::Physical(register) if !operand.is_implicit() || register.bank == Bank::Vcc => Some(register),
            _ => None,
        })
        .flat_map(|register| {
            (0..register.count.into()).map(move |offset: u16| (register.bank, register.first + offset))
        })
}

/// Whether `llc` turns an instruction that is an `old` into one that is a `new`.
fn can_become(old: Description, new: Description) -> bool {
    if old.has(Flags::SPILL) {
        return true;
    }
    if old.kind() == Kind::Copy || old.mnemonic().is_none() {
        return !new.has(Flags::MAY_LOAD);
    }
    let forms = [Some(old), old.commuted()].into_iter().flatten();
    let forms: Vec<Opcode> =
        forms.flat_map(|it| [Some(it), it.short_form(), it.long_form()]).flatten().map(Description::opcode).collect();
    let is_move = |it: Description| it.kind() == Kind::Move;
    new.halves().into_iter().flatten().chain([new.opcode()]).any(|opcode| forms.contains(&opcode))
        || (is_move(old) && is_move(new))
}
