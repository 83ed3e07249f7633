//! The back end's fences and atomics, held against what LLVM's memory legalizer makes of the same.

use std::fmt::Write;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::Module;
use gpu_passes::amdgpu::explicit_operands;
use gpu_passes::amdgpu::memory_model::{AddressSpaces, Fence, MemoryModel, Scope, Semantics, Step};
use gpu_passes::files::{Emit, Input, Options, compile};
use gpu_passes::isa::{Description, Flags, Isa, Operand, Role, op};
use gpu_targets::Target;
use gpu_targets::waits::Operation;

use crate::llvm::{llc, options};

const SCOPES: [(Scope, &str); 6] = [
    (Scope::Wavefront, "singlethread"),
    (Scope::Wavefront, "wavefront"),
    (Scope::Workgroup, "workgroup"),
    (Scope::Cluster, "cluster"),
    (Scope::Agent, "agent"),
    (Scope::System, ""),
];

const POINTERS: [(AddressSpaces, &str); 4] = [
    (AddressSpaces::all(), "ptr %flat"),
    (AddressSpaces::GLOBAL, "ptr addrspace(1) %global"),
    (AddressSpaces::LDS, "ptr addrspace(3) %lds"),
    (AddressSpaces::PRIVATE, "ptr addrspace(5) %private"),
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
fn atomic_cases() -> Vec<(Semantics, String)> {
    let mut cases = Vec::new();
    let scopes = SCOPES.into_iter().flat_map(|scope| [(scope, false), (scope, true)]);
    for ((scope, name), is_one_space) in scopes {
        let name = if is_one_space { format!("{name}-one-as") } else { name.to_owned() };
        for order in [Relaxed, Acquire, Release, AcqRel, SeqCst] {
            let how = format!("syncscope(\"{}\") {}", name.trim_start_matches('-'), order_name(order));
            let over =
                |spaces| Semantics { spaces, atomic: Some(Fence::new(order, scope)), is_one_space, ..<_>::default() };
            let tag = |space| format!(", !mmra !{{!\"amdgpu-synchronize-as\", !\"{space}\"}}");
            for (mmra, (spaces, pointer)) in [String::new(), tag("global"), tag("local")].into_iter().zip(POINTERS) {
                cases.extend((order != Relaxed).then(|| (over(spaces), format!("fence {how}{mmra}\nret i32 0"))));
                let load = format!("%v = load atomic i32, {pointer} {how}, align 4\nret i32 %v");
                cases.extend((!matches!(order, Release | AcqRel)).then_some((over(spaces), load)));
                let store = format!("store atomic i32 %x, {pointer} {how}, align 4\nret i32 0");
                cases.extend((!matches!(order, Acquire | AcqRel)).then_some((over(spaces), store)));
                for result in ["%v", "0"] {
                    let update = format!("%v = atomicrmw xchg {pointer}, i32 %x {how}\nret i32 {result}");
                    cases.push((over(spaces), update));
                }
            }
        }
    }
    cases
}

/// The same for the accesses that are volatile or have a hint.
fn plain_cases() -> Vec<(Semantics, String)> {
    let mut cases = Vec::new();
    for ((spaces, pointer), choice) in POINTERS.into_iter().flat_map(|it| (0..8).map(move |choice| (it, choice))) {
        let [is_volatile, is_nontemporal, is_last_use] = [1, 2, 4].map(|bit| choice & bit != 0);
        let semantics = Semantics { spaces, is_volatile, is_nontemporal, is_last_use, ..<_>::default() };
        let text = |is_on, text| if is_on { text } else { "" };
        let volatile = text(is_volatile, "volatile");
        let hints =
            [text(is_nontemporal, ", !nontemporal !{i32 1}"), text(is_last_use, ", !amdgpu.last.use !{}")].concat();
        cases.push((semantics, format!("%v = load {volatile} i32, {pointer}{hints}\nret i32 %v")));
        cases.push((semantics, format!("store {volatile} i32 %x, {pointer}{hints}\nret i32 0")));
    }
    cases
}

/// `steps` without the waits that gfx1250 needs before a write-back and after an invalidation past the cluster, which
/// LLVM 22 leaves out. Each of them must be there.
fn without_waits_at_cache_instructions(mut steps: Vec<Step>) -> Vec<Step> {
    let is = |step: &Step, opcode| step.0.opcode() == opcode && step.1[0].as_constant() >= Some(2 << 3);
    let opcodes = |steps: std::vec::Drain<'_, Step>| steps.map(|step| step.0.opcode()).collect::<Vec<_>>();
    if let Some(at) = steps.iter().position(|step| is(step, op::GLOBAL_WB)) {
        assert_eq!(opcodes(steps.drain(..at)), [op::S_WAIT_LOADCNT_soft, op::S_WAIT_STORECNT_soft]);
    }
    if let Some(at) = steps.iter().position(|step| is(step, op::GLOBAL_INV)) {
        assert_eq!(opcodes(steps.drain(at + 1..)), [op::S_WAIT_LOADCNT_soft]);
    }
    steps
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
fn fences_and_atomic_and_volatile_accesses_are_lowered_as_llc_lowers_them() {
    let cases = [atomic_cases(), plain_cases()].concat();
    let ids = [
        "gfx90a",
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
            let parameters = POINTERS.map(|(_, pointer)| pointer).join(", ") + ", i32 %x";
            writeln!(ir, "define i32 @f{index}({parameters}) \"target-features\"=\"{features}\" {{\n{body}\n}}")
                .unwrap();
        }
        let mir = llc(target, &["-stop-after=si-memory-legalizer"], ir.as_bytes());
        let (module, isa, model) =
            (Module::parse(&mir).unwrap(), Isa::of(target).unwrap(), MemoryModel::of(target).unwrap());
        let has_lds_copies = isa.describe(op::GLOBAL_LOAD_LDS_DWORD).is_some();
        assert_eq!(module.functions().len(), cases.len());
        for function in module.functions() {
            let (semantics, body) = &cases[function.name()[1..].parse::<usize>().unwrap()];
            let step = |inst: Inst| -> Step {
                (isa.find(function.opcode_name(function.opcode(inst))).unwrap(), function.operands(inst).into())
            };
            let is_access = |step: &Step| {
                [Role::Offset, Role::Vaddr, Role::Addr].iter().any(|&role| step.0.position(role).is_some())
            };
            let matters = |step: &Step| {
                step.0.has(Flags::FLAT | Flags::DS | Flags::MUBUF)
                    || matches!(step.0.operation(), Operation::SoftWait | Operation::LdsCopyFence)
            };
            let mut theirs: Vec<_> = (0..function.num_insts()).map(Inst::new).map(step).filter(matters).collect();
            // gfx90a's write-back has no scope. LLVM gives it one all the same, and leaves that out of its assembly.
            for step in theirs.iter_mut().filter(|step| target.name == "gfx90a" && step.0.opcode() == op::BUFFER_WBL2) {
                step.1[0] = Operand::immediate(0);
            }
            let ours = match theirs.iter().find(|step| is_access(step)) {
                None => model.fence_over(semantics.atomic.unwrap(), semantics.spaces, semantics.is_one_space),
                Some((access, operands)) => {
                    let asks_for_result = i32::from(access.has(Flags::ATOMIC_RETURN));
                    let (sequence, mut operands) =
                        (model.access(*access, *semantics, asks_for_result), operands.clone());
                    if let Some(policy) = access.position(Role::Cpol) {
                        operands[policy] = Operand::immediate(sequence.cache_policy);
                    }
                    [sequence.before, vec![(*access, operands)], sequence.after].concat()
                }
            };
            for (description, operands) in ours.iter().filter(|step| !is_access(step) && step.0.size().is_some()) {
                description.validate(operands).unwrap_or_else(|error| panic!("{}: {body}: {error}", target.id()));
            }
            let ours = if target.name == "gfx1250" { without_waits_at_cache_instructions(ours) } else { ours };
            assert_eq!(
                normalised(&ours, has_lds_copies),
                normalised(&theirs, has_lds_copies),
                "{}: {body}",
                target.id()
            );
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn compile_waits_before_a_write_back_and_after_an_invalidation_on_gfx1250() {
    let ir = r#"define amdgpu_kernel void @k(ptr addrspace(1) %data, ptr addrspace(1) %flag) {
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %own = getelementptr i32, ptr addrspace(1) %data, i32 %lane
      store i32 1, ptr addrspace(1) %own
      %old = atomicrmw xchg ptr addrspace(1) %flag, i32 %lane syncscope("agent") acq_rel
      %seen = load i32, ptr addrspace(1) %own
      store i32 %seen, ptr addrspace(1) %data
      ret void
    }"#;
    for native in [false, true] {
        let options = Options { emit: Emit::Asm, native, ..options(&gpu_targets::GFX1250) };
        let assembly = String::from_utf8(compile(&[Input::new("k.ll", ir)], &options).unwrap().bytes).unwrap();
        let between = |first: &str, second: &str| assembly.split_once(first).unwrap().1.split_once(second).unwrap().0;
        assert!(between("global_store_b32", "global_wb").contains("s_wait_storecnt 0x0"), "{assembly}");
        assert!(between("global_inv", "global_load_b32").contains("s_wait_loadcnt 0x0"), "{assembly}");
    }
}
