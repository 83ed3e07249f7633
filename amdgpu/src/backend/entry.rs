//! What a kernel's launch asks of its finished code and its descriptor.

use gpu_isa::{Bank, Opcode, Operand, PhysReg, op};
use gpu_targets::amd::NOP_WORD;
use gpu_targets::{FileId, Launch};

use super::usage::by_file;
use crate::object::{Input, InputLocation};
use crate::routine::Compiled;

/// Firmware that preloads arguments skips so many bytes of a kernel (LLVM's AMDGPU guide, "Preloaded Kernel Arguments").
const PROLOGUE_BYTES: u32 = 256;

/// The operand of `s_waitcnt lgkmcnt(0)` on CDNA, which alone needs the prologue.
const WAIT_FOR_SCALAR_LOADS: i32 = 0xc07f;

const LOADS: [(u8, Opcode); 4] =
    [(8, op::S_LOAD_DWORDX8_IMM), (4, op::S_LOAD_DWORDX4_IMM), (2, op::S_LOAD_DWORDX2_IMM), (1, op::S_LOAD_DWORD_IMM)];

/// Puts before a kernel the code that loads its preloaded arguments where the firmware has not.
pub(super) fn add_preload_prologue(compiled: &mut Compiled) {
    let Some(prologue) = preload_prologue(compiled) else { return };
    compiled.code.bytes.splice(..0, prologue);
    compiled.usage.code_bytes = compiled.code.bytes.len();
    compiled.code.relocations.iter_mut().for_each(|relocation| relocation.offset += u64::from(PROLOGUE_BYTES));
    compiled.origins.iter_mut().for_each(|(offset, _)| *offset += PROLOGUE_BYTES);
}

fn preload_prologue(Compiled { code, target, isa, .. }: &Compiled) -> Option<Vec<u8>> {
    let descriptor =
        &code.kernel.as_ref().filter(|_| target.amd().is_some_and(|it| it.dispatch().preload_prologue))?.descriptor;
    let sgprs = |input| match descriptor.location(target, input)? {
        InputLocation::Sgprs { first, count } => Some((first, count)),
        _ => None,
    };
    let register = |first: u8, count| PhysReg::new(Bank::Sgpr, first.into(), count);
    let encode = |opcode, operands: &[Operand]| {
        isa.describe(opcode).and_then(|it| it.encode(operands).ok()).expect("CDNA can encode the prologue")
    };
    let ((first, count), mut bytes) = (sgprs(Input::PreloadedArguments)?, Vec::new());
    // Without the address of its arguments, a kernel can run only on firmware that preloads.
    let Some((address, _)) = sgprs(Input::KernargSegmentPtr) else {
        return Some(encode(op::S_TRAP, &[Operand::immediate(2)]).bytes().repeat(PROLOGUE_BYTES as usize / 4));
    };
    let mut loaded = 0;
    while let Some((width, opcode)) =
        LOADS.into_iter().find(|&(width, _)| loaded + width <= count && (first + loaded).is_multiple_of(width.min(4)))
    {
        let offset = 4 * (i32::from(descriptor.user_sgpr_kernarg_preload_offset) + i32::from(loaded));
        let (data, address) = (Operand::write(register(first + loaded, width)), Operand::read(register(address, 2)));
        bytes.extend(encode(opcode, &[data, address, Operand::immediate(offset), Operand::immediate(0)]).bytes());
        loaded += width;
    }
    bytes.extend(encode(op::S_WAITCNT, &[Operand::immediate(WAIT_FOR_SCALAR_LOADS)]).bytes());
    let skipped = (PROLOGUE_BYTES as usize - bytes.len()) / 4 - 1;
    bytes.extend(encode(op::S_BRANCH, &[Operand::immediate(skipped as i32)]).bytes());
    bytes.extend(NOP_WORD.to_le_bytes().repeat(skipped));
    Some(bytes)
}

/// Makes a kernel's descriptor claim so many VGPRs that no more waves run than `launch` allows, as `llc` does.
pub(super) fn hold_to_max_waves(compiled: &mut Compiled, launch: &Launch) {
    let (target, Some(kernel)) = (&compiled.target, &mut compiled.code.kernel) else { return };
    let most = target.granted_waves(launch).1;
    if target.registers.waves(by_file(&compiled.usage)) <= most {
        return;
    }
    let files = target.registers.counts();
    let waves_with = |total: u16| {
        let (mut used, vgprs) = (gpu_targets::FileCounts::default(), total.min(files[FileId::VGPR.index()]));
        (used[FileId::VGPR.index()], used[FileId::AGPR.index()]) = (vgprs, total - vgprs);
        target.registers.waves(used)
    };
    // If all the registers that a wave can have leave room for more waves, those are the least that there can be.
    let all = files[FileId::VGPR.index()] + files[FileId::AGPR.index()];
    let goal = most.max(waves_with(all));
    let claimed = (kernel.descriptor.next_free_vgpr..all).find(|&total| waves_with(total) <= goal).unwrap_or(all);
    kernel.descriptor.next_free_vgpr = claimed;
    compiled.waves = compiled.waves.min(goal);
}
