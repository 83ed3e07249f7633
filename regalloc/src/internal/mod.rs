//! The allocator's phases, a file each. [`Allocator::run`](crate::Allocator::run) lists them in order.

pub mod affinities;
pub mod analysed;
pub mod bits;
mod boundaries;
mod bundles;
mod colour;
pub mod cross_lane;
pub mod diagnosis;
pub mod emit;
mod file_choice;
pub mod import;
pub mod layout;
pub mod limits;
mod liveness;
mod matrix;

mod occupants;
mod parallel_moves;
pub mod pieces;
mod placement;
pub mod program;
mod ranges;

mod refuges;
mod repair;

pub mod rounds;

pub mod space;
mod spill;
pub mod strictness;
mod table;
mod union_find;

mod webs;
pub mod whole_wave;
