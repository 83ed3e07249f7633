//! Holds the tokens of an instruction against the syntax of one opcode.

use super::cursor::Parsed;
use super::modifiers::{self, Modifier};
use super::numbers::{self, Number};
use super::packed::{self, Family};
use super::registers::{NOT_CONSECUTIVE, extended};
use super::tokens::{Token, Tokens, Value};
use crate::binary::rules::DPP8_FI;
use crate::binary::{Encoded, constants};
use crate::description::Description;
use crate::error::{EncodeError, ParseError, ParseErrorKind, Problem};
use crate::instruction::source_modifiers::{ABS, NEG, OP_SEL, OP_SEL_HI, SEXT};
use crate::instruction::{Operands, SOURCE_MODIFIERS, blank_operands};
use crate::layout::Codec;
use crate::mode::Generation;
use crate::operand::{Operand, OperandKind, Span};
use crate::operand_info::{Constants, NumberFormat, OperandInfo};
use crate::piece::Piece;
use crate::register::{Bank, Half, PhysReg};
use crate::role::Role;
use crate::scanner::same;

/// No opcode has more operands.
const MOST_OPERANDS: usize = 32;

/// One attempt to read the tokens as the operands of `description`.
pub struct Fit<'a> {
    description: Description,
    infos: &'static [OperandInfo],
    text: &'a str,
    tokens: &'a [Token],
    /// A bit for each token that no piece has taken yet.
    left: u64,
    /// A bit for each token that is a modifier with a value.
    modifiers: u64,
    operands: &'a mut [Operand],
    /// For each operand, the index of its token, or one past the last token if it has none.
    sources: [u8; MOST_OPERANDS],
    /// The text may leave out a hidden VCC, and this attempt assumes that it does.
    omits_vcc: bool,
}

impl<'a> Fit<'a> {
    #[inline(always)]
    pub fn new(description: Description, text: &'a str, tokens: &'a Tokens, operands: &'a mut Operands) -> Self {
        let (infos, modifiers, tokens) = (description.operands(), tokens.modifiers, &tokens.list[..]);
        let operands = blank_operands(operands, infos);
        let (left, sources) = ((1 << tokens.len()) - 1, [tokens.len() as u8; MOST_OPERANDS]);
        Self { description, infos, text, tokens, left, modifiers, operands, sources, omits_vcc: false }
    }

    pub fn without_vcc(self) -> Self {
        Self { omits_vcc: true, ..self }
    }

    /// Fills in the operands and encodes them. An error comes with how far the attempt got, so that the best one can be
    /// reported.
    pub fn run(&mut self) -> Result<Encoded, (ParseError, u32)> {
        let description = self.description;
        for &piece in description.syntax() {
            if !self.is_plain(piece) {
                self.piece(piece).map_err(|error| (error, self.progress()))?;
            }
        }
        if let Some(extra) = self.tokens.get(self.left.trailing_zeros() as usize) {
            return Err((ParseError { kind: ParseErrorKind::Unexpected, span: extra.span }, self.progress()));
        }
        description.fill_repeated(self.operands);
        description.encode(self.operands).map_err(|error| (self.operand_error(error), self.progress() + 1))
    }

    fn progress(&self) -> u32 {
        self.tokens.len() as u32 - self.left.count_ones()
    }

    /// Deals with `piece` if it is one of the two common cases: a register of the right class with nothing around it,
    /// or a modifier that is 0 because no token is left.
    #[inline(always)]
    fn is_plain(&mut self, piece: Piece) -> bool {
        match piece {
            Piece::Operand(index) | Piece::Float(index) | Piece::Integer(index) => {
                let Some((position, &Token { value: Value::Register(register), around: 0, .. })) = self.next_operand()
                else {
                    return false;
                };
                let fits = self.info(index).class.contains(register);
                if fits {
                    self.consume(position, Some(index));
                    self.operands[usize::from(index)].kind = OperandKind::Physical(register);
                }
                fits
            }
            Piece::Modifier(index) if self.left == 0 => {
                let role = self.info(index).role;
                role != Role::Fi && modifiers::default(role) == Some(0)
            }
            _ => false,
        }
    }

