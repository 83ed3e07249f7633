//! The control flow, the data and the descriptors of finished code, as text and as bytes.

use gpu_amdgpu::object::link;
use gpu_formats::assembler::assemble;
use gpu_passes::files::{CheckOptions, FindingKind, HazardReport, Input, Options, check_hazards, insert_waits};
use gpu_targets::{GFX90A, GFX950, GFX1100, GFX1201, GFX1250, Target};

use crate::llvm::{llc, llvm_mc, options, path, run};

fn checked(target: &Target, bytes: impl Into<Vec<u8>>) -> HazardReport {
    check_hazards(&Input::new("k.s", bytes), &options(target)).unwrap()
}

fn linked(target: &'static Target, text: &str) -> Vec<u8> {
    let assembled = assemble(text, target).unwrap();
    link(assembled.target, assembled.version, vec![assembled.relocatable]).unwrap()
}

/// The kind of each finding, and the mnemonic at which it is.
fn outline(report: &HazardReport) -> Vec<String> {
    let mnemonic = |text: &str| text.split(' ').next().unwrap().trim_end_matches("_e32").to_owned();
    report.findings.iter().map(|it| format!("{} {}", it.kind.name(), mnemonic(&it.at.instruction))).collect()
}

#[track_caller]
fn assert_as_text_and_bytes(target: &'static Target, text: &str, expected: &[&str]) {
    assert_eq!(outline(&checked(target, text)), expected, "as text:\n{text}");
    assert_eq!(outline(&checked(target, linked(target, text))), expected, "as bytes:\n{text}");
}

fn with_waits(text: &str) -> String {
    let mut output = Vec::new();
    insert_waits(&Input::new("k.s", text), &Options { verify: true, ..options(&GFX950) }, &mut output).unwrap();
    String::from_utf8(output).unwrap()
}

/// Puts the address of `label` into `s[4:5]`, as Tensile does.
fn address_of(label: &str) -> String {
    format!("s_getpc_b64 s[4:5]\ns_add_i32 s6, {label}, 4\ns_add_u32 s4, s4, s6\ns_addc_u32 s5, s5, 0\n")
}

const LOAD: &str = "global_load_dword v1, v0, s[0:1]\n";
const USE: &str = "v_not_b32 v2, v1\ns_endpgm\n";
const HAZARD: [&str; 1] = ["hazard v_not_b32"];
const CALL: &str = "s_swappc_b64 s[58:59], s[4:5]\n";

#[test]
fn a_long_branch_of_either_sign_is_followed() {
    let jump = "s_getpc_b64 s[4:5]\ns_add_i32 s6, far, 4\ns_cmp_ge_i32 s6, 0\ns_cbranch_scc1 forward
        s_abs_i32 s6, s6\ns_sub_u32 s4, s4, s6\ns_subb_u32 s5, s5, 0\ns_setpc_b64 s[4:5]
        forward:\ns_add_u32 s4, s4, s6\ns_addc_u32 s5, s5, 0\ns_setpc_b64 s[4:5]\n";
    assert_as_text_and_bytes(&GFX950, &format!("k:\n{LOAD}{jump}far:\n{USE}"), &HAZARD);
    assert_as_text_and_bytes(&GFX950, &format!("k:\ns_branch on\nfar:\n{USE}on:\n{LOAD}{jump}"), &HAZARD);
}

#[test]
fn what_is_in_flight_at_one_call_of_a_subroutine_is_not_so_after_another() {
    let (address, subroutine) = (address_of("sub"), "sub:\nv_not_b32 v9, v9\ns_setpc_b64 s[58:59]\n");
    let kernel = |wait| format!("k:\n{address}{CALL}v_not_b32 v3, v1\n{LOAD}{CALL}{wait}\n{USE}");
    assert_as_text_and_bytes(&GFX950, &(kernel("s_waitcnt vmcnt(0)") + subroutine), &[]);
    assert_as_text_and_bytes(&GFX950, &(kernel("") + subroutine), &HAZARD);
    assert_as_text_and_bytes(&GFX950, &format!("s_branch k\n{subroutine}{}", kernel("")), &HAZARD);
    assert_eq!(outline(&checked(&GFX950, format!("{subroutine}{}", kernel("")))), HAZARD);
}

