//! dg2's candidates: each SIMD variant in each GRF mode.

use std::borrow::Cow;
use std::sync::Arc;

use gpu_formats::g4;
use gpu_problem_cache::Digest;

use super::search::{Candidate, Job};
use super::{Choice, Kernel, in_force};
use crate::files::{Emit, Error, Input, Options, Statistics, compile, intel};

const GRF_MODES: [u16; 2] = [128, 256];

/// A kernel that has these variants. Their order does not matter.
fn kernel(input: &Input, mut variants: Vec<&g4::Kernel<'_>>, options: &Options) -> Kernel {
    variants.sort_by_key(|variant| std::cmp::Reverse(variant.simd()));
    let required = options.allocation.sub_group_size.or(variants.iter().find_map(|variant| variant.required_simd()));
    let widths = variants.iter().map(|variant| variant.simd()).filter(|&simd| required.is_none_or(|it| it == simd));
    let choices = widths.flat_map(|simd| GRF_MODES.map(|grf| Choice { simd: Some(simd), grf: Some(grf), waves: None }));
    let text: String = variants.iter().map(|variant| variant.to_string()).collect();
    let unnamed: Vec<_> = text.lines().filter(|line| !line.starts_with(".kernel")).collect();
    Kernel::new(variants[0].name(), input, Digest::of(&unnamed), choices.collect())
}

/// `options` with the stored choice for the kernel that has these variants.
pub(in crate::files) fn tuned_options<'a>(
    input: &Input,
    variants: Vec<&g4::Kernel<'_>>,
    options: &'a Options,
    record: &mut Statistics,
) -> Cow<'a, Options> {
    let Some(tuning) = in_force(options) else { return Cow::Borrowed(options) };
    Cow::Owned(with_choice(options, tuning.choice(&kernel(input, variants, options), options, record)))
}

fn with_choice(options: &Options, choice: Choice) -> Options {
    let mut options = options.clone();
    options.allocation.grf = choice.grf;
    options.allocation.sub_group_size = choice.simd.or(options.allocation.sub_group_size);
    options
}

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
            for variant in intel::read(input, options)? {
                variant.validate().map_err(intel::located(input))?;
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
            kernel: [kernel(&family[0].1, family.iter().map(|(variant, _)| variant).collect(), options)],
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
