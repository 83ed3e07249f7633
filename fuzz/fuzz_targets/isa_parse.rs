//! Parses each line of any text on every instruction set, and takes what is an instruction through bytes and back.

#![no_main]

use gpu_isa::testing::{isas, parse_trial};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(problem) = text.lines().find_map(|line| isas().find_map(|isa| parse_trial(isa, line).err())) {
        panic!("{problem}");
    }
});
