//! Constants, tuples, and the conversions between kinds of value.

use gpu_isa::{Half, Operand, OperandFlags, op};

use super::error::{BuildError, Result};
use super::state::Kernel;
use super::value::{Type, Value};

const ZERO: Operand = Operand::immediate(0);

/// The most registers that an operand of any instruction has.
const LONGEST_TUPLE: usize = 32;

impl Kernel {
    /// A constant in vector registers, with one register for each of `words`.
    pub fn vector(&mut self, words: &[u32]) -> Value {
        self.constant(Type::Vector, words)
    }

    /// A constant in scalar registers, with one register for each of `words`.
    pub fn scalar(&mut self, words: &[u32]) -> Value {
        self.constant(Type::Scalar, words)
    }

    fn constant(&mut self, ty: fn(u8) -> Type, mut words: &[u32]) -> Value {
        if !(1..=LONGEST_TUPLE).contains(&words.len()) {
            self.fail(BuildError::Misuse("a constant has from 1 to 32 words"));
            words = &[0];
        }
        let tuple = self.fresh(ty(words.len() as u8));
        let opcode = if tuple.ty.is_per_lane() { op::V_MOV_B32_e32 } else { op::S_MOV_B32 };
        for (index, word) in (0..).zip(words) {
            self.emit(opcode, &[member(tuple, index, 1), Operand::immediate(word.cast_signed())]);
        }
        tuple
    }

    /// `members` side by side, in at most 32 registers. It is a scalar value if all of them are.
    pub fn tuple(&mut self, members: &[Value]) -> Result<Value> {
        let count: usize = members.iter().map(|member| usize::from(self.registers(member.ty))).sum();
        if !(1..=LONGEST_TUPLE).contains(&count) || members.iter().any(|member| member.ty == Type::Half) {
            return Err(BuildError::Misuse("a tuple has from 1 to 32 whole registers; join halves with `pack`"));
        }
        let ty = if members.iter().any(|member| member.ty.is_per_lane()) { Type::Vector } else { Type::Scalar };
        let (tuple, mut first) = (self.fresh(ty(count as u8)), 0);
        for &value in members {
            let count = self.registers(self.own(value)?.ty);
            self.emit(op::COPY, &[member(tuple, first, count), value.read()]);
            first += count;
        }
        Ok(tuple)
    }

    /// The vector value whose halves are `low` and `high`.
    pub fn pack(&mut self, low: Value, high: Value) -> Result<Value> {
        self.describe(op::V_MOV_B16_t16_e64)?;
        let whole = self.fresh(Type::Vector(1));
        for (half, value, flags) in [(Half::Low, low, OperandFlags::UNDEF), (Half::High, high, OperandFlags::empty())] {
            let value = self.convert(value, Type::Half, "a half of `pack`")?;
            self.emit(op::COPY, &[whole.half(half).expect("it is one register").write().with(flags), value.read()]);
        }
        Ok(whole)
    }

    /// The mask of the lanes that run this code.
    pub fn active_lanes(&mut self) -> Value {
        self.define_optional(Type::Mask, op::COPY, &[Operand::read(self.exec())])
    }

    /// `value` as a lane mask. A scalar of the wavefront's width has a bit for each lane, and a uniform condition holds
    /// in all lanes or in none.
    pub fn mask(&mut self, value: Value) -> Result<Value> {
        self.convert(value, Type::Mask, "a lane mask")
    }

    /// The lanes that are in both masks.
    pub fn mask_and(&mut self, a: Value, b: Value) -> Result<Value> {
        self.combine_masks([op::S_AND_B32, op::S_AND_B64], a, b)
    }

    /// The lanes that are in either mask.
    pub fn mask_or(&mut self, a: Value, b: Value) -> Result<Value> {
        self.combine_masks([op::S_OR_B32, op::S_OR_B64], a, b)
    }

    /// The active lanes that are not in `mask`.
    pub fn mask_not(&mut self, mask: Value) -> Result<Value> {
        let sources = [Operand::read(self.exec()), self.mask(mask)?.read()];
        Ok(self.define(Type::Mask, self.by_wave([op::S_ANDN2_B32, op::S_ANDN2_B64]), &sources))
    }

