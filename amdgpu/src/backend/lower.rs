//! Replaces LLVM's pseudos, in code whose registers are allocated, by the instructions that they stand for.

use gpu_flow::EntityRef;
use gpu_isa::{Bank, Description, Flags, Half, Isa, Kind, Opcode, Operand, OperandKind, PhysReg, op};
use gpu_targets::Target;
use smallvec::SmallVec;

use super::cursor::{Cursor, describe};
use super::error::Error;
use super::frame::FrameLayout;
use super::soft_waits::SoftWaits;
use crate::code::{EditCode, explicit_operands};
use crate::forms::outside_terminators;
use crate::indexing;
use crate::scratch::Direction;

/// Lowers copies, spills, reloads, calls, returns and the other pseudos of `code`. Only the pseudos of the wait pass,
/// such as soft waits, are left.
pub fn lower_pseudos(code: &mut impl EditCode, target: &Target, frame: &FrameLayout) -> Result<(), Error> {
    let isa = Isa::of(target).ok_or(crate::kernel::BuildError::Target(target.name))?;
    let extends_pc = target.amd().is_some_and(|amd| amd.features.truncated_pc);
    let mut soft_waits = SoftWaits::default();
    for block in code.blocks() {
        for inst in code.block_insts(block).iter() {
            // An opcode that the target lacks is the next step's error, as it would be in any code.
            let Some(description) = describe(code, isa, inst) else { continue };
            let mut cursor = Cursor { code: &mut *code, isa, block, before: inst };
            soft_waits.meet(&mut cursor, description);
            if description.size().is_some() {
                continue;
            }
            let operands: SmallVec<[Operand; 8]> = explicit_operands(cursor.code.operands(inst)).into();
            match cursor.lower(description, &operands, frame, extends_pc) {
                Ok(true) => code.remove(inst),
                Ok(false) => {}
                Err(reason) => return Err(Error::Lowering { inst, opcode: description.opcode(), reason }),
            }
        }
        let before = code.block_insts(block).end;
        soft_waits.put_down(&mut Cursor { code: &mut *code, isa, block, before });
    }
    code.commit();
    Ok(())
}

