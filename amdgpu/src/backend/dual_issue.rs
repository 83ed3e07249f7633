//! Pairs independent vector instructions into VOPD instructions, which issue both at once.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Bank, Description, Flags, Isa, Operand, PhysReg, Role, Unit};
use gpu_targets::Target;
use gpu_targets::amd::DualIssue;
use smallvec::SmallVec;

use super::cursor::describe;
use crate::code::{Code, EditCode, explicit_operands};

/// How many instructions the second of a pair may move up past.
const REACH: usize = 8;

/// Forms pairs in `code`, which has been [shrunk](super::shrink) and has no waits yet. The second of a pair moves up to
/// the first, past ALU instructions that it does not depend on.
pub fn pair(code: &mut impl EditCode, target: &Target) {
    let (Some(rules), Some(isa)) = (target.amd().and_then(|amd| amd.features.dual_issue), Isa::of(target)) else {
        return;
    };
    let mut has_moved = vec![false; code.num_insts()];
    for block in code.blocks() {
        let insts = code.block_insts(block);
        for first in insts.iter() {
            let Some(own) = half(code, isa, first).filter(|_| !has_moved[first.index()]) else { continue };
            let mut passed = SmallVec::<[Inst; REACH + 1]>::from_slice(&[first]);
            for second in (first.index() + 1..insts.end.index())
                .map(Inst::new)
                .filter(|inst| !has_moved[inst.index()])
                .take(REACH)
            {
                let dual = half(code, isa, second)
                    .filter(|_| passed.iter().all(|&other| are_independent(code, isa, other, second)))
                    .and_then(|other| {
                        let [a, b] = [(own, first), (other, second)]
                            .map(|(half, inst)| (half, explicit_operands(code.operands(inst))));
                        joined(isa, rules, a, b).or_else(|| joined(isa, rules, b, a))
                    });
                if let Some((description, operands)) = dual {
                    code.replace(first, description, &operands);
                    code.remove(second);
                    has_moved[second.index()] = true;
                    break;
                }
                let is_alu = |found: Description| {
                    matches!(found.unit(), Unit::Salu | Unit::Valu) && !found.has(Flags::SIDE_EFFECTS | Flags::INDEXED)
                };
                if !describe(code, isa, second).is_some_and(is_alu) {
                    break;
                }
                passed.push(second);
            }
        }
    }
    code.commit();
}

#[inline]
fn half(code: &impl Code, isa: Isa, inst: Inst) -> Option<Description> {
    describe(code, isa, inst)
        .filter(|found| found.has(Flags::VOPD_X | Flags::VOPD_Y) && !found.has(Flags::VOP3) && !code.is_glued(inst))
}

/// Whether neither instruction writes a register that the other reads or writes.
fn are_independent<C: Code>(code: &C, isa: Isa, a: Inst, b: Inst) -> bool {
    if C::LISTS_HIDDEN_OPERANDS {
        return are_apart(code.operands(a), code.operands(b));
    }
    let [a, b] = [a, b].map(|inst| {
        let hidden = describe(code, isa, inst).into_iter().flat_map(Description::hidden_operands);
        code.operands(inst).iter().copied().chain(hidden).collect::<SmallVec<[Operand; 12]>>()
    });
    are_apart(&a, &b)
}

fn are_apart(a: &[Operand], b: &[Operand]) -> bool {
    let overwrites = |writer: &[Operand], other: &[Operand]| {
        let mut results = writer.iter().filter(|operand| operand.is_def()).filter_map(Operand::as_physical);
        results.any(|result| other.iter().filter_map(Operand::as_physical).any(|register| register.overlaps(result)))
    };
    !overwrites(a, b) && !overwrites(b, a)
}

/// The VOPD instruction whose halves are `x` and `y`, if the hardware has one for these registers.
fn joined(
    isa: Isa,
    rules: DualIssue,
    x: (Description, &[Operand]),
    y: (Description, &[Operand]),
) -> Option<(Description, SmallVec<[Operand; 10]>)> {
    let vgpr = |(half, operands): (Description, &[Operand]), role| {
        operands.get(half.position(role)?)?.as_physical().filter(|register| register.bank == Bank::Vgpr)
    };
    let in_both = |role| vgpr(x, role).zip(vgpr(y, role));
    // `s_set_vgpr_msb` selects one block of 256 for each position of both halves. Past the first block, the third
    // source of `v_fmamk` would have to agree with an accumulator too, so such registers are left unpaired.
    let is_low = |operand: &Operand| operand.as_physical().is_none_or(|register| register.first < 256);
    let same_block = |(a, b): (PhysReg, PhysReg)| a.first / 256 == b.first / 256;
    let has_constant = [x.0, y.0].iter().any(|half| half.position(Role::Imm).is_some());
    let blocks_agree = x.1.iter().chain(y.1).all(is_low)
        || (!has_constant && [Role::Vdst, Role::Src0, Role::Src1].into_iter().filter_map(in_both).all(same_block));
    let same_parity = |(a, b): (PhysReg, PhysReg)| a.first % 2 == b.first % 2;
    let loses_interlock =
        rules.sources_differ_in_parity && [Role::Src0, Role::Src1].into_iter().filter_map(in_both).any(same_parity);
    // From gfx12 on both halves may read the same VGPR, but LLVM 22's assembler refuses that on gfx1201.
    let shares_a_source = [Role::Src0, Role::Src1].into_iter().filter_map(in_both).any(|(a, b)| a == b);
    (blocks_agree && !loses_interlock && !shares_a_source).then_some(())?;
    let dual = isa.dual(x.0.opcode(), y.0.opcode()).find(|dual| !dual.has(Flags::VOPD3))?;
    let operands: SmallVec<_> = [&x.1[..1], &y.1[..1], &x.1[1..], &y.1[1..]].into_iter().flatten().copied().collect();
    dual.validate(&operands).is_ok().then_some((dual, operands))
}
