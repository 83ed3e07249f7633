//! Debug information through `compile`: it stays right, changes no instruction, and `llc` is not made to read it slowly.

use std::os::unix::fs::PermissionsExt;

use gpu_passes::files::{Emit, Input, Options, Tools, compile};
use gpu_targets::GFX950;

use crate::llvm::{kernel, options, path, run};

fn constants(flags: &[&str]) -> Input {
    kernel(&path("cases/compile/debug-constants.cl"), &GFX950, flags)
}

/// `llc` copies all of the module's metadata for each of these that it reads, which takes quadratic time.
#[test]
#[ignore = "needs LLVM 22"]
fn llc_is_given_nothing_that_is_spelled_out_in_the_syntax_of_the_ir() {
    let folder = tempfile::tempdir().unwrap();
    let (script, seen) = (folder.path().join("llc-22"), folder.path().join("seen"));
    std::fs::write(&script, format!("#!/bin/sh\ntee -a '{}' | llc-22 \"$@\"\n", seen.display())).unwrap();
    std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut options = Options { emit: Emit::Asm, tools: Tools::in_folder(folder.path()), ..options(&GFX950) };
    (options.dumps.after, options.dumps.folder) = (vec![gpu_passes::files::Stage::Select], folder.path().to_owned());
    compile(&[constants(&["-g"])], &options).unwrap();
    let [selected, seen] =
        [folder.path().join("debug-constants.select.mir"), seen].map(|file| std::fs::read_to_string(file).unwrap());
    let count = |text: &str, form: &str| {
        let is_machine_code = |line: &&str| line.contains("DBG_VALUE") || line.contains(" :: (");
        text.lines().filter(is_machine_code).filter(|line| line.contains(form)).count()
    };
    assert!(count(&seen, "DBG_VALUE") >= 2 * count(&selected, "DBG_VALUE float"));
    for form in ["!DIExpression(", "`", "DBG_VALUE float"] {
        assert!(count(&selected, form) > 0 && count(&seen, form) == 0, "{form}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_float_keeps_its_value_in_dwarf() {
    let object = compile(&[constants(&["-g"])], &options(&GFX950)).unwrap().bytes;
    run("llvm-dwarfdump-22", &["--verify", "-"], &object);
    let entry = String::from_utf8(run("llvm-dwarfdump-22", &["--name=scale", "-"], &object)).unwrap();
    assert!(entry.contains(&format!("DW_OP_constu {:#x}, DW_OP_stack_value", 2.5f32.to_bits())), "{entry}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn debug_information_changes_no_instruction() {
    let instructions = |flags: &[&str]| -> Vec<String> {
        let bytes = compile(&[constants(flags)], &Options { emit: Emit::Asm, ..options(&GFX950) }).unwrap().bytes;
        let is_instruction =
            |line: &&str| line.strip_prefix('\t').is_some_and(|code| code.starts_with(char::is_alphabetic));
        String::from_utf8(bytes).unwrap().lines().filter(is_instruction).map(str::to_owned).collect()
    };
    assert_eq!(instructions(&["-g"]), instructions(&[]));
}
