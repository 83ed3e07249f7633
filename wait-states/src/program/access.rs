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

    /// The access to `register` by an operand that has the uses `vector` or `scalar`, depending on its bank. No rule
    /// is about the other banks.
    #[inline]
    pub(super) fn of(register: PhysReg, vector: Uses, scalar: Uses) -> Result<Option<Self>, OutOfRange> {
        let is_write = scalar.contains(Uses::SCALAR_WRITE);
        let (base, size, uses) = match register.bank {
            Bank::Vgpr => (VGPRS, 1024, vector),
            Bank::Agpr => (AGPRS, 256, vector),
            Bank::Sgpr => (0, VCC, scalar),
            Bank::Vcc => (VCC, 2, scalar),
            Bank::Ttmp => (TRAP_TEMPORARIES, 16, scalar),
            Bank::M0 => (M0, 1, if is_write { scalar | Uses::M0_WRITE } else { scalar }),
            Bank::Exec => (EXEC, 2, if is_write { Uses::EXEC_WRITE } else { Uses::EXEC_OPERAND }),
            // Where `flat_scratch` and `xnack_mask` have names, they are the SGPRs from 102 on.
            Bank::FlatScratch => (102, 2, scalar),
            Bank::XnackMask => (104, 2, scalar),
            Bank::FlatScratchBase => (SCRATCH_BASE, 2, Uses::SCRATCH_BASE),
            Bank::Vccz => return Ok(Some(Self::new(VCC, 2, Uses::ZERO_FLAG))),
            Bank::Execz => return Ok(Some(Self::new(EXEC, 2, Uses::ZERO_FLAG))),
            _ => return Ok(None),
        };
        if register.count == 0 || u32::from(register.first) + u32::from(register.count) > u32::from(size) {
            return Err(OutOfRange);
        }
        let whole = Self::new(base + register.first, register.count.into(), uses);
        Ok(Some(match register.half {
            None => whole,
            Some(Half::Low) => Self { end: whole.start + 1, ..whole },
            Some(Half::High) => Self { start: whole.end - 1, ..whole },
        }))
    }

    /// The numbers of its registers.
    #[inline]
    pub fn registers(self) -> std::ops::Range<usize> {
        usize::from(self.start / 2)..usize::from(self.end.div_ceil(2))
    }

    /// The number of the first register that the two share.
    #[inline]
    pub fn shared_with(self, other: Self) -> Option<usize> {
        (self.start < other.end && other.start < self.end).then(|| usize::from(self.start.max(other.start) / 2))
    }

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
        if registers.end > usize::from(M0) { 0 } else { (1 << registers.end) - (1 << registers.start) }
    }
}

/// The register with `number`, unless it is a hardware register.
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
