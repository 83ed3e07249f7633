//! Scheduling of MIR, as `regalloc --schedule` and `compile` do it.

use gpu_passes::files::{AllocationOptions, Emit, FunctionStatistics, Input, Options, allocate, compile};
use gpu_targets::GFX1201;

use crate::llvm::options;

/// The `line` for each of `numbers`.
fn each(numbers: std::ops::Range<usize>, line: impl Fn(usize) -> String) -> String {
    numbers.map(line).collect()
}

/// A kernel with 32 VGPRs that loads 48 values from LDS before it stores any to global memory. `between` stands after
/// the loads, each of which is `kind` of access.
fn loads_then_stores(kind: &str, between: &str) -> Input {
    let load = |n| {
        format!("    %{n}:vgpr_32 = DS_READ_B32_gfx9 %0, {}, 0, implicit $exec :: ({kind} (s32), addrspace 3)\n", 4 * n)
    };
    let store = |n| {
        format!(
            "    GLOBAL_STORE_DWORD_SADDR %0, killed %{n}, %1, {}, 0, implicit $exec :: (store (s32), addrspace 1)\n",
            4 * n
        )
    };
    let text = format!(
        "--- |\n  target triple = \"amdgcn-amd-amdhsa\"\n  define amdgpu_kernel void @k() #0 {{ ret void }}\n  \
         attributes #0 = {{ \"amdgpu-num-vgpr\"=\"32\" }}\n...\n---\nname: k\ntracksRegLiveness: true\n\
         machineFunctionInfo:\n  isEntryFunction: true\nbody: |\n  bb.0:\n    liveins: $vgpr0, $sgpr0_sgpr1\n    \
         %0:vgpr_32 = COPY $vgpr0\n    %1:sgpr_64 = COPY $sgpr0_sgpr1\n{}    {between}\n{}    S_ENDPGM 0\n...\n",
        each(2..50, load),
        each(2..50, store),
    );
    Input::new("k.mir", text)
}

/// The function's figures, and whether it has spill code.
fn allocated(input: &Input, schedule: Option<bool>) -> (FunctionStatistics, bool) {
    let options = Options { allocation: AllocationOptions { schedule, ..Default::default() }, ..options(&GFX1201) };
    let mut text = Vec::new();
    let mut statistics = allocate(input, &options, &mut text).unwrap_or_else(|error| panic!("{error}"));
    (statistics.functions.remove(0), String::from_utf8(text).unwrap().contains("SI_SPILL"))
}

#[test]
fn regalloc_keeps_the_order_unless_it_is_asked_to_schedule() {
    let input = loads_then_stores("load", "");
    let outcome = |schedule| Some(allocated(&input, schedule)).map(|(figures, spills)| (figures.scheduled, spills));
    assert_eq!([None, Some(false), Some(true)].map(outcome), [(false, true), (false, true), (true, false)].map(Some));
}

/// With a bound on its iterations, the allocation pass takes nothing from the scheduler.
#[test]
fn the_allocation_that_the_scheduler_hands_on_is_the_one_that_the_pass_would_make() {
    for between in ["", "WAVE_BARRIER"] {
        let [handed_on, own] = [None, Some(10)].map(|max_iterations| {
            let allocation = AllocationOptions { schedule: Some(true), max_iterations, ..Default::default() };
            let (options, mut text) = (Options { allocation, ..options(&GFX1201) }, Vec::new());
            allocate(&loads_then_stores("load", between), &options, &mut text).unwrap();
            String::from_utf8(text).unwrap()
        });
        assert_eq!(handed_on, own);
    }
}

