//! The MIR reader: any text is refused with a line of its own, or comes back byte for byte.
#![no_main]

use gpu_formats::mir::Module;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Module::parse(text) {
        Ok(module) => assert_eq!(module.to_string(), text),
        Err(error) => assert!(error.line <= text.lines().count() + 1),
    }
});
