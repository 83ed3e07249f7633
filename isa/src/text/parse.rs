//! Turns the text of one instruction into an opcode and its operands.

use std::borrow::Cow;

use super::cursor::{Cursor, Parsed, Symbols};
use super::fit::Fit;
use super::tokens::{self, Tokens, Value};
use crate::description::Description;
use crate::error::{ParseError, ParseErrorKind};
use crate::instruction::{Instruction, Operands};
use crate::isa::Isa;
use crate::operand::Span;
use crate::piece::Piece;
use crate::table::{MNEMONICS, without_suffix};

impl Isa {
    /// Reads one instruction in the syntax of `llvm-mc`, without a label. A comment may follow it.
    ///
    /// A label, or an expression with a symbol, becomes a [`Text`](crate::OperandKind::Text) operand whose span lies in
    /// `text`. What is returned can be encoded.
    pub fn parse(self, text: &str) -> Result<Instruction, ParseError> {
        self.parse_with(text, &|_| None)
    }

    /// The same, where `symbols` gives the values of the symbols that are constants, such as those of `.set`.
    pub fn parse_with(self, text: &str, symbols: Symbols<'_>) -> Result<Instruction, ParseError> {
        let mut cursor = Cursor::new(text, self.mode(), symbols);
        if u32::try_from(text.len()).is_err() || cursor.peek_word().is_empty() {
            return Err(cursor.expected("a mnemonic"));
        }
        let (start, mnemonic) = (cursor.at, lower_case(cursor.word()));
        let span = Span::new(start, cursor.end);
        let mut candidates = self.find_mnemonic(&mnemonic).peekable();
        if candidates.peek().is_none() {
            return Err(unknown(&mnemonic, span));
        }
        let mut tokens = Tokens::new();
        tokens::read(&mut cursor, &mut tokens)?;

        let second = tokens.iter().find(|token| token.value == Value::SecondMnemonic).map(|token| token.span);
        let second_name = second.map(|span| lower_case(&text[span.range()]));
        let second_name = second_name.as_deref().map(|name| self.printed_spelling(name));
        let candidates =
            candidates.filter(|candidate| second_name.is_none() || candidate.second_mnemonic() == second_name);
        first_fit(candidates, text, &tokens)
            .unwrap_or_else(|| Err(ParseError { kind: NO_SUCH_PAIR, span: second.unwrap_or(span) }))
    }

    /// The mnemonic that is printed for `name`, which may be another spelling of it.
    fn printed_spelling(self, name: &str) -> &str {
        self.find_mnemonic(name).next().and_then(Description::mnemonic).unwrap_or(name)
    }
}

const NO_SUCH_PAIR: ParseErrorKind = ParseErrorKind::Expected("an instruction that can be issued with the first");

fn lower_case(word: &str) -> Cow<'_, str> {
    if word.bytes().any(|byte| byte.is_ascii_uppercase()) { word.to_ascii_lowercase().into() } else { word.into() }
}

#[cold]
fn unknown(mnemonic: &str, span: Span) -> ParseError {
    let is_known = MNEMONICS.find(without_suffix(mnemonic).0.as_bytes()).is_some();
    ParseError { kind: if is_known { ParseErrorKind::OtherTarget } else { ParseErrorKind::UnknownMnemonic }, span }
}

/// The first candidate that the tokens fit, or else the error of the one that they fit furthest.
fn first_fit(
    candidates: impl Iterator<Item = Description>,
    text: &str,
    tokens: &Tokens,
) -> Option<Parsed<Instruction>> {
    let (mut operands, mut best) = (Operands::new(), None::<(ParseError, u32)>);
    for description in candidates {
        let Err(miss) = Fit::new(description, text, tokens, &mut operands).run() else {
            return Some(Ok(Instruction { description, operands }));
        };
        if description.syntax().contains(&Piece::Vcc)
            && Fit::new(description, text, tokens, &mut operands).without_vcc().run().is_ok()
        {
            return Some(Ok(Instruction { description, operands }));
        }
        best = best.filter(|best| best.1 >= miss.1).or(Some(miss));
    }
    best.map(|(error, _)| Err(error))
}
