//! Turns what went wrong inside into errors in the caller's terms.

use crate::analysis::analysed::Analysed;
use crate::analysis::import::Import;
use crate::collections::bits::{Bits, WideBits};
use crate::error::{Error, Obstacle, OperandId};
use crate::function::Value;
use crate::ir::ids::Position;
use crate::ir::program::{Source, Var};
use crate::ir::space::Space;
use gpu_flow::Inst;

/// The error for operands that have no register: those of `vars`, or of the op at `position`.
pub fn incomplete(
    input: &Analysed,
    import: &Import,
    vars: &[Var],
    position: Option<Position>,
    iterations: u32,
) -> Error {
    let program = &input.program;
    let mut operands = Vec::new();
    for (op, at) in program.ops.iter().zip(program.all_positions().iter()) {
        for r in program.refs_at(at).iter().filter(|r| position == Some(at) || vars.contains(&r.var)) {
            let Some(origin) = r.origin.expand() else { continue };
            let (value, behind) = (value_of(input, r.var), import.operands_behind(op.inst, origin));
            operands.extend(behind.map(|operand| OperandId { inst: op.inst, operand, value }));
        }
    }
    operands.sort_by_key(|id| (id.inst, id.operand));
    let near = operands.first().map_or(program.op(position.unwrap_or_default()).inst, |id| id.inst);
    Error::Incomplete { near, operands, iterations }
}

/// Checks what can be checked about each pin before anything is coloured.
pub fn check_pins(input: &Analysed, space: &Space) -> Result<(), Error> {
    for (var, data) in input.program.vars.iter() {
        let (Some(pin), Source::Value(value)) = (data.pin, data.source) else { continue };
        let obstacle = if !space.starts(space.allocatable, crate::ir::space::Area::ALL, data.width).contains(pin) {
            Obstacle::Unavailable
        } else if !input.ranges.of(var).area.holds(pin, data.width) || !pin.is_multiple_of(data.align.into()) {
            Obstacle::Class
        } else {
            continue;
        };
        return Err(Error::Pin { value, reg: space.reg(pin), obstacle });
    }
    Ok(())
}

/// The error for `var`, whose pinned registers something else takes while it is live.
pub fn pin_conflict(input: &Analysed, space: &Space, var: Var) -> Option<Error> {
    let Analysed { program, ranges, .. } = input;
    let (pin, value) = (program.vars[var].pin?, value_of(input, var)?);
    let meets = |start: Position, end: Position, registers: WideBits| {
        ranges
            .segments(var)
            .any(|own| own.start < end && start < own.end && !(registers & Bits::placed(own.units, pin)).is_empty())
    };
    let other_pinned = program.vars.iter().filter(|&(other, _)| other != var).find_map(|(other, data)| {
        let other_pin = data.pin?;
        let segment = ranges
            .segments(other)
            .find(|segment| meets(segment.start, segment.end, Bits::placed(segment.units, other_pin)))?;
        Some(
            value_of(input, other)
                .map_or(Obstacle::Fixed(space.reg(other_pin), inst_at(input, segment.start)), Obstacle::Value),
        )
    });
    let mut calls = program
        .ops
        .iter()
        .zip(program.all_positions().iter())
        .filter(|&(op, at)| meets(at, at + 1, program.clobbers[usize::from(op.clobbers)]));
    let obstacle =
        other_pinned.or_else(|| calls.next().map(|(op, _)| Obstacle::Call(op.inst))).unwrap_or(Obstacle::Unavailable);
    Some(Error::Pin { value, reg: space.reg(pin), obstacle })
}

/// The values that are live at `position` and must not be spilled.
pub fn unspillable_at(input: &Analysed, position: Position) -> Vec<Value> {
    let held = input.program.vars.iter().filter(|&(var, data)| {
        data.mobility != crate::ir::program::Mobility::Free
            && input.ranges.segments(var).any(|segment| (segment.start..=segment.end).contains(&position))
    });
    held.filter_map(|(var, _)| value_of(input, var)).collect()
}

pub fn value_of(input: &Analysed, var: Var) -> Option<Value> {
    match input.program.vars[var].source {
        Source::Value(value) => Some(value),
        Source::Fixed | Source::Container => None,
    }
}

/// The instruction at or near `position`.
pub fn inst_at(input: &Analysed, position: Position) -> Inst {
    let is_inst = |at: &Position| {
        !matches!(input.program.op(*at).kind, crate::ir::program::OpKind::Entry | crate::ir::program::OpKind::Exit)
    };
    let near =
        position.until(input.program.end()).iter().chain(Position::FIRST.until(position).iter().rev()).find(is_inst);
    input.program.op(near.unwrap_or(position)).inst
}
