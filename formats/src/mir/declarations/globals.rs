//! Global variables and aliases, and what they share with functions.

use gpu_amdgpu::object::Visibility;

use super::scanner::{Scanner, Unreadable};
use super::types::{Type, Types};
use crate::mir::MetadataId;

/// Who else sees a function or a variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// `private`: it gets no symbol.
    Private,
    /// `internal`.
    Internal,
    /// `external`.
    #[default]
    External,
    /// `weak`, `linkonce` and their `_odr` forms, and `extern_weak`.
    Weak,
    /// `common`.
    Common,
    /// `appending`, as for `llvm.used`.
    Appending,
}

/// What the IR says of the symbol of a function or a variable. Names are spelled as in the IR, without sigil or quotes.
#[derive(Clone, Debug, Default)]
pub struct Symbol<'a> {
    /// Its name.
    pub name: &'a str,
    /// Whether the module's object defines it.
    pub is_defined: bool,
    /// Which other modules see it.
    pub linkage: Linkage,
    /// Whether the runtime sees it.
    pub visibility: Visibility,
    /// The section that it asks for.
    pub section: Option<&'a str>,
    /// Its COMDAT group.
    pub comdat: Option<&'a str>,
    /// The alignment that it asks for.
    pub align: Option<u64>,
    /// Its metadata, such as `dbg` and `kernel_arg_type`.
    pub attachments: Vec<(&'a str, MetadataId)>,
}

impl<'a> Symbol<'a> {
    /// The metadata of the kind `name`.
    pub fn attachment(&self, name: &str) -> Option<MetadataId> {
        self.attachments.iter().find(|attachment| attachment.0 == name).map(|attachment| attachment.1)
    }

    /// Takes the words for linkage and visibility.
    pub(super) fn read_prefix(&mut self, scanner: &mut Scanner<'a>) {
        loop {
            let mut next = *scanner;
            match next.word() {
                "private" => self.linkage = Linkage::Private,
                "internal" => self.linkage = Linkage::Internal,
                "weak" | "weak_odr" | "linkonce" | "linkonce_odr" => self.linkage = Linkage::Weak,
                "common" => self.linkage = Linkage::Common,
                "appending" => self.linkage = Linkage::Appending,
                "extern_weak" => (self.linkage, self.is_defined) = (Linkage::Weak, false),
                "external" | "available_externally" => self.is_defined = false,
                "hidden" => self.visibility = Visibility::Hidden,
                "protected" => self.visibility = Visibility::Protected,
                "dso_local" | "unnamed_addr" | "local_unnamed_addr" => {}
                _ => return,
            }
            *scanner = next;
        }
    }

    /// Takes the rest of the line, which follows a function's parameters or a variable's initialiser.
    pub(super) fn read_suffix(&mut self, mut scanner: Scanner<'a>) -> Result<(), Unreadable> {
        while scanner.peek().is_some_and(|next| next != b'{') {
            let start = scanner;
            if scanner.eat("!") {
                let kind = scanner.word();
                scanner.expect("!")?;
                self.attachments.push((kind, MetadataId(scanner.number()?)));
            } else if !scanner.eat(",") && !scanner.eat("#") {
                match scanner.word() {
                    "section" => self.section = Some(scanner.string()?),
                    "align" => self.align = Some(scanner.number()?),
                    "comdat" => {
                        let name = scanner.group().map(|it| it.strip_prefix('$').unwrap_or(it).trim_matches('"'));
                        self.comdat = name.or(Some(self.name));
                    }
                    "" | "prefix" | "prologue" | "personality" | "gc" | "partition" => {
                        return Err(start.expected("a section, an alignment or metadata"));
                    }
                    _ => _ = scanner.group(),
                }
            }
        }
        Ok(())
    }
}

/// What a [`Global`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobalKind {
    /// A variable that may be written, by the program or by the host.
    Variable,
    /// A variable that is never written.
    Constant,
    /// Another name for a function, a variable or a place in one.
    Alias,
}

/// A global variable or an alias.
#[derive(Clone, Debug)]
pub struct Global<'a> {
    /// Its symbol.
    pub symbol: Symbol<'a>,
    /// What it is.
    pub kind: GlobalKind,
    /// The address space of a variable.
    pub address_space: u32,
    /// Its type, unless that has no size, like the type of a function.
    pub ty: Option<Type>,
    /// The text of its initialiser, or of what an alias stands for. It is empty if there is none.
    pub initialiser: &'a str,
}

impl<'a> Global<'a> {
    /// Reads the line of a global, after its `@`.
    pub(super) fn read(types: &Types<'a>, mut scanner: Scanner<'a>) -> Result<Self, Unreadable> {
        let mut symbol = Symbol { name: scanner.name()?, is_defined: true, ..Symbol::default() };
        scanner.expect("=")?;
        symbol.read_prefix(&mut scanner);
        let address_space = scanner.address_space()?;
        scanner.eat_word("externally_initialized");
        let start = scanner;
        let kind = match scanner.word() {
            "global" => GlobalKind::Variable,
            "constant" => GlobalKind::Constant,
            "alias" => GlobalKind::Alias,
            _ => return Err(start.expected("`global`, `constant` or `alias`")),
        };
        let (declaration, mut rest) = split_item(scanner.rest());
        let mut scanner = Scanner::new(declaration);
        let (ty, initialiser) = match kind {
            GlobalKind::Alias => {
                let ty = types.read(&mut scanner).ok().filter(|_| scanner.peek().is_none());
                let aliasee;
                (aliasee, rest) = split_item(rest);
                (ty, aliasee)
            }
            _ if symbol.is_defined => (Some(types.read(&mut scanner)?), scanner.rest()),
            _ => (types.read(&mut scanner).ok(), ""),
        };
        symbol.read_suffix(Scanner::new(rest))?;
        Ok(Self { symbol, kind, address_space, ty, initialiser })
    }

    /// The alignment that `llc` gives a variable.
    pub fn align(&self) -> u64 {
        let Some(ty) = &self.ty else { return 1 };
        match self.symbol.align {
            Some(align) if self.symbol.section.is_some() => align,
            Some(align) => align.max(ty.align),
            None if ty.bits > 128 => ty.preferred_align().max(16),
            None => ty.preferred_align(),
        }
    }
}

/// Splits `text` at its first comma outside brackets and quotes.
fn split_item(text: &str) -> (&str, &str) {
    let (mut depth, mut is_quoted) = (0i64, false);
    let comma = text.bytes().position(|byte| {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth -= 1,
            _ => return byte == b',' && depth == 0,
        }
        false
    });
    comma.map_or((text, ""), |comma| (&text[..comma], &text[comma + 1..]))
}
