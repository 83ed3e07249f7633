//! What the table says about one opcode on one target.

use std::fmt;

use gpu_targets::waits::Operation;

use crate::flags::Flags;
use crate::layout::{Codec, Layout, Slot, Words};
use crate::mode::{Generation, Mode};
use crate::opcode::Opcode;
use crate::operand::{Operand, OperandFlags};
use crate::operand_info::{Constants, OperandInfo, OperandSets};
use crate::piece::Piece;
use crate::register::{Bank, Banks, Half, PhysReg};
use crate::role::Role;
use crate::table::{self, MNEMONICS, NONE, Row};
use crate::traits::{ExecEffect, Kind, Traits, Unit};

/// An opcode on one target. It is four bytes, and each method is a look into static data.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Description {
    row: u16,
    mode: Mode,
}

impl Description {
    #[inline]
    pub(crate) fn of(opcode: Opcode, mode: Mode) -> Option<Self> {
        Some(Self { row: table::row_of_opcode(opcode.0, mode.index())?, mode })
    }

    #[inline]
    pub(crate) fn row(self) -> Row {
        table::row(self.row)
    }

    #[inline]
    fn traits(self) -> &'static Traits {
        table::traits(table::row_head(self.row).traits)
    }

    /// The opcode.
    #[inline]
    pub fn opcode(self) -> Opcode {
        Opcode(table::row_head(self.row).opcode)
    }

    /// MIR's name for the opcode.
    #[inline]
    pub fn name(self) -> &'static str {
        self.opcode().name()
    }

    /// The mnemonic as `llvm-mc` prints it, with a suffix such as `_e32`. That of a VOPD instruction is its first
    /// half's. A pseudo without an encoding has none.
    #[inline]
    pub fn mnemonic(self) -> Option<&'static str> {
        let both = self.mnemonics()?;
        Some(if self.has(Flags::VOPD) { &both[..both.find(':')?] } else { both })
    }

    /// A number that two opcodes have in common just if they have the same mnemonic, or the same two.
    #[inline]
    pub fn mnemonic_number(self) -> Option<u16> {
        Some(self.row().mnemonic).filter(|&number| number != NONE)
    }

    /// The mnemonic of the second half of a VOPD instruction.
    #[inline]
    pub fn second_mnemonic(self) -> Option<&'static str> {
        Some(self.mnemonics().filter(|_| self.has(Flags::VOPD))?.rsplit_once(':')?.1)
    }

    /// The bytes of the instruction without a literal, unless it is a pseudo without an encoding.
    #[inline]
    pub fn size(self) -> Option<u8> {
        self.layout().map(|(layout, _)| layout.size)
    }

    /// Whether a source may be a 32-bit literal. All sources that are literals must be the same one.
    #[inline]
    pub fn takes_literal(self) -> bool {
        let is_long_form = self.generation() > Generation::Gfx9 && !self.has(Flags::DPP | Flags::SDWA);
        self.size() == Some(4) || (self.size() == Some(8) && is_long_form) || self.mandatory_literal().is_some()
    }

    /// Whether a 64-bit source may be a 64-bit literal.
    #[inline]
    pub fn takes_long_literal(self) -> bool {
        self.generation() == Generation::Gfx1250 && (self.size() == Some(4) || self.mandatory_literal() == Some(64))
    }

    /// The explicit operands in MIR's order, results first.
    ///
    /// MIR may have more if the opcode is [`VARIADIC`](Flags::VARIADIC). It has one fewer for most DPP opcodes from
    /// gfx10 on, where it leaves out the last, [`Role::Fi`].
    #[inline]
    pub fn operands(self) -> &'static [OperandInfo] {
        table::operands(self.row().operands, self.mode.is_wave64())
    }

    /// What a register allocator asks about the [`operands`](Self::operands), without a look at each of them.
    #[inline]
    pub fn operand_sets(self) -> &'static OperandSets {
        table::operand_sets(table::row_head(self.row).operand_sets)
    }

    /// The index of the operand with `role`.
    #[inline]
    pub fn position(self, role: Role) -> Option<usize> {
        self.operands().iter().position(|operand| operand.role == role)
    }

    /// The operand with `role`.
    #[inline]
    pub fn operand(self, role: Role) -> Option<&'static OperandInfo> {
        self.operands().iter().find(|operand| operand.role == role)
    }

    /// The banks that it reads without naming them.
    #[inline]
    pub fn hidden_reads(self) -> Banks {
        self.traits().reads
    }

    /// The banks that it writes without naming them.
    #[inline]
    pub fn hidden_writes(self) -> Banks {
        self.traits().writes
    }

    /// The hidden writes and then the hidden reads, as implicit operands. In wave32, VCC and EXEC are their low halves.
    #[inline]
    pub fn hidden_operands(self) -> impl Iterator<Item = Operand> + Clone {
        let writes = self.hidden_writes().iter().map(move |bank| Operand::write(self.hidden_register(bank)));
        let reads = self.hidden_reads().iter().map(move |bank| Operand::read(self.hidden_register(bank)));
        writes.chain(reads).map(|operand| operand.with(OperandFlags::IMPLICIT))
    }

    /// The register that it means if it reads or writes `bank` without naming it.
    #[inline]
    pub fn hidden_register(self, bank: Bank) -> PhysReg {
        match bank {
            Bank::Vcc | Bank::Exec => PhysReg::new(bank, 0, self.mode.mask_registers()),
            Bank::FlatScratch => PhysReg::new(bank, 0, 2),
            _ => PhysReg::new(bank, 0, 1),
        }
    }

    /// Its flags.
    #[inline]
    pub fn flags(self) -> Flags {
        self.traits().flags
    }

    /// Whether it has any of `flags`.
    #[inline]
    pub fn has(self, flags: Flags) -> bool {
        self.flags().intersects(flags)
    }

    /// What kind of instruction it makes.
    #[inline]
    pub fn kind(self) -> Kind {
        self.traits().kind
    }

    /// What it does to EXEC.
    #[inline]
    pub fn exec_effect(self) -> ExecEffect {
        self.traits().exec
    }

    /// Where it executes.
    #[inline]
    pub fn unit(self) -> Unit {
        self.traits().unit
    }

    /// Its wait class, as far as the opcode alone decides. That of a pseudo which must be gone before waits are
    /// inserted, such as a spill, is [`Unknown`](Operation::Unknown).
    #[inline]
    pub fn operation(self) -> Operation {
        self.traits().operation
    }

    /// The latency in LLVM's scheduling model, unless that depends on the operands. It is a weight for a scheduler,
    /// and no promise of the hardware.
    #[inline]
    pub fn latency(self) -> Option<u16> {
        Some(self.row().latency).filter(|&latency| latency != NONE)
    }

    /// How many passes of four cycles an MFMA or SMFMAC takes.
    ///
    /// An `F8F6F4` opcode has the passes of the formats in its name. Before LLVM shrinks it, its `cbsz` and `blgp` may
    /// choose narrower formats, which take half as many.
    #[inline]
    pub fn passes(self) -> Option<u16> {
        self.latency().filter(|_| self.flags().contains(Flags::MAI | Flags::MATRIX))
    }

    /// The half of its result that a 16-bit load writes, if it [leaves the other alone](Flags::KEEPS_HALF).
    pub fn loaded_half(self) -> Option<Half> {
        self.has(Flags::KEEPS_HALF).then(|| if self.name().contains("_HI") { Half::High } else { Half::Low })
    }

    /// The opcode that differs only in having its result, and the operands that must agree with it, in the other
    /// vector file: the AGPR form of a `_vgprcd` MFMA or of an atomic, and the reverse.
    #[inline]
    pub fn in_other_file(self) -> Option<Self> {
        self.relative(table::opcode(self.opcode().0).other_file)
    }

    /// The `_e32` form of an `_e64` opcode. Whether an instruction fits it depends on its operands.
    #[inline]
    pub fn short_form(self) -> Option<Self> {
        self.relative(table::opcode(self.opcode().0).other_length).filter(|_| self.has(Flags::VOP3))
    }

    /// The `_e64` form of an `_e32` opcode.
    #[inline]
    pub fn long_form(self) -> Option<Self> {
        self.relative(table::opcode(self.opcode().0).other_length).filter(|_| !self.has(Flags::VOP3))
    }

    /// The opcode that does the same with its first two sources swapped, together with their modifiers. It is this one
    /// if their order does not matter, and `V_SUBREV_F32_e32` for `V_SUB_F32_e32`.
    #[inline]
    pub fn commuted(self) -> Option<Self> {
        self.relative(table::opcode(self.opcode().0).commuted)
    }

    /// For the operand at `index` of a VOPD instruction: the half that it belongs to, 0 for X and 1 for Y, and the role that
    /// it has in a lone instruction.
    #[inline]
    pub fn role_in_half(self, index: usize) -> Option<(usize, Role)> {
        let rows = self.operands();
        Some(match rows.get(index)?.role {
            Role::VdstX => (0, Role::Vdst),
            Role::VdstY => (1, Role::Vdst),
            Role::Src0X => (0, Role::Src0),
            Role::Src0Y => (1, Role::Src0),
            Role::Vsrc1X => (0, Role::Src1),
            Role::Vsrc1Y => (1, Role::Src1),
            Role::Vsrc2X | Role::Src2X => (0, Role::Src2),
            Role::Vsrc2Y | Role::Src2Y => (1, Role::Src2),
            Role::Src0XModifiers => (0, Role::Src0Modifiers),
            Role::Src0YModifiers => (1, Role::Src0Modifiers),
            Role::Vsrc1XModifiers => (0, Role::Src1Modifiers),
            Role::Vsrc1YModifiers => (1, Role::Src1Modifiers),
            Role::Vsrc2XModifiers => (0, Role::Src2Modifiers),
            Role::Vsrc2YModifiers => (1, Role::Src2Modifiers),
            Role::Bitop3 if self.has(Flags::VOPD) => (1, Role::Bitop3),
            // The sources of X come before those of Y.
            Role::Imm | Role::ImmX => (usize::from(index > self.position(Role::Src0Y)?), Role::Imm),
            _ => return None,
        })
    }

    /// For a VOPD instruction, the opcodes of its two halves. For a `_t16` memory pseudo, the opcodes that it becomes
    /// when its data is in a low and in a high half.
    #[inline]
    pub fn halves(self) -> Option<[Opcode; 2]> {
        let record = table::opcode(self.opcode().0);
        Some([Opcode::from_column(record.first_half)?, Opcode::from_column(record.second_half)?])
    }

    #[inline]
    fn relative(self, number: u16) -> Option<Self> {
        Self::of(Opcode::from_column(number)?, self.mode)
    }
}

