//! Turns an opcode and its operands into text.

use std::fmt::{self, Write};

use super::packed::{self, Family};
use super::{dpp, modifiers, numbers, swizzle};
use crate::binary::constants;
use crate::description::Description;
use crate::instruction::source_modifiers::{ABS, NEG, OP_SEL, OP_SEL_HI, SEXT};
use crate::instruction::{Instruction, SOURCE_MODIFIERS};
use crate::operand::{Operand, OperandKind};
use crate::operand_info::Constants;
use crate::piece::Piece;
use crate::register::{Bank, PhysReg};
use crate::role::Role;

impl Instruction {
    /// Its text. See [`Description::display`].
    pub fn display<'a>(&'a self, text: &'a str) -> impl fmt::Display + 'a {
        self.description.display(&self.operands, text)
    }
}

/// The text of an instruction that has no [`Text`](OperandKind::Text) operand, such as a decoded one.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.display("").fmt(f)
    }
}

impl Description {
    /// This opcode with `operands`, which are in MIR's order, as `llvm-mc` prints it. The spans of
    /// [`Text`](OperandKind::Text) operands lie in `text`.
    ///
    /// What assembly has no syntax for is spelt as in MIR: virtual registers, blocks, and pseudos without an encoding.
    pub fn display<'a>(self, operands: &'a [Operand], text: &'a str) -> impl fmt::Display + 'a {
        fmt::from_fn(move |out| Printer { out, description: self, operands, text, separator: " " }.instruction())
    }
}

struct Printer<'a, W> {
    out: W,
    description: Description,
    operands: &'a [Operand],
    text: &'a str,
    /// What comes before the next operand.
    separator: &'static str,
}

