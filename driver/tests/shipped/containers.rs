//! Which code is found in containers and folders, and what damage and limits do.

use std::os::unix::fs::symlink;

use gpu_formats::containers::testing::Compression::{Zlib, Zstd};
use gpu_formats::containers::testing::{archive, bundle, compressed, host_object, offload_binary, row, wheel};
use gpu_passes::files::{Gate, Options, Search, check_paths};

use crate::folder::{Folder, HAZARD, assert_has, each, gfx906_object, kernel, object, places};

const ID: &str = "hipv4-amdgcn-amd-amdhsa--";

fn library(bundles: &[&[u8]]) -> Vec<u8> {
    host_object(&[(".text", b"\xc3"), (".hip_fatbin", &row(bundles, 4096))])
}

fn two_targets() -> Vec<u8> {
    bundle(&[("gfx906", &gfx906_object()), ("gfx950", &object("gfx950", HAZARD))])
}

#[test]
fn code_is_found_at_every_level_with_its_place_and_other_processors_are_skipped_by_name() {
    let plain = two_targets();
    let lib = library(&[&plain, &compressed(&bundle(&[("gfx1201", &object("gfx1201", ""))]), 3, Zstd)]);
    let openmp = host_object(&[(".llvm.offloading", &offload_binary("gfx942", &object("gfx942", "")))]);
    let members = archive(&[("plain.o", &host_object(&[])), ("odd.txt", b"odd"), ("omp.o", &openmp)]);
    let folder = Folder::new();
    folder.write("dist/k.whl", wheel(&[("k/__init__.py", b""), ("k/lib.so", &lib), ("k/lib.a", &members)]));
    folder.write("dist/sub/k.hipfb", &plain).write("dist/notes.txt", "s_endpgm");

    let json = folder.json(1, "check dist");
    let expected = [
        format!("dist/k.whl!k/lib.so!.hip_fatbin!bundle#1!{ID}gfx950"),
        format!("dist/k.whl!k/lib.so!.hip_fatbin!bundle#2!{ID}gfx1201"),
        "dist/k.whl!k/lib.a!omp.o!.llvm.offloading!bundle#1!gfx942".to_owned(),
        format!("dist/sub/k.hipfb!bundle#1!{ID}gfx950"),
    ];
    assert_eq!(places(&json["files"]), expected);
    assert_eq!(each(&json["files"], "/target"), ["gfx950", "gfx1201", "gfx942", "gfx950"]);
    assert_eq!(each(&json["files"], "/instructions"), ["3", "1", "1", "3"]);
    assert_eq!(each(&json["files"], "/findings/0/kind"), ["hazard", "", "", "hazard"]);
    assert_eq!(each(&json["skipped"], "/target"), ["gfx906", "gfx906"]);
    assert_has(&folder.run(1, "check dist").output, &["skipped 2, since the processor is not supported: gfx906"]);
}

#[test]
fn compressed_bundles_of_every_version_and_method_can_follow_each_other_without_a_gap() {
    let plain = two_targets();
    let all: Vec<_> =
        (1..=3).flat_map(|version| [Zlib, Zstd].map(|method| compressed(&plain, version, method))).collect();
    let folder = Folder::new();
    for align in [1, 4096] {
        let section = row(&all.iter().chain([&plain]).map(Vec::as_slice).collect::<Vec<_>>(), align);
        let json = folder.write("lib.so", host_object(&[(".hip_fatbin", &section)])).json(1, "check lib.so");
        assert_eq!(each(&json["files"], "/findings/0/kind"), ["hazard"; 7]);
        assert_eq!(json["errors"], serde_json::json!([]));
    }
}

#[test]
fn what_is_too_large_for_memory_goes_through_a_temporary_file() {
    let padded = [object("gfx950", HAZARD), vec![0; 5 << 20]].concat();
    let folder = Folder::new();
    folder.write("k.whl", wheel(&[("k.co", &padded)]));
    assert_eq!(each(&folder.json(1, "check k.whl")["files"], "/instructions"), ["3"]);
    let without_room = folder.command("check k.whl").env("TMPDIR", "/nowhere").output().unwrap();
    assert_eq!(without_room.status.code(), Some(2));
    assert_has(&String::from_utf8_lossy(&without_room.stderr), &["k.whl!k.co", "TMPDIR"]);
}

