//! Prints a kernel for gfx950. Usage: `example-compiler [ROWS]`; 70 rows are enough to make it spill.

use std::io::Write;
use std::process::ExitCode;

use example_compiler::{assembly, compile, kernel};
use gpu_passes::PassError;
use gpu_passes::targets::GFX950;

fn run() -> Result<(), PassError> {
    let rows = std::env::args().nth(1).map_or(Ok(4), |rows| rows.parse());
    let mut kernel = kernel::polynomials(rows.map_err(|_| "usage: example-compiler [ROWS], with at most 65,535 rows")?);
    compile(&mut kernel, &GFX950)?;
    Ok(std::io::stdout().write_all(assembly::print("polynomials", &kernel).as_bytes())?)
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::from(2)
}
