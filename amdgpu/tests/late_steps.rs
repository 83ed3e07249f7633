//! The steps that improve allocated code, each on a few lines of assembly.

use gpu_amdgpu::allocation::{Facts, Frame};
use gpu_amdgpu::backend::{self, Backend, Routine};
use gpu_amdgpu::verify::{Claim, verify};
use gpu_amdgpu::{Code, Function, explicit_operands};
use gpu_flow::{Block, ControlFlow, EntityRef};
use gpu_isa::{Flags, Isa, Operand, OperandKind, op};
use gpu_targets::{GFX90A, GFX942, GFX1030, GFX1100, GFX1201, GFX1250, Launch, Target};

/// Parses assembly in which `|` separates blocks and `;` instructions. A branch names its target block by number.
fn function(target: &Target, text: &str) -> Function {
    let (isa, mut function) = (Isa::of(target).unwrap(), Function::default());
    for block in text.split('|') {
        let number = function.start_block();
        for line in block.split(';').map(str::trim).filter(|line| !line.is_empty()) {
            let mut inst = isa.parse(line).unwrap_or_else(|error| panic!("{line}: {error}"));
            if inst.description.has(Flags::BRANCH) {
                let target = Block::new(inst.operands[0].as_constant().unwrap() as usize);
                inst.operands[0] = Operand::new(OperandKind::Block(target));
            }
            function.push(inst.description, &inst.operands);
        }
        function.set_successors(number, function.destinations(number));
    }
    function
}

/// Asserts that `step` makes the function `after` of the function `before`.
#[track_caller]
fn check(target: &Target, step: impl Fn(&mut Function, &Target), before: &str, after: &str) {
    let listing = |function: &Function| {
        let line = |inst| {
            let kinds: Vec<_> = explicit_operands(function.operands(inst)).iter().map(|it| it.kind).collect();
            (function.description(inst).name(), kinds)
        };
        function.blocks().map(|block| function.block_insts(block).iter().map(line).collect()).collect::<Vec<Vec<_>>>()
    };
    let mut code = function(target, before);
    step(&mut code, target);
    assert_eq!(listing(&code), listing(&function(target, after)), "{}", target.name);
}

#[track_caller]
fn check_unchanged(target: &Target, step: impl Fn(&mut Function, &Target), text: &str) {
    check(target, step, text, text);
}

fn lay_out(code: &mut Function, target: &Target) {
    backend::lay_out(code, Isa::of(target).unwrap());
}

fn shrink(code: &mut Function, target: &Target) {
    backend::shrink(code, Isa::of(target).unwrap());
}

fn widen(code: &mut Function, target: &Target) {
    backend::widen_moves(code, Isa::of(target).unwrap());
}

fn drop_skips(code: &mut Function, target: &Target) {
    backend::drop_short_skips(code, Isa::of(target).unwrap());
}

/// A conditional whose arm comes last, and is reached and left through blocks that only jump.
const SCATTERED: &str = "s_cmp_eq_u32 s0, 0; s_cbranch_scc1 2; s_branch 1 | s_branch 3 | s_branch 4 | s_endpgm \
                         | s_mov_b32 s8, 1; s_branch 1";

#[test]
fn blocks_fall_through_and_those_that_only_jump_are_removed() {
    check(&GFX942, lay_out, SCATTERED, "s_cmp_eq_u32 s0, 0; s_cbranch_scc0 2 | s_mov_b32 s8, 1 | s_endpgm");
}

#[test]
fn a_loop_that_tests_at_its_top_is_rotated() {
    let before = "s_mov_b32 s8, 0 | s_cmp_eq_u32 s8, 9; s_cbranch_scc1 3 | s_add_u32 s8, s8, 1; s_branch 1 | s_endpgm";
    let after = "s_mov_b32 s8, 0; s_branch 2 | s_add_u32 s8, s8, 1 | s_cmp_eq_u32 s8, 9; s_cbranch_scc0 1 | s_endpgm";
    check(&GFX942, lay_out, before, after);
}

#[test]
fn a_branch_whose_ways_meet_is_removed_and_an_empty_endless_loop_is_kept() {
    check(&GFX942, lay_out, "s_cbranch_scc1 2 | | s_endpgm", " | s_endpgm");
    check(&GFX942, lay_out, "s_nop 0 | s_branch 2 | s_branch 1", "s_nop 0 | s_branch 1");
}

