//! Where `check` and `inspect` look for code, and what they meet there.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use super::Error;

/// Where to look for finished code.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// Files of any kind, and folders. `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// Only code that runs on one of these processors or target ids is taken. With none here, the target of the
    /// [`Options`](super::Options) selects, and with none there either all code is taken.
    pub targets: Vec<String>,
}

impl Search {
    /// A search through `paths` for all code.
    pub fn of(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { paths: paths.into_iter().map(Into::into).collect(), targets: Vec::new() }
    }
}

/// Where a piece of code is. It prints as the file and its members, with `!` between them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Place {
    /// The file on disk.
    pub file: String,
    /// The way through the containers in that file, from the outermost on. It is empty if the file is the code.
    #[serde(rename = "place")]
    pub members: Vec<String>,
    /// Which of [`Search::paths`] leads here.
    #[serde(skip)]
    pub path_index: usize,
}

impl Place {
    /// The members without the numbers of bundles, which change whenever a library gains a source file.
    pub(crate) fn lasting_members(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(String::as_str).filter(|name| !name.starts_with(gpu_formats::containers::BUNDLE_PREFIX))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.members.iter().try_for_each(|member| write!(f, "!{member}"))
    }
}

/// One thing that a [`Search`] has met.
#[derive(Debug)]
pub enum Entry<T> {
    /// A code object or a text, and what came of it.
    Done(T),
    /// Code that was left out.
    Skipped(Skipped),
    /// A file or a member that could not be read. A search that finds no code to work on also ends with this.
    Failed(Error),
}

/// Code that was left out, such as that for a processor which is not supported or was not asked for.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    /// Where it is.
    #[serde(flatten)]
    pub place: Place,
    /// Its processor, if that is known.
    pub target: Option<String>,
    /// The same with its settings, such as `gfx908:xnack-`.
    pub target_id: Option<String>,
    /// Why it was left out.
    pub reason: &'static str,
}

impl Skipped {
    pub(crate) fn new(place: Place, target_id: Option<String>, reason: &'static str) -> Self {
        let target = target_id.as_deref().map(|id| processor_of(id).to_owned());
        Self { place, target, target_id, reason }
    }
}

/// The processor of a target id.
pub(crate) fn processor_of(id: &str) -> &str {
    id.split(':').next().unwrap_or(id)
}
