//! Decides which definition each symbol of each input stands for.

use hashbrown::HashMap;

use super::LinkError;
use super::sections::Sections;
use crate::object::{Binding, Definition, Relocatable, Symbol, SymbolKind, Visibility};

/// A symbol of the output.
pub(super) struct Resolved<'a> {
    pub name: &'a str,
    /// Here a section is an index in [`Sections::pieces`].
    pub definition: Definition,
    pub size: u64,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub visibility: Visibility,
}

impl Resolved<'_> {
    pub fn is_defined(&self) -> bool {
        self.definition != Definition::Undefined
    }

    /// Whether the runtime sees it.
    pub fn is_dynamic(&self) -> bool {
        self.binding != Binding::Local
            && (self.visibility == Visibility::Default || self.visibility == Visibility::Protected && self.is_defined())
    }

    /// Whether the loader looks up its address by name.
    pub fn is_preemptible(&self) -> bool {
        self.binding != Binding::Local && self.visibility == Visibility::Default
    }
}

pub(super) struct Symbols<'a> {
    /// In the order of their first mention.
    pub resolved: Vec<Resolved<'a>>,
    /// For each input and each of its symbols, the index in `resolved`.
    pub of_input: Vec<Vec<usize>>,
}

impl<'a> Symbols<'a> {
    pub fn resolve(inputs: &'a [Relocatable<'a>], sections: &Sections<'a>) -> Result<Self, LinkError> {
        let count = inputs.iter().map(|input| input.symbols.len()).sum();
        let (mut resolved, mut of_input) = (Vec::with_capacity(count), Vec::with_capacity(inputs.len()));
        let mut named = HashMap::new();
        for (input, relocatable) in inputs.iter().enumerate() {
            let mut indices = Vec::with_capacity(relocatable.symbols.len());
            for symbol in &relocatable.symbols {
                let new = mention(symbol, relocatable, sections, input)?;
                let index = match symbol.binding {
                    Binding::Local => resolved.len(),
                    _ => *named.entry(new.name).or_insert(resolved.len()),
                };
                match resolved.get_mut(index) {
                    Some(old) => combine(old, new, input)?,
                    None => resolved.push(new),
                }
                indices.push(index);
            }
            of_input.push(indices);
        }
        let is_the_linkers = |symbol: &&Resolved<'_>| {
            let prefixes = ["__start_", "__stop_", "__init_array_", "__fini_array_"];
            !symbol.is_defined() && prefixes.iter().any(|prefix| symbol.name.starts_with(prefix))
        };
        match resolved.iter().find(is_the_linkers) {
            Some(symbol) => Err(LinkError::Unsupported(format!("the linker's own symbol `{}`", symbol.name))),
            None => Ok(Self { resolved, of_input }),
        }
    }
}

/// What one input says of a symbol. A definition in a section that is left out does not count.
fn mention<'a>(
    symbol: &'a Symbol<'a>,
    relocatable: &Relocatable<'a>,
    sections: &Sections<'a>,
    input: usize,
) -> Result<Resolved<'a>, LinkError> {
    let Symbol { ref name, size, kind, binding, visibility, .. } = *symbol;
    if name.contains('\0') || name.is_empty() && binding != Binding::Local {
        return Err(LinkError::Invalid(format!("{name:?} cannot be the name of a symbol")));
    }
    let definition = match symbol.definition {
        Definition::Section { section, .. } if section >= relocatable.sections.len() => {
            return Err(LinkError::Invalid(format!("`{name}` lies in a section that does not exist")));
        }
        Definition::Section { section, offset } => {
            let section = sections.first_piece[input] + section;
            sections.pieces[section].output.map_or(Definition::Undefined, |_| Definition::Section { section, offset })
        }
        other => other,
    };
    Ok(Resolved { name, definition, size, kind, binding, visibility })
}

fn combine<'a>(old: &mut Resolved<'a>, new: Resolved<'a>, input: usize) -> Result<(), LinkError> {
    let visibility = old.visibility.max(new.visibility);
    let strength = |symbol: &Resolved<'_>| {
        let common_size = (symbol.binding == Binding::Common).then_some(symbol.size);
        (symbol.is_defined(), symbol.binding == Binding::Global, common_size)
    };
    if [&*old, &new].into_iter().all(|symbol| strength(symbol) == (true, true, None)) {
        return Err(LinkError::Duplicate { symbol: new.name.to_owned(), input });
    }
    if strength(&new) > strength(old) {
        *old = new;
    }
    old.visibility = visibility;
    Ok(())
}
