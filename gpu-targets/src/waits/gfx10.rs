//! The counters of RDNA2, RDNA3 and RDNA3.5, on which stores have a counter of their own.

use super::Operation::*;
use super::gfx12::ALU;
use super::{
    Assumption, Class, ClassInfo, Counter, CounterInfo, EarlyRelease, Effect, Effects, Guarded, WaitField, WaitModel,
    WaitOpcode,
};

/// gfx1030 to gfx1036.
pub static GFX1030_WAITS: WaitModel = WaitModel {
    counters: COUNTERS,
    classes: CLASSES,
    effects: &[EFFECTS, RDNA2_EFFECTS],
    assumed_effects: &[
        (Assumption::ExportOrder, DEPTH_WITH_COLOR),
        (Assumption::FlatOrder, ORDERED_FLAT),
        (Assumption::LdsOrder, Effect::LDS_IN_ORDER),
        (Assumption::LoadOrder, LOADS_IN_ORDER),
    ],
    implications: &[],
    opcodes: &[
        waitcnt(0xBF8C, &[field(Counter::Vm, 0xC00F), field(Counter::Exp, 0x0070), field(Counter::Lgkm, 0x3F00)]),
        WaitOpcode { encoding: 0xBBFD, ..VSCNT },
        WaitOpcode { encoding: 0xBC7D, ..VMCNT },
        WaitOpcode { encoding: 0xBCFD, ..EXPCNT },
        WaitOpcode { encoding: 0xBD7D, ..LGKMCNT },
        WaitOpcode { encoding: 0xBFA3, ..DEPCTR },
        WaitOpcode::numeric("s_wait_idle", "S_WAIT_IDLE", 0xBFA2, &[]),
    ],
    partial_write_leaves_vccz_stale: false,
    ordered_matrix_vgprs: None,
    early_release: None,
    replay_mode_register: None,
    scheduling_mode_register: None,
};

/// gfx1100 and gfx1101, which have the large register file, in wave32.
pub static GFX1100_WAITS: WaitModel = gfx11(RDNA3, 96);
/// The same in wave64.
pub static GFX1100_WAVE64_WAITS: WaitModel = gfx11(RDNA3, 48);
/// gfx1102 and gfx1103, which have the small register file, in wave32.
pub static GFX1102_WAITS: WaitModel = gfx11(RDNA3, 64);
/// The same in wave64.
pub static GFX1102_WAVE64_WAITS: WaitModel = gfx11(RDNA3, 32);
/// gfx1150, gfx1152 and gfx1153, which have the small register file and fast point samples, in wave32.
pub static GFX1150_WAITS: WaitModel = gfx11(RDNA35, 64);
/// The same in wave64.
pub static GFX1150_WAVE64_WAITS: WaitModel = gfx11(RDNA35, 32);
/// gfx1151, which has the large register file and fast point samples, in wave32.
pub static GFX1151_WAITS: WaitModel = gfx11(RDNA35, 96);
/// The same in wave64.
pub static GFX1151_WAVE64_WAITS: WaitModel = gfx11(RDNA35, 48);

/// A kernel with no more than `above_vgprs` VGPRs reaches full occupancy.
const fn gfx11(assumed_effects: &'static [(Assumption, Effects)], above_vgprs: u16) -> WaitModel {
    WaitModel {
        effects: &[EFFECTS, ORDERED_FLAT, GFX11_EFFECTS],
        assumed_effects,
        opcodes: GFX11_OPCODES,
        early_release: Some(EarlyRelease { above_vgprs, needs_nop: true }),
        ..GFX1030_WAITS
    }
}

/// Neither RDNA2's manual (4.4) nor RDNA3's (5.6) says what a full counter does.
const COUNTERS: &[CounterInfo] = &[
    CounterInfo::new(Counter::Vm, 63).without_promise_to_stall(),
    CounterInfo::new(Counter::Vs, 63).without_promise_to_stall().surviving_calls(),
    CounterInfo::new(Counter::Exp, 7).without_promise_to_stall(),
    CounterInfo::new(Counter::Lgkm, 63).without_promise_to_stall(),
];

const fn field(counter: Counter, bits: u16) -> WaitField {
    WaitField { counter, bits }
}

const fn waitcnt(encoding: u16, fields: &'static [WaitField]) -> WaitOpcode {
    WaitOpcode { field_prefix: Some(""), ..WaitOpcode::numeric("s_waitcnt", "S_WAITCNT", encoding, fields) }
}

