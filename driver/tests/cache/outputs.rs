//! No command writes over what it reads, writes two results to one file, or takes a file from its owner.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::os::unix::process::CommandExt;

use gpu_passes::files::{self, Dumps, Emit, Input, Options, Output, Stage};

use crate::commands::GEMM;
use crate::tune::{DG2, g4};
use crate::{Shell, assert_has};

const COMPILE: &str = "$G compile k.g4 --emit asm";

fn kernel() -> Shell {
    Shell::with(&[("k.g4", &g4("k", 16, 2))])
}

#[test]
fn no_output_takes_the_place_of_an_input_or_of_another_output_by_any_name() {
    let shell = kernel();
    shell.run(0, &format!("tune k.g4 {DG2}"));
    shell.script(0, "ln k.g4 hard; ln -s k.g4 soft; ln -s . here; ln -s new dangling; ln -s k.g4 k.emit.asm; : > log");
    let state = || (shell.names(), shell.read("k.g4"), shell.read("log"), fs::read(shell.path("tuned.db")).unwrap());
    let before = state();
    let mut lines = Vec::new();
    for name in ["k.g4", "./k.g4", "hard", "soft", "here/k.g4", "\"$PWD\"/k.g4", "- >> k.g4", "/dev/stdout >> hard"] {
        lines.extend([
            format!("{COMPILE} -o {name}"),
            format!("$G compile - --emit asm < k.g4 -o {name}"),
            format!("{COMPILE} -o out --stats {name}"),
            format!("$G regalloc k.g4 -o out --stats {name}"),
            format!("$G report k.g4 -o {name}"),
        ]);
    }
    for (output, stats) in
        [("new", "here/new"), ("dangling", "new"), ("-", "-"), ("-", "/dev/stdout"), ("log", "- >> log")]
    {
        lines.extend([COMPILE, "$G regalloc k.g4"].map(|command| format!("{command} -o {output} --stats {stats}")));
    }
    lines.extend([
        "$G regalloc k.g4 -o - >> k.g4".into(),
        "$G check k.g4 --allocation-of soft >> hard".into(),
        "$G cache list tuned.db >> tuned.db".into(),
        "$G cache merge tuned.db -o log >> log".into(),
        format!("$G tune k.g4 {DG2} >> tuned.db"),
        format!("{COMPILE} {DG2} -o here/tuned.db"),
        format!("{COMPILE} -o log --summary >> log"),
        format!("{COMPILE} -o out --dump-after emit"),
        format!("{COMPILE} -o k.regalloc.g4 --dump-after regalloc"),
        format!("{COMPILE} -o out --dump-after emit --dump-dir missing/.."),
        format!("{COMPILE} -o folder/ --stats folder/k.asm"),
        format!("{COMPILE} here/k.g4 -o folder/"),
    ]);
    for line in lines {
        assert_has(&shell.script(2, &line).1, "they are the same file");
        assert!(state() == before, "{line}");
    }
    assert_has(&shell.script(2, &format!("{COMPILE} -o s3://bucket/")).1, "only files can be written");
}

#[test]
fn single_pass_may_rewrite_its_input_and_devices_may_be_shared() {
    let shell = kernel();
    shell.script(0, &format!("{COMPILE} -o /dev/null --stats /dev/null --dump-after emit,emit"));
    shell.script(0, &format!("echo earlier > log; {COMPILE} -o /dev/stdout --summary >> log"));
    assert_eq!(shell.read("log"), format!("earlier\n{}", shell.read("k.emit.asm")));
    symlink("new", shell.path("dangling")).unwrap();
    shell.run(0, "regalloc k.g4 -o dangling");
    shell.run(0, "regalloc k.g4 -o ./k.g4");
    assert_eq!(shell.read("k.g4"), shell.read("new"));
}

#[test]
fn dump_holds_every_kernel_of_its_input() {
    let shell = Shell::with(&[("k.g4", &[g4("a", 16, 2), g4("b", 16, 3)].concat())]);
    let assembly = shell.run(0, "compile k.g4 --emit asm -o - --dump-after regalloc,emit").0;
    assert_eq!(shell.read("k.emit.asm"), assembly);
    assert_eq!(shell.read("k.regalloc.g4"), shell.run(0, "regalloc k.g4 -o -").0);
}

#[test]
fn library_refuses_a_dump_over_an_input_and_two_outputs_in_one_file() {
    let text = g4("b", 16, 3);
    let shell = Shell::with(&[("k.g4", &g4("a", 16, 2)), ("k.regalloc.g4", &text)]);
    let inputs = ["k.g4", "k.regalloc.g4"].map(|name| Input::read(&shell.path(name)).unwrap());
    let dumps = Dumps { after: vec![Stage::Regalloc], folder: shell.path("") };
    let options = Options { dumps, emit: Emit::Asm, ..Options::default() };
    let outputs = ["out", "./out"].map(|name| Output::with_contents(&shell.path(name), b"text").unwrap());
    for result in [
        files::compile(&inputs, &options).map(drop),
        files::compile_each(&inputs, &options).map(drop),
        Output::finish_all(outputs),
    ] {
        assert_has(&result.unwrap_err().to_string(), "they are the same file");
    }
    assert_eq!((shell.read("k.regalloc.g4"), shell.names().len()), (text, 2));
}

