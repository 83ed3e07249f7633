//! The MIR reader: any text is refused with one of its lines, or comes back byte for byte. No pass or check panics
//! on what was read.
#![no_main]

use gpu_formats::mir::Module;
use gpu_passes::files::{self, Input, Options, TargetChoice};

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Module::parse(text) {
        Ok(module) => assert_eq!(module.to_string(), text),
        Err(error) => return assert!(error.line <= text.lines().count() + 1),
    }
    let input = Input::new("fuzzed.mir", text);
    for target in ["gfx950", "gfx1201", "gfx1250"] {
        let options = Options { target: TargetChoice::named(target), verify: true, ..Options::default() };
        let _ = files::allocate(&input, &options, &mut Vec::new());
        let _ = files::insert_waits(&input, &options, &mut Vec::new());
        let _ = files::check_hazards(&input, &options);
    }
});
