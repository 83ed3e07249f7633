//! The table of labels and of the symbols that `.set` defines.

use std::ops::{Index, IndexMut};

use cranelift_entity::PrimaryMap;
use gpu_amdgpu::object::{Binding, SymbolKind, Visibility};
use hashbrown::HashMap;

use super::error::Problem;
use super::terms::{Expression, SymbolId, Value};

/// The symbols that the assembler raises as instructions name registers. They may be set back to 0.
pub(super) const NEXT_FREE: [&str; 2] = [".amdgcn.next_free_vgpr", ".amdgcn.next_free_sgpr"];

/// The symbols that give the processor's version: 9, 0 and 10 on gfx90a.
const VERSION: [&str; 3] =
    [".amdgcn.gfx_generation_number", ".amdgcn.gfx_generation_minor", ".amdgcn.gfx_generation_stepping"];

/// The symbols for the operand of `s_version`.
const MICROCODE_VERSIONS: [(&str, i64); 7] = [
    ("UC_VERSION_GFX7", 0),
    ("UC_VERSION_GFX10", 4),
    ("UC_VERSION_GFX11", 6),
    ("UC_VERSION_GFX12", 9),
    ("UC_VERSION_W64_BIT", 0x2000),
    ("UC_VERSION_W32_BIT", 0x4000),
    ("UC_VERSION_MDP_BIT", 0x8000),
];

/// A position in a section.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub section: usize,
    pub offset: u64,
}

#[derive(Debug, Default)]
pub(super) enum State {
    #[default]
    Undefined,
    Label(Place),
    /// It was set to an expression that has not been evaluated yet.
    Formula(Box<Expression>),
    /// It was set to a number, or to something that involves a symbol of another file.
    Value(Value),
}

#[derive(Debug, Default)]
pub(super) struct Entry {
    pub state: State,
    /// The line that defines it, or else the first that names it.
    pub line: u32,
    /// What a directive has said. Without one, a symbol is local if it is defined.
    pub binding: Option<Binding>,
    pub visibility: Visibility,
    pub kind: SymbolKind,
    pub size: u64,
    /// It was defined by `.set`, and so may be set again.
    pub is_variable: bool,
    /// It is the assembler's own, like the name of a section, and is not written to the file.
    pub is_unlisted: bool,
    /// The label from which it was set. It takes that one's type and size unless it has its own.
    pub alias_of: Option<SymbolId>,
    /// The undefined symbol at which the last evaluation of its formula stopped.
    pub awaits: Option<SymbolId>,
    pub is_being_settled: bool,
}

impl Entry {
    pub fn place(&self) -> Option<Place> {
        if let State::Label(place) = self.state { Some(place) } else { None }
    }
}

#[derive(Default)]
pub(super) struct Symbols {
    /// In the order of their first mention.
    pub entries: PrimaryMap<SymbolId, Entry>,
    pub by_name: HashMap<Box<str>, SymbolId>,
    /// For each number that is used as a label, its last definition and the next one.
    numbered: HashMap<u64, [Option<SymbolId>; 2]>,
    /// The values of [`NEXT_FREE`].
    pub next_free: [i64; 2],
    /// The values of [`VERSION`].
    version: [i64; 3],
    /// The line that is being worked on.
    pub line: u32,
    has_ended: bool,
}

impl Symbols {
    pub fn new(processor: &str) -> Self {
        Self { version: version_of(processor), ..Self::default() }
    }

    /// The value of `name`, if it is one of the assembler's own symbols.
    #[inline]
    pub fn predefined(&self, name: &str) -> Option<i64> {
        if !name.starts_with(".amdgcn.") && !name.starts_with("UC_") {
            return None;
        }
        let all = NEXT_FREE.into_iter().zip(self.next_free).chain(VERSION.into_iter().zip(self.version));
        all.chain(MICROCODE_VERSIONS).find(|&(known, _)| known == name).map(|(_, value)| value)
    }

    pub fn named(&mut self, name: &str) -> SymbolId {
        *self
            .by_name
            .entry_ref(name)
            .or_insert_with(|| self.entries.push(Entry { line: self.line, ..Entry::default() }))
    }

