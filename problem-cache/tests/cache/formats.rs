//! What stands in the files: MIGraphX must read ours, and every later release must read today's.

use std::fs;

use gpu_problem_cache::{Cache, Device, Key, Provenance, Record, ReportKind};
use serde_json::{Value, json};

use crate::fixture::*;

/// What the `format-1` cases hold. Those files never change; a new format gets new ones.
pub fn format_1() -> Vec<Record> {
    let board = Provenance { graphics_clock_mhz: Some(2100), vram_bytes: Some(192 << 30), ..Provenance::default() };
    let awkward = Key::new("pad", &json!({"value": 1e-5, "mode": "µ\t", "by": [-1, 2.0]})).unwrap();
    let records = [
        (Device::any(), key(1), entry(7341)),
        (b().any_features(), key(1), entry("family").estimated(ms(2))),
        (b(), key(1), entry("plain")),
        (b(), awkward, entry(json!({"tile": 8})).measured(ms(112) / 10_000).version("1.0").provenance(board)),
    ];
    records.into_iter().map(|(device, key, entry)| Record { device, key, entry }).collect()
}

#[test]
fn files_of_format_1_open() {
    let folder = Folder::new();
    for name in ["format-1.json", "format-1.sql"] {
        let path = folder.case(name);
        for _ in ["as stored", "after a write"] {
            let read = contents(&path);
            assert_eq!((read.records, read.reports), (format_1(), vec![]));
            open(&path).save().unwrap();
        }
    }
}

#[test]
fn json_is_written_in_one_order_whatever_the_order_of_puts() {
    let folder = Folder::new();
    for (name, order) in [("forward.json", [0, 1, 2, 3]), ("mixed.json", [3, 1, 0, 2])] {
        for Record { device, key, entry } in order.map(|index| format_1().swap_remove(index)) {
            open(folder.path(name)).put(&device, &key, entry).unwrap();
        }
        assert_eq!(fs::read_to_string(folder.path(name)).unwrap(), String::from_utf8(case("format-1.json")).unwrap());
    }
}

