//! Why a code object cannot be made.

use crate::object::{DescriptorError, MetadataError};

/// Why a code object cannot be made. Inputs are counted from 0.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    /// The target is not one of AMD's.
    #[error("{0} does not run AMD's code objects")]
    Target(&'static str),
    /// A function was compiled for another processor, wavefront size or setting.
    #[error("`{0}` was compiled for another target than that of the code object")]
    OtherTarget(String),
    /// A generic processor was asked for in a version before 6.
    #[error("{0} needs code object version 6")]
    GenericVersion(&'static str),
    /// A kernel's descriptor is wrong.
    #[error("in the descriptor of `{kernel}`, {error}")]
    Descriptor {
        /// The kernel.
        kernel: String,
        /// What is wrong.
        error: DescriptorError,
    },
    /// The inputs' metadata cannot be merged.
    #[error(transparent)]
    Metadata(#[from] MetadataError),
    /// A symbol is defined twice.
    #[error("`{symbol}` is defined twice")]
    Duplicate {
        /// The symbol.
        symbol: String,
        /// The input with the second definition.
        input: usize,
    },
    /// A reference cannot be filled in.
    #[error("the reference to `{symbol}` {problem}")]
    Reference {
        /// The symbol that it refers to, or that symbol's section.
        symbol: String,
        /// The input that has the reference.
        input: usize,
        /// The index of its section in that input.
        section: usize,
        /// Its offset in that section.
        offset: u64,
        /// What is wrong.
        problem: &'static str,
    },
    /// An input contradicts itself.
    #[error("{0}")]
    Invalid(String),
    /// The input needs something that `ld.lld` has and this linker lacks.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// The file would have 2 GiB or more, would take 1 TiB of memory or more, or would have over 65,000 sections.
    #[error("the code object would be too large")]
    TooLarge,
}
