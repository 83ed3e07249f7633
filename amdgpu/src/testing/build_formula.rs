//! Selects the instructions of a [`Formula`].

use gpu_isa::{Half, NumberFormat, Opcode, Role, op};

use super::formulas::{Factor, Format, Formula, Function, Step};
use crate::kernel::{Arg, Kernel, Result, Value};

/// Each operation in half precision: on halves of registers, on whole ones from gfx11 on, and on whole ones before that.
type HalfOpcodes = [Opcode; 3];

const ADD: HalfOpcodes = [op::V_ADD_F16_t16_e64, op::V_ADD_F16_fake16_e64, op::V_ADD_F16_e64];
const SUBTRACT: HalfOpcodes = [op::V_SUB_F16_t16_e64, op::V_SUB_F16_fake16_e64, op::V_SUB_F16_e64];
const MULTIPLY: HalfOpcodes = [op::V_MUL_F16_t16_e64, op::V_MUL_F16_fake16_e64, op::V_MUL_F16_e64];
const MAXIMUM: HalfOpcodes = [op::V_MAX_F16_t16_e64, op::V_MAX_F16_fake16_e64, op::V_MAX_F16_e64];
const FMA: HalfOpcodes = [op::V_FMA_F16_gfx9_t16_e64, op::V_FMA_F16_gfx9_fake16_e64, op::V_FMA_F16_gfx9_e64];
const FMAC: HalfOpcodes = [op::V_FMAC_F16_t16_e64, op::V_FMAC_F16_fake16_e64, op::V_FMAC_F16_e64];
const NARROW: HalfOpcodes = [op::V_CVT_F16_F32_t16_e64, op::V_CVT_F16_F32_fake16_e64, op::V_CVT_F16_F32_e64];
const WIDEN: HalfOpcodes = [op::V_CVT_F32_F16_t16_e64, op::V_CVT_F32_F16_fake16_e64, op::V_CVT_F32_F16_e64];

/// Adds `formula`, and updates the vector `variables`. `condition` adds a comparison of them as they were.
pub(super) fn build(
    k: &mut Kernel,
    formula: &Formula,
    variables: &mut [Value],
    condition: impl Fn(&mut Kernel) -> Result<Value>,
) -> Result<()> {
    let in_halves = formula.format != Format::Half { in_halves: false } && k.has(ADD[0]);
    let mut selector = Selector { format: formula.format, in_halves, terms: Vec::new() };
    for &(variable, shift) in &formula.inputs {
        let term = selector.input(k, variables[variable], shift)?;
        selector.terms.push(term);
    }
    for &step in &formula.steps {
        let term = match step {
            Step::Apply(function, factors, is_clamped) => selector.apply(k, function, factors, is_clamped)?,
            Step::Choose(a, b) => {
                let (condition, factors) = (condition(k)?, [a, b, b].map(Factor::plain));
                let sum = |k: &mut Kernel| Ok([selector.apply(k, Function::Add, factors, false)?]);
                k.if_else(condition, sum, |_| Ok([selector.terms[a]]))?[0]
            }
        };
        selector.terms.push(term);
    }
    for &(variable, term) in &formula.outputs {
        for (element, mix) in (0..=u8::from(formula.format.is_packed())).zip([op::V_ADD_U32_e64, op::V_XOR_B32_e64]) {
            let single = selector.in_single_precision(k, selector.terms[term], element)?;
            let integer = k.op(op::V_CVT_I32_F32_e64, single)?;
            variables[variable] = k.op(mix, (variables[variable], integer))?;
        }
    }
    Ok(())
}

struct Selector {
    format: Format,
    in_halves: bool,
    terms: Vec<Value>,
}

impl Selector {
    /// The first of `opcodes` that the target has and that suits the format.
    fn first_of(&self, k: &Kernel, opcodes: &[Opcode]) -> Opcode {
        let skipped = usize::from(matches!(self.format, Format::Half { .. } | Format::PackedHalf) && !self.in_halves);
        let usable = opcodes[skipped.min(opcodes.len() - 1)..].iter().copied().find(|&opcode| k.has(opcode));
        usable.expect("every target has one of them")
    }

    fn input(&self, k: &mut Kernel, variable: Value, shift: u32) -> Result<Value> {
        let mut elements = Vec::new();
        for element in 0..=u32::from(self.format.is_packed()) {
            let bits = k.op(op::V_BFE_U32_e64, (variable, shift + 4 * element, 3))?;
            let single = k.op(op::V_CVT_F32_U32_e64, bits)?;
            elements.push(match self.format {
                Format::Half { .. } | Format::PackedHalf => k.op(self.first_of(k, &NARROW), single)?,
                Format::Double => k.op(op::V_CVT_F64_F32_e64, single)?,
                Format::Single | Format::PackedSingle => single,
            });
        }
        match self.format {
            Format::PackedHalf if self.in_halves => k.pack(elements[0], elements[1]),
            Format::PackedHalf => k.op(op::V_PACK_B32_F16_e64, elements),
            Format::PackedSingle => k.tuple(&elements),
            _ => Ok(elements[0]),
        }
    }

