//! The statements and labels of a text or of a code object, in the order in which they are stored.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::num::NonZeroU8;
use std::ops::Range;
use std::sync::OnceLock;

use gpu_amdgpu::object::Descriptor;
use gpu_isa::{Constants, Description, Flags, Isa, Opcode, Operand, OperandKind, PhysReg, op};
use gpu_targets::Target;
use gpu_targets::waits::{Operation, WaitModel};
use hashbrown::{DefaultHashBuilder, HashTable};
use smallvec::SmallVec;

use super::image::Image;
use super::{Obstacle, ReadError};

/// An instruction, a mark's comment, or data among the instructions.
#[derive(Clone, Debug)]
pub(super) struct Statement {
    /// Where it stands in the text, if there is one.
    pub span: Range<u32>,
    pub line: u32,
    /// Its bytes in [`Listing::code`], if it was decoded.
    pub encoding: Range<u32>,
    pub operands: Range<u32>,
    /// Nothing if the statement cannot be analysed. Once a jump's purpose is known, this is the opcode that MIR has for
    /// that purpose, such as a return or a tail call.
    pub description: Option<Description>,
    opcode: Option<Opcode>,
    operation: Operation,
    pub obstacle: Option<Obstacle>,
    /// The bytes that it takes, if the parser has told.
    pub size: Option<NonZeroU8>,
    pub flags: StatementFlags,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct StatementFlags: u16 {
        /// It may go elsewhere than to the next statement, and not as a call does.
        const ENDS_BLOCK = 1;
        const FALLS_THROUGH = 1 << 1;
        /// A compiler's comments mark it as inline assembly.
        const INLINE = 1 << 2;
        /// It starts with a word of zeros, which pads a section and reads as an instruction.
        const ZERO = 1 << 3;
        /// It is part of a function, and execution can get there.
        const REACHED = 1 << 4;
        /// Execution can get there, but the functions hold copies of it; or it is such a copy.
        const COPIED = 1 << 5;
        /// It jumps by a distance that is written as a number, which new instructions could make wrong.
        const FIXED_DISTANCE = 1 << 6;
        /// It may run in expert scheduling mode.
        const EXPERT = 1 << 7;
        /// It may run while `s_setvskip` has switched vector instructions off.
        const MAY_BE_SKIPPED = 1 << 8;
        /// It runs with a VGPR bank that is certainly not the first.
        const BANKED = 1 << 9;
        /// An index that can have several values is added to some of its registers.
        const INDEXED = 1 << 10;
        /// Nothing is known of that index.
        const UNBOUNDED = 1 << 11;
        /// Its opcode adds an index to register numbers, or makes later instructions do so.
        const INDEXES = 1 << 12;
        /// It is a copy that belongs to one call of a subroutine.
        const IN_SUBROUTINE = 1 << 13;
    }
}

impl Statement {
    /// A statement that is `described`, or cannot be analysed. It has no place yet.
    #[inline]
    pub fn new(operands: Range<usize>, described: Result<Description, Obstacle>) -> Self {
        let description = described.ok();
        let operation = description.map_or(Operation::Unknown, Description::operation);
        let has = |flags| description.is_some_and(|it| it.has(flags));
        let mut flags = match operation {
            Operation::End => StatementFlags::ENDS_BLOCK,
            Operation::Branch | Operation::BranchOnVccz | Operation::IndirectJump if has(Flags::BARRIER) => {
                StatementFlags::ENDS_BLOCK
            }
            Operation::Branch | Operation::BranchOnVccz | Operation::IndirectJump => {
                StatementFlags::ENDS_BLOCK | StatementFlags::FALLS_THROUGH
            }
            _ => StatementFlags::FALLS_THROUGH,
        };
        flags.set(StatementFlags::INDEXES, has(Flags::INDEXED));
        Self {
            span: 0..0,
            line: 0,
            encoding: 0..0,
            operands: operands.start as u32..operands.end as u32,
            description,
            opcode: description.map(Description::opcode),
            operation,
            obstacle: described.err(),
            size: None,
            flags,
        }
    }

    #[inline]
    pub fn opcode(&self) -> Option<Opcode> {
        self.opcode
    }

    /// What it does, as far as its opcode tells.
    #[inline]
    pub fn operation(&self) -> Operation {
        self.operation
    }

    /// Whether it has any of `flags`.
    #[inline]
    pub fn is(&self, flags: StatementFlags) -> bool {
        self.flags.intersects(flags)
    }

    #[inline]
    pub fn is_decoded(&self) -> bool {
        !self.encoding.is_empty()
    }

    pub fn is_mark(&self) -> bool {
        matches!(self.opcode, Some(op::ASYNCMARK | op::WAIT_ASYNCMARK))
    }

