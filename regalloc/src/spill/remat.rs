//! Finds the units that can be rematerialised instead of reloaded: those that one constant alone writes.

use crate::collections::bits::{ones, span};
use crate::ir::ids::{Position, UnitId};
use crate::ir::program::{OpKind, Program};
use gpu_flow::EntityRef;

/// A constant of more registers than this is spilled like any value.
pub const WIDEST: u8 = 4;

/// For each unit, the position of the constant that makes it.
pub fn find(program: &Program, first_units: &[UnitId], units: usize) -> Vec<Option<Position>> {
    let (mut remat_defs, mut written) = (vec![None; units], vec![false; units]);
    let mut used_in_parts = vec![false; program.vars.len()];
    for r in &program.refs {
        let all = program.vars[r.var].all();
        used_in_parts[r.var.index()] |=
            [r.reads, r.writes, span(r.lo, r.hi)].iter().any(|&units| units != 0 && units != all);
    }
    for (op, position) in program
        .ops
        .iter()
        .zip(program.all_positions().iter())
        .filter(|(op, _)| !matches!(op.kind, OpKind::Undefined | OpKind::Declare))
    {
        for r in program.refs_at(position) {
            // A wide constant is repeated whole, so its units must be in and out of registers together.
            let is_whole = !used_in_parts[r.var.index()] && r.writes & !span(0, WIDEST) == 0;
            let repeatable = op.kind == OpKind::Constant && r.reads == 0 && (r.writes.is_power_of_two() || is_whole);
            for unit in ones(r.writes).map(|unit| first_units[r.var.index()].plus(unit).index()) {
                let first = !std::mem::replace(&mut written[unit], true);
                remat_defs[unit] = (first && repeatable).then_some(position);
            }
        }
    }
    remat_defs
}
