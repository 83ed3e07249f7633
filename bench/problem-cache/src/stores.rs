//! Fills every store with the same entries.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use cubecl_common::cache::{Cache as Cube10, CacheOption};
use cubecl_environment::bytes::Bytes;
use cubecl_environment::environment;
use cubecl_environment::persistence::{Database, Namespace, Origin};
use gpu_problem_cache::Cache;
use serde::{Serialize, Serializer};
use serde_json::ser::PrettyFormatter;
use serde_json::{Value, json};

use crate::workload::Sample;

pub const MIGRAPHX_JSON: &str = "migraphx.json";
pub const MIGRAPHX_DB: &str = "migraphx.db";
pub const OUR_DB: &str = "ours.db";

pub fn open_cube10(folder: &Path) -> Cube10<String, String> {
    Cube10::new("tuner", CacheOption::default().root(folder).name("cube10").version("v"))
}

pub fn cube11_namespace(folder: &Path) -> Namespace {
    environment::set_root(folder.join("cube11"));
    Namespace::scoped("autotune", "tuner")
}

pub fn fill(folder: &Path, count: usize) {
    let samples = || (0..count).map(Sample::new);

    let buckets = [0, 1, 2, 3].map(|first| (parse(Sample::new(first).device.as_json()), Bucket { first, count }));
    let file = BufWriter::new(File::create(folder.join(MIGRAPHX_JSON)).unwrap());
    buckets
        .serialize(&mut serde_json::Serializer::with_formatter(file, PrettyFormatter::with_indent(b"    ")))
        .unwrap();

    let db = rusqlite::Connection::open(folder.join(MIGRAPHX_DB)).unwrap();
    db.execute_batch(
        "PRAGMA cache_size = -500000; BEGIN;
         CREATE TABLE solutions (device_key TEXT NOT NULL, problem_key TEXT NOT NULL, solution TEXT NOT NULL,
                                 PRIMARY KEY (device_key, problem_key)) WITHOUT ROWID",
    )
    .unwrap();
    let mut insert = db.prepare("INSERT INTO solutions VALUES (?, ?, ?)").unwrap();
    for it in samples() {
        insert.execute((it.device.as_json(), it.key().as_json(), json!(it.solution).to_string())).unwrap();
    }
    db.execute_batch("COMMIT").unwrap();
    fs::copy(folder.join(MIGRAPHX_DB), folder.join(OUR_DB)).unwrap();
    Cache::open(folder.join(OUR_DB)).unwrap().save().unwrap();

    // CubeCL 0.10 takes a lock file for each insert, so its log is written directly.
    fs::create_dir_all(folder.join("cube10/v")).unwrap();
    let mut log = BufWriter::new(File::create(folder.join("cube10/v/tuner.json.log")).unwrap());
    samples().for_each(|it| writeln!(log, "{}", json!({"key": it.flat_key(), "value": it.solution})).unwrap());

    let namespace = cube11_namespace(folder);
    let mut rows = samples().map(|it| (cbor(&it.flat_key()), cbor(&it.solution)));
    let database = Database::open_active().unwrap();
    assert_eq!(database.insert_many(namespace.as_str(), &mut rows, Origin::Local).stored, count);
}

/// Folds CubeCL 0.11's write-ahead log into its file, once the process that filled it has ended. The log
/// of one huge transaction would slow its start unfairly.
pub fn checkpoint_cube11(folder: &Path) {
    let db = rusqlite::Connection::open(folder.join("cube11/default.db")).unwrap();
    assert_eq!(db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)), Ok(false));
    fs::remove_file(folder.join("cube11/default.db-tshm")).unwrap();
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

fn cbor(text: &str) -> Bytes {
    let mut bytes = Vec::new();
    ciborium::into_writer(text, &mut bytes).unwrap();
    Bytes::from_bytes_vec(bytes)
}

/// One device's entries, made as they are written.
struct Bucket {
    first: usize,
    count: usize,
}

impl Serialize for Bucket {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let samples = (self.first..self.count).step_by(4).map(Sample::new);
        serializer.collect_seq(samples.map(|it| (parse(it.key().as_json()), it.solution)))
    }
}
