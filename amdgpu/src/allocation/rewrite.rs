//! Writes an allocation into AMD code.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Bank, Description, Half, Opcode, Operand, OperandFlags, OperandKind, PhysReg, StackSlot, SubReg, op};
use gpu_regalloc::files::Run;
use gpu_regalloc::function::{Freedom, Shape};
use gpu_regalloc::output::{Edit, Place, Point, Slot};
use gpu_regalloc::{Allocation, Reg, RegSet, Rewrite};
use gpu_targets::FileId;

use super::facts::Facts;
use super::operands::{Shown, Traits};
use crate::code::{Code, EditCode};
use crate::registers::{physical, run};

/// For VGPRs and then AGPRs, by width: the spill and the reload.
const SPILLS: [[[Opcode; 2]; 4]; 2] = [
    [
        [op::SI_SPILL_V32_SAVE, op::SI_SPILL_V32_RESTORE],
        [op::SI_SPILL_V64_SAVE, op::SI_SPILL_V64_RESTORE],
        [op::SI_SPILL_V96_SAVE, op::SI_SPILL_V96_RESTORE],
        [op::SI_SPILL_V128_SAVE, op::SI_SPILL_V128_RESTORE],
    ],
    [
        [op::SI_SPILL_A32_SAVE, op::SI_SPILL_A32_RESTORE],
        [op::SI_SPILL_A64_SAVE, op::SI_SPILL_A64_RESTORE],
        [op::SI_SPILL_A96_SAVE, op::SI_SPILL_A96_RESTORE],
        [op::SI_SPILL_A128_SAVE, op::SI_SPILL_A128_RESTORE],
    ],
];

impl Facts<'_> {
    /// Makes `code`, which these facts were read from, use the registers of `allocation`. The insertions and removals
    /// are queued, and wait for the caller's [`commit`](EditCode::commit).
    ///
    /// # Panics
    /// If the allocation has [scratch slots](Allocation::scratch_slots), and there is no `spill_area`: a stack object
    /// of four bytes for each.
    pub fn rewrite(&self, code: &mut impl EditCode, allocation: &Allocation, spill_area: Option<StackSlot>) {
        let whole_wave = (!allocation.whole_wave.is_empty())
            .then(|| allocation.whole_wave.iter().flat_map(|run| run.iter()).collect());
        let saved_mask = match allocation.whole_wave_edits[..] {
            [] => self.spare_mask(),
            _ => self.saved_mask(code, allocation),
        };
        allocation.apply(&mut Rewriter {
            code,
            facts: self,
            hosts: &allocation.hosts,
            may_hold_more: !allocation.whole_wave.is_empty() || self.has_restrictions(),
            whole_wave,
            spill_area,
            saved_mask,
        });
    }

    /// The opcode that does what `inst` does, with the operands that select its form in AGPRs.
    pub fn agpr_form(&self, inst: Inst) -> Option<Description> {
        let own = self.description(inst);
        match own.opcode() {
            op::V_MOV_B32_e32 | op::V_MOV_B32_e64 => self.isa.describe(op::V_ACCVGPR_WRITE_B32_e64),
            _ => own.in_other_file().filter(|other| other.operand_sets().agprs & 1 == 1),
        }
    }

    /// The SGPRs that hold the mask while edits run with all lanes on: the lowest that nothing else uses, or else those
    /// that are reserved for it. Those lie at the top of the budget, where they can cost occupancy or a save.
    fn saved_mask(&self, code: &impl Code, allocation: &Allocation) -> Run {
        let (files, spare) = (self.files(), self.spare_mask());
        let operands = (0..code.num_insts()).flat_map(|index| code.operands(Inst::new(index)));
        let named = operands.filter_map(Operand::as_physical).filter(|register| register.bank == Bank::Sgpr);
        let used = allocation.statistics.used[FileId::SGPR.index()].max(self.frame.argument_sgprs);
        let unused = named.map(|register| register.first + u16::from(register.count)).fold(used, u16::max);
        let starts = (unused.next_multiple_of(spare.len)..files.budget[FileId::SGPR.index()]).step_by(spare.len.into());
        let mut runs = starts.map(|index| Run { first: Reg::new(FileId::SGPR, index), ..spare });
        runs.find(|run| run.iter().all(|reg| files.is_allocatable(reg) && !files.callee_saved.contains(reg)))
            .unwrap_or(spare)
    }
}

