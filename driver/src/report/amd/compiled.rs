//! The sections of a build that goes through MIR: ours, or LLVM's.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::regalloc::{Facts, launch};
use gpu_formats::mir::{Function, Ir, VirtReg};
use gpu_formats::source_lines::DebugMetadata;
use gpu_isa::{Description, Flags, Kind};
use gpu_targets::{FileId, Target};
use gpu_waitcnt::{ApplyWaits, Change};

use super::awaited::{self, Explained};
use super::{marks, origins, physical, quotations, rows};
use crate::WaitCnt;
use crate::commands::amd::splice;
use crate::files::{Activity, Error, Format, FunctionStatistics, Input, Options, Stage, Statistics, Tool};
use crate::pipeline::mir::module::{Origin, blank_statistics};
use crate::pipeline::mir::{allocation, scheduling, waits};
use crate::report::{Build, Code, Pressure, Section, Source};
use crate::toolchain::llvm::Llvm;
use crate::toolchain::round_trip::repairs;

pub(crate) fn by_our_passes(input: &Input, options: &Options) -> Result<(Build, Statistics), Error> {
    let source = splice::source_text(input, options)?;
    let mut record = Statistics::default();
    let llvm = Llvm::new(input, &Ir::new(&source), options)
        .and_then(|llvm| options.tools.locate(Tool::Llc).map(|_| llvm))
        .and_then(|llvm| Ok((splice::select(&source, &llvm, &mut record)?, llvm)));
    // MIR has a demand and an allocation even where `llc` is missing or cannot read it.
    let (selected, llvm) = match llvm {
        Ok((selected, llvm)) => (Cow::Owned(selected), Ok(llvm)),
        Err(error) if input.format() == Format::Mir => (Cow::Borrowed(&*source), Err(error)),
        Err(error) => return Err(error),
    };
    let origin = if *selected == *source { Origin::file(input) } else { Origin::after(input, Stage::Select) };
    let mut given = origin.parse(&selected)?;
    record.merge(blank_statistics(input, &given));
    if options.allocation.schedule != Some(false) {
        // The allocation is made anew below, so all the trials are the scheduler's.
        let trials = scheduling::run(origin, &mut given, options, &mut record)?;
        record.pass_ns.schedule += trials.iter().flatten().map(|trial| trial.pass_ns).sum::<u64>();
    }
    // Instructions are told apart by their lines below, so a schedule is printed and read again.
    let scheduled = record.functions.iter().any(|function| function.scheduled).then(|| given.to_string());
    let origin = if scheduled.is_some() { Origin::after(input, Stage::Schedule) } else { origin };
    let before = scheduled.as_deref().map_or(Ok(given), |text| origin.parse(text))?;
    let targets = origin.targets(&before, options)?;

    let mut allocated = before.clone();
    let is_virtual = before.functions().iter().any(Function::has_virtual_operands);
    let text = match is_virtual {
        true => Cow::Owned(allocation::run_checked(
            origin,
            &mut allocated,
            &[],
            allocation::Next::User,
            options,
            &mut record,
        )?),
        false => Cow::Borrowed(&*selected),
    };
    let awaits_lowering =
        |it: Description| it.kind() == Kind::Copy || (it.has(Flags::SPILL) && it.has(Flags::MAY_STORE));
    let needs_llc = is_virtual
        || before.functions().iter().zip(&targets).any(|(it, target)| it.descriptions(target).any(awaits_lowering));
    let lower = || {
        let marked = marks::marked(&Origin::after(input, Stage::Regalloc).parse(&text)?, &targets);
        splice::lower(&marked, &splice::names(&before), &llvm?, &mut record)
    };
    let lowered = match needs_llc.then(lower).transpose() {
        Err(error) if input.format() == Format::Mir => {
            record.warn(options, format!("the report shows no waits, since llc could not lower the code: {error}"));
            None
        }
        result => result?,
    };

    let last = if lowered.is_some() { Origin::after(input, Stage::Lower) } else { origin };
    let mut finished = lowered.as_deref().map_or_else(|| Ok(allocated.clone()), |text| last.parse(text))?;
    // `llc` numbers the metadata anew each time that it prints it.
    let (first_metadata, last_metadata) = (DebugMetadata::new(before.ir()), DebugMetadata::new(finished.ir()));
    let mut finished: HashMap<_, _> =
        finished.functions_mut().iter_mut().map(|it| (it.name().to_owned(), it)).collect();
    let mut sections = Vec::new();
    for (index, (before, allocated)) in before.functions().iter().zip(allocated.functions()).enumerate() {
        let (target, missing) = (targets[index], || input.error("the MIR lacks a function that its IR defines"));
        let finished = finished.remove(before.name()).ok_or_else(missing)?;
        let has_waits = lowered.is_some() || !needs_llc;
        let waits = if has_waits { insert_waits(last, finished, target, options)? } else { BTreeMap::new() };
        // What the allocator and the wait pass leave of the input keeps its line.
        let by_line: HashMap<_, _> =
            (0..before.num_insts()).map(Inst::new).filter_map(|inst| Some((before.line(inst)?, inst))).collect();
        let in_input = |function: &Function<'_>, inst: Inst| {
            by_line.get(&function.line(inst).filter(|_| !function.instruction(inst).is_new())?).copied()
        };
        let in_allocated = lowered.is_some().then(|| origins::find(allocated, finished, target));
        let origins = |inst: Inst| match &in_allocated {
            Some(origins) => origins[inst.index()].iter().filter_map(|&origin| in_input(allocated, origin)).collect(),
            None => Vec::from_iter(in_input(finished, inst)),
        };
        let code = rows::code(finished, target, &last_metadata, origins, waits);
        let section = section(before, finished, target, &first_metadata, code);
        sections.push(Section { has_waits, stated_spills: spills(&record.functions[index]), ..section });
    }
    Ok((Build { name: input.name.clone(), quotations: quotations::read(&first_metadata, &sections), sections }, record))
}

