//! Whole compilations of the kernels in `kernels/` and `examples/`. A comment such as `targets: gfx950` keeps a
//! kernel to those processors.

use std::path::PathBuf;

use gpu_passes::files::{self, Compiled, Emit, Input, Options, check_hazards, compile};
use gpu_targets::{FileCounts, FileId, GFX950, GFX1100, GFX1151, GFX1201, GFX1250, Target};
use rayon::prelude::*;

use crate::llvm::{kernel, llc, options, path, run, targets_of};

const GEMM: &str = "../examples/gemm.cl";

/// Compiles without a warning, and with every function allocated by us.
fn compiled(input: &Input, options: &Options) -> Compiled {
    let target = &options.target;
    let compiled = compile(std::slice::from_ref(input), options).unwrap_or_else(|error| panic!("{target:?}: {error}"));
    assert_eq!(compiled.statistics.warnings, [""; 0], "{target:?}");
    assert!(compiled.statistics.functions.iter().all(|function| !function.left_to_llvm));
    compiled
}

fn assembly(input: &Input, options: Options) -> String {
    String::from_utf8(compiled(input, &Options { emit: Emit::Asm, ..options }).bytes).unwrap()
}

fn notes(code_object: &[u8]) -> String {
    String::from_utf8(run("llvm-readelf-22", &["--notes", "-"], code_object)).unwrap()
}

