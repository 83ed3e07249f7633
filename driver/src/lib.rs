//! Compose GPU compiler passes, and compile kernels through them.
//!
//! - A [`Pipeline`] runs [`Pass`]es over any IR: ours, [`RegAlloc`], [`WaitCnt`] and [`Scoreboard`], and yours.
//!   With `default-features = false` that is all there is, beside the crates that it re-exports.
//! - The module `files`, behind the feature of that name, does what the `gpu-passes` binary does: it runs
//!   the passes on LLVM's MIR, AMD assembly and G4 IR, and drives the outside tools.
//!
//! Each pass reads your IR through one trait and edits it through another. Here is a whole IR, of one
//! block, with both passes and a lowering of its own between them:
//!
//! ```
//! use gpu_passes::flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
//! use gpu_passes::regalloc::function::{Access, InstInfo, Operand, Value, ValueInfo};
//! use gpu_passes::regalloc::output::{Edit, Place, Point};
//! use gpu_passes::regalloc::{Function, Rewrite};
//! use gpu_passes::targets::waits::{Operation, Wait};
//! use gpu_passes::targets::{FileId, GFX950, Launch};
//! use gpu_passes::waitcnt::{self, ApplyWaits, Change, Registers, WaitFunction, Waits};
//! use gpu_passes::{Context, Pipeline, RegAlloc, WaitCnt};
//!
//! /// Operands are numbers of values before allocation, and of VGPRs after it.
//! struct Op { name: String, operation: Operation, operands: Vec<(Access, u32)>, wait: Wait }
//! struct Kernel(Vec<Op>);
//!
//! impl ControlFlow for Kernel {
//!     fn num_blocks(&self) -> usize { 1 }
//!     fn block_insts(&self, _: Block) -> InstRange { InstRange::new(0, self.0.len()) }
//!     fn successors(&self, _: Block) -> &[Block] { &[] }
//! }
//!
//! impl Function for Kernel {
//!     fn num_values(&self) -> usize { 100 }
//!     fn value(&self, _: Value) -> ValueInfo { ValueInfo::new(FileId::VGPR, 1, 1) }
//!     fn info(&self, _: Inst) -> InstInfo { InstInfo::default() }
//!     fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
//!         self.0[inst.index()].operands.iter().map(|&(access, n)| Operand::value(access, Value::from_u32(n), 0, 1))
//!     }
//! }
//!
//! impl Rewrite for Kernel {
//!     fn assign(&mut self, inst: Inst, places: &[Place]) {
//!         for ((_, number), place) in self.0[inst.index()].operands.iter_mut().zip(places) {
//!             *number = place.reg.index.into();
//!         }
//!     }
//!     fn insert(&mut self, _: Point, edit: Edit) { panic!("this IR has no moves or spills: {edit:?}") }
//!     fn remove(&mut self, _: Inst) { unreachable!("only copies, constants and markers are removed") }
//! }
//!
//! impl WaitFunction for Kernel {
//!     fn operation(&self, inst: Inst) -> Operation { self.0[inst.index()].operation }
//!     fn wait(&self, inst: Inst) -> Wait { self.0[inst.index()].wait }
//!     fn operands(&self, inst: Inst) -> impl Iterator<Item = waitcnt::Operand> {
//!         self.0[inst.index()].operands.iter().map(|&(access, number)| {
//!             let register = Registers::vgprs(number, 1).unwrap();
//!             if access.writes() { waitcnt::Operand::write(register) } else { waitcnt::Operand::read(register) }
//!         })
//!     }
//! }
//!
//! impl ApplyWaits for Kernel {
//!     fn apply_waits(&mut self, waits: &Waits) {
//!         for edit in waits.edits().iter().rev() {
//!             let Change::Insert(new) = edit.change else { panic!("this IR has no {edit:?}") };
//!             let op = Op { name: new.to_string(), operation: new.operation(), operands: vec![], wait: new.wait() };
//!             self.0.insert(edit.inst.index(), op);
//!         }
//!     }
//! }
//!
//! let op = |name: &str, operation, operands: &[_]| {
//!     Op { name: name.into(), operation, operands: operands.into(), wait: Wait::NONE }
//! };
//! let mut kernel = Kernel(vec![
//!     op("load", Operation::GlobalLoad, &[(Access::Write, 70)]),
//!     op("load", Operation::GlobalLoad, &[(Access::Write, 80)]),
//!     op("not", Operation::Valu, &[(Access::Write, 90), (Access::Read, 70)]),
//!     op("store", Operation::GlobalStore, &[(Access::Read, 80), (Access::Read, 90)]),
//! ]);
//! let lowering = |kernel: &mut Kernel, _: &mut Context<'_>| {
//!     kernel.0.push(op("end", Operation::End, &[]));
//!     Ok(())
//! };
//!
//! let mut pipeline = Pipeline::new().then(RegAlloc::default()).then(lowering).then(WaitCnt::default());
//! let report = pipeline.run(&mut kernel, &GFX950, Launch::default())?;
//!
//! let names: Vec<_> = kernel.0.iter().map(|op| op.name.as_str()).collect();
//! assert_eq!(names, ["load", "load", "s_waitcnt vmcnt(1)", "not", "s_waitcnt vmcnt(0)", "store", "end"]);
//! assert_eq!(report.allocation.unwrap().waves, 8);
//! # Ok::<(), gpu_passes::PipelineError>(())
//! ```

#[cfg(feature = "files")]
mod commands;
#[cfg(feature = "files")]
mod native;
mod pipeline;
#[cfg(feature = "files")]
mod report;
#[cfg(feature = "files")]
mod toolchain;
#[cfg(feature = "files")]
mod tune;

pub use pipeline::amd_passes::AmdCode;
pub use pipeline::passes::{RegAlloc, RejectedWaits, WaitCnt, wait_registers};
pub use pipeline::runner::{Context, Pass, PassError, Pipeline, PipelineError, Report};
pub use pipeline::schedule_pass::Schedule;
pub use pipeline::scoreboard_pass::{RejectedMarks, Scoreboard};
pub use pipeline::wait_states_pass::WaitStates;
pub use {
    gpu_amdgpu as amdgpu, gpu_flow as flow, gpu_isa as isa, gpu_regalloc as regalloc, gpu_schedule as schedule,
    gpu_scoreboard as scoreboard, gpu_targets as targets, gpu_wait_states as wait_states, gpu_waitcnt as waitcnt,
};

#[cfg(feature = "files")]
pub mod files;
#[cfg(feature = "testing")]
pub mod testing;
#[cfg(feature = "files")]
pub use gpu_problem_cache as problem_cache;
