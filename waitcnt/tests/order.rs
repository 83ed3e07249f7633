//! The orders that AMD's manuals promise, and the ones that only LLVM relies on.

use gpu_targets::waits::Operation::{self, *};
use gpu_targets::waits::{Assumption, Assumptions, Counter};
use gpu_targets::{GFX90A, GFX942, GFX950, GFX1030, GFX1100, GFX1151, GFX1201, Target};
use gpu_waitcnt::text::{Instruction, Program};
use gpu_waitcnt::{ApplyWaits, Change, Checker, NewInst, Options, Properties, Registers, WaitInserter};

const BEFORE_RDNA4: [&Target; 3] = [&GFX1030, &GFX1100, &GFX1151];

fn writes(operation: Operation, vgpr: u32) -> Instruction {
    Instruction::new(operation).writing(Registers::vgprs(vgpr, 1).unwrap())
}

fn reads(operation: Operation, vgpr: u32) -> Instruction {
    Instruction::new(operation).reading(Registers::vgprs(vgpr, 1).unwrap())
}

/// The waits that `instructions` get. `check` must accept them, whichever of LLVM's assumptions they rely on.
fn waits(target: &Target, assumed: &[Assumption], instructions: &[Instruction]) -> Vec<String> {
    let input = Program::default().block(instructions.iter().cloned(), &[]);
    let assumptions = Assumptions::default().with(assumed.iter().copied());
    let waits = WaitInserter::new(target).with_options(Options { assumptions, ..Options::default() }).run(&input);
    let (waits, mut output) = (waits.unwrap(), input.clone());
    output.apply_waits(&waits);
    assert_eq!(Checker::new(target).assuming(assumptions).check_against(&input, &output).unwrap(), []);
    assert_eq!(Checker::new(target).check(&output).unwrap(), []);
    let wait = |change| if let Change::Insert(NewInst::Wait(new)) = change { Some(new.wait.to_string()) } else { None };
    waits.edits().iter().filter_map(|edit| wait(edit.change)).collect()
}

#[test]
fn on_rdna_a_load_waits_before_it_overwrites_a_pending_load() {
    for target in BEFORE_RDNA4 {
        for operation in [GlobalLoad, GlobalAtomicReturn, BufferLoad, BufferAtomicReturn, Sample, Bvh] {
            let code = [writes(operation, 1), writes(operation, 2), writes(operation, 1)];
            assert_eq!(waits(target, &[], &code), ["vmcnt(1)"], "{operation:?} on {}", target.name);
            let unwaited = Program::default().block(code.clone(), &[]);
            assert_eq!(Checker::new(target).strict().check(&unwaited).unwrap().len(), 1);

            let may_overtake = operation == Sample && target.name == "gfx1151";
            assert_eq!(waits(target, &[Assumption::LoadOrder], &code).len(), usize::from(may_overtake));
        }
    }
    let code = [writes(GlobalLoad, 1), writes(GlobalLoad, 1)];
    assert_eq!(waits(&GFX1201, &[Assumption::LoadOrder], &code), ["loadcnt(0)"]);
}

#[test]
fn on_cdna_a_load_overwrites_a_pending_load_with_no_wait() {
    for target in [&GFX90A, &GFX942, &GFX950] {
        assert_eq!(waits(target, &[], &[writes(GlobalLoad, 1), writes(BufferLoad, 1)]), [""; 0]);
    }
}

#[test]
fn on_rdna3_samples_and_loads_do_not_age_each_other() {
    for (first, second) in [(Sample, GlobalLoad), (GlobalLoad, Sample)] {
        let code = [writes(first, 1), writes(second, 2), writes(first, 3), reads(Valu, 1)];
        assert_eq!(waits(&GFX1030, &[], &code), ["vmcnt(2)"]);
        for target in [&GFX1100, &GFX1151] {
            assert_eq!(waits(target, &[], &code), ["vmcnt(1)"]);
            assert_eq!(waits(target, &[Assumption::LoadOrder], &code), ["vmcnt(2)"]);
        }
    }
}

#[test]
fn without_mem_ordered_not_even_finished_code_may_assume_that_a_sample_returns_before_a_later_load() {
    let wait = Instruction { wait: gpu_targets::waits::Wait::on(Counter::Vm, 1), ..Instruction::new(Wait) };
    let mut program = Program::default().block([writes(Sample, 1), writes(GlobalLoad, 2), wait, reads(Valu, 1)], &[]);
    for (target, samples_keep_no_order) in BEFORE_RDNA4.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        program.properties = Properties { finished: true, samples_keep_no_order, ..Properties::default() };
        assert_eq!(Checker::new(target).check(&program).unwrap().len(), usize::from(samples_keep_no_order));
    }
}

#[test]
fn depth_and_colour_exports_are_one_family_only_on_rdna4() {
    let code = [reads(Operation::export(8), 1), reads(Operation::export(0), 2), writes(Valu, 1)];
    for target in BEFORE_RDNA4 {
        assert_eq!(waits(target, &[], &code), ["expcnt(0)"]);
        assert_eq!(waits(target, &[Assumption::ExportOrder], &code), ["expcnt(1)"]);
    }
    assert_eq!(waits(&GFX1201, &[], &code), ["expcnt(1)"]);
}

#[test]
fn on_rdna3_an_export_among_parameter_loads_forces_a_wait_for_zero() {
    let loads = [writes(ParameterLoad, 1), writes(ParameterLoad, 2), reads(ColorExport, 3), reads(Valu, 1)];
    let exports = [reads(ColorExport, 1), reads(ColorExport, 2), writes(ParameterLoad, 3), writes(Valu, 1)];
    for code in [loads, exports] {
        assert_eq!(waits(&GFX1100, &[], &code), ["expcnt(0)"]);
        assert_eq!(waits(&GFX1201, &[], &code), ["expcnt(1)"]);
    }
}
