//! The kinds of value that a function computes with.

use std::fmt;

/// What a value is. Sizes are in 32-bit registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// Each lane has its own. It lives in VGPRs, or in AGPRs where that helps.
    Vector(u8),
    /// Each lane has its own 16 bits, as the true16 opcodes take them.
    Half,
    /// All lanes share it. It lives in SGPRs.
    Scalar(u8),
    /// A truth value for each lane, as a vector comparison gives it. A branch on it is divergent.
    Mask,
    /// One truth value for all lanes, as a scalar comparison gives it. A branch on it is uniform.
    Condition,
}

impl Type {
    /// How many registers a value takes, in wavefronts of `wave_size` lanes.
    pub const fn registers(self, wave_size: u32) -> u8 {
        match self {
            Self::Vector(count) | Self::Scalar(count) => count,
            Self::Half | Self::Condition => 1,
            Self::Mask => (wave_size / 32) as u8,
        }
    }

    /// Whether each lane has its own copy, in a vector register.
    pub const fn is_per_lane(self) -> bool {
        matches!(self, Self::Vector(_) | Self::Half)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vector(count) => write!(f, "a vector value of {} bits", 32 * u32::from(*count)),
            Self::Half => f.write_str("a vector value of 16 bits"),
            Self::Scalar(count) => write!(f, "a scalar value of {} bits", 32 * u32::from(*count)),
            Self::Mask => f.write_str("a lane mask"),
            Self::Condition => f.write_str("a uniform condition"),
        }
    }
}
