//! Allocates a generated program, and holds the result against the checker and the interpreter.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    gpu_regalloc::testing::trial(bytes);
});
