//! The registers that an instruction touches, numbered in one space.

use gpu_isa::{Bank, Half, PhysReg};

use crate::rules::Uses;

const VCC: u16 = 106;
const TRAP_TEMPORARIES: u16 = 108;
const M0: u16 = 124;
const EXEC: u16 = 126;
const HARDWARE: u16 = 128;
const VGPRS: u16 = 256;
const AGPRS: u16 = VGPRS + 1024;
/// The SGPR whose writes are forwarded to reads of the base of scratch.
const SCRATCH_BASE: u16 = 102;

/// How many registers the space has.
pub(crate) const REGISTERS: usize = AGPRS as usize + 256;

/// A set of the scalar registers below M0, which are those that can be marked.
pub(crate) type Scalars = u128;
pub(crate) const ALL_SCALARS: Scalars = (1 << M0) - 1;
pub(crate) const VCC_SCALARS: Scalars = 3 << VCC;

/// For each number, the scalar registers below it.
static SCALARS_BELOW: [Scalars; M0 as usize + 1] = {
    let (mut table, mut number) = ([0; M0 as usize + 1], 0);
    while number < table.len() {
        table[number] = (1 << number) - 1;
        number += 1;
    }
    table
};

/// The uses that an operand makes of a vector register, of an SGPR, and of VCC.
pub(super) type UsesByBank = [Uses; 3];

/// For each bank that most operands lie in, its first number, its size and its place in [`UsesByBank`]. The size of any
/// other bank is 0.
static COMMON_BANKS: [(u16, u16, u8); Bank::ALL.len()] = {
    let mut table = [(0, 0, 0); Bank::ALL.len()];
    table[Bank::Vgpr as usize] = (VGPRS, 1024, 0);
    table[Bank::Agpr as usize] = (AGPRS, 256, 0);
    table[Bank::Sgpr as usize] = (0, VCC, 1);
    table[Bank::Vcc as usize] = (VCC, 2, 2);
    table
};

/// A run of registers and how it is used. It is counted in 16-bit halves, since two halves do not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    start: u16,
    end: u16,
    pub uses: Uses,
}

/// The register lies outside its bank.
pub(super) struct OutOfRange;

impl Access {
    /// What a constant accesses. It lies at a number that no register has.
    pub(super) const NONE: Self = Self::new(VGPRS - 4, 0, Uses::empty());

    #[inline]
    const fn new(first: u16, count: u16, uses: Uses) -> Self {
        Self { start: 2 * first, end: 2 * (first + count), uses }
    }

    /// The hardware register with the number `id`, which is below 64.
    pub(super) const fn hardware(id: u16, uses: Uses) -> Self {
        Self::new(HARDWARE + id, 1, uses)
    }

    /// A read of the low (0) or the high (1) half of the base of scratch.
    pub(super) const fn scratch_base(half: u16) -> Self {
        Self::new(SCRATCH_BASE + half, 1, Uses::SCRATCH_BASE)
    }

    /// The access to `register`, unless that lies outside the common banks.
    #[inline]
    pub(super) fn of_common(register: PhysReg, uses: &UsesByBank) -> Option<Self> {
        let (base, size, column) = COMMON_BANKS[register.bank as usize];
        Self::within(register, base, size, uses[usize::from(column.min(2))])
    }

    /// The access to `register`, in any bank. It is [`NONE`](Self::NONE) in a bank that no rule is about.
    #[inline]
    pub(super) fn of(register: PhysReg, uses: &UsesByBank) -> Result<Self, OutOfRange> {
        let scalar = uses[1];
        let is_write = scalar.contains(Uses::SCALAR_WRITE);
        let (base, size, uses) = match register.bank {
            Bank::Vgpr | Bank::Agpr | Bank::Sgpr | Bank::Vcc => {
                return Self::of_common(register, uses).ok_or(OutOfRange);
            }
            Bank::Ttmp => (TRAP_TEMPORARIES, 16, scalar),
            Bank::M0 => (M0, 1, if is_write { scalar | Uses::M0_WRITE } else { scalar }),
            Bank::Exec => (EXEC, 2, if is_write { Uses::EXEC_WRITE } else { Uses::EXEC_OPERAND }),
            // Where `flat_scratch` and `xnack_mask` have names, they are two pairs of SGPRs in a row.
            Bank::FlatScratch => (SCRATCH_BASE, 2, scalar),
            Bank::XnackMask => (SCRATCH_BASE + 2, 2, scalar),
            Bank::FlatScratchBase => (SCRATCH_BASE, 2, Uses::SCRATCH_BASE),
            Bank::Vccz => return Ok(Self::new(VCC, 2, Uses::ZERO_FLAG)),
            Bank::Execz => return Ok(Self::new(EXEC, 2, Uses::ZERO_FLAG)),
            _ => return Ok(Self::NONE),
        };
        Self::within(register, base, size, uses).ok_or(OutOfRange)
    }

