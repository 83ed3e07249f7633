//! Joins the inputs' sections into the sections of the output.

use hashbrown::HashMap;

use super::LinkError;
use crate::object::{Relocatable, Section, SectionKind};

/// The most bytes that a code object may take in memory.
pub(super) const MOST_MEMORY: u64 = 1 << 40;

/// The section of data that only the loader writes.
pub(super) const RELOCATED_CONSTANTS: &str = ".data.rel.ro";

/// A section of one input, and where it goes.
pub(super) struct Piece<'a> {
    pub section: &'a Section<'a>,
    pub input: usize,
    /// Its index among its input's sections.
    pub index: usize,
    /// Its index in [`Sections::outputs`], unless it is left out.
    pub output: Option<usize>,
    /// Its distance from that section's start.
    pub offset: u64,
}

/// A section of the output that is made of pieces.
pub(super) struct Output<'a> {
    pub name: &'a str,
    pub kind: SectionKind,
    pub align: u64,
    pub size: u64,
}

pub(super) struct Sections<'a> {
    pub pieces: Vec<Piece<'a>>,
    pub outputs: Vec<Output<'a>>,
    /// For each input, the index of its first piece.
    pub first_piece: Vec<usize>,
}

impl<'a> Sections<'a> {
    pub fn gather(inputs: &'a [Relocatable<'a>]) -> Result<Self, LinkError> {
        let pieces = Vec::with_capacity(inputs.iter().map(|input| input.sections.len()).sum());
        let mut all = Self { pieces, outputs: Vec::new(), first_piece: Vec::with_capacity(inputs.len()) };
        let (mut owner_of_group, mut output_named) = (HashMap::new(), HashMap::new());
        for (input, relocatable) in inputs.iter().enumerate() {
            all.first_piece.push(all.pieces.len());
            for (index, section) in relocatable.sections.iter().enumerate() {
                check(section)?;
                let mut piece = Piece { section, input, index, output: None, offset: 0 };
                let is_repeated = section
                    .group
                    .as_deref()
                    .is_some_and(|group| *owner_of_group.entry(group).or_insert(input) != input);
                if !is_repeated && (section.kind != SectionKind::Unloaded || section.size() > 0) {
                    let name = output_name(&section.name);
                    let output = *output_named.entry((name, section.kind)).or_insert_with(|| {
                        all.outputs.push(Output { name, kind: section.kind, align: 1, size: 0 });
                        all.outputs.len() - 1
                    });
                    (piece.output, piece.offset) = (Some(output), all.outputs[output].append(section)?);
                }
                all.pieces.push(piece);
            }
        }
        Ok(all)
    }

    /// The pieces that are not left out.
    pub fn kept(&self) -> impl Iterator<Item = &Piece<'a>> {
        self.pieces.iter().filter(|piece| piece.output.is_some())
    }
}

impl Output<'_> {
    /// Makes room for `section`, and returns its offset.
    fn append(&mut self, section: &Section<'_>) -> Result<u64, LinkError> {
        let offset = self.size.next_multiple_of(section.align);
        (self.size, self.align) = (offset.saturating_add(section.size()), self.align.max(section.align));
        if self.size.max(self.align) < MOST_MEMORY { Ok(offset) } else { Err(LinkError::TooLarge) }
    }
}

fn check(section: &Section<'_>) -> Result<(), LinkError> {
    let name = &section.name;
    if name.contains('\0') {
        return Err(LinkError::Invalid(format!("the name of the section {name:?} has a zero byte")));
    }
    if !section.align.is_power_of_two() {
        return Err(LinkError::Invalid(format!("the alignment {} in `{name}` is not a power of two", section.align)));
    }
    if section.kind == SectionKind::Zeroed && !section.bytes.is_empty() {
        return Err(LinkError::Invalid(format!("the section `{name}` starts as zeros, but has content")));
    }
    if [".init_array", ".fini_array", ".ctors", ".dtors"].iter().any(|prefix| name.starts_with(prefix)) {
        return Err(LinkError::Unsupported(format!("the list of constructors or destructors `{name}`")));
    }
    Ok(())
}

fn output_name(name: &str) -> &str {
    let is_part = |whole: &&str| name.strip_prefix(*whole).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    [".text", ".rodata", RELOCATED_CONSTANTS, ".data", ".bss"].into_iter().find(is_part).unwrap_or(name)
}
