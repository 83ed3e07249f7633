//! Runs one active lane of a kernel, before or after compilation.

use std::collections::HashMap;

use example_compiler::ir::Arg::{Both, Def, Label, Number, Offset, Use};
use example_compiler::ir::{Arg, Kernel, Regs};
use gpu_passes::flow::{ControlFlow, EntityRef};
use gpu_passes::targets::FileId;

const ARGUMENTS: u32 = 0x100;
const TERMS: u32 = 3;

/// Global memory: three trips of the loop, and noise everywhere else.
fn word_at(address: u32) -> u32 {
    if address == ARGUMENTS + 24 { TERMS } else { address.wrapping_mul(0x9e37_79b9) >> 4 }
}

/// The addresses and the words that the lane stores to global memory. Reading what nothing wrote panics.
pub fn stores(kernel: &Kernel) -> Vec<(u32, u32)> {
    let inputs = [(FileId::SGPR, 0, ARGUMENTS), (FileId::SGPR, 1, 0), (FileId::VGPR, 0, 5)];
    let mut registers = HashMap::from(inputs.map(|(file, first, word)| (Regs::physical(file, first, 1), word)));
    let (mut scratch, mut lanes, mut stored) = (HashMap::new(), HashMap::new(), Vec::new());
    let (mut next, mut scc) = (0, false);
    while let Some(op) = kernel.ops.get(next) {
        next += 1;
        let read = |arg: &Arg| match *arg {
            Use(regs) | Both(regs) => (0..regs.len).map(|word| registers[&regs.part(word, 1)]).collect(),
            Number(number) | Offset(number) => vec![number],
            _ => vec![0],
        };
        let word = |index: usize| read(&op.args[index])[0];
        let addresses = |start: u32| (0..).map(move |word| start.wrapping_add(4 * word));
        let len = op.args.first().and_then(Arg::regs).map_or(0, |regs| regs.len.into());
        let mut results = Vec::new();
        match op.name.split("_dword").next().unwrap() {
            "copy" | "v_mov_b32" | "s_mov_b32" | "s_and_saveexec_b64" => results = read(&op.args[1]),
            "v_swap_b32" => results = vec![word(1), word(0)],
            "v_cmp_lt_u32_e64" => results = vec![word(1), word(2)],
            "v_lshlrev_b32" => results.push(word(2) << word(1)),
            "v_add_u32" => results.push(word(1) + word(2)),
            "s_sub_u32" => results.push(word(1) - word(2)),
            "v_mad_u32_u24" => {
                results.push((word(1) & 0xff_ffff).wrapping_mul(word(2) & 0xff_ffff).wrapping_add(word(3)))
            }
            "s_load" | "global_load" => results.extend(addresses(word(1) + word(2)).take(len).map(word_at)),
            "global_store" => stored.extend(addresses(word(0) + word(2)).zip(read(&op.args[1]))),
            "scratch_load" => results.extend(addresses(word(2) + word(3)).take(len).map(|at| scratch[&at])),
            "scratch_store" => {
                assert!(
                    word(3) < 4096 && word(2) + word(3) + 4 * read(&op.args[1]).len() as u32 <= kernel.scratch_bytes
                );
                scratch.extend(addresses(word(2) + word(3)).zip(read(&op.args[1])));
            }
            "v_writelane_b32" => drop(lanes.insert((op.args[0].regs(), word(2)), word(1))),
            "v_readlane_b32" => results.push(lanes[&(op.args[1].regs(), word(2))]),
            "s_cmp_lg_u32" => scc = word(0) != word(1),
            "s_cbranch_scc1" => match op.args[0] {
                Label(target) if scc => next = kernel.block_insts(target).start.index(),
                _ => {}
            },
            "" | "s_nop" | "s_cbranch_execz" | "s_or_b64" | "s_endpgm" => {}
            name => panic!("cannot run {name}"),
        }
        let written = op.args.iter().filter(|arg| matches!(arg, Def(_) | Both(_))).filter_map(Arg::regs);
        registers.extend(written.flat_map(|regs| (0..regs.len).map(move |word| regs.part(word, 1))).zip(results));
    }
    stored
}