    /// A label without a name.
    pub fn unnamed(&mut self, place: Place) -> SymbolId {
        self.entries.push(Entry { state: State::Label(place), line: self.line, ..Entry::default() })
    }

    /// What `NUMBERf` stands for.
    pub fn next_numbered(&mut self, number: u64) -> SymbolId {
        let next = &mut self.numbered.entry(number).or_default()[1];
        *next.get_or_insert_with(|| self.entries.push(Entry { line: self.line, ..Entry::default() }))
    }

    /// What `NUMBERb` stands for.
    pub fn last_numbered(&self, number: u64) -> Option<SymbolId> {
        self.numbered.get(&number)?[0]
    }

    pub fn define_numbered(&mut self, number: u64, place: Place) {
        let symbol = self.next_numbered(number);
        self[symbol].state = State::Label(place);
        self.numbered.insert(number, [Some(symbol), None]);
    }

    /// Gives `name` its one definition.
    pub fn define(&mut self, name: &str, state: State) -> Result<SymbolId, Problem> {
        let (symbol, line) = (self.named(name), self.line);
        let entry = &mut self[symbol];
        if !matches!(entry.state, State::Undefined) {
            return Err(format!("`{name}` is already defined on line {}", entry.line).into());
        }
        (entry.state, entry.line) = (state, line);
        Ok(symbol)
    }

    /// Sets `name`, which may have been set before.
    pub fn assign(&mut self, name: &str, state: State) -> Result<SymbolId, Problem> {
        if let Some(symbol) = self.by_name.get_mut(name).filter(|symbol| self.entries[**symbol].is_variable) {
            let old = &mut self.entries[*symbol];
            let new = Entry { binding: old.binding.take(), visibility: old.visibility, ..Entry::default() };
            *symbol = self.entries.push(new);
        }
        let symbol = self.define(name, state)?;
        self[symbol].is_variable = true;
        Ok(symbol)
    }

    /// Replaces the formula of `symbol` by its value. One that is a place in this file makes it a label.
    pub fn set_value(&mut self, symbol: SymbolId, value: Value) {
        let base = value.plus.filter(|_| value.minus.is_none() && value.specifier.is_none());
        self[symbol].state = match base.and_then(|base| self[base].place()) {
            Some(Place { section, offset }) => {
                self[symbol].alias_of = base.map(|base| self[base].alias_of.unwrap_or(base));
                State::Label(Place { section, offset: offset.wrapping_add_signed(value.constant) })
            }
            None => State::Value(value),
        };
    }

    /// Notes that no more symbols will be defined.
    pub fn end(&mut self) {
        self.has_ended = true;
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// How a message names `symbol`.
    #[cold]
    pub fn describe(&self, symbol: SymbolId) -> String {
        let name = self.by_name.iter().find(|&(_, &each)| each == symbol).map(|(name, _)| format!("`{name}`"));
        let number =
            self.numbered.iter().find(|(_, each)| each[1] == Some(symbol)).map(|(number, _)| format!("`{number}f`"));
        name.or(number).unwrap_or_else(|| format!("the symbol of line {}", self[symbol].line))
    }
}

/// A processor's name spells its version, with one hexadecimal digit each for the last two parts. A generic one has
/// dashes between the parts that it names.
fn version_of(processor: &str) -> [i64; 3] {
    let (digits, number) = (processor.trim_start_matches("gfx"), |part: &str| part.parse().unwrap_or(0));
    match digits.strip_suffix("-generic").map(|parts| parts.split_once('-').unwrap_or((parts, "0"))) {
        // LLVM gives this one the stepping of gfx1103.
        Some(("11", "0")) => [11, 0, 3],
        Some((major, minor)) => [number(major), number(minor), 0],
        None => {
            let (major, rest) = digits.split_at(digits.len().saturating_sub(2));
            let rest = i64::from_str_radix(rest, 16).unwrap_or(0);
            [number(major), rest >> 4, rest & 15]
        }
    }
}

impl Index<SymbolId> for Symbols {
    type Output = Entry;

    fn index(&self, symbol: SymbolId) -> &Entry {
        &self.entries[symbol]
    }
}

impl IndexMut<SymbolId> for Symbols {
    fn index_mut(&mut self, symbol: SymbolId) -> &mut Entry {
        &mut self.entries[symbol]
    }
}
