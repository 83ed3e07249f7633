//! Keeps the results that are written in all lanes out of the registers of waiting lanes, by making them live early.
//!
//! A variable that is live from the function's entry to such a write interferes with all that is live wherever lanes are
//! switched off on the way. If it also stays in one place, no waiting lane has anything in its registers. The other
//! variables then need no protection, and may move and spill under the mask.
//!
//! That suits a rare `v_writelane` deep inside a divergent loop, as LLVM's atomic optimizer writes one. The other policies
//! would keep all that waiting lanes need alive through the whole loop.

use crate::analysis::layout::Layout;
use crate::collections::bits::ones;
use crate::ir::program::{Change, Mobility, Op, OpKind, Program, Ref, RefFlags, Source, Var};
use gpu_flow::Block;

/// The most registers that are kept apart.
const MOST_REGISTERS: usize = 4;

/// The variables of `program` that are written in all lanes, if there are some and they can be kept apart.
pub fn candidates(program: &Program, layout: &Layout) -> Option<Vec<Var>> {
    let mut vars = Vec::new();
    let writes = program.refs.iter().filter(|r| r.flags.has(RefFlags::ALL_LANES) && r.writes != 0);
    for r in writes.filter(|r| !program.vars[r.var].whole_wave) {
        if !vars.contains(&r.var) {
            vars.push(r.var);
            let registers: usize = vars.iter().map(|&var| usize::from(program.vars[var].width)).sum();
            (registers <= MOST_REGISTERS && program.vars[r.var].source != Source::Fixed).then_some(())?;
        }
    }
    // If a loop led back to the entry, the variables would not be live where lanes leave that loop.
    Some(vars).filter(|vars| !vars.is_empty() && layout.graph.predecessors(Block::ENTRY).is_empty())
}

/// Declares `vars` at the entry of `program`, makes each write of them a modification, and holds them in place. `spare` is
/// room to work in.
pub fn lengthen(program: &mut Program, spare: &mut Program, layout: &Layout, vars: &[Var]) {
    // This also stops coalescing, which would put a copy that waiting lanes hold into the same register.
    vars.iter().for_each(|&var| program.vars[var].mobility = Mobility::Stationary);
    for position in program.all_positions().iter() {
        for index in program.ref_indices(position.until(position + 1)) {
            if program.refs[index].writes != 0 && vars.contains(&program.refs[index].var) {
                program.keep(position, index, !0);
            }
        }
    }
    let first = program.ends(Block::ENTRY).entry + 1;
    let next = program.op(first);
    let op = Op::new(OpKind::Declare, next.gap.expand().unwrap_or(next.inst), next.gap);
    let units = vars.iter().flat_map(|&var| ones(program.vars[var].all()).map(move |unit| (var, unit)));
    let declare = |(var, unit)| (first, Change::Insert(op, Ref::inserted(var, (unit, unit + 1), 0, 1 << unit)));
    let declarations: Vec<_> = units.map(declare).collect();
    spare.splice(program, layout.order.blocks(), &declarations);
    std::mem::swap(program, spare);
}
