//! What the checker reports.

use std::fmt;

use gpu_flow::{Inst, InstRange};
use gpu_isa::PhysReg;

use crate::edit::{NewInst, Reason};
use crate::rules::{Clock, Cure, Rule, TENSOR_LIMIT};

/// How sure it is that a finding is a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// No source promises that the code is right, but AMD's own kernels or compilers do the same; or the consumer
    /// would lie in another function, which may not have one.
    Warning,
    /// AMD's manual or compiler says that the code is wrong.
    Error,
}

/// A producer and a consumer with too little between them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The rule that is broken.
    pub rule: &'static Rule,
    /// The instruction that starts the hazard.
    pub producer: Inst,
    /// The instruction that comes too early.
    pub consumer: Inst,
    /// The instructions that lie between the two on the offending path, in the order in which they run.
    pub path: Vec<InstRange>,
    /// The first register that the two share, if the rule is about registers.
    pub register: Option<PhysReg>,
    /// The distance on that path, on the rule's [clock](Rule::clock).
    pub found: u8,
    /// The distance that the rule asks for.
    pub needed: u8,
    /// Whether the consumer is a call or a return that stands for what may follow in another function.
    pub is_drain: bool,
    /// How sure it is.
    pub severity: Severity,
}

impl Finding {
    /// The hazard without its distances.
    pub fn reason(&self) -> Reason {
        Reason { rule: self.rule, producer: Some(self.producer), register: self.register, is_drain: self.is_drain }
    }

    /// The instructions that cure it if they go before the consumer.
    pub fn cure(&self) -> Vec<NewInst> {
        // Every target takes an `s_nop` of this many wait states.
        const NOP: u8 = 8;
        let missing = self.needed - self.found;
        match self.rule.cure {
            Cure::Nop => (0..missing).step_by(NOP.into()).map(|done| NewInst::Nop(NOP.min(missing - done))).collect(),
            Cure::VectorNop => vec![NewInst::VectorNop; missing.into()],
            Cure::VectorFiller => vec![NewInst::VectorFiller],
            Cure::AluWait(fields) => vec![NewInst::AluWait(!fields)],
            Cure::TensorWait => vec![NewInst::TensorWait(TENSOR_LIMIT)],
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.reason())?;
        match self.rule.clock {
            Clock::Never | Clock::Work => Ok(()),
            clock => write!(f, "; {} between them: {} of {}", clock.unit(), self.found, self.needed),
        }
    }
}
