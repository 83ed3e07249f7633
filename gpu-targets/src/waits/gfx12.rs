//! RDNA4's and CDNA5's counters.

use super::Class::{BufferSources, FlatSources, LdsSources, PrefetchSources, ScalarReplay, VectorReplay};
use super::Operation::*;
use super::{
    Assumption, Class, ClassInfo, Counter, CounterInfo, EarlyRelease, Effect, Effects, Guarded, Implication, WaitField,
    WaitModel, WaitOpcode,
};

/// gfx1200 and gfx1201 in wave32: a counter for each kind of memory, and those of the graphics pipeline.
pub static GFX1201_WAITS: WaitModel = WaitModel {
    // By the manual, 5.7.1, each of the memory counters stalls when it is full.
    counters: &[
        CounterInfo::new(Counter::Load, 63),
        CounterInfo::new(Counter::Store, 63).surviving_calls(),
        CounterInfo::new(Counter::Sample, 63),
        CounterInfo::new(Counter::Bvh, 7),
        CounterInfo::new(Counter::Exp, 7),
        CounterInfo::new(Counter::Ds, 63),
        CounterInfo::new(Counter::Km, 31),
        expert(Counter::VaVdst, 15),
        expert(Counter::VmVsrc, 7),
    ],
    classes: CLASSES,
    effects: &[EFFECTS, RDNA4_EFFECTS],
    assumed_effects: &[(Assumption::LdsOrder, Effect::LDS_IN_ORDER), (Assumption::ControlDrains, DRAINING_CONTROL)],
    implications: IMPLICATIONS,
    opcodes: &[
        LOAD_DS,
        STORE_DS,
        LOAD,
        STORE,
        WaitOpcode::numeric("s_wait_samplecnt", "S_WAIT_SAMPLECNT", 0xBFC2, &[low(Counter::Sample, 63)]),
        WaitOpcode::numeric("s_wait_bvhcnt", "S_WAIT_BVHCNT", 0xBFC3, &[low(Counter::Bvh, 7)]),
        WaitOpcode::numeric("s_wait_expcnt", "S_WAIT_EXPCNT", 0xBFC4, &[low(Counter::Exp, 7)]),
        DS,
        KM,
        ALU,
        IDLE,
        WaitOpcode::numeric("s_waitcnt", "S_WAITCNT", 0xBF89, &[]),
    ],
    partial_write_leaves_vccz_stale: false,
    ordered_matrix_vgprs: None,
    early_release: Some(EarlyRelease { above_vgprs: 96, needs_nop: true }),
    replay_mode_register: None,
    // This is `hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2)`.
    scheduling_mode_register: Some(0x081a),
};

/// The same in wave64.
pub static GFX1201_WAVE64_WAITS: WaitModel =
    WaitModel { early_release: Some(EarlyRelease { above_vgprs: 48, needs_nop: true }), ..GFX1201_WAITS };

/// gfx1250: no graphics, but replay, asynchronous copies and tensors.
pub static GFX1250_WAITS: WaitModel = WaitModel {
    counters: &[
        CounterInfo::new(Counter::Load, 63),
        CounterInfo::new(Counter::Store, 63).surviving_calls(),
        CounterInfo::new(Counter::Ds, 63),
        CounterInfo::new(Counter::Km, 31),
        // The hardware drains it at a call and at a return, so the convention has no wait for it. The manual, 5.7.1,
        // promises that each of the other counters stalls when it is full, and leaves this one out.
        CounterInfo::new(Counter::X, 63).surviving_calls().without_promise_to_stall(),
        CounterInfo::new(Counter::Async, 63).surviving_calls(),
        CounterInfo::new(Counter::Tensor, 63).surviving_calls(),
        expert(Counter::VaVdst, 15),
        expert(Counter::VmVsrc, 7),
    ],
    effects: &[EFFECTS, CDNA5_EFFECTS],
    opcodes: &[
        LOAD_DS,
        STORE_DS,
        LOAD,
        STORE,
        DS,
        KM,
        WaitOpcode::numeric("s_wait_xcnt", "S_WAIT_XCNT", 0xBFC5, &[low(Counter::X, 63)]),
        WaitOpcode::numeric("s_wait_asynccnt", "S_WAIT_ASYNCCNT", 0xBFCA, &[low(Counter::Async, 63)]),
        WaitOpcode::numeric("s_wait_tensorcnt", "S_WAIT_TENSORCNT", 0xBFCB, &[low(Counter::Tensor, 63)]),
        ALU,
        IDLE,
    ],
    early_release: Some(EarlyRelease { above_vgprs: 64, needs_nop: false }),
    ordered_matrix_vgprs: Some(8),
    // This is `hwreg(HW_REG_WAVE_MODE, 25, 1)`.
    replay_mode_register: Some(0x0641),
    ..GFX1201_WAITS
};

