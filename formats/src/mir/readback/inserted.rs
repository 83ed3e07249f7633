//! What an instruction that allocation added does, as edits.

use super::constants::WithConstants;
use super::frame::{Frame, run};
use crate::mir::regalloc::Facts;
use crate::mir::{Bank, Function, MemoryFlags, Operand, OperandKind, PhysReg, Pointer};
use gpu_amdgpu::Code;
use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Description, Flags, Kind, Opcode, op};
use gpu_regalloc::Files;
use gpu_regalloc::files::Run;
use gpu_regalloc::output::{Edit, Slot};
use gpu_targets::Lanes;

fn named(operand: &Operand) -> Option<Run> {
    if let OperandKind::Physical(register) = operand.kind { run(register) } else { None }
}

fn written(operand: &Operand) -> Option<Run> {
    named(operand).filter(|_| operand.is_def() && !operand.is_implicit())
}

fn read(operand: &Operand) -> Option<Run> {
    named(operand).filter(|_| !operand.is_def() && !operand.is_implicit() && !operand.is_undef())
}

/// Whether `rest` only says that the instruction reads the mask or the like.
fn only_marks(rest: &[Operand]) -> bool {
    rest.iter().all(|mark| mark.is_implicit() && !mark.is_def() && !Facts::is_shown(mark))
}

pub(super) struct Inserted<'r, 'old, 'new> {
    pub after: &'r Function<'new>,
    pub function: &'r WithConstants<'r, 'old>,
    pub files: &'r Files<'r>,
    pub frame: &'r Frame,
}

