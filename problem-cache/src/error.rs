//! What stops an operation, and what is only reported.

use std::{fmt, io};

/// A text file with more is some other kind of file, and reports on all of it would be many times its size.
pub(crate) const MAX_DAMAGED_RECORDS: usize = 10_000;
pub(crate) const TOO_MUCH_DAMAGE: &str = "more than 10,000 records cannot be read";

/// The newest version of what this crate adds to a store. Stores of every earlier one are read.
pub const FORMAT_VERSION: u32 = 1;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation did nothing. A `location` is a path, or a server's address without its password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A problem or a solution has no JSON form, or does not have the type that was asked for.
    #[error("{0}")]
    Value(String),
    /// A solution was null, which MIGraphX would read as "being tuned".
    #[error("a solution cannot be null, which MIGraphX would take for an unfinished tuning run")]
    NullSolution,
    /// A device was not written as `NAME/CUS/WAVE`.
    #[error("`{0}` is not a device; write NAME/CUS/WAVE, as in gfx942:sramecc+:xnack-/304/64")]
    Device(String),
    /// A store is too damaged for the operation, and was left as it is.
    #[error("{location}: damaged: {reason}")]
    Damaged {
        /// The store.
        location: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A write was refused, because the file may be another program's: it is no cache, or has damage and no entry.
    #[error("{location}: not written, because {reason}; name another file, or move this one away to start anew")]
    NotACache {
        /// The file, which was left as it is.
        location: String,
        /// What speaks against it.
        reason: String,
    },
    /// A later release wrote the store. It is neither read nor changed.
    #[error(
        "{location}: format version {found} is newer than this release knows ({}); upgrade gpu-passes",
        FORMAT_VERSION
    )]
    NewerFormat {
        /// The store.
        location: String,
        /// The version that it states.
        found: String,
    },
    /// The file system refused.
    #[error("{location}: cannot {action}: {cause}")]
    Io {
        /// The store.
        location: String,
        /// What was tried.
        action: &'static str,
        /// The system's answer.
        cause: io::Error,
    },
    /// A backend refused for a reason of its own.
    #[error("{location}: {message}")]
    Backend {
        /// The store.
        location: String,
        /// The reason.
        message: String,
    },
}

impl Error {
    /// The refusal to write a file that shows `damage` and no entry.
    pub(crate) fn no_entry(location: &str, damage: &Report) -> Self {
        Self::NotACache { location: location.into(), reason: format!("no entry of it can be read ({damage})") }
    }
}

/// Something wrong with a store that did not stop the work.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Report {
    /// What sort of thing it is.
    pub kind: ReportKind,
    /// The whole message, which starts with the store's location.
    pub message: String,
}

/// The sorts of [`Report`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReportKind {
    /// A saved "in progress" mark. It reads as a miss, and the next write drops it.
    Null,
    /// A record that is hidden by another of the same device and key, with another solution.
    Repeated,
    /// A record that cannot be read and was skipped.
    DamagedRecord,
    /// A store that cannot be read to its end.
    DamagedFile,
    /// A store was copied before a write dropped what could not be read.
    Copied,
    /// A store could not be consulted at all, and was passed over.
    Unavailable,
}

impl Report {
    /// A report on `location`: a store, with a line or a row where there is one.
    pub fn new(kind: ReportKind, location: impl fmt::Display, detail: impl fmt::Display) -> Self {
        Self { kind, message: format!("{location}: {detail}") }
    }

    pub(crate) fn null(location: impl fmt::Display) -> Self {
        Self::new(ReportKind::Null, location, "a null solution, left by an unfinished tuning run")
    }

    pub(crate) fn damaged_record(location: impl fmt::Display, reason: impl fmt::Display) -> Self {
        Self::new(ReportKind::DamagedRecord, location, format_args!("skipped a damaged record: {reason}"))
    }

    pub(crate) fn repeated(location: impl fmt::Display) -> Self {
        Self::new(ReportKind::Repeated, location, "skipped a repeated key that has another solution")
    }

    /// Whether a rewrite of the store would drop something that a person might want back.
    pub(crate) fn calls_for_copy(&self) -> bool {
        matches!(self.kind, ReportKind::Repeated | ReportKind::DamagedRecord | ReportKind::DamagedFile)
    }
}

impl From<Error> for Report {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Damaged { .. } => ReportKind::DamagedFile,
            _ => ReportKind::Unavailable,
        };
        Self { kind, message: error.to_string() }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
