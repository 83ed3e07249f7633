//! Our wait states and our checker, held against LLVM 22's.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use gpu_passes::files::{HazardFinding, Input, Severity, check_hazards, insert_wait_states};
use gpu_targets::{GFX1250, Target};
use rayon::prelude::*;

use crate::corpus;
use crate::llvm::{llc, options, path};

fn findings(target: &Target, text: &str) -> Vec<HazardFinding> {
    let report = check_hazards(&Input::new("kernel.s", text), &options(target)).unwrap();
    report.findings.into_iter().filter(|finding| finding.wait_state.is_some()).collect()
}

fn rule(finding: &HazardFinding) -> &'static str {
    finding.wait_state.as_ref().unwrap().rule
}

/// llc's assembly for each module that the tests of the corpus compile.
fn llvms_code() -> Vec<(&'static Target, String)> {
    let modules = [corpus::modules(), corpus::sample()].concat();
    let names = modules.iter().map(|(target, file)| format!("{}/{}", target.name, file.file_stem().unwrap().display()));
    let output = Command::new(path("../bench/straight.py")).args(names).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let texts = std::str::from_utf8(&output.stdout).unwrap().lines().map(|file| std::fs::read_to_string(file).unwrap());
    modules.iter().map(|module| module.0).zip(texts).collect()
}

/// Whether docs/llvm.md names `finding` among the faults of LLVM's code.
fn is_named(target: &Target, text: &str, finding: &HazardFinding) -> bool {
    let is_dual = finding.at.instruction.starts_with("v_dual");
    match (rule(finding), finding.severity) {
        ("wmma-source", Severity::Error) => {
            is_dual || finding.at.instruction.starts_with("v_exp") || passes_a_tensor_instruction(text, finding)
        }
        ("trans-source", Severity::Error) => is_dual,
        ("packed-op-sel", _) => target.name == "gfx950",
        (_, Severity::Error) => false,
        _ if finding.message.contains("in another function") => true,
        (warning, _) => {
            ["packed-fma-op-sel", "store-data-load", "vector-clause", "named-vcc-as-data", "load-over-base"]
                .into_iter()
                .chain(["tensor-tensor", "trans-trans-result", "trans-trans-source"])
                .any(|named| named == warning)
        }
    }
}

fn passes_a_tensor_instruction(text: &str, finding: &HazardFinding) -> bool {
    let path = &finding.wait_state.as_ref().unwrap().path;
    let mut lines = text.lines().zip(1..).filter(|(line, _)| line.starts_with("\ttensor_"));
    lines.any(|(_, number)| path.iter().any(|&[first, last]| (first..=last).contains(&number)))
}

/// `text` with only the paths on which no branch is taken.
fn without_branches(text: &str) -> String {
    let straight = |line| match line {
        _ if str::starts_with(line, "\ts_cbranch") => "\ts_nop 0",
        _ if str::starts_with(line, "\ts_branch") => "\ts_endpgm",
        _ => line,
    };
    text.lines().flat_map(|line| [straight(line), "\n"]).collect()
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn llvms_code_has_its_known_hazards_on_gfx1250_and_no_fault_that_the_docs_do_not_name() {
    let code = llvms_code();
    let errors =
        |target: &Target, text: &str| findings(target, text).iter().filter(|it| it.severity == Severity::Error).count();
    let count = |(target, text): &(&Target, String)| {
        let found = findings(target, text);
        assert!(found.iter().all(|finding| is_named(target, text, finding)), "{}: {found:?}", target.name);
        match found.iter().filter(|finding| target.name == GFX1250.name && finding.severity == Severity::Error).count()
        {
            0 => [0, 0],
            all => [all, errors(target, &without_branches(text))],
        }
    };
    let counts: Vec<_> = code.par_iter().map(count).collect();
    let total =
        |nth: usize| (counts.iter().map(|it| it[nth]).sum::<usize>(), counts.iter().filter(|it| it[nth] > 0).count());
    assert_eq!(
        [total(0), total(1)],
        [(133, 24), (104, 22)],
        "hazards and modules, on all paths and on those that take no branch"
    );
}

/// Each instruction of `mir` that is no padding, with how many instructions of padding stand before it.
fn padded_instructions(mir: &str) -> Vec<(usize, &str)> {
    let opcode =
        |line: &str| line.split(' ').find(|word| word.starts_with(char::is_uppercase)).unwrap_or("").to_owned();
    let bodies = mir.split("\nbody:").skip(1).flat_map(|body| body.lines().take_while(|line| *line != "..."));
    let (mut instructions, mut padding) = (Vec::new(), 0);
    for line in bodies.map(str::trim).filter(|line| !line.starts_with([';', 'b'])) {
        match opcode(line).as_str() {
            "S_NOP" | "V_NOP_e32" | "S_WAITCNT_DEPCTR" => padding += 1,
            "" | "BUNDLE" => {}
            _ => instructions.push((std::mem::take(&mut padding), line)),
        }
    }
    instructions
}

/// Why LLVM pads before the last of `recent` although no rule asks for it.
fn needless_case(target: &Target, recent: &[&str]) -> Option<&'static str> {
    let [.., previous, last] = recent else { return None };
    let is_gfx11_wave64 = target.name.starts_with("gfx11") && target.wave_size == 64;
    let keeps_tuple_live = |line: &&str| {
        line.contains("implicit-def $sgpr")
            || line.contains("implicit-def $vgpr")
            || line.contains("implicit-def $agpr")
    };
    let writes_scalar = previous.contains("implicit-def $vcc")
        || previous.split(" = ").next().is_some_and(|it| it.contains("$sgpr") || it.contains("$vcc"));
    [
        (previous.contains("V_PK_"), "it takes the result of a packed instruction to be shifted"),
        (
            target.name.starts_with("gfx9") && recent.iter().any(keeps_tuple_live),
            "it takes a mark of liveness for a write",
        ),
        (last.contains("$ttmp"), "it takes a trap temporary for the SGPR of the same number"),
        (
            is_gfx11_wave64 && writes_scalar,
            "it waits after each write of a mask, whether or not that is read or waited for",
        ),
    ]
    .into_iter()
    .find_map(|(holds, case)| holds.then_some(case))
}

