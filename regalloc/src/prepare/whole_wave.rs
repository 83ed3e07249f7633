//! Gives registers of their own to the values that are written in whole-wave mode.
//!
//! Such a write reaches lanes that are switched off, in which any other value may be waiting. So the
//! registers leave the allocatable set for the whole function, and the values leave the program.

use crate::analysis::analysed::Analysed;
use crate::analysis::layout::Layout;
use crate::collections::bits::{Bits, WideBits, span};
use crate::emit::Emitter;
use crate::ir::program::{OpKind, Program, Source, Var};
use crate::ir::space::Space;
use gpu_flow::EntityRef;

struct Taken {
    base: u16,
    width: u8,
    /// Only values that live inside one block take turns in a register: there no lane waits in between.
    free_from: u32,
}

/// Takes the whole-wave values out of `input`. Returns the value that found no register, if there is one.
pub fn set_aside(input: &mut Analysed, layout: &Layout, space: &mut Space, emitter: &mut Emitter) -> Result<(), Var> {
    let Analysed { program, liveness, ranges } = input;
    let mut vars: Vec<Var> = program
        .vars
        .iter()
        .filter(|(_, data)| data.whole_wave && data.source != Source::Fixed)
        .map(|(var, _)| var)
        .collect();
    vars.sort_by_key(|&var| (program.vars[var].pin.is_none(), ranges.of(var).start));
    let mut free = space.allocatable
        - untouchable(program, |var| !program.vars[var].whole_wave || program.vars[var].source == Source::Fixed);
    let (mut taken, mut bases): (Vec<Taken>, _) = (Vec::new(), vec![None; program.vars.len()]);
    for &var in &vars {
        let (data, range) = (&program.vars[var], ranges.of(var));
        let mut allowed = space.starts(Bits([!0; 16]), range.area, data.width) & Bits::aligned(data.align, 0);
        allowed &= data.pin.map_or(allowed, |pin| Bits::range(pin, pin + 1));
        let (start, end) =
            if liveness.first_bit(var).is_some() { (0, u32::MAX) } else { (range.start, range.end.max(1)) };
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
    program.shrink(&layout.order, |_, op, refs| {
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
    Ok(())
}

/// The registers that a call clobbers, or that one of the chosen variables is pinned to.
pub fn untouchable(program: &Program, chosen: impl Fn(Var) -> bool) -> WideBits {
    let mut registers = program.clobbers.iter().fold(WideBits::EMPTY, |all, &set| all | set);
    for (var, data) in program.vars.iter() {
        if let Some(pin) = data.pin.filter(|_| chosen(var)) {
            registers.insert_units(data.all(), pin);
        }
    }
    registers
}
