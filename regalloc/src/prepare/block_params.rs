//! Replaces block parameters by moves, as method I of Sreedhar et al. (SAS 1999) does.
//!
//! Each parameter gets a *carrier*, a new variable that lives only on the edges into its block. Every predecessor
//! moves its argument to the carrier, and the block moves the carrier to the parameter. Since no carrier is an
//! argument or is live on another edge, the moves can run one after another, and no edge needs to be split.
//! [Coalescing](super::coalescing) then removes most of them.
//!
//! A move stands at the nearest open gap. If the argument is written after that gap, or the parameter is named before
//! it, the move is put on the very edge, with no gap. Coalescing must remove such a move.

use crate::analysis::edges::Edges;
use crate::analysis::layout::Layout;
use crate::collections::bits::span;
use crate::error::Error;
use crate::ir::ids::{Position, Positions};
use crate::ir::program::{Change, Mobility, Op, OpKind, Program, Ref, Var, VarData};
use gpu_flow::Block;

/// A parameter that some edge leaves undefined.
#[derive(Clone, Debug)]
pub struct PartialParam {
    pub block: Block,
    pub var: Var,
    pub carrier: Var,
    /// The predecessors that define it, each with the variable that it passes.
    pub args: Vec<(Block, Var)>,
}

/// Writes `program` with the moves for its `edges` to `output`. Returns the parameters that some edge leaves
/// undefined, with those of one block together.
pub fn lower(
    program: &mut Program,
    layout: &Layout,
    edges: &Edges,
    output: &mut Program,
) -> Result<Vec<PartialParam>, Error> {
    let (mut insertions, mut partial) = (Vec::new(), Vec::new());
    let at_edges = EdgeOperands::of(program, layout);
    for param in &edges.params {
        let args = &edges.args[param.args.clone()];
        let sources = || args.iter().filter_map(|arg| Some((arg.from, arg.source?.0)));
        for (block, var) in sources().chain([(param.block, param.var)]) {
            if program.vars[var].whole_wave {
                let cause = "its block passes or receives a value that is written in whole-wave mode; pass a copy";
                return Err(Error::invalid(program.op(program.ends(block).entry).inst, cause));
            }
            // An edit moves whole registers, so a piece that is passed takes one for itself.
            program.vars[var].piece = None;
        }
        let data = program.vars[param.var];
        let may_spill = sources().all(|(_, var)| program.vars[var].mobility == Mobility::Free);
        let mobility = if may_spill && data.mobility == Mobility::Free { Mobility::Free } else { Mobility::NoSpill };
        let carrier = program.vars.push(VarData { written: data.all(), mobility, pin: None, hint: None, ..data });
        program.vars[param.var].written = data.all();

        let transfer = |to: Var, (from, first): (Var, u8)| {
            let units = (first, first + data.width);
            [Ref::inserted(to, (0, data.width), 0, data.all()), Ref::inserted(from, units, span(units.0, units.1), 0)]
        };
        let head = program.head(param.block);
        // A stationary value cannot be moved to its home, so the predecessors must write it there.
        let can_move = head != program.positions(param.block)
            && data.mobility != Mobility::Stationary
            && !at_edges.is_named_in_head(param.block, param.var);
        let stage = if can_move { Stage::Receive } else { Stage::ReceiveOnEdge };
        insertions.push((param.block, stage, transfer(param.var, (carrier, 0)).map(Some)));
        for arg in args {
            let Some(source) = arg.source else {
                let units = (0..data.width).map(|unit| Ref::inserted(carrier, (unit, unit + 1), 0, 1 << unit));
                insertions.extend(units.map(|r| (arg.from, Stage::Declare, [Some(r), None])));
                continue;
            };
            let can_move = program.head(arg.from) != program.positions(arg.from)
                && !at_edges.is_written_in_tail(arg.from, source.0);
            let stage = if can_move { Stage::Pass } else { Stage::PassOnEdge };
            insertions.push((arg.from, stage, transfer(carrier, source).map(Some)));
        }
        if args.iter().any(|arg| arg.source.is_none()) {
            partial.push(PartialParam { block: param.block, var: param.var, carrier, args: sources().collect() });
        }
    }
    insertions.sort_by_key(|&(block, stage, _)| (layout.order.position(block), stage));
    let mut changes = Vec::with_capacity(2 * insertions.len());
    for of_block in insertions.chunk_by(|a, b| a.0 == b.0) {
        let (head, tail) = (program.head(of_block[0].0), program.tail(of_block[0].0));
        for &(_, stage, refs) in of_block {
            let (position, op) = stage.place(program, head, tail);
            if let [Some(result), Some(source)] = refs {
                changes.extend([(position, Change::Reference(result)), (position, Change::Insert(op, source))]);
            } else {
                changes.extend(refs[0].map(|r| (position, Change::Insert(op, r))));
            }
        }
    }
    output.splice(program, layout.order.blocks(), &changes);
    Ok(partial)
}

/// What an inserted op does. Those of one block run in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    ReceiveOnEdge,
    Receive,
    Pass,
    /// Declares a carrier undefined. It follows the moves, so that it is not live while they write other carriers.
    Declare,
    PassOnEdge,
}

impl Stage {
    /// The position before which the op goes, in a block with the first zone `head` and the last zone `tail`.
    fn place(self, program: &Program, head: Positions, tail: Positions) -> (Position, Op) {
        let position = match self {
            Self::ReceiveOnEdge => head.start + 1,
            Self::Receive => head.end,
            Self::Pass | Self::Declare => tail.start.max(head.start + 1),
            Self::PassOnEdge => tail.end - 1,
        };
        let next = program.op(position);
        let gap = if matches!(self, Self::ReceiveOnEdge | Self::PassOnEdge) { None } else { next.gap.expand() };
        let kind = if self == Self::Declare { OpKind::Declare } else { OpKind::Move };
        (position, Op::new(kind, next.gap.expand().unwrap_or(next.inst), gap.into()))
    }
}

/// The variables that each block names before its first gap, and those that it writes after its last. Both are few.
struct EdgeOperands {
    in_head: Vec<(Block, Var)>,
    in_tail: Vec<(Block, Var)>,
}

impl EdgeOperands {
    fn of(program: &Program, layout: &Layout) -> Self {
        let (mut in_head, mut in_tail) = (Vec::new(), Vec::new());
        for block in layout.blocks() {
            in_head.extend(program.refs_in(program.head(block)).iter().map(|r| (block, r.var)));
            in_tail
                .extend(program.refs_in(program.tail(block)).iter().filter(|r| r.writes != 0).map(|r| (block, r.var)));
        }
        in_head.sort_unstable();
        in_tail.sort_unstable();
        Self { in_head, in_tail }
    }

    fn is_named_in_head(&self, block: Block, var: Var) -> bool {
        self.in_head.binary_search(&(block, var)).is_ok()
    }

    fn is_written_in_tail(&self, block: Block, var: Var) -> bool {
        self.in_tail.binary_search(&(block, var)).is_ok()
    }
}
