//! A checked register allocator for AMD and Intel GPUs, on any IR.
//!
//! It knows tuples, the execution mask and occupancy steps. It reads your IR through one trait, never changes
//! it, and returns a register for every operand with the moves and spills that go with them.
//!
//! # 1. Show your function
//!
//! Implement [`ControlFlow`](gpu_flow::ControlFlow) for its blocks, and [`Function`] for its values and
//! operands. The code need not be in SSA form. Divergent code must also tell what it does to the
//! [mask](function::MaskEffect), and where lanes [wait](Function::parks_at).
//!
//! # 2. Allocate, and check
//!
//! [`Files`] says which registers the function may use. The [`Allocator`] aims at the best occupancy that needs
//! no spill, unless [`Options`] names one. Keep it for the next function, since it reuses its buffers.
//! [`check()`] shares no analysis with it. Input that breaks a promise gives an [`Error`] with the instruction.
//!
//! # 3. Apply the result
//!
//! Read the [`Allocation`]'s fields, or implement [`Rewrite`] and call [`Allocation::apply`].
//!
//! ```
//! use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
//! use gpu_regalloc::function::Access::{self, Read, Write};
//! use gpu_regalloc::function::{InstInfo, Operand, Value, ValueInfo};
//! use gpu_regalloc::output::Edit;
//! use gpu_regalloc::{Allocator, Files, Function, Options, check};
//! use gpu_targets::{FileId, GFX1201, Launch};
//!
//! /// One block. An instruction is a list of operands, and each value is a pair of VGPRs.
//! struct Kernel(Vec<Vec<(Access, u32)>>);
//!
//! impl ControlFlow for Kernel {
//!     fn num_blocks(&self) -> usize { 1 }
//!     fn block_insts(&self, _: Block) -> InstRange { InstRange::new(0, self.0.len()) }
//!     fn successors(&self, _: Block) -> &[Block] { &[] }
//! }
//!
//! impl Function for Kernel {
//!     fn num_values(&self) -> usize { 3 }
//!     fn value(&self, _: Value) -> ValueInfo { ValueInfo::new(FileId::VGPR, 2, 2) }
//!     fn info(&self, _: Inst) -> InstInfo { InstInfo::default() }
//!     fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
//!         self.0[inst.index()].iter().map(|&(access, value)| Operand::value(access, Value::from_u32(value), 0, 2))
//!     }
//! }
//!
//! let kernel = Kernel(vec![
//!     vec![(Write, 0)],
//!     vec![(Write, 1)],
//!     vec![(Write, 2)],
//!     vec![(Read, 1), (Read, 2)],
//!     vec![(Read, 0)],
//! ]);
//! let mut allocator = Allocator::new();
//! let mut files = Files::new(&GFX1201, &Launch::default());
//! let allocation = allocator.run(&kernel, &files, &Options::default())?;
//! check(&kernel, &files, &allocation)?;
//! assert_eq!(allocation.statistics.used[FileId::VGPR.index()], 6);
//! println!("value 0 starts at {}", allocation.places(Inst::new(0))[0].reg.name(&GFX1201));
//!
//! // With four registers, the value that is needed last is spilled.
//! files.budget[FileId::VGPR.index()] = 4;
//! let allocation = allocator.run(&kernel, &files, &Options::default())?;
//! check(&kernel, &files, &allocation)?;
//! assert!(matches!(allocation.edits[..], [(_, Edit::Store { .. }), (_, Edit::Load { .. })]));
//!
//! // With three, an instruction that reads two pairs cannot run.
//! files.budget[FileId::VGPR.index()] = 3;
//! let error = allocator.run(&kernel, &files, &Options::default()).unwrap_err();
//! assert_eq!(error.inst(), Some(Inst::new(3)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`text`] writes any function as text and reads it back, for bug reports and golden tests. The feature `testing`
//! adds a generator of random programs and an interpreter, for fuzzing an integration.

mod allocator;
mod analysis;
mod assign;
pub mod check;
mod collections;
mod consistency;
pub mod demand;
mod diagnosis;
pub mod dump;
mod emit;
pub mod error;
pub mod files;
pub mod function;
mod groups;
mod hints;
mod ir;
pub mod output;
mod prepare;
mod retry;
mod rounds;
mod spill;
mod split;
#[cfg(feature = "testing")]
pub mod testing;
pub mod text;
mod value;
mod verify;

pub use allocator::{Allocator, Options};
pub use check::{CheckError, check};
pub use error::Error;
pub use files::{Files, Reg, RegSet};
pub use function::Function;
pub use output::{Allocation, Rewrite};
