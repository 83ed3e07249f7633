//! dg2's candidates: each SIMD variant in each GRF mode.

use std::sync::Arc;

use gpu_formats::g4;

use super::Choice;
use super::job::{Candidate, Job};
use super::kernel::{Kernel, intel_kernel};
use super::lookup::with_choice;
use crate::files::{Emit, Error, Input, Options, compile};
use crate::pipeline::g4::kernel::{located, read};

/// The variants of one kernel, each as an input of its own.
pub(super) struct Family {
    kernel: [Kernel; 1],
    variants: Vec<(u32, Input)>,
}

impl Family {
    /// Kernels of one name are variants. A repeated one counts once; another of the same width is another kernel.
    pub fn read_all(inputs: &[&Input], options: &Options) -> Result<Vec<Self>, Error> {
        let mut families: Vec<Vec<(g4::Kernel<'_>, Input)>> = Vec::new();
        for input in inputs {
            for variant in read(input, options)? {
                variant.validate().map_err(located(input))?;
                let own = Input::new(&input.name, variant.to_string());
                let fits = |family: &&mut Vec<(g4::Kernel<'_>, Input)>| {
                    let agrees = |(known, text): &(g4::Kernel<'_>, Input)| {
                        known.simd() != variant.simd() || text.bytes == own.bytes
                    };
                    family[0].0.name() == variant.name() && family.iter().all(agrees)
                };
                match families.iter_mut().find(fits) {
                    Some(family) if family.iter().any(|(known, _)| known.simd() == variant.simd()) => {}
                    Some(family) => family.push((variant, own)),
                    None => families.push(vec![(variant, own)]),
                }
            }
        }
        let family = |family: Vec<(g4::Kernel<'_>, Input)>| Self {
            kernel: [intel_kernel(&family[0].1, family.iter().map(|(variant, _)| variant).collect(), options)],
            variants: family.into_iter().map(|(variant, own)| (variant.simd(), own)).collect(),
        };
        Ok(families.into_iter().map(family).collect())
    }
}

impl Job for Family {
    fn kernels(&self) -> &[Kernel] {
        &self.kernel
    }

    fn extension(&self, emit: Emit) -> &'static str {
        if emit == Emit::Object { "bin" } else { "asm" }
    }

    fn candidates(&mut self, kernel: &Kernel, _: &[&Kernel], options: &Options) -> Vec<Candidate> {
        let candidate = |&choice: &Choice| {
            let (_, input) = self.variants.iter().find(|(simd, _)| choice.simd == Some(*simd))?;
            let built = compile(std::slice::from_ref(input), &with_choice(options, choice));
            Some(Candidate::new(choice, &kernel.name, built.map(Arc::new).map_err(|error| error.to_string())))
        };
        kernel.choices.iter().filter_map(candidate).collect()
    }
}
