//! Allocations written by hand, in which lanes that are switched off are written or read.

use crate::{interpret, read_back};
use gpu_formats::mir::Module;
use gpu_targets::GFX950;

const ALL_ON: &str = "$sgpr8_sgpr9 = S_MOV_B64 $exec; $exec = S_MOV_B64 -1";
const BACK: &str = "$exec = S_MOV_B64 $sgpr8_sgpr9";

/// A function whose `arm` runs under a narrow mask. `value` is written before it, and read after the join.
fn function(arm: &str, [value, mask]: [&str; 2]) -> String {
    let live = |list: &str| if value.starts_with('$') { format!("; liveins: {list}") } else { String::new() };
    let (in_arm, at_join) = (live("$vgpr0, $sgpr0, $sgpr2_sgpr3"), live("$vgpr0, $sgpr2_sgpr3"));
    let code = format!(
        "bb.0:; successors: %bb.1, %bb.2; liveins: $vgpr1, $sgpr0; \
         {value} = V_NOT_B32_e32 $vgpr1, implicit $exec; $vcc = V_CMP_LT_U32_e64 $vgpr1, $sgpr0, implicit $exec; \
         {mask} = S_AND_SAVEEXEC_B64 $vcc, implicit-def $exec, implicit-def $scc, implicit $exec; \
         S_CBRANCH_EXECZ %bb.2, implicit $exec; bb.1:; successors: %bb.2{in_arm}; {arm}; \
         bb.2:{at_join}; $exec = S_OR_B64 $exec, {mask}, implicit-def $scc; S_ENDPGM 0, implicit {value}"
    );
    let indented = |line: &str| format!("{}{line}\n", if line.starts_with("bb.") { "  " } else { "    " });
    let body: String = code.split("; ").map(indented).collect();
    format!("name: f\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n{body}")
}

/// What the checker finds in the arm `after`, and whether the interpreter sees a difference.
fn judge(before: &str, after: &str) -> (Option<String>, bool) {
    let (before, after) = (function(before, ["%0:vgpr_32", "%1:sreg_64"]), function(after, ["$vgpr0", "$sgpr2_sgpr3"]));
    let (before, after) = (Module::parse(&before).unwrap(), Module::parse(&after).unwrap());
    let finding = read_back(&before, &after, &GFX950, |_| {}).err();
    (finding.map(|finding| finding.message), interpret(&before, &after).is_err())
}

/// The arm `after` is right, but not if its edits run under the mask.
#[track_caller]
fn needs_all_lanes(before: &str, after: &str) {
    assert_eq!(judge(before, after), (None, false));
    let masked = after.replace(&format!("{ALL_ON}; "), "").replace(&format!("; {BACK}"), "");
    let (finding, differs) = judge(before, &masked);
    assert!(differs && finding.as_ref().is_some_and(|it| it.contains("lanes that were switched off")), "{finding:?}");
}

fn with_all_lanes(edit: &str) -> String {
    format!("{ALL_ON}; {edit}; {BACK}")
}

fn product(result: &str, source: &str) -> String {
    format!(
        "{result} = V_MFMA_F32_4X4X1F32_vgprcd_e64 undef {source}, undef {source}, 0, 0, 0, 0, implicit $mode, implicit $exec"
    )
}

#[test]
fn matrix_product_overwrites_the_lanes_that_wait() {
    let (away, back) = (with_all_lanes("$vgpr4 = COPY $vgpr0"), with_all_lanes("$vgpr0 = COPY $vgpr4"));
    let after = format!("{away}; {}; {back}", product("$vgpr0_vgpr1_vgpr2_vgpr3", "$vgpr5"));
    needs_all_lanes(&product("%2:vreg_128_align2", "%3:vgpr_32"), &after);
}

#[test]
fn write_of_one_lane_may_be_to_a_lane_that_waits() {
    let write =
        |value: &str| [3, 4, 5, 6].map(|lane| format!("{value} = V_WRITELANE_B32 $sgpr0, {lane}, {value}")).join("; ");
    let (away, back) = (with_all_lanes("$vgpr4 = COPY $vgpr0"), with_all_lanes("$vgpr0 = COPY $vgpr4"));
    needs_all_lanes(&write("%0"), &format!("{away}; {}; {back}", write("$vgpr4")));
}

#[test]
fn read_of_one_lane_may_be_from_a_lane_that_waits() {
    let after = format!("{}; $sgpr4 = V_READLANE_B32 $vgpr4, 5", with_all_lanes("$vgpr4 = COPY $vgpr0"));
    needs_all_lanes("%2:sgpr_32 = V_READLANE_B32 %0, 5", &after);
}

#[test]
fn mask_is_saved_in_registers_that_hold_nothing_and_is_put_back() {
    let stretch = with_all_lanes("$vgpr4 = COPY $vgpr0");
    let cases = [
        (stretch.replace("$sgpr8_sgpr9", "$sgpr2_sgpr3"), "does not hold"),
        (stretch.replace("$sgpr8_sgpr9", "$sgpr32_sgpr33"), "no move, spill or constant"),
        (stretch.replace(&format!("; {BACK}"), ""), "no move, spill or constant"),
        (stretch.replace("$vgpr4 = COPY $vgpr0", "$sgpr8 = COPY $sgpr0"), "no move, spill or constant"),
    ];
    for (after, words) in cases {
        let (finding, _) = judge("S_NOP 0", &format!("{after}; S_NOP 0"));
        assert!(finding.as_ref().is_some_and(|finding| finding.contains(words)), "{after}: {finding:?}");
    }
}

#[test]
fn else_of_one_instruction_is_allocated_at_every_budget() {
    let flips = ["$exec = S_XOR_B64 $exec, %1, implicit-def $scc", "$exec = S_ANDN2_B64 %1, $exec, implicit-def $scc"];
    for (flip, vgprs) in flips.into_iter().flat_map(|flip| (3..6).map(move |vgprs| (flip, vgprs))) {
        let values = |first: u32| {
            let writes = (first..first + 4).map(|n| format!("%{n}:vgpr_32 = V_NOT_B32_e32 %0, implicit $exec"));
            let reads = (first..first + 4).map(|n| format!("%0 = V_XOR_B32_e32 %0, %{n}, implicit $exec"));
            writes.chain(reads).collect::<Vec<_>>().join("; ")
        };
        let arms = format!(
            "{}; bb.3:; successors: %bb.4, %bb.2; {flip}; S_CBRANCH_EXECZ %bb.2, implicit $exec; bb.4:; \
             successors: %bb.2; {}",
            values(10),
            values(20)
        );
        let text = function(&arms, ["%0:vgpr_32", "%1:sreg_64"]);
        let text = text.replacen("%bb.2", "%bb.3", 3);
        let limit = |files: &mut gpu_regalloc::Files| files.budget = [10, 2, vgprs, 0];
        let allocated = crate::allocate(&text, &GFX950, limit).unwrap();
        assert_eq!(allocated.contains("SI_SPILL_V"), vgprs < 5, "{allocated}");
        let (before, after) = (Module::parse(&text).unwrap(), Module::parse(&allocated).unwrap());
        assert_eq!(read_back(&before, &after, &GFX950, limit), Ok(()), "{allocated}");
        assert_eq!(interpret(&before, &after).map(drop), Ok(()), "{allocated}");
    }
}
