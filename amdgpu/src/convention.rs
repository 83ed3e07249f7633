//! LLVM's calling conventions for AMD GPUs: which registers have a fixed job, and which outlast a call.

use std::ops::Range;

use gpu_isa::PhysReg;
use gpu_regalloc::files::Run;
use gpu_regalloc::{Reg, RegSet};
use gpu_targets::{FileId, Target};

use crate::registers::run;

/// The first of the two SGPRs that hold the return address.
pub const RETURN_ADDRESS: Reg = Reg::new(FileId::SGPR, 30);
/// The top of the stack, which grows upwards.
pub const STACK_POINTER: Reg = Reg::new(FileId::SGPR, 32);
/// The start of a callable function's frame.
pub const FRAME_POINTER: Reg = Reg::new(FileId::SGPR, 33);
/// The stack pointer at entry, in a function that realigns its frame.
pub const BASE_POINTER: Reg = Reg::new(FileId::SGPR, 34);

/// What the stack pointer is a multiple of, in bytes for each lane.
pub const STACK_ALIGNMENT: u32 = 16;

/// The VGPRs in which the back end passes vector parameters and results.
pub const VECTOR_PARAMETERS: Range<u16> = 0..32;
/// The SGPRs in which it passes scalar ones. Those below may hold the descriptor of scratch memory.
pub const SCALAR_PARAMETERS: Range<u16> = 4..26;

/// The rules by which a function is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// LLVM's default, which HIP and OpenCL use.
    Compute,
    /// `amdgpu_gfx`.
    Graphics,
}

impl Convention {
    /// The callee-saved registers, with those among the AGPRs if `agprs`.
    pub fn preserved(self, agprs: bool) -> RegSet {
        let sgprs: &[_] = match self {
            Self::Compute => &[30..40, 48..56, 64..72, 80..88, 96..106],
            Self::Graphics => &[4..32, 64..106],
        };
        let mut set: RegSet = sgprs.iter().cloned().flatten().map(|index| Reg::new(FileId::SGPR, index)).collect();
        set.extend((40..256).filter(|index| index % 16 >= 8).map(|index| Reg::new(FileId::VGPR, index)));
        set.extend((32..256).filter(|_| agprs).map(|index| Reg::new(FileId::AGPR, index)));
        set
    }
}

/// The name of the register mask of a call under [`Convention::Compute`]. It suits targets without AGPRs too.
pub const COMPUTE_MASK: &str = "csr_amdgpu_gfx90ainsts";

/// The registers that a call with the register mask `mask` clobbers. Nothing if the mask is not known.
pub fn clobbered(mask: &str, target: &Target) -> Option<RegSet> {
    let kept = match mask.strip_suffix("_gfx90ainsts").map_or((mask, false), |mask| (mask, true)) {
        ("csr_amdgpu", agprs) => Convention::Compute.preserved(agprs),
        ("csr_amdgpu_si_gfx", agprs) => Convention::Graphics.preserved(agprs),
        ("csr_amdgpu_noregs", false) => RegSet::default(),
        _ => {
            // The list names each tuple beside its members, so halves and tuples add nothing.
            let names = mask.strip_prefix("CustomRegMask(")?.strip_suffix(')')?.split(',');
            let whole = names.filter_map(|name| PhysReg::parse(name.trim())).filter(|register| register.half.is_none());
            whole.filter_map(run).flat_map(Run::iter).collect()
        }
    };
    let files = target.registers.counts().into_iter().zip(0..);
    let all = files.flat_map(|(len, file)| Run { first: Reg::new(FileId(file), 0), len }.iter());
    Some(all.filter(|&reg| !kept.contains(reg)).collect())
}
