//! A machine function, and the questions that it answers. Its edits are in `edit.rs`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_regalloc::function::Shape;

use super::instruction::Source;
use super::ir::{tuple_definition, tuple_members};
use super::names::Names;
use super::{
    Bank, Class, Header, Instruction, Ir, IrFunction, MemoryOperand, MetadataId, Opcode, Operand, PhysReg, Register,
    Span, VirtReg,
};

/// One function of a [`Module`](super::Module). Display it to get its document's text.
///
/// Blocks and instructions are numbered in layout order, as [`ControlFlow`] asks. A bundle's header and each
/// of its members is an instruction.
#[derive(Clone, Debug)]
pub struct Function<'a> {
    /// The whole file, which spans refer to.
    pub(super) text: &'a str,
    pub(super) ir: Arc<Ir<'a>>,
    pub(super) name: String,
    /// From the first field to the end of the document.
    pub(super) span: Span,
    pub(super) line: usize,
    /// The lines after `body: |`.
    pub(super) body: Span,
    pub(super) header: Header<'a>,
    pub(super) blocks: Vec<BlockData>,
    pub(super) successors: Vec<Block>,
    pub(super) live_ins: Vec<LiveIn>,
    pub(super) instructions: Vec<Instruction>,
    pub(super) operands: Vec<Operand>,
    pub(super) memory: Vec<MemoryOperand>,
    pub(super) sources: Vec<Source>,
    pub(super) comments: Vec<String>,
    /// The bytes to add to the offsets of symbol operands, by where their text starts.
    pub(super) symbol_offsets: BTreeMap<u32, i64>,
    pub(super) opcodes: Names<'a>,
    /// For each of `opcodes`, the instruction table's opcode of that name.
    pub(super) table_opcodes: Vec<Option<gpu_isa::Opcode>>,
    pub(super) classes: Names<'a>,
    /// For each of `classes`, where such a register may lie. It is worked out when it is first asked for.
    pub(super) class_meanings: OnceLock<Vec<Option<(gpu_regalloc::function::Class, Shape)>>>,
    pub(super) other_registers: Names<'a>,
    pub(super) virtual_registers: Vec<VirtualRegister>,
    /// The names of the last virtual registers.
    pub(super) virtual_names: Names<'a>,
    pub(super) first_new_slot: u32,
    pub(super) new_slots: Vec<NewSlot>,
    pub(super) virtual_registers_cleared: bool,
    pub(super) insertions: Vec<(Block, Inst, Instruction)>,
    pub(super) removals: Vec<Inst>,
}

#[derive(Clone, Debug)]
pub(super) struct BlockData {
    /// The `N` of `bb.N`.
    pub number: u32,
    pub insts: InstRange,
    pub successors: Range<usize>,
    pub live_ins: Range<usize>,
    pub live_ins_changed: bool,
    pub live_in_lines: Vec<Span>,
    /// The label, without indentation.
    pub label: Span,
    /// The end of the label's line, or of the `successors:` or `liveins:` line after it.
    pub preamble_end: usize,
    /// The end of its last line that is neither blank nor a comment.
    pub end: usize,
    /// One past the last of its instructions in `sources`.
    pub sources_end: usize,
}

/// What the function says of a virtual register, in `registers:` or on an operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VirtualRegister {
    /// Its class. Numbers that the function never mentions have none.
    pub class: Option<Class>,
    /// `preferred-register`.
    pub preferred: Option<Register>,
    /// Whether it has the flag `WWM_REG`.
    pub whole_wave: bool,
}

/// An entry of a block's `liveins:`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveIn {
    /// The register.
    pub register: PhysReg,
    /// Which of its 16-bit halves are live, from bit 0. All ones if the text does not say.
    pub lanes: u64,
}

impl From<PhysReg> for LiveIn {
    #[inline]
    fn from(register: PhysReg) -> Self {
        Self { register, lanes: u64::MAX }
    }
}

