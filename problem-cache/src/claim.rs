//! Tuning each problem once.
//!
//! A claim is never data. Among threads it is an id in a set; among processes it is a lock of the first
//! writable layer's, which the system or the server frees when its holder dies. Whoever gets a claim looks
//! the problem up once more, because the last holder may just have stored it.

use std::sync::{Arc, PoisonError};
use std::time::Duration;

use crate::cache::{claim_id, lock};
use crate::{Cache, Device, Digest, Entry, Error, Key, Put, Record, Result};

/// Another process cannot signal us, so its claim is checked at intervals that grow up to this.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// The answer of [`Cache::try_claim`].
#[must_use]
pub enum Attempt<'a> {
    /// A stored result.
    Hit(Arc<Entry>),
    /// No result: the caller is the one to tune it.
    Miss(Claim<'a>),
    /// Someone else is tuning it. Do other work, or [`Cache::wait`].
    InProgress,
}

/// The sole right to tune one problem. Dropping it, in any way, frees the problem and wakes those who wait.
///
/// It is not a solution, and cannot be stored as one:
///
/// ```compile_fail,E0277
/// fn store(claim: gpu_problem_cache::Claim) {
///     gpu_problem_cache::Entry::new(&claim);
/// }
/// ```
#[must_use = "dropping a claim gives the problem up"]
pub struct Claim<'a> {
    cache: &'a Cache,
    id: Digest,
    device: Device,
    key: Key,
    /// Whether the layer's lock is held too.
    locked: bool,
    rejected: Vec<Entry>,
}

impl Claim<'_> {
    /// Stores the result as [`Cache::put`] does, and frees the problem. Any result may replace a
    /// measurement that the claimant rejected. Returns the entry that now stands.
    pub fn fulfil(self, mut entry: Entry) -> Result<Arc<Entry>> {
        self.cache.stamp(&mut entry);
        let record = Record { device: self.device.clone(), key: self.key.clone(), entry: entry.clone() };
        Ok(match self.cache.store(vec![record], |old| !self.rejected.contains(old))?.remove(0) {
            Put::Stored => Arc::new(entry),
            Put::KeptMeasurement(kept) => kept,
        })
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if self.locked {
            self.cache.with_layer(0, |backend| backend.release(self.id));
        }
        lock(&self.cache.claims.held).remove(&self.id);
        self.cache.claims.freed.notify_all();
    }
}

impl Cache {
    /// Looks a problem up, and claims it if it has no entry that `accept` takes. Never waits for a claim.
    /// Fails if the first writable layer cannot hold one, as in a read-only folder.
    pub fn try_claim(&self, device: &Device, key: &Key, mut accept: impl FnMut(&Entry) -> bool) -> Result<Attempt<'_>> {
        if let Some(entry) = self.find(device, key, &mut accept) {
            return Ok(Attempt::Hit(entry));
        }
        let id = claim_id(device, key);
        if !lock(&self.claims.held).insert(id) {
            return Ok(Attempt::InProgress);
        }
        let mut claim =
            Claim { cache: self, id, device: device.clone(), key: key.clone(), locked: false, rejected: Vec::new() };
        claim.locked = self.with_layer(0, |backend| backend.try_claim(id))?;
        if !claim.locked {
            return Ok(Attempt::InProgress);
        }
        let found = self.find(device, key, |entry| {
            let accepted = accept(entry);
            claim.rejected.extend((!accepted).then(|| entry.clone()));
            accepted
        });
        Ok(found.map_or(Attempt::Miss(claim), Attempt::Hit))
    }

    /// Blocks until nobody holds the problem's claim. A thread must not wait for a claim of its own, so
    /// tasks of a work-stealing pool should use [`Cache::try_claim`] and come back later.
    pub fn wait(&self, device: &Device, key: &Key) {
        let id = claim_id(device, key);
        let held = self.claims.freed.wait_while(lock(&self.claims.held), |held| held.contains(&id));
        drop(held.unwrap_or_else(PoisonError::into_inner));
        let mut pause = Duration::from_millis(1);
        while self.is_claimed(device, key) {
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// The stored entry that `accept` takes; or else the result of `tune`, which is stored. If others ask
    /// meanwhile they wait and get the same result. If `tune` fails or panics, one of them tunes instead.
    pub fn get_or_tune<E: From<Error>>(
        &self,
        device: &Device,
        key: &Key,
        mut accept: impl FnMut(&Entry) -> bool,
        tune: impl FnOnce() -> Result<Entry, E>,
    ) -> Result<Arc<Entry>, E> {
        loop {
            match self.try_claim(device, key, &mut accept)? {
                Attempt::Hit(entry) => return Ok(entry),
                Attempt::Miss(claim) => return Ok(claim.fulfil(tune()?)?),
                Attempt::InProgress => self.wait(device, key),
            }
        }
    }
}