    #[inline]
    fn within(register: PhysReg, base: u16, size: u16, uses: Uses) -> Option<Self> {
        if register.count == 0 || u32::from(register.first) + u32::from(register.count) > u32::from(size) {
            return None;
        }
        let whole = Self::new(base + register.first, register.count.into(), uses);
        Some(register.half.map_or(whole, |half| whole.half(half)))
    }

    #[cold]
    fn half(self, half: Half) -> Self {
        match half {
            Half::Low => Self { end: self.start + 1, ..self },
            Half::High => Self { start: self.end - 1, ..self },
        }
    }

    /// The part of a written register that really changes.
    #[inline]
    pub(super) fn changed(self) -> Self {
        match self.uses {
            uses if uses.contains(Uses::LOW_RESULT) => self.half(Half::Low),
            uses if uses.contains(Uses::HIGH_RESULT) => self.half(Half::High),
            _ => self,
        }
    }

    /// The same with every later VGPR too, if it is to a VGPR.
    pub(super) fn indexed(self) -> Self {
        match (2 * VGPRS..2 * AGPRS).contains(&self.start) {
            true => Self { end: 2 * AGPRS, uses: self.uses | Uses::INDEXED, ..self },
            false => self,
        }
    }

    /// Whether it reaches a VGPR above 255, on a target without AGPRs.
    #[inline]
    pub fn is_past_first_bank(self) -> bool {
        self.end > 2 * (VGPRS + 256)
    }

    /// The numbers of its halves.
    #[inline]
    pub fn halves(self) -> std::ops::Range<u16> {
        self.start..self.end
    }

    /// A bit for each group of four registers that it touches. The groups share the 64 bits in turn.
    #[inline]
    pub fn groups(self) -> u64 {
        let (first, end) = (u32::from(self.start) / 8, (u32::from(self.end) + 7) >> 3);
        (!u64::MAX.unbounded_shl(end - first)).rotate_left(first)
    }

    /// The numbers of its registers.
    #[inline]
    pub fn registers(self) -> std::ops::Range<usize> {
        usize::from(self.start / 2)..(usize::from(self.end) + 1) >> 1
    }

    /// The number of the first register that the two share.
    #[inline]
    pub fn shared_with(self, other: Self) -> Option<usize> {
        (self.start < other.end && other.start < self.end).then(|| usize::from(self.start.max(other.start) / 2))
    }

    #[inline]
    pub fn has_same_registers(self, other: Self) -> bool {
        (self.start, self.end) == (other.start, other.end)
    }

    #[inline]
    pub fn is_write(self) -> bool {
        self.uses.intersects(Uses::VECTOR_WRITE | Uses::SCALAR_WRITE | Uses::EXEC_WRITE | Uses::HARDWARE_WRITE)
    }

    #[inline]
    pub fn scalars(self) -> Scalars {
        let registers = self.registers();
        SCALARS_BELOW[registers.end.min(M0.into())] ^ SCALARS_BELOW[registers.start.min(M0.into())]
    }
}

/// The register with `number`, unless it is a hardware register.
#[inline]
pub(crate) fn register_named(number: usize) -> Option<PhysReg> {
    let number = number as u16;
    let (bank, base) = match number {
        0..VCC => (Bank::Sgpr, 0),
        VCC..TRAP_TEMPORARIES => (Bank::Vcc, VCC),
        TRAP_TEMPORARIES..M0 => (Bank::Ttmp, TRAP_TEMPORARIES),
        M0..EXEC => (Bank::M0, M0),
        EXEC..HARDWARE => (Bank::Exec, EXEC),
        HARDWARE..VGPRS => return None,
        VGPRS..AGPRS => (Bank::Vgpr, VGPRS),
        AGPRS.. => (Bank::Agpr, AGPRS),
    };
    Some(PhysReg::new(bank, number - base, 1))
}
