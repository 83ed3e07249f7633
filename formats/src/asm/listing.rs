//! The statements and labels of a file, in the order of the text.

use std::ops::Range;

use gpu_isa::{Description, Flags, Isa, Opcode, Operand, OperandKind, PhysReg, op};
use gpu_targets::waits::{Operation, WaitModel};
use hashbrown::HashSet;

use super::Obstacle;

/// An instruction, a mark's comment, or data among the instructions.
#[derive(Clone, Debug)]
pub(super) struct Statement {
    pub span: Range<u32>,
    pub line: u32,
    pub operands: Range<u32>,
    /// Nothing if the statement cannot be analysed. Once a jump's purpose is known, this is the opcode that MIR has for
    /// that purpose, such as a return or a tail call.
    pub description: Option<Description>,
    pub obstacle: Option<Obstacle>,
    /// It may run in expert scheduling mode.
    pub expert: bool,
    /// A compiler's comments mark it as inline assembly.
    pub is_inline: bool,
    /// It may go elsewhere than to the next statement, and not as a call does.
    pub ends_block: bool,
    pub falls_through: bool,
}

impl Statement {
    /// A statement that is `described`, or cannot be analysed.
    #[inline]
    pub fn new(
        span: Range<usize>,
        line: u32,
        operands: Range<usize>,
        described: Result<Description, Obstacle>,
    ) -> Self {
        let description = described.ok();
        let operation = description.map_or(Operation::Unknown, Description::operation);
        let ends_block =
            matches!(operation, Operation::Branch | Operation::BranchOnVccz | Operation::IndirectJump | Operation::End);
        Self {
            span: span.start as u32..span.end as u32,
            line,
            operands: operands.start as u32..operands.end as u32,
            description,
            obstacle: described.err(),
            expert: false,
            is_inline: false,
            ends_block,
            falls_through: !ends_block
                || operation != Operation::End && !description.is_some_and(|it| it.has(Flags::BARRIER)),
        }
    }

    #[inline]
    pub fn opcode(&self) -> Option<Opcode> {
        self.description.map(Description::opcode)
    }

    /// What it does, as far as its opcode tells.
    #[inline]
    pub fn operation(&self) -> Operation {
        self.description.map_or(Operation::Unknown, Description::operation)
    }

    pub fn is_mark(&self) -> bool {
        matches!(self.opcode(), Some(op::ASYNCMARK | op::WAIT_ASYNCMARK))
    }

    /// Says that nothing can be known of it.
    pub fn obstruct(&mut self, obstacle: Obstacle) {
        (self.description, self.obstacle) = (None, Some(obstacle));
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Label<'t> {
    pub name: &'t str,
    /// The statement that follows it.
    pub statement: usize,
}

impl Label<'_> {
    /// Whether it is the assembler's own, and so names no function.
    pub fn is_local(&self) -> bool {
        self.name.starts_with(".L") || self.name.starts_with(|first: char| first.is_ascii_digit())
    }
}

/// Where `llvm-objdump` found a statement.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Address {
    pub section: u32,
    pub start: u64,
    pub end: u64,
    /// The low half of its first word, which in a branch is the distance.
    pub immediate: i16,
    /// It is a word of zeros, which pads a section and reads as an instruction.
    pub is_zero: bool,
}

#[derive(Debug)]
pub(super) struct Listing<'t> {
    pub text: &'t str,
    pub isa: Isa,
    pub model: &'static WaitModel,
    pub statements: Vec<Statement>,
    pub operands: Vec<Operand>,
    pub labels: Vec<Label<'t>>,
    /// The symbols that are declared to be functions, kernels included.
    pub functions: HashSet<&'t str>,
    pub kernels: HashSet<&'t str>,
    /// The statements that the one before does not run into, since a function or a section ends there.
    pub breaks: Vec<usize>,
    /// The statements that follow a run of padding.
    pub fills: Vec<usize>,
    pub is_disassembly: bool,
    /// One for each statement of a disassembly.
    pub addresses: Vec<Address>,
}

impl<'t> Listing<'t> {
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

    /// The last operand of statement `at`, if it is a label or an expression with a symbol.
    pub fn symbolic_operand(&self, at: usize) -> Option<&'t str> {
        let OperandKind::Text(span) = self.operands_of(at).last()?.kind else { return None };
        Some(&self.text[span.range()])
    }

    /// Gives statement `at` the opcode that says what it is for.
    pub fn reinterpret(&mut self, at: usize, opcode: Opcode) {
        self.statements[at].description = self.isa.describe(opcode);
    }

    /// Whether statement `at` is of the kind that lies between functions.
    pub fn is_padding(&self, at: usize) -> bool {
        let statement = &self.statements[at];
        matches!(statement.opcode(), Some(op::S_NOP | op::S_CODE_END | op::S_CLAUSE | op::S_DELAY_ALU))
            || statement.obstacle == Some(Obstacle::Data)
            || self.addresses.get(at).is_some_and(|address| address.is_zero)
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
