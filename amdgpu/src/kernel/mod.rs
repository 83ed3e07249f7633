//! [`Kernel`]: a builder of AMD functions in SSA form. The caller selects instructions, and the
//! [back end](crate::backend) does all that follows.
//!
//! ```
//! use gpu_amdgpu::backend::Backend;
//! use gpu_amdgpu::kernel::{Argument, Input, Kernel};
//! use gpu_amdgpu::object::CodeObject;
//! use gpu_isa::op;
//! use gpu_targets::{Launch, Target};
//!
//! // x[i] = 2 * x[i] for each i below n.
//! let target = Target::find("gfx1151", None)?;
//! let mut k = Kernel::new("double", target, Launch::workgroup(256));
//! let (x, n) = (k.argument(Argument::Global), k.argument(Argument::Value(4)));
//! let i = k.input(Input::LocalIdX);
//! let is_inside = k.op(op::V_CMP_LT_U32_e64, (i, n))?;
//! k.if_then(is_inside, |k| {
//!     let offset = k.op(op::V_LSHLREV_B32_e64, (2, i))?;
//!     let old = k.op(op::GLOBAL_LOAD_DWORD_SADDR, (offset, x))?;
//!     let new = k.op(op::V_MUL_F32_e64, (2.0, old))?;
//!     k.effect(op::GLOBAL_STORE_DWORD_SADDR, (offset, new, x))
//! })?;
//! let code = Backend::default().compile(k)?;
//! let hsaco: Vec<u8> = CodeObject::new(target).add(&code).finish()?;
//! assert!(hsaco.starts_with(b"\x7fELF"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod accumulators;
mod blocks;
mod calls;
mod conditionals;
mod error;
mod finish;
mod inputs;
mod instructions;
mod legalize;
mod loops;
mod memory;
mod operands;
mod sharing;
mod state;
mod tuples;
mod uses;
mod value;

pub use blocks::Label;
pub use error::{BuildError, Result};
pub use inputs::{Argument, Input};
pub use loops::Next;
pub use memory::PrivateArray;
pub use state::Kernel;
pub use value::{Arg, Args, Type, Value, Values};

pub use crate::memory_model::{Fence, Scope};
