//! The compiler's own passes, which run between allocation and wait insertion.

use gpu_passes::targets::FileId;
use gpu_passes::{Context, PassError};

use crate::ir::Arg::{Def, Number, Use};
use crate::ir::{Kernel, Op};

/// Turns the copies that allocation left or added into moves of one register each.
pub fn lower_copies(kernel: &mut Kernel, _: &mut Context<'_>) -> Result<(), PassError> {
    for position in 0..kernel.ops.len() {
        let op = &kernel.ops[position];
        let (block, "copy", &[Def(to), Use(from)]) = (op.block, op.name, &op.args[..]) else { continue };
        let name = if to.file == FileId::VGPR { "v_mov_b32" } else { "s_mov_b32" };
        for step in 0..to.len {
            // The two runs may overlap.
            let word = if to.first > from.first { to.len - 1 - step } else { step };
            kernel.insert_before(block, position, Op::new(name, [Def(to.part(word, 1)), Use(from.part(word, 1))]));
        }
        kernel.delete(position);
    }
    kernel.commit();
    Ok(())
}

/// Pads the instructions whose timing gfx950 does not interlock. A real compiler looks at the neighbours first.
pub fn add_wait_states(kernel: &mut Kernel, _: &mut Context<'_>) -> Result<(), PassError> {
    for position in 0..kernel.ops.len() {
        let Op { name, block, .. } = kernel.ops[position];
        let [before, after] = match name {
            // Its VGPR may just have been written, and a memory instruction may be the next to read its SGPR.
            "v_readlane_b32" => [1, 5],
            "v_cmp_lt_u32_e64" => [0, 5],
            // The next instruction may overwrite the data.
            "global_store_dwordx4" | "scratch_store_dwordx3" | "scratch_store_dwordx4" => [0, 2],
            _ => continue,
        };
        for (position, states) in [(position, before), (position + 1, after)].into_iter().filter(|it| it.1 > 0) {
            kernel.insert_before(block, position, Op::new("s_nop", [Number(states - 1)]));
        }
    }
    kernel.commit();
    Ok(())
}
