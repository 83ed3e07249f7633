//! Files that belong to other programs or to other users, and what a write may do to them.

use std::fs;
use std::path::Path;

use gpu_problem_cache::backend::{self, Access};
use gpu_problem_cache::{Cache, Device, Error, OnConflict, Result, TunableOpFile, convert, merge, prune};
use serde_json::{Value, json};

use crate::fixture::*;

/// Every way to write but `convert`, each with an entry for one device.
fn writes(path: &Path, folder: &Folder) -> [Result<()>; 6] {
    let store = || backend::open(path, Access::Writable).unwrap();
    let (cache, input) = (open(path), contents(folder.case("device-keyed.json")));
    let mut batch = cache.batch();
    batch.put(&a(), &key(0), entry(1));
    [
        cache.put(&a(), &key(0), entry(1)).map(drop),
        cache.overwrite(&a(), &key(0), entry(1)),
        batch.commit().map(drop),
        cache.get_or_tune(&a(), &key(0), |_| true, || panic!("the result would have no place")).map(drop),
        merge(vec![input], &mut *store(), OnConflict::Last).map(drop),
        cache.put(&Device::any(), &key(0), entry(1).measured(ms(1))).map(drop),
    ]
}

#[test]
fn file_that_is_no_cache_or_has_no_readable_entry_is_refused_by_every_write() {
    let folder = Folder::new();
    let mut paths = vec![folder.case("foreign.fdb.txt"), folder.case("foreign-triton.json"), folder.write("1.db", "x")];
    for (index, text) in ["[1, 2]", "[[{\"na", "[] x", "[section]\n", r#"[[{"kwargs":{}},[0.02]]]"#].iter().enumerate()
    {
        paths.push(folder.write(&format!("{index}.json"), text));
    }
    let table = "CREATE TABLE solutions (device_key, problem_key, solution)";
    for (name, schema) in [
        ("perf.db", "CREATE TABLE perf_db (id, solver, config, params)"),
        ("other-columns.db", "CREATE TABLE solutions (puzzle, answer)"),
        ("all-damaged.db", &format!("{table}; INSERT INTO solutions VALUES ('a', 'b', 'c')")),
    ] {
        sql(&folder.path(name), schema);
        paths.push(folder.path(name));
    }
    let (input, results) = (contents(folder.case("device-keyed.json")), tunable_op("tunableop.csv"));
    for path in paths {
        let before = (fs::read(&path).unwrap(), folder.names());
        let store = || backend::open(&path, Access::Writable).unwrap();
        let others = [
            open(&path).save(),
            prune(&mut *store(), |_| false).map(drop),
            convert(input.clone(), &mut *store(), OnConflict::Last).map(drop),
        ];
        for result in writes(&path, &folder).into_iter().chain(others) {
            assert!(matches!(result, Err(Error::NotACache { .. })), "{path:?}: {result:?}");
        }
        let file = TunableOpFile { path: &path, device: None, version: None };
        assert!(file.merge(vec![results.clone()], OnConflict::Last).is_err());
        assert_eq!((fs::read(&path).unwrap(), folder.names()), before);
    }
}

#[test]
fn blank_file_and_file_of_nulls_are_written() {
    let folder = Folder::new();
    let nulls = r#"[[{},[[{"name":"op","problem":0},null]]]]"#;
    for (name, text) in [("a.json", ""), ("b.json", "\r\n"), ("c.json", "[]"), ("d.json", nulls), ("e.db", "")] {
        let path = folder.write(name, text);
        open(&path).put(&a(), &key(0), entry(1)).unwrap();
        assert_eq!(contents(&path).records.len(), 1);
    }
    assert_eq!(folder.names().len(), 5);
}

#[test]
fn flat_file_stays_flat_until_it_is_converted() {
    let folder = Folder::new();
    let pairs = |path: &Path| serde_json::from_slice::<Vec<(Value, Value)>>(&fs::read(path).unwrap()).unwrap();
    for name in ["legacy-flat.json", "legacy-flat-nulls.json", "provenance-keys.json"] {
        let path = folder.case(name);
        for result in writes(&path, &folder) {
            assert!(result.unwrap_err().to_string().contains("gpu-passes cache convert"));
        }
        assert_eq!(fs::read(&path).unwrap(), case(name));

        let mut expected = pairs(&path);
        open(&path).put(&Device::any(), &key(0), entry(1)).unwrap();
        prune(&mut *backend::open(&path, Access::Writable).unwrap(), |record| record.key == pool()).unwrap();
        expected.retain(|(key, solution)| key["name"] != "pooling" && !solution.is_null());
        expected.push((json!({"name": "op", "problem": 0}), json!(1)));
        assert_eq!(pairs(&path), expected);

        let before = contents(&path);
        convert(before.clone(), &mut *backend::open(&path, Access::Writable).unwrap(), OnConflict::Error).unwrap();
        assert_eq!(contents(&path).records, before.records);
        assert!(pairs(&path).iter().all(|(device, _)| device["device_name"].is_string()));
    }
}

#[test]
fn url_of_an_unknown_scheme_is_an_error_that_shows_no_password() {
    for url in ["redis://u:secret@host/0", "jdbc:postgresql://u:secret@h/d", "postgres:/u:secret@h/d", "s3://b/a.db"] {
        let opened = [Cache::open(url).map(drop), backend::open_existing(url.as_ref(), Access::ReadOnly).map(drop)];
        for message in opened.map(|result| result.unwrap_err().to_string()) {
            assert!(message.contains("no cache has such a URL") && !message.contains("secret"), "{message}");
        }
    }
    assert_eq!(["./redis://a", "C:/cache.db", "gfx942:xnack-/a.db"].map(Path::new).map(backend::url_scheme), [None; 3]);
}

#[test]
fn readers_take_the_draft_of_an_overwrite_that_was_broken_off() {
    let folder = Folder::new();
    let path = folder.write("cache.json", "[[{\"cu_co");
    folder.write("cache.json.write-whole", case("device-keyed.json"));
    assert_eq!(solution(&open(&path), &b(), &blas()), -52017);
    open(&path).put(&a(), &key(0), entry(1)).unwrap();
    assert_eq!((contents(&path).records.len(), folder.names()), (8, vec!["cache.json".to_owned()]));
}
