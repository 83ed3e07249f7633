//! A small compiler from SSA to a code object, for CDNA3, RDNA3, RDNA4 and gfx1250. Nothing in it names a register, a wait or
//! EXEC: its only facts about hardware are the opcodes in [`select`].

pub mod ir;
pub mod kernel;
pub mod select;

use gpu_passes::amdgpu::backend::{Backend, Compiled, Error};
use gpu_passes::targets::{Launch, Target};

/// Compiles `body` as the kernel `name`.
pub fn compile(name: &str, body: &ir::Region, target: &Target, launch: Launch) -> Result<Compiled, Error> {
    Backend::default().compile(select::kernel(name, body, target, launch)?)
}
