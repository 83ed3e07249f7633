//! The shape of a function as the passes see it, and the graph work that they share.
//!
//! Implement [`ControlFlow`] for your IR. [`Graph`] then gives predecessors and a visiting order,
//! [`Loops`] the loop nest and block frequencies, and [`Dominators`] the dominator tree. Each keeps
//! its buffers, so one value can serve function after function.
//!
//! ```
//! use gpu_flow::{Block, BlockList, Graph, Loops};
//!
//! let [entry, body, exit] = [0, 1, 2].map(Block::from_u32);
//! let mut function = BlockList::default();
//! function.push(2, [body]);
//! function.push(5, [body, exit]);
//! function.push(1, []);
//!
//! let graph = Graph::of(&function)?;
//! assert_eq!(graph.predecessors(body), [entry, body]);
//! assert_eq!(Loops::of(&graph).depth(body), 1);
//! # Ok::<(), gpu_flow::FlowError>(())
//! ```

mod control_flow;
mod dominators;
mod graph;
mod loops;

pub use control_flow::{Block, BlockList, ControlFlow, Inst, InstRange};
pub use cranelift_entity::EntityRef;
pub use dominators::Dominators;
pub use graph::{FlowError, Graph};
pub use loops::{Loop, Loops};
