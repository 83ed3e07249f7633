//! `gpu-passes targets`.

use gpu_passes::files::{Error, TargetChoice};
use gpu_passes::targets::Target;

use crate::{Verdict, console};

/// Describe the targets: registers, occupancy and wait counters.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  gpu-passes targets\n  gpu-passes targets gfx1201 --wave 64")]
pub struct Arguments {
    /// The one target to describe.
    #[arg(value_name = "T")]
    target: Option<String>,
    /// The one wavefront size to describe.
    #[arg(long)]
    wave: Option<u32>,
}

pub fn run(Arguments { target, wave }: Arguments) -> Result<Verdict, Error> {
    let choice = target.map(|id| TargetChoice { id: Some(id), wave_size: wave }.resolve(None, None));
    let name = choice.transpose().map_err(Error::Usage)?.map(|target| target.name);
    let is_chosen = |target: &&&Target| {
        name.is_none_or(|name| name == target.name) && wave.is_none_or(|size| size == target.wave_size)
    };
    let pages: Vec<_> = Target::all().iter().filter(is_chosen).map(|target| page(target)).collect();
    if pages.is_empty() {
        return Err(Error::Usage("no target runs wavefronts of that size".to_owned()));
    }
    console::print(pages.join("\n")).map(|()| Verdict::Done)
}

fn page(target: &Target) -> String {
    let sizes: Vec<_> = target.simd_sizes.iter().map(u32::to_string).collect();
    let (name, lanes, sizes) = (target.name, target.wave_size, sizes.join(", "));
    format!("{name}, wave{lanes}\n  SIMD sizes: {sizes}\n{}{}", target.registers, target.dependencies)
}
