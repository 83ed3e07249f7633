//! Which registers the hardware gives a kernel.

use gpu_isa::Bank;
use gpu_targets::{FileId, Target};

use super::fields::Descriptor;

/// A descriptor counts SGPRs in eights, but the hardware allocates them in sixteens (CDNA3's manual, 3.6.2).
const ALLOCATED_SGPRS: u16 = 16;

/// How many registers of one file a kernel may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grant {
    /// One more than the highest register.
    pub registers: u16,
    /// The directive that sets this limit, such as `.amdhsa_next_free_vgpr`.
    pub directive: &'static str,
}

impl Descriptor {
    /// The descriptor as the hardware reads it, with each count of registers rounded up to whole blocks. Nothing if it
    /// cannot be written for `target`.
    pub fn rounded(&self, target: &Target) -> Option<Self> {
        Self::from_bytes(target, &self.to_bytes(target).ok()?).ok()
    }

    /// What a [rounded](Self::rounded) descriptor grants of `bank`, if that is a file of numbered registers. The AGPRs
    /// lie above the VGPRs, so a kernel that `has_agprs` must keep its VGPRs below them.
    pub fn grant(&self, target: &Target, bank: Bank, has_agprs: bool) -> Option<Grant> {
        let vgprs = self.next_free_vgpr + 8 * u16::from(self.shared_vgpr_count);
        let (registers, directive) = match bank {
            Bank::Sgpr => {
                let total = self.total_sgprs(target.amd()?);
                let numbered = self.next_free_sgpr + (total.next_multiple_of(ALLOCATED_SGPRS) - total);
                (numbered.min(target.registers.counts()[FileId::SGPR.index()]), ".amdhsa_next_free_sgpr")
            }
            Bank::Vgpr if has_agprs && self.accum_offset < vgprs => (self.accum_offset, ".amdhsa_accum_offset"),
            Bank::Vgpr => (vgprs, ".amdhsa_next_free_vgpr"),
            Bank::Agpr => (vgprs.saturating_sub(self.accum_offset), ".amdhsa_next_free_vgpr"),
            _ => return None,
        };
        Some(Grant { registers, directive })
    }
}
