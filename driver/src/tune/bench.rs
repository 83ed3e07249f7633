//! Timing a built candidate with the user's command.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use gpu_problem_cache::Time;

use super::Choice;
use crate::files::{Error, SearchOptions};
use crate::toolchain::processes;

/// Lines of a failed command's complaint that are passed on.
const COMPLAINT_LINES: usize = 5;

/// How much of the end of what a command prints is read.
const TAIL_BYTES: u64 = 64 << 10;

/// Runs `command` through the shell on a file that holds `code`. The inner error says why the candidate failed.
///
/// The kernel's name is not ours, so it travels in the environment and never in the command.
pub(super) fn run(
    command: &str,
    (code, extension): (&[u8], &str),
    kernel: &str,
    choice: Choice,
    search: SearchOptions,
) -> Result<Result<Duration, String>, Error> {
    let folder = processes::temporary_folder()?;
    let file = folder.path().join(format!("candidate.{extension}"));
    std::fs::write(&file, code).map_err(Error::io(&file))?;
    let path = file.to_str().and_then(|path| shlex::try_quote(path).ok());
    let path =
        path.ok_or_else(|| Error::Usage(format!("{}: a shell cannot take this path; set TMPDIR", file.display())))?;
    let script =
        if command.contains("{}") { command.replace("{}", &path) } else { format!("{} {path}", command.trim_end()) };

    let mut shell = Command::new("sh");
    shell.args(["-c", &script, "sh"]).arg(&file).stdin(Stdio::null()).env("GPU_PASSES_KERNEL", kernel);
    let settings = [
        ("WAVES", choice.waves),
        ("SCHEDULE", choice.schedule.map(u32::from)),
        ("SIMD", choice.simd),
        ("GRF", choice.grf.map(u32::from)),
    ];
    for (name, value) in settings {
        shell.env(format!("GPU_PASSES_{name}"), value.map(|value| value.to_string()).unwrap_or_default());
    }
    tracing::info!(command = ?shell, "running");
    // The command prints to files, because a process that it leaves running would keep a pipe open.
    let [out, err] = ["stdout", "stderr"].map(|name| folder.path().join(name));
    let create = |path| File::options().append(true).create(true).open(path).map_err(Error::io(path));
    shell.stdout(create(&out)?).stderr(create(&err)?);
    let start = Instant::now();
    let ended = processes::run(&mut shell, search.timeout, |mut child| Ok((child.wait()?, start.elapsed())));
    let Some((status, elapsed)) = ended.map_err(Error::io("sh".as_ref()))? else {
        let limit = search.timeout.unwrap_or_default();
        return Ok(Err(format!("the benchmark timed out: it was ended after {limit:?}")));
    };
    if !status.success() {
        let complaint = tail(&err)?;
        let lines: Vec<_> = complaint.lines().collect();
        let last = lines[lines.len().saturating_sub(COMPLAINT_LINES)..].iter().map(|line| format!("\n  {line}"));
        return Ok(Err(format!("the benchmark failed ({status}){}", last.collect::<String>())));
    }
    Ok(if search.time_command { Ok(elapsed) } else { printed_time(&tail(&out)?) })
}

/// The end of what the command printed to `path`.
fn tail(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let mut read = || {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        file.take(TAIL_BYTES).read_to_end(&mut bytes)
    };
    read().map_err(Error::io(path))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The time on the last line: milliseconds, unless a unit follows.
fn printed_time(output: &str) -> Result<Duration, String> {
    const ADVICE: &str = "its last line must be only a time, such as `1.5` or `20 us`; \
                          --time-command takes the command's own running time instead";
    let Some(line) = output.trim_start_matches('\u{feff}').lines().map(str::trim).rfind(|line| !line.is_empty()) else {
        return Err(format!("the benchmark printed no time: {ADVICE}"));
    };
    let units = [("ns", 1e-6), ("us", 1e-3), ("µs", 1e-3), ("μs", 1e-3), ("ms", 1.0), ("s", 1e3), ("", 1.0)];
    let ms = units.into_iter().find_map(|(unit, ms)| Some(line.strip_suffix(unit)?.trim().parse::<f64>().ok()? * ms));
    ms.and_then(|ms| Time::duration_of_ms(ms).ok())
        .ok_or_else(|| format!("the benchmark printed `{line:.200}`, which is no time: {ADVICE}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_line_is_the_time_if_it_is_a_number() {
        let micros = |output| printed_time(output).map(|time| time.as_micros()).ok();
        for output in ["1.5", "warming up\r\n 1.5 ms\r\n\r\n", "1500us", "1500 µs", "1.5e6 ns", "0.0015s"] {
            assert_eq!(micros(output), Some(1500), "{output}");
        }
        assert_eq!(["", "time: 3 ms", "1,5", "1.5\nall tests pass", "-1", "nan", "inf"].map(micros), [None; 7]);
    }
}
