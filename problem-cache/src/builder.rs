//! Choosing a cache's layers.

use std::path::{Path, PathBuf};

use crate::backend::{self, Access, Backend, Memory};
use crate::{Cache, Result};

/// The layers and the version of a [`Cache`] that is about to be opened.
#[derive(Default)]
#[must_use]
pub struct Builder {
    writable: Vec<Source>,
    read_only: Vec<Source>,
    version: Option<String>,
}

enum Source {
    Location(PathBuf),
    Backend(Box<dyn Backend>),
}

impl Cache {
    /// Starts to choose layers. With no writable one, new results are kept in memory.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A cache of one writable layer.
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        Self::builder().writable(location).open()
    }
}

impl Builder {
    /// Adds a writable layer; new results go to the first. [`backend::open`] tells what a location may be.
    /// An empty one configures nothing.
    pub fn writable(mut self, location: impl AsRef<Path>) -> Self {
        self.writable.push(Source::Location(location.as_ref().into()));
        self
    }

    /// Adds a layer that is never written. These are searched after all the writable ones.
    pub fn read_only(mut self, location: impl AsRef<Path>) -> Self {
        self.read_only.push(Source::Location(location.as_ref().into()));
        self
    }

    /// Adds a writable layer with a backend of the caller's.
    pub fn writable_backend(mut self, backend: Box<dyn Backend>) -> Self {
        self.writable.push(Source::Backend(backend));
        self
    }

    /// Adds a read-only layer with a backend of the caller's.
    pub fn read_only_backend(mut self, backend: Box<dyn Backend>) -> Self {
        self.read_only.push(Source::Backend(backend));
        self
    }

    /// The version of what produces solutions. New entries record it, and an entry that records another
    /// is stale: a miss. An entry that records none, such as MIGraphX's, is never stale.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Loads every layer. It fails only on a location that names no backend of this build: a layer that
    /// cannot be read is passed over and shows in [`Cache::take_reports`].
    pub fn open(self) -> Result<Cache> {
        let mut layers = backends(self.writable, Access::Writable)?;
        if layers.is_empty() {
            layers.push(Box::new(Memory::default()));
        }
        let writable = layers.len();
        layers.extend(backends(self.read_only, Access::ReadOnly)?);
        Ok(Cache::of_layers(layers, writable, self.version))
    }
}

fn backends(sources: Vec<Source>, access: Access) -> Result<Vec<Box<dyn Backend>>> {
    let open = |source| match source {
        Source::Location(location) if location.as_os_str().is_empty() => None,
        Source::Location(location) => Some(backend::open(&location, access)),
        Source::Backend(backend) => Some(Ok(backend)),
    };
    sources.into_iter().filter_map(open).collect()
}
