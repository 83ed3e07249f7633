//! What instructions do, as far as waits are concerned.

/// What an instruction does, on whichever target has it.
///
/// [`Operation::of`] goes by the opcode alone. Where an operand decides, refine its answer with
/// [`returning`](Self::returning), [`outside_lds`](Self::outside_lds), [`export`](Self::export),
/// [`message`](Self::message) or [`sleep`](Self::sleep).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operation {
    /// An opcode that the table does not know. Nothing may be assumed about it.
    Unknown,
    /// Emits no code (`KILL`, `IMPLICIT_DEF`, debug values, a bundle's header). Its operands are ignored.
    Meta,
    /// A scalar ALU instruction, or any other that starts nothing (`s_nop`, `s_barrier`).
    Salu,
    /// An ordinary vector ALU instruction.
    Valu,
    /// A transcendental vector instruction.
    Transcendental,
    /// A matrix or dot-product instruction.
    Matrix,
    /// A vector ALU instruction whose pipeline is not certain, such as one in double precision.
    OtherValu,
    /// `v_interp_*`, whose `wait_exp` operand is a wait that takes effect before it reads anything.
    Interpolation,
    /// Inline assembly: its register operands are known and its text is not.
    InlineAssembly,
    /// Assembly that adds an index to register numbers (`v_movrel*`, `s_set_gpr_idx_on`), so its text does not
    /// say what it touches. MIR lists the whole range, and shows plain ALU.
    Indexed,
    /// A global, scratch or cluster load, or a FLAT load known not to reach LDS.
    GlobalLoad,
    /// A global store.
    GlobalStore,
    /// A global atomic that returns nothing.
    GlobalAtomic,
    /// A global atomic that returns a value, or a FLAT one known not to reach LDS.
    GlobalAtomicReturn,
    /// A scratch store, or a FLAT store or atomic known not to reach LDS.
    ScratchStore,
    /// A buffer or image load.
    BufferLoad,
    /// A buffer or image store.
    BufferStore,
    /// A buffer or image atomic that returns nothing.
    BufferAtomic,
    /// A buffer or image atomic that returns a value.
    BufferAtomicReturn,
    /// A FLAT load, which may reach LDS or memory.
    FlatLoad,
    /// A FLAT store.
    FlatStore,
    /// A FLAT atomic that returns nothing.
    FlatAtomic,
    /// A FLAT atomic that returns a value.
    FlatAtomicReturn,
    /// An image instruction that goes through the sampler.
    Sample,
    /// A ray intersection.
    Bvh,
    /// A vector prefetch.
    Prefetch,
    /// A cache invalidation. A return need not wait for it.
    Invalidate,
    /// A cache write-back.
    WriteBack,
    /// `buffer_wbinvl1*`, which must not overtake a load.
    InvalidateAfterLoads,
    /// An LDS instruction that reads or writes LDS.
    Lds,
    /// An LDS instruction that touches no LDS memory: permutes, swizzles and `ds_nop`.
    LaneShuffle,
    /// An LDS opcode with the `gds` modifier, which works on the global data share.
    Gds,
    /// `ds_gws_*` and the other instructions that exist only for the global data share. Each is waited for at once.
    WaveSync,
    /// A parameter or direct load from LDS.
    ParameterLoad,
    /// A synchronous copy into LDS. Later accesses to LDS that may alias it wait for it.
    LdsCopy,
    /// The same instruction flagged as asynchronous: only marks and explicit waits order it.
    AsyncLdsCopy,
    /// An asynchronous copy into LDS with a counter of its own.
    AsyncLoad,
    /// The same, broadcast to a cluster.
    ClusterAsyncLoad,
    /// An asynchronous copy out of LDS.
    AsyncStore,
    /// A tensor load or store.
    Tensor,
    /// A scalar load.
    ScalarLoad,
    /// A scalar store or atomic.
    ScalarStore,
    /// `s_dcache_wb`, which publishes scalar stores.
    ScalarWriteBack,
    /// Any other scalar cache instruction or probe.
    ScalarCache,
    /// A scalar prefetch.
    ScalarPrefetch,
    /// A read of a clock or of barrier state.
    ScalarQuery,
    /// `s_sendmsg*`.
    Message,
    /// The message that frees a wave's VGPRs and scratch before it ends. Before gfx11 it ends a geometry shader.
    ReleaseRegisters,
    /// `s_getreg`, `s_setreg*` and `s_trap`.
    ModeAccess,
    /// `s_sleep` or `s_monitor_sleep` until woken.
    SleepForever,
    /// `s_barrier_signal`.
    BarrierSignal,
    /// `s_barrier_signal_isfirst`, which writes SCC late.
    BarrierSignalFirst,
    /// `s_barrier_leave`, which writes SCC late.
    BarrierLeave,
    /// `s_barrier_wait`. It settles an earlier [`BarrierSignalFirst`](Self::BarrierSignalFirst) on the same
    /// barrier.
    BarrierWait,
    /// An export of colour, or to the null target.
    ColorExport,
    /// An export of depth.
    DepthExport,
    /// An export of a position.
    PositionExport,
    /// An export of a primitive.
    PrimitiveExport,
    /// An export of a vertex parameter.
    ParameterExport,
    /// An export for dual-source blending.
    DualSourceExport,
    /// A hard wait: it is never weakened or removed.
    Wait,
    /// A fence's wait: it becomes hard, or goes where it is needless on every path.
    SoftWait,
    /// `S_WAITCNT_lds_direct`: a soft wait for every synchronous copy into LDS.
    LdsCopyFence,
    /// `ASYNCMARK`: a mark that covers every asynchronous operation before it.
    Mark,
    /// `WAIT_ASYNCMARK`: what all but the newest marks cover must be complete after it.
    WaitForMarks,
    /// A branch to a known block.
    Branch,
    /// A branch that reads the vccz flag.
    BranchOnVccz,
    /// A jump to an address in a register.
    IndirectJump,
    /// A call.
    Call,
    /// A tail call.
    TailCall,
    /// A return to the caller.
    Return,
    /// The end of a shader part that other code is appended to.
    ReturnToEpilog,
    /// `s_endpgm`, which waits for everything itself.
    End,
}

