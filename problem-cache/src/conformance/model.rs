//! Runs of cache operations, held against a plain map.

use std::collections::BTreeMap;
use std::time::Duration;

use super::fixture::{Handles, device, key};
use crate::{Cache, Contents, Device, Entry, Key, Record, Result, prune};

#[derive(Default)]
struct Model(BTreeMap<(Device, Key), Entry>);

impl Model {
    fn matches(&self, device: &Device, key: &Key) -> impl Iterator<Item = &Entry> {
        let wider = [device.clone(), device.any_features(), Device::any()];
        wider.map(|device| self.0.get(&(device, key.clone()))).into_iter().flatten()
    }

    fn put(&mut self, Record { device, key, entry }: Record) {
        if entry.is_measured() || !self.matches(&device, &key).any(Entry::is_measured) {
            self.0.insert((device, key), entry);
        }
    }
}

/// The record that a byte stands for: one of 4 devices, 4 problems, 4 solutions and 3 kinds of time.
fn record(byte: u8) -> Result<Record> {
    let [on, problem, solution, time] = [0, 2, 4, 6].map(|shift| usize::from(byte >> shift & 3));
    let devices = [device(), device().any_features(), Device::any(), Device::new("gfx942:xnack+", 304, 64)];
    let (entry, duration) = (Entry::new(&solution)?, Duration::from_micros(byte.into()));
    let entry = match time {
        0 => entry.measured(duration),
        1 => entry,
        _ => entry.estimated(duration),
    };
    Ok(Record { device: devices[on].clone(), key: key(problem), entry })
}

/// Plays `script` through two caches on one store, which starts empty, and panics when an answer is not a
/// plain map's. Any bytes are a script, so a fuzzer can supply them.
pub fn play(open: Handles<'_>, script: &[u8]) -> Result<()> {
    let new_cache = || Cache::builder().writable_backend(open()).open();
    let (mut caches, mut model) = ([new_cache()?, new_cache()?], Model::default());
    for &[operation, first, second] in script.as_chunks().0 {
        let (cache, records) = (&mut caches[usize::from(operation & 1)], [record(first)?, record(second)?]);
        let [Record { device, key, entry }, asked] = records.clone();
        match operation >> 1 & 7 {
            0..4 => {
                cache.put(&device, &key, entry.clone())?;
                model.put(Record { device, key, entry });
            }
            4 => {
                let mut batch = cache.batch();
                records.iter().for_each(|record| batch.put(&record.device, &record.key, record.entry.clone()));
                batch.commit()?;
                records.into_iter().for_each(|record| model.put(record));
            }
            5 => {
                let picked = model.0.extract_if(.., |at, _| at.1 == key).count();
                assert_eq!(prune(&mut *open(), |record| record.key == key)?, picked, "prune counts what it removes");
                cache.reload();
            }
            6 => {
                cache.save()?;
                cache.reload();
            }
            _ => *cache = new_cache()?,
        }
        let found = cache.get(&asked.device, &asked.key).hit();
        assert_eq!(found.as_deref(), model.matches(&asked.device, &asked.key).next(), "a lookup follows the model");
        assert_eq!(cache.take_reports(), [], "a sound store reports nothing");
    }
    let stored = Contents::read(&mut *open())?.records.into_iter().map(|it| ((it.device, it.key), it.entry));
    assert_eq!(stored.collect::<BTreeMap<_, _>>(), model.0, "the store follows the model");
    Ok(())
}
