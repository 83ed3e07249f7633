//! Order classes.

use core::fmt;
use core::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use super::Counter;

/// Instructions that share a counter and a completion order. One instruction may join several classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    /// Vector loads; where one counter serves all vector memory, stores and copies into LDS too.
    Load,
    /// Vector stores and atomics that return nothing.
    Store,
    /// Sampler instructions.
    Sample,
    /// Ray intersection.
    Bvh,
    /// LDS instructions.
    Lds,
    /// The memory half of a FLAT instruction, where it keeps no order.
    FlatMemory,
    /// The LDS half of a FLAT instruction, where it keeps no order.
    FlatLds,
    /// Cache invalidations and write-backs, where they share the counter of loads and keep no order with them.
    CacheControl,
    /// Instructions on the global data share.
    Gds,
    /// Scalar memory, and reads of clocks and barrier state.
    Scalar,
    /// Messages and global wave synchronisation.
    Message,
    /// Barrier instructions that write SCC late.
    BarrierScc,
    /// Colour exports, and depth exports where the two are one family.
    ColorExport,
    /// Depth exports, where they keep no order with colour exports.
    DepthExport,
    /// Position exports.
    PositionExport,
    /// Primitive exports.
    PrimitiveExport,
    /// Exports of vertex parameters.
    ParameterExport,
    /// Instructions on the global data share that have yet to read their sources.
    GdsSources,
    /// Dual-source blend exports.
    DualSourceExport,
    /// Parameter and direct loads from LDS.
    ParameterLoad,
    /// Asynchronous copies into LDS.
    AsyncLoad,
    /// Asynchronous copies out of LDS.
    AsyncStore,
    /// Tensor copies.
    Tensor,
    /// Vector memory instructions that may be replayed, and so read their sources again. By CDNA5's manual, 5.7,
    /// that ends with address translation, so a [`Load`](Self::Load) that is complete holds no register. Only under
    /// [`Assumption::FinishedLoads`](super::Assumption) does that say anything of the stores before it.
    VectorReplay,
    /// Scalar memory instructions that may be replayed.
    ScalarReplay,
    /// Ordinary vector ALU instructions.
    Valu,
    /// Transcendental instructions.
    Transcendental,
    /// Matrix and dot-product instructions.
    Matrix,
    /// Vector ALU instructions whose pipeline is not certain: double precision, inline assembly.
    OtherValu,
    /// Vector ALU instructions up to the last wide matrix instruction, where that keeps its place among them
    /// all: see [`WaitModel::ordered_matrix_vgprs`](super::WaitModel). No operation joins it at issue.
    BeforeMatrix,
    /// LDS instructions that have yet to read their sources.
    LdsSources,
    /// FLAT, global and scratch instructions that have yet to read their sources.
    FlatSources,
    /// Buffer and image instructions that have yet to read their sources.
    BufferSources,
    /// Prefetches that have yet to read their sources.
    PrefetchSources,
}

impl Class {
    /// How many classes there are.
    pub const COUNT: usize = 34;

    /// Every class, in the order of `as usize`.
    pub const ALL: [Class; Self::COUNT] = {
        use Class::*;
        [
            Load,
            Store,
            Sample,
            Bvh,
            Lds,
            FlatMemory,
            FlatLds,
            CacheControl,
            Gds,
            Scalar,
            Message,
            BarrierScc,
            ColorExport,
            DepthExport,
            PositionExport,
            PrimitiveExport,
            ParameterExport,
            GdsSources,
            DualSourceExport,
            ParameterLoad,
            AsyncLoad,
            AsyncStore,
            Tensor,
            VectorReplay,
            ScalarReplay,
            Valu,
            Transcendental,
            Matrix,
            OtherValu,
            BeforeMatrix,
            LdsSources,
            FlatSources,
            BufferSources,
            PrefetchSources,
        ]
    };

