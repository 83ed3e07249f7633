//! Prints compiled functions as ordinary assembly.

use std::fmt::{self, Write};

use gpu_amdgpu::backend::Compiled;
use gpu_amdgpu::object::{Map, Relocation, target_id};
use gpu_targets::Target;

use crate::assembler::print::{self, Body, symbol};

/// The file that assembles to the same code object as one with functions in the text form. `rest` is its text without
/// those, `functions` are what they were compiled to, and `metadata` is that of all its kernels.
pub fn listing(rest: &str, functions: &[Compiled], metadata: &Map, target: &Target) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let starts_with = |line: &str, directive: &str| line.split_whitespace().next() == Some(directive);
        let rest = rest.trim_start_matches('\u{feff}');
        if !rest.lines().any(|line| starts_with(line, ".amdgcn_target")) {
            writeln!(f, "\t.amdgcn_target {:?}", target_id(target))?;
        }
        // A file has one block of metadata, and the text form leaves empty lines behind.
        let (mut is_metadata, mut follows_gap) = (false, false);
        for line in rest.lines() {
            is_metadata |= starts_with(line, ".amdgpu_metadata");
            let is_gap = line.trim().is_empty();
            let is_left_out = is_metadata || (is_gap && follows_gap);
            if !is_left_out {
                writeln!(f, "{line}")?;
            }
            follows_gap = is_gap;
            is_metadata &= !starts_with(line, ".end_amdgpu_metadata");
        }
        for (index, code) in functions.iter().enumerate() {
            function(f, code, &format!(".Lcompiled{index}_"))?;
        }
        f.write_str("\t.text\n")?;
        print::padding(f, target)?;
        print::metadata(f, metadata)
    })
}

/// `label` starts the names of the function's own labels.
fn function(f: &mut impl Write, code: &Compiled, label: &str) -> fmt::Result {
    let name = symbol(&code.name);
    let (visibility, align) = if code.kernel.is_some() { ("protected", 8) } else { ("hidden", 2) };
    writeln!(
        f,
        "\n\t.text\n\t.{visibility} {name}\n\t.globl {name}\n\t.p2align {align}\n\t.type {name},@function\n{name}:"
    )?;
    let reference = |it: &Relocation| print::reference(&symbol(&it.symbol), it.kind, it.addend);
    let references: Vec<_> = code.relocations.iter().map(reference).collect();
    Body { code, references: &references, notes: &[] }.write_instructions(f, label)?;
    writeln!(f, "{label}end:\n\t.size {name}, {label}end-{name}")?;
    print::descriptor(f, code, &name)
}
