//! The linker's input: sections, symbols and relocations, as in an ELF file of the type `ET_REL`.

use std::borrow::Cow;

use hashbrown::HashMap;

use super::{Map, MetadataError, metadata};

/// What one source file assembles to.
#[derive(Clone, Debug, Default)]
pub struct Relocatable<'a> {
    /// Its code and data. The linker keeps their order.
    pub sections: Vec<Section<'a>>,
    /// What it defines, and what it refers to.
    pub symbols: Vec<Symbol<'a>>,
    /// The content of its metadata note.
    pub metadata: Option<Map>,
}

impl Relocatable<'_> {
    /// Makes `other` a part of this, so that it sees this one's local symbols too.
    pub fn append(&mut self, other: Relocatable<'_>) -> Result<(), MetadataError> {
        let (first_section, first_symbol) = (self.sections.len(), self.symbols.len());
        let defined = self.symbols.iter().enumerate().filter(|(_, own)| own.definition != Definition::Undefined);
        let defined: HashMap<_, _> = defined.map(|(index, own)| (&*own.name, index)).collect();
        let (mut indices, mut added) = (Vec::new(), Vec::new());
        for symbol in other.symbols {
            let own = defined.get(&*symbol.name).filter(|_| symbol.definition == Definition::Undefined);
            indices.push(own.copied().unwrap_or(first_symbol + added.len()));
            let definition = match symbol.definition {
                Definition::Section { section, offset } => {
                    Definition::Section { section: first_section + section, offset }
                }
                other => other,
            };
            let Symbol { name, size, kind, binding, visibility, .. } = symbol;
            let symbol = Symbol { name: name.into_owned().into(), definition, size, kind, binding, visibility };
            added.extend(own.is_none().then_some(symbol));
        }
        drop(defined);
        self.symbols.extend(added);
        for Section { name, kind, align, bytes, zeros, group, mut relocations } in other.sections {
            relocations
                .iter_mut()
                .for_each(|each| each.symbol = indices.get(each.symbol).copied().unwrap_or(usize::MAX));
            let (name, bytes) = (name.into_owned().into(), bytes.into_owned().into());
            let group = group.map(|group| group.into_owned().into());
            self.sections.push(Section { name, kind, align, bytes, zeros, group, relocations });
        }
        other.metadata.map_or(Ok(()), |other| metadata::merge(self.metadata.get_or_insert_default(), other))
    }
}

/// A piece of code or data that the linker does not divide.
#[derive(Clone, Debug)]
pub struct Section<'a> {
    /// Its name. `.text.f` becomes part of `.text`, and likewise for the other usual names.
    pub name: Cow<'a, str>,
    /// How it is loaded.
    pub kind: SectionKind,
    /// Its alignment, a power of two.
    pub align: u64,
    /// Its content.
    pub bytes: Cow<'a, [u8]>,
    /// How many bytes of zeros follow `bytes`. In a [zeroed](SectionKind::Zeroed) section they take no room in the file.
    pub zeros: u64,
    /// The name of its COMDAT group. Of the inputs that have a group of this name, only the first one's is kept.
    pub group: Option<Cow<'a, str>>,
    /// What the linker must fill in. Each names a symbol by its index in [`Relocatable::symbols`].
    pub relocations: Vec<Relocation<usize>>,
}

impl<'a> Section<'a> {
    /// An empty section.
    pub fn new(name: impl Into<Cow<'a, str>>, kind: SectionKind) -> Self {
        let bytes = Cow::Borrowed(&[][..]);
        Self { name: name.into(), kind, align: 1, bytes, zeros: 0, group: None, relocations: Vec::new() }
    }

    /// Its size in memory.
    pub fn size(&self) -> u64 {
        self.zeros.saturating_add(self.bytes.len() as u64)
    }
}

/// How a section is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SectionKind {
    /// As constant data. It cannot hold addresses, since only the loader knows those.
    ReadOnly,
    /// As code.
    Code,
    /// As data that can be written.
    Writable,
    /// As data that can be written and starts as zeros.
    Zeroed,
    /// Not at all, like debug information.
    Unloaded,
}

/// A name for an address or a number.
#[derive(Clone, Debug)]
pub struct Symbol<'a> {
    /// Its name. A local symbol without one serves relocations, and is not written.
    pub name: Cow<'a, str>,
    /// What it stands for.
    pub definition: Definition,
    /// The size of what it names.
    pub size: u64,
    /// Whether that is code or data.
    pub kind: SymbolKind,
    /// Whether other inputs see it.
    pub binding: Binding,
    /// Whether the runtime sees it.
    pub visibility: Visibility,
}

