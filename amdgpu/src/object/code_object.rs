//! Collects finished functions and data, and hands them to the linker.

use std::borrow::Cow;

use gpu_targets::Target;
use gpu_targets::amd::Padding;
use hashbrown::HashSet;

use super::kernel::descriptor_symbol;
use super::metadata::{KERNELS, TARGET, VERSION};
use super::{
    Binding, Definition, Descriptor, KernelHeader, LinkError, Map, Relocatable, Relocation, RelocationKind, Section,
    SectionKind, Symbol, SymbolKind, Value, Version, Visibility, link, target_id,
};

/// A finished function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MachineCode {
    /// Its symbol.
    pub name: String,
    /// Its instructions.
    pub bytes: Vec<u8>,
    /// Its references to functions and data.
    pub relocations: Vec<Relocation>,
    /// What makes it a kernel. Without this, only other code of the same code object can call it.
    pub kernel: Option<KernelHeader>,
}

/// What a [`CodeObject`] takes: [`MachineCode`], or the result of the back end.
pub trait Finished {
    /// The function.
    fn code(&self) -> &MachineCode;

    /// Whether it can run on `target`, as far as that is known.
    fn is_for(&self, _target: &Target) -> bool {
        true
    }
}

impl Finished for MachineCode {
    fn code(&self) -> &MachineCode {
        self
    }
}

/// Data in global memory. A program on the host can look it up by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    /// Its symbol.
    pub name: String,
    /// Its first content.
    pub bytes: Vec<u8>,
    /// Its alignment, a power of two. 0 counts as 1.
    pub align: u32,
    /// The pointers in it, each of the kind [`RelocationKind::Abs64`].
    pub relocations: Vec<Relocation>,
    /// Whether code may write it.
    pub is_writable: bool,
}

/// Builds a loadable code object.
#[derive(Clone, Debug)]
pub struct CodeObject<'a> {
    target: &'a Target,
    version: Version,
    functions: Vec<&'a MachineCode>,
    /// The first function that was compiled for another target.
    foreign: Option<&'a str>,
    data: Vec<&'a Data>,
    imports: HashSet<&'a str>,
}

impl<'a> CodeObject<'a> {
    /// An empty code object in the default [`Version`].
    pub fn new(target: &'a Target) -> Self {
        let (version, functions, data, imports) = Default::default();
        Self { target, version, functions, foreign: None, data, imports }
    }

    /// Chooses the version of the format.
    pub fn version(&mut self, version: Version) -> &mut Self {
        self.version = version;
        self
    }

    /// Adds a function or a kernel.
    pub fn add(&mut self, function: &'a impl Finished) -> &mut Self {
        if !function.is_for(self.target) {
            self.foreign.get_or_insert(&function.code().name);
        }
        self.functions.push(function.code());
        self
    }

    /// Adds data.
    pub fn add_data(&mut self, data: &'a Data) -> &mut Self {
        self.data.push(data);
        self
    }

    /// Leaves `name` for the loader to define. Code reaches it through the GOT, and data through a pointer.
    pub fn import(&mut self, name: &'a str) -> &mut Self {
        self.imports.insert(name);
        self
    }

    /// The bytes of the file.
    pub fn finish(&self) -> Result<Vec<u8>, LinkError> {
        link(self.target, self.version, vec![self.to_relocatable()?])
    }

    /// The same content as an input for [`link`], to be linked with others.
    pub fn to_relocatable(&self) -> Result<Relocatable<'a>, LinkError> {
        let padding = self.target.amd().ok_or(LinkError::Target(self.target.name))?.dispatch().padding;
        if let Some(name) = self.foreign {
            return Err(LinkError::OtherTarget(name.to_owned()));
        }
        if self.version == Version::V4 {
            return Err(LinkError::Unsupported("a kernel in version 4 that is not given as assembly".into()));
        }
        let mut unit = Unit { relocatable: Relocatable::default(), imports: &self.imports };
        let mut kernels = Vec::new();
        let mut code_bytes = 0u64;
        for code in &self.functions {
            let (align, visibility) = match code.kernel {
                Some(_) => (Descriptor::ENTRY_ALIGN, Visibility::Protected),
                None => (4, Visibility::Hidden),
            };
            let align = if code_bytes == 0 { align.max(padding.line_bytes.into()) } else { align };
            code_bytes = code_bytes.next_multiple_of(align) + code.bytes.len() as u64;
            let section = unit.section(".text", SectionKind::Code, align, &code.bytes, &code.relocations);
            let entry = unit.define(code.name.as_str().into(), section, code.bytes.len(), visibility);
            if let Some(kernel) = &code.kernel {
                let bytes = kernel.descriptor.to_bytes(self.target);
                let bytes = bytes.map_err(|error| LinkError::Descriptor { kernel: code.name.clone(), error })?;
                unit.add_descriptor(&code.name, bytes, entry);
                kernels.push(kernel.metadata.to_value());
            }
        }
        unit.relocatable.sections.extend((code_bytes > 0).then(|| padding_after(code_bytes, padding)));
        for data in &self.data {
            let (name, kind) = match (data.is_writable, data.relocations.is_empty()) {
                (true, _) => (".data", SectionKind::Writable),
                (false, true) => (".rodata", SectionKind::ReadOnly),
                (false, false) => (".data.rel.ro", SectionKind::Writable),
            };
            let section = unit.section(name, kind, data.align.max(1).into(), &data.bytes, &data.relocations);
            unit.define(data.name.as_str().into(), section, data.bytes.len(), Visibility::Protected);
        }
        let metadata = Map::from([
            (KERNELS.into(), Value::Array(kernels)),
            (TARGET.into(), target_id(self.target).into()),
            (VERSION.into(), Value::Array(self.version.of_metadata().map(Value::from).into())),
        ]);
        Ok(Relocatable { metadata: Some(metadata), ..unit.relocatable })
    }
}

