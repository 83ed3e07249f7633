//! `example-ssa-compiler TARGET FILE` writes the code object of the example's kernel, for workgroups of 128.

use example_ssa_compiler::{compile, kernel};
use gpu_passes::amdgpu::object::CodeObject;
use gpu_passes::targets::{Launch, Target};

const ITEMS: u32 = 128;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [target, path] = &arguments[..] else { return Err("usage: example-ssa-compiler TARGET FILE".into()) };
    let target = Target::find(target, None)?;
    // Fewer registers than the kernel has counters, so that it spills.
    let launch = Launch { vgprs: Some(40), ..Launch::workgroup(ITEMS) };
    let code = compile("collatz", &kernel::collatz(ITEMS), target, launch)?;
    std::fs::write(path, CodeObject::new(target).add(&code).finish()?)?;
    println!("{} bytes of code, {} VGPRs, {} spills", code.bytes.len(), code.usage.vgprs, code.usage.vgpr_spills);
    Ok(())
}
