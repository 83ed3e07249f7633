//! Random kernels compute what they mean, and the verifier accepts their bytes but no others.

use std::collections::BTreeSet;
use std::sync::mpsc;

use gpu_amdgpu::backend::{Backend, Compiled};
use gpu_amdgpu::testing::Case;
use gpu_amdgpu::verify::{Claim, Fault, verify};
use gpu_isa::{Bank, Flags, Half, Isa, Operand, Role, op};
use gpu_targets::Target;

/// `SEEDS=5000` tries more.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(usual, |count| count.parse().expect("SEEDS is a number"))
}

/// What the random kernels of each target must exercise between them.
fn wanted(target: &Target) -> BTreeSet<&'static str> {
    let isa = Isa::of(target).unwrap();
    let has = |flags| isa.descriptions().any(|description| description.has(flags));
    let features = [
        ("a spill of an SGPR", true),
        ("a spill of a VGPR", true),
        ("a modifier", true),
        ("a packed instruction", true),
        ("a spill of an AGPR", has(Flags::MAI)),
        ("a product in AGPRs", has(Flags::MAI)),
        ("a product", has(Flags::MATRIX)),
        ("a pair", has(Flags::VOPD)),
        ("a high half", isa.describe(op::V_MOV_B16_t16_e64).is_some()),
    ];
    features.into_iter().filter(|feature| feature.1).map(|feature| feature.0).collect()
}

fn exercised(code: &Compiled, mut note: impl FnMut(&'static str)) {
    let mut rest = &code.bytes[..];
    while let Ok((inst, length)) = code.isa.decode(rest) {
        rest = &rest[length..];
        let (has, first) = (|flags| inst.description.has(flags), inst.operands.first().and_then(Operand::as_physical));
        let is_spill =
            has(Flags::SCRATCH | Flags::MUBUF) && has(Flags::MAY_STORE) && inst.operand(Role::Vaddr).is_none();
        let bank = first.map(|register| register.bank);
        let features = [
            ("a spill of an SGPR", inst.description.opcode() == op::V_WRITELANE_B32 && code.usage.sgpr_spills > 0),
            ("a spill of a VGPR", is_spill && bank == Some(Bank::Vgpr) && code.usage.vgpr_spills > 0),
            ("a spill of an AGPR", is_spill && bank == Some(Bank::Agpr) && code.kernel.is_some()),
            ("a modifier", inst.number(Role::Src0Modifiers).is_some_and(|bits| bits & 3 != 0)),
            ("a packed instruction", has(Flags::PACKED) && !has(Flags::MATRIX)),
            ("a product in AGPRs", has(Flags::MATRIX) && bank == Some(Bank::Agpr)),
            ("a product", has(Flags::MATRIX)),
            ("a pair", has(Flags::VOPD)),
            ("a high half", first.is_some_and(|register| register.half == Some(Half::High))),
        ];
        features.into_iter().filter(|feature| feature.1).for_each(|feature| note(feature.0));
    }
}

#[test]
fn random_kernels_compute_what_they_mean_and_spill_every_file_on_every_target() {
    let mut failures = Vec::new();
    for (target, index) in Target::amd_representatives().zip(0..) {
        let (mut backend, mut missing, least) = (Backend::default(), wanted(target), seeds(4).end);
        let name = format!("{} wave{}", target.name, target.wave_size);
        for count in 0..least.max(200) {
            if count >= least && missing.is_empty() {
                break;
            }
            let seed = index << 32 | count;
            match Case::new(target, seed).check(&mut backend) {
                Ok(functions) => {
                    functions.iter().for_each(|code| exercised(code, |feature| _ = missing.remove(feature)))
                }
                Err(error) => failures.push(format!("{name} seed {seed}: {error}")),
            }
        }
        failures.extend(missing.iter().map(|feature| format!("{name}: no kernel has {feature}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// A bit that the verifier lets pass must change nothing that the interpreter can see, such as a delay.
#[test]
fn a_flipped_bit_is_rejected_unless_it_changes_nothing() {
    let (mut rejected, mut accepted) = (0, 0);
    for (target, index) in Target::amd_representatives().zip(0..) {
        for seed in seeds(2).map(|seed| index << 32 | seed) {
            let (sender, receiver) = mpsc::channel();
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut backend = Backend::default().after_verifying(move |claim| {
                let mutant = |_| {
                    let mut bytes = claim.bytes.to_vec();
                    bytes[rng.usize(..claim.bytes.len())] ^= 1 << rng.u8(..8);
                    let verdict = verify(Claim { bytes: &bytes, ..claim });
                    (bytes, verdict)
                };
                sender.send((0..12).map(mutant).collect::<Vec<_>>()).unwrap();
            });
            let case = Case::new(target, seed);
            let functions = case.compile(&mut backend).unwrap();
            for (index, mutants) in receiver.try_iter().enumerate() {
                rejected += mutants.iter().filter(|(_, verdict)| verdict.is_err()).count();
                for (bytes, _) in mutants.into_iter().filter(|(_, verdict)| verdict.is_ok()) {
                    let mut changed = functions.clone();
                    let offset = bytes.iter().zip(&functions[index].bytes).position(|(a, b)| a != b);
                    changed[index].code.bytes = bytes;
                    let is_same = case.run(&changed) == Ok(case.expected());
                    assert!(is_same, "{} seed {seed}, function {index}, byte {offset:?}", target.name);
                    accepted += 1;
                }
            }
        }
    }
    assert!(rejected > 3 * accepted, "{rejected} rejected and {accepted} accepted");
}

#[test]
fn registers_and_scratch_memory_must_be_declared() {
    let (sender, faults_of_scratch) = mpsc::channel();
    let mut backend = Backend::default().after_verifying(move |claim| {
        let mut usage = *claim.usage;
        usage.vgprs = 1;
        let fault = |usage| verify(Claim { usage, ..claim }).unwrap_err().fault;
        assert!(matches!(fault(&usage), Fault::Undeclared(_)));
        let mut usage = *claim.usage;
        if std::mem::take(&mut usage.scratch_bytes) > 0 {
            sender.send(fault(&usage)).unwrap();
        }
    });
    for seed in seeds(8) {
        Case::new(&gpu_targets::GFX1100, seed).compile(&mut backend).unwrap();
    }
    assert!(faults_of_scratch.try_recv().is_ok(), "none of these kernels uses scratch memory");
}

/// In these, a register or SCC is written twice in a row and not read, in code that is scheduled again for its reloads.
#[test]
fn writes_that_nothing_reads_keep_their_order_after_allocation() {
    for (target, seed) in [(&gpu_targets::GFX1030, 2087), (&gpu_targets::GFX1201, 2105)] {
        Case::new(target, seed).check(&mut Backend::default()).unwrap();
    }
}

/// Here a fake16 result leaves the high half of its register to a write from before a change of EXEC.
#[test]
fn wait_states_follow_the_half_that_a_16_bit_result_leaves_alone() {
    Case::new(Target::find("gfx1100", Some(64)).unwrap(), 3152).check(&mut Backend::default()).unwrap();
}

#[test]
fn block_after_the_end_does_not_inherit_its_selection_of_vgprs() {
    let case = Case::with_statements(&gpu_targets::GFX1250, 8_391_459_591_996_571_647, &[]);
    case.check(&mut Backend::default()).unwrap();
}
