//! What the tests share.

use crate::backend::{Backend, transact};
use crate::{Device, Entry, Key, Result};

/// Opens handles on one store.
pub type Handles<'a> = &'a (dyn Fn() -> Box<dyn Backend> + Sync);

pub(super) fn device() -> Device {
    Device::new("gfx942:sramecc+:xnack-", 304, 64)
}

pub(super) fn key(number: usize) -> Key {
    Key::new("op", &number).expect("a number is JSON")
}

pub(super) fn put(backend: &mut dyn Backend, number: usize, entry: Option<Entry>) -> Result<()> {
    transact(backend, |backend| backend.set(&device(), &key(number), entry.as_ref()).map(|()| true))
}
