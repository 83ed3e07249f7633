//! The binary as a user meets it: exit statuses, messages, and what is left on disk.
#![cfg(feature = "cli")]

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const BEFORE: &str = "---
name: f
machineFunctionInfo:
  isEntryFunction: true
body: |
  bb.0:
    liveins: $vgpr0
    %0:vgpr_32 = COPY $vgpr0
    %1:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec :: (load (s32), addrspace 3)
    DS_WRITE_B32_gfx9 %0, %1, 4, 0, implicit $exec :: (store (s32), addrspace 3)
    S_ENDPGM 0
...
";

/// A folder that holds `before.mir`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("before.mir", BEFORE);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpu-passes"));
        command.args(arguments.split(' ')).current_dir(self.0.path()).env_clear();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs the command, which must end with `status`. Returns all that it printed.
    fn expect(&self, status: i32, arguments: &str) -> String {
        let Output { status: actual, stdout, stderr } = self.command(arguments).output().unwrap();
        let printed = String::from_utf8([stdout, stderr].concat()).unwrap();
        assert_eq!(actual.code(), Some(status), "{arguments}: {printed}");
        assert!(!printed.contains('\x1b'), "colour in a pipe: {printed}");
        printed
    }
}

#[test]
fn single_passes_need_no_outside_tool_and_write_statistics() {
    let folder = Folder::new();
    assert_eq!(folder.expect(0, "regalloc before.mir --target gfx950 -o after.mir --verify --stats a.json"), "");
    folder.expect(0, "waitcnt after.mir --target GFX950:xnack- -o after.mir --verify --jobs 2 --stats w.json");
    assert!(folder.read("after.mir").contains("S_WAITCNT 49279"));
    for (file, pass) in [("a.json", "regalloc"), ("w.json", "waitcnt")] {
        let statistics: serde_json::Value = serde_json::from_str(&folder.read(file)).unwrap();
        assert!(statistics["pass_ns"][pass].as_u64().unwrap() > 0);
        assert_eq!(statistics["functions"][0]["name"], "f");
        assert_eq!(statistics["functions"][0]["left_to_llvm"], false);
    }
}

#[test]
fn a_wrong_allocation_is_a_finding() {
    let folder = Folder::new();
    folder.expect(0, "regalloc before.mir --target gfx950 -o after.mir --pin %1=v9");
    folder.expect(0, "check after.mir --allocation-of before.mir --target gfx950");
    folder.write("wrong.mir", &folder.read("after.mir").replacen("$vgpr9", "$vgpr8", 1));
    assert!(folder.expect(1, "check wrong.mir --allocation-of before.mir --target gfx950").contains("wrong.mir:"));
}

