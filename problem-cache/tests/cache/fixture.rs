//! The devices, keys and files of the sample cases.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gpu_problem_cache::backend::{self, Access};
use gpu_problem_cache::{Cache, Contents, Device, Entry, Key, Lookup, ReportKind};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const FILES: [&str; 2] = ["cache.json", "cache.db"];

/// An RDNA device with 48 compute units.
pub fn a() -> Device {
    Device::new("gfx1100", 48, 32)
}

/// The processor of [`a`], with only 42 compute units.
pub fn a42() -> Device {
    Device::new("gfx1100", 42, 32)
}

/// A CDNA device with XNACK off.
pub fn b() -> Device {
    Device::new("gfx942:sramecc+:xnack-", 304, 64)
}

/// The same as [`b`], with XNACK on.
pub fn b_plus() -> Device {
    Device::new("gfx942:sramecc+:xnack+", 304, 64)
}

/// A device with no name and no compute units.
pub fn none() -> Device {
    Device::new("", 0, 0)
}

pub fn every_device() -> [Device; 5] {
    [a(), a42(), b(), b_plus(), none()]
}

fn gemm(device: &str, m: u32) -> Key {
    let flags = "-t f16 -out_datatype f16 -transA false -transB true -g 1";
    Key::new("gpu::mlir_op", &format!("{device}\t{flags} -m {m} -n 640 -k 320")).unwrap()
}

/// A matrix product with M = 96, whose problem text names [`a`].
pub fn g96() -> Key {
    gemm("gfx1100\t48\t1", 96)
}

/// The same as [`g96`], with M = 192.
pub fn g192() -> Key {
    gemm("gfx1100\t48\t1", 192)
}

/// The same as [`g96`], but its problem text names [`b`].
pub fn gb() -> Key {
    gemm("gfx942:sramecc+:xnack-\t304\t8", 96)
}

/// The problem that has `name` in the legacy file.
pub fn problem(name: &str) -> Value {
    let pairs: Vec<(Value, Value)> = serde_json::from_slice(&case("legacy-flat.json")).unwrap();
    pairs.into_iter().find(|(key, _)| key["name"] == name).unwrap().0["problem"].clone()
}

/// The reduction of the legacy file.
pub fn red() -> Key {
    Key::new("fused_reduce", &problem("fused_reduce")).unwrap()
}

/// The hipBLASLt problem of the legacy file.
pub fn blas() -> Key {
    Key::new("hipblaslt", &problem("hipblaslt")).unwrap()
}

/// The pooling problem of the legacy file.
pub fn pool() -> Key {
    Key::new("pooling", &problem("pooling")).unwrap()
}

pub fn key(number: usize) -> Key {
    Key::new("op", &number).unwrap()
}

pub fn entry(solution: impl serde::Serialize) -> Entry {
    Entry::new(&solution).unwrap()
}

pub fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

pub fn case(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name)).unwrap()
}

/// A TunableOp case, as tuned on [`b`].
pub fn tunable_op(name: &str) -> Contents {
    Contents::from_tunable_op(name, &case(name), &b()).unwrap()
}

/// Lets a flat file hold devices and notes.
pub fn convert_in_place(path: &Path) {
    let mut store = backend::open(path, Access::Writable).unwrap();
    gpu_problem_cache::convert(Contents::default(), &mut *store, Default::default()).unwrap();
}

/// The solution; null for a miss.
pub fn solution(cache: &Cache, device: &Device, key: &Key) -> Value {
    match cache.get(device, key) {
        Lookup::Hit(entry) => entry.solution.to().unwrap(),
        Lookup::Miss => json!(null),
        Lookup::InProgress => panic!("nobody is tuning {key:?}"),
    }
}

pub fn open(path: impl AsRef<Path>) -> Cache {
    Cache::open(path).unwrap()
}

pub fn contents(path: impl AsRef<Path>) -> Contents {
    Contents::read(&mut *backend::open(path.as_ref(), Access::ReadOnly).unwrap()).unwrap()
}

pub fn kinds(reports: &[gpu_problem_cache::Report]) -> Vec<ReportKind> {
    reports.iter().map(|report| report.kind).collect()
}

/// Runs SQL as another program would.
pub fn sql(path: &Path, statements: &str) {
    rusqlite::Connection::open(path).unwrap().execute_batch(statements).unwrap();
}

/// MIGraphX's three cells of each row.
pub fn rows(path: &Path) -> Vec<[String; 3]> {
    let db = rusqlite::Connection::open(path).unwrap();
    let mut select = db.prepare("SELECT * FROM solutions").unwrap();
    assert_eq!(select.column_names().collect::<Vec<_>>(), ["device_key", "problem_key", "solution"]);
    select.query_map([], |row| Ok([0, 1, 2].map(|cell| row.get(cell).unwrap()))).unwrap().map(Result::unwrap).collect()
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    /// A copy of a case; for SQL, the database that it builds.
    pub fn case(&self, name: &str) -> PathBuf {
        let Some(stem) = name.strip_suffix(".sql") else { return self.write(name, case(name)) };
        let path = self.path(&format!("{stem}.db"));
        sql(&path, str::from_utf8(&case(name)).unwrap());
        path
    }

    pub fn names(&self) -> Vec<String> {
        let names = fs::read_dir(self.0.path()).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.collect();
        names.sort();
        names
    }
}
