//! Turns an opcode and its operands into bytes.

use super::constants::{self, LITERAL, LITERAL64, Source};
use super::registers::{self, AGPR, HIGH, SDWA_VCC};
use super::{limits, rules};
use crate::description::Description;
use crate::error::{EncodeError, Problem};
use crate::flags::Flags;
use crate::instruction::{Instruction, source_modifiers};
use crate::layout::{Codec, Slot, Words, flipped};
use crate::mode::Generation;
use crate::operand::{Operand, OperandKind};
use crate::operand_info::{Constants, OperandInfo};
use crate::register::{Bank, Half, PhysReg};
use crate::role::Role;

/// The bytes of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoded {
    bytes: [[u8; 4]; 5],
    length: u8,
    /// Where the value of a label or a symbol is still to be filled in.
    pub fixup: Option<Fixup>,
}

impl Encoded {
    /// The bytes, with zeros in the place of a label or a symbol.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes.as_flattened()[..usize::from(self.length)]
    }
}

/// The place of an operand that is a [`Text`](OperandKind::Text) or a [`Block`](OperandKind::Block).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    /// The operand's index.
    pub operand: u8,
    /// The offset of its bytes in the instruction. They are little-endian.
    pub offset: u8,
    /// How many bytes it has: 4 or 8 for a literal, and 2 for a branch, which counts words from the next instruction.
    pub size: u8,
}

impl Instruction {
    /// Its bytes. See [`Description::encode`].
    pub fn encode(&self) -> Result<Encoded, EncodeError> {
        self.description.encode(&self.operands)
    }
}

impl Description {
    /// The bytes of this opcode with `operands`, which are in MIR's order. Implicit operands at the end are ignored.
    ///
    /// On gfx1250 only the low 8 bits of a VGPR's number are encoded. The caller selects the rest with
    /// `s_set_vgpr_msb`.
    pub fn encode(self, operands: &[Operand]) -> Result<Encoded, EncodeError> {
        let fault = |problem| EncodeError { description: self, operand: None, problem };
        let (layout, slots) = self.layout().ok_or(fault(Problem::NoEncoding))?;
        let infos = self.operands();
        let operands = match operands.last() {
            Some(last) if operands.len() == infos.len() && !last.is_implicit() => operands,
            _ => &operands[..operands.iter().take_while(|operand| !operand.is_implicit()).count()],
        };
        let lacks_fi = operands.len() + 1 == infos.len() && infos[operands.len()].role == Role::Fi;
        if operands.len() != infos.len() && !(lacks_fi && slots[operands.len()].codec == Codec::Unsigned(0)) {
            return Err(fault(Problem::OperandCount));
        }

        let mut encoder = Encoder::new(self, layout.size, operands);
        for (index, (info, slot)) in infos.iter().zip(slots).enumerate().take(operands.len()) {
            let value = encoder.value(index, info, slot).map_err(|problem| EncodeError::at(self, index, problem))?;
            slot.insert(value, &mut encoder.flips);
        }
        // Operands share a bit only if one of them is an AGPR or a half.
        if encoder.has_agpr_or_half {
            encoder.check_shared_bits(slots)?;
        }
        rules::check(self, layout.rule, operands)?;
        limits::check(self, operands, encoder.scalars, encoder.literal.is_some())?;
        Ok(encoder.finish())
    }

    /// Whether [`encode`](Self::encode) takes `operands`.
    #[inline]
    pub fn validate(self, operands: &[Operand]) -> Result<(), EncodeError> {
        self.encode(operands).map(drop)
    }
}

struct Encoder<'a> {
    description: Description,
    size: u8,
    operands: &'a [Operand],
    /// The bits that differ from the table's words. Two operands may set the same one.
    flips: Words,
    /// The one literal that all operands share, and the text or block that it stands for.
    literal: Option<(Source, Option<OperandKind>)>,
    fixup: Option<Fixup>,
    /// How many operands are scalar registers that are read.
    scalars: u8,
    has_agpr_or_half: bool,
    generation: Generation,
}