#[test]
fn a_fault_in_a_subroutine_that_is_chosen_at_run_time_is_reported_and_cured_once() {
    let text = format!(
        "k:\n{}s_cbranch_scc1 chosen\n{}chosen:\n{LOAD}{CALL}{CALL}s_endpgm
        relu:\ns_setpc_b64 s[58:59]\ngelu:\nv_not_b32 v2, v1\ns_setpc_b64 s[58:59]\n",
        address_of("relu"),
        address_of("gelu"),
    );
    assert_as_text_and_bytes(&GFX950, &text, &HAZARD);
    assert_eq!(with_waits(&text), text.replace("v_not", "s_waitcnt vmcnt(0)\nv_not"));
}

#[test]
fn a_subroutine_may_call_another_but_not_itself() {
    let outer = |callee| {
        format!("k:\n{LOAD}s_call_b64 s[8:9], one\n{USE}one:\ns_call_b64 s[10:11], {callee}\ns_setpc_b64 s[8:9]\n")
    };
    let inner = |body| format!("{}two:\n{body}\ns_setpc_b64 s[10:11]\n", outer("two"));
    assert_as_text_and_bytes(&GFX950, &inner(""), &HAZARD);
    assert_as_text_and_bytes(&GFX950, &inner("s_waitcnt vmcnt(0)"), &[]);
    assert!(outline(&checked(&GFX950, outer("one"))).contains(&"not-analysed s_call_b64".to_owned()));
}

#[test]
fn each_entry_of_a_jump_table_is_followed() {
    let cases = format!(".La:\ns_endpgm\n.Lb:\n{USE}");
    let base = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, table@rel32@lo+4\ns_addc_u32 s5, s5, table@rel32@hi+12\n";
    let add = "s_add_u32 s4, s4, s6\ns_addc_u32 s5, s5, 0\ns_setpc_b64 s[4:5]\n";
    for bound in ["", "s_and_b32 s2, s2, 1\n"] {
        let start = format!("k:\n{LOAD}{bound}{base}");
        let branches = format!("{start}s_lshl_b32 s6, s2, 2\n{add}table:\ns_branch .La\ns_branch .Lb\n{cases}");
        assert_as_text_and_bytes(&GFX950, &branches, &HAZARD);
        let entry = "s_lshl_b32 s6, s2, 2\ns_load_dword s6, s[4:5], s6\ns_waitcnt lgkmcnt(0)\n";
        let table = ".type table,@object\ntable:\n.long .La-table\n.long .Lb-table\n.size table, 8\n";
        assert_as_text_and_bytes(&GFX950, &format!("{start}{entry}{add}{table}{cases}"), &HAZARD);
        let entry =
            "s_lshl_b32 s6, s2, 3\ns_load_dwordx2 s[8:9], s[4:5], s6\ns_waitcnt lgkmcnt(0)\ns_setpc_b64 s[8:9]\n";
        let table = ".section .data.rel.ro,\"aw\"\n.p2align 3\ntable:\n.quad .La, .Lb\n";
        assert_as_text_and_bytes(&GFX950, &format!("{start}{entry}{cases}{table}"), &HAZARD);
    }
}

#[test]
fn a_jump_to_an_address_from_memory_is_not_analysed() {
    let text = format!("k:\ns_load_dwordx2 s[4:5], s[0:1], 0\ns_waitcnt lgkmcnt(0)\ns_setpc_b64 s[4:5]\n.La:\n{USE}");
    assert_as_text_and_bytes(&GFX950, &text, &["not-analysed s_setpc_b64"]);
}

