//! What the inserter returns, and the trait that applies it.

use std::fmt;
use std::ops::Range;

use gpu_flow::{Block, Inst};
use gpu_targets::Target;
use gpu_targets::waits::{Class, Counter, Operation, Wait, WaitOpcode};

use crate::{Operand, Registers};

/// An IR that can take the inserter's edits.
pub trait ApplyWaits {
    /// Carries out every one of [`Waits::edits`]. Their instruction numbers are those from before the first edit.
    fn apply_waits(&mut self, waits: &Waits);
}

/// The edits that make one function safe, and the reason for each wait.
#[derive(Clone, Debug, Default)]
pub struct Waits {
    pub(crate) target: Option<Target>,
    pub(crate) edits: Vec<Edit>,
    pub(crate) reasons: Vec<Reason>,
}

/// Two are equal if they make the same edits for the same reasons.
impl PartialEq for Waits {
    fn eq(&self, other: &Self) -> bool {
        self.edits == other.edits && self.reasons == other.reasons
    }
}

impl Eq for Waits {}

impl Waits {
    /// The target that the inserter made these edits for. The default value, which has no edit, has none.
    pub fn target(&self) -> Option<&Target> {
        self.target.as_ref()
    }

    /// The edits in layout order. Those at one instruction are in the order of the finished code.
    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    /// Why `edit` waits: one reason for each counter that it waits on, and none if it is no wait.
    pub fn reasons(&self, edit: &Edit) -> &[Reason] {
        &self.reasons[edit.reasons.start as usize..edit.reasons.end as usize]
    }
}

/// One change to a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The block that changes.
    pub block: Block,
    /// The instruction that it changes or goes in front of. For an insertion at the end of `block`, this
    /// is the end of the block's range.
    pub inst: Inst,
    /// What happens there.
    pub change: Change,
    pub(crate) reasons: Range<u32>,
}

/// What an [`Edit`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Puts a new instruction in front.
    Insert(NewInst),
    /// Deletes the instruction: a soft wait, or a hard one that a new wait at the same place includes.
    Remove,
    /// Lowers an interpolation's `wait_exp` operand to this.
    FoldExportWait(u8),
}

/// An instruction that the inserter adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NewInst {
    /// A hard wait.
    Wait(WaitInst),
    /// `s_mov_b64 vcc, vcc`, which refreshes vccz.
    RefreshVccz,
    /// `s_dcache_wb`, which publishes scalar stores.
    ScalarWriteBack,
    /// `s_nop 0`.
    Nop,
    /// `s_sendmsg` with [`Operation::RELEASE_MESSAGE`].
    ReleaseRegisters,
    /// `s_alloc_vgpr 0`.
    FreeDynamicVgprs,
    /// `s_mov_b64 s[64:65], 0`, the address of [`EntryPrefetch`](Self::EntryPrefetch).
    ClearPrefetchAddress,
    /// `v_nop`.
    VectorNop,
    /// `global_prefetch_b8 v0, s[64:65] scope:SCOPE_SE`.
    EntryPrefetch,
    /// `s_setreg_imm32_b32 register, value`.
    SetMode {
        /// The hardware register operand.
        register: u16,
        /// The value.
        value: u32,
    },
}

impl NewInst {
    /// The SGPRs that [`EntryPrefetch`](Self::EntryPrefetch) takes its address from. No kernel argument arrives in them.
    pub const PREFETCH_ADDRESS: Registers = Registers::sgprs(64, 2).unwrap();

    /// What to answer for it in [`WaitFunction::operation`](crate::WaitFunction::operation).
    pub const fn operation(&self) -> Operation {
        match self {
            Self::Wait(_) => Operation::Wait,
            Self::RefreshVccz | Self::Nop | Self::FreeDynamicVgprs | Self::ClearPrefetchAddress => Operation::Salu,
            Self::ScalarWriteBack => Operation::ScalarWriteBack,
            Self::ReleaseRegisters => Operation::ReleaseRegisters,
            Self::VectorNop => Operation::Valu,
            Self::EntryPrefetch => Operation::Prefetch,
            Self::SetMode { .. } => Operation::ModeAccess,
        }
    }

    /// What to answer for it in [`WaitFunction::wait`](crate::WaitFunction::wait).
    pub const fn wait(&self) -> Wait {
        if let Self::Wait(inst) = self { inst.wait } else { Wait::NONE }
    }

    /// What to answer for it in [`WaitFunction::operands`](crate::WaitFunction::operands).
    pub const fn operands(&self) -> &'static [Operand] {
        match self {
            Self::RefreshVccz => const { &[Operand::write(Registers::VCC), Operand::read(Registers::VCC)] },
            Self::FreeDynamicVgprs => const { &[Operand::write(Registers::SCC)] },
            Self::ClearPrefetchAddress => const { &[Operand::write(Self::PREFETCH_ADDRESS)] },
            Self::EntryPrefetch => {
                const { &[Operand::read(Self::PREFETCH_ADDRESS), Operand::read(Registers::vgprs(0, 1).unwrap())] }
            }
            _ => &[],
        }
    }
}

