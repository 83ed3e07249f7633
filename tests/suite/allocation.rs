//! What a user can ask of register allocation on MIR, and the errors when it cannot be had.

use gpu_flow::Inst;
use gpu_formats::mir::Module;
use gpu_formats::mir::regalloc::Facts;
use gpu_passes::files::{self, Input, Options, Statistics, TargetChoice};
use gpu_passes::regalloc::{Allocator, Error};
use gpu_targets::GFX1250;

/// A kernel of one block, whose code starts on line 7.
fn kernel(code: &str) -> String {
    let code: String = code.lines().map(|line| format!("    {}\n", line.trim())).collect();
    format!("name: k\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n  bb.0:\n    liveins: $vgpr0\n{code}")
}

/// Allocates and checks `code`. A request is a pin, or a value that must not be spilled.
fn allocate(target: &str, waves: Option<u32>, requests: &[&str], code: &str) -> Result<(String, Statistics), String> {
    let mut options = Options { target: TargetChoice::named(target), verify: true, ..Options::default() };
    options.allocation.waves = waves;
    for request in requests {
        match request.parse() {
            Ok(pin) => options.allocation.pins.push(pin),
            Err(_) => options.allocation.no_spill.push(request.parse().unwrap()),
        }
    }
    let mut output = Vec::new();
    let statistics = files::allocate(&Input::new("k.mir", kernel(code)), &options, &mut output);
    let statistics = statistics.map_err(|error| error.to_string())?;
    assert_eq!(statistics.warnings, [""; 0]);
    Ok((String::from_utf8(output).unwrap(), statistics))
}

/// The first physical register on the line of `text` that holds `mark`.
fn register_at<'t>(text: &'t str, mark: &str) -> &'t str {
    let line = text.lines().find(|line| line.contains(mark)).unwrap_or_else(|| panic!("no {mark} in {text}"));
    line[line.find('$').unwrap()..].split([' ', ',', '(']).next().unwrap()
}

const AROUND_A_CALL: &str = "S_NOP 1, implicit-def %pair:vreg_64_align2, implicit-def %callee:sreg_64
    S_NOP 2, implicit-def %other:vgpr_32, implicit $vgpr0
    dead $sgpr30_sgpr31 = SI_CALL %callee, 0, csr_amdgpu
    S_NOP 3, implicit %pair
    S_ENDPGM 0, implicit %other";

#[test]
fn pins_are_met_in_every_spelling() {
    for pin in ["%pair=v[42:43]", "k:%pair=V42", "%pair = $vgpr42_vgpr43"] {
        let (text, _) = allocate("gfx950", None, &[pin, "%callee=s[8:9]"], AROUND_A_CALL).unwrap();
        assert_eq!(register_at(&text, "S_NOP 3"), "$vgpr42_vgpr43");
        assert!(text.contains("SI_CALL $sgpr8_sgpr9"), "{text}");
    }
}

#[test]
fn an_impossible_pin_names_what_is_in_its_way() {
    let cases: [(&[&str], &[&str]); 8] = [
        (&["%pair=v40", "%other=v41"], &["%pair", "%other", "both are live"]),
        (&["%pair=v41"], &["%pair cannot be pinned to v41", "alignment"]),
        (&["%pair=s8"], &["%pair cannot be pinned to s8", "class"]),
        (&["%pair=v200"], &["%pair cannot be pinned to v200", "over the budget"]),
        (&["%callee=s32"], &["%callee cannot be pinned to s32", "reserved"]),
        (&["%pair=v2"], &["k.mir:9: ", "%pair cannot be pinned to v2", "clobbers"]),
        (&["%callee=s8", "%callee=s10"], &["%callee", "two places"]),
        (&["other:%pair=v40"], &["no such function"]),
    ];
    for (pins, parts) in cases {
        let error = allocate("gfx950", None, pins, AROUND_A_CALL).unwrap_err();
        assert!(parts.iter().all(|part| error.contains(part)), "{pins:?}: {error}");
    }
    let code = "S_NOP 1, implicit-def %0:vgpr_32\nS_ENDPGM 0, implicit %0, implicit $vgpr0";
    let error = allocate("gfx950", None, &["%0=v0"], code).unwrap_err();
    assert!(error.contains("%0 cannot be pinned to v0") && error.contains("the code itself uses"), "{error}");
}

