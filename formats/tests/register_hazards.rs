//! The allocator keeps clear of the hazards that only its choice of registers would cause.

use gpu_flow::{ControlFlow, Inst};
use gpu_formats::mir::regalloc::Facts;
use gpu_formats::mir::{Module, PhysReg};
use gpu_regalloc::{Allocator, Options};
use gpu_targets::{GFX942, GFX1100, GFX1201, GFX1250, Target};

/// Allocates a kernel with this `body`, and returns the registers that each instruction names.
fn allocate(target: &Target, body: &str) -> Vec<Vec<PhysReg>> {
    let body: String = body.lines().map(|line| format!("    {}\n", line.trim())).collect();
    let text = format!("name: f\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n  bb.0:\n{body}");
    let mut module = Module::parse(&text).unwrap();
    let function = &mut module.functions_mut()[0];
    let facts = Facts::read(function, target).unwrap();
    let allocation = Allocator::new().run(&facts.view(function).unwrap(), facts.files(), &Options::default()).unwrap();
    gpu_regalloc::check(&facts.view(function).unwrap(), facts.files(), &allocation).unwrap();
    facts.apply(function, &allocation);
    let registers = |inst| function.operands(Inst::from_u32(inst)).iter().filter_map(|it| it.as_physical()).collect();
    (0..function.num_insts() as u32).map(registers).collect()
}

#[test]
fn a_value_that_only_scalar_instructions_use_stays_out_of_a_pair_that_a_vector_instruction_read() {
    let body = "%0:sgpr_32 = S_MOV_B32 1000
        %1:vgpr_32 = V_MOV_B32_e32 %0, implicit $exec
        %2:sgpr_32 = S_MOV_B32 2000
        S_CMP_EQ_U32 %2, 0, implicit-def $scc
        S_ENDPGM 0, implicit %1";
    let shares_pair = |target| {
        let code = allocate(target, body);
        code[0][0].first / 2 == code[2][0].first / 2
    };
    assert!(!shares_pair(&GFX1201));
    assert!(shares_pair(&GFX1100));
}

#[test]
fn the_instruction_after_a_transcendental_one_does_not_overwrite_its_source() {
    let body = "%0:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
        %1:vgpr_32 = V_MOV_B32_e32 2, implicit $exec
        %2:vgpr_32 = V_EXP_F32_e32 %1, implicit $mode, implicit $exec
        %3:vgpr_32 = V_EXP_F32_e32 %0, implicit $mode, implicit $exec
        %4:vgpr_32 = V_NOT_B32_e32 3, implicit $exec
        %5:vgpr_32 = V_EXP_F32_e32 %4, implicit $mode, implicit $exec
        %6:vgpr_32 = V_EXP_F32_e32 %3, implicit $mode, implicit $exec
        %7:vgpr_32 = V_LDEXP_F32_e64 0, %2, 0, %5, 0, 0, implicit $mode, implicit $exec
        %8:vgpr_32 = V_EXP_F32_e32 %7, implicit $mode, implicit $exec
        %9:vgpr_32 = V_NOT_B32_e32 4, implicit $exec
        S_ENDPGM 0, implicit %6, implicit %9";
    // Nothing reads %8, so its register and that of its source are both free for %9.
    let overwrites = |target| {
        let code = allocate(target, body);
        code[9][0].overlaps(code[8][1])
    };
    assert!(!overwrites(&GFX1250));
    assert!(overwrites(&GFX1201));
}

#[test]
fn only_the_instructions_soon_after_a_wmma_keep_clear_of_its_sources() {
    let fill = "V_NOP_e32 implicit $exec\n";
    let overwrites = |distance: usize| {
        let body = format!(
            "%0:vreg_256_align2 = IMPLICIT_DEF
            %1:vreg_256_align2 = IMPLICIT_DEF
            early-clobber %2:vreg_256_align2 = V_WMMA_F32_16X16X32_F16_w32_threeaddr 8, %0, 8, %1, 8, 0, 0, 0, 0, 0, implicit $exec
            {}%3:vgpr_32 = V_NOT_B32_e32 3, implicit $exec
            S_ENDPGM 0, implicit %2, implicit %3",
            fill.repeat(distance)
        );
        let code = allocate(&GFX1250, &body);
        code[2][1..3].iter().any(|&source| source.overlaps(code[3 + distance][0]))
    };
    assert!(!overwrites(0) && !overwrites(3));
    assert!(overwrites(20));
}

#[test]
fn a_wide_scalar_load_keeps_its_address_if_it_can_be_replayed() {
    let overwrites = |target: &Target, load: &str| {
        let body = format!("%0:sgpr_64 = S_MOV_B64 64\n%1:{load} %0, 0, 0\nS_ENDPGM 0, implicit %1");
        let code = allocate(target, &body);
        code[1][0].overlaps(code[1][1])
    };
    let mut settings = GFX942.amd().unwrap().settings;
    settings.xnack = Some(false);
    assert!(!overwrites(&GFX942, "sgpr_64 = S_LOAD_DWORDX2_IMM"));
    assert!(overwrites(&GFX942, "sgpr_32 = S_LOAD_DWORD_IMM"));
    assert!(overwrites(GFX942.with_settings(settings), "sgpr_64 = S_LOAD_DWORDX2_IMM"));
}