impl<W: Write> Printer<'_, W> {
    fn instruction(mut self) -> fmt::Result {
        let Some(mnemonic) = self.description.mnemonic() else {
            self.out.write_str(self.description.name())?;
            let explicit = self.operands.iter().take_while(|operand| !operand.is_implicit()).count();
            return (0..explicit).try_for_each(|index| self.separate().and_then(|()| self.operand(index)));
        };
        self.out.write_str(mnemonic)?;
        for &piece in self.description.syntax() {
            if !self.modifier(piece)? {
                self.separate()?;
                self.positional(piece)?;
            }
        }
        Ok(())
    }

    fn separate(&mut self) -> fmt::Result {
        self.out.write_str(std::mem::replace(&mut self.separator, ", "))
    }

    fn constant(&self, index: impl Into<usize>) -> Option<i64> {
        self.operands.get(index.into())?.as_constant()
    }

    /// The number at `index`. It is 0 if it is missing, as `fi` is in MIR.
    fn number(&self, index: impl Into<usize>) -> i64 {
        self.constant(index).unwrap_or(0)
    }

    fn number_of(&self, role: Role) -> i64 {
        self.description.position(role).map_or(0, |index| self.number(index))
    }

    /// Writes `piece` if it takes no comma before it, and says whether that is so.
    fn modifier(&mut self, piece: Piece) -> Result<bool, fmt::Error> {
        let description = self.description;
        let role = |index: u8| description.operands()[usize::from(index)].role;
        let value = piece.number().map_or(0, |index| self.number(index));
        match piece {
            Piece::Keyword(keyword) => write!(self.out, " {}", keyword.name()),
            Piece::Modifier(index) => modifiers::write(&mut self.out, role(index), value, description),
            Piece::Address16(_) => modifiers::write(&mut self.out, Role::A16, value, description),
            Piece::Swizzle(_) => swizzle::write(&mut self.out, value),
            Piece::ScalarOffsetModifier(index) => {
                self.out.write_str(" offset:").and_then(|()| self.signed_hexadecimal(index))
            }
            Piece::MatrixNeg(_) => self.list("neg", value, 3, 0),
            Piece::OpSel(sources, has_result) => {
                let result = has_result && self.number_of(Role::Src0Modifiers) & i64::from(OP_SEL_HI) != 0;
                let is_half = |index| description.repeats_half_of_result(index);
                let third = result && sources == 3 && description.position(Role::Src2).is_some_and(is_half);
                let entries =
                    self.entries(OP_SEL, sources, false) | i64::from(third) << 2 | i64::from(result) << sources;
                self.list("op_sel", entries, sources + u8::from(has_result), 0)
            }
            Piece::OpSelHi(sources, default) => {
                let all = if default { (1 << sources) - 1 } else { 0 };
                self.list("op_sel_hi", self.entries(OP_SEL_HI, sources, default), sources, all)
            }
            Piece::ScaleSelHi(sources) => self.list("op_sel_hi", self.entries(OP_SEL_HI, sources, false), sources, -1),
            Piece::NegLo(sources) => self.list("neg_lo", self.entries(NEG, sources, false), sources, 0),
            Piece::NegHi(sources) => self.list("neg_hi", self.entries(ABS, sources, false), sources, 0),
            Piece::SecondHalf => {
                self.separator = " ";
                write!(self.out, " :: {}", description.second_mnemonic().unwrap_or_default())
            }
            Piece::OptionalNumber(_) if value == 0 => Ok(()),
            _ => return Ok(false),
        }
        .map(|()| true)
    }

    fn positional(&mut self, piece: Piece) -> fmt::Result {
        let mode = self.description.mode();
        match piece {
            Piece::Operand(index) => self.operand(index.into()),
            Piece::FirstOfPair(index) => match self.operands.get(usize::from(index)).and_then(Operand::as_physical) {
                Some(pair) => PhysReg { count: 1, ..pair }.write_assembly(&mut self.out),
                None => self.operand(index.into()),
            },
            Piece::Float(index) | Piece::Integer(index) => self.modified(index.into(), piece == Piece::Float(index)),
            Piece::Addresses(first, count) => {
                for index in first..first + count {
                    self.out.write_str(if index == first { "[" } else { ", " })?;
                    self.operand(index.into())?;
                }
                self.out.write_char(']')
            }
            Piece::ExportSource(index) if self.number_of(Role::En) >> (index - 1) & 1 == 0 => self.out.write_str("off"),
            Piece::ExportSource(index) if self.number_of(Role::Compr) != 0 => {
                self.operand(usize::from(index).div_ceil(2))
            }
            Piece::ExportSource(index) => self.operand(index.into()),
            Piece::Off => self.out.write_str("off"),
            Piece::Vcc => PhysReg::new(Bank::Vcc, 0, mode.mask_registers()).write_assembly(&mut self.out),
            Piece::M0 => PhysReg::M0.write_assembly(&mut self.out),
            Piece::ScalarOffset(index) => self.signed_hexadecimal(index),
            _ => self.plain_number(piece),
        }
    }

    /// Writes a piece that is one number with a field of its own.
    fn plain_number(&mut self, piece: Piece) -> fmt::Result {
        let Some(index) = piece.number() else { return Ok(()) };
        let Some(value) = self.constant(index) else { return self.operand(index.into()) };
        let (info, next) = (&self.description.operands()[usize::from(index)], self.number(index + 1));
        let name = |names: &[&'static str], index: i64| names.get(index as usize).copied().unwrap_or("?");
        let out = &mut self.out;
        match piece {
            _ if let Some(family) = Family::of_piece(piece) => family.write(out, value as u16, self.description.mode()),
            Piece::Hexadecimal(_) if info.constants == Constants::Mandatory(64) => numbers::write_double(out, value),
            Piece::Hexadecimal(_) if info.role == Role::Simm16 => write!(out, "{:#x}", value as u16),
            Piece::Hexadecimal(_) => write!(out, "{:#x}", value as u32),
            Piece::Label(_) | Piece::OptionalNumber(_) => write!(out, "{value}"),
            Piece::ExportTarget(_) => {
                self.separator = " ";
                packed::write_export_target(out, value)
            }
            Piece::Parameter(_) => out.write_str(name(&packed::PARAMETERS, value)),
            Piece::Attribute(_) => write!(out, "attr{value}.{}", name(&packed::CHANNELS, next)),
            _ if constants::integer_code(value).is_some() => write!(out, "{value}"),
            _ if info.role == Role::Simm16 => write!(out, "{:#x}", value as u16),
            _ => write!(out, "{:#x}", value as u32),
        }
    }

    fn signed_hexadecimal(&mut self, index: u8) -> fmt::Result {
        let value = self.number(index);
        write!(self.out, "{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs())
    }

    /// Whether `bit` is set in the modifiers of each source, as a bit for each.
    fn entries(&self, bit: i32, sources: u8, if_absent: bool) -> i64 {
        let is_set =
            |role| self.description.position(role).map_or(if_absent, |it| self.number(it) & i64::from(bit) != 0);
        SOURCE_MODIFIERS.into_iter().take(sources.into()).rev().fold(0, |all, role| all << 1 | i64::from(is_set(role)))
    }

    fn list(&mut self, name: &str, entries: i64, count: u8, default: i64) -> fmt::Result {
        if entries == default {
            return Ok(());
        }
        write!(self.out, " {name}:")?;
        dpp::write_list(&mut self.out, entries, 1, count.into())
    }

    /// A source inside its modifiers.
    fn modified(&mut self, index: usize, is_float: bool) -> fmt::Result {
        let modifiers = self.number(index - 1) as i32 & if is_float { NEG | ABS } else { SEXT };
        let is_register =
            |operand: &Operand| matches!(operand.kind, OperandKind::Physical(_) | OperandKind::Virtual(..));
        let (before, after) = match modifiers {
            0 => ("", ""),
            SEXT => ("sext(", ")"),
            ABS => ("|", "|"),
            NEG if self.operands.get(index).is_some_and(is_register) => ("-", ""),
            // A sign would become part of a constant.
            NEG => ("neg(", ")"),
            _ => ("-|", "|"),
        };
        self.out.write_str(before)?;
        self.operand(index)?;
        self.out.write_str(after)
    }

    fn operand(&mut self, index: usize) -> fmt::Result {
        let Some(operand) = self.operands.get(index) else { return self.out.write_char('?') };
        let constants = self.description.operands().get(index).map(|info| info.constants);
        let out = &mut self.out;
        match operand.kind {
            // The encoding has the low 8 bits of the number, and LLVM shows the rest in a comment.
            OperandKind::Physical(register) if register.bank == Bank::Vgpr && register.first >= 256 => {
                let low = PhysReg { first: register.first % 256, ..register };
                write!(out, "{} /*{}*/", low.assembly(), register.assembly())
            }
            OperandKind::Physical(register) => register.write_assembly(out),
            OperandKind::Virtual(register, None) => write!(out, "{register}"),
            OperandKind::Virtual(register, Some(part)) => write!(out, "{register}.{part}"),
            OperandKind::Immediate(_) | OperandKind::Wide(_) => match (operand.as_constant().unwrap_or(0), constants) {
                (
                    value,
                    Some(Constants::Inline(format) | Constants::InlineOrLiteral(format) | Constants::Literal(format)),
                ) => numbers::write_constant(out, value, format, self.description),
                (value, _) => write!(out, "{value}"),
            },
            OperandKind::Literal(word) => write!(out, "lit({word:#x})"),
            OperandKind::Literal64([low, high]) => write!(out, "lit64({:#x})", u64::from(high) << 32 | u64::from(low)),
            OperandKind::Block(block) => write!(out, "%bb.{}", block.as_u32()),
            OperandKind::Stack(slot) => write!(out, "{slot}"),
            OperandKind::RegisterMask(span) | OperandKind::Text(span) => {
                out.write_str(self.text.get(span.range()).unwrap_or("?"))
            }
        }
    }
}
