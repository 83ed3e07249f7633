//! dg2's scoreboard. G4 IR is allocated and marked, and the checker and the interpreter are held against each other.
//! Xe assembly and programs are read and checked, or refused.
#![no_main]

mod text_mutator;

use gpu_formats::g4::{self, View};
use gpu_formats::{xe, zebin};
use gpu_regalloc::{Allocator, Options};
use gpu_targets::DG2;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(mut program) = zebin::Program::read(bytes) {
        for kernel in program.kernels().to_vec() {
            _ = program.replace(&kernel.name, &zebin::Replacement { grfs: 256, ..Default::default() });
        }
        _ = program.to_bytes();
    }
    let Ok(text) = str::from_utf8(bytes) else { return };
    for kernel in xe::read(text).unwrap_or_default() {
        gpu_scoreboard::check(&kernel, &DG2).unwrap();
    }
    for before in g4::read(text).unwrap_or_default().iter().filter(|kernel| kernel.validate().is_ok()) {
        let (mut after, grfs) = (before.clone(), before.grfs().unwrap_or(128));
        if after.allocate_by_scan(grfs).is_none() {
            let Ok(view) = View::new(&mut after, grfs) else { continue };
            let Ok(allocation) = Allocator::new().run(&view, &view.files(), &Options::default()) else { continue };
            view.apply(&allocation);
        }
        let verdict = g4::check(before, &g4::read(&after.to_string()).unwrap()[0]);
        verdict.unwrap_or_else(|fault| assert!(fault.message.starts_with("not analysed"), "{fault}"));
        if let Err(problem) = g4::testing::scoreboard_trial(before, &after, 2, bytes.len() as u64) {
            panic!("{problem}");
        }
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    text_mutator::mutate(data, size, max_size, seed)
});
