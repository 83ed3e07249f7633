//! Timing a built candidate with the user's command.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use gpu_problem_cache::Time;

use super::Choice;
use crate::files::Error;

/// Lines of a failed command's complaint that are passed on.
const COMPLAINT_LINES: usize = 5;

/// Runs `command` through the shell on a file that holds `code`. The inner error says why the candidate failed.
///
/// The kernel's name is not ours, so it travels in the environment and never in the command.
pub(super) fn run(
    command: &str,
    (code, extension): (&[u8], &str),
    kernel: &str,
    choice: Choice,
) -> Result<Result<Duration, String>, Error> {
    let folder = tempfile::tempdir().map_err(Error::io(&std::env::temp_dir()))?;
    let file = folder.path().join(format!("candidate.{extension}"));
    std::fs::write(&file, code).map_err(Error::io(&file))?;
    let path = file.to_str().and_then(|path| shlex::try_quote(path).ok());
    let path =
        path.ok_or_else(|| Error::Usage(format!("{}: a shell cannot take this path; set TMPDIR", file.display())))?;
    let script =
        if command.contains("{}") { command.replace("{}", &path) } else { format!("{} {path}", command.trim_end()) };

    let mut shell = Command::new("sh");
    shell.args(["-c", &script, "sh"]).arg(&file).stdin(Stdio::null()).env("GPU_PASSES_KERNEL", kernel);
    let settings = [("WAVES", choice.waves), ("SIMD", choice.simd), ("GRF", choice.grf.map(u32::from))];
    for (name, value) in settings {
        shell.env(format!("GPU_PASSES_{name}"), value.map(|value| value.to_string()).unwrap_or_default());
    }
    tracing::info!(command = ?shell, "running");
    let start = Instant::now();
    let output = shell.output().map_err(Error::io("sh".as_ref()))?;
    let elapsed = start.elapsed();
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<_> = complaint.lines().collect();
        let last = lines[lines.len().saturating_sub(COMPLAINT_LINES)..].iter().map(|line| format!("\n  {line}"));
        return Ok(Err(format!("the benchmark failed ({}){}", output.status, last.collect::<String>())));
    }
    Ok(printed_time(&String::from_utf8_lossy(&output.stdout)).unwrap_or(Ok(elapsed)))
}

/// The time on the last line, if that is a number: milliseconds, unless a unit follows.
fn printed_time(output: &str) -> Option<Result<Duration, String>> {
    let line = output.lines().map(str::trim).rfind(|line| !line.is_empty())?;
    let units = [("ns", 1e-6), ("us", 1e-3), ("µs", 1e-3), ("ms", 1.0), ("s", 1e3), ("", 1.0)];
    let (number, ms) = units.into_iter().find_map(|(unit, ms)| Some((line.strip_suffix(unit)?, ms)))?;
    let time = Time::duration_of_ms(number.trim().parse::<f64>().ok()? * ms);
    Some(time.map_err(|_| format!("the benchmark printed `{line}`, which is no time")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_line_is_the_time_if_it_is_a_number() {
        let micros = |output| printed_time(output).map(|time| time.map(|time| time.as_micros()).ok());
        for output in ["1.5", "warming up\r\n 1.5 ms\r\n\r\n", "1500us", "1500 µs", "1.5e6 ns", "0.0015s"] {
            assert_eq!(micros(output), Some(Some(1500)), "{output}");
        }
        assert_eq!(["", "done", "1.5\nall tests pass"].map(micros), [None; 3]);
        assert_eq!(["-1", "nan", "inf"].map(micros), [Some(None); 3]);
    }
}
