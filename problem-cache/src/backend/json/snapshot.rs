//! A JSON cache in memory: all canonical text in one buffer, and tables of positions in it.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::hash_table::{self, HashTable};
use hashbrown::{DefaultHashBuilder, HashMap};

use crate::{Device, Digest, Key, Notes};

/// An entry: its key's text runs from `start` to `middle`, and its solution's from there to `end`.
#[derive(Debug)]
pub(super) struct Slot {
    hash: u64,
    start: usize,
    middle: usize,
    end: usize,
}

/// One device's entries in file order, and an index of them.
#[derive(Debug, Default)]
pub(super) struct Bucket {
    pub slots: Vec<Slot>,
    index: HashTable<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Snapshot {
    pub text: Vec<u8>,
    pub buckets: BTreeMap<Device, Bucket>,
    /// Parsed only when their entry is asked for.
    pub notes: HashMap<Digest, Range<usize>>,
    hasher: DefaultHashBuilder,
}

impl Snapshot {
    pub fn key(&self, slot: &Slot) -> &[u8] {
        &self.text[slot.start..slot.middle]
    }

    pub fn solution(&self, slot: &Slot) -> &[u8] {
        &self.text[slot.middle..slot.end]
    }

    pub fn notes(&self, device: &Device, slot: &Slot) -> Option<&[u8]> {
        if self.notes.is_empty() {
            return None;
        }
        let id = Notes::id(device.as_json().as_bytes(), self.key(slot), self.solution(slot));
        self.notes.get(&id).map(|range| &self.text[range.clone()])
    }

    pub fn find(&self, device: &Device, key: &Key) -> Option<&Slot> {
        let key = key.as_json().as_bytes();
        let Bucket { slots, index } = self.buckets.get(device)?;
        index.find(self.hasher.hash_one(key), |&at| self.key(&slots[at]) == key).map(|&at| &slots[at])
    }

    /// Adds the entry that ends the text to `bucket`. If its key is there already, that one stays, and the
    /// answer is whether the two agree.
    pub fn add(&self, bucket: &mut Bucket, start: usize, middle: usize) -> Option<bool> {
        let key = &self.text[start..middle];
        let new = Slot { hash: self.hasher.hash_one(key), start, middle, end: self.text.len() };
        let Bucket { slots, index } = bucket;
        match index.entry(new.hash, |&at| self.key(&slots[at]) == key, |&at| slots[at].hash) {
            hash_table::Entry::Occupied(old) => Some(self.solution(&slots[*old.get()]) == self.solution(&new)),
            hash_table::Entry::Vacant(place) => {
                place.insert(slots.len());
                slots.push(new);
                None
            }
        }
    }
}
