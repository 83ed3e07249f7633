//! Why operands, bytes or text make no instruction.

use std::fmt;

use crate::description::Description;
use crate::operand::Span;

/// What is wrong with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The opcode is a pseudo that must be lowered first.
    #[error("it is a pseudo without an encoding")]
    NoEncoding,
    /// There are more or fewer explicit operands than the table lists.
    #[error("it has the wrong number of operands")]
    OperandCount,
    /// The register is not in the operand's class, or the target lacks it.
    #[error("this register has the wrong file, width, alignment or number")]
    WrongRegister,
    /// The operand is something else than a physical register.
    #[error("a physical register is needed")]
    NeedsRegister,
    /// The operand is something else than a number.
    #[error("a number is needed")]
    NeedsNumber,
    /// The number does not fit its field, or sets a bit that this opcode lacks.
    #[error("this value does not fit")]
    OutOfRange,
    /// The value fits, but means nothing on this target.
    #[error("this value is reserved")]
    Reserved,
    /// The constant is not an inline one, and the operand or the encoding takes no literal.
    #[error("only an inline constant fits here")]
    NoLiteral,
    /// Two operands need different literals.
    #[error("an instruction has only one literal")]
    TwoLiterals,
    /// An operand differs from the one that it is tied to.
    #[error("it must be the same as the operand that it is tied to")]
    NotTied,
    /// Two operands share a bit and disagree on it: their vector file, or a half and its `op_sel`.
    #[error("its file or its half contradicts another operand")]
    Contradiction,
    /// The width of a register does not follow from `dmask`, `dim`, a number format or the like.
    #[error("its width does not match the instruction's modifiers")]
    WrongWidth,
    /// A vector instruction reads more scalar registers and literals than the hardware can deliver.
    #[error("it reads too many scalar registers and literals for the constant bus")]
    ConstantBus,
    /// The halves of a VOPD instruction use the same bank, or their results have the same parity.
    #[error("the two halves must use different VGPR banks here")]
    SameBank,
}

/// Why an opcode and its operands cannot be encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub struct EncodeError {
    /// The opcode.
    pub description: Description,
    /// The index of the operand at fault, if it is one operand.
    pub operand: Option<u8>,
    /// What is wrong.
    pub problem: Problem,
}

impl EncodeError {
    #[cold]
    pub(crate) fn at(description: Description, operand: usize, problem: Problem) -> Self {
        Self { description, operand: Some(operand as u8), problem }
    }
}

impl fmt::Display for EncodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(info) = self.operand.and_then(|index| self.description.operands().get(usize::from(index))) {
            write!(f, "operand `{}` of ", info.role.name())?;
        }
        write!(f, "{}: {}", self.description.name(), self.problem)
    }
}

/// Why bytes are no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The bytes end inside an instruction or its literal.
    #[error("the code ends inside an instruction")]
    Truncated,
    /// No opcode of the target has these bits. This holds the first word.
    #[error("no instruction of this target starts with {0:#010x}")]
    Unknown(u32),
    /// The opcode is known, but an operand is not valid for it.
    #[error(transparent)]
    Operand(EncodeError),
}

/// Why text is no instruction, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
pub struct ParseError {
    /// What is wrong.
    pub kind: ParseErrorKind,
    /// The text at fault. It is empty at the end of the text if something is missing.
    pub span: Span,
}

/// What is wrong with the text of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseErrorKind {
    /// No target has the mnemonic.
    #[error("unknown mnemonic")]
    UnknownMnemonic,
    /// Only other targets, or the other wavefront size, have the mnemonic in this encoding.
    #[error("this target does not have the instruction")]
    OtherTarget,
    /// Something else stands where this is needed.
    #[error("expected {0}")]
    Expected(&'static str),
    /// An operand or a modifier is one too many, or is not for this instruction.
    #[error("this instruction takes no such operand or modifier")]
    Unexpected,
    /// A number is too large or too small for what it means.
    #[error("this number is out of range")]
    OutOfRange,
    /// An expression has no result, for this reason.
    #[error("{0}")]
    Arithmetic(&'static str),
    /// The syntax is right, but the operands cannot be encoded.
    #[error(transparent)]
    Operand(EncodeError),
}
