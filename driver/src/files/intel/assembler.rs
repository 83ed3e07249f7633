//! The runs of `iga64`.

use std::ffi::OsStr;

use crate::files::processes::temporary_folder;
use crate::files::{Error, Options, Tool};

/// The encoded instructions with their scoreboard marks, and the assembler's warnings.
pub(super) fn assemble(assembly: &str, options: &Options) -> Result<(Vec<u8>, String), Error> {
    run(&["-a", "-Xauto-deps", "-Wregions"], assembly.as_bytes(), options)
}

/// `assembly` as it is once the assembler has set its scoreboard marks.
pub(super) fn with_marks(assembly: &str, options: &Options) -> Result<String, Error> {
    let (text, _) = run(&["-d"], &assemble(assembly, options)?.0, options)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

fn run(flags: &[&str], contents: &[u8], options: &Options) -> Result<(Vec<u8>, String), Error> {
    let folder = temporary_folder()?;
    let [source, result] = ["kernel", "result"].map(|name| folder.path().join(name));
    std::fs::write(&source, contents).map_err(Error::io(&source))?;
    let flags = flags.iter().chain(&["-p=12p71", "-o"]).map(OsStr::new);
    let (_, warnings) = options.tools.run(Tool::Iga, flags.chain([result.as_ref(), source.as_ref()]), &[])?;
    Ok((std::fs::read(&result).map_err(Error::io(&result))?, warnings))
}
