//! Reads what `llvm-mc` or `llc` wrote as an input for the linker.

use std::borrow::Cow;

use gpu_targets::Target;
use object::LittleEndian as LE;
use object::elf;
use object::read::elf::{Rela, SectionHeader, Sym};
use object::read::{SectionIndex, SymbolIndex};

use super::elf_file::{ElfFile, Symbols, section_kind, symbol_name};
use super::{
    Binding, Definition, ReadError, Relocatable, Relocation, RelocationKind, Section, Symbol, SymbolKind, Version,
    Visibility,
};

/// For each section of the file, its index in the relocatable if it is code or data.
type Indices = Vec<Option<usize>>;

impl<'a> Relocatable<'a> {
    /// Reads an ELF file of the type `ET_REL`. The target has the processor's default wavefront size.
    pub fn parse(bytes: &'a [u8]) -> Result<(Self, &'static Target, Version), ReadError> {
        let file = ElfFile::parse(bytes)?;
        let Some(version) = file.version.filter(|_| file.is_relocatable()) else {
            return Err(ReadError::Unsupported("linking a file that is not a relocatable object for HSA".into()));
        };
        let symbols = file.sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
        let mut relocatable = Self { metadata: file.metadata()?, ..Self::default() };
        let indices = relocatable.read_sections(&file)?;
        relocatable.read_symbols(&symbols, &indices)?;
        relocatable.read_groups_and_relocations(&file, &indices)?;
        Ok((relocatable, file.target, version))
    }

    fn read_sections(&mut self, file: &ElfFile<'a>) -> Result<Indices, ReadError> {
        let mut indices = Vec::with_capacity(file.sections.len());
        for header in file.sections.iter() {
            let name = file.section_name(header)?;
            let has_any = |flags: elf::SectionFlags| header.sh_flags(LE).0 & flags.0 != 0;
            let is_content = match header.sh_type(LE) {
                _ if has_any(elf::SHF_EXCLUDE) => false,
                elf::SHT_NULL | elf::SHT_SYMTAB | elf::SHT_SYMTAB_SHNDX | elf::SHT_STRTAB => false,
                elf::SHT_RELA | elf::SHT_GROUP => false,
                elf::SHT_NOTE if name == ".note" => false,
                elf::SHT_PROGBITS | elf::SHT_NOBITS if !has_any(elf::SHF_COMPRESSED | elf::SHF_TLS) => true,
                _ => return Err(ReadError::Unsupported(format!("linking a section of the type of `{name}`"))),
            };
            indices.push(is_content.then_some(self.sections.len()));
            if is_content {
                let bytes = header.data(LE, file.bytes)?;
                self.sections.push(Section {
                    align: header.sh_addralign(LE).max(1),
                    bytes: bytes.into(),
                    zeros: header.sh_size(LE) - bytes.len() as u64,
                    ..Section::new(name, section_kind(header))
                });
            }
        }
        Ok(indices)
    }

    fn read_symbols(&mut self, symbols: &Symbols<'a>, indices: &Indices) -> Result<(), ReadError> {
        for (index, symbol) in symbols.enumerate() {
            let name = symbol_name(symbols, symbol)?;
            let value = symbol.st_value(LE);
            let section = symbols.symbol_section(LE, symbol, index)?.and_then(|section| *indices.get(section.0)?);
            let definition = match (section, symbol.st_shndx(LE)) {
                (Some(section), _) => Definition::Section { section, offset: value },
                (None, elf::SHN_ABS) => Definition::Absolute(value),
                (None, _) if index == SymbolIndex(0) => Definition::Absolute(0),
                (None, elf::SHN_UNDEF) => Definition::Undefined,
                _ => return Err(ReadError::Unsupported(format!("linking the common or LDS symbol `{name}`"))),
            };
            let (name, kind) = match symbol.st_type() {
                elf::STT_FUNC => (name, SymbolKind::Function),
                elf::STT_OBJECT => (name, SymbolKind::Object),
                elf::STT_FILE | elf::STT_SECTION => (Cow::Borrowed(""), SymbolKind::Unknown),
                _ => (name, SymbolKind::Unknown),
            };
            let binding = match symbol.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            };
            let visibility = match symbol.st_visibility() {
                elf::STV_DEFAULT => Visibility::Default,
                elf::STV_PROTECTED => Visibility::Protected,
                _ => Visibility::Hidden,
            };
            self.symbols.push(Symbol { name, definition, size: symbol.st_size(LE), kind, binding, visibility });
        }
        Ok(())
    }

    fn read_groups_and_relocations(&mut self, file: &ElfFile<'a>, indices: &Indices) -> Result<(), ReadError> {
        let index_of = |section: SectionIndex| *indices.get(section.0)?;
        for header in file.sections.iter() {
            if let Some((flags, members)) = header.group(LE, file.bytes)?
                && flags == elf::GRP_COMDAT
            {
                let signature = self.symbols.get(header.sh_info(LE) as usize).filter(|symbol| !symbol.name.is_empty());
                let signature = signature.ok_or_else(|| ReadError::Unsupported("a group without a name".into()))?;
                for member in members.iter().filter_map(|member| index_of(SectionIndex(member.get(LE) as usize))) {
                    self.sections[member].group = Some(signature.name.clone());
                }
            }
            if let Some((entries, _)) = header.rela(LE, file.bytes)?
                && let Some(section) = index_of(header.info_link(LE))
            {
                for entry in entries.iter().filter(|entry| entry.r_type(LE, false).0 != 0) {
                    let number = entry.r_type(LE, false).0;
                    let unknown = || ReadError::Unsupported(format!("a relocation of the type {number}"));
                    self.sections[section].relocations.push(Relocation {
                        offset: entry.r_offset(LE),
                        kind: RelocationKind::numbered(number).ok_or_else(unknown)?,
                        symbol: entry.r_sym(LE, false) as usize,
                        addend: entry.r_addend(LE),
                    });
                }
            }
        }
        Ok(())
    }
}
