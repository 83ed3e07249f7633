//! Runs straight-line code on symbolic values.
//!
//! Moves, additions of constants and accesses of spill slots are understood. The result of anything else is a hash of
//! its operation and its inputs, which is the same for all of its encodings.

use std::ops::Range;

use gpu_isa::{Bank, Description, Flags, Isa, Opcode, Operand, OperandInfo, OperandKind, PhysReg, Role, op};
use hashbrown::HashMap;

use super::cells::{Cell, Term, Values, mix};
use super::decode::{Decoded, is_checkpoint};
use super::spelling::{moved_words, unpacked_fma};
use crate::convention::STACK_POINTER;
use crate::forms::halves_of_dual;
use crate::object::Usage;
use crate::registers::physical;
use crate::routine::Routine;

/// The bits of a source's modifiers by which a long encoding repeats which halves its operands name.
const HALF_SELECTORS: Term = 0b1100;

fn plus(term: Term, constant: u32) -> Term {
    term & !0xFFFF_FFFF | u64::from((term as u32).wrapping_add(constant))
}

/// What is known of a function's frame, in bytes for each lane.
#[derive(Clone, Debug)]
pub(super) struct Frame {
    pub is_callable: bool,
    /// What a scalar offset counts for one byte. It is 1 unless the frame is reached through a buffer descriptor.
    pub scale: u32,
    /// The private arrays lie before these, and the saved registers after them.
    pub spills: Range<u32>,
    pub bytes: u32,
}

/// The registers that an instruction loads from the frame or stores there, if no lane has an address of its own.
pub(super) struct FrameAccess {
    pub data: PhysReg,
    pub is_load: bool,
    pub scalar_offset: Operand,
    pub offset: u32,
}

impl Frame {
    pub fn new(routine: &Routine, spill_slots: u32, usage: &Usage) -> Self {
        let has_descriptor = routine.target.amd().is_some_and(|amd| !amd.features.architected_scratch);
        Self {
            is_callable: routine.is_callable(),
            scale: if has_descriptor { routine.target.wave_size } else { 1 },
            spills: routine.private_bytes..routine.private_bytes + 4 * spill_slots,
            bytes: usage.scratch_bytes.saturating_sub(routine.callees.as_ref().map_or(0, |it| it.scratch_bytes)),
        }
    }

    pub fn access(&self, description: Description, operands: &[Operand]) -> Option<FrameAccess> {
        let operand = |role| Some(operands[description.position(role)?]);
        let is_whole = match description.opcode() {
            op::BUFFER_LOAD_DWORD_OFFSET | op::BUFFER_STORE_DWORD_OFFSET => {
                self.scale > 1 && operand(Role::Srsrc)?.as_physical() == Some(PhysReg::new(Bank::Sgpr, 0, 4))
            }
            op::SCRATCH_LOAD_DWORD_ST
            | op::SCRATCH_LOAD_DWORD_SADDR
            | op::SCRATCH_LOAD_DWORDX2_ST
            | op::SCRATCH_LOAD_DWORDX2_SADDR
            | op::SCRATCH_LOAD_DWORDX3_ST
            | op::SCRATCH_LOAD_DWORDX3_SADDR
            | op::SCRATCH_LOAD_DWORDX4_ST
            | op::SCRATCH_LOAD_DWORDX4_SADDR
            | op::SCRATCH_STORE_DWORD_ST
            | op::SCRATCH_STORE_DWORD_SADDR
            | op::SCRATCH_STORE_DWORDX2_ST
            | op::SCRATCH_STORE_DWORDX2_SADDR
            | op::SCRATCH_STORE_DWORDX3_ST
            | op::SCRATCH_STORE_DWORDX3_SADDR
            | op::SCRATCH_STORE_DWORDX4_ST
            | op::SCRATCH_STORE_DWORDX4_SADDR => self.scale == 1,
            _ => false,
        };
        if !is_whole || operand(Role::Cpol)?.as_constant() != Some(0) {
            return None;
        }
        Some(FrameAccess {
            data: operands[0].as_physical().filter(|data| data.bank.is_vector())?,
            is_load: description.operands()[0].is_def,
            scalar_offset: operand(Role::Saddr).or(operand(Role::Soffset)).unwrap_or(Operand::immediate(0)),
            offset: operand(Role::Offset)?.as_constant()? as u32,
        })
    }
}

/// The state of a wavefront, in terms of its state at the start of the block.
pub(super) struct Machine {
    isa: Isa,
    pub frame: Frame,
    values: Values,
    /// The results of the running instruction, which are written once all its inputs have been read.
    pending: Vec<(Cell, Term)>,
    /// The cells that have been written since this was last cleared.
    pub written: Vec<Cell>,
    /// Likewise the effects, each with the offset of its instruction.
    pub effects: Vec<(Term, u32)>,
    /// For a vector register that a constant has been written to: that write, and the value that it left.
    constants: HashMap<Cell, [Term; 2]>,
    last_effect: Term,
    offset: u32,
}