impl<'a> Encoder<'a> {
    #[inline]
    fn new(description: Description, size: u8, operands: &'a [Operand]) -> Self {
        Self {
            description,
            size,
            operands,
            flips: [0; 8],
            literal: None,
            fixup: None,
            scalars: 0,
            has_agpr_or_half: false,
            generation: description.generation(),
        }
    }

    /// Whether the literal is a field of the instruction, as in `fmaak`, so that no word is added for it.
    fn has_mandatory_literal(&self) -> bool {
        self.description.mandatory_literal().is_some()
    }

    /// The value for the fields of the operand at `index`.
    #[inline]
    fn value(&mut self, index: usize, info: &OperandInfo, slot: &Slot) -> Result<u64, Problem> {
        let operand = self.operands[index];
        match (slot.codec, operand.kind) {
            (Codec::Ignored, _) => Ok(0),
            (Codec::SameAs(other), kind) => {
                let other = usize::from(other);
                let is_tied = info.tied_to.is_some() || self.description.operands()[other].tied_to.is_some();
                let same = kind == self.operands[other].kind;
                match info.constants {
                    Constants::Mandatory(_) => self.mandatory_literal(index, 32).map(|_| 0),
                    _ if is_tied && !same => Err(Problem::NotTied),
                    _ => Ok(0),
                }
            }
            (Codec::Register | Codec::OtherParity | Codec::SdwaMask, OperandKind::Physical(register)) => {
                self.register(register, info, slot)
            }
            (Codec::Register | Codec::OtherParity | Codec::SdwaMask, _) => {
                let code = u64::from(self.constant(index, info)?);
                if code & !slot.mask == 0 { Ok(code) } else { Err(Problem::NeedsRegister) }
            }
            _ if let Constants::Mandatory(bits) = info.constants => self.mandatory_literal(index, bits),
            (Codec::Either(_), OperandKind::Text(_) | OperandKind::Block(_))
                if info.constants == Constants::Label || info.role == Role::Imm =>
            {
                let field = slot.fields()[0];
                self.fixup = Some(Fixup { operand: index as u8, offset: field.to / 8, size: field.width / 8 });
                Ok(0)
            }
            _ => number(operand.as_constant().ok_or(Problem::NeedsNumber)?, slot).ok_or(Problem::OutOfRange),
        }
    }

    #[inline]
    fn register(&mut self, register: PhysReg, info: &OperandInfo, slot: &Slot) -> Result<u64, Problem> {
        if register == PhysReg::NO_REG && self.description.has(Flags::EXP) {
            return Ok(0);
        }
        let value = registers::value(register, info.class, slot, self.generation).ok_or(Problem::WrongRegister)?;
        self.scalars += u8::from(!register.bank.is_vector() && !info.is_def);
        self.has_agpr_or_half |= register.bank == Bank::Agpr || register.half.is_some();
        let is_same_parity = |other: PhysReg| other.first % 2 == register.first % 2;
        match slot.codec {
            Codec::SdwaMask if register.bank == Bank::Vcc && register.first == 0 => Ok(SDWA_VCC),
            Codec::OtherParity if self.operands[0].as_physical().is_some_and(is_same_parity) => Err(Problem::SameBank),
            _ => Ok(value),
        }
    }

    /// The code of a source that is no register.
    fn constant(&mut self, index: usize, info: &OperandInfo) -> Result<u8, Problem> {
        let (Constants::Inline(format) | Constants::InlineOrLiteral(format) | Constants::Literal(format)) =
            info.constants
        else {
            return Err(Problem::NeedsRegister);
        };
        let may_be_long = constants::width(format) == 64 && self.description.takes_long_literal();
        let operand = self.operands[index];
        let source = match (operand.kind, operand.as_constant()) {
            (_, Some(value)) => match constants::inline_code(value, format, self.generation) {
                Some(code) if !matches!(info.constants, Constants::Literal(_)) => Source::Inline(code),
                _ => constants::literal(value, format, may_be_long)?,
            },
            (OperandKind::Literal(word), _) => Source::Literal(word),
            (OperandKind::Literal64([low, high]), _) if may_be_long => {
                Source::Literal64(u64::from(high) << 32 | u64::from(low))
            }
            (OperandKind::Literal64(_), _) => return Err(Problem::OutOfRange),
            (OperandKind::Text(_) | OperandKind::Block(_), _) if may_be_long => Source::Literal64(0),
            (OperandKind::Text(_) | OperandKind::Block(_), _) => Source::Literal(0),
            _ => return Err(Problem::NeedsRegister),
        };
        match source {
            Source::Inline(code) => Ok(code),
            _ if matches!(info.constants, Constants::Inline(_)) || !self.description.takes_literal() => {
                Err(Problem::NoLiteral)
            }
            Source::Literal(_) => self.share_literal(index, source).map(|()| LITERAL),
            Source::Literal64(_) => self.share_literal(index, source).map(|()| LITERAL64),
        }
    }

