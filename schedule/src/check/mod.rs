//! Checks a schedule against the function that it is for. It shares no analysis with the scheduler: it builds no
//! dependence graph, and knows neither liveness nor dominators.
//!
//! - [`order`] shows that each instruction is there once, between the same boundaries, and that accesses to memory which
//!   may alias keep their order.
//! - [`reads`] shows that each register which an instruction reads was last written by the same instruction as before,
//!   and that the same instruction is the last in the block to write it. By induction over a run, all values are the same.
//! - Where an instruction reads a copy instead, [`equations`] must show that the original value equals its instruction
//!   applied to what the sources hold *now*, on every path and for every lane. The copy reads just those sources.

mod equations;
mod order;
mod reads;
mod rejection;
mod versions;

use gpu_flow::{Block, EntityRef, Graph};

use self::equations::Equations;
use self::order::Order;
use self::reads::Reads;
pub use self::rejection::{Fault, Rejection};
use self::versions::Registers;
use crate::function::{Error, Function};
use crate::output::Schedule;

/// Proves that every instruction of `function` reads the same values after `schedule`, and that memory order holds.
pub fn check(function: &impl Function, schedule: &Schedule) -> Result<(), Rejection> {
    if schedule.is_empty() {
        return Ok(());
    }
    let graph = Graph::of(function).map_err(Error::from)?;
    let registers = Registers::of(function)?;
    let exists = |block: &Block| block.index() < function.num_blocks();
    if !schedule.blocks.iter().all(|(block, _)| exists(block)) || !schedule.blocks.is_sorted_by(|a, b| a.0 < b.0) {
        return Err(Rejection::Blocks);
    }

    let mut order = Order::default();
    schedule.blocks.iter().try_for_each(|(block, steps)| order.check_block(function, *block, steps))?;
    reads::check_removals(function, schedule, &order.removed)?;
    let equations = Equations::solve(function, &graph, schedule);
    let mut reads = Reads::new(function, schedule, &registers, &equations);
    schedule.blocks.iter().try_for_each(|(block, steps)| reads.check_block(*block, steps))
}