impl Machine {
    pub fn new(isa: Isa, frame: Frame) -> Self {
        let (values, written, effects) = (Values::new(), Vec::with_capacity(128), Vec::with_capacity(16));
        Self {
            isa,
            frame,
            values,
            pending: Vec::with_capacity(32),
            written,
            effects,
            constants: HashMap::new(),
            last_effect: 0,
            offset: 0,
        }
    }

    pub fn reset(&mut self) {
        self.values.reset();
        self.constants.clear();
        self.last_effect = 0;
    }

    #[inline]
    pub fn get(&self, cell: Cell) -> Term {
        self.values.get(cell)
    }

    /// Gives `cell` a value that equals no other.
    pub fn forget(&mut self, cell: Cell) {
        self.values.set(cell, cell.unknown());
    }

    pub fn run_decoded(&mut self, inst: &Decoded) {
        self.offset = inst.offset;
        self.run(inst.description, &inst.operands);
    }

    /// Runs an instruction that every target has.
    pub fn run_opcode(&mut self, opcode: Opcode, operands: &[Operand]) {
        self.evaluate_opcode(opcode, operands);
        self.commit();
    }

    pub fn run(&mut self, description: Description, operands: &[Operand]) {
        self.evaluate(description, operands);
        self.commit();
    }

    /// Copies cells all at once, in the lanes that are on unless they are scalar.
    pub fn copy(&mut self, pairs: impl IntoIterator<Item = (Cell, Cell)>) {
        for (to, from) in pairs.into_iter().filter(|(to, from)| to != from) {
            self.write(to, self.get(from));
        }
        self.commit();
    }

    /// Gives the two halves of EXEC these values, and returns those that they had.
    pub fn set_exec(&mut self, halves: [Term; 2]) -> [Term; 2] {
        [0, 1].map(|n| {
            let cell = Cell::of(PhysReg::EXEC, n);
            let old = self.get(cell);
            self.values.set(cell, halves[usize::from(n)]);
            old
        })
    }

    fn commit(&mut self) {
        for &(cell, value) in &self.pending {
            self.values.set(cell, value);
            self.written.push(cell);
        }
        self.pending.clear();
    }

    fn exec(&self) -> PhysReg {
        PhysReg { count: (self.isa.wave_size() / 32) as u8, ..PhysReg::EXEC }
    }

    #[inline]
    fn write(&mut self, cell: Cell, mut value: Term) {
        if cell.is_per_lane() {
            let old = self.get(cell);
            if value != old {
                let write = mix(self.read_register(self.exec()), value);
                value = if value >> 32 == 0 { self.after_constant(cell, write, old) } else { mix(write, old) };
            }
        } else if cell.is_of(Bank::Null) {
            return;
        }
        self.pending.push((cell, value));
    }

    /// The value of `cell` after a `write` of a constant. A second write of it, in the same lanes, changes nothing.
    #[inline(never)]
    fn after_constant(&mut self, cell: Cell, write: Term, old: Term) -> Term {
        let last = self.constants.entry(cell).or_default();
        if *last != [write, old] {
            *last = [write, mix(write, old)];
        }
        last[1]
    }

    #[inline(always)]
    fn read_register(&self, register: PhysReg) -> Term {
        if register.count == 1 && register.half.is_none() && register.bank != Bank::Null {
            return self.get(Cell::of(register, 0));
        }
        self.read_any_register(register)
    }

    fn read_any_register(&self, register: PhysReg) -> Term {
        if register.bank == Bank::Null {
            return 0;
        }
        let first = self.get(Cell::of(register, 0));
        let whole = (1..register.count).fold(first, |term, n| mix(term, self.get(Cell::of(register, n))));
        register.half.filter(|_| register.bank.is_vector()).map_or(whole, |half| mix(whole, 3 + half as u64))
    }

    /// The value of the `index`th register of `operand`, or of as many bits of a constant.
    fn read_word(&self, operand: &Operand, index: u8) -> Term {
        match operand.kind {
            OperandKind::Physical(PhysReg { bank: Bank::Null, .. }) => 0,
            OperandKind::Physical(register) => self.get(Cell::of(register, index)),
            OperandKind::Literal(word) => [word, 0][usize::from(index.min(1))].into(),
            OperandKind::Literal64(words) => words[usize::from(index.min(1))].into(),
            _ => operand.as_constant().map_or(mix(0, 5), |value| (value >> (32 * index.min(1))) as u32 as Term),
        }
    }

