//! PyTorch's TunableOp results files.
//!
//! A file has lines `Validator,NAME,VALUE`, which must all match the PyTorch that loads it, and lines
//! `operator,parameters,solution[,milliseconds]`. PyTorch splits at each comma, and knows no quoting.

mod read;
mod validators;
mod write;

pub use write::{Exported, TunableOpFile};
