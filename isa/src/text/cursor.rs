//! A place in the text of one instruction, and the values of the expressions there.

use std::ops::{Deref, DerefMut, RangeInclusive};

use smallvec::SmallVec;

use crate::error::ParseErrorKind;
use crate::expression::grammar::{NO_OPERATORS, leading_integer};
use crate::expression::{Name, Term};
use crate::mode::Mode;
use crate::register::PhysReg;
pub(super) use crate::scanner::Parsed;
use crate::scanner::Scanner;

/// Gives the value of a symbol, if it has one that is known.
pub type Symbols<'a> = &'a dyn Fn(&str) -> Option<i64>;

/// A [`Scanner`] that knows the target and the symbols.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub scanner: Scanner<'a>,
    pub mode: Mode,
    pub symbols: Symbols<'a>,
}

impl<'a> Deref for Cursor<'a> {
    type Target = Scanner<'a>;

    #[inline(always)]
    fn deref(&self) -> &Scanner<'a> {
        &self.scanner
    }
}

impl DerefMut for Cursor<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.scanner
    }
}

impl Cursor<'_> {
    /// Takes an integer with its sign, if that is the whole of the expression that comes next.
    #[inline(always)]
    pub fn plain_integer(&mut self) -> Option<i64> {
        let (mut next, is_negative) = (self.scanner, self.peek() == Some(b'-'));
        let (value, length) = leading_integer(&next.rest()[usize::from(is_negative)..])?;
        next.advance(usize::from(is_negative) + length);
        (!next.is_at_operator()).then(|| {
            self.scanner = next;
            if is_negative { value.wrapping_neg() as i64 } else { value as i64 }
        })
    }

    /// Takes an expression. It has no value if it holds a symbol whose value is not known.
    pub fn expression(&mut self) -> Parsed<Option<i64>> {
        self.evaluate(1)
    }

    /// Takes an expression without binary operators outside parentheses, as between the bars of `|...|`.
    pub fn term(&mut self) -> Parsed<Option<i64>> {
        self.evaluate(NO_OPERATORS)
    }

    /// Takes an expression that has a value.
    pub fn integer(&mut self) -> Parsed<i64> {
        if let Some(value) = self.plain_integer() {
            return Ok(value);
        }
        let start = self.at;
        self.expression()?.ok_or_else(|| self.error_since(start, ParseErrorKind::Expected("a number or a known name")))
    }

    /// Takes an expression that has a value in `range`.
    #[inline]
    pub fn integer_in(&mut self, range: RangeInclusive<i64>) -> Parsed<i64> {
        let start = self.at;
        let value = self.integer()?;
        if range.contains(&value) { Ok(value) } else { Err(self.error_since(start, ParseErrorKind::OutOfRange)) }
    }

    /// Takes `[a, b, ...]` with at most `most` entries of `bits` bits each. Returns them packed, and their count.
    pub fn list(&mut self, bits: u32, most: u32) -> Parsed<(i64, u32)> {
        self.expect(b'[', "`[`")?;
        let (mut packed, mut count) = (0, 0);
        loop {
            packed |= self.integer_in(0..=(1 << bits) - 1)? << (bits * count);
            count += 1;
            if count == most || !self.eat(b',') {
                return self.expect(b']', "`]`").map(|()| (packed, count));
            }
        }
    }

    #[inline(never)]
    fn evaluate(&mut self, weakest: u8) -> Parsed<Option<i64>> {
        let (start, symbols) = (self.at, self.symbols);
        let (mut stack, mut fault) = (SmallVec::<[Option<i64>; 4]>::new(), None);
        self.terms(weakest, &mut |term| {
            let value = apply(term, &mut stack, symbols).map_err(|kind| fault.get_or_insert(kind));
            stack.push(value.unwrap_or(None));
        })?;
        fault.map_or(Ok(stack[0]), |kind| Err(self.error_since(start, kind)))
    }
}

/// The value of `term`, whose operands it takes off `stack`.
fn apply(
    term: Term<'_>,
    stack: &mut SmallVec<[Option<i64>; 4]>,
    symbols: Symbols<'_>,
) -> Result<Option<i64>, ParseErrorKind> {
    let result = match term {
        Term::Number(value) => Ok(Some(value)),
        Term::Symbol(Name::Word(name), "") if PhysReg::parse_assembly(name).is_some() => {
            return Err(ParseErrorKind::Expected("a number"));
        }
        Term::Symbol(Name::Word(name), "") => Ok(symbols(name)),
        Term::Symbol(Name::Quoted(name), "") => Ok(symbols(&name[1..name.len() - 1])),
        Term::Symbol(..) => Ok(None),
        Term::Unary(sign) => Ok(stack.pop().flatten().map(|value| sign.apply(value))),
        Term::Binary(operator) => {
            let (right, left) = (stack.pop().flatten(), stack.pop().flatten());
            left.zip(right).map(|(left, right)| operator.apply(left, right)).transpose()
        }
        Term::Call(function, count) => {
            let arguments: Vec<_> = stack.drain(stack.len() - count as usize..).flatten().collect();
            if arguments.len() == count as usize { function.apply(&arguments) } else { Ok(None) }
        }
    };
    result.map_err(ParseErrorKind::Arithmetic)
}
