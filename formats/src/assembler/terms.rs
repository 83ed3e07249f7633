//! What expressions are made of, and what they come to.

use cranelift_entity::entity_impl;
use gpu_amdgpu::object::RelocationKind;
pub(super) use gpu_isa::expression::{Binary, Function, Unary};
use smallvec::SmallVec;

/// One definition of a symbol. A name that is set again gets a new one, so that earlier uses keep the earlier value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SymbolId(u32);
entity_impl!(SymbolId);

/// An expression in postfix order, so that no length of it can exhaust the stack.
pub(super) type Expression = SmallVec<[Term; 3]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Term {
    Number(i64),
    /// A symbol, and the specifier after it, such as `@rel32@lo`.
    Symbol(SymbolId, Option<RelocationKind>),
    Unary(Unary),
    Binary(Binary),
    /// A function, and how many arguments it is given.
    Call(Function, u32),
}

/// The sum `plus - minus + constant`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Value {
    pub constant: i64,
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    /// The specifier after `plus`.
    pub specifier: Option<RelocationKind>,
    /// It was worked out from labels. As an operand it is then a literal, even if it is a small number.
    pub is_from_labels: bool,
}

impl Value {
    pub fn number(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn as_number(&self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.constant)
    }
}
