//! Goes through paths, folders and containers, and works on each piece of code that is there. `check` and `inspect`
//! share this.
//!
//! One thread at a time takes the next step of the walk, and then reads and works on what it has found while the others
//! walk on. So each thread holds one code object, and the results come out in the order of the walk.

mod folders;
mod in_order;
mod load;
mod run;
mod selection;
mod walk;

pub(crate) use load::Piece;
pub(crate) use run::for_each_piece;
