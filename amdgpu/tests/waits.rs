//! The wait view against the table that it is drawn from.

use gpu_amdgpu::{Function, waits};
use gpu_flow::Inst;
use gpu_isa::{Isa, Operand, op};
use gpu_targets::waits::{Mode, Operation, Syntax, WaitRules};
use gpu_targets::{GFX1100, GFX1201, Target};
use gpu_waitcnt::{Entry, Properties, WaitInserter};

#[test]
fn only_a_target_with_dynamic_vgprs_frees_them() {
    for (target, first) in [(&GFX1100, op::S_ENDPGM), (&GFX1201, op::S_ALLOC_VGPR)] {
        let mut function = Function::default();
        function.start_block();
        function.push(Isa::of(target).unwrap().describe(op::S_ENDPGM).unwrap(), &[Operand::immediate(0)]);
        let properties = Properties { entry: Entry::Kernel, dynamic_vgprs: true, ..Properties::default() };
        let facts = waits::Facts::read(&function, target, properties).unwrap();
        let edits = WaitInserter::new(target).run(&facts.view(&function)).unwrap();
        waits::apply(&mut function, &edits);
        assert_eq!(function.description(Inst::from_u32(0)).opcode(), first);
    }
}

#[test]
fn every_instruction_with_an_encoding_has_an_effect_on_its_targets_counters() {
    let mut lacking = Vec::new();
    for target in Target::amd_representatives() {
        let model = target.dependencies.counters().unwrap();
        let rules = WaitRules::new(model, Mode::default());
        for description in Isa::of(target).unwrap().descriptions().filter(|each| each.mnemonic().is_some()) {
            let is_modelled = match description.operation() {
                Operation::Wait => model.wait_opcode(description.name(), Syntax::Mir).is_some(),
                Operation::Unknown => true,
                operation => rules.effect(operation).is_some(),
            };
            lacking.extend((!is_modelled).then(|| (target.name, description.operation(), description.mnemonic())));
        }
    }
    lacking.dedup_by_key(|each| (each.0, each.1));
    assert_eq!(lacking, []);
}

#[test]
fn classifying_by_name_finds_the_same_memory_instructions_as_the_table() {
    let is_alu = |operation| matches!(operation, Operation::Valu | Operation::Matrix | Operation::Interpolation);
    let mut differing = Vec::new();
    for isa in Target::amd_representatives().filter_map(Isa::of) {
        for description in isa.descriptions().filter(|each| each.mnemonic().is_some()) {
            let by_name = Operation::of(description.name(), Syntax::Mir);
            let agrees = by_name == description.operation() || is_alu(by_name) && is_alu(description.operation());
            if by_name != Operation::Unknown && !agrees {
                differing.push((description.name(), by_name, description.operation()));
            }
        }
    }
    differing.sort();
    differing.dedup_by_key(|each| (each.0.get(..12), each.1, each.2));
    assert_eq!(differing, []);
}
