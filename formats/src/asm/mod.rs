//! Finished AMD code: assembly from LLVM, Triton or a person, the output of `llvm-objdump -d`, and code objects.
//!
//! [`Assembly::read`] finds the instructions of a text, their registers and the functions that they form, and
//! [`Object::visit`] does the same for bytes. Each [`Function`]
//! is a [`WaitFunction`](gpu_waitcnt::WaitFunction). What the reader cannot vouch for, such as
//! a misspelt mnemonic or a jump through a register, becomes an [`Obstacle`], which the checker reports
//! and the inserter refuses.
//!
//! ```
//! use gpu_formats::asm::Assembly;
//! use gpu_targets::GFX950;
//!
//! let text = "kernel:\n  ds_read_b32 v1, v0\n  v_not_b32 v2, v1\n  s_endpgm\n";
//! let assembly = Assembly::read(text, &GFX950)?;
//! let kernel = assembly.functions().next().unwrap();
//! let findings = gpu_waitcnt::check(&GFX950, &kernel)?;
//! assert_eq!(kernel.location(findings[0].inst).line, 3);
//! assert_eq!(findings[0].fault.cure().unwrap().to_string(), "lgkmcnt(0)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod addresses;
mod assembly;
mod banks;
mod decode;
mod descriptors;
mod edit;
mod error;
mod expression;
mod flow;
mod function;
mod header;
mod image;
mod indexing;
pub(crate) mod lines;
mod listing;
mod marks;
mod modes;
mod object;
mod padding;
pub(crate) mod parsed;
mod reader;
mod resources;
mod roles;
mod sections;
#[cfg(feature = "testing")]
pub mod testing;
mod values;
mod words;

pub use assembly::Assembly;
pub use edit::Patch;
pub use error::{Obstacle, ReadError};
pub use function::{Function, Location};
pub use header::Header;
pub use lines::integer;
pub use object::{Batch, Object};
pub use parsed::Parsed;
pub use resources::ScratchExcess;
