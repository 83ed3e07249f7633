//! Moves the soft waits of a fence down to the next instruction that they can matter to.
//!
//! The scheduler and the allocator may have put arithmetic and spills among them. Side by side, the wait pass can make one
//! instruction of them. And on gfx1250 a wait for `xcnt` must directly precede its atomic or volatile access, or a page
//! fault of a spill could have that replayed.

use gpu_flow::Inst;
use gpu_isa::{Description, Flags, Kind, Operand, Unit};
use gpu_targets::waits::Operation;
use smallvec::SmallVec;

use super::cursor::Cursor;
use crate::code::{EditCode, explicit_operands};

/// The soft waits of the current block that are on their way down.
#[derive(Default)]
pub(super) struct SoftWaits(SmallVec<[(Inst, Description); 8]>);

impl SoftWaits {
    /// Takes note of the instruction at `cursor`, and queues the waits before it unless they can pass it.
    #[inline]
    pub fn meet(&mut self, cursor: &mut Cursor<'_, impl EditCode>, description: Description) {
        if description.size().is_none()
            && matches!(description.operation(), Operation::SoftWait | Operation::LdsCopyFence)
        {
            self.0.push((cursor.before, description));
        } else if !self.0.is_empty() && !can_be_passed(description) {
            self.put_down(cursor);
        }
    }

    /// Queues the move of the waits to `cursor`.
    pub fn put_down(&mut self, cursor: &mut Cursor<'_, impl EditCode>) {
        for (inst, description) in self.0.drain(..) {
            let operands: SmallVec<[Operand; 2]> = explicit_operands(cursor.code.operands(inst)).into();
            cursor.code.remove(inst);
            cursor.code.insert(cursor.block, cursor.before, description, &operands);
        }
    }
}

fn can_be_passed(description: Description) -> bool {
    let computes = matches!(description.unit(), Unit::Salu | Unit::Valu | Unit::Transcendental | Unit::Matrix)
        && matches!(description.kind(), Kind::Plain | Kind::Move)
        && !description.has(Flags::SIDE_EFFECTS | Flags::MAY_LOAD | Flags::MAY_STORE | Flags::TERMINATOR);
    computes
        || description.has(Flags::SPILL)
        || matches!(description.kind(), Kind::Copy | Kind::ImplicitDef | Kind::Debug)
}
