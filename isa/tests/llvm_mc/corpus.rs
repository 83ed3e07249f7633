//! Every instruction of the corpus that `bench/corpus/build.sh` makes, in `GPU_CORPUS` or `~/.cache/gpu-corpus`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use gpu_isa::Isa;
use gpu_targets::Target;

use crate::assembler::{Assembled, assemble};
use crate::compare::{assert_none, compare};

/// Compiling a module takes far longer than checking it, so each target compiles every so many, starting at its own.
/// `GPU_ISA_STRIDE=1` takes them all. `GPU_LISTINGS` names a folder in which `bench/compare.py` has kept the assembly of
/// `llc`, such as the corpus's `.llvm`, so that `llc` is not run.
const STRIDE: usize = 12;

/// The files of `target` whose names end in `suffix`.
fn files(target: &Target, suffix: &str) -> Vec<PathBuf> {
    let corpus = std::env::var_os("GPU_CORPUS")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cache/gpu-corpus"), PathBuf::from);
    files_in(&corpus, target, suffix)
}

fn files_in(corpus: &Path, target: &Target, suffix: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(corpus.join(target.name)).expect("run bench/corpus/build.sh first");
    let paths: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.into_iter().filter(|path| path.to_str().unwrap().ends_with(suffix)).collect()
}

/// The targets that the corpus is built for.
fn targets() -> impl Iterator<Item = &'static Target> {
    Target::amd_representatives()
        .filter(|target| Target::find(target.name, None).unwrap().wave_size == target.wave_size)
}

fn output_of(program: &str, arguments: &[&str], path: &Path) -> String {
    let output = Command::new(program).args(arguments).arg(path).output().expect("LLVM 22 is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Checks each distinct instruction of `listings`. Instructions are indented, and start with a lower-case letter.
fn faults_in(target: &Target, listings: &[String]) -> Vec<String> {
    let lines = listings.iter().flat_map(|listing| listing.lines().filter_map(|line| line.strip_prefix('\t')));
    let lines: BTreeSet<_> = lines.filter(|line| line.starts_with(|first: char| first.is_ascii_lowercase())).collect();
    let (isa, lines) = (Isa::of(target).unwrap(), Vec::from_iter(lines));
    assert!(lines.len() > 100, "{} has too few instructions", target.name);
    println!("{}: {} distinct instructions", target.name, lines.len());
    let mut results = assemble(target, "", &lines);
    // Triton has a newer LLVM, which uses true16 on gfx12 as well.
    let (refused, again): (Vec<_>, Vec<&str>) =
        results.iter_mut().zip(lines.iter().copied()).filter(|(it, _)| it.is_err()).unzip();
    refused.into_iter().zip(assemble(target, "+real-true16", &again)).for_each(|(result, second)| *result = second);

    let verdicts = lines.iter().zip(results).map(|(line, expected)| {
        let expected = expected.or_else(|message| own_reading(isa, line, message));
        expected
            .and_then(|expected| compare(isa, line, &expected))
            .map_err(|fault| format!("{}: {fault}\n    {line}", target.name))
    });
    verdicts.filter_map(Result::err).collect()
}

/// Triton's LLVM also lets both halves of a VOPD instruction read one register on gfx1201. LLVM 22 has no bytes for
/// that, so such a line can only be checked to print back as it was.
fn own_reading(isa: Isa, line: &str, message: String) -> Result<Assembled, String> {
    let instruction =
        isa.parse(line).ok().filter(|_| message.ends_with("must use different VGPR banks")).ok_or(message)?;
    Ok(Assembled { text: line.to_owned(), bytes: instruction.encode().unwrap().bytes().to_vec() })
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn what_triton_wrote_encodes_as_llvm_mc_does_and_decodes_and_prints_back() {
    let read = |target| {
        files(target, ".triton.s").iter().map(|path| std::fs::read_to_string(path).unwrap()).collect::<Vec<_>>()
    };
    assert_none(targets().flat_map(|target| faults_in(target, &read(target))).collect());
}

#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn what_llc_writes_encodes_as_llvm_mc_does_and_decodes_and_prints_back() {
    let stride = std::env::var("GPU_ISA_STRIDE").map_or(STRIDE, |stride| stride.parse().unwrap());
    let faults = targets().enumerate().flat_map(|(index, target)| {
        let kept = std::env::var_os("GPU_LISTINGS").map(|folder| files_in(folder.as_ref(), target, ".straight.s"));
        let listing = |path: &PathBuf| match kept {
            Some(_) => std::fs::read_to_string(path).unwrap(),
            None => output_of("llc-22", &["-mcpu", target.name, "-o", "-"], path),
        };
        let modules = kept.clone().unwrap_or_else(|| files(target, ".ll"));
        let listings: Vec<_> = modules.iter().skip(index % stride).step_by(stride).map(listing).collect();
        faults_in(target, &listings)
    });
    assert_none(faults.collect());
}

/// These come from AMD's own assembler, which sets bits that do not matter differently from LLVM.
#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn hand_written_code_objects_decode_to_what_llvm_objdump_shows() {
    let (mut faults, mut count) = (Vec::new(), 0);
    for (target, path) in targets().flat_map(|target| files(target, ".co").into_iter().map(move |path| (target, path)))
    {
        let (isa, listing) = (Isa::of(target).unwrap(), output_of("llvm-objdump-22", &["-d"], &path));
        for (text, comment) in listing.lines().filter_map(|line| line.split_once("// ")) {
            let words = comment.split_whitespace().skip(1).map_while(|word| u32::from_str_radix(word, 16).ok());
            let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
            let ours = isa.decode(&bytes).map_err(|error| error.to_string());
            let theirs =
                isa.parse(text).map(|instruction| (instruction, bytes.len())).map_err(|error| error.to_string());
            // The disassembler puts a label in the place of a branch's distance where it knows one.
            let has_label = theirs.as_ref().is_ok_and(|(instruction, _)| instruction.encode().unwrap().fixup.is_some());
            let opcodes =
                [&ours, &theirs].map(|each| each.as_ref().ok().map(|(instruction, _)| instruction.description));
            if ours.is_err() || opcodes[0] != opcodes[1] || (!has_label && ours != theirs) {
                faults.push(format!("{}: {ours:?} and not {theirs:?}", text.trim()));
            }
            count += 1;
        }
    }
    assert!(count > 10_000, "the corpus has too few hand-written instructions");
    assert_none(faults);
}
