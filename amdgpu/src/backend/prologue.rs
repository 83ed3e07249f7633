//! The code at a function's entry and at its returns: setting up scratch memory, and saving registers.

use gpu_flow::{Block, EntityRef, Inst};
use gpu_isa::{Bank, Flags, Isa, Operand, PhysReg, op};
use gpu_regalloc::output::Edit;
use gpu_regalloc::{Allocation, Reg, RegSet};
use gpu_targets::{FileId, Target};

use super::cursor::{Cursor, describe};
use super::frame::FrameLayout;
use crate::code::{Code, EditCode};
use crate::convention::{Convention, STACK_POINTER};
use crate::object::{Descriptor, Input, InputLocation, Usage};
use crate::registers::{physical, run};
use crate::scratch::{DESCRIPTOR, Direction, FLAT_SCRATCH_FIELDS};

/// Gives a kernel its first instructions, if it has a frame or makes calls, and enables in `descriptor` the input that
/// they read. `callees` is the most that any function which it calls uses. The frame must have its final size.
///
/// Where the hardware does not set up scratch memory, flat accesses reach it only if [`Input::FlatScratchInit`] is enabled.
pub fn set_up_scratch(
    code: &mut impl EditCode,
    target: &Target,
    frame: &FrameLayout,
    descriptor: &mut Descriptor,
    callees: Option<&Usage>,
) {
    let (Some(isa), callee_bytes) = (Isa::of(target), callees.map(|usage| usage.scratch_bytes)) else { return };
    let mut cursor = Cursor { code: &mut *code, isa, block: Block::ENTRY, before: Inst::new(0) };
    if frame.scratch.has_descriptor() && frame.bytes + callee_bytes.unwrap_or(0) > 0 {
        descriptor.enable(target, Input::PrivateSegmentWaveOffset);
        let sgprs = |input| match descriptor.location(target, input)? {
            InputLocation::Sgprs { first, count } => Some(PhysReg::new(Bank::Sgpr, first.into(), count)),
            _ => None,
        };
        if let Some(offset) = sgprs(Input::PrivateSegmentWaveOffset) {
            cursor.add_to_address(DESCRIPTOR, DESCRIPTOR, offset);
            sgprs(Input::FlatScratchInit).into_iter().for_each(|base| cursor.set_flat_scratch(target, base, offset));
        }
    }
    if callee_bytes.is_some() {
        let top = Operand::immediate((frame.bytes * frame.scratch.scale).cast_signed());
        cursor.add(op::S_MOV_B32, &[Operand::write(physical(STACK_POINTER, 1)), top]);
    }
    code.commit();
}

impl<C: EditCode> Cursor<'_, C> {
    /// Sets the first two registers of `to` to the sum of those of `base` and the one of `offset`.
    fn add_to_address(&mut self, to: PhysReg, base: PhysReg, offset: PhysReg) {
        for (opcode, n, addend) in
            [(op::S_ADD_U32, 0, Operand::read(offset)), (op::S_ADDC_U32, 1, Operand::immediate(0))]
        {
            let [to, base] = [to, base].map(|pair| PhysReg::new(pair.bank, pair.first + n, 1));
            self.add(opcode, &[Operand::write(to), Operand::read(base), addend]);
        }
    }

    /// Tells flat accesses where the wavefront's scratch memory starts. RDNA keeps that in two hardware registers.
    fn set_flat_scratch(&mut self, target: &Target, base: PhysReg, offset: PhysReg) {
        if target.amd().is_some_and(|amd| amd.features.variable_unnumbered_sgprs) {
            return self.add_to_address(PhysReg::new(Bank::FlatScratch, 0, 2), base, offset);
        }
        self.add_to_address(base, base, offset);
        for (half, field) in (base.first..).zip(FLAT_SCRATCH_FIELDS) {
            self.add(op::S_SETREG_B32, &[Operand::read(PhysReg::new(Bank::Sgpr, half, 1)), Operand::immediate(field)]);
        }
    }
}

/// Makes a called function save at its entry, and restore before each return, what its caller may rely on. `allocation`
/// has been applied to `code`. The saved registers get room at the end of `frame`.
pub fn save_registers(code: &mut impl EditCode, isa: Isa, allocation: &Allocation, frame: &mut FrameLayout) {
    Saves::plan(code, isa, allocation, frame).insert(code, isa, frame);
    code.commit();
}

/// What a called function must give back as it found it, and where in the frame each register is kept meanwhile.
#[derive(Clone, Debug, Default)]
struct Saves {
    /// Callee-saved vector registers. All of their lanes are saved.
    all_lanes: Vec<(PhysReg, u32)>,
    /// Other vector registers that the function writes in lanes that are off, where its caller may have values. Only
    /// those lanes are saved, since the others may carry a result.
    inactive_lanes: Vec<(PhysReg, u32)>,
    /// Callee-saved SGPRs. Each 32 of them are kept in the lanes of one slot.
    scalars: Vec<PhysReg>,
    /// The offset of the slot for the VGPR that carries them. Their own slots follow it.
    carrier_slot: u32,
}

/// The VGPR through which SGPRs get to the frame and back. It is saved meanwhile, so any would do.
const CARRIER: PhysReg = PhysReg::new(Bank::Vgpr, 0, 1);
const SCALARS_IN_A_SLOT: usize = 32;

