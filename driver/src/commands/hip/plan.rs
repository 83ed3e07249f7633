//! The jobs that clang's driver would run for a command line, as its option `-###` prints them.
//!
//! Asking the driver spares us its thousands of options: a job names its one input, output and processor in full.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::files::Error;
use crate::toolchain::processes;

/// One run of the compiler proper, of a linker or of the bundler.
#[derive(Clone, Debug)]
pub(super) struct Job {
    /// The program, and then its arguments.
    pub words: Vec<String>,
}

impl Job {
    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    /// The argument after each occurrence of `flag`.
    pub fn values<'a>(&'a self, flag: &'a str) -> impl DoubleEndedIterator<Item = &'a str> {
        self.words.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].as_str())
    }

    /// The argument after the last occurrence of `flag`.
    pub fn value<'a>(&'a self, flag: &'a str) -> Option<&'a str> {
        self.values(flag).next_back()
    }

    /// Whether this is the compiler proper, working on HIP's device code for an AMD GPU.
    pub fn is_for_device(&self) -> bool {
        self.has("-cc1") && self.has("-fcuda-is-device") && self.value("-triple") == Some("amdgcn-amd-amdhsa")
    }

    /// The flag that makes this job end in machine code for an AMD GPU, if it does.
    pub fn device_code_flag(&self) -> Option<&'static str> {
        let flag = ["-emit-obj", "-S"].into_iter().find(|flag| self.has(flag));
        flag.filter(|_| self.is_for_device() && !self.has("-emit-llvm"))
    }

    /// Runs the job with our standard streams. Returns whether it succeeded.
    pub fn run(&self) -> Result<bool, Error> {
        run(Command::new(&self.words[0]).args(&self.words[1..]))
    }
}

/// Runs `command` with our standard streams. Returns whether it succeeded.
pub(super) fn run(command: &mut Command) -> Result<bool, Error> {
    tracing::info!(?command, "running");
    let status = processes::run(command, None, |mut child| child.wait());
    Ok(status.map_err(Error::io(command.get_program().as_ref()))?.is_some_and(|status| status.success()))
}

pub(super) struct Plan {
    pub jobs: Vec<Job>,
    /// The other lines that the driver printed: its version, and its own warnings.
    pub messages: Vec<String>,
}

impl Plan {
    /// Asks `clang` what it would do with `arguments`. The jobs keep their temporary files in `folder`.
    ///
    /// There is no plan if the driver objects to the arguments, or if a path in them is not UTF-8.
    pub fn of(clang: &Path, arguments: &[OsString], folder: &Path) -> Result<Option<Self>, Error> {
        let mut command = Command::new(clang);
        command.arg("-###").args(arguments).env("TMPDIR", folder);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        let output = processes::run(&mut command, None, |child| child.wait_with_output()).map_err(Error::io(clang))?;
        let printed = output.filter(|output| output.status.success()).map(|output| String::from_utf8(output.stderr));
        Ok(printed.and_then(Result::ok).and_then(|printed| Self::parse(&printed)))
    }

    fn parse(printed: &str) -> Option<Self> {
        let (mut plan, mut pending) = (Self { jobs: Vec::new(), messages: Vec::new() }, String::new());
        for line in printed.split_inclusive('\n') {
            if pending.is_empty() && !line.starts_with(" \"") {
                plan.messages.push(line.trim_end().to_owned());
                continue;
            }
            // A job is quoted as for a shell, and goes on in the next line if one of its arguments holds a line end.
            pending.push_str(line);
            if let Some(words) = shlex::split(&pending) {
                plan.jobs.push(Job { words });
                pending.clear();
            }
        }
        // Some releases of the driver exit with 0 from `-###` after an error.
        (pending.is_empty() && !plan.messages.iter().any(|line| line.contains("error: "))).then_some(plan)
    }
}

#[cfg(test)]
mod tests {
    use super::Plan;

    #[test]
    fn an_argument_keeps_its_quotes_dollars_backslashes_and_line_ends() {
        let printed = "clang version 22\n \"cc\" \"-D\" \"A=\\\"\\$x\\\\ \n y\\\"\"\n (in-process)\n \"ld\" \"\"\n";
        let plan = Plan::parse(printed).unwrap();
        assert_eq!(plan.jobs[0].words, ["cc", "-D", "A=\"$x\\ \n y\""]);
        assert_eq!(plan.jobs[1].words, ["ld", ""]);
    }
}
