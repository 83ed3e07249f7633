//! Whatever plain `llc` compiles, `compile` compiles, and its kernels ask the same of their launch.

use std::path::PathBuf;

use gpu_formats::mir::{Module, Node};
use gpu_passes::files::{Compiled, Emit, Input, Options, Stage, compile};
use gpu_passes::testing::{Frames, uncovered_frames, unlike_fields};
use gpu_targets::{GFX950, GFX1201, GFX1250, Target};
use rayon::prelude::*;

use crate::llvm::{llc, llc_bytes, options, path, run, targets_of};

fn case(name: &str) -> Input {
    Input::read(&path(&format!("cases/{name}"))).unwrap()
}

/// Compiles `input` as users do, without LLVM's verifier.
fn compiled(input: &Input, target: &Target, emit: Emit) -> Compiled {
    let mut options = Options { emit, verify: false, ..options(target) };
    // A module that names wave sizes of its own is given none.
    options.target.wave_size.take_if(|_| input.text().unwrap().contains("+wavefrontsize"));
    compile(std::slice::from_ref(input), &options).unwrap_or_else(|error| panic!("{}: {error}", target.id()))
}

fn assembly(input: &Input, target: &Target) -> String {
    let compiled = compiled(input, target, Emit::Asm);
    assert_eq!(compiled.statistics.warnings, [""; 0]);
    String::from_utf8(compiled.bytes).unwrap()
}

