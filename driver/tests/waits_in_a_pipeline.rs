//! `WaitCnt` checks as much as the command does.

use gpu_passes::flow::{ControlFlow, Inst};
use gpu_passes::targets::waits::{Operation, Wait};
use gpu_passes::targets::{GFX950, Launch};
use gpu_passes::waitcnt::text::{Instruction, Program};
use gpu_passes::waitcnt::{ApplyWaits, Operand, WaitFunction, Waits};
use gpu_passes::{Pipeline, WaitCnt};

/// An IR whose glue removes soft waits and forgets to insert the hard ones.
struct Forgetful(Program);

impl ControlFlow for Forgetful {
    gpu_flow::forward_control_flow!(0);
}

impl WaitFunction for Forgetful {
    fn operation(&self, inst: Inst) -> Operation {
        self.0.operation(inst)
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.0.operands(inst)
    }

    fn wait(&self, inst: Inst) -> Wait {
        self.0.wait(inst)
    }
}

impl ApplyWaits for Forgetful {
    fn apply_waits(&mut self, _: &Waits) {
        let soft = self.0.instructions_mut().iter_mut().filter(|each| each.operation == Operation::SoftWait);
        soft.for_each(|each| *each = Instruction::new(Operation::Meta));
    }
}

#[test]
fn a_fence_that_the_glue_drops_fails_the_pass() {
    let text = "block0\n GlobalStore read:v0\n SoftWait vmcnt=0\n GlobalStore read:v1\n End";
    let mut function = Forgetful(text.parse().unwrap());
    let error = Pipeline::new().then(WaitCnt::default()).run(&mut function, &GFX950, Launch::default()).unwrap_err();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let message = causes.map(ToString::to_string).collect::<String>();
    assert!(message.contains("the fence's wait for vmcnt(0)"), "{message}");
}