const fn expert(counter: Counter, limit: u8) -> CounterInfo {
    CounterInfo { stalls_when_full: false, expert_only: true, ..CounterInfo::new(counter, limit) }
}

const fn low(counter: Counter, bits: u16) -> WaitField {
    WaitField { counter, bits }
}

const LOAD: WaitOpcode = WaitOpcode::numeric("s_wait_loadcnt", "S_WAIT_LOADCNT", 0xBFC0, &[low(Counter::Load, 63)]);
const STORE: WaitOpcode = WaitOpcode::numeric("s_wait_storecnt", "S_WAIT_STORECNT", 0xBFC1, &[low(Counter::Store, 63)]);
const DS: WaitOpcode = WaitOpcode::numeric("s_wait_dscnt", "S_WAIT_DSCNT", 0xBFC6, &[low(Counter::Ds, 63)]);
const KM: WaitOpcode = WaitOpcode::numeric("s_wait_kmcnt", "S_WAIT_KMCNT", 0xBFC7, &[low(Counter::Km, 31)]);
const IDLE: WaitOpcode = WaitOpcode::numeric("s_wait_idle", "S_WAIT_IDLE", 0xBF8A, &[]);
const LOAD_DS: WaitOpcode = WaitOpcode::numeric(
    "s_wait_loadcnt_dscnt",
    "S_WAIT_LOADCNT_DSCNT",
    0xBFC8,
    &[WaitField { counter: Counter::Load, bits: 0x3F00 }, low(Counter::Ds, 63)],
);
const STORE_DS: WaitOpcode = WaitOpcode::numeric(
    "s_wait_storecnt_dscnt",
    "S_WAIT_STORECNT_DSCNT",
    0xBFC9,
    &[WaitField { counter: Counter::Store, bits: 0x3F00 }, low(Counter::Ds, 63)],
);
pub(super) const ALU: WaitOpcode = WaitOpcode {
    mnemonic: "s_wait_alu",
    mir_name: "S_WAITCNT_DEPCTR",
    encoding: 0xBF88,
    fields: &[
        WaitField { counter: Counter::VaVdst, bits: 0xF000 },
        WaitField { counter: Counter::VmVsrc, bits: 0x001C },
    ],
    other_bits: 0x0F83,
    field_prefix: Some("depctr_"),
};

const ALU_CLASSES: &[Class] = &[Class::Valu, Class::Transcendental, Class::Matrix, Class::OtherValu];
const SOURCE_CLASSES: &[Class] = &[LdsSources, FlatSources, BufferSources, PrefetchSources];
const REPLAYS: &[Class] = &[VectorReplay, ScalarReplay];

const fn holding_sources(class: Class, counter: Counter) -> ClassInfo {
    ClassInfo::new(class, counter).guarding(Guarded::Nothing, Guarded::All)
}

const fn without_registers(class: Class, counter: Counter) -> ClassInfo {
    ClassInfo::new(class, counter).guarding(Guarded::Nothing, Guarded::Nothing)
}

