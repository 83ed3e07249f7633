//! Writes an allocation into a MIR function: its instructions, its frame and its live-in lists.

use super::facts::Facts;
use super::{abi, debug_values};
use crate::mir::{Bank, Function, LiveIn, PhysReg, SpillKind};
use gpu_amdgpu::registers::{physical, reg};
use gpu_flow::{Block, ControlFlow};
use gpu_regalloc::Allocation;
use gpu_regalloc::files::Run;
use gpu_targets::FileId;

impl Facts<'_> {
    /// Makes `function`, which these facts were read from, use the registers of `allocation`. Its
    /// instructions are numbered afresh.
    pub fn apply(&self, function: &mut Function, allocation: &Allocation) {
        let following = self.has_debug_values().then(|| debug_values::follow(self, function, allocation));
        let spill_area = (allocation.scratch_slots > 0).then(|| {
            if function.info("stackPtrOffsetReg").and_then(PhysReg::parse).and_then(reg).is_none() {
                let name = format!("'{}'", physical(abi::stack_pointer(function), 1));
                function.header_mut().set(&["machineFunctionInfo", "stackPtrOffsetReg"], name);
            }
            function.add_spill_slot(4 * allocation.scratch_slots, 4, SpillKind::Scratch)
        });
        self.rewrite(function, allocation, spill_area);
        for (point, instruction) in following.into_iter().flatten() {
            function.insert(point.block, point.before, instruction);
        }

        let mask_len = self.files().target.wave_size as u16 / 32;
        let (mut rest, mut live_ins) = (allocation.live_in.as_slice(), Vec::new());
        for block in function.blocks() {
            let (own, later) = rest.split_at(rest.iter().take_while(|live| live.0 == block).count());
            list_live_ins(function, mask_len, block, own, &mut live_ins);
            function.set_live_ins(block, live_ins.iter().copied());
            rest = later;
        }
        let hosts = allocation.hosts.iter().map(|&first| Run { first, len: 1 });
        for Run { first, len } in hosts.chain(allocation.whole_wave.iter().copied()) {
            let name = format!("'{}'", physical(first, len as u8));
            function.header_mut().push(&["machineFunctionInfo", "wwmReservedRegs"], name);
        }
        function.clear_virtual_registers();
        function.commit();
    }
}

/// The block's special registers stay listed, and so do the entry's arguments, used or not.
fn list_live_ins(function: &Function, mask_len: u16, block: Block, live: &[(Block, Run)], list: &mut Vec<LiveIn>) {
    let is_entry = block == Block::ENTRY;
    list.clear();
    list.extend(function.live_ins(block).iter().filter(|listed| is_entry || reg(listed.register).is_none()));
    let arguments = list.len();
    for &(_, Run { mut first, len: mut left }) in live {
        let is_scalar = matches!(first.file, FileId::SGPR | FileId::VCC);
        while left > 0 {
            // LLVM looks a saved lane mask up by its exact name, so scalars are listed at that size.
            let len = match () {
                () if is_scalar && first.index % 2 == 0 => mask_len.min(left),
                () if is_scalar || is_entry => 1,
                () => longest_tuple(left),
            };
            let register = physical(first, len as u8);
            if !is_entry || !list[..arguments].iter().any(|listed| covers(listed.register, register)) {
                list.push(register.into());
            }
            (first, left) = (first.plus(len), left - len);
        }
    }
}

/// The longest tuple of at most `count` vector registers that has a name.
#[inline]
fn longest_tuple(count: u16) -> u16 {
    match count {
        ..=12 => count,
        13..16 => 12,
        16..32 => 16,
        _ => 32,
    }
}

fn covers(outer: PhysReg, inner: PhysReg) -> bool {
    let end = |register: PhysReg| register.first + u16::from(register.count);
    outer.bank == inner.bank && outer.bank != Bank::Other && outer.first <= inner.first && end(inner) <= end(outer)
}
