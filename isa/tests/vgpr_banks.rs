//! The slots of `s_set_vgpr_msb`, against the CDNA5 manual's list in section 3.3.2.3.

use gpu_isa::BankSlot::{self, *};
use gpu_isa::{Bank, Isa, Role};
use gpu_targets::GFX1250;

/// The slot of each VGPR operand, in MIR's order.
fn slots(line: &str) -> Vec<BankSlot> {
    let instruction = Isa::of(&GFX1250).unwrap().parse(line).unwrap();
    let is_vgpr = |&index: &usize| instruction.operands[index].as_physical().is_some_and(|it| it.bank == Bank::Vgpr);
    (0..instruction.operands.len()).filter(is_vgpr).filter_map(|it| instruction.description.bank_slot(it)).collect()
}

#[test]
fn each_operand_has_the_slot_of_the_field_that_names_it() {
    for (line, expected) in [
        ("v_fma_f32 v0, v1, v2, v3", &[Dst, Src0, Src1, Src2][..]),
        ("v_fmaak_f32 v0, v1, v2, 0x1234", &[Dst, Src0, Src1]),
        ("v_fmamk_f32 v0, v1, 0x1234, v2", &[Dst, Src0, Src2]),
        ("v_fmac_f32_e32 v0, v1, v2", &[Dst, Src0, Src1, Dst]),
        ("v_fmac_f32_e64 v0, v1, v2", &[Dst, Src0, Src1, Dst]),
        ("v_swap_b32 v0, v1", &[Dst, Src0, Src0, Dst]),
        ("v_permlane16_swap_b32 v0, v1", &[Dst, Src0, Dst, Src0]),
        ("v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]", &[Dst, Src0, Src1, Src2]),
        ("ds_store_2addr_b32 v0, v1, v2", &[Src0, Src1, Src2]),
        ("global_store_b32 v0, v1, s[0:1]", &[Src0, Src1]),
        ("buffer_store_b32 v0, v1, s[0:3], null offen", &[Dst, Src0]),
    ] {
        assert_eq!(slots(line), expected, "{line}");
    }
}

#[test]
fn every_vgpr_operand_but_a_scale_has_a_slot() {
    for description in Isa::of(&GFX1250).unwrap().descriptions().filter(|it| it.size().is_some()) {
        for (index, info) in description.operands().iter().enumerate() {
            let is_scale = matches!(info.role, Role::ScaleSrc0 | Role::ScaleSrc1)
                || description.name().starts_with("V_WMMA_LD_SCALE");
            if info.class.banks.contains(Bank::Vgpr) {
                assert_eq!(description.bank_slot(index).is_none(), is_scale, "{description:?}: {:?}", info.role);
            }
        }
    }
}
