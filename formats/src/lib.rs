//! LLVM MIR, AMD assembly and G4 IR for the gpu-passes family.
//!
//! Each module reads a text format, shows it to the passes through their public traits, applies their edits and
//! writes it again. None needs an outside tool. A compiler with an IR of its own does not need this crate.
//!
//! | Module | Text | Passes |
//! |---|---|---|
//! | [`mir`] | LLVM's machine IR, from `llc -stop-before` | [allocation](mir::regalloc), [waits](mir::waits) |
//! | [`asm`] | AMD assembly, `llvm-objdump`'s listings and code objects | waits, wait states |
//! | [`assembler`] | AMD assembly with physical or virtual registers, to an input for the linker | the back end |
//! | [`g4`] | Intel's G4 IR | allocation, scoreboard marks |
//! | [`xe`] | Intel's Xe assembly, and `iga64`'s listings | the scoreboard's checker |
//! | [`zebin`] | the programs that Intel's runtime loads | |
//! | `containers`, a feature | the libraries, offload bundles, archives and wheels that code objects ship in | |
//! | `source_lines`, the feature `source-lines` | line tables, as DWARF or as `.loc` directives | |
//!
//! The steps are the same in each: **read** the text, which stays borrowed; make a **view** of one function; run the
//! pass and its checker on the view; **apply** the result; **print**. Errors carry their line. Here MIR goes through
//! both passes:
//!
//! ```
//! use gpu_formats::mir::{Module, regalloc, waits};
//! use gpu_regalloc::{Allocator, Options};
//! use gpu_targets::GFX950;
//! use gpu_waitcnt::{ApplyWaits, WaitInserter};
//!
//! let text = "name: copy
//! machineFunctionInfo:
//!   isEntryFunction: true
//! body: |
//!   bb.0:
//!     liveins: $vgpr0
//!     %0:vgpr_32 = COPY $vgpr0
//!     %1:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec
//!     DS_WRITE_B32_gfx9 %0, %1, 4, 0, implicit $exec
//!     S_ENDPGM 0
//! ";
//! let mut module = Module::parse(text)?;
//! for function in module.functions_mut() {
//!     let facts = regalloc::Facts::read(function, &GFX950)?;
//!     let view = facts.view(function)?;
//!     let allocation = Allocator::new().run(&view, facts.files(), &Options::default())?;
//!     gpu_regalloc::check(&view, facts.files(), &allocation)?;
//!     facts.apply(function, &allocation);
//!
//!     // In a real pipeline `llc` lowers copies and spills here.
//!     let facts = waits::Facts::read(function, &GFX950, waits::Overrides::default())?;
//!     let edits = WaitInserter::new(&GFX950).run(&facts.view(function))?;
//!     function.apply_waits(&edits);
//! }
//! assert!(module.to_string().contains("S_WAITCNT 49279\n    DS_WRITE_B32_gfx9 renamable $vgpr0, renamable $vgpr1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The `files` module of `gpu-passes` does this for whole files, and drives LLVM around it.

pub mod asm;
pub mod assembler;
#[cfg(feature = "containers")]
pub mod containers;
pub mod g4;
pub mod mir;
#[cfg(feature = "source-lines")]
pub mod source_lines;
pub mod xe;
mod yaml;
pub mod zebin;
