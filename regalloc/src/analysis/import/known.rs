//! What the import remembers of each value.

use crate::ir::program::Var;
use crate::ir::space::Area;

/// What the operands of a value, or of a fixed register, need to know of it.
#[derive(Clone, Copy, Debug)]
pub struct Known {
    pub var: Var,
    /// One past the variable's latest reference.
    pub latest: u32,
    pub area: Area,
    pub group: u8,
    /// This is 0 until there is a variable.
    pub width: u8,
    pub align: u8,
}

impl Known {
    pub const UNDECLARED: Self =
        Self { var: Var::FIRST, latest: 0, area: Area { start: 0, end: 0 }, group: 0, width: 0, align: 0 };

    #[inline]
    pub fn is_declared(&self) -> bool {
        self.width != 0
    }
}
