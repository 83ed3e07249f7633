//! Properties of the pass and the checker on random programs.

use fastrand::Rng;
use gpu_isa::Isa;
use gpu_targets::Target;
use gpu_wait_states::testing::{program, trial};
use gpu_wait_states::{Checker, Inserter, Listing, NewInst};

fn targets(wave64: &[&str]) -> impl Iterator<Item = &'static Target> {
    let usual = ["gfx90a", "gfx942", "gfx950", "gfx9-4-generic", "gfx1100", "gfx1151", "gfx1201", "gfx1250"];
    let all = usual.map(|name| (name, None)).into_iter().chain(wave64.iter().map(|&name| (name, Some(64))));
    all.map(|(name, wave_size)| Target::find(name, wave_size).unwrap())
}

fn generated(target: &Target, rng: &mut Rng) -> Listing {
    let isa = Isa::of(target).unwrap();
    Listing::parse(isa, &program(isa, rng, 30)).unwrap()
}

#[test]
fn the_checker_agrees_with_the_model_and_padded_code_is_clean() {
    for target in targets(&["gfx1100", "gfx1201"]) {
        let findings = (0..100).map(Rng::with_seed).map(|mut rng| trial(target, generated(target, &mut rng), &mut rng));
        assert!(findings.map(Result::unwrap).sum::<usize>() > 10, "{} gets too few hazards", target.name);
    }
}

/// gfx11 in wave64 is left out, since the pass errs towards a wait for partial forwarding.
#[test]
fn shortening_any_padding_by_one_gives_a_finding() {
    for target in targets(&["gfx1201"]) {
        let (mut inserter, mut checker) = (Inserter::new(target).unwrap(), Checker::new(target).unwrap());
        for seed in 0..100 {
            let function = generated(target, &mut Rng::with_seed(seed));
            let edits = inserter.wait_states(&function).unwrap();
            for index in 0..edits.len() {
                let (mut fewer, mut shortened) = (edits.clone(), function.clone());
                match &mut fewer[index].new {
                    NewInst::Nop(count @ 2..) => *count -= 1,
                    _ => _ = fewer.remove(index),
                }
                shortened.apply(&fewer);
                let findings = checker.check(&shortened).unwrap();
                assert!(!findings.is_empty(), "{}: {:?} is needless in\n{shortened}", target.name, edits[index]);
            }
        }
    }
}
