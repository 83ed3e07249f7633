//! One HTML page that pictures a module's register demand, spills and waits.
//!
//! Each vendor's code makes a [`Section`] for each function: the finished [`Code`], whose rows remember the
//! instructions that they came from, and the [`Pressure`] of those instructions laid along it.

mod amd;
mod anchors;
mod code;
mod intel;
mod page;
mod plot;
mod pressure;
mod section;
mod words;

use std::io::Write;

use crate::files::{Error, Format, Input, Options, Statistics};
use code::{Awaited, Code, Kind, MOST_LINKS, Row};
use pressure::{Pressure, Source};
use section::Section;

/// Compiles `input` as far as its waits, and writes to `output` a page that needs no other file. It plots
/// each function's register demand against the occupancy steps, with loops, spills and waits marked.
pub fn report(input: &Input, options: &Options, output: &mut impl Write) -> Result<Statistics, Error> {
    let (sections, statistics) = match input.format() {
        Format::Ir | Format::Bitcode | Format::Mir => amd::report(input, options)?,
        Format::G4 => intel::report(input, options)?,
        _ => return Err(input.unsupported("report", "LLVM IR, bitcode, MIR or G4 IR")),
    };
    let statistics = statistics.warn_of_missed_waves(options);
    let page = page::page(&input.name, &sections, &statistics.warnings).into_string();
    output.write_all(page.as_bytes()).map_err(Error::io("the output".as_ref()))?;
    Ok(statistics)
}
