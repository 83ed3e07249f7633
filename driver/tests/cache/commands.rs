//! `gpu-passes cache`.

use crate::{Shell, assert_has};

pub const GEMM: &str = r#"--device gfx1100/48/32 --name gemm --problem '{"m":96,"n":1}'"#;
const FLAT: &str = r#"[[{"name":"gemm","problem":{"m":96,"n":1}},"old"],[{"name":"pad","problem":1},null]]"#;

#[test]
fn what_is_put_is_got_in_any_spelling_and_only_on_its_device() {
    let shell = Shell::with(&[]);
    for file in ["new/a.json", "new/a.db"] {
        assert_eq!(shell.run(1, &format!("cache get {file} {GEMM}")), (String::new(), "miss\n".into()));
        shell.run(0, &format!("cache put {file} {GEMM} --solution -7"));
        let get = |device, problem| format!("cache get {file} --device {device} --name gemm --problem '{problem}'");
        assert_eq!(shell.run(0, &get("gfx1100/48/32", r#"{ "n": 1, "m": 96 }"#)).0, "-7\n");
        shell.run(1, &get("gfx1100/48/32", r#"{"m":96,"n":1.0}"#));
        let (out, hint) = shell.run(1, &(get("gfx1100/42/32", r#"{"m":96,"n":1}"#) + " --nearest"));
        assert_eq!((out.as_str(), hint.as_str()), ("", "miss\nhint: gfx1100/48/32 has -7\n"));
    }
}

#[test]
fn first_layer_that_hits_wins_and_a_damaged_one_is_passed_over() {
    let shell = Shell::with(&[("flat.json", FLAT), ("broken.json", "[[{")]);
    shell.run(0, &format!("cache put mine.db {GEMM} --solution 1 --version 2"));
    assert_eq!(shell.run(0, &format!("cache get '' mine.db flat.json {GEMM}")).0, "1\n");
    let (out, warning) = shell.run(0, &format!("cache get broken.json mine.db flat.json {GEMM} --version 3"));
    assert_eq!(out, "\"old\"\n");
    assert_has(&warning, "warning: broken.json:1: damaged");
    assert_eq!([shell.read("flat.json"), shell.read("broken.json")], [FLAT, "[[{"]);
}

#[test]
fn notes_are_shown_and_an_estimate_leaves_a_measurement() {
    let shell = Shell::with(&[]);
    shell.run(0, &format!(r#"cache put a.db {GEMM} --solution 1 --measured 0.5 --provenance '{{"vram_bytes":8}}'"#));
    assert_has(&shell.run(1, &format!("cache put a.db {GEMM} --solution 2 --estimated 0.1")).1, "1 stays");
    assert_has(&shell.run(1, &format!("cache put a.db {GEMM} --solution 2")).1, "without --force; 1 stays");
    shell.run(0, &format!("cache put a.db {GEMM} --solution 1"));
    let notes = r#"{"provenance":{"vram_bytes":8},"time":{"measured_ms":0.5}}"#;
    assert_eq!(shell.run(0, "cache list a.db").0, format!("gfx1100/48/32\tgemm\t{{\"m\":96,\"n\":1}}\t1\t{notes}\n"));
    let json = |line: &str| serde_json::from_str::<serde_json::Value>(&shell.run(0, line).0).unwrap();
    assert_eq!(json("cache list a.db --format json")[0]["notes"].to_string(), notes);
    assert_eq!(json(&format!("cache get a.db {GEMM} --format json"))["notes"].to_string(), notes);
    assert_eq!(shell.run(0, "cache list a.db --name other --format json").0, "[]\n");
    shell.run(0, &format!("cache put a.db {GEMM} --solution 2 --force"));
    assert_eq!(shell.solutions("a.db"), ["2"]);
}

#[test]
fn merge_lists_conflicts_or_settles_them() {
    let shell = Shell::with(&[]);
    for (file, solution, ms) in [("a.json", 1, 5), ("b.db", 2, 3), ("c.json", 3, 4)] {
        shell.run(0, &format!("cache put {file} {GEMM} --solution {solution} --measured {ms}"));
    }
    assert_has(&shell.run(1, "cache merge a.json b.db c.json -o out.db").0, "a.json has 1, b.db has 2");
    assert!(!shell.path("out.db").exists());
    for (policy, winner) in [("first", "1"), ("fastest", "2"), ("last", "3")] {
        shell.run(0, &format!("cache merge a.json b.db c.json -o {policy}.db --on-conflict {policy}"));
        assert_eq!(shell.solutions(&format!("{policy}.db")), [winner]);
    }
}

#[test]
fn convert_keeps_everything_there_and_back() {
    let shell = Shell::with(&[("a.json", FLAT)]);
    assert_has(&shell.run(2, &format!("cache put a.json {GEMM} --solution 1")).1, "flat layout");
    shell.run(0, "cache convert a.json -o a.json");
    shell.run(0, &format!("cache put a.json {GEMM} --solution 1 --estimated 2 --version v"));
    shell.run(0, "cache convert a.json -o b.db");
    shell.run(0, "cache convert b.db -o c.json");
    assert_eq!(shell.read("c.json"), shell.read("a.json"));
    assert_eq!(shell.solutions("c.json"), ["\"old\"", "1"]);
}

#[test]
fn convert_reads_tunable_op_files_once_it_is_told_the_device() {
    let shell = Shell::with(&[("t.CSV", "Validator,PT_VERSION,2.9.0\r\nGemm,nn_48,Default,0.0041\r\n")]);
    assert_has(&shell.run(2, "cache convert t.CSV -o t.db").1, "give --device");
    shell.run(0, "cache convert t.CSV -o t.db --device gfx942/304/64");
    let get = r#"cache get t.db --device gfx942/304/64 --name Gemm --problem '"nn_48"'"#;
    assert_eq!(shell.run(0, get).0, "\"Default\"\n");
}

#[test]
fn validate_finds_a_null_and_prune_drops_it_and_what_its_filters_pick() {
    let shell = Shell::with(&[("a.json", FLAT)]);
    assert_has(&shell.run(1, "cache validate a.json").0, "a.json:1: a null solution");
    assert_eq!(shell.run(0, "cache prune a.json --name gemm --dry-run").0, "a.json: would remove 1 entry and 1 null\n");
    assert_eq!(shell.read("a.json"), FLAT);
    assert_eq!(shell.run(0, "cache prune a.json").0, "a.json: removed 0 entries and 1 null\n");
    assert_eq!(shell.run(0, "cache validate a.json").0, "a.json: 1 entry, 0 faults\n");

    shell.run(0, "cache convert a.json -o a.json");
    shell.run(0, &format!("cache put a.json {GEMM} --solution 1 --estimated 2 --version 1"));
    shell.run(0, "cache prune a.json --estimated --stale 1");
    assert_eq!(shell.solutions("a.json").len(), 2);
    shell.run(0, "cache prune a.json --estimated --stale 2");
    assert_eq!(shell.solutions("a.json"), ["\"old\""]);
}

#[test]
fn mistakes_are_named_and_create_nothing() {
    let shell = Shell::with(&[("newer.json", r#"[[{"gpu_passes":{"format":9}},[]]]"#), ("text.json", "hello")]);
    for (line, message) in [
        (format!("cache put a.db {GEMM} --solution null"), "cannot be null"),
        (format!("cache put a.db {GEMM} --solution v3:32"), "needs its double quotes"),
        (format!("cache put a.db {GEMM} --solution 1 --measured nan"), "not a time"),
        (format!("cache put a.db {GEMM} --solution 1 --provenance '{{\"vram\":1}}'"), "unknown member `vram`"),
        ("cache put a.db --device gfx1100 --name n --problem 1 --solution 1".into(), "write NAME/CUS/WAVE"),
        (format!("cache get newer.json {GEMM}"), "newer.json: format version 9 is newer"),
        (format!("cache put text.json {GEMM} --solution 1"), "text.json: not written"),
        ("cache prune text.json".into(), "text.json: not written"),
        (format!("cache put redis://host/0 {GEMM} --solution 1"), "redis: no cache has such a URL"),
        ("cache list absent.db".into(), "absent.db: cannot read"),
        ("cache prune absent.db".into(), "absent.db: cannot read"),
        ("cache convert text.json -o a.db".into(), "text.json:1: damaged"),
    ] {
        assert_has(&shell.run(2, &line).1, message);
    }
    assert_eq!(std::fs::read_dir(shell.path("")).unwrap().count(), 2);
}

#[test]
fn fleets_results_are_merged_and_go_back_to_pytorch() {
    let file = |version, rows| format!("Validator,PT_VERSION,{version}\n{rows}");
    let (a, b) = (file("2.9", "op,p,slow,2\nop,q,only,1\n"), file("2.9", "op,p,fast,1.5\n"));
    let shell = Shell::with(&[("a.csv", &a), ("b.csv", &b), ("old.csv", &file("2.8", "op,p,old,0.1\n"))]);
    shell.run(0, "cache merge a.csv b.csv old.csv -o all.db --device gfx942/304/64 --on-conflict fastest");
    assert_eq!(shell.solutions("all.db"), ["\"fast\"", "\"old\"", "\"only\""]);
    assert_has(&shell.run(2, "cache convert all.db -o back.csv").1, "choose one with --version");
    assert_has(&shell.run(0, "cache convert all.db -o back.csv --version PT_VERSION=2.9").0, "left out 1 entry");
    shell.run(1, "cache merge b.csv -o a.csv");
    shell.run(0, "cache merge b.csv -o a.csv --on-conflict fastest");
    assert_eq!(
        [shell.read("back.csv"), shell.read("a.csv")],
        [(); 2].map(|()| file("2.9", "op,p,fast,1.5\nop,q,only,1\n"))
    );
}

#[test]
#[cfg(feature = "postgres")]
#[ignore = "needs PostgreSQL"]
fn password_comes_from_the_environment_or_from_a_private_file() {
    let server = std::env::var("GPU_PASSES_TEST_POSTGRES").expect("run this through scripts/with-postgres");
    let list = format!("$G cache list {}/template1", server.replace("//tests@", "//guarded@"));
    let shell = Shell::with(&[(".pgpass", "*:*:*:other:wrong\nlocalhost:5432:*:guarded:open\\:sesame\n")]);
    let run = |status, variables| shell.script(status, &format!("env -i HOME=. {variables} {list}")).1;
    shell.set_mode(".pgpass", 0o644);
    assert_has(&run(2, ""), "chmod 600");
    run(0, "PGPASSWORD=open:sesame");
    shell.set_mode(".pgpass", 0o600);
    run(0, "");
    run(0, "HOME=elsewhere PGPASSFILE=.pgpass");
    assert_has(&run(2, "PGPASSWORD=wrong"), "password authentication failed");
}
