//! LLVM's pseudos for constants, which become one move where the encoding has room and else one for each register.

use gpu_amdgpu::numbers::depends_on_extension;
use gpu_amdgpu::registers::physical;
use gpu_flow::Block;
use gpu_isa::{Bank, Description, Flags, Opcode, Operand, OperandFlags, OperandKind, PhysReg, SubReg, VirtReg, op};
use gpu_regalloc::Reg;
use gpu_regalloc::function::{Class, ValueInfo};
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

/// The move of a number into one register of `bank`.
fn single_move(bank: Bank) -> Opcode {
    match bank {
        Bank::Vgpr => op::V_MOV_B32_e32,
        Bank::Agpr => op::V_ACCVGPR_WRITE_B32_e64,
        _ => op::S_MOV_B32,
    }
}

/// The low or the high 32 of `bits`.
fn word(bits: i64, index: u8) -> Operand {
    Operand::immediate((bits >> (32 * index)) as i32)
}

fn bank_of(class: Class) -> Bank {
    physical(Reg::new(class.file(), 0), 1).bank
}

impl Output<'_, '_> {
    /// Appends the moves of the number `bits` into `to`, which has one register or two.
    pub fn move_constant(&mut self, to: Slice, bits: i64) {
        let home = self.values.home_of(to).value;
        let class = self.values.info(home).class;
        let bank = bank_of(class);
        let pair_move = if bank.is_vector() { op::V_MOV_B64_e32 } else { op::S_MOV_B64 };
        // A value that may go to AGPRs needs moves that have a form for them.
        let may_pair = to.halves == 4 && bank != Bank::Agpr && class != Class::Group(FileId::VGPR);
        if may_pair && self.has_room(pair_move, bank, bits) {
            let operands = [self.write(to), Operand::constant(bits)];
            return self.add(pair_move, &operands);
        }
        for index in 0..to.halves / 2 {
            let operands = [self.write(to.part(2 * index, 2)), word(bits, index)];
            self.add(single_move(bank), &operands);
        }
    }

    /// The same into a physical register, such as the argument of a call.
    pub fn move_constant_into(&mut self, to: PhysReg, bits: i64) {
        for index in 0..to.count {
            let register = PhysReg::new(to.bank, to.first + u16::from(index), 1);
            self.add(single_move(to.bank), &[Operand::write(register), word(bits, index)]);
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
        let bank = Some(bank_of(info.class)).filter(|&bank| bank != Bank::Agpr)?;
        let register = self.function.add_virtual_register(info);
        let result = Operand::new(OperandKind::Virtual(register, None)).with(OperandFlags::DEF);
        self.add_before_branch(block, single_move(bank), &[result, Operand::immediate(bits)]);
        Some(register)
    }

    /// Puts in SGPRs each constant among the `operands` of a VOP3 instruction that its literal may not stand for. Selection
    /// leaves such a constant where it reads only the low half of the result, as for `v_mad_u64_u32` in a 32-bit sum.
    #[inline]
    pub fn move_doubtful_literals(&mut self, description: Description, operands: &mut [Operand]) {
        for (row, operand) in description.operands().iter().zip(operands).filter(|_| description.has(Flags::VOP3)) {
            if let Some(bits) = operand.as_constant().filter(|&bits| depends_on_extension(row, bits)) {
                let pair = self.function.add_virtual_register(ValueInfo::new(FileId::SGPR, 2, 2));
                for (index, flags) in [(0, OperandFlags::DEF | OperandFlags::UNDEF), (1, OperandFlags::DEF)] {
                    let half = OperandKind::Virtual(pair, Some(SubReg { first_half: 2 * index, halves: 2 }));
                    self.add(op::S_MOV_B32, &[Operand::new(half).with(flags), word(bits, index)]);
                }
                *operand = Operand::new(OperandKind::Virtual(pair, None));
            }
        }
    }

    fn has_room(&self, pair_move: Opcode, bank: Bank, bits: i64) -> bool {
        self.isa.describe(pair_move).is_some_and(|description| {
            description.validate(&[Operand::write(PhysReg::new(bank, 0, 2)), Operand::constant(bits)]).is_ok()
                && !depends_on_extension(&description.operands()[1], bits)
        })
    }
}