const fn alu_pipeline(class: Class) -> ClassInfo {
    ClassInfo::new(class, Counter::VaVdst).guarding(Guarded::Vector, Guarded::Vector).disturbed_by(ALU_CLASSES)
}

const fn source_reader(class: Class) -> ClassInfo {
    ClassInfo::new(class, Counter::VmVsrc).guarding(Guarded::Nothing, Guarded::Vector).disturbed_by(SOURCE_CLASSES)
}

const CLASSES: &[ClassInfo] = &[
    ClassInfo::new(Class::Load, Counter::Load),
    without_registers(Class::Store, Counter::Store),
    ClassInfo::new(Class::Sample, Counter::Sample),
    ClassInfo::new(Class::Bvh, Counter::Bvh),
    ClassInfo::new(Class::Lds, Counter::Ds),
    ClassInfo::new(Class::Scalar, Counter::Km).unordered(),
    // Messages that return a value are ordered with each other, but not with those that do not.
    ClassInfo::new(Class::Message, Counter::Km).unordered(),
    ClassInfo::new(Class::BarrierScc, Counter::Km).unordered(),
    // By RDNA4's manual, 5.7, each family of exports keeps its order while the others are busy.
    holding_sources(Class::ColorExport, Counter::Exp),
    holding_sources(Class::PositionExport, Counter::Exp),
    holding_sources(Class::PrimitiveExport, Counter::Exp),
    holding_sources(Class::DualSourceExport, Counter::Exp),
    ClassInfo::new(Class::ParameterLoad, Counter::Exp),
    without_registers(Class::AsyncLoad, Counter::Async),
    without_registers(Class::AsyncStore, Counter::Async),
    without_registers(Class::Tensor, Counter::Tensor),
    holding_sources(VectorReplay, Counter::X),
    holding_sources(ScalarReplay, Counter::X).unordered(),
    alu_pipeline(Class::Valu),
    alu_pipeline(Class::Transcendental),
    alu_pipeline(Class::Matrix),
    alu_pipeline(Class::OtherValu).unordered(),
    alu_pipeline(Class::BeforeMatrix).disturbed_by(&[]),
    source_reader(LdsSources),
    source_reader(FlatSources),
    source_reader(BufferSources),
    source_reader(PrefetchSources).unordered(),
];

/// An instruction that has finished has read its sources and will not be replayed.
const IMPLICATIONS: &[Implication] = &[
    Implication::new(Counter::Km, ScalarReplay, &[]),
    Implication::new(Counter::Load, VectorReplay, &[Class::Store]),
    Implication { assumed: true, ..Implication::new(Counter::Store, VectorReplay, &[Class::Load]) },
    Implication::new(Counter::Ds, LdsSources, &[]),
    Implication::new(Counter::Load, FlatSources, &[Class::Store, Class::AsyncLoad, Class::AsyncStore]),
    Implication::new(Counter::Store, FlatSources, &[Class::Load, Class::AsyncLoad, Class::AsyncStore]),
    Implication::new(Counter::Load, BufferSources, &[Class::Store, Class::Sample, Class::Bvh]),
    Implication::new(Counter::Store, BufferSources, &[Class::Load, Class::Sample, Class::Bvh]),
    Implication::new(Counter::Sample, BufferSources, &[Class::Load, Class::Store, Class::Bvh]),
    Implication::new(Counter::Bvh, BufferSources, &[Class::Load, Class::Store, Class::Sample]),
];

/// Addresses are translated in order, and switching between scalar and vector memory drains xcnt.
const fn vector_memory(classes: &[Class]) -> Effect {
    let effect = Effect::raising(classes).draining(&[ScalarReplay]).ignoring(&[VectorReplay]);
    Effect { raises: effect.raises.union(super::ClassSet::of(&[VectorReplay])), ..effect }
}

const fn alu(class: Class) -> Effect {
    let effect = Effect::raising(&[class]).ignoring(ALU_CLASSES);
    Effect { ignores: effect.ignores.union(super::ClassSet::of(&[Class::BeforeMatrix])), ..effect }
}

