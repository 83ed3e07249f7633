//! A function of assembly behind the wait pass's trait.

use std::ops::Range;

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_targets::waits::{Counter, Operation, Stages, Wait};
use gpu_waitcnt::{Marks, Operand, Properties, WaitFunction};

use super::Obstacle;
use super::instruction::Detail;
use super::layout::Layout;
use super::lines::split_word;
use super::listing::{Listing, Statement};
use super::modes::ModeChange;
use super::operands::Scanned;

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

    /// Whether a compiler's comments mark `inst` as inline assembly.
    pub fn is_inline(&self, inst: Inst) -> bool {
        self.at(inst).is_inline
    }

    /// Whether an index is added to some of the registers of `inst`. Its operands are then every register that it
    /// could touch, so a hazard that involves it may not be real.
    pub fn is_indexed(&self, inst: Inst) -> bool {
        self.at(inst).is_indexed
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

    /// In the output of `llc`, the instructions whose VGPRs, by the banks in force, are not those that it meant.
    /// It writes each one above 255 in a comment, as in `v1 /*v257*/`. Inline assembly is left out.
    pub fn misbanked(&self) -> Vec<Inst> {
        if !self.statements.iter().any(|each| matches!(each.detail, Detail::Mode(ModeChange::Banks(1..)))) {
            return Vec::new();
        }
        let (text, mut scanned) = (self.listing.text, Scanned::default());
        let mut differs = |inst: &Inst| {
            let (start, is_inline) =
                (self.at(*inst).span.start as usize, self.is_inline(*inst) || self.is_indexed(*inst));
            let meant = as_commented(text[start..].lines().next().unwrap_or_default());
            let mut wanted = Vec::new();
            for half in meant.split(';').take(1).flat_map(|code| code.split("::")) {
                if is_inline || scanned.scan(split_word(half.trim_ascii_start()).1).is_err() {
                    return false;
                }
                wanted.extend(scanned.registers.iter().map(|&(_, registers)| registers));
            }
            self.operands(*inst).any(|real| real.registers.is_vector() && !wanted.contains(&real.registers))
        };
        (0..self.statements.len()).map(Inst::new).filter(&mut differs).collect()
    }

    #[inline]
    pub(super) fn at(&self, inst: Inst) -> &'a Statement {
        &self.statements[inst.index()]
    }
}

/// `line` with each comment in place of the register before it.
fn as_commented(line: &str) -> String {
    let mut parts = line.split(" /*");
    let mut meant = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        meant.truncate(meant.rfind('v').unwrap_or(meant.len()));
        meant += &part.replacen("*/", "", 1);
    }
    meant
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