impl<C: EditCode> Cursor<'_, C> {
    /// Writes what the pseudo stands for, and says whether that takes its place.
    fn lower(
        &mut self,
        pseudo: Description,
        operands: &[Operand],
        frame: &FrameLayout,
        extends_pc: bool,
    ) -> Result<bool, &'static str> {
        use gpu_targets::waits::Operation::{LdsCopyFence, Mark, SoftWait, WaitForMarks};
        let register = |index: usize| {
            operands.get(index).and_then(Operand::as_physical).ok_or("an operand is not a physical register")
        };
        match pseudo.opcode() {
            _ if matches!(pseudo.operation(), SoftWait | LdsCopyFence | Mark | WaitForMarks) => return Ok(false),
            op::S_SETPC_B64_return => return Ok(false),
            _ if pseudo.has(Flags::META) => {}
            _ if pseudo.kind() == Kind::Copy && operands.get(1).is_some_and(Operand::is_undef) => {}
            _ if pseudo.kind() == Kind::Copy => self.copy(register(0)?, register(1)?)?,
            _ if pseudo.has(Flags::SPILL) => self.spill(register(0)?, operands, frame)?,
            op::SI_PC_ADD_REL_OFFSET => {
                self.address(register(0)?, *operands.get(1).ok_or("it names no symbol")?, extends_pc)
            }
            op::SI_PC_ADD_REL_OFFSET64 if self.isa.describe(op::S_ADD_U64).is_some() => {
                let (pair, symbol) = (register(0)?, *operands.get(1).ok_or("it names no symbol")?);
                self.add(op::S_GETPC_B64, &[Operand::write(pair)]);
                self.add(op::S_ADD_U64, &[Operand::write(pair), Operand::read(pair), symbol]);
            }
            op::SI_CALL => self.call(register(0)?, register(1)?, frame),
            op::SI_RETURN => {
                self.add(
                    op::S_SETPC_B64_return,
                    &[Operand::read(crate::registers::physical(crate::convention::RETURN_ADDRESS, 2))],
                );
            }
            _ if let Some(expansion) = indexing::expand(pseudo, operands) => {
                expansion.iter().for_each(|(opcode, operands)| self.add(*opcode, operands));
            }
            opcode => match (outside_terminators(opcode), pseudo.halves()) {
                (Some(real), _) if self.isa.describe(real).is_none() => {
                    return Err("the target lacks its opcode");
                }
                (Some(real), _) => self.add(real, operands),
                (None, Some(halves)) => return self.access_half(halves, operands).map(|()| false),
                (None, None) => return Err("the back end does not know this pseudo"),
            },
        }
        Ok(true)
    }

    fn spill(&mut self, registers: PhysReg, operands: &[Operand], frame: &FrameLayout) -> Result<(), &'static str> {
        let [data, object, _, offset] = operands else { return Err("only vector registers are spilled to memory") };
        let (OperandKind::Stack(object), Some(offset)) = (object.kind, offset.as_constant()) else {
            return Err("it has no stack object and offset");
        };
        let start = frame.objects.get(object.index()).ok_or("its stack object is not in the frame")?;
        let offset = u32::try_from(i64::from(*start) + offset).map_err(|_| "its offset lies outside the frame")?;
        if registers.half.is_some() {
            return Err("half a register cannot be spilled");
        }
        self.access_frame(frame, if data.is_def() { Direction::Load } else { Direction::Store }, registers, offset);
        Ok(())
    }

    /// Adds the distance of `symbol` to the program counter. The encoder works out the distances.
    fn address(&mut self, pair: PhysReg, symbol: Operand, extends_pc: bool) {
        let [low, high] = [0, 1].map(|n| PhysReg::new(pair.bank, pair.first + n, 1));
        self.add(op::S_GETPC_B64, &[Operand::write(pair)]);
        if extends_pc {
            self.add(op::S_SEXT_I32_I16, &[Operand::write(high), Operand::read(high)]);
        }
        self.add(op::S_ADD_U32, &[Operand::write(low), Operand::read(low), symbol]);
        self.add(op::S_ADDC_U32, &[Operand::write(high), Operand::read(high), symbol]);
    }

    /// A called function raises the stack pointer past its frame while it calls another. No call preserves SCC.
    fn call(&mut self, return_address: PhysReg, callee: PhysReg, frame: &FrameLayout) {
        let stack_pointer = frame.scratch.base.filter(|_| frame.bytes > 0);
        let size = Operand::immediate((frame.bytes * frame.scratch.scale).cast_signed());
        let adjust = |pointer| [Operand::write(pointer), Operand::read(pointer), size];
        stack_pointer.into_iter().for_each(|pointer| self.add(op::S_ADD_U32, &adjust(pointer)));
        self.add(op::S_SWAPPC_B64, &[Operand::write(return_address), Operand::read(callee)]);
        stack_pointer.into_iter().for_each(|pointer| self.add(op::S_SUB_U32, &adjust(pointer)));
    }

    /// A 16-bit load or store has one opcode for a low half and another for a high half. Both name the whole register.
    /// The access is changed in place, so that it keeps what is known of its address.
    fn access_half(&mut self, [low, high]: [Opcode; 2], operands: &[Operand]) -> Result<(), &'static str> {
        let mut operands: SmallVec<[Operand; 8]> = operands.into();
        let is_half = |operand: &&mut Operand| operand.as_physical().is_some_and(|register| register.half.is_some());
        let data = operands.iter_mut().find(is_half).ok_or("its data is not half of a register")?;
        let Some(half @ PhysReg { bank: Bank::Vgpr, .. }) = data.as_physical() else {
            return Err("its data is not in a VGPR");
        };
        let whole = PhysReg { half: None, ..half };
        data.kind = OperandKind::Physical(whole);
        let real = self
            .isa
            .describe(if half.half == Some(Half::High) { high } else { low })
            .ok_or("the target lacks its opcode")?;
        if real.operands().last().is_some_and(|last| last.tied_to.is_some()) {
            operands.push(Operand::read(whole));
        }
        self.code.replace(self.before, real, &operands);
        Ok(())
    }
}
