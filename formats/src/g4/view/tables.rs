//! What the view works out about variables and instructions.

use crate::g4::Error;
use crate::g4::kernel::{GRF_BYTES, Variable, unit_shift};
use gpu_flow::Inst;
use gpu_regalloc::function::{Access, InstInfo, Operand};
use gpu_targets::FileId;

/// Why a kernel cannot be shown to the allocator.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ViewError {
    /// The kernel is at fault.
    #[error(transparent)]
    Input(#[from] Error),
    /// A variable does not fit in the thread's registers.
    #[error(transparent)]
    NoRoom(Error),
}

/// What becomes of variables whose address is taken. Either way each has one address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrays {
    /// Each stays at its address for as long as it lives.
    Resident,
    /// Each is at its address for every indirect access, and may be spilled in between. Addresses may
    /// overlap, so this fits more, at the price of moving whole arrays.
    Spillable,
}

/// A variable, and what its operands ask of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Needs {
    pub file: FileId,
    /// How many registers of its file it takes, counted up to 255.
    pub units: u8,
    /// The bytes of its last register that are not its own.
    pub spare: u8,
    /// In bytes.
    pub align: u8,
    /// The byte at which it lies from the start.
    pub home: Option<u16>,
    /// The view has given it that place.
    pub is_reserved: bool,
    pub is_whole: bool,
    pub is_stationary: bool,
    /// Its writes, counted up to 2.
    pub writes: u8,
    /// The registers of it that something writes.
    pub written: u64,
    /// Whether its last write was under the mask.
    pub is_masked: bool,
    /// Some write leaves a part of a register as it was, so [`kills`](super::kills) must look at it.
    pub is_pieced: bool,
    /// Its first register in the numbering of [`kills`](super::kills).
    pub first_register: u32,
}

impl Needs {
    #[inline]
    pub fn of(variable: &Variable) -> Self {
        let (bytes, shift) = (variable.extent.max(1), unit_shift(variable.file) - 3);
        let units = ((bytes - 1) >> shift) + 1;
        Self {
            file: variable.file,
            units: units.min(u8::MAX.into()) as u8,
            spare: ((units << shift) - bytes) as u8,
            align: variable.align as u8,
            home: variable.home.map(|home| home as u16),
            is_reserved: false,
            is_whole: false,
            is_stationary: false,
            writes: 0,
            written: 0,
            is_masked: false,
            is_pieced: false,
            first_register: 0,
        }
    }

    /// Whether a general variable can share its register.
    #[inline]
    pub fn is_piece(&self) -> bool {
        self.units == 1 && self.spare >= 2 && !self.is_whole && self.align <= GRF_BYTES as u8
    }

    #[inline]
    pub fn note_write(&mut self, access: Access, is_masked: bool, registers: u64) {
        self.is_pieced |= access == Access::Modify || (self.written != 0 && self.is_masked != is_masked);
        (self.writes, self.is_masked) = ((self.writes + 1).min(2), is_masked);
        self.written |= registers;
    }
}

/// The operand of the kernel that an operand of the view stands for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Binding {
    /// Among the operands of its instruction.
    pub position: u8,
    /// The register of the variable at which the view's operand starts.
    pub first: u8,
}

impl Binding {
    pub const NONE: Self = Self { position: u8::MAX, first: 0 };
}

/// What the view has worked out about variables and instructions.
#[derive(Debug)]
pub(super) struct Tables {
    pub grfs: u16,
    /// The registers from here to those of the last message are set aside, for variables that are too large to be
    /// values and for the scoreboard pass's dummy products.
    pub large_from: u16,
    pub needs: Vec<Needs>,
    pub operands: Vec<Operand>,
    pub bindings: Vec<Binding>,
    /// For each instruction, where its operands start; then their number.
    pub operand_starts: Vec<u32>,
    pub infos: Vec<InstInfo>,
    /// The instructions with three sources.
    pub ternary: Vec<Inst>,
    /// The instructions that name an input or another variable with a settled place.
    pub settled: Vec<Inst>,
    /// For [`Kernel::pointees`](crate::g4::Kernel::pointees).
    pub pointees: Vec<(u32, u32)>,
}

impl Tables {
    #[inline]
    pub fn operand_range(&self, inst: usize) -> std::ops::Range<usize> {
        self.operand_starts[inst] as usize..self.operand_starts[inst + 1] as usize
    }

    /// The byte at which the copy of r0 lies.
    pub fn thread_header(&self) -> u32 {
        u32::from(self.grfs - 1) * GRF_BYTES
    }
}
