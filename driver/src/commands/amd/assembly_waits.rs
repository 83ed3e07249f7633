//! `waitcnt` on assembly: adds the waits and wait states that are missing, and weakens none.

use std::fmt::Display;
use std::io::Write;

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::asm::{Function, Parsed, Patch};
use gpu_formats::assembler::{Assembled, Problem, Surroundings, assemble_in};
use gpu_targets::waits::Operation;
use gpu_waitcnt::{WaitFunction, WaitInserter};

use super::assembly::{Form, Loaded, with_assembly};
use super::hazards::report_on;
use super::missing_waits::summary;
use crate::files::statistics::timed;
use crate::files::{Error, FindingKind, FunctionStatistics, Input, Options, Statistics};
use crate::pipeline::mir::module::{rejected, write};

pub(crate) fn add_waits(input: &Input, options: &Options, output: &mut impl Write) -> Result<Statistics, Error> {
    with_assembly(input, options, false, |loaded| {
        if loaded.assembly.is_disassembly() {
            return Err(
                input.error("this is a disassembly, whose distances new waits would make wrong; give the source")
            );
        }
        let mut record = Statistics::default();
        for function in loaded.assembly.functions() {
            let name = function.name().unwrap_or_default().to_owned();
            record.functions.push(FunctionStatistics {
                name,
                input: input.name.clone(),
                ..FunctionStatistics::default()
            });
        }
        let mut figures = std::mem::take(&mut record.functions);
        let mut note = |index: usize, function: &Function<'_>, time| {
            let Some(figures) = figures.get_mut(index) else { return };
            let insts = (0..function.num_insts()).map(Inst::new);
            figures.pass_ns.waitcnt += time;
            figures.waits = Some(insts.filter(|&inst| function.operation(inst) == Operation::Wait).count());
        };
        let everything = Chosen { for_waits: &|_| true, for_padding: &|_| true };
        let repaired =
            repair(input, &loaded, everything, options, &mut note, &mut record, |it| verify(input, it, options))?;
        record.pass_ns.waitcnt = figures.iter().map(|figures| figures.pass_ns.waitcnt).sum();
        record.functions = figures;
        let Some((Repaired { text, .. }, ())) = repaired else {
            verify(input, &loaded, options)?;
            return write(input.text()?, output).map(|()| record);
        };
        if matches!(loaded.form, Form::Expanded(_)) {
            record.warn(options, format!("{}: the output has its macros and symbols expanded", input.name));
        }
        write(text, output).map(|()| record)
    })
}

/// Is told of each run of the inserter: the function's place in the text, the function, and the nanoseconds.
type Observer<'o> = dyn FnMut(usize, &Function<'_>, u64) + 'o;

/// The functions that may lack something, by their places in the text.
#[derive(Clone, Copy)]
pub(super) struct Chosen<'a> {
    pub for_waits: &'a dyn Fn(usize) -> bool,
    pub for_padding: &'a dyn Fn(usize) -> bool,
}

/// A text to which waits or wait states were added.
pub(super) struct Repaired {
    pub text: String,
    /// Those of its instructions that need not be parsed again.
    pub parsed: Parsed,
    /// What it assembles to, if that was needed to see whether its branches reach.
    pub assembled: Option<Assembled>,
}

/// The text of `loaded` with the waits and the wait states that are missing from the `chosen` functions, and what
/// `inspect` makes of that text. None if nothing is missing.
pub(super) fn repair<T>(
    input: &Input,
    loaded: &Loaded<'_>,
    chosen: Chosen<'_>,
    options: &Options,
    observer: &mut Observer<'_>,
    record: &mut Statistics,
    inspect: impl FnOnce(&Loaded<'_>) -> Result<T, Error>,
) -> Result<Option<(Repaired, T)>, Error> {
    // A wait is a wait state too, so padding comes when all waits are there.
    let mut missing = |loaded: &Loaded<'_>| {
        let mut patch = missing_waits(input, loaded, chosen.for_waits, options, observer)?;
        if patch.is_empty() {
            patch = missing_padding(loaded, chosen.for_padding, options).map_err(|error| input.error(error))?;
        }
        let mut distances = loaded.assembly.functions().filter_map(|it| Some((it.fixed_distance()?, it)));
        match (!patch.is_empty()).then(|| distances.next()).flatten() {
            Some((inst, function)) => {
                Err(refusal(input, loaded, &function, inst, &"new waits could make this distance wrong; use a label"))
            }
            None => Ok(patch),
        }
    };
    let patch = missing(loaded)?;
    if patch.is_empty() {
        return Ok(None);
    }
    let (mut text, mut parsed) = loaded.assembly.patched(patch);
    for _ in 0..Patch::MOST_ROUNDS {
        let form = if matches!(loaded.form, Form::Compiled) { Form::Compiled } else { Form::Expanded(None) };
        let round = Loaded::made_with(input, &text, loaded.target, form, parsed.clone())?;
        let (mut patch, mut assembled) = (missing(&round)?, None);
        if patch.is_empty() {
            (patch, assembled) = hops(input, &round, &parsed, options, record);
        }
        if patch.is_empty() {
            let verdict = inspect(&round)?;
            drop(round);
            return Ok(Some((Repaired { text, parsed, assembled }, verdict)));
        }
        let next = round.assembly.patched(patch);
        drop(round);
        (text, parsed) = next;
    }
    Err(input.error("no place was found for some waits, or for a branch that they put out of reach"))
}

