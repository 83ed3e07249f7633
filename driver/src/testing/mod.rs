//! Random kernels in LLVM IR, to try the whole of [`compile`] on. [`trial`] needs LLVM 22.
//!
//! ```
//! let kernel = gpu_passes::testing::generate(b"any bytes at all");
//! assert!(kernel.ir.contains("define amdgpu_kernel"));
//! ```

mod choices;
mod descriptors;
mod function;
mod statements;

use arbitrary::Unstructured;
use gpu_targets::Target;
use gpu_targets::amd::Settings;

use crate::files::{Compiled, Emit, Error, Input, Options, TargetChoice, Tool, compile};
use choices::Choices;
pub use descriptors::{Frames, uncovered_frames, unlike_fields};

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

/// The kernel that `bytes` stand for: any control flow, with calls, frames of every kind, tuples, memory of every kind, work across
/// lanes and inline assembly, often under a tight budget.
pub fn generate(bytes: &[u8]) -> Kernel {
    let mut choices = Choices(Unstructured::new(bytes));
    let target = choices.pick(&Target::amd_representatives().collect::<Vec<_>>());
    let settings = Settings { xnack: choices.pick(&[None, None, Some(false), Some(true)]), ..Settings::DEFAULT };
    let target = target.with_settings(settings);
    let waves = choices.one_in(4).then(|| target.max_waves());
    let aim = waves.map(|waves| format!(" --waves {waves}")).unwrap_or_default();
    let command = format!("; gpu-passes compile --verify --target {} --wave {}{aim}", target.id(), target.wave_size);
    Kernel { ir: format!("{command}\n{}", function::module(&mut choices, target)), target, waves }
}

/// How a [`trial`] went that found no fault of ours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The kernel compiles with no warning, and asks of its launch what it does under plain `llc`.
    Compiled,
    /// More values must outlast a call in registers than the budget has callee-saved ones, as this message says.
    TooFewCalleeSaved(String),
    /// Plain `llc` does not compile it either, and says this.
    Untried(String),
}

/// Compiles the kernel that `bytes` stand for, with every check. The error holds the fault and the kernel.
///
/// A checker's rejection is always a fault, on the native route too. On the default route so is any other error, and any
/// warning, such as that a function was left to LLVM after its last round, unless plain `llc` fails as well or the budget is
/// too small for a call.
pub fn trial(bytes: &[u8]) -> Result<Outcome, String> {
    let Kernel { ir, target, waves } = generate(bytes);
    let choice = TargetChoice { id: Some(target.id().to_string()), wave_size: Some(target.wave_size) };
    let mut options = Options { target: choice, verify: true, emit: Emit::Asm, ..Options::default() };
    options.allocation.waves = waves;
    options.tools.locate(Tool::Llc).map_err(|error| error.to_string())?;
    let inputs = [Input::new("kernel.ll", ir.as_str())];
    if let Err(rejection @ Error::Rejected(_)) = compile(&inputs, &Options { native: true, ..options.clone() }) {
        return Err(format!("with --native: {rejection}\n{ir}"));
    }
    let mut ours = match compile(&inputs, &options) {
        Err(rejection @ Error::Rejected(_)) => return Err(format!("{rejection}\n{ir}")),
        result => result,
    };
    // Callees and named registers can keep a kernel from the occupancy that was drawn for it.
    if let Ok(ours) = &mut ours {
        ours.statistics.warnings.retain(|warning| !warning.contains("cannot be met; its occupancy is"));
    }
    let features = [options.target.features()?, vec![format!("+wavefrontsize{}", target.wave_size)]].concat();
    let machine = [format!("-mcpu={}", target.name), format!("-mattr={}", features.join(","))];
    let flags = ["-enable-ipra=false", "-verify-machineinstrs", &machine[0], &machine[1]];
    let llvms = match options.tools.run(Tool::Llc, flags, ir.as_bytes()) {
        Ok((assembly, messages)) if messages.is_empty() => assembly,
        Ok((_, messages)) => return Ok(Outcome::Untried(messages)),
        Err(error) => return Ok(Outcome::Untried(error.to_string())),
    };
    let is_known_limit = |message: &String| message.contains("SI_CALL") && message.contains("but the budget leaves");
    let messages = ours.as_ref().map_or_else(|error| vec![error.to_string()], |ours| ours.statistics.warnings.clone());
    if let Some(message) = messages.first().filter(|_| messages.iter().all(is_known_limit)) {
        return Ok(Outcome::TooFewCalleeSaved(message.clone()));
    }
    let Compiled { bytes, statistics } = ours.map_err(|error| format!("{error}\n{ir}"))?;
    let (ours, llvms) = (String::from_utf8_lossy(&bytes), String::from_utf8_lossy(&llvms));
    let faults =
        [statistics.warnings, unlike_fields(&ours, &llvms, Frames::MayDiffer), uncovered_frames(&ours, target)];
    let faults = faults.concat();
    if faults.is_empty() { Ok(Outcome::Compiled) } else { Err(format!("{}\n{ir}", faults.join("\n"))) }
}
