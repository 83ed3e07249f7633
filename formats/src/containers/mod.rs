//! Finds code objects in the files that they ship in.
//!
//! [`Members`] walks through a file and all that is nested in it: wheels and other zip files, archives, host objects
//! and shared libraries, offload bundles and offload binaries. It reads only tables, and hands out each code object as
//! a [`Region`] that has not been read yet. What is compressed is unpacked one member at a time, into a temporary file
//! unless it is small. So memory does not grow with the size of the file.
//!
//! ```no_run
//! use gpu_formats::containers::{Found, Members, Region};
//!
//! for member in Members::new(Region::of_file(std::fs::File::open("librocblas.so")?)?) {
//!     match member.found {
//!         Ok(Found::Code(code)) => println!("{:?}: {} bytes for {}", member.place, code.region.len(), code.target),
//!         Ok(Found::Other { reason, .. }) => println!("{:?}: {reason}", member.place),
//!         Err(damage) => eprintln!("{:?}: {damage}", member.place),
//!     }
//! }
//! # Ok::<(), std::io::Error>(())
//! ```

mod archive;
mod bundle;
mod child;
mod error;
mod host;
mod kind;
mod limits;
mod members;
mod offload;
mod region;
#[cfg(feature = "testing")]
pub mod testing;
pub(crate) mod unpack;
mod wheel;
mod write;

pub use error::Error;
pub use kind::{Kind, launch_file_of};
pub use limits::{MAX_CODE_BYTES, MAX_DEPTH, MAX_UNPACKED_BYTES};
pub use members::{Code, Found, Member, Members};
pub use offload::BUNDLE_PREFIX;
pub use region::Region;
pub use write::write_bundle;
