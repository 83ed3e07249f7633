//! One HTML page that pictures a module's register demand, spills and waits.
//!
//! Each vendor's code makes a [`Section`] for each function: the finished [`Code`], whose rows remember the
//! instructions that they came from, and the [`Pressure`] of those instructions laid along it. `page/` writes them out.

mod amd;
mod code;
mod intel;
mod page;
mod peak;
mod pressure;
mod section;

use std::io::Write;

use crate::files::{Error, Format, Input, Options, Statistics};
use code::{Awaited, Code, Kind, Line, MOST_LINKS, Position, Row};
use peak::Source;
use pressure::Pressure;
use section::{Build, Section};

/// The second build of a report that compares two.
#[derive(Clone, Copy, Debug)]
pub enum Against<'a> {
    /// What plain `llc` makes of the same input.
    Llvm,
    /// Any other input that [`report`] takes.
    Input(&'a Input),
}

/// Compiles `input` as far as its waits, and writes to `output` a page that needs no other file. It plots
/// each function's register demand against the occupancy steps, with loops, spills and waits marked. Finished code
/// is shown as it is.
pub fn report(input: &Input, options: &Options, output: &mut impl Write) -> Result<Statistics, Error> {
    let (build, statistics) = build_of(input, options)?;
    write(&[build], statistics, output)
}

/// The same, with each function beside the one of its name in another build.
pub fn report_against(
    input: &Input,
    against: Against<'_>,
    options: &Options,
    output: &mut impl Write,
) -> Result<Statistics, Error> {
    let (build, mut statistics) = build_of(input, options)?;
    let other = match (against, input.format()) {
        (Against::Llvm, Format::Ir | Format::Bitcode | Format::Mir) => amd::by_llvm(input, options, &mut statistics)?,
        (Against::Llvm, _) => return Err(input.unsupported("report --against-llvm", "LLVM IR, bitcode or MIR")),
        (Against::Input(other), _) => {
            let (other, figures) = build_of(other, options)?;
            statistics.merge(figures);
            other
        }
    };
    write(&[build, other], statistics, output)
}

fn build_of(input: &Input, options: &Options) -> Result<(Build, Statistics), Error> {
    let (build, statistics) = match input.format() {
        Format::Ir | Format::Bitcode | Format::Mir => amd::by_our_passes(input, options)?,
        Format::G4 => intel::report(input, options)?,
        Format::Assembly | Format::CodeObject => (amd::of_finished_code(input, options)?, Statistics::default()),
    };
    Ok((build, statistics.warn_of_missed_waves(options)))
}

fn write(builds: &[Build], statistics: Statistics, output: &mut impl Write) -> Result<Statistics, Error> {
    let page = page::page(builds, &statistics.warnings).into_string();
    output.write_all(page.as_bytes()).map_err(Error::io("the output".as_ref()))?;
    Ok(statistics)
}