#[test]
fn the_verifier_rejects_the_wrong_sense_of_a_branch_and_a_wrong_order_of_blocks() {
    let mut routine = Routine::kernel("test", &GFX942, Launch::workgroup(64));
    routine.function = function(&GFX942, SCATTERED);
    let (sender, receiver) = std::sync::mpsc::channel();
    let mut backend = Backend::default().after_verifying(move |claim| {
        let encode = |opcode| claim.isa.describe(opcode).unwrap().encode(&[Operand::immediate(1)]).unwrap();
        let at = claim.bytes.chunks(4).position(|word| word == encode(op::S_CBRANCH_SCC0).bytes()).unwrap();
        for wrong in [op::S_CBRANCH_SCC1, op::S_CBRANCH_EXECZ, op::S_BRANCH, op::S_NOP] {
            let mut bytes = claim.bytes.to_vec();
            bytes[4 * at..][..4].copy_from_slice(encode(wrong).bytes());
            sender.send(verify(Claim { bytes: &bytes, ..claim }).is_err()).unwrap();
        }
        let order: Vec<_> = claim.source.blocks().collect();
        sender.send(verify(Claim { order: &order, ..claim }).is_err()).unwrap();
    });
    backend.compile(routine).unwrap();
    assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [true; 5]);
}

#[test]
fn a_constant_is_moved_again_only_if_its_register_or_exec_has_changed() {
    let step = |code: &mut Function, target: &Target| backend::drop_known_constants(code, Isa::of(target).unwrap());
    let (zero, reader) = ("v_mov_b32 v1, 0", "v_lshlrev_b64 v[2:3], 1, v[0:1]");
    check(&GFX942, step, &format!("{zero}; {reader}; {zero}"), &format!("{zero}; {reader}"));
    for between in ["v_lshlrev_b64 v[0:1], 1, v[0:1]", "v_mov_b32 v1, 1", "s_or_saveexec_b64 s[0:1], -1", "|"] {
        check_unchanged(&GFX942, step, &format!("{zero}; {between}; {zero}"));
    }
}

#[test]
fn the_verifier_lets_a_constant_be_left_out_only_under_the_same_exec() {
    for (between, is_needed) in [("s_mov_b64 s[8:9], -1", false), ("s_mov_b64 exec, -1", true)] {
        let mut routine = Routine::kernel("test", &GFX942, Launch::workgroup(64));
        routine.function = function(&GFX942, &format!("v_mov_b32 v1, 0; {between}; v_mov_b32 v1, 0; s_endpgm"));
        let (sender, refusals) = std::sync::mpsc::channel();
        let mut backend = Backend::default().unscheduled().after_verifying(move |claim| {
            assert_eq!(claim.bytes.len(), if is_needed { 16 } else { 12 });
            let bytes = [&claim.bytes[..8], &claim.bytes[claim.bytes.len() - 4..]].concat();
            sender.send(verify(Claim { bytes: &bytes, ..claim }).is_err()).unwrap();
        });
        backend.compile(routine).unwrap();
        assert_eq!(refusals.try_recv(), Ok(is_needed), "{between}");
    }
}

#[test]
fn an_else_arm_is_opened_by_one_instruction() {
    let open = "s_or_saveexec_b64 s[0:1], s[2:3]";
    check(&GFX942, shrink, &format!("{open}; s_xor_b64 exec, exec, s[0:1]"), "s_andn2_saveexec_b64 s[0:1], s[2:3]");
    check_unchanged(&GFX942, shrink, &format!("{open}; s_xor_b64 exec, exec, s[2:3]"));
}

#[test]
fn moves_to_an_aligned_pair_become_one() {
    let zeros = "v_mov_b32 v1, 0; v_not_b32 v4, v5; v_mov_b32 v0, 0";
    check(&GFX942, widen, zeros, "v_mov_b64 v[0:1], 0; v_not_b32 v4, v5");
    check(&GFX90A, widen, zeros, "v_pk_mov_b32 v[0:1], 0, 0; v_not_b32 v4, v5");
    check_unchanged(&GFX1030, widen, zeros);
    check_unchanged(&GFX942, widen, "v_mov_b32 v0, 5; v_mov_b32 v1, 5");
    check(&GFX90A, widen, "v_mov_b32 v0, v2; v_mov_b32 v1, v3", "v_pk_mov_b32 v[0:1], v[2:3], v[2:3] op_sel:[0,1]");
    check(&GFX1030, widen, "s_mov_b32 s0, s4; s_mov_b32 s1, s5", "s_mov_b64 s[0:1], s[4:5]");
}

#[test]
fn moves_stay_apart_if_no_operand_has_both_halves_or_something_between_them_needs_that() {
    for text in [
        "v_mov_b32 v1, 0; v_mov_b32 v2, 0",
        "v_mov_b32 v0, v3; v_mov_b32 v1, v4",
        "v_mov_b32 v0, -1; v_mov_b32 v1, 0",
        "v_mov_b32 v0, 5; v_mov_b32 v1, -3",
        "v_mov_b32 v0, 0; v_add_f32 v4, v0, v1; v_mov_b32 v1, 0",
        "v_mov_b32 v0, 0; s_mov_b64 exec, -1; v_mov_b32 v1, 0",
    ] {
        check_unchanged(&GFX942, widen, text);
        check_unchanged(&GFX90A, widen, text);
    }
}

