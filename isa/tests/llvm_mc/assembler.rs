//! Runs `llvm-mc`.

use std::fmt::Write;
use std::process::Command;

use gpu_targets::Target;

/// What `llvm-mc` made of one line.
#[derive(Clone, Debug)]
pub struct Assembled {
    /// The text that it prints back, with single blanks.
    pub text: String,
    /// The bytes, with zeros where a symbol's value belongs.
    pub bytes: Vec<u8>,
}

/// Assembles each of `lines`, or gives the message with which it was refused.
pub fn assemble(target: &Target, features: &str, lines: &[impl AsRef<str>]) -> Vec<Result<Assembled, String>> {
    let mut source = String::new();
    for (number, line) in lines.iter().enumerate() {
        writeln!(source, "line{number}: {}", line.as_ref()).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.s"), source).unwrap();
    let output = Command::new("llvm-mc-22")
        .current_dir(&folder)
        .args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", "in.s", "-mcpu", target.name])
        .arg(format!("-mattr=+wavefrontsize{},{features}", target.wave_size))
        .output()
        .expect("llvm-mc-22 is installed");
    let (listing, messages) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert!(output.status.code().is_some(), "llvm-mc crashed: {}", &messages[messages.len().saturating_sub(2000)..]);

    let mut results = vec![Err("no instruction".to_owned()); lines.len()];
    let mut number = 0;
    for line in listing.lines() {
        if let Some(label) = line.strip_prefix("line").and_then(|rest| rest.strip_suffix(':')) {
            number = label.parse().unwrap();
        } else if let Some((text, bytes)) = line.split_once("; encoding: [") {
            let byte = |text: &str| text.strip_prefix("0x").map_or(0, |hex| u8::from_str_radix(hex, 16).unwrap());
            let bytes = bytes.trim_end_matches(']').split(',').map(byte).collect();
            results[number] = Ok(Assembled { text: tidy(text), bytes });
        }
    }
    for (place, message) in messages.lines().filter_map(|line| line.strip_prefix("in.s:")?.split_once(": error: ")) {
        results[place.split(':').next().unwrap().parse::<usize>().unwrap() - 1] = Err(message.to_owned());
    }
    results
}

/// Removes comments and doubled blanks, and mends a fault of the printer: it puts the `vcc` of a DPP `v_cndmask`
/// between the bars of the source before it.
fn tidy(text: &str) -> String {
    let pieces =
        text.split(';').next().unwrap().split("/*").map(|piece| piece.split_once("*/").map_or(piece, |it| it.1));
    let text = pieces.collect::<String>().replace(", vcc_lo|", "|, vcc_lo").replace(", vcc|", "|, vcc");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
