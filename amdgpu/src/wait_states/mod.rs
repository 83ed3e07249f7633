//! Any [`Code`](crate::Code) as the passes of [`gpu_wait_states`] see it, and their edits applied to it.
//!
//! ```
//! use gpu_amdgpu::Function;
//! use gpu_amdgpu::wait_states::{Finisher, Options};
//! use gpu_flow::Inst;
//! use gpu_isa::{Isa, op};
//! use gpu_targets::GFX942;
//!
//! let mut function = Function::default();
//! function.start_block();
//! for line in ["v_exp_f32 v1, v0", "v_mul_f32 v2, v1, v1"] {
//!     let instruction = Isa::of(&GFX942).unwrap().parse(line)?;
//!     function.push(instruction.description, &instruction.operands);
//! }
//! Finisher::default().run(&mut function, &GFX942, true, Options::default())?;
//! assert_eq!(function.description(Inst::from_u32(1)).opcode(), op::S_NOP);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod apply;
mod expanded;
mod finisher;
mod inline_assembly;
mod view;

pub use apply::{Explanation, apply, work_around};
pub use finisher::Finisher;
pub use gpu_wait_states::Options;
pub use inline_assembly::instructions as inline_instructions;
pub use view::View;
