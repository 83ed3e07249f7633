//! `compile` for AMD assembly: adds the waits that are missing, checks the result and assembles it.

use std::borrow::Cow;
use std::collections::HashMap;

use gpu_amdgpu::backend::{Backend, Compiled};
use gpu_amdgpu::object::{DESCRIPTOR_SUFFIX, KernelMetadata, Map, MetadataError, Value};
use gpu_formats::asm::{Header, Parsed, ReadError};
use gpu_formats::assembler::{AssembleError, Assembled, Problem, Surroundings, assemble_in, text_form};
use gpu_targets::Target;
use gpu_targets::waits::Operation;

use super::assembly::{assembler_arguments, expand};
use super::final_check::{Author, check_final};
use super::linking::{Object, Part, Product};
use crate::files::{Activity, Emit, Error, Event, FunctionStatistics, Input, Options, Statistics};
use crate::pipeline::mir::module::amd_target;
use crate::toolchain::round_trip::metadata::resources;

pub(super) fn compile_assembly<'a>(input: &'a Input, options: &Options) -> Result<Part<'a>, Error> {
    let _span = tracing::info_span!("compile", input = input.name).entered();
    let mut record = Statistics::default();
    let mut source = Source::read(input, options)?;
    let mut assembled = source.assemble_or_expand(options, &mut record)?;
    if assembled.as_ref().is_some_and(Assembled::is_empty) {
        return Err(input.error("there is no code and no data in it"));
    }
    for (line, warning) in assembled.iter().flat_map(|assembled| &assembled.warnings) {
        record.warn(options, input.error_at(source.is_own.then_some(*line), warning).to_string());
    }

    let written = assembled.as_mut().map(|assembled| std::mem::take(&mut assembled.functions)).unwrap_or_default();
    let backend = |name: &str| {
        let backend = Backend::default().with_allocation(options.allocation.for_allocator(name));
        if options.allocation.schedule == Some(false) { backend.unscheduled() } else { backend }
    };
    let compiled = record.time(Activity::Assemble, || text_form::compile(written, backend));
    let compiled = compiled.map_err(|error| source.error(&error))?;

    let plain = assembled.as_ref().and_then(|assembled| assembled.source.without_text_form(&source.text));
    let parsed = assembled.as_mut().map(|assembled| std::mem::take(&mut assembled.parsed)).unwrap_or_default();
    let target = assembled.as_ref().map_or(source.target, |assembled| assembled.target);
    let author = Author::User { has_own_lines: source.is_own };
    let checked = match plain.as_deref().unwrap_or(&source.text) {
        _ if assembled.as_ref().is_some_and(|assembled| assembled.instructions == 0) => Default::default(),
        text => check_final(input, (text, parsed), target, author, |_| true, options, &mut record)?,
    };
    let plain = plain.filter(|_| checked.repaired.is_none());
    if let Some(repaired) = checked.repaired {
        (source.text, source.is_own) = (repaired.text.into(), false);
        let metadata = assembled.and_then(|earlier| earlier.relocatable.metadata);
        assembled = match repaired.assembled {
            None => source.assemble(Some(&repaired.parsed), &mut record).map_err(|error| source.error(&error))?,
            made => made,
        };
        if let Some(assembled) = &mut assembled {
            assembled.relocatable.metadata = metadata;
        }
    }
    match &mut assembled {
        Some(assembled) => assembled.add(&compiled).map_err(|error| input.error(error))?,
        None => debug_assert!(compiled.is_empty(), "the text was assembled before"),
    }
    options.tell(Event::Finished(&input.name));

    let metadata = assembled.as_ref().and_then(|assembled| assembled.relocatable.metadata.as_ref());
    let kernels = metadata.map(without_arguments).transpose().map_err(|error| input.error(error))?;
    let kernels: HashMap<_, _> =
        kernels.iter().flatten().map(|kernel| (kernel.symbol.strip_suffix(DESCRIPTOR_SUFFIX), kernel)).collect();
    let waits = checked.waits.into_iter().chain(compiled.iter().map(|code| (code.name.clone(), count_waits(code))));
    record.functions.extend(waits.map(|(name, waits)| FunctionStatistics {
        kernel: kernels.get(&Some(name.as_str())).map(|kernel| resources(kernel, target)),
        name,
        input: input.name.clone(),
        waits: Some(waits),
        ..FunctionStatistics::default()
    }));
    let product = match options.emit {
        Emit::Asm => Product::Text(match metadata.filter(|_| !compiled.is_empty()) {
            Some(metadata) => {
                let rest = plain.as_deref().unwrap_or(&source.text);
                text_form::listing(rest, &compiled, metadata, target).to_string()
            }
            None => source.text.into_owned(),
        }),
        Emit::Object => {
            let arguments = assembler_arguments(input, &source.text, target, options)?;
            Product::Object(Box::new(Object::of_assembly(assembled, source.text, arguments, source.is_own)))
        }
    };
    Ok(Part { input, product, statistics: record })
}

