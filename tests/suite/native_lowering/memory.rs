//! The way from MIR's fences and memory operands to the memory model, and to the wait pass.

use gpu_passes::isa::{Instruction, Role, Unit, op};
use gpu_targets::waits::Operation;
use gpu_targets::{GFX90A, GFX950, GFX1100, GFX1201, GFX1250, Target};
use rayon::prelude::*;

use super::{listings, natively};
use crate::llvm::llc_bytes;

/// Statements that have each thing that a fence or a memory operand can say.
const STATEMENTS: [&str; 20] = [
    "fence release",
    r#"fence syncscope("workgroup") acq_rel"#,
    r#"fence syncscope("wavefront") seq_cst"#,
    r#"fence syncscope("cluster") release"#,
    r#"fence syncscope("agent-one-as") release"#,
    r#"fence syncscope("one-as") acquire"#,
    r#"fence syncscope("agent") seq_cst, !mmra !{!"amdgpu-synchronize-as", !"local"}"#,
    r#"fence syncscope("agent") release, !mmra !{!{!"other", !"tag"}, !{!"amdgpu-synchronize-as", !"global"}}"#,
    r#"store atomic i32 %x, ptr addrspace(1) %other syncscope("agent") release, align 4"#,
    r#"store atomic i32 %x, ptr addrspace(1) %other unordered, align 4"#,
    r#"store atomic i32 %x, ptr addrspace(3) %lds syncscope("workgroup-one-as") seq_cst, align 4"#,
    r#"%v = load atomic i32, ptr %flat syncscope("agent") acquire, align 4"#,
    r#"%v = atomicrmw xchg ptr addrspace(1) %other, i32 %x syncscope("agent") acq_rel"#,
    r#"%v = cmpxchg ptr addrspace(1) %other, i32 %x, i32 %x syncscope("agent") release acquire"#,
    "%v = load volatile i32, ptr addrspace(1) %other",
    "store volatile i32 %x, ptr addrspace(1) %other",
    "store i32 %x, ptr addrspace(1) %other, !nontemporal !{i32 1}",
    "%v = load volatile i32, ptr addrspace(1) %other, !amdgpu.last.use !{}",
    "call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %x, ptr addrspace(8) %buffer, i32 %x, i32 0, i32 -2147483648)",
    "%v = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.add.i32(i32 %x, ptr addrspace(8) %buffer, i32 %x, i32 0, i32 0)",
];

fn is_wait_or_access(instruction: &Instruction) -> bool {
    let description = instruction.description;
    matches!(description.unit(), Unit::VectorMemory | Unit::Lds)
        || (description.operation() == Operation::Wait && description.opcode() != op::S_WAITCNT_DEPCTR)
}

