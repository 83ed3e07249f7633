//! Allocations written and edited by hand are judged by what they do.

use crate::{allocate, interpret, read_back};
use gpu_formats::mir::Module;
use gpu_formats::mir::readback::Finding;
use gpu_regalloc::Files;
use gpu_targets::{GFX950, GFX1201_WAVE64};

const BEFORE: &str = "name: f
tracksRegLiveness: true
machineFunctionInfo:
  isEntryFunction: true
  stackPtrOffsetReg: '$sgpr32'
body: |
  bb.0:
    successors: %bb.1, %bb.2
    liveins: $vgpr0, $sgpr0
    %0:vgpr_32 = COPY $vgpr0
    %1:sgpr_32 = COPY $sgpr0
    %2:vgpr_32 = V_MOV_B32_e32 7, implicit $exec
    %3:vreg_64_align2 = GLOBAL_LOAD_DWORDX2 undef %9:vreg_64_align2, 0, 0, implicit $exec :: (load (s64))
    %4:sreg_64 = V_CMP_LT_U32_e64 %0, %1, implicit $exec
    %5:sreg_64 = COPY $exec, implicit-def $exec
    %6:sreg_64 = S_AND_B64 %5, %4, implicit-def dead $scc
    $exec = S_MOV_B64_term %6
    S_CBRANCH_EXECZ %bb.2, implicit $exec
  bb.1:
    successors: %bb.2
    %0:vgpr_32 = V_ADD_U32_e32 %3.sub1, %2, implicit $exec
  bb.2:
    $exec = S_OR_B64 $exec, %5, implicit-def $scc
    %7:vgpr_32 = V_XOR_B32_e32 %1, %0, implicit $exec
    $vgpr0 = V_MOV_B32_e32 7, implicit $exec
    S_ENDPGM 0, implicit %7, implicit %3, implicit $vgpr0
";

const SAVE: &str = "    SI_SPILL_V64_SAVE $vgpr2_vgpr3, %stack.0, $sgpr32, 4, implicit $exec \
    :: (store (s64) into %stack.0 + 4, align 4, addrspace 5)\n";
const RESTORE: &str = "    $vgpr4_vgpr5 = SI_SPILL_V64_RESTORE %stack.0, $sgpr32, 4, implicit $exec \
    :: (load (s64) from %stack.0 + 4, align 4, addrspace 5)\n";
const JOIN: &str = "    $exec = S_OR_B64 $exec, $sgpr2_sgpr3, implicit-def $scc\n";

fn after() -> String {
    format!(
        "name: f
tracksRegLiveness: true
stack:
  - {{ id: 0, type: spill-slot, size: 12, alignment: 4 }}
machineFunctionInfo:
  isEntryFunction: true
  stackPtrOffsetReg: '$sgpr32'
  wwmReservedRegs: ['$vgpr9']
body: |
  bb.0:
    successors: %bb.1, %bb.2
    liveins: $vgpr0, $sgpr0
    $vgpr2_vgpr3 = GLOBAL_LOAD_DWORDX2 undef $vgpr2_vgpr3, 0, 0, implicit $exec :: (load (s64))
{SAVE}    $vcc = V_CMP_LT_U32_e64 $vgpr0, $sgpr0, implicit $exec
    $vgpr9 = V_WRITELANE_B32 $sgpr0, 40, $vgpr9
    $sgpr2_sgpr3 = COPY $exec, implicit-def $exec
    $sgpr0_sgpr1 = S_AND_B64 $sgpr2_sgpr3, $vcc, implicit-def dead $scc
    $exec = S_MOV_B64_term $sgpr0_sgpr1
    S_CBRANCH_EXECZ %bb.2, implicit $exec
  bb.1:
    successors: %bb.2
    liveins: $vgpr3, $sgpr2_sgpr3
    $vgpr2 = V_MOV_B32_e32 7, implicit $exec
    $vgpr2, $vgpr3 = V_SWAP_B32 $vgpr3, $vgpr2, implicit $exec
    $vgpr1 = V_ADD_U32_e32 $vgpr2, $vgpr3, implicit $exec
    $vgpr0 = COPY $vgpr1
  bb.2:
    liveins: $vgpr0, $sgpr2_sgpr3
    $sgpr5 = V_READLANE_B32 $vgpr9, 40
{JOIN}{RESTORE}    $vgpr1 = V_XOR_B32_e32 $sgpr5, $vgpr0, implicit $exec
    $vgpr0 = V_MOV_B32_e32 7, implicit $exec
    S_ENDPGM 0, implicit $vgpr1, implicit $vgpr4_vgpr5, implicit $vgpr0
"
    )
}

fn edited(old: &str, new: &str) -> String {
    assert!(after().contains(old), "no `{old}`");
    after().replace(old, new)
}

/// What the checker finds, and whether the interpreter sees a difference.
fn judge(after: &str) -> (Option<Finding>, bool) {
    let (before, after) = (Module::parse(BEFORE).unwrap(), Module::parse(after).unwrap());
    (read_back(&before, &after, &GFX950, |_| {}).err(), interpret(&before, &after).is_err())
}

#[test]
fn harmless_edits_are_accepted() {
    let edits = [
        ("name", "name"),
        ("\n", "\r\n"),
        ("$vgpr1", "$vgpr17"),
        ("COPY $vgpr1", "COPY killed renamable $vgpr1 ; a comment"),
        ("    $vgpr0 = COPY $vgpr1", "    $agpr3 = COPY $vgpr1\n    $vgpr0 = COPY $agpr3"),
        ("    $vgpr0 = COPY $vgpr1", "    $vgpr1_vgpr2 = COPY $vgpr0_vgpr1\n    $vgpr0 = COPY $vgpr2"),
        ("    $vgpr2 = V_MOV_B32_e32 7,", "    $vgpr8 = IMPLICIT_DEF\n    $vgpr2 = V_MOV_B32_e64 7,"),
        ("SI_SPILL_V64", "SI_SPILL_AV64"),
    ];
    for (old, new) in edits {
        assert_eq!(judge(&edited(old, new)), (None, false), "`{old}` to `{new}`");
    }
}

