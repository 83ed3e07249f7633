//! Both passes run on an IR that implements nothing but the trait for AMD code.

use gpu_isa::{Isa, Opcode, Operand, OperandFlags, OperandKind, op};
use gpu_passes::amdgpu::{Code, Function};
use gpu_passes::flow::{ControlFlow, EntityRef, Inst};
use gpu_passes::regalloc::function::ValueInfo;
use gpu_passes::regalloc::{Error, Files};
use gpu_passes::targets::{FileId, GFX950, Launch};
use gpu_passes::{AmdCode, Pipeline, RegAlloc, Schedule, WaitCnt};

/// Loads `count` values of `shape` from LDS, and then stores them.
fn loads_then_stores(count: usize, [load, store]: [Opcode; 2], shape: ValueInfo) -> AmdCode<Function> {
    let (describe, zero) = (|opcode| Isa::of(&GFX950).unwrap().describe(opcode).unwrap(), Operand::immediate(0));
    let mut function = Function::default();
    function.start_block();
    let mut value = |info| Operand::new(OperandKind::Virtual(function.add_virtual_register(info), None));
    let address = value(ValueInfo::new(FileId::VGPR, 1, 1));
    let values: Vec<_> = (0..count).map(|_| value(shape)).collect();
    function.push(describe(op::V_NOT_B32_e32), &[address.with(OperandFlags::DEF), zero]);
    for value in &values {
        function.push(describe(load), &[value.with(OperandFlags::DEF), address, zero, zero]);
    }
    for &value in &values {
        function.push(describe(store), &[address, value, zero, zero]);
    }
    function.push(describe(op::S_ENDPGM), &[zero]);
    AmdCode::new(function)
}

fn words(count: usize) -> AmdCode<Function> {
    loads_then_stores(count, [op::DS_READ_B32_gfx9, op::DS_WRITE_B32_gfx9], ValueInfo::new(FileId::VGPR, 1, 1))
}

fn count(function: &Function, opcode: Opcode) -> usize {
    (0..function.num_insts()).filter(|&index| function.opcode(Inst::new(index)) == Some(opcode)).count()
}

#[test]
fn code_gets_its_registers_and_then_its_waits() {
    let mut ir = words(3);
    let mut pipeline = Pipeline::new().then(RegAlloc::default()).then(WaitCnt::default());
    let report = pipeline.run(&mut ir, &GFX950, Launch::default()).unwrap();
    assert_eq!(report.allocation.unwrap().used[FileId::VGPR.index()], 4);
    let mut operands = (0..ir.code.num_insts()).flat_map(|index| ir.code.operands(Inst::new(index)));
    assert!(operands.all(|operand| !matches!(operand.kind, OperandKind::Virtual(..))));
    assert_eq!(count(&ir.code, op::S_WAITCNT), 3);
}

#[test]
fn spills_become_pseudos_and_the_allocation_is_kept_for_the_frame() {
    let mut ir = words(6);
    let few = RegAlloc::default().with_files(|files: &mut Files| files.budget[2..].copy_from_slice(&[4, 0]));
    Pipeline::new().then(few).run(&mut ir, &GFX950, Launch::default()).unwrap();
    assert_eq!(ir.allocation.unwrap().scratch_slots, 3);
    assert_eq!([op::SI_SPILL_V32_SAVE, op::SI_SPILL_V32_RESTORE].map(|opcode| count(&ir.code, opcode)), [3, 3]);
}

#[test]
fn pair_that_may_be_odd_is_refused_with_its_instruction() {
    let mut ir =
        loads_then_stores(1, [op::DS_READ_B64_gfx9, op::DS_WRITE_B64_gfx9], ValueInfo::new(FileId::VGPR, 2, 1));
    let error = Pipeline::new().then(RegAlloc::default()).run(&mut ir, &GFX950, Launch::default()).unwrap_err();
    assert_eq!(error.cause.downcast_ref::<Error>().and_then(Error::inst), Some(Inst::new(1)), "{error}");
}

#[test]
fn waits_before_allocation_are_refused() {
    let error = Pipeline::new().then(WaitCnt::default()).run(&mut words(1), &GFX950, Launch::default()).unwrap_err();
    assert!(error.to_string().contains("virtual register"), "{error}");
}

#[test]
fn scheduling_first_reaches_an_occupancy_that_the_given_order_does_not() {
    let waves = |mut pipeline: Pipeline<AmdCode<Function>>| {
        let describe = |opcode| Isa::of(&GFX950).unwrap().describe(opcode).unwrap();
        let (mut function, zero) = (Function::default(), Operand::immediate(0));
        function.start_block();
        let mut value = || function.add_virtual_register(ValueInfo::new(FileId::VGPR, 1, 1));
        let values: Vec<_> = (0..100).map(|_| Operand::new(OperandKind::Virtual(value(), None))).collect();
        for (number, value) in (0..).zip(&values) {
            function.push(describe(op::V_NOT_B32_e32), &[value.with(OperandFlags::DEF), Operand::immediate(number)]);
        }
        values
            .iter()
            .for_each(|&value| _ = function.push(describe(op::DS_WRITE_B32_gfx9), &[value, value, zero, zero]));
        function.push(describe(op::S_ENDPGM), &[zero]);
        pipeline.run(&mut AmdCode::new(function), &GFX950, Launch::default()).unwrap().allocation.unwrap().waves
    };
    assert_eq!(waves(Pipeline::new().then(RegAlloc::default())), 4);
    assert_eq!(waves(Pipeline::new().then(Schedule::for_waves(8)).then(RegAlloc::default())), 8);
}