    #[inline(never)]
    fn piece(&mut self, piece: Piece) -> Parsed<()> {
        match piece {
            Piece::Operand(index) => self.source(index, 0),
            Piece::FirstOfPair(index) => {
                let pair = self.take(Some(index), "a register", |token| match token.value {
                    Value::Register(first) if (first.count, token.around) == (1, 0) => {
                        Some(PhysReg { count: 2, ..first })
                    }
                    _ => None,
                })?;
                self.operands[usize::from(index)].kind = OperandKind::Physical(pair);
                Ok(())
            }
            Piece::Float(index) => self.source(index, NEG | ABS),
            Piece::Integer(index) => self.source(index, SEXT),
            Piece::Addresses(first, count) => (0..count).try_for_each(|entry| self.address(first, entry)),
            Piece::ExportSource(index) => self.export_source(index),
            Piece::Off => self.word(None, "`off`", |word| (word == "off").then_some(())),
            Piece::Vcc if self.omits_vcc => Ok(()),
            Piece::Vcc if self.description.mode().is_wave64() => self.fixed(PhysReg::VCC, "`vcc`"),
            Piece::Vcc => self.fixed(PhysReg::new(Bank::Vcc, 0, 1), "`vcc_lo`"),
            Piece::M0 => self.fixed(PhysReg::M0, "`m0`"),
            Piece::SecondHalf => self.take(None, "`::`", |token| (token.value == Value::SecondMnemonic).then_some(())),
            Piece::OptionalNumber(_) | Piece::ScalarOffset(_) if !self.is_at_number() => Ok(()),
            Piece::OptionalNumber(index) | Piece::ScalarOffset(index) => self.number(index, None),
            Piece::Number(index) | Piece::Hexadecimal(index) | Piece::Label(index) => self.number(index, None),
            Piece::HardwareRegister(index)
            | Piece::Message(index)
            | Piece::Counters(index)
            | Piece::DependencyCounters(index)
            | Piece::Delay(index)
            | Piece::IndexMode(index) => self.number(index, Family::of_piece(piece)),
            Piece::ExportTarget(index) => {
                self.word(Some(index), "the target of an export", packed::export_target).map(|it| self.set(index, it))
            }
            Piece::Parameter(index) => {
                let find = |word: &str| packed::PARAMETERS.iter().position(|&name| name == word);
                self.word(Some(index), "`p10`, `p20` or `p0`", find).map(|value| self.set(index, value as i64))
            }
            Piece::Attribute(index) => {
                let (attribute, channel) =
                    self.word(Some(index), "an attribute such as `attr0.x`", packed::attribute)?;
                self.set(index, attribute);
                self.set(index + 1, channel);
                Ok(())
            }
            Piece::Keyword(keyword) => {
                let found =
                    self.remaining().find(|(_, it)| it.value == Value::Word && same(self.spelling(it), keyword.name()));
                self.left &= !(1 << found.ok_or_else(|| self.missing(keyword.name()))?.0);
                Ok(())
            }
            Piece::Modifier(index)
            | Piece::ScalarOffsetModifier(index)
            | Piece::Swizzle(index)
            | Piece::MatrixNeg(index) => self.modifier(index, self.info(index).role),
            Piece::Address16(index) => self.modifier(index, Role::A16),
            Piece::OpSel(sources, has_result) => self.bit_list(Role::OpSel, OP_SEL, sources, has_result, false),
            Piece::OpSelHi(sources, default) => self.bit_list(Role::OpSelHi, OP_SEL_HI, sources, false, default),
            Piece::ScaleSelHi(sources) => self.bit_list(Role::OpSelHi, OP_SEL_HI, sources, false, false),
            Piece::NegLo(sources) => self.bit_list(Role::NegLo, NEG, sources, false, false),
            Piece::NegHi(sources) => self.bit_list(Role::NegHi, ABS, sources, false, false),
        }
    }