    /// Says that nothing can be known of it.
    pub fn obstruct(&mut self, obstacle: Obstacle) {
        self.describe(None);
        self.obstacle = Some(obstacle);
    }

    fn describe(&mut self, description: Option<Description>) {
        (self.description, self.opcode) = (description, description.map(Description::opcode));
        self.operation = description.map_or(Operation::Unknown, Description::operation);
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Label<'t> {
    pub name: &'t str,
    /// The statement that follows it.
    pub statement: usize,
    pub declared: Option<Declared>,
}

/// What a symbol is declared to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Declared {
    Function,
    /// A kernel, with the place of its descriptor in [`Listing::kernels`] if the file has that.
    Kernel(Option<u32>),
}

impl Label<'_> {
    /// Whether it is the assembler's own, and so names no function.
    pub fn is_local(&self) -> bool {
        self.declared.is_none()
            && (self.name.starts_with(".L") || self.name.starts_with(|first: char| first.is_ascii_digit()))
    }
}

/// What a kernel's descriptor says.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel {
    pub descriptor: Descriptor,
    /// The listing's processor at the kernel's wavefront size.
    pub target: &'static Target,
    /// In a text, these may be expressions that only the assembler can work out.
    pub knows_registers: bool,
    pub knows_scratch: bool,
}

/// Bytes between two statements of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gap {
    /// As many as align the next statement to this.
    Alignment(u64),
    /// A run of padding.
    Fill,
}

#[derive(Debug)]
pub(super) struct Listing<'t> {
    /// Empty for a code object.
    pub text: &'t str,
    /// The bytes that statements were decoded from.
    pub code: Cow<'t, [u8]>,
    pub image: Option<&'t Image<'t>>,
    pub target: &'static Target,
    pub isa: Isa,
    pub model: &'static WaitModel,
    /// Those of the file, and after them any copies.
    pub statements: Vec<Statement>,
    /// For each copy, the statement that it was made from.
    pub originals: Vec<u32>,
    pub operands: Vec<Operand>,
    /// The labels in code, in the order of their statements.
    pub labels: Vec<Label<'t>>,
    /// The labels in a text's constant data, each with the offset of what follows it.
    pub data_labels: Vec<(&'t str, usize)>,
    pub kernels: Vec<Kernel>,
    /// What a text's metadata gives for [`largest_workgroup`](Self::largest_workgroup).
    pub stated_workgroup: Option<u32>,
    /// The statements that the one before does not run into, since a function or a section ends there.
    pub breaks: Vec<usize>,
    /// Each gap, with the statement that follows it.
    pub gaps: Vec<(usize, Gap)>,
    pub is_disassembly: bool,
    /// The addresses of each statement of the file. A text that is no disassembly gets them only if they are needed.
    pub extents: OnceLock<Vec<Range<u64>>>,
    /// For each name, its places in `labels`. Those in `data_labels` are numbered after them.
    places_by_name: OnceLock<(DefaultHashBuilder, HashTable<SmallVec<[usize; 1]>>)>,
}

impl<'t> Listing<'t> {
    pub fn new(target: &'static Target) -> Result<Self, ReadError> {
        let (model, isa) = target.dependencies.counters().zip(Isa::of(target)).ok_or(ReadError::Target(target.name))?;
        Ok(Self {
            text: "",
            code: Cow::Borrowed(&[]),
            image: None,
            target,
            isa,
            model,
            statements: Vec::new(),
            originals: Vec::new(),
            operands: Vec::new(),
            labels: Vec::new(),
            data_labels: Vec::new(),
            kernels: Vec::new(),
            stated_workgroup: None,
            breaks: Vec::new(),
            gaps: Vec::new(),
            is_disassembly: false,
            extents: OnceLock::new(),
            places_by_name: OnceLock::new(),
        })
    }

    /// The most work-items that the metadata allows any kernel.
    pub fn largest_workgroup(&self) -> Option<u32> {
        self.image.map_or(self.stated_workgroup, Image::largest_workgroup)
    }

    /// How many statements the file itself has.
    pub fn written(&self) -> usize {
        self.statements.len() - self.originals.len()
    }

    /// The statement of the file that statement `at` is, or is a copy of.
    pub fn original(&self, at: usize) -> usize {
        at.checked_sub(self.written()).map_or(at, |copy| self.originals[copy] as usize)
    }

    /// Appends a copy of statement `at`, with operands of its own.
    pub fn copy(&mut self, at: usize) {
        let (statement, first) = (self.statements[at].clone(), self.operands.len() as u32);
        self.operands.extend_from_within(statement.operands.start as usize..statement.operands.end as usize);
        self.statements.push(Statement { operands: first..self.operands.len() as u32, ..statement });
        self.originals.push(at as u32);
    }

