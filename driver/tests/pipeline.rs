//! The passes of a pipeline check what the caller's glue makes of their edits.

use gpu_passes::flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_passes::targets::waits::Operation;
use gpu_passes::targets::{GFX950, Launch};
use gpu_passes::waitcnt::{ApplyWaits, Operand, Registers, WaitFunction, Waits};
use gpu_passes::{Pipeline, RejectedWaits, WaitCnt};

/// A load and an instruction that overwrites its result, with glue that drops every edit.
struct Forgetful;

impl ControlFlow for Forgetful {
    fn num_blocks(&self) -> usize {
        1
    }

    fn block_insts(&self, _: Block) -> InstRange {
        InstRange::new(0, 2)
    }

    fn successors(&self, _: Block) -> &[Block] {
        &[]
    }
}

impl WaitFunction for Forgetful {
    fn operation(&self, inst: Inst) -> Operation {
        [Operation::GlobalLoad, Operation::Valu][inst.index()]
    }

    fn operands(&self, _: Inst) -> impl Iterator<Item = Operand> {
        Registers::vgprs(0, 1).map(Operand::write).into_iter()
    }
}

impl ApplyWaits for Forgetful {
    fn apply_waits(&mut self, _: &Waits) {}
}

#[test]
fn a_wait_that_the_glue_drops_fails_the_pass_unless_it_is_unchecked() {
    let run = |pass| Pipeline::new().then(pass).run(&mut Forgetful, &GFX950, Launch::default());
    let error = run(WaitCnt::default()).unwrap_err();
    assert_eq!(error.cause.downcast_ref::<RejectedWaits>().unwrap().0.inst.index(), 1);
    assert!(run(WaitCnt::default().unchecked()).is_ok());
}
