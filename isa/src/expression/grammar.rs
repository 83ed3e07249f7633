//! Reads an expression by precedence climbing.

use super::operators::{FUNCTIONS, OPERATORS, Unary};
use super::{Name, Term};
use crate::error::{ParseError, ParseErrorKind};
use crate::scanner::{Parsed, Scanner, is_word_byte};

/// Parentheses, calls and signs may be nested this deeply.
const DEEPEST: u32 = 200;

/// No operator binds as tightly as this, so an expression of this precedence is a single operand.
pub(crate) const NO_OPERATORS: u8 = u8::MAX;

/// Reads the expression at the start of `text`, and hands each of its terms to `take`. Returns the offset of what
/// follows it.
pub fn parse<'t>(text: &'t str, mut take: impl FnMut(Term<'t>)) -> Result<usize, ParseError> {
    let mut scanner = Scanner::new(text);
    scanner.terms(1, &mut take).map(|()| scanner.at)
}

/// The value of `word`, if all of it is an integer: decimal, octal after `0`, `0x` or `0b`.
#[inline]
pub fn integer(word: &str) -> Option<u64> {
    leading_integer(word.as_bytes()).filter(|&(_, length)| length == word.len()).map(|(value, _)| value)
}

/// The integer at the start of `bytes` and its length, if it fits 64 bits and no letter, digit or point follows it.
#[inline]
pub fn leading_integer(bytes: &[u8]) -> Option<(u64, usize)> {
    let (radix, first) = match bytes {
        [b'0', b'x' | b'X', ..] => (16, 2),
        [b'0', b'b' | b'B', ..] => (2, 2),
        [b'0', ..] => (8, 0),
        _ => (10, 0),
    };
    let (mut value, mut length) = (0u64, first);
    while let Some(digit) = bytes.get(length).map(|&byte| DIGITS[usize::from(byte)]).filter(|&digit| digit < radix) {
        value = value.checked_mul(radix.into())?.checked_add(digit.into())?;
        length += 1;
    }
    (length > first && !bytes.get(length).is_some_and(|&byte| is_word_byte(byte))).then_some((value, length))
}

/// The value of each hexadecimal digit, and 16 for any other byte.
const DIGITS: [u8; 256] = {
    let (mut table, mut byte) = ([16; 256], 0);
    while byte < 128u8 {
        if let Some(digit) = (byte as char).to_digit(16) {
            table[byte as usize] = digit as u8;
        }
        byte += 1;
    }
    table
};

