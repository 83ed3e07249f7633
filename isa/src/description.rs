//! What the table says about one opcode on one target.

use std::fmt;

use gpu_targets::waits::Operation;

use crate::flags::Flags;
use crate::opcode::Opcode;
use crate::operand::{Operand, OperandFlags};
use crate::operand_info::OperandInfo;
use crate::register::{Bank, Banks, PhysReg};
use crate::role::Role;
use crate::table::{self, MNEMONICS, NONE, Row};
use crate::traits::{ExecEffect, Kind, Traits, Unit};

/// An opcode on one target. It is four bytes, and each method is a look into static data.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Description {
    row: u16,
    mode: u8,
}

impl Description {
    /// The row with this number, if it applies in `mode`.
    #[inline]
    pub(crate) fn new(row: u16, mode: u8) -> Option<Self> {
        table::row(row).is_for(mode).then_some(Self { row, mode })
    }

    #[inline]
    pub(crate) fn of(opcode: Opcode, mode: u8) -> Option<Self> {
        table::rows_of_opcode(opcode.0).find_map(|row| Self::new(row, mode))
    }

    #[inline]
    pub(crate) fn row(self) -> Row {
        table::row(self.row)
    }

    #[inline]
    fn traits(self) -> &'static Traits {
        table::traits(self.row().traits)
    }

    #[inline]
    fn is_wave64(self) -> bool {
        self.mode & 1 != 0
    }

    /// The opcode.
    #[inline]
    pub fn opcode(self) -> Opcode {
        Opcode(self.row().opcode)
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
        Some(self.row().mnemonic).filter(|&number| number != NONE).map(|number| MNEMONICS.get(number))
    }

    /// The explicit operands in MIR's order, results first.
    ///
    /// MIR may have more if the opcode is [`VARIADIC`](Flags::VARIADIC). It has one fewer for most DPP opcodes from
    /// gfx10 on, where it leaves out the last, [`Role::Fi`].
    #[inline]
    pub fn operands(self) -> &'static [OperandInfo] {
        table::operands(self.row().operands, self.is_wave64())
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
    pub fn hidden_operands(self) -> impl Iterator<Item = Operand> + Clone {
        let register = move |bank| match bank {
            Bank::Vcc | Bank::Exec => PhysReg::new(bank, 0, if self.is_wave64() { 2 } else { 1 }),
            Bank::FlatScratch => PhysReg::new(bank, 0, 2),
            _ => PhysReg::new(bank, 0, 1),
        };
        let writes = self.hidden_writes().iter().map(register).map(Operand::write);
        let reads = self.hidden_reads().iter().map(register).map(Operand::read);
        writes.chain(reads).map(|operand| operand.with(OperandFlags::IMPLICIT))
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

    /// The opcode that differs only in having its result, and the operands that must agree with it, in the other
    /// vector file: the AGPR form of a `_vgprcd` MFMA or of an atomic, and the reverse.
    #[inline]
    pub fn in_other_file(self) -> Option<Self> {
        self.relative(table::opcode(self.row().opcode).other_file)
    }

    /// The `_e32` form of an `_e64` opcode. Whether an instruction fits it depends on its operands.
    #[inline]
    pub fn short_form(self) -> Option<Self> {
        self.relative(table::opcode(self.row().opcode).other_length).filter(|_| self.has(Flags::VOP3))
    }

    /// The `_e64` form of an `_e32` opcode.
    #[inline]
    pub fn long_form(self) -> Option<Self> {
        self.relative(table::opcode(self.row().opcode).other_length).filter(|_| !self.has(Flags::VOP3))
    }

    /// For a VOPD instruction, the opcodes of its two halves. For a `_t16` memory pseudo, the opcodes that it becomes
    /// when its data is in a low and in a high half.
    #[inline]
    pub fn halves(self) -> Option<[Opcode; 2]> {
        let record = table::opcode(self.row().opcode);
        Some([Opcode::from_column(record.first_half)?, Opcode::from_column(record.second_half)?])
    }

    #[inline]
    fn relative(self, number: u16) -> Option<Self> {
        Self::of(Opcode::from_column(number)?, self.mode)
    }
}

impl fmt::Debug for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
