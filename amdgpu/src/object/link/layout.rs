//! Gives each section its address and its place in the file, and groups the sections into segments.

use object::LittleEndian;
use object::elf::{self, ProgramFlags, ProgramType};
use object::write::elf::{Encoder, ProgramHeader, SectionHeader};

use super::LinkError;
use super::references::References;
use super::sections::{MOST_MEMORY, Output, RELOCATED_CONSTANTS, Sections};
use super::tables::{Strings, Tables};
use crate::object::SectionKind;

const PAGE: u64 = 0x1000;
const MOST_FILE_BYTES: u64 = 1 << 31;

pub(super) fn encoder() -> Encoder<LittleEndian> {
    Encoder::new(LittleEndian, true, elf::EM_AMDGPU)
}

/// What a section of the file holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Note,
    DynamicSymbols,
    GnuHash,
    Hash,
    DynamicNames,
    DynamicRelocations,
    Dynamic,
    Got,
    /// The rest of the last page that becomes read-only after loading.
    RelroPadding,
    /// One of [`Sections::outputs`].
    Pieces(usize),
    Symbols,
    SectionNames,
    SymbolNames,
}

/// The loadable segments in their order, and then what is not loaded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Segment {
    ReadOnly,
    Code,
    /// It is read-only once the loader has relocated it.
    Relro,
    Writable,
    None,
}

pub(super) struct Placed {
    pub content: Content,
    pub header: SectionHeader,
    segment: Segment,
}

pub(super) struct Layout {
    /// Without the null section, so that the section at `n` has the number `n + 1`.
    pub sections: Vec<Placed>,
    pub segments: Vec<ProgramHeader>,
    pub names: Strings,
    /// For each of [`Sections::outputs`], its index in `sections`.
    pub of_output: Vec<usize>,
    /// The index of the GOT in `sections`, if there is one.
    got: usize,
    /// Where the section headers start.
    pub headers_offset: u64,
}

impl Layout {
    pub fn new(
        sections: &Sections<'_>,
        references: &References,
        tables: &Tables,
        note: Option<&[u8]>,
    ) -> Result<Self, LinkError> {
        let mut layout = Self {
            sections: Vec::with_capacity(sections.outputs.len() + 13),
            segments: Vec::with_capacity(9),
            names: Strings::new(),
            of_output: vec![0; sections.outputs.len()],
            got: 0,
            headers_offset: 0,
        };
        layout.list_sections(sections, references, tables, note);
        if layout.sections.len() > 65_000 {
            return Err(LinkError::TooLarge);
        }
        layout.link_sections();
        layout.place()?;
        Ok(layout)
    }

    /// The header of a section that exists.
    pub fn header(&self, content: Content) -> &SectionHeader {
        &self.sections[self.number(content) as usize - 1].header
    }

    /// The header of the GOT, which must exist. Each of its entries asks for this, so it takes no search.
    pub fn got(&self) -> &SectionHeader {
        &self.sections[self.got].header
    }

    /// The number of a section in the file, or 0 if there is none.
    pub fn number(&self, content: Content) -> u32 {
        self.sections.iter().position(|section| section.content == content).map_or(0, |index| index as u32 + 1)
    }

    /// The entries of `.dynamic`, with the addresses that the sections have so far.
    pub fn dynamic_entries(&self, references: &References) -> impl Iterator<Item = (elf::DynamicTag, u64)> + use<> {
        let relocations = (references.for_loader() > 0).then(|| self.header(Content::DynamicRelocations));
        let relocations = relocations.map(|rela| {
            [(elf::DT_RELA, rela.sh_addr), (elf::DT_RELASZ, rela.sh_size), (elf::DT_RELAENT, rela.sh_entsize)]
        });
        let relative = (references.by_base > 0).then_some((elf::DT_RELACOUNT, references.by_base as u64));
        let (symbols, names) = (self.header(Content::DynamicSymbols), self.header(Content::DynamicNames));
        relocations.into_iter().flatten().chain(relative).chain([
            (elf::DT_SYMTAB, symbols.sh_addr),
            (elf::DT_SYMENT, symbols.sh_entsize),
            (elf::DT_STRTAB, names.sh_addr),
            (elf::DT_STRSZ, names.sh_size),
            (elf::DT_GNU_HASH, self.header(Content::GnuHash).sh_addr),
            (elf::DT_HASH, self.header(Content::Hash).sh_addr),
            (elf::DT_NULL, 0),
        ])
    }

    fn add(&mut self, content: Content, name: &str, segment: Segment, size: u64, header: SectionHeader) {
        let header = SectionHeader { sh_name: self.names.add(name), sh_size: size, ..header };
        self.sections.push(Placed { content, header, segment });
    }

