//! Reads any text as AMD assembly, checks it, adds the missing waits, and checks it again.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(problem) = gpu_formats::asm::testing::trial(bytes) {
        panic!("{problem}");
    }
});
