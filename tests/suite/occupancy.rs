//! Register budgets and occupancy, held against `llc`.

use std::fmt::Write;

use gpu_formats::mir::regalloc::launch;
use gpu_formats::mir::{Module, PhysReg};
use gpu_passes::files::{Emit, Input, Options, TargetChoice, Tool, Tools};
use gpu_targets::amd::{PROCESSORS, Settings};
use gpu_targets::{FileCounts, FileId, GFX90A, Launch, Target};

use crate::llvm::run;

/// One target for each family at each wavefront size, and under each setting that changes a budget.
fn targets() -> Vec<&'static Target> {
    let others = ["gfx1102", "gfx1150", "gfx1030:cumode+", "gfx1201:cumode+"];
    let others = others.into_iter().flat_map(|id| [32, 64].map(|lanes| Target::find(id, Some(lanes)).unwrap()));
    let without_flat_scratch = [None, Some(false)]
        .map(|xnack| GFX90A.with_settings(Settings { xnack, flat_scratch: false, ..Settings::DEFAULT }));
    Target::amd_representatives().chain(others).chain(without_flat_scratch).collect()
}

fn settings(target: &Target) -> Settings {
    target.amd().unwrap().settings
}

fn llc_flags(target: &Target) -> [String; 3] {
    let mut features = format!("-mattr=+wavefrontsize{}", target.wave_size);
    features += if settings(target).cumode { ",+cumode" } else { "" };
    features += if settings(target).xnack == Some(false) { ",-xnack" } else { "" };
    ["-mtriple=amdgcn-amd-amdhsa".to_owned(), format!("-mcpu={}", target.name), features]
}

fn llc(target: &Target, flags: &[&str], code: &[u8]) -> String {
    let own = llc_flags(target);
    String::from_utf8(run("llc-22", &[&own.each_ref().map(String::as_str), flags].concat(), code)).unwrap()
}

/// The attribute by which a kernel says that it has the setting `flat_scratch` off.
fn scratch_attribute(target: &Target) -> &'static str {
    if settings(target).flat_scratch { "" } else { r#""amdgpu-no-flat-scratch-init" "# }
}

