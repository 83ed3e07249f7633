//! The sections that are being filled.

use gpu_amdgpu::object::{Section, SectionKind};
use hashbrown::HashMap;

use super::error::Problem;
use super::symbols::Place;

/// The most bytes that `.fill`, `.zero`, `.incbin` and padding may add to one file, apart from sections of zeros.
pub(super) const MOST_FILLED: u64 = 1 << 28;

/// The most bytes in a section of zeros.
const MOST_ZEROS: u64 = 1 << 40;

/// What tells sections apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub name: String,
    /// The COMDAT group.
    pub group: Option<String>,
    /// The number after `unique`.
    pub unique: Option<i64>,
}

impl Key {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), group: None, unique: None }
    }
}

#[derive(Default)]
pub(super) struct Sections {
    pub all: Vec<Section<'static>>,
    pub by_key: HashMap<Key, usize>,
    pub current: usize,
    pub previous: usize,
    /// What `current` and `previous` were at each `.pushsection`.
    pub pushed: Vec<(usize, usize)>,
    pub filled: u64,
}

impl Sections {
    #[inline]
    pub fn here(&self) -> Place {
        Place { section: self.current, offset: self.all[self.current].size() }
    }

    pub fn kind(&self) -> SectionKind {
        self.all[self.current].kind
    }

    /// The content of the current section, to append to.
    #[inline]
    pub fn bytes(&mut self) -> Result<&mut Vec<u8>, Problem> {
        let section = &mut self.all[self.current];
        if section.kind == SectionKind::Zeroed {
            return Err(format!("the section `{}` can hold only zeros", section.name).into());
        }
        Ok(section.bytes.to_mut())
    }

    #[inline]
    pub fn append(&mut self, bytes: &[u8]) -> Result<(), Problem> {
        if self.kind() == SectionKind::Zeroed {
            return self.fill(1, bytes);
        }
        self.bytes().map(|content| content.extend_from_slice(bytes))
    }

    /// Appends `pattern` `count` times.
    pub fn fill(&mut self, count: u64, pattern: &[u8]) -> Result<(), Problem> {
        let size = count.saturating_mul(pattern.len() as u64);
        if self.kind() == SectionKind::Zeroed && pattern.iter().all(|&byte| byte == 0) {
            let zeros = &mut self.all[self.current].zeros;
            *zeros = zeros.saturating_add(size);
            return if *zeros < MOST_ZEROS { Ok(()) } else { Err("a section of zeros must be under 1 TiB".into()) };
        }
        self.filled = self.filled.saturating_add(size);
        if self.filled > MOST_FILLED {
            return Err(
                "a file may have 256 MiB of padding, repeated and included data at most; put zeros in `.bss`".into()
            );
        }
        if size > 0 {
            self.bytes()?.extend_from_slice(&pattern.repeat(count as usize));
        }
        Ok(())
    }

    /// Raises the current section's alignment to `align`, and returns how many bytes lead to a multiple of it.
    pub fn align(&mut self, align: u64) -> u64 {
        let section = &mut self.all[self.current];
        section.align = section.align.max(align);
        section.size().next_multiple_of(align) - section.size()
    }
}
