//! The scheduler, its checker, mutants of its schedules and the lane interpreter are held against each other.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: (u8, u64)| {
    if let Err(failure) = gpu_schedule::testing::trial(&mut fastrand::Rng::with_seed(input.1), input.0.into()) {
        panic!("{failure}");
    }
});
