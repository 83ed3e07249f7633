//! `model-cycles loops TARGET FILE` reads loop bodies in assembly, with a blank line between two, and prints the cycles of
//! one trip through each for a lone wave.
//!
//! `model-cycles finished TARGET FILE` reads a compiler's assembly, and prints a line for each function: its name, the
//! cycles in which a wave is busy, and those in which it is stalled.
//!
//! `model-cycles naive TARGET FOLDER` compiles the naive kernels of the back end's tests, and writes each to the folder as
//! MIR, in the order in which it was built. It prints a line for each: its name, its cycles when compiled, its waves, its
//! reloads, and those of them that are waited for at once.

mod mir;
#[path = "../../../amdgpu/tests/naive/mod.rs"]
mod naive;

use std::error::Error;
use std::fs;
use std::path::Path;

use gpu_amdgpu::Function;
use gpu_amdgpu::backend::{Backend, Routine};
use gpu_amdgpu::schedule::View;
use gpu_flow::Block;
use gpu_formats::asm::Assembly;
use gpu_isa::Isa;
use gpu_schedule::model;
use gpu_targets::Target;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn loops(target: &Target, text: &str) -> Result<()> {
    let isa = Isa::of(target).ok_or("the target is not AMD's")?;
    for body in text.split("\n\n") {
        let mut function = Function::default();
        function.start_block();
        for line in body.lines() {
            let instruction = isa.parse(line).map_err(|error| format!("{line}: {error}"))?;
            function.push(instruction.description, &instruction.operands);
        }
        println!("{}", model::cycles_of_a_trip(&View::for_model(&function, isa)?, Block::ENTRY)?.shared_by(1));
    }
    Ok(())
}

fn naive_kernels(target: &Target, folder: &Path) -> Result<()> {
    let isa = Isa::of(target).ok_or("the target is not AMD's")?;
    for (name, kernel) in naive::kernels(target)? {
        let (routine, mut text) = (Routine::try_from(kernel)?, String::new());
        mir::print(&routine, &mut text)?;
        fs::write(folder.join(format!("{name}.mir")), text)?;
        let (compiled, function) = naive::compile(Backend::default(), routine);
        let cycles = model::cycles(&View::for_model(&function, isa)?)?.shared_by(compiled.waves);
        let (reloads, awaited) = naive::reloads(&function);
        println!("{name} {cycles} {} {reloads} {awaited}", compiled.waves);
    }
    Ok(())
}

fn finished(target: &'static Target, text: &str) -> Result<()> {
    for function in Assembly::read_compiled(text, target)?.functions() {
        let isa = Isa::of(function.target()).ok_or("the target is not AMD's")?;
        let cycles = model::cycles(&View::for_model(function.code(), isa)?)?;
        println!("{} {} {}", function.name().unwrap_or("-"), cycles.busy, cycles.stalled);
    }
    Ok(())
}

fn main() -> Result<()> {
    const USAGE: &str = "usage: model-cycles loops|finished|naive TARGET PATH";
    let [kind, target, path] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else { return Err(USAGE.into()) };
    let target = Target::find(target, None)?;
    match kind.as_str() {
        "loops" => loops(target, &fs::read_to_string(path)?),
        "finished" => finished(target, &fs::read_to_string(path)?),
        "naive" => naive_kernels(target, Path::new(path)),
        _ => Err(USAGE.into()),
    }
}
