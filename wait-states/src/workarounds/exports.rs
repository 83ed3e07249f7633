//! The priority of a shader that exports, on gfx115x. It runs at 2 or more, and pauses at 0 after each run of exports.

use gpu_flow::{Block, EntityRef, Inst};
use gpu_isa::{Bank, Flags, Instruction, Isa, Kind, Operand, PhysReg, Role, Unit, op};
use gpu_targets::waits::Operation;

use super::workaround::{Place, Workaround, build, control};
use crate::function::Instructions;
use crate::program::InstRef;
use crate::rules::errata::{ENTRY_PRIORITY, EXPORT_PRIORITY, LOW_PRIORITY};

const NORMAL_PRIORITY: i64 = 2;
const HIGHEST_PRIORITY: i64 = 3;
/// The wait states of the pause.
const PAUSE: i64 = 2;

/// An instruction that emits code, with its place.
type Emitted<'a> = (Block, Inst, InstRef<'a>);

pub(super) fn find(function: &impl Instructions, isa: Isa, found: &mut Vec<Workaround>) {
    let is_export = |index| {
        matches!(function.opcode(Inst::new(index)), Some(op::EXP | op::EXP_DONE | op::EXP_ROW | op::EXP_ROW_DONE))
    };
    if !(0..function.num_insts()).any(is_export) {
        return;
    }
    let insts = function.blocks().flat_map(|block| function.block_insts(block).iter().map(move |inst| (block, inst)));
    let emitted = |(block, inst)| {
        let description = isa.describe(function.opcode(inst)?)?;
        let emits_code = !description.has(Flags::META) && description.kind() != Kind::Bundle;
        emits_code.then(|| (block, inst, InstRef { description, operands: function.operands(inst) }))
    };
    find_in(&insts.filter_map(emitted).collect::<Vec<_>>(), function.is_kernel(), isa, found);
}

fn find_in(code: &[Emitted<'_>], is_kernel: bool, isa: Isa, found: &mut Vec<Workaround>) {
    let is_export = |nth: usize| code.get(nth).is_some_and(|it| it.2.description.unit() == Unit::Export);
    let set_priority = |priority: i64| control(isa, op::S_SETPRIO, priority as i32);
    let mut add = |rule, &(block, inst, _): &Emitted<'_>, place, instructions| {
        found.push(Workaround { rule, block, inst, place, instructions });
    };
    // A function that is called has its caller's priority.
    let mut entry = code
        .iter()
        .take_while(|it| it.2.description.unit() != Unit::Export && !it.2.description.has(Flags::BRANCH | Flags::CALL));
    if is_kernel && !entry.any(|it| priority(it).is_some()) {
        add(&ENTRY_PRIORITY, &code[0], Place::Before, vec![set_priority(NORMAL_PRIORITY)]);
    }
    for (nth, each) in code.iter().enumerate() {
        if is_export(nth) && !is_export(nth + 1) && !starts_with_pause(&code[nth + 1..]) {
            add(&EXPORT_PRIORITY, each, Place::After, pause(isa, code.get(nth + 1).is_some_and(is_end)));
        } else if let Some(low) = priority(each).filter(|&priority| priority < NORMAL_PRIORITY)
            && !(nth > 0 && is_export(nth - 1) && starts_with_pause(&code[nth..]))
        {
            add(&LOW_PRIORITY, each, Place::Instead, vec![set_priority(HIGHEST_PRIORITY.min(low + NORMAL_PRIORITY))]);
        }
    }
}

fn priority((.., inst): &Emitted<'_>) -> Option<i64> {
    inst.number(Role::Simm16)
        .filter(|_| inst.description.opcode() == op::S_SETPRIO)
        .map(|operand| operand & HIGHEST_PRIORITY)
}

fn is_end((.., inst): &Emitted<'_>) -> bool {
    inst.description.operation() == Operation::End
}

/// A shader that ends after the pause need not wait for its exports, nor raise its priority again.
fn pause(isa: Isa, is_last: bool) -> Vec<Instruction> {
    let wait = build(isa, op::S_WAITCNT_EXPCNT, &[(Role::Sdst, Operand::read(PhysReg::new(Bank::Null, 0, 1)))]);
    let (lower, nop) = (control(isa, op::S_SETPRIO, 0), control(isa, op::S_NOP, 0));
    match is_last {
        true => vec![lower, nop.clone(), nop],
        false => vec![lower, wait, nop.clone(), nop, control(isa, op::S_SETPRIO, NORMAL_PRIORITY as i32)],
    }
}

fn starts_with_pause(code: &[Emitted<'_>]) -> bool {
    let [lower, rest @ ..] = code else { return false };
    let operand_of =
        |(.., inst): &Emitted<'_>, opcode| inst.number(Role::Simm16).filter(|_| inst.description.opcode() == opcode);
    let waits = rest.first().is_some_and(|wait| operand_of(wait, op::S_WAITCNT_EXPCNT) == Some(0));
    let rest = &rest[usize::from(waits)..];
    let nops = rest.iter().map_while(|nop| operand_of(nop, op::S_NOP));
    let resumes = |next| is_end(next) || (waits && priority(next) >= Some(NORMAL_PRIORITY));
    priority(lower) == Some(0)
        && nops.clone().map(|count| (count & 15) + 1).sum::<i64>() >= PAUSE
        && rest.get(nops.count()).is_some_and(resumes)
}