    fn add_outputs(&mut self, sections: &Sections<'_>, segment: Segment, kind: SectionKind) {
        for (index, output) in sections.outputs.iter().enumerate() {
            if (segment_of(output), output.kind) == (segment, kind) {
                self.of_output[index] = self.sections.len();
                self.add(Content::Pieces(index), output.name, segment, output.size, plain(kind, output.align));
            }
        }
    }

    fn list_sections(
        &mut self,
        sections: &Sections<'_>,
        references: &References,
        tables: &Tables,
        note: Option<&[u8]>,
    ) {
        use {Content::*, Segment::*};
        let encoder = encoder();
        if let Some(note) = note {
            let header = SectionHeader { sh_type: elf::SHT_NOTE, ..plain(SectionKind::ReadOnly, 4) };
            self.add(Note, ".note", ReadOnly, note.len() as u64, header);
        }
        let (count, hash) = (tables.dynamic_count(), &tables.gnu_hash);
        let size = u64::from(count) * encoder.sym_size();
        self.add(DynamicSymbols, ".dynsym", ReadOnly, size, encoder.dynsym_section_header(0, 1));
        let size = encoder.gnu_hash_size(hash.bloom_count, hash.bucket_count, hash.symbol_count);
        self.add(GnuHash, ".gnu.hash", ReadOnly, size, encoder.gnu_hash_section_header(0));
        self.add(Hash, ".hash", ReadOnly, encoder.hash_size(count, count), encoder.hash_section_header(0));
        let size = tables.dynamic_names.0.len() as u64;
        self.add(DynamicNames, ".dynstr", ReadOnly, size, encoder.dynstr_section_header());
        if references.for_loader() > 0 {
            let header = SectionHeader { sh_flags: elf::SHF_ALLOC, ..encoder.relocation_section_header(true) };
            self.add(
                DynamicRelocations,
                ".rela.dyn",
                ReadOnly,
                references.for_loader() as u64 * header.sh_entsize,
                header,
            );
        }
        self.add_outputs(sections, ReadOnly, SectionKind::ReadOnly);
        self.add_outputs(sections, Code, SectionKind::Code);

        self.add_outputs(sections, Relro, SectionKind::Writable);
        let size = self.dynamic_entries(references).count() as u64 * encoder.dyn_size();
        self.add(Dynamic, ".dynamic", Relro, size, encoder.dynamic_section_header(0));
        if !references.got.is_empty() {
            self.got = self.sections.len();
            self.add(Got, ".got", Relro, 8 * references.got.len() as u64, plain(SectionKind::Writable, 8));
        }
        self.add(RelroPadding, ".relro_padding", Relro, 0, plain(SectionKind::Zeroed, 1));
        self.add_outputs(sections, Writable, SectionKind::Writable);
        self.add_outputs(sections, Writable, SectionKind::Zeroed);

        self.add_outputs(sections, None, SectionKind::Unloaded);
        let size = (1 + tables.all.len() as u64) * encoder.sym_size();
        let locals = 1 + tables.all.len() - tables.dynamic.len();
        self.add(Symbols, ".symtab", None, size, encoder.symtab_section_header(0, locals as u32));
        self.add(SymbolNames, ".strtab", None, tables.all_names.0.len() as u64, encoder.strtab_section_header());
        let size = (self.names.0.len() + ".shstrtab\0".len()) as u64;
        self.add(SectionNames, ".shstrtab", None, size, encoder.strtab_section_header());
    }

    /// Tells each table where its symbols or its names are.
    fn link_sections(&mut self) {
        use Content::*;
        let [symbols, names, all_names] =
            [DynamicSymbols, DynamicNames, SymbolNames].map(|content| self.number(content));
        for section in &mut self.sections {
            section.header.sh_link = match section.content {
                GnuHash | Hash | DynamicRelocations => symbols,
                DynamicSymbols | Dynamic => names,
                Symbols => all_names,
                _ => 0,
            };
        }
    }