#[test]
fn data_among_code_yields_no_finding_and_hides_none() {
    // The first three words read as a scalar load and a use of it. The last is the first half of a longer instruction.
    let data = ".long 0xC0020100, 0, 0x7E000204, 0xD1010001\n";
    assert_as_text_and_bytes(&GFX950, &format!("k:\n{LOAD}s_branch .Lon\n{data}.Lon:\n{USE}"), &HAZARD);
    let islands: String = (0..20).map(|n| format!("s_branch .L{n}\n{data}.L{n}:\ns_mov_b32 s9, 0\n")).collect();
    assert_as_text_and_bytes(&GFX950, &format!("k:\n{LOAD}{islands}{USE}"), &HAZARD);
    assert_as_text_and_bytes(&GFX950, &format!("k:\ns_endpgm\ntable:\n{data}"), &[]);
}

#[test]
fn a_word_that_does_not_decode_yields_one_finding_and_no_other() {
    // It might be the wait, the padding, or the first word of the second.
    for word in ["0xBFFF0000", "0xFFFFFFFF, 0x7E020302", "0xD3FF0000, 0x7E020302"] {
        let text = format!("k:\n{LOAD}v_exp_f32 v5, v4\n.long {word}\nv_add_f32 v2, v1, v5\ns_endpgm\n");
        assert_as_text_and_bytes(&GFX950, &text, &["not-analysed .long"]);
    }
    let text = format!("k:\n.long 0xBFFF0000\n{LOAD}{USE}");
    assert_as_text_and_bytes(&GFX950, &text, &["not-analysed .long", HAZARD[0]]);
}

#[test]
fn a_kernel_of_words_is_followed_through_its_branches_and_can_get_a_wait() {
    // The branch passes over the end of the program, to a use of the load.
    let looping = "k:\n.long 0xC0020100, 0x00000000, 0xBF820001\n.long 0xBF810000, 0x7E000204, 0xBF810000\n";
    assert_as_text_and_bytes(&GFX950, looping, &["hazard v_mov_b32"]);
    let straight = with_waits("k:\n.long 0xC0020100, 0, 0x7E000204, 0xBF810000\n");
    assert_eq!(straight, "k:\n.long 0xC0020100, 0\n\ts_waitcnt lgkmcnt(0)\n\t.long 0x7E000204\n\t.long 0xBF810000\n");
}

#[test]
fn functions_that_branch_into_each_other_are_checked_together() {
    let text =
        format!(".type a,@function\na:\ns_waitcnt 0\n.Lshared:\n{USE}.type b,@function\nb:\n{LOAD}s_branch .Lshared\n");
    assert_as_text_and_bytes(&GFX950, &text.replace("s_waitcnt 0", "s_nop 0"), &HAZARD);
}

#[test]
fn the_wait_that_is_added_does_not_count_on_a_skipped_store() {
    let text = format!("k:\n{LOAD}s_setvskip s2, 0\nglobal_store_dword v0, v3, s[0:1]\ns_setvskip 0, 0\n{USE}");
    assert_eq!(with_waits(&text), text.replace("v_not", "s_waitcnt vmcnt(0)\nv_not"));
}

/// A kernel with 8 VGPRs and 16 SGPRs.
fn kernel(body: &str, directives: &str) -> String {
    format!(
        ".text\n.globl k\n.p2align 8\n.type k,@function\nk:\n{body}\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k
        .amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 10\n{directives}\n.end_amdhsa_kernel\n.text\n"
    )
}

#[test]
fn registers_are_held_against_the_descriptor() {
    let message = |body| {
        let report = checked(&GFX950, kernel(body, ".amdhsa_accum_offset 4"));
        report.findings.first().map(|finding| finding.message.split(" that").next().unwrap().to_owned())
    };
    assert_eq!(message("v_mov_b32 v7, s9"), None);
    assert_eq!(message("v_mov_b64 v[8:9], 0").unwrap(), "v9 lies beyond the 8 VGPRs");
    assert_eq!(message("s_mov_b32 s10, 0").unwrap(), "s10 lies beyond the 10 SGPRs");
    // These 18 SGPRs and the 6 hidden ones are three blocks of the descriptor, and two of the hardware.
    let more = |body| kernel(body, ".amdhsa_accum_offset 4").replace("next_free_sgpr 10", "next_free_sgpr 18");
    assert_as_text_and_bytes(&GFX950, &more("s_mov_b32 s25, 0"), &[]);
    assert_eq!(outline(&checked(&GFX950, more("s_mov_b32 s26, 0"))), ["past-descriptor s_mov_b32"]);
    assert_eq!(message("v_accvgpr_write_b32 a4, v3").unwrap(), "a4 lies beyond the 4 AGPRs");
    assert_eq!(message("v_accvgpr_write_b32 a3, v4").unwrap(), "v4 lies beyond the 4 VGPRs");
}

