//! The wait state pass, its checker and the model of the pipelines are held against each other on generated programs.
#![no_main]

use gpu_targets::Target;
use gpu_wait_states::{Inserter, Listing, testing};

libfuzzer_sys::fuzz_target!(|input: (u8, u8, u64)| {
    let (choice, length, mut rng) = (usize::from(input.0), input.1, fastrand::Rng::with_seed(input.2));
    let names = ["gfx90a", "gfx942", "gfx950", "gfx9-4-generic", "gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx1250"];
    let (name, wave_size) = (names[choice % names.len()], (choice >= 128).then_some(64));
    let Ok(target) = Target::find(name, wave_size) else { return };
    let isa = Inserter::new(target).unwrap().isa();
    let function = Listing::parse(isa, &testing::program(isa, &mut rng, length.into())).unwrap();
    testing::trial(target, function, &mut rng).unwrap();
});
