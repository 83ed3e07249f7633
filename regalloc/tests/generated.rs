//! The checker, the interpreter and the text form, held against each other on random programs.

use gpu_regalloc::check;
use gpu_regalloc::testing::{generate, interpret, judge, mutate, seeded_bytes};
use gpu_regalloc::text::Program;

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..std::env::var("REGALLOC_SEEDS").map_or(count, |count| count.parse().expect("REGALLOC_SEEDS is a number"))
}

#[test]
fn checker_accepts_naive_allocations_and_no_mutant_that_computes_something_else() {
    for seed in seeds(40) {
        let (program, naive) = generate(&seeded_bytes(seed));
        if let Err(failure) = judge(&program, &naive) {
            panic!("seed {seed}: {failure}\n{:#}", program.allocated(&naive));
        }
    }
}

#[test]
fn interpreter_notices_most_mutants_that_the_checker_calls_wrong() {
    let (mut wrong, mut noticed) = (0, 0);
    for seed in seeds(60) {
        let (program, naive) = generate(&seeded_bytes(seed));
        for mutant in (0..4).map(|index| mutate(&program, &naive, 4 * seed + index)) {
            let fault = check(&program, &program.files, &mutant).map_err(|error| error.fault);
            if matches!(fault, Err(check::Fault::WrongValue | check::Fault::WrongMask)) {
                wrong += 1;
                noticed += usize::from((0..8).any(|path| interpret(&program, &program.files, &mutant, path).is_err()));
            }
        }
    }
    println!("{noticed} of {wrong}");
    assert!(wrong > 40 && 4 * noticed > 3 * wrong, "{noticed} of {wrong}");
}

#[test]
fn text_reads_back_as_the_same_program_and_allocation() {
    for seed in seeds(60) {
        let (program, naive) = generate(&seeded_bytes(seed));
        for program in [program.allocated(&naive), program] {
            let read: Program = format!("{program:#}").parse().unwrap();
            assert_eq!(read.to_string(), program.to_string());
            assert_eq!((&read.files.budget, &read.edits), (&program.files.budget, &program.edits));
            assert_eq!(read.values, program.values[..read.values.len()]);
            for (read, written) in read.insts.iter().zip(&program.insts) {
                assert_eq!(
                    (read.info, &read.operands, &read.clobbers),
                    (written.info, &written.operands, &written.clobbers)
                );
            }
        }
    }
}
