//! The paths on which `s_setvskip` has switched vector instructions off.
//!
//! A memory instruction that is skipped raises no counter, so a wait must not count on it (CDNA3's manual, 12.4, at
//! `S_SETVSKIP`). An edge around it says just that to the checker and to the inserter.

use gpu_flow::{Block, BlockList, ControlFlow, EntityRef};
use gpu_isa::{Flags, op};
use gpu_targets::waits::Operation;

use crate::asm::listing::{Statement, StatementFlags};

/// `blocks`, with each run of memory instructions that may be skipped in a block of its own, and an edge around that.
/// Nothing if there is no such run. A run is skipped as a whole, and may have ALU instructions in it.
pub(in crate::asm) fn with_skips(blocks: &BlockList, statements: &[Statement]) -> Option<BlockList> {
    let is_skipped = |statement: &Statement| {
        statement.is(StatementFlags::MAY_BE_SKIPPED)
            && statement.description.is_some_and(|it| it.has(Flags::VM_CNT | Flags::DS))
    };
    let may_join = |statement: &Statement| {
        use Operation::*;
        matches!(statement.operation(), Salu | Valu | Transcendental | Matrix | OtherValu)
            && statement.opcode() != Some(op::S_SETVSKIP)
    };
    statements.iter().any(is_skipped).then_some(())?;
    // For each block, the lengths of its parts. Every second part is a run.
    let split = |block| {
        let (mut lengths, mut rest) = (Vec::new(), &statements[blocks.block_insts(block).indices()]);
        while let Some(start) = rest.iter().position(is_skipped) {
            let together = rest[start..].iter().take_while(|each| is_skipped(each) || may_join(each)).count();
            let length = rest[start..start + together].iter().rposition(is_skipped).map_or(1, |last| last + 1);
            lengths.extend([start, length]);
            rest = &rest[start + length..];
        }
        lengths.push(rest.len());
        lengths
    };
    let parts: Vec<_> = blocks.blocks().map(split).collect();
    let firsts: Vec<_> =
        parts.iter().scan(0, |next, parts| Some(std::mem::replace(next, *next + parts.len()))).collect();
    let mut result = BlockList::default();
    for (block, lengths) in blocks.blocks().zip(&parts) {
        for (index, &length) in lengths.iter().enumerate() {
            let own = firsts[block.index()] + index;
            if index + 1 == lengths.len() {
                result.push(length, blocks.successors(block).iter().map(|next| Block::new(firsts[next.index()])));
            } else {
                result.push(length, (own + 1..=own + 2 - index % 2).map(Block::new));
            }
        }
    }
    Some(result)
}
