//! How an operand reads a constant, and which constants must go through a register instead.

use gpu_isa::{Constants, NumberFormat, OperandInfo};

/// How the instruction reads a constant in this operand.
pub fn format(info: &OperandInfo) -> Option<NumberFormat> {
    match info.constants {
        Constants::Inline(format) | Constants::InlineOrLiteral(format) | Constants::Literal(format) => Some(format),
        _ => None,
    }
}

/// Whether `value` fits a literal of 32 bits that this operand may not read back as `value`. The opcode decides whether
/// a literal is extended to a 64-bit integer with its sign or with zeros, and the table does not say which.
pub fn depends_on_extension(info: &OperandInfo, value: i64) -> bool {
    let has_high_bit = (i32::MIN.into()..-16).contains(&value) || (1 << 31..1 << 32).contains(&value);
    has_high_bit && format(info) == Some(NumberFormat::I64)
}
