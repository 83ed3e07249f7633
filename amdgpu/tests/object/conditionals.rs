//! A divergent if/else that carries many values takes no more vector registers than in LLVM.

use gpu_amdgpu::backend::Backend;
use gpu_amdgpu::kernel::{Arg, Argument, Input, Kernel, Result, Value};
use gpu_amdgpu::object::ObjectFile;
use gpu_isa::op;
use gpu_targets::{Launch, Target};

use crate::against_llvm::compile;

const VALUES: usize = 100;
/// The bytes between a lane's values. They lie apart so that LLVM does not join the accesses into tuples.
const STRIDE: usize = 16;

/// Where the values come from.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Loads {
    /// They are loaded first. One arm adds to them, and the other flips their bits.
    Before,
    /// Each arm loads its own before it does that.
    InEachArm,
}

fn ours(target: &Target, loads: Loads) -> Result<Kernel> {
    let mut k = Kernel::new("k", target, Launch::workgroup(64));
    let (pointer, id) = (k.argument(Argument::Global), k.input(Input::LocalIdX));
    let (row, at) = (k.op(op::V_LSHLREV_B32_e64, (11, id))?, |n| Arg::offset((STRIDE * n) as i64));
    let load = |k: &mut Kernel| (0..VALUES).map(|n| k.op(op::GLOBAL_LOAD_DWORD_SADDR, (row, pointer, at(n)))).collect();
    let before: Option<Vec<Value>> = (loads == Loads::Before).then(|| load(&mut k)).transpose()?;
    let mask = k.op(op::V_CMP_LT_U32_e64, (id, 7))?;
    let arm = |k: &mut Kernel, opcode| {
        let values = before.clone().map_or_else(|| load(k), Ok)?;
        values.into_iter().map(|value| k.op(opcode, (value, id))).collect()
    };
    let merged: Vec<Value> = k.if_else(mask, |k| arm(k, op::V_ADD_U32_e64), |k| arm(k, op::V_XOR_B32_e64))?;
    for (n, value) in merged.into_iter().enumerate() {
        k.effect(op::GLOBAL_STORE_DWORD_SADDR, (row, value, pointer, at(n)))?;
    }
    Ok(k)
}

/// The same in LLVM IR.
fn module(loads: Loads) -> String {
    let each = |line: &dyn Fn(usize) -> String| (0..VALUES).map(line).collect::<Vec<_>>().join("\n");
    let places = each(&|n| format!("%p{n} = getelementptr inbounds i8, ptr addrspace(1) %row, i64 {}", STRIDE * n));
    let load = |name: &str| each(&|n| format!("%{name}{n} = load i32, ptr addrspace(1) %p{n}"));
    let before = if loads == Loads::Before { load("v") } else { String::new() };
    let [sums, flips] = [("add", "a"), ("xor", "x")].map(|(opcode, own)| {
        let (name, first) = if loads == Loads::Before { ("v", String::new()) } else { (own, load(own)) };
        first + "\n" + &each(&|n| format!("%{opcode}{n} = {opcode} i32 %{name}{n}, %id"))
    });
    let phis = each(&|n| format!("%m{n} = phi i32 [%add{n}, %then], [%xor{n}, %else]"));
    let stores = each(&|n| format!("store i32 %m{n}, ptr addrspace(1) %p{n}"));
    format!(
        r#"define amdgpu_kernel void @k(ptr addrspace(1) %pointer) "amdgpu-flat-work-group-size"="1,64"
               "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-agpr-alloc"="0" {{
             %id = call i32 @llvm.amdgcn.workitem.id.x()
             %offset = shl i32 %id, 11
             %wide = zext i32 %offset to i64
             %row = getelementptr inbounds i8, ptr addrspace(1) %pointer, i64 %wide
             {places}
             {before}
             %mask = icmp ult i32 %id, 7
             br i1 %mask, label %then, label %else
           then:
             {sums}
             br label %join
           else:
             {flips}
             br label %join
           join:
             {phis}
             {stores}
             ret void
           }}"#
    )
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_if_else_of_100_values_takes_no_more_vgprs_than_in_llvm() {
    for (target, loads) in Target::amd_representatives().flat_map(|it| [(it, Loads::Before), (it, Loads::InEachArm)]) {
        let theirs = compile(target, &module(loads));
        let theirs = &ObjectFile::parse(&theirs).unwrap().kernel_metadata().unwrap()[0];
        let code = Backend::default().compile(ours(target, loads).unwrap()).unwrap();
        let ours = &code.kernel.as_ref().unwrap().metadata;
        let counts = format!(
            "{} wave{}, {loads:?}: {} against {}",
            target.name, target.wave_size, ours.vgpr_count, theirs.vgpr_count
        );
        println!("{counts}");
        assert!(ours.vgpr_count <= theirs.vgpr_count && ours.private_segment_fixed_size == 0, "{counts}");
    }
}
