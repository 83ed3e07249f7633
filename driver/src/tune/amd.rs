//! AMD's candidates: occupancy targets, each with its schedule, and LLVM's order.

use std::collections::HashMap;
use std::sync::Arc;

use super::Choice;
use super::job::{Candidate, Job};
use super::kernel::{Kernel, amd_kernels};
use crate::commands::amd::splice::source_text;
use crate::files::{Compiled, Emit, Error, Input, Options, compile};

/// One input. A build aims all its kernels at one occupancy, and serves each of them as a candidate.
pub(super) struct Module<'a> {
    input: &'a Input,
    kernels: Vec<Kernel>,
    builds: HashMap<Choice, Result<Arc<Compiled>, String>>,
}

impl<'a> Module<'a> {
    pub fn read(input: &'a Input, options: &Options) -> Result<Self, Error> {
        let kernels = amd_kernels(input, &source_text(input, options)?, options)?;
        Ok(Self { input, kernels, builds: HashMap::new() })
    }

    fn candidate(&mut self, kernel: &Kernel, choice: Choice, sharing: &[&Kernel], options: &Options) -> Candidate {
        let build = |kernels: &[&Kernel]| {
            let mut options = options.clone();
            options.allocation.kernel_waves.clear();
            kernels.iter().for_each(|kernel| choice.impose(&kernel.name, &mut options.allocation));
            compile(std::slice::from_ref(self.input), &options).map(Arc::new).map_err(|error| error.to_string())
        };
        let mut built = self.builds.entry(choice).or_insert_with(|| build(sharing)).clone();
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

    /// The default; LLVM's order if that is another; then each higher step while occupancy rises; then each lower one while the code changes.
    fn candidates(&mut self, kernel: &Kernel, sharing: &[&Kernel], options: &Options) -> Vec<Candidate> {
        let mut found = vec![self.candidate(kernel, Choice::default(), sharing, options)];
        let Some(default) = found[0].work() else { return found };
        let functions = found[0].built.iter().flat_map(|(compiled, _)| &compiled.statistics.functions);
        if functions.filter(|function| function.name == kernel.name).any(|function| function.scheduled) {
            found.push(self.candidate(kernel, Choice::UNSCHEDULED, sharing, options));
        }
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
