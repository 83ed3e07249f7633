//! `cache` and `tune` as a user meets them, and what any command leaves on disk.
#![cfg(feature = "cli")]

mod commands;
mod messages;
mod outputs;
mod signals;
mod tune;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

struct Shell(tempfile::TempDir);

impl Shell {
    /// A folder that holds `files`.
    fn with(files: &[(&str, &str)]) -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| fs::write(shell.path(name), text).unwrap());
        shell
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    fn names(&self) -> Vec<String> {
        let names = fs::read_dir(self.path("")).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.collect();
        names.sort();
        names
    }

    /// `gpu-passes` with the words of `line`, quoted as for a shell.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpu-passes"));
        command.args(shlex::split(line).unwrap()).current_dir(self.path("")).env("TMPDIR", self.path(""));
        command
    }

    /// Standard output and standard error of a command that must end with `status`.
    fn run(&self, status: i32, line: &str) -> (String, String) {
        Self::expect(status, line, &mut self.command(line))
    }

    /// The same for a line of shell, in which `$G` is `gpu-passes`.
    fn script(&self, status: i32, line: &str) -> (String, String) {
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(self.path("")).env("G", env!("CARGO_BIN_EXE_gpu-passes"));
        Self::expect(status, line, &mut shell)
    }

    fn expect(status: i32, line: &str, command: &mut Command) -> (String, String) {
        let output = command.output().unwrap();
        let printed = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{line}: {printed:?}");
        printed.into()
    }

    /// The solution of each entry, in the order of `cache list`.
    fn solutions(&self, file: &str) -> Vec<String> {
        self.run(0, &format!("cache list {file}"))
            .0
            .lines()
            .map(|line| line.split('\t').nth(3).unwrap().into())
            .collect()
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
