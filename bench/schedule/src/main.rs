//! `model-cycles loops TARGET FILE` reads loop bodies in assembly, with a blank line between two, and prints the cycles of
//! one trip through each for a lone wave.
//!
//! `model-cycles mir TARGET FILE` reads MIR from before allocation, and prints a line for each function: its name, and its
//! cycles and waves as it is, and then as the back end would schedule it.

use std::error::Error;

use gpu_amdgpu::Function;
use gpu_amdgpu::schedule::{View, plan};
use gpu_flow::Block;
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

fn main() -> Result<()> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [kind, target, path] if kind == "loops" || kind == "mir" => {
            let print = if kind == "loops" { loops } else { mir };
            print(Target::find(target, None)?, &std::fs::read_to_string(path)?)
        }
        _ => Err("usage: model-cycles loops|mir TARGET FILE".into()),
    }
}
