//! `regalloc` and `compile` on G4 IR.

use std::collections::HashMap;
use std::io::Write;

use gpu_formats::g4::Note;
use gpu_formats::xe;
use gpu_formats::zebin::{Program, Relocation, Replacement};
use rayon::prelude::*;

use super::hazards;
use super::program::{Host, Prologue};
use crate::files::{Activity, CodeRange, Compiled, Dg2Kernel, Emit, Error, Input, Options, Stage, Statistics};
use crate::pipeline::g4::kernel::located;
use crate::pipeline::g4::listings::Listings;
use crate::pipeline::g4::passes::{self, Finished};
use crate::toolchain::assembler;

/// Each kernel of a bare binary starts at a multiple of this many bytes.
const KERNEL_ALIGNMENT: usize = 64;

pub(crate) fn allocate(input: &Input, options: &Options, output: &mut impl Write) -> Result<Statistics, Error> {
    let kernels = Dg2Kernel::read_for(std::slice::from_ref(input), options, options.verify)?;
    let mut statistics = Statistics::default();
    for finished in passes::run_all(kernels, options, |_| None)? {
        output.write_all(finished.text.as_bytes()).map_err(Error::io("the output".as_ref()))?;
        statistics.merge(finished.statistics);
    }
    Ok(statistics)
}

/// The kernels as a program if one is given, and else one after another, as assembly or as encoded instructions.
pub(crate) fn compile(inputs: &[Input], options: &Options) -> Result<Compiled, Error> {
    let mut kernels = Dg2Kernel::read(inputs, options)?;
    let host = options.program.as_deref().map(Host::read).transpose()?;
    let mut prologues = HashMap::new();
    if let Some(host) = &host {
        let admitted: Vec<_> = kernels.par_iter_mut().map(|kernel| host.admit(kernel, options)).collect();
        for (kernel, prologue) in kernels.iter().zip(admitted) {
            prologues.insert(kernel.g4().name(), prologue?);
        }
    }
    let marking = |kernel: &Dg2Kernel| {
        let entry = prologues.get(kernel.g4().name()).map(|prologue: &Prologue| prologue.unfinished.clone());
        Some(gpu_scoreboard::Options { entry: entry.unwrap_or_default(), explain: false })
    };
    let finished = passes::run_all(kernels, options, marking)?;

    let (mut dumps, mut outputs) = (Listings::new(options, Stage::Emit), Vec::new());
    for (number, Finished { kernel, statistics, .. }) in finished.into_iter().enumerate() {
        let body = kernel.g4().assembly(number).map_err(located(kernel.input()))?;
        let (title, code) = body.split_at(body.find('\n').map_or(0, |end| end + 1));
        let listing = [title, prologues.get(kernel.g4().name()).map_or("", |prologue| &prologue.text), code].concat();
        dumps.add(kernel.input(), &listing);
        outputs.push(KernelOutput { kernel, body, listing, encoded: Replacement::default(), statistics });
    }
    dumps.save("asm")?;

    let bytes = match (options.emit, host) {
        (Emit::Asm, _) => as_assembly(&mut outputs)?,
        (_, None) => as_instructions(&mut outputs, options)?,
        (_, Some(host)) => as_program(&mut outputs, host, options)?,
    };
    let mut statistics = Statistics::default();
    outputs.into_iter().for_each(|output| statistics.merge(output.statistics));
    Ok(Compiled { bytes, statistics })
}

/// A kernel on its way out.
struct KernelOutput<'t> {
    kernel: Dg2Kernel<'t>,
    /// Our code as assembly.
    body: String,
    /// The same behind the prologue, if there is one.
    listing: String,
    encoded: Replacement,
    /// With one function.
    statistics: Statistics,
}

/// Runs `work` on each of `outputs`. If it fails on several, the error is the first one's.
fn for_each(
    outputs: &mut [KernelOutput],
    work: impl Fn(&mut KernelOutput) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    outputs.par_iter_mut().map(&work).collect::<Vec<_>>().into_iter().collect()
}

fn as_assembly(outputs: &mut [KernelOutput]) -> Result<Vec<u8>, Error> {
    for_each(outputs, |output| {
        let (input, listing) = (output.kernel.input(), &output.listing);
        hazards::require_clean(
            input,
            &output.statistics.time(Activity::Check, || hazards::check_text(input, listing, None))?,
        )
    })?;
    Ok(outputs.iter().flat_map(|output| output.listing.bytes()).collect())
}

fn as_instructions(outputs: &mut [KernelOutput], options: &Options) -> Result<Vec<u8>, Error> {
    for_each(outputs, |output| {
        output.encode(options)?;
        let KernelOutput { kernel, encoded, statistics, .. } = output;
        let comments = encoded.comments.iter().map(|(address, comment)| (*address, comment.as_str()));
        let listing = statistics.time(Activity::Iga64, || assembler::disassemble(&encoded.code, comments, options))?;
        let input = kernel.input();
        hazards::require_clean(input, &statistics.time(Activity::Check, || hazards::check_text(input, &listing, None))?)
    })?;
    let mut bytes = Vec::new();
    for KernelOutput { encoded, statistics, .. } in outputs {
        bytes.resize(bytes.len().next_multiple_of(KERNEL_ALIGNMENT), 0);
        let place = CodeRange { offset: bytes.len() as u32, bytes: encoded.code.len() as u32 };
        statistics.functions[0].allocation.code = Some(place);
        bytes.extend(&encoded.code);
    }
    Ok(bytes)
}

fn as_program(outputs: &mut [KernelOutput], mut host: Host, options: &Options) -> Result<Vec<u8>, Error> {
    for_each(outputs, |output| output.encode(options))?;
    outputs.iter().try_for_each(|output| host.replace(output.kernel.g4().name(), &output.encoded))?;
    let bytes = host.to_bytes();
    let written =
        Program::read(&bytes).map_err(|error| Error::Rejected(format!("the program cannot be read back: {error}")))?;
    for_each(outputs, |KernelOutput { kernel, statistics, .. }| {
        let check = || hazards::check_program_kernel(kernel.input(), &written, kernel.g4().name(), options);
        hazards::require_clean(kernel.input(), &statistics.time(Activity::Check, check)?)
    })?;
    Ok(bytes)
}

impl KernelOutput<'_> {
    /// Has `iga64` encode the body, and finds the instructions that have notes in the result.
    fn encode(&mut self, options: &Options) -> Result<(), Error> {
        let (g4, input) = (self.kernel.g4(), self.kernel.input());
        let (code, warnings) = self.statistics.time(Activity::Iga64, || assembler::assemble(&self.body, options))?;
        if !warnings.trim().is_empty() {
            self.statistics.warn(options, format!("{}: iga64 says:\n{}", input.name, warnings.trim()));
        }
        let addresses: Vec<_> = xe::instruction_addresses(&code).collect();
        if addresses.len() != g4.num_machine_instructions() {
            return Err(Error::Tool(format!(
                "{}: iga64 has not encoded the instructions that it was given",
                input.name
            )));
        }
        let (grfs, threads, scratch_bytes) = (g4.grf_mode(), passes::threads(g4), passes::figures(g4).scratch_bytes);
        self.encoded = Replacement { code, grfs, threads, scratch_bytes, ..Replacement::default() };
        for (number, note) in g4.notes() {
            match note {
                Note::Comment(comment) => self.encoded.comments.push((addresses[number], comment)),
                Note::Relocation { symbol, is_high } => {
                    let relocation = Relocation { instruction: addresses[number], symbol: symbol.to_owned(), is_high };
                    self.encoded.relocations.push(relocation);
                }
            }
        }
        Ok(())
    }
}
