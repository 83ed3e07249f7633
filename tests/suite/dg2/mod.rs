//! G4 IR on dg2: reading it, the checker and the interpreter, allocation, scoreboard marks and programs.

mod allocation;
mod checker;
mod corpus;
mod driver;
mod hazards;
mod marks;
mod programs;
mod random;
mod reader;

use std::path::{Path, PathBuf};

use gpu_formats::g4;
use gpu_passes::files::{self, Error, FunctionStatistics, Input, Options};
use gpu_passes::{Pipeline, RegAlloc};

const END: &str = "(W) mov (8) End(0,0)<1>:ud R0_Copy0(0,0)<1;1,0>:ud
(W) send.gtwy (1) null<1>:ud End(0,0) 0x2000010:ud {EOT}";

/// A kernel that runs `body` and ends. Each of `variables` is `NAME:BYTES` for a general variable, or
/// `NAME:f16`, `NAME:f32` or `NAME:a` for a flag or an address.
fn kernel(simd: u32, variables: &str, body: &str) -> String {
    let declare = |(variable, id): (&str, u32)| {
        let (name, kind) = variable.split_once(':').unwrap();
        let facts = match kind {
            "f16" => "rf=f16 size=2 type=uw align=1".to_owned(),
            "f32" => "rf=f32 size=4 type=uw align=2".to_owned(),
            "a" => "rf=a size=32 type=uw align=1".to_owned(),
            "4" => "rf=r size=4 type=d align=2".to_owned(),
            bytes => format!("rf=r size={bytes} type=d align=16"),
        };
        format!("//.declare {name} ({id}) {facts} words\n")
    };
    let declares: String = variables.split_whitespace().chain(["End:32"]).zip(35..).map(declare).collect();
    format!(".kernel test\n{declares}// simdSize = {simd}\n{body}\n{END}\n")
}

/// A message that writes two registers of `data` to memory, which keeps them alive.
fn store(data: &str) -> String {
    format!("sends.dc1 (16) null:w r2.0 {data} 0x8c:ud 0x4025e00:ud // dstLen=0, src0Len=2, src1Len=2")
}

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels/dg2").join(name)
}

fn sample_text(name: &str) -> String {
    std::fs::read_to_string(sample(name)).unwrap()
}

fn options(grf: Option<u16>, max_iterations: Option<u32>) -> Options {
    let mut options = Options::default();
    (options.allocation.grf, options.allocation.max_iterations) = (grf, max_iterations);
    options
}

/// The allocated text, which the checker and the interpreter have accepted.
fn allocate(before: &str, options: &Options) -> Result<(String, FunctionStatistics), Error> {
    let mut after = Vec::new();
    let mut statistics = files::allocate(&Input::new("test.g4", before), options, &mut after)?;
    let after = String::from_utf8(after).unwrap();
    match judge(before, &after) {
        [None, None] => Ok((after, statistics.functions.remove(0))),
        faults => Err(Error::Rejected(format!("{faults:?}"))),
    }
}

/// What the checker and the interpreter have against `after`.
fn judge(before: &str, after: &str) -> [Option<String>; 2] {
    let before = &g4::read(before).unwrap()[0];
    match g4::read(after) {
        Ok(after) => [g4::check(before, &after[0]).err(), g4::interpret(before, &after[0], 0..6).err()],
        Err(error) => [Some(error.clone()), Some(error)],
    }
    .map(|fault| fault.map(|fault| fault.to_string()))
}

/// Allocates `before` as `compile` would with `grfs` registers, and tries its marks with up to `removals` removed.
fn try_marks(before: &str, grfs: u16, removals: usize, seed: u64) -> g4::testing::Removals {
    let inputs = [Input::new("test.g4", before)];
    let mut kernel = files::Dg2Kernel::read(&inputs, &options(Some(grfs), None)).unwrap().remove(0);
    let mut pipeline = Pipeline::new().then(RegAlloc::default());
    pipeline.run(&mut kernel, &gpu_targets::DG2, Default::default()).unwrap();
    let outcome = g4::testing::scoreboard_trial(&g4::read(before).unwrap()[0], kernel.g4(), removals, seed);
    let outcome = outcome.unwrap_or_else(|problem| panic!("seed {seed}: {problem}"));
    assert!(outcome.tried > 0);
    outcome
}
