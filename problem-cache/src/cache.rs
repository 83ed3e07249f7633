//! The layered cache: lookups and writes.
//!
//! Each layer has a mutex, and no code holds two. None is held while the caller's code runs.

use std::collections::HashSet;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::backend::{Backend, transact};
use crate::memo::Memo;
use crate::{Device, Digest, Entry, Key, Record, Report, ReportKind, Result};

/// Tuning results in layers: the writable ones in order, then the read-only ones. The first hit wins.
///
/// Share one between threads by reference. A miss always asks the stores, so it sees what other processes
/// have added. A hit is remembered until this cache writes or [reloads](Cache::reload).
pub struct Cache {
    layers: Vec<Mutex<Box<dyn Backend>>>,
    /// How many of the layers are writable; at least one.
    writable: usize,
    version: Option<String>,
    memo: Memo,
    reports: Mutex<Reports>,
    pub(crate) claims: Claims,
}

/// The claims that this cache's threads hold.
#[derive(Default)]
pub(crate) struct Claims {
    pub held: Mutex<HashSet<Digest>>,
    pub freed: Condvar,
}

pub(crate) fn claim_id(device: &Device, key: &Key) -> Digest {
    Digest::of(&[device.as_json(), key.as_json()])
}

#[derive(Default)]
struct Reports {
    new: Vec<Report>,
    seen: HashSet<Report>,
}

/// The answer of [`Cache::get`].
#[derive(Clone, Debug, PartialEq)]
pub enum Lookup {
    /// A stored result.
    Hit(Arc<Entry>),
    /// No result, and nobody is at work on one.
    Miss,
    /// No result yet: a thread or a process holds the [`Claim`](crate::Claim).
    InProgress,
}

impl Lookup {
    /// The entry, if this is a hit.
    pub fn hit(self) -> Option<Arc<Entry>> {
        match self {
            Self::Hit(entry) => Some(entry),
            Self::Miss | Self::InProgress => None,
        }
    }
}

/// Another device's result: a good first candidate, but not tuned for the device that was asked about.
#[derive(Clone, Debug, PartialEq)]
pub struct Hint {
    /// The device that it was tuned for.
    pub device: Device,
    /// Its result.
    pub entry: Entry,
}

/// What became of an entry that was put.
#[derive(Clone, Debug, PartialEq)]
pub enum Put {
    /// It is stored.
    Stored,
    /// It is an estimate or has no time, and this measurement stands.
    KeptMeasurement(Arc<Entry>),
}

/// Entries that are stored together or not at all. Dropping it stores nothing.
#[must_use = "a batch stores nothing until it is committed"]
pub struct Batch<'a> {
    cache: &'a Cache,
    records: Vec<Record>,
}

