//! Opcodes, which are the same numbers on every target.

use std::fmt;

use crate::table::{self, OPCODE_NAMES};

/// An opcode of LLVM's machine IR, such as `V_ADD_F32_e32`. [`op`] has constants for them.
///
/// An opcode means the same on every target that has it, but its mnemonic and its operands' classes may differ. Those
/// are in its [`Description`](crate::Description). The numbers change from one version of this crate to the next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub(crate) u16);

impl Opcode {
    /// The opcode that MIR spells `name`, if any target has it.
    #[inline]
    pub fn find(name: &str) -> Option<Self> {
        OPCODE_NAMES.find(name.as_bytes()).map(Self)
    }

    /// Every opcode of every target.
    pub fn all() -> impl ExactSizeIterator<Item = Self> + Clone {
        (0..OPCODE_NAMES.len()).map(Self)
    }

    /// MIR's spelling.
    #[inline]
    pub fn name(self) -> &'static str {
        OPCODE_NAMES.get(self.0)
    }

    /// Its place in [`all`](Self::all), for tables by opcode.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The opcode in a column of the table that may be empty.
    #[inline]
    pub(crate) fn from_column(number: u16) -> Option<Self> {
        (number != table::NONE).then_some(Self(number))
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A constant for each opcode, with MIR's name. They can be used as patterns.
///
/// Image and VOPD instructions have none, and neither has a DPP form whose name holds a generation. There are many
/// thousands of those, and [`Opcode::find`] gives them.
#[allow(missing_docs, non_upper_case_globals)]
pub mod op {
    use super::Opcode;

    include!(concat!(env!("OUT_DIR"), "/constants.rs"));
}