/// At 16 waves gfx1250 has 64 registers, so one of the first two tuples must make room for the third.
const THREE_TUPLES: &str = "S_NOP 1, implicit-def %a:vreg_1024_align2
    S_NOP 2, implicit-def %b:vreg_512_align2
    S_NOP 3, implicit-def %c:vreg_1024_align2
    S_NOP 4, implicit %c
    S_NOP 5, implicit %b
    S_NOP 6, implicit %a
    S_ENDPGM 0";

#[test]
fn a_value_that_must_not_be_spilled_stays_while_another_goes() {
    let is_stored = |text: &str, mark| {
        let members: Vec<_> = register_at(text, mark)[1..].split('_').collect();
        let stores = text.lines().filter(|line| line.contains("_SAVE"));
        stores.flat_map(|line| line.split(['$', '_', ','])).any(|word| members.contains(&word))
    };
    let (free, _) = allocate("gfx1250", Some(16), &[], THREE_TUPLES).unwrap();
    assert!(is_stored(&free, "S_NOP 1"), "{free}");
    let (held, _) = allocate("gfx1250", Some(16), &["%a"], THREE_TUPLES).unwrap();
    assert!(!is_stored(&held, "S_NOP 1") && is_stored(&held, "S_NOP 2"), "{held}");
}

#[test]
fn forbidden_spills_give_the_place_the_demand_the_budget_and_the_values() {
    let error = allocate("gfx1250", Some(16), &["%a", "%b"], THREE_TUPLES).unwrap_err();
    let parts = ["k.mir:9: ", "this instruction needs 80 vector registers", "leaves 64", "%a, %b"];
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
}

/// The library's error for `code` at 16 waves of gfx1250.
fn typed_error(code: &str, scratch_bytes: u32) -> Error {
    let text = kernel(code);
    let module = Module::parse(&text).unwrap();
    let function = &module.functions()[0];
    let mut facts = Facts::read(function, &GFX1250).unwrap();
    facts.files_mut().scratch_bytes = scratch_bytes;
    let options = gpu_passes::regalloc::Options { waves: Some(16), ..Default::default() };
    Allocator::new().run(&facts.view(function).unwrap(), facts.files(), &options).unwrap_err()
}

#[test]
fn an_instruction_that_is_too_large_is_a_typed_error() {
    let error = typed_error(&THREE_TUPLES.replace("4, implicit %c", "4, implicit %a, implicit %b, implicit %c"), 4096);
    assert!(matches!(error, Error::Pressure { demand: 80, budget: 64, .. }), "{error:?}");
    assert_eq!(error.inst(), Some(Inst::from_u32(3)));
}

#[test]
fn spills_past_the_scratch_limit_are_a_typed_error() {
    let error = typed_error(THREE_TUPLES, 32);
    assert!(matches!(error, Error::Scratch { demand: 64.., budget: 32, .. }), "{error:?}");
}

#[test]
fn a_debug_value_follows_its_register_through_a_spill() {
    let code = "S_NOP 1, implicit-def %0:vgpr_32
        DBG_VALUE %0, $noreg, !1, !DIExpression()
        S_NOP 2, implicit-def %1:vreg_1024_align2, implicit-def %2:vreg_1024_align2
        S_NOP 3, implicit %1, implicit %2
        S_NOP 4, implicit %0
        S_ENDPGM 0";
    let (text, _) = allocate("gfx1250", Some(16), &[], code).unwrap();
    assert_eq!(register_at(&text, "DBG_VALUE"), register_at(&text, "S_NOP 1"));
    let (_, after_reload) = text.split_once("_RESTORE").unwrap();
    assert_eq!(register_at(after_reload, "DBG_VALUE"), register_at(after_reload, "S_NOP 4"));
}

#[test]
fn values_outlast_a_call_in_callee_saved_registers() {
    let (text, statistics) = allocate("gfx1201", None, &[], AROUND_A_CALL).unwrap();
    let number: u32 = register_at(&text, "S_ENDPGM")["$vgpr".len()..].parse().unwrap();
    assert!(number >= 40 && number % 16 >= 8, "{text}");
    assert_eq!(statistics.functions[0].allocation["vgpr_spills"], 0);
}

