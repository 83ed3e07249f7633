//! The wait view against the table that it is drawn from.

use gpu_amdgpu::{Function, waits};
use gpu_flow::Inst;
use gpu_isa::{Bank, Description, Flags, Isa, Operand, PhysReg, op};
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
fn classifying_by_name_gives_the_wait_class_of_the_table() {
    let mut differing = std::collections::BTreeSet::new();
    for isa in Target::amd_representatives().filter_map(Isa::of) {
        for description in isa.descriptions() {
            let (name, operation) = (description.name(), description.operation());
            if Operation::of(name, Syntax::Mir) != operation {
                differing.insert((Operation::of(name, Syntax::Mir), operation, name));
            }
        }
        // Where opcodes share a mnemonic, operands tell them apart, and the name must give the class of one.
        for mnemonic in isa.descriptions().filter_map(|description| description.mnemonic()) {
            let by_name = Operation::of(mnemonic, Syntax::Assembly);
            let agrees = |it: Description| {
                let is_indexed = by_name == Operation::Indexed && it.has(Flags::INDEXED);
                by_name == it.operation() || by_name.returning() == it.operation() || is_indexed
            };
            if !isa.find_mnemonic(mnemonic).any(agrees) {
                differing.insert((by_name, isa.find_mnemonic(mnemonic).next().unwrap().operation(), mnemonic));
            }
        }
    }
    assert!(differing.is_empty(), "{differing:?}");
}

#[test]
fn a_vector_instruction_waits_for_a_load_into_exec() {
    let describe = |opcode| Isa::of(&GFX1100).unwrap().describe(opcode).unwrap();
    let mut reader = waits::Reader::default();
    for (loaded, expected) in [(Bank::Sgpr, 0), (Bank::Exec, 1), (Bank::Sgpr, 0)] {
        let (zero, base) = (Operand::immediate(0), Operand::read(PhysReg::new(Bank::Sgpr, 2, 2)));
        let mut function = Function::default();
        function.start_block();
        function.push(describe(op::S_LOAD_DWORD_IMM), &[Operand::write(PhysReg::new(loaded, 0, 1)), base, zero, zero]);
        function.push(describe(op::V_MOV_B32_e32), &[Operand::write(PhysReg::new(Bank::Vgpr, 0, 1)), zero]);
        let facts = reader.read(&function, &GFX1100, Properties::default()).unwrap();
        assert_eq!(WaitInserter::new(&GFX1100).run(&facts.view(&function)).unwrap().edits().len(), expected);
        reader.recycle(facts);
    }
}
