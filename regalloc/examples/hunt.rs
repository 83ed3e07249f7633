//! Looks for faults in the allocator, or replays one.
//!
//! ```text
//! hunt FIRST LAST FOLDER     tries those seeds, and saves the smallest reproducer of each kind of failure
//! hunt FILE [ITERATIONS]     allocates a program in the text form, prints it and judges it; if it cannot be
//!                            allocated, prints the state after each phase
//! hunt --fuzzed FILE         prints the smallest reproducer for an input that the fuzzer saved
//! ```

use gpu_regalloc::dump::Phase;
use gpu_regalloc::testing::{Failure, allocate_and_judge, case, reproducer, seeded_bytes};
use gpu_regalloc::text::Program;
use gpu_regalloc::{Allocator, Options};
use std::collections::BTreeMap;
use std::error::Error;
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let run = || match &arguments[..] {
        [first, last, folder] => hunt(first.parse()?..=last.parse()?, Path::new(folder)),
        [flag, file] if flag == "--fuzzed" => explain(&std::fs::read(file)?),
        [file] => replay(file, Options::default()),
        [file, iterations] => replay(file, Options { max_iterations: iterations.parse()?, ..Options::default() }),
        _ => Err("usage: hunt FIRST LAST FOLDER | FILE [ITERATIONS] | --fuzzed FILE".into()),
    };
    run().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn replay(file: &str, options: Options) -> Result<(), Box<dyn Error>> {
    let program: Program = std::fs::read_to_string(file)?.parse()?;
    let mut allocator = Allocator::new();
    allocator.dump_after(&Phase::ALL);
    let allocation =
        allocator.run(&program, &program.files, &options).inspect_err(|_| print!("{}", allocator.dump()))?;
    print!("{:#}", program.allocated(&allocation));
    Ok(allocate_and_judge(&program, &options)?)
}

fn explain(bytes: &[u8]) -> Result<(), Box<dyn Error>> {
    std::panic::set_hook(Box::new(|_| {}));
    let (program, options) = case(bytes);
    Ok(allocate_and_judge(&program, &options)
        .inspect_err(|failure| print!("{}", reproducer(&program, &options, failure)))?)
}

fn hunt(seeds: RangeInclusive<u64>, folder: &Path) -> Result<(), Box<dyn Error>> {
    std::panic::set_hook(Box::new(|_| {}));
    let mut kinds = BTreeMap::<String, Vec<_>>::new();
    for seed in seeds {
        let (program, options) = case(&seeded_bytes(seed));
        if let Err(failure) = allocate_and_judge(&program, &options) {
            let is_cut_short = matches!(failure, Failure::Refused(_)) && options.max_iterations < 3;
            let budget = if is_cut_short { ", few iterations" } else { "" };
            let kind = format!("{:?}{budget}: {}", program.files.target.vendor, without_numbers(&failure));
            eprintln!("seed {seed}: {kind}");
            kinds.entry(kind).or_default().push((program.insts.len(), seed, failure));
        }
    }
    for (kind, failures) in &kinds {
        let Some((_, seed, failure)) = failures.iter().min_by_key(|failure| failure.0) else { continue };
        let (program, options) = case(&seeded_bytes(*seed));
        let file = folder.join(format!("seed-{seed}.txt"));
        std::fs::create_dir_all(folder)?;
        std::fs::write(&file, reproducer(&program, &options, failure))?;
        println!("{} times, as in {}: {kind}", failures.len(), file.display());
    }
    if kinds.is_empty() { Ok(()) } else { Err(format!("{} kinds of failure", kinds.len()).into()) }
}

fn without_numbers(failure: &Failure) -> String {
    let text = match failure {
        Failure::Rejected(error) => format!("{:?}", error.fault),
        Failure::Refused(error) => format!("{error:?}"),
        Failure::Panicked(message) => message.replace('\n', " "),
        _ => failure.to_string(),
    };
    text.chars().take_while(|c| !matches!(c, '\n' | ';' | '{')).filter(|c| !c.is_ascii_digit()).collect()
}