    fn place(&mut self) -> Result<(), LinkError> {
        let encoder = encoder();
        let has_note = self.number(Content::Note) != 0;
        let loads = self.sections.chunk_by(|a, b| a.segment == b.segment).count() - 1;
        let table_size = (loads as u64 + 4 + u64::from(has_note)) * encoder.program_header_size();
        let start = encoder.file_header_size();
        self.segments.push(segment(elf::PT_PHDR, elf::PF_R, start, start, table_size, 8));

        let (mut address, mut offset) = (start + table_size, start + table_size);
        let mut relro = None;
        for sections in self.sections.chunk_by_mut(|a, b| a.segment == b.segment) {
            let kind = sections[0].segment;
            if kind == Segment::None {
                for Placed { header, .. } in sections {
                    header.sh_offset = offset.next_multiple_of(header.sh_addralign);
                    offset = header.sh_offset + header.sh_size;
                }
            } else {
                let load = place_segment(sections, &mut address, &mut offset);
                if kind == Segment::Relro {
                    relro = Some(ProgramHeader { p_type: elf::PT_GNU_RELRO, p_flags: elf::PF_R, p_align: 1, ..load });
                }
                self.segments.push(load);
            }
        }
        if address >= MOST_MEMORY || offset >= MOST_FILE_BYTES {
            return Err(LinkError::TooLarge);
        }
        self.headers_offset = offset.next_multiple_of(8);

        let read_write = elf::PF_R | elf::PF_W;
        let around = |content, kind, flags| {
            let header = self.header(content);
            segment(kind, flags, header.sh_offset, header.sh_addr, header.sh_size, header.sh_addralign)
        };
        let others = [
            Some(around(Content::Dynamic, elf::PT_DYNAMIC, read_write)),
            relro,
            Some(segment(elf::PT_GNU_STACK, read_write, 0, 0, 0, 0)),
            has_note.then(|| around(Content::Note, elf::PT_NOTE, elf::PF_R)),
        ];
        self.segments.extend(others.into_iter().flatten());
        Ok(())
    }
}

/// Places the `sections` of one segment after `address` and `offset`, moves those to its end, and returns its header.
fn place_segment(sections: &mut [Placed], address: &mut u64, offset: &mut u64) -> ProgramHeader {
    let align = sections.iter().map(|section| section.header.sh_addralign).fold(PAGE, u64::max);
    let flags = match sections[0].segment {
        Segment::ReadOnly => elf::PF_R,
        Segment::Code => elf::PF_R | elf::PF_X,
        _ => elf::PF_R | elf::PF_W,
    };
    // The first segment includes the file's headers. Each other starts on a new page of memory, but at the same place
    // within the page, so that the file needs no gap.
    let mut load = segment(elf::PT_LOAD, flags, 0, 0, 0, align);
    if sections[0].segment != Segment::ReadOnly {
        *address = (address.next_multiple_of(PAGE) + *address % PAGE).next_multiple_of(sections[0].header.sh_addralign);
        *offset += address.wrapping_sub(*offset) % align;
        load = segment(elf::PT_LOAD, flags, *offset, *address, 0, align);
    }
    for Placed { content, header, .. } in sections {
        header.sh_addr = address.next_multiple_of(header.sh_addralign);
        *address = header.sh_addr + header.sh_size;
        if *content == Content::RelroPadding {
            header.sh_size = address.next_multiple_of(PAGE) - *address;
        }
        if header.sh_type == elf::SHT_NOBITS {
            header.sh_offset = *offset;
        } else {
            header.sh_offset = load.p_offset + (header.sh_addr - load.p_vaddr);
            *offset = header.sh_offset + header.sh_size;
        }
        load.p_memsz = header.sh_addr + header.sh_size - load.p_vaddr;
    }
    ProgramHeader { p_filesz: *offset - load.p_offset, ..load }
}

fn segment_of(output: &Output<'_>) -> Segment {
    match output.kind {
        SectionKind::ReadOnly => Segment::ReadOnly,
        SectionKind::Code => Segment::Code,
        SectionKind::Writable if output.name == RELOCATED_CONSTANTS => Segment::Relro,
        SectionKind::Writable | SectionKind::Zeroed => Segment::Writable,
        SectionKind::Unloaded => Segment::None,
    }
}

/// The header of a section that is not a table.
fn plain(kind: SectionKind, align: u64) -> SectionHeader {
    let sh_flags = match kind {
        SectionKind::ReadOnly => elf::SHF_ALLOC,
        SectionKind::Code => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
        SectionKind::Writable | SectionKind::Zeroed => elf::SHF_ALLOC | elf::SHF_WRITE,
        SectionKind::Unloaded => elf::SectionFlags(0),
    };
    let sh_type = if kind == SectionKind::Zeroed { elf::SHT_NOBITS } else { elf::SHT_PROGBITS };
    SectionHeader { sh_type, sh_flags, sh_addralign: align, ..SectionHeader::default() }
}

fn segment(
    p_type: ProgramType,
    p_flags: ProgramFlags,
    offset: u64,
    address: u64,
    size: u64,
    align: u64,
) -> ProgramHeader {
    let (p_offset, p_vaddr, p_paddr, p_filesz, p_memsz, p_align) = (offset, address, address, size, size, align);
    ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr, p_filesz, p_memsz, p_align }
}
