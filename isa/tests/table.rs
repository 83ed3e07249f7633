//! What the table says about opcodes whose facts are known from AMD's manuals and from LLVM's output.

use gpu_isa::{Bank, Banks, Description, ExecEffect, Flags, Isa, Kind, Opcode, PhysReg, Role, Unit, op};
use gpu_targets::Target;
use gpu_targets::waits::Operation;

fn isa(name: &str, wave_size: Option<u32>) -> Isa {
    Isa::of(Target::find(name, wave_size).unwrap()).unwrap()
}

fn describe(target: &str, name: &str) -> Description {
    isa(target, None).find(name).unwrap_or_else(|| panic!("{target} lacks {name}"))
}

#[test]
fn every_opcode_is_found_by_its_name_and_by_no_part_of_it() {
    assert!(Opcode::all().all(|opcode| Opcode::find(opcode.name()) == Some(opcode)));
    assert_eq!(["", "V_ADD_F32", "v_add_f32_e32", "COPY "].map(Opcode::find), [None; 4]);
}

#[test]
fn every_amd_target_has_the_common_pseudos_and_intel_has_no_table() {
    for target in Target::all() {
        let Some(isa) = Isa::of(target) else {
            assert!(target.amd().is_none());
            continue;
        };
        for opcode in [op::COPY, op::SI_SPILL_V64_SAVE, op::SI_CALL, op::S_WAITCNT_soft, op::WAIT_ASYNCMARK] {
            assert_eq!(isa.describe(opcode).unwrap().mnemonic(), None);
        }
    }
}

#[test]
fn an_opcode_exists_only_where_the_hardware_has_it() {
    let has = |target, opcode| isa(target, None).describe(opcode).is_some();
    assert_eq!(["gfx90a", "gfx942"].map(|target| has(target, op::V_MOV_B64_e32)), [false, true]);
    assert_eq!(["gfx1100", "gfx1151"].map(|target| has(target, op::S_ADD_F32)), [false, true]);
    assert_eq!(["gfx1030", "gfx1100"].map(|target| has(target, op::GLOBAL_LOAD_SHORT_D16_t16)), [false, true]);
    assert!(isa("gfx1201", Some(64)).describe(op::V_WMMA_F32_16X16X16_F16_w32_twoaddr).is_none());
    // LLVM's assembler takes each of these on both targets.
    for opcode in [op::V_WMMA_F32_16X16X16_F16_w32_twoaddr, op::V_SWMMAC_I32_16X16X64_IU4_w32_twoaddr] {
        assert_eq!(["gfx1201", "gfx1250"].map(|target| has(target, opcode)), [true, false]);
    }
    assert_eq!(["gfx1030", "gfx1100"].map(|target| has(target, op::S_SUBVECTOR_LOOP_BEGIN)), [true, false]);
}

#[test]
fn a_mnemonic_depends_on_the_target() {
    let name = "V_MFMA_F32_32X32X8F16_e64";
    assert_eq!(describe("gfx90a", name).mnemonic(), Some("v_mfma_f32_32x32x8f16"));
    assert_eq!(describe("gfx942", name).mnemonic(), Some("v_mfma_f32_32x32x8_f16"));
    let opcodes = |mnemonic| isa("gfx942", None).find_mnemonic(mnemonic).map(Description::opcode).collect::<Vec<_>>();
    assert_eq!(opcodes("v_add_f32_e32"), [op::V_ADD_F32_e32]);
    assert_eq!(opcodes("v_add_f32").len(), 4);
}

#[test]
fn lane_masks_and_hidden_operands_follow_the_wavefront_size() {
    for (size, count) in [(32, 1), (64, 2)] {
        let isa = isa("gfx1100", Some(size));
        let mask = isa.describe(op::V_CMP_EQ_U32_e64).unwrap().operands()[0];
        assert_eq!((mask.is_lane_mask, mask.class.registers()), (true, count));
        let hidden = isa.describe(op::V_CMP_EQ_U32_e32).unwrap().hidden_operands();
        let expected = [(true, PhysReg::new(Bank::Vcc, 0, count)), (false, PhysReg::new(Bank::Exec, 0, count))];
        assert!(hidden.map(|operand| (operand.is_def(), operand.as_physical().unwrap())).eq(expected));
    }
}

#[test]
fn classes_give_banks_alignment_and_limits() {
    let class = |target, name, role| describe(target, name).operand(role).unwrap().class;
    let data = class("gfx942", "GLOBAL_LOAD_DWORDX2", Role::Vdst);
    assert_eq!((data.banks, data.vector_alignment), (Banks::of(&[Bank::Vgpr, Bank::Agpr]), 2));
    let data = class("gfx1201", "GLOBAL_LOAD_DWORDX2", Role::Vdst);
    assert_eq!((data.banks, data.vector_alignment), (Banks::of(&[Bank::Vgpr]), 1));

    let short = class("gfx1100", "V_ADD_F16_t16_e32", Role::Vdst);
    let contains = |name| short.contains(PhysReg::parse_assembly(name).unwrap());
    assert_eq!(["v127.h", "v128.l", "v0", "s0"].map(contains), [true, false, false, false]);
}

