//! The block parameters of one group, and what each edge passes to them.

use crate::ir::program::Var;
use gpu_flow::Block;
use std::ops::Range;

#[derive(Debug, Default)]
pub struct Edges {
    /// The parameters, with those of one block together.
    pub params: Vec<Param>,
    pub args: Vec<Argument>,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub block: Block,
    pub var: Var,
    /// Its entries in [`Edges::args`], one for each predecessor.
    pub args: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub from: Block,
    /// The variable and its first unit that are passed, unless the parameter is undefined on this edge.
    pub source: Option<(Var, u8)>,
}
