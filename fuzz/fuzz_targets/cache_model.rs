//! Operations of two caches on one JSON or SQLite file, against a plain map.
#![no_main]

use gpu_problem_cache::backend::{self, Access};
use gpu_problem_cache::conformance::play;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((format, script)) = bytes.split_first() else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(["cache.json", "cache.db"][usize::from(format & 1)]);
    play(&|| backend::open(&path, Access::Writable).unwrap(), script).unwrap();
});