    #[inline]
    pub fn operands_of(&self, at: usize) -> &[Operand] {
        let Range { start, end } = self.statements[at].operands;
        &self.operands[start as usize..end as usize]
    }

    pub fn operands_mut(&mut self, at: usize) -> &mut [Operand] {
        let Range { start, end } = self.statements[at].operands;
        &mut self.operands[start as usize..end as usize]
    }

    /// The first register that statement `at` writes.
    pub fn result(&self, at: usize) -> Option<PhysReg> {
        self.operands_of(at).iter().find(|operand| operand.is_def())?.as_physical()
    }

    /// The first register that statement `at` reads.
    pub fn source(&self, at: usize) -> Option<PhysReg> {
        self.operands_of(at).iter().filter(|operand| !operand.is_def()).find_map(Operand::as_physical)
    }

    /// The place among its operands of the one that says where statement `at` branches to.
    pub fn label_position(&self, at: usize) -> Option<usize> {
        self.statements[at].description?.operands().iter().position(|info| info.constants == Constants::Label)
    }

    /// The statement that `name` stands for in statement `at`. `1b` and `1f` are the nearest `1:` each way.
    pub fn label(&self, name: &str, at: usize) -> Option<usize> {
        let statement = |&place: &usize| Some(self.labels.get(place)?.statement);
        if !name.starts_with(|first: char| first.is_ascii_digit()) {
            let [only] = self.places_of(name.trim_matches('"')) else { return None };
            return statement(only);
        }
        let (number, way) = name.split_at_checked(name.len() - 1)?;
        let places = self.places_of(number);
        let after = places.partition_point(|place| statement(place).is_some_and(|statement| statement <= at));
        match way {
            "b" => statement(places[..after].last()?),
            "f" => statement(places.get(after)?),
            _ => None,
        }
    }

    /// The place of `name` in [`data_labels`](Self::data_labels).
    pub fn data_label(&self, name: &str) -> Option<usize> {
        self.places_of(name).first()?.checked_sub(self.labels.len())
    }

    fn places_of(&self, name: &str) -> &[usize] {
        let name_at = |place: usize| {
            self.labels.get(place).map_or_else(|| self.data_labels[place - self.labels.len()].0, |label| label.name)
        };
        let (hasher, table) = self.places_by_name.get_or_init(|| {
            let count = self.labels.len() + self.data_labels.len();
            let (hasher, mut table) = (DefaultHashBuilder::default(), HashTable::<SmallVec<_>>::with_capacity(count));
            for (place, name) in (0..count).map(|place| (place, name_at(place))) {
                let is_same = |places: &SmallVec<[usize; 1]>| name_at(places[0]) == name;
                let entry = table.entry(hasher.hash_one(name), is_same, |places| hasher.hash_one(name_at(places[0])));
                entry.or_insert_with(SmallVec::new).into_mut().push(place);
            }
            (hasher, table)
        });
        table.find(hasher.hash_one(name), |places| name_at(places[0]) == name).map_or(&[], |places| places)
    }

    /// What a symbol at statement `at` is declared to be.
    pub fn declared(&self, at: usize) -> Option<Declared> {
        let here = &self.labels[self.labels.partition_point(|label| label.statement < at)..];
        here.iter().take_while(|label| label.statement == at).find_map(|label| label.declared)
    }

    /// Whether the statement before `at` can run into it.
    pub fn runs_into(&self, at: usize) -> bool {
        at < self.written()
            && self.statements[at - 1].is(StatementFlags::FALLS_THROUGH)
            && self.breaks.binary_search(&at).is_err()
    }

    /// Gives statement `at` the opcode that says what it is for.
    pub fn reinterpret(&mut self, at: usize, opcode: Opcode) {
        self.statements[at].describe(self.isa.describe(opcode));
    }

    /// Whether statement `at` is of the kind that lies between functions.
    pub fn is_padding(&self, at: usize) -> bool {
        let statement = &self.statements[at];
        matches!(statement.opcode(), Some(op::S_NOP | op::S_CODE_END | op::S_CLAUSE | op::S_DELAY_ALU))
            || statement.obstacle == Some(Obstacle::Data)
            || statement.is(StatementFlags::ZERO)
    }

    /// Whether statement `at` may be data that only happens to read as an instruction.
    pub fn may_be_data(&self, at: usize) -> bool {
        self.is_disassembly || self.statements[at].is_decoded()
    }
}

/// The value of an operand that is a number, however it is encoded.
pub(super) fn number(operand: &Operand) -> Option<i64> {
    match operand.kind {
        OperandKind::Literal(value) => Some(value.into()),
        OperandKind::Literal64([low, high]) => Some(i64::from(high) << 32 | i64::from(low)),
        _ => operand.as_constant(),
    }
}
