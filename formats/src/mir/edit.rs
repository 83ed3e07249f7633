//! Edits to a function. None of them touches text.
//!
//! A change to an instruction takes effect at once. Insertions and removals wait for
//! [`Function::commit`], so every [`Inst`] keeps its meaning while a pass's edits are applied.

use std::borrow::Cow;

use gpu_flow::{Block, EntityRef, Inst};

use super::function::NewSlot;
use super::instruction::{CommentId, State};
use super::{
    Bank, Function, Header, Instruction, LiveIn, MemoryOperand, Opcode, Operand, PhysReg, SpillKind, StackSlot,
};

impl<'a> Function<'a> {
    /// Its YAML fields, for editing.
    pub fn header_mut(&mut self) -> &mut Header<'a> {
        &mut self.header
    }

    /// The opcode of that name, which is added if the function has not met it.
    pub fn intern_opcode(&mut self, name: impl Into<Cow<'a, str>>) -> Opcode {
        let opcode = Opcode::from_u32(self.opcodes.intern(name));
        if opcode.index() == self.table_opcodes.len() {
            self.table_opcodes.push(gpu_isa::Opcode::find(self.opcode_name(opcode)));
        }
        opcode
    }

    /// The same for an opcode of the instruction table.
    #[inline]
    pub(super) fn intern_table_opcode(&mut self, opcode: gpu_isa::Opcode) -> Opcode {
        // A pass adds the same few opcodes again and again, and those are the last in the list.
        let mut newest = self.table_opcodes.iter().enumerate().rev().take(4);
        if let Some((index, _)) = newest.find(|(_, known)| **known == Some(opcode)) {
            return Opcode::new(index);
        }
        let own = Opcode::from_u32(self.opcodes.intern(opcode.name()));
        if own.index() == self.table_opcodes.len() {
            self.table_opcodes.push(Some(opcode));
        }
        own
    }

    /// The physical register spelled `name`, with the `$`, which may be one of [`Bank::Other`].
    pub fn intern_register(&mut self, name: &'a str) -> PhysReg {
        PhysReg::parse(name).unwrap_or_else(|| PhysReg::new(Bank::Other, self.other_registers.intern(name) as u16, 1))
    }

    #[inline]
    fn edited(&mut self, inst: Inst) -> &mut Instruction {
        let instruction = &mut self.instructions[inst.index()];
        instruction.state |= State::EDITED;
        instruction
    }

    /// The instruction's operands, to change in place. The instruction will be written afresh.
    #[inline]
    pub fn operands_mut(&mut self, inst: Inst) -> &mut [Operand] {
        let range = self.edited(inst).operand_range();
        &mut self.operands[range]
    }

    /// Changes the instruction's opcode.
    #[inline]
    pub fn set_opcode(&mut self, inst: Inst, opcode: Opcode) {
        self.edited(inst).opcode = opcode;
    }

    /// Replaces all of the instruction's operands.
    pub fn set_operands(&mut self, inst: Inst, operands: impl IntoIterator<Item = Operand>) {
        let first = self.operands.len();
        self.operands.extend(operands);
        let count = self.operands.len() - first;
        let instruction = self.edited(inst);
        (instruction.first_operand, instruction.num_operands) = (first as u32, count as u16);
    }

    /// Appends an operand to the instruction.
    pub fn push_operand(&mut self, inst: Inst, operand: Operand) {
        let range = self.edited(inst).operand_range();
        if range.end != self.operands.len() {
            self.instructions[inst.index()].first_operand = self.operands.len() as u32;
            self.operands.extend_from_within(range);
        }
        self.operands.push(operand);
        self.instructions[inst.index()].num_operands += 1;
    }

    /// Writes `comment`, which must be one line, after the instruction.
    pub fn set_comment(&mut self, inst: Inst, comment: String) {
        self.instructions[inst.index()] = self.with_comment(*self.instruction(inst), comment);
    }

    /// Makes an instruction for [`Function::insert`]. Results come first in `operands`.
    #[inline]
    pub fn create(&mut self, opcode: Opcode, operands: impl IntoIterator<Item = Operand>) -> Instruction {
        let first = self.operands.len();
        self.operands.extend(operands);
        Instruction {
            opcode,
            first_operand: first as u32,
            num_operands: (self.operands.len() - first) as u16,
            first_memory: 0,
            num_memory: 0,
            source: None.into(),
            comment: None.into(),
            state: State::NEW,
        }
    }

    /// Makes a copy of `inst` as it is now, for [`Function::insert`], with its modifiers, annotations and
    /// memory operands. The copy's operands are returned for changing.
    pub fn duplicate(&mut self, inst: Inst) -> (Instruction, &mut [Operand]) {
        let original = *self.instruction(inst);
        let first = self.operands.len();
        self.operands.extend_from_within(original.operand_range());
        (Instruction { first_operand: first as u32, state: State::NEW, ..original }, &mut self.operands[first..])
    }

    /// `instruction` with `memory` as its one memory operand.
    #[inline]
    pub fn with_memory(&mut self, instruction: Instruction, memory: MemoryOperand) -> Instruction {
        self.memory.push(memory);
        Instruction { first_memory: self.memory.len() as u32 - 1, num_memory: 1, ..instruction }
    }

    /// `instruction` with `comment`, which must be one line, after it.
    pub fn with_comment(&mut self, instruction: Instruction, comment: String) -> Instruction {
        self.comments.push(comment);
        let comment = CommentId::new(self.comments.len() - 1).into();
        Instruction { comment, state: instruction.state | State::EDITED, ..instruction }
    }

    /// Queues `instruction` to go into `block` before `before`, which is one of the block's instructions or
    /// its end. Instructions queued for one place keep their order. One that goes before a member of a
    /// bundle joins the bundle.
    ///
    /// # Panics
    /// If `before` is not in `block` or at its end.
    #[inline]
    pub fn insert(&mut self, block: Block, before: Inst, mut instruction: Instruction) {
        let insts = self.blocks[block.index()].insts;
        assert!(insts.start <= before && before <= insts.end, "{before} is not in {block}");
        instruction.state = State::NEW;
        instruction.state.set(State::IN_BUNDLE, before < insts.end && self.instruction(before).in_bundle());
        self.insertions.push((block, before, instruction));
    }

    /// Writes `comment`, which must be one line, after the instruction that was queued last.
    pub(super) fn comment_on_last_insertion(&mut self, comment: String) {
        if let Some((block, before, instruction)) = self.insertions.pop() {
            let instruction = self.with_comment(instruction, comment);
            self.insert(block, before, instruction);
        }
    }

    /// Queues `inst` for removal.
    ///
    /// # Panics
    /// If `inst` opens a bundle.
    #[inline]
    pub fn remove(&mut self, inst: Inst) {
        assert!(!self.instruction(inst).opens_bundle(), "{inst} opens a bundle");
        self.removals.push(inst);
    }

    /// Carries out the queued insertions and removals, and numbers the instructions afresh.
    pub fn commit(&mut self) {
        let ranges = self.blocks.iter_mut().map(|block| &mut block.insts);
        gpu_flow::splice(&mut self.instructions, ranges, &mut self.insertions, &mut self.removals);
    }

    /// Replaces the block's `liveins:`.
    pub fn set_live_ins(&mut self, block: Block, live_ins: impl IntoIterator<Item = impl Into<LiveIn>>) {
        let first = self.live_ins.len();
        self.live_ins.extend(live_ins.into_iter().map(Into::into));
        let block = &mut self.blocks[block.index()];
        block.live_ins = first..self.live_ins.len();
        block.live_ins_changed = true;
    }

    /// Adds a spill slot to `stack:`, after the objects that are there.
    pub fn add_spill_slot(&mut self, bytes: u32, alignment: u32, kind: SpillKind) -> StackSlot {
        self.new_slots.push(NewSlot { bytes, alignment, kind });
        StackSlot::from_u32(self.first_new_slot + self.new_slots.len() as u32 - 1)
    }

    /// Has the text say that no virtual register is left: `registers:` is written empty, and so is each
    /// `virtual-reg` of the function's `liveins:`.
    pub fn clear_virtual_registers(&mut self) {
        self.virtual_registers_cleared = true;
    }
}
