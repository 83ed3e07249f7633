//! The frame of a random function: its attributes, its variables and its control flow.
//!
//! Every block opens with a phi for every variable, so any edge may be added. The last block stores them all, which
//! keeps them live throughout.

use std::fmt::Write;

use gpu_targets::Target;
use gpu_targets::amd::InstructionSet::{Gfx9_4Generic, Gfx90a, Gfx942, Gfx950, Gfx1030};

use super::choices::Choices;
use super::statements::{Builder, POINTERS, Type, has_named_barriers};

const TYPES: [Type; 12] = [
    Type::Integer(32),
    Type::Integer(32),
    Type::Integer(64),
    Type::Integer(16),
    Type::Integer(1),
    Type::Vector(2, 16),
    Type::Vector(3, 32),
    Type::Vector(4, 32),
    Type::Vector(4, 32),
    Type::Vector(8, 32),
    Type::Vector(5, 64),
    Type::Vector(16, 32),
];

/// What a module defines beside its functions.
const GLOBALS: &str = "target triple = \"amdgcn-amd-amdhsa\"
@sized_at_launch = external addrspace(3) global [0 x i32], align 4
!0 = !{i64 0, i64 48}
";

const BARRIERS: &str = "@gate = internal addrspace(3) global target(\"amdgcn.named.barrier\", 0) poison
@gates = internal addrspace(3) global [5 x target(\"amdgcn.named.barrier\", 0)] poison
";

/// A kernel, and perhaps a function for it to call, which may call itself and a function that is defined after it.
pub(super) fn module(choices: &mut Choices<'_>, target: &Target) -> String {
    let features = features(choices, target);
    let mut text = GLOBALS.to_owned() + if has_named_barriers(target) { BARRIERS } else { "" };
    let has_callee = choices.one_in(3);
    let kernel =
        format!("amdgpu_kernel void @kernel({}, i32 %x) {}", kernel_arguments(choices), kernel_inputs(choices));
    let frame = choices.pick(&["", "", "\"stackrealign\"", "alignstack(64)", "\"frame-pointer\"=\"all\""]);
    let has_unreached = choices.one_in(4);
    let mut define = |head: &str, may_call: bool, result: &str| {
        let attributes = attributes(choices);
        let body = body(choices, target, may_call);
        let _ = write!(text, "\ndefine {head} {attributes} {features} {{\n{body}  ret {result}\n}}\n");
    };
    define(&kernel, has_callee, "void");
    if has_callee {
        define(&format!("i32 @callee({POINTERS}, i32 %x) noinline {frame}"), true, "i32 %x");
        let body =
            "  %a = alloca i32, align 128, addrspace(5)\n  store volatile i32 %x, ptr addrspace(5) %a\n  ret i32 %x";
        let _ = write!(text, "\ndefine i32 @leaf({POINTERS}, i32 %x) noinline norecurse {features} {{\n{body}\n}}\n");
    }
    if has_unreached {
        text += "\ndefine internal void @unreached() {\n  ret void\n}\n";
    }
    text
}

/// The attribute that changes one of the settings or features which `target` has, or nothing.
fn features(choices: &mut Choices<'_>, target: &Target) -> String {
    let Some(amd) = target.amd() else { return String::new() };
    let has_halves = !matches!(amd.instructions, Gfx90a | Gfx942 | Gfx950 | Gfx9_4Generic | Gfx1030);
    let changes = [
        (false, ""),
        (false, ""),
        (has_halves, if amd.features.true16 { "-real-true16" } else { "+real-true16" }),
        (amd.features.workgroup_processors, "+cumode"),
        (!amd.features.architected_scratch, "+enable-flat-scratch"),
    ];
    match choices.pick(&changes) {
        (true, feature) => format!("\"target-features\"=\"{feature}\""),
        (false, _) => String::new(),
    }
}

/// The arguments of a kernel, some of which may be preloaded into SGPRs.
fn kernel_arguments(choices: &mut Choices<'_>) -> String {
    POINTERS.replace(" inreg", "").replacen(" %", " inreg %", choices.pick(&[0, 0, 1, 3]))
}

/// The attributes that say which registers a kernel does not start with.
fn kernel_inputs(choices: &mut Choices<'_>) -> String {
    let inputs = ["dispatch-ptr", "queue-ptr", "dispatch-id", "workgroup-id-z", "workitem-id-z"];
    inputs.iter().filter(|_| choices.one_in(2)).map(|input| format!("\"amdgpu-no-{input}\" ")).collect()
}

fn attributes(choices: &mut Choices<'_>) -> &'static str {
    choices.pick(&[
        "",
        "\"amdgpu-flat-work-group-size\"=\"1,64\"",
        "\"amdgpu-flat-work-group-size\"=\"1,256\" \"amdgpu-waves-per-eu\"=\"8\"",
        "\"amdgpu-flat-work-group-size\"=\"1,256\" \"amdgpu-waves-per-eu\"=\"8\" \"amdgpu-agpr-alloc\"=\"0\"",
        "\"amdgpu-num-vgpr\"=\"48\"",
        "\"amdgpu-num-vgpr\"=\"56\" \"amdgpu-num-sgpr\"=\"64\"",
        "\"amdgpu-num-sgpr\"=\"56\"",
        "noinline optnone",
    ])
}

fn body(choices: &mut Choices<'_>, target: &Target, may_call: bool) -> String {
    let last = 1 + choices.below(10);
    let variables: Vec<_> = (0..=choices.below(32)).map(|_| (choices.pick(&TYPES), choices.one_in(3))).collect();
    let mut builder = Builder::new(choices, target, variables, may_call);
    // Each block's code, and for each edge into it, the source and the values that the variables have there.
    let mut codes = Vec::new();
    let mut edges = vec![Vec::new(); last + 1];
    for block in 0..=last {
        if block == 0 {
            builder.load_all();
        } else {
            builder.values = (0..builder.variables.len()).map(|variable| format!("%b{block}.{variable}")).collect();
        }
        (0..builder.choices.below(8)).for_each(|_| builder.statement());
        if block == last {
            builder.store_all();
        } else {
            let others = builder.choices.pick(&[0, 1, 1, 1, 2]);
            let mut successors = vec![block + 1];
            for _ in 0..others {
                let least = if builder.choices.one_in(3) { 1 } else { block + 1 };
                successors.push(least + builder.choices.below(last + 1 - least));
            }
            builder.branch(&successors);
            successors.into_iter().for_each(|next| edges[next].push((block, builder.values.clone())));
        }
        codes.push(std::mem::take(&mut builder.code));
    }

    let mut text = String::new();
    for (block, (code, edges)) in codes.iter().zip(&edges).enumerate() {
        let _ = writeln!(text, "b{block}:");
        for (variable, (kind, _)) in builder.variables.iter().enumerate().filter(|_| block > 0) {
            let incoming: Vec<_> =
                edges.iter().map(|(from, values)| format!("[{}, %b{from}]", values[variable])).collect();
            let _ = writeln!(text, "  %b{block}.{variable} = phi {kind} {}", incoming.join(", "));
        }
        text.push_str(code);
    }
    text
}
