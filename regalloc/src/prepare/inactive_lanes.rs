//! Holds still the values whose switched-off lanes are read.
//!
//! A move or a reload inside a divergent region carries the active lanes only. That loses something
//! only if an instruction there reads other lanes, and those lanes were written outside the region.

use crate::analysis::layout::Layout;
use crate::ir::program::{Mobility, Program, RefFlags};
use gpu_flow::EntityRef;

pub fn hold_exposed_values(program: &mut Program, layout: &Layout) {
    let mut writes = vec![0_u32; program.vars.len()];
    program.refs.iter().filter(|r| r.writes != 0).for_each(|r| writes[r.var.index()] += 1);
    let (mut seen, mut region) = (vec![u32::MAX; layout.order.len()], Vec::new());
    let mut exposed = Vec::new();
    for (&(from, at), stamp) in layout.parks.iter().zip(0..) {
        layout.region(&[from], at, (&mut seen, stamp), &mut region);
        let refs = || region.iter().flat_map(|&block| program.refs_in(program.positions(block)));
        if !refs().any(|r| r.flags.has(RefFlags::CROSS_LANE)) {
            continue;
        }
        refs().filter(|r| r.writes != 0).for_each(|r| writes[r.var.index()] -= 1);
        exposed
            .extend(refs().filter(|r| r.flags.has(RefFlags::CROSS_LANE) && writes[r.var.index()] > 0).map(|r| r.var));
        refs().filter(|r| r.writes != 0).for_each(|r| writes[r.var.index()] += 1);
    }
    for var in exposed {
        program.vars[var].mobility = Mobility::Stationary;
    }
}