    fn in_single_precision(&self, k: &mut Kernel, term: Value, element: u8) -> Result<Value> {
        let half = match self.format {
            Format::Single | Format::PackedSingle => return Ok(term.part(element, 1).expect("it has the element")),
            Format::Double => return k.op(op::V_CVT_F32_F64_e64, term),
            Format::Half { .. } => term,
            Format::PackedHalf if self.in_halves => {
                term.half([Half::Low, Half::High][usize::from(element)]).expect("it has one register")
            }
            Format::PackedHalf => k.op(op::V_LSHRREV_B32_e64, (16 * u32::from(element), term))?,
        };
        k.op(self.first_of(k, &WIDEN), half)
    }

    fn opcode(&self, k: &Kernel, function: Function) -> Opcode {
        use {Format::*, Function::*};
        let opcodes: &[Opcode] = match (self.format, function) {
            (Half { .. }, Add) => &ADD,
            (Half { .. }, Subtract) => &SUBTRACT,
            (Half { .. }, Multiply) => &MULTIPLY,
            (Half { .. }, Maximum) => &MAXIMUM,
            (Half { .. }, MultiplyAdd(true)) if FMAC.iter().any(|&opcode| k.has(opcode)) => &FMAC,
            (Half { .. }, MultiplyAdd(_)) => &FMA,
            (Single, Add) => &[op::V_ADD_F32_e32],
            (Single, Subtract) => &[op::V_SUB_F32_e64],
            (Single, Multiply) => &[op::V_MUL_F32_e64],
            (Single, Maximum) => &[op::V_MAX_F32_e64],
            (Single, MultiplyAdd(true)) => &[op::V_FMAC_F32_e64],
            (Single, MultiplyAdd(false)) => &[op::V_FMA_F32_e64],
            (Double, Multiply) => &[op::V_MUL_F64_e64, op::V_MUL_F64_pseudo_e64],
            (Double, MultiplyAdd(true)) => &[op::V_FMAC_F64_e64, op::V_FMA_F64_e64],
            (Double, MultiplyAdd(false)) => &[op::V_FMA_F64_e64],
            (Double, _) => &[op::V_ADD_F64_e64, op::V_ADD_F64_pseudo_e64],
            (PackedHalf, Multiply) => &[op::V_PK_MUL_F16],
            (PackedHalf, MultiplyAdd(_)) => &[op::V_PK_FMA_F16],
            (PackedHalf, _) => &[op::V_PK_ADD_F16],
            (PackedSingle, Multiply) => &[op::V_PK_MUL_F32],
            (PackedSingle, MultiplyAdd(_)) => &[op::V_PK_FMA_F32],
            (PackedSingle, _) => &[op::V_PK_ADD_F32],
        };
        self.first_of(k, opcodes)
    }

    fn apply(&self, k: &mut Kernel, function: Function, factors: [Factor; 3], is_clamped: bool) -> Result<Value> {
        let factors = &factors[..if matches!(function, Function::MultiplyAdd(_)) { 3 } else { 2 }];
        let mut args: Vec<_> = factors.iter().map(|&factor| self.source(k, factor)).collect();
        let has_modifiers =
            args.iter().any(|arg| matches!(arg, Arg::Value { negate, absolute, .. } if negate | absolute));
        let takes_literal = self.format == Format::Single && !is_clamped && !has_modifiers && k.has(op::V_FMAAK_F32);
        match factors {
            [_, _, Factor::Number(_)] if takes_literal => return k.op(op::V_FMAAK_F32, args),
            [_, Factor::Number(_), _] if takes_literal => return k.op(op::V_FMAMK_F32, args),
            _ => {}
        }
        let is_swapped = |factor: &Factor| i64::from(matches!(factor, Factor::Term { swapped: true, .. }));
        let swapped: i64 = factors.iter().zip(0..).map(|(factor, index)| is_swapped(factor) << index).sum();
        if swapped != 0 {
            let others = swapped ^ ((1 << factors.len()) - 1);
            args.extend([Arg::Field(Role::OpSel, swapped), Arg::Field(Role::OpSelHi, others)]);
        }
        args.extend(is_clamped.then_some(Arg::Field(Role::Clamp, 1)));
        k.op(self.opcode(k, function), args)
    }

    fn source(&self, k: &mut Kernel, factor: Factor) -> Arg {
        let number = match factor {
            Factor::Number(number) => return Arg::Float(number.into()),
            Factor::Term { index, negated, absolute, .. } => {
                return Arg::Value { value: self.terms[index], negate: negated, absolute };
            }
            Factor::Scalar(number) => number,
        };
        let half = NumberFormat::F16.bits_of(number.into()).expect("the number is small") as u32;
        let single = (number as f32).to_bits();
        Arg::from(match self.format {
            Format::Half { .. } => k.scalar(&[half]),
            Format::PackedHalf => k.scalar(&[half << 16 | half]),
            Format::Single => k.scalar(&[single]),
            Format::PackedSingle => k.scalar(&[single, single]),
            Format::Double => k.scalar(&[0, (f64::from(number).to_bits() >> 32) as u32]),
        })
    }
}
