//! The operand of `s_getreg` and `s_setreg`.

use std::ops::Range;

/// Some consecutive bits of a hardware register, which assembly writes as `hwreg(register, offset, size)`.
///
/// ```
/// use gpu_isa::HardwareField;
///
/// let field = HardwareField::from_operand(0x0901);
/// assert_eq!((field.register, field.bits()), (HardwareField::MODE, 4..6));
/// assert_eq!((field.bit_of(0b10, 5), field.bit_of(0b10, 6)), (Some(true), None));
/// assert_eq!(field.operand(), 0x0901);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HardwareField {
    /// The number of the register, below 64.
    pub register: u16,
    /// The lowest bit, below 32.
    pub offset: u16,
    /// The number of bits, from 1 to 32.
    pub size: u16,
}

impl HardwareField {
    /// The number of the register MODE.
    pub const MODE: u16 = 1;
    /// The bit of MODE that makes vector instructions be skipped, on the targets that have `s_setvskip`.
    pub const VSKIP_BIT: u16 = 28;
    /// The bits of MODE that hold the banks of VGPRs, on the targets that have `s_set_vgpr_msb`.
    pub const BANK_BITS: Range<u16> = 12..20;

    /// The field that `operand` names. Like the hardware, this reads only its low 16 bits.
    #[inline]
    pub const fn from_operand(operand: i64) -> Self {
        let operand = operand as u16;
        Self { register: operand & 63, offset: operand >> 6 & 31, size: (operand >> 11) + 1 }
    }

    /// The operand that names this field.
    pub const fn operand(self) -> u16 {
        self.register | self.offset << 6 | (self.size - 1) << 11
    }

    /// The bits of the register that it names.
    #[inline]
    pub const fn bits(self) -> Range<u16> {
        self.offset..self.offset + self.size
    }

    /// Whether it names any of `bits`.
    #[inline]
    pub const fn overlaps(self, bits: Range<u16>) -> bool {
        self.offset < bits.end && bits.start < self.offset + self.size
    }

    /// What a write of `value` to the field makes of the register's `bit`. None if the field does not hold that bit.
    pub fn bit_of(self, value: i64, bit: u16) -> Option<bool> {
        self.bits().contains(&bit).then(|| value >> (bit - self.offset) & 1 != 0)
    }
}
