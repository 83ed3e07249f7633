//! `report` for AMD: the steps of `compile` up to the waits, with each instruction followed through them.

mod awaited;
mod marks;
mod rows;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use gpu_flow::{ControlFlow, EntityRef, Graph, Inst};
use gpu_formats::mir::regalloc::{Facts, launch, reg};
use gpu_formats::mir::{Function, Ir, OperandKind, VirtReg};
use gpu_isa::{Description, Flags, Kind};
use gpu_targets::waits::WaitRules;
use gpu_targets::{FileCounts, Target};
use gpu_waitcnt::{ApplyWaits, Change, WaitFunction};

use super::{Code, Pressure, Section, Source};
use crate::WaitCnt;
use crate::commands::amd::splice;
use crate::files::{Error, Format, Input, Options, Stage, Statistics, Tool};
use crate::pipeline::mir::module::{Origin, blank_statistics};
use crate::pipeline::mir::{allocation, waits};
use crate::toolchain::llvm::Llvm;
use rows::{Past, Wait};

pub(crate) fn report(input: &Input, options: &Options) -> Result<(Vec<Section>, Statistics), Error> {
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
    let before = origin.parse(&selected)?;
    let targets = origin.targets(&before, options)?;
    record.merge(blank_statistics(input, &before));

    let mut allocated = before.clone();
    let is_virtual = before.functions().iter().any(Function::has_virtual_operands);
    let text = match is_virtual {
        true => {
            Cow::Owned(allocation::run_checked(origin, &mut allocated, allocation::Next::User, options, &mut record)?)
        }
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
    let mut finished: HashMap<_, _> =
        finished.functions_mut().iter_mut().map(|it| (it.name().to_owned(), it)).collect();
    let mut sections = Vec::new();
    for ((before, allocated), target) in before.functions().iter().zip(allocated.functions()).zip(targets) {
        let missing = || input.error("the MIR lacks a function that its IR defines");
        let finished = finished.remove(before.name()).ok_or_else(missing)?;
        let has_waits = lowered.is_some() || !needs_llc;
        let waits = if has_waits { insert_waits(last, finished, target, options)? } else { BTreeMap::new() };
        let by_line = lines(before);
        let past = |function: &Function<'_>, inst: Inst| match function.line(inst).and_then(|line| by_line.get(&line)) {
            _ if function.instruction(inst).is_new() && is_virtual => Past::Added,
            Some(&source) => Past::Input(source),
            None => Past::Unknown,
        };
        let past = |inst| match marks::origin(finished, inst).filter(|origin| origin.index() < allocated.num_insts()) {
            Some(origin) => past(allocated, origin),
            None if lowered.is_some() => Past::Unknown,
            None => past(finished, inst),
        };
        let code = rows::code(finished, target, past, waits);
        sections.push(Section { has_waits, ..section(before, finished, target, code) });
    }
    Ok((sections, record))
}

fn lines(function: &Function<'_>) -> HashMap<usize, Inst> {
    (0..function.num_insts()).map(Inst::new).filter_map(|inst| Some((function.line(inst)?, inst))).collect()
}

/// Runs the wait pass, and describes each wait that the function then has.
fn insert_waits(
    origin: Origin<'_>,
    function: &mut Function<'_>,
    target: &'static Target,
    options: &Options,
) -> Result<BTreeMap<Inst, Wait>, Error> {
    let Some(model) = target.dependencies.counters() else { return Ok(BTreeMap::new()) };
    let facts = waits::facts(origin, function, target, options)?;
    let result = WaitCnt::new(options.waits.inserter).inserter(target).run(&facts.view(function));
    let inserted = result.map_err(|error| origin.error_in(function, error.inst(), error.of("this instruction")))?;
    function.apply_waits(&inserted);

    let facts = waits::facts(origin, function, target, options)?;
    let view = facts.view(function);
    let new = (0..function.num_insts()).map(Inst::new).filter(|&inst| function.instruction(inst).is_new());
    let insertions = inserted.edits().iter().filter(|edit| matches!(edit.change, Change::Insert(_)));
    let reasons: HashMap<_, _> = new.zip(insertions.map(|edit| inserted.reasons(edit))).collect();
    let rules = WaitRules::new(model, view.properties().mode(options.waits.inserter.assumptions));
    let mut waits = BTreeMap::new();
    let graph = Graph::of(&view).map_err(|error| origin.error_in(function, None, error))?;
    let mut search = awaited::Search::new(&view, &rules, &graph);
    let places = view.blocks().flat_map(|block| view.block_insts(block).iter().map(move |inst| (block, inst)));
    for (block, inst) in places {
        for (counter, count) in awaited::wait_of(&view, inst).iter() {
            let wait = waits.entry(inst).or_insert(Wait { counts: String::new(), reasons: Vec::new() });
            let count = format!("{counter}({count})");
            let reason = reasons.get(&inst).and_then(|reasons| reasons.iter().find(|reason| reason.counter == counter));
            let why = reason.map_or_else(|| format!("{count}: the input waits for this"), ToString::to_string);
            wait.counts += &format!(" {count}");
            wait.reasons.push((why, search.awaited((block, inst), counter, reason)));
        }
    }
    Ok(waits)
}

fn section(before: &Function<'_>, finished: &Function<'_>, target: &'static Target, code: Code) -> Section {
    let used = registers_used(finished);
    let measure = || -> Result<_, Box<dyn std::error::Error>> {
        let facts = Facts::read(before, target)?;
        let source = Source {
            function: &facts.view(before)?,
            files: facts.files(),
            name: &|value| before.virtual_register_name(VirtReg::from_u32(value.as_u32())),
            text: &|inst| rows::brief(before, inst),
        };
        let count = |file: Option<gpu_targets::FileId>| file.map_or(0, |file| used[file.index()]);
        Ok(Pressure::of(&source, &code, |group| group.charged(count(Some(group.main)), count(group.extra)))?)
    };
    let mut notes = Vec::new();
    let pressures = measure().inspect_err(|cause| notes.push(format!("Demand was not analysed: {cause}")));
    if finished.has_calls(target) {
        notes
            .push("The registers of the functions that it calls are not counted here, and may lower occupancy.".into());
    }
    Section {
        name: before.name().to_owned(),
        target,
        width: format!("wave{}", target.wave_size),
        max_waves: target.launch_waves(&launch(before)),
        has_waits: true,
        pressures: pressures.unwrap_or_default(),
        code,
        notes,
    }
}

/// For each file, one past the highest register that `function` names.
fn registers_used(function: &Function<'_>) -> FileCounts {
    let mut used = FileCounts::default();
    for operand in (0..function.num_insts()).flat_map(|inst| function.operands(Inst::new(inst))) {
        if let OperandKind::Physical(register) = operand.kind
            && let Some(first) = reg(register)
        {
            used[first.file.index()] = used[first.file.index()].max(first.index + u16::from(register.count));
        }
    }
    used
}
