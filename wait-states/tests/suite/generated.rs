//! Properties of the pass and the checker on random programs.

use fastrand::Rng;
use gpu_isa::{Isa, Role};
use gpu_targets::Target;
use gpu_wait_states::testing::{curable, program, trial};
use gpu_wait_states::{Change, Checker, Edit, Inserter, Instructions, Listing, NewInst};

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

/// The edits that are weaker than `edit` by one step. Nothing stands for its removal.
fn weaker(edit: &Edit, function: &Listing) -> Vec<Option<Change>> {
    let fields = |operand: u16, old: u16| {
        let waited = [0xf000, 0x0e00, 0x0100, 0x001c, 0x0002, 0x0001].into_iter();
        waited.filter(move |field| operand & field == 0 && old & field != 0).map(move |field| operand | field)
    };
    match edit.change {
        Change::Insert(NewInst::Nop(count @ 2..)) => vec![Some(Change::Insert(NewInst::Nop(count - 1)))],
        Change::Insert(NewInst::AluWait(operand)) => {
            fields(operand, u16::MAX).map(|operand| Some(Change::Insert(NewInst::AluWait(operand)))).collect()
        }
        Change::Set(Role::Simm16, operand) => {
            let old = function.operands(edit.inst)[0].as_constant().unwrap() as u16;
            fields(operand, old).map(|operand| Some(Change::Set(Role::Simm16, operand))).collect()
        }
        Change::Set(role, value) => vec![Some(Change::Set(role, value + 1))],
        Change::Insert(_) => vec![None],
    }
}

#[test]
fn shortening_any_padding_by_one_gives_a_finding() {
    for target in targets(&["gfx1100", "gfx1201"]) {
        let (mut inserter, mut checker) = (Inserter::new(target).unwrap(), Checker::new(target).unwrap());
        for seed in 0..100 {
            let mut function = generated(target, &mut Rng::with_seed(seed));
            function.work_around(&inserter.workarounds(&function));
            let edits = inserter.wait_states(&function).unwrap();
            for (index, change) in edits
                .iter()
                .enumerate()
                .flat_map(|(index, edit)| weaker(edit, &function).into_iter().map(move |it| (index, it)))
            {
                let (mut fewer, mut shortened) = (edits.clone(), function.clone());
                match change {
                    Some(change) => fewer[index].change = change,
                    None => _ = fewer.remove(index),
                }
                shortened.apply(&fewer);
                let findings = curable(&mut checker, &shortened).unwrap();
                assert!(!findings.is_empty(), "{}: {:?} is needless in\n{shortened}", target.name, edits[index]);
            }
        }
    }
}
