//! The matrix instructions of random kernels. They multiply bytes, so that any bits have an exact product.

use gpu_isa::{Description, Flags, Isa, Opcode, Role, op};

use super::program::Lanes;

const OPCODES: [Opcode; 12] = [
    op::V_MFMA_I32_16X16X16I8_e64,
    op::V_MFMA_I32_16X16X32I8_e64,
    op::V_MFMA_I32_32X32X8I8_e64,
    op::V_MFMA_I32_32X32X16I8_e64,
    op::V_MFMA_I32_32X32X16I8_mac_vgprcd_e64,
    op::V_WMMA_I32_16X16X16_IU8_threeaddr_w32,
    op::V_WMMA_I32_16X16X16_IU8_threeaddr_w64,
    op::V_WMMA_I32_16X16X16_IU8_twoaddr_w32,
    op::V_WMMA_I32_16X16X16_IU8_w32_threeaddr,
    op::V_WMMA_I32_16X16X16_IU8_w64_threeaddr,
    op::V_WMMA_I32_16X16X64_IU8_w32_threeaddr,
    op::V_WMMA_I32_16X16X64_IU8_w32_twoaddr,
];

/// A product of square matrices, and how they are spread over the lanes.
///
/// The lanes form groups as large as a side of the result. In each group a lane has a part of one row of A and the same
/// part of one column of B. It also has one column of the result, whose rows go round the groups in runs. That is the
/// hardware's layout on CDNA and in wave32. Elsewhere the rows are in another order, and gfx11 needs the same sources in
/// every group, which no test can see.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub opcode: Opcode,
    /// The registers of A, and likewise of B.
    pub sources: usize,
    /// The registers of the accumulator, and likewise of the result.
    pub sums: usize,
    lanes: usize,
    /// It is an MFMA, whose bytes have a sign and whose runs have four rows.
    is_mfma: bool,
}

impl Shape {
    /// The products that `isa` has.
    pub fn all(isa: Isa) -> Vec<Self> {
        // The table has gfx12's WMMA on gfx1250 too, as LLVM's has, but that processor runs only the deeper one.
        let is_deep = isa.describe(op::V_WMMA_I32_16X16X64_IU8_w32_threeaddr).is_some();
        let usable = OPCODES[if is_deep { OPCODES.len() - 2 } else { 0 }..].iter();
        usable.filter_map(|&opcode| Self::of(isa.describe(opcode)?, isa.wave_size() as usize)).collect()
    }

    pub fn of(description: Description, lanes: usize) -> Option<Self> {
        let [sources, sums] = [Role::Src0, Role::Vdst].map(|role| description.operand(role));
        let [sources, sums] = [sources?, sums?].map(|row| usize::from(row.class.registers()));
        Some(Self { opcode: description.opcode(), sources, sums, lanes, is_mfma: description.has(Flags::MAI) })
    }

    /// Adds the product of `a` and `b` to `sums`.
    pub fn accumulate(self, a: &[Lanes], b: &[Lanes], sums: &mut [Lanes]) {
        let side = (self.sums * self.lanes).isqrt();
        let (groups, run) = (self.lanes / side, if self.is_mfma { 4 } else { self.sums });
        let widened = |byte: u8| if self.is_mfma { i32::from(byte.cast_signed()) } else { byte.into() };
        let line = |matrix: &[Lanes], index: usize| -> Vec<i32> {
            let words = (0..groups).flat_map(|group| matrix.iter().map(move |lanes| lanes[group * side + index]));
            words.flat_map(u32::to_le_bytes).map(widened).collect()
        };
        let [rows, columns] = [a, b].map(|matrix| (0..side).map(|index| line(matrix, index)).collect::<Vec<_>>());
        for (register, sums) in sums.iter_mut().enumerate() {
            for (lane, sum) in sums.iter_mut().enumerate().take(self.lanes) {
                let row = &rows[(register / run * groups + lane / side) * run + register % run];
                *sum = sum.wrapping_add_signed(row.iter().zip(&columns[lane % side]).map(|(a, b)| a * b).sum());
            }
        }
    }
}
