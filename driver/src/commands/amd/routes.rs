//! `compile` for one AMD target: each input takes its route, and the results are joined.

use rayon::prelude::*;

use super::assembling::compile_assembly;
use super::linking::join;
use super::native::{self, compile_natively};
use super::splice;
use crate::files::{Compiled, Error, Event, Format, Input, Options, Tool};

pub(super) fn compile(inputs: &[Input], options: &Options) -> Result<Compiled, Error> {
    let is_assembly = |input: &Input| input.format() == Format::Assembly;
    if !inputs.iter().all(is_assembly) {
        options.tools.locate(Tool::Llc)?;
    }
    let steps = if options.native { native::STEPS } else { splice::STEPS };
    options.tell(Event::Planned(inputs.iter().map(|input| if is_assembly(input) { 1 } else { steps }).sum()));
    let compile = |input| match (is_assembly(input), options.native) {
        (true, _) => compile_assembly(input, options),
        (false, true) => compile_natively(input, options),
        (false, false) => splice::compile_one(input, options),
    };
    let parts: Vec<_> = inputs.par_iter().with_max_len(1).map(compile).collect();
    join(parts.into_iter().collect::<Result<_, _>>()?, options)
}
