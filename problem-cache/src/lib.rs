//! GPU tuning results by device and problem, in MIGraphX's JSON and SQLite files or in PostgreSQL.
//!
//! Open a [`Cache`], name a [`Device`] and a [`Key`], and ask for the result or tune it. Problems and
//! solutions are any `serde` types.
//!
//! ```
//! use std::time::Duration;
//! use gpu_problem_cache::{Cache, Device, Entry, Error, Key};
//!
//! #[derive(serde::Serialize)]
//! struct Gemm { m: u32, n: u32, k: u32 }
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Tile { rows: u32, columns: u32 }
//!
//! # let folder = tempfile::tempdir()?;
//! # let (mine, shipped) = (folder.path().join("mine.json"), folder.path().join("shipped.json"));
//! let cache = Cache::builder().writable(&mine).read_only(&shipped).version("my-compiler 1.4").open()?;
//! let device: Device = "gfx942:sramecc+:xnack-/304/64".parse()?;
//! let key = Key::new("gemm", &Gemm { m: 96, n: 640, k: 320 })?;
//!
//! // However many threads and processes ask, one tunes and the others wait for its result.
//! let still_valid = |entry: &Entry| entry.solution.to::<Tile>().is_ok();
//! let entry = cache.get_or_tune(&device, &key, still_valid, || {
//!     Ok::<_, Error>(Entry::new(&Tile { rows: 32, columns: 64 })?.measured(Duration::from_micros(11)))
//! })?;
//! assert_eq!(entry.solution.to::<Tile>()?.rows, 32);
//!
//! // It is on disk already.
//! assert_eq!(Cache::open(&mine)?.get(&device, &key).hit(), Some(entry));
//! for report in cache.take_reports() {
//!     eprintln!("warning: {report}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - [`Cache::get`], [`Cache::put`] and [`Cache::batch`] are the plain operations, [`Cache::try_claim`]
//!   never waits, and [`Cache::nearest`] gives a starting point from a similar GPU.
//! - [`Contents`], [`merge`], [`validate`] and [`prune`] work on whole stores, and [`TunableOpFile`] writes
//!   their entries for PyTorch.
//! - Another store implements [`backend::Backend`] and runs the [`conformance`] tests.
//!
//! The feature `sqlite` is on by default and compiles SQLite in; `postgres` is off.

pub mod backend;
mod builder;
mod cache;
mod claim;
pub mod conformance;
mod device;
mod digest;
mod entry;
mod error;
pub mod file_system;
mod maintenance;
mod memo;
mod merge;
mod tunable_op;
mod value;

pub use builder::Builder;
pub use cache::{Batch, Cache, Hint, Lookup, Put};
pub use claim::{Attempt, Claim};
pub use device::Device;
pub use digest::Digest;
pub use entry::{Entry, Notes, Provenance, Record, Time};
pub use error::{Error, FORMAT_VERSION, Report, ReportKind, Result};
pub use maintenance::{Contents, Filter, Validation, prune, validate};
pub use merge::{Conflict, Merged, OnConflict, convert, merge};
pub use tunable_op::{Exported, TunableOpFile};
pub use value::{Key, Solution};