/// What `llc` alone makes of `input`, up to and with its waits.
pub(crate) fn by_llvm(input: &Input, options: &Options, record: &mut Statistics) -> Result<Build, Error> {
    const STOP: &str = "-stop-after=si-insert-waitcnts";
    let source = splice::source_text(input, options)?;
    let llvm = Llvm::new(input, &Ir::new(&source), options)?;
    let printed = match input.format() {
        Format::Mir => {
            let mir = repairs::for_llc(&splice::select(&source, &llvm, record)?);
            llvm.llc(Activity::Lower, &["-x=mir", "-start-before=greedy", STOP], &mir, record)?
        }
        _ => llvm.llc(Activity::Lower, &[STOP], &source, record)?,
    };
    let (text, origin) = (repairs::drop_unreadable_names(&printed), Origin::after(input, Stage::Waitcnt));
    let module = origin.parse(&text)?;
    let metadata = DebugMetadata::new(module.ir());
    let mut sections = Vec::new();
    for (function, target) in module.functions().iter().zip(origin.targets(&module, options)?) {
        let facts = waits::facts(origin, function, target, options)?;
        let waits = awaited::explain(&facts.view(function), target, options, &HashMap::new());
        let waits = waits.map_err(|error| origin.error_in(function, None, error))?;
        sections.push(section(
            function,
            function,
            target,
            &metadata,
            rows::code(function, target, &metadata, |inst| vec![inst], waits),
        ));
    }
    Ok(Build { name: "LLVM".to_owned(), quotations: quotations::read(&metadata, &sections), sections })
}

/// The vector and the scalar registers that our allocator spilled.
fn spills(figures: &FunctionStatistics) -> Option<(u32, u32)> {
    let [vector, scalar] = [FileId::VGPR, FileId::SGPR].map(|file| figures.allocation.file(file).map(|it| it.spills));
    vector.zip(scalar)
}

/// Runs the wait pass, and describes each wait that the function then has.
fn insert_waits(
    origin: Origin<'_>,
    function: &mut Function<'_>,
    target: &'static Target,
    options: &Options,
) -> Result<BTreeMap<Inst, Explained>, Error> {
    let facts = waits::facts(origin, function, target, options)?;
    let result = WaitCnt::new(options.waits.inserter).inserter(target).run(&facts.view(function));
    let inserted = result.map_err(|error| origin.error_in(function, error.inst(), error.of("this instruction")))?;
    function.apply_waits(&inserted);

    let facts = waits::facts(origin, function, target, options)?;
    let new = (0..function.num_insts()).map(Inst::new).filter(|&inst| function.instruction(inst).is_new());
    let insertions = inserted.edits().iter().filter(|edit| matches!(edit.change, Change::Insert(_)));
    let reasons = new.zip(insertions.map(|edit| inserted.reasons(edit))).collect();
    awaited::explain(&facts.view(function), target, options, &reasons)
        .map_err(|error| origin.error_in(function, None, error))
}

/// `code` is of `finished`, which was `before` allocation. `metadata` is that of `before`.
fn section(
    before: &Function<'_>,
    finished: &Function<'_>,
    target: &'static Target,
    metadata: &DebugMetadata<'_>,
    code: Code,
) -> Section {
    let measure = || -> Result<_, Box<dyn std::error::Error>> {
        let (facts, variables) = (Facts::read(before, target)?, metadata.variables(before));
        let register = |value: gpu_regalloc::function::Value| VirtReg::from_u32(value.as_u32());
        let source = Source {
            function: &facts.view(before)?,
            files: facts.files(),
            name: &|value| before.virtual_register_name(register(value)),
            variable: &|value| variables.get(&register(value)).cloned(),
            line: &|inst| metadata.location(before, inst).map(Into::into),
            text: &|inst| rows::as_assembly(before, inst, target),
        };
        Ok(Pressure::of(&source, &code, physical::registers_used(finished))?)
    };
    let was_allocated = !before.has_virtual_operands();
    let mut notes = Vec::from_iter(physical::note_on_calls(finished, target));
    let pressures = measure().inspect_err(|cause| notes.push(format!("Demand was not analysed: {cause}")));
    if was_allocated && code.rows.iter().any(|row| row.registers > 0) {
        notes.push(physical::DEMAND_IS_PHYSICAL.to_owned());
    }
    Section {
        name: before.name().to_owned(),
        target,
        width: format!("wave{}", target.wave_size),
        launch: Some(launch(before)),
        has_waits: true,
        pressures: pressures.unwrap_or_default(),
        stated_spills: None,
        was_allocated,
        code,
        notes,
    }
}
