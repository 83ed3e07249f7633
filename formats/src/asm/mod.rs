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
mod error;
mod function;
mod header;
mod immediates;
mod instruction;
mod jumps;
mod layout;
pub(crate) mod lines;
mod listing;
mod mnemonics;
mod modes;
mod operands;
#[cfg(feature = "testing")]
pub mod testing;

use gpu_targets::Target;
use gpu_targets::waits::Operation;

pub use edit::Patch;
pub use error::{Obstacle, ReadError};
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
