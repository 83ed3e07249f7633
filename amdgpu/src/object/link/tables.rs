//! The order of the two symbol tables, their strings, and the shapes of the hash tables.

use object::elf;
use object::write::elf::GnuHashTable;

use super::symbols::Symbols;
use crate::object::Binding;

/// A table of names, each ended by a zero byte.
pub(super) struct Strings(pub Vec<u8>);

impl Strings {
    pub fn new() -> Self {
        let mut bytes = Vec::with_capacity(256);
        bytes.push(0);
        Self(bytes)
    }

    /// Appends `name`, and returns its offset.
    pub fn add(&mut self, name: &str) -> u32 {
        let offset = self.0.len() as u32;
        self.0.extend_from_slice(name.as_bytes());
        self.0.push(0);
        offset
    }
}

/// An entry of a symbol table.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// The index in [`Symbols::resolved`].
    pub symbol: usize,
    /// The offset of its name in the table's strings.
    pub name: u32,
}

/// Neither table includes the null symbol with which it starts in the file.
pub(super) struct Tables {
    /// `.dynsym`: the undefined symbols, and then the defined ones by their bucket in `.gnu.hash`.
    pub dynamic: Vec<Entry>,
    pub dynamic_names: Strings,
    pub gnu_hash: GnuHashTable,
    /// `.symtab`: the local symbols, and then those of `.dynsym`.
    pub all: Vec<Entry>,
    pub all_names: Strings,
}

impl Tables {
    pub fn new(symbols: &Symbols<'_>) -> Self {
        let resolved = &symbols.resolved;
        let (mut dynamic_names, mut all_names) = (Strings::new(), Strings::new());
        let entry = |symbol: usize, names: &mut Strings| Entry { symbol, name: names.add(resolved[symbol].name) };
        let exported = || (0..resolved.len()).filter(|&index| resolved[index].is_dynamic());
        let local = (0..resolved.len()).filter(|&index| {
            let symbol = &resolved[index];
            symbol.is_defined() && !symbol.is_dynamic() && (symbol.binding != Binding::Local || !symbol.name.is_empty())
        });
        let all = local.chain(exported()).map(|symbol| entry(symbol, &mut all_names)).collect();

        let mut dynamic: Vec<_> = exported().map(|symbol| entry(symbol, &mut dynamic_names)).collect();
        let defined = exported().filter(|&index| resolved[index].is_defined()).count() as u32;
        // These are ld.lld's sizes: four symbols to a bucket, and 12 bits of the Bloom filter for each symbol.
        let gnu_hash = GnuHashTable {
            bucket_count: (defined / 4).max(1),
            bloom_count: (defined * 12 / 64 + 1).next_power_of_two(),
            bloom_shift: 26,
            symbol_base: 1 + dynamic.len() as u32 - defined,
            symbol_count: defined,
        };
        dynamic.sort_by_cached_key(|entry| {
            let symbol = &resolved[entry.symbol];
            symbol.is_defined().then(|| elf::gnu_hash(symbol.name.as_bytes()) % gnu_hash.bucket_count)
        });
        Self { dynamic, dynamic_names, gnu_hash, all, all_names }
    }

    /// The number of entries in the file's `.dynsym`, which is also the number of buckets in `.hash`.
    pub fn dynamic_count(&self) -> u32 {
        1 + self.dynamic.len() as u32
    }
}
