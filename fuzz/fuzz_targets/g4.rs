//! The G4 reader and allocation behind it: any text is refused, or gets an allocation that both judges accept.
#![no_main]

mod text_mutator;

use gpu_formats::g4::{self, Arrays, View};
use gpu_regalloc::{Allocator, Options};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for before in g4::read(text).unwrap_or_default().iter().filter(|kernel| kernel.validate().is_ok()) {
        let mut after = before.clone();
        let arrays = [Arrays::Resident, Arrays::Spillable][text.len() / 2 % 2];
        let Ok(view) = View::with(&mut after, before.grfs().unwrap_or(128), arrays) else { continue };
        let options = Options { max_iterations: [1, 10][text.len() % 2], ..Options::default() };
        let Ok(allocation) = Allocator::new().run(&view, &view.files(), &options) else { continue };
        view.apply(&allocation);
        let written = after.to_string();
        let after = &g4::read(&written).unwrap()[0];
        g4::check(before, after).unwrap_or_else(|fault| assert!(fault.message.starts_with("not analysed"), "{fault}"));
        g4::interpret(before, after, 0..1).unwrap();
        _ = after.assembly(0);
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    text_mutator::mutate(data, size, max_size, seed)
});