fn members(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn written_json_is_device_keyed_with_bare_keys_and_no_null() {
    let folder = Folder::new();
    for name in ["legacy-flat-nulls.json", "provenance-keys.json", "persisted-nulls.json"] {
        let path = folder.case(name);
        convert_in_place(&path);
        open(&path).put(&none(), &key(0), entry(1).measured(ms(1))).unwrap();
        let text = fs::read_to_string(&path).unwrap();
        assert!(!text.contains("null"));
        let mut devices = Vec::new();
        for (mut device, entries) in serde_json::from_str::<Vec<(Value, Vec<(Value, Value)>)>>(&text).unwrap() {
            device.as_object_mut().unwrap().remove("gpu_passes");
            assert_eq!(members(&device), ["cu_count", "device_name", "gfx_name", "wavefront_size"]);
            assert!(entries.iter().all(|(key, _)| members(key) == ["name", "problem"]));
            assert!(!devices.contains(&device), "MIGraphX would drop a second {device}");
            devices.push(device);
        }
    }
}

#[test]
fn written_rows_are_byte_for_byte_migraphxs() {
    let folder = Folder::new();
    let theirs = folder.case("solutions.sql");
    let cache = open(folder.path("ours.db"));
    for Record { device, key, entry } in contents(&theirs).records {
        cache.put(&device, &key, entry.measured(ms(1))).unwrap();
    }
    let without_null: Vec<_> = rows(&theirs).into_iter().filter(|row| row[2] != "null").collect();
    assert_eq!(rows(&folder.path("ours.db")), without_null);
}

#[test]
fn rows_in_any_spelling_hit_even_when_added_to_a_file_of_ours_that_is_open() {
    let folder = Folder::new();
    let path = folder.path("cache.db");
    let cache = open(&path);
    cache.put(&a(), &key(0), entry(0)).unwrap();
    assert_eq!(solution(&cache, &a(), &key(1)), json!(null));
    let spaced = r#"{"wavefront_size": 32, "gfx_name": "gfx1100", "device_name": "gfx1100", "cu_count": 48, "new": 1}"#;
    let device = a().as_json().to_owned();
    let inserts = format!(
        r#"INSERT INTO solutions VALUES
            ('{spaced}', '{{"name":"op","problem":1}}', 1),
            ('{device}', '{{ "problem": 2, "name": "\u006fp" }}', ' 2 '),
            ('{device}', '{{"name":"op","problem":3,"vram_bytes":1}}', '3'),
            ('{device}', CAST('{{"name":"op","problem":4}}' AS BLOB), '4'),
            ('{device}', '{{"name":"op","problem":5}}', 'null'),
            ('{spaced}', '{{"name":"op","problem":5}}', '5'),
            ('{{}}', '{{"name":"op","problem":0.000010}}', '6')"#
    );
    sql(&path, &inserts);
    for _ in ["as they left it", "after our next write"] {
        cache.reload();
        assert!((0..6).all(|number| solution(&cache, &a(), &key(number)) == number));
        assert_eq!(solution(&cache, &none(), &Key::new("op", &1e-5).unwrap()), 6);
        assert_eq!(cache.nearest(&a42(), &key(1)).unwrap().entry, entry(1));
        assert_eq!(contents(&path).records.len(), 7);
        cache.put(&a(), &key(0), entry(0)).unwrap();
    }
    cache.put(&a(), &key(2), entry(9)).unwrap();
    assert_eq!(rows(&path).iter().map(|row| row[2].as_str()).collect::<String>(), "6019345");
    assert_eq!((cache.take_reports(), folder.names().len()), (vec![], 1));
}

#[test]
fn table_that_was_dropped_and_made_again_is_not_trusted_to_be_tidy() {
    let folder = Folder::new();
    let path = folder.path("cache.db");
    open(&path).save().unwrap();
    let remake = r#"DROP TABLE solutions; CREATE TABLE solutions (device_key, problem_key, solution);
                    INSERT INTO solutions VALUES ('{}', '{"problem":1,"name":"op"}', '1')"#;
    sql(&path, remake);
    assert_eq!(solution(&open(&path), &none(), &key(1)), 1);
}

#[test]
fn json_reads_as_migraphx_reads_it() {
    let folder = Folder::new();
    let text = r#"[[{"later":[1]}, [[{"problem":0,"name":"op"},null], [{"name":"op","problem":0},"first"],
                                    [{"name":"op","problem":0},"second"], [{"name":"op","problem":1,"x":2},"extra"]]],
                   [{"cu_count":0}, [[{"name":"op","problem":2},"dropped whole"]]]]"#;
    let path = folder.write("cache.json", format!("\u{feff}{}\r\n", text.replace('\n', "\r\n\t")));
    let cache = Cache::builder().read_only(path).open().unwrap();
    assert_eq!([0, 1, 2].map(|n| solution(&cache, &none(), &key(n))), [json!("first"), json!("extra"), json!(null)]);
    assert_eq!(kinds(&cache.take_reports()), [ReportKind::Repeated; 2]);
}

#[test]
fn long_json_reads_the_same_wherever_its_pieces_end() {
    let folder = Folder::new();
    let value = |number: usize| json!([number, -1.5e-7, true, null, "µ\t\u{1}"]);
    let mut entries: Vec<_> = (0..800).map(|n| json!([{"name": "op", "problem": n}, value(n)])).collect();
    entries.push(json!("damaged"));
    let text = serde_json::to_string_pretty(&json!([[{}, entries]])).unwrap();
    let line = text.lines().position(|line| line.contains("damaged")).unwrap() + 1;
    for shift in (0..200).step_by(9) {
        let read = contents(folder.write("cache.json", " ".repeat(shift) + &text));
        assert_eq!(read.records.len(), 800);
        assert!(read.records.iter().all(|it| it.entry == entry(value(it.key.problem_json().parse().unwrap()))));
        assert!(matches!(&read.reports[..], [only] if only.message.contains(&format!("cache.json:{line}: "))));
    }
}
