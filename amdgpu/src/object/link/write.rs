//! Writes the file, and fills in the relocations.

use gpu_targets::amd::Subtarget;
use object::elf;
use object::write::elf::{FileHeader, FileHeaderLayout, Rel, Sym};

use super::LinkError;
use super::layout::{Content, Layout, encoder};
use super::references::{Filler, References, refusal};
use super::sections::{Piece, Sections};
use super::symbols::{Resolved, Symbols};
use super::tables::{Entry, Tables};
use crate::object::elf_file::RELATIVE64;
use crate::object::{Binding, Definition, RelocationKind, SectionKind, SymbolKind, Version, Visibility, identity};

/// All that the earlier phases decided.
pub(super) struct File<'a> {
    pub sections: Sections<'a>,
    pub symbols: Symbols<'a>,
    pub references: References,
    pub tables: Tables,
    pub layout: Layout,
    pub note: Option<Vec<u8>>,
}

/// A pointer that the loader fills in.
struct Pointer {
    address: u64,
    symbol: usize,
    addend: i64,
}

impl File<'_> {
    pub fn write(&self, amd: &Subtarget, version: Version) -> Result<Vec<u8>, LinkError> {
        let (encoder, layout) = (encoder(), &self.layout);
        let header = FileHeader {
            os_abi: elf::OsAbi(identity::OS_ABI),
            abi_version: version.abi_version(),
            e_type: elf::ET_DYN,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: elf::FileFlags(identity::flags(amd)),
        };
        let tables = FileHeaderLayout {
            e_phoff: encoder.file_header_size(),
            segment_num: layout.segments.len() as u32,
            e_shoff: layout.headers_offset,
            section_num: layout.sections.len() as u32 + 1,
            shstrtab_index: layout.number(Content::SectionNames),
        };
        let size = layout.headers_offset + u64::from(tables.section_num) * encoder.section_header_size();
        let mut file = Vec::with_capacity(size as usize);
        encoder.file_header(&mut file, &header, &tables).map_err(|_| LinkError::TooLarge)?;
        layout.segments.iter().for_each(|segment| encoder.program_header(&mut file, segment));
        for section in layout.sections.iter().filter(|section| section.header.sh_type != elf::SHT_NOBITS) {
            debug_assert!(file.len() as u64 <= section.header.sh_offset, "sections overlap");
            file.resize(section.header.sh_offset as usize, 0);
            self.write_table(&mut file, section.content)?;
        }
        file.resize(layout.headers_offset as usize, 0);
        encoder.null_section_header(&mut file, &tables);
        layout.sections.iter().for_each(|section| encoder.section_header(&mut file, &section.header));

        let mut pointers = self.write_got(&mut file);
        for piece in self.sections.kept().filter(|piece| !piece.section.bytes.is_empty()) {
            self.write_piece(&mut file, piece, &mut pointers)?;
        }
        self.write_pointers(&mut file, &pointers);
        Ok(file)
    }

    /// Appends a section whose content does not depend on relocations.
    fn write_table(&self, file: &mut Vec<u8>, content: Content) -> Result<(), LinkError> {
        let (encoder, tables) = (encoder(), &self.tables);
        let dynamic_name =
            |index: u32| self.symbols.resolved[tables.dynamic[index as usize - 1].symbol].name.as_bytes();
        match content {
            Content::Note => file.extend_from_slice(self.note.as_deref().unwrap_or_default()),
            Content::DynamicSymbols => self.write_symbols(file, &tables.dynamic),
            Content::Symbols => self.write_symbols(file, &tables.all),
            Content::DynamicNames => file.extend_from_slice(&tables.dynamic_names.0),
            Content::SymbolNames => file.extend_from_slice(&tables.all_names.0),
            Content::SectionNames => file.extend_from_slice(&self.layout.names.0),
            Content::GnuHash => encoder.gnu_hash_table(file, &tables.gnu_hash, |index| {
                elf::gnu_hash(dynamic_name(tables.gnu_hash.symbol_base + index))
            }),
            Content::Hash => encoder.hash_table(file, tables.dynamic_count(), tables.dynamic_count(), |index| {
                (index > 0).then(|| elf::hash(dynamic_name(index)))
            }),
            Content::Dynamic => {
                for (tag, value) in self.layout.dynamic_entries(&self.references) {
                    encoder.dynamic(file, tag, value).map_err(|_| LinkError::TooLarge)?;
                }
            }
            Content::DynamicRelocations | Content::Got | Content::RelroPadding | Content::Pieces(_) => {}
        }
        Ok(())
    }

    fn write_symbols(&self, file: &mut Vec<u8>, entries: &[Entry]) {
        encoder().null_symbol(file);
        for entry in entries {
            let symbol = &self.symbols.resolved[entry.symbol];
            let binding = match symbol.binding {
                _ if !symbol.is_dynamic() => elf::STB_LOCAL,
                Binding::Weak => elf::STB_WEAK,
                _ => elf::STB_GLOBAL,
            };
            let kind = match symbol.kind {
                SymbolKind::Unknown => elf::STT_NOTYPE,
                SymbolKind::Object => elf::STT_OBJECT,
                SymbolKind::Function => elf::STT_FUNC,
            };
            let visibility = match symbol.visibility {
                Visibility::Default => elf::STV_DEFAULT,
                Visibility::Protected => elf::STV_PROTECTED,
                Visibility::Hidden => elf::STV_HIDDEN,
            };
            let (section, st_shndx) = match symbol.definition {
                Definition::Undefined => (None, elf::SHN_UNDEF),
                Definition::Absolute(_) => (None, elf::SHN_ABS),
                Definition::Section { section, .. } => {
                    (Some(self.index_of(&self.sections.pieces[section]) as u32 + 1), elf::SHN_UNDEF)
                }
            };
            let sym = Sym {
                section,
                st_name: entry.name,
                st_info: elf::SymbolInfo::new(binding, kind),
                st_other: elf::SymbolOther::default().with_visibility(visibility),
                st_shndx,
                st_value: self.value(symbol),
                st_size: if symbol.is_defined() { symbol.size } else { 0 },
            };
            encoder().symbol(file, &sym);
        }
    }

    /// The index in the layout of the section that holds `piece`.
    fn index_of(&self, piece: &Piece<'_>) -> usize {
        self.layout.of_output[piece.output.expect("no symbol or relocation is taken from a piece that is left out")]
    }

    fn value(&self, symbol: &Resolved<'_>) -> u64 {
        match symbol.definition {
            Definition::Undefined => 0,
            Definition::Absolute(value) => value,
            Definition::Section { section, offset } => {
                let piece = &self.sections.pieces[section];
                (self.layout.sections[self.index_of(piece)].header.sh_addr + piece.offset).wrapping_add(offset)
            }
        }
    }

    /// Fills in the entries that are numbers, and returns the others.
    fn write_got(&self, file: &mut [u8]) -> Vec<Pointer> {
        let mut pointers = Vec::with_capacity(self.references.for_loader());
        for (entry, &symbol) in self.references.got.iter().enumerate() {
            let (got, resolved) = (self.layout.got(), &self.symbols.resolved[symbol]);
            if Filler::of_pointer(resolved) == Filler::Linker {
                file[got.sh_offset as usize + 8 * entry..][..8].copy_from_slice(&self.value(resolved).to_le_bytes());
            } else {
                pointers.push(Pointer { address: got.sh_addr + 8 * entry as u64, symbol, addend: 0 });
            }
        }
        pointers
    }

    fn write_piece(&self, file: &mut [u8], piece: &Piece<'_>, pointers: &mut Vec<Pointer>) -> Result<(), LinkError> {
        let (section, header) = (piece.section, &self.layout.sections[self.index_of(piece)].header);
        let bytes = &mut file[(header.sh_offset + piece.offset) as usize..][..section.bytes.len()];
        bytes.copy_from_slice(&section.bytes);
        for relocation in &section.relocations {
            let (kind, addend) = (relocation.kind, relocation.addend);
            let symbol = self.symbols.of_input[piece.input][relocation.symbol];
            let resolved = &self.symbols.resolved[symbol];
            let address = header.sh_addr + piece.offset + relocation.offset;
            if Filler::of(kind, section.kind, resolved) != Ok(Filler::Linker) {
                pointers.push(Pointer { address, symbol, addend });
                continue;
            }
            let referent = match self.references.got.binary_search(&symbol) {
                Ok(entry) if kind.uses_got() => self.layout.got().sh_addr + 8 * entry as u64,
                _ => self.value(resolved),
            };
            let value = if section.kind == SectionKind::Unloaded && !resolved.is_defined() {
                // Debug information about code that was left out. A pair of zeros would end a list of ranges.
                u64::from(matches!(&*section.name, ".debug_loc" | ".debug_ranges"))
            } else {
                referent.wrapping_add_signed(addend).wrapping_sub(if kind.is_absolute() { 0 } else { address })
            };
            let bits = kind.encode(value as i64);
            let bits = bits.ok_or_else(|| refusal(&self.sections, piece, relocation, resolved, "is out of reach"))?;
            bytes[relocation.offset as usize..][..kind.bytes()].copy_from_slice(&bits.to_le_bytes()[..kind.bytes()]);
        }
        Ok(())
    }

    /// Writes `.rela.dyn`. The relocations without a symbol come first, as `DT_RELACOUNT` promises.
    fn write_pointers(&self, file: &mut [u8], pointers: &[Pointer]) {
        debug_assert_eq!(pointers.len(), self.references.for_loader());
        if pointers.is_empty() {
            return;
        }
        let mut dynamic_index = vec![0; self.symbols.resolved.len()];
        self.tables.dynamic.iter().zip(1..).for_each(|(entry, index)| dynamic_index[entry.symbol] = index);
        let relocation = |&Pointer { address, symbol, addend }: &Pointer| {
            let resolved = &self.symbols.resolved[symbol];
            let (r_sym, kind, r_addend) = match Filler::of_pointer(resolved) {
                Filler::LoaderByName => (dynamic_index[symbol], RelocationKind::Abs64 as u32, addend),
                _ => (0, RELATIVE64, addend.wrapping_add_unsigned(self.value(resolved))),
            };
            Rel { r_offset: address, r_sym, r_type: elf::RelocationType(kind), r_addend }
        };
        let mut relocations: Vec<_> = pointers.iter().map(relocation).collect();
        relocations.sort_by_key(|relocation| (relocation.r_sym, relocation.r_offset));
        let mut bytes = Vec::new();
        relocations.iter().for_each(|relocation| encoder().relocation(&mut bytes, true, relocation));
        file[self.layout.header(Content::DynamicRelocations).sh_offset as usize..][..bytes.len()]
            .copy_from_slice(&bytes);
    }
}
