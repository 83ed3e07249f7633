//! Physical registers and their banks.

macro_rules! banks {
    ($($(#[doc = $doc:literal])+ $name:ident,)*) => {
        /// The family of a physical register. In a bank with a low and a high register, these are numbered 0 and 1.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Bank {
            $($(#[doc = $doc])+ $name,)*
        }

        impl Bank {
            /// Every bank, in the order of `as usize`.
            pub const ALL: [Bank; [$(Bank::$name),*].len()] = [$(Bank::$name),*];
        }
    };
}

banks! {
    /// `v0`, which is `$vgpr0` in MIR.
    Vgpr,
    /// `a0`, which is `$agpr0`.
    Agpr,
    /// `s0`, which is `$sgpr0`.
    Sgpr,
    /// `ttmp0`.
    Ttmp,
    /// `vcc`, with `vcc_lo` and `vcc_hi`.
    Vcc,
    /// `exec`, with `exec_lo` and `exec_hi`.
    Exec,
    /// `m0`.
    M0,
    /// `$scc`, which is only ever a hidden operand.
    Scc,
    /// `$mode`, likewise.
    Mode,
    /// `null`, of any width. It reads as zero and discards what is written.
    Null,
    /// `$noreg`.
    NoReg,
    /// `flat_scratch`.
    FlatScratch,
    /// `xnack_mask`.
    XnackMask,
    /// `src_shared_base`.
    SharedBase,
    /// `src_shared_limit`.
    SharedLimit,
    /// `src_private_base`.
    PrivateBase,
    /// `src_private_limit`.
    PrivateLimit,
    /// `src_flat_scratch_base_lo` and `src_flat_scratch_base_hi`.
    FlatScratchBase,
    /// `src_pops_exiting_wave_id`.
    PopsExitingWaveId,
    /// `src_vccz`, which reads VCC.
    Vccz,
    /// `src_execz`, which reads EXEC.
    Execz,
    /// `src_scc`, which reads SCC.
    SrcScc,
    /// `src_lds_direct`.
    LdsDirect,
    /// `$asynccnt`, by which MIR orders asynchronous copies.
    AsyncCount,
    /// `$tensorcnt`, likewise for tensor instructions.
    TensorCount,
    /// `$private_rsrc_reg`, which stands for the scratch descriptor until SGPRs are chosen for it.
    PrivateResource,
    /// `$sp_reg`, likewise for the stack pointer.
    StackPointer,
    /// `$fp_reg`, likewise for the frame pointer.
    FramePointer,
    /// A name that this crate does not know. [`PhysReg::first`] is a number that the holder gave it.
    Other,
}

impl Bank {
    /// Whether its registers have a value for each lane.
    #[inline]
    pub const fn is_vector(self) -> bool {
        matches!(self, Self::Vgpr | Self::Agpr)
    }
}

/// A set of banks.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Banks(u32);

impl Banks {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// The set of `banks`.
    pub const fn of(mut banks: &[Bank]) -> Self {
        let mut bits = 0;
        while let [bank, rest @ ..] = banks {
            bits |= 1 << *bank as u32;
            banks = rest;
        }
        Self(bits)
    }

    /// Whether `bank` is a member.
    #[inline]
    pub const fn contains(self, bank: Bank) -> bool {
        self.0 >> bank as u32 & 1 != 0
    }

    /// Whether there is no member.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Bank> + Clone {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let bank = *Bank::ALL.get(rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(bank)
        })
    }
}

impl std::fmt::Debug for Banks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

/// One half of a 32-bit register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Half {
    /// Bits 0 to 15.
    Low,
    /// Bits 16 to 31.
    High,
}

/// A run of consecutive 32-bit registers of one bank, or half of one.
///
/// [`parse`](Self::parse) and `Display` use MIR's spelling, as in `$vgpr4_vgpr5`.
/// [`parse_assembly`](Self::parse_assembly) and [`assembly`](Self::assembly) use the assembler's, as in `v[4:5]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PhysReg {
    /// The family.
    pub bank: Bank,
    /// The number of the first register.
    pub first: u16,
    /// How many registers, from 1 to 32.
    pub count: u8,
    /// Which half, for a 16-bit register.
    pub half: Option<Half>,
}

impl PhysReg {
    /// `exec`, all 64 bits.
    pub const EXEC: Self = Self::new(Bank::Exec, 0, 2);
    /// `vcc`, all 64 bits.
    pub const VCC: Self = Self::new(Bank::Vcc, 0, 2);
    /// `m0`.
    pub const M0: Self = Self::new(Bank::M0, 0, 1);
    /// `$scc`.
    pub const SCC: Self = Self::new(Bank::Scc, 0, 1);
    /// `$noreg`.
    pub const NO_REG: Self = Self::new(Bank::NoReg, 0, 1);

    /// `count` whole registers from number `first`.
    #[inline]
    pub const fn new(bank: Bank, first: u16, count: u8) -> Self {
        Self { bank, first, count, half: None }
    }

    /// Whether assembly gives it the same name at every width, as it does `null`.
    pub(crate) const fn has_any_width(self) -> bool {
        use Bank::*;
        matches!(self.bank, Null | SharedBase | SharedLimit | PrivateBase | PrivateLimit | FlatScratchBase)
            && self.first == 0
    }

    /// Whether the two share any bits.
    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        let end = |register: Self| u32::from(register.first) + u32::from(register.count);
        self.bank == other.bank
            && u32::from(self.first) < end(other)
            && u32::from(other.first) < end(self)
            && (self.half.is_none() || other.half.is_none() || self.half == other.half)
    }
}
