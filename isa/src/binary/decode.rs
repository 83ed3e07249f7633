//! Turns bytes into an instruction.
//!
//! A decision tree on the bits of the opcode leads to a few rows of the table, in order of preference. The first row
//! whose fixed bits match and whose operands are all valid is the instruction.

use super::constants::{self, LITERAL, LITERAL64, Source};
use super::registers::{self, HIGH, SDWA_VCC};
use super::rules;
use super::tolerant::extra_bytes;
use crate::description::Description;
use crate::error::{DecodeError, EncodeError, Problem};
use crate::flags::Flags;
use crate::instruction::{Instruction, Operands};
use crate::isa::Isa;
use crate::layout::{Codec, Layout, Slot, Words, flipped};
use crate::mode::Generation;
use crate::operand::{Operand, OperandFlags, OperandKind};
use crate::operand_info::{Constants, NumberFormat, OperandInfo};
use crate::piece::Piece;
use crate::register::{Bank, PhysReg};
use crate::role::Role;
use crate::table;

const BLANK: Operand = Operand::immediate(0);

impl Isa {
    /// The instruction at the start of `bytes`, and how many bytes it takes.
    ///
    /// The operand of a branch is its distance in words from the next instruction. On gfx1250 a VGPR has only the low
    /// 8 bits of its number, because the rest depends on the `s_set_vgpr_msb` before it.
    pub fn decode(self, bytes: &[u8]) -> Result<(Instruction, usize), DecodeError> {
        let mut operands = Operands::new();
        let (description, length) = self.decode_with(bytes, &mut operands)?;
        Ok((Instruction { description, operands }, length))
    }

    /// The same, into an instruction that is used over and over. After an error its operands mean nothing.
    pub fn decode_into(self, bytes: &[u8], instruction: &mut Instruction) -> Result<usize, DecodeError> {
        let (description, length) = self.decode_with(bytes, &mut instruction.operands)?;
        instruction.description = description;
        Ok(length)
    }

    /// The same for a list that holds the operands of many instructions: it appends this one's, and returns the opcode
    /// and the length. After an error the list is as it was.
    pub fn decode_onto(self, bytes: &[u8], operands: &mut Vec<Operand>) -> Result<(Description, usize), DecodeError> {
        let first = operands.len();
        let decoded = self.decode_by(bytes, |decoder| {
            operands.resize(first + decoder.slots.len(), BLANK);
            decoder.run(&mut operands[first..])
        });
        decoded.inspect_err(|_| operands.truncate(first))
    }

    fn decode_with(self, bytes: &[u8], operands: &mut Operands) -> Result<(Description, usize), DecodeError> {
        self.decode_by(bytes, |decoder| {
            operands.resize(decoder.slots.len(), BLANK);
            decoder.run(operands)
        })
    }

