//! The shape of a function as the passes see it, and the graph work that they share.
//!
//! # 1. Show your blocks
//!
//! Implement [`ControlFlow`] for your IR, or fill a [`BlockList`]. [`Block`]s and [`Inst`]ructions are numbered
//! from 0 in layout order; [`EntityRef`] converts them to and from indices. This is all that a pass needs of this
//! crate.
//!
//! # 2. Ask about the graph
//!
//! [`Graph`] checks your answers, and gives predecessors and a visiting order. From it come [`Loops`], with the
//! loop nest and block frequencies, [`BlockOrder`], which keeps each loop together, and [`Dominators`]. Each has `of`
//! to make one, and `compute` to reuse its buffers for the next function. [`Worklist`] runs a dataflow analysis to
//! its fixed point.
//!
//! ```
//! use gpu_flow::{Block, BlockList, Dominators, Graph, Inst, Loops};
//!
//! let [entry, body, exit] = [0, 1, 2].map(Block::from_u32);
//! let mut function = BlockList::default();
//! function.push(2, [body]);
//! function.push(5, [body, exit]);
//! function.push(1, []);
//! assert_eq!(function.block_of(Inst::from_u32(6)), body);
//!
//! let mut graph = Graph::of(&function)?;
//! assert_eq!(graph.predecessors(body), [entry, body]);
//! assert_eq!(graph.reverse_postorder(), [entry, body, exit]);
//! assert_eq!(Dominators::of(&graph).immediate(exit), Some(body));
//!
//! let loops = Loops::of(&graph);
//! assert_eq!((loops.depth(body), loops.frequency(body), loops.frequency(exit)), (1, 8, 1));
//!
//! // An edge to a block that does not exist is an error, here and in every pass.
//! function.push(1, [Block::from_u32(9)]);
//! assert!(graph.compute(&function).is_err());
//! # Ok::<(), gpu_flow::FlowError>(())
//! ```

mod control_flow;
mod dominators;
mod graph;
mod loops;
mod order;
mod room;
mod splice;
mod worklist;

pub use control_flow::{Block, BlockList, ControlFlow, Inst, InstRange};
pub use cranelift_entity::EntityRef;
pub use dominators::Dominators;
pub use graph::{FlowError, Graph};
pub use loops::{Loop, Loops};
pub use order::BlockOrder;
pub use room::{make_room, with_room};
pub use splice::splice;
pub use worklist::{Direction, Worklist};