/// A wait with its counts, and an access with its cache policy.
fn spelled(instruction: &Instruction) -> String {
    let mnemonic = instruction.description.mnemonic().unwrap();
    match instruction.description.position(Role::Cpol) {
        _ if instruction.description.operation() == Operation::Wait => instruction.display("").to_string(),
        Some(policy) => {
            format!("{mnemonic} {}", instruction.operands[policy].as_constant().unwrap())
        }
        _ => mnemonic.to_owned(),
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn fences_and_accesses_get_the_waits_and_the_cache_policies_that_llc_gives_them() {
    let function = |(index, statement)| {
        // The waits must have a store to each address space to wait for.
        format!(
            "define void @f{index:02}(ptr addrspace(1) %global, ptr addrspace(1) %other, ptr %flat, ptr addrspace(3) %lds,\n\
             ptr addrspace(8) inreg %buffer, i32 %x) {{\n store i32 %x, ptr addrspace(1) %global\n\
             fence syncscope(\"singlethread\") seq_cst\n store i32 %x, ptr addrspace(3) %lds\n\
             fence syncscope(\"singlethread\") seq_cst\n {statement}\n\
             fence syncscope(\"singlethread\") seq_cst\n store i32 0, ptr addrspace(1) %global\n ret void\n}}\n"
        )
    };
    let ir: String = STATEMENTS.iter().enumerate().map(function).collect();
    let cu_mode = Target::find("gfx1030:cumode+", None).unwrap();
    [&GFX90A, &GFX950, cu_mode, &GFX1100, &GFX1201, &GFX1250].into_par_iter().for_each(|target| {
        let features = if target.name == cu_mode.name { ") \"target-features\"=\"+cumode\" {" } else { ") {" };
        let ir = ir.replace(") {", features);
        let objects = [natively(&ir, target), llc_bytes(target, &["-filetype=obj"], ir.as_bytes())];
        let [ours, theirs] = objects.map(|object| listings(&object, target, is_wait_or_access));
        assert_eq!(ours.len(), STATEMENTS.len());
        for (((_, ours), (_, theirs)), statement) in ours.iter().zip(&theirs).zip(STATEMENTS) {
            let [mut ours, mut theirs] = [ours, theirs].map(|listing| {
                let is_access = |it: &Instruction| it.description.operation() != Operation::Wait;
                let (first, last) = (listing.iter().position(is_access), listing.iter().rposition(is_access));
                let mut lines: Vec<_> = listing[first.unwrap()..last.unwrap()].iter().map(spelled).collect();
                // This one would be for the registers of the last store.
                lines.pop_if(|line| line.starts_with("s_wait_xcnt"));
                lines.chunk_by_mut(|a, b| a.starts_with("s_wait") && b.starts_with("s_wait")).for_each(<[_]>::sort);
                lines
            });
            // There we wait at cache instructions too, which the test of the model itself looks at.
            if target.name == GFX1250.name
                && ours.iter().any(|line| line.starts_with("global_wb") || line.starts_with("global_inv"))
            {
                [&mut ours, &mut theirs].into_iter().for_each(|lines| lines.retain(|line| !line.starts_with("s_wait")));
            }
            assert_eq!(ours, theirs, "{}: {statement}", target.id());
        }
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_read_of_lds_waits_for_a_copy_unless_their_alias_scopes_keep_them_apart() {
    let waits_before_the_read = |scopes: &str| {
        let ir = format!(
            "define i32 @f(ptr addrspace(1) %from, ptr addrspace(3) inreg %to, ptr addrspace(3) %other) {{\n\
             call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 4, i32 0, i32 0), \
             !alias.scope !0\n fence syncscope(\"singlethread\") seq_cst\n\
             %v = load i32, ptr addrspace(3) %other, {scopes}\n ret i32 %v\n}}\n\
             !0 = !{{!1}}\n!1 = distinct !{{!1, !2}}\n!2 = distinct !{{!2}}"
        );
        let listing = listings(&natively(&ir, &GFX950), &GFX950, is_wait_or_access).remove(0).1;
        let read = listing.iter().position(|it| it.description.opcode() == op::DS_READ_B32_gfx9).unwrap();
        listing[read - 1].description.operation() == Operation::Wait
    };
    assert!(waits_before_the_read("!alias.scope !0"));
    assert!(!waits_before_the_read("!noalias !0"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn no_spill_comes_between_a_volatile_access_and_its_wait_for_replays() {
    let loads = (0..72).map(|n| format!("%p{n} = getelementptr i32, ptr addrspace(1) %p, i32 {n}\n%v{n} = load volatile i32, ptr addrspace(1) %p{n}\n"));
    let stores = (0..72).map(|n| format!("store volatile i32 %v{n}, ptr addrspace(1) %p\n"));
    let body: String = loads.chain(stores).collect();
    let ir = format!(
        "define amdgpu_kernel void @f(ptr addrspace(1) %p) \"amdgpu-waves-per-eu\"=\"16,16\" {{\n{body}ret void\n}}"
    );
    let listing = listings(&natively(&ir, &GFX1250), &GFX1250, is_wait_or_access).remove(0).1;
    let mnemonics: Vec<_> = listing.iter().map(|it| it.description.mnemonic().unwrap()).collect();
    assert!(mnemonics.contains(&"scratch_store_b32"), "{mnemonics:?}");
    let mut is_spill_in_flight = false;
    for mnemonic in mnemonics {
        match mnemonic {
            "scratch_store_b32" => is_spill_in_flight = true,
            "s_wait_xcnt" | "s_wait_storecnt" => is_spill_in_flight = false,
            "global_load_b32" | "global_store_b32" => assert!(!is_spill_in_flight),
            _ => {}
        }
    }
}