#[test]
fn matrix_instructions_have_ties_twins_and_passes() {
    let mfma = describe("gfx950", "V_MFMA_F32_32X32X8F16_mac_vgprcd_e64");
    assert_eq!(mfma.operand(Role::Src2).unwrap().tied_to, Some(0));
    assert_eq!(mfma.in_other_file().unwrap().opcode(), op::V_MFMA_F32_32X32X8F16_mac_e64);
    assert_eq!((mfma.unit(), mfma.operation()), (Unit::Matrix, Operation::Matrix));
    assert!(mfma.flags().contains(Flags::READS_INACTIVE_LANES | Flags::WRITES_INACTIVE_LANES));
    let passes = |name| ["gfx90a", "gfx942", "gfx950"].map(|target| describe(target, name).passes().unwrap());
    assert_eq!(passes("V_MFMA_F32_32X32X8F16_e64"), [16, 8, 8]);
    assert_eq!(passes("V_MFMA_F64_16X16X4F64_e64"), [8, 8, 16]);
    assert_eq!(describe("gfx950", "V_MFMA_F32_32X32X64_F8F6F4_f4_f6_e64").passes(), Some(8));
}

#[test]
fn halves_of_dual_instructions_are_marked_in_both_lengths() {
    let long = describe("gfx1201", "V_AND_B32_e64");
    assert_eq!([Flags::VOPD_X, Flags::VOPD_Y].map(|flag| long.has(flag)), [false, true]);
    assert_eq!(long.short_form().unwrap().long_form(), Some(long));
    let sizes = |target| isa(target, None).dual(op::V_MUL_F32_e32, op::V_MOV_B32_e32).map(Description::size).collect();
    assert_eq!(
        ["gfx1030", "gfx1201", "gfx1250"].map::<_, Vec<_>>(sizes),
        [vec![], vec![Some(8)], vec![Some(8), Some(12)]]
    );
    assert!(describe("gfx1250", "V_XOR_B32_e32").has(Flags::VOPD3_Y));
    assert!(!isa("gfx1201", Some(64)).describe(op::V_AND_B32_e64).unwrap().has(Flags::VOPD_Y));
}

#[test]
fn effects_on_exec_and_kinds_are_told_apart() {
    let facts = |name| (describe("gfx950", name).kind(), describe("gfx950", name).exec_effect());
    assert_eq!(facts("S_OR_SAVEEXEC_B64"), (Kind::Plain, ExecEffect::SavesAndWidens));
    assert_eq!(facts("S_AND_SAVEEXEC_B64_term"), (Kind::Terminator, ExecEffect::SavesAndChanges));
    assert_eq!(facts("V_CMPX_EQ_U32_e64"), (Kind::Plain, ExecEffect::Changes));
    assert_eq!(facts("S_MOV_B64"), (Kind::Move, ExecEffect::OnlyIfResult));
}

/// The passes move and speculate what an ALU executes, as far as its operands allow.
#[test]
fn no_access_to_memory_belongs_to_an_alu() {
    for isa in Target::all().iter().filter_map(|target| Isa::of(target)) {
        let accesses =
            isa.descriptions().filter(|it| it.mnemonic().is_some() && it.has(Flags::MAY_LOAD | Flags::MAY_STORE));
        for access in accesses.filter(|it| !it.has(Flags::SIDE_EFFECTS)) {
            let is_alu = matches!(access.unit(), Unit::Salu | Unit::Valu | Unit::Transcendental | Unit::Matrix);
            assert!(!is_alu, "{}", access.name());
        }
    }
}

#[test]
fn the_faults_of_llvm_22_are_corrected() {
    assert!(describe("gfx950", "V_CVT_SCALEF32_2XPK16_FP6_F32_e64").operands()[0].is_early_clobber);
    assert!(describe("gfx1250", "V_CVT_SCALE_PK8_F16_FP4_e64").operands()[0].is_early_clobber);
    assert!(!describe("gfx950", "GLOBAL_LOAD_LDS_DWORD").has(Flags::LGKM_CNT));
}

#[test]
fn swapping_the_sources_gives_the_same_opcode_its_reverse_or_none() {
    let commuted = |name| describe("gfx1201", name).commuted().map(Description::name);
    assert_eq!(commuted("V_ADD_F32_e32"), Some("V_ADD_F32_e32"));
    assert_eq!(commuted("V_SUBREV_F32_e64"), Some("V_SUB_F32_e64"));
    assert_eq!(commuted("V_CMP_LT_U32_e32"), Some("V_CMP_GT_U32_e32"));
    assert_eq!(["V_LSHLREV_B32_e32", "V_CNDMASK_B32_e32", "V_ADD_F32_dpp", "S_SUB_U32"].map(commuted), [None; 4]);
}