impl Batch<'_> {
    /// Adds an entry. No lookup sees it before the commit.
    pub fn put(&mut self, device: &Device, key: &Key, entry: Entry) {
        self.records.push(Record { device: device.clone(), key: key.clone(), entry });
    }

    /// Stores the entries as [`Cache::put`] would, in one write, and tells what became of each.
    pub fn commit(self) -> Result<Vec<Put>> {
        self.cache.store(self.records, |_| true)
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    // A panic leaves nothing half done: transactions roll back as they unwind.
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cache {
    pub(crate) fn of_layers(layers: Vec<Box<dyn Backend>>, writable: usize, version: Option<String>) -> Self {
        let layers = layers.into_iter().map(Mutex::new).collect();
        let cache = Self {
            layers,
            writable,
            version,
            memo: Memo::default(),
            reports: Mutex::default(),
            claims: Claims::default(),
        };
        cache.reload();
        cache
    }

    /// Loads every layer again, and so sees solutions that others have replaced or removed.
    pub fn reload(&self) {
        for layer in 0..self.layers.len() {
            self.consult(layer, |backend| backend.load());
        }
        self.memo.forget();
    }

    /// The result for `key` on `device`. A null, damaged or stale entry hides no lower layer.
    pub fn get(&self, device: &Device, key: &Key) -> Lookup {
        if let Some(entry) = self.find(device, key, |_| true) {
            return Lookup::Hit(entry);
        }
        if self.is_claimed(device, key) { Lookup::InProgress } else { Lookup::Miss }
    }

    /// The first entry that is not stale and that `accept` takes.
    pub fn find(&self, device: &Device, key: &Key, mut accept: impl FnMut(&Entry) -> bool) -> Option<Arc<Entry>> {
        let mut epoch = match self.memo.get(device, key) {
            Ok(entry) if accept(&entry) => return Some(entry),
            Ok(_) => None,
            Err(epoch) => Some(epoch),
        };
        let devices = device.served_by();
        self.entries(&devices, key).map(Arc::new).find(|entry| {
            if let Some(epoch) = epoch.take() {
                self.memo.remember(epoch, device, key, entry);
            }
            accept(entry)
        })
    }

    /// The entries of `devices` that are not stale, layer by layer, each read when it is asked for.
    fn entries<'a>(&'a self, devices: &'a [Device], key: &'a Key) -> impl Iterator<Item = Entry> + 'a {
        let in_layer = move |layer| {
            devices.iter().map_while(move |device| self.consult(layer, |backend| backend.get(device, key))).flatten()
        };
        (0..self.layers.len()).flat_map(in_layer).flat_map(|entry| entry.current(self.version.as_deref()))
    }

    /// The result of the closest other device with the same gfx name: one of the same wavefront size first,
    /// then by difference in CU count, then one of the same feature flags.
    pub fn nearest(&self, device: &Device, key: &Key) -> Option<Hint> {
        let own = device.served_by();
        let layers = 0..self.layers.len();
        let mut others: Vec<_> = layers.filter_map(|layer| self.consult(layer, |it| it.devices())).flatten().collect();
        others.retain(|other| other.gfx_name() == device.gfx_name() && !own.contains(other));
        others.sort_by_cached_key(|other| {
            let cus = other.cu_count().abs_diff(device.cu_count());
            (other.wavefront_size() != device.wavefront_size(), cus, other.name() != device.name(), other.clone())
        });
        others.into_iter().find_map(|device| {
            let entry = self.entries(std::slice::from_ref(&device), key).next()?;
            Some(Hint { device, entry })
        })
    }

    /// Stores `entry` in the first writable layer; it is on disk when this returns. It replaces what was
    /// there, except that only a measurement replaces or hides a measurement that is not stale.
    ///
    /// A JSON file is written whole each time, so use a [`Batch`] for many entries.
    pub fn put(&self, device: &Device, key: &Key, entry: Entry) -> Result<Put> {
        let record = Record { device: device.clone(), key: key.clone(), entry };
        Ok(self.store(vec![record], |_| true)?.remove(0))
    }

    /// As [`Cache::put`], but `entry` takes the place of a measurement too.
    pub fn overwrite(&self, device: &Device, key: &Key, entry: Entry) -> Result<()> {
        self.store(vec![Record { device: device.clone(), key: key.clone(), entry }], |_| false).map(drop)
    }

    /// Starts a batch.
    pub fn batch(&self) -> Batch<'_> {
        Batch { cache: self, records: Vec::new() }
    }

    /// Writes every writable layer again, without its nulls. No result needs this to be safe.
    /// If one layer fails the others are still written, and the first error is returned.
    pub fn save(&self) -> Result<()> {
        let save = |layer| self.with_layer(layer, |backend| transact(backend, |_| Ok(true)));
        (0..self.writable).map(save).collect::<Vec<_>>().into_iter().collect()
    }

    /// Damage and unreadable layers that were met since the last call, each once. They are also logged
    /// through `tracing`.
    pub fn take_reports(&self) -> Vec<Report> {
        std::mem::take(&mut lock(&self.reports).new)
    }

    pub(crate) fn is_claimed(&self, device: &Device, key: &Key) -> bool {
        let id = claim_id(device, key);
        let held_here = lock(&self.claims.held).contains(&id);
        held_here || self.consult(0, |backend| backend.is_claimed(id)).unwrap_or(false)
    }

    pub(crate) fn stamp(&self, entry: &mut Entry) {
        entry.notes.version = entry.notes.version.take().or_else(|| self.version.clone());
    }

    /// Writes `records`. A stored measurement that `is_protected` yields only to another measurement.
    pub(crate) fn store(&self, mut records: Vec<Record>, is_protected: impl Fn(&Entry) -> bool) -> Result<Vec<Put>> {
        let measurement = |backend: &mut dyn Backend, Record { device, key, entry }: &Record| {
            if !entry.is_measured() {
                for device in &device.served_by() {
                    let stored = backend.get(device, key)?.into_iter();
                    let mut current = stored.flat_map(|old| old.current(entry.notes.version.as_deref()));
                    if let Some(old) = current.find(|old| old.is_measured() && is_protected(old)) {
                        return Ok(Some(old));
                    }
                }
            }
            Ok(None)
        };
        let mut below = Vec::with_capacity(records.len());
        for record in &mut records {
            self.stamp(&mut record.entry);
            below.push((1..self.layers.len()).find_map(|layer| self.consult(layer, |it| measurement(it, record))?));
        }
        let mut outcomes = Vec::with_capacity(records.len());
        let written = self.with_layer(0, |backend| {
            transact(backend, |backend| {
                for (record, below) in records.iter().zip(below) {
                    let kept = measurement(backend, record)?.or(below);
                    if kept.is_none() {
                        backend.set(&record.device, &record.key, Some(&record.entry))?;
                    }
                    outcomes.push(kept.map_or(Put::Stored, |kept| Put::KeptMeasurement(Arc::new(kept))));
                }
                Ok(outcomes.contains(&Put::Stored))
            })
        });
        self.memo.forget();
        written.map(|()| outcomes)
    }

    /// Runs `work` on a layer and collects what it reports. Nulls are routine, and left to `validate`.
    pub(crate) fn with_layer<T>(&self, layer: usize, work: impl FnOnce(&mut dyn Backend) -> T) -> T {
        let (result, reports) = {
            let mut backend = lock(&self.layers[layer]);
            (work(backend.as_mut()), backend.take_reports())
        };
        reports.into_iter().filter(|report| report.kind != ReportKind::Null).for_each(|report| self.report(report));
        result
    }

    /// As `with_layer`, for a read whose failure must not disable the other layers.
    pub(crate) fn consult<T>(&self, layer: usize, read: impl FnOnce(&mut dyn Backend) -> Result<T>) -> Option<T> {
        self.with_layer(layer, read).map_err(|error| self.report(error.into())).ok()
    }

    fn report(&self, report: Report) {
        let mut reports = lock(&self.reports);
        if reports.seen.insert(report.clone()) {
            tracing::warn!("{report}");
            reports.new.push(report);
        }
    }
}