/// The number after each `label` in `assembly`.
fn figures(assembly: &str, label: &str) -> Vec<u32> {
    assembly.lines().filter_map(|line| line.strip_prefix(label)?.trim().parse().ok()).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn occupancy_is_that_of_llc() {
    for target in targets() {
        let agprs = if target.registers.counts()[FileId::AGPR.index()] > 0 { &[0, 5, 64][..] } else { &[0] };
        let mut cases = Vec::new();
        for (workgroup_size, lds_bytes) in [(64, 0), (128, 0), (256, 0), (192, 9000), (256, 40_000), (1024, 64_000)] {
            // LLVM does not count in granules, so the two agree on whole ones only.
            let lds_bytes = lds_bytes - lds_bytes % target.workgroups.unwrap().lds_granule;
            let launch = Launch { workgroup_size, lds_bytes, ..Launch::default() };
            let most = target.budget(&Launch { agprs: Some((0, 0)), ..launch })[FileId::VGPR.index()].min(256);
            let most = if workgroup_size > 256 { most.min(64) } else { most };
            for vgprs in (1..=most).filter(|count| count % 8 < 2 || count % 12 < 2) {
                let (sgprs, agprs) =
                    ([20, 94, 95, 96, 97, 98, 99][usize::from(vgprs % 7)], agprs[usize::from(vgprs) % agprs.len()]);
                cases.push((launch, vgprs, agprs, sgprs));
            }
        }
        let mut ir = String::new();
        for (index, (Launch { workgroup_size: size, lds_bytes, .. }, vgprs, agprs, sgprs)) in cases.iter().enumerate() {
            let accumulators = if *agprs > 0 { format!(",~{{a{}}}", agprs - 1) } else { String::new() };
            let flat = if settings(target).flat_scratch { ",~{flat_scratch}" } else { "" };
            let clobbers = format!("~{{v{}}},~{{s{}}}{accumulators},~{{vcc}}{flat}", vgprs - 1, sgprs - 1);
            let attributes =
                format!(r#""amdgpu-flat-work-group-size"="{size},{size}" "amdgpu-lds-size"="{lds_bytes}" "#)
                    + scratch_attribute(target);
            let body = format!(r#"call void asm sideeffect "", "{clobbers}"()"#);
            writeln!(ir, "define amdgpu_kernel void @k{index}() {attributes} {{\n{body}\nret void\n}}").unwrap();
        }
        let expected = figures(&llc(target, &[], ir.as_bytes()), "; Occupancy:");
        assert_eq!(expected.len(), cases.len());
        for (case @ (launch, vgprs, agprs, sgprs), expected) in cases.into_iter().zip(expected) {
            let mut used = FileCounts::default();
            (used[FileId::VGPR.index()], used[FileId::AGPR.index()], used[FileId::SGPR.index()]) =
                (vgprs, agprs, sgprs);
            assert_eq!(target.occupancy(&launch, used), expected, "{} wave{}: {case:?}", target.id(), target.wave_size);
        }
    }
}

fn attribute_sets(target: &Target) -> Vec<String> {
    let optional = |key: &str, values: &[&str]| -> Vec<String> {
        values.iter().map(|value| format!(r#""amdgpu-{key}"="{value}" "#)).chain([String::new()]).collect()
    };
    let has_agprs = target.registers.counts()[FileId::AGPR.index()] > 0;
    let requests = [optional("num-vgpr", &["24", "64", "100"]), optional("num-sgpr", &["48", "80"])].concat();
    let axes = [
        optional("flat-work-group-size", &["1,64", "256,256", "1,512"]),
        optional("waves-per-eu", &["1", "3", "7", "8", "2,4", "12"]),
        requests,
        optional("agpr-alloc", if has_agprs { &["0", "30", "16,64"] } else { &[] }),
    ];
    let combine = |sets: Vec<String>, axis: &Vec<String>| {
        sets.iter().flat_map(|set| axis.iter().map(move |attribute| format!("{set}{attribute}"))).collect()
    };
    axes.iter().fold(vec![scratch_attribute(target).to_owned()], combine)
}

/// `llc` warns of the clobbered registers that are reserved. So a clobber of the last register within our budget
/// and of the first beyond it shows where its budget ends.
#[test]
#[ignore = "needs LLVM 22"]
fn budgets_are_those_of_llc() {
    for target in targets() {
        let sets = attribute_sets(target);
        let define = |index: usize, body: &str| {
            format!("define amdgpu_kernel void @k{index}() {} {{\n{body}ret void\n}}\n", sets[index])
        };
        let blank: String = (0..sets.len()).map(|index| define(index, "")).collect();
        let mir = llc(target, &["-stop-before=greedy"], blank.as_bytes());
        let (mut ir, mut expected) = (String::new(), Vec::new());
        for (index, function) in Module::parse(&mir).unwrap().functions().iter().enumerate() {
            let budget = target.budget(&launch(function));
            // M0 is always reserved, so every kernel gets its warning.
            let (mut within, mut beyond) = (Vec::new(), vec!["m0".to_owned()]);
            for (file, letter) in [(FileId::VGPR, 'v'), (FileId::AGPR, 'a')] {
                // Inline assembly cannot name a register above 255.
                let (count, most) = (budget[file.index()], target.registers.counts()[file.index()].min(256));
                within.extend((count > 0).then(|| format!("{letter}{}", count.min(most) - 1)));
                beyond.extend((count < most).then(|| format!("{letter}{count}")));
            }
            let clobbers: Vec<_> = within.iter().chain(&beyond).map(|register| format!("~{{{register}}}")).collect();
            ir += &define(index, &format!("call void asm sideeffect \"s_nop 0\", \"{}\"()\n", clobbers.join(",")));
            expected.push(beyond.join(", "));

            // The last SGPRs of the budget are kept for a copy of EXEC.
            let copy = function.info("sgprForEXECCopy").and_then(PhysReg::parse).unwrap();
            let end = budget[FileId::SGPR.index()];
            assert_eq!(
                copy.first + u16::from(copy.count),
                end - end % u16::from(copy.count),
                "{} {}",
                target.id(),
                sets[index]
            );
        }
        let (_, warnings) = Tools::default().run(Tool::Llc, llc_flags(target), ir.as_bytes()).unwrap();
        let reserved: Vec<_> =
            warnings.lines().filter_map(|line| Some(line.split_once("reserved registers: ")?.1)).collect();
        assert_eq!(reserved.len(), sets.len());
        for ((reserved, expected), attributes) in reserved.into_iter().zip(expected).zip(&sets) {
            assert_eq!(reserved, expected, "{} wave{}: {attributes}", target.id(), target.wave_size);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_processor_has_the_number_register_file_and_lds_that_llc_gives_it() {
    let kernel = |name: &str, lds: u32, last: u16| {
        format!(
            "define amdgpu_kernel void @{name}() \"amdgpu-flat-work-group-size\"=\"64,64\" \"amdgpu-lds-size\"=\"{lds}\" {{\n\
             call void asm sideeffect \"\", \"~{{v{last}}}\"()\nret void\n}}\n"
        )
    };
    let ir = kernel("by_registers", 0, 99) + &kernel("by_lds", 10_240, 0);
    for processor in PROCESSORS {
        let target = Target::find(processor.name, None).unwrap();
        let ours = [(0, 100), (10_240, 1)].map(|(lds_bytes, vgprs)| {
            target.occupancy(&Launch { workgroup_size: 64, lds_bytes, ..Launch::default() }, [0, 0, vgprs, 0])
        });
        assert_eq!(figures(&llc(target, &[], ir.as_bytes()), "; Occupancy:"), ours, "{}", processor.name);
        let flags = llc_flags(target);
        let object = run("llc-22", &[&flags[0], &flags[1], "-filetype=obj"], ir.as_bytes());
        const E_FLAGS: usize = 0x30;
        assert_eq!(object[E_FLAGS], processor.elf_number, "{}", processor.name);
    }
}

/// What `compile` makes of the first function of a file in `tests/budgets`.
fn compiled(file: &str, id: &str) -> gpu_passes::files::Resources {
    let input = Input::read(&crate::llvm::path(&format!("budgets/{file}"))).unwrap();
    let options = Options { target: TargetChoice::named(id), verify: true, ..Options::default() };
    let statistics = gpu_passes::files::compile(&[input], &options).unwrap().statistics;
    assert_eq!(statistics.warnings, [""; 0]);
    statistics.functions[0].kernel.unwrap()
}

#[test]
#[ignore = "needs LLVM 22"]
fn cu_mode_leaves_a_full_workgroup_half_the_registers() {
    assert!(compiled("cu-mode.gfx1201.ll", "gfx1201").vgprs <= 96);
}

#[test]
#[ignore = "needs LLVM 22"]
fn occupancy_is_at_most_what_the_kernel_asks_for() {
    assert_eq!(compiled("most-waves.gfx1201.ll", "gfx1201").occupancy, 6);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_register_that_inline_assembly_names_may_lie_past_the_budget() {
    assert_eq!(compiled("named-register-past-budget.gfx950.ll", "gfx950").vgprs, 104);
}

#[test]
#[ignore = "needs LLVM 22"]
fn lds_is_counted_in_granules() {
    assert_eq!(compiled("lds-granule.gfx950.ll", "gfx950").occupancy, 2);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_graphics_shader_has_the_budget_of_one_wave() {
    let input = Input::read(&crate::llvm::path("budgets/pixel-shader-budget.gfx1201.ll")).unwrap();
    let options = Options { emit: Emit::Asm, verify: true, ..Options::default() };
    let assembly = String::from_utf8(gpu_passes::files::compile(&[input], &options).unwrap().bytes).unwrap();
    assert_eq!(figures(&assembly, "; ScratchSize:"), [0]);
}