#[test]
fn a_kernel_must_provide_for_the_functions_that_it_calls() {
    let call = |name| {
        format!("s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, {name}@rel32@lo+4\ns_addc_u32 s1, s1, {name}@rel32@hi+12\n")
    };
    let function = |name, body: &str| format!(".type {name},@function\n{name}:\ns_waitcnt 0\n{body}\n");
    let text = |register| {
        kernel(&(call("f") + "s_swappc_b64 s[30:31], s[0:1]"), "")
            + &function("f", &(call("g") + "s_setpc_b64 s[0:1]"))
            + &function("g", &format!("v_mov_b32 {register}, 0\ns_setpc_b64 s[30:31]"))
            + &function("unused", "v_not_b32 v99, 0\ns_setpc_b64 s[30:31]")
    };
    assert_as_text_and_bytes(&GFX1100, &text("v7"), &[]);
    assert_as_text_and_bytes(&GFX1100, &text("v8"), &["past-descriptor v_mov_b32"]);
}

#[test]
fn scratch_memory_is_held_against_the_descriptor() {
    let (sized, beyond) = (".amdhsa_private_segment_fixed_size 16", ["past-descriptor scratch_store_b64"]);
    for (body, directives, expected) in [
        ("scratch_store_b64 off, v[0:1], off offset:8", sized, &[][..]),
        ("scratch_store_b64 off, v[0:1], off offset:12", sized, &beyond),
        ("s_movk_i32 s2, 8\nscratch_store_b64 off, v[0:1], s2 offset:8", sized, &beyond),
        ("scratch_store_b64 v2, v[0:1], off offset:64", sized, &[]),
        ("scratch_store_b64 v2, v[0:1], off", "", &beyond),
        ("scratch_store_b64 v2, v[0:1], off", ".amdhsa_uses_dynamic_stack 1", &[]),
    ] {
        assert_as_text_and_bytes(&GFX1201, &kernel(body, directives), expected);
    }
    let directives = format!("{sized}\n.amdhsa_accum_offset 4\n.amdhsa_user_sgpr_private_segment_buffer 1");
    let store = |resource| kernel(&format!("buffer_store_dword v0, off, {resource}, 0 offset:16"), &directives);
    assert_as_text_and_bytes(&GFX90A, &store("s[0:3]"), &["past-descriptor buffer_store_dword"]);
    assert_as_text_and_bytes(&GFX90A, &store("s[4:7]"), &[]);
    let without_scratch = ".amdhsa_accum_offset 4\n.amdhsa_user_sgpr_private_segment_buffer 1";
    assert_as_text_and_bytes(&GFX90A, &kernel("buffer_wbinvl1_vol", without_scratch), &[]);
}

#[test]
fn the_descriptor_says_whether_samples_keep_their_order_with_loads() {
    let body = "global_load_b32 v1, v0, s[0:1]\nimage_sample v2, v0, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_1D
        s_waitcnt vmcnt(1)\nv_not_b32 v3, v1";
    assert_as_text_and_bytes(&GFX1100, &kernel(body, ""), &[]);
    assert_as_text_and_bytes(&GFX1100, &kernel(body, ".amdhsa_memory_ordered 0"), &HAZARD);
}