    fn mandatory_literal(&mut self, index: usize, bits: u8) -> Result<u64, Problem> {
        let value = match self.operands[index].kind {
            OperandKind::Text(_) | OperandKind::Block(_) => 0,
            _ => self.operands[index].as_constant().ok_or(Problem::NeedsNumber)?,
        };
        if !constants::fits(value, bits.into()) {
            return Err(Problem::OutOfRange);
        }
        let value = value as u64 & u64::MAX >> (64 - bits);
        self.share_literal(index, if bits == 64 { Source::Literal64(value) } else { Source::Literal(value as u32) })?;
        Ok(value)
    }

    fn share_literal(&mut self, index: usize, source: Source) -> Result<(), Problem> {
        let kind = self.operands[index].kind;
        let symbol = matches!(kind, OperandKind::Text(_) | OperandKind::Block(_)).then_some(kind);
        if *self.literal.get_or_insert((source, symbol)) != (source, symbol) {
            return Err(Problem::TwoLiterals);
        }
        if symbol.is_some() {
            let size = if matches!(source, Source::Literal64(_)) { 8 } else { 4 };
            let offset = if self.has_mandatory_literal() { self.size - size } else { self.size };
            self.fixup = Some(Fixup { operand: index as u8, offset, size });
        }
        Ok(())
    }

    /// Operands share the bit that chooses AGPRs, and a half shares its bit with `op_sel`. Where another operand has
    /// set such a bit, this one would be read as a different register.
    fn check_shared_bits(&self, slots: &[Slot]) -> Result<(), EncodeError> {
        for (index, (operand, slot)) in self.operands.iter().zip(slots).enumerate() {
            let Some(register) = operand.as_physical().filter(|_| slot.mask & (AGPR | HIGH) != 0) else { continue };
            let must_be_clear = if register.bank == Bank::Vgpr { AGPR } else { 0 }
                | if register.half == Some(Half::Low) { HIGH } else { 0 };
            if slot.extract(&self.flips) & must_be_clear != 0 {
                return Err(EncodeError::at(self.description, index, Problem::Contradiction));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn finish(self) -> Encoded {
        let mut words = flipped(&self.description.base_words(), &self.flips);
        let (end, mut length) = (usize::from(self.size / 4), self.size);
        match self.literal.filter(|_| !self.has_mandatory_literal()) {
            Some((Source::Literal(word), _)) => (words[end], length) = (word, length + 4),
            Some((Source::Literal64(value), _)) => {
                (words[end], words[end + 1], length) = (value as u32, (value >> 32) as u32, length + 8);
            }
            _ => {}
        }
        Encoded { bytes: std::array::from_fn(|index| words[index].to_le_bytes()), length, fixup: self.fixup }
    }
}

/// The value for the fields of a plain number, if it fits them.
#[inline]
fn number(value: i64, slot: &Slot) -> Option<u64> {
    let bits = value as u64;
    let fits = match slot.codec {
        Codec::Unsigned(always) => bits & !slot.mask == u64::from(always),
        Codec::Signed => slot.sign_extend(bits) == value,
        Codec::Either(_) => constants::fits(value, slot.mask.count_ones()),
        // MIR sets `op_sel_hi` in every source of a packed instruction, whether the encoding has the bit or not.
        Codec::Modifiers => bits & !(slot.mask | source_modifiers::OP_SEL_HI as u64) == 0,
        // The opcode holds the bit that all inline integers have.
        _ => return constants::integer_code(value).map(u64::from),
    };
    fits.then_some(bits)
}