impl<'t> Scanner<'t> {
    /// Takes an expression whose operators outside parentheses have at least the precedence `weakest`.
    pub(crate) fn terms(&mut self, weakest: u8, take: &mut impl FnMut(Term<'t>)) -> Parsed<()> {
        Parser { scanner: self, take, depth: 0 }.operation(weakest)
    }

    /// Whether a binary operator may come next.
    #[inline]
    pub(crate) fn is_at_operator(&self) -> bool {
        matches!(self.peek(), Some(b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>' | b'|' | b'&' | b'^' | b'=' | b'!'))
    }
}

struct Parser<'a, 't, Take> {
    scanner: &'a mut Scanner<'t>,
    take: &'a mut Take,
    depth: u32,
}

impl<'t, Take: FnMut(Term<'t>)> Parser<'_, 't, Take> {
    fn operation(&mut self, weakest: u8) -> Parsed<()> {
        self.operand()?;
        while self.scanner.is_at_operator()
            && let Some(&(spelling, operator, precedence)) =
                OPERATORS.iter().find(|(spelling, ..)| self.scanner.rest().starts_with(spelling.as_bytes()))
            && precedence >= weakest
        {
            self.scanner.advance(spelling.len());
            self.operation(precedence + 1)?;
            (self.take)(Term::Binary(operator));
        }
        Ok(())
    }

    fn operand(&mut self) -> Parsed<()> {
        let term = match self.scanner.peek() {
            Some(b'0'..=b'9') => self.number()?,
            Some(b'\'') => self.character()?,
            Some(b'(') => {
                self.inside(1)?;
                return self.scanner.expect(b')', "`)`");
            }
            Some(b'+') => return self.inside(NO_OPERATORS),
            Some(b'-') => self.inside(NO_OPERATORS).map(|()| Term::Unary(Unary::Negate))?,
            Some(b'~') => self.inside(NO_OPERATORS).map(|()| Term::Unary(Unary::Complement))?,
            Some(b'!') => self.inside(NO_OPERATORS).map(|()| Term::Unary(Unary::Not))?,
            _ => self.symbol_or_call()?,
        };
        (self.take)(term);
        Ok(())
    }

    /// Takes a sign, a parenthesis or a comma, and the expression after it.
    fn inside(&mut self, weakest: u8) -> Parsed<()> {
        if self.depth == DEEPEST {
            return Err(self.scanner.expected("an expression that is nested less deeply"));
        }
        self.scanner.advance(1);
        self.depth += 1;
        self.operation(weakest)?;
        self.depth -= 1;
        Ok(())
    }

    /// Takes an integer, or a reference such as `1f` to a numbered label.
    fn number(&mut self) -> Parsed<Term<'t>> {
        if let Some((value, length)) = leading_integer(self.scanner.rest()) {
            self.scanner.advance(length);
            return Ok(Term::Number(value as i64));
        }
        let (start, word) = (self.scanner.at, self.scanner.word());
        let numbered = |suffix| word.strip_suffix(suffix)?.parse().ok();
        if let Some(value) = integer(word.trim_end_matches(['u', 'U', 'l', 'L'])) {
            return Ok(Term::Number(value as i64));
        }
        let name = numbered('b').map(Name::Before).or(numbered('f').map(Name::After));
        let wrong = || self.scanner.error_since(start, ParseErrorKind::Expected("an integer of 64 bits"));
        Ok(Term::Symbol(name.ok_or_else(wrong)?, self.relocation()?))
    }

    fn character(&mut self) -> Parsed<Term<'t>> {
        let (byte, length) = match *self.scanner.rest() {
            [_, b'\\', letter, b'\'', ..] => {
                (b"bfnrt".iter().position(|&known| known == letter).map_or(letter, |at| b"\x08\x0c\n\r\t"[at]), 4)
            }
            [_, byte, b'\'', ..] if byte != b'\\' => (byte, 3),
            _ => return Err(self.scanner.expected("one character in quotes")),
        };
        self.scanner.advance(length);
        Ok(Term::Number(byte.into()))
    }

    fn symbol_or_call(&mut self) -> Parsed<Term<'t>> {
        if let Some(quoted) = self.scanner.quoted() {
            return Ok(Term::Symbol(Name::Quoted(quoted), self.relocation()?));
        }
        let name = self.scanner.word();
        if name.is_empty() {
            return Err(self.scanner.expected("an expression"));
        }
        let is_call = self.scanner.peek() == Some(b'(');
        let Some(&(_, function, wanted)) = is_call.then(|| FUNCTIONS.iter().find(|it| it.0 == name)).flatten() else {
            return Ok(Term::Symbol(Name::Word(name), self.relocation()?));
        };
        let mut count = 0;
        while count == 0 || self.scanner.peek() == Some(b',') && Some(count) != wanted {
            self.inside(1)?;
            count += 1;
        }
        if Some(count) < wanted {
            return Err(self.scanner.expected("another argument"));
        }
        self.scanner.expect(b')', "`)`").map(|()| Term::Call(function, count))
    }

    /// Takes the kind of a relocation, such as `@rel32@lo`, if one comes next.
    fn relocation(&mut self) -> Parsed<&'t str> {
        let scanner = &mut *self.scanner;
        let start = scanner.at;
        while scanner.eat(b'@') {
            if scanner.word().is_empty() {
                return Err(scanner.expected("the kind of a relocation"));
            }
        }
        Ok(&scanner.text[start..scanner.end.max(start)])
    }
}
