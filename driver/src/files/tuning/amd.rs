//! AMD's candidates: occupancy targets.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use gpu_formats::mir::{Ir, IrFunction};
use gpu_targets::FileId;

use super::content::Definitions;
use super::search::{Candidate, Job};
use super::{Choice, Kernel, in_force};
use crate::files::amd::{Origin, amd_target, source_text};
use crate::files::{Compiled, Emit, Error, Format, Input, Options, Statistics, compile};

/// The kernels in `source`, which is the text of `input`.
fn kernels(input: &Input, source: &str, options: &Options) -> Result<Vec<Kernel>, Error> {
    let kernel = |name: &str, processor: Option<&str>, wave_size, digest| {
        let group = amd_target(input, options, processor, wave_size)?.registers.group_of(FileId::VGPR);
        let steps = group.into_iter().flat_map(|group| group.steps).map(|step| Some(step.waves));
        let choices = steps.chain([None]).map(|waves| Choice { waves, ..Choice::default() });
        Ok(Kernel::new(name, input, digest, choices.collect()))
    };
    if input.format() == Format::Mir {
        let module = Origin::file(input).parse(source)?;
        let definitions = Definitions::of(module.ir());
        let entries = module.functions().iter().filter(|function| function.is_entry());
        return entries
            .map(|it| {
                let wave_size = it.ir_function().and_then(|function| function.wave_size());
                kernel(it.name(), it.processor().as_deref(), wave_size, definitions.digest(it.name(), Some(it)))
            })
            .collect();
    }
    let ir = Ir::new(source);
    let definitions = Definitions::of(&ir);
    let entries = ir.functions().filter(IrFunction::is_entry);
    entries
        .map(|it| kernel(&it.symbol(), it.attribute("target-cpu"), it.wave_size(), definitions.digest(it.name(), None)))
        .collect()
}

/// `options` with the stored choices for the kernels in `source`.
pub(in crate::files) fn tuned_options<'a>(
    input: &Input,
    source: &str,
    options: &'a Options,
    record: &mut Statistics,
) -> Result<Cow<'a, Options>, Error> {
    let Some(tuning) = in_force(options) else { return Ok(Cow::Borrowed(options)) };
    let mut tuned = options.clone();
    for kernel in kernels(input, source, options)? {
        if let Some(waves) = tuning.choice(&kernel, options, record).waves {
            tuned.allocation.kernel_waves.entry(kernel.name).or_insert(waves);
        }
    }
    Ok(Cow::Owned(tuned))
}

/// One input. A build aims all its kernels at one occupancy, and serves each of them as a candidate.
pub(super) struct Module<'a> {
    input: &'a Input,
    kernels: Vec<Kernel>,
    builds: HashMap<Option<u32>, Result<Arc<Compiled>, String>>,
}

impl<'a> Module<'a> {
    pub fn read(input: &'a Input, options: &Options) -> Result<Self, Error> {
        let kernels = kernels(input, &source_text(input, options)?, options)?;
        Ok(Self { input, kernels, builds: HashMap::new() })
    }

    fn candidate(&mut self, kernel: &Kernel, choice: Choice, sharing: &[&Kernel], options: &Options) -> Candidate {
        let build = |kernels: &[&Kernel]| {
            let mut options = options.clone();
            let aims = kernels.iter().filter_map(|kernel| Some((kernel.name.clone(), choice.waves?)));
            options.allocation.kernel_waves = aims.collect();
            compile(std::slice::from_ref(self.input), &options).map(Arc::new).map_err(|error| error.to_string())
        };
        let mut built = self.builds.entry(choice.waves).or_insert_with(|| build(sharing)).clone();
        // It may be a neighbour that does not fit.
        if built.is_err() && choice.waves.is_some() && sharing.len() > 1 {
            built = build(&[kernel]);
        }
        Candidate::new(choice, &kernel.name, built)
    }
}

impl Job for Module<'_> {
    fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    fn extension(&self, emit: Emit) -> &'static str {
        if emit == Emit::Object { "hsaco" } else { "s" }
    }

    fn forget_builds(&mut self) {
        self.builds.clear();
    }

    /// The default; then each higher step while occupancy rises; then each lower one while the code changes.
    fn candidates(&mut self, kernel: &Kernel, sharing: &[&Kernel], options: &Options) -> Vec<Candidate> {
        let mut found = vec![self.candidate(kernel, Choice::default(), sharing, options)];
        let Some(default) = found[0].work() else { return found };
        let steps = || kernel.choices.iter().filter_map(|&choice| Some((choice.waves?, choice)));
        let mut reached = default.waves;
        for (waves, choice) in steps().rev() {
            if waves <= reached {
                continue;
            }
            let candidate = self.candidate(kernel, choice, sharing, options);
            match candidate.work() {
                Some(work) if work.waves <= reached => break,
                Some(work) => reached = work.waves,
                None => {}
            }
            found.push(candidate);
            if reached < waves {
                break;
            }
        }
        for (_, choice) in steps().filter(|&(waves, _)| waves < default.waves) {
            let candidate = self.candidate(kernel, choice, sharing, options);
            if found.iter().any(|earlier| earlier.work() == candidate.work()) {
                break;
            }
            found.push(candidate);
        }
        found
    }
}
