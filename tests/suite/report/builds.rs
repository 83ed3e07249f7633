//! Finished code as the input, and two builds side by side.

use gpu_passes::files::{self, Against, Input, Options};

use super::sources::spilling;
use super::{demand, links, options, page, rows, sample, table};

fn compared(input: &Input, against: Against<'_>, options: &Options) -> String {
    let mut page = Vec::new();
    files::report_against(input, against, options, &mut page).unwrap();
    String::from_utf8(page).unwrap()
}

#[test]
fn assembly_shows_its_registers_in_use_and_what_its_waits_are_for() {
    let text =
        "k:\n v_mov_b32 v0, 0\n ds_read_b64 v[2:3], v0\n s_waitcnt lgkmcnt(0)\n ds_write_b64 v0, v[2:3]\n s_endpgm\n";
    let page = page(&Input::new("k.s", text), &options("gfx950"));
    assert_eq!(demand(&page), [1, 3, 3, 3, 0], "{page}");
    assert_eq!(links(rows(&page)[2]), [1]);
}

#[test]
fn a_code_object_has_the_figures_that_compile_printed() {
    let compiled = files::compile(&[sample("../examples/gemm.s")], &options("gfx950")).unwrap();
    let kernel = compiled.statistics.functions[0].kernel.unwrap();
    let page = page(&Input::new("gemm.hsaco", compiled.bytes), &Options::default());
    let overview = &table(&page, "class=\"overview\"")[0];
    assert_eq!(overview[1..3], [kernel.vgprs.to_string(), format!("{} waves", kernel.occupancy)]);
    assert!(page.contains("v_mfma") && page.contains("loop of depth 1") && !page.contains("not analysed"), "{page}");
}

#[test]
fn two_builds_are_paired_by_function() {
    let function =
        |name: &str, last: u32| format!(".type {name},@function\n{name}:\n v_mov_b32 v{last}, 0\n s_endpgm\n");
    let new = Input::new("new.s", function("both", 70) + &function("added", 1));
    let old = Input::new("old.s", function("removed", 1) + &function("both", 3));
    let page = compared(&new, Against::Input(&old), &options("gfx950"));
    let lines: Vec<_> = table(&page, "class=\"overview\"").iter().map(|cells| cells[..4].join(" ")).collect();
    assert_eq!(
        lines,
        ["both new.s 71 7 waves", "both old.s 4 8 waves", "added new.s 2 8 waves", "removed old.s 2 8 waves"]
    );
}

#[test]
#[ignore = "needs clang and llc"]
fn our_build_stands_beside_llvms_and_beside_its_own_code_object() {
    let (input, options) = (spilling("gfx950"), options("gfx950"));
    let page = compared(&input, Against::Llvm, &options);
    let overview = table(&page, "class=\"overview\"");
    assert_eq!([&overview[0][1], &overview[1][1]], ["s.ll", "LLVM"]);
    assert!(overview[1][6].parse::<u32>().unwrap() > 0 && !page.contains("not analysed"), "{overview:?}");

    let object = Input::new("s.hsaco", files::compile(std::slice::from_ref(&input), &options).unwrap().bytes);
    let page = compared(&object, Against::Input(&input), &options);
    let overview = table(&page, "class=\"overview\"");
    for column in [2, 3, 6, 7, 8, 9, 10] {
        assert_eq!(overview[0][column], overview[1][column], "{overview:?}");
    }
    assert!(rows(&page).iter().any(|row| row.contains("\"spill\"") && row.contains("spill-lines.hip:")));
}
