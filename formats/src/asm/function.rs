//! A function of assembly behind the wait pass's trait.

use std::ops::Range;

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_targets::waits::{Counter, Operation, Stages, Wait};
use gpu_waitcnt::{Marks, Operand, Properties, WaitFunction};

use super::Obstacle;
use super::instruction::Detail;
use super::layout::Layout;
use super::listing::{Listing, Statement};

/// One function of an [`Assembly`](super::Assembly). Marks' comments count as instructions.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    pub(super) listing: &'a Listing<'a>,
    pub(super) layout: &'a Layout<'a>,
    pub(super) statements: &'a [Statement],
    expert: bool,
}

/// Where an instruction stands in the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Its line, counted from 1.
    pub line: usize,
    /// Its bytes, without a label before it or a comment after it.
    pub span: Range<usize>,
    /// Its address, in a disassembly.
    pub address: Option<u64>,
}

impl<'a> Function<'a> {
    pub(super) fn new(listing: &'a Listing<'a>, layout: &'a Layout<'a>) -> Self {
        let statements = &listing.statements[layout.statements.clone()];
        let expert = listing.model.scheduling_mode_register.is_some() && statements.iter().any(|each| each.expert);
        Self { listing, layout, statements, expert }
    }

    /// The label at which it starts, if there is one.
    pub fn name(&self) -> Option<&'a str> {
        self.layout.name
    }

    /// Where `inst` stands.
    pub fn location(&self, inst: Inst) -> Location {
        let statement = self.at(inst);
        let address = self.listing.addresses.get(self.layout.statements.start + inst.index());
        let span = statement.span.start as usize..statement.span.end as usize;
        Location { line: statement.line as usize, span, address: address.map(|address| address.start) }
    }

    /// Why `inst` cannot be analysed, if the reader knows more of that than its operation tells.
    pub fn obstacle(&self, inst: Inst) -> Option<Obstacle> {
        self.at(inst).obstacle
    }

    /// The waits with a count too large for its field. The assembler takes them, and the hardware reads
    /// only the low bits.
    pub fn oversized_waits(&self) -> impl Iterator<Item = Inst> {
        let is_oversized = |statement: &Statement| {
            let Detail::Wait(opcode, immediate) = statement.detail else { return false };
            let opcode = &self.listing.model.opcodes[usize::from(opcode)];
            opcode.field_prefix.is_none() && opcode.fields.iter().fold(immediate, |rest, field| rest & !field.bits) != 0
        };
        self.statements.iter().enumerate().filter(move |(_, each)| is_oversized(each)).map(|(at, _)| Inst::new(at))
    }

    #[inline]
    pub(super) fn at(&self, inst: Inst) -> &'a Statement {
        &self.statements[inst.index()]
    }
}

impl ControlFlow for Function<'_> {
    #[inline]
    fn num_blocks(&self) -> usize {
        self.layout.blocks.num_blocks()
    }

    #[inline]
    fn block_insts(&self, block: Block) -> InstRange {
        self.layout.blocks.block_insts(block)
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        self.layout.blocks.successors(block)
    }
}

impl WaitFunction for Function<'_> {
    #[inline]
    fn operation(&self, inst: Inst) -> Operation {
        self.at(inst).operation
    }

    #[inline]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.listing.fields_of(self.at(inst)).iter().filter_map(|field| field.operand)
    }

    fn properties(&self) -> Properties {
        Properties { entry: self.layout.entry, finished: true, expert_scheduling: self.expert, ..Properties::default() }
    }

    #[inline]
    fn wait(&self, inst: Inst) -> Wait {
        let model = self.listing.model;
        match self.at(inst).detail {
            Detail::Wait(opcode, immediate) => model.decode(&model.opcodes[usize::from(opcode)], immediate),
            Detail::WaitExp(count @ ..7) => Wait::on(Counter::Exp, count),
            _ => Wait::NONE,
        }
    }

    fn marks(&self, inst: Inst) -> Marks {
        match self.at(inst).detail {
            Detail::Marks(marks) => marks,
            _ => Marks { keep: 0, stages: Stages::ALL },
        }
    }

    fn barrier(&self, inst: Inst) -> Option<i32> {
        match self.at(inst).detail {
            Detail::Barrier(barrier) => Some(barrier),
            _ => None,
        }
    }

    #[inline]
    fn is_interlocked(&self, inst: Inst) -> bool {
        !self.at(inst).expert
    }
}