#[test]
fn a_whole_wave_value_shares_its_register_with_no_other() {
    let code = "S_NOP 1, implicit-def %0:vgpr_32
        %1:sreg_64 = ENTER_STRICT_WWM -1, implicit-def $exec, implicit-def $scc, implicit $exec
        %2:vgpr_32 = V_MOV_B32_dpp undef %2, %0, 273, 15, 15, 0, implicit $exec
        $exec = EXIT_STRICT_WWM %1
        early-clobber %3:vgpr_32 = V_MOV_B32_e32 %2, implicit $exec
        S_NOP 2, implicit-def %4:vreg_128_align2, implicit %3
        S_ENDPGM 0, implicit %4";
    let (text, _) = allocate("gfx950", None, &[], code).unwrap();
    let register = register_at(&text, "V_MOV_B32_dpp");
    let (header, body) = text.split_once("body:").unwrap();
    assert!(header.split_once("wwmReservedRegs").unwrap().1.contains(&format!("'{register}'")), "{header}");
    let names_it = |line: &&str| line.split([' ', ',', '_', '$']).any(|word| word == &register[1..]);
    assert_eq!(body.lines().filter(|line| !line.contains("liveins:")).filter(names_it).count(), 2, "{body}");
}

/// No 16 registers in a row outlast a call, so the tuple cannot stay where the read of another lane would have it.
#[test]
fn a_tuple_that_is_read_across_lanes_can_outlast_a_call() {
    let code = "S_NOP 1, implicit-def %0:vreg_512, implicit-def %1:sreg_32, implicit-def %2:sreg_64
        %3:sreg_32 = COPY $exec_lo, implicit-def $exec_lo
        $exec_lo = S_MOV_B32_term %1
        S_CBRANCH_EXECZ %bb.2, implicit $exec
        bb.1:
        %4:sreg_32 = V_READLANE_B32 %0.sub3, 5
        dead $sgpr30_sgpr31 = SI_CALL %2, 0, csr_amdgpu, implicit %4
        bb.2:
        $exec_lo = S_OR_B32 $exec_lo, %3, implicit-def $scc
        S_ENDPGM 0, implicit %0";
    let switches_all_lanes_on =
        |code| allocate("gfx1201", None, &[], code).unwrap().0.contains("$exec_lo = S_MOV_B32 -1");
    assert!(switches_all_lanes_on(code) && !switches_all_lanes_on(&code.replace("vreg_512", "vreg_128")));
}

/// LLVM's verifier refuses a read of a register that nothing has defined.
#[test]
fn a_copy_that_is_removed_still_defines_what_its_source_lacks() {
    let code = "undef %0.sub0:vreg_64_align2 = V_BFREV_B32_e32 1, implicit $exec
        %1:vreg_64_align2 = COPY %0
        S_NOP 0, implicit %1.sub0
        S_ENDPGM 0, implicit %1.sub1";
    let (text, _) = allocate("gfx950", None, &[], code).unwrap();
    assert!(text.contains(&format!("{} = IMPLICIT_DEF", register_at(&text, "S_ENDPGM"))), "{text}");
}

#[test]
fn two_halves_share_a_register() {
    let halves: String = (0..8).map(|n| format!(", implicit-def %{n}:vgpr_16")).collect();
    let uses: String = (0..8).map(|n| format!(", implicit %{n}")).collect();
    let (text, statistics) = allocate("gfx1201", None, &[], &format!("S_NOP 1{halves}\nS_ENDPGM 0{uses}")).unwrap();
    assert_eq!(statistics.functions[0].allocation["vgpr_used"], 4, "{text}");
}

#[test]
fn inline_assembly_keeps_its_text_its_tie_and_its_clobber() {
    let code = "S_NOP 1, implicit-def %0:vgpr_32, implicit-def %1:vgpr_32
        INLINEASM &\"; %0 $0\", 1, 10, def %0, 2147483657, %0(tied-def 3), 12, implicit-def dead early-clobber $vgpr1
        S_ENDPGM 0, implicit %0, implicit %1";
    let (text, _) = allocate("gfx1201", None, &[], code).unwrap();
    let tied = register_at(&text, "S_ENDPGM");
    assert!(
        text.contains(&format!("&\"; %0 $0\", 1, 10, def renamable {tied}, 2147483657, renamable {tied}(tied-def 3)"))
    );
    assert!(!text.lines().last().unwrap().contains("$vgpr1"), "{text}");
}