/// The physical register that a virtual operand of `shape` is at `place`.
#[inline]
pub fn placed(shape: Shape, part: Option<SubReg>, place: Place) -> PhysReg {
    let half = |high: bool| PhysReg { half: Some(if high { Half::High } else { Half::Low }), ..physical(place.reg, 1) };
    match (part, shape) {
        (Some(part), _) if part.halves == 1 => half(part.first_half % 2 == 1),
        (Some(part), _) => physical(place.reg, part.halves / 2),
        (None, Shape::Registers { count, .. }) => physical(place.reg, count),
        (None, Shape::Piece { .. }) => half(place.byte != 0),
    }
}

/// Makes a virtual `operand` name `register`, which LLVM's later passes may change if it `is_renamable`.
#[inline(always)]
fn rename(operand: &mut Operand, register: PhysReg, is_renamable: bool) {
    operand.flags -= if operand.is_def() { OperandFlags::KILLED | OperandFlags::UNDEF } else { OperandFlags::KILLED };
    operand.flags.set(OperandFlags::RENAMABLE, is_renamable);
    operand.kind = OperandKind::Physical(register);
}

struct Rewriter<'r, C> {
    code: &'r mut C,
    facts: &'r Facts<'r>,
    /// The registers that hold spilled scalars. LLVM reserves them, and so must not rename them.
    hosts: &'r [Reg],
    /// The whole-wave registers, likewise.
    whole_wave: Option<RegSet>,
    /// Whether any registers but those of values that the code declares as pinned must keep their names.
    may_hold_more: bool,
    /// All spills share one stack object, at different offsets.
    spill_area: Option<StackSlot>,
    /// Where EXEC is kept while edits run with all lanes on.
    saved_mask: Run,
}

impl<C: EditCode> Rewrite for Rewriter<'_, C> {
    #[inline]
    fn assign(&mut self, inst: Inst, places: &[Place]) {
        // An instruction that has no virtual register is left as it is, which lets MIR keep its text.
        let shown = self.facts.operands(inst);
        if shown.iter().all(|shown| shown.value().is_none()) {
            return;
        }
        let is_usual = |shown: &Shown| !shown.traits.intersects(Traits::PHYSICAL | Traits::HALF | Traits::PINNED);
        let (operands, mut are_usual) = (self.code.operands_mut(inst), !self.may_hold_more);
        for (shown, place) in shown.iter().zip(places) {
            match operands.get_mut(usize::from(shown.index)) {
                Some(operand) if is_usual(shown) && !self.may_hold_more => {
                    rename(operand, physical(place.reg, shown.len), true)
                }
                _ => are_usual = false,
            }
        }
        if !are_usual {
            self.assign_others(inst, places);
        }
    }

    fn select_form(&mut self, inst: Inst, file: FileId) {
        if file == FileId::AGPR {
            self.code.set_opcode(inst, self.form(inst, file));
        }
    }

    fn insert(&mut self, point: Point, edit: Edit) {
        let hosts = self.hosts;
        let flags = |run: Run| if hosts.contains(&run.first) { OperandFlags::empty() } else { OperandFlags::RENAMABLE };
        let read = |run: Run| Operand::read(physical(run.first, run.len as u8)).with(flags(run));
        let write = |run: Run| read(run).with(OperandFlags::DEF);
        match edit {
            Edit::Move { to, from } => self.add(point, op::COPY, &[write(Run { first: to, ..from }), read(from)]),
            Edit::Swap(a, b) => {
                // Not renamable: each result is tied to the other's source.
                let [a, b] = [a, b].map(|reg| physical(reg, 1));
                self.add(
                    point,
                    op::V_SWAP_B32,
                    &[Operand::write(a), Operand::write(b), Operand::read(b), Operand::read(a)],
                );
            }
            Edit::Store { to: Slot::Scratch(offset), from } => self.spill(point, read(from), offset),
            Edit::Load { to, from: Slot::Scratch(offset) } => self.spill(point, write(to), offset),
            Edit::Store { to: Slot::Hosted { host, position }, from } => {
                let (host, lane) = (physical(host, 1), Operand::immediate(position.into()));
                self.add(point, op::V_WRITELANE_B32, &[Operand::write(host), read(from), lane, Operand::read(host)]);
            }
            Edit::Load { to, from: Slot::Hosted { host, position } } => {
                let lane = Operand::immediate(position.into());
                self.add(point, op::V_READLANE_B32, &[write(to), Operand::read(physical(host, 1)), lane]);
            }
            Edit::Recompute { to, inst } => {
                let (form, constant) = (self.form(inst, to.first.file), self.code.operands(inst)[1]);
                self.code.insert(point.block, point.before, form, &[write(to), constant]);
            }
            Edit::Undefined(run) => {
                run.iter().for_each(|first| self.add(point, op::IMPLICIT_DEF, &[write(Run { first, len: 1 })]));
            }
        }
    }

    /// EXEC is saved, set and put back with three plain moves, which leave SCC alone.
    fn insert_whole_wave(&mut self, point: Point, edits: &[Edit]) {
        let saved = physical(self.saved_mask.first, self.saved_mask.len as u8);
        let exec = PhysReg { count: saved.count, ..PhysReg::EXEC };
        let mask_move = if saved.count == 1 { op::S_MOV_B32 } else { op::S_MOV_B64 };
        self.add(point, mask_move, &[Operand::write(saved), Operand::read(exec)]);
        self.add(point, mask_move, &[Operand::write(exec), Operand::immediate(-1)]);
        for &edit in edits {
            let Edit::Move { to, from } = edit else {
                self.insert(point, edit);
                continue;
            };
            // A `COPY` will not do. LLVM deletes one whose result the active lanes overwrite, since it does not know
            // that the others still need it.
            for (to, from) in (Run { first: to, ..from }).iter().zip(from.iter()) {
                let [to, from] = [to, from].map(|reg| physical(reg, 1));
                self.add(
                    point,
                    crate::moves::vector_move(to.bank, from.bank),
                    &[Operand::write(to), Operand::read(from)],
                );
            }
        }
        self.add(point, mask_move, &[Operand::write(exec), Operand::read(saved)]);
    }

    fn remove(&mut self, inst: Inst) {
        self.code.remove(inst);
    }
}

