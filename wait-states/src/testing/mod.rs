//! A generator of programs, and a model of the pipelines that tests the checker and the pass.

mod generate;
mod model;

use fastrand::Rng;
use gpu_flow::{Block, ControlFlow, Inst};
use gpu_targets::Target;

pub use generate::program;

use crate::program::Reader;
use crate::rules::stateful::PARTIAL_FORWARDING;
use crate::{Checker, Finding, Inserter, Listing, Options};

const RUNS: usize = 4;
const BLOCKS_IN_A_RUN: usize = 24;

/// Holds the checker, the pass and the model against each other on `function`. Returns how many findings it had.
///
/// # Panics
/// If the model meets a hazard that the checker misses, or none on the path of a finding; or if padded code has a
/// finding or gets more padding; or if, without its needless padding, it has a finding or a hazard in the model.
pub fn trial(target: &Target, mut function: Listing, rng: &mut Rng) -> Result<usize, crate::Error> {
    let (mut checker, mut inserter, mut reader) = (Checker::new(target)?, Inserter::new(target)?, Reader::new(target)?);
    let findings = checker.check(&function)?;
    reader.read(&function)?;
    for _ in 0..RUNS {
        let faults = model::run(&reader, &random_run(&function, rng));
        for (_, consumer) in faults.too_close {
            assert!(findings.iter().any(|finding| finding.consumer == consumer), "{consumer} is missed in\n{function}");
        }
        assert!(faults.others.is_empty() || !findings.is_empty(), "{:?} are missed in\n{function}", faults.others);
    }
    let is_modelled = |rule: &crate::Rule| reader.rules.distances.contains(&rule) || *rule == PARTIAL_FORWARDING;
    for finding in findings.iter().filter(|finding| is_modelled(finding.rule)) {
        let between = finding.path.iter().flat_map(|range| range.iter());
        let trace: Vec<_> = [finding.producer].into_iter().chain(between).chain([finding.consumer]).collect();
        let pair = (finding.producer, finding.consumer);
        assert!(model::run(&reader, &trace).too_close.contains(&pair), "{finding:?} is not real in\n{function}");
    }

    function.work_around(&inserter.workarounds(&function));
    function.apply(inserter.run(&function, Options::default())?);
    assert_eq!(curable(&mut checker, &function)?, [], "in\n{function}");
    assert_eq!(inserter.wait_states(&function)?, [], "in\n{function}");
    function.shorten(&checker.needless(&function)?);
    assert_eq!(curable(&mut checker, &function)?, [], "without needless padding, in\n{function}");
    reader.read(&function)?;
    for _ in 0..RUNS {
        let faults = model::run(&reader, &random_run(&function, rng));
        assert!(faults.too_close.is_empty() && faults.others.is_empty(), "{faults:?} in\n{function}");
    }
    Ok(findings.len())
}

/// The findings in `function` that the passes can cure.
pub fn curable(checker: &mut Checker, function: &Listing) -> Result<Vec<Finding>, crate::Error> {
    Ok(checker.check(function)?.into_iter().filter(Finding::is_curable).collect())
}

fn random_run(function: &Listing, rng: &mut Rng) -> Vec<Inst> {
    let blocks = std::iter::successors(Some(Block::ENTRY), |&block| rng.choice(function.successors(block)).copied());
    blocks.take(BLOCKS_IN_A_RUN).flat_map(|block| function.block_insts(block).iter()).collect()
}
