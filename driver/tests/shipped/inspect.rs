//! What `inspect` says of kernels, and of two builds.

use std::fmt::Write;

use gpu_formats::containers::testing::{code_object, wheel};
use serde_json::json;

use crate::folder::{Folder, assert_has, each, kernel_with};

/// What a kernel for gfx950 states.
#[derive(Clone, Copy)]
struct Needs {
    vgprs: u32,
    sgprs: u32,
    lds: u32,
    workgroup: u32,
    spills: u32,
}

const SMALL: Needs = Needs { vgprs: 13, sgprs: 20, lds: 0, workgroup: 256, spills: 0 };

impl Needs {
    fn assembly(self, name: &str) -> String {
        let Self { vgprs, sgprs, lds, workgroup, spills } = self;
        let (scratch, total_sgprs) = (4 * spills, sgprs + 6);
        let directives = format!(
            ".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr {sgprs}\n.amdhsa_group_segment_fixed_size {lds}\n\
             .amdhsa_private_segment_fixed_size {scratch}"
        );
        kernel_with(name, "gfx950", "", &directives)
            + &format!(
                ".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:\n  - {{.name: {name}, .symbol: {name}.kd, \
                 .kernarg_segment_size: 0, .kernarg_segment_align: 4, .group_segment_fixed_size: {lds}, \
                 .private_segment_fixed_size: {scratch}, .wavefront_size: 64, .sgpr_count: {total_sgprs}, \
                 .vgpr_count: {vgprs}, .agpr_count: 0, .max_flat_workgroup_size: {workgroup}, \
                 .vgpr_spill_count: {spills}, .sgpr_spill_count: 0}}\n...\n.end_amdgpu_metadata\n"
            )
    }

    fn object(self, name: &str) -> Vec<u8> {
        code_object(&self.assembly(name), "gfx950")
    }
}

#[test]
fn each_limit_on_occupancy_is_named_alike_for_assembly_and_its_code_object() {
    let cases = [
        (SMALL, 8, json!([])),
        (Needs { vgprs: 129, ..SMALL }, 3, json!(["vgprs"])),
        (Needs { sgprs: 94, ..SMALL }, 8, json!([])),
        (Needs { sgprs: 95, ..SMALL }, 7, json!(["sgprs"])),
        (Needs { lds: 65536, ..SMALL }, 2, json!(["lds"])),
        (Needs { lds: 65536, vgprs: 256, ..SMALL }, 2, json!(["vgprs", "lds"])),
        (Needs { workgroup: 768, ..SMALL }, 6, json!(["workgroup-size"])),
    ];
    let folder = Folder::new();
    for (needs, occupancy, limits) in cases {
        let json =
            folder.write("k.s", needs.assembly("k")).write("k.co", needs.object("k")).json(0, "inspect k.s k.co");
        let kernel = &json["files"][0]["kernels"][0];
        assert_eq!(kernel, &json["files"][1]["kernels"][0]);
        assert_eq!((&kernel["occupancy"], &kernel["limited_by"]), (&json!(occupancy), &limits));
        assert_eq!((&kernel["vgprs"], &kernel["lds_bytes"]), (&json!(needs.vgprs), &json!(needs.lds)));
    }
}

#[test]
fn the_table_has_a_row_for_each_kernel_and_a_dash_for_what_is_not_stated() {
    let folder = Folder::new();
    folder.write("a.co", Needs { vgprs: 200, spills: 3, ..SMALL }.object("_Z1fPf"));
    folder.write("b.s", kernel_with("bare", "gfx1201", "", ".amdhsa_next_free_vgpr 97\n.amdhsa_next_free_sgpr 1"));
    let text = folder.run(0, "inspect a.co b.s").output;
    let rows: Vec<_> = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(rows[2], "200 0 26 3 0 12 0 64 256 2/8 VGPRs f(float*)");
    assert_eq!(rows[6], "104 0 - - - 0 0 32 - 12/16 VGPRs bare");
    assert_eq!(rows.last().unwrap(), "summary: 2 kernels in 2 files, 1 with spills");
}

#[test]
fn the_descriptor_decides_where_the_metadata_is_stale() {
    let stale = Needs { vgprs: 200, ..SMALL }.assembly("k").replace(".vgpr_count: 200", ".vgpr_count: 24");
    assert_eq!(Folder::new().write("k.s", stale).json(0, "inspect k.s")["files"][0]["kernels"][0]["occupancy"], 2);
}

