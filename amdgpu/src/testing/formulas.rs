//! Floating-point arithmetic in random kernels: what a formula is, how one is made up, and what it means.
//!
//! Every number in a formula is an integer that its format holds exactly. So nothing is rounded, and the meaning can be
//! given in integers, with no second implementation of floating point.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    /// Half precision: in halves of registers if `in_halves` and the target can, and otherwise in whole ones.
    Half {
        in_halves: bool,
    },
    Single,
    Double,
    PackedHalf,
    PackedSingle,
}

impl Format {
    pub fn is_packed(self) -> bool {
        matches!(self, Self::PackedHalf | Self::PackedSingle)
    }

    /// The integers up to this one are exact in it, and in single precision, through which a result passes.
    fn largest(self) -> i64 {
        if matches!(self, Self::Half { .. } | Self::PackedHalf) { 1 << 11 } else { 1 << 24 }
    }
}

/// Turns bits of vector variables into numbers, computes with those, and mixes results into vector variables. The inputs
/// and then the steps are its terms. A term has two elements, of which the second counts only in a packed format.
#[derive(Clone, Debug)]
pub(super) struct Formula {
    pub format: Format,
    /// A variable, and the first of the three bits that give an element. Those of the second lie four bits higher.
    pub inputs: Vec<(usize, u32)>,
    pub steps: Vec<Step>,
    /// A variable, and the term whose first element is added to it. A second element is then mixed in by exclusive or.
    pub outputs: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// The function of as many factors as it takes. If the flag is set, the result is clamped to lie from 0 to 1.
    Apply(Function, [Factor; 3], bool),
    /// The sum of two terms where the formula's condition holds, and the first of them elsewhere. It takes a branch.
    Choose(usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Add,
    Subtract,
    Multiply,
    Maximum,
    /// `a * b + c`, by an opcode that ties `c` to its result if the flag is set and the target has one.
    MultiplyAdd(bool),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Factor {
    /// A constant of the instruction.
    Number(i32),
    /// A constant in scalar registers.
    Scalar(i32),
    /// A term. `swapped` exchanges its elements.
    Term { index: usize, negated: bool, absolute: bool, swapped: bool },
}

impl Factor {
    pub fn plain(index: usize) -> Self {
        Self::Term { index, negated: false, absolute: false, swapped: false }
    }

    fn element(self, terms: &[[i64; 2]], element: usize) -> i64 {
        match self {
            Self::Number(number) | Self::Scalar(number) => number.into(),
            Self::Term { index, negated, absolute, swapped } => {
                let value = terms[index][element ^ usize::from(swapped)];
                (if absolute { value.abs() } else { value }) * if negated { -1 } else { 1 }
            }
        }
    }
}

impl Formula {
    /// A formula over this many vector `variables`.
    pub fn random(rng: &mut Rng, format: Format, variables: usize) -> Self {
        let inputs: Vec<_> = (0..rng.usize(1..5)).map(|_| (rng.usize(..variables), rng.u32(..25))).collect();
        // For each term, a bound on its magnitude.
        let (mut bounds, mut steps) = (vec![7; inputs.len()], Vec::new());
        for _ in 0..rng.usize(2..12) {
            let step = match rng.u8(..10) {
                0 => Step::Choose(rng.usize(..bounds.len()), rng.usize(..bounds.len())),
                _ => random_application(rng, format, bounds.len()),
            };
            let bound = bound_of(step, &bounds);
            if bound <= format.largest() {
                steps.push(step);
                bounds.push(bound);
            }
        }
        let last_terms = (0..bounds.len()).rev().take(rng.usize(1..5));
        Self { format, inputs, steps, outputs: last_terms.map(|term| (rng.usize(..variables), term)).collect() }
    }

    /// The terms in one lane, where `variable` gives the values of the variables and `holds` that of the condition.
    pub fn terms(&self, variable: impl Fn(usize) -> u32, holds: bool) -> Vec<[i64; 2]> {
        let input = |&(index, shift): &(usize, u32)| [0, 4].map(|n| i64::from(variable(index) >> (shift + n) & 7));
        let mut terms: Vec<_> = self.inputs.iter().map(input).collect();
        for &step in &self.steps {
            terms.push([0, 1].map(|element| match step {
                Step::Choose(a, b) => terms[a][element] + i64::from(holds) * terms[b][element],
                Step::Apply(function, factors, is_clamped) => {
                    let [a, b, c] = factors.map(|factor| factor.element(&terms, element));
                    let value = match function {
                        Function::Add => a + b,
                        Function::Subtract => a - b,
                        Function::Multiply => a * b,
                        Function::Maximum => a.max(b),
                        Function::MultiplyAdd(_) => a * b + c,
                    };
                    if is_clamped { value.clamp(0, 1) } else { value }
                }
            }));
        }
        terms
    }
}

fn random_application(rng: &mut Rng, format: Format, terms: usize) -> Step {
    use Function::*;
    let function = match [Add, Subtract, Multiply, Maximum, MultiplyAdd(false), MultiplyAdd(true)][rng.usize(..6)] {
        Subtract | Maximum if !matches!(format, Format::Half { .. } | Format::Single) => Add,
        function => function,
    };
    let mut factors = [(); 3].map(|()| match rng.u8(..12) {
        0 => Factor::Number([0, 1, -1, 2, -4][rng.usize(..5)]),
        1 if format != Format::Double => Factor::Number(rng.i32(-20..20)),
        1 | 2 => Factor::Scalar(rng.i32(-20..20)),
        3..6 => {
            let (absolute, swapped) = (!format.is_packed() && rng.bool(), format.is_packed() && rng.bool());
            Factor::Term { index: rng.usize(..terms), negated: rng.bool(), absolute, swapped }
        }
        _ => Factor::plain(rng.usize(..terms)),
    });
    if function == MultiplyAdd(true) {
        factors[2] = Factor::plain(rng.usize(..terms));
    }
    // AMD's simulator, on which these kernels are also run, does not clamp packed results.
    Step::Apply(function, factors, rng.u8(..16) == 0 && !format.is_packed())
}

fn bound_of(step: Step, bounds: &[i64]) -> i64 {
    let (function, factors) = match step {
        Step::Choose(a, b) => return bounds[a] + bounds[b],
        Step::Apply(function, factors, _) => (function, factors),
    };
    let [a, b, c] = factors.map(|factor| match factor {
        Factor::Number(number) | Factor::Scalar(number) => i64::from(number).abs(),
        Factor::Term { index, .. } => bounds[index],
    });
    match function {
        Function::Add | Function::Subtract | Function::Maximum => a + b,
        Function::Multiply => a * b,
        Function::MultiplyAdd(_) => a * b + c,
    }
}
