//! What every kind of container offers: its members, one at a time.

use super::limits::Budget;
use super::{Error, Region};

/// One member of a container.
pub(super) struct Child {
    /// Its name there. With none, it is the container's own fault or its only content.
    pub name: Option<String>,
    pub content: Result<Content, Error>,
}

pub(super) enum Content {
    /// A file of any kind, with Triton's launch file if that lies beside it.
    File(Region, Option<Region>),
    /// Code for this target, finished or not.
    Device(Region, String),
    /// A section that holds offload bundles or offload binaries.
    Offload(Region),
    /// A container that has been opened.
    Opened(Box<dyn Container>),
    /// Something that may hold code and is not read, for this reason.
    Unread(&'static str),
}

impl Child {
    pub fn named(name: impl Into<String>, content: Result<Content, Error>) -> Self {
        Self { name: Some(name.into()), content }
    }

    pub fn unnamed(content: Result<Content, Error>) -> Self {
        Self { name: None, content }
    }
}

pub(super) trait Container: Send {
    /// The next member that may hold code. Unpacking it is charged to `budget`.
    fn next_child(&mut self, budget: &mut Budget) -> Option<Child>;

    /// Whether its table is known to place a member outside it, so that its own end is not known.
    fn has_damaged_table(&self) -> bool {
        false
    }
}

/// A container whose members are all known once its table has been read.
impl Container for std::vec::IntoIter<Child> {
    fn next_child(&mut self, _: &mut Budget) -> Option<Child> {
        self.next()
    }

    fn has_damaged_table(&self) -> bool {
        self.as_slice().iter().any(|child| child.content.is_err())
    }
}
