//! Turns each instruction's waits into marks.
//!
//! An instruction has room for one distance or one token, and for a few pairs of them. A wait that does not fit goes
//! on the instruction before, if that has room, and else on a `sync`. Either way one issue slot is lost.

use gpu_flow::{ControlFlow, EntityRef, Inst};

use super::program::{ChainLink, Op, Program, Waits};
use crate::{Distance, Execution, Line, Marking, Marks, NewInst, Origin, Pipes, TokenMark, Tokens, Until};

/// The lines of `program`, which is the copy of `function`.
pub(super) fn fold(program: &Program, function: &impl ControlFlow) -> Marking {
    let mut lines = Vec::with_capacity(program.ops.len() + program.ops.len() / 8 + 8);
    let mut block_ends = Vec::with_capacity(program.block_ends.len());
    for block in function.blocks() {
        // The instructions that the program leaves out because they become no code.
        let skipped = |insts: std::ops::Range<usize>| {
            insts.map(|inst| Line { inst: Origin::Original(Inst::new(inst)), marks: Marks::default() })
        };
        let mut insts = function.block_insts(block).indices();
        let (mut previous, mut chain_token) = (None, None);
        for op in &program.ops[program.ops_of(block)] {
            if let Origin::Original(inst) = op.origin {
                if insts.start < inst.index() {
                    lines.extend(skipped(insts.start..inst.index()));
                }
                insts.start = inst.index() + 1;
            }
            let marks = match op.link {
                ChainLink::Alone
                    if matches!(op.execution, Execution::InOrder(_))
                        && op.waits.finished | op.waits.sources_read == 0 =>
                {
                    Marks { distance: op.waits.distance, ..Marks::default() }
                }
                ChainLink::Alone => place(op, op.waits.token, previous, &mut lines),
                ChainLink::First => {
                    chain_token = op.waits.token;
                    Marks { atomic: true, ..place(op, None, previous, &mut lines) }
                }
                ChainLink::Middle => Marks { atomic: true, ..Marks::default() },
                ChainLink::Last => Marks { token: chain_token.map(TokenMark::Set), ..Marks::default() },
            };
            previous = Some((op, lines.len()));
            lines.push(Line { inst: op.origin, marks });
        }
        lines.extend(skipped(insts));
        block_ends.push(lines.len() as u32);
    }
    Marking { lines, block_ends, links: Vec::new() }
}

/// Returns the marks of `op`, which sets `token`. Its other waits go on `previous` or on new lines.
fn place(op: &Op, token: Option<u8>, previous: Option<(&Op, usize)>, lines: &mut Vec<Line>) -> Marks {
    let mut waits = op.waits;
    let mut marks = Marks { token: token.map(TokenMark::Set), ..Marks::default() };
    if op.execution != Execution::Uncounted
        && let Some(both) = combine(op, Marks { distance: waits.distance, ..marks })
    {
        (marks, waits.distance) = (both, None);
    }
    take_token_wait(op, &mut marks, &mut waits);
    if let Some((previous, line)) = previous.filter(|(previous, _)| previous.source_pipe.is_some())
        && (waits.finished | waits.sources_read).is_power_of_two()
    {
        take_token_wait(previous, &mut lines[line].marks, &mut waits);
    }
    if waits.follows_drain && waits.finished | waits.sources_read != 0 {
        // The drain must be on the very next instruction, which is now a `sync`.
        (waits.distance, marks.distance) = (Some(Distance::DRAIN), marks.distance.filter(|_| op.drains));
        take_token_wait(op, &mut marks, &mut waits);
    }
    add_syncs(waits, lines);
    marks
}

/// `marks` in a form that `op` can carry, if there is one.
#[inline]
fn combine(op: &Op, marks: Marks) -> Option<Marks> {
    let distance = marks.distance.map(|distance| match distance.pipes {
        Pipes::One(pipe) if marks.token.is_some() && op.source_pipe == Some(pipe) => {
            Distance { pipes: Pipes::Implied, ..distance }
        }
        _ => distance,
    });
    Some(Marks { distance, ..marks }).filter(|&marks| op.execution.can_carry(marks))
}

/// Moves one token of `waits` to `marks`, which are those of `op`, if they have room.
#[inline]
fn take_token_wait(op: &Op, marks: &mut Marks, waits: &mut Waits) {
    if marks.token.is_some() || !matches!(op.execution, Execution::InOrder(_)) {
        return;
    }
    let mut rest = *waits;
    if let Some(token) = pop_token(&mut rest)
        && let Some(both) = combine(op, Marks { token: Some(token), ..*marks })
    {
        (*marks, *waits) = (both, rest);
    }
}

#[inline]
fn pop_token(waits: &mut Waits) -> Option<TokenMark> {
    let (tokens, until) = match waits.finished {
        0 => (&mut waits.sources_read, Until::SourcesRead),
        _ => (&mut waits.finished, Until::Finished),
    };
    let token = Tokens(*tokens).iter().next()?;
    *tokens &= !(1 << token);
    Some(TokenMark::Wait(token, until))
}

/// Adds as few `sync`s as can carry `waits`. The first has the distance.
#[inline]
fn add_syncs(mut waits: Waits, lines: &mut Vec<Line>) {
    loop {
        let (finished, sources_read) = (waits.finished.count_ones(), waits.sources_read.count_ones());
        let sync = match finished + sources_read + u32::from(waits.distance.is_some()) {
            0 => return,
            1 => NewInst::Sync,
            _ if finished >= sources_read => {
                NewInst::SyncAll(Tokens(std::mem::take(&mut waits.finished)), Until::Finished)
            }
            _ => NewInst::SyncAll(Tokens(std::mem::take(&mut waits.sources_read)), Until::SourcesRead),
        };
        let distance = waits.distance.take();
        let token = if distance.is_none() { pop_token(&mut waits) } else { None };
        lines.push(Line { inst: Origin::New(sync), marks: Marks { distance, token, atomic: false } });
    }
}