const VSCNT: WaitOpcode = WaitOpcode::numeric("s_waitcnt_vscnt", "S_WAITCNT_VSCNT", 0xBC7C, &[field(Counter::Vs, 63)]);
const VMCNT: WaitOpcode = WaitOpcode::numeric("s_waitcnt_vmcnt", "S_WAITCNT_VMCNT", 0xBCFC, &[field(Counter::Vm, 63)]);
const EXPCNT: WaitOpcode =
    WaitOpcode::numeric("s_waitcnt_expcnt", "S_WAITCNT_EXPCNT", 0xBD7C, &[field(Counter::Exp, 7)]);
const LGKMCNT: WaitOpcode =
    WaitOpcode::numeric("s_waitcnt_lgkmcnt", "S_WAITCNT_LGKMCNT", 0xBDFC, &[field(Counter::Lgkm, 63)]);
/// There is no expert mode here, so nothing that this waits for is followed.
const DEPCTR: WaitOpcode = WaitOpcode { mnemonic: "s_waitcnt_depctr", fields: &[], ..ALU };

const GFX11_OPCODES: &[WaitOpcode] = &[
    waitcnt(0xBF89, &[field(Counter::Vm, 0xFC00), field(Counter::Exp, 0x0007), field(Counter::Lgkm, 0x03F0)]),
    VSCNT,
    VMCNT,
    EXPCNT,
    LGKMCNT,
    DEPCTR,
    WaitOpcode::numeric("s_wait_idle", "S_WAIT_IDLE", 0xBF8A, &[]),
];

const EXPORTS: &[Class] =
    &[Class::ColorExport, Class::DepthExport, Class::PositionExport, Class::PrimitiveExport, Class::DualSourceExport];

/// RDNA3's manual, 12.2.1.2, demands a wait for 0 while exports and parameter loads overlap.
const fn exporting(class: Class) -> ClassInfo {
    ClassInfo::new(class, Counter::Exp).guarding(Guarded::Nothing, Guarded::All).disturbed_by(&[Class::ParameterLoad])
}

/// The groups of RDNA2's manual, 4.4, and RDNA3's, 5.6. Each completes in order, whatever shares its counter.
const CLASSES: &[ClassInfo] = &[
    ClassInfo::new(Class::Load, Counter::Vm).disturbed_by(&[Class::FlatMemory]),
    ClassInfo::new(Class::Sample, Counter::Vm),
    ClassInfo::new(Class::FlatMemory, Counter::Vm).unordered(),
    ClassInfo::new(Class::Store, Counter::Vs).guarding(Guarded::Nothing, Guarded::Nothing),
    ClassInfo::new(Class::Lds, Counter::Lgkm).disturbed_by(&[Class::FlatLds]),
    ClassInfo::new(Class::FlatLds, Counter::Lgkm).unordered(),
    ClassInfo::new(Class::Gds, Counter::Lgkm).disturbed_by(&[Class::FlatLds]),
    ClassInfo::new(Class::Scalar, Counter::Lgkm).unordered(),
    ClassInfo::new(Class::Message, Counter::Lgkm).unordered(),
    exporting(Class::GdsSources),
    exporting(Class::ColorExport),
    // RDNA3's manual lists MRT and Z as two types. RDNA2's names "color/null" as one, and leaves depth out.
    exporting(Class::DepthExport),
    exporting(Class::PositionExport),
    exporting(Class::PrimitiveExport),
    exporting(Class::ParameterExport),
    exporting(Class::DualSourceExport),
    ClassInfo::new(Class::ParameterLoad, Counter::Exp).disturbed_by(EXPORTS),
];

const LOAD: Effect = Effect::raising(&[Class::Load]);
const MESSAGE: Effect = Effect::raising(&[Class::Message]);

