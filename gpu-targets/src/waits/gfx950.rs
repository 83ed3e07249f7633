//! The counters of CDNA2, CDNA3 and CDNA4. The sections named here are those of CDNA4's manual.

use super::Operation::*;
use super::{Assumption, Class, ClassInfo, Counter, CounterInfo, Effect, Effects, WaitField, WaitModel, WaitOpcode};

/// gfx942 and gfx950: one counter for vector memory and one for the rest.
pub static GFX950_WAITS: WaitModel = WaitModel {
    // Nothing raises expcnt, but waits have a field for it. Section 4.4 does not say what a full counter does.
    counters: &[
        CounterInfo::new(Counter::Vm, 63).without_promise_to_stall(),
        CounterInfo::new(Counter::Exp, 7).without_promise_to_stall(),
        CounterInfo::new(Counter::Lgkm, 15).without_promise_to_stall(),
    ],
    // By section 4.4, instructions of one type complete in order whatever shares their counter, so a pending scalar
    // load or message does not disturb LDS. Section 10.2.2 allows only a wait for 0 after a FLAT instruction.
    classes: &[
        ClassInfo::new(Class::Load, Counter::Vm).disturbed_by(&[Class::FlatMemory]),
        ClassInfo::new(Class::FlatMemory, Counter::Vm).unordered(),
        // That order is promised for reads and writes, and these are neither.
        ClassInfo::new(Class::CacheControl, Counter::Vm).unordered(),
        ClassInfo::new(Class::Lds, Counter::Lgkm).disturbed_by(&[Class::FlatLds]),
        ClassInfo::new(Class::FlatLds, Counter::Lgkm).unordered(),
        ClassInfo::new(Class::Scalar, Counter::Lgkm).unordered(),
        ClassInfo::new(Class::Message, Counter::Lgkm).unordered(),
    ],
    effects: &[EFFECTS],
    assumed_effects: &[
        (Assumption::LdsOrder, Effect::LDS_IN_ORDER),
        (Assumption::CacheOrder, &[(&[Invalidate, WriteBack], MEMORY)]),
    ],
    implications: &[],
    opcodes: &[WaitOpcode {
        mnemonic: "s_waitcnt",
        mir_name: "S_WAITCNT",
        encoding: 0xBF8C,
        fields: &[
            WaitField { counter: Counter::Vm, bits: 0xC00F },
            WaitField { counter: Counter::Exp, bits: 0x0070 },
            WaitField { counter: Counter::Lgkm, bits: 0x0F00 },
        ],
        other_bits: 0,
        field_prefix: Some(""),
    }],
    partial_write_leaves_vccz_stale: true,
    ordered_matrix_vgprs: None,
    early_release: None,
    replay_mode_register: None,
    scheduling_mode_register: None,
};

/// gfx90a, which also has samples. CDNA2's manual, 4.4, counts them among the reads that return in order. LLVM follows
/// `buffer_invl2` with `buffer_wbinvl1_vol` and no wait, so it never counts the first as a load.
pub static GFX90A_WAITS: WaitModel = WaitModel {
    effects: &[EFFECTS, &[(&[Sample], MEMORY.writing_in_order(Class::Sample))]],
    assumed_effects: &[(Assumption::LdsOrder, Effect::LDS_IN_ORDER)],
    ..GFX950_WAITS
};

const MEMORY: Effect = Effect::raising(&[Class::Load]);

const EFFECTS: Effects = &[
    (&[Meta, Salu, Valu, Transcendental, Matrix, OtherValu, InlineAssembly, ModeAccess, SleepForever], Effect::NONE),
    (&[Wait, SoftWait, LdsCopyFence, Mark, WaitForMarks], Effect::NONE),
    (&[Branch, BranchOnVccz, IndirectJump, Call, TailCall, Return, ReturnToEpilog, End], Effect::NONE),
    // By section 4.4 of all three manuals, a read "returns" when its data is written to the VGPRs, and reads return in
    // the order of their issue. Unlike RDNA's manuals, they make no exception for the writes themselves.
    (&[GlobalLoad, GlobalAtomicReturn, BufferLoad, BufferAtomicReturn], MEMORY.writing_in_order(Class::Load)),
    (&[GlobalStore, GlobalAtomic, ScratchStore, BufferStore, BufferAtomic], MEMORY),
    (&[LdsCopy, AsyncLdsCopy], MEMORY),
    (&[Invalidate, WriteBack], Effect::raising(&[Class::CacheControl])),
    (&[InvalidateAfterLoads], Effect::NONE.awaiting(&[Class::Load, Class::FlatMemory])),
    (&[FlatLoad, FlatStore, FlatAtomic, FlatAtomicReturn], Effect::raising(&[Class::FlatMemory, Class::FlatLds])),
    (&[Lds, LaneShuffle], Effect::raising(&[Class::Lds])),
    (&[ScalarLoad, ScalarStore, ScalarWriteBack, ScalarCache, ScalarQuery], Effect::raising(&[Class::Scalar])),
    (&[Message, WaveSync], Effect::raising(&[Class::Message])),
    // The number that frees VGPRs on later targets ends a geometry shader here, whose loads must be complete.
    (
        &[ReleaseRegisters],
        Effect::raising(&[Class::Message]).awaiting(&[Class::Load, Class::FlatMemory, Class::CacheControl]),
    ),
];