/// The descriptors and the metadata of an object, with every expression worked out.
fn fields(object: &[u8], target: &Target) -> String {
    let descriptors = run("llvm-objdump-22", &["-D", "-j", ".rodata", &format!("--mcpu={}", target.name), "-"], object);
    String::from_utf8([descriptors, run("llvm-readelf-22", &["--notes", "-"], object)].concat()).unwrap()
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_descriptor_and_metadata_field_is_that_of_plain_llc() {
    let files = std::fs::read_dir(path("cases/like-llc")).unwrap().map(|entry| entry.unwrap().path());
    let with_targets = |file: PathBuf| targets_of(&file).into_iter().map(move |target| (file.clone(), target));
    let cases: Vec<_> = files.flat_map(with_targets).collect();
    let faults = |(file, target): &(PathBuf, &Target)| {
        let input = Input::read(file).unwrap();
        let text = input.text().unwrap();
        let ours = compiled(&input, target, Emit::Object);
        let frames = if text.contains("; frames may differ") { Frames::MayDiffer } else { Frames::Same };
        let llvms = llc_bytes(target, &["-filetype=obj"], &input.bytes);
        let mut faults = unlike_fields(&fields(&ours.bytes, target), &fields(&llvms, target), frames);
        faults.extend(ours.statistics.warnings.into_iter().filter(|_| !text.contains("; left to LLVM")));
        faults.into_iter().map(|fault| format!("{} on {}: {fault}", input.stem(), target.id())).collect::<Vec<_>>()
    };
    let faults: Vec<_> = cases.par_iter().flat_map_iter(faults).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_realigned_callee_is_given_the_bytes_that_it_skips() {
    let text = assembly(&case("compile/realigned-callee.gfx950.ll"), &GFX950);
    assert!(text.contains(".private_segment_fixed_size: 528\n"), "{text}");
    assert_eq!(uncovered_frames(&text, &GFX950), [""; 0]);
    let short = text.replace("private_seg_size, 512", "private_seg_size, 256");
    assert_eq!(uncovered_frames(&short, &GFX950).len(), 1);
    assert_eq!(unlike_fields(&text.replace(": 528\n", ": 272\n"), &text, Frames::Same).len(), 1);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_kernel_is_given_its_named_barriers() {
    let text = assembly(&case("compile/named-barrier-count.gfx1250.ll"), &GFX1250);
    assert!(text.contains(".amdhsa_named_barrier_count 1\n") && text.contains(".set meet.num_named_barrier, 3\n"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_kernel_is_given_the_registers_of_all_that_mutually_recursive_callees_reach() {
    let statistics = compiled(&case("like-llc/circle-of-calls.ll"), &GFX1201, Emit::Asm).statistics;
    let kernel = statistics.functions.iter().find_map(|function| function.kernel).unwrap();
    assert!(kernel.vgprs == 101 && kernel.sgprs > 90, "{kernel:?}");
}

/// The MIR of `input` after frame lowering.
fn lowered(input: &Input, target: &Target) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut options = options(target);
    (options.dumps.after, options.dumps.folder) = (vec![Stage::Lower], folder.path().to_owned());
    compile(std::slice::from_ref(input), &options).unwrap();
    std::fs::read_to_string(folder.path().join(format!("{}.lower.mir", input.stem()))).unwrap()
}

#[test]
#[ignore = "needs LLVM 22"]
fn stack_objects_that_share_a_base_register_keep_their_distances() {
    let text = lowered(&case("like-llc/local-block.ll"), &GFX950);
    let module = Module::parse(&text).unwrap();
    let number = |object: &Node<'_>, key| object.get(key)?.parse::<i32>().ok();
    let objects = module.functions()[0].header().items(&["stack"]).iter();
    let shifts: Vec<_> =
        objects.filter_map(|object| Some(number(object, "offset")? - number(object, "local-offset")?)).collect();
    assert_eq!(shifts, [64; 3]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_long_branch_with_no_free_sgprs_saves_a_vgpr_in_the_emergency_slot() {
    let input = case("compile/long-branch-spill.gfx950.ll");
    let flags = ["-amdgpu-s-branch-bits=5", "-amdgpu-long-branch-factor=0"];
    let options = Options { emit: Emit::Asm, llc_arguments: flags.map(str::to_owned).into(), ..options(&GFX950) };
    let ours = String::from_utf8(compile(std::slice::from_ref(&input), &options).unwrap().bytes).unwrap();
    let saves = |text: &str| -> Vec<String> {
        let lines = text.lines().filter(|line| line.contains("scratch_store"));
        lines.map(|line| line.rsplit(',').next().unwrap().split(';').next().unwrap().trim().to_owned()).collect()
    };
    let llvms = saves(&llc(&GFX950, &flags, &input.bytes));
    assert!(llvms.len() == 5 && saves(&ours) == llvms, "{ours}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn mir_that_llc_cannot_take_back_as_it_is_compiles() {
    for (name, target) in [
        ("both-wave-sizes.gfx1201", &GFX1201),
        ("range-of-narrowed-load.gfx1201", &GFX1201),
        ("uncalled-internal-function.gfx950", &GFX950),
    ] {
        let compiled = compiled(&case(&format!("compile/{name}.ll")), target, Emit::Object);
        assert!(compiled.statistics.warnings.is_empty() && fields(&compiled.bytes, target).contains(".kd"), "{name}");
    }
    let statistics = compile(&[case("compile/undefined-index.gfx950.ll")], &options(&GFX950)).unwrap().statistics;
    assert_eq!(statistics.warnings, [""; 0]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn code_that_llvms_verifier_objects_to_is_left_to_llvm_unless_the_verifier_was_asked_for() {
    // Nothing has written SCC.
    let mir = llc(&GFX950, &["-stop-before=greedy"], b"define amdgpu_kernel void @k() {\n  ret void\n}");
    let code = "S_NOP 0, implicit $scc\n    S_ENDPGM";
    let input = Input::new("k.mir", mir.replace("S_ENDPGM", code));
    let statistics = compiled(&input, &GFX950, Emit::Asm).statistics;
    assert!(
        statistics.functions[0].left_to_llvm && statistics.warnings[0].contains("undefined physical"),
        "{statistics:?}"
    );
    assert!(compile(&[input], &options(&GFX950)).unwrap_err().to_string().contains("undefined physical"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_switch_of_banks_never_follows_a_write_of_mode() {
    let text = assembly(&case("compile/bank-switch-after-mode-write.gfx1250.ll"), &GFX1250);
    let opcodes: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("\ts_")?.split(' ').next()).collect();
    assert!(opcodes.windows(3).any(|three| three == ["setreg_imm32_b32", "nop", "set_vgpr_msb"]), "{text}");
    assert!(
        !text.lines().zip(text.lines().skip(1)).any(|(a, b)| a.contains("s_setreg") && b.contains("s_set_vgpr_msb"))
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_conversion_in_several_passes_does_not_write_over_its_sources() {
    let text = assembly(&case("compile/multipass-convert-overlap.gfx950.ll"), &GFX950);
    let line = text.lines().find(|line| line.contains("v_cvt_scalef32_2xpk16_fp6_f32")).unwrap();
    let bounds =
        |tuple: &str| tuple.split([':', ']']).take(2).map(|bound| bound.parse().unwrap()).collect::<Vec<u32>>();
    let tuples: Vec<_> = line.split("v[").skip(1).map(bounds).collect();
    assert!(tuples[1..].iter().all(|source| source[1] < tuples[0][0] || tuples[0][1] < source[0]), "{line}");
}