    #[inline(always)]
    fn read(&self, operand: &Operand, row: &OperandInfo) -> Term {
        match operand.as_physical() {
            Some(register) => self.read_register(register),
            // A long encoding has only the low half of such a number, which the builder therefore never uses.
            None if matches!(operand.kind, OperandKind::Immediate(..-16)) => self.read_word(operand, 0),
            None if row.class.halves > 2 => self.read_word(operand, 0) | self.read_word(operand, 1) << 32,
            None => self.read_word(operand, 0),
        }
    }

    fn evaluate_opcode(&mut self, opcode: Opcode, operands: &[Operand]) {
        match self.isa.describe(opcode) {
            Some(description) => self.evaluate(description, operands),
            None => self.effects.push((0, self.offset)),
        }
    }

    fn evaluate(&mut self, description: Description, operands: &[Operand]) {
        let result = operands.first().and_then(Operand::as_physical).unwrap_or(PhysReg::NO_REG);
        let constant = |index: usize| operands.get(index).and_then(Operand::as_constant).map(|value| value as u32);
        match description.opcode() {
            op::S_MOV_B32
            | op::S_MOV_B64
            | op::V_MOV_B32_e32
            | op::V_MOV_B32_e64
            | op::V_MOV_B64_e32
            | op::V_MOV_B64_e64
            | op::V_ACCVGPR_READ_B32_e64
            | op::V_ACCVGPR_WRITE_B32_e64
            | op::V_ACCVGPR_MOV_B32 => {
                (0..result.count).for_each(|n| self.write(Cell::of(result, n), self.read_word(&operands[1], n)));
            }
            op::S_MOVK_I32 => self.write(Cell::of(result, 0), (constant(1).unwrap_or(0) as i16 as u32).into()),
            op::V_SWAP_B32 => {
                let other = operands[1].as_physical().unwrap_or(PhysReg::NO_REG);
                self.write(Cell::of(result, 0), self.get(Cell::of(other, 0)));
                self.write(Cell::of(other, 0), self.get(Cell::of(result, 0)));
            }
            op::S_AND_SAVEEXEC_B32 => self.save_exec(result, operands[1], op::S_AND_B32),
            op::S_AND_SAVEEXEC_B64 => self.save_exec(result, operands[1], op::S_AND_B64),
            // `mask & !exec` is `(mask | exec) ^ exec`, which is how the source opens the else arm of a conditional.
            opcode @ (op::S_ANDN2_SAVEEXEC_B32 | op::S_ANDN2_SAVEEXEC_B64) => {
                let [or, xor] = match opcode {
                    op::S_ANDN2_SAVEEXEC_B32 => [op::S_OR_SAVEEXEC_B32, op::S_XOR_B32],
                    _ => [op::S_OR_SAVEEXEC_B64, op::S_XOR_B64],
                };
                let exec = Operand::read(self.exec());
                self.run_opcode(or, operands);
                self.evaluate_opcode(xor, &[exec, exec, operands[0]]);
            }
            op::S_ADDC_U32 if operands.len() == 4 => {
                self.write(Cell::of(result, 0), plus(self.read_word(&operands[1], 0), constant(2).unwrap_or(0)));
            }
            opcode @ (op::S_ADD_U32 | op::S_SUB_U32) if constant(2).is_some() => {
                self.hash(description, operands);
                let distance = constant(2).map_or(0, |it| if opcode == op::S_ADD_U32 { it } else { it.wrapping_neg() });
                self.write(Cell::of(result, 0), plus(self.read_word(&operands[1], 0), distance));
            }
            op::V_PK_FMA_F32 => match unpacked_fma(operands) {
                Some(halves) => halves.iter().for_each(|half| self.evaluate_opcode(op::V_FMA_F32_e64, half)),
                None => self.hash(description, operands),
            },
            op::V_PK_MOV_B32 if let Some(words) = moved_words(operands) => {
                for (n, (source, index)) in (0..).zip(words) {
                    self.write(Cell::of(result, n), self.read_word(&source, index));
                }
            }
            _ if description.has(Flags::VOPD)
                && let Some(halves) = halves_of_dual(self.isa, description, operands) =>
            {
                halves.iter().for_each(|(half, operands)| self.evaluate(*half, operands));
            }
            _ if description.has(Flags::SCRATCH | Flags::MUBUF) && self.spill(description, operands).is_some() => {}
            _ => self.hash(description, operands),
        }
    }

    /// Copies EXEC to `result`, and combines it with `mask` by `operation`.
    fn save_exec(&mut self, result: PhysReg, mask: Operand, operation: Opcode) {
        let exec = Operand::read(self.exec());
        (0..result.count).for_each(|n| self.write(Cell::of(result, n), self.read_word(&exec, n)));
        self.evaluate_opcode(operation, &[exec, exec, mask]);
    }

