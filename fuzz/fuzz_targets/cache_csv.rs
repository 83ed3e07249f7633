//! The TunableOp reader: any bytes are refused, or give entries that read back from their stored text.
#![no_main]

use gpu_problem_cache::{Contents, Device, Key, Notes, Record, Solution};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(contents) = Contents::from_tunable_op("results.csv", bytes, &Device::new("gfx942", 304, 64)) else { return };
    for Record { key, entry, .. } in contents.records {
        assert_eq!(Key::with_json(&key.name(), key.problem_json()).unwrap(), key);
        assert_eq!(Solution::parse(entry.solution.as_json().as_bytes()).unwrap(), entry.solution);
        assert_eq!(Notes::parse(entry.notes.to_json().unwrap().as_bytes()).unwrap(), entry.notes);
    }
});
