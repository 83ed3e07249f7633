//! Why a kernel cannot be built.

use gpu_isa::{EncodeError, Opcode, Role};

use super::value::Type;

/// A rule of the builder that was broken. After one, the kernel is of no further use.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The target is not one of AMD's.
    #[error("{0} is not one of AMD's targets")]
    Target(&'static str),
    /// The target lacks the opcode.
    #[error("{target} has no {opcode} in wave{wave_size}")]
    NoSuchOpcode {
        /// The opcode.
        opcode: Opcode,
        /// The processor.
        target: &'static str,
        /// Its wavefront size.
        wave_size: u32,
    },
    /// The opcode does something that the builder keeps for itself.
    #[error("{opcode} cannot be added: {reason}")]
    NotAllowed {
        /// The opcode.
        opcode: Opcode,
        /// Why, and what to use.
        reason: &'static str,
    },
    /// There are too few or too many sources.
    #[error("{opcode} takes {} sources ({}), but was given {given}", expected.len(), expected.join(", "))]
    SourceCount {
        /// The opcode.
        opcode: Opcode,
        /// The names of its sources, in order.
        expected: Vec<&'static str>,
        /// How many there were.
        given: usize,
    },
    /// The instruction has another number of results than was asked for.
    #[error(
        "{opcode} has {has} results, but {asked} were asked for; use `effect` for none, `op` for one and `op_n` for more"
    )]
    ResultCount {
        /// The opcode.
        opcode: Opcode,
        /// How many it has.
        has: usize,
        /// How many were asked for.
        asked: usize,
    },
    /// A source or a field does not suit its operand.
    #[error("`{}` of {opcode} must be {expected}, but is {given}", role.name())]
    Operand {
        /// The opcode.
        opcode: Opcode,
        /// The operand.
        role: Role,
        /// What it may be.
        expected: String,
        /// What it is.
        given: String,
    },
    /// The opcode has no field of that name.
    #[error("{0} has no field `{name}`", name = .1.name())]
    NoSuchField(Opcode, Role),
    /// The operands cannot be encoded together, or a field is out of range.
    #[error(transparent)]
    Encoding(#[from] EncodeError),
    /// A value has another type than its place needs.
    #[error("{place} must be {expected}, but is {given}")]
    Type {
        /// Where it was given, such as "an argument of a block".
        place: &'static str,
        /// The type that is needed.
        expected: Type,
        /// The type that it has.
        given: Type,
    },
    /// There are more or fewer values than their place needs.
    #[error("{place} needs {expected} values, but was given {given}")]
    ValueCount {
        /// Where they were given.
        place: &'static str,
        /// How many are needed.
        expected: usize,
        /// How many there were.
        given: usize,
    },
    /// A value is used where it does not exist, or no longer means the same to every lane.
    #[error("{user} uses {ty} {reason}")]
    Unavailable {
        /// The name of the instruction, or "a branch".
        user: &'static str,
        /// The type of the value.
        ty: Type,
        /// Why it cannot be used there.
        reason: &'static str,
    },
    /// Any other misuse. The text says what to do.
    #[error("{0}")]
    Misuse(&'static str),
}

/// The result of a step of building.
pub type Result<T, E = BuildError> = std::result::Result<T, E>;
