//! The runs of `iga64`.

use std::collections::HashMap;
use std::ffi::OsStr;

use super::processes::temporary_folder;
use super::tools::Tool;
use crate::files::{Error, Options};

/// The encoded instructions, and the assembler's warnings. It compacts what it can, and changes nothing else.
pub(crate) fn assemble(assembly: &str, options: &Options) -> Result<(Vec<u8>, String), Error> {
    run(&["-a", "-Xautocompact", "-Wregions"], assembly.as_bytes(), options)
}

/// The listing of `code`, with addresses. Each of `comments` takes the place of the disassembler's at its address.
pub(crate) fn disassemble<'c>(
    code: &[u8],
    comments: impl IntoIterator<Item = (u32, &'c str)>,
    options: &Options,
) -> Result<String, Error> {
    let comments: HashMap<_, _> =
        comments.into_iter().map(|(at, comment)| (format!("/* [{at:04X}]"), comment)).collect();
    let (listing, _) = run(&["-d", "-Xprint-pc"], code, options)?;
    let mut text = String::with_capacity(listing.len());
    for line in String::from_utf8_lossy(&listing).lines() {
        match line.find(']').and_then(|end| comments.get(&line[..=end])) {
            Some(comment) => text.extend([line.split(" //").next().unwrap_or(line), " // ", comment, "\n"]),
            None => text.extend([line, "\n"]),
        }
    }
    Ok(text)
}

fn run(flags: &[&str], contents: &[u8], options: &Options) -> Result<(Vec<u8>, String), Error> {
    let folder = temporary_folder()?;
    let [source, result] = ["kernel", "result"].map(|name| folder.path().join(name));
    std::fs::write(&source, contents).map_err(Error::io(&source))?;
    let flags = flags.iter().chain(&["-p=12p71", "-o"]).map(OsStr::new);
    let (_, warnings) = options.tools.run(Tool::Iga, flags.chain([result.as_ref(), source.as_ref()]), &[])?;
    Ok((std::fs::read(&result).map_err(Error::io(&result))?, warnings))
}
