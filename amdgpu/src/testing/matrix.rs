//! Matrix instructions. Those of random kernels multiply bytes, so that any bits have an exact product.

use gpu_isa::{Description, Flags, Isa, Opcode, Role, op};

use super::float_unit::Element;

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
/// part of one column of B. It also has one column of the result, whose rows go round the groups in runs. In wave64 on
/// gfx12 the hardware has the rows in another order, which no test can see.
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
    /// Each group has the whole of A and B, as on gfx11, and a run has one row. Only the first group is read.
    is_repeated: bool,
    /// It multiplies numbers in half precision, and adds in single precision.
    is_float: bool,
}

impl Shape {
    /// The products that `isa` has.
    pub fn all(isa: Isa) -> Vec<Self> {
        OPCODES.iter().filter_map(|&opcode| Self::of(isa.describe(opcode)?, isa.wave_size() as usize)).collect()
    }

    pub fn of(description: Description, lanes: usize) -> Option<Self> {
        let [sources, sums] = [Role::Src0, Role::Vdst].map(|role| description.operand(role));
        let [sources, sums] = [sources?, sums?].map(|row| usize::from(row.class.registers()));
        let (opcode, is_mfma) = (description.opcode(), description.has(Flags::MAI));
        let is_float = matches!(
            opcode,
            op::V_MFMA_F32_16X16X16F16_e64
                | op::V_MFMA_F32_16X16X16F16_vgprcd_e64
                | op::V_WMMA_F32_16X16X16_F16_threeaddr_w32
                | op::V_WMMA_F32_16X16X16_F16_w32_threeaddr
                | op::V_WMMA_F32_16X16X32_F16_w32_threeaddr
        );
        let is_repeated = matches!(
            opcode,
            op::V_WMMA_I32_16X16X16_IU8_threeaddr_w32
                | op::V_WMMA_I32_16X16X16_IU8_threeaddr_w64
                | op::V_WMMA_I32_16X16X16_IU8_twoaddr_w32
                | op::V_WMMA_F32_16X16X16_F16_threeaddr_w32
        );
        Some(Self { opcode, sources, sums, lanes, is_mfma, is_repeated, is_float })
    }

    /// Adds the product of `a` and `b` to `sums`.
    pub fn accumulate<const LANES: usize>(self, a: &[[u32; LANES]], b: &[[u32; LANES]], sums: &mut [[u32; LANES]]) {
        let side = (self.sums * self.lanes).isqrt();
        let groups = self.lanes / side;
        let (read, run) = if self.is_repeated { (1, 1) } else { (groups, if self.is_mfma { 4 } else { self.sums }) };
        let elements = |word: u32| match (self.is_float, self.is_mfma) {
            (true, _) => [false, true].map(|is_high| Element::Half.read(word.into(), is_high)).to_vec(),
            (false, true) => word.to_le_bytes().map(|byte| byte.cast_signed().into()).to_vec(),
            (false, false) => word.to_le_bytes().map(f64::from).to_vec(),
        };
        let line = |matrix: &[[u32; LANES]], index: usize| -> Vec<f64> {
            let words = (0..read).flat_map(|group| matrix.iter().map(move |lanes| lanes[group * side + index]));
            words.flat_map(elements).collect()
        };
        let [rows, columns] = [a, b].map(|matrix| (0..side).map(|index| line(matrix, index)).collect::<Vec<_>>());
        for (register, sums) in sums.iter_mut().enumerate() {
            for (lane, sum) in sums.iter_mut().enumerate().take(self.lanes) {
                let row = &rows[(register / run * groups + lane / side) * run + register % run];
                let product: f64 = row.iter().zip(&columns[lane % side]).map(|(a, b)| a * b).sum();
                *sum = match self.is_float {
                    true => (f32::from_bits(*sum) + product as f32).to_bits(),
                    false => sum.wrapping_add_signed(product as i32),
                };
            }
        }
    }
}
