//! The description of one GPU that the passes read.

use crate::registers::Registers;
use crate::subtarget::Subtarget;
use crate::waits::Dependencies;

/// Who makes a GPU. It decides which formats and outside tools apply, never what a pass does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// LLVM's MIR and AMD assembly.
    Amd,
    /// IGC's G4 IR and Xe assembly.
    Intel,
}

/// One GPU at one wavefront size.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The processor's name, as `-mcpu` spells it.
    pub name: &'static str,
    /// Who makes it.
    pub vendor: Vendor,
    /// Lanes in a wavefront; on Intel, in the widest thread.
    pub wave_size: u32,
    /// The lane counts that one instruction may have.
    pub simd_sizes: &'static [u32],
    /// How a program waits for its memory instructions.
    pub dependencies: Dependencies,
    /// Its register files.
    pub registers: Registers,
    /// How workgroups limit occupancy, where they do.
    pub workgroups: Option<Workgroups>,
}

impl Target {
    /// Which of AMD's instructions, features and settings it has. Nothing for another vendor's GPU, or for one
    /// that was described from scratch.
    pub fn amd(&self) -> Option<&Subtarget> {
        self.workgroups.as_ref().map(|workgroups| &workgroups.subtarget)
    }
}

/// AMD's compute unit: how workgroups share it, and what it can execute. Intel's targets have none of this here.
#[derive(Clone, Copy, Debug)]
pub struct Workgroups {
    /// The SIMDs over which one workgroup is spread.
    pub simds: u32,
    /// The local memory that their workgroups share.
    pub lds_bytes: u32,
    /// A workgroup's local memory is rounded up to a multiple of this many bytes.
    pub lds_granule: u32,
    /// The most workgroups of more than one wave that they hold.
    pub most: u32,
    /// Where a demand for waves lowers the scalar budget: pairs of waves and SGPRs, by rising waves.
    pub scalar_budgets: &'static [(u32, u16)],
    /// The SGPRs that a wave is charged beside its numbered ones: VCC, and on CDNA2 to CDNA4 also `flat_scratch` and
    /// `xnack_mask`.
    pub unnumbered_sgprs: u16,
    /// Its instructions, features and settings, as [`Target::amd`] gives them.
    pub subtarget: Subtarget,
}