#[test]
fn targets_select_the_code_that_they_could_load() {
    let ids = ["gfx90a:xnack-", "gfx90a:xnack+", "gfx942", "gfx9-4-generic", "gfx1100", "gfx11-generic"];
    let objects = ids.map(|id| object(id, ""));
    let entries: Vec<_> = ids.into_iter().zip(objects.iter().map(Vec::as_slice)).collect();
    let folder = Folder::new();
    folder.write("lib.so", library(&[&bundle(&entries)]));
    let cases: [(&str, &[&str]); 6] = [
        ("-t gfx90a", &["gfx90a:xnack-", "gfx90a:xnack+"]),
        ("-t GFX90A:xnack+", &["gfx90a:xnack+"]),
        ("-t gfx942:sramecc+:xnack-", &["gfx942", "gfx9-4-generic"]),
        ("-t gfx1151", &["gfx11-generic"]),
        ("-t gfx11-generic", &["gfx11-generic"]),
        ("-t gfx950,gfx1100 -t gfx90a:xnack-", &["gfx90a:xnack-", "gfx9-4-generic", "gfx1100", "gfx11-generic"]),
    ];
    for (selection, expected) in cases {
        let json = folder.json(0, &format!("check lib.so {selection}"));
        assert_eq!(each(&json["files"], "/target_id"), expected, "{selection}");
        assert_eq!(json["summary"]["skipped"], ids.len() - expected.len());
    }
    assert_has(&folder.run(2, "check lib.so -t gfx1201").errors, &["nothing was checked", "gfx90a:xnack+"]);
    assert_has(&folder.run(2, "check lib.so -t gfx942,gfx9000").errors, &["`gfx9000`: unknown target"]);
}

#[test]
fn a_setting_that_the_code_leaves_open_is_taken_from_the_target() {
    let clause = "global_load_dword v4, v[0:1], off\nglobal_load_dword v0, v[2:3], off\ns_waitcnt vmcnt(0)\n";
    let folder = Folder::new();
    folder.write("k.co", object("gfx942", clause));
    folder.run(1, "check k.co --deny warnings -t gfx942");
    folder.run(0, "check k.co --deny warnings -t gfx942:xnack-");
}

#[test]
fn it_is_an_error_only_if_nothing_at_all_was_checked() {
    let folder = Folder::new();
    folder.write("old.so", library(&[&bundle(&[("gfx906", &gfx906_object())])])).write("cpu.so", host_object(&[]));
    folder.write("k.co", object("gfx950", "")).write("empty/readme", "").write("k.tar.gz", b"\x1f\x8b\x08\0");
    let json = folder.json(2, "check old.so");
    assert_eq!((each(&json["skipped"], "/target"), &json["clean"]), (vec!["gfx906".into()], &false.into()));
    assert_has(&folder.run(2, "check cpu.so").errors, &["cpu.so: nothing was checked: there is no GPU code"]);
    assert_has(&folder.run(2, "check empty").errors, &["empty: nothing was checked"]);
    assert_has(&folder.run(2, "check k.tar.gz").errors, &["unpack it first"]);
    assert_has(&folder.run(0, "check old.so cpu.so k.co").errors, &["warning: cpu.so: there is no GPU code"]);
}

