//! A store that lives as long as its handle.

use std::collections::BTreeMap;

use super::Backend;
use crate::{Device, Entry, Key, Record, Result};

/// Entries in memory: the writable layer of a cache that has no writable path.
#[derive(Debug, Default)]
pub struct Memory {
    name: Option<String>,
    devices: BTreeMap<Device, BTreeMap<Key, Entry>>,
    /// What the open transaction replaced, oldest first.
    undo: Vec<(Device, Key, Option<Entry>)>,
}

impl Memory {
    /// A store that messages call `name`.
    pub(crate) fn named(name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..Self::default() }
    }

    fn replace(&mut self, device: &Device, key: &Key, entry: Option<Entry>) -> Option<Entry> {
        let entries = self.devices.entry(device.clone()).or_default();
        match entry {
            Some(entry) => entries.insert(key.clone(), entry),
            None => entries.remove(key),
        }
    }
}

impl Backend for Memory {
    fn location(&self) -> &str {
        self.name.as_deref().unwrap_or("memory")
    }

    fn load(&mut self) -> Result<()> {
        Ok(())
    }

    fn get(&mut self, device: &Device, key: &Key) -> Result<Option<Entry>> {
        Ok(self.devices.get(device).and_then(|entries| entries.get(key)).cloned())
    }

    fn devices(&mut self) -> Result<Vec<Device>> {
        Ok(self.devices.keys().cloned().collect())
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Record)) -> Result<()> {
        for (device, entries) in &self.devices {
            for (key, entry) in entries {
                visit(Record { device: device.clone(), key: key.clone(), entry: entry.clone() });
            }
        }
        Ok(())
    }

    fn begin(&mut self) -> Result<()> {
        Ok(())
    }

    fn set(&mut self, device: &Device, key: &Key, entry: Option<&Entry>) -> Result<()> {
        let replaced = self.replace(device, key, entry.cloned());
        self.undo.push((device.clone(), key.clone(), replaced));
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        self.undo.clear();
        Ok(())
    }

    fn rollback(&mut self) {
        while let Some((device, key, entry)) = self.undo.pop() {
            self.replace(&device, &key, entry);
        }
    }
}
