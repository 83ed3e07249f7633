//! Legalises operands: moves each source to a file that its operand can read, and keeps within the limits on literals
//! and on the constant bus.

use gpu_isa::{
    Bank, Constants, Description, Half, NumberFormat, Operand, OperandFlags, OperandInfo, OperandKind, PhysReg,
    Problem, op,
};
use gpu_regalloc::function::{Class, Shape};
use gpu_targets::FileId;
use smallvec::SmallVec;

use super::error::{BuildError, Result};
use super::operands::expectation;
use super::state::Kernel;
use super::value::{Arg, Type, Value};
use crate::code::Code;
use crate::numbers::{depends_on_extension, format};

/// `bits` as one register holds them, if they fit in 32 bits with or without a sign.
pub(super) fn as_word(bits: i64) -> Option<i32> {
    i32::try_from(bits).or(u32::try_from(bits).map(u32::cast_signed)).ok()
}

fn takes_vector(info: &OperandInfo) -> bool {
    info.class.banks.contains(Bank::Vgpr)
}

fn takes_scalar(info: &OperandInfo) -> bool {
    info.class.banks.contains(Bank::Sgpr)
}

impl Kernel {
    /// The type of a value in this operand: a vector one if it may be either.
    pub(super) fn type_of(info: &OperandInfo) -> Type {
        match (takes_vector(info), info.class.halves) {
            _ if info.is_lane_mask => Type::Mask,
            (true, 1) => Type::Half,
            (true, _) => Type::Vector(info.class.registers()),
            (false, _) => Type::Scalar(info.class.registers()),
        }
    }

    /// The operand for the source `arg`. A scalar or a constant is moved to where the operand can reach it.
    pub(super) fn source(&mut self, description: Description, info: &OperandInfo, arg: Arg) -> Result<Operand> {
        let refuse = |given: String| BuildError::Operand {
            opcode: description.opcode(),
            role: info.role,
            expected: expectation(info),
            given,
        };
        let is_double = matches!(format(info), Some(NumberFormat::F64 | NumberFormat::I64))
            || info.constants == Constants::Mandatory(64)
            || (info.constants == Constants::None && info.class.halves == 4);
        let bits = match arg {
            Arg::Value { value, .. } => {
                return self.fit(info, self.own(value)?).ok_or_else(|| refuse(value.ty.to_string()));
            }
            Arg::Undefined if !info.class.banks.is_empty() => {
                return Ok(self.fresh(Self::type_of(info)).read().with(OperandFlags::UNDEF));
            }
            Arg::Undefined | Arg::Field(..) => return Err(refuse("undefined".to_owned())),
            Arg::Integer(bits) if is_double && info.class.halves <= 4 => bits,
            Arg::Integer(bits) => {
                as_word(bits).ok_or_else(|| refuse(format!("{bits}, which has more than 32 bits")))?.into()
            }
            Arg::Float(number) if is_double && info.class.halves == 4 => number.to_bits().cast_signed(),
            // A pattern of 0.0 would match -0.0 too, whose sign bit must be kept.
            Arg::Float(number) if number.to_bits() == 0 => 0,
            Arg::Float(number) if reads_single_precision(info) => (number as f32).to_bits().cast_signed().into(),
            Arg::Float(number) => narrow_bits(info, number).ok_or_else(|| {
                refuse(format!("{number:?}, which this operand cannot hold; give the bits of a number as an integer"))
            })?,
        };
        // A wide operand, such as a matrix, must get the constant in each element. The hardware repeats a constant
        // only for some opcodes, so any but 0 is put in registers.
        let is_repeated = info.class.halves > 2 && !(is_double && info.class.halves == 4);
        let is_ambiguous = depends_on_extension(info, bits);
        if info.constants == Constants::None || info.tied_to.is_some() || is_ambiguous || (is_repeated && bits != 0) {
            return Ok(self.materialize(info, bits, is_repeated, takes_vector(info)));
        }
        Ok(Operand::constant(bits))
    }

    /// `value` as this operand, if it has the right width and can get to the right file.
    fn fit(&mut self, info: &OperandInfo, value: Value) -> Option<Operand> {
        let (wanted, count) = (Self::type_of(info), self.registers(value.ty));
        let mut value = match value.ty {
            _ if info.is_lane_mask => self.mask(value).ok()?,
            _ if info.class.banks.is_empty() || count != info.class.registers() => return None,
            ty if ty.is_per_lane() => Some(value).filter(|_| ty == wanted)?,
            _ if takes_scalar(info) => value,
            _ => self.in_vector_registers(info, value.read()),
        };
        let bank = if value.ty.is_per_lane() { Bank::Vgpr } else { Bank::Sgpr };
        if !(value.first_half() / 2).is_multiple_of(info.class.alignment(bank)) {
            value = self.copy(value, value.ty);
        }
        self.limit(info, value);
        Some(value.read())
    }

    /// Keeps `value` among the VGPRs that this operand can name.
    pub(super) fn limit(&mut self, info: &OperandInfo, value: Value) {
        let limit = info.class.vector_limit;
        if value.ty.is_per_lane() && limit < self.vgprs {
            let class = &mut self.routine.function.virtual_register_mut(value.register).class;
            let end = if let Class::Range { end, .. } = *class { end.min(limit) } else { limit };
            *class = Class::Range { file: FileId::VGPR, start: 0, end };
        }
    }

    /// A copy of the scalar `source` that this operand takes as a vector.
    fn in_vector_registers(&mut self, info: &OperandInfo, source: Operand) -> Value {
        let copy = self.define(Type::Vector(info.class.registers()), op::COPY, &[source]);
        copy.half(Half::Low).filter(|_| info.class.halves == 1).unwrap_or(copy)
    }

