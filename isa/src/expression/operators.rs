//! The operators and functions of expressions, and what they compute.

/// A sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    /// `-`.
    Negate,
    /// `~`.
    Complement,
    /// `!`.
    Not,
}

impl Unary {
    /// Its result for `value`.
    pub fn apply(self, value: i64) -> i64 {
        match self {
            Self::Negate => value.wrapping_neg(),
            Self::Complement => !value,
            Self::Not => i64::from(value == 0),
        }
    }
}

macro_rules! binary_operators {
    ($($name:ident = $spelling:literal, $precedence:literal;)*) => {
        /// An operator between two operands.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Binary {
            $(#[doc = concat!("`", $spelling, "`.")] $name,)*
        }

        /// Each spelling with its operator and its precedence. One that starts another comes after it.
        pub(super) const OPERATORS: &[(&str, Binary, u8)] =
            &[("<>", Binary::NotEqual, 3), $(($spelling, Binary::$name, $precedence)),*];
    };
}

binary_operators! {
    Add = "+", 4;
    Subtract = "-", 4;
    LogicalOr = "||", 1;
    LogicalAnd = "&&", 2;
    Equal = "==", 3;
    NotEqual = "!=", 3;
    LessOrEqual = "<=", 3;
    GreaterOrEqual = ">=", 3;
    ShiftLeft = "<<", 6;
    ShiftRight = ">>", 6;
    Less = "<", 3;
    Greater = ">", 3;
    Or = "|", 5;
    OrNot = "!", 5;
    Xor = "^", 5;
    And = "&", 5;
    Multiply = "*", 6;
    Divide = "/", 6;
    Remainder = "%", 6;
}

impl Binary {
    /// Its result, or why it has none. A comparison that holds is -1, but a logical operator gives 1.
    pub fn apply(self, left: i64, right: i64) -> Result<i64, &'static str> {
        let truth = |holds: bool| -i64::from(holds);
        let shift = || u32::try_from(right).ok().filter(|&bits| bits < 64).ok_or("a shift must be by 0 to 63 bits");
        Ok(match self {
            Self::LogicalOr => i64::from(left != 0 || right != 0),
            Self::LogicalAnd => i64::from(left != 0 && right != 0),
            Self::Equal => truth(left == right),
            Self::NotEqual => truth(left != right),
            Self::Less => truth(left < right),
            Self::LessOrEqual => truth(left <= right),
            Self::Greater => truth(left > right),
            Self::GreaterOrEqual => truth(left >= right),
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Or => left | right,
            Self::OrNot => left | !right,
            Self::Xor => left ^ right,
            Self::And => left & right,
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide | Self::Remainder if right == 0 => return Err("this divides by zero"),
            Self::Divide => left.wrapping_div(right),
            Self::Remainder => left.wrapping_rem(right),
            Self::ShiftLeft => left << shift()?,
            Self::ShiftRight => (left as u64 >> shift()?) as i64,
        })
    }
}

/// One of LLVM's functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    /// `max(...)`.
    Max,
    /// `or(...)`.
    Or,
    /// `alignto(value, alignment)`.
    AlignTo,
    /// `extrasgprs(vcc, flat_scratch, xnack)`.
    ExtraSgprs,
    /// `totalnumvgprs(agprs, vgprs)`.
    TotalVgprs,
    /// `occupancy(...)`, with seven arguments.
    Occupancy,
    /// `instprefsize(code_bytes)`, which LLVM writes after version 22.
    PrefetchSize,
}

/// Each function with the number of its arguments, where that is fixed.
pub(super) const FUNCTIONS: [(&str, Function, Option<u32>); 7] = [
    ("max", Function::Max, None),
    ("or", Function::Or, None),
    ("alignto", Function::AlignTo, Some(2)),
    ("extrasgprs", Function::ExtraSgprs, Some(3)),
    ("totalnumvgprs", Function::TotalVgprs, Some(2)),
    ("occupancy", Function::Occupancy, Some(7)),
    ("instprefsize", Function::PrefetchSize, Some(1)),
];

impl Function {
    /// The function that is spelt `name`.
    pub fn find(name: &str) -> Option<Self> {
        FUNCTIONS.iter().find(|function| function.0 == name).map(|function| function.1)
    }

    /// Its result, or why it has none. The functions that describe a kernel depend on the processor, and give `None`.
    pub fn apply(self, arguments: &[i64]) -> Result<Option<i64>, &'static str> {
        Ok(Some(match (self, arguments) {
            (Self::Max, _) => arguments.iter().copied().fold(i64::MIN, i64::max),
            (Self::Or, _) => arguments.iter().fold(0, |all, number| all | number),
            (Self::AlignTo, &[number, align]) => {
                (number as u64).checked_next_multiple_of(align as u64).ok_or("`alignto` has no result here")? as i64
            }
            _ => return Ok(None),
        }))
    }
}