/// As assembly.
impl fmt::Display for NewInst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wait(wait) => wait.fmt(f),
            Self::RefreshVccz => f.write_str("s_mov_b64 vcc, vcc"),
            Self::ScalarWriteBack => f.write_str("s_dcache_wb"),
            Self::Nop => f.write_str("s_nop 0"),
            Self::ReleaseRegisters => write!(f, "s_sendmsg {}", Operation::RELEASE_MESSAGE),
            Self::FreeDynamicVgprs => f.write_str("s_alloc_vgpr 0"),
            Self::ClearPrefetchAddress => write!(f, "s_mov_b64 {}, 0", Self::PREFETCH_ADDRESS),
            Self::VectorNop => f.write_str("v_nop"),
            Self::EntryPrefetch => write!(f, "global_prefetch_b8 v0, {} scope:SCOPE_SE", Self::PREFETCH_ADDRESS),
            Self::SetMode { register, value } => write!(f, "s_setreg_imm32_b32 {register:#x}, {value}"),
        }
    }
}

/// One wait instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitInst {
    /// Which instruction.
    pub opcode: &'static WaitOpcode,
    /// Its operand.
    pub immediate: u16,
    /// What that waits for.
    pub wait: Wait,
}

/// As assembly: `s_waitcnt vmcnt(1)`, `s_wait_loadcnt 0x1`.
impl fmt::Display for WaitInst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.opcode.mnemonic)?;
        match self.opcode.field_prefix {
            Some(prefix) => self.wait.iter().try_for_each(|(counter, count)| write!(f, " {prefix}{counter}({count})")),
            None if self.opcode.takes_register() => write!(f, " null, {:#x}", self.immediate),
            None => write!(f, " {:#x}", self.immediate),
        }
    }
}

/// Why a wait has one counter's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reason {
    /// The counter.
    pub counter: Counter,
    /// The value that it waits for.
    pub count: u8,
    /// What demands that value.
    pub cause: Cause,
    /// The instruction that needs the wait, if that is a later one and the wait was placed early on purpose.
    pub early_for: Option<Inst>,
}

impl Reason {
    /// Which kind of wait this is. Only a [`Purpose::Hazard`] cannot be weakened without a hazard.
    pub fn purpose(&self) -> Purpose {
        match self.cause {
            _ if self.early_for.is_some() => Purpose::Early,
            Cause::Fence => Purpose::Fence,
            Cause::Hard | Cause::Entry | Cause::PreciseMemory | Cause::Profiling => Purpose::Hard,
            _ => Purpose::Hazard,
        }
    }
}

/// The kinds of wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Purpose {
    /// The next instruction needs exactly this.
    Hazard,
    /// It orders memory for a fence or an atomic.
    Fence,
    /// The input, the calling convention or an option fixes it.
    Hard,
    /// A later instruction needs it, and it costs less here.
    Early,
}

/// What a wait protects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An instruction in flight will write a register that is about to be read or written.
    Result {
        /// The register.
        register: Registers,
        /// The class of the instruction in flight.
        class: Class,
    },
    /// An instruction in flight may still read a register that is about to be written.
    Source {
        /// The register.
        register: Registers,
        /// The class of the instruction in flight.
        class: Class,
    },
    /// This copy may still be writing LDS that is about to be accessed.
    LdsCopy(Inst),
    /// This scalar load may still be reading memory that is about to be written.
    ScalarLoad(Inst),
    /// A wait for marks demands an asynchronous operation.
    Marks,
    /// The hardware demands that this class be idle around the instruction.
    Idle(Class),
    /// A scratch store must finish before the wave's registers and scratch are freed.
    Release,
    /// The calling convention, at a return.
    Return,
    /// The calling convention, on entry.
    Entry,
    /// A soft wait of the input.
    Fence,
    /// A hard wait of the input.
    Hard,
    /// [`Properties::precise_memory`](crate::Properties::precise_memory).
    PreciseMemory,
    /// [`Properties::expand_for_profiling`](crate::Properties::expand_for_profiling).
    Profiling,
}

/// As in `vmcnt(1): v4 is still to be written (vector memory)`.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({}): ", self.counter, self.count)?;
        match self.cause {
            Cause::Result { register, class } => write!(f, "{register} is still to be written ({class})"),
            Cause::Source { register, class } => write!(f, "{register} may still be read ({class})"),
            Cause::LdsCopy(_) => f.write_str("a copy may still be writing this part of LDS"),
            Cause::ScalarLoad(_) => f.write_str("a scalar load may still be reading this memory"),
            Cause::Marks => f.write_str("completes the marked asynchronous operations"),
            Cause::Idle(class) => write!(f, "nothing may be in flight here ({class})"),
            Cause::Release => f.write_str("a scratch store must finish before scratch is freed"),
            Cause::Return => f.write_str("the caller expects nothing in flight"),
            Cause::Entry => f.write_str("the caller may have left anything in flight"),
            Cause::Fence => f.write_str("orders memory for a fence or an atomic"),
            Cause::Hard => f.write_str("the input waits for this"),
            Cause::PreciseMemory => f.write_str("precise memory mode"),
            Cause::Profiling => f.write_str("a step for the profiler"),
        }?;
        if self.early_for.is_some() { f.write_str("; placed early, where it costs less") } else { Ok(()) }
    }
}
