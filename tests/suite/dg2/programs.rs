//! From OpenCL C to a zebin.

use std::path::Path;
use std::process::Command;

use gpu_formats::zebin::Program;
use gpu_passes::files::{self, Compiled, Error, Input, Options};

use super::{options, sample, sample_text};

/// The G4 IR and the program that the script makes of `source`, whose one kernel is `name`.
fn build(source: &str, name: &str, simd: &str, build_options: &str) -> (Input, Input) {
    let folder = tempfile::tempdir().unwrap();
    let [file, program] = ["k.cl", "k.zebin"].map(|name| folder.path().join(name));
    std::fs::write(&file, source).unwrap();
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/opencl-to-g4"));
    script.args(["--simd", simd, "--options", build_options, "--program"]).args([&program, &file, folder.path()]);
    assert!(script.output().unwrap().status.success());
    let read = |path: &Path| Input::read(path).unwrap();
    (read(&folder.path().join(format!("{name}.simd{simd}.g4"))), read(&program))
}

fn compile(g4: &Input, program: &Input, grfs: u16) -> Result<Compiled, Error> {
    let options = Options { program: Some(program.clone().into()), ..options(Some(grfs), None) };
    files::compile(std::slice::from_ref(g4), &options)
}

fn output_of(command: &str, arguments: &[&str], bytes: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    String::from_utf8(Command::new(command).args(arguments).arg(file.path()).output().unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs ocloc, GenX_IR and iga64"]
fn a_program_keeps_its_prologue_and_gets_our_code_registers_and_relocations() {
    let (g4, host) = build(&sample_text("tables.cl"), "tables", "16", "");
    let bytes = compile(&g4, &host, 256).unwrap().bytes;
    assert!(output_of("ocloc", &["validate", "-file"], &bytes).contains("Binary is VALID"));
    let report = files::check_hazards(&Input::new("out.zebin", &*bytes), &Options::default()).unwrap();
    assert!(report.clean, "{report:#?}");

    let programs = [&host.bytes, &bytes].map(|bytes| Program::read(bytes).unwrap());
    let [old, new] = [0, 1].map(|side| programs[side].code("tables").unwrap());
    assert!(old.prologue > 0 && old.bytes[..old.prologue] == new.bytes[..new.prologue] && old.bytes != new.bytes);
    assert_eq!(programs[1].kernel("tables").unwrap().grfs, 256);

    let relocations = output_of("readelf", &["-rW"], &bytes);
    let offsets = relocations.lines().filter(|line| line.ends_with("weights"));
    let offsets: Vec<_> = offsets.map(|line| usize::from_str_radix(&line[..16], 16).unwrap()).collect();
    assert_eq!(offsets.len(), 2, "{relocations}");
    assert!(offsets.iter().all(|&offset| new.bytes[offset..][..4] == 0x6E10_CA2E_u32.to_le_bytes()));
}

#[test]
#[ignore = "needs ocloc, GenX_IR and iga64"]
fn the_scratch_size_is_ours_and_too_small_a_one_is_found() {
    let source = "kernel void many(global volatile float *data) {
        float kept[90];
        __attribute__((opencl_unroll_hint)) for (int i = 0; i < 90; i++) kept[i] = data[get_global_id(0) + 64 * i];
        __attribute__((opencl_unroll_hint)) for (int i = 0; i < 90; i++) data[get_global_id(0)] = kept[89 - i];
    }";
    let (g4, host) = build(source, "many", "16", "");
    let declared = |bytes: &[u8]| Program::read(bytes).unwrap().kernel("many").unwrap().scratch_bytes;
    assert_eq!(declared(&compile(&g4, &host, 256).unwrap().bytes), 0);
    let Compiled { mut bytes, statistics } = compile(&g4, &host, 128).unwrap();
    let size = statistics.functions[0].allocation["scratch_bytes"];
    assert!(size > 0 && declared(&bytes) == size);

    let line = format!("size:            {size}\n");
    let end = bytes.windows(line.len()).position(|it| it == line.as_bytes()).unwrap() + line.len();
    bytes[end - 2] = b' ';
    let report = files::check_hazards(&Input::new("out.zebin", bytes), &Options::default()).unwrap();
    assert!(report.findings[0].message.contains("bytes of scratch memory"), "{report:#?}");
}

#[test]
#[ignore = "needs ocloc, GenX_IR and iga64"]
fn a_program_that_does_not_belong_to_the_g4_is_refused() {
    let source = "kernel void k(global int *data, int n) { data[get_global_id(0)] += n; }";
    let (g4, host) = build(source, "k", "16", "");
    let unsigned = Input::new("k.g4", g4.text().unwrap().replace("// source", "// origin"));
    assert!(compile(&g4, &host, 128).is_ok() && compile(&unsigned, &host, 128).is_ok());
    let changed = |from, to| build(&source.replace(from, to), "k", "16", "").1;
    let cases = [
        (&g4, changed("+=", "*="), "another source"),
        (&g4, build(source, "k", "8", "").1, "is SIMD8"),
        (&unsigned, changed("+=", "="), "sends the message"),
        (&unsigned, changed("int n", "int n, long8 more"), "argument"),
        (&Input::read(&sample("matrix.g4")).unwrap(), host.clone(), "no kernel matrix"),
        (&g4, Input::new("cut.zebin", &host.bytes[..500]), "damaged"),
        (&g4, g4.clone(), "this is no zebin"),
    ];
    for (g4, program, reason) in cases {
        let error = compile(g4, &program, 128).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
