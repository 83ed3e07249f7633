//! Turns the text of one instruction into an opcode, its operands and its bytes.

use super::cursor::{Cursor, Symbols};
use super::fit::Fit;
use super::tokens::Tokens;
use crate::binary::Encoded;
use crate::description::Description;
use crate::error::{ParseError, ParseErrorKind};
use crate::instruction::{Instruction, Operands};
use crate::isa::{Isa, Mnemonic};
use crate::operand::Span;
use crate::piece::Piece;
use crate::scanner::Scanner;
use crate::table::{MNEMONICS, NONE};

impl Isa {
    /// Reads one instruction in the syntax of `llvm-mc`, without a label. A comment may follow it.
    ///
    /// A label, or an expression with a symbol, becomes a [`Text`](crate::OperandKind::Text) operand whose span lies in
    /// `text`. What is returned can be encoded.
    #[inline]
    pub fn parse(self, text: &str) -> Result<Instruction, ParseError> {
        self.parse_with(text, &|_| None)
    }

    /// The same, where `symbols` gives the values of the symbols that are constants, such as those of `.set`.
    #[inline]
    pub fn parse_with(self, text: &str, symbols: Symbols<'_>) -> Result<Instruction, ParseError> {
        let mut operands = Operands::new();
        let (description, _) = self.parse_into(text, symbols, &mut operands)?;
        Ok(Instruction { description, operands })
    }

    /// The same, into `operands` that are used over and over. It returns the opcode, and the bytes too, because only
    /// encoding shows that an opcode fits. After an error the operands mean nothing.
    pub fn parse_into(
        self,
        text: &str,
        symbols: Symbols<'_>,
        operands: &mut Operands,
    ) -> Result<(Description, Encoded), ParseError> {
        let mut cursor = Cursor { scanner: Scanner::new(text), mode: self.mode(), symbols };
        let (start, word) = (cursor.at, cursor.word());
        if u32::try_from(text.len()).is_err() || word.is_empty() {
            return Err(Scanner::new(text).expected("a mnemonic"));
        }
        let span = Span::new(start, cursor.end);
        let mnemonic = Mnemonic::find(word).or_else(|| Mnemonic::find(&word.to_ascii_lowercase()));
        let mnemonic = mnemonic.ok_or(ParseError { kind: ParseErrorKind::UnknownMnemonic, span })?;
        let mut tokens = Tokens::default();
        let outcome = tokens.read(&mut cursor);
        let second = tokens.second_mnemonic.map(|span| self.second_half(&text[span.range()]));

        let mut best = None::<(ParseError, u32)>;
        for description in self.candidates(mnemonic, second).take_while(|_| outcome.is_ok()) {
            let miss = match Fit::new(description, text, &tokens, operands).run() {
                Ok(encoded) => return Ok((description, encoded)),
                Err(miss) => miss,
            };
            if description.syntax().contains(&Piece::Vcc)
                && let Ok(encoded) = Fit::new(description, text, &tokens, operands).without_vcc().run()
            {
                return Ok((description, encoded));
            }
            // The error is that of the candidate which the tokens fit furthest.
            best = best.filter(|best| best.1 >= miss.1).or(Some(miss));
        }
        if self.candidates(mnemonic, None).next().is_none() {
            return Err(ParseError { kind: ParseErrorKind::OtherTarget, span });
        }
        outcome?;
        let no_pair = ParseError { kind: NO_SUCH_PAIR, span: tokens.second_mnemonic.unwrap_or(span) };
        Err(best.map_or(no_pair, |(error, _)| error))
    }

    /// The number of the mnemonic that is printed for `name` as the second half of a VOPD instruction.
    fn second_half(self, name: &str) -> u16 {
        let number = MNEMONICS.find(name.as_bytes()).or_else(|| MNEMONICS.find(name.to_ascii_lowercase().as_bytes()));
        number.map_or(NONE, |number| self.printed_spelling(number))
    }
}

const NO_SUCH_PAIR: ParseErrorKind = ParseErrorKind::Expected("an instruction that can be issued with the first");
