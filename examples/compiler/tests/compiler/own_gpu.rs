//! A GPU that the library does not ship, described through its public types.

use example_compiler::kernel;
use example_compiler::lowering::lower_copies;
use gpu_passes::regalloc::Files;
use gpu_passes::regalloc::text::Program;
use gpu_passes::targets::waits::Operation::*;
use gpu_passes::targets::waits::{
    Class, ClassInfo, Counter, CounterInfo, Dependencies, Effect, GFX950_WAITS, WaitField, WaitModel, WaitOpcode,
};
use gpu_passes::targets::{
    FileId, GFX950, Lanes, Launch, RegisterFile, RegisterGroup, Registers, SpillHome, Step, Target, Vendor, Widths,
};
use gpu_passes::{Pipeline, RegAlloc, WaitCnt};

use crate::{compiled, count};

const fn wait_opcode(mnemonic: &'static str, encoding: u16, fields: &'static [WaitField]) -> WaitOpcode {
    WaitOpcode { mnemonic, mir_name: mnemonic, encoding, fields, other_bits: 0, field_prefix: None }
}

/// Two small counters, each with a wait instruction of its own.
static WAITS: WaitModel = WaitModel {
    counters: &[CounterInfo::new(Counter::Vm, 3), CounterInfo::new(Counter::Lgkm, 3)],
    classes: &[ClassInfo::new(Class::Load, Counter::Vm), ClassInfo::new(Class::Scalar, Counter::Lgkm).unordered()],
    effects: &[&[
        (&[Meta, Salu, Valu, OtherValu, Wait, Branch, End], Effect::NONE),
        (&[GlobalLoad, GlobalStore, ScratchStore], Effect::raising(&[Class::Load])),
        (&[ScalarLoad], Effect::raising(&[Class::Scalar])),
    ]],
    opcodes: &[
        wait_opcode("await_vector", 1, &[WaitField { counter: Counter::Vm, bits: 0b11 }]),
        wait_opcode("await_scalar", 2, &[WaitField { counter: Counter::Lgkm, bits: 0b11 }]),
    ],
    partial_write_leaves_vccz_stale: false,
    ..GFX950_WAITS
};

const fn file(name: &'static str, prefix: &'static str, count: u16) -> RegisterFile {
    RegisterFile { name, prefix, count, banks: [0; 4] }
}

const ONE: Widths = Widths { lengths: &[1], align: 1 };

const SCALAR: RegisterGroup = RegisterGroup {
    name: "scalar",
    main: FileId::SGPR,
    extra: Some(FileId::VCC),
    extra_charged_from: None,
    register_bytes: 4,
    piece_bytes: 4,
    lanes: Lanes::Uniform,
    steps: &[Step { registers: 20, waves: 5 }],
    spill_home: SpillHome::Hosted { file: FileId::VGPR, positions: 16 },
    moves: ONE,
    transfers: ONE,
    swaps: false,
    window: None,
};

const VECTOR: RegisterGroup = RegisterGroup {
    name: "vector",
    main: FileId::VGPR,
    extra: None,
    lanes: Lanes::Private,
    steps: &[Step { registers: 24, waves: 5 }, Step { registers: 40, waves: 3 }],
    spill_home: SpillHome::Scratch,
    transfers: Widths { lengths: &[1, 2], align: 2 },
    ..SCALAR
};

/// Sixteen lanes, 20 scalar and 40 vector registers, and spills of two registers at most.
static POCKET: Target = Target {
    name: "pocket",
    vendor: Vendor::Amd,
    wave_size: 16,
    simd_sizes: &[16],
    dependencies: Dependencies::Counters(&WAITS),
    registers: Registers {
        files: &[file("SGPR", "s", 20), file("VCC", "vcc", 2), file("VGPR", "v", 40)],
        groups: &[SCALAR, VECTOR],
        scratch_bytes: 4096,
    },
    workgroups: None,
};

#[test]
fn occupancy_follows_the_callers_steps() {
    assert_eq!([2, 4].map(|rows| compiled(rows, &POCKET).1.allocation.unwrap().waves), [5, 3]);
}

#[test]
fn allocation_keeps_to_the_callers_files_and_widths() {
    let (kernel, _) = compiled(40, &POCKET);
    for regs in kernel.ops.iter().flat_map(|op| &op.args).filter_map(|arg| arg.regs()) {
        assert!(regs.first + u16::from(regs.len) <= POCKET.registers.file(regs.file).count, "{regs:?}");
    }
    assert!(count(&kernel, "scratch_store_dwordx2") > 0 && count(&kernel, "v_writelane") > 0);
    assert_eq!(["scratch_store_dwordx3", "scratch_store_dwordx4"].map(|name| count(&kernel, name)), [0; 2]);
}

#[test]
fn waits_use_the_callers_instructions_and_counters() {
    let (kernel, _) = compiled(3, &POCKET);
    let waits = ["await_vector 0x2", "await_vector 0x1", "await_vector 0x0", "await_scalar 0x0", "s_waitcnt"];
    assert_eq!(waits.map(|wait| count(&kernel, wait)), [1, 1, 1, 2, 0]);
}

#[test]
fn function_on_the_callers_gpu_reads_back_from_text() {
    let text = Program::capture(&kernel::polynomials(2), &Files::new(&POCKET, &Launch::default())).to_string();
    assert!(text.starts_with("target pocket"), "{text}");
    assert_eq!(Program::parse_for(&text, &POCKET).unwrap().to_string(), text);
}

#[test]
fn reused_pipeline_tells_apart_two_targets_of_one_name() {
    let variant = Target { dependencies: POCKET.dependencies, ..GFX950 };
    let mut pipeline = Pipeline::new().then(RegAlloc::default()).then(lower_copies).then(WaitCnt::default());
    for (target, wait) in [(&GFX950, "s_waitcnt"), (&variant, "await_")] {
        let mut kernel = kernel::polynomials(2);
        pipeline.run(&mut kernel, target, Launch::default()).unwrap();
        assert!(count(&kernel, wait) > 0, "no {wait}");
    }
}
