//! Facts about AMD's GPUs from CDNA2 and RDNA2 on, and about Intel's dg2, as data. The crate is `no_std` and depends on nothing.
//!
//! # 1. Pick a target
//!
//! Name a static such as [`GFX950`], or look one up by its target id and wavefront size.
//!
//! ```
//! use gpu_targets::Target;
//!
//! let target = Target::find("gfx1201", Some(64))?;
//! assert_eq!(target.wave_size, 64);
//! assert!(Target::find("gfx950:xnack-", Some(32)).is_err());
//! # Ok::<(), gpu_targets::TargetError>(())
//! ```
//!
//! # 2. Ask about registers and waits
//!
//! A [`Launch`] says how a kernel is run. It sets the kernel's budget of registers and, with the registers that
//! the kernel uses, its occupancy. [`waits`] has the counters, and which instruction raises which.
//!
//! ```
//! use gpu_targets::{FileCounts, FileId, GFX1201, Launch};
//!
//! let launch = Launch { workgroup_size: 256, min_waves: Some(12), ..Launch::default() };
//! assert_eq!(GFX1201.budget(&launch)[FileId::VGPR.index()], 120);
//!
//! let mut used = FileCounts::default();
//! used[FileId::VGPR.index()] = 96;
//! assert_eq!(GFX1201.occupancy(&launch, used), 16);
//! used[FileId::VGPR.index()] = 97;
//! assert_eq!(GFX1201.occupancy(&launch, used), 12);
//! ```
//!
//! # 3. Describe another GPU
//!
//! A pass reads a [`Target`] and knows no GPU by name. Every field is public, so a GPU that is not shipped here is
//! one more value of the same type. Take what stays the same from the nearest shipped one.
//!
//! ```
//! use gpu_targets::{GFX1201, RegisterGroup, Registers, Step, Target};
//!
//! static SMALL: Target = Target {
//!     name: "small",
//!     registers: Registers {
//!         groups: &[
//!             GFX1201.registers.groups[0],
//!             RegisterGroup {
//!                 steps: &[Step { registers: 128, waves: 4 }, Step { registers: 256, waves: 2 }],
//!                 ..GFX1201.registers.groups[1]
//!             },
//!         ],
//!         ..GFX1201.registers
//!     },
//!     ..GFX1201
//! };
//! assert_eq!(SMALL.max_waves(), 4);
//! ```
//!
//! A new processor of one of AMD's known families is shorter still: see [`amd::Processor`].

#![no_std]

pub mod amd;
mod caches;
mod catalogue;
mod dispatch;
mod intel;
mod occupancy;
mod registers;
mod subtarget;
mod target;
mod tuples;
pub mod waits;

pub use amd::{GFX90A, GFX942, GFX950, GFX1030, GFX1100, GFX1151, GFX1201, GFX1201_WAVE64, GFX1250};
pub use catalogue::TargetError;
pub use intel::DG2;
pub use occupancy::Launch;
pub use registers::{
    FileCounts, FileId, Lanes, MAX_FILES, RegisterFile, RegisterGroup, Registers, SpillHome, Step, Widths,
};
pub use target::{Target, Vendor, Workgroups};
