//! Both kernels as one list of steps over bit addresses.
//!
//! One numbering of bits covers the registers, the input's variables, scratch memory and constants. A
//! *cell* is the least that a lane can own: a bit of a flag, and a byte of anything else.

use crate::g4::footprint::Footprint;
use crate::g4::kernel::{Base, Exit, GRF_BYTES, Instruction, Kernel, REGISTER_BITS};
use crate::g4::write::register;
use gpu_targets::{DG2, FileId};
use std::ops::Range;

/// The room for one constant: as much as a move can write.
pub(super) const CONSTANT_BITS: u32 = 2 * REGISTER_BITS;

/// Where things lie, in this order: flag registers, flag variables, a0, the general registers, other
/// variables, scratch memory, constants.
pub(super) struct Layout {
    pub variables: Vec<u32>,
    pub address: u32,
    pub general: Range<u32>,
    pub scratch: u32,
    pub constants: u32,
}

impl Layout {
    const FLAG_REGISTER_BITS: u32 = 64;

    pub fn of(kernel: &Kernel) -> Self {
        let flags = kernel.variables.iter().filter(|variable| variable.file == FileId::FLAG).count() as u32;
        let address = (Self::FLAG_REGISTER_BITS + 32 * flags).next_multiple_of(REGISTER_BITS);
        let general = address + REGISTER_BITS..address + 257 * REGISTER_BITS;
        let mut layout = Self { variables: Vec::new(), address, scratch: general.end, general, constants: 0 };
        let mut next_flag = Self::FLAG_REGISTER_BITS;
        let mut is_used = vec![false; kernel.variables.len()];
        is_used[Kernel::THREAD_HEADER as usize] = true;
        for operand in &kernel.operands {
            if let Base::Variable(variable) = operand.base {
                is_used[variable as usize] = true;
            }
        }
        for (variable, is_used) in kernel.variables.iter().zip(is_used) {
            if !is_used {
                layout.variables.push(u32::MAX);
                continue;
            }
            let fixed = variable.home.map(|home| layout.file(variable.file) + 8 * home);
            let (next, bits) = match variable.file {
                FileId::FLAG => (&mut next_flag, 32),
                _ => (&mut layout.scratch, (8 * variable.extent.max(1)).next_multiple_of(REGISTER_BITS)),
            };
            layout.variables.push(fixed.unwrap_or(*next));
            *next += bits;
        }
        // The last slot may start a message of eight registers.
        layout.constants = layout.scratch + 8 * DG2.registers.scratch_bytes + 8 * REGISTER_BITS;
        layout
    }

    pub fn file(&self, file: FileId) -> u32 {
        match file {
            FileId::FLAG => 0,
            FileId::ADDRESS => self.address,
            _ => self.general.start,
        }
    }

    /// The first bit of a variable or a file.
    pub fn start(&self, base: Base) -> Option<u32> {
        match base {
            Base::Variable(variable) => Some(self.variables[variable as usize]),
            Base::Register(file) => Some(self.file(file)),
            _ => None,
        }
    }

    /// The size of the cell at `bit`.
    #[inline]
    pub fn grain(&self, bit: u32) -> u32 {
        if bit < self.address { 1 } else { 8 }
    }

    /// The number of the cell at `bit`.
    #[inline]
    pub fn cell(&self, bit: u32) -> usize {
        (if bit < self.address { bit } else { self.address + (bit - self.address) / 8 }) as usize
    }

    /// Whether `bit` is in a register, where the input's kernel finds what the thread started with.
    pub fn is_register(&self, bit: u32) -> bool {
        bit < Self::FLAG_REGISTER_BITS || (self.address..self.general.end).contains(&bit)
    }
}

/// The lanes of an instruction, as they bear on one operand.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lanes {
    first: u8,
    count: u8,
    /// Lanes that are switched off do nothing.
    pub masked: bool,
    /// Each element is known to belong to one lane.
    pub tied: bool,
}

