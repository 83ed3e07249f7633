//! Register budgets and occupancy, held against `llc`.

use std::fmt::Write;

use gpu_formats::mir::regalloc::launch;
use gpu_formats::mir::{Module, PhysReg};
use gpu_passes::files::{Tool, Tools};
use gpu_targets::{FileCounts, FileId, Launch, Target};

use crate::llvm::{AMD_TARGETS, llc};

/// The number after each `label` in `assembly`.
fn figures(assembly: &str, label: &str) -> Vec<u32> {
    assembly.lines().filter_map(|line| line.strip_prefix(label)?.trim().parse().ok()).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn occupancy_is_that_of_llc() {
    for target in AMD_TARGETS {
        let agprs = if target.registers.counts()[FileId::AGPR.index()] > 0 { &[0, 5, 64][..] } else { &[0] };
        let mut cases = Vec::new();
        for (workgroup_size, lds_bytes) in [(64, 0), (128, 0), (256, 0), (192, 9000), (256, 40_000), (1024, 64_000)] {
            let launch = Launch { workgroup_size, lds_bytes, ..Launch::default() };
            let most = if workgroup_size > 256 { 64 } else { 256 };
            for vgprs in (1..=most).filter(|count| count % 8 < 2 || count % 12 < 2) {
                let (sgprs, agprs) =
                    ([20, 94, 95, 100][usize::from(vgprs % 4)], agprs[usize::from(vgprs) % agprs.len()]);
                cases.push((launch, vgprs, agprs, sgprs));
            }
        }
        let mut ir = String::new();
        for (index, (Launch { workgroup_size: size, lds_bytes, .. }, vgprs, agprs, sgprs)) in cases.iter().enumerate() {
            let accumulators = if *agprs > 0 { format!(",~{{a{}}}", agprs - 1) } else { String::new() };
            let clobbers = format!("~{{v{}}},~{{s{}}}{accumulators}", vgprs - 1, sgprs - 1);
            let attributes =
                format!(r#""amdgpu-flat-work-group-size"="{size},{size}" "amdgpu-lds-size"="{lds_bytes}""#);
            let body = format!(r#"call void asm sideeffect "", "{clobbers}"()"#);
            writeln!(ir, "define amdgpu_kernel void @k{index}() {attributes} {{\n{body}\nret void\n}}").unwrap();
        }
        let expected = figures(&llc(target, &[], ir.as_bytes()), "; Occupancy:");
        assert_eq!(expected.len(), cases.len());
        for (case @ (launch, vgprs, agprs, sgprs), expected) in cases.into_iter().zip(expected) {
            let mut used = FileCounts::default();
            (used[FileId::VGPR.index()], used[FileId::AGPR.index()], used[FileId::SGPR.index()]) =
                (vgprs, agprs, sgprs);
            assert_eq!(target.occupancy(&launch, used), expected, "{} wave{}: {case:?}", target.name, target.wave_size);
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
    axes.iter().fold(vec![String::new()], combine)
}

/// `llc` warns of the clobbered registers that are reserved. So a clobber of the last register within our budget
/// and of the first beyond it shows where its budget ends.
#[test]
#[ignore = "needs LLVM 22"]
fn budgets_are_those_of_llc() {
    for target in AMD_TARGETS {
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
            assert_eq!(copy.first + u16::from(copy.count), end - end % u16::from(copy.count), "{}", sets[index]);
        }
        let flags = [format!("-mcpu={}", target.name), format!("-mattr=+wavefrontsize{}", target.wave_size)];
        let flags = ["-mtriple=amdgcn-amd-amdhsa", &flags[0], &flags[1]];
        let (_, warnings) = Tools::default().run(Tool::Llc, flags, ir.as_bytes()).unwrap();
        let reserved: Vec<_> =
            warnings.lines().filter_map(|line| Some(line.split_once("reserved registers: ")?.1)).collect();
        assert_eq!(reserved.len(), sets.len());
        for ((reserved, expected), attributes) in reserved.into_iter().zip(expected).zip(&sets) {
            assert_eq!(reserved, expected, "{} wave{}: {attributes}", target.name, target.wave_size);
        }
    }
}
