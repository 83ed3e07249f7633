//! What an allocated kernel costs, counted the same way for any allocator's output.

use super::kernel::{Base, GRF_BYTES, Instruction, Kernel, Mode, Operand, Use};
use super::opcode::Kind;
use super::view::blocks::Graphs;
use gpu_flow::{Block, EntityRef, Graph, Loops};
use gpu_targets::{DG2, FileId};
use smallvec::SmallVec;

/// Static counts over a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    /// Instructions.
    pub instructions: u32,
    /// Messages that write scratch memory.
    pub spills: u32,
    /// Messages that read it.
    pub fills: u32,
    /// The size of the spill area.
    pub scratch_bytes: u32,
    /// The bytes that those messages move, each weighted by 8 to the power of its loop depth (at most 3).
    pub scratch_traffic: u64,
    /// Instructions, weighted likewise, each counted once for every eight of its lanes.
    pub issues: u64,
    /// Messages that return data, weighted likewise.
    pub loads: u64,
    /// Instructions that write a general register from a flag or a flag from a general register, as a
    /// flag's spills and fills do. The input's own are among them.
    pub flag_transfers: u32,
    /// Halves of three-source instructions that read three registers from one bank, or two from one
    /// bundle of one bank.
    pub bank_conflicts: u32,
}

impl Figures {
    /// Counts over `kernel`.
    pub fn of(kernel: &Kernel) -> Self {
        let mut figures = Self::default();
        let loops = Graph::of(&Graphs::of(kernel).lane).map(|graph| Loops::of(&graph)).ok();
        for (index, block) in kernel.blocks.iter().enumerate() {
            let depth = loops.as_ref().map_or(0, |loops| loops.depth(Block::new(index)).min(3));
            for inst in kernel.insts[block.insts.clone()].iter().filter(|inst| inst.kind != Kind::Coalesced) {
                figures.instructions += 1;
                figures.issues += u64::from(inst.lanes.div_ceil(8).max(1)) << (3 * depth);
                figures.loads += u64::from(returns_data(kernel, inst)) << (3 * depth);
                figures.flag_transfers += u32::from(is_flag_transfer(kernel, inst));
                figures.bank_conflicts += bank_conflicts(kernel, inst);
                if let Some(message) = kernel.scratch_block(inst) {
                    *if message.writes { &mut figures.spills } else { &mut figures.fills } += 1;
                    figures.scratch_bytes = figures.scratch_bytes.max(message.end());
                    figures.scratch_traffic += u64::from(message.registers * GRF_BYTES) << (3 * depth);
                }
            }
        }
        figures
    }
}

fn returns_data(kernel: &Kernel, inst: &Instruction) -> bool {
    let is_result =
        |operand: &Operand| matches!(operand.usage, Use::Result { registers: 1.. }) && operand.base != Base::Null;
    inst.kind == Kind::Send && kernel.operands_of(inst).iter().any(is_result)
}

fn is_flag_transfer(kernel: &Kernel, inst: &Instruction) -> bool {
    let has = |usage, file| {
        kernel.operands_of(inst).iter().any(|operand| operand.usage == usage && kernel.file_of(operand) == Some(file))
    };
    (has(Use::Destination, FileId::FLAG) && has(Use::Source, FileId::GRF))
        || (has(Use::Destination, FileId::GRF) && has(Use::Source, FileId::FLAG))
}

fn bank_conflicts(kernel: &Kernel, inst: &Instruction) -> u32 {
    let sources = || kernel.operands_of(inst).iter().filter(|operand| operand.usage == Use::Source);
    if sources().count() < 3 {
        return 0;
    }
    let general = sources().filter(|source| source.base == Base::Register(FileId::GRF) && source.mode == Mode::Direct);
    let spans: SmallVec<[_; 3]> =
        general.filter_map(|source| Some((source.offset / GRF_BYTES, source.footprint(inst)?.registers()))).collect();
    let bank = |register: u32| DG2.registers.file(FileId::GRF).banks[register as usize % 4];
    let bundle = |register: u32| register % 64 / 4;
    let conflicts = |&half: &u32| {
        let mut read: SmallVec<[u32; 3]> = spans.iter().map(|&(first, len)| first + half.min(len - 1)).collect();
        read.sort_unstable();
        read.dedup();
        let collide = |a: u32, b: u32| bank(a) == bank(b) && bundle(a) == bundle(b);
        match read[..] {
            [a, b] => collide(a, b),
            [a, b, c] => (bank(a) == bank(b) && bank(b) == bank(c)) || collide(a, b) || collide(a, c) || collide(b, c),
            _ => false,
        }
    };
    (0..spans.iter().map(|&(_, len)| len).max().unwrap_or(0)).filter(conflicts).count() as u32
}
