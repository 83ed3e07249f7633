//! Register allocation on a MIR module.

use std::io::Write;

use gpu_formats::mir::Module;

use super::module::{Origin, blank_statistics, write};
use crate::files::{Error, Input, Options, Stage, Statistics};

pub(in crate::files) fn allocate(
    input: &Input,
    options: &Options,
    output: &mut impl Write,
) -> Result<Statistics, Error> {
    let origin = Origin::file(input);
    let mut module = origin.parse(input.text()?)?;
    let mut record = blank_statistics(input, &module);
    write(run_checked(origin, &mut module, options, &mut record)?, output)?;
    Ok(record)
}

pub(in crate::files) fn check_allocation(_: &Input, after: &Input, _: &Options) -> Result<Vec<String>, Error> {
    Err(after.error("the allocation checker does not read MIR yet"))
}

pub(super) fn run_checked(
    origin: Origin<'_>,
    module: &mut Module<'_>,
    options: &Options,
    record: &mut Statistics,
) -> Result<String, Error> {
    record.functions.iter_mut().for_each(|function| function.left_to_llvm = true);
    record.warn(options, format!("{}: every function is left to LLVM's allocator", origin.input.name));
    options.dumps.save(origin.input, Stage::Regalloc, "mir", &module)?;
    Ok(module.to_string())
}