const SAMPLE: [&str; 4] = ["darktable-bilateral", "darktable-diffuse", "triton-gemm-32x32x64", "triton-rmsnorm"];

/// The corpus has no module for wave64 on RDNA, so one for wave32 is given the other size.
fn module(target: &Target, name: &str) -> String {
    let text = std::fs::read_to_string(corpus::folder().join(target.name).join(format!("{name}.ll"))).unwrap();
    if target.wave_size == 64 { text.replace("+wavefrontsize32", "+wavefrontsize64") } else { text }
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn a_second_run_of_llvms_passes_adds_only_needless_padding_to_ours() {
    let usual = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1151", "gfx1201", "gfx1250"].map(|name| (name, None, 4));
    let targets = usual.into_iter().chain([("gfx1100", Some(64), 2), ("gfx1201", Some(64), 2)]);
    let trials = targets
        .flat_map(|(name, wave, count)| SAMPLE[..count].iter().map(move |it| (Target::find(name, wave).unwrap(), *it)));
    let trial = |(target, name): (&Target, &str)| {
        let (ir, mut ours) = (module(target, name), Vec::new());
        let bare =
            llc(target, &["-stop-before=post-RA-hazard-rec", "-amdgpu-hard-clause-length-limit=1"], ir.as_bytes());
        insert_wait_states(&Input::new("kernel.mir", bare), &options(target), &mut ours).unwrap();
        let again = llc(target, &["-x=mir", "-run-pass=post-RA-hazard-rec,amdgpu-wait-sgpr-hazards"], &ours);
        let (before, after) = (padded_instructions(std::str::from_utf8(&ours).unwrap()), padded_instructions(&again));
        assert_eq!(before.len(), after.len(), "{}, {name}", target.name);
        let added = (0..before.len()).filter(|&nth| after[nth].0 > before[nth].0).map(|nth| {
            let recent: Vec<_> = before[nth.saturating_sub(5)..=nth].iter().map(|it| it.1).collect();
            needless_case(target, &recent)
                .unwrap_or_else(|| panic!("{}, {name}: LLVM pads the last of {recent:#?}", target.name))
        });
        let finished = llc(target, &["-x=mir", "-start-after=amdgpu-insert-delay-alu"], &ours);
        assert!(findings(target, &finished).iter().all(|it| it.cure.is_empty()), "{}, {name}", target.name);
        (target.name, before.iter().map(|it| it.0).sum::<usize>(), added.collect::<BTreeSet<_>>())
    };
    let (mut padding, mut cases) = (BTreeMap::<_, usize>::new(), BTreeSet::new());
    for (target, ours, needless) in trials.collect::<Vec<_>>().into_par_iter().map(trial).collect::<Vec<_>>() {
        *padding.entry(target).or_default() += ours;
        cases.extend(needless);
    }
    assert!(["gfx950", "gfx1100", "gfx1201", "gfx1250"].iter().all(|target| padding[target] > 0), "{padding:?}");
    assert!(!cases.is_empty(), "the comparison does not see what LLVM adds");
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn llvms_code_for_wave64_on_gfx11_has_no_error_until_its_alu_waits_are_gone() {
    let target = Target::find("gfx1100", Some(64)).unwrap();
    let errors = |text: &str| -> BTreeSet<_> {
        findings(target, text).iter().filter(|finding| finding.severity == Severity::Error).map(rule).collect()
    };
    let text = llc(target, &[], module(target, "darktable-diffuse").as_bytes());
    assert_eq!(errors(&text), BTreeSet::new());
    let bare: String = text.split_inclusive('\n').filter(|line| !line.contains("s_waitcnt_depctr")).collect();
    assert!(errors(&bare).iter().any(|rule| rule.starts_with("marked-")), "{:?}", errors(&bare));
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_workaround_for_exports_is_llvms() {
    let ir = "target triple = \"amdgcn-amd-amdpal\"
    define amdgpu_ps void @shade(float %x) {
      call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %x, float %x, float %x, float %x, i1 false, i1 false)
      call void @llvm.amdgcn.s.setprio(i16 1)
      call void @llvm.amdgcn.exp.f32(i32 1, i32 15, float %x, float %x, float %x, float %x, i1 true, i1 false)
      ret void
    }";
    let (target, mut ours) = (Target::find("gfx1151", None).unwrap(), Vec::new());
    let bare = llc(target, &["-stop-before=post-RA-hazard-rec"], ir.as_bytes());
    insert_wait_states(&Input::new("shade.mir", bare), &options(target), &mut ours).unwrap();
    let code = |text: String| {
        text.lines().filter(|it| it.starts_with("\ts_") || it.starts_with("\texp")).collect::<Vec<_>>().join("\n")
    };
    let theirs = code(llc(target, &[], ir.as_bytes()));
    assert!(theirs.contains("s_setprio 0"));
    assert_eq!(code(llc(target, &["-x=mir", "-start-after=amdgpu-insert-delay-alu"], &ours)), theirs);
}
