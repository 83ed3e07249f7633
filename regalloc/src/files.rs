//! Physical registers, and which of them a function may use.

use gpu_targets::{FileCounts, FileId, Launch, MAX_FILES, Target};
use std::fmt;

/// One physical register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg {
    /// Its file.
    pub file: FileId,
    /// Its number in that file.
    pub index: u16,
}

impl Reg {
    /// Register `index` of `file`.
    #[inline]
    pub const fn new(file: FileId, index: u16) -> Self {
        Self { file, index }
    }

    /// The register `count` further on in the same file.
    #[inline]
    pub const fn plus(self, count: u16) -> Self {
        Self { file: self.file, index: self.index + count }
    }

    /// Its name on `target`, such as `v12`.
    pub fn name(self, target: &Target) -> impl fmt::Display {
        let prefix = target.registers.files.get(self.file.index()).map_or("?", |file| file.prefix);
        fmt::from_fn(move |f| write!(f, "{prefix}{}", self.index))
    }
}

/// `len` consecutive registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Run {
    /// The lowest of them.
    pub first: Reg,
    /// How many there are.
    pub len: u16,
}

impl Run {
    /// The registers, lowest first.
    pub fn iter(self) -> impl Iterator<Item = Reg> {
        (0..self.len).map(move |count| self.first.plus(count))
    }
}

/// A set of physical registers, of any files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RegSet {
    words: [[u64; Self::FILE_SIZE / 64]; MAX_FILES],
}

impl RegSet {
    /// The most registers that a file may have.
    pub const FILE_SIZE: usize = 1024;

    /// Adds `reg`. A register that no target can have is ignored.
    #[inline]
    pub fn insert(&mut self, reg: Reg) {
        if let Some(word) =
            self.words.get_mut(reg.file.index()).and_then(|file| file.get_mut(usize::from(reg.index / 64)))
        {
            *word |= 1 << (reg.index % 64);
        }
    }

    /// Whether `reg` is a member.
    #[inline]
    pub fn contains(&self, reg: Reg) -> bool {
        let word = self.words.get(reg.file.index()).and_then(|file| file.get(usize::from(reg.index / 64)));
        word.is_some_and(|word| word >> (reg.index % 64) & 1 == 1)
    }

    /// Whether any register of `run` is a member.
    #[inline]
    pub(crate) fn has_any(&self, run: Run) -> bool {
        if run.len == 1 { self.contains(run.first) } else { run.iter().any(|reg| self.contains(reg)) }
    }

    /// How many of the first `count` registers of `file` are members.
    pub fn count_below(&self, file: FileId, count: u16) -> u32 {
        let words = self.words.get(file.index()).into_iter().flatten().zip((0..count).step_by(64));
        words.map(|(word, first)| (word << 64_u16.saturating_sub(count - first)).count_ones()).sum()
    }

    pub(crate) fn words(&self, file: FileId) -> &[u64; Self::FILE_SIZE / 64] {
        &self.words[file.index()]
    }

    /// The members, by file and number.
    pub fn iter(&self) -> impl Iterator<Item = Reg> {
        (0..MAX_FILES as u8)
            .flat_map(|file| (0..Self::FILE_SIZE as u16).map(move |index| Reg::new(FileId(file), index)))
            .filter(|&reg| self.contains(reg))
    }
}

impl Extend<Reg> for RegSet {
    fn extend<I: IntoIterator<Item = Reg>>(&mut self, regs: I) {
        regs.into_iter().for_each(|reg| self.insert(reg));
    }
}

impl FromIterator<Reg> for RegSet {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> Self {
        let mut set = Self::default();
        set.extend(regs);
        set
    }
}

/// The registers that one function may use.
#[derive(Clone, Debug)]
pub struct Files<'t> {
    /// The GPU.
    pub target: &'t Target,
    /// For each file, values may take registers below this number only.
    pub budget: FileCounts,
    /// Registers that no value may take. Operands may still name them; their contents are not tracked.
    pub reserved: RegSet,
    /// Registers that cost a save and a restore in this function, and are therefore taken last. The
    /// caller adds those saves.
    pub callee_saved: RegSet,
    /// The occupancy that something other than registers holds the function to. Registers are not
    /// saved for the sake of more waves than this.
    pub max_waves: u32,
    /// Whether other functions call this one. Their occupancy pays for its registers, so it then takes
    /// as few as it can instead of all that its own occupancy step allows.
    pub callable: bool,
    /// The most scratch memory that spills may take, in the unit of
    /// [`Registers::scratch_bytes`](gpu_targets::Registers::scratch_bytes).
    pub scratch_bytes: u32,
}

impl<'t> Files<'t> {
    /// The registers of a kernel that is launched as `launch` says, with none reserved.
    pub fn new(target: &'t Target, launch: &Launch) -> Self {
        Self {
            target,
            budget: target.budget(launch),
            reserved: RegSet::default(),
            callee_saved: RegSet::default(),
            max_waves: target.launch_waves(launch),
            callable: false,
            scratch_bytes: target.registers.scratch_bytes,
        }
    }

    /// Whether a value may take `reg`.
    #[inline]
    pub fn is_allocatable(&self, reg: Reg) -> bool {
        self.budget.get(reg.file.index()).is_some_and(|&count| reg.index < count) && !self.reserved.contains(reg)
    }
}