    /// Hands a decoder for each row that has the fixed bits of `bytes` to `run`, until that succeeds.
    #[inline]
    fn decode_by(
        self,
        bytes: &[u8],
        mut run: impl FnMut(Decoder<'_>) -> Result<usize, EncodeError>,
    ) -> Result<(Description, usize), DecodeError> {
        if bytes.len() < 4 {
            return Err(DecodeError::Truncated);
        }
        let mut padded = [0; 20];
        let available = bytes.first_chunk().unwrap_or_else(|| {
            padded[..bytes.len()].copy_from_slice(bytes);
            &padded
        });
        let word = |index: usize| u32::from_le_bytes(available.as_chunks().0[index]);
        let words: Words = [word(0), word(1), word(2), word(3), word(4), 0, 0, 0];

        let mut first_error = None;
        for row in table::likely_rows_for_bits(self.mode().index(), &words) {
            let candidate = Description::at(row, self.mode());
            let Some(decoder) = Decoder::new(candidate, &words) else { continue };
            match run(decoder) {
                // The first source of a vector instruction decides its length, even if the opcode has no source.
                Ok(4) if words[0] >> 31 == 0 && extra_bytes(words[0] & 511, candidate.generation()) > 0 => {}
                Ok(length) if length <= bytes.len() => return Ok((candidate.as_written(), length)),
                Ok(_) => return Err(DecodeError::Truncated),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        Err(first_error.map_or(DecodeError::Unknown(words[0]), DecodeError::Operand))
    }
}

struct Decoder<'a> {
    description: Description,
    generation: Generation,
    layout: &'static Layout,
    slots: &'static [Slot],
    words: &'a Words,
    /// The bits that differ from the table's words.
    flips: Words,
    /// The bytes of the instruction, with the literal if one has been met.
    length: u8,
}

impl<'a> Decoder<'a> {
    /// A decoder for `words`, if they have the fixed bits of `description`.
    #[inline(always)]
    fn new(description: Description, words: &'a Words) -> Option<Self> {
        let (layout, slots) = description.layout()?;
        let flips = flipped(&description.base_words(), words);
        if !layout.allows(&flips) {
            return None;
        }
        Some(Self {
            description,
            generation: description.generation(),
            layout,
            slots,
            words,
            flips,
            length: layout.size,
        })
    }

    /// Fills in `operands`, of which there is one for each slot, and returns the length of the instruction.
    #[inline(always)]
    fn run(mut self, operands: &mut [Operand]) -> Result<usize, EncodeError> {
        let Self { description, layout, slots, .. } = self;
        let mut has_repeats = false;
        for (index, (info, slot)) in description.operands().iter().zip(slots).enumerate() {
            has_repeats |= matches!(slot.codec, Codec::SameAs(_));
            let flags = if info.is_def { OperandFlags::DEF } else { OperandFlags::empty() };
            let value = slot.extract(&self.flips);
            // The two common cases store their operands themselves, which is much quicker than passing them on.
            match slot.codec {
                Codec::Register
                    if registers::is_vector(value, info.class, slot)
                        && let Some(register) = registers::vector(value, info.class, self.generation) =>
                {
                    operands[index] = Operand::read(register).with(flags);
                    continue;
                }
                Codec::Modifiers | Codec::Unsigned(0) if value == 0 => {
                    operands[index] = BLANK;
                    continue;
                }
                _ => {}
            }
            let kind = self.operand(value, info, slot, operands);
            let kind = kind.map_err(|problem| EncodeError::at(description, index, problem))?;
            operands[index] = Operand { kind, flags, tied_def: None };
        }
        if has_repeats {
            description.fill_repeated(operands);
        }
        rules::check(description, layout.rule, operands)?;
        if description.has(Flags::EXP) {
            clear_disabled_sources(description, operands);
        }
        Ok(self.length.into())
    }

    #[inline]
    fn operand(
        &mut self,
        value: u64,
        info: &OperandInfo,
        slot: &Slot,
        earlier: &[Operand],
    ) -> Result<OperandKind, Problem> {
        let number = match slot.codec {
            Codec::Register => return self.source(value, info, slot),
            Codec::OtherParity => {
                let is_first_even = earlier[0].as_physical().is_some_and(|first| first.first % 2 == 0);
                return self.source(value | u64::from(is_first_even), info, slot);
            }
            Codec::SdwaMask if value & SDWA_VCC != 0 => {
                return Ok(OperandKind::Physical(PhysReg::new(Bank::Vcc, 0, info.class.registers())));
            }
            Codec::SdwaMask => return self.source(value, info, slot),
            Codec::SameAs(_) | Codec::Ignored => 0,
            Codec::Unsigned(always) => (value | u64::from(always)) as i64,
            Codec::Either(_) if info.constants == Constants::Mandatory(16) && value >> 16 != 0 => {
                return Err(Problem::OutOfRange);
            }
            Codec::Signed | Codec::Either(true) => slot.sign_extend(value),
            Codec::Modifiers | Codec::Either(false) => value as i64,
            Codec::Barrier => constants::integer_value(value as u8 | 0x80).ok_or(Problem::Reserved)?,
        };
        Ok(Operand::constant(number).kind)
    }

    /// The register or the constant that `value` stands for.
    #[inline(always)]
    fn source(&mut self, value: u64, info: &OperandInfo, slot: &Slot) -> Result<OperandKind, Problem> {
        let (class, code) = (info.class, value as u8);
        let register = if registers::is_vector(value, class, slot) {
            Some(registers::vector(value, class, self.generation).ok_or(Problem::WrongRegister)?)
        } else if value & HIGH != 0 && class.vector_limit > 128 && !self.selects_halves() {
            return Err(Problem::Reserved);
        } else {
            registers::scalar(code, class, self.generation)
        };
        if let Some(register) = register {
            return Ok(OperandKind::Physical(register));
        }
        match info.constants {
            Constants::Inline(format) | Constants::InlineOrLiteral(format)
                if let Some(value) = constants::inline_value(code, format, self.generation) =>
            {
                Ok(Operand::constant(value).kind)
            }
            Constants::InlineOrLiteral(format) | Constants::Literal(format) if code >= LITERAL64 => {
                self.literal(code, format, matches!(info.constants, Constants::InlineOrLiteral(_)))
            }
            _ => Err(Problem::WrongRegister),
        }
    }

    /// Whether the opcode has `op_sel`, without which it cannot choose the high half of a scalar or a constant.
    #[cold]
    fn selects_halves(&self) -> bool {
        self.description.syntax().iter().any(|piece| matches!(piece, Piece::OpSel(..)))
    }

    /// A literal is a plain number if that number would be encoded as this literal again.
    #[inline(never)]
    fn literal(&mut self, code: u8, format: NumberFormat, may_be_inline: bool) -> Result<OperandKind, Problem> {
        let may_be_long = self.description.takes_long_literal() && constants::width(format) == 64;
        if !self.description.takes_literal() || (code == LITERAL64 && !may_be_long) {
            return Err(Problem::NoLiteral);
        }
        let bytes = if code == LITERAL { 4 } else { 8 };
        let start = match self.description.mandatory_literal() {
            Some(bits) if bits.max(32) / 8 == bytes => self.layout.size - bytes,
            None if self.length == self.layout.size || self.length == self.layout.size + bytes => self.layout.size,
            _ => return Err(Problem::TwoLiterals),
        };
        self.length = start + bytes;
        let [low, high] = [0, 1].map(|word| self.words[usize::from(start / 4) + word]);
        let (value, source, forced) = if code == LITERAL {
            (constants::literal_value(low, format), Source::Literal(low), OperandKind::Literal(low))
        } else {
            let value = u64::from(high) << 32 | u64::from(low);
            (value as i64, Source::Literal64(value), OperandKind::Literal64([low, high]))
        };
        let is_inline = may_be_inline && constants::inline_code(value, format, self.generation).is_some();
        let is_plain = !is_inline && constants::literal(value, format, may_be_long) == Ok(source);
        Ok(if is_plain { Operand::constant(value).kind } else { forced })
    }
}

/// An export reads only the sources that `en` enables. With `compr`, each of the first two has two bits there.
fn clear_disabled_sources(description: Description, operands: &mut [Operand]) {
    let number = |role| description.position(role).and_then(|index| operands[index].as_constant()).unwrap_or(0);
    let (enabled, is_compressed) = (number(Role::En), number(Role::Compr) != 0);
    for (source, operand) in operands[1..=4].iter_mut().enumerate() {
        if enabled & if is_compressed { 3 << (2 * source) } else { 1 << source } == 0 {
            *operand = Operand::read(PhysReg::NO_REG);
        }
    }
}