const EFFECTS: Effects = &[
    (&[Meta, Salu, Valu, Transcendental, Matrix, OtherValu, InlineAssembly, ModeAccess, SleepForever], Effect::NONE),
    (&[Wait, SoftWait, LdsCopyFence, Mark, WaitForMarks], Effect::NONE),
    (&[Branch, BranchOnVccz, IndirectJump, Call, TailCall, Return, ReturnToEpilog, End], Effect::NONE),
    // These lower the counter in order, but their data may reach the VGPRs in any order (RDNA2 4.4, RDNA3 5.6).
    // Ray intersections use the return queue of loads (RDNA3 10.9.1).
    (&[GlobalLoad, GlobalAtomicReturn, BufferLoad, BufferAtomicReturn, Bvh], LOAD),
    (&[GlobalStore, GlobalAtomic, ScratchStore, BufferStore, BufferAtomic], Effect::raising(&[Class::Store])),
    (&[InvalidateAfterLoads], Effect::NONE.awaiting(&[Class::Load, Class::Sample, Class::FlatMemory])),
    (&[Lds, LaneShuffle], Effect::raising(&[Class::Lds])),
    (&[Gds], Effect::raising(&[Class::Gds, Class::GdsSources])),
    // It is waited for at once, so it has read its sources before the next instruction.
    (&[WaveSync], Effect::raising(&[Class::Gds]).awaiting(&[Class::Gds])),
    (&[ScalarLoad, ScalarCache, ScalarQuery], Effect::raising(&[Class::Scalar])),
    (&[Message, ReleaseRegisters], MESSAGE),
    (&[ColorExport], Effect::raising(&[Class::ColorExport])),
    (&[DepthExport], Effect::raising(&[Class::DepthExport])),
    (&[PositionExport], Effect::raising(&[Class::PositionExport])),
    (&[PrimitiveExport], Effect::raising(&[Class::PrimitiveExport])),
];

const RDNA2_EFFECTS: Effects = &[
    // The manual, 9.2.2, allows only a wait for 0 after a FLAT instruction.
    (&[FlatLoad, FlatAtomicReturn], Effect::raising(&[Class::FlatMemory, Class::FlatLds])),
    (&[FlatStore, FlatAtomic], Effect::raising(&[Class::Store, Class::FlatLds])),
    // By section 4.4, vmcnt falls for a read of any format only when all the reads before it are complete.
    (&[Sample, LdsCopy, AsyncLdsCopy], LOAD),
    (&[ParameterExport], Effect::raising(&[Class::ParameterExport])),
    // The number that frees VGPRs on later targets ends a geometry shader here, whose loads must be complete.
    (&[ReleaseRegisters], MESSAGE.awaiting(&[Class::Load, Class::FlatMemory])),
];

/// RDNA3's manual, 11.1.1: each half of a FLAT instruction stays in order with the others on its counter.
const ORDERED_FLAT: Effects = &[
    (&[FlatLoad, FlatAtomicReturn], Effect::raising(&[Class::Load, Class::Lds])),
    (&[FlatStore, FlatAtomic], Effect::raising(&[Class::Store, Class::Lds])),
];

const GFX11_EFFECTS: Effects = &[
    // In RDNA3's manual, 5.6, samples are a group of their own.
    (&[Sample], Effect::raising(&[Class::Sample])),
    (&[Interpolation], Effect::NONE),
    (&[ParameterLoad], Effect::raising(&[Class::ParameterLoad])),
    (&[DualSourceExport], Effect::raising(&[Class::DualSourceExport])),
];

/// LLVM sets `MEM_ORDERED`, which puts samples in order with loads. It also lets a load overwrite the result of one
/// that takes the same path through the texture unit.
const LOADS_IN_ORDER: Effects = &[
    (&[GlobalLoad, GlobalAtomicReturn, BufferLoad, BufferAtomicReturn], LOAD.writing_in_order(Class::Load)),
    (&[Sample], LOAD.writing_in_order(Class::Sample)),
    (&[Bvh], LOAD.writing_in_order(Class::Bvh)),
];

const DEPTH_WITH_COLOR: Effects = &[(&[DepthExport], Effect::raising(&[Class::ColorExport]))];

const RDNA3: &[(Assumption, Effects)] = &[
    (Assumption::ExportOrder, DEPTH_WITH_COLOR),
    (Assumption::LdsOrder, Effect::LDS_IN_ORDER),
    (Assumption::LoadOrder, LOADS_IN_ORDER),
];

const RDNA35: &[(Assumption, Effects)] = &[
    (Assumption::ExportOrder, DEPTH_WITH_COLOR),
    (Assumption::LdsOrder, Effect::LDS_IN_ORDER),
    (Assumption::LoadOrder, LOADS_IN_ORDER),
    // A point sample may take the path of a plain load, and so overtake an earlier sample.
    (Assumption::LoadOrder, &[(&[Sample], LOAD)]),
];
