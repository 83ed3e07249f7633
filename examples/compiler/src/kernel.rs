//! The front end: one kernel, built by hand.

use gpu_passes::flow::Block;
use gpu_passes::targets::FileId;

use crate::ir::Arg::{Def, Label, Number, Use, Word};
use crate::ir::{Arg, Kernel, Op, Regs};

/// A row has four words for each of 64 lanes.
const ROW_BYTES: u32 = 64 * 16;

/// Evaluates `rows` × 4 polynomials in each lane by Horner's rule, in 24-bit integers.
///
/// ```text
/// kernel(uint4 *coefficients, uint4 *results, uint *points, uint terms, uint lanes)
///     if (lane < lanes)
///         do for each row: sum[row] = sum[row] * points[row] + next coefficient; while (--terms)
///         for each row: results[64 * row + lane] = sum[row]
/// ```
pub fn polynomials(rows: u16) -> Kernel {
    let [entry, before, body, after, join] = [0, 1, 2, 3, 4].map(Block::from_u32);
    let mut kernel = Kernel::default();
    kernel.successors = vec![vec![before, join], vec![body], vec![body, after], vec![join], vec![]];
    let [address, arguments, terms, inside, outer_mask] =
        [2, 8, 1, 2, 2].map(|len| kernel.new_value(FileId::SGPR, len));
    let [lane, offset] = [1, 1].map(|len| kernel.new_value(FileId::VGPR, len));
    let mut row = || [(FileId::SGPR, 1), (FileId::VGPR, 4), (FileId::VGPR, 4)].map(|it| kernel.new_value(it.0, it.1));
    let rows: Vec<_> = (0..rows).map(|_| row()).collect();
    let [coefficients, results, points] = [0, 2, 4].map(|first| arguments.part(first, 2));
    let mut emit = |block, name, args: &[Arg]| kernel.ops.push(Op { block, ..Op::new(name, args) });

    // The hardware passes the address of the arguments in s[0:1], and the lane's number in v0.
    emit(entry, "copy", &[Def(address), Use(Regs::physical(FileId::SGPR, 0, 2))]);
    emit(entry, "copy", &[Def(lane), Use(Regs::physical(FileId::VGPR, 0, 1))]);
    emit(entry, "s_load_dwordx8", &[Def(arguments), Use(address), Number(0)]);
    emit(entry, "v_cmp_lt_u32_e64", &[Def(inside), Use(lane), Use(arguments.part(7, 1))]);
    emit(entry, "s_and_saveexec_b64", &[Def(outer_mask), Use(inside)]);
    emit(entry, "s_cbranch_execz", &[Label(join)]);

    emit(before, "copy", &[Def(terms), Use(arguments.part(6, 1))]);
    emit(before, "v_lshlrev_b32", &[Def(offset), Number(4), Use(lane)]);
    for (number, &[point, sum, _]) in (0..).zip(&rows) {
        emit(before, "s_load_dword", &[Def(point), Use(points), Number(4 * number)]);
        (0..4).for_each(|word| emit(before, "v_mov_b32", &[Def(sum.part(word, 1)), Number(0)]));
    }

    let next_row = [Def(offset), Number(ROW_BYTES), Use(offset)];
    for group in rows.chunks(8) {
        for &[_, _, coefficient] in group {
            emit(body, "global_load_dwordx4", &[Def(coefficient), Use(offset), Use(coefficients)]);
            emit(body, "v_add_u32", &next_row);
        }
        for &[point, sum, coefficient] in group {
            for [sum, coefficient] in (0..4).map(|word| [sum.part(word, 1), coefficient.part(word, 1)]) {
                emit(body, "v_mad_u32_u24", &[Def(sum), Use(sum), Use(point), Use(coefficient)]);
            }
        }
    }
    emit(body, "s_sub_u32", &[Def(terms), Use(terms), Number(1)]);
    emit(body, "s_cmp_lg_u32", &[Use(terms), Number(0)]);
    emit(body, "s_cbranch_scc1", &[Label(body)]);

    emit(after, "v_lshlrev_b32", &[Def(offset), Number(4), Use(lane)]);
    for &[_, sum, _] in &rows {
        emit(after, "global_store_dwordx4", &[Use(offset), Use(sum), Use(results)]);
        emit(after, "v_add_u32", &next_row);
    }

    emit(join, "s_or_b64", &[Word("exec"), Word("exec"), Use(outer_mask)]);
    emit(join, "s_endpgm", &[]);
    kernel
}