impl Operation {
    /// How many operations there are.
    pub const COUNT: usize = Self::End as usize + 1;

    /// Every operation, in the order of `as usize`.
    #[rustfmt::skip]
    pub const ALL: [Operation; Self::COUNT] = {
        use Operation::*;
        [
            Unknown, Meta, Salu, Valu, Transcendental, Matrix, OtherValu, Interpolation, InlineAssembly, Indexed,
            GlobalLoad, GlobalStore, GlobalAtomic, GlobalAtomicReturn, ScratchStore, BufferLoad, BufferStore,
            BufferAtomic, BufferAtomicReturn, FlatLoad, FlatStore, FlatAtomic, FlatAtomicReturn, Sample, Bvh, Prefetch,
            Invalidate, WriteBack, InvalidateAfterLoads, Lds, LaneShuffle, Gds, WaveSync, ParameterLoad, LdsCopy,
            AsyncLdsCopy, AsyncLoad, ClusterAsyncLoad, AsyncStore, Tensor, ScalarLoad, ScalarStore, ScalarWriteBack,
            ScalarCache, ScalarPrefetch, ScalarQuery, Message, ReleaseRegisters, ModeAccess, SleepForever,
            BarrierSignal, BarrierSignalFirst, BarrierLeave, BarrierWait, ColorExport, DepthExport, PositionExport,
            PrimitiveExport, ParameterExport, DualSourceExport, Wait, SoftWait, LdsCopyFence, Mark, WaitForMarks,
            Branch, BranchOnVccz, IndirectJump, Call, TailCall, Return, ReturnToEpilog, End,
        ]
    };

    /// The immediate of `s_sendmsg` that frees a wave's VGPRs.
    pub const RELEASE_MESSAGE: u16 = 3;

    /// The form of an atomic that returns a value: in assembly, with `sc0` or `th:TH_ATOMIC_RETURN`.
    #[must_use]
    pub const fn returning(self) -> Self {
        match self {
            Self::GlobalAtomic => Self::GlobalAtomicReturn,
            Self::BufferAtomic => Self::BufferAtomicReturn,
            Self::FlatAtomic => Self::FlatAtomicReturn,
            other => other,
        }
    }

    /// The form of a FLAT instruction whose address is known not to be in LDS.
    #[must_use]
    pub const fn outside_lds(self) -> Self {
        match self {
            Self::FlatLoad => Self::GlobalLoad,
            Self::FlatAtomicReturn => Self::GlobalAtomicReturn,
            Self::FlatStore | Self::FlatAtomic => Self::ScratchStore,
            other => other,
        }
    }

