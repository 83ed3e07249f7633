//! Integer expressions as `llvm-mc` reads them, in an instruction's operands and in directives alike.
//!
//! The operators are those of the GNU assembler, whose precedence is not C's. The functions are LLVM's for AMD's
//! resources. [`parse`] gives the terms in postfix order, and leaves the meaning of symbols to its caller.
//!
//! ```
//! use gpu_isa::expression::{Binary, Term, parse};
//!
//! let mut terms = Vec::new();
//! let length = parse("1|2+4, rest", |term| terms.push(term))?;
//! let [or, add] = [Binary::Or, Binary::Add].map(Term::Binary);
//! assert_eq!((length, &terms[..]), (5, &[Term::Number(1), Term::Number(2), or, Term::Number(4), add][..]));
//! # Ok::<(), gpu_isa::ParseError>(())
//! ```

pub(crate) mod grammar;
mod operators;

pub use grammar::{integer, leading_integer, parse};
pub use operators::{Binary, Function, Unary};

/// One element of an expression. An operator follows its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term<'t> {
    /// An integer or a character.
    Number(i64),
    /// A symbol, and the kind of relocation after it, such as `@rel32@lo`. That is empty if there is none.
    Symbol(Name<'t>, &'t str),
    /// A sign.
    Unary(Unary),
    /// An operator between two operands.
    Binary(Binary),
    /// A function, and how many arguments it is given.
    Call(Function, u32),
}

/// How an expression names a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name<'t> {
    /// A plain name.
    Word(&'t str),
    /// A name in double quotes, with the quotes and with any escapes as they are written.
    Quoted(&'t str),
    /// `1b`: the last label with this number.
    Before(u64),
    /// `1f`: the next label with this number.
    After(u64),
}
