//! The JSON cache reader: whatever a file holds, what can be read of it survives a write.
#![no_main]

use gpu_problem_cache::backend::{Access, JsonFile};
use gpu_problem_cache::conformance::salvage;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cache.json");
    std::fs::write(&path, bytes).unwrap();
    salvage(&|| Box::new(JsonFile::new(&path, Access::Writable))).unwrap();
});
