//! A dg2 kernel as a [`Pipeline`](crate::Pipeline) takes it.

use std::collections::HashMap;

use gpu_formats::g4::{self, Kernel};
use rayon::prelude::*;

use super::retry::Attempt;
use crate::files::{Error, Input, Options};

pub(crate) fn located(input: &Input) -> impl Fn(g4::Error) -> Error {
    |error| input.error_at(Some(error.line as usize), error.message)
}

pub(crate) fn read<'t>(input: &'t Input, options: &Options) -> Result<Vec<Kernel<'t>>, Error> {
    options.target.resolve(Some("dg2"), None).map_err(|message| input.error(message))?;
    g4::read(input.text()?).map_err(located(input))
}

/// A kernel at one SIMD width.
#[derive(Clone, Debug)]
pub(crate) struct Variant<'t> {
    pub input: &'t Input,
    pub kernel: Kernel<'t>,
    /// The kernel as it was read, if its allocation is to be checked.
    pub original: Option<Kernel<'t>>,
}

/// A kernel of G4 IR with its variants, on which [`RegAlloc`](crate::RegAlloc) and then
/// [`Scoreboard`](crate::Scoreboard) run as they do in `compile`, with the same retries and checks. Their errors are
/// [`Error`]s.
///
/// ```
/// use gpu_passes::files::{Dg2Kernel, Input, Options};
/// use gpu_passes::targets::{DG2, Launch};
/// use gpu_passes::{Pipeline, RegAlloc, Scoreboard};
///
/// let text = "
///     .kernel end
///     //.declare M (35) rf=r size=32 type=ud align=16 words
///     // simdSize = 16
///     (W) mov (8) M(0,0)<1>:ud R0_Copy0(0,0)<1;1,0>:ud
///     (W) send.gtwy (1) null<1>:ud M(0,0) 0x2000010:ud {EOT}
/// ";
/// let inputs = [Input::new("end.g4", text)];
/// let mut pipeline = Pipeline::new().then(RegAlloc::default()).then(Scoreboard::default());
/// for mut kernel in Dg2Kernel::read(&inputs, &Options::default())? {
///     pipeline.run(&mut kernel, &DG2, Launch::default())?;
///     assert!(kernel.g4().assembly(0)?.contains("{EOT,A@1}"));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dg2Kernel<'t> {
    /// There is at least one. Allocation puts the one that it has chosen first.
    pub(crate) variants: Vec<Variant<'t>>,
    /// The register count that the user has fixed.
    pub(crate) grfs: Option<u16>,
    /// The sub-group size that the user requires.
    pub(crate) sub_group_size: Option<u32>,
    /// The attempt at allocation that succeeded.
    pub(crate) attempt: Option<Attempt>,
    pub(crate) failed_attempts: Vec<String>,
}

impl<'t> Dg2Kernel<'t> {
    /// The kernels of `inputs`, in their order. Those of one name are the variants of one kernel. Of `options`, the
    /// target, the register count and the sub-group size count.
    pub fn read(inputs: &'t [Input], options: &Options) -> Result<Vec<Self>, Error> {
        Self::read_for(inputs, options, true)
    }

    /// The same. Unless `will_check`, nothing is kept to check an allocation against.
    pub(crate) fn read_for(inputs: &'t [Input], options: &Options, will_check: bool) -> Result<Vec<Self>, Error> {
        let mut families: Vec<Vec<Variant>> = Vec::new();
        let mut by_name = HashMap::new();
        let read: Vec<_> = inputs.par_iter().map(|input| read(input, options)).collect();
        for (input, kernels) in inputs.iter().zip(read) {
            for kernel in kernels? {
                kernel.validate().map_err(located(input))?;
                let index = *by_name.entry(kernel.name()).or_insert(families.len());
                families.resize_with(families.len().max(index + 1), Vec::new);
                match families[index].iter().find(|known| known.kernel.simd() == kernel.simd()) {
                    Some(known) if known.kernel.to_string() == kernel.to_string() => {}
                    Some(Variant { input: first, .. }) => {
                        let (name, simd) = (kernel.name(), kernel.simd());
                        return Err(input.error(format!("{} has another {name} at SIMD{simd} already", first.name)));
                    }
                    None => {
                        families[index].push(Variant { input, original: will_check.then(|| kernel.clone()), kernel })
                    }
                }
            }
        }
        let (grfs, sub_group_size) = (options.allocation.grf, options.allocation.sub_group_size);
        let kernel = |variants| Self { variants, grfs, sub_group_size, attempt: None, failed_attempts: Vec::new() };
        Ok(families.into_iter().map(kernel).collect())
    }

    /// The variant that allocation has chosen, or before that the first.
    pub fn g4(&self) -> &Kernel<'t> {
        &self.variants[0].kernel
    }

    /// The file that holds that variant.
    pub fn input(&self) -> &'t Input {
        self.variants[0].input
    }

    /// What allocation tried before the attempt that it kept, and why each failed.
    pub fn failed_attempts(&self) -> &[String] {
        &self.failed_attempts
    }
}
