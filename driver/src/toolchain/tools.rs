//! Finding and running LLVM's programs and Intel's assembler.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, OnceLock};

use super::processes;
use crate::files::Error;

/// The one major version of LLVM whose MIR and pass names the splice knows.
const LLVM_VERSION: u32 = 22;

/// An outside program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// `llc`.
    Llc,
    /// `ld.lld`.
    Lld,
    /// `llvm-mc`.
    Mc,
    /// `llvm-dis`.
    Dis,
    /// `opt`.
    Opt,
    /// `iga64`, Intel's assembler.
    Iga,
}

impl Tool {
    const COUNT: usize = Self::Iga as usize + 1;

    /// Its name, the environment variable that can point to it, and the Debian package that holds it.
    fn facts(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Llc => ("llc", "GPU_PASSES_LLC", "llvm"),
            Self::Lld => ("ld.lld", "GPU_PASSES_LLD", "lld"),
            Self::Mc => ("llvm-mc", "GPU_PASSES_LLVM_MC", "llvm"),
            Self::Dis => ("llvm-dis", "GPU_PASSES_LLVM_DIS", "llvm"),
            Self::Opt => ("opt", "GPU_PASSES_OPT", "llvm"),
            Self::Iga => ("iga64", "GPU_PASSES_IGA64", "libigc-tools"),
        }
    }

    /// The program's name.
    pub fn name(self) -> &'static str {
        self.facts().0
    }

    fn advice(self) -> String {
        let (name, variable, package) = self.facts();
        if self == Self::Iga {
            return format!("install it (on Debian: apt install {package}), point {variable} to it, or use --emit asm");
        }
        format!(
            "install {name} {LLVM_VERSION} (on Debian: apt install {package}-{LLVM_VERSION}), \
             or point --llvm-bin or {variable} to it"
        )
    }
}

/// Where the programs are. Each is looked for once, when it is first needed: where its environment
/// variable points, else, if it is LLVM's, in the folder given, else on the path.
#[derive(Clone, Debug, Default)]
pub struct Tools {
    folder: Option<PathBuf>,
    found: Arc<[OnceLock<Result<PathBuf, String>>; Tool::COUNT]>,
}

impl Tools {
    /// Looks in `folder` instead of on the path.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..Self::default() }
    }

    /// Where `tool` is. The error says what to install.
    pub fn locate(&self, tool: Tool) -> Result<&Path, Error> {
        let found = self.found[tool as usize].get_or_init(|| self.search(tool));
        found.as_deref().map_err(|problem| Error::Tool(format!("{problem}; {}", tool.advice())))
    }

    fn search(&self, tool: Tool) -> Result<PathBuf, String> {
        let (name, variable, _) = tool.facts();
        let names = [format!("{name}-{LLVM_VERSION}"), name.to_owned()];
        let folder = self.folder.as_ref().filter(|_| tool != Tool::Iga);
        let (candidates, place) = match (std::env::var_os(variable).filter(|path| !path.is_empty()), folder) {
            (Some(path), _) => (vec![PathBuf::from(&path)], format!("at {}", path.display())),
            (None, Some(folder)) => (names.map(|name| folder.join(name)).into(), format!("in {}", folder.display())),
            (None, None) => (names.map(PathBuf::from).into(), "on the path".to_owned()),
        };
        let mut problem = format!("{name} was not found {place}");
        for path in candidates.into_iter().filter_map(|candidate| which::which(candidate).ok()) {
            if tool == Tool::Iga {
                return Ok(path);
            }
            match major_version(&path) {
                Some(LLVM_VERSION) => return Ok(path),
                Some(other) => problem = format!("{} is version {other}, not {LLVM_VERSION}", path.display()),
                None => problem = format!("{} does not tell its version", path.display()),
            }
        }
        Err(problem)
    }

    /// Runs `tool` with `stdin` as its standard input. Returns its standard output and standard error.
    pub fn run(
        &self,
        tool: Tool,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        stdin: &[u8],
    ) -> Result<(Vec<u8>, String), Error> {
        let path = self.locate(tool)?;
        let mut command = Command::new(path);
        command.args(arguments);
        tracing::info!(?command, "running");
        let output = output_of(&mut command, stdin).map_err(Error::io(path))?;
        let messages = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            let words = [command.get_program()].into_iter().chain(command.get_args()).map(OsStr::to_string_lossy);
            let (name, status, line) = (tool.name(), output.status, words.collect::<Vec<_>>().join(" "));
            return Err(Error::Tool(format!(
                "{name} failed ({status}):\n{}\nthe command was: {line}",
                abridge(&messages)
            )));
        }
        Ok((output.stdout, messages.into_owned()))
    }
}

fn output_of(command: &mut Command, stdin: &[u8]) -> io::Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = processes::run(command, None, |mut child| {
        let pipe = child.stdin.take();
        std::thread::scope(|scope| {
            // A tool that stops reading has failed, and its status says so.
            scope.spawn(move || pipe.map(|mut pipe| pipe.write_all(stdin)));
            child.wait_with_output()
        })
    })?;
    Ok(output.expect("there is no time limit"))
}

fn major_version(path: &Path) -> Option<u32> {
    // Starting one of these programs takes longer than our passes do, and Debian's layout tells the version.
    if path.canonicalize().ok()?.starts_with(format!("/usr/lib/llvm-{LLVM_VERSION}/bin")) {
        return Some(LLVM_VERSION);
    }
    let output = output_of(Command::new(path).arg("--version"), &[]).ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let (_, version) = text.split_once("LLVM version ").or_else(|| text.split_once("LLD "))?;
    version.split('.').next()?.parse().ok()
}

/// A tool's complaint, without the function that the machine verifier prints first and the stack dump after.
fn abridge(messages: &str) -> String {
    const MOST_LINES: usize = 30;
    let complaint = &messages[messages.find("*** Bad machine code").unwrap_or(0)..];
    let lines = complaint.lines().take_while(|line| !line.starts_with("Stack dump without symbol names"));
    lines.filter(|line| !line.starts_with("PLEASE submit")).take(MOST_LINES).collect::<Vec<_>>().join("\n")
}
