//! LLVM's pseudos for constants, which become one move where the encoding has room and else one for each register.

use gpu_amdgpu::EditCode;
use gpu_amdgpu::numbers::depends_on_extension;
use gpu_flow::{Block, ControlFlow, Inst};
use gpu_isa::{Bank, Flags, Opcode, Operand, OperandFlags, OperandKind, PhysReg, VirtReg, op};
use gpu_regalloc::function::Class;
use gpu_targets::FileId;

use super::output::Output;
use super::values::Slice;

/// Whether `opcode` moves its source into its result, and may have a constant there that it cannot encode.
pub(super) fn is_move(opcode: Opcode) -> bool {
    matches!(
        opcode,
        op::S_MOV_B64
            | op::S_MOV_B64_IMM_PSEUDO
            | op::V_MOV_B64_PSEUDO
            | op::AV_MOV_B32_IMM_PSEUDO
            | op::AV_MOV_B64_IMM_PSEUDO
    )
}

impl Output<'_, '_> {
    /// Appends the moves of the number `bits` into `to`, which has one register or two.
    pub fn move_constant(&mut self, to: Slice, bits: i64) {
        let home = self.values.home_of(to).value;
        let class = self.values[home].info.expect("each class that an operand names has been checked").class;
        let (single, pair) = match class.file() {
            FileId::VGPR => (op::V_MOV_B32_e32, Some((op::V_MOV_B64_e32, Bank::Vgpr))),
            FileId::AGPR => (op::V_ACCVGPR_WRITE_B32_e64, None),
            _ => (op::S_MOV_B32, Some((op::S_MOV_B64, Bank::Sgpr))),
        };
        // A value that may go to AGPRs needs moves that have a form for them.
        let pair = pair.filter(|_| to.halves == 4 && class != Class::Group(FileId::VGPR));
        if let Some((opcode, _)) = pair.filter(|&(opcode, bank)| self.has_room(opcode, bank, bits)) {
            let operands = [self.write(to), Operand::constant(bits)];
            return self.add(opcode, &operands);
        }
        for index in 0..to.halves / 2 {
            let operands = [self.write(to.part(2 * index, 2)), Operand::immediate((bits >> (32 * index)) as i32)];
            self.add(single, &operands);
        }
    }

    /// The same into a physical register, such as the argument of a call.
    pub fn move_constant_into(&mut self, to: PhysReg, bits: i64) {
        let single = match to.bank {
            Bank::Vgpr => op::V_MOV_B32_e32,
            Bank::Agpr => op::V_ACCVGPR_WRITE_B32_e64,
            _ => op::S_MOV_B32,
        };
        for index in 0..to.count {
            let register = PhysReg::new(to.bank, to.first + u16::from(index), 1);
            self.add(single, &[Operand::write(register), Operand::immediate((bits >> (32 * index)) as i32)]);
        }
    }

    /// Appends a move of a number in the place of a copy, if `from` is that number. Such a move waits for nothing, and
    /// joins with others more often.
    pub fn copy_constant(&mut self, to: Slice, from: Slice) -> bool {
        let takes_literal =
            self.values[self.values.home_of(to).value].info.is_some_and(|it| it.class.file() != FileId::AGPR);
        let bits = self.values[from.value].constant.filter(|_| takes_literal && [to.halves, from.halves] == [2; 2]);
        bits.inspect(|&bits| self.move_constant(to, bits.into())).is_some()
    }

    /// A new register that gets the number which `slice` is, if it is one, just before `block` branches.
    pub fn repeat_constant(&mut self, slice: Slice, block: Block) -> Option<VirtReg> {
        let value = self.values[slice.value];
        let (bits, info) = value.constant.zip(value.info).filter(|_| slice.halves == 2)?;
        let opcode = match info.class.file() {
            FileId::VGPR => op::V_MOV_B32_e32,
            FileId::SGPR => op::S_MOV_B32,
            _ => return None,
        };
        let function = &mut self.function;
        let branches = |&inst: &Inst| {
            let description = function.description(inst);
            description.has(Flags::TERMINATOR)
                || matches!(description.opcode(), op::S_AND_SAVEEXEC_B32 | op::S_AND_SAVEEXEC_B64)
        };
        let insts = function.block_insts(block);
        let before = insts.iter().rev().take_while(branches).last().unwrap_or(insts.end);
        let register = function.add_virtual_register(info);
        let result = Operand::new(OperandKind::Virtual(register, None)).with(OperandFlags::DEF);
        function.insert(block, before, self.isa.describe(opcode)?, &[result, Operand::immediate(bits)]);
        Some(register)
    }

    fn has_room(&self, pair_move: Opcode, bank: Bank, bits: i64) -> bool {
        self.isa.describe(pair_move).is_some_and(|description| {
            description.validate(&[Operand::write(PhysReg::new(bank, 0, 2)), Operand::constant(bits)]).is_ok()
                && !depends_on_extension(&description.operands()[1], bits)
        })
    }
}