/// What the encoder, the decoder, the parser and the printer need.
impl Description {
    /// The row with this number, which is known to apply in `mode`.
    #[inline]
    pub(crate) fn at(row: u16, mode: Mode) -> Self {
        Self { row, mode }
    }

    /// The description that others get for the opcode, if this is the row of a second encoding.
    #[inline]
    pub(crate) fn as_written(self) -> Self {
        if self.row().is_second_encoding == 0 { self } else { Self::of(self.opcode(), self.mode).unwrap_or(self) }
    }

    #[inline]
    pub(crate) fn mode(self) -> Mode {
        self.mode
    }

    #[inline]
    pub(crate) fn generation(self) -> Generation {
        self.mode.generation()
    }

    #[inline]
    fn mnemonics(self) -> Option<&'static str> {
        self.mnemonic_number().map(|number| MNEMONICS.get(number))
    }

    /// The layout, and the place of each operand.
    #[inline]
    pub(crate) fn layout(self) -> Option<(&'static Layout, &'static [Slot])> {
        Some(self.row().layout).filter(|&number| number != NONE).map(table::layout)
    }

    /// The instruction's words when every operand's value is 0.
    #[inline]
    pub(crate) fn base_words(self) -> Words {
        let (row, [second, third, fourth, fifth]) =
            (self.row(), self.layout().map_or([0; 4], |(it, _)| it.later_words));
        [u32::from(row.first_word_high) << 16 | u32::from(row.first_word_low), second, third, fourth, fifth, 0, 0, 0]
    }

    #[inline]
    pub(crate) fn syntax(self) -> &'static [Piece] {
        Some(self.row().syntax).filter(|&number| number != NONE).map_or(&[], table::syntax)
    }

    /// The bits of the literal that is a field of the instruction, if it has one.
    #[inline]
    pub(crate) fn mandatory_literal(self) -> Option<u8> {
        self.operands().iter().find_map(|info| match info.constants {
            Constants::Mandatory(bits) => Some(bits),
            _ => None,
        })
    }

    /// Whether the operand at `index` is a half without bits of its own, which repeats the result.
    pub(crate) fn repeats_half_of_result(self, index: usize) -> bool {
        self.has(Flags::TRUE16)
            && self.layout().and_then(|(_, slots)| slots.get(index)).is_some_and(|slot| slot.codec == Codec::SameAs(0))
    }

    /// Gives each operand that has no bits of its own the value of the operand that it repeats.
    pub(crate) fn fill_repeated(self, operands: &mut [Operand]) {
        for (index, slot) in self.layout().map_or(&[][..], |(_, slots)| slots).iter().enumerate() {
            if let Codec::SameAs(other) = slot.codec {
                operands[index].kind = operands[usize::from(other)].kind;
            }
        }
    }
}

impl fmt::Debug for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
