//! What the table says about one operand of an opcode.

use crate::register::{Bank, Banks, PhysReg};
use crate::role::Role;

/// One operand of an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandInfo {
    /// What it is for.
    pub role: Role,
    /// Whether the instruction writes it.
    pub is_def: bool,
    /// Whether it is written before the sources are read, so that it must overlap none but a tied one.
    pub is_early_clobber: bool,
    /// Whether it has a bit for each lane. Its class then has the width of the wavefront.
    pub is_lane_mask: bool,
    /// The index of the result that must be in the same registers.
    pub tied_to: Option<u8>,
    /// The registers that it may be.
    pub class: RegisterClass,
    /// The constants that it may be.
    pub constants: Constants,
}

/// A summary of the operands of an opcode. Each set has a bit for each operand, from bit 0 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandSets {
    /// The [early clobbers](OperandInfo::is_early_clobber).
    pub early_clobbers: u32,
    /// Those that may be VGPRs.
    pub vgprs: u32,
    /// Those that may be AGPRs.
    pub agprs: u32,
    /// The register operands, but for those that take VGPRs from any register on and no SGPRs.
    pub aligned: u32,
    /// The index of [`Role::Vdst`].
    pub vdst: Option<u8>,
    /// The indices of [`Role::Src0`], [`Role::Src1`] and [`Role::Src2`].
    pub sources: [Option<u8>; 3],
    /// The index of [`Role::Imm`].
    pub imm: Option<u8>,
}

/// A set of registers of one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterClass {
    /// The banks. There are none if the operand is never a register.
    pub banks: Banks,
    /// The width in 16-bit halves.
    pub halves: u8,
    /// The number of the first VGPR or AGPR is a multiple of this.
    pub vector_alignment: u8,
    /// Every VGPR or AGPR is numbered below this: 128, 256, or 1,024 if only the size of the file limits it.
    pub vector_limit: u16,
}

impl RegisterClass {
    /// No register.
    pub const NONE: Self = Self { banks: Banks::NONE, halves: 0, vector_alignment: 1, vector_limit: 0 };

    /// The width in 32-bit registers. A half counts as one.
    #[inline]
    pub const fn registers(self) -> u8 {
        self.halves.div_ceil(2)
    }

    /// What the number of the first register must be a multiple of, in `bank`.
    #[inline]
    pub const fn alignment(self, bank: Bank) -> u8 {
        match (bank.is_vector(), self.registers()) {
            (true, _) => self.vector_alignment,
            (false, ..=1) => 1,
            (false, 2) => 2,
            (false, _) => 4,
        }
    }

    /// Whether `register` is a member. A 16-bit operand names a half of a vector register, but a whole scalar one.
    #[inline]
    pub const fn contains(self, register: PhysReg) -> bool {
        let is_vector = register.bank.is_vector();
        self.banks.contains(register.bank)
            && register.count == self.registers()
            && register.half.is_some() == (self.halves == 1 && is_vector)
            && register.first & (self.alignment(register.bank) as u16 - 1) == 0
            && (!is_vector || register.first as u32 + register.count as u32 <= self.vector_limit as u32)
    }
}

/// The constants that an operand may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constants {
    /// None: it is a register.
    None,
    /// A number that has a field of its own, such as an offset or a cache policy.
    Field,
    /// The [modifiers](crate::source_modifiers) of the next source.
    Modifiers,
    /// The target of a branch.
    Label,
    /// The number of a barrier, which is encoded as an inline constant.
    Barrier,
    /// An inline constant.
    Inline(NumberFormat),
    /// An inline constant, or a literal if the encoding allows one.
    InlineOrLiteral(NumberFormat),
    /// A literal, but no inline constant.
    Literal(NumberFormat),
    /// The literal of this many bits that `fmaak` and `fmamk` always have.
    Mandatory(u8),
}

/// How an instruction reads a constant. It decides which bit patterns are inline constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberFormat {
    /// A 16-bit integer.
    I16,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// Half precision.
    F16,
    /// The upper half of single precision.
    Bf16,
    /// Single precision.
    F32,
    /// Double precision.
    F64,
    /// Two 16-bit integers.
    V2i16,
    /// Two 32-bit integers.
    V2i32,
    /// Two numbers in half precision.
    V2f16,
    /// The same, but from gfx11 on an inline constant fills both halves.
    V2f16splat,
    /// Two bfloat16 numbers.
    V2bf16,
    /// Two numbers in single precision.
    V2f32,
}