    /// A few words for messages.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Load => "vector memory",
            Self::Store => "vector store",
            Self::Sample => "sample",
            Self::Bvh => "ray intersection",
            Self::Lds => "LDS",
            Self::FlatMemory => "FLAT memory half",
            Self::FlatLds => "FLAT LDS half",
            Self::CacheControl => "cache control",
            Self::Gds => "GDS",
            Self::Scalar => "scalar memory",
            Self::Message => "message",
            Self::BarrierScc => "barrier result",
            Self::ColorExport => "colour export",
            Self::DepthExport => "depth export",
            Self::PositionExport => "position export",
            Self::PrimitiveExport => "primitive export",
            Self::ParameterExport => "parameter export",
            Self::GdsSources => "GDS sources",
            Self::DualSourceExport => "dual-source export",
            Self::ParameterLoad => "parameter load",
            Self::AsyncLoad => "async load",
            Self::AsyncStore => "async store",
            Self::Tensor => "tensor copy",
            Self::VectorReplay => "vector replay",
            Self::ScalarReplay => "scalar replay",
            Self::Valu => "vector ALU",
            Self::Transcendental => "transcendental",
            Self::Matrix => "matrix",
            Self::OtherValu => "other vector ALU",
            Self::BeforeMatrix => "vector ALU up to a wide matrix",
            Self::LdsSources => "LDS sources",
            Self::FlatSources => "FLAT sources",
            Self::BufferSources => "buffer sources",
            Self::PrefetchSources => "prefetch sources",
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A set of classes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ClassSet(u64);

impl ClassSet {
    /// No class.
    pub const EMPTY: ClassSet = ClassSet(0);

    /// The set of `classes`.
    #[inline]
    pub const fn of(mut classes: &[Class]) -> Self {
        let mut bits = 0;
        while let [first, rest @ ..] = classes {
            bits |= 1 << *first as u32;
            classes = rest;
        }
        Self(bits)
    }

    /// The classes of either set.
    #[inline]
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether `class` is a member.
    #[inline]
    pub const fn contains(self, class: Class) -> bool {
        self.0 >> class as u32 & 1 != 0
    }

    /// Whether the sets share a member.
    #[inline]
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether there is no member.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members in order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Class> + Clone {
        let mut bits = self.0;
        core::iter::from_fn(move || {
            let class = *Class::ALL.get(bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(class)
        })
    }
}

impl From<Class> for ClassSet {
    #[inline]
    fn from(class: Class) -> Self {
        Self(1 << class as u32)
    }
}

impl FromIterator<Class> for ClassSet {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Class>>(classes: I) -> Self {
        classes.into_iter().fold(Self::EMPTY, |set, class| set | class.into())
    }
}

impl BitOr for ClassSet {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl BitOrAssign for ClassSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for ClassSet {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for ClassSet {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl fmt::Debug for ClassSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

/// Which of an instruction's registers a class guards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guarded {
    /// None of them.
    Nothing,
    /// VGPRs and AGPRs.
    Vector,
    /// All of them, EXEC, M0 and SCC included.
    All,
}

impl Guarded {
    /// Whether that includes a vector register or, with `is_vector` unset, any other.
    #[inline]
    pub const fn includes(self, is_vector: bool) -> bool {
        matches!((self, is_vector), (Self::All, _) | (Self::Vector, true))
    }
}

/// One order class of one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClassInfo {
    /// Which class.
    pub class: Class,
    /// The counter that its members raise.
    pub counter: Counter,
    /// Members complete in issue order. Otherwise their age stays 0, and only a wait for 0 proves anything.
    pub ordered: bool,
    /// While a member of one of these is pending, a wait for more than 0 proves nothing about this class.
    pub disturbed_by: ClassSet,
    /// The registers written by a pending member that nothing may read or write.
    pub results: Guarded,
    /// The registers read by a pending member that nothing may write.
    pub sources: Guarded,
}

impl ClassInfo {
    /// An ordered class that guards its results.
    pub const fn new(class: Class, counter: Counter) -> Self {
        Self {
            class,
            counter,
            ordered: true,
            disturbed_by: ClassSet::EMPTY,
            results: Guarded::All,
            sources: Guarded::Nothing,
        }
    }

    /// The same, completing in any order.
    pub const fn unordered(self) -> Self {
        Self { ordered: false, ..self }
    }

    /// The same, guarding other registers.
    pub const fn guarding(self, results: Guarded, sources: Guarded) -> Self {
        Self { results, sources, ..self }
    }

    /// The same, disturbed by `classes`. A class never disturbs itself.
    pub const fn disturbed_by(self, classes: &[Class]) -> Self {
        Self { disturbed_by: ClassSet(ClassSet::of(classes).0 & !(1 << self.class as u32)), ..self }
    }
}
