//! Random kernels in LLVM IR, to try the whole of [`compile`] on. [`trial`] needs LLVM 22.
//!
//! ```
//! let kernel = gpu_passes::testing::generate(b"any bytes at all");
//! assert!(kernel.ir.contains("define amdgpu_kernel"));
//! ```

mod function;
mod statements;

use std::sync::{Arc, Mutex};

use arbitrary::Unstructured;
use gpu_targets::{GFX950, GFX1201, GFX1201_WAVE64, GFX1250, Target};

use crate::files::{Emit, Error, Event, Input, Options, TargetChoice, Tool, compile};

/// A module of LLVM IR, and how to compile it.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The module. Its first line is a comment that gives the command.
    pub ir: String,
    /// The GPU.
    pub target: &'static Target,
    /// The occupancy to aim at.
    pub waves: Option<u32>,
}

/// Decisions drawn from a fuzzer's bytes. Once those run out, each is the first and simplest option.
struct Choices<'b>(Unstructured<'b>);

impl Choices<'_> {
    fn below(&mut self, count: usize) -> usize {
        self.0.choose_index(count).unwrap_or(0)
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }
}

/// The kernel that `bytes` stand for: any control flow, with calls, tuples, memory of every kind, work across
/// lanes and inline assembly, often under a tight budget.
pub fn generate(bytes: &[u8]) -> Kernel {
    let mut choices = Choices(Unstructured::new(bytes));
    let target = choices.pick(&[&GFX950, &GFX1201, &GFX1201_WAVE64, &GFX1250]);
    let waves = choices.one_in(4).then(|| target.max_waves());
    let aim = waves.map(|waves| format!(" --waves {waves}")).unwrap_or_default();
    let command = format!("; gpu-passes compile --verify --target {} --wave {}{aim}", target.name, target.wave_size);
    Kernel { ir: format!("{command}\n{}", function::module(&mut choices, target)), target, waves }
}

/// How a [`trial`] went that found no fault of ours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The kernel compiles, with no warning.
    Compiled,
    /// A function was left to LLVM's allocator with this warning.
    LeftToLlvm(String),
    /// Plain `llc` does not compile it either, and says this.
    Untried(String),
}

/// Compiles the kernel that `bytes` stand for, with every check. The error holds the fault and the kernel.
pub fn trial(bytes: &[u8]) -> Result<Outcome, String> {
    let Kernel { ir, target, waves } = generate(bytes);
    let choice = TargetChoice { id: Some(target.name.to_owned()), wave_size: Some(target.wave_size) };
    let mut options = Options { target: choice, verify: true, emit: Emit::Asm, ..Options::default() };
    options.allocation.waves = waves;
    options.tools.locate(Tool::Llc).map_err(|error| error.to_string())?;
    let warnings = Arc::new(Mutex::new(String::new()));
    let heard = Arc::clone(&warnings);
    options.listener = Some(Arc::new(move |event| {
        if let (Event::Warning(warning), Ok(mut heard)) = (event, heard.lock()) {
            *heard += &format!("{warning}\n");
        }
    }));
    let result = compile(&[Input::new("kernel.ll", ir.as_str())], &options);
    let warnings = warnings.lock().map_err(|error| error.to_string())?.clone();
    let fault = match result {
        Ok(_) if warnings.is_empty() => return Ok(Outcome::Compiled),
        // LLVM's verifier objects to some of LLVM's own allocations.
        Ok(_) | Err(Error::Tool(_)) if warnings.contains("left to LLVM") => return Ok(Outcome::LeftToLlvm(warnings)),
        Ok(_) => warnings,
        Err(error) => error.to_string(),
    };
    let machine = [format!("-mcpu={}", target.name), format!("-mattr=+wavefrontsize{}", target.wave_size)];
    let flags = ["-enable-ipra=false", "-verify-machineinstrs", &machine[0], &machine[1]];
    match options.tools.run(Tool::Llc, flags, ir.as_bytes()) {
        Ok((_, messages)) if messages.is_empty() => Err(format!("{fault}\n{ir}")),
        Ok((_, messages)) => Ok(Outcome::Untried(messages)),
        Err(error) => Ok(Outcome::Untried(error.to_string())),
    }
}
