//! The summary of an opcode's operands against the operands themselves.

use gpu_isa::{Bank, Isa, OperandInfo, OperandSets, Role};
use gpu_targets::Target;

#[test]
fn the_sets_agree_with_the_operands_of_every_opcode() {
    let mut seen = Vec::new();
    for isa in Target::all().iter().copied().filter_map(Isa::of) {
        if seen.contains(&isa) {
            continue;
        }
        seen.push(isa);
        for description in isa.descriptions() {
            let set = |test: fn(&OperandInfo) -> bool| {
                description.operands().iter().rev().fold(0, |bits, operand| bits << 1 | u32::from(test(operand)))
            };
            let position = |role| description.position(role).map(|index| index as u8);
            let expected = OperandSets {
                early_clobbers: set(|operand| operand.is_early_clobber),
                vgprs: set(|operand| operand.class.banks.contains(Bank::Vgpr)),
                agprs: set(|operand| operand.class.banks.contains(Bank::Agpr)),
                aligned: set(|&OperandInfo { class, .. }| {
                    let is_vector_only = class.banks.contains(Bank::Vgpr) && !class.banks.contains(Bank::Sgpr);
                    !(class.banks.is_empty() || is_vector_only && class.vector_alignment == 1)
                }),
                vdst: position(Role::Vdst),
                sources: [Role::Src0, Role::Src1, Role::Src2].map(position),
                imm: position(Role::Imm),
            };
            assert_eq!(*description.operand_sets(), expected, "{description:?}");
        }
    }
    assert!(seen.len() > 8);
}