impl Inserted<'_, '_, '_> {
    /// The spill to a lane of a host, or the reload from one, that `inst` is.
    pub fn lane_transfer(&self, inst: Inst) -> Option<Edit> {
        let slot = |host: Option<Run>, lane: &Operand| {
            let OperandKind::Immediate(lane) = lane.kind else { return None };
            let host = host.filter(|host| host.len == 1 && self.frame.hosts.contains(&host.first))?.first;
            Some(Slot::Hosted { host, position: lane.try_into().ok()? })
        };
        match (Code::opcode(self.after, inst)?, self.after.operands(inst)) {
            (op::V_WRITELANE_B32, [host, from, lane, old]) if written(host) == read(old) => {
                Some(Edit::Store { to: slot(written(host), lane)?, from: read(from)? })
            }
            (op::V_READLANE_B32, [to, host, lane]) => {
                Some(Edit::Load { to: written(to)?, from: slot(read(host), lane)? })
            }
            _ => None,
        }
    }

    /// If `first` opens a stretch of edits that run with all lanes on: the registers that keep the mask meanwhile, and
    /// the instruction before `end` that puts it back.
    ///
    /// ```text
    /// $sgpr4 = S_MOV_B32 $exec_lo
    /// $exec_lo = S_MOV_B32 -1
    /// ...
    /// $exec_lo = S_MOV_B32 $sgpr4
    /// ```
    pub fn whole_wave_stretch(&self, first: Inst, end: Inst) -> Option<(Run, Inst)> {
        let count = (self.files.target.wave_size / 32) as u8;
        let exec = OperandKind::Physical(PhysReg { count, ..PhysReg::EXEC });
        let mask_move = |inst: Inst| match self.after.operands(inst) {
            [to, from] if to.is_def() && !from.is_undef() && !self.after.instruction(inst).in_bundle() => {
                (Code::opcode(self.after, inst)? == [op::S_MOV_B32, op::S_MOV_B64][usize::from(count - 1)])
                    .then_some((to, from))
            }
            _ => None,
        };
        let (saved, _) = mask_move(first).filter(|(_, from)| from.kind == exec)?;
        let saved = written(saved).filter(|run| run.len == count.into())?;
        let mut rest = (first.index() + 1..end.index()).map(Inst::new);
        mask_move(rest.next()?).filter(|(to, from)| (to.kind, from.kind) == (exec, OperandKind::Immediate(-1)))?;
        let is_vector = |run: Run| {
            self.files.target.registers.group_of(run.first.file).is_some_and(|group| group.lanes == Lanes::Private)
        };
        let is_vector_edit = |&inst: &Inst| {
            self.after.operands(inst).first().and_then(named).is_some_and(is_vector)
                && self.edits(inst, &mut Vec::new()).is_some()
        };
        let last = rest.find(|inst| !is_vector_edit(inst))?;
        mask_move(last).filter(|(to, from)| to.kind == exec && read(from) == Some(saved))?;
        let is_spare = self.function.view.facts().spare_mask() == saved;
        let is_free = !is_vector(saved) && saved.iter().all(|reg| self.files.is_allocatable(reg));
        (is_spare || is_free).then_some((saved, last))
    }

    /// Appends what `inst` does to `edits`, if allocation may add such an instruction.
    pub fn edits(&self, inst: Inst, edits: &mut Vec<Edit>) -> Option<()> {
        let description = self.after.describe(inst, self.files.target)?;
        match (description.opcode(), self.after.operands(inst)) {
            _ if self.after.instruction(inst).in_bundle() => return None,
            (op::KILL, operands) if !operands.iter().any(Operand::is_def) => {}
            (op::IMPLICIT_DEF, [to]) => edits.push(Edit::Undefined(written(to)?)),
            (op::V_SWAP_B32, [a, b, from_b, from_a, rest @ ..]) => {
                let (a, b) = (written(a)?, written(b)?);
                let is_swap =
                    (Some(a), Some(b), a.len, b.len) == (read(from_a), read(from_b), 1, 1) && only_marks(rest);
                edits.push(is_swap.then_some(Edit::Swap(a.first, b.first))?);
            }
            _ if description.has(Flags::SPILL) => self.spill(inst, description, edits)?,
            (_, [to, from, rest @ ..]) if only_marks(rest) => match (written(to)?, read(from)) {
                (to, Some(from)) => self.copy(description.opcode(), to, from, edits)?,
                (to, None) => edits.push(Edit::Recompute { to, inst: self.function.repeated(self.after, inst, to)? }),
            },
            _ => return None,
        }
        Some(())
    }

    fn copy(&self, opcode: Opcode, to: Run, from: Run, edits: &mut Vec<Edit>) -> Option<()> {
        use Bank::{Agpr, Sgpr, Vcc, Vgpr};
        let [to_bank, from_bank] = [to, from].map(|run| crate::mir::regalloc::physical(run.first, 1).bank);
        let is_move = matches!(
            (opcode, to_bank, from_bank, to.len),
            (op::COPY, ..)
                | (op::S_MOV_B32, Sgpr | Vcc, _, 1)
                | (op::S_MOV_B64, Sgpr | Vcc, _, 2)
                | (op::V_MOV_B32_e32 | op::V_MOV_B32_e64, Vgpr, Vgpr, 1)
                | (op::V_ACCVGPR_WRITE_B32_e64, Agpr, Vgpr, 1)
                | (op::V_ACCVGPR_READ_B32_e64, Vgpr, Agpr, 1)
                | (op::V_ACCVGPR_MOV_B32, Agpr, Agpr, 1)
        );
        let group = |run: Run| self.files.target.registers.group_index(run.first.file);
        (is_move && to.len == from.len && group(to) == group(from)).then_some(())?;
        // A register at a time, in the order in which none is overwritten before it is read.
        let offsets =
            (0..to.len).filter(|_| to != from).map(|n| if to.first > from.first { to.len - 1 - n } else { n });
        edits.extend(
            offsets.map(|n| Edit::Move { to: to.first.plus(n), from: Run { first: from.first.plus(n), len: 1 } }),
        );
        Some(())
    }

    fn spill(&self, inst: Inst, description: Description, edits: &mut Vec<Edit>) -> Option<()> {
        let [registers, object, base, offset, rest @ ..] = self.after.operands(inst) else { return None };
        let (run, access) = if description.has(Flags::MAY_STORE) {
            (read(registers)?, MemoryFlags::STORE)
        } else {
            (written(registers)?, MemoryFlags::LOAD)
        };
        let (class, bank) = (description.operands().first()?.class, registers.as_physical()?.bank);
        // The spills of whole-wave values, which ignore the mask, are foreign.
        let suits = description.kind() != Kind::Foreign
            && matches!(bank, Bank::Vgpr | Bank::Agpr)
            && class.banks.contains(bank)
            && u16::from(class.halves) == 2 * run.len;
        let (OperandKind::Stack(object), OperandKind::Immediate(offset)) = (object.kind, offset.kind) else {
            return None;
        };
        // LLVM orders spills by their memory operand, so that must tell the truth too.
        let [memory] = self.after.memory_operands(inst) else { return None };
        let is_described = (memory.pointer, memory.offset, memory.bytes)
            == (Pointer::Stack(object), offset, Some(4 * u32::from(run.len)));
        let is_based = self.frame.stack_pointer.map(OperandKind::Physical) == Some(base.kind);
        let is_well_formed = suits && offset % 4 == 0 && only_marks(rest);
        (is_well_formed && is_based && is_described && memory.flags.contains(access)).then_some(())?;
        let area = self.frame.slots.get(&object)?;
        let first = area.start.checked_add(u32::try_from(offset / 4).ok()?)?;
        (first.checked_add(run.len.into())? <= area.end).then_some(())?;
        // The widest transfers go in parts; the first keeps the alignment that the whole needs.
        edits.extend((0..run.len).step_by(4).map(|n| {
            let (part, slot) =
                (Run { first: run.first.plus(n), len: (run.len - n).min(4) }, Slot::Scratch(first + u32::from(n)));
            if access == MemoryFlags::STORE {
                Edit::Store { to: slot, from: part }
            } else {
                Edit::Load { to: part, from: slot }
            }
        }));
        Some(())
    }
}
