//! Where entries are kept: the [`Backend`] trait and the stores that ship.

mod interface;
mod json;
mod location;
mod lock_file;
mod memory;
#[cfg(feature = "postgres")]
mod password;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod row;
#[cfg(feature = "sqlite")]
mod sqlite;
mod store_file;

#[cfg(feature = "postgres")]
pub use self::postgres::Postgres;
pub(crate) use interface::transact;
pub use interface::{Access, Backend};
pub use json::JsonFile;
pub use location::{open, open_existing, url_scheme};
pub use memory::Memory;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteFile;
pub(crate) use store_file::StoreFile;