/// Runs `test` on every `step`th pair of a kernel and one of its targets.
fn for_every_kernel(step: usize, test: impl Fn(&PathBuf, &Target) + Sync) {
    let files = std::fs::read_dir(path("kernels")).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = files.filter(|file| file.is_file()).chain([path(GEMM)]).collect();
    files.sort();
    let with_targets = |file: PathBuf| targets_of(&file).into_iter().map(move |target| (file.clone(), target));
    let cases: Vec<_> = files.into_iter().flat_map(with_targets).step_by(step).collect();
    assert!(cases.len() > Target::amd_representatives().count());
    cases.par_iter().for_each(|(file, target)| test(file, target));
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_kernel_becomes_a_code_object_on_every_target() {
    for_every_kernel(1, |file, target| {
        let notes = notes(&compiled(&kernel(file, target, &[]), &options(target)).bytes);
        let expected = if std::fs::read_to_string(file).unwrap().contains("amdpal") {
            format!("amdpal--{}", target.name)
        } else {
            format!(".wavefront_size: {}", target.wave_size)
        };
        assert!(notes.contains(&expected), "{notes}");
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_kernel_compiles_in_64_registers_and_one_round() {
    for_every_kernel(5, |file, target| {
        let mut options = options(target);
        let mut used = FileCounts::default();
        used[FileId::VGPR.index()] = 64;
        (options.allocation.waves, options.allocation.max_iterations) = (Some(target.registers.waves(used)), Some(1));
        let input = kernel(file, target, &[]);
        let statistics = compile(std::slice::from_ref(&input), &options).unwrap().statistics;
        // A function that limits its own occupancy stays below that of 64 registers, with a warning.
        let limits_itself = input.text().unwrap().contains("\"amdgpu-waves-per-eu\"=\"8,8\"");
        let is_expected = |warning: &String| limits_itself && warning.ends_with("cannot be met; its occupancy is 8");
        assert!(statistics.warnings.iter().all(is_expected), "{}: {:?}", target.name, statistics.warnings);
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn unoptimised_code_goes_through_our_passes() {
    let names = ["calls.cl", "control-flow.cl", "divergence.cl", "indirect-calls.hip", "inline-assembly.cl"];
    let targets = Target::amd_representatives();
    for (name, target) in names.into_iter().cycle().zip(targets.clone().chain(targets)) {
        let input = kernel(&path(&format!("kernels/{name}")), target, &["-O0"]);
        assert!(input.text().unwrap().contains("optnone"));
        compiled(&input, &options(target));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn debug_values_reach_the_assembly_with_their_registers() {
    for target in Target::amd_representatives() {
        let input = kernel(&path(GEMM), target, &["-g"]);
        let in_registers = |text: &str| text.lines().filter(|l| l.contains("DEBUG_VALUE") && l.contains("gpr")).count();
        let (ours, llvms) =
            (in_registers(&assembly(&input, options(target))), in_registers(&llc(target, &[], &input.bytes)));
        assert!(llvms > 0 && ours * 10 >= llvms * 9, "{}: {ours} beside LLVM's {llvms}", target.name);
        compiled(&input, &options(target));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn true16_values_take_register_halves() {
    for target in [&GFX1100, &GFX1151, &GFX1201, &GFX1250] {
        let input =
            kernel(&path("kernels/halves.cl"), target, &["-Xclang", "-target-feature", "-Xclang", "+real-true16"]);
        let text = assembly(&input, options(target));
        assert!(text.contains(".l,") && text.contains(".h"), "{text}");
        compiled(&input, &options(target));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn arguments_in_the_metadata_are_those_of_straight_llc() {
    let arguments = |assembly: &str| -> Vec<String> {
        let lines =
            assembly.lines().filter(|line| [".offset:", ".size:", ".value_kind:"].iter().any(|k| line.contains(k)));
        lines.map(str::to_owned).collect()
    };
    for target in Target::amd_representatives() {
        let input = kernel(&path("kernels/dynamic-lds.ll"), target, &[]);
        assert_eq!(arguments(&assembly(&input, options(target))), arguments(&llc(target, &[], &input.bytes)));
        assert_eq!(notes(&compiled(&input, &options(target)).bytes).matches("hidden_dynamic_lds_size").count(), 2);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn spill_counts_in_the_metadata_are_ours() {
    let compiled = compiled(&kernel(&path("kernels/pressure.cl"), &GFX1201, &[]), &options(&GFX1201));
    let notes = notes(&compiled.bytes);
    for (name, key) in [("vector_pressure", "vgpr"), ("scalar_pressure", "sgpr")] {
        let function = compiled.statistics.functions.iter().find(|function| function.name == name).unwrap();
        let spills = function.allocation[&format!("{key}_spills")];
        assert!(spills > 0 && notes.contains(&format!(".{key}_spill_count: {spills}\n")), "{spills} in {notes}");
    }
}

/// The instructions of each function that act on caches, in order.
fn cache_operations(assembly: &str) -> Vec<&str> {
    let starts = ["global_inv", "global_wb", "buffer_inv", "buffer_wb", "buffer_gl", "s_endpgm"];
    assembly.lines().map(str::trim).filter(|line| starts.iter().any(|start| line.starts_with(start))).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn fences_keep_their_scopes_and_address_spaces() {
    for target in Target::amd_representatives() {
        let text = kernel(&path("kernels/fences.ll"), target, &[]);
        let bitcode = Input::new("fences.bc", run("llvm-as-22", &["-", "-o", "-"], &text.bytes));
        let expected = llc(target, &[], &text.bytes);
        for input in [text, bitcode] {
            assert_eq!(
                cache_operations(&assembly(&input, options(target))),
                cache_operations(&expected),
                "{}",
                target.name
            );
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_fence_on_local_memory_waits_for_local_memory_alone() {
    let text = assembly(&kernel(&path("kernels/fences.ll"), &GFX1201, &[]), options(&GFX1201));
    let (_, after_store) = text.split_once("ds_store_b32").unwrap();
    let (before_barrier, _) = after_store.split_once("s_barrier_signal").unwrap();
    assert!(before_barrier.contains("s_wait_dscnt 0x0") && !before_barrier.contains("storecnt"), "{before_barrier}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn mir_from_before_allocation_compiles_as_its_ir_does() {
    let ir = kernel(&path(GEMM), &GFX1250, &[]);
    let mir = Input::new("gemm.mir", llc(&GFX1250, &["-stop-before=greedy"], &ir.bytes));
    assert!(compiled(&mir, &options(&GFX1250)).bytes == compiled(&ir, &options(&GFX1250)).bytes);
}

#[test]
#[ignore = "needs LLVM 22"]
fn allocated_input_is_reported() {
    let ir = kernel(&path(GEMM), &GFX950, &[]);
    for flags in [&["-O0", "-stop-before=greedy"][..], &["-stop-after=virtregrewriter,2"]] {
        let error = compile(&[Input::new("gemm.mir", llc(&GFX950, flags, &ir.bytes))], &options(&GFX950)).unwrap_err();
        assert!(error.to_string().contains("already allocated"), "{error}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn several_inputs_link_into_one_object_whatever_the_number_of_threads() {
    let inputs = [GEMM, "kernels/calls.cl"].map(|file| kernel(&path(file), &GFX950, &[]));
    let [one, four] = [1, 4].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| compile(&inputs, &options(&GFX950)).unwrap().bytes)
    });
    assert!(one == four);
    assert!(notes(&one).contains("gemm.kd") && notes(&one).contains("caller.kd"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_target_id_reaches_the_code_object() {
    let mut options = options(&GFX950);
    options.target.id = Some("gfx950:sramecc+:xnack-".to_owned());
    let notes = notes(&compiled(&kernel(&path("kernels/fences.ll"), &GFX950, &[]), &options).bytes);
    assert!(notes.contains("amdgcn-amd-amdhsa--gfx950:sramecc+:xnack-"), "{notes}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_processor_is_named_by_its_code_objects_and_checks_them() {
    let input = Input::read(&path("cases/like-llc/kernel-inputs.ll")).unwrap();
    Target::all().par_iter().filter(|target| target.amd().is_some()).for_each(|target| {
        let object = Input::new("k.hsaco", compiled(&input, &options(target)).bytes);
        assert!(notes(&object.bytes).contains(&format!("amdgcn-amd-amdhsa--{}\n", target.name)), "{}", target.name);
        assert!(check_hazards(&object, &Options::default()).unwrap().findings.is_empty(), "{}", target.name);
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_processor_that_we_lack_is_named_in_the_error() {
    let ir = "define amdgpu_kernel void @k() \"target-cpu\"=\"gfx906\" {\n  ret void\n}";
    let object = run("llc-22", &["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx906", "-filetype=obj"], ir.as_bytes());
    let errors = [
        compile(&[Input::new("k.ll", ir)], &Options::default()).unwrap_err(),
        check_hazards(&Input::new("k.o", object), &Options::default()).unwrap_err(),
    ];
    assert!(errors.iter().all(|error| error.to_string().contains("gfx906")), "{errors:?}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn cu_mode_reaches_the_budget_and_the_descriptor_however_it_is_asked_for() {
    let input = kernel(&path("kernels/pressure.cl"), &GFX1100, &[]);
    let text = input.text().unwrap().replace("\"1,256\"", "\"1,1024\"");
    let by_attribute = Input::new("k.ll", text.replace("+wavefrontsize32", "+wavefrontsize32,+cumode"));
    let (input, mut by_id, mut by_argument) = (Input::new("k.ll", text), options(&GFX1100), options(&GFX1100));
    by_id.target.id = Some("gfx1100:cumode+".to_owned());
    by_argument.llc_arguments.push("-mattr=+cumode".to_owned());
    let expected = assembly(&by_attribute, options(&GFX1100));
    assert!(expected.contains(".amdhsa_workgroup_processor_mode 0"));
    assert!(assembly(&input, by_id) == expected && assembly(&input, by_argument) == expected);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_function_that_we_cannot_take_is_left_to_llvm_with_a_warning() {
    let ir = "target triple = \"amdgcn--amdpal\"\n\
              define amdgpu_gfx_whole_wave i32 @all_lanes(i1 %active, i32 %x) {\n  %y = add i32 %x, 1\n  ret i32 %y\n}\n\
              define amdgpu_kernel void @plain(ptr addrspace(1) %p) {\n  store i32 1, ptr addrspace(1) %p\n  ret void\n}";
    let statistics = compile(&[Input::new("k.ll", ir)], &options(&GFX1201)).unwrap().statistics;
    assert_eq!(statistics.functions.iter().map(|function| function.left_to_llvm).collect::<Vec<_>>(), [true, false]);
    assert!(statistics.warnings[0].contains("`all_lanes`") && statistics.warnings[0].contains("left to LLVM"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn async_marks_are_refused_with_the_way_round() {
    let ir = "define amdgpu_kernel void @k() {\n  call void @llvm.amdgcn.asyncmark()\n  ret void\n}";
    let error = compile(&[Input::new("k.ll", ir)], &options(&GFX950)).unwrap_err().to_string();
    assert!(error.starts_with("k.ll:2: ") && error.contains("async marks") && error.contains("waitcnt"), "{error}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_single_passes_and_the_report_work_on_every_family() {
    Target::amd_representatives().collect::<Vec<_>>().into_par_iter().for_each(|target| {
        let (ir, options) = (kernel(&path("kernels/calls.cl"), target, &[]), options(target));
        let [virtuals, lowered] = ["-stop-before=greedy", "-stop-before=si-insert-waitcnts"]
            .map(|stop| Input::new("calls.mir", llc(target, &[stop], &ir.bytes)));
        let mut waited = Vec::new();
        assert_eq!(files::allocate(&virtuals, &options, &mut Vec::new()).unwrap().warnings, [""; 0]);
        assert!(!check_hazards(&lowered, &options).unwrap().findings.is_empty());
        files::insert_waits(&lowered, &options, &mut waited).unwrap();
        assert!(check_hazards(&Input::new("calls.mir", waited), &options).unwrap().findings.is_empty());
        let mut page = Vec::new();
        assert_eq!(files::report(&ir, &options, &mut page).unwrap().warnings, [""; 0]);
        assert!(String::from_utf8(page).unwrap().contains(target.name));
    });
}
