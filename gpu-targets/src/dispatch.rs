//! How each of AMD's generations starts a kernel: what its kernel descriptor holds, and where a wave finds its inputs.
//!
//! The facts follow the sections "Kernel Descriptor" and "Initial Kernel Execution State" of LLVM's AMDGPU guide, and
//! tests hold them against `llvm-mc` and `llc`.

use crate::subtarget::{InstructionSet, Subtarget};

/// What differs between generations in a kernel's descriptor and initial state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dispatch {
    /// The descriptor counts VGPRs in blocks of this many: in wave32, and in wave64.
    pub vgpr_blocks: [u16; 2],
    /// The descriptor counts SGPRs. Without this, every wave gets all of them.
    pub counts_sgprs: bool,
    /// The AGPRs follow the VGPRs in one file, and a workgroup can be split over compute units.
    pub accum_offset: bool,
    /// The descriptor has the IEEE and DX10 clamp modes. Without this, it has round-robin scheduling in their place.
    pub ieee_mode: bool,
    /// The descriptor chooses the wavefront size, the ordering of memory results and forward progress.
    pub wave_modes: bool,
    /// The two halves of a wave64 can share VGPRs.
    pub shared_vgprs: bool,
    /// The width of the field that says how much code to prefetch, in units of 128 bytes.
    pub prefetch_bits: u8,
    /// The descriptor counts named barriers.
    pub named_barriers: bool,
    /// The first arguments can be loaded into SGPRs before the wave starts.
    pub kernarg_preload: bool,
    /// Only some firmware preloads, and that enters a kernel 256 bytes late. Those bytes must load the arguments.
    pub preload_prologue: bool,
    /// The most user SGPRs that the hardware initialises.
    pub user_sgprs: u8,
    /// The three work-item ids arrive in ten bits each of `v0`, and not in three registers.
    pub packed_workitem_ids: bool,
    /// The workgroup ids arrive in `ttmp9` and `ttmp7`, and not after the user SGPRs.
    pub architected_workgroup_ids: bool,
    /// Workgroups can be launched in clusters. The registers of the workgroup ids then hold the cluster's.
    pub clusters: bool,
    /// What must follow the last instruction, since the hardware fetches ahead.
    pub padding: Padding,
}

/// The words that end a section of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding {
    /// The instruction to repeat.
    pub word: u32,
    /// It first fills the instruction cache's line, which has this many bytes.
    pub line_bytes: u32,
    /// It then fills this many more lines.
    pub lines: u32,
}

/// The encoding of `s_nop 0`, which is the same on every generation.
pub const NOP_WORD: u32 = 0xbf80_0000;

/// The encoding of `s_code_end`.
const CODE_END_WORD: u32 = 0xbf9f_0000;

const CDNA: Dispatch = Dispatch {
    vgpr_blocks: [8, 8],
    counts_sgprs: true,
    accum_offset: true,
    ieee_mode: true,
    wave_modes: false,
    shared_vgprs: false,
    prefetch_bits: 0,
    named_barriers: false,
    kernarg_preload: true,
    preload_prologue: true,
    user_sgprs: 16,
    packed_workitem_ids: true,
    architected_workgroup_ids: false,
    clusters: false,
    padding: Padding { word: NOP_WORD, line_bytes: 64, lines: 16 },
};

const RDNA2: Dispatch = Dispatch {
    vgpr_blocks: [8, 4],
    counts_sgprs: false,
    accum_offset: false,
    wave_modes: true,
    shared_vgprs: true,
    kernarg_preload: false,
    preload_prologue: false,
    packed_workitem_ids: false,
    padding: Padding { word: CODE_END_WORD, line_bytes: 64, lines: 3 },
    ..CDNA
};

const RDNA3: Dispatch = Dispatch {
    prefetch_bits: 6,
    packed_workitem_ids: true,
    padding: Padding { line_bytes: 128, ..RDNA2.padding },
    ..RDNA2
};

const RDNA4: Dispatch =
    Dispatch { ieee_mode: false, shared_vgprs: false, prefetch_bits: 8, architected_workgroup_ids: true, ..RDNA3 };

const CDNA5: Dispatch = Dispatch {
    vgpr_blocks: [16, 8],
    named_barriers: true,
    kernarg_preload: true,
    user_sgprs: 32,
    clusters: true,
    ..RDNA4
};

impl Subtarget {
    /// How it starts a kernel.
    pub const fn dispatch(&self) -> &'static Dispatch {
        use InstructionSet::*;
        match self.instructions {
            Gfx90a | Gfx942 | Gfx950 | Gfx9_4Generic => &CDNA,
            Gfx1030 => &RDNA2,
            Gfx1100 | Gfx1150 => &RDNA3,
            Gfx1200 => &RDNA4,
            Gfx1250 => &CDNA5,
        }
    }
}
