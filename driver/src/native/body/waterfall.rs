//! The `PHI`s of waterfall loops that do not become block parameters.
//!
//! A waterfall loop runs an instruction once for each value that an operand has among the lanes, with only those lanes
//! on. The allocator can put no move into such a loop, since the lanes that are off would miss it.

use gpu_amdgpu::Code;
use gpu_flow::{Block, ControlFlow, Inst};
use gpu_formats::mir;
use gpu_isa::{Operand, OperandFlags, OperandKind, VirtReg, op};

/// What such a `PHI` stands for.
#[derive(Clone, Copy)]
pub(super) enum Carried {
    /// It is undefined on the way round, and only shortens the live range of this value. So it is a copy of that.
    Unchanged(Operand),
    /// It is a vector, and one instruction inserts an element and gives the result to the next trip. The `PHI` is another
    /// name for that result, to which the block `from` copies the `initial` value.
    ChangedInPlace { initial: Operand, from: Block, result: VirtReg },
}

impl Carried {
    /// Nothing if `phi` is an ordinary one.
    pub fn by(mir: &mir::Function<'_>, phi: Inst) -> Option<Self> {
        let [own, first, from_first, second, from_second] = *mir.operands(phi) else { return None };
        let (OperandKind::Block(from_first), OperandKind::Block(from_second)) = (from_first.kind, from_second.kind)
        else {
            return None;
        };
        let header = mir.block_of(phi);
        // Selection gives other divergent loops an `SI_LOOP`.
        let is_latch = |block: Block, branch| {
            let mut last = mir.block_insts(block).iter().rev().take(2);
            last.any(|it| {
                Code::opcode(mir, it) == Some(branch) && mir.operands(it)[0].kind == OperandKind::Block(header)
            })
        };
        let carried = |(initial, from): (Operand, Block), (next, latch): (Operand, Block)| match next.kind {
            _ if next.is_undef() => {
                (!initial.is_undef() && is_latch(latch, op::SI_WATERFALL_LOOP)).then_some(Self::Unchanged(initial))
            }
            OperandKind::Virtual(result, None) if latch == header && is_latch(latch, op::S_CBRANCH_EXECNZ) => {
                let replaces_it = |inst| {
                    matches!(mir.operands(inst), [new, old, ..] if new.is_def() && new.kind == next.kind
                        && old.kind == own.kind && old.flags.contains(OperandFlags::KILLED))
                };
                mir.block_insts(latch).iter().any(replaces_it).then_some(Self::ChangedInPlace { initial, from, result })
            }
            _ => None,
        };
        let (first, second) = ((first, from_first), (second, from_second));
        carried(first, second).or_else(|| carried(second, first))
    }
}