impl<C: EditCode> Rewriter<'_, C> {
    /// Gives their `places` to the operands of `inst` that are still virtual: halves, and registers that are held.
    #[inline(never)]
    fn assign_others(&mut self, inst: Inst, places: &[Place]) {
        for (shown, &place) in self.facts.operands(inst).iter().zip(places) {
            let index = usize::from(shown.index);
            let Some(OperandKind::Virtual(register, part)) = self.code.operands(inst).get(index).map(|it| it.kind)
            else {
                continue;
            };
            let Some(info) = self.code.virtual_register(register) else { continue };
            let is_held = self.whole_wave.as_ref().is_some_and(|registers| registers.contains(place.reg))
                || matches!(self.facts.restriction(register).unwrap_or(info.freedom), Freedom::Pinned(_));
            rename(&mut self.code.operands_mut(inst)[index], placed(info.shape, part, place), !is_held);
        }
    }

    fn add(&mut self, point: Point, opcode: Opcode, operands: &[Operand]) {
        let description = self.facts.isa.describe(opcode).expect("every target has the instructions of an edit");
        self.code.insert(point.block, point.before, description, operands);
    }

    /// Spills or reloads `registers`, as they are read or written, at `offset` registers into the spill area.
    fn spill(&mut self, point: Point, registers: Operand, offset: u32) {
        let Run { first, len } = registers.as_physical().and_then(run).expect("an edit names allocated registers");
        let opcode =
            SPILLS[usize::from(first.file == FileId::AGPR)][usize::from(len - 1)][usize::from(registers.is_def())];
        let area = OperandKind::Stack(self.spill_area.expect("an allocation with scratch slots has a spill area"));
        let stack_pointer = Operand::read(physical(self.facts.frame.stack_pointer, 1));
        self.add(point, opcode, &[registers, Operand::new(area), stack_pointer, Operand::immediate(4 * offset as i32)]);
    }

    /// The opcode that does what `inst` did, with the operands that select its form in `file`.
    fn form(&self, inst: Inst, file: FileId) -> Description {
        self.facts.agpr_form(inst).filter(|_| file == FileId::AGPR).unwrap_or(self.facts.description(inst))
    }
}
