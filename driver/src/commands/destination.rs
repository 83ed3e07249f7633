//! Where `compile` puts its results.

use std::path::{Path, PathBuf};

use super::dispatch::{compile, compile_each};
use crate::files::{Emit, Error, FileUses, Format, Input, Options, Output, Statistics};

/// A file that gets all inputs' code, or a folder that gets a file for each.
#[derive(Clone, Copy, Debug)]
pub enum Destination<'a> {
    /// The file; `-` is standard output.
    File(&'a Path),
    /// The folder, which is created if need be.
    Folder(&'a Path),
}

impl<'a> Destination<'a> {
    /// `path` is a folder if one of that name exists, or if it ends in a separator.
    pub fn new(path: &'a Path) -> Self {
        let is_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        if is_folder { Self::Folder(path) } else { Self::File(path) }
    }

    /// Adds the results and the dumps that compiling `inputs` would write to `uses`.
    pub fn record(self, inputs: &[Input], options: &Options, uses: &mut FileUses) -> Result<(), Error> {
        match self {
            Self::File(path) => uses.write(path, "the output")?,
            Self::Folder(folder) => inputs.iter().try_for_each(|input| {
                uses.write(&path_in(folder, input, options), format_args!("{}'s result", input.name))
            })?,
        }
        options.dumps.record(inputs, uses)
    }

    /// Compiles `inputs`. The results take their places with [`Output::finish_all`]. It is an error if one would
    /// overwrite an input.
    pub fn compile(self, inputs: &[Input], options: &Options) -> Result<(Vec<Output>, Statistics), Error> {
        let mut uses = FileUses::of_inputs(inputs, options)?;
        options.program.iter().for_each(|program| uses.read(program.path(), "the program"));
        self.record(inputs, options, &mut uses)?;
        match self {
            Self::File(path) => {
                let compiled = compile(inputs, options)?;
                Ok((vec![Output::with_contents(path, &compiled.bytes)?], compiled.statistics))
            }
            Self::Folder(folder) => {
                let (mut outputs, mut statistics) = (Vec::new(), Statistics::default());
                let results = compile_each(inputs, options)?;
                std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
                for (input, compiled) in inputs.iter().zip(results) {
                    let path = path_in(folder, input, options);
                    outputs.push(Output::with_contents(&path, &compiled.bytes)?.closed()?);
                    statistics.merge(compiled.statistics);
                }
                Ok((outputs, statistics))
            }
        }
    }
}

fn path_in(folder: &Path, input: &Input, options: &Options) -> PathBuf {
    let extension = match (options.emit, input.format()) {
        (Emit::Object, Format::G4) if options.program.is_some() => "zebin",
        (Emit::Object, Format::G4) => "bin",
        (Emit::Asm, Format::G4) => "asm",
        (Emit::Object, _) => "hsaco",
        (Emit::Asm, _) => "s",
    };
    folder.join(format!("{}.{extension}", input.stem()))
}
