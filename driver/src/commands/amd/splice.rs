//! `compile` for AMD: `llc` runs in three parts, with our allocator and our wait pass between them.

use std::borrow::Cow;
use std::collections::HashMap;

use gpu_amdgpu::memory_model::MemoryModel;
use gpu_formats::mir::{Ir, Module};

use super::emission::Emission;
use super::linking::{Part, Product};
use crate::files::{Activity, Emit, Error, Event, Format, FunctionStatistics, Input, Options, Stage, Statistics};
use crate::pipeline::mir::module::{Origin, blank_statistics};
use crate::pipeline::mir::{allocation, scheduling, waits};
use crate::toolchain::irreducible;
use crate::toolchain::llvm::Llvm;
use crate::toolchain::round_trip::patches::{self, EmbeddedIr};
use crate::toolchain::round_trip::{definitions, fences, lost_facts, repairs, spelled_out};
use crate::tune;

const SELECT: &[&str] = &["-stop-before=greedy"];

/// LLVM's allocator finds nothing to do, but the passes among its three runs save callee-saved registers.
/// Left to itself, frame lowering would move our spill slots into AGPRs at any cost in occupancy.
const LOWER: &[&str] = &[
    "-x=mir",
    "-start-before=greedy",
    "-stop-before=si-insert-waitcnts",
    "-amdgpu-spill-vgpr-to-agpr=0",
    "-disable-verify",
];

/// Select, allocate, lower, insert waits and emit.
pub(super) const STEPS: usize = 5;

/// Compiles one input to assembly or to a relocatable object.
pub(super) fn compile_one<'a>(input: &'a Input, options: &Options) -> Result<Part<'a>, Error> {
    let _span = tracing::info_span!("compile", input = input.name).entered();
    let source = source_text(input, options)?;
    let llvm = Llvm::new(input, &Ir::new(&source), options)?;
    let mut record = Statistics::default();
    let options = &*tune::amd_options(input, &source, options, &mut record)?;
    let finished = |code: &str, stage| {
        options.tell(Event::Finished(&input.name));
        options.dumps.save(input, stage, if stage == Stage::Emit { "s" } else { "mir" }, code)
    };

    let selected = select(&source, &llvm, &mut record)?;
    finished(&selected, Stage::Select)?;

    let is_own_text = input.format() == Format::Mir && *selected == *source;
    let origin = if is_own_text { Origin::file(input) } else { Origin::after(input, Stage::Select) };
    let (lowered, order) = allocate_and_lower(origin, &selected, &llvm, options, &mut record)?;
    drop(selected);
    finished(&lowered, Stage::Lower)?;

    let origin = Origin::after(input, Stage::Lower);
    let mut module = origin.parse_without_live_ins(&lowered)?;
    follow_order(&mut record, &module).ok_or_else(|| input.error("the MIR lacks a function that its IR defines"))?;
    for (function, figures) in module.functions_mut().iter_mut().zip(&record.functions) {
        lost_facts::restore_for_emission(function);
        if let Some(model) = MemoryModel::of(llvm.target) {
            model.add_waits_at_cache_instructions(function);
        }
        if figures.left_to_llvm && options.verify {
            repairs::forbid_renaming(function);
        }
    }
    let waited = waits::run_checked(origin, &mut module, options, &mut record)?;
    options.tell(Event::Finished(&input.name));

    let targets = origin.targets(&module, options)?;
    let emission = Emission::new(&waited, &module, &order, &llvm);
    let mut assembly = emission.assembly(&module, &targets, &mut record)?;
    finished(&assembly.text, Stage::Emit)?;
    assembly.check(&module, &targets, input, options, &mut record)?;
    let product = match options.emit {
        Emit::Object => Product::Object(Box::new(emission.object(assembly, &mut record)?)),
        Emit::Asm => Product::Text(assembly.text),
    };
    Ok(Part { input, product, statistics: record })
}

