//! `compile` for AMD: `llc` runs in three parts, with our allocator and our wait pass between them.

use std::borrow::Cow;
use std::collections::HashMap;

use gpu_formats::mir::{Ir, IrFunction, Module};
use gpu_targets::GFX1250;
use rayon::prelude::*;

use super::llvm::{Llvm, link};
use super::module::{Origin, blank_statistics};
use super::{allocation, fences, final_check, metadata, repairs, waits};
use crate::files::{Compiled, Emit, Error, Event, Format, Input, Options, Stage, Statistics, Tool, tuning};

const SELECT: &[&str] = &["-stop-before=greedy"];

/// LLVM's allocator finds nothing to do, but the passes among its three runs save callee-saved registers.
/// Left to itself, frame lowering would move our spill slots into AGPRs at any cost in occupancy.
pub(super) const LOWER: &[&str] = &[
    "-x=mir",
    "-start-before=greedy",
    "-stop-before=si-insert-waitcnts",
    "-amdgpu-spill-vgpr-to-agpr=0",
    "-disable-verify",
];

const EMIT: &[&str] = &["-x=mir", "-start-after=si-insert-waitcnts", "-disable-verify"];

/// Select, allocate, lower, insert waits and emit.
const STEPS: usize = 5;

pub(in crate::files) fn compile(inputs: &[Input], options: &Options) -> Result<Compiled, Error> {
    options.tools.locate(Tool::Llc)?;
    if options.emit == Emit::Object {
        options.tools.locate(Tool::Lld)?;
        options.tools.locate(Tool::Mc)?;
    }
    options.tell(Event::Planned(STEPS * inputs.len()));
    let parts: Vec<_> = inputs.par_iter().with_max_len(1).map(|input| compile_one(input, options)).collect();
    let mut statistics = Statistics::default();
    let mut codes = Vec::new();
    for part in parts {
        let part = part?;
        statistics.merge(part.statistics);
        codes.push(part.bytes);
    }
    let bytes = match options.emit {
        Emit::Object => statistics.time("link", || link(&codes, options))?,
        Emit::Asm => codes.concat(),
    };
    Ok(Compiled { bytes, statistics })
}

/// Compiles one input to assembly or to a relocatable object.
fn compile_one(input: &Input, options: &Options) -> Result<Compiled, Error> {
    let _span = tracing::info_span!("compile", input = input.name).entered();
    let source = source_text(input, options)?;
    let llvm = Llvm::new(input, &Ir::new(&source), options)?;
    let mut record = Statistics::default();
    let options = &*tuning::amd_options(input, &source, options, &mut record)?;
    let finished = |code: &str, stage| {
        options.tell(Event::Finished(&input.name));
        options.dumps.save(input, stage, if stage == Stage::Emit { "s" } else { "mir" }, code)
    };

    let selected = select(&source, &llvm, &mut record)?;
    finished(&selected, Stage::Select)?;

    let is_own_text = input.format() == Format::Mir && *selected == *source;
    let origin = if is_own_text { Origin::file(input) } else { Origin::after(input, Stage::Select) };
    let mut module = origin.parse(&selected)?;
    refuse_lowered(origin, &module)?;
    record.merge(blank_statistics(input, &module));
    let allocated = allocation::run_checked(origin, &mut module, options, &mut record)?;
    options.tell(Event::Finished(&input.name));
    drop(module);

    let lowered = llvm.llc("lower", LOWER, &repairs::for_llc(&allocated), &mut record)?;
    drop((selected, allocated));
    finished(&lowered, Stage::Lower)?;

    let origin = Origin::after(input, Stage::Lower);
    let mut module = origin.parse_without_live_ins(&lowered)?;
    follow_order(&mut record, &module).ok_or_else(|| input.error("the MIR lacks a function that its IR defines"))?;
    for (function, _) in module.functions_mut().iter_mut().zip(&record.functions).filter(|(_, of)| of.left_to_llvm) {
        repairs::forbid_renaming(function);
    }
    let waited = waits::run_checked(origin, &mut module, options, &mut record)?;
    options.tell(Event::Finished(&input.name));

    let mut waited = repairs::for_llc(&waited);
    if llvm.target.name == GFX1250.name {
        waited = repairs::pin_bank_switches(&waited);
    }
    let printed = llvm.llc("emit", EMIT, &waited, &mut record)?;
    let mut assembly = metadata::restore(&printed, &module, &origin.targets(&module, options)?, &mut record);
    finished(&assembly, Stage::Emit)?;
    assembly =
        final_check::check_final(input, &assembly, llvm.target, |_| true, options, &mut record)?.unwrap_or(assembly);

    let bytes = match options.emit {
        Emit::Object => match llvm.assemble(&assembly, &mut record) {
            // The assembler refuses some of what llc prints, such as functions with unlike features. llc can
            // encode that itself, but its metadata is true only if there was nothing to restore.
            Err(_) if assembly == printed => {
                llvm.llc_bytes("emit", &[EMIT, &["-filetype=obj"]].concat(), &waited, &mut record)?
            }
            result => result?,
        },
        Emit::Asm => assembly.into_bytes(),
    };
    Ok(Compiled { bytes, statistics: record })
}

