//! The terms in which rules are written: classes of instructions, uses of registers, and clocks.

macro_rules! bit_set {
    ($(#[doc = $about:literal])+ $set:ident: $bits:ty, $index:ident { $($(#[doc = $doc:literal])* $name:ident,)* }) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum $index { $($name,)* }

        bitflags::bitflags! {
            $(#[doc = $about])+
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub(crate) struct $set: $bits {
                $($(#[doc = $doc])* const $name = 1 << $index::$name as u32;)*
            }
        }
    };
}

bit_set! {
    /// What an instruction is, as far as any rule cares. Some of it depends on its immediates.
    Class: u64, ClassBit {
        /// Anything that emits code.
        ANY,
        /// Anything but a wait, a no-op, a hint or a switch of banks.
        WORK,
        /// A scalar instruction, program control included.
        SALU,
        /// A vector ALU instruction, matrix instructions and `v_nop` included.
        VALU,
        V_NOP,
        TRANS,
        DOT,
        DPP,
        SMEM,
        /// A buffer, image, flat, global or scratch instruction.
        VMEM,
        /// A buffer or image instruction.
        BUFFER,
        /// A data share instruction, but no parameter or direct load.
        LDS,
        EXPORT,
        STORE,
        /// An MFMA, SMFMAC, WMMA or SWMMAC.
        MATRIX,
        /// A matrix instruction that runs in the matrix core. On gfx90a that includes those with f32 inputs.
        XDL,
        /// An MFMA with f32 inputs, from gfx942 on.
        SGEMM,
        /// An MFMA with f64 inputs.
        DGEMM,
        SWMMAC,
        FMA_F64,
        DIV_FMAS,
        CMPX,
        PERMLANE,
        PERMLANE_SWAP,
        READ_LANE,
        WRITE_LANE,
        /// Its result is shifted within the register, by SDWA, `op_sel` or a conversion into a byte.
        SHIFTED,
        /// `v_fma_mixlo` or `v_fma_mixhi`.
        MIX_HALF,
        /// A scaled conversion to FP4, which writes one byte.
        TO_FP4,
        PERM_PK16,
        /// A VALU instruction that may follow `v_perm_pk16`: one that does not block the pipeline.
        FOLLOWS_PERM_PK16,
        /// A buffer instruction whose offset is an SGPR.
        SGPR_OFFSET,
        /// A message, a relative scalar move, an `addtid` or GDS instruction, or a flat copy into LDS.
        READS_M0_EARLY,
        BUFFER_TO_LDS,
        /// A parameter or direct load from LDS.
        PARAMETER_LOAD,
        /// The same, with a `wait_vdst` of 0.
        WAITED_PARAMETER_LOAD,
        TENSOR,
        ASYNC_BARRIER_ARRIVE,
        SETREG,
        SETS_MODE,
        /// It sets just the lowest bit of MODE, which is the only write of MODE that LLVM 22 pads.
        SETS_MODE_BIT_0,
        SETS_MODE_VSKIP,
        SETS_TRAPSTS,
        SETVSKIP,
        /// `s_setprio` or `s_sethalt`.
        SETS_STATE,
        GETS_MODE,
        /// `s_getreg` of a register that instructions in flight may still change.
        GETS_STATUS,
        RFE,
        SWITCHES_BANKS,
        SALU_WRITES_EXEC,
        /// An `s_wait_alu` whose operand is a number.
        ALU_WAIT,
        /// A wait for `va_vdst` to be 0, and so on.
        WAITS_VA_VDST,
        WAITS_VA_SDST,
        WAITS_VA_VCC,
        WAITS_SA_SDST,
        WAITS_VM_VSRC,
        /// One wait for both `sa_sdst` and `va_sdst`.
        WAITS_SCALAR_WRITES,
        /// A wait for every field of `s_wait_alu`.
        WAITS_ALL,
        /// `s_wait_tensorcnt` of at most [`TENSOR_LIMIT`].
        WAITS_TENSORS,
        /// A VALU instruction other than `v_nop`.
        REAL_VALU,
        /// The last of enough `ds_nop` to remove all marks from SGPRs.
        UNMARKS,
        /// `s_delay_alu` or `s_clause`.
        HINT,
        CALL,
        /// A call, a return, or a jump out of the function.
        LEAVES,
    }
}

bit_set! {
    /// How an instruction uses a register. One operand may have several uses.
    Uses: u32, UseBit {
        /// It reads a VGPR or an AGPR.
        VECTOR_READ,
        VECTOR_WRITE,
        /// The old result of a DPP instruction whose masks enable every lane. This is no `VECTOR_READ`.
        OLD,
        /// Matrix A or B, a sparse index or a scale; or a factor of a dot product.
        FACTOR,
        /// Matrix C, or what a dot product adds to.
        ACCUMULATOR,
        /// More than 64 bits of data to store.
        WIDE_DATA,
        /// The main result of an ALU instruction, in any file.
        RESULT,
        /// It reads an SGPR, VCC or a trap temporary, or names M0.
        SCALAR_READ,
        SCALAR_WRITE,
        /// A scalar source that is a number and not a lane mask.
        SCALAR_DATA,
        MASK,
        CARRY,
        LANE_SELECT,
        /// It writes VCC and names it in a field.
        VCC_WRITE,
        HIDDEN_VCC_WRITE,
        /// It names a whole VGPR for a 16-bit result, and writes only the low or the high half. Only partial forwarding
        /// tells this from a write of both.
        LOW_RESULT,
        HIGH_RESULT,
        /// The address that the members of a hard clause have in common.
        BASE,
        /// An index is added to the register's number, so the access covers all that it may reach.
        INDEXED,
        /// It names EXEC as a source.
        EXEC_OPERAND,
        EXEC_WRITE,
        M0_WRITE,
        /// It reads VCC or EXEC as `vccz` or `execz`.
        ZERO_FLAG,
        /// It reads the base of scratch, which is forwarded like s102 and s103.
        SCRATCH_BASE,
        /// It reads a hardware register such as MODE.
        HARDWARE_READ,
        HARDWARE_WRITE,
    }
}

/// The union of the named members of a set, as a constant.
macro_rules! any {
    ($set:ident: $($name:ident)|+) => { $set::empty()$(.union($set::$name))+ };
}
pub(crate) use any;

/// The most tensor instructions that may be in flight when another one starts.
pub(crate) const TENSOR_LIMIT: u8 = 10;

/// What a distance is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// Wait states. Any instruction gives one, and `s_nop n` gives n + 1.
    WaitStates,
    /// Vector ALU instructions, `v_nop` included.
    VectorSlots,
    /// Transcendental instructions.
    Transcendentals,
    /// ALU instructions that write a scalar register.
    ScalarWrites,
    /// Instructions other than waits, no-ops and hints.
    Work,
    /// Nothing: no distance is enough, and only the cure ends the hazard.
    Never,
}

impl Clock {
    /// What it counts, in the plural.
    pub const fn unit(self) -> &'static str {
        match self {
            Self::WaitStates => "wait states",
            Self::VectorSlots => "vector instructions",
            Self::Transcendentals => "transcendental instructions",
            Self::ScalarWrites => "writes of SGPRs",
            Self::Work => "instructions",
            Self::Never => "waits",
        }
    }
}

/// A count on each [`Clock`], in a byte of its own so that all are added at once. A count stops at 63.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticks(u64);

/// The lowest bit of each count.
const ONES: u64 = u64::MAX / 255;

impl Ticks {
    /// How far an instruction of `class` moves the clocks that its class decides.
    #[inline]
    pub fn of(class: Class) -> Self {
        let tick = |by| u8::from(class.contains(by));
        Self::default()
            .with(Clock::WaitStates, tick(Class::ANY))
            .with(Clock::VectorSlots, tick(Class::VALU))
            .with(Clock::Transcendentals, tick(Class::TRANS))
            .with(Clock::Work, tick(Class::WORK))
    }

    #[inline]
    pub fn on(self, clock: Clock) -> u8 {
        (self.0 >> (8 * clock as u32)) as u8
    }

    #[inline]
    pub fn with(self, clock: Clock, count: u8) -> Self {
        debug_assert!(count < 64);
        Self(self.0 & !(0xff << (8 * clock as u32)) | u64::from(count) << (8 * clock as u32))
    }

    #[inline]
    pub fn plus(self, other: Self) -> Self {
        let sum = self.0 + other.0;
        let overflows = sum & (64 * ONES);
        Self((sum | (overflows - (overflows >> 6))) & (63 * ONES))
    }

    /// Whether no count is below that of `other`.
    #[inline]
    pub fn reaches(self, other: Self) -> bool {
        ((self.0 | (64 * ONES)) - other.0) & (64 * ONES) == 64 * ONES
    }
}

/// The fields of `s_wait_alu`. A wait lasts until each counter is at most the value of its field.
pub(crate) mod alu_field {
    pub const VA_VDST: u16 = 0xf000;
    pub const VA_SDST: u16 = 0x0e00;
    pub const VA_SSRC: u16 = 0x0100;
    pub const VM_VSRC: u16 = 0x001c;
    pub const VA_VCC: u16 = 0x0002;
    pub const SA_SDST: u16 = 0x0001;
    pub const SCALAR_WRITES: u16 = VA_SDST | VA_VCC | SA_SDST;
    /// Every counter of work in flight. `hold_cnt` is none.
    pub const ALL: u16 = VA_VDST | VA_SDST | VA_SSRC | VM_VSRC | VA_VCC | SA_SDST;
}
