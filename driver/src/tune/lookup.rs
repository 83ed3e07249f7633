//! The options that tuning chose, for `compile`.

use std::borrow::Cow;

use gpu_formats::g4;

use super::kernel::{Kernel, amd_kernels, intel_kernel};
use super::{Choice, Tuning};
use crate::files::{Error, Input, Options, Statistics};

/// `options` with the stored choices for the kernels in `source`.
pub(crate) fn amd_options<'a>(
    input: &Input,
    source: &str,
    options: &'a Options,
    record: &mut Statistics,
) -> Result<Cow<'a, Options>, Error> {
    let Some(tuning) = in_force(options) else { return Ok(Cow::Borrowed(options)) };
    let mut tuned = options.clone();
    for kernel in amd_kernels(input, source, options)? {
        stored_choice(tuning, &kernel, options, record).impose(&kernel.name, &mut tuned.allocation);
    }
    Ok(Cow::Owned(tuned))
}

/// `options` with the stored choice for the kernel that has these variants.
pub(crate) fn intel_options<'a>(
    input: &Input,
    variants: Vec<&g4::Kernel<'_>>,
    options: &'a Options,
    record: &mut Statistics,
) -> Cow<'a, Options> {
    let Some(tuning) = in_force(options) else { return Cow::Borrowed(options) };
    Cow::Owned(with_choice(options, stored_choice(tuning, &intel_kernel(input, variants, options), options, record)))
}

pub(super) fn with_choice(options: &Options, choice: Choice) -> Options {
    let mut options = options.clone();
    options.allocation.grf = choice.grf;
    options.allocation.sub_group_size = choice.simd.or(options.allocation.sub_group_size);
    options
}

/// The tuning that applies: none where the user has fixed what it would choose.
fn in_force(options: &Options) -> Option<&Tuning> {
    let fixed = &options.allocation;
    options.tuning.as_deref().filter(|_| fixed.waves.is_none() && fixed.grf.is_none())
}

/// The stored choice for `kernel`. A miss is a warning, as the user expected a hit.
fn stored_choice(tuning: &Tuning, kernel: &Kernel, options: &Options, record: &mut Statistics) -> Choice {
    let entry = tuning.cache.find(&tuning.device, &kernel.key, |entry| kernel.choice_in(entry).is_some());
    entry.and_then(|entry| kernel.choice_in(&entry)).unwrap_or_else(|| {
        record.warn(options, format!("{}: {} is not tuned for {}", kernel.input, kernel.name, tuning.device));
        Choice::default()
    })
}
