//! Each command, and which code serves it for each format.

use std::io::Write;

use rayon::prelude::*;

use super::{amd, intel};
use crate::files::{Compiled, Emit, Error, FileUses, Format, HazardReport, Input, Options, Statistics};
use crate::pipeline::mir::{allocation, waits};

/// Compiles `inputs` to one result. Several AMD inputs are linked into one code object. Several
/// G4 kernels follow each other; of those that have one name, the widest that can be allocated is taken.
///
/// Before anything is returned, the allocation, the waits and the final assembly have been checked.
pub fn compile(inputs: &[Input], options: &Options) -> Result<Compiled, Error> {
    check_dumps(inputs, options)?;
    let Compiled { bytes, statistics } = compile_by_format(inputs, options)?;
    Ok(Compiled { bytes, statistics: statistics.warn_of_missed_waves(options) })
}

/// Refuses dumps that would overwrite each other, one of `inputs`, or a file that those include.
fn check_dumps(inputs: &[Input], options: &Options) -> Result<(), Error> {
    if options.dumps.after.is_empty() {
        return Ok(());
    }
    options.dumps.record(inputs, &mut FileUses::of_inputs(inputs, options)?)
}

fn compile_by_format(inputs: &[Input], options: &Options) -> Result<Compiled, Error> {
    if !inputs.is_empty() && inputs.iter().all(|input| input.format() == Format::G4) {
        if options.native {
            return Err(Error::Usage("--native takes LLVM IR for AMD, and dg2's code is G4 IR".to_owned()));
        }
        return intel::compile(inputs, options);
    }
    if options.program.is_some() {
        return Err(Error::Usage("--program takes G4 IR as the input".to_owned()));
    }
    let is_amd =
        |input: &&Input| matches!(input.format(), Format::Ir | Format::Bitcode | Format::Mir | Format::Assembly);
    if let Some(input) = inputs.iter().find(|input| !is_amd(input)) {
        return Err(input
            .unsupported("compile", "LLVM IR, bitcode, MIR from before allocation and AMD assembly, or else G4 IR"));
    }
    if inputs.is_empty() || (inputs.len() > 1 && options.emit == Emit::Asm) {
        return Err(Error::Usage("one assembly file needs one input; for several, make -o a folder".to_owned()));
    }
    amd::compile(inputs, options)
}

/// Compiles each of `inputs` to a result of its own. If several fail, the error is the first one's.
pub fn compile_each(inputs: &[Input], options: &Options) -> Result<Vec<Compiled>, Error> {
    check_dumps(inputs, options)?;
    let results: Vec<_> = inputs.par_chunks(1).with_max_len(1).map(|input| compile(input, options)).collect();
    results.into_iter().collect()
}

/// Allocates the registers of `input`, and writes it to `output` in the same format.
pub fn allocate(input: &Input, options: &Options, output: &mut impl Write) -> Result<Statistics, Error> {
    let statistics = match input.format() {
        Format::Mir => allocation::allocate(input, options, output),
        Format::G4 => intel::allocate(input, options, output),
        _ => Err(input.unsupported("regalloc", "MIR or G4 IR")),
    }?;
    Ok(statistics.warn_of_missed_waves(options))
}

/// Inserts the waits that `input` needs, and writes it to `output` in the same format.
pub fn insert_waits(input: &Input, options: &Options, output: &mut impl Write) -> Result<Statistics, Error> {
    intel::refuse_waits(input, options)?;
    match input.format() {
        Format::Mir => waits::insert_waits(input, options, output),
        Format::Assembly => amd::add_waits(input, options, output),
        _ => Err(input.unsupported("waitcnt", "MIR or AMD assembly")),
    }
}

/// Looks for missing waits in MIR, assembly, `llvm-objdump`'s output or a code object, and for missing
/// scoreboard marks in Xe assembly or a zebin.
pub fn check_hazards(input: &Input, options: &Options) -> Result<HazardReport, Error> {
    if intel::is_for_dg2(input, options) {
        return intel::check_hazards(input, options);
    }
    match input.format() {
        Format::Mir => amd::check_mir(input, options),
        Format::Assembly => amd::check_assembly(input, options),
        Format::CodeObject => amd::check_code_object(input, options),
        _ => Err(input.unsupported("check", "MIR, AMD assembly or a code object")),
    }
}

/// Checks that `after` is a right allocation of `before`. Returns the findings, one for each function at
/// most; none means that it is.
pub fn check_allocation(before: &Input, after: &Input, options: &Options) -> Result<Vec<String>, Error> {
    match (before.format(), after.format()) {
        (Format::Mir, Format::Mir) => allocation::check_allocation(before, after, options),
        (Format::G4, Format::G4) => intel::check_allocation(before, after, options),
        (Format::Mir | Format::G4, _) => {
            Err(after.unsupported("check --allocation-of", "two files of MIR or two of G4 IR"))
        }
        _ => Err(before.unsupported("check --allocation-of", "two files of MIR or two of G4 IR")),
    }
}