/// A relocatable in which each function and each piece of data has a section of its own. A reference is a symbol of its
/// own too, which the linker finds by name.
struct Unit<'a, 'i> {
    relocatable: Relocatable<'a>,
    imports: &'i HashSet<&'a str>,
}

impl<'a> Unit<'a, '_> {
    fn section(
        &mut self,
        name: &'static str,
        kind: SectionKind,
        align: u64,
        bytes: &'a [u8],
        relocations: &'a [Relocation],
    ) -> Section<'a> {
        let relocations = relocations.iter().map(|&Relocation { offset, kind, ref symbol, addend }| {
            // The linker insists on a definition for a protected symbol.
            let is_imported = self.imports.contains(symbol.as_str());
            let visibility = if is_imported { Visibility::Default } else { Visibility::Protected };
            let symbol = self.symbol(symbol.into(), Definition::Undefined, 0, SymbolKind::Unknown, visibility);
            Relocation { offset, kind, symbol, addend }
        });
        Section { align, bytes: bytes.into(), relocations: relocations.collect(), ..Section::new(name, kind) }
    }

    /// Adds `section` with a symbol for its start, and returns the symbol's index.
    fn define(&mut self, name: Cow<'a, str>, section: Section<'a>, size: usize, visibility: Visibility) -> usize {
        let kind = if section.kind == SectionKind::Code { SymbolKind::Function } else { SymbolKind::Object };
        let definition = Definition::Section { section: self.relocatable.sections.len(), offset: 0 };
        self.relocatable.sections.push(section);
        self.symbol(name, definition, size as u64, kind, visibility)
    }

    fn symbol(
        &mut self,
        name: Cow<'a, str>,
        definition: Definition,
        size: u64,
        kind: SymbolKind,
        visibility: Visibility,
    ) -> usize {
        let symbols = &mut self.relocatable.symbols;
        symbols.push(Symbol { name, definition, size, kind, binding: Binding::Global, visibility });
        symbols.len() - 1
    }

    fn add_descriptor(&mut self, kernel: &str, bytes: [u8; Descriptor::BYTES], entry: usize) {
        let section = Section {
            align: Descriptor::BYTES as u64,
            bytes: bytes.to_vec().into(),
            relocations: vec![Descriptor::entry_relocation(0, entry)],
            ..Section::new(".rodata", SectionKind::ReadOnly)
        };
        self.define(descriptor_symbol(kernel).into(), section, Descriptor::BYTES, Visibility::Protected);
    }
}

impl Descriptor {
    /// The relocation that leads from a descriptor at `offset` in its section to the kernel's code at `entry`.
    pub fn entry_relocation<S>(offset: u64, entry: S) -> Relocation<S> {
        let field = Self::ENTRY_OFFSET as u64;
        Relocation { offset: offset + field, kind: RelocationKind::Rel64, symbol: entry, addend: field as i64 }
    }
}

/// What the hardware may fetch after `code_bytes` of code that start a cache line.
fn padding_after(code_bytes: u64, padding: Padding) -> Section<'static> {
    let line = u64::from(padding.line_bytes);
    let size = code_bytes.next_multiple_of(line) - code_bytes + u64::from(padding.lines) * line;
    let bytes = padding.word.to_le_bytes().repeat(size as usize / 4);
    Section { align: 4, bytes: bytes.into(), ..Section::new(".text", SectionKind::Code) }
}
