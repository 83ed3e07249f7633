//! What the checks of memory order need to know beyond an instruction's operation.

/// The part that an instruction plays in the order of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MemoryRole {
    /// It has none of the others.
    #[default]
    None,
    /// It reads LDS into registers.
    ReadsLds,
    /// It may read LDS, as a FLAT load or a copy out of LDS does.
    MayReadLds,
    /// It writes LDS, and has no result.
    WritesLds,
    /// It copies from memory into LDS.
    CopiesToLds,
    /// It tells other waves that this one has arrived at a barrier.
    Barrier,
    /// It tells other waves when the copies before it are complete, without any wait.
    PublishesCopies,
    /// Other waves or the host may see it happen, so a wait before it may be a fence: an atomic, an access with a
    /// scope, an instruction for a cache, a message or a read of the clock.
    Synchronizes,
}
