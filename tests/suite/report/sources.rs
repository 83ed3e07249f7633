//! Source lines, links and counts of spills, on kernels that go through `llc`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use gpu_passes::files::{self, Input};

use super::{between, options, page, rows, sample, table, without_markup};

/// The IR of the HIP source at `path`, with debug information.
pub fn hip(path: &Path, target: &str) -> Input {
    let mut clang = Command::new("clang-22");
    clang.args([
        "-x",
        "hip",
        "--cuda-device-only",
        "-nogpulib",
        "-nogpuinc",
        "-O3",
        "-g",
        "-S",
        "-emit-llvm",
        "-o",
        "-",
    ]);
    let output = clang.arg(format!("--offload-arch={target}")).arg(path).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Input::new("s.ll", output.stdout)
}

pub fn spilling(target: &str) -> Input {
    hip(sample("cases/report/spill-lines.hip").name.as_ref(), target)
}

#[test]
#[ignore = "needs clang and llc"]
fn the_peak_its_values_and_each_spill_have_their_source_lines() {
    let page = page(&spilling("gfx950"), &options("gfx950"));
    let verdict = without_markup(between(&page, "<p class=\"verdict\">", "</p>").next().unwrap());
    assert!(verdict.contains("registers, at spill-lines.hip:1"), "{verdict}");
    assert!(verdict.contains("A workgroup bound of 512 would allow 256, which should end the spills"), "{verdict}");

    let holders: Vec<_> = between(&page, "<li>", "</li>").map(without_markup).collect();
    let has = |start: &str, quoted: &str| holders.iter().any(|it| it.starts_with(start) && it.contains(quoted));
    assert!(
        has("64 registers written at spill-lines.hip:10, next read at spill-lines.hip:20", "bias[i] ="),
        "{holders:#?}"
    );
    assert!(has("64 registers written at spill-lines.hip:16", "acc[i] +="), "{holders:#?}");

    let spill_code: Vec<_> =
        rows(&page).into_iter().filter(|row| row.contains("\"spill\"") || row.contains("\"reload\"")).collect();
    assert!(!spill_code.is_empty());
    assert!(spill_code.iter().all(|row| row.contains("<code>scratch_") && row.contains("<cite>spill-lines.hip:")));
    let lines = table(&page, "Demand by source line");
    let demand = |line: &str| lines.iter().find(|cells| cells[0].ends_with(line)).unwrap()[1].parse::<u32>().unwrap();
    assert!(demand(":16") > 128, "{lines:?}");
}

#[test]
#[ignore = "needs clang and llc"]
fn a_source_that_was_edited_since_is_cited_but_not_quoted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("k.hip");
    let source = "__attribute__((global)) void scale(float *x) {\n  x[1] *= x[0]; // <b>first</b>\n}\n";
    std::fs::write(&path, source).unwrap();
    let input = hip(&path, "gfx1201");
    let quoted = page(&input, &options("gfx1201"));
    assert!(quoted.contains("x[1] *= x[0]; // &lt;b&gt;first") && quoted.contains(">scale(float*)</a>"), "{quoted}");
    std::fs::write(&path, source.replace("first", "other")).unwrap();
    let cited = page(&input, &options("gfx1201"));
    assert!(cited.contains("k.hip:2") && !cited.contains("x[1] *="));
}

#[test]
#[ignore = "needs clang and llc"]
fn a_link_that_is_no_guess_leads_to_the_instruction_that_writes_the_value() {
    for target in ["gfx950", "gfx1201"] {
        let page = page(&spilling(target), &options(target));
        let rows: Vec<_> = rows(&page).into_iter().map(without_markup).collect();
        let values = table(&page, "live at the VGPR");
        // Each of the 16 elements of `bias` takes four registers, and has a load of its own.
        let bias = values.iter().filter(|cells| cells[1] == "4" && cells[3].contains("hip:10 "));
        let row = |cell: &str| cell.split(' ').next().unwrap().parse::<usize>().unwrap();
        let loads: BTreeSet<_> = bias.clone().map(|cells| row(&cells[3])).collect();
        assert_eq!(loads.len(), 16, "{values:?}");
        assert!(loads.iter().all(|&row| rows[row].contains("flat_load")), "{values:?}");
        // Nothing is spilled on gfx1201, so what reads an element names a register that its load wrote.
        for cells in bias.filter(|_| target == "gfx1201") {
            let first: u32 = between(&rows[row(&cells[3])], "v[", ":").next().unwrap().parse().unwrap();
            let mut words = rows[row(&cells[2])].split([' ', ',']);
            assert!(words.any(|word| (first..first + 4).any(|it| word == format!("v{it}"))), "{cells:?}");
        }

        let exact =
            values.iter().filter_map(|cells| cells[3].split_once(' ')?.0.parse::<usize>().ok().zip(Some(&cells[3])));
        assert!(exact.clone().count() * 10 >= values.len() * 9, "{values:?}");
        for (row, written) in exact.filter(|(_, written)| written.contains("hip:16 ")) {
            assert!(rows[row].contains("fma") || rows[row].contains("_load"), "{written}: {}", rows[row]);
        }
    }
}

#[test]
#[ignore = "needs clang and llc"]
fn spills_to_scratch_and_to_lanes_are_counted_apart_and_as_the_summary_counts_them() {
    let scalars: String = (0..120).map(|it| format!("  %s{it} = load volatile i32, ptr addrspace(4) %p\n")).collect();
    let uses: String = (0..120).map(|it| format!("  call void asm sideeffect \"; $0\", \"s\"(i32 %s{it})\n")).collect();
    let lanes = Input::new(
        "k.ll",
        format!("define amdgpu_kernel void @k(ptr addrspace(4) %p) {{\n{scalars}{uses}  ret void\n}}\n"),
    );
    for (input, class) in [(spilling("gfx950"), "spill"), (lanes, "lane")] {
        let compiled = files::compile(std::slice::from_ref(&input), &options("gfx950")).unwrap();
        let kernel = compiled.statistics.functions[0].kernel.unwrap();
        let page = page(&input, &options("gfx950"));
        let overview = &table(&page, "class=\"overview\"")[0];
        assert_eq!([&overview[5], &overview[7]], [&kernel.vgpr_spills.to_string(), &kernel.sgpr_spills.to_string()]);

        let marked = rows(&page).into_iter().filter(|row| row.contains(&format!("class=\"{class}\"")));
        let width = |row: &str| match between(row, "scratch_store_dwordx", " ").next() {
            Some(count) => count.parse().unwrap(),
            None => u32::from(!row.contains("v_readlane")),
        };
        let stored: u32 = marked.map(width).sum();
        assert!(stored > 0 && stored == kernel.vgpr_spills + kernel.sgpr_spills, "{stored} {kernel:?}");
    }
}

#[test]
#[ignore = "needs clang and llc"]
fn waves_that_the_launch_rules_out_are_named_with_the_cause() {
    for (waves, cause) in [(2, "up to 1024 work-items cap it at 128 registers"), (9, "this processor holds 8 at most")]
    {
        let mut options = options("gfx950");
        options.allocation.waves = Some(waves);
        let warnings = files::compile(&[spilling("gfx950")], &options).unwrap().statistics.warnings;
        assert!(matches!(&warnings[..], [warning] if warning.contains(cause)), "{warnings:?}");
    }
}