    #[inline]
    fn info(&self, index: u8) -> &'static OperandInfo {
        &self.infos[usize::from(index)]
    }

    #[inline]
    fn spelling(&self, token: &Token) -> &'a [u8] {
        &self.text.as_bytes()[token.span.range()]
    }

    /// Notes that the token at `position` is taken, for the operand at `index`.
    #[inline]
    fn consume(&mut self, position: usize, index: Option<u8>) {
        self.left &= !(1 << position);
        if let Some(index) = index {
            self.sources[usize::from(index) % MOST_OPERANDS] = position as u8;
        }
    }

    fn set(&mut self, index: u8, value: i64) {
        self.operands[usize::from(index)].kind = Operand::constant(value).kind;
    }

    /// Adds `bits` to the number at `index`.
    fn add(&mut self, index: usize, bits: i32) {
        if let OperandKind::Immediate(value) = &mut self.operands[index].kind {
            *value |= bits;
        }
    }

    fn remaining(&self) -> impl Iterator<Item = (usize, &'a Token)> + use<'a> {
        let (tokens, mut left) = (self.tokens, self.left);
        std::iter::from_fn(move || {
            let index = left.trailing_zeros() as usize;
            left &= left.wrapping_sub(1);
            Some((index, tokens.get(index)?))
        })
    }

    /// The next token that can stand between commas. Old assembly puts some modifiers before the last operand.
    #[inline]
    fn next_operand(&self) -> Option<(usize, &'a Token)> {
        let position = (self.left & !self.modifiers).trailing_zeros() as usize;
        Some((position, self.tokens.get(position)?))
    }

    fn is_at_number(&self) -> bool {
        self.next_operand().is_some_and(|(_, token)| matches!(token.value, Value::Number(_)))
    }

    #[cold]
    fn missing(&self, what: &'static str) -> ParseError {
        let end = self.text.trim_end().len();
        ParseError { kind: ParseErrorKind::Expected(what), span: Span::new(end, end) }
    }

    #[cold]
    fn operand_error(&self, error: EncodeError) -> ParseError {
        let token = error.operand.and_then(|index| self.tokens.get(usize::from(self.sources[usize::from(index)])));
        ParseError {
            kind: ParseErrorKind::Operand(error),
            span: token.map_or(Span::new(0, self.text.len()), |it| it.span),
        }
    }

    /// Takes the next operand's token if `read` accepts it, for the operand at `index`.
    #[inline]
    fn take<T>(&mut self, index: Option<u8>, what: &'static str, read: impl FnOnce(&Token) -> Option<T>) -> Parsed<T> {
        let (position, token) = self.next_operand().ok_or_else(|| self.missing(what))?;
        let value = read(token).ok_or(ParseError { kind: ParseErrorKind::Expected(what), span: token.span })?;
        self.consume(position, index);
        Ok(value)
    }

    fn word<T>(&mut self, index: Option<u8>, what: &'static str, read: impl FnOnce(&str) -> Option<T>) -> Parsed<T> {
        let text = self.text;
        self.take(index, what, |token| read(&text[token.span.range()]).filter(|_| token.around == 0))
    }

    fn fixed(&mut self, register: PhysReg, what: &'static str) -> Parsed<()> {
        self.take(None, what, |token| (token.value == Value::Register(register) && token.around == 0).then_some(()))
    }

    /// A register or a constant, which may have the source modifiers in `allowed` around it.
    fn source(&mut self, index: u8, allowed: i32) -> Parsed<()> {
        let (info, text) = (self.info(index), self.text);
        let token = self.take(Some(index), "a register or a constant", |token| match token.value {
            Value::Register(_) | Value::Number(_) | Value::Literal(..) | Value::Symbolic => Some(*token),
            Value::Word if &text[token.span.range()] != "off" => Some(*token),
            Value::Listed(_, 0) => Some(*token),
            _ => None,
        })?;
        let token = if let Value::Listed(first, _) = token.value { self.joined(first, token, info)? } else { token };
        if i32::from(token.around) & !allowed != 0 {
            return Err(ParseError {
                kind: ParseErrorKind::Expected("an operand without this modifier"),
                span: token.span,
            });
        }
        let kind = self.source_kind(&token, info).map_err(|problem| {
            // The token does not count as read.
            self.left |= 1 << self.sources[usize::from(index)];
            self.operand_error(EncodeError::at(self.description, index.into(), problem))
        })?;
        self.operands[usize::from(index)].kind = kind;
        if token.around != 0 {
            self.add(usize::from(index) - 1, token.around.into());
        }
        Ok(())
    }

    /// Takes the rest of a list such as `[s0, s1]`, which starts with `first` in `token`, as one run of registers.
    #[cold]
    fn joined(&mut self, first: PhysReg, token: Token, info: &OperandInfo) -> Parsed<Token> {
        // From gfx10 on, an image has other opcodes for a list of addresses, even if they are consecutive.
        let has_own_lists = info.role == Role::Vaddr0 && self.description.generation() > Generation::Gfx9;
        let mut run = first;
        while let Some((position, &Token { value: Value::Listed(next, 1..), span, .. })) = self.next_operand() {
            let joined = extended(run, next).filter(|_| first.count == 1 && !has_own_lists);
            run = joined.ok_or(ParseError { kind: NOT_CONSECUTIVE, span })?;
            self.consume(position, None);
        }
        Ok(Token { value: Value::Register(run), ..token })
    }

    #[inline]
    fn source_kind(&self, token: &Token, info: &OperandInfo) -> Result<OperandKind, Problem> {
        let format = match (token.value, info.constants) {
            (Value::Register(mut register), _) => {
                if register.has_any_width() {
                    register.count = info.class.registers();
                }
                return info
                    .class
                    .contains(register)
                    .then_some(OperandKind::Physical(register))
                    .ok_or(Problem::WrongRegister);
            }
            (_, Constants::Inline(format) | Constants::InlineOrLiteral(format) | Constants::Literal(format)) => format,
            _ => return Err(Problem::NeedsRegister),
        };
        let value = |number: Number| number.in_format(format, self.description.generation()).ok_or(Problem::OutOfRange);
        Ok(match token.value {
            Value::Number(number) => {
                Operand::constant(numbers::as_decoded(value(number)?, format, self.description)).kind
            }
            Value::Literal(number, true) => {
                let bits = if let Number::Integer(bits) = number { bits } else { value(number)? };
                OperandKind::Literal64([bits as u32, (bits >> 32) as u32])
            }
            Value::Literal(Number::Integer(bits), false) if constants::fits(bits, 32) => {
                OperandKind::Literal(bits as u32)
            }
            Value::Literal(number, false) => match constants::literal(value(number)?, format, false)? {
                constants::Source::Literal(word) => OperandKind::Literal(word),
                _ => return Err(Problem::OutOfRange),
            },
            _ => OperandKind::Text(token.span),
        })
    }

    fn address(&mut self, first: u8, entry: u8) -> Parsed<()> {
        let register = self.take(Some(first + entry), "a list of address registers", |token| match token.value {
            Value::Listed(register, index) if index == entry => Some(register),
            _ => None,
        })?;
        self.operands[usize::from(first + entry)].kind = OperandKind::Physical(register);
        Ok(())
    }

    /// A source sets its bit of `en`. With `compr` the text names each of two registers twice.
    fn export_source(&mut self, index: u8) -> Parsed<()> {
        let text = self.text;
        let is_word = |token: &Token, word: &str| token.value == Value::Word && &text[token.span.range()] == word;
        let register = self.take(Some(index), "a VGPR or `off`", |token| match token.value {
            Value::Register(register) if token.around == 0 => Some(register),
            _ => is_word(token, "off").then_some(PhysReg::NO_REG),
        })?;
        let is_compressed = self.tokens.iter().any(|token| is_word(token, "compr"));
        let source = usize::from(index) - 1;
        self.operands[1 + source].kind = OperandKind::Physical(PhysReg::NO_REG);
        if let Some(enabled) = self.description.position(Role::En).filter(|_| register != PhysReg::NO_REG) {
            self.operands[1 + source / (1 + usize::from(is_compressed))].kind = OperandKind::Physical(register);
            self.add(enabled, if is_compressed { 3 << (source & 2) } else { 1 << source });
        }
        Ok(())
    }

    /// A number with a field of its own. It may be written in the syntax of `family`.
    fn number(&mut self, index: u8, family: Option<Family>) -> Parsed<()> {
        let (info, generation) = (self.info(index), self.description.generation());
        let format = match info.constants {
            Constants::Mandatory(16) => Some(NumberFormat::F16),
            Constants::Mandatory(64) => Some(NumberFormat::F64),
            _ => matches!(info.role, Role::Imm | Role::ImmX).then_some(NumberFormat::F32),
        };
        let what = if info.constants == Constants::Label { "a label" } else { "a number" };
        let kind = self.take(Some(index), what, |token| match (token.value, format) {
            _ if token.around != 0 => None,
            (Value::Packed(found, value), _) if Some(found) == family => Some(Operand::constant(value).kind),
            (Value::Number(Number::Integer(value)), Some(NumberFormat::F64)) if constants::fits(value, 32) => {
                Some(Operand::constant(value << 32).kind)
            }
            (Value::Number(Number::Integer(value)) | Value::Literal(Number::Integer(value), _), _) => {
                Some(Operand::constant(value).kind)
            }
            (Value::Number(number) | Value::Literal(number, _), Some(format)) => {
                Some(Operand::constant(number.in_format(format, generation)?).kind)
            }
            (Value::Word | Value::Symbolic, _) => Some(OperandKind::Text(token.span)),
            _ => None,
        })?;
        // A field that takes either sign gets the one that the decoder gives.
        let slot = self.description.layout().map(|(_, slots)| &slots[usize::from(index)]);
        match (Operand::new(kind).as_constant(), slot) {
            (Some(value), Some(slot))
                if let Codec::Either(is_signed) = slot.codec
                    && constants::fits(value, slot.mask.count_ones()) =>
            {
                self.set(index, if is_signed { slot.sign_extend(value as u64) } else { value & slot.mask as i64 });
            }
            _ => self.operands[usize::from(index)].kind = kind,
        }
        Ok(())
    }

    /// Takes the modifiers for `role`, and returns what they give together with the index of the last one's token.
    #[inline]
    fn take_modifiers(&mut self, role: Role) -> Option<(Modifier, usize)> {
        let mut found: Option<(Modifier, usize)> = None;
        for (position, token) in self.remaining() {
            let modifier = match token.value {
                Value::Modifier(modifier) => Some(modifier),
                // The modifiers `a16` and `scc` look like registers.
                Value::Word | Value::Register(_) if token.around == 0 => {
                    Modifier::of_word(&self.text[token.span.range()], role, self.description)
                }
                _ => None,
            };
            let (value, mask) = found.map_or((0, 0), |(earlier, _)| (earlier.value, earlier.mask));
            // One that repeats an earlier one is left over, and so is reported.
            if let Some(modifier) = modifier.filter(|modifier| modifier.role == role && modifier.mask & mask == 0) {
                found = Some((Modifier { role, value: value | modifier.value, mask: mask | modifier.mask }, position));
                self.left &= !(1 << position);
            }
        }
        found
    }

    fn modifier(&mut self, index: u8, role: Role) -> Parsed<()> {
        let default = modifiers::default(role);
        let mut value = match self.take_modifiers(modifiers::written_role(role)) {
            Some((modifier, position)) => {
                self.sources[usize::from(index)] = position as u8;
                modifier.value | default.unwrap_or(0) & !i64::from(modifier.mask)
            }
            None => default.ok_or_else(|| self.missing(if role == Role::Dim { "`dim:`" } else { "a DPP pattern" }))?,
        };
        if role == Role::Fi && self.description.position(Role::Dpp8).is_some() {
            value = DPP8_FI.get(value as usize).copied().unwrap_or(-1);
        }
        self.set(index, value);
        Ok(())
    }

    /// A list such as `op_sel:[1,0]`, whose entries set `bit` in the modifiers of each source.
    fn bit_list(&mut self, role: Role, bit: i32, sources: u8, has_result: bool, default: bool) -> Parsed<()> {
        let found = self.take_modifiers(role);
        let mut entries = found.map_or(-i64::from(default), |(modifier, _)| modifier.value);
        let is_high = |operand: &Operand| operand.as_physical().is_some_and(|it| it.half == Some(Half::High));
        if entries == 0 && !(bit == OP_SEL && self.operands.iter().any(is_high)) {
            return Ok(());
        }
        let first = self.description.position(SOURCE_MODIFIERS[0]);
        for (entry, role) in SOURCE_MODIFIERS.into_iter().enumerate().take(sources.into()) {
            if let Some(index) = self.description.position(role) {
                // A high half sets `op_sel` by itself.
                let is_set =
                    entries >> entry & 1 != 0 || (bit == OP_SEL && self.operands.get(index + 1).is_some_and(is_high));
                // A source that repeats the result has the result's half, and no bit of its own.
                let is_result = bit == OP_SEL && self.description.repeats_half_of_result(index + 1);
                self.add(index, if is_set && !is_result { bit } else { 0 });
                entries &= !(1 << entry);
            }
        }
        if let Some(index) = first.filter(|_| has_result) {
            self.add(index, if entries >> sources & 1 != 0 || is_high(&self.operands[0]) { OP_SEL_HI } else { 0 });
            entries &= !(1 << sources);
        }
        // An entry for a source without modifiers is printed as 1 in `op_sel_hi`, and means nothing there.
        match found {
            Some((_, position)) if entries != 0 && bit != OP_SEL_HI => {
                Err(ParseError { kind: ParseErrorKind::OutOfRange, span: self.tokens[position].span })
            }
            _ => Ok(()),
        }
    }
}
