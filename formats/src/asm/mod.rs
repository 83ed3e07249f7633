//! AMD assembly from LLVM, Triton or a person, and the output of `llvm-objdump -d`.
//!
//! [`Assembly::read`] finds the instructions, their registers and the functions that they form. Each
//! [`Function`] is a [`WaitFunction`](gpu_waitcnt::WaitFunction). What the reader cannot vouch for, such as
//! a misspelt mnemonic or a jump through a register, becomes an [`Obstacle`], which the checker reports
//! and the inserter refuses.
//!
//! ```
//! use gpu_formats::asm::Assembly;
//! use gpu_targets::GFX950;
//!
//! let text = "kernel:\n  ds_read_b32 v1, v0\n  v_not_b32 v2, v1\n  s_endpgm\n";
//! let assembly = Assembly::read(text, &GFX950)?;
//! let kernel = assembly.functions().next().unwrap();
//! let findings = gpu_waitcnt::check(&GFX950, &kernel)?;
//! assert_eq!(kernel.location(findings[0].inst).line, 3);
//! assert_eq!(findings[0].fault.cure().unwrap().to_string(), "lgkmcnt(0)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod edit;
mod function;
mod header;
mod immediates;
mod instruction;
mod jumps;
mod layout;
mod lines;
mod listing;
mod mnemonics;
mod modes;
mod operands;
#[cfg(feature = "testing")]
pub mod testing;

use gpu_targets::Target;
use gpu_targets::waits::Operation;

pub use edit::Patch;
pub use function::{Function, Location};
pub use header::Header;
use instruction::Detail;
use layout::Layout;
use listing::Listing;

/// A file of assembly that has been read. It borrows the text.
#[derive(Debug)]
pub struct Assembly<'t> {
    listing: Listing<'t>,
    layouts: Vec<Layout<'t>>,
}

impl<'t> Assembly<'t> {
    /// Reads `text` as code for `target`. [`Header::of_text`] tells which target the text names.
    pub fn read(text: &'t str, target: &'static Target) -> Result<Self, ReadError> {
        let mut listing = Listing::read(text, target)?;
        let jumps = jumps::resolve(&mut listing);
        let layouts = layout::find_functions(&mut listing, &jumps);
        for layout in &layouts {
            modes::apply(&mut listing, layout);
        }
        Ok(Self { listing, layouts })
    }

    /// The functions in the order of the text. Two that branch into each other count as one.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> {
        self.layouts.iter().map(|layout| Function::new(&self.listing, layout))
    }

    /// Takes each jump through a register that is not inline assembly for a tail call. That holds for the output of
    /// `llc`, whose other jumps the reader follows.
    pub fn trust_compiler_jumps(&mut self) {
        for statement in self.listing.statements.iter_mut().filter(|each| !each.is_inline) {
            if (statement.operation, statement.detail) == (Operation::IndirectJump, Detail::AbsoluteJump) {
                statement.operation = Operation::TailCall;
            }
        }
    }

    /// Whether the text came from `llvm-objdump`, and so is no input for an assembler.
    pub fn is_disassembly(&self) -> bool {
        self.listing.is_disassembly
    }

    /// The first line with an [`Obstacle::Operands`]. The output of `llvm-mc` will have none.
    pub fn first_symbolic_line(&self) -> Option<usize> {
        let mut statements = self.listing.statements.iter();
        statements.find(|each| each.obstacle == Some(Obstacle::Operands)).map(|each| each.line as usize)
    }
}

/// Why a text could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// It has a macro, a repetition, a condition or an include. Read the output of `llvm-mc` instead.
    #[error("this directive must be expanded by llvm-mc")]
    NeedsAssembler {
        /// The directive's line.
        line: usize,
    },
    /// It has a directive of the C preprocessor, which the assembler would take for a comment.
    #[error("this line is for the C preprocessor; give the output of `clang -E -x assembler-with-cpp`")]
    NeedsPreprocessor {
        /// The directive's line.
        line: usize,
    },
    /// A line ends with a carriage return alone.
    #[error("this line ends with a carriage return alone; save the file with LF or CRLF line ends")]
    CarriageReturn {
        /// The line.
        line: usize,
    },
    /// A comment or a block of metadata does not end.
    #[error("what starts here has no `{terminator}`")]
    Unterminated {
        /// Where it starts.
        line: usize,
        /// What would end it.
        terminator: &'static str,
    },
    /// There is nothing to check.
    #[error("there is no instruction in it")]
    Empty,
    /// It has 4 GiB or more.
    #[error("assembly of 4 GiB or more is not read")]
    TooLarge,
    /// The target does not run AMD's instructions.
    #[error("{0} does not run AMD assembly")]
    Target(&'static str),
}

impl ReadError {
    /// The line that is at fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        match self {
            Self::CarriageReturn { line }
            | Self::NeedsAssembler { line }
            | Self::NeedsPreprocessor { line }
            | Self::Unterminated { line, .. } => Some(*line),
            _ => None,
        }
    }
}

/// Why nothing can be said about an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    /// The mnemonic is misspelt, or newer than the list of mnemonics.
    #[error("this is not a known instruction")]
    UnknownMnemonic,
    /// The mnemonic belongs to another GPU.
    #[error("this instruction belongs to another target")]
    OtherTarget,
    /// An operand is malformed, or has a symbol where a register or a count must be known.
    #[error("the operands are malformed or need the assembler")]
    Operands,
    /// Data lies where execution can reach it.
    #[error("data is executed here")]
    Data,
    /// A branch names no single label of this file, or an offset in bytes.
    #[error("this branch leads to no single label in the file")]
    UnknownLabel,
    /// A call keeps its return address elsewhere than in `s[30:31]`.
    #[error("this call does not follow the calling convention")]
    UnconventionalCall,
    /// The VGPR bank differs between paths, or was set from a register.
    #[error("the VGPR bank is not the same on every path, or not a constant")]
    UnknownBank,
    /// Code of another section lies between this instruction and the one that runs before it.
    #[error("this continues code that another section interrupted")]
    SplitSection,
}
