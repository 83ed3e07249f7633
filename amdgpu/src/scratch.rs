//! How a function reaches its frame in scratch memory.
//!
//! A kernel's frame starts at 0. That of a called function starts at the stack pointer, which it raises only while it
//! makes a call itself. Where scratch memory is reached through a buffer descriptor, a scalar offset counts the bytes of
//! all lanes together, while a vector offset and an immediate one count those of one lane.

use gpu_isa::{Bank, Isa, Opcode, Operand, PhysReg, op};
use gpu_targets::Target;
use smallvec::SmallVec;

use crate::convention::STACK_POINTER;
use crate::registers::physical;

/// Whether an access reads or writes the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Load,
    Store,
}

/// The SGPRs that hold the buffer descriptor, on a target that needs one.
pub const DESCRIPTOR: PhysReg = PhysReg::new(Bank::Sgpr, 0, 4);

/// `hwreg(HW_REG_FLAT_SCR_LO)` and `hwreg(HW_REG_FLAT_SCR_HI)` of gfx1030.
pub(crate) const FLAT_SCRATCH_FIELDS: [i32; 2] = [0xf814, 0xf815];

/// By width, the load and the store with a vector address, with a scalar one, and with none.
const ACCESSES: [[[Opcode; 2]; 3]; 4] = [
    [
        [op::SCRATCH_LOAD_DWORD, op::SCRATCH_STORE_DWORD],
        [op::SCRATCH_LOAD_DWORD_SADDR, op::SCRATCH_STORE_DWORD_SADDR],
        [op::SCRATCH_LOAD_DWORD_ST, op::SCRATCH_STORE_DWORD_ST],
    ],
    [
        [op::SCRATCH_LOAD_DWORDX2, op::SCRATCH_STORE_DWORDX2],
        [op::SCRATCH_LOAD_DWORDX2_SADDR, op::SCRATCH_STORE_DWORDX2_SADDR],
        [op::SCRATCH_LOAD_DWORDX2_ST, op::SCRATCH_STORE_DWORDX2_ST],
    ],
    [
        [op::SCRATCH_LOAD_DWORDX3, op::SCRATCH_STORE_DWORDX3],
        [op::SCRATCH_LOAD_DWORDX3_SADDR, op::SCRATCH_STORE_DWORDX3_SADDR],
        [op::SCRATCH_LOAD_DWORDX3_ST, op::SCRATCH_STORE_DWORDX3_ST],
    ],
    [
        [op::SCRATCH_LOAD_DWORDX4, op::SCRATCH_STORE_DWORDX4],
        [op::SCRATCH_LOAD_DWORDX4_SADDR, op::SCRATCH_STORE_DWORDX4_SADDR],
        [op::SCRATCH_LOAD_DWORDX4_ST, op::SCRATCH_STORE_DWORDX4_ST],
    ],
];

/// An opcode with its explicit operands.
pub type Access = (Opcode, SmallVec<[Operand; 7]>);

/// How one function addresses its frame.
#[derive(Clone, Copy, Debug)]
pub struct Scratch {
    has_descriptor: bool,
    /// The register that holds the start of the frame, unless that is 0.
    pub base: Option<PhysReg>,
    /// The factor from a lane's bytes to a scalar offset: the wavefront size with a descriptor, and otherwise 1.
    pub scale: u32,
}

impl Scratch {
    /// The addressing of a kernel's frame, or of a called function's if `is_callable`.
    pub fn new(target: &Target, is_callable: bool) -> Self {
        let has_descriptor = target.amd().is_some_and(|amd| !amd.features.architected_scratch);
        let base = is_callable.then(|| physical(STACK_POINTER, 1));
        Self { has_descriptor, base, scale: if has_descriptor { target.wave_size } else { 1 } }
    }

    /// Whether the frame is reached through the buffer descriptor in [`DESCRIPTOR`].
    pub fn has_descriptor(self) -> bool {
        self.has_descriptor
    }

    /// The most registers that one access carries.
    pub(crate) fn widest_access(self) -> u8 {
        if self.has_descriptor { 1 } else { 4 }
    }

    /// What must be added to a place in the frame to give the `address` of [`indexed`](Self::indexed).
    pub(crate) fn base_for_index(self) -> Option<PhysReg> {
        self.base.filter(|_| !self.has_descriptor)
    }

    /// An access of `data`, which has `count` registers, at `offset` bytes past each lane's `address`.
    pub(crate) fn indexed(
        self,
        direction: Direction,
        data: Operand,
        count: u8,
        address: Operand,
        offset: u8,
    ) -> Access {
        if self.has_descriptor {
            let opcode = [op::BUFFER_LOAD_DWORD_OFFEN, op::BUFFER_STORE_DWORD_OFFEN][direction as usize];
            return (opcode, buffer_operands(data, Some(address), self.base.map(Operand::read), offset.into()));
        }
        (ACCESSES[usize::from(count - 1)][0][direction as usize], scratch_operands(data, Some(address), offset.into()))
    }

    /// An access of `data`, which has `count` registers, at `offset` bytes past the scalar offset in `base`.
    pub(crate) fn direct(
        self,
        direction: Direction,
        data: Operand,
        count: u8,
        base: Option<Operand>,
        offset: u32,
    ) -> Access {
        if self.has_descriptor {
            let opcode = [op::BUFFER_LOAD_DWORD_OFFSET, op::BUFFER_STORE_DWORD_OFFSET][direction as usize];
            return (opcode, buffer_operands(data, None, base, offset));
        }
        let opcode = ACCESSES[usize::from(count - 1)][if base.is_some() { 1 } else { 2 }][direction as usize];
        (opcode, scratch_operands(data, base, offset))
    }

    /// A load or a store of one register, as `data` is written or read, at `offset` bytes past the scalar offset in `base`.
    pub fn word(self, data: Operand, base: Option<Operand>, offset: u32) -> Access {
        self.direct(if data.is_def() { Direction::Load } else { Direction::Store }, data, 1, base, offset)
    }

    /// Whether the immediate offset of an access can be `offset`.
    pub fn reaches(self, isa: Isa, offset: u32) -> bool {
        let [data, base] = [Bank::Vgpr, Bank::Sgpr].map(|bank| Operand::read(PhysReg::new(bank, 0, 1)));
        let (opcode, operands) = self.word(data, Some(base), offset);
        isa.describe(opcode).is_some_and(|description| description.validate(&operands).is_ok())
    }
}

const ZERO: Operand = Operand::immediate(0);

fn scratch_operands(data: Operand, address: Option<Operand>, offset: u32) -> SmallVec<[Operand; 7]> {
    [data].into_iter().chain(address).chain([Operand::constant(offset.into()), ZERO]).collect()
}

fn buffer_operands(
    data: Operand,
    address: Option<Operand>,
    base: Option<Operand>,
    offset: u32,
) -> SmallVec<[Operand; 7]> {
    let rest = [Operand::read(DESCRIPTOR), base.unwrap_or(ZERO), Operand::constant(offset.into()), ZERO, ZERO];
    [data].into_iter().chain(address).chain(rest).collect()
}
