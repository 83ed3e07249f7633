//! Recent hits, so that a repeated lookup touches no backend.

use std::sync::{Arc, PoisonError, RwLock};

use hashbrown::{Equivalent, HashMap};

use crate::{Device, Entry, Key};

/// The memo starts afresh at this many hits, so its memory does not follow the size of the files.
const CAPACITY: usize = 1 << 15;

#[derive(Default)]
pub(crate) struct Memo(RwLock<Hits>);

#[derive(Default)]
struct Hits {
    entries: HashMap<(Device, Key), Arc<Entry>>,
    epoch: Epoch,
}

/// Counts the writes, so that a hit that was read before one is not remembered after it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Epoch(u64);

#[derive(Hash)]
struct Borrowed<'a>(&'a Device, &'a Key);

impl Equivalent<(Device, Key)> for Borrowed<'_> {
    fn equivalent(&self, (device, key): &(Device, Key)) -> bool {
        self.1 == key && self.0 == device
    }
}

impl Memo {
    /// The remembered hit, or the epoch to remember one under.
    pub fn get(&self, device: &Device, key: &Key) -> Result<Arc<Entry>, Epoch> {
        let hits = self.0.read().unwrap_or_else(PoisonError::into_inner);
        hits.entries.get(&Borrowed(device, key)).cloned().ok_or(hits.epoch)
    }

    pub fn remember(&self, epoch: Epoch, device: &Device, key: &Key, entry: &Arc<Entry>) {
        let mut hits = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if hits.entries.len() == CAPACITY {
            hits.entries.clear();
        }
        if hits.epoch == epoch {
            hits.entries.insert((device.clone(), key.clone()), Arc::clone(entry));
        }
    }

    pub fn forget(&self) {
        let mut hits = self.0.write().unwrap_or_else(PoisonError::into_inner);
        *hits = Hits { entries: HashMap::new(), epoch: Epoch(hits.epoch.0 + 1) };
    }
}
