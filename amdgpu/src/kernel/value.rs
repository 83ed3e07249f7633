//! SSA values, and what else an instruction can be given.

use gpu_isa::{Half, Operand, OperandFlags, OperandKind, Role, SubReg, VirtReg};
use smallvec::SmallVec;

pub use crate::types::Type;

/// An SSA value of one [`Kernel`](super::Kernel), or a part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub(super) register: VirtReg,
    pub(super) part: Option<SubReg>,
    pub(super) ty: Type,
    /// The kernel that made it.
    pub(super) owner: u32,
}

impl Value {
    /// What it is.
    pub fn ty(self) -> Type {
        self.ty
    }

    /// The virtual register that holds it, or of which it is a part, in the finished routine.
    pub fn register(self) -> VirtReg {
        self.register
    }

    /// Its registers `first..first + count`, if it has those. No instruction is needed for this.
    pub fn part(self, first: u8, count: u8) -> Option<Self> {
        let (whole, ty) = match self.ty {
            Type::Vector(whole) => (whole, Type::Vector(count)),
            Type::Scalar(whole) => (whole, Type::Scalar(count)),
            _ => return None,
        };
        (count > 0 && first.checked_add(count)? <= whole).then(|| {
            let part = SubReg { first_half: self.first_half() + 2 * first, halves: 2 * count };
            if count == whole { self } else { Self { part: Some(part), ty, ..self } }
        })
    }

    /// One half of a vector value of one register.
    pub fn half(self, half: Half) -> Option<Self> {
        let part = SubReg { first_half: self.first_half() + u8::from(half == Half::High), halves: 1 };
        (self.ty == Type::Vector(1)).then_some(Self { part: Some(part), ty: Type::Half, ..self })
    }

    /// As a source of a floating-point instruction: its negation.
    pub fn negated(self) -> Arg {
        Arg::Value { value: self, negate: true, absolute: false }
    }

    /// As a source of a floating-point instruction: its absolute value.
    pub fn absolute(self) -> Arg {
        Arg::Value { value: self, negate: false, absolute: true }
    }

    pub(super) fn first_half(self) -> u8 {
        self.part.map_or(0, |part| part.first_half)
    }

    pub(super) fn starts_at_odd_register(self) -> bool {
        !self.first_half().is_multiple_of(4)
    }

    pub(super) fn read(self) -> Operand {
        Operand::new(OperandKind::Virtual(self.register, self.part))
    }

    pub(super) fn write(self) -> Operand {
        self.read().with(OperandFlags::DEF)
    }
}

/// A source or a field of an instruction. Values and numbers convert into it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arg {
    /// A value, with the modifiers of a floating-point source.
    Value {
        /// The value.
        value: Value,
        /// It is negated, after any `absolute`.
        negate: bool,
        /// Its absolute value is taken.
        absolute: bool,
    },
    /// An integer, or the bits of a floating-point number.
    Integer(i64),
    /// A floating-point number, rounded to the precision of the operand. A packed operand gets it in each element.
    Float(f64),
    /// A source whose contents do not matter, such as what DPP leaves in the lanes that it does not write.
    Undefined,
    /// A field of the instruction by its name, such as its offset. It may stand anywhere among the sources.
    Field(Role, i64),
}

impl Arg {
    /// The `offset` field of a memory instruction.
    pub const fn offset(bytes: i64) -> Self {
        Self::Field(Role::Offset, bytes)
    }
}

impl From<Value> for Arg {
    fn from(value: Value) -> Self {
        Self::Value { value, negate: false, absolute: false }
    }
}

macro_rules! numbers {
    ($($variant:ident: $($number:ty),*;)*) => {$($(
        impl From<$number> for Arg {
            fn from(number: $number) -> Self {
                Self::$variant(number.into())
            }
        }
    )*)*};
}

numbers! { Integer: i32, u32, i64; Float: f32, f64; }

/// The sources and fields of an instruction: one of them, or a tuple, an array, a slice or a `Vec` of them.
pub trait Args {
    /// Each of them, in order.
    fn list(self) -> SmallVec<[Arg; 8]>;
}

impl<T: Into<Arg>> Args for T {
    fn list(self) -> SmallVec<[Arg; 8]> {
        SmallVec::from_slice(&[self.into()])
    }
}

impl<T: Into<Arg>, const N: usize> Args for [T; N] {
    fn list(self) -> SmallVec<[Arg; 8]> {
        self.into_iter().map(Into::into).collect()
    }
}

impl<T: Into<Arg> + Copy> Args for &[T] {
    fn list(self) -> SmallVec<[Arg; 8]> {
        self.iter().map(|&arg| arg.into()).collect()
    }
}

impl<T: Into<Arg>> Args for Vec<T> {
    fn list(self) -> SmallVec<[Arg; 8]> {
        self.into_iter().map(Into::into).collect()
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name: Into<Arg>),*> Args for ($($name,)*) {
            fn list(self) -> SmallVec<[Arg; 8]> {
                SmallVec::from_slice(&[$(self.$index.into()),*])
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6) (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

/// The values that a loop carries or that a conditional yields: an array or a `Vec` of them.
pub trait Values: AsRef<[Value]> + AsMut<[Value]> {}

impl<const N: usize> Values for [Value; N] {}
impl Values for Vec<Value> {}
