//! A code object as it lies in memory: what its relocations refer to, and what its constant data holds.

use std::sync::OnceLock;

use gpu_amdgpu::object::{LoadedSection, ObjectFile, ReadError, SectionKind, SymbolKind, UnresolvedReference};

/// The key of the metadata that limits the work-items of a workgroup.
pub(super) const LARGEST_WORKGROUP: &str = ".max_flat_workgroup_size";

#[derive(Debug)]
pub(super) struct Image<'o> {
    pub file: ObjectFile<'o>,
    references: Vec<UnresolvedReference<'o>>,
    largest_workgroup: OnceLock<Option<u32>>,
}

impl<'o> Image<'o> {
    pub fn new(file: ObjectFile<'o>) -> Result<Self, ReadError> {
        Ok(Self { references: file.references()?, file, largest_workgroup: OnceLock::new() })
    }

    /// The most work-items that the metadata allows any kernel.
    pub fn largest_workgroup(&self) -> Option<u32> {
        *self.largest_workgroup.get_or_init(|| {
            let metadata = self.file.metadata().ok()??;
            let sizes =
                metadata.get("amdhsa.kernels")?.as_array()?.iter().map(|it| it.get(LARGEST_WORKGROUP)?.as_u32());
            sizes.collect::<Option<Vec<_>>>()?.into_iter().max()
        })
    }

    /// The relocation that fills in the bytes from `address` on.
    pub fn reference_at(&self, address: u64) -> Option<&UnresolvedReference<'o>> {
        let found = self.references.binary_search_by_key(&address, |reference| reference.address);
        found.ok().map(|index| &self.references[index])
    }

    pub fn section_at(&self, address: u64) -> Option<&LoadedSection<'o>> {
        let sections = self.file.sections();
        let before = &sections[..sections.partition_point(|section| section.address <= address)];
        before.last().filter(|section| address - section.address < section.bytes.len() as u64)
    }

    /// Whether only the loader writes to `address`.
    pub fn is_constant(&self, address: u64) -> bool {
        self.section_at(address)
            .is_some_and(|section| section.kind != SectionKind::Writable || is_constant_section(&section.name))
    }

    pub fn has_function_at(&self, address: u64) -> bool {
        self.file.functions().binary_search_by_key(&address, |function| function.address).is_ok()
    }

    /// Where the table ends that has an entry of `entry` bytes at `address`: with the symbol that covers it, or else
    /// with the last of the entries from there on that each have a relocation.
    pub fn table_end(&self, address: u64, entry: u64) -> u64 {
        let symbols = self.file.symbols();
        let before = symbols[..symbols.partition_point(|symbol| symbol.address <= address)].last();
        match before.filter(|symbol| symbol.kind != SymbolKind::Function && address - symbol.address < symbol.size) {
            Some(symbol) => symbol.address.saturating_add(symbol.size),
            None => {
                let later = &self.references[self.references.partition_point(|each| each.address < address)..];
                let follows = |(index, each): &(u64, &UnresolvedReference<'_>)| each.address - address == index * entry;
                address.saturating_add(entry * (0..).zip(later).take_while(follows).count() as u64)
            }
        }
    }
}

/// Whether a program leaves the section called `name` as it was loaded.
pub(super) fn is_constant_section(name: &str) -> bool {
    [".rodata", ".data.rel.ro", ".got"].iter().any(|start| name.starts_with(start))
}