/// Puts the statistics in the order of `module`. `llc` prints callees first, unless it starts from MIR.
fn follow_order(record: &mut Statistics, module: &Module<'_>) -> Option<()> {
    let mut by_name: HashMap<_, _> = record.functions.drain(..).map(|entry| (entry.name.clone(), entry)).collect();
    record.functions =
        module.functions().iter().map(|function| by_name.remove(function.name())).collect::<Option<_>>()?;
    Some(())
}

/// The input as text. Bitcode numbers its fences' scopes in a way of its own, so it is disassembled first.
pub(in crate::files) fn source_text<'a>(input: &'a Input, options: &Options) -> Result<Cow<'a, str>, Error> {
    if input.format() != Format::Bitcode {
        return Ok(input.text()?.trim_start_matches('\u{feff}').into());
    }
    options.tools.locate(Tool::Dis)?;
    let (text, _) = options.tools.run(Tool::Dis, ["-"], &input.bytes).map_err(|error| input.error(error))?;
    Ok(String::from_utf8_lossy(&text).into_owned().into())
}

/// The MIR that is ready for allocation, its fences made safe from the round trip.
pub(super) fn select(source: &str, llvm: &Llvm<'_>, record: &mut Statistics) -> Result<String, Error> {
    let input = llvm.input;
    refuse_async_marks(input, source)?;
    if input.format() == Format::Mir {
        let mut module = Origin::file(input).parse(source)?;
        fences::lower_annotated(&mut module, llvm, record)?;
        return Ok(module.to_string());
    }
    if Ir::new(source).functions().next().is_none() {
        return Err(input.error(match source.contains('\r') && !source.contains('\n') {
            true => "the lines end in CR alone; save the file with LF or CRLF",
            false => "there is no function to compile",
        }));
    }
    let is_unnamed = |function: &IrFunction<'_>| {
        function.signature().split_once('@').is_some_and(|(_, name)| name.starts_with(|c: char| c.is_ascii_digit()))
    };
    if let Some(function) = Ir::new(source).functions().find(is_unnamed) {
        let advice = "has no name, and MIR needs one; `opt -passes=name-anon-globals` gives it one";
        return Err(input.error(format!("the function @{} {advice}", function.name())));
    }
    let selected = llvm.llc("select", SELECT, source, record)?;
    if memchr::memmem::find(selected.as_bytes(), b"ATOMIC_FENCE").is_none() {
        return Ok(selected);
    }
    let mut module = Origin::after(input, Stage::Select).parse(&selected)?;
    fences::renumber_scopes(&mut module, source, llvm)?;
    fences::lower_annotated(&mut module, llvm, record)?;
    Ok(module.to_string())
}

fn refuse_async_marks(input: &Input, source: &str) -> Result<(), Error> {
    let spellings = ["@llvm.amdgcn.asyncmark", "@llvm.amdgcn.wait.asyncmark", "ASYNCMARK"];
    let line_of = |at: usize| &source[source[..at].rfind('\n').map_or(0, |newline| newline + 1)..at];
    let is_code = |&at: &usize| !line_of(at).contains([';', '#', '"']);
    let first =
        spellings.iter().filter_map(|mark| memchr::memmem::find_iter(source.as_bytes(), mark).find(is_code)).min();
    let Some(at) = first else { return Ok(()) };
    Err(input.error_at(
        Some(source[..=at].lines().count()),
        "`compile` runs LLVM 22, which does not know async marks; stop a newer llc before si-insert-waitcnts, \
         and give its MIR to `gpu-passes waitcnt`",
    ))
}

/// Frame lowering must not run twice.
fn refuse_lowered(origin: Origin<'_>, module: &Module<'_>) -> Result<(), Error> {
    let lowered = module.functions().iter().find(|f| f.header().flag(&["frameInfo", "isCalleeSavedInfoValid"]));
    lowered.map_or(Ok(()), |function| {
        let advice = "is already allocated and lowered; `compile` takes the MIR of `llc -stop-before=greedy`, \
                      and `waitcnt` takes this";
        Err(origin.error(Some(function.first_line()), format!("`{}` {advice}", function.name())))
    })
}
