//! Which two bits of `s_set_vgpr_msb` give an operand its bank of 256 VGPRs (CDNA5 manual, 3.3.2.3).

use crate::description::Description;
use crate::flags::Flags;
use crate::layout::Codec;
use crate::operand_info::Constants;
use crate::role::Role;

/// One of the four banks that `s_set_vgpr_msb` selects on gfx1250.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BankSlot {
    /// That of the first source, and of an address.
    Src0,
    /// That of the second source, and of the data of a store.
    Src1,
    /// That of the third source.
    Src2,
    /// That of the result, and of the data of a buffer instruction.
    Dst,
}

impl BankSlot {
    /// Where its two bits lie in the operand of `s_set_vgpr_msb`.
    #[inline]
    pub const fn shift(self) -> u8 {
        2 * self as u8
    }
}

impl Description {
    /// The slot that selects the bank of the operand at `index`, when that is a VGPR. An operand that the encoding
    /// names by another's field, such as the accumulator of `v_fmac_f32`, has the slot of that field. One that always
    /// lies in the first bank, such as the scale of a WMMA, has none.
    #[inline]
    pub fn bank_slot(self, index: usize) -> Option<BankSlot> {
        use Role::*;
        let operands = self.operands();
        let info = operands.get(index)?;
        // `fmamk` has a constant in the place of its second source.
        let follows_constant = || index > 0 && matches!(operands[index - 1].constants, Constants::Mandatory(_));
        let repeats_result = || self.layout().is_some_and(|(_, slots)| slots[index].codec == Codec::SameAs(0));
        Some(match info.role {
            _ if info.class.vector_limit == 256 => return None,
            Vdata if self.has(Flags::FLAT) => BankSlot::Src1,
            Vdst | VdstX | VdstY | Vdata | Old | VdstIn | VdataIn | SrcTiedDef | Src2X | Src2Y => BankSlot::Dst,
            Src1 | Src2 if repeats_result() => BankSlot::Dst,
            Src0 | Src0X | Src0Y | Src0Out | Vdst1 | Addr | Vaddr | Vaddr0 => BankSlot::Src0,
            Src1 | Vsrc1X | Vsrc1Y if follows_constant() => BankSlot::Src2,
            Src1 | Vsrc1X | Vsrc1Y | Data0 | Vaddr1 => BankSlot::Src1,
            Src2 | Vsrc2X | Vsrc2Y | Data1 | Vaddr2 => BankSlot::Src2,
            _ => return None,
        })
    }
}
