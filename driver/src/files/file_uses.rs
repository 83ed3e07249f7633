//! Keeps a command from writing over a file that it reads, or from writing two results to one file.
//!
//! Files are compared by what they are and not by their names, so links, `..` and redirections hide nothing.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::{self, Metadata};
use std::path::{Component, Path, PathBuf};

use gpu_problem_cache::backend::url_scheme;
use gpu_problem_cache::file_system::link_chain;

use super::Error;

/// The files that one command reads and writes. `-` is standard input or standard output.
#[derive(Debug, Default)]
pub struct FileUses {
    /// What each file is to the command, in words for a message.
    reads: HashMap<Identity, String>,
    writes: HashMap<Identity, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Identity {
    /// A file that exists, by its device and its inode.
    #[cfg(unix)]
    Node(u64, u64),
    /// The place where a file would be created.
    Place(PathBuf),
}

impl FileUses {
    /// Records that the command reads `path`, which is its `role`, such as "the input". Give the reads first.
    pub fn read(&mut self, path: &Path, role: &str) {
        let metadata = if path == "-" { stream_metadata(std::io::stdin()) } else { fs::metadata(path).ok() };
        // What was read from a pipe or a terminal cannot be overwritten.
        if metadata.as_ref().is_none_or(Metadata::is_file) {
            let name = if path == "-" { "on standard input".into() } else { path.display().to_string() };
            self.reads.extend(identity(path, metadata).map(|identity| (identity, format!("{role} {name}"))));
        }
    }

    /// Records that the command writes `path`. It is an error if that file has another use.
    pub fn write(&mut self, path: &Path, role: impl Display) -> Result<(), Error> {
        if let Some(scheme) = url_scheme(path) {
            return Err(Error::Usage(format!("{role} is a `{scheme}` URL; only files can be written")));
        }
        let Some(identity) = written_identity(path) else { return Ok(()) };
        let own = if path == "-" { format!("{role} on standard output") } else { format!("{role} {}", path.display()) };
        if let Some(read) = self.reads.get(&identity) {
            return Err(Error::Usage(format!("{own} would overwrite {read}: they are the same file")));
        }
        match self.writes.insert(identity, own.clone()) {
            Some(other) => Err(Error::Usage(format!("{own} would collide with {other}: they are the same file"))),
            None => Ok(()),
        }
    }

    /// As [`FileUses::write`], for the one result that may take the place of what the command reads: that of a single
    /// pass, or a cache that is added to. Record it after the other writes.
    pub fn rewrite(mut self, path: &Path, role: impl Display) -> Result<(), Error> {
        if !is_stream(path) {
            self.reads.clear();
        }
        self.write(path, role)
    }

    /// Whether `path` is standard output, under whatever name.
    pub fn is_standard_output(path: &Path) -> bool {
        is_stream(path) && written_identity(path) == written_identity("-".as_ref())
    }
}

/// Whether `path` names a descriptor that is open already, as `-` and `/dev/stdout` do.
pub(super) fn is_stream(path: &Path) -> bool {
    let is_descriptor = |name: PathBuf| {
        name.starts_with("/dev/fd") || (name.starts_with("/proc") && name.parent().is_some_and(|it| it.ends_with("fd")))
    };
    path == "-" || link_chain(path).any(is_descriptor)
}

fn written_identity(path: &Path) -> Option<Identity> {
    identity(path, if path == "-" { stream_metadata(std::io::stdout()) } else { fs::metadata(path).ok() })
}

/// It is `None` for a device such as a terminal or `/dev/null`, which any number of outputs may share.
fn identity(path: &Path, metadata: Option<Metadata>) -> Option<Identity> {
    #[cfg(unix)]
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    match metadata {
        #[cfg(unix)]
        Some(it) => (!it.file_type().is_char_device()).then(|| Identity::Node(it.dev(), it.ino())),
        _ if path == "-" => None,
        _ => {
            let place = place(path);
            // `new/../a.ll` names no file until the command has created the folder `new`.
            match fs::metadata(&place) {
                Ok(metadata) if cfg!(unix) => identity(&place, Some(metadata)),
                _ => Some(Identity::Place(place)),
            }
        }
    }
}

/// The absolute path without links that `path` will have once its missing folders exist.
fn place(path: &Path) -> PathBuf {
    /// Links followed before giving up on a loop, as Linux does.
    const MAX_LINKS: u32 = 40;

    fn walk(place: &mut PathBuf, path: &Path, links_left: &mut u32) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = place.pop(),
                _ => place.push(component),
            }
            if let Some(target) = place.read_link().ok().filter(|_| *links_left > 0) {
                *links_left -= 1;
                place.pop();
                walk(place, &target, links_left);
            }
        }
    }
    let mut place = std::env::current_dir().unwrap_or_default();
    walk(&mut place, path, &mut { MAX_LINKS });
    place
}

#[cfg(unix)]
fn stream_metadata(stream: impl std::os::fd::AsFd) -> Option<Metadata> {
    fs::File::from(stream.as_fd().try_clone_to_owned().ok()?).metadata().ok()
}

#[cfg(not(unix))]
fn stream_metadata<T>(_: T) -> Option<Metadata> {
    None
}
