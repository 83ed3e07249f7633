//! Random kernels, for property tests and fuzzing.
//!
//! A [`Case`] is a program in a small imperative language. It is run as it stands, and it is built with a
//! [`Kernel`](crate::kernel::Kernel), compiled, decoded and run lane by lane. Both must leave the same memory. That
//! tests the builder as well as the back end, whose [verifier](crate::verify) starts from what the builder has made.

mod build;
mod build_formula;
mod float_unit;
mod formulas;
mod generate;
mod interpreter;
mod matrix;
mod program;
mod reference;

use gpu_targets::{Launch, Target};

pub use self::interpreter::run;
use self::program::{MAX_LANES, Program};
use crate::backend::{Backend, Compiled, Error, Routine};

/// A kernel, the functions that it calls, and their budget of registers.
#[derive(Clone, Debug)]
pub struct Case {
    target: Target,
    launch: Launch,
    /// Each may call the one before it. The last is the kernel.
    programs: Vec<Program>,
    seed: u64,
}

impl Case {
    /// The case with this `seed`. Its kernel is named `test`, takes one buffer, and runs as one wavefront.
    pub fn new(target: &Target, seed: u64) -> Self {
        Self::with_statements(target, seed, &[])
    }

    /// The same, where each of `statements` is the seed of one outermost statement. A fuzzer can then change one part of
    /// a kernel and keep the rest.
    pub fn with_statements(target: &Target, seed: u64, statements: &[u64]) -> Self {
        let (launch, programs) = generate::case(&mut fastrand::Rng::with_seed(seed), statements, target);
        Self { target: *target, launch, programs, seed }
    }

    /// The compiled functions, with the kernel last.
    pub fn compile(&self, backend: &mut Backend) -> Result<Vec<Compiled>, Error> {
        self.compile_with(|routine| backend.compile(routine))
    }

    /// The same, where `compile` is given each function as the builder has finished it.
    pub fn compile_with(
        &self,
        mut compile: impl FnMut(Routine) -> Result<Compiled, Error>,
    ) -> Result<Vec<Compiled>, Error> {
        let mut functions: Vec<Compiled> = Vec::new();
        for (index, program) in self.programs.iter().enumerate() {
            let name = (index + 1 < self.programs.len()).then(|| format!("callee{index}"));
            let kernel = build::build(program, name, &self.target, self.launch, functions.last())?;
            functions.push(compile(kernel.finish()?)?);
        }
        Ok(functions)
    }

    /// The words of the buffer before the kernel runs.
    pub fn input(&self) -> Vec<u32> {
        let mut rng = fastrand::Rng::with_seed(!self.seed);
        let words = self.programs.last().map_or(0, |kernel| MAX_LANES * kernel.words_for_a_lane());
        (0..words).map(|_| rng.u32(..)).collect()
    }

    /// The words that it must leave there.
    pub fn expected(&self) -> Vec<u32> {
        let mut memory = self.input();
        reference::run_kernel(&self.programs, self.target.wave_size as usize, &mut memory);
        memory
    }

    /// The words that `functions` leave there, or why they cannot be run.
    pub fn run(&self, functions: &[Compiled]) -> Result<Vec<u32>, String> {
        interpreter::run(&self.target, functions, self.input())
    }

    /// Compiles and runs the case, and says what is wrong, if anything is.
    pub fn check(&self, backend: &mut Backend) -> Result<Vec<Compiled>, String> {
        let functions = self.compile(backend).map_err(|error| error.to_string())?;
        let (found, expected) = (self.run(&functions)?, self.expected());
        match found.iter().zip(&expected).position(|(a, b)| a != b) {
            Some(index) => Err(format!("word {index} is {:#x} and should be {:#x}", found[index], expected[index])),
            None => Ok(functions),
        }
    }
}