#[test]
fn the_lds_that_triton_adds_at_launch_counts_in_a_cache_and_in_a_wheel() {
    let (code, launch) = (SMALL.object("k"), br#"{"name": "k", "shared": 65536, "num_warps": 4}"#);
    let folder = Folder::new();
    folder.write("cache/A1/k.hsaco", &code).write("cache/A1/k.json", launch);
    folder.write("cache/B2/k.hsaco", &code).write("cache/B2/k.json", "[]");
    folder.write("k.whl", wheel(&[("k.hsaco", &code), ("k.json", launch)]));
    let json = folder.json(0, "inspect cache k.whl");
    assert_eq!(each(&json["files"], "/kernels/0/launch_lds_bytes"), ["65536", "null", "65536"]);
    assert_eq!(each(&json["files"], "/kernels/0/occupancy"), ["2", "8", "2"]);
    let cut_short = folder.write("cache/A1/k.json", &launch[..20]).run(0, "inspect cache");
    assert_has(&cut_short.errors, &["warning: cache/A1/k.hsaco: the LDS at launch is left out"]);
}

#[test]
fn only_lost_occupancy_and_new_spills_fail_against_an_old_build() {
    let spilling = Needs { spills: 2, ..SMALL };
    let cases = [
        (SMALL, SMALL, 0, "0 changed, 1 unchanged"),
        (SMALL, Needs { vgprs: 64, ..SMALL }, 0, "VGPRs 13 -> 64"),
        (SMALL, Needs { vgprs: 65, ..SMALL }, 1, "occupancy 8/8 -> 7/8, limited by VGPRs"),
        (Needs { vgprs: 65, ..SMALL }, SMALL, 0, "occupancy 7/8 -> 8/8"),
        (SMALL, spilling, 1, "began to spill: `k` (gfx950) in new.co"),
        (spilling, Needs { spills: 9, ..SMALL }, 0, "VGPR spills 2 -> 9"),
    ];
    let folder = Folder::new();
    for (old, new, status, said) in cases {
        folder.write("old.co", old.object("k")).write("new.co", new.object("k"));
        assert_has(&folder.run(status, "inspect new.co --against old.co").output, &[said]);
        assert_eq!(folder.json(status, "inspect new.co --against old.co")["regressions"], status);
    }
    let renamed = folder.write("new.co", SMALL.object("other")).run(0, "inspect new.co --against old.co");
    assert_has(&(renamed.output + &renamed.errors), &["removed: `k`", "added: `other`", "none was compared"]);
    folder.run(2, "inspect new.co --against missing.co");
}

#[test]
fn kernels_of_one_name_are_paired_by_their_paths_and_else_so_that_a_new_order_is_no_regression() {
    let [small, large, larger] = [13, 200, 208].map(|vgprs| Needs { vgprs, ..SMALL }.object("k"));
    let folder = Folder::new();
    folder.write("old/a/k.co", &small).write("old/b/k.co", &large);
    folder.write("swapped/a/k.co", &large).write("swapped/b/k.co", &small);
    let json = folder.json(1, "inspect swapped --against old");
    assert_eq!(each(&json["against"]["changed"], "/lost_occupancy"), ["true", "false"]);
    folder.write("hashed/x/k.co", &larger).write("hashed/y/k.co", &small);
    assert_eq!(
        each(&folder.json(0, "inspect hashed --against old")["against"]["changed"], "/old/file"),
        ["old/b/k.co"]
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_figure_is_that_of_llcs_remarks() {
    let folder = Folder::new();
    let machines =
        ["gfx90a", "gfx950", "gfx1030 -mattr=+wavefrontsize64", "gfx1151", "gfx1201 -mattr=+cumode", "gfx1250"];
    for machine in machines {
        let agprs = if machine.starts_with("gfx9") { ",~{a40}" } else { "" };
        // LLVM does not count LDS in granules, so these sizes are whole ones on every target.
        let launches = [(64, 0, ""), (256, 40960, ""), (768, 0, ""), (256, 0, r#""amdgpu-waves-per-eu"="1,3""#)];
        let mut module = String::new();
        for (index, (size, lds, attribute)) in launches.into_iter().enumerate() {
            writeln!(module, "@lds{index} = internal addrspace(3) global [{lds} x i8] poison").unwrap();
            let operand = if lds > 0 { format!("ptr addrspace(3) @lds{index}") } else { "i32 0".to_owned() };
            for (vgpr, sgpr, more) in
                [(3, 9, ""), (63, 93, ""), (64, 94, ""), (20, 99, ""), (96, 9, agprs), (120, 9, "")]
            {
                writeln!(
                    module,
                    "define amdgpu_kernel void @k{index}_{vgpr}(i32 %i) \"amdgpu-flat-work-group-size\"=\"{size},{size}\" {attribute} {{\n\
                     %frame = alloca [{vgpr} x i32], addrspace(5)\n\
                     call void asm sideeffect \"\", \"v,v,~{{v{vgpr}}},~{{s{sgpr}}}{more}\"({operand}, ptr addrspace(5) %frame)\n\
                     ret void\n}}"
                )
                .unwrap();
            }
        }
        let llc = format!("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu={machine} k.ll");
        let remarks = folder
            .write("k.ll", module)
            .tool(&format!("{llc} -filetype=obj -o k.o -pass-remarks-analysis=kernel-resource-usage"));
        folder.tool(&format!("{llc} -o k.s"));
        let json = folder.json(0, "inspect k.o k.s");
        assert_eq!(json["files"][0]["kernels"], json["files"][1]["kernels"], "{machine}");
        let figures = [
            ("Function Name:", "/name"),
            ("TotalSGPRs:", "/sgprs"),
            ("ScratchSize [bytes/lane]:", "/scratch_bytes"),
            ("Occupancy [waves/SIMD]:", "/occupancy"),
            ("VGPRs Spill:", "/vgpr_spills"),
            ("LDS Size [bytes/block]:", "/lds_bytes"),
        ];
        for (label, pointer) in figures {
            let theirs: Vec<_> = remarks.lines().filter_map(|line| Some(line.split_once(label)?.1.trim())).collect();
            assert_eq!(theirs.len(), 24);
            assert_eq!(each(&json["files"][0]["kernels"], pointer), theirs, "{machine}: {label}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn assembly_takes_its_symbols_from_the_command_line() {
    let folder = Folder::new();
    folder.write("k.s", kernel_with("k", "gfx950", "", ".amdhsa_next_free_vgpr 2*TILE\n.amdhsa_next_free_sgpr 8"));
    let mut command = folder.command("inspect k.s --defsym TILE=64");
    let ran = command.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
    assert_has(&String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()), &["4/8"]);
}
