//! Gives registers of their own to the values that are written in whole-wave mode.
//!
//! Such a write reaches lanes that are switched off, in which any other value may be waiting. So the
//! registers leave the allocatable set for the whole function, and the values leave the program.

use crate::analysis::analysed::Analysed;
use crate::analysis::layout::Layout;
use crate::assign::matrix::Matrix;
use crate::collections::bits::{Bits, WideBits, span};
use crate::emit::Emitter;
use crate::ir::ids::Position;
use crate::ir::program::{OpKind, Source, Var};
use crate::ir::space::Space;
use gpu_flow::EntityRef;

struct Taken {
    base: u16,
    width: u8,
    /// Only values that live inside one block take turns in a register: there no lane waits in between.
    free_from: Position,
}

/// Takes the whole-wave values out of `input`, and their registers out of `space`. Returns those registers, or the
/// value that found none.
pub fn set_aside(
    input: &mut Analysed,
    layout: &Layout,
    space: &mut Space,
    emitter: &mut Emitter,
) -> Result<WideBits, Var> {
    let Analysed { program, liveness, ranges } = input;
    let mut vars: Vec<Var> = program
        .vars
        .iter()
        .filter(|(_, data)| data.whole_wave && data.source != Source::Fixed)
        .map(|(var, _)| var)
        .collect();
    vars.sort_by_key(|&var| (program.vars[var].pin.is_none(), ranges.of(var).start));
    let allocatable = space.allocatable;
    let mut free = space.allocatable - program.pinned(|data| !data.whole_wave || data.source == Source::Fixed);
    let mut buffer = Vec::new();
    let mut clobbers = Matrix::new(&mut buffer, program.ops.len());
    clobbers.take_clobbers(program);
    let (mut taken, mut bases): (Vec<Taken>, _) = (Vec::new(), vec![None; program.vars.len()]);
    for &var in &vars {
        let (data, range) = (&program.vars[var], ranges.of(var));
        let mut allowed = space.starts(WideBits::ALL, range.area, data.width) & Bits::aligned(data.align, 0);
        allowed &= data.pin.map_or(allowed, Bits::single);
        // A callee keeps the inactive lanes of every register, so a call matters only while the value is live.
        for segment in ranges.segments(var) {
            allowed = allowed - clobbers.taken(segment.start, segment.end).blocked_bases(data.all());
        }
        let (start, end) = if liveness.first_unit(var).is_some() {
            (Position::FIRST, Position::NEVER)
        } else {
            (range.start, range.end.max(Position::FIRST + 1))
        };
        let shared = taken
            .iter_mut()
            .find(|old| old.width == data.width && old.free_from <= start && allowed.contains(old.base));
        let base = if let Some(shared) = shared {
            shared.free_from = end;
            shared.base
        } else {
            let base = (allowed & space.starts(free, range.area, data.width)).first().ok_or(var)?;
            let registers = Bits::placed(span(0, data.width), base);
            (free, space.allocatable) = (free - registers, space.allocatable - registers);
            taken.push(Taken { base, width: data.width, free_from: end });
            emitter.whole_wave(space, base, data.width);
            base
        };
        bases[var.index()] = Some(base);
    }
    vars.iter().for_each(|&var| program.vars[var].pin = None);
    let data = program.vars.clone();
    program.shrink(layout.order.blocks(), |_, op, refs| {
        let mut kept = 0;
        for index in 0..refs.len() {
            let r = refs[index];
            if let Some(base) = bases[r.var.index()] {
                emitter.resolve(space, &data[r.var], &r, base + u16::from(r.lo));
                op.kind = OpKind::Plain;
            } else {
                refs[kept] = r;
                kept += 1;
            }
        }
        Some(kept)
    });
    Ok(allocatable - space.allocatable)
}
