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
mod jumps;
mod layout;
pub(crate) mod lines;
mod listing;
mod marks;
mod modes;
mod padding;
pub(crate) mod parsed;
mod reader;
#[cfg(feature = "testing")]
pub mod testing;
mod words;

use gpu_amdgpu::waits::Facts;
use gpu_isa::op;
use gpu_targets::Target;

pub use edit::Patch;
pub use error::{Obstacle, ReadError};
use function::Body;
pub use function::{Function, Location};
pub use header::Header;
use layout::Layout;
use listing::Listing;
pub use parsed::Parsed;

/// A file of assembly that has been read. It borrows the text.
#[derive(Debug)]
pub struct Assembly<'t> {
    listing: Listing<'t>,
    functions: Vec<(Layout<'t>, Facts)>,
    parsed: Parsed,
}

impl<'t> Assembly<'t> {
    /// Reads `text` as code for `target`. [`Header::of_text`] tells which target the text names.
    pub fn read(text: &'t str, target: &'static Target) -> Result<Self, ReadError> {
        Self::read_parsed(text, target, Parsed::default())
    }

    /// The same, but it takes the instructions in `parsed` from there. So they may use symbols for numbers.
    pub fn read_parsed(text: &'t str, target: &'static Target, parsed: Parsed) -> Result<Self, ReadError> {
        Ok(Self { parsed: parsed.clone(), ..Self::analyse(Listing::read(text, target, &parsed)?, target, false)? })
    }

    /// The text with `patch` applied, and those of its instructions that need not be parsed again.
    pub fn patched(&self, patch: Patch) -> (String, Parsed) {
        let (text, changes) = patch.apply_and_list(self.listing.text);
        (text, self.parsed.after(&changes))
    }

    /// The same for the output of `llc`. Outside inline assembly, a jump through a register that the reader does not
    /// follow can only be a tail call there.
    pub fn read_compiled(text: &'t str, target: &'static Target) -> Result<Self, ReadError> {
        Self::analyse(Listing::read(text, target, &Parsed::default())?, target, true)
    }

    fn analyse(mut listing: Listing<'t>, target: &Target, is_compiled: bool) -> Result<Self, ReadError> {
        let jumps = jumps::resolve(&mut listing);
        let layouts = layout::find_functions(&mut listing, &jumps);
        for at in (0..listing.statements.len()).filter(|_| is_compiled) {
            let statement = &listing.statements[at];
            if statement.opcode() == Some(op::S_SETPC_B64) && statement.obstacle.is_none() && !statement.is_inline {
                listing.reinterpret(at, op::SI_TCRETURN);
            }
        }
        let mut functions = Vec::with_capacity(layouts.len());
        for layout in layouts {
            modes::apply(&mut listing, &layout);
            let body = Body::new(&listing, &layout);
            let facts = Facts::read(&body, target, body.properties()).map_err(|error| match error.inst() {
                Some(inst) => ReadError::Operands { line: body.at(inst).line as usize },
                None => ReadError::Target(target.name),
            })?;
            functions.push((layout, facts));
        }
        Ok(Self { listing, functions, parsed: Parsed::default() })
    }

    /// The functions in the order of the text. Two that branch into each other count as one.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> {
        self.functions.iter().map(|(layout, facts)| Function::new(Body::new(&self.listing, layout), facts))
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
