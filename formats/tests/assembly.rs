//! The assembly reader on random programs, on files as people save them, and on bad input.

use gpu_formats::asm::testing::trial;
use gpu_formats::asm::{Assembly, Obstacle, ReadError};
use gpu_targets::{GFX950, GFX1250, Target};
use gpu_waitcnt::check;

const KERNEL: &str = "\
kernel:
\ts_load_dword s2, s[0:1], 0x0
.Lloop:
\tv_not_b32 v2, v1
\tds_read_b32 v1, v0 offset:4
\ts_waitcnt vmcnt(0) & lgkmcnt(1)
\tv_mov_b32 v3, s2
\ts_cbranch_scc1 .Lloop
\ts_endpgm
";

/// The line of each finding, and its cure or its obstacle.
fn findings(text: &str) -> Vec<(usize, String)> {
    let assembly = Assembly::read(text, &GFX950).unwrap();
    let mut all = Vec::new();
    for function in assembly.functions() {
        all.extend(check(&GFX950, &function).unwrap().iter().map(|finding| {
            let obstacle = function.obstacle(finding.inst).map(|obstacle| format!("{obstacle:?}"));
            let cure = finding.fault.cure().map(|wait| wait.to_string());
            (function.location(finding.inst).line, obstacle.or(cure).unwrap_or_else(|| finding.fault.to_string()))
        }));
    }
    all
}

#[test]
fn patches_of_random_assembly_end_and_leave_no_hazard() {
    let is_patched = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = vec![0; random.usize(2..80)];
        random.fill(&mut bytes);
        bytes[0] |= 128;
        trial(&bytes).unwrap_or_else(|problem| panic!("seed {seed}: {problem}"))
    };
    assert!((0..3000).filter(|&seed| is_patched(seed)).count() > 600);
}

#[test]
fn a_subroutine_that_gets_a_wait_at_its_start_is_still_one() {
    let caller = "s_load_dword s8, s[0:1], 0\n s_getpc_b64 s[2:3]\n s_add_u32 s2, s2, sub@rel32@lo+4
        s_addc_u32 s3, s3, sub@rel32@hi+12\n s_swappc_b64 s[30:31], s[2:3]\n s_endpgm\n";
    let subroutine = "sub:\n s_mov_b32 s9, s8\n s_setpc_b64 s[30:31]\n";
    for text in [format!("\0k:\n{caller}{subroutine}"), format!("\0{subroutine}{caller}")] {
        assert_eq!(trial(text.as_bytes()), Ok(true));
    }
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let expected = findings(KERNEL);
    assert_eq!(expected, [(4, "lgkmcnt(0)".to_owned())]);
    let variants = [
        KERNEL.replace('\n', "\r\n"),
        format!("\u{feff}{KERNEL}"),
        KERNEL.replace('\t', "    "),
        KERNEL.replace(' ', "\t"),
        KERNEL.replace(", ", ","),
        KERNEL.replace('\n', " // é ; v1\n"),
        KERNEL.replace(", ", " /* v[0:9], é */, "),
        KERNEL.replace("v_mov_b32", "V_MOV_B32_E32").replace("s_waitcnt", "S_WAITCNT"),
        KERNEL.trim_end().to_owned(),
    ];
    for variant in variants {
        assert_eq!(findings(&variant), expected, "{variant}");
    }
}

#[test]
fn a_file_that_is_cut_off_anywhere_causes_no_panic() {
    for end in 0..KERNEL.len() {
        trial(&[b"\0", &KERNEL.as_bytes()[..end]].concat()).unwrap();
    }
}

#[test]
fn operands_that_could_hide_a_register_are_never_clean() {
    let operands = ["v1024, v0", "v[4:1], v0", "v[0:99999999999], v0", "V1, v0", "v[base], v0", "x, v0", "v[1"];
    for operands in operands {
        assert_eq!(findings(&format!("ds_read_b32 {operands}")), [(1, format!("{:?}", Obstacle::Operands))]);
    }
    assert_eq!(findings(&format!("ds_read_b32 v1, {}", "(".repeat(1 << 20))).len(), 1);
}

#[test]
fn what_cannot_be_read_is_an_error_with_its_line() {
    let cases = [
        ("", ReadError::Empty),
        ("; a comment\n.text\n", ReadError::Empty),
        ("s_nop 0\r\ns_nop 0\rs_endpgm", ReadError::CarriageReturn { line: 2 }),
        ("s_nop 0\n/* open", ReadError::Unterminated { line: 2, terminator: "*/" }),
        ("s_nop 0\n.amdgpu_metadata\n", ReadError::Unterminated { line: 2, terminator: ".end_amdgpu_metadata" }),
        ("\t.loc\t1 2 3\n\t.loc\t1 2 4\n.rept 2\ns_nop 0\n.endr", ReadError::NeedsAssembler { line: 3 }),
        ("# define nothing\n#define sum v1\nv_not_b32 v2, sum", ReadError::NeedsPreprocessor { line: 2 }),
    ];
    for (text, error) in cases {
        assert_eq!(Assembly::read(text, &GFX950).unwrap_err(), error, "{text}");
    }
}

#[test]
fn banks_that_llc_did_not_mean_are_found_outside_inline_assembly() {
    let text = "k:
        s_set_vgpr_msb 0x41
        v_dual_mov_b32 v0 /*v256*/, v2 /*v258*/ :: v_dual_add_f32 v1 /*v257*/, -v3 /*v259*/, v4
        v_mov_b64 v[0:1] /*v[256:257]*/, v[2:3]
        v_permlane16_swap_b32 v0 /*v256*/, v2 /*v258*/
        ;;#ASMSTART
        v_mov_b32 v0, v1
        ;;#ASMEND
        s_set_vgpr_msb 0x4100
        v_mov_b32 v0 /*v256*/, 0";
    let assembly = Assembly::read(text, &GFX1250).unwrap();
    let function = assembly.functions().next().unwrap();
    assert_eq!(function.misbanked().into_iter().map(|inst| function.location(inst).line).collect::<Vec<_>>(), [4, 10]);
}

#[test]
fn a_tail_call_is_known_after_an_epilogue_of_any_length() {
    let (entry, epilogue) =
        ("s_waitcnt 0\ns_getpc_b64 s[0:1]\ns_add_u32 s0, s0, g@rel32@lo+4", "s_mov_b32 s4, 0\n".repeat(300));
    assert_eq!(findings(&format!("f:\n{entry}\n{epilogue}s_setpc_b64 s[0:1]")), []);
}

/// Each file of `finds` is a text on which the fuzz target once failed, named `NAME.TARGET.s`.
#[test]
fn finds_of_the_fuzzer_stay_fixed() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/finds")).unwrap() {
        let path = entry.unwrap().path();
        let is_named = |target: &Target| path.to_string_lossy().ends_with(&format!(".{}.s", target.name));
        let target = Target::amd_representatives().position(is_named).unwrap() as u8;
        assert!(trial(&[vec![target], std::fs::read(&path).unwrap()].concat()).unwrap(), "{}", path.display());
    }
}

#[test]
fn an_instruction_written_as_words_is_analysed() {
    let load = ".long 0xC0020100\n.long 0\n";
    assert_eq!(findings(&format!("k:\n{load}.long 0x7E000204\ns_endpgm")), [(4, "lgkmcnt(0)".to_owned())]);
    assert_eq!(findings(&format!("k:\n{load}.long 0xBF8CC07F\nv_mov_b32 v0, s4\ns_endpgm")), []);
    assert_eq!(findings("k:\n.long 0xC0020100\ns_endpgm"), [(2, "Data".to_owned())]);
}
