//! A function of finished code behind the trait for AMD code, and through that behind the wait pass's.

use std::fmt::Write;
use std::ops::Range;

use gpu_amdgpu::waits::Facts;
use gpu_amdgpu::{Code, explicit_operands};
use gpu_flow::{BlockList, ControlFlow, EntityRef, Inst};
use gpu_isa::{Description, HardwareField, Isa, Opcode, Operand, Span};
use gpu_targets::Target;
use gpu_targets::waits::{Operation, Wait};
use gpu_waitcnt::{Marks, Properties, WaitFunction};

use super::addresses::SECTION_SHIFT;
use super::flow::Layout;
use super::listing::{Kernel, Listing, Statement, StatementFlags, number};
use super::{Obstacle, decode};

/// The instructions of one function.
#[derive(Clone, Copy, Debug)]
pub(super) struct Body<'a> {
    pub listing: &'a Listing<'a>,
    pub layout: &'a Layout<'a>,
    pub statements: &'a [Statement],
    pub blocks: &'a BlockList,
}

impl<'a> Body<'a> {
    pub fn new(listing: &'a Listing<'a>, layout: &'a Layout<'a>) -> Self {
        let blocks = layout.with_skips.as_ref().unwrap_or(&layout.blocks);
        Self { listing, layout, statements: &listing.statements[layout.statements.clone()], blocks }
    }

    pub fn kernel(&self) -> Option<&'a Kernel> {
        self.layout.kernel.map(|place| &self.listing.kernels[place])
    }

    pub fn target(&self) -> &'static Target {
        self.kernel().map_or(self.listing.target, |kernel| kernel.target)
    }

    pub fn properties(&self) -> Properties {
        let has_choice = self.target().amd().is_some_and(|amd| amd.dispatch().wave_modes);
        Properties {
            entry: self.layout.entry,
            finished: true,
            expert_scheduling: self.statements.iter().any(|each| each.is(StatementFlags::EXPERT)),
            samples_keep_no_order: has_choice && self.kernel().is_some_and(|kernel| !kernel.descriptor.memory_ordered),
            ..Properties::default()
        }
    }

    #[inline]
    pub fn at(&self, inst: Inst) -> &'a Statement {
        &self.statements[inst.index()]
    }
}

impl ControlFlow for Body<'_> {
    gpu_flow::forward_control_flow!(blocks);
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
        !self.at(inst).is(StatementFlags::EXPERT)
    }
}

/// The instructions of one function without the paths that skip some, and without the ranges that an index can reach.
#[derive(Clone, Copy, Debug)]
pub(super) struct AsWritten<'a>(Body<'a>);

impl ControlFlow for AsWritten<'_> {
    gpu_flow::forward_control_flow!(0.layout.blocks);
}

impl Code for AsWritten<'_> {
    #[inline]
    fn opcode(&self, inst: Inst) -> Option<Opcode> {
        self.0.opcode(inst)
    }

    #[inline]
    fn operands(&self, inst: Inst) -> &[Operand] {
        explicit_operands(self.0.operands(inst))
    }
}

/// One function of an [`Assembly`](super::Assembly). Marks' comments count as instructions, and each call of a
/// subroutine has a copy of the subroutine's instructions.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    pub(super) body: Body<'a>,
    pub(super) as_written: AsWritten<'a>,
    facts: &'a Facts,
}

/// Where an instruction stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Its line, counted from 1. In a code object this is 0.
    pub line: usize,
    /// Its bytes in the text, without a label before it or a comment after it.
    pub span: Range<usize>,
    /// Its address, in a code object or a disassembly.
    pub address: Option<u64>,
    /// Its section, in a code object that is not linked. The address then counts from the start of that.
    pub section: Option<String>,
}

impl<'a> Function<'a> {
    pub(super) fn new(body: Body<'a>, facts: &'a Facts) -> Self {
        Self { body, as_written: AsWritten(body), facts }
    }

