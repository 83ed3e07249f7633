//! Wait insertion on a MIR module.

use std::io::Write;

use gpu_formats::mir::Module;

use super::module::{Origin, blank_statistics, write};
use crate::files::{Error, Input, Options, Statistics};

pub(in crate::files) fn insert_waits(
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

pub(super) fn run_checked(
    origin: Origin<'_>,
    _: &mut Module<'_>,
    _: &Options,
    _: &mut Statistics,
) -> Result<String, Error> {
    Err(origin.error(None, "the wait pass does not read MIR yet"))
}