#[test]
fn the_first_of_a_pair_moves_down_past_a_load() {
    let load = "global_load_b32 v9, v8, s[0:1]";
    let before = format!("v_add_f32 v0, v2, v4; {load}; v_mul_f32 v1, v3, v5");
    check(&GFX1100, backend::pair, &before, &format!("{load}; v_dual_add_f32 v0, v2, v4 :: v_dual_mul_f32 v1, v3, v5"));
}

#[test]
fn sources_are_swapped_to_lie_in_different_banks() {
    let before = "v_sub_f32 v0, v2, v3; v_mul_f32 v1, v6, v7";
    check(&GFX1201, backend::pair, before, "v_dual_subrev_f32 v0, v3, v2 :: v_dual_mul_f32 v1, v6, v7");
}

#[test]
fn only_the_second_half_of_a_pair_overwrites_a_source_of_the_other() {
    let before = "v_add_f32 v0, v1, v2; v_add_nc_u32 v1, 1, v3";
    check(&GFX1201, backend::pair, before, "v_dual_add_f32 v0, v1, v2 :: v_dual_add_nc_u32 v1, 1, v3");
    check_unchanged(&GFX1201, backend::pair, "v_add_nc_u32 v0, v1, v2; v_add_f32 v1, 1.0, v3");
}

#[test]
fn the_long_encoding_pairs_negations_any_mask_and_bit_operations() {
    let before = "v_cndmask_b32_e64 v0, -v4, v5, s3; v_xor_b32 v2, v6, v7";
    let after = "v_dual_cndmask_b32 v0, -v4, v5, s3 :: v_dual_bitop2_b32 v2, v6, v7 bitop3:0x14";
    check(&GFX1250, backend::pair, before, after);
    check_unchanged(&GFX1201, backend::pair, before);
    check_unchanged(&GFX1250, backend::pair, "v_add_f32_e64 v0, v4, v5 clamp; v_xor_b32 v2, v6, v7");
}

#[test]
fn independent_instructions_take_the_place_of_padding() {
    let [compare, select] = ["v_cmp_eq_u32 vcc, v0, v1", "v_cndmask_b32 v2, v0, v1, vcc"];
    let [dependent, others] = ["v_not_b32 v0, v9", "v_not_b32 v4, v5; s_mov_b32 s0, 0"];
    let before = format!("{compare}; {select}; {dependent}; {others}");
    check(&GFX942, backend::fill_stalls, &before, &format!("{compare}; {others}; {select}; {dependent}"));
    check_unchanged(&GFX90A, backend::fill_stalls, &before);
}

#[test]
fn the_reading_of_the_program_counter_stays_in_its_place() {
    check_unchanged(&GFX1100, backend::fill_stalls, "s_getpc_b64 s[0:1]; s_add_u32 s0, s0, 8; s_getpc_b64 s[2:3]");
}

#[test]
fn no_instruction_that_needs_a_load_takes_the_place_of_a_delay() {
    let start = "global_load_b32 v9, v8, s[0:1]; v_not_b32 v0, v1";
    let before = format!("{start}; v_not_b32 v2, v0; v_not_b32 v3, v9; v_not_b32 v4, v5");
    let after = format!("{start}; v_not_b32 v4, v5; v_not_b32 v2, v0; v_not_b32 v3, v9");
    check(&GFX1100, backend::fill_stalls, &before, &after);
}

#[test]
fn an_access_of_lds_needs_no_skip_unless_it_acts_without_lanes() {
    check(
        &GFX942,
        drop_skips,
        "s_cbranch_execz 2 | ds_write_b32 v0, v1 | s_endpgm",
        " | ds_write_b32 v0, v1 | s_endpgm",
    );
    for inst in ["ds_append v0", "s_load_dword s0, s[2:3], 0", "global_store_dword v0, v1, s[0:1]"] {
        check_unchanged(&GFX942, drop_skips, &format!("s_cbranch_execz 2 | {inst} | s_endpgm"));
    }
}

#[test]
fn a_tensor_instruction_ignores_exec_and_so_keeps_its_skip() {
    check_unchanged(&GFX1250, drop_skips, "s_cbranch_execz 2 | tensor_load_to_lds s[0:3], s[4:11] | s_endpgm");
}

#[test]
fn a_tensor_instruction_keeps_its_order_with_barriers_and_accesses_of_lds() {
    let text = "ds_load_b32 v1, v0; s_barrier_signal -1; s_barrier_wait -1; v_add_f32 v2, v1, v1; ds_store_b32 v0, v2; \
                tensor_load_to_lds s[0:3], s[4:11]; s_endpgm";
    let frame = Frame::new(gpu_regalloc::Files::new(&GFX1250, &Launch::workgroup(64)));
    let facts = Facts::read(&function(&GFX1250, text), frame).unwrap();
    let schedule = |code: &mut Function, _: &Target| {
        let view = gpu_amdgpu::schedule::View::of_unscheduled(code, &facts);
        let schedule = gpu_amdgpu::schedule::plan(&view, facts.files(), None, false).unwrap();
        gpu_amdgpu::schedule::apply(code, &schedule);
    };
    check_unchanged(&GFX1250, schedule, text);
}
