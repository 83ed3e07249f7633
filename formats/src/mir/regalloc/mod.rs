//! MIR as the register allocator and its checker see it, and an allocation applied to it.
//!
//! The work is done by [`gpu_amdgpu::allocation`]; this adds what only MIR has, such as attributes and live-in lists.
//!
//! There are three steps. [`Facts::read`] reads the function's attributes and instructions. [`Facts::view`] shows the
//! function to the allocator. [`Facts::apply`] edits it. A [`Value`](gpu_regalloc::function::Value) has the number
//! of its virtual register.
//!
//! ```
//! use gpu_formats::mir::Module;
//! use gpu_formats::mir::regalloc::Facts;
//! use gpu_regalloc::{Allocator, Options};
//!
//! let text = "name: f
//! body: |
//!   bb.0:
//!     liveins: $vgpr0
//!     %0:vgpr_32 = COPY $vgpr0
//!     %1:vgpr_32 = V_NOT_B32_e32 %0, implicit $exec
//!     S_ENDPGM 0, implicit %1
//! ";
//! let mut module = Module::parse(text)?;
//! let function = &mut module.functions_mut()[0];
//! let facts = Facts::read(function, &gpu_targets::GFX950)?;
//! let options = Options { track_values: facts.has_debug_values(), ..Options::default() };
//! let allocation = Allocator::new().run(&facts.view(function)?, facts.files(), &options)?;
//! facts.apply(function, &allocation);
//! assert!(module.to_string().contains("renamable $vgpr0 = V_NOT_B32_e32 renamable $vgpr0,"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod abi;
mod apply;
pub(super) mod classes;
mod debug_values;
mod facts;

pub use abi::{honoured_launch, launch};
pub use facts::{Facts, View};
pub use gpu_amdgpu::allocation::Unsupported;
pub use gpu_amdgpu::registers::{physical, reg};
