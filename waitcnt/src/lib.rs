//! Wait-count insertion and hazard checking for AMD GPUs, on any IR.
//!
//! A memory instruction's result arrives late, and the program must wait on a counter before it uses it.
//! [`WaitInserter`] works out the weakest waits that make a function safe, and [`check`] finds those that a
//! function lacks. Both read your IR through one trait and never change it.
//!
//! # 1. Show your function
//!
//! Implement [`ControlFlow`](gpu_flow::ControlFlow) for its blocks and [`WaitFunction`] for its
//! instructions. Two methods are required: what an instruction does, and which registers it touches. The
//! others describe existing waits, marks and aliasing, and have defaults.
//!
//! # 2. Run the inserter
//!
//! It returns [`Waits`]: a list of [`Edit`]s in layout order, each with its [`Reason`]s. Keep the inserter
//! for the next function, since it reuses its buffers. [`Options`] says where waits may move, and
//! [`Properties`] what kind of function this is.
//!
//! # 3. Apply the edits, and check
//!
//! Edits insert waits, remove the soft waits that those replace, and add the few other instructions of
//! [`NewInst`]. The checker shares no analysis with the inserter, so it also catches a slip in your glue.
//! To learn of a fence that was lost on the way, take a [`Baseline`] first and call [`check_against`].
//!
//! ```
//! use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
//! use gpu_targets::GFX950;
//! use gpu_targets::waits::{Operation, Wait};
//! use gpu_waitcnt::{ApplyWaits, Change, NewInst, Operand, Registers, WaitFunction, WaitInserter, Waits, check};
//!
//! #[derive(Clone, Copy)]
//! enum Op {
//!     Load { into: u32 },
//!     Negate { register: u32 },
//!     Added(NewInst),
//! }
//!
//! struct Kernel(Vec<Op>);
//!
//! impl ControlFlow for Kernel {
//!     fn num_blocks(&self) -> usize { 1 }
//!     fn block_insts(&self, _: Block) -> InstRange { InstRange::new(0, self.0.len()) }
//!     fn successors(&self, _: Block) -> &[Block] { &[] }
//! }
//!
//! impl WaitFunction for Kernel {
//!     fn operation(&self, inst: Inst) -> Operation {
//!         match self.0[inst.index()] {
//!             Op::Load { .. } => Operation::GlobalLoad,
//!             Op::Negate { .. } => Operation::Valu,
//!             Op::Added(new) => new.operation(),
//!         }
//!     }
//!
//!     fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
//!         let vgpr = |number| Registers::vgprs(number, 1).unwrap();
//!         match self.0[inst.index()] {
//!             Op::Load { into } => vec![Operand::write(vgpr(into)), Operand::read(Registers::EXEC)],
//!             Op::Negate { register } => vec![Operand::write(vgpr(register)), Operand::read(vgpr(register))],
//!             Op::Added(new) => new.operands().to_vec(),
//!         }
//!         .into_iter()
//!     }
//!
//!     fn wait(&self, inst: Inst) -> Wait {
//!         match self.0[inst.index()] {
//!             Op::Added(NewInst::Wait(added)) => added.wait,
//!             _ => Wait::NONE,
//!         }
//!     }
//! }
//!
//! impl ApplyWaits for Kernel {
//!     fn apply_waits(&mut self, waits: &Waits) {
//!         // From the back, so that the numbers of earlier instructions stay true.
//!         for edit in waits.edits().iter().rev() {
//!             match edit.change {
//!                 Change::Insert(new) => self.0.insert(edit.inst.index(), Op::Added(new)),
//!                 Change::Remove => drop(self.0.remove(edit.inst.index())),
//!                 Change::FoldExportWait(_) => unreachable!("this IR has no interpolation"),
//!             }
//!         }
//!     }
//! }
//!
//! let mut kernel = Kernel(vec![Op::Load { into: 4 }, Op::Load { into: 5 }, Op::Negate { register: 4 }]);
//! assert_eq!(check(&GFX950, &kernel)?.len(), 1);
//!
//! let waits = WaitInserter::new(&GFX950).run(&kernel)?;
//! let [edit] = waits.edits() else { panic!("one wait is enough") };
//! let Change::Insert(NewInst::Wait(wait)) = edit.change else { panic!("it is a wait") };
//! assert_eq!(wait.to_string(), "s_waitcnt vmcnt(1)");
//! assert_eq!(waits.reasons(edit)[0].to_string(), "vmcnt(1): v4 is still to be written (vector memory)");
//!
//! kernel.apply_waits(&waits);
//! assert!(check(&GFX950, &kernel)?.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The hardware's rules are data in [`gpu_targets::waits`], so another GPU is another table. [`text`]
//! writes any function to a file and reads it back. The feature `testing` adds a generator of random programs
//! and a simulator, for fuzzing an integration.

mod check;
mod contradiction;
mod edits;
mod function;
mod insert;
mod listing;
mod operand;
mod registers;
#[cfg(feature = "testing")]
pub mod testing;
pub mod text;

pub use check::{
    Baseline, CheckError, Checker, Conflict, Danger, Fault, Finding, LdsRace, LdsRaceKind, MemoryRole, Needless, check,
    check_against,
};
pub use contradiction::Contradiction;
pub use edits::{ApplyWaits, Cause, Change, Edit, NewInst, Purpose, Reason, WaitInst, Waits};
pub use function::{Entry, Marks, Properties, WaitFunction};
pub use insert::{Options, WaitError, WaitInserter};
pub use listing::Listing;
pub use operand::{Access, Operand};
pub use registers::Registers;
