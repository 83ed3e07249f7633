//! Where each statement lies, and what lies at an address.
//!
//! A code object and a disassembly say where their statements are. Those of any other text are laid out here. Whatever
//! has a size that only the assembler knows is taken to be larger than a branch can reach. A distance that is written
//! with labels then still arrives, and one that is written as a number arrives at no statement.

use std::ops::Range;

use gpu_amdgpu::explicit_operands;
use gpu_amdgpu::object::SectionKind;

use super::lines::split_word;
use super::listing::{Gap, Listing};

/// From here on, addresses stand for symbols that the file does not define.
pub(super) const EXTERNAL: u64 = 1 << 59;
/// In a disassembly, an address has the number of its section from this bit on.
pub(super) const SECTION_SHIFT: u32 = 36;
const UNKNOWN_SIZE: u64 = 1 << 18;

/// What lies at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// The start of this statement. The end of the listing counts as one.
    Statement(usize),
    /// The middle of this statement.
    Inside(usize),
    /// A function that is not in the listing.
    Function,
    /// Other code of the code object that is not in the listing.
    Elsewhere,
    Nowhere,
}

impl Listing<'_> {
    /// The addresses of statement `at`.
    pub fn extent(&self, at: usize) -> Range<u64> {
        self.extents()[self.original(at)].clone()
    }

    /// The address of statement `at` of the file, or of the end of the listing.
    pub fn address(&self, at: usize) -> u64 {
        let extents = self.extents();
        extents.get(at).map_or_else(|| extents.last().map_or(0, |last| last.end), |extent| extent.start)
    }

    pub fn place(&self, address: u64) -> Place {
        let extents = self.extents();
        let found = extents.partition_point(|extent| extent.start < address);
        let is_code = |image: &super::image::Image<'_>| {
            image.section_at(address).is_some_and(|section| section.kind == SectionKind::Code)
        };
        match self.image {
            _ if extents.get(found).is_some_and(|extent| extent.start == address) => Place::Statement(found),
            _ if extents[..found].last().is_some_and(|before| before.end > address) => Place::Inside(found - 1),
            _ if (EXTERNAL / 2..2 * EXTERNAL).contains(&address) => Place::Function,
            Some(image) if image.has_function_at(address) => Place::Function,
            Some(image) if is_code(image) => Place::Elsewhere,
            _ if address == self.address(extents.len()) => Place::Statement(extents.len()),
            _ => Place::Nowhere,
        }
    }

    fn extents(&self) -> &[Range<u64>] {
        self.extents.get_or_init(|| self.lay_out_text())
    }

    fn lay_out_text(&self) -> Vec<Range<u64>> {
        let (mut gaps, mut breaks) = (self.gaps.iter().peekable(), self.breaks.iter().peekable());
        // The address is right modulo `certain`.
        let (mut address, mut certain) = (0, u64::MAX);
        let mut extents = Vec::with_capacity(self.written());
        for at in 0..self.written() {
            while breaks.next_if(|&&next| next <= at).is_some() {
                (address, certain) = (address + UNKNOWN_SIZE, 4);
            }
            while let Some(&(_, gap)) = gaps.next_if(|gap| gap.0 <= at) {
                (address, certain) = match gap {
                    Gap::Alignment(bytes) if bytes <= certain => (u64::next_multiple_of(address, bytes), certain),
                    Gap::Alignment(bytes) => ((address + UNKNOWN_SIZE).next_multiple_of(bytes), bytes),
                    Gap::Fill => (address + UNKNOWN_SIZE, 4),
                };
            }
            let size = self.size(at).unwrap_or_else(|| {
                certain = 4;
                UNKNOWN_SIZE
            });
            extents.push(address..address + size);
            address += size;
        }
        extents
    }

    fn size(&self, at: usize) -> Option<u64> {
        let statement = &self.statements[at];
        if statement.is_decoded() || statement.is_mark() {
            return Some(statement.encoding.len() as u64);
        }
        let Some(description) = statement.description else {
            let (directive, operands) =
                split_word(&self.text[statement.span.start as usize..statement.span.end as usize]);
            return Some(entry_size(directive)? * operands.split(',').count() as u64);
        };
        if let Some(size) = statement.size {
            return Some(size.get().into());
        }
        let encoded = description.encode(explicit_operands(self.operands_of(at))).ok();
        // A jump whose purpose is known has another opcode, which has the same size and other operands.
        encoded.map(|encoded| encoded.bytes().len() as u64).or(description.has(gpu_isa::Flags::TERMINATOR).then_some(4))
    }
}

/// The bytes of each operand of `directive`, if that is one for words or for pointers.
pub(super) fn entry_size(directive: &str) -> Option<u64> {
    let is_one_of = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(directive));
    if is_one_of(&[".long", ".int", ".4byte"]) { Some(4) } else { is_one_of(&[".quad", ".8byte"]).then_some(8) }
}
