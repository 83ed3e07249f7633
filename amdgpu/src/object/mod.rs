//! Code objects: the ELF files that AMD's runtimes load.
//!
//! A [`CodeObject`] collects finished functions and data, and links them. An [`ObjectFile`] reads the result, or any
//! other code object.
//!
//! ```
//! use gpu_amdgpu::object::*;
//! use gpu_targets::GFX942;
//!
//! // Choose the inputs first: that decides where each arrives.
//! let mut descriptor = Descriptor::new(&GFX942);
//! descriptor.enable(&GFX942, Input::KernargSegmentPtr);
//! assert_eq!(descriptor.location(&GFX942, Input::WorkgroupIdX), Some(InputLocation::Sgprs { first: 2, count: 1 }));
//! let mut arguments = Arguments::default();
//! arguments.push(Argument::global_buffer().named("out"), 8);
//!
//! // Then make the code, and say what it uses.
//! let s_endpgm = 0xbf81_0000u32.to_le_bytes();
//! let usage = Usage { vgprs: 4, code_bytes: s_endpgm.len(), ..Usage::default() };
//! let kernel = KernelHeader::new(&GFX942, "nothing", descriptor, &arguments, 256, &usage);
//! let code = MachineCode { name: "nothing".into(), bytes: s_endpgm.into(), relocations: vec![], kernel: Some(kernel) };
//! let hsaco = CodeObject::new(&GFX942).add(&code).finish()?;
//!
//! let file = ObjectFile::parse(&hsaco)?;
//! assert_eq!((file.target().name, file.functions()[0].bytes), ("gfx942", &s_endpgm[..]));
//! assert_eq!(file.kernel_metadata()?[0].kernarg_segment_size, 8);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Beneath that, [`link`] takes [`Relocatable`]s: sections and symbols as an assembler makes them.

mod code_object;
mod descriptor;
mod elf_file;
mod identity;
mod import;
mod kernel;
mod link;
mod metadata;
mod read;
mod relocatable;

pub use code_object::{CodeObject, Data, Finished, MachineCode};
pub use descriptor::{Descriptor, DescriptorError, Directives, Grant, Input, InputLocation};
pub use elf_file::ReadError;
pub use identity::{Version, target_id, target_id_in_header};
pub use kernel::{DESCRIPTOR_SUFFIX, KernelHeader, Usage};
pub use link::{LinkError, link};
pub use metadata::{Argument, Arguments, Hidden, KernelMetadata, Map, MetadataError, Value, verify_metadata};
pub use read::{Function, LoadedSection, NamedAddress, ObjectFile, Pointer, UnresolvedReference};
pub use relocatable::{
    Binding, Definition, Relocatable, Relocation, RelocationKind, Section, SectionKind, Symbol, SymbolKind, Visibility,
};
