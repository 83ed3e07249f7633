//! A random kernel through the whole of `compile`, with LLVM's verifier and all of our checks.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(fault) = gpu_passes::testing::trial(bytes) {
        panic!("{fault}");
    }
});
