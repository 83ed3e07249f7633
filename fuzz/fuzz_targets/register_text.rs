//! The allocator's text form: what is read prints and reads back, no program makes the allocator or the
//! checker panic, and the checker accepts whatever the allocator makes.
#![no_main]

use gpu_regalloc::text::Program;
use gpu_regalloc::{Allocator, Options, check};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(program) = text.parse::<Program>() else { return };
    let printed = program.to_string();
    assert_eq!(printed.parse::<Program>().unwrap().to_string(), printed);
    let _ = check(&program, &program.files, &program.allocation());
    // A text need not fit its registers, so it may be refused.
    if let Ok(allocation) = Allocator::new().run(&program, &program.files, &Options::default()) {
        check(&program, &program.files, &allocation).unwrap();
    }
});
