//! The wait view against the table that it is drawn from.

use gpu_isa::Isa;
use gpu_targets::Target;
use gpu_targets::waits::{Mode, Operation, Syntax, WaitRules};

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
