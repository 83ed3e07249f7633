//! `waitcnt` on assembly: adds the waits that are missing, and weakens none.

use std::io::Write;

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::asm::Patch;
use gpu_targets::waits::Operation;
use gpu_waitcnt::{WaitFunction, WaitInserter};

use super::assembly::{Form, Loaded, assemble, with_assembly};
use super::hazards::{report_on, site, summary};
use super::module::{rejected, write};
use crate::files::statistics::timed;
use crate::files::{Error, FindingKind, FunctionStatistics, Input, Options, Statistics};

pub(in crate::files) fn add_waits(
    input: &Input,
    options: &Options,
    output: &mut impl Write,
) -> Result<Statistics, Error> {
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
        let mut patch = missing_waits(input, &loaded, options, &mut record)?;
        if patch.is_empty() && !options.verify {
            return write(input.text()?, output).map(|()| record);
        }
        let is_unchanged = patch.is_empty();
        let mut text = loaded.text.to_owned();
        for _ in 0..Patch::MOST_ROUNDS {
            text = std::mem::take(&mut patch).apply(&text);
            let round = Loaded::made(input, &text, loaded.target, Form::Expanded(None))?;
            patch = missing_waits(input, &round, options, &mut record)?;
            if patch.is_empty() && !is_unchanged {
                patch = hops(input, &round, options, &mut record);
            }
            if patch.is_empty() {
                verify(input, &round, options)?;
                if !is_unchanged && matches!(loaded.form, Form::Expanded(_)) {
                    record.warn(options, format!("{}: the output has its macros and symbols expanded", input.name));
                }
                return write(if is_unchanged { input.text()? } else { &text }, output).map(|()| record);
            }
        }
        Err(input.error("no place was found for some waits, or for a branch that they put out of reach"))
    })
}

fn missing_waits(
    input: &Input,
    loaded: &Loaded<'_>,
    options: &Options,
    record: &mut Statistics,
) -> Result<Patch, Error> {
    let mut inserter = WaitInserter::new(loaded.target).with_options(options.waits.inserter);
    let mut patch = Patch::default();
    let refuse = |function: &_, inst, message: &dyn std::fmt::Display| {
        let at = site(loaded, function, inst);
        let line = matches!(loaded.form, Form::Own).then_some(at.line);
        input.error_at(line, format_args!("at `{}`: {message}", at.instruction))
    };
    for (index, function) in loaded.assembly.functions().enumerate() {
        let insts = || (0..function.num_insts()).map(Inst::new);
        if let Some(jump) = insts().find(|&inst| function.operation(inst) == Operation::IndirectJump) {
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
        record.pass_ns.waitcnt += time;
        if let Some(figures) = record.functions.get_mut(index) {
            figures.pass_ns.waitcnt += time;
            figures.waits = Some(insts().filter(|&inst| function.operation(inst) == Operation::Wait).count());
        }
    }
    let mut distances = loaded.assembly.functions().filter_map(|function| Some((function.fixed_distance()?, function)));
    match (!patch.is_empty()).then(|| distances.next()).flatten() {
        Some((inst, function)) => {
            Err(refuse(&function, inst, &"new waits could make this distance wrong; use a label"))
        }
        None => Ok(patch),
    }
}

/// Gives a stop on the way to each branch that the new waits have put out of reach.
fn hops(input: &Input, loaded: &Loaded<'_>, options: &Options, record: &mut Statistics) -> Patch {
    let mut patch = Patch::default();
    if !loaded.assembly.functions().any(|function| function.has_far_branch()) {
        return patch;
    }
    let Err(error) = assemble(input, loaded.text, loaded.target, options, &["-filetype=obj"]) else { return patch };
    let complaint = error.to_string();
    let too_far = complaint.lines().filter(|line| line.ends_with("branch size exceeds simm16"));
    for line in too_far.filter_map(|line| line.strip_prefix(&input.name)?.split(':').nth(1)?.parse().ok()) {
        let name = format!(".Lhop_{}_{line}", loaded.text.len());
        loaded.assembly.functions().any(|function| patch.add_hop(&function, line, &name));
    }
    if patch.is_empty() {
        let cause = complaint.lines().take(2).collect::<Vec<_>>().join(" ");
        record.warn(options, format!("{}: long branches may now be out of reach, and {cause}", input.name));
    }
    patch
}

fn verify(input: &Input, loaded: &Loaded<'_>, options: &Options) -> Result<(), Error> {
    if !options.verify {
        return Ok(());
    }
    let report = report_on(input, loaded, options, |_, _| true)?;
    let findings = report.findings.iter().filter(|finding| finding.kind != FindingKind::BadWait);
    rejected("the added waits", findings.map(|finding| input.error(summary(finding))))
}
