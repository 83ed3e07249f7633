//! What a signal or a time limit leaves of a run: no process and no file.
#![cfg(target_os = "linux")]

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::{Shell, assert_has, tune};

/// Starts a grandchild, an orphan, one in a session of its own and one that ignores SIGTERM, and waits for them.
const FAMILY: &str = "sleep 60 & echo $! >> ids
    (sleep 60 & echo $! >> ids)
    setsid sleep 60 & echo $! >> ids
    (trap '' TERM; exec sleep 60) & echo $! >> ids
    echo $$ >> ids; : > ready; wait";

fn wait_for(shell: &Shell, name: &str) {
    let appeared = (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        shell.path(name).exists()
    });
    assert!(appeared, "{name} never appeared");
}

fn send(signal: &str, id: u32) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {id}")]).status().unwrap().success());
}

fn assert_nothing_is_left(shell: &Shell, names: &[&str]) {
    for id in shell.read("ids").lines() {
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
        assert!(stat.is_empty() || stat.contains(") Z "), "still running: {stat}");
    }
    assert_eq!(shell.names(), names);
}

#[test]
fn signal_ends_the_benchmark_with_all_that_it_started_and_stores_nothing() {
    for (signal, number) in [("TERM", 15), ("INT", 2), ("HUP", 1)] {
        let script = format!("[ $GPU_PASSES_GRF = 128 ] && echo 1 && exit\n{FAMILY}");
        let shell = Shell::with(&[("k.g4", &tune::g4("k", 16, 2)), ("bench", &script)]);
        let line = format!("tune k.g4 {} --emit asm --bench 'sh bench'", tune::DG2);
        // The tests themselves may run with some signals ignored.
        let mut run = Command::new("env");
        run.args(["--default-signal", env!("CARGO_BIN_EXE_gpu-passes")]).args(shlex::split(&line).unwrap());
        let mut run =
            run.current_dir(shell.path("")).env("TMPDIR", shell.path("")).stderr(Stdio::null()).spawn().unwrap();
        wait_for(&shell, "ready");
        send(signal, run.id());
        assert_eq!(run.wait().unwrap().signal(), Some(number));
        assert_nothing_is_left(&shell, &["bench", "ids", "k.g4", "ready"]);
    }
}

#[test]
fn signal_ends_a_tool_and_removes_the_draft_of_the_output() {
    let llc = format!("#!/bin/sh\n[ $1 = --version ] && echo LLVM version 22.1 && exit\n{FAMILY}");
    let shell = Shell::with(&[("k.ll", "define amdgpu_kernel void @k() {\n  ret void\n}\n"), ("llc", &llc)]);
    shell.set_mode("llc", 0o755);
    let mut run = shell.command("report k.ll -t gfx950 -o k.html").env("GPU_PASSES_LLC", "./llc").spawn().unwrap();
    wait_for(&shell, "ready");
    send("TERM", run.id());
    assert_eq!(run.wait().unwrap().signal(), Some(15));
    assert_nothing_is_left(&shell, &["ids", "k.ll", "llc", "ready"]);
}

#[test]
fn signal_that_the_caller_ignores_stays_ignored() {
    let shell = Shell::with(&[("k.g4", &tune::g4("k", 16, 2))]);
    shell.script(0, &format!("trap '' HUP; $G tune k.g4 {} --emit asm --bench 'kill -HUP $PPID; echo 1 #'", tune::DG2));
    assert_eq!(shell.solutions("tuned.db").len(), 1);
}

#[test]
fn time_limit_ends_a_benchmark_with_all_that_it_started_and_fails_its_candidate() {
    let script = format!("[ $GPU_PASSES_GRF = 256 ] && echo 9 && exit\necho 1\n{FAMILY}");
    let shell = Shell::with(&[("k.g4", &tune::g4("k", 16, 2)), ("bench", &script)]);
    let (_, messages) = shell.run(0, &format!("tune k.g4 {} --emit asm --bench 'sh bench' --timeout 2", tune::DG2));
    assert_has(&messages, "128 GRFs: the benchmark timed out");
    assert_eq!(shell.solutions("tuned.db"), [r#"{"grf":256,"simd":16}"#]);
    assert_nothing_is_left(&shell, &["bench", "ids", "k.g4", "ready", "tuned.db"]);
}
