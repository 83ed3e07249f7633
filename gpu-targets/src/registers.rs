//! Register files, and the groups of them that an allocator fills together.

use core::fmt;

/// A register file of a target: its position in [`Registers::files`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u8);

impl FileId {
    /// AMD's numbered scalar registers.
    pub const SGPR: FileId = FileId(0);
    /// AMD's `vcc_lo` and `vcc_hi`.
    pub const VCC: FileId = FileId(1);
    /// AMD's vector registers.
    pub const VGPR: FileId = FileId(2);
    /// AMD's accumulation registers. The file is empty on targets without them.
    pub const AGPR: FileId = FileId(3);
    /// Intel's flags, counted in 16-bit halves: `f0.0`, `f0.1`, `f1.0`, `f1.1`.
    pub const FLAG: FileId = FileId(0);
    /// The 16-bit elements of Intel's `a0`.
    pub const ADDRESS: FileId = FileId(1);
    /// Intel's general registers.
    pub const GRF: FileId = FileId(2);

    /// The position as an index.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A run of numbered registers of one kind.
#[derive(Clone, Copy, Debug)]
pub struct RegisterFile {
    /// What the vendor calls it.
    pub name: &'static str,
    /// What stands before a register's number in messages and in text.
    pub prefix: &'static str,
    /// How many registers an instruction can name.
    pub count: u16,
    /// Banks repeat every four registers: register `r` lies in bank `banks[r % 4]`.
    pub banks: [u8; 4],
}

impl RegisterFile {
    /// A file whose registers take the four banks in turn.
    pub const fn new(name: &'static str, prefix: &'static str, count: u16) -> Self {
        Self { name, prefix, count, banks: [0, 1, 2, 3] }
    }
}

/// How the lanes of a wavefront share a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// One value for the whole wavefront. Instructions ignore the execution mask.
    Uniform,
    /// Each lane has its own copy, and every instruction, moves and spills too, touches active lanes only.
    Private,
    /// The lanes' bytes lie side by side, so a write can land on the bytes of a lane that waits. Moves
    /// and spills ignore the execution mask.
    Packed,
}

/// Where the values of a group go when its registers run out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpillHome {
    /// Scratch memory.
    Scratch,
    /// Registers of a file of a later group, each of which holds `positions` spilled registers.
    Hosted {
        /// The file that holds them.
        file: FileId,
        /// Lanes of a VGPR, or words of a GRF.
        positions: u16,
    },
}

/// The runs of registers that one instruction can carry.
#[derive(Clone, Copy, Debug)]
pub struct Widths {
    /// The lengths, rising from 1.
    pub lengths: &'static [u8],
    /// A run of more than one register starts at a multiple of this.
    pub align: u16,
}

impl Widths {
    /// One register at a time.
    pub const SINGLE: Widths = Widths { lengths: &[1], align: 1 };
    /// One register, or two of which the first is even.
    pub const EVEN_PAIRS: Widths = Widths { lengths: &[1, 2], align: 2 };
}

/// With at most `registers` registers, `waves` wavefronts fit on a SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// The highest register in use plus one, as [`RegisterGroup::charged`] counts it.
    pub registers: u16,
    /// Wavefronts on a SIMD; on Intel, threads on an execution unit.
    pub waves: u32,
}

impl Step {
    /// Steps from pairs of registers and waves.
    pub const fn list<const N: usize>(pairs: [(u16, u32); N]) -> [Step; N] {
        let mut steps = [Step { registers: 0, waves: 0 }; N];
        let mut index = 0;
        while index < N {
            steps[index] = Step { registers: pairs[index].0, waves: pairs[index].1 };
            index += 1;
        }
        steps
    }
}

