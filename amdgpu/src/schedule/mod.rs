//! AMD code as the [scheduler](gpu_schedule) sees it, the choice of its goal, and a schedule applied to it.
//!
//! [`View`] shows any [`Code`](crate::Code) to the scheduler, its checker and the cycle model. There are two ways to a
//! schedule, and [`apply`] edits the code for either:
//!
//! - [`plan`] is for code in the order in which it was written. It reorders every block that gains.
//! - [`improve`] is for code that another scheduler has been over. It leaves alone what fits, and holds each schedule
//!   against the given order by allocating both.

mod apply;
mod directives;
mod goals;
mod planner;
mod roles;
mod trials;
mod view;

pub use apply::apply;
pub use planner::plan;
pub(crate) use planner::{Plan, Planner};
pub use trials::{Improvement, improve};
pub use view::View;
