//! What the instruction table says about an instruction of the MIR.

use gpu_amdgpu::Code;
use gpu_amdgpu::allocation::Unsupported;
use gpu_flow::Inst;
use gpu_formats::mir;
use gpu_isa::{Description, Isa};

/// The description of `inst`. An opcode that `isa` lacks is refused.
#[inline]
pub(super) fn describe(mir: &mir::Function<'_>, isa: Isa, inst: Inst) -> Result<Description, Unsupported> {
    let found = Code::opcode(mir, inst).and_then(|opcode| isa.describe(opcode));
    found.ok_or_else(|| Unsupported::at(inst, format!("`{}` is not known", mir.opcode_name(mir.opcode(inst)))))
}
