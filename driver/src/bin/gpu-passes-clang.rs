//! `gpu-passes hip` as one program, for build systems that take a compiler but no command in front of it.
//!
//! `GPU_PASSES_CLANG` names the real compiler, and `GPU_PASSES_FLAGS` holds options of `gpu-passes hip`.

use std::env;
use std::error::Error;
use std::process::{Command, ExitCode};

const COMPILERS: [&str; 2] = ["clang++-22", "clang++"];

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("gpu-passes-clang: error: {error}");
        ExitCode::from(2)
    })
}

fn run() -> Result<ExitCode, Box<dyn Error>> {
    let own_path = env::current_exe()?;
    let named = env::var_os("GPU_PASSES_CLANG").filter(|name| !name.is_empty());
    let names = named.map_or_else(|| COMPILERS.map(Into::into).into(), |name| vec![name]);
    // This program may itself be on the path under clang's name.
    let mut found = names.iter().flat_map(|name| which::which_all(name).into_iter().flatten());
    let clang = found.find(|path| path.canonicalize().is_ok_and(|path| path != own_path));
    let clang = clang.ok_or("clang was not found; set GPU_PASSES_CLANG to the compiler that builds your HIP code")?;
    let flags = shlex::split(&env::var("GPU_PASSES_FLAGS").unwrap_or_default());
    let flags = flags.ok_or("GPU_PASSES_FLAGS has a quote that is not closed")?;

    let program = own_path.with_file_name("gpu-passes");
    let mut command = Command::new(&program);
    command.arg("hip").args(flags).arg("--").arg(clang).args(env::args_os().skip(1));
    hand_over(&mut command).map_err(|error| format!("{}: {error}", program.display()).into())
}

/// The command takes this process's place, so that a signal from the build system reaches it.
#[cfg(unix)]
fn hand_over(command: &mut Command) -> std::io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
fn hand_over(command: &mut Command) -> std::io::Result<ExitCode> {
    Ok(if command.status()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
