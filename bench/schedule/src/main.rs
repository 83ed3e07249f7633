//! `model-cycles loops TARGET FILE` reads loop bodies in assembly, with a blank line between two, and prints the cycles of
//! one trip through each for a lone wave.
//!
//! `model-cycles mir TARGET FILE` reads MIR from before allocation, and prints a line for each function: its name, and its
//! cycles and waves as it is, and then as the back end would schedule it.
//!
//! `model-cycles finished TARGET FILE` reads a file of finished assembly, and prints a line for each function: its name, and
//! the cycles for which one wave is busy and for which it is stalled.

use std::error::Error;

use gpu_amdgpu::Function;
use gpu_amdgpu::schedule::{View, plan};
use gpu_flow::Block;
use gpu_formats::asm::Assembly;
use gpu_formats::mir::{Module, regalloc::Facts};
use gpu_isa::Isa;
use gpu_schedule::{Schedule, Scheduled, Scheduler, model};
use gpu_targets::{FileId, Target};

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

fn mir(target: &Target, text: &str) -> Result<()> {
    let vector = target.registers.group_of(FileId::VGPR).ok_or("the target is not AMD's")?;
    for function in Module::parse(text)?.functions() {
        let facts = Facts::read(function, target)?;
        let view = View::new(function, &facts);
        let given = Schedule { demand: Scheduler::new(&view)?.demand().unwrap_or_default(), ..Schedule::default() };
        print!("{}", function.name());
        for schedule in [given, plan(&view, facts.files(), None, false)?] {
            let waves = vector.waves(schedule.demand.vector.try_into()?).min(facts.files().max_waves);
            print!(" {} {waves}", model::cycles(&Scheduled::new(&view, &schedule))?.shared_by(waves));
        }
        println!();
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
    const USAGE: &str = "usage: model-cycles loops|mir|finished TARGET FILE";
    let [kind, target, path] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else { return Err(USAGE.into()) };
    let (target, text) = (Target::find(target, None)?, std::fs::read_to_string(path)?);
    match kind.as_str() {
        "loops" => loops(target, &text),
        "mir" => mir(target, &text),
        "finished" => finished(target, &text),
        _ => Err(USAGE.into()),
    }
}
