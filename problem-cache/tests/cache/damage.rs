//! Damaged records, damaged files and files of a later release.

use std::fs;

use gpu_problem_cache::backend::{self, Access};
use gpu_problem_cache::{Cache, Contents, Device, Error, ReportKind, conformance, validate};
use serde_json::json;

use crate::fixture::*;

#[test]
fn damaged_json_record_is_reported_by_line_and_skipped() {
    let good = |number| format!(r#"[{{"name":"op","problem":{number}}},{number}]"#).into_bytes();
    let deep = format!(r#"[{{"name":"op","problem":5}},{}"]"{}]"#, "[".repeat(100_000), "]".repeat(100_000));
    for bad in [
        &b"7"[..],
        b"[]",
        br#"[{"name":"op","problem":5}]"#,
        br#"[{"name":"op","problem":5},1,2]"#,
        br#"[{"name":"op"},1]"#,
        br#"[{"name":3,"problem":5},1]"#,
        br#"[["op",5],1]"#,
        br#"[{"name":"op","problem":5},1e999]"#,
        br#"[{"name":"op","problem":5},"\q"]"#,
        b"[{\"name\":\"op\",\"problem\":\"\xff\"},1]",
        br#"[{"cu_count":"many"},[]]"#,
        br#"[{"cu_count":1},3]"#,
        deep.as_bytes(),
    ] {
        let records = [good(1), bad.to_vec(), good(2)].join(&b",\n"[..]);
        for (open_with, close_with) in [("[", "]"), ("[[{},[", "]]]")] {
            let folder = Folder::new();
            let text = [open_with.as_bytes(), &records, close_with.as_bytes()].concat();
            let path = folder.write("cache.json", &text);
            let cache = open(&path);
            assert_eq!(
                [1, 2, 5].map(|number| solution(&cache, &none(), &key(number))),
                [json!(1), json!(2), json!(null)]
            );
            let reports = cache.take_reports();
            assert_eq!(kinds(&reports), [ReportKind::DamagedRecord], "{}", bad.escape_ascii());
            assert!(reports[0].message.starts_with(&format!("{}:2: ", path.display())), "{}", reports[0]);

            cache.put(&Device::any(), &key(3), entry(3)).unwrap();
            assert_eq!(
                (contents(&path).records.len(), fs::read(folder.path("cache.json.damaged-1")).unwrap()),
                (3, text)
            );
        }
    }
}

#[test]
fn damaged_row_is_reported_and_skipped_and_a_write_keeps_a_copy() {
    let folder = Folder::new();
    let path = folder.case("solutions.sql");
    let damage = r#"INSERT INTO solutions VALUES ('{', '{"name":"op","problem":1}', '1'), ('{}', '[', '1'),
                                                 ('{}', '{"name":"op","problem":1}', 'v3:32')"#;
    sql(&path, damage);
    let (before, cache) = (rows(&path), open(&path));
    assert_eq!([solution(&cache, &none(), &key(1)), solution(&cache, &b(), &blas())], [json!(null), json!(-52017)]);
    assert_eq!(kinds(&cache.take_reports()), [ReportKind::DamagedRecord; 3]);

    cache.put(&a(), &key(3), entry(3)).unwrap();
    assert_eq!(kinds(&cache.take_reports()), [ReportKind::Copied]);
    assert_eq!((rows(&path).len(), rows(&folder.path("solutions.db.damaged-1"))), (9, before));
}

#[test]
fn damaged_file_is_reported_by_path_and_the_other_layers_go_on() {
    let folder = Folder::new();
    let lower = folder.case("device-keyed.json");
    for (name, bytes) in [("a.json", "[[{\"na"), ("b.json", "{}"), ("c.json", ""), ("d.json", "[] x"), ("e.db", "[]\n")]
    {
        let path = folder.write(name, bytes);
        let cache = Cache::builder().writable(&path).read_only(&lower).open().unwrap();
        assert_eq!(solution(&cache, &b(), &blas()), -52017);
        let reports = cache.take_reports();
        assert_eq!(kinds(&reports), [ReportKind::DamagedFile], "{name}");
        assert!(reports[0].message.starts_with(path.to_str().unwrap()));
    }
}

#[test]
fn json_cut_short_anywhere_keeps_its_whole_entries_and_invents_none() {
    let folder = Folder::new();
    let whole = contents(folder.case("format-1.json")).records;
    let text = case("format-1.json");
    let mut kept = 0;
    for length in 0..text.len() - 1 {
        let read = contents(folder.write("cut.json", &text[..length]));
        assert_eq!(kinds(&read.reports), [ReportKind::DamagedFile], "cut at {length}");
        assert!(read.records.len() >= kept && whole.starts_with(&read.records), "cut at {length}");
        kept = read.records.len();
    }
    assert_eq!(kept, whole.len());
}

#[test]
fn damaged_json_is_copied_before_each_overwrite() {
    let folder = Folder::new();
    for (text, copy) in [("first", "cache.json.damaged-1"), ("second", "cache.json.damaged-2")] {
        let text = format!(r#"[[{{}},[[{{"name":"op","problem":0}},0],{text}"#);
        let cache = open(folder.write("cache.json", &text));
        cache.put(&a(), &key(0), entry(1)).unwrap();
        cache.put(&a(), &key(1), entry(1)).unwrap();
        assert_eq!(fs::read_to_string(folder.path(copy)).unwrap(), text);
        assert!(cache.take_reports().last().unwrap().message.ends_with(copy));
    }
    assert_eq!(folder.names().len(), 3);
}

#[test]
fn file_that_cannot_be_understood_is_refused_and_left_as_it_is() {
    let folder = Folder::new();
    let newer_db = folder.case("solutions.sql");
    sql(&newer_db, "PRAGMA user_version = 2");
    for (path, cause) in [
        (folder.write("newer.json", r#"[[{"gpu_passes":{"format":2,"notes":7}},"anything"]]"#), "version 2 is newer"),
        (folder.write("misnamed.sqlite3", fs::read(&newer_db).unwrap()), "must end in .db or .sqlite"),
        (newer_db, "version 2 is newer"),
        (folder.write("text.db", "no database at all"), "damaged: file is not a database"),
        (folder.case("tunableop.csv"), "`gpu-passes cache convert`"),
        (folder.write("wide.json", b"\xff\xfe[\0]\0"), "save it as UTF-8"),
    ] {
        let (before, cache) = (fs::read(&path).unwrap(), open(&path));
        assert_eq!(solution(&cache, &b(), &blas()), json!(null));
        let reported = cache.take_reports().remove(0).message;
        for message in [reported, cache.put(&a(), &key(0), entry(1)).unwrap_err().to_string()] {
            assert!(message.starts_with(path.to_str().unwrap()) && message.contains(cause), "{message}");
        }
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}

#[test]
fn every_case_survives_a_write() {
    let names =
        ["device-keyed.json", "legacy-flat-nulls.json", "provenance-keys.json", "solutions.sql", "format-1.sql"];
    let folder = Folder::new();
    for path in names.map(|name| folder.case(name)) {
        conformance::salvage(&|| backend::open(&path, Access::Writable).unwrap()).unwrap();
    }
}

#[test]
fn json_past_four_gibibytes_is_refused_unread() {
    let folder = Folder::new();
    let (path, size) = (folder.path("sparse.json"), (4 << 30) + 1);
    fs::File::create(&path).unwrap().set_len(size).unwrap();
    let message = open(&path).put(&a(), &key(0), entry(1)).unwrap_err().to_string();
    assert!(message.starts_with(path.to_str().unwrap()) && message.contains("4 GiB at most"), "{message}");
    assert_eq!((path.metadata().unwrap().len(), folder.names().len()), (size, 1));
}

#[test]
fn reading_stops_after_ten_thousand_damaged_records() {
    for junk in ["1,", "[{}],", "[{},[]],"] {
        let text = format!(r#"[[{{"name":"op","problem":1}},1],{}1]"#, junk.repeat(50_000));
        let read = contents(Folder::new().write("junk.json", text));
        assert_eq!((read.records.len(), read.reports.len()), (1, 10_001), "{junk}");
        assert!(read.reports[10_000].message.contains("more than 10,000 records"), "{junk}");
    }
    let refusal = Contents::from_tunable_op("junk.csv", "a\n".repeat(50_000).as_bytes(), &a()).unwrap_err();
    assert!(refusal.to_string().contains("more than 10,000 records"));
}

#[test]
fn validation_finds_nulls_and_torn_pages() {
    let folder = Folder::new();
    let found = |path: &std::path::Path| {
        validate(&mut *backend::open_existing(path, Access::ReadOnly)?).map(|it| (it.entries, kinds(&it.reports)))
    };
    assert_eq!(found(&folder.case("device-keyed.json")).unwrap(), (7, vec![]));
    let path = folder.case("solutions.sql");
    assert_eq!(found(&path).unwrap(), (8, vec![ReportKind::Null]));
    let mut bytes = fs::read(&path).unwrap();
    bytes[4096..4200].fill(0xff);
    assert_eq!(found(&folder.write("torn.db", bytes)).unwrap(), (0, vec![ReportKind::DamagedFile]));
    assert!(matches!(found(&folder.path("absent.json")), Err(Error::Io { .. })));
}

#[test]
fn reader_undoes_a_write_that_was_broken_off() {
    let folder = Folder::new();
    let path = folder.case("solutions.sql");
    let committed = fs::read(&path).unwrap();
    let writer = rusqlite::Connection::open(&path).unwrap();
    let overflow = "PRAGMA cache_size = 1; BEGIN; DELETE FROM solutions;
                    INSERT INTO solutions VALUES ('{}', '', hex(zeroblob(500000)))";
    writer.execute_batch(overflow).unwrap();
    let torn = folder.write("torn.db", fs::read(&path).unwrap());
    folder.write("torn.db-journal", fs::read(folder.path("solutions.db-journal")).unwrap());
    assert!(fs::read(&torn).unwrap() != committed);

    let cache = Cache::builder().read_only(&torn).open().unwrap();
    assert_eq!((solution(&cache, &b(), &blas()), cache.take_reports()), (json!(-52017), vec![]));
    assert!(fs::read(&torn).unwrap() == committed);
}

#[test]
fn first_miss_in_another_programs_database_reads_only_its_own_devices_rows() {
    let folder = Folder::new();
    let path = folder.case("solutions.sql");
    sql(&path, &format!("INSERT INTO solutions VALUES ('{}', '[', '1')", b().as_json()));
    let cache = open(&path);
    assert_eq!((solution(&cache, &a(), &key(0)), cache.take_reports()), (json!(null), vec![]));
    assert_eq!(solution(&cache, &b(), &key(0)), json!(null));
    assert_eq!(kinds(&cache.take_reports()), [ReportKind::DamagedRecord]);
}

#[test]
#[cfg(unix)]
fn copy_of_a_damaged_file_is_as_private_as_the_file() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::new();
    let database = folder.case("solutions.sql");
    sql(&database, "INSERT INTO solutions VALUES ('{', '', '')");
    for path in [database, folder.write("cut.json", &case("device-keyed.json")[..2000])] {
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        open(&path).save().unwrap();
        assert_eq!(path.with_added_extension("damaged-1").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn any_mix_of_spellings_and_damage_in_a_database_is_salvaged_or_refused() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(3));
    let devices = ["'{}'", "'{ }'", "CAST('{}' AS BLOB)", "x''", "''", "'{'", r#"'{"cu_count":1}'"#];
    let keys = [r#"'{"name":"op","problem":1}'"#, r#"'{"problem":1,"name":"op"}'"#, "'['"];
    for round in 0..60 {
        let path = folder.path(&format!("{round}.db"));
        let mut statements = "PRAGMA synchronous = OFF; CREATE TABLE solutions (device_key TEXT, problem_key TEXT,
            solution TEXT, PRIMARY KEY (device_key, problem_key)) WITHOUT ROWID;"
            .to_owned();
        for _ in 0..random.u32(..6) {
            let row = [&devices[..], &keys, &["1", "2", "'null'", "'{'"]].map(|cells| *random.choice(cells).unwrap());
            statements += &format!("REPLACE INTO solutions VALUES ({});", row.join(", "));
        }
        sql(&path, &statements);
        conformance::salvage(&|| backend::open(&path, Access::Writable).unwrap()).unwrap();
    }
}
