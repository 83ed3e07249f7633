//! `compile` for one AMD target: each input takes its route, and the results are joined.

use rayon::prelude::*;

use super::assembling::compile_assembly;
use super::linking::{Part, join, unlinked};
use super::native::{self, compile_natively};
use super::splice;
use crate::files::{Compiled, Error, Event, Format, Input, Options, Tool};

pub(super) fn compile(inputs: &[Input], options: &Options) -> Result<Compiled, Error> {
    if inputs.iter().any(|input| input.format() != Format::Assembly) {
        options.tools.locate(Tool::Llc)?;
    }
    options.tell(Event::Planned(inputs.iter().map(|input| route(input, options).1).sum()));
    let parts: Vec<_> =
        inputs.par_iter().with_max_len(1).map(|input| route(input, options).0(input, options)).collect();
    join(parts.into_iter().collect::<Result<_, _>>()?, options)
}

/// Compiles IR to assembly, or to a relocatable object for another linker.
pub(crate) fn compile_unlinked(input: &Input, options: &Options) -> Result<Compiled, Error> {
    let (compile, steps) = route(input, options);
    options.tell(Event::Planned(steps));
    unlinked(compile(input, options)?, options)
}

type Route = for<'a> fn(&'a Input, &Options) -> Result<Part<'a>, Error>;

/// The function that compiles `input`, and the number of steps that it reports.
fn route(input: &Input, options: &Options) -> (Route, usize) {
    match input.format() {
        Format::Assembly => (compile_assembly, 1),
        _ if options.native => (compile_natively, native::STEPS),
        _ => (splice::compile_one, splice::STEPS),
    }
}
