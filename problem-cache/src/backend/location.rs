//! Which backend a path or a URL calls for.

use std::path::Path;

use super::{Access, Backend, JsonFile};
use crate::{Error, Result};

/// The backend that `location` calls for, by MIGraphX's rule: SQLite if it ends in `.db` or `.sqlite`,
/// else JSON. One that starts with `postgres://` or `postgresql://` is a server, and any other URL is an
/// error. Nothing is read yet.
pub fn open(location: &Path, access: Access) -> Result<Box<dyn Backend>> {
    let text = location.to_string_lossy();
    let refuse = |location: &str, message: &str| Error::Backend { location: location.into(), message: message.into() };
    let lacks = |location, feature| {
        refuse(location, &format!("this build lacks that backend; build with `--features {feature}`"))
    };
    let is_server = text.starts_with("postgres://") || text.starts_with("postgresql://");
    match url_scheme(location) {
        #[cfg(feature = "postgres")]
        Some(_) if is_server => Ok(Box::new(super::Postgres::new(&text, access)?)),
        Some(_) if is_server => Err(lacks("PostgreSQL", "postgres")),
        // The rest of a URL may hold a password.
        Some(scheme) => Err(refuse(scheme, "no cache has such a URL; give a file's path, or postgres://HOST/DATABASE")),
        None if !(text.ends_with(".db") || text.ends_with(".sqlite")) => Ok(Box::new(JsonFile::new(location, access))),
        #[cfg(feature = "sqlite")]
        None => Ok(Box::new(super::SqliteFile::new(location, access))),
        #[cfg(not(feature = "sqlite"))]
        None => Err(lacks(&text, "sqlite")),
    }
}

/// As [`open`], but a file that does not exist is an error and not an empty store.
pub fn open_existing(location: &Path, access: Access) -> Result<Box<dyn Backend>> {
    if url_scheme(location).is_none() {
        let name = location.display().to_string();
        location.metadata().map_err(|cause| Error::Io { location: name, action: "read", cause })?;
    }
    open(location, access)
}

/// The scheme of `location`, such as `redis`, if that is a URL and not a path. One slash after the colon is enough,
/// since joining paths leaves no more; a folder whose name ends in a colon is written `./name:/`.
pub fn url_scheme(location: &Path) -> Option<&str> {
    let (scheme, _) = location.to_str()?.split_once(":/")?;
    let is_scheme = scheme.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.:".contains(letter));
    // A single letter is a Windows drive.
    (is_scheme && scheme.len() > 1).then_some(scheme)
}
