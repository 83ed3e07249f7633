//! Decides for each relocation whether the linker or the loader applies it, and which symbols need an entry in the
//! global offset table (GOT).

use super::LinkError;
use super::sections::{Piece, Sections};
use super::symbols::{Resolved, Symbols};
use crate::object::{Binding, Definition, Relocation, RelocationKind, SectionKind};

/// Who fills in an address, and how.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Filler {
    Linker,
    /// The loader adds the address at which it loaded the code object.
    LoaderByBase,
    /// The loader looks the symbol up.
    LoaderByName,
}

impl Filler {
    /// Who fills in a pointer to `symbol`.
    pub fn of_pointer(symbol: &Resolved<'_>) -> Self {
        match symbol.definition {
            _ if symbol.is_preemptible() => Self::LoaderByName,
            Definition::Section { .. } => Self::LoaderByBase,
            Definition::Absolute(_) | Definition::Undefined => Self::Linker,
        }
    }

    /// Who fills in a relocation in a section of the kind `place`, or what is wrong with it.
    pub fn of(kind: RelocationKind, place: SectionKind, symbol: &Resolved<'_>) -> Result<Self, &'static str> {
        const UNDEFINED: &str = "finds no definition";
        let may_stay_undefined = symbol.is_preemptible() || symbol.binding == Binding::Weak;
        match symbol.definition {
            _ if place == SectionKind::Unloaded && !kind.uses_got() => Ok(Self::Linker),
            Definition::Undefined if !may_stay_undefined => Err(UNDEFINED),
            _ if kind.uses_got() => Ok(Self::Linker),
            Definition::Absolute(_) if kind.is_absolute() => Ok(Self::Linker),
            Definition::Absolute(_) => Err("is relative to the program counter, but the symbol is a number"),
            _ if kind == RelocationKind::Abs64 && place == SectionKind::Writable => Ok(Self::of_pointer(symbol)),
            // A weak symbol that nothing can define any more has the address 0.
            Definition::Undefined if !symbol.is_preemptible() => Ok(Self::Linker),
            Definition::Undefined => Err(UNDEFINED),
            Definition::Section { .. } if !kind.is_absolute() => Ok(Self::Linker),
            Definition::Section { .. } => {
                Err("needs an address that only the loader knows; in code use `@rel32@lo` and `@rel32@hi`, and put a \
                 64-bit pointer in `.data` or `.data.rel.ro`")
            }
        }
    }
}

pub(super) struct References {
    /// The symbols that have an entry in the GOT, in rising order. That is also the order of the entries.
    pub got: Vec<usize>,
    /// How many pointers are filled in by [`Filler::LoaderByBase`].
    pub by_base: usize,
    /// How many pointers are filled in by [`Filler::LoaderByName`].
    pub by_name: usize,
}

impl References {
    pub fn scan(sections: &Sections<'_>, symbols: &Symbols<'_>) -> Result<Self, LinkError> {
        let mut references = Self { got: Vec::new(), by_base: 0, by_name: 0 };
        for piece in sections.kept() {
            for relocation in &piece.section.relocations {
                let end = relocation.offset.checked_add(relocation.kind.bytes() as u64);
                let Some(&symbol) = symbols.of_input[piece.input].get(relocation.symbol) else {
                    return Err(LinkError::Invalid(format!("a relocation in `{}` has no symbol", piece.section.name)));
                };
                let refuse = |problem| refusal(sections, piece, relocation, &symbols.resolved[symbol], problem);
                if end.is_none_or(|end| end > piece.section.bytes.len() as u64) {
                    return Err(refuse("lies outside its code or data"));
                }
                references
                    .count(Filler::of(relocation.kind, piece.section.kind, &symbols.resolved[symbol]).map_err(refuse)?);
                references.got.extend(relocation.kind.uses_got().then_some(symbol));
            }
        }
        references.got.sort_unstable();
        references.got.dedup();
        for entry in 0..references.got.len() {
            references.count(Filler::of_pointer(&symbols.resolved[references.got[entry]]));
        }
        Ok(references)
    }

    fn count(&mut self, filler: Filler) {
        self.by_base += usize::from(filler == Filler::LoaderByBase);
        self.by_name += usize::from(filler == Filler::LoaderByName);
    }

    pub fn for_loader(&self) -> usize {
        self.by_base + self.by_name
    }
}

pub(super) fn refusal(
    sections: &Sections<'_>,
    piece: &Piece<'_>,
    relocation: &Relocation<usize>,
    symbol: &Resolved<'_>,
    problem: &'static str,
) -> LinkError {
    let name = match symbol.definition {
        Definition::Section { section, .. } if symbol.name.is_empty() => &sections.pieces[section].section.name,
        _ => symbol.name,
    };
    let (input, section, offset) = (piece.input, piece.index, relocation.offset);
    LinkError::Reference { symbol: name.to_owned(), input, section, offset, problem }
}