/// No load writes in order: by both manuals, 5.7.1, only the counter is sure to fall in order.
const EFFECTS: Effects = &[
    (&[Meta, Salu, Wait, SoftWait, LdsCopyFence, Mark, WaitForMarks, ReturnToEpilog, End], Effect::NONE),
    (&[Valu], alu(Class::Valu)),
    (&[Transcendental], alu(Class::Transcendental)),
    (&[Matrix], alu(Class::Matrix)),
    (&[OtherValu], alu(Class::OtherValu)),
    (&[InlineAssembly], Effect::raising(&[Class::OtherValu])),
    (&[GlobalLoad, GlobalAtomicReturn], vector_memory(&[Class::Load, FlatSources])),
    (&[GlobalStore, GlobalAtomic, ScratchStore], vector_memory(&[Class::Store, FlatSources])),
    (&[BufferLoad, BufferAtomicReturn], vector_memory(&[Class::Load, BufferSources])),
    (&[BufferStore, BufferAtomic], vector_memory(&[Class::Store, BufferSources])),
    (&[FlatLoad, FlatAtomicReturn], vector_memory(&[Class::Load, Class::Lds, FlatSources])),
    (&[FlatStore, FlatAtomic], vector_memory(&[Class::Store, Class::Lds, FlatSources])),
    (&[Invalidate], Effect::raising(&[Class::Load])),
    (&[WriteBack], Effect::raising(&[Class::Store])),
    (&[Lds, LaneShuffle], Effect::raising(&[Class::Lds, LdsSources])),
    (&[ScalarLoad, ScalarCache], Effect::raising(&[Class::Scalar, ScalarReplay]).draining(&[VectorReplay])),
    (&[ScalarQuery], Effect::raising(&[Class::Scalar])),
    (&[ScalarPrefetch, SleepForever], Effect::NONE.awaiting(REPLAYS)),
    (&[Message, ReleaseRegisters], Effect::raising(&[Class::Message])),
    (&[BarrierSignalFirst, BarrierLeave], Effect::raising(&[Class::BarrierScc])),
    (&[ModeAccess, BarrierSignal, BarrierWait], Effect::NONE),
    (&[Branch, BranchOnVccz, IndirectJump, Call, TailCall, Return], Effect::NONE.draining(REPLAYS)),
];

/// LLVM relies on these drains after version 22. CDNA5's manual does not mention them.
const DRAINING_CONTROL: Effects = &[
    (&[Message, ReleaseRegisters], Effect::raising(&[Class::Message]).draining(REPLAYS)),
    (&[BarrierSignalFirst], Effect::raising(&[Class::BarrierScc]).draining(REPLAYS)),
    (&[ModeAccess, BarrierSignal, BarrierWait], Effect::NONE.draining(REPLAYS)),
];

const RDNA4_EFFECTS: Effects = &[
    (&[Interpolation], alu(Class::Valu)),
    (&[Sample], Effect::raising(&[Class::Sample, BufferSources])),
    (&[Bvh], Effect::raising(&[Class::Bvh, BufferSources])),
    (&[ParameterLoad], Effect::raising(&[Class::ParameterLoad])),
    // The manual, 5.7, names "MRT's and Z" as one family.
    (&[ColorExport, DepthExport], Effect::raising(&[Class::ColorExport])),
    (&[PositionExport], Effect::raising(&[Class::PositionExport])),
    (&[PrimitiveExport], Effect::raising(&[Class::PrimitiveExport])),
    (&[DualSourceExport], Effect::raising(&[Class::DualSourceExport])),
];

const CDNA5_EFFECTS: Effects = &[
    (&[Prefetch], Effect::raising(&[PrefetchSources])),
    (&[AsyncLoad, ClusterAsyncLoad], Effect::raising(&[Class::AsyncLoad, FlatSources])),
    (&[AsyncStore], Effect::raising(&[Class::AsyncStore, FlatSources])),
    (&[Tensor], Effect::raising(&[Class::Tensor])),
];
