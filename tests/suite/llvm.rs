//! LLVM 22's programs, as the tests' source of inputs and of right answers.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gpu_passes::files::{Input, Options, TargetChoice};
use gpu_targets::Target;

/// The standard output of `program`, which must be installed and succeed.
pub fn run(program: &str, arguments: &[&str], stdin: &[u8]) -> Vec<u8> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    child.stdin.take().unwrap().write_all(stdin).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// What `llc` makes of `code` with `flags`.
pub fn llc(target: &Target, flags: &[&str], code: &[u8]) -> String {
    String::from_utf8(llc_bytes(target, flags, code)).unwrap()
}

/// The same, for a result that is not text. Code that names wave sizes of its own is given none.
pub fn llc_bytes(target: &Target, flags: &[&str], code: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(code);
    let (processor, wave) = (format!("-mcpu={}", target.name), format!("-mattr=+wavefrontsize{}", target.wave_size));
    let mut arguments = [&["-enable-ipra=false", &processor], flags].concat();
    arguments.extend((!text.contains("target triple")).then_some("-mtriple=amdgcn-amd-amdhsa"));
    arguments.extend((!text.contains("+wavefrontsize")).then_some(&*wave));
    run("llc-22", &arguments, code)
}

/// The relocatable object that `llvm-mc` makes of `text`.
pub fn llvm_mc(target: &Target, text: &str) -> Vec<u8> {
    let processor = format!("-mcpu={}", target.name);
    run("llvm-mc-22", &["-triple=amdgcn-amd-amdhsa", &processor, "-filetype=obj"], text.as_bytes())
}

/// The targets that the kernel in `file` is for: one of each kind, unless a comment such as `targets: gfx950` names processors.
pub fn targets_of(file: &Path) -> Vec<&'static Target> {
    let text = std::fs::read_to_string(file).unwrap();
    let names = text.lines().find_map(|line| Some(line.split_once(" targets: ")?.1));
    let is_named = |target: &&Target| names.is_none_or(|names| names.split([' ', ',']).any(|name| name == target.name));
    Target::amd_representatives().filter(is_named).collect()
}

pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// The IR of a kernel: the file itself, or what clang makes of OpenCL or HIP with `flags`.
pub fn kernel(path: &Path, target: &Target, flags: &[&str]) -> Input {
    let input = Input::read(path).unwrap();
    let language = match path.extension().unwrap().to_str().unwrap() {
        // Unless symbols are internalized, clang keeps a callable copy of each kernel.
        "cl" => "-x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -mllvm -amdgpu-internalize-symbols -mcpu",
        "hip" => "-x hip --cuda-device-only -nogpuinc --offload-arch",
        _ => return input,
    };
    let wave = if target.wave_size == 64 { "-mwavefrontsize64" } else { "-mno-wavefrontsize64" };
    let machine = format!("{language}={} {wave} -DWAVE_SIZE={} -nogpulib -O3", target.name, target.wave_size);
    let arguments: Vec<_> =
        machine.split(' ').chain(flags.iter().copied()).chain(["-S", "-emit-llvm", "-", "-o", "-"]).collect();
    Input::new(format!("{}.ll", input.stem()), run("clang-22", &arguments, &input.bytes))
}

/// Options for `target`, with LLVM's verifier on.
pub fn options(target: &Target) -> Options {
    let target = TargetChoice { id: Some(target.id().to_string()), wave_size: Some(target.wave_size) };
    Options { target, verify: true, ..Options::default() }
}
