//! `check` and `waitcnt` on finished code, where LLVM's tools or the corpus take part.

use gpu_formats::asm::Assembly;
use gpu_passes::files::{
    Emit, Error, FindingKind, HazardFinding, HazardReport, Input, Options, Severity, check_hazards, compile,
    insert_waits,
};
use gpu_targets::{GFX950, GFX1201, GFX1250, Target};
use rayon::prelude::*;

use crate::corpus;
use crate::llvm::{llc, llvm_mc, options, path};

fn checked(target: &Target, name: &str, bytes: impl Into<Vec<u8>>) -> HazardReport {
    check_hazards(&Input::new(name, bytes), &options(target)).unwrap()
}

fn cures(report: &HazardReport) -> Vec<String> {
    report.findings.iter().map(|finding| format!("{}: {}", finding.at.instruction, finding.cure.join(", "))).collect()
}

fn with_waits(target: &Target, text: &str) -> Result<String, Error> {
    let mut output = Vec::new();
    insert_waits(&Input::new("kernel.s", text), &options(target), &mut output)?;
    Ok(String::from_utf8(output).unwrap())
}

#[test]
fn a_disassembly_is_checked_with_its_loops_and_its_functions_that_have_no_symbol() {
    let report = checked(&GFX1201, "stripped.dis", std::fs::read(path("samples/stripped.dis")).unwrap());
    assert_eq!(cures(&report), ["v_not_b32_e32 v2, v1: s_wait_loadcnt 0x0", "s_setpc_b64 s[30:31]: s_wait_dscnt 0x0"]);
    assert_eq!(report.findings[0].at.address, Some(0xC));
}

#[test]
fn an_lds_load_over_another_is_a_warning_that_hides_no_error() {
    let text = "k:\nds_read_b32 v3, v0\nds_read_b32 v4, v0\nds_read_b32 v4, v1\nv_not_b32 v5, v3\ns_endpgm\n";
    let report = checked(&GFX950, "k.s", text);
    let found: Vec<_> = report.findings.iter().map(|finding| (finding.at.line, finding.severity)).collect();
    assert_eq!(found, [(4, Severity::Warning), (5, Severity::Error)]);
    assert!(!checked(&GFX950, "k.s", text.replace("v_not_b32 v5, v3", "")).has_errors());
}

