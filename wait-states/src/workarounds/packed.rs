//! Packed f32 arithmetic on gfx950, whose low half can be wrong if it selects the high half of a later source.

use gpu_isa::source_modifiers::{ABS, NEG, OP_SEL, OP_SEL_HI};
use gpu_isa::{Instruction, Isa, Operand, OperandKind, Role, op};

use super::workaround::{build, part, swap};
use crate::program::InstRef;
use crate::rules::Rule;
use crate::rules::errata::{PACKED_FMA_OP_SEL, PACKED_OP_SEL};

const SOURCES: [(Role, Role); 3] =
    [(Role::Src0Modifiers, Role::Src0), (Role::Src1Modifiers, Role::Src1), (Role::Src2Modifiers, Role::Src2)];
/// For the low and the high half of the result, the modifiers that select a source's high half and that negate it.
const HALVES: [(i32, i32); 2] = [(OP_SEL, NEG), (OP_SEL_HI, ABS)];

/// The fault of `inst`, if it has one, and the instructions that compute the same without it.
#[inline]
pub(super) fn rewrite(inst: InstRef<'_>, isa: Isa) -> Option<(&'static Rule, Vec<Instruction>)> {
    // A source's modifiers come directly before it.
    let selects_high = |nth: usize| {
        let modifiers =
            inst.description.operand_sets().sources[nth].and_then(|index| inst.operands.get(usize::from(index) - 1));
        modifiers.and_then(Operand::as_constant).is_some_and(|bits| bits & i64::from(OP_SEL) != 0)
    };
    let selects = [selects_high(0), selects_high(1), selects_high(2)];
    let is_fma = inst.description.opcode() == op::V_PK_FMA_F32;
    let commuted = || commuted(inst, isa).map(|only| vec![only]);
    let (rule, instructions) = match selects {
        [false, true, false] => (&PACKED_OP_SEL, commuted()),
        [false, true, true] => (&PACKED_OP_SEL, split(inst, isa).or_else(commuted)),
        [_, true, _] | [_, _, true] if is_fma => (&PACKED_FMA_OP_SEL, split(inst, isa)),
        _ => return None,
    };
    Some((rule, instructions.unwrap_or_default()))
}

/// `inst` with its first two sources swapped. Each takes its modifiers along.
fn commuted(inst: InstRef<'_>, isa: Isa) -> Option<Instruction> {
    let [first, second, third] = SOURCES;
    let moves = [(first.0, second.0), (first.1, second.1), (second.0, first.0), (second.1, first.1)];
    let kept = [Role::Vdst, third.0, third.1, Role::Clamp].map(|role| (role, role));
    let given: Vec<_> =
        moves.into_iter().chain(kept).filter_map(|(to, from)| Some((to, *inst.operand(from)?))).collect();
    (inst.operands.len() >= inst.description.operands().len()).then(|| build(isa, inst.description.opcode(), &given))
}

/// A `v_fma_f32` for each half of `inst`, in an order in which neither overwrites a source of the other. If there is no
/// such order, each may be able to write the register that only it reads, and a swap then follows.
fn split(inst: InstRef<'_>, isa: Isa) -> Option<Vec<Instruction>> {
    let result = inst.operand(Role::Vdst)?.as_physical()?;
    let (low, high, registers) = (sources(inst, 0)?, sources(inst, 1)?, [part(result, 0), part(result, 1)]);
    let reads = |half: &[(Role, Operand)], nth: usize| half.iter().any(|it| it.1.as_physical() == Some(registers[nth]));
    let orders = [(&low, &high, 0, false), (&high, &low, 1, false), (&low, &high, 1, true), (&high, &low, 0, true)];
    let (first, second, nth, is_crossed) = orders.into_iter().find(|&(_, second, nth, _)| !reads(second, nth))?;
    let fma = |half: &[(Role, Operand)], nth: usize| {
        let fma = build(isa, op::V_FMA_F32_e64, &[half, &[(Role::Vdst, Operand::write(registers[nth]))]].concat());
        // One instruction cannot read both SGPRs of a pair.
        fma.description.validate(&fma.operands).is_ok().then_some(fma)
    };
    let both = [fma(first, nth)?, fma(second, 1 - nth)?];
    Some(both.into_iter().chain(is_crossed.then(|| swap(isa, registers[0], registers[1]))).collect())
}

/// The operands, but for the result, that compute one half of `inst`.
fn sources(inst: InstRef<'_>, half: usize) -> Option<Vec<(Role, Operand)>> {
    let mut operands = vec![(Role::Clamp, *inst.operand(Role::Clamp)?)];
    for (modifiers, source) in SOURCES {
        let has = |bit: i32| Some(inst.number(modifiers)? & i64::from(bit) != 0);
        let (is_high, is_negated) = (has(HALVES[half].0)?, has(HALVES[half].1)?);
        let operand = match inst.operand(source)?.kind {
            OperandKind::Physical(pair) if pair.count == 2 => Operand::read(part(pair, is_high.into())),
            // No manual says what the high half of any other constant is.
            OperandKind::Immediate(value) if value == 0 || !is_high => Operand::immediate(value),
            _ => return None,
        };
        operands.extend([(modifiers, Operand::immediate(if is_negated { NEG } else { 0 })), (source, operand)]);
    }
    Some(operands)
}
