//! A JSON cache in memory: all canonical text in one buffer, and tables of positions in it.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::hash_table::{self, HashTable};
use hashbrown::{DefaultHashBuilder, HashMap};

use crate::{Device, Digest, Key, Notes};

/// The member of a device's object that holds what we add, quoted.
pub(super) const EXTENSION: &str = "\"gpu_passes\"";

/// An entry: its key's text runs from `start` to `middle`, and its solution's from there to `end`.
#[derive(Debug)]
pub(super) struct Slot {
    pub start: usize,
    middle: usize,
    end: usize,
}

/// One device's entries in file order, and an index of them.
#[derive(Debug, Default)]
pub(super) struct Bucket {
    pub slots: Vec<Slot>,
    /// A key's hash and its slot. With the hash here, neither growing nor a near miss touches the text.
    index: HashTable<(u64, usize)>,
}

#[derive(Debug, Default)]
pub(super) struct Snapshot {
    pub text: Vec<u8>,
    pub buckets: BTreeMap<Device, Bucket>,
    /// Parsed only when their entry is asked for.
    pub notes: HashMap<Digest, Range<usize>>,
    /// Whether the file held nothing but white space.
    pub is_blank: bool,
    /// Whether the file had an entry outside any device, if only a null.
    pub has_flat_entries: bool,
    /// The whole text of each flat key that has more members than `name` and `problem`, by its slot's start.
    pub whole_keys: HashMap<usize, Vec<u8>>,
    hasher: DefaultHashBuilder,
}

impl Snapshot {
    pub fn is_empty(&self) -> bool {
        self.buckets.values().all(|bucket| bucket.slots.is_empty())
    }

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
        let hash = self.hasher.hash_one(key);
        index.find(hash, |old| old.0 == hash && self.key(&slots[old.1]) == key).map(|old| &slots[old.1])
    }

    /// Adds the entry that ends the text to `bucket`. If its key is there already, that one stays, and the
    /// answer is whether the two agree.
    pub fn add(&self, bucket: &mut Bucket, start: usize, middle: usize) -> Option<bool> {
        let key = &self.text[start..middle];
        let (hash, new) = (self.hasher.hash_one(key), Slot { start, middle, end: self.text.len() });
        let Bucket { slots, index } = bucket;
        match index.entry(hash, |old| old.0 == hash && self.key(&slots[old.1]) == key, |old| old.0) {
            hash_table::Entry::Occupied(old) => Some(self.solution(&slots[old.get().1]) == self.solution(&new)),
            hash_table::Entry::Vacant(place) => {
                place.insert((hash, slots.len()));
                slots.push(new);
                None
            }
        }
    }
}
