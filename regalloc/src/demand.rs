//! Register demand along the code, and what is live where it peaks.
//!
//! This is what the allocator sees before it spills, the values of waiting lanes included.
//!
//! ```
//! # fn peak(function: &impl gpu_regalloc::Function, files: &gpu_regalloc::Files) -> Result<(), gpu_regalloc::Error> {
//! for (group, demand) in files.target.registers.groups.iter().zip(gpu_regalloc::demand::of(function, files)?) {
//!     if let Some(inst) = demand.peak {
//!         println!("{} registers peak at {inst}, with {:?}", group.name, demand.live);
//!     }
//! }
//! # Ok(()) }
//! ```

use crate::analysis::analysed::Analysed;
use crate::function::Subject;
use crate::ir::ids::Position;
use crate::ir::program::{OpKind, Source, VarData};
use crate::ir::space::Space;
use crate::{Allocator, Error, Files, Function};
use gpu_flow::{EntityRef, Inst};

/// The demand on one register group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Demand {
    /// For each instruction, the registers that are live before it or after it, whichever is more.
    /// [Pieces](crate::function::Shape::Piece) count as if they were packed without gaps.
    pub registers: Vec<u32>,
    /// An instruction with the highest demand, unless nothing is ever live.
    pub peak: Option<Inst>,
    /// What is live there, the largest first.
    pub live: Vec<Live>,
}

/// A value or a fixed register that is live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Live {
    /// Which one. A value's `first` is its lowest live register.
    pub subject: Subject,
    /// How much of it is live, counted as the group's `register_bytes` are.
    pub bytes: u32,
}

/// The demand of `function` on each register group of the target of `files`, in the order of the groups.
pub fn of(function: &impl Function, files: &Files) -> Result<Vec<Demand>, Error> {
    let mut allocator = Allocator::new();
    let groups = allocator.analyse(function, files)?;
    Ok(groups.iter().map(|group| measure(&group.space, &group.input, function.num_insts())).collect())
}

fn bytes(space: &Space, data: &VarData, units: u64) -> u32 {
    units.count_ones() * u32::from(data.piece.map_or(space.group.register_bytes, |it| it.len * space.group.piece_bytes))
}

fn measure(space: &Space, group: &Analysed, insts: usize) -> Demand {
    let Analysed { program, ranges, .. } = group;
    let mut changes = vec![0_i64; program.ops.len() + 1];
    for (var, data) in program.vars.iter() {
        for segment in ranges.segments(var) {
            let bytes = i64::from(bytes(space, data, segment.units));
            changes[segment.start.index()] += bytes;
            changes[segment.end.index()] -= bytes;
        }
    }

    // For each instruction, its bytes and the position at which they are live. An instruction that has no
    // op in this group takes what the op before it left.
    let mut found = vec![(0, Position::FIRST); insts];
    let (mut live, mut left, mut next) = (0, (0, Position::FIRST), 0);
    for ((op, change), position) in program.ops.iter().zip(changes).zip(program.all_positions().iter()) {
        live += change;
        let inst = op.inst.index();
        if op.kind != OpKind::Entry && next < inst {
            found[next..inst].fill(left);
        }
        next = match op.kind {
            OpKind::Entry => inst,
            OpKind::Exit | OpKind::Declare => next.max(inst),
            _ => {
                found[inst] = left.max((live as u32, position));
                inst + 1
            }
        };
        let unread = program.refs_at(position).iter().map(|r| bytes(space, &program.vars[r.var], r.writes & !r.after));
        left = ((live as u32).saturating_sub(unread.sum()), position);
    }

    let peak = found.iter().enumerate().rev().max_by_key(|(_, (bytes, _))| bytes).filter(|(_, (bytes, _))| *bytes > 0);
    Demand {
        registers: found.iter().map(|(bytes, _)| bytes.div_ceil(space.group.register_bytes.into())).collect(),
        peak: peak.map(|(inst, _)| Inst::new(inst)),
        live: peak.map_or(Vec::new(), |(_, &(_, position))| live_at(space, group, position)),
    }
}

fn live_at(space: &Space, Analysed { program, ranges, .. }: &Analysed, position: Position) -> Vec<Live> {
    let live = program.vars.iter().filter_map(|(var, data)| {
        let here = ranges.segments(var).filter(|segment| (segment.start..segment.end).contains(&position));
        let units = here.map(|segment| segment.units).reduce(|all, units| all | units)?;
        let subject = match data.source {
            Source::Value(value) => Subject::Value { value, first: units.trailing_zeros() as u8 },
            _ => Subject::Fixed(space.reg(data.pin?)),
        };
        Some(Live { subject, bytes: bytes(space, data, units) })
    });
    let mut live: Vec<_> = live.collect();
    live.sort_by_key(|live| std::cmp::Reverse(live.bytes));
    live
}
