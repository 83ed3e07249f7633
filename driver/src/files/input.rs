//! An input file and its format.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use super::Error;
use crate::toolchain::tools::{Tool, Tools};

/// The name of the input that `-` stands for.
const STANDARD_INPUT: &str = "<stdin>";

/// How `llvm-dis` begins its output.
const DISASSEMBLED_BITCODE: &[u8] = b"; ModuleID = ";

/// What kind of code a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// LLVM IR as text.
    Ir,
    /// LLVM IR as bitcode.
    Bitcode,
    /// LLVM's machine IR.
    Mir,
    /// AMD assembly, or `llvm-objdump`'s output.
    Assembly,
    /// An ELF file.
    CodeObject,
    /// IGC's G4 IR.
    G4,
}

impl Format {
    /// How a message names it.
    pub fn description(self) -> &'static str {
        match self {
            Self::Ir => "LLVM IR",
            Self::Bitcode => "LLVM bitcode",
            Self::Mir => "MIR",
            Self::Assembly => "assembly",
            Self::CodeObject => "a code object",
            Self::G4 => "G4 IR",
        }
    }
}

/// A file's name and contents.
#[derive(Clone, Debug)]
pub struct Input {
    /// The name that messages use. Its extension tells the format.
    pub name: String,
    /// The contents.
    pub bytes: Vec<u8>,
}

impl Input {
    /// The most bytes that [`Input::read`] takes.
    pub const MAX_BYTES: u64 = 1 << 30;

    /// Reads the file at `path`; `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut input = Self::new(if path == "-" { STANDARD_INPUT.to_owned() } else { path.display().to_string() }, []);
        if input.fill(path).map_err(Error::io(path))? > Self::MAX_BYTES {
            return Err(input.error("an input may have 1 GiB at most"));
        }
        Ok(input)
    }

    /// Returns the size. What is known to be too large is not read.
    fn fill(&mut self, path: &Path) -> std::io::Result<u64> {
        let file = (path != "-").then(|| std::fs::File::open(path)).transpose()?;
        let size = file.as_ref().map_or(Ok(0), |file| file.metadata().map(|metadata| metadata.len()))?;
        if size > Self::MAX_BYTES {
            return Ok(size);
        }
        self.bytes.try_reserve_exact(size as usize)?;
        let read = match file {
            Some(file) => file.take(Self::MAX_BYTES + 1).read_to_end(&mut self.bytes),
            None => std::io::stdin().take(Self::MAX_BYTES + 1).read_to_end(&mut self.bytes),
        };
        Ok(read? as u64)
    }

    /// An input that is already in memory.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into() }
    }

    /// The contents as text.
    pub fn text(&self) -> Result<&str, Error> {
        std::str::from_utf8(&self.bytes).map_err(|error| {
            let line = 1 + memchr::memchr_iter(b'\n', &self.bytes[..error.valid_up_to()]).count();
            self.error_at(Some(line), "this is not UTF-8 text; save the file as UTF-8")
        })
    }

    /// The format, by the file's magic number, else its extension, else the look of its lines.
    pub fn format(&self) -> Format {
        let extension = Path::new(&self.name).extension().map(|extension| extension.to_ascii_lowercase());
        match (self.bytes.first_chunk(), extension.as_ref().and_then(|extension| extension.to_str())) {
            (Some(b"\x7fELF"), _) => Format::CodeObject,
            (Some(b"BC\xc0\xde" | b"\xde\xc0\x17\x0b"), _) => Format::Bitcode,
            (_, Some("ll")) => Format::Ir,
            _ if self.bytes.starts_with(DISASSEMBLED_BITCODE) => Format::Ir,
            (_, Some("mir")) => Format::Mir,
            (_, Some("g4")) => Format::G4,
            (_, Some("s" | "asm" | "dis" | "amdgcn")) => Format::Assembly,
            _ => self.format_by_lines(),
        }
    }

    fn format_by_lines(&self) -> Format {
        let after = |start: &'static str| {
            self.bytes.split(|&byte| byte == b'\n').filter_map(|line| line.strip_prefix(start.as_bytes()))
        };
        // IR may have a block that is labelled `body:` too.
        if after("body:").any(|rest| rest.trim_ascii_start().starts_with(b"|")) {
            return Format::Mir;
        }
        let signs = [("define ", Format::Ir), ("//.declare ", Format::G4)];
        signs
            .into_iter()
            .find(|(start, _)| after(start).next().is_some())
            .map_or(Format::Assembly, |(_, format)| format)
    }

    /// Bitcode as the text that `llvm-dis` makes of it, under the same name. Any other input stays as it is.
    pub fn disassembled(&self, tools: &Tools) -> Result<Cow<'_, Self>, Error> {
        if self.format() != Format::Bitcode {
            return Ok(Cow::Borrowed(self));
        }
        tools.locate(Tool::Dis)?;
        let (text, _) = tools.run(Tool::Dis, ["-"], &self.bytes).map_err(|error| self.error(error))?;
        Ok(Cow::Owned(Self::new(&self.name, String::from_utf8_lossy(&text).into_owned())))
    }

    /// An error about the whole file.
    pub fn error(&self, message: impl ToString) -> Error {
        self.error_at(None, message)
    }

    /// An error about one line.
    pub fn error_at(&self, line: Option<usize>, message: impl ToString) -> Error {
        Error::Input { path: self.name.clone(), line, message: message.to_string() }
    }

    /// The error for an input whose format `command` does not take.
    pub(crate) fn unsupported(&self, command: &str, accepted: &str) -> Error {
        self.error(format!("this is {}, and `{command}` takes {accepted}", self.format().description()))
    }

    /// The path that [`Input::read`] was given.
    pub(crate) fn path(&self) -> &Path {
        Path::new(if self.name == STANDARD_INPUT { "-" } else { &self.name })
    }

    /// The folder in which the files that it includes are looked for.
    pub(crate) fn folder(&self) -> &Path {
        Path::new(&self.name).parent().filter(|folder| folder.is_dir()).unwrap_or(Path::new("."))
    }

    /// The file's name without its folder and its last extension.
    pub fn stem(&self) -> &str {
        Path::new(&self.name).file_stem().and_then(|stem| stem.to_str()).unwrap_or("input").trim_matches(['<', '>'])
    }
}