    /// Runs an access of spill slots, if that is what the instruction is.
    fn spill(&mut self, description: Description, operands: &[Operand]) -> Option<()> {
        let access = self.frame.access(description, operands)?;
        let base = if self.frame.is_callable { Cell::of(physical(STACK_POINTER, 1), 0).at_start() } else { 0 };
        let pointer = self.read_word(&access.scalar_offset, 0);
        let distance = (pointer as u32).wrapping_sub(base as u32);
        let offset = (distance / self.frame.scale).wrapping_add(access.offset);
        let is_known = pointer >> 32 == base >> 32 && distance.is_multiple_of(self.frame.scale);
        (is_known && self.frame.spills.contains(&offset)).then_some(())?;
        for n in 0..access.data.count {
            let (register, slot) = (Cell::of(access.data, n), Cell::frame(offset + 4 * u32::from(n)));
            let (to, from) = if access.is_load { (register, slot) } else { (slot, register) };
            self.write(to, self.get(from));
        }
        Some(())
    }

    fn hash(&mut self, description: Description, operands: &[Operand]) {
        // A lane mask is the same input or result whether it is named or is VCC by implication.
        let hidden_key = |bank: Bank| 256 + bank as u64;
        let key = |row: &OperandInfo| match row.role {
            Role::Sdst | Role::Src2 if row.is_lane_mask => hidden_key(Bank::Vcc),
            role => role as u64,
        };
        let names_halves = || operands.iter().filter_map(Operand::as_physical).any(|register| register.half.is_some());
        let rows = description.operands();
        let results = rows.iter().take_while(|row| row.is_def).count();
        // The first two sources with their modifiers, and the rest. A modifier of 0 is the same as none.
        let (mut sources, mut rest) = ([[0; 2]; 2], 0u64);
        for (row, operand) in rows.iter().zip(operands).skip(results) {
            if matches!(operand.kind, OperandKind::Immediate(0)) {
                continue;
            }
            let value = match (row.role, self.read(operand, row)) {
                (Role::OpSel, _) if names_halves() => 0,
                (Role::Src0Modifiers | Role::Src1Modifiers | Role::Src2Modifiers, value) if names_halves() => {
                    value & !HALF_SELECTORS
                }
                (_, value) => value,
            };
            match (row.role, value) {
                (_, 0) => {}
                (Role::Src0, value) => sources[0][0] = value,
                (Role::Src0Modifiers, value) => sources[0][1] = value,
                (Role::Src1, value) => sources[1][0] = value,
                (Role::Src1Modifiers, value) => sources[1][1] = value,
                (_, value) => rest = rest.wrapping_add(mix(key(row), value)),
            }
        }
        for bank in description.hidden_reads().iter() {
            let value = self.read_register(description.hidden_register(bank));
            rest = rest.wrapping_add(if value == 0 { 0 } else { mix(hidden_key(bank), value) });
        }
        let (a, b) = (mix(sources[0][0], sources[0][1]), mix(sources[1][0], sources[1][1]));
        let long = description.long_form().unwrap_or(description);
        let (own, ordered) = (identity(long), |form, a, b| mix(mix(form, a), b));
        let commuted = long.commuted().map(|other| ordered(if other == long { own } else { identity(other) }, b, a));
        let mut term = mix(ordered(own, a, b).min(commuted.unwrap_or(Term::MAX)), rest);
        if description.has(Flags::MAY_LOAD | Flags::MAY_STORE | Flags::SIDE_EFFECTS) || is_checkpoint(description) {
            term = mix(term, self.last_effect);
            self.last_effect = term;
            self.effects.push((term, self.offset));
        }
        for bank in description.hidden_writes().iter() {
            self.write_result(description.hidden_register(bank), term, hidden_key(bank));
        }
        for (row, operand) in rows[..results].iter().zip(operands) {
            if let Some(register) = operand.as_physical() {
                self.write_result(register, term, key(row));
            }
        }
    }

    /// Writes the result with this `key` of the instruction that is known by `term`.
    fn write_result(&mut self, register: PhysReg, term: Term, key: u64) {
        let half = register.half.map_or(0, |half| 1 + half as u64);
        for n in 0..register.count {
            self.write(Cell::of(register, n), mix(term, key << 16 | half << 8 | u64::from(n)));
        }
    }
}

/// A number for the operation, which opcodes that differ only in how LLVM ties their operands have in common.
#[inline]
fn identity(description: Description) -> u64 {
    description.mnemonic_number().map_or_else(|| 1 << 16 | description.opcode().index() as u64, u64::from)
}
