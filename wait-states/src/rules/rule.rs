//! The form of a rule.

use std::fmt;

use super::vocabulary::{Class, Clock, Uses};

/// A hazard that the hardware leaves to software.
///
/// A rule names a producer, a consumer and a distance. At least that distance must lie strictly between the two on
/// every path. Two rules are equal if they have the same name.
#[derive(Clone, Copy)]
pub struct Rule {
    /// A short name that does not change, such as `valu-sgpr-vmem`.
    pub name: &'static str,
    /// The hazard in a sentence.
    pub text: &'static str,
    /// What the distance is counted in.
    pub clock: Clock,
    /// What to insert.
    pub cure: Cure,
    pub(crate) producer: Side,
    pub(crate) consumer: Side,
    /// The distance for a producer of 2, 4, 8 and 16 passes, or on gfx1250 of that many cycles.
    pub(crate) distances: [u8; 4],
    pub(crate) condition: Condition,
    /// There is no hazard unless an instruction of this class lies between the two.
    pub(crate) via: Class,
    /// An instruction of this class between the two ends the hazard.
    pub(crate) ended_by: Class,
    /// This distance on another clock ends it too.
    pub(crate) ended_after: Option<(Clock, u8)>,
    /// Whether it must have ended when control leaves the function.
    pub(crate) drains: bool,
    pub(crate) tolerated: Tolerated,
}

/// The producer or the consumer of a rule. If both name uses, those must be of overlapping registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side {
    /// It has one of these classes,
    pub any: Class,
    /// and none of these,
    pub none: Class,
    /// and one of these uses, unless there is none.
    pub uses: Uses,
}

impl Side {
    pub const fn of(any: Class) -> Self {
        Self { any, none: Class::empty(), uses: Uses::empty() }
    }

    pub const fn but(self, none: Class) -> Self {
        Self { none: self.none.union(none), ..self }
    }

    pub const fn with(self, uses: Uses) -> Self {
        Self { uses, ..self }
    }
}

/// What cures a hazard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cure {
    /// `s_nop`, for the wait states that are missing.
    Nop,
    /// A `v_nop` for each slot that is missing.
    VectorNop,
    /// A VALU instruction other than `v_nop`.
    VectorFiller,
    /// `s_wait_alu` with 0 in the fields that have these bits.
    AluWait(u16),
    /// `s_wait_tensorcnt`.
    TensorWait,
    /// No padding does, and the instruction needs a [`Workaround`](crate::Workaround).
    Rewrite,
}

/// What else must hold of a producer and a consumer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Always,
    OtherOpcode,
    /// The consumer has the producer's opcode, and accumulates onto exactly its result.
    Chained,
    NotChained,
    /// Like `NotChained`, but any opcode of the same kind and the same passes makes a chain.
    NotChainedByPasses,
    /// The consumer's `wait_vdst` is above the distance between the two.
    FieldAboveDistance,
}

/// When a breach is only a warning, because AMD's own kernels or compilers commit it. The pass pads it all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tolerated {
    Never,
    Always,
    /// If there is at least one unit of distance.
    UnlessAdjacent,
    /// The same, if the producer also has this class.
    UnlessAdjacentAfter(Class),
    /// If at most two units are missing, and a matrix instruction lies between the two.
    BehindMatrix,
    /// If a `v_nop` lies between the two.
    BehindVectorNop,
}

impl Rule {
    /// A rule that counts wait states and is cured by `s_nop`.
    pub(crate) const fn new(name: &'static str, text: &'static str, producer: Side, consumer: Side) -> Self {
        Self {
            name,
            text,
            clock: Clock::WaitStates,
            cure: Cure::Nop,
            producer,
            consumer,
            distances: [1; 4],
            condition: Condition::Always,
            via: Class::empty(),
            ended_by: Class::empty(),
            ended_after: None,
            drains: true,
            tolerated: Tolerated::Never,
        }
    }

    /// A rule that is no distance between a producer and a consumer, and has an analysis of its own.
    pub(crate) const fn special(name: &'static str, text: &'static str) -> Self {
        Self::new(name, text, Side::of(Class::empty()), Side::of(Class::empty()))
    }

    pub(crate) const fn needs(self, distance: u8) -> Self {
        self.by_passes([distance; 4])
    }

    pub(crate) const fn by_passes(self, distances: [u8; 4]) -> Self {
        Self { distances, ..self }
    }

    /// The distance is the producer's passes and `more`.
    pub(crate) const fn passes_plus(self, more: i8) -> Self {
        self.by_passes([(2 + more) as u8, (4 + more) as u8, (8 + more) as u8, (16 + more) as u8])
    }

    pub(crate) const fn counted(self, clock: Clock, cure: Cure) -> Self {
        Self { clock, cure, ..self }
    }

    pub(crate) const fn in_vector_slots(self) -> Self {
        self.counted(Clock::VectorSlots, Cure::VectorNop)
    }

    pub(crate) const fn when(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    pub(crate) const fn via(self, via: Class) -> Self {
        Self { via, drains: false, ..self }
    }

    pub(crate) const fn ended_by(self, ended_by: Class) -> Self {
        Self { ended_by, ..self }
    }

    pub(crate) const fn within_function(self) -> Self {
        Self { drains: false, ..self }
    }

    /// A rule that AMD's code always breaks is not worth a drain either.
    pub(crate) const fn tolerated(self, tolerated: Tolerated) -> Self {
        Self { tolerated, drains: self.drains && !matches!(tolerated, Tolerated::Always), ..self }
    }

    /// The longest distance that it asks for.
    pub fn longest(&self) -> u8 {
        self.distances.into_iter().fold(0, u8::max)
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Rule {}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