    fn combine_masks(&mut self, opcodes: [gpu_isa::Opcode; 2], a: Value, b: Value) -> Result<Value> {
        let sources = [self.mask(a)?.read(), self.mask(b)?.read()];
        Ok(self.define(Type::Mask, self.by_wave(opcodes), &sources))
    }

    /// `value` as one of type `ty`, where that loses nothing. `place` names it in the error.
    pub(super) fn convert(&mut self, value: Value, ty: Type, place: &'static str) -> Result<Value> {
        let is_as_wide = self.registers(self.own(value)?.ty) == self.registers(ty);
        match (value.ty, ty) {
            // An edge or a copy carries whole registers, or a whole value of 16 bits.
            (Type::Half, Type::Half) if value.part.is_some() => Ok(self.copy(value, ty)),
            (given, _) if given == ty => Ok(value),
            (Type::Condition, Type::Mask) => {
                self.load_scc(value);
                let select = self.by_wave([op::S_CSELECT_B32, op::S_CSELECT_B64]);
                Ok(self.define_optional(ty, select, &[Operand::immediate(-1), ZERO]))
            }
            // A mask of two registers must start at an even one, which a part of a tuple need not.
            (Type::Scalar(2), Type::Mask) if is_as_wide && value.starts_at_odd_register() => Ok(self.copy(value, ty)),
            (Type::Mask | Type::Condition, Type::Scalar(_)) | (Type::Scalar(_), Type::Mask) if is_as_wide => {
                Ok(Value { ty, ..value })
            }
            (Type::Scalar(_) | Type::Condition, Type::Vector(_)) if is_as_wide => Ok(self.copy(value, ty)),
            (given, expected) => Err(BuildError::Type { place, expected, given }),
        }
    }

    pub(super) fn copy(&mut self, value: Value, ty: Type) -> Value {
        self.define_optional(ty, op::COPY, &[value.read()])
    }

    /// `value` in vector registers, where each lane keeps it whatever the others do afterwards. A mask becomes 1 or 0.
    pub(super) fn per_lane(&mut self, value: Value) -> Result<Value> {
        match self.own(value)?.ty {
            Type::Mask => Ok(self.select(value, 0, 1)),
            Type::Half => self.convert(value, Type::Half, "a value"),
            ty => self.convert(value, Type::Vector(self.registers(ty)), "a value"),
        }
    }

    /// Undoes [`per_lane`](Self::per_lane) as far as that is possible, for a value whose type was `ty`. A truth value
    /// becomes a lane mask, and any other stays in vector registers.
    pub(super) fn out_of_lanes(&mut self, value: Value, ty: Type) -> Value {
        match ty {
            Type::Mask | Type::Condition => {
                self.define_optional(Type::Mask, op::V_CMP_NE_U32_e64, &[ZERO, value.read()])
            }
            _ => value,
        }
    }

    /// `set` in the lanes of `mask`, and `clear` in the others.
    pub(super) fn select(&mut self, mask: Value, clear: i32, set: i32) -> Value {
        let sources = [ZERO, Operand::immediate(clear), ZERO, Operand::immediate(set), mask.read()];
        self.define_optional(Type::Vector(1), op::V_CNDMASK_B32_e64, &sources)
    }

    /// The condition that the last instruction left in SCC. It takes an SGPR only if it is used after SCC has changed.
    pub(super) fn save_scc(&mut self) -> Value {
        let condition = self.define_optional(Type::Condition, op::S_CSELECT_B32, &[Operand::immediate(1), ZERO]);
        self.scc = Some(condition.register);
        condition
    }

    /// Makes SCC hold `condition`.
    pub(super) fn load_scc(&mut self, condition: Value) {
        if self.scc != Some(condition.register) {
            self.emit(op::S_CMP_LG_U32, &[condition.read(), ZERO]);
            self.scc = Some(condition.register);
        }
    }
}

/// A write of `count` registers of `tuple` from `first` on, where they are written in rising order.
fn member(tuple: Value, first: u8, count: u8) -> Operand {
    let part = tuple.part(first, count).expect("the members fill the tuple");
    part.write().with(if first == 0 && part.part.is_some() { OperandFlags::UNDEF } else { OperandFlags::empty() })
}