impl Lanes {
    pub const UNMASKED: Self = Self { first: 0, count: 1, masked: false, tied: false };

    pub fn of(inst: &Instruction, tied: bool) -> Self {
        Self { first: inst.first_lane, count: inst.lanes, masked: inst.is_masked(), tied }
    }

    /// The lanes on whose behalf element `index` may be touched, as a mask.
    #[inline]
    pub fn at(self, index: u32) -> u32 {
        match (self.masked, self.tied) {
            (true, true) => 1 << (u32::from(self.first) + (index & (u32::from(self.count) - 1))),
            (true, false) => u32::MAX >> (32 - self.count) << self.first,
            (false, _) => u32::MAX,
        }
    }
}

/// One of the two kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Input,
    Allocated,
}

/// How surely a write happens in a lane that runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Certainty {
    Always,
    Predicated,
    /// It lands somewhere in the footprint.
    Indirect,
}

/// What a step does at its footprint.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    /// Both kernels read: the input at the footprint, and the allocated one `shift` bits further on.
    Read { shift: i32 },
    /// Both kernels write the same new bits, at those two places.
    Write { shift: i32, certainty: Certainty },
    /// One kernel fills the footprint from the bits that lie `shift` further on.
    Copy { side: Side, shift: i32 },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub action: Action,
    pub at: Footprint,
    pub lanes: Lanes,
    /// In the allocated kernel.
    pub line: u32,
}

impl Step {
    /// The first bit of each cell, with the lanes on whose behalf it is touched.
    #[inline]
    pub fn for_each_cell(&self, grain: u32, mut visit: impl FnMut(u32, u32)) {
        let cells = self.at.bits / grain;
        for index in 0..self.at.count {
            let (start, lanes) = (self.at.element(index), self.lanes.at(index));
            (0..cells).for_each(|cell| visit(start + cell * grain, lanes));
        }
    }
}

/// The steps of each block of the allocated kernel.
pub(super) struct Program<'k> {
    pub input: &'k Kernel<'k>,
    pub layout: Layout,
    /// One past the last constant.
    pub end: u32,
    pub steps: Vec<Step>,
    pub blocks: Vec<(Range<usize>, Exit)>,
    /// The line at which the allocated kernel starts.
    pub line: u32,
}

impl Program<'_> {
    /// Where the allocated kernel has at its start what the input has at `bit`, if that is defined.
    pub fn at_entry(&self, bit: u32) -> Option<u32> {
        let in_header = bit.wrapping_sub(self.layout.variables[Kernel::THREAD_HEADER as usize]);
        if in_header < REGISTER_BITS {
            return Some(self.layout.general.start + in_header);
        }
        (self.layout.is_register(bit) || bit >= self.layout.constants).then_some(bit)
    }

    /// Names what lies at `bit`.
    pub fn describe(&self, bit: u32) -> String {
        let layout = &self.layout;
        if bit >= layout.constants {
            return "a constant".into();
        }
        if bit >= layout.scratch {
            return format!("scratch slot {}", (bit - layout.scratch) / REGISTER_BITS);
        }
        if layout.general.contains(&bit) {
            let byte = (bit - layout.general.start) / 8;
            return format!("byte {} of r{}", byte % GRF_BYTES, byte / GRF_BYTES);
        }
        if layout.is_register(bit) {
            let file = if bit < layout.address { FileId::FLAG } else { FileId::ADDRESS };
            return register(file, (bit - layout.file(file)) / 8, 2).to_string();
        }
        let starts = layout.variables.iter().zip(0..).filter(|&(&start, _)| start <= bit);
        let (start, variable) = starts.max().unwrap_or((&0, 0));
        let (grain, name) = (layout.grain(bit), self.input.variable_name(variable));
        format!("{} {} of {name}", if grain == 1 { "bit" } else { "byte" }, (bit - start) / grain)
    }
}
