//! Keeps writes that a reader would have to wait for out of [marked](crate::function::Marking) registers.
//!
//! A unit is *exposed* if a write of it would need a wait, were its register marked. A mark lasts, so the registers
//! fall into marked ones, *clean* ones that hold exposed units and that nothing marks, and those not yet used.
//!
//! - An exposed variable that marks nothing goes into a clean register, which any number of such can use in turn.
//! - An exposed variable that marks its register is spared its wait only in one that was not marked before. It gets
//!   such a register as long as plenty are left.
//! - Any other variable goes into a marked register, and none that marks goes into a clean one.

use crate::analysis::layout::Layout;
use crate::collections::bits::{Bits, Units};
use crate::collections::table::refill;
use crate::function::MarkRole;
use crate::ir::ids::Position;
use crate::ir::program::{OpKind, Program, Var};
use gpu_flow::EntityRef;

/// This many unmarked homes are kept from the variables that would use one up.
const RESERVE: u32 = 16;

/// What the caller has said about the marks of one group.
#[derive(Debug)]
pub struct MarkRequest {
    pub marks_pairs: bool,
    /// The role of each instruction.
    pub roles: Vec<MarkRole>,
}

/// What the ops of each [role](MarkRole) do with one variable. An op in a loop counts as running all through its
/// outermost loop.
#[derive(Clone, Copy, Debug)]
struct Usage {
    read_by_marker: Units,
    read_by_waiter: Units,
    written_by_marker: Units,
    written_by_waiter: Units,
    first_mark: Position,
    last_write: Position,
}

impl Usage {
    const NONE: Self = Self {
        read_by_marker: 0,
        read_by_waiter: 0,
        written_by_marker: 0,
        written_by_waiter: 0,
        first_mark: Position::NEVER,
        last_write: Position::FIRST,
    };

    /// The exposed units, but for those that the variable's own reads have marked before they are written.
    fn gaining(&self) -> Units {
        let exposed = (self.written_by_waiter & (self.read_by_waiter | self.read_by_marker))
            | (self.written_by_marker & self.read_by_marker);
        if self.first_mark < self.last_write { exposed & !self.read_by_marker } else { exposed }
    }
}

/// The [`Usage`] of each variable. It is empty if the group's registers are never marked.
#[derive(Debug, Default)]
pub struct MarkUsage {
    vars: Vec<Usage>,
    marks_pairs: bool,
}

impl MarkUsage {
    pub fn compute(&mut self, program: &Program, layout: &Layout, request: Option<&MarkRequest>) {
        let Some(request) = request else { return self.vars.clear() };
        self.marks_pairs = request.marks_pairs;
        refill(&mut self.vars, program.vars.len(), Usage::NONE);
        for block in layout.blocks() {
            let around = layout
                .loops
                .outermost(block)
                .map(|id| (program.ends(layout.loops.header(id)).entry, program.ends(layout.last_block(id)).exit));
            for position in program.positions(block).iter() {
                let (op, (earliest, latest)) = (program.op(position), around.unwrap_or((position, position)));
                let role = match op.kind {
                    OpKind::Entry | OpKind::Exit | OpKind::Declare | OpKind::Undefined | OpKind::KeepAlive => continue,
                    OpKind::Store | OpKind::Load => MarkRole::Marks,
                    OpKind::Move => MarkRole::Waits,
                    OpKind::Plain | OpKind::Copy | OpKind::Constant | OpKind::Remat => request.roles[op.inst.index()],
                };
                for r in program.refs_at(position).iter().filter(|_| role != MarkRole::Exempt) {
                    let usage = &mut self.vars[r.var.index()];
                    if role == MarkRole::Marks {
                        usage.read_by_marker |= r.reads;
                        usage.written_by_marker |= r.writes;
                        usage.first_mark = usage.first_mark.min(if r.reads != 0 { earliest } else { Position::NEVER });
                    } else {
                        usage.read_by_waiter |= r.reads;
                        usage.written_by_waiter |= r.writes;
                    }
                    usage.last_write = if r.writes != 0 { latest } else { usage.last_write };
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.vars.is_empty()
    }
}

/// What the variables that have homes so far do to the registers.
pub struct Marks<'a, const W: usize> {
    usage: &'a MarkUsage,
    /// The registers that some variable marks.
    marked: Bits<W>,
    /// The other registers, as far as marking them would make an exposed write wait.
    clean: Bits<W>,
}

impl<'a, const W: usize> Marks<'a, W> {
    pub fn new(usage: &'a MarkUsage) -> Self {
        Self { usage, marked: Bits::EMPTY, clean: Bits::EMPTY }
    }

    /// Those of the `free` homes that need the fewest waits, for `var` with the units `all`.
    #[inline]
    pub fn best(&self, var: Var, all: Units, free: Bits<W>) -> Bits<W> {
        let Some(usage) = self.usage.vars.get(var.index()) else { return free };
        let (gaining, marking) = (usage.gaining(), usage.read_by_marker);
        if gaining != 0 && marking == 0 {
            return free
                .avoiding(self.marked.blocked_bases(gaining))
                .preferring((self.marked | self.clean).blocked_bases(all));
        }
        let mut free = free.avoiding(self.clean.blocked_bases(marking));
        if gaining != 0 {
            let unmarked = free - self.marked.blocked_bases(gaining);
            free = if unmarked.count() > RESERVE { unmarked } else { free };
        }
        free.preferring(self.marked.blocked_bases(all))
    }

    #[inline]
    pub fn assign(&mut self, var: Var, home: u16) {
        let Some(usage) = self.usage.vars.get(var.index()) else { return };
        let registers = |units: Units| {
            const EVEN: u64 = u64::MAX / 3;
            let own = Bits::<W>::placed(units, home);
            if self.usage.marks_pairs { Bits(own.0.map(|word| ((word | word >> 1) & EVEN) * 3)) } else { own }
        };
        let marked = self.marked | registers(usage.read_by_marker);
        (self.marked, self.clean) = (marked, (self.clean | registers(usage.gaining())) - marked);
    }
}
