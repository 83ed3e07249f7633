//! A list of passes over any IR.

use std::time::{Duration, Instant};

use gpu_targets::{Launch, Target};

/// Why a pass failed. Downcast it to get at a pass's own error type.
pub type PassError = Box<dyn std::error::Error + Send + Sync>;

/// One step of a [`Pipeline`]. A closure that takes `(&mut Ir, &mut Context)` is a pass too.
pub trait Pass<Ir: ?Sized> {
    /// The name under which it is timed, traced and shown to [`Pipeline::after_each`].
    fn name(&self) -> &'static str {
        std::any::type_name::<Self>()
    }

    /// Transforms one function. After an error, no later pass sees the function.
    fn run(&mut self, ir: &mut Ir, context: &mut Context<'_>) -> Result<(), PassError>;
}

impl<Ir: ?Sized, F: FnMut(&mut Ir, &mut Context<'_>) -> Result<(), PassError>> Pass<Ir> for F {
    fn run(&mut self, ir: &mut Ir, context: &mut Context<'_>) -> Result<(), PassError> {
        self(ir, context)
    }
}

/// What the passes know of one function beside its code, and what they found out.
#[derive(Debug)]
pub struct Context<'t> {
    /// The GPU.
    pub target: &'t Target,
    /// How the function is launched, which sets its register budget.
    pub launch: Launch,
    /// What the passes so far have to say.
    pub report: Report,
}

/// What a run of a pipeline did.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Each pass that ran, with its time.
    pub times: Vec<(&'static str, Duration)>,
    /// What register allocation cost, if it ran.
    pub allocation: Option<gpu_regalloc::output::Statistics>,
}

/// A pass failed.
#[derive(Debug, thiserror::Error)]
#[error("{pass}: {cause}")]
pub struct PipelineError {
    /// The pass's name.
    pub pass: &'static str,
    /// What it said.
    pub cause: PassError,
}

type Observer<'p, Ir> = Box<dyn FnMut(&'static str, &Ir) + Send + 'p>;

/// Passes that run in order. They keep their buffers from one function to the next, so give each thread
/// a pipeline of its own and reuse it.
pub struct Pipeline<'p, Ir: ?Sized> {
    passes: Vec<Box<dyn Pass<Ir> + Send + 'p>>,
    observers: Vec<Observer<'p, Ir>>,
}

impl<Ir: ?Sized> Default for Pipeline<'_, Ir> {
    fn default() -> Self {
        Self { passes: Vec::new(), observers: Vec::new() }
    }
}

impl<'p, Ir: ?Sized> Pipeline<'p, Ir> {
    /// A pipeline with no pass.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends `pass`.
    #[must_use]
    pub fn then(mut self, pass: impl Pass<Ir> + Send + 'p) -> Self {
        self.passes.push(Box::new(pass));
        self
    }

    /// Has `observer` called after every pass with the pass's name and the IR, to dump or check it.
    #[must_use]
    pub fn after_each(mut self, observer: impl FnMut(&'static str, &Ir) + Send + 'p) -> Self {
        self.observers.push(Box::new(observer));
        self
    }

    /// The names of the passes, in order.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.passes.iter().map(|pass| pass.name())
    }

    /// Runs every pass on one function, and stops at the first that fails.
    pub fn run(&mut self, ir: &mut Ir, target: &Target, launch: Launch) -> Result<Report, PipelineError> {
        let mut context = Context { target, launch, report: Report::default() };
        for pass in &mut self.passes {
            let name = pass.name();
            let _span = tracing::info_span!("pass", name).entered();
            let start = Instant::now();
            pass.run(ir, &mut context).map_err(|cause| PipelineError { pass: name, cause })?;
            context.report.times.push((name, start.elapsed()));
            self.observers.iter_mut().for_each(|observer| observer(name, ir));
        }
        Ok(context.report)
    }
}