#[test]
fn a_damaged_member_is_reported_and_the_rest_go_on() {
    let (good, code) = (two_targets(), object("gfx950", HAZARD));
    let flipped = |mut bytes: Vec<u8>, at: usize| {
        bytes[at] ^= 0x40;
        bytes
    };
    let packed = compressed(&good, 3, Zstd);
    let cases = [
        ("decompress", flipped(packed.clone(), 32)),
        ("hash", flipped(packed.clone(), 24)),
        ("that it states", flipped(packed.clone(), 16)),
        ("version 67", flipped(packed.clone(), 4)),
        ("entries", flipped(good.clone(), 31)),
        ("a table is wrong", flipped(bundle(&[("gfx950", &code)]), 32 + 24 + 30 + 5)),
        ("does not start as a code object", bundle(&[("gfx950", b"rubbish")])),
        ("damaged", bundle(&[("gfx950", &code[..200])])),
        ("belong to no offload bundle", b"rubbish".to_vec()),
    ];
    let folder = Folder::new();
    for (complaint, damaged) in cases {
        let json = folder.write("lib.so", library(&[&good, &damaged, &good])).json(2, "check lib.so");
        assert_eq!(each(&json["files"], "/findings/0/kind"), ["hazard"; 2], "{complaint}");
        let [error] = &each(&json["errors"], "")[..] else { panic!("{complaint}: {}", json["errors"]) };
        assert_has(error, &["lib.so!.hip_fatbin", complaint]);
    }

    let mut overstated = packed.clone();
    overstated[8..16].copy_from_slice(&(4096 + good.len() as u64).to_le_bytes());
    assert_eq!(folder.write("lib.so", library(&[&overstated, &good])).json(1, "check lib.so")["summary"]["checked"], 2);

    let lib = library(&[&good]);
    let zipped = flipped(wheel(&[("a.co", &code), ("b.hsaco", b"gone"), ("c.so", &lib[..300]), ("d.co", &code)]), 100);
    let cut = archive(&[("a.o", &lib), ("b.o", &lib)]);
    folder.write("all/k.whl", &zipped).write("all/cut.whl", &zipped[..500]).write("all/cut.a", &cut[..cut.len() - 9]);
    let json = folder.write("all/empty.co", "").write("all/story.co", "define flow").json(2, "check all");
    assert_eq!(places(&json["files"]), [&format!("all/cut.a!a.o!.hip_fatbin!bundle#1!{ID}gfx950"), "all/k.whl!d.co"]);
    let blamed: Vec<_> = each(&json["errors"], "").iter().map(|it| it.split(':').next().unwrap().to_owned()).collect();
    assert_eq!(
        blamed,
        ["all/cut.a!b.o", "all/cut.whl", "all/empty.co", "all/k.whl!a.co", "all/k.whl!b.hsaco", "all/k.whl!c.so"]
    );
}

#[test]
fn what_is_past_a_limit_is_refused_by_its_stated_size() {
    let (folder, code) = (Folder::new(), object("gfx950", ""));
    let stating = |size: u64| {
        let mut bytes = compressed(&two_targets(), 3, Zstd);
        bytes[16..24].copy_from_slice(&size.to_le_bytes());
        bytes
    };
    assert_has(&folder.write("k", stating(1 << 40)).run(2, "check k").errors, &["the limit is 8 GiB"]);
    assert_has(&folder.write("k", stating(1 << 30)).run(2, "check k").errors, &["256 MiB and 500 times its size"]);

    let nested = |depth| (0..depth).fold(code.clone(), |inner, _| wheel(&[("inner", &inner)]));
    folder.write("k", nested(16)).run(0, "check k");
    assert_has(&folder.write("k", nested(17)).run(2, "check k").errors, &["nested 16 deep at most"]);
}

#[test]
fn entries_that_share_their_bytes_cannot_make_a_small_file_take_long() {
    const ENTRIES: usize = 2000;
    let code = [gfx906_object(), vec![0; 1 << 20]].concat();
    let mut bytes = b"__CLANG_OFFLOAD_BUNDLE__".to_vec();
    bytes.extend((ENTRIES as u64).to_le_bytes());
    let entry = [32 + 24 * ENTRIES, code.len(), 0].map(|number| (number as u64).to_le_bytes());
    bytes.extend(entry.as_flattened().repeat(ENTRIES).into_iter().chain(code));
    let json = Folder::new().write("k", bytes).json(2, "check k");
    assert_has(&each(&json["errors"], "")[0], &["the rest of it is not read"]);
    assert!(json["summary"]["skipped"].as_u64().unwrap() < 800);
}

