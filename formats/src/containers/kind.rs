//! What a file is, by its first bytes and its name.

use std::path::{Path, PathBuf};

use object::elf::{ELFMAG, EM_AMDGPU};

use crate::zebin;

pub(super) const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(super) const COMPRESSED_BUNDLE_MAGIC: &[u8] = b"CCOB";
pub(super) const OFFLOAD_BINARY_MAGIC: &[u8] = b"\x10\xff\x10\xad";

/// What a file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An ELF file for an AMD GPU.
    CodeObject,
    /// An ELF file for an Intel GPU.
    Zebin,
    /// Any other ELF file: an object, a shared library or a program, which may hold GPU code in a section.
    Host,
    /// One or more of Clang's offload bundles, compressed or not, or of LLVM's offload binaries.
    Offload,
    /// An archive as `ar` writes it.
    Archive,
    /// A wheel, or any other zip file.
    Zip,
    /// LLVM bitcode.
    Bitcode,
    /// A file that is compressed as a whole, with gzip, bzip2, xz or zstd. It is not opened.
    Compressed,
    /// None of these.
    Unknown,
}

impl Kind {
    /// How many bytes [`Kind::of`] looks at.
    pub const HEAD_BYTES: u64 = 64;

    /// The kind of the file that starts with `head`.
    pub fn of(head: &[u8]) -> Self {
        let is = |magics: &[&[u8]]| magics.iter().any(|magic| head.starts_with(magic));
        match () {
            () if is(&[&ELFMAG]) && head.get(18..20) == Some(&EM_AMDGPU.0.to_le_bytes()) => Self::CodeObject,
            () if zebin::is_program(head) => Self::Zebin,
            () if is(&[&ELFMAG]) => Self::Host,
            // Text can start with the four letters too, but has no zero where the version's high byte is.
            () if is(&[COMPRESSED_BUNDLE_MAGIC]) && head.get(5).is_none_or(|&byte| byte == 0) => Self::Offload,
            () if is(&[BUNDLE_MAGIC, OFFLOAD_BINARY_MAGIC]) => Self::Offload,
            () if is(&[b"!<arch>\n", b"!<thin>\n"]) => Self::Archive,
            () if is(&[b"PK\x03\x04", b"PK\x05\x06"]) => Self::Zip,
            () if is(&[b"BC\xc0\xde", b"\xde\xc0\x17\x0b"]) => Self::Bitcode,
            () if is(&[b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd"]) => Self::Compressed,
            () => Self::Unknown,
        }
    }

    /// Whether such a file is finished GPU code, or can hold some.
    pub fn may_hold_code(self) -> bool {
        !matches!(self, Self::Bitcode | Self::Compressed | Self::Unknown)
    }

    /// Whether a file called `name` that starts with `head` and holds no code is a damaged code object, and not just
    /// some other file. Several languages also end their files with `.co`, but those are text.
    pub fn is_promised_by(name: &Path, head: &[u8]) -> bool {
        let is_binary = head.is_empty() || head.contains(&0);
        name.extension().is_some_and(|extension| extension == "hsaco" || (extension == "co" && is_binary))
    }
}

/// The file in which Triton says how to launch the kernel of the code object or assembly at `path`, if it has one.
pub fn launch_file_of(path: &Path) -> Option<PathBuf> {
    path.extension().filter(|extension| *extension == "hsaco" || *extension == "amdgcn")?;
    Some(path.with_extension("json"))
}