#[test]
fn the_descriptor_says_how_wide_a_mask_is() {
    let body = "s_load_b32 s5, s[0:1], 0\nv_cndmask_b32_e64 v0, 0, 1, MASK";
    assert_as_text_and_bytes(&GFX1201, &kernel(&body.replace("MASK", "s4"), ""), &[]);
    let wide = kernel(&body.replace("MASK", "s[4:5]"), ".amdhsa_wavefront_size32 0");
    let bytes = linked(Target::find("gfx1201", Some(64)).unwrap(), &wide);
    let report = check_hazards(&Input::new("k.hsaco", bytes), &Options::default()).unwrap();
    assert_eq!(outline(&report), ["hazard v_cndmask_b32_e64"]);
}

#[test]
fn nothing_is_replayed_if_the_file_says_that_xnack_is_off() {
    let text = |id| {
        format!(
            ".amdgcn_target \"amdgcn-amd-amdhsa--{id}\"\nk:\ns_load_dword s8, s[4:5], 0\ns_load_dword s4, s[6:7], 0\ns_endpgm"
        )
    };
    assert_as_text_and_bytes(&GFX950, &text("gfx950"), &["wait-state s_load_dword"]);
    assert_as_text_and_bytes(&GFX950, &text("gfx950:xnack-"), &[]);
}

#[test]
fn a_third_load_into_a_register_is_an_error_although_the_halves_alternate() {
    let [low, high] = ["global_load_d16_b16 v1, v[2:3], off\n", "global_load_d16_hi_b16 v1, v[2:3], off\n"];
    assert!(!checked(&GFX1201, format!("{low}{high}s_endpgm")).has_errors());
    assert!(checked(&GFX1201, format!("{low}{low}s_endpgm")).has_errors());
    assert!(checked(&GFX1201, format!("{low}{high}{low}s_endpgm")).has_errors());
}

