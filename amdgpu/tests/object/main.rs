//! Code objects: written, read back, damaged, and held against LLVM's tools.

mod against_llvm;
mod conditionals;
mod descriptors;
mod linking;
mod reading;

use gpu_amdgpu::object::{
    Argument, Arguments, CodeObject, Data, Descriptor, Input, KernelHeader, MachineCode, Relocation, RelocationKind,
    Usage,
};
use gpu_targets::Target;

fn amd_targets() -> impl Iterator<Item = &'static Target> {
    Target::all().iter().copied().filter(|target| target.amd().is_some())
}

fn relocation(offset: u64, kind: RelocationKind, symbol: &str, addend: i64) -> Relocation {
    Relocation { offset, kind, symbol: symbol.into(), addend }
}

/// A function of `words` times `s_nop 0`.
fn function(name: &str, words: usize) -> MachineCode {
    MachineCode {
        name: name.into(),
        bytes: gpu_targets::amd::NOP_WORD.to_le_bytes().repeat(words),
        ..MachineCode::default()
    }
}

fn kernel(target: &Target, name: &str, words: usize) -> MachineCode {
    let mut descriptor = Descriptor::new(target);
    descriptor.enable(target, Input::KernargSegmentPtr);
    let mut arguments = Arguments::default();
    arguments.push(Argument::global_buffer().named("out"), 8);
    let usage = Usage { vgprs: 9, sgprs: 20, vcc: true, code_bytes: 4 * words, ..Usage::default() };
    MachineCode {
        kernel: Some(KernelHeader::new(target, name, descriptor, &arguments, 256, &usage)),
        ..function(name, words)
    }
}

/// A kernel that calls a function and reads two entries of the GOT, and a table with a pointer.
fn object_with_every_reference(target: &Target) -> Vec<u8> {
    let relocations = vec![
        relocation(8, RelocationKind::Rel32Lo, "callee", 4),
        relocation(16, RelocationKind::Rel32Hi, "callee", 12),
        relocation(24, RelocationKind::GotPcRel32Lo, "table", 0),
        relocation(32, RelocationKind::GotPcRel32Lo, "outside", 0),
    ];
    let (callee, caller) = (function("callee", 3), MachineCode { relocations, ..kernel(target, "caller", 10) });
    let relocations = vec![relocation(8, RelocationKind::Abs64, "callee", 4)];
    let table = Data { name: "table".into(), bytes: vec![7; 16], align: 8, relocations, is_writable: false };
    CodeObject::new(target).add(&callee).add(&caller).add_data(&table).import("outside").finish().unwrap()
}