#[test]
fn waits_are_not_added_where_they_could_change_a_distance() {
    let use_of_load = "ds_read_b32 v1, v0\nv_not_b32 v2, v1\n";
    let cases = [
        (format!("s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 24\n{use_of_load}"), "use a label"),
        (format!("s_cbranch_scc1 9\n{use_of_load}"), "the target of this jump is not known"),
        (format!("s_cbranch_scc1 3\n{use_of_load}s_endpgm\n"), "use a label"),
    ];
    for (text, advice) in cases {
        let message = with_waits(&GFX950, &text).unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn macros_and_symbolic_registers_are_checked_at_their_own_lines() {
    let text = ".set base, 4\n.macro fetch to\nds_read_b32 v[\\to], v0\n.endm\nk:\nfetch base\nv_not_b32 v1, v[base]\ns_endpgm\n";
    let report = checked(&GFX950, "macros.s", text);
    assert_eq!(cures(&report), ["v_not_b32_e32 v1, v4: s_waitcnt lgkmcnt(0)"]);
    assert_eq!((report.findings[0].at.line, report.findings[0].causes[0].at.as_ref().unwrap().line), (7, 6));
    assert!(checked(&GFX950, "macros.o", llvm_mc(&GFX950, &with_waits(&GFX950, text).unwrap())).clean);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_code_object_names_its_own_target() {
    for target in [&GFX950, &GFX1201, &GFX1250] {
        let object = llvm_mc(target, "k:\ns_load_dword s2, s[0:1], 0\ns_mov_b32 s3, s2\ns_endpgm\n");
        let report = check_hazards(&Input::new("k.hsaco", object), &Options::default()).unwrap();
        assert_eq!((report.target, report.findings.len()), (target.name, 1));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_branch_that_new_waits_put_out_of_reach_still_assembles() {
    // Each pair has 3 words, and 4 with its wait. A branch reaches 32,767.
    let body = "\tds_read_b32 v1, v0\n\tv_not_b32 v2, v1\n".repeat(10_000);
    let text = format!("k:\n.Lloop:\n\ts_cbranch_scc0 .Lend\n{body}\ts_cbranch_scc1 .Lloop\n.Lend:\n\ts_endpgm\n");
    llvm_mc(&GFX950, &text);
    assert!(checked(&GFX950, "far.o", llvm_mc(&GFX950, &with_waits(&GFX950, &text).unwrap())).clean);
}

fn compile_body(target: &Target, body: &str) -> Result<Vec<String>, Error> {
    let text = format!("define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr %flat) {{\n{body}\nret void\n}}\n");
    compile(&[Input::new("k.ll", text)], &options(target)).map(|compiled| compiled.statistics.warnings)
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_wait_that_inline_assembly_lacks_is_added() {
    // The load of the kernel's arguments is waited for first, so that its wait does not cover the read.
    let text = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
        store volatile i32 0, ptr addrspace(1) %out
        %x = call i32 asm sideeffect \"ds_read_b32 $0, $1\", \"=v,v\"(i32 0)
        store i32 %x, ptr addrspace(1) %out
        ret void
    }";
    let assembly = compiled_clean(&GFX950, Input::new("k.ll", text));
    assert!(has_between(&assembly, "ds_read_b32", "s_waitcnt lgkmcnt(0)", "global_store"), "{assembly}");
}

/// The assembly that `compile` makes of `input`, in which `check` finds nothing.
fn compiled_clean(target: &Target, input: Input) -> String {
    let compiled = compile(&[input], &Options { emit: Emit::Asm, ..options(target) }).unwrap();
    assert_eq!(compiled.statistics.warnings.iter().find(|warning| warning.contains("final assembly")), None);
    let assembly = String::from_utf8(compiled.bytes).unwrap();
    assert_eq!(cures(&checked(target, "k.s", assembly.as_str())), [""; 0], "{assembly}");
    assembly
}

fn has_between(assembly: &str, first: &str, wanted: &str, next: &str) -> bool {
    let between = assembly.split_once(first).and_then(|(_, rest)| rest.split_once(next));
    between.is_some_and(|(between, _)| between.contains(wanted))
}

#[test]
#[ignore = "needs LLVM 22"]
fn registers_that_the_mir_does_not_list_get_their_waits() {
    for (name, target, first, wait, next) in [
        ("asm-flat-load.gfx950.ll", &GFX950, "flat_load_dword", "lgkmcnt(0)", "ds_write_b32"),
        ("asm-indexed-read.gfx1201.ll", &GFX1201, "global_load_b32", "s_wait_loadcnt 0x0", "v_movrels_b32"),
        ("asm-store-address-reused.gfx1250.ll", &GFX1250, "global_store_b32", "s_wait_xcnt", "v_add_nc_u32"),
        ("scratch-base-in-flight.gfx950.ll", &GFX950, "s_load_dwordx2 flat_scratch", "lgkmcnt(0)", "scratch_store"),
        ("chain-call-writes-exec.gfx1250.ll", &GFX1250, "global_store_b32", "s_wait_xcnt 0x0", "exec_lo"),
    ] {
        let assembly = compiled_clean(target, Input::read(&path("samples/waits").join(name)).unwrap());
        assert!(has_between(&assembly, first, wait, next), "{name}: {assembly}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_branch_on_an_undefined_vcc_compiles() {
    let input = Input::read(&path("samples/waits/vccz-refresh-of-undef.gfx950.mir")).unwrap();
    assert!(compiled_clean(&GFX950, input).contains("s_cbranch_vcc"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn inline_assembly_that_cannot_be_analysed_stops_the_build() {
    for (text, cause) in [(".long 0xffffffff", "data is executed"), ("s_setpc_b64 s[4:5]", "jump is not known")] {
        let body = format!("call void asm sideeffect \"{text}\", \"\"()");
        let message = compile_body(&GFX950, &body).unwrap_err().to_string();
        assert!(message.contains("the final assembly") && message.contains(cause), "{message}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_only_the_mir_can_show_does_not_stop_the_build() {
    let indexed = "%all = load <16 x i32>, ptr addrspace(1) %out
        %index = ptrtoint ptr %flat to i32
        %one = extractelement <16 x i32> %all, i32 %index
        store i32 %one, ptr addrspace(1) %out";
    for target in [&GFX950, &GFX1201, &GFX1250] {
        assert_eq!(compile_body(target, indexed).unwrap(), [""; 0]);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_instruction_before_a_barrier_keeps_its_vgpr_bank() {
    let loads = (0..300).map(|n| format!("%v{n} = load volatile i32, ptr addrspace(3) null\n"));
    let stores = (0..150).flat_map(|n| [n, 299 - n]).map(|n| {
        format!("store volatile i32 %v{n}, ptr addrspace(3) null\ncall void @llvm.amdgcn.s.barrier.signal(i32 -1)\n")
    });
    let body: String = loads.chain(stores).collect();
    let text =
        format!("define amdgpu_kernel void @k() \"amdgpu-flat-work-group-size\"=\"1,128\" {{\n{body}\nret void\n}}\n");
    let misbanked =
        |text: &str| Assembly::read(text, &GFX1250).unwrap().functions().map(|f| f.misbanked().len()).sum::<usize>();
    assert!(misbanked(&llc(&GFX1250, &[], text.as_bytes())) > 0, "llc no longer has this fault");
    let compiled = compile(&[Input::new("k.ll", text)], &Options { emit: Emit::Asm, ..options(&GFX1250) }).unwrap();
    assert_eq!(misbanked(std::str::from_utf8(&compiled.bytes).unwrap()), 0);
}

/// The finished code of the corpus whose names end with one of `endings`.
fn finished(endings: &[&str]) -> Vec<(&'static Target, Input)> {
    let of = |target: &'static Target| {
        let entries = std::fs::read_dir(corpus::folder().join(target.name)).expect("run bench/corpus/build.sh first");
        let paths = entries.map(|entry| entry.unwrap().path());
        let chosen = paths.filter(|path| endings.iter().any(|ending| path.to_string_lossy().ends_with(ending)));
        chosen.map(move |path| (target, Input::read(&path).unwrap()))
    };
    let files: Vec<_> = [&GFX950, &GFX1201, &GFX1250].into_iter().flat_map(of).collect();
    assert!(!files.is_empty(), "the corpus has no file that ends in one of {endings:?}");
    files
}

#[test]
#[ignore = "needs the corpus"]
fn the_finished_code_of_the_corpus_has_no_error_but_for_llvms_known_misses() {
    let inputs = finished(&[".triton.s", ".co", ".dis"]);
    let reports: Vec<_> =
        inputs.par_iter().map(|(target, input)| check_hazards(input, &options(target)).unwrap()).collect();
    for (report, finding) in reports.iter().flat_map(|report| report.findings.iter().map(move |each| (report, each))) {
        // LLVM 22 overlooks dual and transcendental instructions on gfx1250. On gfx950 it overlooks the shorter of two
        // paths from an MFMA, and the fault of packed arithmetic.
        let is_llvms = report.file.ends_with(".triton.s")
            && finding.wait_state.as_ref().is_some_and(|details| match report.target {
                "gfx1250" => details.rule.starts_with("wmma-") || finding.at.instruction.starts_with("v_dual"),
                _ => details.rule == "packed-op-sel" || (details.rule.starts_with("mfma-") && details.path.len() > 1),
            });
        // A disassembly lacks the metadata that bounds the number of a wave, by which one kernel indexes its registers.
        let is_unbounded = report.file.ends_with(".dis") && finding.message.starts_with("an index");
        assert!(!(is_about_lds(finding) && report.file.ends_with(".triton.s")), "{}: {finding:?}", report.file);
        assert!(is_llvms || is_unbounded || finding.severity == Severity::Warning, "{}: {finding:?}", report.file);
    }
    println!("{} of {} files are clean", reports.iter().filter(|report| report.clean).count(), reports.len());
    assert!(reports.len() > 100);
}

fn is_about_lds(finding: &HazardFinding) -> bool {
    matches!(finding.kind, FindingKind::LdsCopy | FindingKind::LdsBarrier)
}

fn without_waits(text: &str) -> String {
    let is_wait = |line: &&str| line.split_ascii_whitespace().next().is_some_and(|word| word.starts_with("s_wait"));
    text.split_inclusive('\n').filter(|line| !is_wait(line)).collect()
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn assembly_of_the_corpus_is_left_alone_and_is_repaired_once_its_waits_are_gone() {
    finished(&[".triton.s"]).par_iter().for_each(|(target, input)| {
        let text = input.text().unwrap();
        let bare = without_waits(text);
        assert!(!checked(target, "bare.s", bare.as_str()).clean, "{}", input.name);
        let repaired = with_waits(target, &bare).unwrap();
        // LLVM 22 does not assemble what Triton 3.9 writes.
        if !input.name.contains("-v39") {
            let is_clean = checked(target, "given.s", text).clean;
            assert_eq!(with_waits(target, text).unwrap() == text, is_clean, "{}", input.name);
            // The waits that order LDS are the author's to know, so they do not come back. A scalar load over its own
            // base needs other registers.
            let report = checked(target, "repaired.o", llvm_mc(target, &repaired));
            let is_over_base =
                |it: &HazardFinding| it.wait_state.as_ref().is_some_and(|it| it.rule == "load-over-base");
            assert!(
                report.findings.iter().all(|it| is_about_lds(it) || is_over_base(it)),
                "{}: {report:?}",
                input.name
            );
        }
    });
}
