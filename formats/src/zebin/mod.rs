//! The programs that Intel's runtime loads, as `ocloc --format zebin` writes them.
//!
//! A zebin is an ELF file with a section of code for each kernel, and YAML in `.ze_info` that says how to launch them.
//! G4 IR has no table of arguments, so a program is not made from nothing: [`Program::replace`] puts new code into the
//! one that `ocloc` has made of the same source, behind the prologue that loads the kernel's inputs.

mod elf;
mod error;
mod info;
mod replacement;

use std::fmt::Write;
use std::ops::Range;

use sha2::{Digest, Sha256};

use elf::{Elf, text_section};
pub use error::Error;
pub use info::KernelInfo;
pub use replacement::{Relocation, Replacement};

/// dg2's number among Intel's products.
const DG2_PRODUCT: u32 = 1270;

const NT_INTELGT_PRODUCT_FAMILY: u32 = 1;
const NT_INTELGT_TARGET_METADATA: u32 = 3;

/// The section with the comments that the checker needs and the encoding drops. Each line is `KERNEL ADDRESS COMMENT`.
/// The runtime ignores it.
const COMMENTS: &str = ".misc.gpu-passes.comments";

/// The hardware fetches instructions ahead, so code is padded to a multiple of the first and then by the second.
const CODE_ALIGNMENT: usize = 64;
const PREFETCHED_BYTES: usize = 128;

/// Whether `bytes` are an ELF file for an Intel GPU.
pub fn is_program(bytes: &[u8]) -> bool {
    elf::is_for_intel_gpu(bytes)
}

/// A program. It borrows the bytes that it was read from.
#[derive(Clone, Debug)]
pub struct Program<'b> {
    elf: Elf<'b>,
    ze_info: String,
    kernels: Vec<KernelInfo>,
}

/// The encoded instructions of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Code<'p> {
    /// All of them, without the padding.
    pub bytes: &'p [u8],
    /// How many bytes of them are the prologue.
    pub prologue: usize,
}

impl<'b> Program<'b> {
    /// Reads a program.
    pub fn read(bytes: &'b [u8]) -> Result<Self, Error> {
        let elf = Elf::read(bytes)?;
        let ze_info = elf.contents(".ze_info").ok_or("there is no section .ze_info, so this is no zebin")?;
        let ze_info = str::from_utf8(ze_info).map_err(|_| ".ze_info is not UTF-8")?.to_owned();
        Ok(Self { kernels: info::read(&ze_info)?, elf, ze_info })
    }

    /// The number of the product that it is for, if that is stated and is not dg2.
    pub fn other_product(&self) -> Option<u32> {
        self.elf.compatibility_note(NT_INTELGT_PRODUCT_FAMILY).filter(|&product| product != DG2_PRODUCT)
    }

    /// Whether it is for dg2's first stepping alone, which `ocloc -device dg2` means and which was never sold.
    pub fn is_for_first_stepping(&self) -> bool {
        // The note's bytes are flags, then five bits for the least revision.
        self.elf.compatibility_note(NT_INTELGT_TARGET_METADATA).is_some_and(|target| target >> 8 & 31 == 0)
    }

    /// The SHA-256 of the SPIR-V that it was compiled from, if it holds that.
    pub fn source_digest(&self) -> Option<String> {
        Some(Sha256::digest(self.elf.contents(".spv")?).iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// Its kernels.
    pub fn kernels(&self) -> &[KernelInfo] {
        &self.kernels
    }

    /// Its kernel called `name`.
    pub fn kernel(&self, name: &str) -> Option<&KernelInfo> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    /// The instructions of `kernel`.
    pub fn code(&self, kernel: &str) -> Result<Code<'_>, Error> {
        let Range { start, end } = self.elf.body(kernel)?;
        let bytes = self.elf.contents(&text_section(kernel)).and_then(|text| text.get(..end));
        Ok(Code { bytes: bytes.ok_or_else(|| format!("the code of {kernel} is cut short"))?, prologue: start })
    }

    /// The comments of `kernel` that [`replace`](Self::replace) has stored, each with the address of its instruction.
    pub fn comments<'p>(&'p self, kernel: &'p str) -> impl Iterator<Item = (u32, &'p str)> {
        self.comment_lines().filter_map(move |line| {
            let (address, comment) = line.strip_prefix(kernel)?.strip_prefix(' ')?.split_once(' ')?;
            Some((address.parse().ok()?, comment))
        })
    }

    fn comment_lines(&self) -> std::str::Lines<'_> {
        self.elf.contents(COMMENTS).and_then(|comments| str::from_utf8(comments).ok()).unwrap_or("").lines()
    }

    /// Puts `new` in the place of all that follows the prologue of `kernel`.
    pub fn replace(&mut self, kernel: &str, new: &Replacement) -> Result<(), Error> {
        if self.elf.contents(".debug_info").is_some() {
            return Err("its debug information describes IGC's code; build it without -g".into());
        }
        if new.scratch_bytes > 0 && self.kernel(kernel).is_some_and(|kernel| kernel.has_private_scratch) {
            return Err(format!("{kernel} keeps private variables in scratch memory, where its spills would go").into());
        }
        let Code { bytes, prologue } = self.code(kernel)?;
        let mut text = [&bytes[..prologue], &new.code].concat();
        let end = text.len();
        text.resize(end.next_multiple_of(CODE_ALIGNMENT) + PREFETCHED_BYTES, 0);
        let ze_info = info::rewrite(&self.ze_info, &self.kernels, kernel, new)?;

        self.elf.set_code(kernel, text, prologue..end, &new.relocations)?;
        self.kernels = info::read(&ze_info)?;
        self.elf.set_contents(".ze_info", ze_info.clone().into_bytes());
        self.ze_info = ze_info;

        let others = self.comment_lines().filter(|line| line.split(' ').next() != Some(kernel));
        let mut comments: String = others.flat_map(|line| [line, "\n"]).collect();
        for (offset, comment) in &new.comments {
            _ = writeln!(comments, "{kernel} {} {comment}", prologue + *offset as usize);
        }
        if !comments.is_empty() || self.elf.contents(COMMENTS).is_some() {
            self.elf.set_contents(COMMENTS, comments.into_bytes());
        }
        Ok(())
    }

    /// The program as a file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.elf.to_bytes()
    }
}
