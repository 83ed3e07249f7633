//! Decodes any bytes on every instruction set, and takes what is an instruction back through text and bytes.

#![no_main]

use gpu_isa::testing::{decode_trial, isas};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(problem) = isas().find_map(|isa| decode_trial(isa, bytes).err()) {
        panic!("{problem}");
    }
});