impl Saves {
    /// What `function`, to which `allocation` has been applied, must save. It gets room at the end of `frame`.
    fn plan(function: &impl Code, isa: Isa, allocation: &Allocation, frame: &mut FrameLayout) -> Self {
        let (mut written, mut unmasked) = (RegSet::default(), RegSet::default());
        let has = |inst, flags| describe(function, isa, inst).is_some_and(|found| found.has(flags));
        for inst in (0..function.num_insts()).map(Inst::new).filter(|&inst| !has(inst, Flags::META)) {
            let results = function.operands(inst).iter().filter(|operand| operand.is_def());
            let regs = || results.clone().filter_map(Operand::as_physical).filter_map(run).flat_map(|run| run.iter());
            written.extend(regs());
            if has(inst, Flags::WRITES_INACTIVE_LANES) {
                unmasked.extend(regs());
            }
        }
        unmasked
            .extend(allocation.hosts.iter().copied().chain(allocation.whole_wave.iter().flat_map(|run| run.iter())));
        for &index in &allocation.whole_wave_edits {
            match allocation.edits[index].1 {
                Edit::Move { to, from } => unmasked.extend((0..from.len).map(|n| to.plus(n))),
                Edit::Swap(a, b) => unmasked.extend([a, b]),
                Edit::Load { to, .. } | Edit::Recompute { to, .. } => unmasked.extend(to.iter()),
                Edit::Store { .. } | Edit::Undefined(_) => {}
            }
        }
        let (preserved, mut saves) = (Convention::Compute.preserved(true), Self::default());
        for reg in written.iter() {
            let is_vector = matches!(reg, Reg { file: FileId::VGPR | FileId::AGPR, .. });
            match (is_vector, preserved.contains(reg)) {
                (false, true) => saves.scalars.push(physical(reg, 1)),
                (true, true) => saves.all_lanes.push((physical(reg, 1), frame.grow(4))),
                (true, false) if unmasked.contains(reg) => saves.inactive_lanes.push((physical(reg, 1), frame.grow(4))),
                _ => {}
            }
        }
        if !saves.scalars.is_empty() {
            saves.carrier_slot = frame.grow(4 + 4 * saves.scalars.len().div_ceil(SCALARS_IN_A_SLOT) as u32);
        }
        saves
    }

    /// Queues the saves at the entry of `function`, and the restores before each of its returns.
    fn insert(&self, function: &mut impl EditCode, isa: Isa, frame: &FrameLayout) {
        self.transfer(
            Cursor { code: function, isa, block: Block::ENTRY, before: Inst::new(0) },
            frame,
            Direction::Store,
        );
        for block in function.blocks() {
            let is_return = |&inst: &Inst| describe(function, isa, inst).is_some_and(|found| found.has(Flags::RETURN));
            if let Some(before) = function.block_insts(block).iter().rfind(is_return) {
                self.transfer(Cursor { code: function, isa, block, before }, frame, Direction::Load);
            }
        }
    }

    fn transfer(&self, mut cursor: Cursor<'_, impl EditCode>, frame: &FrameLayout, direction: Direction) {
        if self.all_lanes.is_empty() && self.inactive_lanes.is_empty() && self.scalars.is_empty() {
            return;
        }
        let (saved, all) = (frame.spare_mask, Operand::immediate(-1));
        let exec = Operand::write(PhysReg { count: saved.count, ..PhysReg::EXEC });
        let mask_move = cursor.by_wave([op::S_MOV_B32, op::S_MOV_B64]);
        cursor.add(cursor.by_wave([op::S_XOR_SAVEEXEC_B32, op::S_XOR_SAVEEXEC_B64]), &[Operand::write(saved), all]);
        self.inactive_lanes
            .iter()
            .for_each(|&(register, offset)| cursor.access_frame(frame, direction, register, offset));
        cursor.add(mask_move, &[exec, all]);
        self.all_lanes.iter().for_each(|&(register, offset)| cursor.access_frame(frame, direction, register, offset));
        if !self.scalars.is_empty() {
            cursor.access_frame(frame, Direction::Store, CARRIER, self.carrier_slot);
            for (scalars, slot) in self.scalars.chunks(SCALARS_IN_A_SLOT).zip(1..) {
                transfer_scalars(&mut cursor, frame, direction, scalars, self.carrier_slot + 4 * slot);
            }
            cursor.access_frame(frame, Direction::Load, CARRIER, self.carrier_slot);
        }
        cursor.add(mask_move, &[exec, Operand::read(saved)]);
    }
}

fn transfer_scalars(
    cursor: &mut Cursor<'_, impl EditCode>,
    frame: &FrameLayout,
    direction: Direction,
    scalars: &[PhysReg],
    offset: u32,
) {
    let lanes = scalars.iter().copied().zip((0..).map(Operand::immediate));
    if direction == Direction::Store {
        for (scalar, lane) in lanes {
            cursor.add(
                op::V_WRITELANE_B32,
                &[Operand::write(CARRIER), Operand::read(scalar), lane, Operand::read(CARRIER)],
            );
        }
        cursor.access_frame(frame, direction, CARRIER, offset);
    } else {
        cursor.access_frame(frame, direction, CARRIER, offset);
        lanes.for_each(|(scalar, lane)| {
            cursor.add(op::V_READLANE_B32, &[Operand::write(scalar), Operand::read(CARRIER), lane])
        });
    }
}
