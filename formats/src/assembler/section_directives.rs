//! The directives that choose the current section.

use gpu_amdgpu::object::{Section, SectionKind};

use super::cursor::Cursor;
use super::error::Problem;
use super::sections::Key;
use super::state::Assembler;
use super::symbols::{Place, State};

impl Assembler<'_> {
    /// The section `key`, which is made if it is new. Without `kind`, its name decides that.
    fn section(&mut self, key: Key, kind: Option<SectionKind>) -> Result<usize, Problem> {
        if let Some(&index) = self.sections.by_key.get(&key) {
            let is_same = kind.is_none_or(|kind| kind == self.sections.all[index].kind);
            return if is_same { Ok(index) } else { Err(format!("`{}` had other flags before", key.name).into()) };
        }
        let (index, Key { name, group, .. }) = (self.sections.all.len(), key.clone());
        // A section's name is a label for its start.
        if let Ok(symbol) = self.symbols.define(&name, State::Label(Place { section: index, offset: 0 })) {
            self.symbols[symbol].is_unlisted = true;
        }
        let kind = kind.unwrap_or_else(|| usual_kind(&name));
        let align = if name == ".text" { 4 } else { 1 };
        self.sections.all.push(Section { align, group: group.map(Into::into), ..Section::new(name, kind) });
        self.sections.by_key.insert(key, index);
        Ok(index)
    }

    pub(super) fn enter(&mut self, name: &str) -> Result<(), Problem> {
        let section = self.section(Key::named(name), None)?;
        self.switch(section, self.sections.current);
        Ok(())
    }

    fn switch(&mut self, current: usize, previous: usize) {
        (self.sections.current, self.sections.previous) = (current, previous);
        self.lines_of_source.forget_pending();
    }

    /// Runs `work` in the section `name`, and returns to the current one.
    pub(super) fn within<T>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut Self) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let section = self.section(Key::named(name), None)?;
        let current = std::mem::replace(&mut self.sections.current, section);
        let result = work(self);
        self.sections.current = current;
        result
    }

    pub(super) fn push_section(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        self.sections.pushed.push((self.sections.current, self.sections.previous));
        self.section_directive(cursor)
    }

    pub(super) fn pop_section(&mut self) -> Result<(), Problem> {
        let (current, previous) = self.sections.pushed.pop().ok_or("no `.pushsection` comes before")?;
        self.switch(current, previous);
        Ok(())
    }

    pub(super) fn previous_section(&mut self) -> Result<(), Problem> {
        self.switch(self.sections.previous, self.sections.current);
        Ok(())
    }

    /// `.section NAME[, "FLAGS"[, @TYPE[, ENTRY SIZE][, GROUP, comdat][, unique, NUMBER]]]`.
    pub(super) fn section_directive(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let name = match cursor.peek() {
            Some(b'"') => cursor.text()?,
            _ => cursor.take(cursor.rest().find([',', ' ', '\t']).unwrap_or(cursor.rest().len())).to_owned(),
        };
        if name.is_empty() {
            return Err(cursor.expected("the name of a section"));
        }
        let (mut key, mut kind) = (Key::named(name), None);
        if cursor.eat(",") {
            let flags = flags(cursor)?;
            let is_zeros =
                if cursor.eat(",") { is_nobits(cursor)? } else { usual_kind(&key.name) == SectionKind::Zeroed };
            if flags.contains('M') {
                cursor.expect(",")?;
                self.number(cursor)?;
            }
            if flags.contains('G') {
                cursor.expect(",")?;
                let group = cursor.name()?.into_owned();
                let mut rest = *cursor;
                if rest.eat(",") && rest.eat("comdat") {
                    (*cursor, key.group) = (rest, Some(group));
                }
            }
            if cursor.eat(",") {
                cursor.expect("unique")?;
                cursor.expect(",")?;
                key.unique = Some(self.number(cursor)?);
            }
            kind = Some(kind_of(usual_kind(&key.name), &flags, is_zeros));
        }
        let section = self.section(key, kind)?;
        self.switch(section, self.sections.current);
        Ok(())
    }
}

/// Takes the flags of a section, as letters in quotes or as a list such as `#alloc, #write`.
fn flags(cursor: &mut Cursor<'_>) -> Result<String, Problem> {
    let mut flags = String::new();
    if cursor.peek() == Some(b'"') {
        flags = cursor.text()?;
    } else {
        while flags.is_empty() || cursor.eat(",") {
            let names = [("#alloc", 'a'), ("#write", 'w'), ("#execinstr", 'x')];
            let known = names.into_iter().find(|(name, _)| cursor.eat(name));
            flags.push(known.ok_or_else(|| cursor.expected("the section's flags"))?.1);
        }
    }
    match flags.chars().find(|flag| !"awxMSGR".contains(*flag)) {
        Some(flag) => Err(format!("the section flag `{flag}` is not supported").into()),
        None => Ok(flags),
    }
}

fn is_nobits(cursor: &mut Cursor<'_>) -> Result<bool, Problem> {
    let _ = cursor.eat("@") || cursor.eat("%");
    match &*cursor.name()? {
        "progbits" => Ok(false),
        "nobits" => Ok(true),
        other => Err(format!("sections of the type `{other}` are not supported").into()),
    }
}

fn usual_kind(name: &str) -> SectionKind {
    let is_part_of =
        |whole: &str| name.strip_prefix(whole).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let kinds = [
        (".text", SectionKind::Code),
        (".rodata", SectionKind::ReadOnly),
        (".data", SectionKind::Writable),
        (".init_array", SectionKind::Writable),
        (".fini_array", SectionKind::Writable),
        (".bss", SectionKind::Zeroed),
    ];
    kinds.into_iter().find(|(whole, _)| is_part_of(whole)).map_or(SectionKind::Unloaded, |(_, kind)| kind)
}

/// The flags add to those that a section has by its name.
fn kind_of(usual: SectionKind, flags: &str, is_zeros: bool) -> SectionKind {
    match usual {
        SectionKind::Unloaded if !flags.contains('a') => SectionKind::Unloaded,
        _ if is_zeros => SectionKind::Zeroed,
        _ if flags.contains('x') || usual == SectionKind::Code => SectionKind::Code,
        _ if flags.contains('w') || matches!(usual, SectionKind::Writable | SectionKind::Zeroed) => {
            SectionKind::Writable
        }
        _ => SectionKind::ReadOnly,
    }
}
