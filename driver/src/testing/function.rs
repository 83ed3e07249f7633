//! The frame of a random function: its attributes, its variables and its control flow.
//!
//! Every block opens with a phi for every variable, so any edge may be added. The last block stores them all, which
//! keeps them live throughout.

use std::fmt::Write;

use gpu_targets::Target;

use super::Choices;
use super::statements::{Builder, POINTERS, Type};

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

/// A kernel, and perhaps a function for it to call.
pub(super) fn module(choices: &mut Choices<'_>, target: &Target) -> String {
    let true16 = target.name != "gfx950" && choices.one_in(4);
    let features = if true16 { " \"target-features\"=\"+real-true16\"" } else { "" };
    let mut text = "target triple = \"amdgcn-amd-amdhsa\"\n".to_owned();
    let has_callee = choices.one_in(3);
    let mut define = |head: &str, may_call: bool, result: &str| {
        let attributes = attributes(choices);
        let body = body(choices, target, may_call);
        let _ = write!(text, "\ndefine {head} {attributes}{features} {{\n{body}  ret {result}\n}}\n");
    };
    define(&format!("amdgpu_kernel void @kernel({}, i32 %x)", POINTERS.replace(" inreg", "")), has_callee, "void");
    if has_callee {
        define(&format!("i32 @callee({POINTERS}, i32 %x) noinline"), true, "i32 %x");
    }
    text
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
