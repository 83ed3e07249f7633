//! A function's frame, and the registers that the back end keeps for itself.
//!
//! From its start, a frame holds the private arrays, then the spills, then the registers that a called function saves.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Bank, Operand, PhysReg, StackSlot};
use gpu_regalloc::{Files, Reg};
use gpu_targets::{FileId, Target};

use crate::allocation::Frame;
use crate::calls::frame_size;
use crate::code::EditCode;
use crate::convention::{Convention, RETURN_ADDRESS, SCALAR_PARAMETERS, STACK_ALIGNMENT, STACK_POINTER};
use crate::registers::physical;
use crate::routine::{Interface, Routine};
use crate::scratch::{DESCRIPTOR, Scratch};

/// Where things lie in a function's frame, and how to get there. Offsets and sizes are in bytes for each lane.
#[derive(Clone, Debug)]
pub struct FrameLayout {
    pub(super) scratch: Scratch,
    /// The SGPR that holds an offset which no immediate reaches.
    pub far_offset: PhysReg,
    /// The SGPRs that hold EXEC while code runs with other lanes on.
    pub spare_mask: PhysReg,
    /// The offset of each stack object, by its [`StackSlot`].
    pub objects: Vec<u32>,
    /// The size of the frame so far.
    pub bytes: u32,
}

impl FrameLayout {
    /// The frame of a kernel or of a called function, with `private_bytes` at its start and no stack object yet. It
    /// reserves in `files` the registers that it needs, and gives a called function the calling convention.
    pub fn new(files: &mut Files<'_>, is_callable: bool, makes_calls: bool, private_bytes: u32) -> Self {
        let scratch = Scratch::new(files.target, is_callable);
        let mask_len = (files.target.wave_size / 32) as u8;
        // Beside calls they lie above the parameters, where nothing need be saved. Otherwise they lie out of the way.
        let end =
            if is_callable || makes_calls { SCALAR_PARAMETERS.end + 3 } else { files.budget[FileId::SGPR.index()] };
        let first = end.saturating_sub(3) & !1;
        let (spare_mask, far_offset) =
            (PhysReg::new(Bank::Sgpr, first, mask_len), PhysReg::new(Bank::Sgpr, first + 2, 1));
        let reserved = [
            (spare_mask, true),
            (far_offset, true),
            (DESCRIPTOR, scratch.has_descriptor()),
            (physical(STACK_POINTER, 1), is_callable || makes_calls),
            (physical(RETURN_ADDRESS, 2), is_callable),
        ];
        for (register, _) in reserved.into_iter().filter(|&(_, is_needed)| is_needed) {
            files.reserved.extend((0..register.count.into()).map(|n| Reg::new(FileId::SGPR, register.first + n)));
        }
        if is_callable {
            (files.callable, files.callee_saved) = (true, Convention::Compute.preserved(true));
        }
        files.scratch_bytes = files.scratch_bytes.saturating_sub(private_bytes);
        Self { scratch, far_offset, spare_mask, objects: Vec::new(), bytes: private_bytes }
    }

    /// What the allocator must know of a function with this frame. `files` are those that [`new`](Self::new) was given,
    /// and `argument_sgprs` is the number of SGPRs, from s0 on, that hold something at the entry.
    pub fn for_allocator<'t>(&self, files: Files<'t>, argument_sgprs: u16) -> Frame<'t> {
        let spare_mask = Some(Reg::new(FileId::SGPR, self.spare_mask.first));
        // One more for the wave's offset in scratch memory, which is enabled only once it is known to be needed.
        Frame {
            spare_mask,
            argument_sgprs: argument_sgprs + u16::from(self.scratch.base.is_none()),
            ..Frame::new(files)
        }
    }

    /// Adds a stack object of `bytes`, such as the area for spills.
    pub fn add_object(&mut self, bytes: u32) -> StackSlot {
        let offset = self.grow(bytes);
        self.objects.push(offset);
        StackSlot::from_u32(self.objects.len() as u32 - 1)
    }

    /// Sets aside `bytes` at the end of the frame, and returns their offset.
    pub fn grow(&mut self, bytes: u32) -> u32 {
        self.bytes += bytes;
        self.bytes - bytes
    }

    /// Ends the frame of `code`, which makes calls, where a callee's may start, and puts its size in the place of each
    /// [`frame_size`].
    pub fn close_for_calls(&mut self, code: &mut impl EditCode) {
        self.bytes = self.bytes.next_multiple_of(STACK_ALIGNMENT);
        for inst in (0..code.num_insts()).map(Inst::new) {
            if let Some(index) = code.operands(inst).iter().position(|operand| *operand == frame_size()) {
                code.operands_mut(inst)[index] = Operand::immediate((self.bytes * self.scratch.scale).cast_signed());
            }
        }
    }
}

/// The registers that the allocator may give to the values of `routine`, and the routine's frame.
pub(super) fn plan<'t>(routine: &Routine, target: &'t Target) -> (Frame<'t>, FrameLayout) {
    // An instruction that needs no AGPR can then have all 256 VGPRs, and the AGPRs take what is left of the budget.
    let launch = gpu_targets::Launch { agprs: routine.launch.agprs.or(Some((0, u16::MAX))), ..routine.launch };
    let mut files = Files::new(target, &launch);
    let layout = FrameLayout::new(&mut files, routine.is_callable(), routine.callees.is_some(), routine.private_bytes);
    let argument_sgprs = match &routine.interface {
        Interface::Kernel { descriptor, .. } => descriptor.initialised_registers(target).0,
        Interface::Function(_) => SCALAR_PARAMETERS.end,
    };
    (layout.for_allocator(files, argument_sgprs), layout)
}
