//! Reads a code object: its target, functions, descriptors, pointers and metadata.

use std::borrow::Cow;

use gpu_targets::Target;
use hashbrown::HashMap;
use object::LittleEndian as LE;
use object::elf;
use object::read::SymbolIndex;
use object::read::elf::{Rela, SectionHeader, Sym};

use super::elf_file::{ElfFile, RELATIVE64, section_kind, symbol_name};
use super::{
    DESCRIPTOR_SUFFIX, Descriptor, KernelMetadata, Map, ReadError, RelocationKind, SectionKind, SymbolKind, Version,
};

/// A code object that has been read. It may be loadable, or relocatable as `llvm-mc` writes it. In a relocatable one,
/// the sections are given addresses one after the other, so that an address names one place in either kind.
#[derive(Debug)]
pub struct ObjectFile<'a> {
    file: ElfFile<'a>,
    sections: Vec<LoadedSection<'a>>,
    symbols: Vec<NamedAddress<'a>>,
    functions: Vec<Function<'a>>,
    target: &'static Target,
}

/// A section that is loaded into memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadedSection<'a> {
    /// Its name.
    pub name: Cow<'a, str>,
    /// How it is loaded.
    pub kind: SectionKind,
    /// Where it starts.
    pub address: u64,
    /// Its content in the file, which is empty for a zeroed section.
    pub bytes: &'a [u8],
    /// Its number in the file.
    pub number: usize,
}

/// A symbol that names a place in a loaded section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedAddress<'a> {
    /// Its name.
    pub name: Cow<'a, str>,
    /// The place.
    pub address: u64,
    /// The size that it states, which hand-written code often leaves at 0.
    pub size: u64,
    /// Whether it names code or data.
    pub kind: SymbolKind,
}

/// A function or a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function<'a> {
    /// Its symbol. A kernel has that of its descriptor, without the `.kd`.
    pub name: Cow<'a, str>,
    /// Where it starts.
    pub address: u64,
    /// Its instructions. If its symbol has no size, they run to the next function or to the end of the section.
    pub bytes: &'a [u8],
    /// Its descriptor, if it is a kernel.
    pub descriptor: Option<Descriptor>,
}

/// What the loader writes into a pointer, such as an entry of the GOT.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pointer<'a> {
    /// An address in this code object.
    Address(u64),
    /// The address of a symbol that it does not define, plus a number.
    External(Cow<'a, str>, i64),
}

/// A relocation that the linker or the loader has still to fill in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnresolvedReference<'a> {
    /// The address of the place.
    pub address: u64,
    /// What is written there.
    pub kind: RelocationKind,
    /// The symbol's address plus the addend.
    pub referent: Pointer<'a>,
}

