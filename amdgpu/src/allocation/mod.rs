//! AMD code as the register allocator and its checker see it, and an allocation applied to it.
//!
//! There are three steps. [`Facts::read`] looks each instruction up in the table and follows EXEC. [`Facts::view`]
//! shows the function to the allocator. [`Facts::rewrite`] edits it. A [`Value`](gpu_regalloc::function::Value) has the
//! number of its virtual register.
//!
//! ```
//! use gpu_amdgpu::allocation::{Facts, Frame};
//! use gpu_amdgpu::{Code, EditCode, Function};
//! use gpu_isa::{Isa, Operand, OperandFlags, OperandKind, op};
//! use gpu_regalloc::function::ValueInfo;
//! use gpu_regalloc::{Allocator, Files, Options};
//! use gpu_targets::{FileId, GFX1100, Launch};
//!
//! let isa = Isa::of(&GFX1100).unwrap();
//! let mut function = Function::default();
//! function.start_block();
//! let x = function.add_virtual_register(ValueInfo::new(FileId::VGPR, 1, 1));
//! let x = Operand::new(OperandKind::Virtual(x, None));
//! let inst = function.push(isa.describe(op::V_NOT_B32_e32).unwrap(), &[x.with(OperandFlags::DEF), Operand::immediate(1)]);
//!
//! let facts = Facts::read(&function, Frame::new(Files::new(&GFX1100, &Launch::default())))?;
//! let allocation = Allocator::new().run(&facts.view(&function), facts.files(), &Options::default())?;
//! facts.rewrite(&mut function, &allocation, None);
//! function.commit();
//! assert_eq!(function.operands(inst)[0].as_physical().unwrap().to_string(), "$vgpr0");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Edits become LLVM's pseudos, such as `COPY` and `SI_SPILL_V32_SAVE`, which either LLVM or the back end lowers.

mod dual_issue;
mod facts;
mod inline_assembly;
mod masks;
mod operands;
mod padding;
mod rewrite;
mod roles;
mod view;

pub use facts::{Facts, Frame, Unsupported};
pub use masks::Masks;
pub use rewrite::placed;
pub use roles::is_shown;
pub use view::View;
