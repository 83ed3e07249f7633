//! CDNA4's counters.

use super::Operation::*;
use super::{Class, ClassInfo, Counter, CounterInfo, Effect, Operation, WaitField, WaitModel, WaitOpcode};

/// gfx950: one counter for vector memory and one for the rest.
pub static GFX950_WAITS: WaitModel = WaitModel {
    // Nothing raises expcnt, but waits have a field for it.
    counters: &[
        CounterInfo::new(Counter::Vm, 63),
        CounterInfo::new(Counter::Exp, 7),
        CounterInfo::new(Counter::Lgkm, 15),
    ],
    // The manual allows only a wait for 0 after a FLAT instruction.
    classes: &[
        ClassInfo::new(Class::Load, Counter::Vm).disturbed_by(&[Class::FlatMemory]),
        ClassInfo::new(Class::FlatMemory, Counter::Vm).unordered(),
        ClassInfo::new(Class::Lds, Counter::Lgkm).disturbed_by(&[Class::FlatLds]),
        ClassInfo::new(Class::FlatLds, Counter::Lgkm).unordered(),
        ClassInfo::new(Class::Scalar, Counter::Lgkm).unordered(),
        ClassInfo::new(Class::Message, Counter::Lgkm).unordered(),
    ],
    effects: &[EFFECTS],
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

const MEMORY: Effect = Effect::raising(&[Class::Load]);

const EFFECTS: &[(&[Operation], Effect)] = &[
    (&[Meta, Salu, Valu, Transcendental, Matrix, OtherValu, InlineAssembly, ModeAccess, SleepForever], Effect::NONE),
    (&[Wait, SoftWait, LdsCopyFence, Mark, WaitForMarks], Effect::NONE),
    (&[Branch, BranchOnVccz, IndirectJump, Call, TailCall, Return, ReturnToEpilog, End], Effect::NONE),
    (&[GlobalLoad, GlobalAtomicReturn, BufferLoad, BufferAtomicReturn], MEMORY.writing_in_order(Class::Load)),
    (&[GlobalStore, GlobalAtomic, ScratchStore, BufferStore, BufferAtomic], MEMORY),
    (&[Invalidate, WriteBack, LdsCopy, AsyncLdsCopy], MEMORY),
    (&[InvalidateAfterLoads], Effect::NONE.awaiting(&[Class::Load, Class::FlatMemory])),
    (&[FlatLoad, FlatStore, FlatAtomic, FlatAtomicReturn], Effect::raising(&[Class::FlatMemory, Class::FlatLds])),
    (&[Lds, LaneShuffle], Effect::raising(&[Class::Lds])),
    (&[ScalarLoad, ScalarStore, ScalarWriteBack, ScalarCache, ScalarQuery], Effect::raising(&[Class::Scalar])),
    // The number that frees VGPRs on later targets is an ordinary message here.
    (&[Message, ReleaseRegisters, WaveSync], Effect::raising(&[Class::Message])),
];
