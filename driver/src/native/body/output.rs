//! The function that is being written, and the way from the MIR's operands to its own.

use gpu_amdgpu::{EditCode, Function};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_formats::mir;
use gpu_isa::{
    Bank, Description, Flags, Isa, Opcode, Operand, OperandFlags, OperandKind, PhysReg, SubReg, VirtReg, op,
};
use gpu_regalloc::function::ValueInfo;
use gpu_targets::FileId;

use super::values::{Slice, Values};

/// The operands of one instruction.
pub(super) type Operands = smallvec::SmallVec<[Operand; 16]>;

pub(super) struct Output<'a, 'text> {
    pub mir: &'a mir::Function<'text>,
    pub isa: Isa,
    pub values: Values,
    pub function: Function,
    /// For each value that is a home, its register in `function`, and whether any part of it has been written.
    registers: Vec<(Option<VirtReg>, bool)>,
}

impl<'a, 'text> Output<'a, 'text> {
    pub fn new(mir: &'a mir::Function<'text>, isa: Isa, values: Values) -> Self {
        let function = Function::with_capacity(mir.instructions().len());
        Self { mir, isa, registers: vec![(None, false); values.len()], values, function }
    }

    /// Appends an instruction that every target has. The table adds its hidden operands.
    pub fn add(&mut self, opcode: Opcode, operands: &[Operand]) {
        self.function.push(self.isa.describe(opcode).expect("every target has it"), operands);
    }

    /// Queues such an instruction for the finished `block`, before it switches lanes off and branches.
    pub fn add_before_branch(&mut self, block: Block, opcode: Opcode, operands: &[Operand]) {
        let branches = |&inst: &Inst| {
            let description = self.function.description(inst);
            description.has(Flags::TERMINATOR)
                || matches!(description.opcode(), op::S_AND_SAVEEXEC_B32 | op::S_AND_SAVEEXEC_B64)
        };
        let insts = self.function.block_insts(block);
        let before = insts.iter().rev().take_while(branches).last().unwrap_or(insts.end);
        self.function.insert(block, before, self.isa.describe(opcode).expect("every target has it"), operands);
    }

    /// Appends the first of two opcodes in wave32, and the second in wave64.
    pub fn add_by_wave(&mut self, opcodes: [Opcode; 2], operands: &[Operand]) {
        self.add(opcodes[usize::from(self.isa.wave_size() == 64)], operands);
    }

    /// EXEC, at the wavefront's size.
    pub fn exec(&self) -> PhysReg {
        PhysReg::new(Bank::Exec, 0, (self.isa.wave_size() / 32) as u8)
    }

    /// A new virtual register of `count` SGPRs, as an operand that reads it.
    pub fn new_scalar(&mut self, count: u8) -> Operand {
        let register = self.function.add_virtual_register(ValueInfo::new(FileId::SGPR, count, count.min(4)));
        Operand::new(OperandKind::Virtual(register, None))
    }

    /// The same for one VGPR.
    pub fn new_vector(&mut self) -> Operand {
        Operand::new(OperandKind::Virtual(self.function.add_virtual_register(ValueInfo::new(FileId::VGPR, 1, 1)), None))
    }

    /// The register of the output that stands for the home `value`.
    pub fn register(&mut self, value: VirtReg) -> VirtReg {
        let info = self.values.info(value);
        *self.registers[value.index()].0.get_or_insert_with(|| self.function.add_virtual_register(info))
    }

    /// An operand that reads `slice` of a root.
    pub fn read(&mut self, slice: Slice) -> Operand {
        if let Some(register) = self.values.constant_register(slice.value) {
            return Operand::read(register);
        }
        let home = self.values.home_of(slice);
        let part = SubReg { first_half: home.first, halves: home.halves };
        let part = Some(part).filter(|_| home != self.values.whole(home.value));
        Operand::new(OperandKind::Virtual(self.register(home.value), part))
    }

    /// An operand that writes `slice` of a root. The writes of one home must be asked for in their order.
    pub fn write(&mut self, slice: Slice) -> Operand {
        let mut operand = self.read(slice).with(OperandFlags::DEF);
        let is_first = !std::mem::replace(&mut self.registers[self.values.home_of(slice).value.index()].1, true);
        operand.flags.set(OperandFlags::UNDEF, is_first && matches!(operand.kind, OperandKind::Virtual(_, Some(_))));
        operand
    }

    /// Whether a write of any part of the home `value` has been asked for.
    pub fn has_written(&self, value: VirtReg) -> bool {
        self.registers[value.index()].1
    }

    /// Appends a copy, unless `from` already lives where `to` does.
    pub fn copy(&mut self, to: Slice, from: Slice) {
        if self.values.home_of(to) != self.values.home_of(from) && !self.copy_constant(to, from) {
            let operands = [self.write(to), self.read(from)];
            self.add(op::COPY, &operands);
        }
    }

    /// What `operand` of the MIR is in the output.
    pub fn operand(&mut self, operand: &Operand) -> Operand {
        // LLVM's marks of the last use do not survive the removal of copies.
        let flags = operand.flags - OperandFlags::KILLED - OperandFlags::RENAMABLE;
        let translated = match (operand.kind, self.values.source_of(operand)) {
            (_, Some(slice)) if operand.is_def() => self.write(slice),
            (_, Some(slice)) => self.read(slice),
            (OperandKind::Virtual(register, part), None) => {
                let info = self.values.info(register);
                Operand::new(OperandKind::Virtual(self.function.add_virtual_register(info), part))
                    .with(OperandFlags::UNDEF)
            }
            (OperandKind::Text(span), _) => {
                Operand::new(OperandKind::Text(self.function.add_text(self.mir.text(span))))
            }
            (OperandKind::RegisterMask(span), _) => {
                Operand::new(OperandKind::RegisterMask(self.function.add_text(self.mir.text(span))))
            }
            (kind, _) => Operand::new(kind),
        };
        Operand { tied_def: operand.tied_def, ..translated.with(flags - OperandFlags::DEAD) }
    }
}

/// Whether `operand` is one that the table adds to every instruction of this `description`.
pub(super) fn is_hidden(description: Description, operand: &Operand) -> bool {
    let banks = if operand.is_def() { description.hidden_writes() } else { description.hidden_reads() };
    operand.is_implicit() && operand.as_physical().is_some_and(|register| banks.contains(register.bank))
}
