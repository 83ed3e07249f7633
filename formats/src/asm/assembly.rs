//! A listing with its functions found and their instructions classified.

use gpu_amdgpu::waits::Facts;
use gpu_isa::op;
use gpu_targets::Target;

use super::flow::{self, Layout, Stray};
use super::function::{Body, Function};
use super::listing::{Listing, StatementFlags};
use super::{Obstacle, Parsed, Patch, ReadError, indexing, modes};

/// A file of assembly that has been read, or a part of a [code object](super::Object). It borrows the text or the
/// bytes.
#[derive(Debug)]
pub struct Assembly<'t> {
    pub(super) listing: Listing<'t>,
    functions: Vec<(Layout<'t>, Facts)>,
    /// The jumps that can run and that arrive in code, but at no statement.
    pub(super) strays: Vec<Stray>,
    parsed: Parsed,
}

impl<'t> Assembly<'t> {
    /// Reads `text` as code for `target`. [`Header::of_text`](super::Header::of_text) tells which target the text names.
    pub fn read(text: &'t str, target: &'static Target) -> Result<Self, ReadError> {
        Self::read_parsed(text, target, Parsed::default())
    }

    /// The same, but it takes the instructions in `parsed` from there. So they may use symbols for numbers.
    pub fn read_parsed(text: &'t str, target: &'static Target, parsed: Parsed) -> Result<Self, ReadError> {
        let assembly = Self::analyse(Listing::read(text, target, &parsed)?, false, false)?;
        Ok(Self { parsed, ..assembly })
    }

    /// The same for the output of `llc`. Outside inline assembly, a jump through a register that the reader does not
    /// follow can only be a tail call there.
    pub fn read_compiled(text: &'t str, target: &'static Target) -> Result<Self, ReadError> {
        Self::analyse(Listing::read(text, target, &Parsed::default())?, true, false)
    }

    /// The text with `patch` applied, and those of its instructions that need not be parsed again.
    pub fn patched(&self, patch: Patch) -> (String, Parsed) {
        let (text, changes) = patch.apply_and_list(self.listing.text);
        (text, self.parsed.after(&changes))
    }

    pub(super) fn analyse(
        mut listing: Listing<'t>,
        is_compiled: bool,
        will_be_decoded_again: bool,
    ) -> Result<Self, ReadError> {
        let jumps = flow::resolve(&mut listing, is_compiled, will_be_decoded_again);
        let layouts = flow::find_functions(&mut listing, &jumps);
        for at in (0..listing.statements.len()).filter(|_| is_compiled) {
            let statement = &listing.statements[at];
            if statement.opcode() == Some(op::S_SETPC_B64)
                && statement.obstacle.is_none()
                && !statement.is(StatementFlags::INLINE)
            {
                listing.reinterpret(at, op::SI_TCRETURN);
            }
        }
        let mut functions = Vec::with_capacity(layouts.len());
        for mut layout in layouts {
            if modes::apply(&mut listing, &layout) {
                layout.with_skips = flow::with_skips(&layout.blocks, &listing.statements[layout.statements.clone()]);
            }
            indexing::apply(&mut listing, &layout);
            let body = Body::new(&listing, &layout);
            let facts = Facts::read(&body, body.target(), body.properties()).map_err(|error| match error.inst() {
                Some(inst) => ReadError::Operands { line: body.at(inst).line as usize },
                None => ReadError::Target(listing.target.name),
            })?;
            functions.push((layout, facts));
        }
        let can_run = |at: usize| listing.statements[at].is(StatementFlags::REACHED | StatementFlags::COPIED);
        let strays = jumps.strays.iter().filter(|stray| can_run(stray.0)).map(|stray| stray.1).collect();
        Ok(Self { listing, functions, strays, parsed: Parsed::default() })
    }

    /// The functions in the order of the file. Two that branch into each other count as one.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> {
        self.functions.iter().map(|(layout, facts)| Function::new(Body::new(&self.listing, layout), facts))
    }

    /// How many instructions execution can reach. Padding and data between functions are not among them.
    pub fn instructions(&self) -> usize {
        let written = &self.listing.statements[..self.listing.written()];
        written.iter().filter(|each| each.is(StatementFlags::REACHED | StatementFlags::COPIED)).count()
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
