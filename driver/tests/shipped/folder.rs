//! A folder to run the command in, and small kernels to put there.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use gpu_formats::containers::testing::code_object;
use serde_json::Value;
use tempfile::TempDir;

/// A read of v1 while its load is in flight.
pub const HAZARD: &str = "ds_read_b32 v1, v0\nv_not_b32 v3, v1\n";

/// On gfx950, an LDS load that overwrites the result of another, which draws a warning.
pub const WARNING: &str = "ds_read_b32 v1, v0\nds_read_b32 v1, v2\ns_waitcnt lgkmcnt(0)\n";

/// The assembly of a kernel with `body`, whose descriptor also has `directives`.
pub fn kernel_with(name: &str, target: &str, body: &str, directives: &str) -> String {
    let accumulators = if target.starts_with("gfx9") { ".amdhsa_accum_offset 8\n" } else { "" };
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\n.text\n.globl {name}\n.p2align 8\n.type {name},@function\n\
         {name}:\n{body}s_endpgm\n.size {name}, .-{name}\n.rodata\n.p2align 6\n.amdhsa_kernel {name}\n\
         {directives}\n{accumulators}.end_amdhsa_kernel\n"
    )
}

pub fn kernel(name: &str, target: &str, body: &str) -> String {
    let directives = ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n.amdhsa_group_segment_fixed_size 1024";
    kernel_with(name, target, body, directives)
}

/// The code object of the kernel `k`.
pub fn object(target: &str, body: &str) -> Vec<u8> {
    code_object(&kernel("k", target, body), target)
}

/// A code object for a processor that is not supported.
pub fn gfx906_object() -> Vec<u8> {
    let mut bytes = object("gfx90a", "");
    bytes[48] = 0x2f;
    bytes
}

pub struct Folder(TempDir);

/// What a run printed.
pub struct Printed {
    pub output: String,
    pub errors: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    /// Our command, which finds no outside tool.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpu-passes"));
        command.args(arguments.split(' ')).current_dir(self.0.path()).env_clear().env("PATH", "/nowhere");
        command
    }

    /// Runs our command, which must end with `status`.
    pub fn run(&self, status: i32, arguments: &str) -> Printed {
        let ran = self.command(arguments).output().unwrap();
        let [output, errors] = [ran.stdout, ran.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(ran.status.code(), Some(status), "{arguments}: {output:.3000}{errors}");
        Printed { output, errors }
    }

    pub fn json(&self, status: i32, arguments: &str) -> Value {
        serde_json::from_str(&self.run(status, &format!("{arguments} --format json")).output).unwrap()
    }

    /// Runs an outside tool, which must succeed, and returns its standard error.
    pub fn tool(&self, command: &str) -> String {
        let mut words = command.split(' ').filter(|word| !word.is_empty());
        let ran = Command::new(words.next().unwrap()).args(words).current_dir(self.0.path()).output().unwrap();
        let errors = String::from_utf8(ran.stderr).unwrap();
        assert!(ran.status.success(), "{command}: {errors}");
        errors
    }
}

/// The text at `pointer` in each item of `list`.
pub fn each(list: &Value, pointer: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).map_or_else(String::new, text)).collect()
}

/// Each item's file and its members, with `!` between them.
pub fn places(list: &Value) -> Vec<String> {
    let place = |item: &Value| [vec![item["file"].as_str().unwrap().to_owned()], each(&item["place"], "")].concat();
    list.as_array().unwrap().iter().map(|item| place(item).join("!")).collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}
