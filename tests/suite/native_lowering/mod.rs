//! What `compile --native` makes of memory accesses, frames, calls and inline assembly, and what it refuses.

mod frames;
mod memory;
mod refusals;

use gpu_passes::amdgpu::object::{Function, ObjectFile};
use gpu_passes::files::{Error, Input, Options, check_hazards, compile};
use gpu_passes::isa::{Instruction, Isa};
use gpu_targets::Target;

use crate::llvm::options;

fn try_natively(ir: &str, target: &Target) -> Result<Vec<u8>, Error> {
    let ir =
        if ir.contains("target triple") { ir.into() } else { format!("target triple = \"amdgcn-amd-amdhsa\"\n{ir}") };
    Ok(compile(&[Input::new("test.ll", ir)], &Options { native: true, verify: false, ..options(target) })?.bytes)
}

/// The code object for `ir`, in which `check` must find no error.
fn natively(ir: &str, target: &Target) -> Vec<u8> {
    let bytes = try_natively(ir, target).unwrap_or_else(|error| panic!("{}: {error}", target.id()));
    let report = check_hazards(&Input::new("test.hsaco", bytes.clone()), &options(target)).unwrap();
    assert!(!report.has_errors(), "{}: {report:?}", target.id());
    bytes
}

/// The instructions of `function`, each with its offset.
fn instructions(function: &Function<'_>, target: &Target) -> Vec<(usize, Instruction)> {
    let (isa, mut offset) = (Isa::of(target).unwrap(), 0);
    let next = || {
        let rest = Some(&function.bytes[offset..]).filter(|rest| !rest.is_empty())?;
        let (instruction, length) = isa.decode(rest).ok().or_else(|| isa.decode_ignoring_unused_fields(rest)).unwrap();
        offset += length;
        Some((offset - length, instruction))
    };
    std::iter::from_fn(next).collect()
}

/// For each function of `object` in the order of their names, the instructions that are `wanted`.
fn listings(object: &[u8], target: &Target, wanted: impl Fn(&Instruction) -> bool) -> Vec<(String, Vec<Instruction>)> {
    let file = ObjectFile::parse(object).unwrap();
    let listing = |function: &Function<'_>| {
        let all = instructions(function, target).into_iter().map(|(_, instruction)| instruction);
        (function.name.to_string(), all.filter(&wanted).collect())
    };
    let mut listings: Vec<_> = file.functions().iter().map(listing).collect();
    listings.sort_by(|a, b| a.0.cmp(&b.0));
    listings
}
