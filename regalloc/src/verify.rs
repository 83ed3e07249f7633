//! What each phase promises to the next. Builds with debug assertions check these at the end of every phase.
//!
//! A failure is a bug in the allocator, never in its input. The [checker](crate::check) judges the result apart from
//! all this; these checks only say which phase went wrong.

use crate::analysis::analysed::Analysed;
use crate::analysis::layout::Layout;
use crate::collections::bits::{Bits, WideBits, ones, span};
use crate::ir::program::{OpKind, Program, Source};
use crate::ir::space::Space;
use crate::output::Allocation;
use gpu_flow::{Block, EntityRef};

/// The broken promise, if there is one.
pub type Verified = Result<(), String>;

fn require(holds: bool, promise: impl FnOnce() -> String) -> Verified {
    if holds { Ok(()) } else { Err(promise()) }
}

/// Each block runs from its `Entry` to its `Exit`, and each op names a variable once, within its width.
pub fn well_formed(program: &Program, layout: &Layout) -> Verified {
    for block in layout.blocks() {
        let ends = program.ends(block);
        let kinds = [ends.entry, ends.exit].map(|position| program.op(position).kind);
        require(kinds == [OpKind::Entry, OpKind::Exit], || format!("{block} lacks its entry or its exit"))?;
    }
    let mut named_at = vec![None; program.vars.len()];
    for position in program.all_positions().iter() {
        for r in program.refs_at(position) {
            let is_inside =
                r.lo < r.hi && r.hi <= program.vars[r.var].width && (r.reads | r.writes) & !span(r.lo, r.hi) == 0;
            require(is_inside, || format!("the op at {position} reaches outside {}", r.var))?;
            let is_first = named_at[r.var.index()].replace(position) != Some(position);
            require(is_first, || format!("the op at {position} names {} twice", r.var))?;
        }
    }
    Ok(())
}

/// The program is strict: only fixed registers are live at the entry, since every other read follows a write.
pub fn prepared(input: &Analysed, layout: &Layout) -> Verified {
    well_formed(&input.program, layout)?;
    // If a loop leads back to the entry, there is no earlier place to declare what that loop carries round.
    if !layout.graph.predecessors(Block::ENTRY).is_empty() {
        return Ok(());
    }
    input.liveness.vars_into(Block::ENTRY).try_for_each(|(var, _)| {
        require(input.program.vars[var].source == Source::Fixed, || format!("{var} may be read before it is written"))
    })
}

/// The spilled program never has more than `capacity` units in registers.
pub fn spilled(input: &Analysed, layout: &Layout, capacity: u32) -> Verified {
    well_formed(&input.program, layout)?;
    let peak = input.ranges.demand;
    require(peak.units <= capacity, || {
        format!("{} units are live at {}, with room for {capacity}", peak.units, peak.position)
    })
}

/// Every home is usable and meets its pin, and no two variables have a register at once.
pub fn assigned(input: &Analysed, space: &Space, usable: WideBits, homes: &[Option<u16>]) -> Verified {
    let mut stays = Vec::new();
    for (var, data) in input.program.vars.iter() {
        let Some(home) = homes[var.index()] else { continue };
        let is_allowed = (Bits::placed(data.all(), home) - usable).is_empty() && data.pin.is_none_or(|pin| pin == home);
        require(is_allowed, || format!("{var} may not be at {}", space.name(home)))?;
        for segment in input.ranges.segments(var) {
            stays.extend(ones(segment.units).map(|unit| (home + u16::from(unit), segment.start, segment.end, var)));
        }
    }
    stays.sort_unstable();
    stays.array_windows().try_for_each(|&[(reg, _, end, var), (next_reg, start, _, other)]| {
        let is_apart = reg != next_reg || var == other || end <= start;
        require(is_apart, || format!("{var} and {other} are both in {} at {start}", space.name(reg)))
    })
}

/// The lists of the result are in the order that their documentation promises.
pub fn finished(allocation: &Allocation) -> Verified {
    let is_ordered = allocation.edits.is_sorted_by_key(|edit| edit.0)
        && allocation.whole_wave_edits.is_sorted()
        && allocation.removed.is_sorted()
        && allocation.live_in.is_sorted_by_key(|live| live.0);
    require(is_ordered, || "a list of the allocation is out of order".into())
}