#[test]
fn no_load_sinks_past_what_the_author_put_there() {
    let obstacles = [
        "SCHED_BARRIER 0",
        "S_SETPRIO 1",
        "ATOMIC_FENCE 4, 2",
        "S_BARRIER_WAIT -1",
        "WAVE_BARRIER",
        "S_WAIT_DSCNT 3",
        "INLINEASM &\"; nothing\", 1",
        "%60:sreg_32 = S_AND_SAVEEXEC_B32 255, implicit-def $exec, implicit-def $scc, implicit $exec\n    \
         $exec_lo = S_OR_B32 $exec_lo, %60, implicit-def $scc",
    ];
    for between in obstacles {
        assert!(allocated(&loads_then_stores("load", between), Some(true)).1, "{between}");
    }
    for kind in ["volatile load", "load monotonic"] {
        assert!(allocated(&loads_then_stores(kind, ""), Some(true)).1, "{kind}");
    }
}

#[test]
fn a_block_that_the_author_has_arranged_keeps_its_order() {
    for directive in ["IGLP_OPT 0", "SCHED_GROUP_BARRIER 256, 4, 0"] {
        let text = loads_then_stores("load", "")
            .text()
            .unwrap()
            .replace("    S_ENDPGM", &format!("    {directive}\n    S_ENDPGM"));
        assert!(!allocated(&Input::new("k.mir", text), Some(true)).0.scheduled, "{directive}");
    }
}

/// 40 addresses follow from one base, and each is used on both sides of a barrier.
#[test]
fn addresses_are_computed_again_from_their_base_also_among_named_registers() {
    let addresses = each(0..40, |n| format!("%a{n}:vgpr_32 = V_XOR_B32_e64 {n}, %0, implicit $exec\n    "));
    let stores = each(0..40, |n| format!("DS_WRITE_B32_gfx9 %a{n}, %0, 0, 0, implicit $exec\n    "));
    let text = loads_then_stores("load", "").text().unwrap().to_owned();
    let text = text.replace("    S_ENDPGM", &format!("    {addresses}{stores}S_BARRIER_WAIT -1\n    {stores}S_ENDPGM"));
    assert!(!allocated(&Input::new("k.mir", text), Some(true)).1);
}

#[test]
#[ignore = "needs LLVM 22"]
fn compile_schedules_unless_it_is_told_not_to() {
    let body: String = (0..60).map(|n| format!("%a{n} = mul i32 %id, {}\n", 1001 + 2 * n)).collect();
    let uses: String = (0..60).map(|n| format!("store volatile i32 %a{n}, ptr addrspace(1) %p\n")).collect();
    let text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p) \"amdgpu-num-vgpr\"=\"32\" {{
        %id = call i32 @llvm.amdgcn.workitem.id.x()\n{body}{uses}{uses}ret void\n}}"
    );
    let scratch = |schedule| {
        let allocation = AllocationOptions { schedule, ..Default::default() };
        let options = Options { allocation, emit: Emit::Asm, ..options(&GFX1201) };
        let compiled = compile(&[Input::new("k.ll", text.clone())], &options).unwrap_or_else(|error| panic!("{error}"));
        compiled.statistics.functions[0].kernel.unwrap().scratch_bytes
    };
    assert!(scratch(None) == 0 && scratch(Some(false)) > 0);
}

#[test]
fn a_product_is_not_computed_again_where_the_rounding_mode_may_differ() {
    let products =
        each(0..40, |n| format!("%a{n}:vgpr_32 = V_MUL_F32_e32 {n}, %0, implicit $mode, implicit $exec\n    "));
    let stores = each(0..40, |n| format!("DS_WRITE_B32_gfx9 %0, %a{n}, 0, 0, implicit $exec\n    "));
    let spills = |between: &str| {
        let text = loads_then_stores("load", "").text().unwrap().to_owned();
        let text = text.replace("    S_ENDPGM", &format!("    {products}{between}\n    {stores}S_ENDPGM"));
        allocated(&Input::new("k.mir", text), Some(true)).1
    };
    let changes = ["S_ROUND_MODE 1, implicit-def $mode, implicit $mode", "INLINEASM &\"s_round_mode 1\", 1"];
    assert!(!spills("S_SLEEP 1") && changes.into_iter().all(spills));
}
