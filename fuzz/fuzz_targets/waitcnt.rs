//! Inserts waits into a generated program, and holds the inserter and the checker against the queue simulator.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(problem) = gpu_waitcnt::testing::trial(bytes, &mut Default::default()) {
        panic!("{problem}");
    }
});
