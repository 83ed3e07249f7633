//! The files in a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::files::Error;

/// The regular files in and below `root`, in the order of their names.
///
/// A symbolic link is followed only if it leads somewhere new: not into `root`, not to a folder that holds `root`, and
/// not to where another link has led. So circles end, and `libx.so.1 -> libx.so.1.2` is one file.
pub(super) fn files_in(root: &Path) -> impl Iterator<Item = Result<PathBuf, Error>> + Send + use<> {
    let real_root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
    let mut reached = HashSet::from([real_root.clone()]);
    let is_new = move |entry: &DirEntry| {
        if entry.depth() == 0 || !entry.path_is_symlink() {
            return true;
        }
        let Ok(target) = entry.path().canonicalize() else { return false };
        let is_known = real_root.starts_with(&target) || target.ancestors().any(|folder| reached.contains(folder));
        !is_known && reached.insert(target)
    };
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_new);
    entries.filter_map(|entry| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
        Err(error) => {
            let path = error.path().unwrap_or(Path::new("")).to_owned();
            let cause = error.into_io_error()?;
            // A link that leads nowhere, or to itself, hides no code. One that may not be followed might.
            let is_dead_link = path.is_symlink() && cause.kind() != std::io::ErrorKind::PermissionDenied;
            (!is_dead_link).then(|| Err(Error::io(&path)(cause)))
        }
    })
}