/// Where a spill slot lives: its `stack-id`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpillKind {
    /// In scratch memory.
    Scratch,
    /// In VGPR lanes that LLVM picks.
    SgprLanes,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct NewSlot {
    pub bytes: u32,
    pub alignment: u32,
    pub kind: SpillKind,
}

/// A member of an `!alias.scope` or `!noalias` list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AliasScope {
    /// The scope.
    pub scope: MetadataId,
    /// The domain that it belongs to.
    pub domain: MetadataId,
}

impl<'a> Function<'a> {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The line on which its document starts.
    pub fn first_line(&self) -> usize {
        self.line
    }

    /// Its YAML fields.
    pub fn header(&self) -> &Header<'a> {
        &self.header
    }

    /// The scalar field `key` of `machineFunctionInfo`.
    pub fn info(&self, key: &str) -> Option<&str> {
        self.header.get(&["machineFunctionInfo", key])
    }

    /// The module's IR.
    pub fn ir(&self) -> &Ir<'a> {
        &self.ir
    }

    /// Its definition in the IR, which holds its attributes.
    pub fn ir_function(&self) -> Option<IrFunction<'a>> {
        self.ir.function(self.name())
    }

    /// Whether it is a kernel or a shader, which nothing calls.
    pub fn is_entry(&self) -> bool {
        if self.info("isEntryFunction").is_some() {
            return self.header.flag(&["machineFunctionInfo", "isEntryFunction"]);
        }
        self.ir_function().is_some_and(|function| function.is_entry())
    }

    /// The processor that its attributes or the triple name.
    pub fn processor(&self) -> Option<String> {
        let attribute = self.ir_function().and_then(|function| function.attribute("target-cpu"));
        attribute.filter(|name| !name.is_empty()).map(str::to_owned).or_else(|| self.ir.triple_processor())
    }

    /// The scopes of a memory operand's list. `None` if the list or one of its scopes is not defined.
    pub fn alias_scopes(&self, list: MetadataId) -> Option<Vec<AliasScope>> {
        let scope = |member: &str| {
            let scope = MetadataId::parse(member)?;
            Some(AliasScope { scope, domain: MetadataId::parse(self.tuple(scope)?.get(1)?)? })
        };
        self.tuple(list)?.into_iter().map(scope).collect()
    }

    /// Metadata that code generation made is in the function's own header.
    fn tuple(&self, id: MetadataId) -> Option<Vec<&str>> {
        let own = self.header.items(&["machineMetadataNodes"]).iter();
        match own.filter_map(|node| tuple_definition(node.scalar()?)).find(|(defined, _)| *defined == id) {
            Some((_, members)) => Some(tuple_members(members).collect()),
            None => Some(self.ir.tuple(id)?.collect()),
        }
    }

    /// The characters of `span`.
    #[inline]
    pub fn text(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    /// The `N` of the block's label `bb.N`.
    pub fn block_number(&self, block: Block) -> u32 {
        self.blocks[block.index()].number
    }

    /// The block that holds `inst`.
    pub fn block_of(&self, inst: Inst) -> Block {
        Block::new(self.blocks.partition_point(|block| block.insts.end <= inst))
    }

    /// The block's `liveins:`.
    #[inline]
    pub fn live_ins(&self, block: Block) -> &[LiveIn] {
        &self.live_ins[self.blocks[block.index()].live_ins.clone()]
    }

    /// All instructions; an [`Inst`] is an index into them.
    #[inline]
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// One instruction.
    #[inline]
    pub fn instruction(&self, inst: Inst) -> &Instruction {
        &self.instructions[inst.index()]
    }

    /// The instruction's opcode.
    #[inline]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.instruction(inst).opcode
    }

    /// The instruction's operands, results first.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.instruction(inst).operand_range()]
    }

    /// The instruction's memory operands.
    #[inline]
    pub fn memory_operands(&self, inst: Inst) -> &[MemoryOperand] {
        &self.memory[self.instruction(inst).memory_range()]
    }

    /// The words before the opcode, such as `frame-setup` or `nsw`.
    pub fn modifiers(&self, inst: Inst) -> &'a str {
        self.source(inst).map_or("", |source| self.text(source.modifiers).trim_ascii_end())
    }

    /// What follows the operands, such as `debug-location !7` or `mmra !2`.
    pub fn annotations(&self, inst: Inst) -> &'a str {
        self.source(inst).map_or("", |source| self.text(source.annotations))
    }

    /// The line, counted from 1, on which the instruction, or the one that it duplicates, was read.
    pub fn line(&self, inst: Inst) -> Option<usize> {
        self.source(inst).map(|source| source.line as usize)
    }

    /// The instruction's text on that line.
    pub fn source_span(&self, inst: Inst) -> Option<Span> {
        self.source(inst).map(|source| source.text)
    }

    fn source(&self, inst: Inst) -> Option<&Source> {
        self.instruction(inst).source.expand().map(|source| &self.sources[source.index()])
    }

    /// The name of `opcode`.
    #[inline]
    pub fn opcode_name(&self, opcode: Opcode) -> &str {
        self.opcodes.get(opcode.as_u32())
    }

    /// The name of every opcode, in the order of their numbers.
    pub fn opcode_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.opcodes.iter()
    }

    /// The opcode of that name, if the function has met it.
    pub fn find_opcode(&self, name: &str) -> Option<Opcode> {
        self.opcodes.find(name).map(Opcode::from_u32)
    }

    /// The name of `class`.
    pub fn class_name(&self, class: Class) -> &str {
        self.classes.get(class.as_u32())
    }

    /// The name of every register class, in the order of their numbers.
    pub fn class_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.classes.iter()
    }

    /// Every virtual register; a [`VirtReg`] is an index into them.
    #[inline]
    pub fn virtual_registers(&self) -> &[VirtualRegister] {
        &self.virtual_registers
    }

    /// One virtual register.
    #[inline]
    pub fn virtual_register(&self, register: VirtReg) -> &VirtualRegister {
        &self.virtual_registers[register.index()]
    }

    /// Whether any operand is a virtual register.
    pub fn has_virtual_operands(&self) -> bool {
        let mut operands = self.instructions.iter().flat_map(|inst| &self.operands[inst.operand_range()]);
        operands.any(|operand| matches!(operand.kind, super::OperandKind::Virtual(..)))
    }

    /// The virtual register spelled `%7` or `%sum`.
    pub fn find_virtual_register(&self, name: &str) -> Option<VirtReg> {
        let name = name.strip_prefix('%')?;
        let index = match name.parse::<usize>() {
            Ok(number) => Some(number).filter(|&number| number < self.num_numbered_registers()),
            Err(_) => self.virtual_names.find(name).map(|index| self.num_numbered_registers() + index as usize),
        };
        index.map(VirtReg::new)
    }

    /// How the text spells `register`, with the `%`.
    pub fn virtual_register_name(&self, register: VirtReg) -> String {
        match register.index().checked_sub(self.num_numbered_registers()) {
            Some(index) => format!("%{}", self.virtual_names.get(index as u32)),
            None => register.to_string(),
        }
    }

    fn num_numbered_registers(&self) -> usize {
        self.virtual_registers.len() - self.virtual_names.iter().len()
    }

    /// How the text spells `register`, with the `$`.
    pub fn register_name(&self, register: PhysReg) -> Cow<'_, str> {
        match register.bank {
            Bank::Other => self.other_registers.get(register.first.into()).into(),
            _ => register.to_string().into(),
        }
    }

    /// The physical register spelled `name`, with the `$`. One of [`Bank::Other`] is found only if the
    /// function has met it.
    pub fn find_register(&self, name: &str) -> Option<PhysReg> {
        PhysReg::parse(name).or_else(|| Some(PhysReg::new(Bank::Other, self.other_registers.find(name)? as u16, 1)))
    }
}

impl ControlFlow for Function<'_> {
    #[inline]
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    fn block_insts(&self, block: Block) -> InstRange {
        self.blocks[block.index()].insts
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        &self.successors[self.blocks[block.index()].successors.clone()]
    }

    #[inline]
    fn num_insts(&self) -> usize {
        self.instructions.len()
    }
}
