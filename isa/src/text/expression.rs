//! Integer expressions, with the operators and the precedence of `llvm-mc`.

use std::ops::RangeInclusive;

use super::cursor::{Cursor, Parsed};
use crate::error::ParseErrorKind;
use crate::register::PhysReg;

/// Parentheses and signs may be nested this deeply.
const DEEPEST: u32 = 64;

type Operation = fn(i64, i64) -> Option<i64>;

/// Each operator with its precedence. One comes before those that it starts with. A comparison that holds is -1.
const OPERATORS: [(&str, u8, Operation); 18] = [
    ("+", 4, |a, b| Some(a.wrapping_add(b))),
    ("-", 4, |a, b| Some(a.wrapping_sub(b))),
    ("*", 6, |a, b| Some(a.wrapping_mul(b))),
    ("/", 6, i64::checked_div),
    ("%", 6, i64::checked_rem),
    ("<<", 6, |a, b| a.checked_shl(b.try_into().ok()?)),
    (">>", 6, |a, b| Some((a as u64).checked_shr(b.try_into().ok()?)? as i64)),
    ("||", 1, |a, b| Some((a != 0 || b != 0).into())),
    ("&&", 2, |a, b| Some((a != 0 && b != 0).into())),
    ("|", 5, |a, b| Some(a | b)),
    ("&", 5, |a, b| Some(a & b)),
    ("^", 5, |a, b| Some(a ^ b)),
    ("==", 3, |a, b| Some(-i64::from(a == b))),
    ("!=", 3, |a, b| Some(-i64::from(a != b))),
    ("<=", 3, |a, b| Some(-i64::from(a <= b))),
    (">=", 3, |a, b| Some(-i64::from(a >= b))),
    ("<", 3, |a, b| Some(-i64::from(a < b))),
    (">", 3, |a, b| Some(-i64::from(a > b))),
];

impl Cursor<'_> {
    /// Takes an expression. It has no value if it holds a symbol whose value is not known.
    pub fn expression(&mut self) -> Parsed<Option<i64>> {
        self.binary(1, 0)
    }

    /// Takes an expression without binary operators outside parentheses, as between the bars of `|...|`.
    pub fn term(&mut self) -> Parsed<Option<i64>> {
        self.unary(0)
    }

    /// Takes an expression that has a value.
    pub fn integer(&mut self) -> Parsed<i64> {
        let start = self.at;
        self.expression()?.ok_or_else(|| self.error_since(start, ParseErrorKind::Expected("a number or a known name")))
    }

    /// Takes an expression that has a value in `range`.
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

    /// Whether a binary operator comes next.
    #[inline]
    pub fn is_at_operator(&self) -> bool {
        matches!(self.peek(), Some(b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>' | b'|' | b'&' | b'^' | b'=' | b'!'))
    }

    fn binary(&mut self, weakest: u8, depth: u32) -> Parsed<Option<i64>> {
        let start = self.at;
        let mut left = self.unary(depth)?;
        while self.is_at_operator() {
            let found = OPERATORS.iter().find(|(spelling, ..)| self.rest().starts_with(spelling.as_bytes()));
            let Some(&(spelling, precedence, operation)) = found.filter(|found| found.1 >= weakest) else { break };
            self.advance(spelling.len());
            left = match left.zip(self.binary(precedence + 1, depth)?) {
                Some((a, b)) => {
                    Some(operation(a, b).ok_or_else(|| self.error_since(start, ParseErrorKind::OutOfRange))?)
                }
                None => None,
            };
        }
        Ok(left)
    }

    fn unary(&mut self, depth: u32) -> Parsed<Option<i64>> {
        match self.peek() {
            _ if depth > DEEPEST => Err(self.expected("an expression that is nested less deeply")),
            Some(b'0'..=b'9') => self.number(),
            Some(sign @ (b'-' | b'+' | b'~' | b'!')) => {
                self.advance(1);
                Ok(self.unary(depth + 1)?.map(|value| match sign {
                    b'-' => value.wrapping_neg(),
                    b'~' => !value,
                    b'!' => (value == 0).into(),
                    _ => value,
                }))
            }
            Some(b'(') => {
                self.advance(1);
                let value = self.binary(1, depth + 1)?;
                self.expect(b')', "`)`").map(|()| value)
            }
            _ => self.symbol(),
        }
    }

    fn number(&mut self) -> Parsed<Option<i64>> {
        let (start, word) = (self.at, self.word());
        let (digits, radix) = match word.as_bytes() {
            [b'0', b'x' | b'X', _, ..] => (&word[2..], 16),
            [b'0', b'b' | b'B', _, ..] => (&word[2..], 2),
            // `1b` and `1f` refer to the numbered label before and after.
            [digits @ .., b'b' | b'f'] if digits.iter().all(u8::is_ascii_digit) => return Ok(None),
            [b'0', _, ..] => (word, 8),
            _ => (word, 10),
        };
        let value = u64::from_str_radix(digits, radix);
        value
            .map(|value| Some(value as i64))
            .map_err(|_| self.error_since(start, ParseErrorKind::Expected("an integer")))
    }

    /// A name, perhaps in quotes, and the kind of relocation after it, as in `table@rel32@lo`.
    fn symbol(&mut self) -> Parsed<Option<i64>> {
        let name = match self.quoted() {
            Some(name) => name,
            None if self.peek_word().is_empty() => return Err(self.expected("an operand")),
            None if PhysReg::parse_assembly_start(self.rest()).is_some() => return Err(self.expected("a number")),
            None => self.word(),
        };
        let mut value = (self.symbols)(name);
        while self.eat(b'@') {
            if self.word().is_empty() {
                return Err(self.expected("the kind of a relocation"));
            }
            value = None;
        }
        Ok(value)
    }
}

impl<'a> Cursor<'a> {
    /// Takes text in double quotes, if that comes next.
    pub fn quoted(&mut self) -> Option<&'a str> {
        let (inside, _) = self.text[self.at..].strip_prefix('"')?.split_once('"')?;
        self.advance(inside.len() + 2);
        Some(inside)
    }
}
