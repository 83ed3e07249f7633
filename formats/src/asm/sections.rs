//! The section that a text is in.

use hashbrown::HashSet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Section<'t> {
    pub name: &'t str,
    pub is_code: bool,
}

pub(super) const TEXT: Section<'static> = Section { name: ".text", is_code: true };

pub(super) struct Sections<'t> {
    pub current: Section<'t>,
    pub previous: Section<'t>,
    pub pushed: Vec<Section<'t>>,
    /// The section of the last statement.
    last_used: &'t str,
    /// The sections that were left while their last statement could still run into a next one.
    interrupted: HashSet<&'t str>,
    /// How many sections of a disassembly have begun.
    pub disassembled: u32,
}

impl<'t> Sections<'t> {
    pub fn new() -> Self {
        Self {
            current: TEXT,
            previous: TEXT,
            pushed: Vec::new(),
            last_used: TEXT.name,
            interrupted: HashSet::new(),
            disassembled: 0,
        }
    }

    pub fn enter(&mut self, section: Section<'t>) {
        self.previous = std::mem::replace(&mut self.current, section);
    }

    /// Whether the last statement is in another section than the current one.
    #[inline]
    pub fn has_changed(&self) -> bool {
        !std::ptr::eq(self.current.name, self.last_used) && self.current.name != self.last_used
    }

    /// Notes that a statement follows one of another section, whose code `has_ended` or not. Returns whether older code
    /// runs into the new statement.
    pub fn resume(&mut self, has_ended: bool) -> bool {
        if !has_ended {
            self.interrupted.insert(self.last_used);
        }
        self.last_used = self.current.name;
        self.interrupted.remove(self.current.name)
    }
}
