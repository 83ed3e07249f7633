//! The check of the assembly that `compile` is about to write, and the cure of the waits that it finds missing.
//!
//! LLVM's last passes delete branches and expand inline assembly, so the check of the MIR is not the last word.
//! Assembly, on the other hand, does not say where a FLAT access goes, which function is naked or which register an
//! index selects. In the compiler's own instructions those are left to the check of the MIR. In a function that has
//! inline assembly nothing is: whatever may be a hazard gets its wait, and what cannot be analysed stops the build.
//! In assembly that is the input, too, whatever may be a hazard gets its wait, and what cannot be analysed a warning.
//! Wait states are added wherever one is missing: LLVM leaves some out, and does not look into inline assembly.

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::asm::{self, Parsed, ReadError};
use gpu_targets::Target;
use gpu_targets::waits::{Class, Operation};
use gpu_waitcnt::{Checker, Conflict, Fault, Finding, WaitFunction};

use super::assembly::{Form, Loaded, expand};
use super::assembly_waits::{Chosen, Repaired, repair};
use super::missing_waits::{depends_on_index, describe_in, summary};
use super::wait_states;
use crate::files::statistics::timed;
use crate::files::{Activity, Error, FindingKind, HazardFinding, Input, Options, Stage, Statistics};
use crate::pipeline::mir::module::{Origin, rejected};

/// Who wrote a text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Author {
    /// `llc`, from MIR that we have checked.
    Llc,
    /// It is the input. Its lines are not the input's own if macros were expanded.
    User { has_own_lines: bool },
}

#[derive(Default)]
pub(super) struct Checked {
    /// The text with the waits added, if any was missing or if its inline assembly had to be expanded.
    pub repaired: Option<Repaired>,
    /// The name of each function, and how many waits it now has.
    pub waits: Vec<(String, usize)>,
}

/// Checks the functions of `text` whose names `is_included` accepts, and adds the waits that they lack. Its
/// instructions that are `parsed` are not parsed again.
pub(super) fn check_final(
    input: &Input,
    (text, parsed): (&str, Parsed),
    target: &'static Target,
    author: Author,
    is_included: impl Fn(&str) -> bool,
    options: &Options,
    record: &mut Statistics,
) -> Result<Checked, Error> {
    let assembly = Input::new(if author == Author::Llc { format!("{}.s", input.name) } else { input.name.clone() }, "");
    let form = match author {
        Author::Llc => Form::Compiled,
        Author::User { has_own_lines: true } => Form::Own,
        Author::User { has_own_lines: false } => Form::Expanded(None),
    };
    let loaded = match record.time(Activity::Check, || Loaded::read(text, target, form, parsed)) {
        // Inline assembly has a macro, a condition or an include. From here on, its expansion is the text.
        Err(error @ ReadError::NeedsAssembler { .. }) if author == Author::Llc => {
            let blame = |failure| input.error(format_args!("in inline assembly, {error}, but {failure}"));
            let text =
                record.time(Activity::Assemble, || expand(input, text, target, options, false)).map_err(blame)?;
            let checked = check_final(input, (&text, Parsed::default()), target, author, is_included, options, record)?;
            let expanded = Repaired { text, parsed: Parsed::default(), assembled: None };
            return Ok(Checked { repaired: checked.repaired.or(Some(expanded)), ..checked });
        }
        result => result.map_err(|error| assembly.error(error))?,
    };
    let examine = |loaded: &Loaded<'_>, is_clean: &dyn Fn(usize) -> bool| {
        examine(loaded, author, &is_included, is_clean, options).map_err(|error| assembly.error(error))
    };
    let mut outcome = record.time(Activity::Check, || examine(&loaded, &|_| false))?;
    let mut repaired = None;
    if !outcome.hazards.is_empty() && outcome.incurable.is_empty() {
        let chosen = Chosen {
            for_waits: &|index| outcome.lacking.binary_search(&index).is_ok(),
            for_padding: &|index| outcome.unpadded.binary_search(&index).is_ok(),
        };
        // The text of a function without a finding stays as it is.
        let is_clean = |index| outcome.clean.binary_search(&index).is_ok();
        let again = |loaded: &Loaded<'_>| Ok(timed(|| examine(loaded, &is_clean)));
        let options = Options { explain: options.explain && author != Author::Llc, ..options.clone() };
        if let Some((text, (second, time))) =
            repair(&assembly, &loaded, chosen, &options, &mut |_, _, _| {}, record, again)?
        {
            *record.stage_ns.entry(Activity::Check).or_default() += time;
            (repaired, outcome) = (Some(text), second?);
        }
        outcome.incurable.append(&mut outcome.hazards);
    }
    let as_error = |finding: &HazardFinding| match author {
        Author::Llc => Origin::after(input, Stage::Emit).error(Some(finding.at.line), summary(finding)),
        Author::User { has_own_lines } => {
            input.error_at((has_own_lines && repaired.is_none()).then_some(finding.at.line), summary(finding))
        }
    };
    if let Some(first) = outcome.unchecked.first() {
        record.warn(options, format!("the final assembly is not fully checked: {}", as_error(first)));
    }
    outcome.lasting.iter().for_each(|finding| record.warn(options, as_error(finding).to_string()));
    rejected("the final assembly", outcome.incurable.iter().map(as_error))?;
    Ok(Checked { repaired, waits: outcome.waits })
}

