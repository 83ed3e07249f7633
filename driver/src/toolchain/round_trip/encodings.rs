//! Gives the assembler instructions as `llc` encodes them, for a module that it cannot read under one set of features.

use std::collections::HashMap;

/// The instruction on `line`, without its comment.
fn instruction(line: &str) -> Option<&str> {
    let code = line.strip_prefix('\t').filter(|code| code.starts_with(char::is_alphabetic))?;
    code.split(';').next().map(str::trim_end)
}

/// `assembly` with a `.byte` directive for each instruction whose encoding `listing` shows in full. That leaves the
/// branches and the others that name a symbol, which are the same under all features.
pub(crate) fn as_bytes(assembly: &str, listing: &str) -> String {
    let (mut encodings, mut latest) = (HashMap::new(), None);
    for line in listing.lines() {
        // The encoding follows an instruction's other comments, on a line of its own if there are any.
        latest = instruction(line).or(latest);
        let bytes = line.rsplit_once("; encoding: [").and_then(|(_, bytes)| bytes.strip_suffix(']'));
        let is_number = |byte: &str| byte.len() == 4 && byte.starts_with("0x");
        encodings.extend(latest.zip(bytes.filter(|bytes| bytes.split(',').all(is_number))));
    }
    let encoded = |line: &str| match instruction(line).and_then(|instruction| encodings.get(instruction)) {
        Some(bytes) => format!("\t.byte {bytes}\n"),
        None => line.to_owned(),
    };
    assembly.split_inclusive('\n').map(encoded).collect()
}
