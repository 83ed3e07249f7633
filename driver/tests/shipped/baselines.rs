//! What a baseline accepts.

use std::fs;

use gpu_formats::containers::testing::{bundle, code_object, host_object, row, wheel};

use crate::folder::{Folder, HAZARD, WARNING, assert_has, each, kernel, object, places};

/// A folder with `build/k.co`, which has one hazard, and its baseline.
fn with_baseline() -> Folder {
    let folder = Folder::new();
    let printed =
        folder.write("build/k.co", object("gfx950", HAZARD)).run(0, "check build --write-baseline known.json");
    assert_has(&printed.output, &["wrote 1 finding to known.json"]);
    folder
}

#[test]
fn a_known_finding_stays_known_when_its_address_and_offsets_move_and_the_file_is_renamed() {
    let folder = with_baseline();
    let moved = object("gfx950", "v_nop\nv_nop\nds_read_b32 v1, v0 offset:64\nv_nop\nv_not_b32 v3, v1\n");
    folder.write("build/k.co", &moved).write("dist/k-2.0.whl", wheel(&[("k/k.co", &moved)]));
    for path in ["build", "./build/k.co", "dist"] {
        let json = folder.json(0, &format!("check {path} --baseline known.json"));
        assert_eq!(each(&json["files"][0]["accepted"], "/verdict"), ["known"]);
    }
    let before = fs::read(folder.path("known.json")).unwrap();
    folder.run(0, "check build --write-baseline known.json");
    assert_eq!(fs::read(folder.path("known.json")).unwrap(), before);
}

#[test]
fn a_finding_of_the_same_shape_is_new_if_it_is_one_more_or_elsewhere() {
    let folder = with_baseline();
    let cases = [
        object("gfx950", &HAZARD.repeat(2)),
        object("gfx950", "ds_read_b32 v2, v0\nv_not_b32 v3, v2\n"),
        object("gfx942", HAZARD),
        code_object(&kernel("other", "gfx950", HAZARD), "gfx950"),
    ];
    for code in cases {
        assert_eq!(
            folder.write("build/k.co", code).json(1, "check build --baseline known.json")["summary"]["errors"],
            1
        );
    }
    folder.write("build/k.co", object("gfx950", HAZARD)).write("build/a-copy.co", object("gfx950", HAZARD));
    let json = folder.json(1, "check build --baseline known.json");
    assert_eq!(places(&json["files"]), ["build/a-copy.co", "build/k.co"]);
    assert_eq!(each(&json["files"], "/clean"), ["false", "true"]);
}

#[test]
fn a_library_may_gain_a_bundle_in_front_of_a_known_one() {
    let [clean, known] = ["", WARNING].map(|body| bundle(&[("gfx950", &object("gfx950", body))]));
    let library = |bundles: &[&[u8]]| host_object(&[(".hip_fatbin", &row(bundles, 8))]);
    let folder = Folder::new();
    folder.write("lib.so", library(&[&known])).run(0, "check lib.so --write-baseline known.json");
    folder.write("lib.so", library(&[&clean, &known])).run(0, "check lib.so --baseline known.json --deny warnings");
    folder.write("lib.so", library(&[&known, &known])).run(1, "check lib.so --baseline known.json --deny warnings");
}

#[test]
fn a_finding_that_was_cured_is_counted_as_gone() {
    let folder = with_baseline();
    let text = folder.write("build/k.co", object("gfx950", "")).run(0, "check build --baseline known.json").output;
    assert_has(&text, &["1 finding of the baseline did not occur"]);
}

/// Users commit these files, so this text must always be read.
#[test]
fn version_1_is_read_as_people_save_it_and_other_files_are_refused_by_their_cause() {
    const STORED: &str = r#"{"format": "gpu-passes baseline", "version": 1, "files": [
        {"file": "k.co", "place": [], "findings": [
            {"target": "gfx950", "function": "k", "kind": "hazard", "severity": "error",
             "instruction": "v_not_b32_e32 v3 v1", "causes": ["ds_read_b32 v1 v0"], "count": 1}]}]}"#;
    let folder = Folder::new();
    folder.write("k.co", object("gfx950", HAZARD));
    folder.write("b", format!("\u{feff}{}\r\n", STORED.replace('\n', "\r\n"))).run(0, "check k.co --baseline b");
    let cases = [
        (STORED.replace("\"version\": 1", "\"version\": 2"), "b: this baseline has version 2"),
        (STORED.replace("\"count\": 1", "\"count\": -1"), "b:4: this is no baseline"),
        ("{\"files\": []}".to_owned(), "--write-baseline"),
    ];
    for (text, complaint) in cases {
        assert_has(&folder.write("b", text).run(2, "check k.co --baseline b").errors, &[complaint]);
    }
}

#[test]
fn writing_a_baseline_destroys_neither_another_file_nor_a_whole_baseline() {
    let folder = with_baseline();
    let before = ["known.json", "build/k.co"].map(|name| fs::read(folder.path(name)).unwrap());
    assert_has(&folder.run(2, "check build --write-baseline build/k.co").errors, &["does not replace it"]);
    folder.write("build/damaged.hsaco", "");
    assert_has(&folder.run(2, "check build --write-baseline known.json").errors, &["not written"]);
    assert_eq!(["known.json", "build/k.co"].map(|name| fs::read(folder.path(name)).unwrap()), before);
}
