//! Cuts what follows a mnemonic into operands and modifiers, before it is known which opcode they are for.

use smallvec::SmallVec;

use super::cursor::{Cursor, Parsed};
use super::modifiers::Modifier;
use super::numbers::Number;
use super::packed::Family;
use crate::error::ParseErrorKind;
use crate::instruction::source_modifiers::{ABS, NEG, SEXT};
use crate::operand::Span;
use crate::register::{Bank, Half, PhysReg};

/// No instruction has more operands and modifiers, and a set of tokens fits the bits of a `u64`.
const MOST: usize = 48;

pub type Tokens = SmallVec<[Token; 12]>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token {
    pub value: Value,
    /// The [source modifiers](crate::source_modifiers) that are written around it.
    pub around: u8,
    /// Its text, without those.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Register(PhysReg),
    /// A register in a bracketed list, and its index there.
    Listed(PhysReg, u8),
    Number(Number),
    /// `lit(...)`, or with `true`, `lit64(...)`.
    Literal(Number, bool),
    /// A single word: a symbol, a keyword, or a modifier without a value.
    Word,
    /// An expression with a symbol whose value is not known.
    Symbolic,
    Packed(Family, i64),
    /// A modifier with a value.
    Modifier(Modifier),
    /// The mnemonic after `::`.
    SecondMnemonic,
}

/// Takes the rest of the text. As in `llvm-mc`, the commas between tokens may be left out.
pub fn read(cursor: &mut Cursor<'_>, tokens: &mut Tokens) -> Parsed<()> {
    while let Some(first) = cursor.peek() {
        let start = cursor.at;
        if first == b'[' {
            read_list(cursor, tokens)?;
        } else if cursor.rest().starts_with(b"::") {
            cursor.advance(2);
            let start = cursor.at;
            cursor.word();
            tokens.push(token(Value::SecondMnemonic, start, cursor));
        } else {
            tokens.push(operand(cursor, 0)?);
        }
        if tokens.len() > MOST {
            return Err(cursor.error_since(start, ParseErrorKind::Unexpected));
        }
        cursor.eat(b',');
    }
    Ok(())
}

#[inline]
fn token(value: Value, start: usize, cursor: &Cursor<'_>) -> Token {
    Token { value, around: 0, span: Span::new(start, cursor.end.max(start)) }
}

fn read_list(cursor: &mut Cursor<'_>, tokens: &mut Tokens) -> Parsed<()> {
    cursor.advance(1);
    for index in 0..MOST as u8 {
        let start = cursor.at;
        let register = register(cursor)?.ok_or_else(|| cursor.expected("a register"))?;
        tokens.push(token(Value::Listed(register, index), start, cursor));
        if !cursor.eat(b',') {
            break;
        }
    }
    cursor.expect(b']', "`]`")
}

/// Takes a register, if one comes next. Its numbers may be expressions, as in `v[base + 2 : base + 3]`.
#[inline]
fn register(cursor: &mut Cursor<'_>) -> Parsed<Option<PhysReg>> {
    let start = cursor.at;
    let register = if let Some((register, length)) = PhysReg::parse_assembly_start(cursor.rest()) {
        cursor.advance(length);
        register
    } else {
        let mut next = *cursor;
        let Some(bank) = Bank::with_assembly_prefix(next.word().as_bytes()).filter(|_| next.eat(b'[')) else {
            return Ok(None);
        };
        *cursor = next;
        let first = cursor.integer_in(0..=255)?;
        let last = if cursor.eat(b':') { cursor.integer_in(first..=first + 31)? } else { first };
        cursor.expect(b']', "`]`")?;
        let half = cursor.one_of(&[".l", ".h"]).map(|index| [Half::Low, Half::High][index as usize]);
        PhysReg { bank, first: first as u16, count: (last - first + 1) as u8, half }
    };
    // Text has only the low 8 bits of a number, even on gfx1250.
    if register.first < 256 { Ok(Some(register)) } else { Err(cursor.error_since(start, ParseErrorKind::OutOfRange)) }
}

/// Takes one operand or modifier. `around` has the source modifiers that it stands inside.
fn operand<'a>(cursor: &mut Cursor<'a>, around: i32) -> Parsed<Token> {
    let start = cursor.at;
    let finish = |value, cursor: &Cursor<'_>| Ok(Token { around: around as u8, ..token(value, start, cursor) });
    let mut next = *cursor;
    let inside = |modifier, close, next, cursor: &mut Cursor<'a>| {
        *cursor = next;
        modified(cursor, around, modifier, close)
    };
    match cursor.peek() {
        Some(b'|') => {
            next.advance(1);
            return inside(ABS, Some(b'|'), next, cursor);
        }
        Some(b'-') => {
            next.advance(1);
            if next.peek() == Some(b'|') || next.peek_word() == "abs" || register(&mut { next })?.is_some() {
                return inside(NEG, None, next, cursor);
            }
        }
        Some(b'a'..=b'z' | b'A'..=b'Z' | b'_') => {
            if let Some(register) = register(cursor)? {
                return finish(Value::Register(register), cursor);
            }
            let word = next.word();
            if next.rest().starts_with(b":") && !next.rest().starts_with(b"::") && around == 0 {
                next.advance(1);
                *cursor = next;
                return finish(Value::Modifier(Modifier::parse(word, start, cursor)?), cursor);
            }
            if next.eat(b'(') {
                return match word {
                    "abs" => inside(ABS, Some(b')'), next, cursor),
                    "neg" => inside(NEG, Some(b')'), next, cursor),
                    "sext" => inside(SEXT, Some(b')'), next, cursor),
                    "lit" | "lit64" => {
                        *cursor = next;
                        let number = cursor
                            .float()
                            .map_or_else(|| cursor.integer().map(Number::Integer), |it| Ok(Number::Float(it)))?;
                        cursor.expect(b')', "`)`")?;
                        finish(Value::Literal(number, word == "lit64"), cursor)
                    }
                    _ => {
                        let family = Family::of(word).ok_or_else(|| cursor.expected("an operand"))?;
                        finish(Value::Packed(family, family.parse(cursor)?), cursor)
                    }
                };
            }
            if !next.is_at_operator() && next.peek() != Some(b'@') && (cursor.symbols)(word).is_none() {
                *cursor = next;
                return finish(Value::Word, cursor);
            }
        }
        _ => {}
    }
    if let Some(value) = cursor.float() {
        return finish(Value::Number(Number::Float(value)), cursor);
    }
    // Between bars, the closing one would be taken for an operator.
    let value = if around & ABS != 0 { cursor.term()? } else { cursor.expression()? };
    finish(value.map_or(Value::Symbolic, |value| Value::Number(Number::Integer(value))), cursor)
}

/// Takes the operand inside a source modifier, and the byte that closes the modifier.
fn modified(cursor: &mut Cursor<'_>, around: i32, modifier: i32, close: Option<u8>) -> Parsed<Token> {
    // A sign may stand around the bars. No other modifier may stand around another.
    if around != 0 && (around, modifier) != (NEG, ABS) {
        return Err(cursor.expected("a register or a constant"));
    }
    let token = operand(cursor, around | modifier)?;
    close.map_or(Ok(()), |close| cursor.expect(close, if close == b'|' { "`|`" } else { "`)`" }))?;
    Ok(token)
}
