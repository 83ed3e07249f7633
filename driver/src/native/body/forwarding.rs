//! Removes the copies that SSA form makes needless, and counts the reads of the values that are left.
//!
//! A copy within one register file only gives a second name to some registers, so its readers can read the source. The
//! allocator's coalescer would find most of these, but the scheduler runs before it and should see the real demand.

use gpu_amdgpu::allocation::Unsupported;
use gpu_flow::{Block, ControlFlow, Graph, Inst};
use gpu_formats::mir;
use gpu_isa::{Bank, Isa, Kind, Operand, OperandKind, VirtReg, op};

use super::opcodes::describe;
use super::tuples::members;
use super::values::{Slice, Values, phis, virtual_register};
use super::waterfall::Carried;

impl Values {
    /// Finds the roots of `mir`, and where they are read.
    pub fn read(mir: &mir::Function<'_>, graph: &Graph, isa: Isa) -> Result<Self, Unsupported> {
        let mut values = Self::unread(mir);
        let passed = || mir.blocks().flat_map(|block| phis(mir, block)).flat_map(|phi| &mir.operands(phi)[1..]);
        for register in passed().filter_map(virtual_register) {
            values[register].is_passed = true;
        }
        // In this order each definition comes before its readers, except for those that are `PHI`s.
        for &block in graph.reverse_postorder() {
            for inst in mir.block_insts(block).iter() {
                values.read_instruction(mir, block, inst, isa)?;
            }
        }
        for slice in passed().filter_map(|operand| values.source_of(operand)).collect::<Vec<_>>() {
            values.note_read(slice, None);
            values[slice.value].is_passed = true;
        }
        Ok(values)
    }

    fn read_instruction(
        &mut self,
        mir: &mir::Function<'_>,
        block: Block,
        inst: Inst,
        isa: Isa,
    ) -> Result<(), Unsupported> {
        let (description, operands) = (describe(mir, isa, inst)?, mir.operands(inst));
        if description.kind() == Kind::Debug {
            return Ok(());
        }
        if let Some(register) = operands.iter().filter_map(virtual_register).find(|&it| self[it].info.is_none()) {
            let name = mir.virtual_register_name(register);
            return Err(Unsupported::at(inst, format!("the register class of {name} is not understood")));
        }
        match (description.opcode(), operands.first().and_then(virtual_register)) {
            (op::PHI, Some(own)) if let Some(carried) = Carried::by(mir, inst) => {
                let is_forwarded = match carried {
                    Carried::Unchanged(source) => self.forward_copy(own, &[operands[0], source]),
                    Carried::ChangedInPlace { initial, result, .. } => {
                        self.source_of(&initial).into_iter().for_each(|slice| self.note_read(slice, None));
                        self.forward(own, self.whole(result))
                    }
                };
                if !is_forwarded {
                    return Err(Unsupported::at(inst, "its value is of another class"));
                }
            }
            (op::PHI, Some(result)) => (self[result].block, self[result].is_parameter) = (block, true),
            (op::IMPLICIT_DEF | op::INIT_UNDEF, Some(result)) => self[result].is_undefined = true,
            (op::V_MOV_B32_e32 | op::S_MOV_B32 | op::AV_MOV_B32_IMM_PSEUDO, Some(result))
                if let Some(OperandKind::Immediate(bits)) = operands.get(1).map(|source| source.kind) =>
            {
                (self[result].block, self[result].constant) = (block, Some(bits));
            }
            (op::COPY, Some(result)) if self.forward_copy(result, operands) => {}
            (op::REG_SEQUENCE, Some(result)) if self.forward_tuple(mir, inst, result)? => {}
            _ => {
                for operand in operands {
                    match virtual_register(operand) {
                        Some(register) if operand.is_def() => self[register].block = block,
                        _ => self.source_of(operand).into_iter().for_each(|slice| self.note_read(slice, Some(block))),
                    }
                }
            }
        }
        Ok(())
    }

    fn forward_copy(&mut self, result: VirtReg, operands: &[Operand]) -> bool {
        let [Operand { kind: OperandKind::Virtual(_, None), .. }, source, ..] = operands else { return false };
        if let Some(register) = source.as_physical() {
            // The trap handler's registers hold the workgroup's id for as long as the wavefront runs.
            self[result].constant_register = Some(register).filter(|it| it.bank == Bank::Ttmp && it.count == 1);
            return false;
        }
        match self.source_of(source) {
            Some(slice) => self.forward(result, slice),
            None => {
                self[result].is_undefined = true;
                true
            }
        }
    }

    /// Many a `REG_SEQUENCE` only puts together again what was taken out of one tuple.
    fn forward_tuple(&mut self, mir: &mir::Function<'_>, inst: Inst, result: VirtReg) -> Result<bool, Unsupported> {
        Ok(match members(mir, inst, self)?[..] {
            [] => {
                self[result].is_undefined = true;
                true
            }
            [only] => only.from.halves == only.to.halves && self.forward(result, only.from),
            _ => false,
        })
    }

    fn forward(&mut self, result: VirtReg, source: Slice) -> bool {
        // An edge carries whole registers, or a whole value of 16 bits.
        let can_be_passed = source.has_whole_registers() || source == self.whole(source.value);
        let is_forwarded = (can_be_passed || !self[result].is_passed) && self.admit(source, result);
        if is_forwarded {
            self[result].source = source;
        }
        is_forwarded
    }

    /// Records a read in `block`, or on an edge.
    fn note_read(&mut self, slice: Slice, block: Option<Block>) {
        let root = &mut self[slice.value];
        root.read_again |= root.read & slice.mask();
        root.read |= slice.mask();
        if block != Some(root.block) {
            root.escaping |= slice.mask();
        }
    }
}
