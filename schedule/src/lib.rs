//! An instruction scheduler for GPUs. It runs before register allocation, lowers the demand for registers to a goal and
//! no further, and hides latency within that goal.
//!
//! # 1. Show your function
//!
//! Implement [`Function`] for your IR: each instruction's operands, how freely it may move, the memory that it touches
//! and its latency. The scheduler knows no target. For AMD's instructions, `gpu-amdgpu` answers all that from its table.
//!
//! # 2. Schedule, check and apply
//!
//! [`Scheduler::new`] reads the function, and [`Scheduler::run`] returns a [`Schedule`] for a [`Goal`]. It reorders
//! blocks, sinks values to their uses, and computes them again from operands that are live anyway. [`check()`] proves a
//! schedule right, and [`model`] says how many cycles a function takes.
//!
//! ```
//! use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
//! use gpu_schedule::function::{Access, Bank, InstInfo, Operand, Value, ValueInfo};
//! use gpu_schedule::{Function, Goal, Registers, Scheduler, check};
//!
//! /// Instruction `i` writes value `i`, and reads the values of its list.
//! struct Kernel(Vec<Vec<usize>>);
//!
//! impl ControlFlow for Kernel {
//!     fn num_blocks(&self) -> usize { 1 }
//!     fn block_insts(&self, _: Block) -> InstRange { InstRange::new(0, self.0.len()) }
//!     fn successors(&self, _: Block) -> &[Block] { &[] }
//! }
//!
//! impl Function for Kernel {
//!     fn num_values(&self) -> usize { self.0.len() }
//!     fn value(&self, _: Value) -> ValueInfo { ValueInfo::new(Bank::Vector, 1) }
//!     fn info(&self, _: Inst) -> InstInfo { InstInfo::default() }
//!     fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
//!         let sources = self.0[inst.index()].iter().map(|&source| Operand::new(Access::Read, Value::new(source), 0, 1));
//!         sources.chain([Operand::new(Access::Write, Value::new(inst.index()), 0, 1)])
//!     }
//! }
//!
//! // Four values are made, and then summed.
//! let kernel = Kernel(vec![vec![], vec![], vec![], vec![], vec![0, 1], vec![4, 2], vec![5, 3]]);
//! let scheduler = Scheduler::new(&kernel)?;
//! assert_eq!(scheduler.demand().unwrap().vector, 4);
//!
//! let schedule = scheduler.run(&Goal { registers: Registers { vector: 2, scalar: 0 }, ..Goal::default() });
//! check(&kernel, &schedule)?;
//! let order: Vec<_> = schedule.blocks[0].1.iter().map(|step| step.inst.index()).collect();
//! assert_eq!((order, schedule.demand.vector), (vec![0, 1, 4, 2, 5, 3, 6], 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod emit;
pub mod function;
mod liveness;
pub mod model;
mod order;
mod output;
mod program;
mod remat;
mod scheduled;
mod scheduler;
#[cfg(feature = "testing")]
pub mod testing;

pub use check::{Fault, Rejection, check};
pub use function::{Error, Function};
pub use output::{Goal, Means, Placement, Registers, Reorder, Schedule, Step};
pub use scheduled::Scheduled;
pub use scheduler::Scheduler;
