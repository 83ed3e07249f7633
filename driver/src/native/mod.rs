//! `compile --native`: `llc` selects the instructions, and our back end does all the rest.
//!
//! [`module`] reads all that is not an instruction and writes the object, and [`body`] translates the instructions.

mod body;
mod module;

use std::fmt::Display;

use gpu_amdgpu::backend::{self, Backend, Compiled};
use gpu_flow::Inst;
use gpu_formats::assembler::Assembled;
use gpu_formats::mir::{Function, Module};
use gpu_targets::Target;

use self::body::Context;
use self::module::Program;
pub(crate) use self::module::warning;
use crate::files::{Emit, Error, Options};
use crate::pipeline::mir::module::Origin;
use crate::toolchain::round_trip::fences;

/// Where `llc` stops. From PHI elimination on, the back end has a step of its own for each of LLVM's passes.
pub(crate) const SELECT: &[&str] = &["-stop-before=phi-node-elimination"];

/// What a module has become.
pub(crate) enum Written {
    Assembly(String),
    /// The object, and assembly from which `llvm-mc` would make the same.
    Object(Box<Assembled>, String),
}

/// Compiles the functions of `module`, which is in SSA form and is for `target`. `llc` has made it from the IR `source`.
/// Returns them in its order, and the whole as `options` ask for it.
pub(crate) fn compile(
    origin: Origin<'_>,
    source: &str,
    module: &Module<'_>,
    target: &'static Target,
    options: &Options,
    backend: &mut Backend,
) -> Result<(Vec<Compiled>, Written), Error> {
    let refuse = |refusal| origin.input.error(not_covered(refusal));
    let program = Program::read(module).map_err(refuse)?;
    let mut compiler = Compiler { origin, program: &program, options, backend };
    let (scopes, mut compiled) = (fences::scopes(source), Vec::new());
    for (function, target) in module.functions().iter().zip(origin.targets(module, options)?) {
        compiled.push(compiler.compile(function, target, Context { scopes: &scopes, compiled: &compiled })?);
    }
    let written = match options.emit {
        Emit::Asm => program.assembly(module, &compiled, target).map(Written::Assembly),
        Emit::Object => program.assemble(module, &compiled, target).map(|(it, text)| Written::Object(it.into(), text)),
    };
    Ok((compiled, written.map_err(refuse)?))
}

struct Compiler<'a> {
    origin: Origin<'a>,
    program: &'a Program<'a>,
    options: &'a Options,
    backend: &'a mut Backend,
}

impl Compiler<'_> {
    fn compile(&mut self, function: &Function<'_>, target: &Target, context: Context<'_>) -> Result<Compiled, Error> {
        let _span = tracing::info_span!("function", name = function.name()).entered();
        let refuse = |inst, cause: &dyn Display| self.origin.error_in(function, inst, not_covered(cause));
        let mut routine = self.program.routine(function, target).map_err(|refusal| refuse(None, &refusal))?;
        body::translate(function, context, &mut routine)
            .map_err(|unsupported| refuse(unsupported.inst, &unsupported))?;

        let asked = &self.options.allocation;
        let is_scheduled = asked.schedule != Some(false) && !asked.keeps_order.contains(function.name());
        self.backend.configure(asked.for_allocator(function.name()), is_scheduled);
        self.backend.compile(routine).map_err(|error| match error {
            backend::Error::Rejected { .. } => Error::Rejected(self.origin.error_in(function, None, error).to_string()),
            _ => refuse(error.origin().map(|origin| Inst::from_u32(origin.0)), &error),
        })
    }
}

fn not_covered(cause: impl Display) -> String {
    format!("--native cannot compile this: {cause}; leave out --native to have LLVM lower it")
}
