//! Any [`Code`](crate::Code) as the wait pass and the hazard checker see it, and the wait pass's edits applied to it.
//!
//! There are three steps. [`Facts::read`] looks each instruction up in the table. [`Facts::view`] shows the function to
//! a pass. [`apply`] makes the edits.
//!
//! ```
//! use gpu_amdgpu::{Function, waits};
//! use gpu_flow::Inst;
//! use gpu_isa::{Bank, Isa, Operand, PhysReg, op};
//! use gpu_targets::GFX1100;
//! use gpu_waitcnt::{Properties, WaitInserter};
//!
//! let describe = |opcode| Isa::of(&GFX1100).unwrap().describe(opcode).unwrap();
//! let (v0, zero) = (PhysReg::new(Bank::Vgpr, 0, 1), Operand::immediate(0));
//! let mut function = Function::default();
//! function.start_block();
//! function.push(describe(op::DS_READ_B32_gfx9), &[Operand::write(v0), Operand::read(v0), zero, zero]);
//! function.push(describe(op::V_NOT_B32_e32), &[Operand::write(v0), Operand::read(v0)]);
//!
//! let facts = waits::Facts::read(&function, &GFX1100, Properties::default())?;
//! let edits = WaitInserter::new(&GFX1100).run(&facts.view(&function))?;
//! waits::apply(&mut function, &edits);
//! assert_eq!(function.description(Inst::from_u32(1)).opcode(), op::S_WAITCNT);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod addresses;
mod alias;
mod apply;
mod classify;
mod error;
mod facts;
mod immediates;
mod indexing;
mod listing;
mod operands;
mod view;

pub(crate) use apply::PREFETCH_ADDRESS;
pub use apply::{apply, apply_with};
pub use error::FactsError;
pub use facts::{Facts, Reader};
pub use operands::registers;
pub use view::View;
