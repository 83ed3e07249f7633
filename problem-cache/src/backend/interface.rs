//! What a store must do.

use crate::{Device, Digest, Entry, Error, Key, Record, Report, Result};

/// One handle on a store of entries.
///
/// A backend only stores. Layers, wider devices, staleness and which entry may replace which are the
/// [`Cache`](crate::Cache)'s work. Other handles, in any process, may use the same store at once.
/// [`conformance`](crate::conformance) tests all that is promised here.
pub trait Backend: Send {
    /// The store's name in messages. It holds no secret.
    fn location(&self) -> &str;

    /// Opens the store afresh, so that trouble is found now. Changes nothing: a store that does not
    /// exist is empty, and the first commit creates it.
    fn load(&mut self) -> Result<()>;

    /// The entry under exactly this device and key. Sees every commit that has returned, by any handle,
    /// and this handle's open transaction. A null or damaged record is `None`.
    fn get(&mut self, device: &Device, key: &Key) -> Result<Option<Entry>>;

    /// Every device that has an entry, in any order. Listing one that has none does no harm.
    fn devices(&mut self) -> Result<Vec<Device>>;

    /// Visits each entry once, in any order, and reports each record that it skips. Inside a
    /// transaction it is only called before the first change.
    fn scan(&mut self, visit: &mut dyn FnMut(Record)) -> Result<()>;

    /// Starts a transaction, waiting until no other handle has one. Callers never nest them. It refuses a store
    /// that may belong to another program.
    fn begin(&mut self) -> Result<()>;

    /// In a transaction: replaces the entry and its notes, or with `None` removes them.
    fn set(&mut self, device: &Device, key: &Key, entry: Option<&Entry>) -> Result<()>;

    /// Makes all of the transaction durable, or none of it, even if the process is killed. Nulls and
    /// damaged records may go with it, the latter only once a copy is kept.
    fn commit(&mut self) -> Result<()>;

    /// Forgets the open transaction, if there is one. It follows any failure from `begin` on.
    fn rollback(&mut self);

    /// Takes the claim named `id` unless another handle holds it; never waits. It lasts until
    /// [`Backend::release`], or until the handle or its process is gone. A handle is not asked for a
    /// claim that it holds. The default suits a store that no other handle can reach.
    fn try_claim(&mut self, _id: Digest) -> Result<bool> {
        Ok(true)
    }

    /// Whether another handle holds the claim.
    fn is_claimed(&mut self, _id: Digest) -> Result<bool> {
        Ok(false)
    }

    /// Frees a claim of this handle's.
    fn release(&mut self, _id: Digest) {}

    /// Lets later commits change the store to a layout that its other readers may not know.
    fn allow_new_layout(&mut self) {}

    /// Looks for damage that [`Backend::scan`] would not meet.
    fn verify(&mut self) -> Result<()> {
        Ok(())
    }

    /// What was skipped or set aside since the last call.
    fn take_reports(&mut self) -> Vec<Report> {
        Vec::new()
    }
}

/// Whether a backend may change its store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Every transaction is refused.
    ReadOnly,
    /// The store is created by the first commit.
    Writable,
}

impl Access {
    pub(super) fn check_writable(self, location: &str) -> Result<()> {
        match self {
            Self::Writable => Ok(()),
            Self::ReadOnly => Err(Error::Backend { location: location.into(), message: "opened read-only".into() }),
        }
    }
}

/// Runs `edit` in a transaction. It commits if `edit` answers true, and rolls back on false, on an error
/// and on a panic.
pub(crate) fn transact(backend: &mut dyn Backend, edit: impl FnOnce(&mut dyn Backend) -> Result<bool>) -> Result<()> {
    struct Open<'a>(&'a mut dyn Backend);
    impl Drop for Open<'_> {
        fn drop(&mut self) {
            self.0.rollback();
        }
    }
    let open = Open(backend);
    open.0.begin()?;
    if edit(open.0)? { open.0.commit() } else { Ok(()) }
}
