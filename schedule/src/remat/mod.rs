//! Rematerialisation with operands: a value is computed again at its uses, so that it is not live in between.
//!
//! Sinking is the case in which no use is left for the original, which is then removed. A round looks at up to 64 of
//! the points where the demand is too high ([`hot_points`]), finds the values that can be computed again ([`recipes`]),
//! chooses those whose sources take fewer registers than they do ([`cut`]), and inserts the copies ([`copies`]).

mod copies;
mod cut;
mod flow;
mod hot_points;
mod recipes;

pub use self::flow::Flow;
use self::hot_points::HotPoints;
use self::recipes::Recipes;
pub use self::recipes::Repeated;
use crate::liveness::Liveness;
use crate::program::Program;

/// Two uses at most this many nodes apart share one copy, whatever the demand between them.
const NEAR: u32 = 12;
/// The same for a load. It is repeated only where the alternative is a spill, and a tile's rows are used a few nodes apart.
const NEAR_LOADS: u32 = 2;

/// `program` with a demand that is nearer to `limit`, if any value is worth computing again. Freeing a register at a
/// point may cost less than `price` instructions for each time that the point is reached.
pub fn round(
    program: &Program,
    liveness: &Liveness,
    flow: &Flow,
    limit: i32,
    what: Repeated,
    price: f32,
) -> Option<Program> {
    let near = if what == Repeated::Loads { NEAR_LOADS } else { NEAR };
    let points = HotPoints::find(program, liveness, flow, limit, near);
    let recipes = Recipes::find(program, flow, &points, what);
    let chosen = cut::choose(program, &recipes, &points, price)?;
    Some(copies::insert(program, &recipes, &points, &chosen))
}
