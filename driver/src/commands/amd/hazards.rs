//! The hazard check on MIR, assembly and code objects.

use gpu_flow::ControlFlow;
use gpu_formats::asm::{Batch, Object};
use gpu_targets::Target;
use rayon::prelude::*;

use super::assembly::{Form, Loaded, target_of_object, with_assembly};
use super::judge::Judge;
use super::missing_waits::describe;
use super::review::{Expansion, Review, ReviewError, Reviewer};
use crate::files::{Error, HazardReport, Input, Options, Severity, Site};
use crate::pipeline::mir::module::Origin;
use crate::pipeline::mir::waits::facts;

const NEVER_CHECKED: [&str; 1] = ["LDS order between waves"];
/// LLVM holds no register for these, and AMD's own checker does.
const ASYNC_REPLAY: &str = "replay of asynchronous copies";

pub(crate) fn check_mir(input: &Input, options: &Options) -> Result<HazardReport, Error> {
    let origin = Origin::file(input);
    let module = origin.parse_without_live_ins(input.text()?)?;
    let targets = origin.targets(&module, options)?;
    let first = *targets.first().ok_or_else(|| input.error("there is no function in it"))?;
    let mut review = Review::default();
    for (function, target) in module.functions().iter().zip(targets) {
        let facts = facts(origin, function, target, options)?;
        let findings = Judge::new(target, options.waits.inserter.assumptions).findings(&facts.view(function));
        let site = |inst| Site {
            line: function.line(inst).unwrap_or(function.first_line()),
            address: None,
            section: None,
            source: None,
            instruction: function.display(inst).to_string().trim().to_owned(),
        };
        let findings = findings.map_err(|error| origin.error_in(function, None, error))?;
        let described =
            findings.iter().map(|(finding, doubt)| describe(finding, *doubt, Some(function.name()), target, site));
        review.findings.extend(described);
        review.functions += 1;
        review.instructions += function.num_insts();
    }
    let unchecked = [
        "wait states, which are inserted after MIR",
        "fences whose waits are already gone",
        "the text of inline assembly",
    ];
    Ok(report(input, first, review, &unchecked))
}

pub(crate) fn check_assembly(input: &Input, options: &Options) -> Result<HazardReport, Error> {
    with_assembly(input, options, true, |loaded| report_on(input, &loaded, options))
}

pub(super) fn report_on(input: &Input, loaded: &Loaded<'_>, options: &Options) -> Result<HazardReport, Error> {
    let expansion = Expansion { is_expanded: matches!(loaded.form, Form::Expanded(_)), lines: loaded.lines() };
    let mut reviewer = Reviewer::new(options);
    reviewer.add(&loaded.assembly, expansion).map_err(|error| input.error(error))?;
    let mut report = report_on_finished(input, loaded.target, reviewer.review);
    report.lines_of = matches!(loaded.form, Form::Expanded(None)).then_some("expanded");
    report.findings.sort_by_key(|finding| finding.at.line);
    Ok(report)
}

/// The batches of a large code object are shared among the threads.
pub(crate) fn check_code_object(input: &Input, options: &Options) -> Result<HazardReport, Error> {
    let object = Object::parse(&input.bytes).map_err(|error| input.error(error))?;
    let target = target_of_object(input, &object, options)?;

    let review = |batch: &Batch| -> Result<Option<Review>, ReviewError> {
        let mut reviewer = Reviewer::new(options);
        let stays_within = object.visit(batch, target, |part| reviewer.add(part, Expansion::default()))?;
        Ok(stays_within.then_some(reviewer.review))
    };
    let reviews: Vec<_> = match &object.batches()[..] {
        [only] => vec![review(only)],
        batches => batches.par_iter().with_max_len(1).map(review).collect(),
    };
    let mut whole = Review::default();
    for part in reviews {
        let Some(part) = part.map_err(|error| input.error(error))? else {
            whole = review(&object.whole()).map_err(|error| input.error(error))?.unwrap_or_default();
            break;
        };
        whole.append(part);
    }
    Ok(report_on_finished(input, target, whole))
}

fn report_on_finished(input: &Input, target: &Target, mut review: Review) -> HazardReport {
    let mut unchecked = vec!["which part of LDS a copy writes", "fences and other memory order"];
    unchecked.extend(review.has_unread_descriptor.then_some("a descriptor's limits that are written as expressions"));
    review.findings.extend(review.calls.findings(target));
    report(input, target, review, &unchecked)
}

fn report(input: &Input, target: &Target, review: Review, unchecked: &[&'static str]) -> HazardReport {
    let has_replay = target.dependencies.counters().is_some_and(|model| model.replay_mode_register.is_some());
    HazardReport {
        file: input.name.clone(),
        target: target.name,
        clean: review.findings.iter().all(|finding| finding.severity == Severity::Note),
        functions: review.functions,
        instructions: review.instructions,
        lines_of: None,
        findings: review.findings,
        not_checked: [&NEVER_CHECKED[..], unchecked, if has_replay { &[ASYNC_REPLAY] } else { &[] }].concat(),
    }
}
