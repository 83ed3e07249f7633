//! The MIR reader: any text is refused with one of its lines, or comes back byte for byte. No pass or check panics
//! on what was read.
#![no_main]

use gpu_formats::mir::Module;
use gpu_passes::files::{self, Input, Options, TargetChoice};
use gpu_passes::targets::Target;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Module::parse(text) {
        Ok(module) => assert_eq!(module.to_string(), text),
        Err(error) => return assert!(error.line <= text.lines().count() + 1),
    }
    let input = Input::new("fuzzed.mir", text);
    // Each text gets a quarter of the targets, and a change of its length the next quarter.
    for target in Target::amd_representatives().skip(text.len() % 4).step_by(4) {
        let target = TargetChoice { id: Some(target.name.to_owned()), wave_size: Some(target.wave_size) };
        let options = Options { target, verify: true, ..Options::default() };
        let _ = files::allocate(&input, &options, &mut Vec::new());
        let _ = files::insert_waits(&input, &options, &mut Vec::new());
        let _ = files::check_hazards(&input, &options);
    }
});
