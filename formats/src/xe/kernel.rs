//! A kernel of Xe assembly, as the scoreboard's checker sees it.

use gpu_flow::{Block, BlockList, ControlFlow, EntityRef, Inst};
use gpu_scoreboard::{
    Edge, InstInfo, MAX_REGISTERS, MarkedFunction, Marks, Operand, ScoreboardFunction, Tokens, Until,
};

use super::instruction::Instruction;
use super::message::Message;
use super::site::Site;

/// One kernel with its subroutines. It borrows the text that it was read from.
#[derive(Clone, Debug, Default)]
pub struct Kernel<'t> {
    pub(super) name: Option<&'t str>,
    /// The general registers of its thread, if that is known.
    pub(super) registers: Option<u16>,
    pub(super) insts: Vec<Instruction<'t>>,
    pub(super) operands: Vec<Operand>,
    pub(super) blocks: BlockList,
    pub(super) runs_past_end: bool,
    /// For each block, the successor that the thread may go to without lanes.
    pub(super) idle_edges: Vec<Option<(Block, Edge)>>,
}

impl<'t> Kernel<'t> {
    /// Its name, if the text gives one.
    pub fn name(&self) -> Option<&'t str> {
        self.name
    }

    /// Where `inst` stands.
    pub fn site(&self, inst: Inst) -> Site<'t> {
        self.insts[inst.index()].site
    }

    /// The instructions that could not be read or followed, each with the reason. The checker sees the former
    /// as `nop`s.
    pub fn not_analysed(&self) -> impl Iterator<Item = (Inst, &str)> {
        let unread = self.insts.iter().enumerate().filter_map(|(index, inst)| Some((index, inst.problem.as_deref()?)));
        let last =
            self.runs_past_end.then(|| (self.insts.len() - 1, "the code runs past its end; is the file cut short?"));
        unread.chain(last).map(|(index, reason)| (Inst::new(index), reason))
    }

    /// The messages that it sends.
    pub fn messages(&self) -> impl Iterator<Item = (Inst, Message<'t>)> {
        self.insts.iter().enumerate().filter_map(|(index, inst)| Some((Inst::new(index), inst.message?)))
    }

    /// Says how many general registers its thread has, which assembly does not.
    pub fn set_registers(&mut self, registers: u16) {
        self.registers = Some(registers);
    }
}

impl ControlFlow for Kernel<'_> {
    gpu_flow::forward_control_flow!(blocks);
}

impl ScoreboardFunction for Kernel<'_> {
    fn describe(&self, inst: Inst, operand: impl FnMut(Operand)) -> InstInfo {
        let inst = &self.insts[inst.index()];
        self.operands[inst.operands.clone()].iter().copied().for_each(operand);
        inst.info
    }

    fn num_registers(&self) -> u16 {
        self.registers.unwrap_or(MAX_REGISTERS)
    }
}

impl MarkedFunction for Kernel<'_> {
    fn marks(&self, inst: Inst) -> Marks {
        self.insts[inst.index()].marks
    }

    fn awaited(&self, inst: Inst) -> Option<(Tokens, Until)> {
        self.insts[inst.index()].awaited
    }

    fn edge(&self, from: Block, to: Block) -> Edge {
        self.idle_edges[from.index()].filter(|&(target, _)| target == to).map_or(Edge::WithLanes, |(_, edge)| edge)
    }
}
