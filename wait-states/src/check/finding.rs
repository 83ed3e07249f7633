//! What the checker reports.

use std::fmt;

use gpu_flow::{Inst, InstRange};
use gpu_isa::{Isa, PhysReg};

use crate::edit::{NewInst, Reason};
use crate::rules::{Clock, Cure, Rule, TENSOR_LIMIT, Tolerated};
use crate::workarounds::Workaround;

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
    /// The cure of a fault that lies in one instruction, if we know of one. That instruction is then both the producer
    /// and the consumer.
    pub workaround: Option<Workaround>,
}

impl Finding {
    /// A breach of a rule that has no distance. Its severity is the rule's own.
    pub(super) fn new(rule: &'static Rule, [producer, consumer]: [Inst; 2], mut path: Vec<InstRange>) -> Self {
        path.retain(|range| !range.is_empty());
        let severity = if rule.tolerated == Tolerated::Always { Severity::Warning } else { Severity::Error };
        let (register, found, needed, is_drain, workaround) = (None, 0, 1, false, None);
        Self { rule, producer, consumer, path, register, found, needed, is_drain, severity, workaround }
    }

    /// Whether the passes can cure it. Otherwise only other registers do.
    pub fn is_curable(&self) -> bool {
        self.rule.cure != Cure::Rewrite || self.workaround.is_some()
    }

    /// The lines of assembly that cure it: its [padding](Self::cure), or its [workaround](Self::workaround).
    pub fn cure_in_assembly(&self, isa: Isa) -> Vec<String> {
        let padding = self.cure().into_iter().map(|new| new.instruction(isa));
        let all = padding.chain(self.workaround.iter().flat_map(|workaround| workaround.instructions.iter().cloned()));
        all.map(|instruction| instruction.display("").to_string()).collect()
    }

    /// The hazard without its distances.
    pub fn reason(&self) -> Reason {
        Reason { rule: self.rule, producer: Some(self.producer), register: self.register, is_drain: self.is_drain }
    }

    /// The padding that cures it if it goes before the consumer.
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
            Cure::Rewrite => Vec::new(),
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
