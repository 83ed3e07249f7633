//! What a program asks of a fence or of an access, on any target.

use std::sync::atomic::Ordering;

use gpu_isa::{Description, Flags};

/// The work-items with which an atomic access or a fence synchronises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// Those of the same wavefront.
    Wavefront,
    /// Those of the same workgroup.
    Workgroup,
    /// Those of the same cluster of workgroups. On a target without clusters this is [`Agent`](Self::Agent).
    Cluster,
    /// Those on the same GPU.
    Agent,
    /// Those on any GPU, and the host.
    System,
}

/// The order and the scope of a fence or of an atomic access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fence {
    /// The order, with the meaning that it has in Rust and C++.
    pub order: Ordering,
    /// With whom it synchronises.
    pub scope: Scope,
}

impl Fence {
    /// A fence of `order` at `scope`.
    pub const fn new(order: Ordering, scope: Scope) -> Self {
        Self { order, scope }
    }

    /// Acquire and release within the workgroup, as HIP's `__syncthreads` has it.
    pub const fn workgroup() -> Self {
        Self::new(Ordering::AcqRel, Scope::Workgroup)
    }

    pub(crate) fn acquires(self) -> bool {
        matches!(self.order, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
    }

    pub(crate) fn releases(self) -> bool {
        matches!(self.order, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
    }
}

bitflags::bitflags! {
    /// The address spaces that the memory model tells apart. Constant memory is none of them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct AddressSpaces: u8 {
        /// Global memory, be it through a buffer.
        const GLOBAL = 1;
        /// LDS.
        const LDS = 1 << 1;
        /// Scratch memory.
        const PRIVATE = 1 << 2;
    }
}

impl AddressSpaces {
    /// Those that an instruction of this `description` can reach. A buffer counts as global memory.
    pub fn of(description: Description) -> Self {
        match () {
            () if description.has(Flags::DS) => Self::LDS,
            () if description.has(Flags::SCRATCH) => Self::PRIVATE,
            () if description.has(Flags::FLAT) && !description.has(Flags::GLOBAL) => Self::all(),
            () => Self::GLOBAL,
        }
    }
}

/// All that bears on how a load, a store or a read-modify-write is lowered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Semantics {
    /// Where its address may lie.
    pub spaces: AddressSpaces,
    /// Its order and its scope, if it is atomic. The hints of an atomic access, and its being volatile, have no effect.
    pub atomic: Option<Fence>,
    /// It orders only the accesses to its own `spaces`, as under LLVM's scopes that end in `one-as`.
    pub is_one_space: bool,
    /// It is one of gfx1250's atomic accesses that several lanes make together.
    pub is_cooperative: bool,
    /// It is volatile.
    pub is_volatile: bool,
    /// Its data will not be needed again soon.
    pub is_nontemporal: bool,
    /// Its data will not be needed again.
    pub is_last_use: bool,
}