impl<'a> ObjectFile<'a> {
    /// Reads the header, the symbols and the descriptors. The metadata is read only on request.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ReadError> {
        let file = ElfFile::parse(bytes)?;
        if file.sections.is_empty() {
            return Err(ReadError::Damaged("it has no section headers".into()));
        }
        let mut object =
            Self { target: file.target, file, sections: Vec::new(), symbols: Vec::new(), functions: Vec::new() };
        object.read_sections()?;
        object.read_symbols()?;
        object.find_functions()?;
        if let Some(first_kernel) = object.functions.iter().find_map(|function| function.descriptor) {
            object.target = first_kernel.target(object.file.target);
        }
        Ok(object)
    }

    /// Its processor and settings, with the wavefront size of the first kernel. Kernels may differ in that: see
    /// [`target_of`](Self::target_of).
    pub fn target(&self) -> &'static Target {
        self.target
    }

    /// The target with the wavefront size and the CU mode of `function`. If that is no kernel, the file does not say
    /// those, and this is [`target`](Self::target).
    pub fn target_of(&self, function: &Function<'_>) -> &'static Target {
        function.descriptor.map_or(self.target, |descriptor| descriptor.target(self.file.target))
    }

    /// The version of its format. Nothing for a version before 4, and for a file that is not for the HSA runtime.
    pub fn version(&self) -> Option<Version> {
        self.file.version
    }

    /// Whether it must be linked before it can be loaded.
    pub fn is_relocatable(&self) -> bool {
        self.file.is_relocatable()
    }

    /// The sections that are loaded, by rising address.
    pub fn sections(&self) -> &[LoadedSection<'a>] {
        &self.sections
    }

    /// The content of the first section called `name`, loaded or not, such as `.debug_line`.
    pub fn section_named(&self, name: &str) -> Option<&'a [u8]> {
        self.file.sections.section_by_name(LE, name.as_bytes())?.1.data(LE, self.file.bytes).ok()
    }

    /// The symbols in loaded sections, by rising address.
    pub fn symbols(&self) -> &[NamedAddress<'a>] {
        &self.symbols
    }

    /// The kernels and the other functions that have a symbol, by rising address. Kernels that share their code each
    /// have an entry, and other aliases have none.
    pub fn functions(&self) -> &[Function<'a>] {
        &self.functions
    }

    /// The bytes from `address` to the end of its section.
    pub fn bytes_at(&self, address: u64) -> Option<&'a [u8]> {
        let section = self.section_at(address)?;
        Some(&section.bytes[(address - section.address) as usize..])
    }

    /// The whole metadata, if the file has any.
    pub fn metadata(&self) -> Result<Option<Map>, ReadError> {
        self.file.metadata()
    }

    /// The metadata of each kernel.
    pub fn kernel_metadata(&self) -> Result<Vec<KernelMetadata>, ReadError> {
        Ok(KernelMetadata::all_of(&self.metadata()?.unwrap_or_default())?)
    }

    /// The relocations of loaded sections, by rising address. In a loadable file, these are the pointers in data and in
    /// the GOT.
    pub fn references(&self) -> Result<Vec<UnresolvedReference<'a>>, ReadError> {
        let (file, starts) = (&self.file, self.symbol_origins());
        let mut references = Vec::new();
        let (mut last_table, mut spent) = (None, 0);
        for header in file.sections.iter() {
            let Some((entries, link)) = header.rela(LE, file.bytes)? else { continue };
            let origin = if file.is_relocatable() { starts.get(&header.info_link(LE).0) } else { Some(&0) };
            let Some(origin) = origin else { continue };
            let symbols = match &last_table {
                Some((index, symbols)) if *index == link => symbols,
                _ => &last_table.insert((link, file.sections.symbol_table_by_index(LE, file.bytes, link)?)).1,
            };
            for entry in entries.iter().filter(|entry| entry.r_type(LE, false).0 != 0) {
                let (number, addend) = (entry.r_type(LE, false).0, entry.r_addend(LE));
                let address = origin.wrapping_add(entry.r_offset(LE));
                let (kind, referent) = if number == RELATIVE64 {
                    (RelocationKind::Abs64, Pointer::Address(addend as u64))
                } else {
                    let index = SymbolIndex(entry.r_sym(LE, false) as usize);
                    let symbol = symbols.symbol(index)?;
                    let referent = match symbols.symbol_section(LE, symbol, index)?.and_then(|at| starts.get(&at.0)) {
                        Some(start) => {
                            Pointer::Address(start.wrapping_add(symbol.st_value(LE)).wrapping_add_signed(addend))
                        }
                        None => Pointer::External(symbol_name(symbols, symbol)?, addend),
                    };
                    let unknown = || ReadError::Unsupported(format!("a relocation of the type {number}"));
                    (RelocationKind::numbered(number).ok_or_else(unknown)?, referent)
                };
                if let Pointer::External(name, _) = &referent {
                    file.charge(&mut spent, name)?;
                }
                references.push(UnresolvedReference { address, kind, referent });
            }
        }
        references.sort_by_key(|reference| reference.address);
        Ok(references)
    }

    fn section_at(&self, address: u64) -> Option<&LoadedSection<'a>> {
        let before = &self.sections[..self.sections.partition_point(|section| section.address <= address)];
        before.last().filter(|section| address - section.address < section.bytes.len() as u64)
    }

    /// For the number of each loaded section, the address from which its symbols' values count.
    fn symbol_origins(&self) -> HashMap<usize, u64> {
        let origin = |section: &LoadedSection<'_>| if self.is_relocatable() { section.address } else { 0 };
        self.sections.iter().map(|section| (section.number, origin(section))).collect()
    }

    fn read_sections(&mut self) -> Result<(), ReadError> {
        let too_large = || ReadError::Damaged("a section lies beyond the end of memory".into());
        let (mut end, mut spent) = (0u64, 0);
        for (number, header) in self.file.sections.iter().enumerate() {
            let kind = section_kind(header);
            if kind != SectionKind::Unloaded {
                let next = end.checked_next_multiple_of(header.sh_addralign(LE).max(1));
                let address = if self.is_relocatable() { next.ok_or_else(too_large)? } else { header.sh_addr(LE) };
                end = address.checked_add(header.sh_size(LE)).ok_or_else(too_large)?;
                let (name, bytes) = (self.file.section_name(header)?, header.data(LE, self.file.bytes)?);
                self.file.charge(&mut spent, &name)?;
                self.sections.push(LoadedSection { name, kind, address, bytes, number });
            }
        }
        self.sections.sort_by_key(|section| (section.address, section.bytes.len()));
        Ok(())
    }

    /// Reads `.symtab`, or `.dynsym` if the file was stripped.
    fn read_symbols(&mut self) -> Result<(), ReadError> {
        let table = |kind| self.file.sections.symbols(LE, self.file.bytes, kind);
        let symbols = match table(elf::SHT_SYMTAB)? {
            symbols if symbols.is_empty() => table(elf::SHT_DYNSYM)?,
            symbols => symbols,
        };
        let (origins, mut spent) = (self.symbol_origins(), 0);
        for (index, symbol) in symbols.enumerate() {
            let section = symbols.symbol_section(LE, symbol, index)?;
            let Some(origin) = section.and_then(|section| origins.get(&section.0)) else { continue };
            let kind = match symbol.st_type() {
                elf::STT_FUNC => SymbolKind::Function,
                elf::STT_OBJECT => SymbolKind::Object,
                elf::STT_SECTION => continue,
                _ => SymbolKind::Unknown,
            };
            let (name, address) = (symbol_name(&symbols, symbol)?, origin.wrapping_add(symbol.st_value(LE)));
            self.file.charge(&mut spent, &name)?;
            self.symbols.push(NamedAddress { name, address, size: symbol.st_size(LE), kind });
        }
        self.symbols.sort_by_key(|symbol| symbol.address);
        Ok(())
    }

    fn find_functions(&mut self) -> Result<(), ReadError> {
        let is_code = |address| self.section_at(address).is_some_and(|section| section.kind == SectionKind::Code);
        let mut functions = self.kernels()?;
        if let Some(kernel) = functions.iter().find(|kernel| !is_code(kernel.address)) {
            return Err(ReadError::Damaged(format!("the descriptor of `{}` does not lead to code", kernel.name)));
        }
        let mut sizes: HashMap<u64, u64> = functions.iter().map(|kernel| (kernel.address, 0)).collect();
        for symbol in
            self.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function && is_code(symbol.address))
        {
            let size = sizes.entry(symbol.address).or_insert_with(|| {
                functions.push(Function {
                    name: symbol.name.clone(),
                    address: symbol.address,
                    bytes: &[],
                    descriptor: None,
                });
                0
            });
            *size = symbol.size.max(*size);
        }
        functions.sort_by_key(|function| function.address);
        let mut next = u64::MAX;
        for aliases in functions.chunk_by_mut(|a, b| a.address == b.address).rev() {
            let address = aliases[0].address;
            let rest = self.bytes_at(address).unwrap_or_default();
            let size = Some(sizes[&address]).filter(|&size| size > 0).unwrap_or(next - address);
            let bytes = &rest[..size.min(rest.len() as u64) as usize];
            aliases.iter_mut().for_each(|function| function.bytes = bytes);
            next = address;
        }
        self.functions = functions;
        Ok(())
    }

    /// A function without bytes for each descriptor.
    fn kernels(&self) -> Result<Vec<Function<'a>>, ReadError> {
        let references = if self.is_relocatable() { self.references()? } else { Vec::new() };
        let mut kernels = Vec::new();
        for symbol in &self.symbols {
            let name: Cow<'a, str> = match (&symbol.name, symbol.name.strip_suffix(DESCRIPTOR_SUFFIX)) {
                (_, None) => continue,
                (_, _) if symbol.kind == SymbolKind::Function => continue,
                (Cow::Borrowed(whole), Some(name)) => Cow::Borrowed(&whole[..name.len()]),
                (Cow::Owned(_), Some(name)) => name.to_owned().into(),
            };
            let damaged = || ReadError::Damaged(format!("the descriptor of `{name}` is cut short"));
            let bytes = self.bytes_at(symbol.address).and_then(<[u8]>::first_chunk).ok_or_else(damaged)?;
            let descriptor = Descriptor::from_bytes(self.file.target, bytes).map_err(|_| damaged())?;
            let field = Descriptor::ENTRY_OFFSET;
            let place = symbol.address + field as u64;
            let address = match references.binary_search_by_key(&place, |reference| reference.address) {
                Ok(at) => match references[at].referent {
                    Pointer::Address(address) => address.wrapping_sub(field as u64),
                    // Another file has the code.
                    Pointer::External(..) => continue,
                },
                Err(_) => symbol.address.wrapping_add(u64::from_le_bytes(bytes.as_chunks().0[field / 8])),
            };
            kernels.push(Function { name, address, bytes: &[], descriptor: Some(descriptor) });
        }
        Ok(kernels)
    }
}