    /// An export to the hardware's target number `target`.
    pub const fn export(target: u32) -> Self {
        match target {
            0..=7 | 9 => Self::ColorExport,
            8 => Self::DepthExport,
            12..=16 => Self::PositionExport,
            20 => Self::PrimitiveExport,
            21 | 22 => Self::DualSourceExport,
            32..=63 => Self::ParameterExport,
            _ => Self::Unknown,
        }
    }

    /// `s_sendmsg` with this immediate.
    pub const fn message(immediate: u16) -> Self {
        // Before gfx11, bits 6:4 hold an operation and the number is that of `MSG_GS_DONE`.
        if immediate & 0x8F == Self::RELEASE_MESSAGE { Self::ReleaseRegisters } else { Self::Message }
    }

    /// `s_sleep` or `s_monitor_sleep` with this immediate.
    pub const fn sleep(immediate: u16) -> Self {
        if immediate & 0x8000 != 0 { Self::SleepForever } else { Self::Salu }
    }

    /// Whether it may read or write LDS in a way that must follow a synchronous copy.
    #[inline]
    pub const fn accesses_lds(self) -> bool {
        matches!(
            self,
            Self::Lds
                | Self::ParameterLoad
                | Self::FlatLoad
                | Self::FlatStore
                | Self::FlatAtomic
                | Self::FlatAtomicReturn
        )
    }

    /// Whether it may write memory that a scalar load can read.
    #[inline]
    pub const fn writes_memory(self) -> bool {
        use Operation::*;
        matches!(
            self,
            GlobalStore
                | GlobalAtomic
                | GlobalAtomicReturn
                | ScratchStore
                | BufferStore
                | BufferAtomic
                | BufferAtomicReturn
                | FlatStore
                | FlatAtomic
                | FlatAtomicReturn
                | ScalarStore
                | AsyncStore
        )
    }

    /// Whether it may be a write to scratch on the store counter, which [`ReleaseRegisters`](Self::ReleaseRegisters)
    /// must not overtake.
    #[inline]
    pub const fn may_store_to_scratch(self) -> bool {
        matches!(self, Self::ScratchStore | Self::FlatStore | Self::FlatAtomic)
    }

    /// Whether it starts something that has no result in a VGPR or an AGPR, so that no wait would guard one.
    #[inline]
    pub const fn has_no_vector_result(self) -> bool {
        use Operation::*;
        self.stage().is_some()
            || matches!(self, GlobalStore | GlobalAtomic | ScratchStore | BufferStore | BufferAtomic)
            || matches!(
                self,
                FlatStore | FlatAtomic | Prefetch | Invalidate | WriteBack | InvalidateAfterLoads | LdsCopy
            )
            || matches!(self, ScalarLoad | ScalarStore | ScalarQuery | ScalarPrefetch | Message)
            || matches!(self, ColorExport | DepthExport | PositionExport | PrimitiveExport)
            || matches!(self, ParameterExport | DualSourceExport)
    }

    /// The stage whose marks cover it; none unless it is asynchronous.
    #[inline]
    pub const fn stage(self) -> Option<u8> {
        match self {
            Self::Tensor => Some(0),
            Self::AsyncLoad => Some(1),
            Self::ClusterAsyncLoad => Some(2),
            Self::AsyncStore => Some(3),
            Self::AsyncLdsCopy => Some(5),
            _ => None,
        }
    }

    /// The operations that have a [`stage`](Self::stage), one for each.
    pub const ASYNCHRONOUS: [Operation; 5] =
        [Self::Tensor, Self::AsyncLoad, Self::ClusterAsyncLoad, Self::AsyncStore, Self::AsyncLdsCopy];
}

/// The stages that a mark, or a wait for marks, applies to. Each stage has its own list of marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stages(u16);

impl Stages {
    /// Every stage, the reserved ones included.
    pub const ALL: Stages = Stages(0x7FF);

    /// The stages of a mask operand, in which 0 means all. None if it has a bit that is no stage.
    pub const fn from_mask(mask: u64) -> Option<Stages> {
        match mask {
            0 => Some(Self::ALL),
            1..=0x7FF => Some(Stages(mask as u16)),
            _ => None,
        }
    }

    /// A bit for each stage.
    pub const fn mask(self) -> u16 {
        self.0
    }

    /// Whether `stage`, as [`Operation::stage`] numbers it, is one of these.
    #[inline]
    pub const fn contains(self, stage: u8) -> bool {
        stage < 16 && self.0 >> stage & 1 != 0
    }
}
