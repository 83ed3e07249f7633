//! How findings are shown and judged.

use gpu_formats::containers::testing::{code_object, wheel};
use serde_json::{Value, json};

use crate::folder::{Folder, HAZARD, WARNING, assert_has, each, kernel, object};

/// A hazard between the lines 7 and 8 of `src/añ b.hip`, in a C++ function.
fn with_source_lines() -> String {
    let body = ".file 1 \"src\" \"a\\303\\261 b.hip\"\n.loc 1 7 3\nds_read_b32 v1, v0\n.loc 1 8 10\nv_not_b32 v3, v1\n";
    kernel("_ZN2ns5scaleIfEEvPT_", "gfx950", body)
}

#[test]
fn findings_cite_source_lines_and_demangled_names_in_assembly_and_in_its_code_object() {
    let folder = Folder::new();
    folder.write("k.s", with_source_lines()).write("k.co", code_object(&with_source_lines(), "gfx950"));
    folder.write(
        "saved.s",
        format!("\u{feff}{}", with_source_lines().replace(".loc ", "\t.loc\t").replace('\n', "\r\n")),
    );
    for file in ["k.s", "k.co", "saved.s"] {
        let finding = &folder.json(1, &format!("check {file}"))["files"][0]["findings"][0];
        assert_eq!(finding["at"]["source"], json!({ "file": "src/añ b.hip", "line": 8, "column": 10 }), "{file}");
        assert_eq!(finding["causes"][0]["at"]["source"]["line"], 7);
        assert_eq!(finding["function"], "_ZN2ns5scaleIfEEvPT_");
        let text = folder.run(1, &format!("check {file}")).output;
        assert_has(&text, &["src/añ b.hip:8:10", "src/añ b.hip:7:3", "`void ns::scale<float>(float*)`"]);
    }
}

#[test]
fn repeats_are_shown_once_with_errors_first_and_the_summary_last() {
    let repeated: String = (1..=6).map(|n| format!("ds_read_b32 v{n}, v0\nv_not_b32 v7, v{n}\n")).collect();
    let code = object("gfx950", &format!("{WARNING}{repeated}"));
    let folder = Folder::new();
    let text = folder.write("k.whl", wheel(&[("a.co", &code), ("b.co", &code)])).run(1, "check k.whl").output;
    let titles =
        |text: &str| text.lines().filter(|line| line.starts_with("error:") || line.starts_with("warning:")).count();
    assert!(text.starts_with("error: hazard: v1 is read") && titles(&text) == 2, "{text}");
    assert_has(&text, &["11 more like this, in 2 files in all", "k.whl!b.co at 0x", "k.whl: 12 hazards, 2 warnings"]);
    assert_eq!(text.lines().last(), Some("summary: failed: 12 errors, 2 warnings; 2 files checked"));
    let all = folder.run(1, "check k.whl --all").output;
    assert_eq!(titles(&all), 14);
    assert_has(&all, &["k.whl!a.co: 6 hazards, 1 warning"]);
}

#[test]
fn kinds_are_allowed_and_denied_and_a_kind_comes_before_the_class_of_warnings() {
    let folder = Folder::new();
    folder.write("error.co", object("gfx950", HAZARD)).write("warning.co", object("gfx950", WARNING));
    let cases = [
        (1, "error.co --allow warnings,wait-state"),
        (0, "error.co --allow wait-state --allow HAZARD"),
        (0, "warning.co"),
        (0, "warning.co --deny wait-state"),
        (1, "warning.co --deny warnings"),
        (1, "warning.co --deny hazard --allow warnings"),
        (0, "warning.co --deny warnings --allow hazard"),
        (2, "warning.co --deny hazard --allow hazard"),
        (2, "warning.co --allow hazzard"),
    ];
    cases.into_iter().for_each(|(status, arguments)| _ = folder.run(status, &format!("check {arguments}")));
    let json = folder.json(0, "check error.co --allow hazard");
    assert_eq!((&json["files"][0]["findings"], &json["clean"]), (&json!([]), &json!(true)));
    assert_eq!(each(&json["files"][0]["accepted"], "/verdict"), ["allowed"]);
    assert_has(&folder.run(1, "check warning.co --deny warnings").output, &["failed: 0 errors, 1 warning, 1 denied"]);
}

#[test]
fn sarif_has_a_result_with_a_rule_a_place_and_a_fingerprint_for_each_finding() {
    let folder = Folder::new();
    folder.write("k.co", code_object(&with_source_lines(), "gfx950")).write("bad.hsaco", "");
    folder.write("w.s", kernel("k", "gfx950", &WARNING.repeat(2))).write("clean.co", object("gfx950", ""));
    let run_of = |status, arguments: &str| {
        let log: Value =
            serde_json::from_str(&folder.run(status, &format!("check {arguments} --format sarif")).output).unwrap();
        assert_eq!(log["version"], "2.1.0");
        log["runs"][0].clone()
    };
    let run = run_of(2, "k.co ./w.s bad.hsaco");
    let (results, place) = (&run["results"], "/locations/0/physicalLocation");
    assert_eq!(each(results, "/level"), ["error", "warning", "warning"]);
    assert_eq!(each(results, &format!("{place}/artifactLocation/uri")), ["src/a%C3%B1%20b.hip", "w.s", "w.s"]);
    assert_eq!(each(results, &format!("{place}/region/startLine")), ["8", "8", "11"]);
    assert_eq!(results[0]["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], 7);
    assert_eq!(
        run["tool"]["driver"]["rules"][results[0]["ruleIndex"].as_u64().unwrap() as usize]["id"],
        results[0]["ruleId"]
    );
    assert_ne!(results[1]["partialFingerprints"], results[2]["partialFingerprints"]);
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    assert_has(&each(&run["invocations"][0]["toolExecutionNotifications"], "/message/text")[0], &["bad.hsaco"]);
    assert_eq!(run_of(0, "clean.co")["results"], json!([]));
}

#[test]
fn names_in_files_cannot_steer_the_terminal_or_forge_a_line() {
    const NASTY: &str = "\x1b[2J\r\n::x\u{9b}\u{202e}";
    let placeholder = "N".repeat(NASTY.len());
    let body = format!(".file 1 \"{placeholder}\"\n.loc 1 1\n{HAZARD}");
    let mut code = code_object(&kernel(&placeholder, "gfx950", &body), "gfx950");
    while let Some(at) = code.windows(NASTY.len()).position(|window| window == placeholder.as_bytes()) {
        code[at..][..NASTY.len()].copy_from_slice(NASTY.as_bytes());
    }
    let folder = Folder::new();
    let (good, bad) = (format!("{NASTY}.co"), format!("{NASTY}.hsaco"));
    folder.write(&format!("d/{NASTY}.whl"), wheel(&[(&good, &code), ("again.co", &code), (&bad, b"")]));
    folder.write("old.co", object("gfx950", ""));
    for arguments in ["check d", "check d --all", "check d --format sarif", "inspect d", "inspect d --against old.co"] {
        // With colour on, nothing is stripped on the way out.
        let ran = folder.command(arguments).env("CLICOLOR_FORCE", "1").output().unwrap();
        let printed = String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap();
        assert_has(&printed, &["u{1b}[2J"]);
        assert!(
            ["\x1b[2J", "\r", "\n::x", "\u{9b}", "\u{202e}"].iter().all(|raw| !printed.contains(raw)),
            "{printed:?}"
        );
    }
    assert_eq!(folder.json(2, "check d")["files"][0]["findings"][0]["function"], NASTY);
}