    /// Registers for this operand that hold `bits`.
    fn materialize(&mut self, info: &OperandInfo, bits: i64, is_repeated: bool, is_vector: bool) -> Operand {
        let word = |index| if is_repeated { bits as u32 } else { (bits >> (32 * index)) as u32 };
        let words: SmallVec<[u32; 4]> = (0..info.class.registers()).map(word).collect();
        let value = if is_vector { self.vector(&words) } else { self.scalar(&words) };
        self.limit(info, value);
        value.half(Half::Low).filter(|_| info.class.halves == 1).unwrap_or(value).read()
    }

    /// Moves sources into registers until the hardware can take all of `operands` together. The encoder is the judge,
    /// so its rules on literals and on the constant bus are stated once.
    pub(super) fn legalize(&mut self, description: Description, operands: &mut [Operand]) -> Result<()> {
        let rows = description.operands();
        loop {
            let Err(error) = description.validate(&self.with_trial_registers(operands)) else { return Ok(()) };
            let culprit = error.operand.map(usize::from).filter(|&index| !rows[index].class.banks.is_empty());
            if let Some((index, bits)) = culprit.and_then(|index| Some((index, operands[index].as_constant()?))) {
                let is_vector = takes_vector(&rows[index])
                    && (error.problem == Problem::ConstantBus || !takes_scalar(&rows[index]));
                operands[index] = self.materialize(&rows[index], bits, rows[index].class.halves > 4, is_vector);
                continue;
            }
            // The literal at fault may be a part of the opcode, as in `v_fmaak_f32`. Another must then give way.
            if !matches!(error.problem, Problem::ConstantBus | Problem::TwoLiterals) {
                return Err(error.into());
            }
            let is_scalar = |operand: &Operand| match operand.kind {
                OperandKind::Virtual(register, _) => {
                    !operand.is_def() && !self.definitions[gpu_flow::EntityRef::index(register)].0.is_per_lane()
                }
                _ => false,
            };
            let is_movable = |&index: &usize| takes_vector(&rows[index]) && is_scalar(&operands[index]);
            let can_move = |row| takes_vector(row) || (takes_scalar(row) && error.problem == Problem::TwoLiterals);
            let is_number = |&index: &usize| can_move(&rows[index]) && operands[index].as_constant().is_some();
            if let Some(index) = (0..rows.len()).rfind(is_movable).filter(|_| error.problem == Problem::ConstantBus) {
                let copy = self.in_vector_registers(&rows[index], operands[index]);
                self.limit(&rows[index], copy);
                operands[index] = copy.read();
            } else if let Some(index) = (0..rows.len()).rfind(is_number) {
                let (row, bits) = (&rows[index], operands[index].as_constant().unwrap_or(0));
                operands[index] = self.materialize(row, bits, row.class.halves > 4, takes_vector(row));
            } else if let Some(index) =
                (0..rows.len()).rfind(|&index| is_scalar(&operands[index]) && rows[index].class.contains(PhysReg::M0))
            {
                // The lane that `v_writelane` selects may come from M0 at no cost to the bus.
                self.emit(op::COPY, &[Operand::write(PhysReg::M0), operands[index]]);
                operands[index] = Operand::read(PhysReg::M0);
            } else {
                return Err(error.into());
            }
        }
    }

    /// `operands` with a made-up physical register for each virtual one, so that the encoder can validate them. Equal
    /// operands get the same register, because the constant bus counts a repeated SGPR once.
    fn with_trial_registers(&self, operands: &[Operand]) -> SmallVec<[Operand; 16]> {
        let mut placed: SmallVec<[Operand; 16]> = operands.into();
        let (mut next_scalar, mut next_vector) = (0, 0);
        for (index, operand) in operands.iter().enumerate() {
            let OperandKind::Virtual(register, part) = operand.kind else { continue };
            if let Some(earlier) = operands[..index].iter().position(|earlier| earlier.kind == operand.kind) {
                placed[index].kind = placed[earlier].kind;
                continue;
            }
            let info = self.routine.function.virtual_register(register).expect("the builder declares its registers");
            let halves = part
                .map_or(if let Shape::Registers { count, .. } = info.shape { 2 * count } else { 1 }, |part| {
                    part.halves
                });
            let (bank, next) = if info.class.file() == FileId::VGPR {
                (Bank::Vgpr, &mut next_vector)
            } else {
                (Bank::Sgpr, &mut next_scalar)
            };
            let half = (halves == 1).then_some(Half::Low);
            placed[index].kind =
                OperandKind::Physical(PhysReg { half, ..PhysReg::new(bank, *next, halves.div_ceil(2)) });
            *next += u16::from(halves.div_ceil(2)).next_multiple_of(4);
        }
        placed
    }
}

/// The bits of `number` in an operand of 16-bit floating-point numbers. One that holds two gets it in both halves.
fn narrow_bits(info: &OperandInfo, number: f64) -> Option<i64> {
    use NumberFormat::{Bf16, F16, V2bf16, V2f16, V2f16splat};
    match format(info)? {
        single @ (F16 | Bf16) => single.bits_of(number),
        pair @ (V2f16 | V2f16splat | V2bf16) => Some(((pair.bits_of(number)? * 0x1_0001) as i32).into()),
        _ => None,
    }
}

fn reads_single_precision(info: &OperandInfo) -> bool {
    use NumberFormat::{F32, I32, V2f32};
    matches!(format(info), Some(F32 | I32 | V2f32))
        || info.constants == Constants::Mandatory(32)
        || (info.constants == Constants::None && info.class.halves == 2)
}
