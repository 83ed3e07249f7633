//! Scoreboard marks and hazard checking for Intel GPUs, on any IR.
//!
//! From Xe on, the hardware does not hold an instruction back until its operands are ready. Each instruction says
//! itself what it waits for:
//!
//! - Arithmetic finishes in order within a *pipe*, so a wait for it is a *distance*. `F@2` waits for the last float
//!   instruction but one.
//! - Messages, `math` and `dpas` finish in any order, so each sets a *token*, such as `$3`. `$3.dst` waits for its
//!   result, and `$3.src` until it has read its sources.
//!
//! [`Marker`] works out these marks, and [`check`] finds those that a function lacks. Neither changes your IR.
//!
//! # 1. Show your function
//!
//! Implement [`ControlFlow`](gpu_flow::ControlFlow) for its blocks, and [`ScoreboardFunction`] for its instructions.
//!
//! # 2. Run the pass
//!
//! It returns a [`Marking`], which lists your instructions with their marks, and between them the [`NewInst`]s that it
//! adds: `sync`s for marks that found no room, waits for fences, and the workarounds for the target's errata.
//!
//! ```
//! use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
//! use gpu_scoreboard::{Access, Execution, InstInfo, Marker, Operand, Options, ScoreboardFunction, Unit};
//! use gpu_targets::DG2;
//! use gpu_targets::waits::{DG2_SCOREBOARD, PipeId};
//!
//! /// Each instruction writes one register and reads one.
//! struct Kernel(Vec<(Execution, u16, u16)>);
//!
//! impl ControlFlow for Kernel {
//!     fn num_blocks(&self) -> usize { 1 }
//!     fn block_insts(&self, _: Block) -> InstRange { InstRange::new(0, self.0.len()) }
//!     fn successors(&self, _: Block) -> &[Block] { &[] }
//! }
//!
//! impl ScoreboardFunction for Kernel {
//!     fn describe(&self, inst: Inst, mut operand: impl FnMut(Operand)) -> InstInfo {
//!         let (execution, to, from) = self.0[inst.index()];
//!         operand(Operand::registers(Access::Write, to..to + 1));
//!         operand(Operand::registers(Access::Read, from..from + 1));
//!         InstInfo::new(execution)
//!     }
//!
//!     fn num_registers(&self) -> u16 { 128 }
//! }
//!
//! let kernel = Kernel(vec![
//!     (Execution::InOrder(PipeId::Integer), 10, 2), // computes an address
//!     (Execution::Message(Unit::Other(0)), 11, 10), // loads from there
//!     (Execution::InOrder(PipeId::Float), 12, 11),
//!     (Execution::InOrder(PipeId::Float), 13, 12),
//! ]);
//! let marking = Marker::new().run(&kernel, &DG2, &Options::default())?;
//!
//! let marks: Vec<_> = marking.lines.iter().map(|line| line.marks.display(&DG2_SCOREBOARD).to_string()).collect();
//! assert_eq!(marks, ["", "A@1,$0", "$0.dst", "F@1"]);
//! # Ok::<(), gpu_scoreboard::Error>(())
//! ```
//!
//! # 3. Apply the marks, and check
//!
//! Once your IR holds the marks, implement [`MarkedFunction`] and call [`check`]. The checker shares no analysis with
//! the pass, so it also catches a slip in your glue. A [`Finding`] with a [`Doubt`] is something that Intel's own
//! compiler does, though nothing promises that it works. The pass's output draws neither kind.

mod check;
mod error;
mod function;
mod insert;
mod marking;
mod marks;
mod options;

pub use check::{Dependence, Doubt, Fault, Finding, Register, check};
pub use error::Error;
pub use function::{
    Access, Edge, Execution, File, InstInfo, Lanes, MAX_REGISTERS, MarkedFunction, Operand, Product, REGISTER_BYTES,
    Reach, ScoreboardFunction, Traits, Unit,
};
pub use insert::{DUMMY_PRODUCT_REGISTERS, Marker};
pub use marking::{ApplyMarks, Line, Link, Marking, NewInst, Origin};
pub use marks::{Distance, Marks, Pipes, TokenMark, Tokens, Until};
pub use options::{Entry, Options};
