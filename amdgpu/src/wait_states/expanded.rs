//! A function with the instructions of each statement of inline assembly in that statement's place.

use std::ops::Range;

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_isa::{Description, Isa, Opcode, Operand, OperandFlags, OperandKind, op};
use gpu_wait_states::{Edit, Error, Finding, Instructions};

use super::inline_assembly;
use super::view::View;
use crate::code::{Code, EditCode};

/// One of the function's own instructions, or an instruction of one of its statements.
#[derive(Clone, Copy)]
struct Entry {
    inst: Inst,
    /// Its place in [`Statements::pieces`], or [`OWN`].
    piece: u32,
}

const OWN: u32 = u32::MAX;

/// The instructions of a function's inline assembly, and how they are numbered among the others.
pub(super) struct Statements {
    entries: Vec<Entry>,
    /// For each of the function's instructions and for its end, the first entry.
    starts: Vec<Inst>,
    pieces: Vec<(Description, Range<usize>)>,
    operands: Vec<Operand>,
}

impl Statements {
    pub fn of(code: &impl Code, isa: Isa) -> Result<Self, Error> {
        let (entries, starts) = (Vec::with_capacity(code.num_insts()), Vec::with_capacity(code.num_insts() + 1));
        let mut all = Self { entries, starts, pieces: Vec::new(), operands: Vec::new() };
        for inst in (0..code.num_insts()).map(Inst::new) {
            all.starts.push(Inst::new(all.entries.len()));
            if code.opcode(inst) != Some(op::INLINEASM) {
                all.entries.push(Entry { inst, piece: OWN });
                continue;
            }
            let instructions = match code.operands(inst) {
                operands @ [Operand { kind: OperandKind::Text(text), .. }, ..] => {
                    inline_assembly::instructions(code.text(*text), operands, isa)
                }
                _ => Err("its first operand must be the text of the inline assembly"),
            };
            for instruction in instructions.map_err(|reason| Error::Instruction { inst, reason })? {
                all.entries.push(Entry { inst, piece: all.pieces.len() as u32 });
                let first = all.operands.len();
                all.operands.extend_from_slice(&instruction.operands);
                all.pieces.push((instruction.description, first..all.operands.len()));
            }
        }
        all.starts.push(Inst::new(all.entries.len()));
        Ok(all)
    }

    /// The function of `view` with these instructions in place.
    pub fn within<'a, C>(&'a self, view: View<'a, C>) -> Expanded<'a, C> {
        Expanded { statements: self, view }
    }

    /// The function's own instruction that `inst` is, or is a part of.
    pub fn origin(&self, inst: Inst) -> Inst {
        self.entries.get(inst.index()).map_or(Inst::new(self.starts.len() - 1), |entry| entry.inst)
    }

    /// The statements that have instructions.
    pub fn all(&self) -> impl Iterator<Item = Inst> {
        self.entries.iter().filter(|entry| entry.piece != OWN).map(|entry| entry.inst)
    }

    /// The statement that `edit` is made inside of, if there is one.
    pub fn around(&self, edit: &Edit) -> Option<Inst> {
        let entry = self.entries.get(edit.inst.index()).filter(|entry| entry.piece != OWN)?;
        (edit.inserted().is_none() || self.starts[entry.inst.index()] != edit.inst).then_some(entry.inst)
    }

    /// `edit`, which is inside no statement, by the numbers of `code`.
    pub fn edit_of(&self, code: &impl Code, edit: &Edit) -> Edit {
        let reason = edit.reason.map(|reason| gpu_wait_states::Reason {
            producer: reason.producer.map(|producer| self.origin(producer)),
            ..reason
        });
        Edit { inst: self.origin(edit.inst).min(code.block_insts(edit.block).end), reason, ..*edit }
    }

    /// `finding` by the function's own numbers.
    pub fn finding_of(&self, mut finding: Finding) -> Finding {
        (finding.producer, finding.consumer) = (self.origin(finding.producer), self.origin(finding.consumer));
        for range in &mut finding.path {
            let last = self.origin(Inst::new(range.end.index() - 1));
            *range = InstRange { start: self.origin(range.start), end: Inst::new(last.index() + 1) };
        }
        finding.workaround.iter_mut().for_each(|workaround| workaround.inst = self.origin(workaround.inst));
        finding
    }

    /// `error` by the function's own numbers.
    pub fn error_of(&self, error: Error) -> Error {
        match error {
            Error::Instruction { inst, reason } => Error::Instruction { inst: self.origin(inst), reason },
            other => other,
        }
    }

    /// Replaces each of the `chosen` statements, which are in layout order, by its instructions. A `KILL` goes before
    /// them, which keeps the registers that the statement declares to be written.
    pub fn spell_out(&self, code: &mut impl EditCode, isa: Isa, mut chosen: Vec<Inst>) {
        let kill = isa.describe(op::KILL).expect("every target has LLVM's own pseudos");
        chosen.dedup();
        let mut chosen = chosen.into_iter().peekable();
        for block in code.blocks() {
            while let Some(inst) = chosen.next_if(|&inst| inst < code.block_insts(block).end) {
                let written = code.operands(inst).iter().filter(|it| it.is_def()).filter_map(Operand::as_physical);
                let written: Vec<_> = written.map(|it| Operand::write(it).with(OperandFlags::IMPLICIT)).collect();
                code.replace(inst, kill, &written);
                for entry in &self.entries[self.starts[inst.index()].index()..self.starts[inst.index() + 1].index()] {
                    let (description, operands) = self.pieces[entry.piece as usize].clone();
                    code.insert(block, Inst::new(inst.index() + 1), description, &self.operands[operands]);
                }
            }
        }
        code.commit();
    }
}

pub(super) struct Expanded<'a, C> {
    statements: &'a Statements,
    view: View<'a, C>,
}

impl<C: Code> ControlFlow for Expanded<'_, C> {
    fn num_blocks(&self) -> usize {
        self.view.num_blocks()
    }

    fn block_insts(&self, block: Block) -> InstRange {
        let (InstRange { start, end }, starts) = (self.view.block_insts(block), &self.statements.starts);
        // The reader refuses blocks whose numbers are wrong.
        let first = |inst: Inst| starts.get(inst.index()).copied().unwrap_or(Inst::new(0));
        InstRange { start: first(start), end: first(end) }
    }

    fn successors(&self, block: Block) -> &[Block] {
        self.view.successors(block)
    }
}

impl<C: Code> Instructions for Expanded<'_, C> {
    #[inline]
    fn opcode(&self, inst: Inst) -> Option<Opcode> {
        let entry = self.statements.entries[inst.index()];
        match self.statements.pieces.get(entry.piece as usize) {
            Some((description, _)) => Some(description.opcode()),
            None => self.view.opcode(entry.inst),
        }
    }

    #[inline]
    fn operands(&self, inst: Inst) -> &[Operand] {
        let entry = self.statements.entries[inst.index()];
        match self.statements.pieces.get(entry.piece as usize) {
            Some((_, operands)) => &self.statements.operands[operands.clone()],
            None => self.view.operands(entry.inst),
        }
    }

    /// Hints stay out of a statement, as they do out of a bundle.
    fn is_glued(&self, inst: Inst) -> bool {
        let own = self.statements.origin(inst);
        self.statements.starts[own.index()] != inst || self.view.is_glued(own)
    }

    fn is_kernel(&self) -> bool {
        self.view.is_kernel()
    }

    fn allocated_vgprs(&self) -> Option<u16> {
        self.view.allocated_vgprs()
    }
}