#[test]
fn a_damaged_code_object_causes_no_panic() {
    let text = format!(
        "k:\n{}{LOAD}{CALL}s_cbranch_scc1 k\n{USE}sub:\ns_set_gpr_idx_on s4, 9\nv_not_b32 v9, v9\ns_setpc_b64 s[58:59]\n",
        address_of("sub")
    );
    let (bytes, mut random) = (linked(&GFX950, &text), fastrand::Rng::with_seed(1));
    let code = bytes.windows(4).position(|word| word == 0xBE84_1C00u32.to_le_bytes()).unwrap();
    let is_read = |round: &usize| {
        let mut damaged = bytes.clone();
        for _ in 0..3 {
            let at = if round.is_multiple_of(2) { code + random.usize(..64) } else { random.usize(..bytes.len()) };
            damaged[at] ^= 1 << random.u8(..8);
        }
        let options = Options { check: CheckOptions { needless: true, ..Default::default() }, ..Options::default() };
        match check_hazards(&Input::new("k.hsaco", damaged), &options) {
            Err(error) if round.is_multiple_of(2) => panic!("damaged instructions hid the rest: {error}"),
            result => result.is_ok(),
        }
    };
    assert!((0..1000).filter(is_read).count() >= 500);
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_golden_case_has_the_same_findings_once_it_is_assembled() {
    for name in [
        "d16-halves.gfx1201",
        "lds-copies.gfx950",
        "long-branch-and-call.gfx950",
        "long-words.gfx950",
        "tail-call-through-got.gfx950",
        "true16-object.gfx1201",
        "undecoded-phantom.gfx1250",
        "vgpr-past-descriptor.gfx950",
        "vskip.gfx942",
    ] {
        let target = Target::find(name.split_once('.').unwrap().1, None).unwrap();
        let text = std::fs::read_to_string(path(&format!("golden/check/{name}.s"))).unwrap();
        let flags =
            ["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={}", target.name), "-filetype=obj", "-mattr=+real-true16"];
        let object = run("llvm-mc-22", &flags[..3 + usize::from(name.starts_with("true16"))], text.as_bytes());
        assert_eq!(outline(&checked(target, object)), outline(&checked(target, text)), "{name}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_disassembly_gets_no_finding_from_the_rest_of_a_word_that_llvm_does_not_decode() {
    let object = llvm_mc(&GFX1250, &std::fs::read_to_string(path("golden/check/undecoded-phantom.gfx1250.s")).unwrap());
    let listing = run("llvm-objdump-22", &["-d", "--mcpu=gfx1250", "-"], &object);
    assert_eq!(outline(&checked(&GFX1250, listing)), [""; 0]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_kind_of_tail_call_that_llc_writes_is_analysed() {
    let module = "declare void @outside()\ndeclare hidden void @hidden()
        define void @through_got() {\ntail call void @outside()\nret void\n}
        define void @relative() {\ntail call void @hidden()\nret void\n}
        define hidden void @own() noinline {\nstore volatile i32 0, ptr addrspace(1) null\nret void\n}
        define void @to_own() {\ntail call void @own()\nret void\n}
        define void @through_pointer(ptr inreg %f) {\ntail call void %f()\nret void\n}";
    for target in [&GFX950, &GFX1100, &GFX1201, &GFX1250] {
        let text = llc(target, &[], module.as_bytes());
        for report in [checked(target, llvm_mc(target, &text)), checked(target, text)] {
            let unknown = report.findings.iter().find(|finding| finding.kind == FindingKind::NotAnalysed);
            assert!(unknown.is_none() && report.functions == 5, "{}: {report:?}", target.name);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn assembly_can_be_given_symbols_and_folders_to_include_from() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("load.inc"), "ds_read_b32 v[RESULT], v0\n").unwrap();
    let findings = |register| {
        let (symbols, include_folders) = (vec![("RESULT".to_owned(), register)], vec![folder.path().to_owned()]);
        let options = Options { check: CheckOptions { symbols, include_folders, needless: false }, ..options(&GFX950) };
        outline(&check_hazards(&Input::new("k.s", format!("k:\n.include \"load.inc\"\n{USE}")), &options).unwrap())
    };
    assert_eq!((findings(1), findings(3)), (vec![HAZARD[0].to_owned()], vec![]));
}

/// The findings of `text` with `--needless`.
fn needless(target: &Target, text: &str) -> HazardReport {
    let options = Options { check: CheckOptions { needless: true, ..Default::default() }, ..options(target) };
    check_hazards(&Input::new("k.s", text), &options).unwrap()
}

#[test]
fn weakening_every_needless_wait_of_random_code_brings_no_hazard() {
    let (mut random, mut weakened) = (fastrand::Rng::with_seed(2), 0);
    for round in 0..300 {
        let (target, drain) =
            [(&GFX950, "s_waitcnt vmcnt(0) lgkmcnt(0)"), (&GFX1201, "s_wait_loadcnt_dscnt 0")][round % 2];
        let mut lines = vec!["k:".to_owned()];
        for place in 0..16 {
            let [a, b] = [(); 2].map(|()| random.u8(1..5));
            let line = match random.u8(..5) {
                0 => format!("global_load_dword v{a}, v0, s[0:1]"),
                1 => format!("ds_read_b32 v{a}, v0"),
                2 => format!("s_cbranch_scc1 .L{}", random.u8(..16)),
                3 => format!("global_store_dword v0, v{a}, s[0:1]"),
                _ => format!("v_not_b32 v{a}, v{b}"),
            };
            lines.extend([format!(".L{place}: {line}"), drain.to_owned()]);
        }
        let waits = |report: HazardReport| report.findings.into_iter().filter(|it| it.kind == FindingKind::Needless);
        for finding in waits(needless(target, &lines.join("\n"))) {
            let enough = finding.help[0].split('`').nth(1).unwrap_or_default();
            (lines[finding.at.line - 1], weakened) = (enough.to_owned(), weakened + 1);
        }
        let report = needless(target, &lines.join("\n"));
        assert!(report.findings.iter().all(|it| it.kind != FindingKind::Hazard), "{}", lines.join("\n"));
        // Without a loop, no wait was kept for the sake of one that has since become stronger.
        let has_loop = lines.iter().any(|line| line.contains("s_cbranch"));
        assert!(has_loop || waits(report).count() == 0, "{}", lines.join("\n"));
    }
    assert!(weakened > 3000, "{weakened}");
}
