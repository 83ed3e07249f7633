//! `compile --native` on one input: the run of `llc`, and the figures of what the back end makes of its result.

use gpu_amdgpu::backend::{Backend, Compiled};
use gpu_formats::mir::Ir;

use super::assembling::count_waits;
use super::linking::{Object, Part, Product};
use super::splice::{select_until, source_text};
use crate::files::{Activity, Error, Event, Format, FunctionStatistics, Input, Options, Resources, Stage, Statistics};
use crate::native::{self, Written};
use crate::pipeline::mir::module::Origin;
use crate::toolchain::llvm::Llvm;
use crate::toolchain::round_trip::metadata::resources;
use crate::tune;

/// Select, and the back end.
pub(super) const STEPS: usize = 2;

pub(super) fn compile_natively<'a>(input: &'a Input, options: &Options) -> Result<Part<'a>, Error> {
    let _span = tracing::info_span!("compile", input = input.name).entered();
    refuse_options(input, options)?;
    let source = source_text(input, options)?;
    let llvm = Llvm::new(input, &Ir::new(&source), options)?;
    if !llvm.is_for_hsa() {
        return Err(input.error("--native writes code objects for HSA only; leave it out for a graphics driver"));
    }
    let mut record = Statistics::default();
    let options = &*tune::amd_options(input, &source, options, &mut record)?;
    let selected = select_until(native::SELECT, &source, &llvm, &mut record)?;
    options.tell(Event::Finished(&input.name));
    options.dumps.save(input, Stage::Select, "mir", &selected)?;

    let origin = Origin::after(input, Stage::Select);
    let module = origin.parse(&selected)?;
    if let Some(warning) = native::warning(module.ir()) {
        record.warn(options, format!("{}: {warning}", input.name));
    }
    let mut backend = Backend::default();
    let (functions, written) = record
        .time(Activity::BackEnd, || native::compile(origin, &source, &module, llvm.target, options, &mut backend))?;
    let check_ns = backend.time_in_checks().as_nanos() as u64;
    record.stage_ns.entry(Activity::BackEnd).and_modify(|with_checks| *with_checks -= check_ns);
    *record.stage_ns.entry(Activity::Check).or_default() += check_ns;
    options.tell(Event::Finished(&input.name));
    record.functions.extend(functions.iter().map(|function| figures(input, function)));
    let product = match written {
        Written::Assembly(text) => Product::Text(text),
        Written::Object(object, text) => Product::Object(Box::new(Object::of_assembly(
            Some(*object),
            text.into(),
            llvm.assembler_arguments(),
            false,
        ))),
    };
    Ok(Part { input, product, statistics: record })
}

fn refuse_options(input: &Input, options: &Options) -> Result<(), Error> {
    if input.format() == Format::Mir {
        return Err(input.error("--native takes LLVM IR or bitcode, and this is MIR"));
    }
    let (allocation, dumps) = (&options.allocation, &options.dumps.after);
    let refused = [
        (dumps.iter().any(|&stage| stage != Stage::Select), "a dump after any stage but `select`"),
        (!allocation.pins.is_empty() || !allocation.no_spill.is_empty(), "--pin or --no-spill"),
        (!allocation.print_after.is_empty(), "--print-after"),
        (options.explain, "--explain"),
        (options.waits != Default::default(), "an option for waits"),
    ];
    match refused.into_iter().find(|&(is_given, _)| is_given) {
        Some((_, option)) => Err(Error::Usage(format!("--native cannot be combined with {option}"))),
        None => Ok(()),
    }
}

fn figures(input: &Input, function: &Compiled) -> FunctionStatistics {
    let kernel = function
        .kernel
        .as_ref()
        .map(|kernel| Resources { occupancy: function.waves, ..resources(&kernel.metadata, &function.target) });
    let mut figures = FunctionStatistics {
        name: function.name.clone(),
        input: input.name.clone(),
        waits: Some(count_waits(function)),
        kernel,
        ..FunctionStatistics::default()
    };
    figures.record_allocation(&function.target, &function.allocation);
    figures
}