    /// The label at which it starts, if there is one.
    pub fn name(&self) -> Option<&'a str> {
        self.body.layout.name
    }

    /// Its instructions as opcodes and operands. VGPRs have their real numbers, with the banks added.
    pub fn code(&self) -> &impl Code {
        &self.body
    }

    /// The target that it is for. A kernel has the wavefront size of its descriptor.
    pub fn target(&self) -> &'static Target {
        self.body.target()
    }

    /// Whether it follows the calling convention: it returns, or makes a tail call.
    pub fn is_callee(&self) -> bool {
        self.body.layout.entry == gpu_waitcnt::Entry::Callee
    }

    /// Whether it calls subroutines, of which it holds a copy for each call.
    pub fn has_subroutines(&self) -> bool {
        self.body.layout.statements.start >= self.body.listing.written()
    }

    /// Whether `inst` belongs to one of those copies.
    pub fn is_in_subroutine(&self, inst: Inst) -> bool {
        self.body.at(inst).is(StatementFlags::IN_SUBROUTINE)
    }

    /// The instructions that execution can reach.
    #[inline]
    pub fn insts(&self) -> impl Iterator<Item = Inst> + Clone + use<'a> {
        let statements = self.body.statements.iter().enumerate();
        statements.filter(|(_, statement)| statement.is(StatementFlags::REACHED)).map(|(index, _)| Inst::new(index))
    }

    /// What the table says of `inst`, unless it has an [obstacle](Self::obstacle).
    #[inline]
    pub fn description(&self, inst: Inst) -> Option<Description> {
        self.body.at(inst).description
    }

    /// Where `inst` stands.
    pub fn location(&self, inst: Inst) -> Location {
        let (listing, statement) = (self.body.listing, self.body.at(inst));
        let start = || listing.extent(self.body.layout.statements.start + inst.index()).start;
        let (address, section) = match listing.image {
            Some(image) => match image.section_at(start()).filter(|_| image.file.is_relocatable()) {
                Some(section) => (Some(start() - section.address), Some(section.name.to_string())),
                None => (Some(start()), None),
            },
            None => (listing.is_disassembly.then(|| start() % (1 << SECTION_SHIFT)), None),
        };
        let span = statement.span.start as usize..statement.span.end as usize;
        Location { line: statement.line as usize, span, address, section }
    }

    /// `inst` on one line: as it is written, or as it was decoded.
    pub fn text(&self, inst: Inst) -> String {
        /// Of data, only so many words are shown.
        const SHOWN: usize = 8;
        let (listing, statement) = (self.body.listing, self.body.at(inst));
        if !statement.is_decoded() {
            let written = &listing.text[statement.span.start as usize..statement.span.end as usize];
            return written.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
        }
        let bytes = &listing.code[statement.encoding.start as usize..statement.encoding.end as usize];
        let isa = Isa::of(self.target()).filter(|_| statement.obstacle != Some(Obstacle::Data));
        // A library can have a finding for every fiftieth instruction, so the text is not grown piece by piece.
        let mut text = String::with_capacity(96);
        match isa.and_then(|isa| decode::instruction(isa, bytes)) {
            Some(instruction) => _ = write!(text, "{instruction}"),
            None => {
                for (index, word) in bytes.as_chunks().0.iter().take(SHOWN).enumerate() {
                    let _ =
                        write!(text, "{} {:#010x}", if index == 0 { ".long" } else { "," }, u32::from_le_bytes(*word));
                }
            }
        }
        text
    }

    /// Why `inst` cannot be analysed, if the reader knows more of that than its operation tells.
    pub fn obstacle(&self, inst: Inst) -> Option<Obstacle> {
        self.body.at(inst).obstacle
    }

    /// Whether a compiler's comments mark `inst` as inline assembly.
    pub fn is_inline(&self, inst: Inst) -> bool {
        self.body.at(inst).is(StatementFlags::INLINE)
    }

    /// Whether an index that can have several values is added to some of the registers of `inst`. Its operands are then
    /// every register that it could touch, so a hazard that involves it may not be real.
    pub fn is_indexed(&self, inst: Inst) -> bool {
        self.body.at(inst).is(StatementFlags::INDEXED) || self.facts.is_indexed(inst)
    }

    /// Whether nothing limits that index but the size of the register file.
    pub fn has_unbounded_index(&self, inst: Inst) -> bool {
        self.body.at(inst).is(StatementFlags::UNBOUNDED) || self.facts.is_indexed(inst)
    }

    /// Whether it is a kernel that never switches on the mode in which several memory instructions can be replayed, on
    /// a target that has that mode.
    pub fn lacks_replay_mode(&self) -> bool {
        let Some(wanted) = self.body.listing.model.replay_mode_register else { return false };
        let HardwareField { register, offset: bit, .. } = HardwareField::from_operand(wanted.into());
        let may_set = |inst| {
            let [value, field] = self.body.operands(inst) else { return false };
            let field = number(field).map(HardwareField::from_operand).filter(|field| field.register == register);
            // A value that is not a constant may have every bit set.
            !value.is_def() && field.and_then(|field| field.bit_of(number(value).unwrap_or(!0), bit)) == Some(true)
        };
        !self.is_callee()
            && !self.insts().any(|inst| self.body.at(inst).operation() == Operation::ModeAccess && may_set(inst))
    }

    /// The waits with a count too large for its field. The assembler takes them, and the hardware reads
    /// only the low bits.
    pub fn oversized_waits(&self) -> impl Iterator<Item = Inst> {
        let excess = |inst| {
            // No field has fewer than three bits.
            let immediate = number(self.body.operands(inst).last()?).filter(|immediate| !(0..8).contains(immediate))?;
            let opcode = self.body.opcode(inst)?.as_wait(self.body.listing.model)?;
            opcode.field_prefix.is_none().then_some(())?;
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
}

impl ControlFlow for Function<'_> {
    gpu_flow::forward_control_flow!(body);
}

/// Each answer is that of [`gpu_amdgpu::waits::View`]. Assembly says nothing of aliasing.
impl WaitFunction for Function<'_> {
    #[inline]
    fn operation(&self, inst: Inst) -> Operation {
        self.facts.operation(inst)
    }

    #[inline(always)]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = gpu_waitcnt::Operand> {
        self.facts.operands(inst)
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
