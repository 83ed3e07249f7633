//! What the instruction table says about the opcodes of one function.

use gpu_amdgpu::allocation::Unsupported;
use gpu_flow::{EntityRef, Inst};
use gpu_formats::mir;
use gpu_isa::{Description, Isa};

/// The description of each of a function's own opcode numbers.
pub(super) struct Opcodes(Vec<Option<Description>>);

impl Opcodes {
    pub fn of(mir: &mir::Function<'_>, isa: Isa) -> Self {
        Self(mir.opcode_names().map(|name| isa.find(name)).collect())
    }

    pub fn describe(&self, mir: &mir::Function<'_>, inst: Inst) -> Result<Description, Unsupported> {
        let opcode = mir.opcode(inst);
        self.0[opcode.index()]
            .ok_or_else(|| Unsupported::at(inst, format!("`{}` is not known", mir.opcode_name(opcode))))
    }
}