/// What a symbol stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    /// Another input defines it, or else the loader does.
    Undefined,
    /// A number.
    Absolute(u64),
    /// A place in a section.
    Section {
        /// The index in [`Relocatable::sections`].
        section: usize,
        /// The distance from the section's start.
        offset: u64,
    },
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolKind {
    /// It does not say.
    #[default]
    Unknown,
    /// Data.
    Object,
    /// Code.
    Function,
}

/// Whether other inputs see a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    /// They do not.
    #[default]
    Local,
    /// They do, and only one input may define it.
    Global,
    /// They do, and a global definition or an earlier weak one wins.
    Weak,
    /// They do, and a global definition or a larger common one wins.
    Common,
}

/// Whether the runtime sees a symbol that is not local. Where inputs disagree, the last in this list wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Visibility {
    /// It does, and the loader looks up its address by name.
    #[default]
    Default,
    /// It does, and references within the code object are bound by the linker.
    Protected,
    /// It does not.
    Hidden,
}

/// A place in code or data that depends on the address of `symbol`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation<S = String> {
    /// The distance of the place from the start of its function, data or section. For an instruction, the place is its
    /// literal.
    pub offset: u64,
    /// What is written there.
    pub kind: RelocationKind,
    /// The function or data that it refers to.
    pub symbol: S,
    /// A number that is added.
    pub addend: i64,
}

/// What a relocation writes. Below, S is the symbol's address, G the address of its entry in the global offset table
/// (GOT), A the addend, and P the address of the place. The numbers are those of `R_AMDGPU_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// `@abs32@lo`: the low half of S + A.
    Abs32Lo = 1,
    /// `@abs32@hi`: the high half of S + A.
    Abs32Hi = 2,
    /// S + A in 64 bits, as for a pointer in data.
    Abs64 = 3,
    /// S + A - P in 32 bits.
    Rel32 = 4,
    /// `@rel64`: S + A - P in 64 bits.
    Rel64 = 5,
    /// S + A in 32 bits.
    Abs32 = 6,
    /// `@gotpcrel`: G + A - P in 32 bits.
    GotPcRel = 7,
    /// `@gotpcrel32@lo`: the low half of G + A - P.
    GotPcRel32Lo = 8,
    /// `@gotpcrel32@hi`: the high half of G + A - P.
    GotPcRel32Hi = 9,
    /// `@rel32@lo`: the low half of S + A - P. In an `s_add_u32` right after `s_getpc_b64`, A is 4.
    Rel32Lo = 10,
    /// `@rel32@hi`: the high half of S + A - P. In the `s_addc_u32` after that, A is 12.
    Rel32Hi = 11,
    /// A branch: (S + A - P - 4) / 4 in 16 bits.
    Rel16 = 14,
}

impl RelocationKind {
    /// The kind that ELF calls `number`.
    pub fn numbered(number: u32) -> Option<Self> {
        use RelocationKind::*;
        [Abs32Lo, Abs32Hi, Abs64, Rel32, Rel64, Abs32, GotPcRel, GotPcRel32Lo, GotPcRel32Hi, Rel32Lo, Rel32Hi, Rel16]
            .into_iter()
            .find(|&kind| kind as u32 == number)
    }

    /// How many bytes it writes.
    pub fn bytes(self) -> usize {
        match self {
            Self::Abs64 | Self::Rel64 => 8,
            Self::Rel16 => 2,
            _ => 4,
        }
    }

    /// Whether its value does not depend on P.
    pub fn is_absolute(self) -> bool {
        matches!(self, Self::Abs32Lo | Self::Abs32Hi | Self::Abs64 | Self::Abs32)
    }

    /// Whether it refers to the symbol's entry in the GOT.
    pub fn uses_got(self) -> bool {
        matches!(self, Self::GotPcRel | Self::GotPcRel32Lo | Self::GotPcRel32Hi)
    }

    /// The bits to write for `value`, which is S + A or G + A, less P unless the kind is absolute. Nothing if the value
    /// does not fit.
    pub fn encode(self, value: i64) -> Option<u64> {
        let fits = match self {
            Self::Abs32Hi | Self::GotPcRel32Hi | Self::Rel32Hi => return Some(value as u64 >> 32),
            Self::Rel16 => {
                let dwords = i16::try_from(value.checked_sub(4)? / 4).ok().filter(|_| value % 4 == 0)?;
                return Some((dwords as u16).into());
            }
            Self::Rel32 | Self::GotPcRel => i32::try_from(value).is_ok(),
            Self::Abs32 => i32::try_from(value).is_ok() || u32::try_from(value).is_ok(),
            _ => true,
        };
        fits.then_some(value as u64)
    }
}
