//! The pieces of an opcode's assembly syntax. Most hold the index of their operand.

/// One piece of what follows a mnemonic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    /// A register or a constant.
    Operand(u8),
    /// The first register of a pair, by which LLVM makes the data of `ds_gws_*` start at an even number.
    FirstOfPair(u8),
    /// A source that may have `-` and `|...|`. Its modifiers are the operand before it.
    Float(u8),
    /// A source that may have `sext(...)`, likewise.
    Integer(u8),
    /// A bracketed list of an image's address registers: the first, and how many.
    Addresses(u8, u8),
    /// A source of an export, or `off`.
    ExportSource(u8),
    /// `off`, for an address that is not used.
    Off,
    /// A hidden VCC that the text names all the same.
    Vcc,
    /// A hidden M0, likewise.
    M0,
    /// `::` and the mnemonic of the second half of a VOPD instruction.
    SecondHalf,
    /// A number that is printed in decimal if it is small.
    Number(u8),
    /// A number that is left out if it is 0.
    OptionalNumber(u8),
    /// A number that is printed in hexadecimal.
    Hexadecimal(u8),
    /// The target of a branch.
    Label(u8),
    /// The offset of a scalar memory instruction.
    ScalarOffset(u8),
    /// `hwreg(...)`.
    HardwareRegister(u8),
    /// `sendmsg(...)`.
    Message(u8),
    /// `vmcnt(...)` and its like.
    Counters(u8),
    /// `depctr_va_vdst(...)` and its like.
    DependencyCounters(u8),
    /// `instid0(...)` and its like.
    Delay(u8),
    /// `gpr_idx(...)`.
    IndexMode(u8),
    /// `mrt0` and its like.
    ExportTarget(u8),
    /// `p10`, `p20` or `p0`.
    Parameter(u8),
    /// `attr0.x`, of which the channel is the next operand.
    Attribute(u8),

    /// A word that this opcode always has.
    Keyword(Keyword),
    /// A modifier that the operand's role names, such as `offset:16` or `clamp`.
    Modifier(u8),
    /// `offset:0x10`, beside an SGPR offset.
    ScalarOffsetModifier(u8),
    /// `offset:swizzle(...)`.
    Swizzle(u8),
    /// `neg:[...]`, which is the `blgp` of an MFMA in double precision.
    MatrixNeg(u8),
    /// `a16`, which is the `r128` bit on gfx9.
    Address16(u8),
    /// `op_sel:[...]` for this many sources, and whether a last entry is for the result.
    OpSel(u8, bool),
    /// `op_sel_hi:[...]` for this many sources, and whether they are set by default.
    OpSelHi(u8, bool),
    /// `op_sel_hi:[...]` of a scaled MFMA, which is clear by default and always printed.
    ScaleSelHi(u8),
    /// `neg_lo:[...]` for this many sources.
    NegLo(u8),
    /// `neg_hi:[...]` for this many sources.
    NegHi(u8),
}

impl Piece {
    /// The index of its operand, if that is a number with a field of its own.
    #[inline]
    pub const fn number(self) -> Option<u8> {
        use Piece::*;
        match self {
            Number(index) | OptionalNumber(index) | Hexadecimal(index) | Label(index) | ScalarOffset(index) => {
                Some(index)
            }
            HardwareRegister(index) | Message(index) | Counters(index) | DependencyCounters(index) => Some(index),
            Delay(index) | IndexMode(index) | ExportTarget(index) | Parameter(index) | Attribute(index) => Some(index),
            Modifier(index) | ScalarOffsetModifier(index) | Swizzle(index) | MatrixNeg(index) | Address16(index) => {
                Some(index)
            }
            _ => None,
        }
    }
}

/// A word that selects an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    Offen,
    Idxen,
    Lds,
    Tfe,
    Gds,
    Done,
    RowEn,
}

impl Keyword {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Offen => "offen",
            Self::Idxen => "idxen",
            Self::Lds => "lds",
            Self::Tfe => "tfe",
            Self::Gds => "gds",
            Self::Done => "done",
            Self::RowEn => "row_en",
        }
    }
}
