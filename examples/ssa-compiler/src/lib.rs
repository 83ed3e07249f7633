//! A small compiler from SSA to a code object, for gfx942, gfx1151 and gfx1201. Nothing in it names a register, a wait or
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
