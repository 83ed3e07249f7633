//! Turns bytes into statements, whether they come from a code object or from `.long` directives.

use std::ops::Range;

use gpu_isa::{DecodeError, Description, Instruction, Isa, Operand, Unit};

use super::Obstacle;
use super::listing::{Statement, StatementFlags};

/// Appends the statements of `code[range]`, and their operands. `placed` sees each statement first.
pub(super) fn sweep(
    isa: Isa,
    code: &[u8],
    range: Range<usize>,
    (statements, operands): (&mut Vec<Statement>, &mut Vec<Operand>),
    mut placed: impl FnMut(&mut Statement),
) {
    let mut at = range.start;
    while at < range.end {
        let (bytes, first) = (&code[at..range.end], operands.len());
        let (described, length) = match isa.decode_onto(bytes, operands) {
            // A word of zeros is `v_illegal` on RDNA, which is no instruction that can run.
            Ok((description, length)) if description.unit() == Unit::None => (Err(Obstacle::Data), length),
            Ok((description, length)) => (Ok(description), length),
            Err(error) => unusual(isa, bytes, &error, operands),
        };
        let mut statement = Statement::new(first..operands.len(), described);
        statement.encoding = at as u32..(at + length) as u32;
        statement.flags.set(StatementFlags::ZERO, bytes.starts_with(&[0; 4]));
        placed(&mut statement);
        statements.push(statement);
        at += length;
    }
}

/// The instruction that is exactly `bytes`.
pub(super) fn instruction(isa: Isa, bytes: &[u8]) -> Option<Instruction> {
    let (instruction, length) = isa.decode(bytes).ok().or_else(|| isa.decode_ignoring_unused_fields(bytes))?;
    (length == bytes.len()).then_some(instruction)
}

/// What the start of `bytes` is, and its length, given that the table does not accept it. The length covers every word
/// that may belong to it, so that none of those is taken for an instruction of its own.
#[cold]
fn unusual(
    isa: Isa,
    bytes: &[u8],
    error: &DecodeError,
    operands: &mut Vec<Operand>,
) -> (Result<Description, Obstacle>, usize) {
    if let Some((instruction, length)) = isa.decode_ignoring_unused_fields(bytes) {
        operands.extend_from_slice(&instruction.operands);
        return (Ok(instruction.description), length);
    }
    match isa.length_by_format(bytes) {
        _ if matches!(error, DecodeError::Truncated) => (Err(Obstacle::Data), bytes.len()),
        Some(length) if length <= bytes.len() => (Err(Obstacle::UnknownEncoding), length),
        _ => (Err(Obstacle::Data), next_certain_start(isa, bytes)),
    }
}

/// Where an instruction certainly starts after one of unknown length at the start of `bytes`. Decoding from each
/// possible end soon arrives at one place. An earlier branch or end of the program is taken for what it seems, so that
/// the control flow is not lost.
fn next_certain_start(isa: Isa, bytes: &[u8]) -> usize {
    // Bit N says that some way of decoding arrives N words after `at`.
    let (mut at, mut arrivals) = (4, (1u32 << (Isa::LONGEST_INSTRUCTION / 4)) - 1);
    while arrivals > 1 && at < bytes.len() {
        if arrivals & 1 != 0
            && let Ok((instruction, length)) = isa.decode(&bytes[at..])
        {
            if Statement::new(0..0, Ok(instruction.description)).is(StatementFlags::ENDS_BLOCK) {
                break;
            }
            arrivals |= 1 << (length / 4);
        }
        (at, arrivals) = (at + 4, arrivals >> 1);
    }
    at.min(bytes.len())
}