/// The kernels of `metadata`. Their arguments are most of it, and no statistic needs them.
fn without_arguments(metadata: &Map) -> Result<Vec<KernelMetadata>, MetadataError> {
    let kernels = metadata.get("amdhsa.kernels").and_then(Value::as_array).unwrap_or_default();
    let read = |kernel: &Map| {
        let entries = kernel.iter().filter(|(key, _)| *key != ".args");
        KernelMetadata::from_map(&entries.map(|(key, value)| (key.clone(), value.clone())).collect())
    };
    kernels.iter().filter_map(Value::as_map).map(read).collect()
}

pub(super) fn count_waits(code: &Compiled) -> usize {
    let mut rest = &code.bytes[..];
    let decoded = std::iter::from_fn(|| {
        let (instruction, length) = code.isa.decode(rest).ok()?;
        rest = &rest[length..];
        Some(instruction.description.operation())
    });
    decoded.filter(|&operation| operation == Operation::Wait).count()
}

/// The text that is being assembled.
struct Source<'a> {
    input: &'a Input,
    text: Cow<'a, str>,
    target: &'static Target,
    /// Whether its lines are those of the input.
    is_own: bool,
}

impl<'a> Source<'a> {
    fn read(input: &'a Input, options: &Options) -> Result<Self, Error> {
        let text = input.text()?;
        let header = Header::of_text(text);
        let target = amd_target(input, options, header.processor.as_deref(), header.wave_size)?;
        Ok(Self { input, text: text.into(), target, is_own: true })
    }

    fn attempt(&self, known: Option<&Parsed>, record: &mut Statistics) -> Result<Assembled, AssembleError> {
        let surroundings = Surroundings { folder: Some(self.input.folder()), known };
        record.time(Activity::Assemble, || assemble_in(&self.text, self.target, surroundings))
    }

    /// Nothing if the text has debug information that only `llvm-mc` writes.
    fn assemble(&self, known: Option<&Parsed>, record: &mut Statistics) -> Result<Option<Assembled>, AssembleError> {
        match self.attempt(known, record) {
            Err(AssembleError { problem: Problem::Debug(_), .. }) => Ok(None),
            result => result.map(Some),
        }
    }

    /// The same, but first has `llvm-mc` expand a text that needs it.
    fn assemble_or_expand(&mut self, options: &Options, record: &mut Statistics) -> Result<Option<Assembled>, Error> {
        let reason = match self.attempt(None, record) {
            Err(
                error @ AssembleError {
                    problem: Problem::Read(ReadError::NeedsAssembler { .. }) | Problem::Debug(_),
                    ..
                },
            ) => error,
            result => return result.map(Some).map_err(|error| self.error(&error)),
        };
        let expanded = record.time(Activity::Assemble, || expand(self.input, &self.text, self.target, options, false));
        let expanded =
            expanded.map_err(|failure| self.input.error_at(reason.line, format_args!("{reason}, but {failure}")))?;
        (self.text, self.is_own) = (expanded.into(), false);
        self.assemble(None, record).map_err(|error| self.error(&error))
    }

    fn error(&self, error: &AssembleError) -> Error {
        match error.line.filter(|_| !self.is_own).and_then(|line| self.text.lines().nth(line - 1)) {
            Some(line) => self.input.error(format_args!("in `{}`: {error}", line.trim())),
            None => self.input.error_at(error.line, error),
        }
    }
}
