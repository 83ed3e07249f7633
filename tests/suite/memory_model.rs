//! The back end's fences and atomics, held against what LLVM's memory legalizer makes of the same.

use std::fmt::Write;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::Module;
use gpu_passes::amdgpu::explicit_operands;
use gpu_passes::amdgpu::memory_model::{Fence, MemoryModel, Scope, Step};
use gpu_passes::isa::{Description, Flags, Isa, Operand, Role, op};
use gpu_targets::Target;
use gpu_targets::waits::Operation;

use crate::llvm::llc;

const SCOPES: [(Scope, &str); 4] = [
    (Scope::Wavefront, r#"syncscope("wavefront")"#),
    (Scope::Workgroup, r#"syncscope("workgroup")"#),
    (Scope::Agent, r#"syncscope("agent")"#),
    (Scope::System, ""),
];

fn order_name(order: Ordering) -> &'static str {
    match order {
        Relaxed => "monotonic",
        Acquire => "acquire",
        Release => "release",
        AcqRel => "acq_rel",
        _ => "seq_cst",
    }
}

/// Each fence and each atomic access, with the body of a function that has only that.
fn cases() -> Vec<(Fence, String)> {
    let mut cases = Vec::new();
    for (scope, name) in SCOPES {
        for order in [Relaxed, Acquire, Release, AcqRel, SeqCst] {
            let (fence, how) = (Fence::new(order, scope), format!("{name} {}", order_name(order)));
            cases.extend((order != Relaxed).then(|| (fence, format!("fence {how}\nret i32 0"))));
            for pointer in ["ptr %flat", "ptr addrspace(1) %global", "ptr addrspace(3) %lds"] {
                let load = format!("%v = load atomic i32, {pointer} {how}, align 4\nret i32 %v");
                cases.extend((!matches!(order, Release | AcqRel)).then_some((fence, load)));
                let store = format!("store atomic i32 %x, {pointer} {how}, align 4\nret i32 0");
                cases.extend((!matches!(order, Acquire | AcqRel)).then_some((fence, store)));
                for result in ["%v", "0"] {
                    cases.push((fence, format!("%v = atomicrmw xchg {pointer}, i32 %x {how}\nret i32 {result}")));
                }
            }
        }
    }
    cases
}

fn spelled(description: Description, operands: &[Operand]) -> String {
    format!(
        "{} {:?}",
        description.name(),
        explicit_operands(operands).iter().filter_map(Operand::as_constant).collect::<Vec<_>>()
    )
}

/// `steps` as text, with neighbouring waits in one order, since theirs does not matter.
fn normalised(steps: &[Step], has_lds_copies: bool) -> Vec<String> {
    let is_wait = |step: &Step| matches!(step.0.operation(), Operation::SoftWait | Operation::LdsCopyFence);
    let mut texts = Vec::new();
    for run in steps.chunk_by(|a, b| is_wait(a) && is_wait(b)) {
        let kept = run.iter().filter(|step| has_lds_copies || step.0.opcode() != op::S_WAITCNT_lds_direct);
        let mut run: Vec<_> = kept.map(|(description, operands)| spelled(*description, operands)).collect();
        run.sort();
        texts.extend(run);
    }
    texts
}

#[test]
#[ignore = "needs LLVM 22"]
fn fences_and_atomics_are_lowered_as_llc_lowers_them() {
    let cases = cases();
    let ids = [
        "gfx90a",
        "gfx942",
        "gfx950",
        "gfx1030",
        "gfx1030:cumode+",
        "gfx1100",
        "gfx1151:cumode+",
        "gfx1201",
        "gfx1201:cumode+",
        "gfx1250",
    ];
    for target in ids.map(|id| Target::find(id, None).unwrap()) {
        let features = if target.amd().unwrap().settings.cumode { "+cumode" } else { "" };
        let mut ir = String::new();
        for (index, (_, body)) in cases.iter().enumerate() {
            let parameters = "ptr %flat, ptr addrspace(1) %global, ptr addrspace(3) %lds, i32 %x";
            writeln!(ir, "define i32 @f{index}({parameters}) \"target-features\"=\"{features}\" {{\n{body}\n}}")
                .unwrap();
        }
        let mir = llc(target, &["-stop-after=si-memory-legalizer"], ir.as_bytes());
        let (module, isa, model) =
            (Module::parse(&mir).unwrap(), Isa::of(target).unwrap(), MemoryModel::of(target).unwrap());
        let has_lds_copies = isa.describe(op::GLOBAL_LOAD_LDS_DWORD).is_some();
        assert_eq!(module.functions().len(), cases.len());
        for function in module.functions() {
            let (fence, body) = &cases[function.name()[1..].parse::<usize>().unwrap()];
            let step = |inst: Inst| -> Step {
                (isa.find(function.opcode_name(function.opcode(inst))).unwrap(), function.operands(inst).into())
            };
            let is_access =
                |step: &Step| step.0.has(Flags::FLAT | Flags::DS) && step.0.has(Flags::MAY_LOAD | Flags::MAY_STORE);
            let matters = |step: &Step| {
                step.0.has(Flags::FLAT | Flags::DS | Flags::MUBUF)
                    || matches!(step.0.operation(), Operation::SoftWait | Operation::LdsCopyFence)
            };
            let theirs: Vec<_> = (0..function.num_insts()).map(Inst::new).map(step).filter(matters).collect();
            let ours = match theirs.iter().find(|step| is_access(step)) {
                None => model.fence(*fence),
                Some((access, operands)) => {
                    let (sequence, mut operands) = (model.atomic(*access, *fence), operands.clone());
                    if let Some(policy) = access.position(Role::Cpol) {
                        operands[policy] =
                            Operand::immediate(sequence.cache_policy | i32::from(access.has(Flags::ATOMIC_RETURN)));
                    }
                    [sequence.before, vec![(*access, operands)], sequence.after].concat()
                }
            };
            assert_eq!(
                normalised(&ours, has_lds_copies),
                normalised(&theirs, has_lds_copies),
                "{}: {body}",
                target.id()
            );
        }
    }
}