#[test]
fn links_in_a_folder_lead_to_each_file_once_and_circles_end() {
    let folder = Folder::new();
    folder.write("lib/libk.so.1.0", object("gfx950", "")).write("outside/k.co", object("gfx942", ""));
    folder.write("beside.co", object("gfx90a", ""));
    let links = [
        ("libk.so.1.0", "lib/libk.so.1"),
        (".", "lib/here"),
        ("..", "lib/up"),
        ("self", "lib/self"),
        ("missing", "lib/dangling"),
        ("../outside", "lib/x"),
        ("../outside", "lib/y"),
        ("../lib", "outside/back"),
    ];
    links.into_iter().for_each(|(target, link)| symlink(target, folder.path(link)).unwrap());
    assert_eq!(places(&folder.json(0, "check lib")["files"]), ["lib/libk.so.1.0", "lib/x/k.co"]);
}

#[test]
fn a_folders_gpu_assembly_is_checked_but_not_the_copy_that_triton_keeps_of_a_code_object() {
    let folder = Folder::new();
    folder.write("src/A1/k.amdgcn", kernel("k", "gfx950", HAZARD)).write("src/A1/k.hsaco", object("gfx950", HAZARD));
    folder.write("src/A1/k.llir", "define void @k()").write("src/cpu.s", "ret\n");
    folder.write("src/named.S", kernel("k", "gfx942", "")).write("src/plain.s", "k:\ns_endpgm\n");
    let json = folder.json(1, "check src");
    assert_eq!(places(&json["files"]), ["src/A1/k.hsaco", "src/named.S"]);
    assert_eq!(places(&json["skipped"]), ["src/plain.s"]);
    assert_eq!(places(&folder.json(0, "check src -t gfx942")["files"]), ["src/named.S", "src/plain.s"]);
}

#[test]
fn a_container_can_come_on_standard_input() {
    let folder = Folder::new();
    folder.write("k.whl", wheel(&[("lib.so", &library(&[&two_targets()]))]));
    let ran = folder.command("check -").stdin(std::fs::File::open(folder.path("k.whl")).unwrap()).output().unwrap();
    assert_has(&String::from_utf8_lossy(&ran.stdout), &["<stdin>!lib.so", "<stdin>: 1 hazard"]);
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let folder = Folder::new();
    for index in 0..40 {
        let body = "v_nop\n".repeat(index * 37 % 11 * 100) + &HAZARD.repeat(index % 3);
        let code = if index % 13 == 5 { b"damaged".to_vec() } else { object("gfx950", &body) };
        folder
            .write(&format!("all/{index}.so"), library(&[&bundle(&[("gfx906", &gfx906_object()), ("gfx950", &code)])]));
    }
    for command in ["check all", "check all --format json", "check all --format sarif", "inspect all"] {
        let [one, many] = [1, 7].map(|jobs| folder.run(2, &format!("{command} --jobs {jobs}")));
        assert_eq!((one.output, one.errors), (many.output, many.errors));
    }
}

#[test]
fn ten_times_the_library_takes_no_more_memory() {
    let (folder, code) = (Folder::new(), object("gfx950", &("v_nop\n".repeat(500) + HAZARD)));
    let packed = compressed(&bundle(&[("gfx950", &code), ("gfx906", &gfx906_object())]), 3, Zlib);
    let peak = |bundles: usize| {
        folder.write("lib.so", library(&vec![&packed[..]; bundles]));
        let check = || {
            let summary =
                check_paths(&Search::of([folder.path("lib.so")]), &Gate::default(), &Options::default(), |_| Ok(()));
            assert_eq!(summary.unwrap().errors, bundles);
        };
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        one_thread.install(|| allocation_counter::measure(check).bytes_max)
    };
    let (_warm_up, small, large) = (peak(1), peak(8), peak(80));
    assert!(small > code.len() as u64 && large <= small + small / 50, "{small} and {large} bytes");
}