/// Takes the MIR `selected` up to wait insertion. Also returns the names of its functions, in its order.
fn allocate_and_lower(
    origin: Origin<'_>,
    selected: &str,
    llvm: &Llvm<'_>,
    options: &Options,
    record: &mut Statistics,
) -> Result<(String, Vec<String>), Error> {
    let read = || {
        let mut module = origin.parse(selected)?;
        module.functions_mut().iter_mut().for_each(lost_facts::keep_local_block);
        Ok::<_, Error>(module)
    };
    let mut module = read()?;
    refuse_lowered(origin, &module)?;
    let (order, blank) = (names(&module), blank_statistics(origin.input, &module));
    record.merge(blank.clone());
    let mut trials = Vec::new();
    if options.allocation.schedule != Some(false) {
        trials = scheduling::run(origin, &mut module, options, record)?;
    }
    let allocated = allocation::run_checked(origin, &mut module, &trials, allocation::Next::Llc, options, record)?;
    options.tell(Event::Finished(&origin.input.name));
    drop(module);

    let failure = match lower(&allocated, &order, llvm, record) {
        Ok(lowered) => return Ok((lowered, order)),
        Err(failure) => failure,
    };
    // Plain `llc` compiles code that its own verifier objects to, and keeps registers free for its frame lowering
    // in ways of its own. `--verify` asks to hear of such things, and LLVM would ignore the pins.
    if options.verify || !options.allocation.pins.is_empty() || !options.allocation.no_spill.is_empty() {
        return Err(failure);
    }
    let Ok(lowered) = lower(&repairs::unverified(&read()?.to_string()), &order, llvm, record) else {
        return Err(failure);
    };
    let left = |figures| FunctionStatistics { left_to_llvm: true, ..figures };
    record.functions = blank.functions.into_iter().map(left).collect();
    record.warn(options, format!("{failure}\nevery function is left to LLVM's allocator"));
    Ok((lowered, order))
}

/// The names of the functions of `module`.
pub(crate) fn names(module: &Module<'_>) -> Vec<String> {
    module.functions().iter().map(|function| function.name().to_owned()).collect()
}

/// Runs `llc` from its allocator up to wait insertion. `functions` are the names of the machine functions of `mir`.
pub(crate) fn lower(
    mir: &str,
    functions: &[String],
    llvm: &Llvm<'_>,
    record: &mut Statistics,
) -> Result<String, Error> {
    let mir = repairs::for_llc(mir);
    let patches = EmbeddedIr::of(&mir).map(|embedded| definitions::skip_unselected(&mir, &embedded.ir, functions));
    let lowered = llvm.llc(Activity::Lower, LOWER, &patches::apply(&mir, patches.unwrap_or_default()), record)?;
    Ok(spelled_out::restore_pointers(&lowered))
}

/// Puts the statistics in the order of `module`. `llc` prints callees first, unless it starts from MIR.
fn follow_order(record: &mut Statistics, module: &Module<'_>) -> Option<()> {
    let mut by_name: HashMap<_, _> = record.functions.drain(..).map(|entry| (entry.name.clone(), entry)).collect();
    record.functions =
        module.functions().iter().map(|function| by_name.remove(function.name())).collect::<Option<_>>()?;
    Some(())
}

/// The input as text. Bitcode numbers its fences' scopes in a way of its own, so it is disassembled first.
pub(crate) fn source_text<'a>(input: &'a Input, options: &Options) -> Result<Cow<'a, str>, Error> {
    Ok(match input.disassembled(&options.tools)? {
        Cow::Borrowed(input) => input.text()?.trim_start_matches('\u{feff}').into(),
        Cow::Owned(input) => input.text()?.to_owned().into(),
    })
}

/// The MIR that is ready for allocation, its fences made safe from the round trip.
pub(crate) fn select(source: &str, llvm: &Llvm<'_>, record: &mut Statistics) -> Result<String, Error> {
    let input = llvm.input;
    if input.format() == Format::Mir {
        refuse_async_marks(input, source)?;
        let source = repairs::drop_unreadable_names(source);
        let mut module = Origin::file(input).parse(&source)?;
        fences::lower_annotated(&mut module, llvm, record)?;
        return Ok(module.to_string());
    }
    let selected = select_until(SELECT, source, llvm, record)?;
    if memchr::memmem::find(selected.as_bytes(), b"ATOMIC_FENCE").is_none() {
        return Ok(selected);
    }
    let mut module = Origin::after(input, Stage::Select).parse(&selected)?;
    fences::renumber_scopes(&mut module, source, llvm)?;
    fences::lower_annotated(&mut module, llvm, record)?;
    Ok(module.to_string())
}

/// Runs `llc` on the IR `source` as far as the flags `stop` say. Fences number their scopes as `source` does.
pub(super) fn select_until(
    stop: &[&str],
    source: &str,
    llvm: &Llvm<'_>,
    record: &mut Statistics,
) -> Result<String, Error> {
    let input = llvm.input;
    refuse_async_marks(input, source)?;
    if source.contains('\r') && !source.contains('\n') {
        return Err(input.error("the lines end in CR alone; save the file with LF or CRLF"));
    }
    if source.trim_ascii().is_empty() {
        return Err(input.error("the file is empty, so there is no function to compile"));
    }
    let named = definitions::name_unnamed(source);
    let source = named.as_deref().unwrap_or(source);
    let mut selected = llvm.llc(Activity::Select, stop, source, record)?;
    if irreducible::was_found(&selected) {
        selected = llvm.llc(Activity::Select, stop, &irreducible::remove(source, llvm, record)?, record)?;
    }
    Ok(repairs::drop_unreadable_names(&selected))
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