#[test]
#[ignore = "needs root, to act as other users"]
fn rewrite_keeps_the_owner_and_the_mode_whoever_writes() {
    const OWNER: u32 = 54321;
    let shell = Shell::with(&[("k.g4", &g4("k", 16, 2)), ("in.csv", "Validator,PT_VERSION,2\nop,p,s,1\n")]);
    if shell.path("").metadata().unwrap().uid() != 0 {
        // Only root can make a file that belongs to someone else.
        let test = "outputs::rewrite_keeps_the_owner_and_the_mode_whoever_writes";
        shell.script(0, &format!("sudo -n {:?} --include-ignored --exact {test}", std::env::current_exe().unwrap()));
        return;
    }
    shell.set_mode("", 0o777);
    shell.script(0, "cp $G gpu-passes");
    for writer in [0, OWNER + 1] {
        for (name, line) in [
            ("c.json", format!("cache put c.json {GEMM} --solution {writer}")),
            ("c.db", format!("cache put c.db {GEMM} --solution {writer}")),
            ("c.csv", "cache convert in.csv -o c.csv".into()),
            ("out.g4", "regalloc k.g4 -o out.g4".into()),
        ] {
            fs::write(shell.path(name), "").unwrap();
            chown(shell.path(name), Some(OWNER), Some(OWNER)).unwrap();
            shell.set_mode(name, 0o660);
            let mut command = std::process::Command::new(shell.path("gpu-passes"));
            command.args(shlex::split(&line).unwrap()).current_dir(shell.path("")).uid(writer).gid(OWNER);
            assert!(command.output().unwrap().status.success(), "{line}");
            let after = shell.path(name).metadata().unwrap();
            assert_eq!((after.uid(), after.gid(), after.mode() & 0o7777, after.len() > 0), (OWNER, OWNER, 0o660, true));
        }
        assert_eq!((shell.solutions("c.json"), shell.names().len()), (vec![writer.to_string()], 7));
    }
}

#[test]
fn no_output_takes_the_place_of_a_file_that_assembly_includes() {
    let shell =
        Shell::with(&[("k.s", ".INCLUDE \"a.inc\"\ns_endpgm\n"), ("a.inc", ".incbin \"data\"\n"), ("data", "1234")]);
    for command in ["compile k.s", "waitcnt k.s", "report k.s"] {
        for outputs in ["-o a.inc", "-o data", "-o out --stats data"] {
            let line = format!("$G {command} --target gfx950 {outputs}");
            assert_has(&shell.script(2, &line).1, "would overwrite the included file");
        }
    }
    let compared = "echo s_endpgm | $G report - --against k.s --target gfx950 -o a.inc";
    assert_has(&shell.script(2, compared).1, "would overwrite the included file");
    assert_eq!(shell.read("data"), "1234");
}

#[test]
#[ignore = "needs LLVM 22"]
fn no_output_takes_the_place_of_a_file_that_inline_assembly_includes() {
    let ir = r#"module asm ".rodata\0A.incbin\09\22data\22\0A.text"
        define amdgpu_kernel void @k() {
          call void asm sideeffect ".include \22a.inc\22", ""()
          ret void
        }"#;
    let shell =
        Shell::with(&[("k.ll", ir), ("a.inc", ".include \"k.emit.s\"\n"), ("k.emit.s", "s_nop 5\n"), ("data", "1234")]);
    shell.script(
        0,
        "llvm-as-22 k.ll && llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx950 -stop-before=greedy k.ll -o k.mir",
    );
    for command in ["compile k.ll", "compile k.bc", "compile k.mir", "report k.ll", "report k.bc", "regalloc k.mir"] {
        for outputs in ["-o a.inc", "-o data", "-o out --stats k.emit.s"] {
            let line = format!("$G {command} --target gfx950 {outputs}");
            assert_has(&shell.script(2, &line).1, "would overwrite the included file");
        }
    }
    let dumping = "$G compile k.bc --target gfx950 -o out --dump-after emit";
    assert_has(&shell.script(2, dumping).1, "would overwrite the included file");
    assert_eq!([shell.read("data"), shell.read("k.emit.s")], ["1234", "s_nop 5\n"]);
    assert_has(&shell.script(0, "$G compile k.bc --target gfx950 -o out && llvm-objdump-22 -d out").0, "s_nop 5");
}

#[test]
fn no_output_takes_the_place_of_a_file_that_a_macro_includes() {
    let macros = ".macro blob name\n.incbin \"\\name\\().bin\"\n.endm\n";
    let shell = Shell::with(&[("k.s", ".include \"m.inc\"\nblob table\n"), ("m.inc", macros), ("table.bin", "1234")]);
    assert_has(&shell.script(2, "$G compile k.s --target gfx950 -o table.bin").1, "would overwrite the included file");
}