fn missing_waits(
    input: &Input,
    loaded: &Loaded<'_>,
    is_chosen: impl Fn(usize) -> bool,
    options: &Options,
    observer: &mut Observer<'_>,
) -> Result<Patch, Error> {
    let mut inserter = WaitInserter::new(loaded.target).with_options(options.waits.inserter);
    let mut patch = Patch::default();
    let refuse = |function: &_, inst, message: &dyn Display| refusal(input, loaded, function, inst, message);
    for (index, function) in loaded.assembly.functions().enumerate().filter(|&(index, _)| is_chosen(index)) {
        if let Some(jump) = function.insts().find(|&inst| function.operation(inst) == Operation::IndirectJump) {
            return Err(refuse(
                &function,
                jump,
                &"the target of this jump is not known, so neither are the waits after it",
            ));
        }
        let (result, time) =
            timed(|| inserter.run(&function).map(|waits| patch.add_waits(&function, &waits, options.explain)));
        result.map_err(|error| match error.inst() {
            Some(inst) => match function.obstacle(inst) {
                Some(obstacle) => refuse(&function, inst, &obstacle),
                None => refuse(&function, inst, &error.of("this")),
            },
            None => input.error(error),
        })?;
        observer(index, &function, time);
    }
    Ok(patch)
}

fn missing_padding(
    loaded: &Loaded<'_>,
    is_padded: impl Fn(usize) -> bool,
    options: &Options,
) -> Result<Patch, gpu_wait_states::Error> {
    let (mut inserter, mut patch) = (gpu_wait_states::Inserter::new(loaded.target)?, Patch::default());
    for (_, function) in loaded.assembly.functions().enumerate().filter(|&(index, _)| is_padded(index)) {
        // A workaround changes distances, so the padding of its function is left to the next round.
        let workarounds = inserter.workarounds(&function.for_wait_states());
        patch.add_workarounds(&function, &workarounds, options.explain);
        let edits =
            if workarounds.is_empty() { inserter.wait_states(&function.for_wait_states())? } else { Vec::new() };
        patch.add_padding(&function, inserter.isa(), &edits, options.explain);
    }
    Ok(patch)
}

fn refusal(input: &Input, loaded: &Loaded<'_>, function: &Function<'_>, inst: Inst, message: &dyn Display) -> Error {
    let at = loaded.sites(function).at(inst);
    let line = matches!(loaded.form, Form::Own).then_some(at.line);
    input.error_at(line, format_args!("at `{}`: {message}", at.instruction))
}

/// Gives a stop on the way to each branch that the new waits have put out of reach. If the assembler had to be asked
/// and found none, this also returns what it made.
fn hops(
    input: &Input,
    loaded: &Loaded<'_>,
    parsed: &Parsed,
    options: &Options,
    record: &mut Statistics,
) -> (Patch, Option<Assembled>) {
    let mut patch = Patch::default();
    if !loaded.assembly.functions().any(|function| function.has_far_branch()) {
        return (patch, None);
    }
    let surroundings = Surroundings { folder: Some(input.folder()), known: Some(parsed) };
    let error = match assemble_in(loaded.text, loaded.target, surroundings) {
        Ok(assembled) => return (patch, Some(assembled)),
        Err(error) => error,
    };
    let too_far = if let Problem::FarBranches(lines) = &error.problem { &lines[..] } else { &[] };
    for &line in too_far {
        let name = format!(".Lhop_{}_{line}", loaded.text.len());
        loaded.assembly.functions().any(|function| patch.add_hop(&function, line, &name));
    }
    if patch.is_empty() {
        record.warn(options, format!("{}: long branches may now be out of reach, and {error}", input.name));
    }
    (patch, None)
}

fn verify(input: &Input, loaded: &Loaded<'_>, options: &Options) -> Result<(), Error> {
    if !options.verify {
        return Ok(());
    }
    let report = report_on(input, loaded, options)?;
    let is_ours = |kind| matches!(kind, FindingKind::Hazard | FindingKind::WaitState | FindingKind::NotAnalysed);
    let findings = report.findings.iter().filter(|finding| is_ours(finding.kind));
    // Some faults of single instructions have no cure but other registers.
    let findings = findings.filter(|finding| finding.kind != FindingKind::WaitState || !finding.cure.is_empty());
    rejected("the added waits", findings.map(|finding| input.error(summary(finding))))
}