#[derive(Default)]
struct Outcome {
    /// The functions that lack waits, by their places in the text.
    lacking: Vec<usize>,
    /// Those that lack wait states.
    unpadded: Vec<usize>,
    /// Those that have no finding at all.
    clean: Vec<usize>,
    /// What a wait, padding or a refresh of vccz cures.
    hazards: Vec<HazardFinding>,
    incurable: Vec<HazardFinding>,
    /// The warnings that only other registers would cure.
    lasting: Vec<HazardFinding>,
    /// The instructions that cannot be analysed. If they are the compiler's own, the check of the MIR has covered them.
    unchecked: Vec<HazardFinding>,
    /// For [`Checked::waits`].
    waits: Vec<(String, usize)>,
}

impl Outcome {
    fn findings(&self) -> usize {
        self.hazards.len() + self.incurable.len() + self.lasting.len() + self.unchecked.len()
    }
}

/// The functions at the places that `is_clean` accepts are only counted.
fn examine(
    loaded: &Loaded<'_>,
    author: Author,
    is_included: impl Fn(&str) -> bool,
    is_clean: impl Fn(usize) -> bool,
    options: &Options,
) -> Result<Outcome, Box<dyn std::error::Error>> {
    let mut checker = Checker::new(loaded.target).assuming(options.waits.inserter.assumptions).strict();
    let mut distances = gpu_wait_states::Checker::new(loaded.target)?;
    let mut outcome = Outcome::default();
    let functions = loaded.assembly.functions().enumerate();
    for (index, function) in functions.filter(|(_, function)| function.name().is_none_or(&is_included)) {
        let is_code = |inst| function.is_inline(inst) && function.operation(inst) != Operation::Meta;
        let insts = (0..function.num_insts()).map(Inst::new);
        let has_inline_code = author == Author::Llc && insts.clone().any(is_code);
        let is_checked_as_mir = author == Author::Llc && !has_inline_code;
        let waits = insts.filter(|&inst| function.operation(inst) == Operation::Wait).count();
        outcome.waits.push((function.name().unwrap_or_default().to_owned(), waits));
        if is_clean(index) {
            continue;
        }
        let (known, findings) = (outcome.hazards.len(), outcome.findings());
        let sites = loaded.sites(&function);
        for finding in checker.check(&function)? {
            let list = match &finding.fault {
                Fault::Hazard(conflicts)
                    if is_checked_as_mir && !conflicts.iter().any(|each| is_certain(&function, &finding, each)) =>
                {
                    continue;
                }
                Fault::Hazard(_) | Fault::StaleVccz(_) => &mut outcome.hazards,
                fault if fault.is_proven() || has_inline_code => &mut outcome.incurable,
                _ => &mut outcome.unchecked,
            };
            list.push(describe_in(sites, &finding, None));
        }
        outcome.lacking.extend((outcome.hazards.len() > known).then_some(index));
        let too_close = wait_states::findings(&mut distances, sites)?;
        let (lasting, curable): (Vec<_>, Vec<_>) = too_close.into_iter().partition(|finding| finding.cure.is_empty());
        // Only the compiler can know that the address of one of its scalar loads is aligned.
        let is_load =
            |finding: &HazardFinding| finding.wait_state.as_ref().is_some_and(|it| it.rule == "load-over-base");
        outcome.lasting.extend(lasting.into_iter().filter(|finding| author != Author::Llc || !is_load(finding)));
        outcome.hazards.extend(curable);
        // A new wait can itself need padding.
        outcome.unpadded.extend((outcome.hazards.len() > known).then_some(index));
        let misbanked = if author == Author::Llc { function.misbanked() } else { Vec::new() };
        let message = "llc has selected the wrong bank of VGPRs";
        outcome
            .incurable
            .extend(misbanked.into_iter().map(|inst| sites.finding(FindingKind::WrongBank, inst, message)));
        outcome.clean.extend((outcome.findings() == findings).then_some(index));
    }
    Ok(outcome)
}

/// Whether `conflict` is real whatever the MIR knows.
fn is_certain(function: &asm::Function<'_>, finding: &Finding, conflict: &Conflict) -> bool {
    use Operation::{FlatAtomic, FlatAtomicReturn, FlatLoad, FlatStore};
    let operation = conflict.in_flight.map(|inst| function.operation(inst));
    let is_replayed = conflict.class == Class::VectorReplay;
    (is_replayed || !matches!(operation, None | Some(FlatLoad | FlatStore | FlatAtomic | FlatAtomicReturn)))
        && !matches!(conflict.disturbed_by, Some(Class::FlatMemory | Class::FlatLds))
        && !depends_on_index(function, finding, conflict)
}
