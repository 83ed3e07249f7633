//! A function of assembly behind the trait for AMD code, and through that behind the wait pass's.

use std::ops::Range;

use gpu_amdgpu::Code;
use gpu_amdgpu::waits::Facts;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_isa::{Bank, Opcode, Operand, PhysReg, Span, op};
use gpu_targets::waits::{Operation, Syntax, Wait};
use gpu_waitcnt::{Marks, Properties, WaitFunction};

use super::Obstacle;
use super::layout::Layout;
use super::listing::{Listing, Statement, number};

/// The instructions of one function.
#[derive(Clone, Copy, Debug)]
pub(super) struct Body<'a> {
    pub listing: &'a Listing<'a>,
    pub layout: &'a Layout<'a>,
    pub statements: &'a [Statement],
}

impl<'a> Body<'a> {
    pub fn new(listing: &'a Listing<'a>, layout: &'a Layout<'a>) -> Self {
        Self { listing, layout, statements: &listing.statements[layout.statements.clone()] }
    }

    pub fn properties(&self) -> Properties {
        let expert_scheduling = self.statements.iter().any(|each| each.expert);
        Properties { entry: self.layout.entry, finished: true, expert_scheduling, ..Properties::default() }
    }

    #[inline]
    pub fn at(&self, inst: Inst) -> &'a Statement {
        &self.statements[inst.index()]
    }
}

impl ControlFlow for Body<'_> {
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

impl Code for Body<'_> {
    #[inline]
    fn opcode(&self, inst: Inst) -> Option<Opcode> {
        self.at(inst).opcode()
    }

    #[inline]
    fn operands(&self, inst: Inst) -> &[Operand] {
        let Range { start, end } = self.at(inst).operands;
        &self.listing.operands[start as usize..end as usize]
    }

    fn text(&self, span: Span) -> &str {
        &self.listing.text[span.range()]
    }

    #[inline]
    fn is_interlocked(&self, inst: Inst) -> bool {
        !self.at(inst).expert
    }
}

/// One function of an [`Assembly`](super::Assembly). Marks' comments count as instructions.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    pub(super) body: Body<'a>,
    facts: &'a Facts,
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
    pub(super) fn new(body: Body<'a>, facts: &'a Facts) -> Self {
        Self { body, facts }
    }

    /// The label at which it starts, if there is one.
    pub fn name(&self) -> Option<&'a str> {
        self.body.layout.name
    }

    /// Its instructions as opcodes and operands. VGPRs have their real numbers, with the banks added.
    pub fn code(&self) -> &impl Code {
        &self.body
    }

    /// Where `inst` stands.
    pub fn location(&self, inst: Inst) -> Location {
        let statement = self.body.at(inst);
        let address = self.body.listing.addresses.get(self.body.layout.statements.start + inst.index());
        let span = statement.span.start as usize..statement.span.end as usize;
        Location { line: statement.line as usize, span, address: address.map(|address| address.start) }
    }

    /// Why `inst` cannot be analysed, if the reader knows more of that than its operation tells.
    pub fn obstacle(&self, inst: Inst) -> Option<Obstacle> {
        self.body.at(inst).obstacle
    }

    /// Whether a compiler's comments mark `inst` as inline assembly.
    pub fn is_inline(&self, inst: Inst) -> bool {
        self.body.at(inst).is_inline
    }

    /// Whether an index is added to some of the registers of `inst`. Its operands are then every register that it
    /// could touch, so a hazard that involves it may not be real.
    pub fn is_indexed(&self, inst: Inst) -> bool {
        self.facts.is_indexed(inst)
    }

    /// The waits with a count too large for its field. The assembler takes them, and the hardware reads
    /// only the low bits.
    pub fn oversized_waits(&self) -> impl Iterator<Item = Inst> {
        let excess = |inst| {
            let opcode = self.body.listing.model.wait_opcode(self.body.opcode(inst)?.name(), Syntax::Mir)?;
            let immediate = number(self.body.operands(inst).last()?).filter(|_| opcode.field_prefix.is_none())?;
            Some(
                opcode
                    .fields
                    .iter()
                    .map(|field| field.bits)
                    .reduce(|all, bits| all | bits)
                    .map_or(0, |bits| immediate as u16 & !bits),
            )
        };
        self.insts()
            .filter(move |&inst| self.operation(inst) == Operation::Wait && excess(inst).is_some_and(|bits| bits != 0))
    }

    /// In the output of `llc`, the instructions whose VGPRs, by the banks in force, are not those that it meant.
    /// It writes each one above 255 in a comment, as in `v1 /*v257*/`. Inline assembly is left out.
    pub fn misbanked(&self) -> Vec<Inst> {
        if !self.insts().any(|inst| self.body.opcode(inst) == Some(op::S_SET_VGPR_MSB)) {
            return Vec::new();
        }
        let differs = |&inst: &Inst| {
            let line = self.body.listing.text[self.location(inst).span.start..].lines().next().unwrap_or_default();
            let comments = line.split(';').take(1).flat_map(|code| code.split("/*").skip(1));
            let meant = comments.filter_map(|comment| Some(PhysReg::parse_assembly_start(comment.as_bytes())?.0.first));
            let registers = self.body.operands(inst).iter().filter_map(Operand::as_physical);
            let real = registers.filter(|each| each.bank == Bank::Vgpr && each.first > 255).map(|each| each.first);
            !(meant.clone().all(|one| real.clone().any(|other| one == other))
                && real.clone().all(|one| meant.clone().any(|other| one == other)))
        };
        self.insts().filter(|&inst| !self.is_inline(inst) && self.obstacle(inst).is_none()).filter(differs).collect()
    }

    fn insts(&self) -> impl Iterator<Item = Inst> + use<> {
        (0..self.body.statements.len()).map(Inst::new)
    }
}

impl ControlFlow for Function<'_> {
    #[inline]
    fn num_blocks(&self) -> usize {
        self.body.num_blocks()
    }

    #[inline]
    fn block_insts(&self, block: Block) -> InstRange {
        self.body.block_insts(block)
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        self.body.successors(block)
    }
}

/// Each answer is that of [`gpu_amdgpu::waits::View`]. Assembly says nothing of aliasing.
impl WaitFunction for Function<'_> {
    #[inline]
    fn operation(&self, inst: Inst) -> Operation {
        self.facts.operation(inst)
    }

    #[inline(always)]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = gpu_waitcnt::Operand> {
        self.facts.operands(&self.body, inst)
    }

    fn properties(&self) -> Properties {
        self.facts.view(&self.body).properties()
    }

    #[inline]
    fn wait(&self, inst: Inst) -> Wait {
        self.facts.view(&self.body).wait(inst)
    }

    fn marks(&self, inst: Inst) -> Marks {
        self.facts.view(&self.body).marks(inst)
    }

    fn barrier(&self, inst: Inst) -> Option<i32> {
        self.facts.view(&self.body).barrier(inst)
    }

    #[inline]
    fn is_interlocked(&self, inst: Inst) -> bool {
        self.body.is_interlocked(inst)
    }
}