#[test]
fn checker_and_interpreter_both_see_a_wrong_value() {
    let in_the_arm = edited(SAVE, "").replace("    $vgpr2 = V_MOV", &format!("{SAVE}    $vgpr2 = V_MOV"));
    let cases = [
        (edited("    $vgpr0 = COPY $vgpr1\n", ""), "v0 does not hold %0"),
        (edited("$vgpr9, 40\n    $exec", "$vgpr9, 41\n    $exec"), "s5 does not hold %1"),
        (edited(SAVE, ""), "does not hold register"),
        (in_the_arm.replace("liveins: $vgpr3", "liveins: $vgpr2_vgpr3"), "does not hold register"),
        (edited(&format!("{JOIN}{RESTORE}"), &format!("{RESTORE}{JOIN}")), "in lanes that were switched off"),
        (edited("$vgpr2, $vgpr3, implicit", "$vgpr3, $vgpr2, implicit"), "does not hold"),
        (edited("$vgpr2 = V_MOV_B32_e32 7", "$vgpr2 = V_MOV_B32_e32 8"), "no move, spill or constant"),
        (edited("    $vgpr0 = V_MOV_B32_e32 7, implicit $exec\n", ""), "v0 does not hold the fixed v0"),
        (edited("V_XOR", "V_OR"), "it is not `%7:vgpr_32 = V_XOR_B32_e32"),
    ];
    for (text, message) in cases {
        let (finding, differs) = judge(&text);
        assert!(
            differs && finding.as_ref().is_some_and(|finding| finding.message.contains(message)),
            "{finding:?}\n{text}"
        );
    }
}

#[test]
fn any_other_change_is_a_finding() {
    let edits = [
        ("$vgpr1 =", "$vgpr200 =", "beyond the budget of 64"),
        ("$sgpr5", "$sgpr32", "reserved"),
        ("$vgpr4_vgpr5", "$vgpr5_vgpr6", "multiple of 2"),
        ("liveins: $vgpr3, ", "liveins: ", "missing from the live-in"),
        ("$vgpr2_vgpr3, %stack", "killed $vgpr2_vgpr3, %stack", "v3 is overwritten here"),
        ("$sgpr5, $vgpr0", "$sgpr5, undef $vgpr0", "it is not"),
        ("$sgpr5, $vgpr0", "$sgpr5, %0", "%0 has no register"),
        ("0, 0, implicit $exec", "4, 0, implicit $exec", "it is not"),
        (":: (load (s64))", ":: (volatile load (s64))", "it is not"),
        ("    S_ENDPGM", "    S_NOP 0\n    S_ENDPGM", "it is not"),
        ("    S_CBRANCH_EXECZ %bb.2, implicit $exec\n", "", "the block lacks `S_CBRANCH_EXECZ"),
        ("  bb.1:", "    $sgpr7 = COPY $sgpr2\n  bb.1:", "after a terminator"),
        ("successors: %bb.2\n", "successors: %bb.1\n", "successors have changed"),
        ("size: 12", "size: 8", "no move, spill or constant"),
        ("$sgpr32, 4", "$sgpr33, 4", "no move, spill or constant"),
        ("from %stack.0 + 4", "from %stack.0", "no move, spill or constant"),
        ("type: spill-slot", "type: default", "no spill slot"),
        ("  wwmReservedRegs: ['$vgpr9']\n", "", "no move, spill or constant"),
        ("['$vgpr9']", "['$vgpr9', '$vgpr1']", "kept for values of whole-wave mode"),
        ("isEntryFunction: true", "isEntryFunction: false", "`isEntryFunction` differs"),
        ("tracksRegLiveness: true\n", "", "`tracksRegLiveness` differs"),
        ("name: f", "name: g", "expected the function `f`"),
    ];
    let before = Module::parse(BEFORE).unwrap();
    for (old, new, message) in edits {
        let text = edited(old, new);
        let finding = read_back(&before, &Module::parse(&text).unwrap(), &GFX950, |_| {}).err();
        assert!(finding.as_ref().is_some_and(|finding| finding.message.contains(message)), "`{new}`: {finding:?}");
    }
}

#[test]
fn finding_names_the_lines_of_the_read_and_of_its_causes() {
    let (finding, _) = judge(&edited("    $vgpr0 = COPY $vgpr1\n", "    $vgpr0 = COPY $vgpr2\n"));
    let message = "v0 does not hold %0; line 26: the value is written here, but is then taken from v2";
    assert_eq!(finding, Some(Finding { line: 33, message: message.into() }));
}

#[test]
fn our_own_output_passes_at_every_budget_that_fits() {
    for (target, vgprs) in
        [&GFX950, &GFX1201_WAVE64].into_iter().flat_map(|target| (5..9).map(move |vgprs| (target, vgprs)))
    {
        let limit = |files: &mut Files| files.budget = [6, 0, vgprs, 0];
        let text = allocate(BEFORE, target, limit).unwrap();
        let (before, after) = (Module::parse(BEFORE).unwrap(), Module::parse(&text).unwrap());
        assert_eq!(read_back(&before, &after, target, limit), Ok(()), "{text}");
        assert_eq!(interpret(&before, &after), Ok(14), "{text}");
    }
}