/// One or two files between which a value can move freely.
#[derive(Clone, Copy, Debug)]
pub struct RegisterGroup {
    /// A name for messages.
    pub name: &'static str,
    /// The file that values take by default.
    pub main: FileId,
    /// A second file, taken on request or when the first is full.
    pub extra: Option<FileId>,
    /// If the second file counts towards occupancy, it starts at the next multiple of this after the first.
    pub extra_charged_from: Option<u16>,
    /// The size of a register; for [`Lanes::Private`], of one lane's copy.
    pub register_bytes: u8,
    /// The size of the smallest piece of a register that a value can take.
    pub piece_bytes: u8,
    /// How lanes share a register.
    pub lanes: Lanes,
    /// Occupancy steps, from the most waves to the fewest.
    pub steps: &'static [Step],
    /// Where spilled values go.
    pub spill_home: SpillHome,
    /// What one move can carry.
    pub moves: Widths,
    /// What one spill or reload can carry.
    pub transfers: Widths,
    /// Whether one instruction can exchange two registers of the main file.
    pub swaps: bool,
    /// If an instruction names registers by their low bits only: the size of the block of registers
    /// that each of its operands must select beforehand.
    pub window: Option<u16>,
}

impl RegisterGroup {
    /// Its files, the main one first.
    pub fn files(&self) -> impl Iterator<Item = FileId> + use<> {
        core::iter::once(self.main).chain(self.extra)
    }

    /// The count that decides occupancy when `main` and `extra` registers are in use.
    pub fn charged(&self, main: u16, extra: u16) -> u16 {
        match self.extra_charged_from {
            Some(multiple) if extra > 0 => main.next_multiple_of(multiple) + extra,
            _ => main,
        }
    }

    /// The waves that fit with `charged` registers; 0 if that is more than the group has.
    pub fn waves(&self, charged: u16) -> u32 {
        self.steps.iter().find(|step| charged <= step.registers).map_or(0, |step| step.waves)
    }

    /// The most registers with which `waves` waves fit, or as many waves as the target has.
    pub fn limit(&self, waves: u32) -> u16 {
        let step = self.steps.iter().rev().find(|step| step.waves >= waves).or(self.steps.first());
        step.map_or(0, |step| step.registers)
    }
}

/// The most files that a target may have.
pub const MAX_FILES: usize = 4;

/// A number of registers for each file, indexed by [`FileId::index`].
pub type FileCounts = [u16; MAX_FILES];

/// All the registers of a target.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    /// At most [`MAX_FILES`] files, which make groups of at most 1,024 registers.
    pub files: &'static [RegisterFile],
    /// Every file is in one group. A group that spills into another comes before it.
    pub groups: &'static [RegisterGroup],
    /// The most scratch memory that spill code can address: bytes for each lane with
    /// [`Lanes::Private`] registers, else for the wavefront.
    pub scratch_bytes: u32,
}

impl Registers {
    /// The file `id`. Panics if the target has no such file.
    #[inline]
    pub fn file(&self, id: FileId) -> &RegisterFile {
        &self.files[id.index()]
    }

    /// The position in [`groups`](Self::groups) of the group that holds `file`.
    pub fn group_index(&self, file: FileId) -> Option<usize> {
        self.groups.iter().position(|group| group.main == file || group.extra == Some(file))
    }

    /// The group that holds `file`.
    pub fn group_of(&self, file: FileId) -> Option<&RegisterGroup> {
        self.group_index(file).map(|index| &self.groups[index])
    }

    /// The size of each file.
    pub fn counts(&self) -> FileCounts {
        core::array::from_fn(|index| self.files.get(index).map_or(0, |file| file.count))
    }

    /// The waves that fit on a SIMD as far as registers decide. `used` is, for each file, the highest
    /// register in use plus one.
    pub fn waves(&self, used: FileCounts) -> u32 {
        let waves = |group: &RegisterGroup| {
            group.waves(group.charged(used[group.main.index()], group.extra.map_or(0, |file| used[file.index()])))
        };
        self.groups.iter().map(waves).min().unwrap_or(0)
    }
}

impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for group in self.groups {
            write!(f, "{} registers, {} bytes each:", group.name, group.register_bytes)?;
            for file in group.files().map(|id| self.file(id)) {
                write!(f, " {} {}", file.count, file.name)?;
            }
            match group.spill_home {
                SpillHome::Scratch => f.write_str("; spill to scratch memory")?,
                SpillHome::Hosted { file, positions } => {
                    write!(f, "; spill {positions} to a {}", self.file(file).name)?
                }
            }
            f.write_str("\n  registers:waves")?;
            group.steps.iter().try_for_each(|step| write!(f, " {}:{}", step.registers, step.waves))?;
            f.write_str("\n")?;
        }
        Ok(())
    }
}