#[test]
fn a_dash_is_standard_input_and_output() {
    let folder = Folder::new();
    let mut child = folder.command("regalloc - --target gfx1201 -o -").spawn().unwrap();
    child.stdin.take().unwrap().write_all(BEFORE.as_bytes()).unwrap();
    assert!(String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap().contains("$vgpr1 = DS_READ"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::new();
    for arguments in ["targets", "--help", "completions zsh", "regalloc before.mir --target gfx950 -o -"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(arguments).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn an_error_leaves_earlier_output_intact_and_no_other_file() {
    let folder = Folder::new();
    folder.write("out.mir", "earlier");
    folder.write("bad.mir", &BEFORE.replace("S_ENDPGM 0", "S_BRANCH %bb.4"));
    let printed = folder.expect(2, "regalloc bad.mir --target gfx950 -o out.mir --stats s.json");
    assert_eq!(printed, "error: bad.mir:11: there is no block `%bb.4`\n");
    folder.expect(2, "regalloc before.mir --target gfx950 -o out.mir --stats missing/s.json");
    assert_eq!(folder.read("out.mir"), "earlier");
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 3);
}

#[test]
fn output_through_a_link_replaces_the_file_and_keeps_its_mode() {
    let folder = Folder::new();
    let file = folder.0.path().join("real.mir");
    folder.write("real.mir", "earlier");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    std::os::unix::fs::symlink("real.mir", folder.0.path().join("link.mir")).unwrap();
    folder.expect(0, "regalloc before.mir --target gfx950 -o link.mir");
    assert!(folder.read("real.mir").contains("DS_READ"));
    assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn errors_say_what_to_do() {
    let folder = Folder::new();
    folder.expect(0, "regalloc before.mir --target gfx950 -o after.mir");
    folder.write("named.mir", &format!("--- |\n  target triple = \"amdgpu9.50-amd-amdhsa\"\n...\n{BEFORE}"));
    let cases = [
        ("regalloc before.mir -o -", "give --target"),
        ("regalloc before.mir -o - --target gfx906", "choose gfx90a"),
        ("regalloc before.mir -o - --target gfx950 --wave 32", "does not run wavefronts of 32"),
        ("regalloc before.mir -o - --target gfx950:fast+", "xnack, sramecc or cumode"),
        ("regalloc before.mir -o - --target dg2", "takes G4 IR"),
        ("regalloc named.mir -o - --target gfx1201", "made for gfx950"),
        ("regalloc after.mir -o - --target gfx950", "already allocated"),
        ("regalloc before.mir -o - --target gfx950 --pin %7=v1", "`%7`: there is no such register"),
        ("regalloc before.mir -o - --target gfx950 --pin %1=v[2:3]", "its pin names 2"),
        ("waitcnt before.mir -o - --target gfx950", "after register allocation"),
        ("waitcnt absent.mir -o -", "absent.mir: No such file"),
    ];
    for (arguments, advice) in cases {
        let printed = folder.expect(2, arguments);
        assert!(printed.contains(advice), "{arguments}: {printed}");
    }
}

#[test]
fn a_missing_or_wrong_llc_is_met_with_what_to_install() {
    let folder = Folder::new();
    let missing = folder.expect(2, "compile before.mir --target gfx950 -o k.hsaco");
    assert!(missing.contains("llc was not found") && missing.contains("apt install llvm-22"), "{missing}");
    folder.write("llc", "#!/bin/sh\necho 'Debian LLVM version 14.0.6'\n");
    fs::set_permissions(folder.0.path().join("llc"), fs::Permissions::from_mode(0o755)).unwrap();
    let wrong = folder.expect(2, "compile before.mir --target gfx950 -o k.hsaco --llvm-bin .");
    assert!(wrong.contains("is version 14, not 22") && wrong.contains("apt install llvm-22"), "{wrong}");
}

#[test]
fn a_tool_that_crashes_is_reported_with_its_command_and_message() {
    let folder = Folder::new();
    folder.write(
        "llc",
        "#!/bin/sh\n[ $1 = --version ] && echo LLVM version 22.1 && exit\necho oh no >&2\nkill -SEGV $$\n",
    );
    fs::set_permissions(folder.0.path().join("llc"), fs::Permissions::from_mode(0o755)).unwrap();
    let printed = folder.expect(2, "compile before.mir --target gfx950 --emit asm -o k.s --llvm-bin .");
    let parts = ["before.mir", "SIGSEGV", "oh no", "llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx950"];
    assert!(parts.iter().all(|part| printed.contains(part)), "{printed}");
    assert!(!folder.0.path().join("k.s").exists());
}

#[test]
fn pins_and_forbidden_spills_are_met_or_refused_by_name() {
    let folder = Folder::new();
    assert!(
        folder.expect(0, "regalloc before.mir -t gfx950 -o - --pin f:%1=v9 --no-spill %0").contains("$vgpr9 = DS_READ")
    );
    let conflict = folder.expect(2, "regalloc before.mir -t gfx950 -o - --pin %0=v9 --pin %1=v9");
    assert!(conflict.contains("%0") && conflict.contains("%1") && conflict.contains("v9"), "{conflict}");
    assert!(folder.expect(2, "regalloc before.mir -t gfx950 -o - --pin %0").contains("such as %12=v[4:7]"));
    assert!(folder.expect(2, "regalloc before.mir -t gfx950 -o - --no-spill %5").contains("no such register"));
}

#[test]
fn every_command_has_help_with_an_example_and_is_completed() {
    let folder = Folder::new();
    let (help, completions) = (folder.expect(0, "--help"), folder.expect(0, "completions bash"));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").collect();
    assert!(commands.contains(&"compile"), "{help}");
    for command in commands {
        let help = folder.expect(0, &format!("{command} --help"));
        assert!(
            help.split_once("Example").is_some_and(|(_, rest)| rest.contains(&format!("gpu-passes {command}"))),
            "{help}"
        );
        assert!(completions.contains(&format!("gpu__passes,{command})")), "{command}");
    }
}

#[test]
fn the_list_of_commands_describes_each_as_its_own_help_does() {
    let folder = Folder::new();
    let help = folder.expect(0, "--help");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    for line in listed.map(str::trim).filter(|line| !line.starts_with("help")) {
        let (command, description) = line.split_once(' ').expect(line);
        assert!(folder.expect(0, &format!("{command} -h")).starts_with(description.trim()), "{line}");
    }
}

#[test]
fn tracing_shows_each_function() {
    assert!(
        Folder::new()
            .expect(0, "regalloc before.mir --target gfx950 -o out.mir --trace")
            .contains("function{name=\"f\"}")
    );
}

#[test]
fn targets_are_described() {
    let printed = Folder::new().expect(0, "targets");
    for heading in ["gfx950, wave64", "gfx1201, wave32", "gfx1201, wave64", "gfx1250, wave32", "dg2"] {
        assert!(printed.contains(heading), "{printed}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn compile_writes_a_file_for_each_input_and_the_dumps() {
    let folder = Folder::new();
    folder.write("k.ll", "define amdgpu_kernel void @k(ptr %p) {\n  store i32 1, ptr %p\n  ret void\n}");
    let arguments = "compile k.ll before.mir -t gfx950 -o out/ --summary --dump-after regalloc,emit --dump-dir dumps";
    let output = folder.command(arguments).env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(String::from_utf8(output.stdout).unwrap().starts_with("kernel  VGPRs"));
    assert!(fs::read(folder.0.path().join("out/k.hsaco")).unwrap().starts_with(b"\x7fELF"));
    assert!(
        folder.read("dumps/k.emit.s").contains("s_endpgm")
            && folder.read("dumps/before.regalloc.mir").contains("$vgpr1")
    );
}

#[test]
fn a_hazard_shows_both_instructions_and_its_cure_as_text_and_as_json() {
    let folder = Folder::new();
    folder.write("k.s", "k:\n  ds_read_b32 v1, v0\n  ds_read_b32 v2, v0\n  v_not_b32 v3, v1\n  s_endpgm\n");
    let text = folder.expect(1, "check k.s --target gfx950");
    for part in
        ["--> k.s:4", "2 | ds_read_b32 v1, v0", "4 | v_not_b32 v3, v1", "put `s_waitcnt lgkmcnt(1)` before line 4"]
    {
        assert!(text.contains(part), "{text}");
    }
    let json: serde_json::Value =
        serde_json::from_str(&folder.expect(1, "check k.s --target gfx950 --format json")).unwrap();
    assert_eq!(json["files"][0]["findings"][0]["wait"]["lgkmcnt"], 1);
    folder.expect(0, "waitcnt k.s --target gfx950 -o k.s");
    let text = folder.expect(0, "check k.s --target gfx950");
    assert!(["k.s: clean", "not checked", "LDS order"].iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn the_allocator_prints_its_program_after_the_phases_that_are_named() {
    let folder = Folder::new();
    let printed = folder.expect(0, "regalloc before.mir --target gfx950 -o after.mir --print-after assign");
    assert!(printed.contains("# vector registers after assign\n") && printed.contains("= %1[0..1] at v"), "{printed}");
    assert!(!printed.contains("after import"), "{printed}");
    assert!(folder.expect(2, "regalloc before.mir -o after.mir --print-after colour").contains("import, coalesce"));
}
