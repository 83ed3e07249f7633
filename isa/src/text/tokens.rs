//! Cuts what follows a mnemonic into operands and modifiers, before it is known which opcode they are for.

use smallvec::SmallVec;

use super::cursor::{Cursor, Parsed};
use super::modifiers::Modifier;
use super::numbers::Number;
use super::packed::{Family, parse_hardware_fields};
use crate::error::ParseErrorKind;
use crate::expression::Function;
use crate::instruction::source_modifiers::{ABS, NEG, SEXT};
use crate::operand::Span;
use crate::register::PhysReg;

/// No instruction has more operands and modifiers, and a set of tokens fits the bits of a `u64`.
const MOST: usize = 48;

#[derive(Default)]
pub struct Tokens {
    pub list: SmallVec<[Token; 12]>,
    /// A bit for each token that is a [`Modifier`](Value::Modifier).
    pub modifiers: u64,
    /// The mnemonic after `::`.
    pub second_mnemonic: Option<Span>,
}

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

impl Tokens {
    /// Takes the rest of the text. As in `llvm-mc`, the commas between tokens may be left out.
    #[inline]
    pub fn read(&mut self, cursor: &mut Cursor<'_>) -> Parsed<()> {
        while cursor.peek().is_some() {
            let start = cursor.at;
            // Nine of ten tokens are of the first two kinds.
            if let Some(register) = cursor.plain_register() {
                self.list.push(token(Value::Register(register), start, cursor));
            } else if let Some(value) = cursor.plain_integer() {
                self.list.push(token(Value::Number(Number::Integer(value)), start, cursor));
            } else {
                self.read_other(cursor)?;
            }
            if self.list.len() > MOST {
                return Err(cursor.error_since(start, ParseErrorKind::Unexpected));
            }
            cursor.eat(b',');
        }
        Ok(())
    }

    #[inline(never)]
    fn read_other(&mut self, cursor: &mut Cursor<'_>) -> Parsed<()> {
        match cursor.rest() {
            [b'[', ..] => {
                cursor.advance(1);
                for index in 0..MOST as u8 {
                    let start = cursor.at;
                    self.list.push(token(Value::Listed(cursor.register_or_list()?, index), start, cursor));
                    if !cursor.eat(b',') {
                        break;
                    }
                }
                cursor.expect(b']', "`]`")?;
            }
            [b':', b':', ..] => {
                cursor.advance(2);
                let start = cursor.at;
                cursor.word();
                let second = token(Value::SecondMnemonic, start, cursor);
                self.second_mnemonic.get_or_insert(second.span);
                self.list.push(second);
            }
            _ => {
                let token = operand(cursor, 0)?;
                self.modifiers |= u64::from(matches!(token.value, Value::Modifier(_))) << self.list.len();
                self.list.push(token);
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn token(value: Value, start: usize, cursor: &Cursor<'_>) -> Token {
    Token { value, around: 0, span: Span::new(start, cursor.end.max(start)) }
}

/// Takes one operand or modifier. `around` has the source modifiers that it stands inside.
fn operand(cursor: &mut Cursor<'_>, around: i32) -> Parsed<Token> {
    let start = cursor.at;
    let finish = |value, cursor: &Cursor<'_>| Ok(Token { around: around as u8, ..token(value, start, cursor) });
    match cursor.peek() {
        Some(b'|') => {
            cursor.advance(1);
            return modified(cursor, around, ABS, Some(b'|'));
        }
        Some(b'-') => {
            let mut next = *cursor;
            next.advance(1);
            if matches!(next.peek(), Some(b'|' | b'[')) || { next }.register()?.is_some() || next.peek_word() == "abs" {
                cursor.advance(1);
                return modified(cursor, around, NEG, None);
            }
        }
        Some(b'[') => return finish(Value::Register(cursor.register_or_list()?), cursor),
        Some(b'{') => return finish(Value::Packed(Family::HardwareRegister, parse_hardware_fields(cursor)?), cursor),
        Some(b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.') if !matches!(cursor.rest(), [b'.', b'0'..=b'9', ..]) => {
            if let Some(register) = cursor.register()? {
                return finish(Value::Register(register), cursor);
            }
            let before = cursor.scanner;
            let word = cursor.word();
            match cursor.rest() {
                [b':', rest @ ..] if around == 0 && !rest.starts_with(b":") => {
                    cursor.advance(1);
                    return finish(Value::Modifier(Modifier::parse(word, start, cursor)?), cursor);
                }
                [b'(', ..] if let Some(family) = Family::of(word) => {
                    return finish(Value::Packed(family, family.parse(word, start, cursor)?), cursor);
                }
                [b'(', ..] if Function::find(word).is_none() => {
                    cursor.advance(1);
                    return match word {
                        "abs" => modified(cursor, around, ABS, Some(b')')),
                        "neg" => modified(cursor, around, NEG, Some(b')')),
                        "sext" => modified(cursor, around, SEXT, Some(b')')),
                        "lit" | "lit64" => {
                            let float = cursor.float().map(Number::Float);
                            let number = float.map_or_else(|| cursor.integer().map(Number::Integer), Ok)?;
                            cursor.expect(b')', "`)`")?;
                            finish(Value::Literal(number, word == "lit64"), cursor)
                        }
                        _ => Err(before.expected("an operand")),
                    };
                }
                [b'(' | b'@', ..] => {}
                _ if cursor.is_at_operator() || (cursor.symbols)(word).is_some() => {}
                _ => return finish(Value::Word, cursor),
            }
            cursor.scanner = before;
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
