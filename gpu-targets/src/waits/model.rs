//! The description of one target's counters.

use super::{Assumption, Class, ClassInfo, ClassSet, Counter, CounterInfo, Operation, Scoreboard, WaitOpcode};

/// How a program tells a GPU what must finish first.
#[derive(Clone, Copy, Debug)]
pub enum Dependencies {
    /// By instructions that wait on counters.
    Counters(&'static WaitModel),
    /// By tokens and distances that each instruction carries.
    Scoreboard(&'static Scoreboard),
}

impl Dependencies {
    /// The counters, if that is how this GPU works.
    pub const fn counters(self) -> Option<&'static WaitModel> {
        match self {
            Self::Counters(model) => Some(model),
            Self::Scoreboard(_) => None,
        }
    }
}

/// Operations, each with what it does.
pub type Effects = &'static [(&'static [Operation], Effect)];

/// Everything about waiting on one target.
#[derive(Clone, Copy, Debug)]
pub struct WaitModel {
    /// Its counters.
    pub counters: &'static [CounterInfo],
    /// Its order classes. One whose counter the target lacks is ignored, wherever it is named.
    pub classes: &'static [ClassInfo],
    /// What operations do, in groups so that targets can share some. A later entry replaces an earlier one,
    /// and an operation with no entry does not exist on this target.
    pub effects: &'static [Effects],
    /// What replaces the effects of some of those operations under an assumption.
    pub assumed_effects: &'static [(Assumption, Effects)],
    /// Waits on one counter that settle a class of another.
    pub implications: &'static [Implication],
    /// Its wait instructions.
    pub opcodes: &'static [WaitOpcode],
    /// Writing one half of VCC leaves the vccz flag stale until VCC is next written whole.
    pub partial_write_leaves_vccz_stale: bool,
    /// A matrix instruction whose result has at least this many VGPRs lowers va_vdst after every earlier ALU
    /// instruction and before every later one. The source is the code that Triton 3.9's LLVM emits.
    pub ordered_matrix_vgprs: Option<u8>,
    /// When a kernel should free its VGPRs before it ends; none if it cannot.
    pub early_release: Option<EarlyRelease>,
    /// The `s_setreg` operand of the bit that a kernel sets on entry to allow several replays in flight.
    pub replay_mode_register: Option<u16>,
    /// The `s_setreg` operand of the scheduling mode, in which 2 is expert and 0 is normal.
    pub scheduling_mode_register: Option<u16>,
}

/// What an operation does to the counters. In order: it needs `awaits`, its registers are checked, the hardware
/// empties `drains`, and it joins `raises`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effect {
    /// The program must wait until nothing of these is pending before it.
    pub awaits: ClassSet,
    /// The hardware lets everything of these finish before the next instruction.
    pub drains: ClassSet,
    /// It may touch registers that these guard, since the hardware keeps them in order.
    pub ignores: ClassSet,
    /// It joins these, and ages their pending members.
    pub raises: ClassSet,
    /// It may overwrite, though not read, the pending result of an operation with the same value here:
    /// the two write their registers in issue order. The value only names that order.
    pub write_order: Option<Class>,
}

impl Effect {
    /// Does nothing.
    pub const NONE: Effect = Effect::raising(&[]);

    /// LDS instructions under [`Assumption::LdsOrder`]. RDNA2's manual (4.4), RDNA3's (5.6), RDNA4's and CDNA5's
    /// (5.7.1) all warn that data can reach VGPRs out of order, and the others are silent.
    pub(super) const LDS_IN_ORDER: Effects = &[(
        &[Operation::Lds, Operation::LaneShuffle],
        Effect::raising(&[Class::Lds, Class::LdsSources]).writing_in_order(Class::Lds),
    )];

    /// Joins `classes`.
    pub const fn raising(classes: &[Class]) -> Self {
        let none = ClassSet::EMPTY;
        Self { awaits: none, drains: none, ignores: none, raises: ClassSet::of(classes), write_order: None }
    }

    /// The same, needing `classes` to be empty first.
    pub const fn awaiting(self, classes: &[Class]) -> Self {
        Self { awaits: ClassSet::of(classes), ..self }
    }

    /// The same, emptying `classes` first.
    pub const fn draining(self, classes: &[Class]) -> Self {
        Self { drains: ClassSet::of(classes), ..self }
    }

    /// The same, free to touch what `classes` guard.
    pub const fn ignoring(self, classes: &[Class]) -> Self {
        Self { ignores: ClassSet::of(classes), ..self }
    }

    /// The same, writing its results in the order that is named after `class`.
    pub const fn writing_in_order(self, class: Class) -> Self {
        Self { write_order: Some(class), ..self }
    }
}

/// A wait for N on `counter` also acts as a wait for N on the class `settles`, if nothing of
/// `unless_pending` is pending once the whole wait has taken effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Implication {
    /// The counter that is waited on.
    pub counter: Counter,
    /// The class of another counter that this settles.
    pub settles: Class,
    /// The classes that spoil it, since their members join `settles` and not `counter`.
    pub unless_pending: ClassSet,
    /// It holds only under [`Assumptions::finished_stores_cannot_replay`](super::Assumptions).
    pub assumed: bool,
}

impl Implication {
    /// An implication that needs no assumption.
    pub const fn new(counter: Counter, settles: Class, unless_pending: &[Class]) -> Self {
        Self { counter, settles, unless_pending: ClassSet::of(unless_pending), assumed: false }
    }
}

/// When freeing VGPRs while stores drain lets another wave start sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EarlyRelease {
    /// With no more VGPRs than this, they do not limit occupancy and there is nothing to gain.
    pub above_vgprs: u16,
    /// The message needs an `s_nop` before it.
    pub needs_nop: bool,
}
