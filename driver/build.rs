//! Link options that shorten the binary's start. Each is given only if the linker accepts it, and none changes behaviour.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=code-order.ld");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_optimised_binary = variable("OPT_LEVEL") != "0" && env::var_os("CARGO_FEATURE_CLI").is_some();
    if !is_optimised_binary || variable("CARGO_CFG_TARGET_OS") != "linux" || variable("CARGO_CFG_TARGET_ENV") != "gnu" {
        return;
    }
    // GNU ld and LLD take this script, and gold and mold do not.
    let order = format!("-T{}", Path::new(&variable("CARGO_MANIFEST_DIR")).join("code-order.ld").display());
    // With the unwinder inside the binary, as `-static-libgcc` would put it, one shared library fewer is loaded.
    let unwinder = "-Wl,--whole-archive,-lgcc_eh,--no-whole-archive";
    for option in [&order, unwinder].into_iter().filter(|option| links_with(option) == Some(true)) {
        println!("cargo::rustc-link-arg-bins={option}");
    }
}

/// Whether an empty program links with `option`.
fn links_with(option: &str) -> Option<bool> {
    let folder = env::var_os("OUT_DIR")?;
    let source = Path::new(&folder).join("probe.rs");
    fs::write(&source, "fn main() {}").ok()?;
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.arg(source).arg("--out-dir").arg(folder).arg("--target").arg(env::var_os("TARGET")?);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").ok()?.split('\x1f').filter(|flag| !flag.is_empty()));
    Some(rustc.arg(format!("-Clink-arg={option}")).stderr(Stdio::null()).status().ok()?.success())
}
