//! `gpu-passes tune`, and `compile` with its results. dg2's assembly needs no outside tool, so most tests use that.

use std::process::Stdio;

use crate::{Shell, assert_has};

pub const DG2: &str = "--device dg2/32/16 --cache tuned.db";
const GFX950: &str = "--device gfx950/256/64 --cache tuned.db";

/// A kernel in which `live` values of `simd` lanes are live at once.
pub fn g4(name: &str, simd: u32, live: u32) -> String {
    let mut text = format!(".kernel {name}\n//.declare M (35) rf=r size=32 type=ud align=16 words\n");
    let parts = live * simd / 16;
    text.extend((0..parts).map(|n| format!("//.declare V{n} ({}) rf=r size=64 type=d align=16 words\n", 36 + n)));
    text += &format!("// simdSize = {simd}\n");
    text.extend((0..parts).map(|n| format!("(W) add (16) V{n}(0,0)<1>:d R0_Copy0(0,0)<0;1,0>:d {n:#x}:d\n")));
    text.extend((1..parts).map(|n| format!("(W) mul (16) V0(0,0)<1>:d V0(0,0)<1;1,0>:d V{n}(0,0)<2;1,0>:w\n")));
    text + "(W) mov (8) M(0,0)<1>:ud V0(0,0)<1;1,0>:ud\n(W) send.gtwy (1) null<1>:ud M(0,0) 0x2000010:ud {EOT}\n"
}

fn variants() -> Shell {
    Shell::with(&[("k32.g4", &g4("k", 32, 40)), ("k16.g4", &g4("k", 16, 40))])
}

/// Tunes with a benchmark that logs each candidate, and then runs `script`.
fn timed(inputs: &str, script: &str) -> String {
    format!(
        "tune {inputs} {DG2} --emit asm --bench 'c=$GPU_PASSES_SIMD-$GPU_PASSES_GRF; echo $c >> log; cp {{}} $c; {script}'"
    )
}

#[test]
fn fastest_candidate_is_stored_and_is_the_very_code_that_compile_then_makes() {
    for (winner, solution) in [("16-256", r#"{"grf":256,"simd":16}"#), ("32-128", r#"{"grf":128,"simd":32}"#)] {
        let shell = variants();
        let (summary, progress) =
            shell.run(0, &timed("k16.g4 k32.g4", &format!("[ $c = {winner} ] && echo 1 || echo 2")));
        assert_eq!(summary, "1 tuned, 0 from the cache, 0 failed\n");
        assert_has(&progress, "[1/1] k16.g4: k: SIMD");
        assert_has(&progress, "measured at 1 ms, the best of 4");
        assert_eq!(shell.read("log"), "32-128\n32-256\n16-128\n16-256\n");
        assert_eq!(shell.solutions("tuned.db"), [solution]);
        let compiled = shell.run(0, &format!("compile k32.g4 k16.g4 {DG2} --emit asm -o -"));
        assert_eq!(compiled, (shell.read(winner), String::new()));
    }
}

#[test]
fn benchmark_that_prints_no_time_fails_unless_the_command_itself_is_timed() {
    let shell = variants();
    assert_has(&shell.run(2, &timed("k16.g4", "echo time: 3 ms")).1, "`time: 3 ms`, which is no time");
    assert_has(&shell.run(2, &timed("k16.g4", "true")).1, "--time-command");
    assert!(!shell.path("tuned.db").exists());
    shell.run(0, &(timed("k16.g4", "[ $c = 16-256 ] || sleep 2; echo $GPU_PASSES_GRF") + " --time-command"));
    assert_eq!(shell.solutions("tuned.db"), [r#"{"grf":256,"simd":16}"#]);
}

#[test]
fn estimate_avoids_spills_and_yields_to_a_measurement_for_good() {
    let shell = variants();
    let estimate = format!("tune k32.g4 {DG2}");
    assert_has(&shell.run(0, &estimate).1, "SIMD32 with 256 GRFs, estimated at");
    assert_has(&shell.run(0, &timed("k32.g4", "echo $GPU_PASSES_GRF")).1, "128 GRFs, measured at 128 ms");
    assert_has(&shell.run(0, &estimate).1, "128 GRFs, from the cache");
}

#[test]
fn retuning_replaces_a_measurement_only_with_another() {
    let shell = Shell::with(&[("a.g4", &g4("a", 16, 4)), ("same.g4", &g4("same", 16, 4))]);
    shell.run(0, &timed("a.g4", "echo $GPU_PASSES_GRF"));
    let again = timed("a.g4 same.g4", "echo $((999 - GPU_PASSES_GRF))") + " --retune";
    assert_eq!(shell.run(0, &again).0, "1 tuned, 1 from the cache, 0 failed\n");
    assert_eq!(shell.run(0, &format!("tune a.g4 {DG2} --retune")).0, "0 tuned, 1 from the cache, 0 failed\n");
    assert_eq!(shell.solutions("tuned.db"), [r#"{"grf":256,"simd":16}"#]);
}

#[test]
fn cache_that_does_not_exist_and_occupancy_that_is_not_met_are_named() {
    let shell = variants();
    for command in ["compile k16.g4 --emit asm -o -", "tune k16.g4"] {
        let warnings = shell.run(0, &format!("{command} {DG2} --cache typo.db")).1;
        assert_has(&warnings, "warning: typo.db: this cache does not exist");
    }
    for command in ["compile --emit asm", "regalloc", "report"] {
        assert_has(&shell.run(0, &format!("{command} k16.g4 -o - --waves 9")).1, "`k`: --waves 9 cannot be met");
        assert!(!shell.run(0, &format!("{command} k16.g4 -o - --waves 8")).1.contains("--waves"));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn occupancy_that_local_memory_rules_out_is_named() {
    let source = format!("@lds = addrspace(3) global [16000 x i32] poison\n{}", ll("k", 1));
    let source = source.replace("  ret", "  store volatile i32 0, ptr addrspace(3) @lds\n  ret");
    let shell = Shell::with(&[("k.ll", &source)]);
    let warnings = shell.run(0, "compile k.ll -t gfx950 --emit asm -o - --waves 8 --dump-after select").1;
    assert_has(&warnings, "--waves 8 cannot be met; its occupancy is 2");
    assert_has(&shell.run(0, "regalloc k.select.mir -o - --waves 8").1, "--waves 8 cannot be met; its occupancy is 2");
}

#[test]
fn candidate_that_fails_is_never_stored() {
    let shell = variants();
    let (summary, errors) = shell.run(2, &timed("k16.g4", "echo 1; echo wrong result >&2; false"));
    assert_eq!(summary, "0 tuned, 0 from the cache, 1 failed\n");
    assert_has(&errors, "wrong result");
    assert!(!shell.path("tuned.db").exists());
    shell.run(0, &timed("k16.g4", "echo $GPU_PASSES_GRF; [ $c = 16-256 ]"));
    assert_eq!(shell.solutions("tuned.db"), [r#"{"grf":256,"simd":16}"#]);
}

#[test]
fn kernel_is_known_by_its_content_and_its_device() {
    let renamed = format!("\u{feff}{}", g4("renamed", 16, 4).replace('\n', "\r\n"));
    let shell = Shell::with(&[("a.g4", &g4("a", 16, 4)), ("same.g4", &renamed), ("edited.g4", &g4("a", 16, 5))]);
    assert_eq!(shell.run(0, &timed("a.g4 same.g4", "echo 1")).0, "1 tuned, 1 from the cache, 0 failed\n");
    assert_eq!(shell.read("log").lines().count(), 2);
    for elsewhere in [&format!("edited.g4 {DG2}"), "a.g4 --device dg2/16/16 --cache tuned.db"] {
        assert_has(&shell.run(0, &format!("compile {elsewhere} --emit asm -o -")).1, "a is not tuned for dg2/");
    }
}

fn three_kernels() -> Shell {
    Shell::with(&[("all.g4", &[g4("a", 16, 2), g4("b", 16, 3), g4("c", 16, 4)].concat())])
}

#[test]
fn killed_run_goes_on_where_it_stopped() {
    let shell = three_kernels();
    // The benchmark's parent is the run that this test started.
    let killer = timed("all.g4", "[ $GPU_PASSES_KERNEL = a ] || kill -9 $PPID; echo 1");
    assert_eq!(shell.command(&killer).output().unwrap().status.code(), None);
    assert_eq!(shell.run(0, &timed("all.g4", "echo 1")).0, "2 tuned, 1 from the cache, 0 failed\n");
}

#[test]
fn runs_that_share_a_cache_time_each_candidate_once() {
    let shell = three_kernels();
    let start =
        |_| shell.command(&timed("all.g4", "sleep 0.1; echo 1")).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    for run in [0, 1, 2].map(start) {
        assert!(run.unwrap().wait().unwrap().success());
    }
    assert_eq!((shell.read("log").lines().count(), shell.solutions("tuned.db").len()), (6, 3));
}

#[test]
fn stale_or_unusable_entry_is_tuned_again() {
    let shell = variants();
    let tune = format!("tune k16.g4 {DG2}");
    shell.run(0, &tune);
    let listed = shell.run(0, "cache list tuned.db").0;
    let [_, name, problem, solution, _] = listed.split('\t').collect::<Vec<_>>()[..] else { panic!("{listed}") };
    for entry in [&format!("'{solution}' --version other"), r#"'{"grf":128,"simd":8}'"#, "7"] {
        let key = format!("--device dg2/32/16 --name {name} --problem '{problem}'");
        shell.run(0, &format!("cache put tuned.db {key} --measured 1 --solution {entry}"));
        assert_eq!(shell.run(0, &tune).0, "1 tuned, 0 from the cache, 0 failed\n");
        assert_eq!(shell.solutions("tuned.db"), [solution]);
    }
}

#[test]
fn kernel_name_stays_text_and_a_wrong_device_is_refused() {
    let shell = Shell::with(&[("k.g4", &g4("$(touch${IFS}ran)", 16, 2))]);
    shell.run(0, &timed("k.g4", r#"echo "$GPU_PASSES_KERNEL" > name; echo 1"#));
    assert_eq!((shell.read("name").as_str(), shell.path("ran").exists()), ("$(touch${IFS}ran)\n", false));
    assert_has(&shell.run(2, &format!("tune k.g4 {GFX950}")).1, "made for dg2");
    assert_has(&shell.run(2, &format!("tune k.g4 {DG2} --target gfx950")).1, "must agree with --device");
}

/// A kernel that holds `live` vectors of four.
fn ll(name: &str, live: u32) -> String {
    let loads = (0..live).map(|n| format!("  %v{n} = load volatile <4 x i32>, ptr addrspace(1) %p\n"));
    let stores = (0..live).map(|n| format!("  store volatile <4 x i32> %v{n}, ptr addrspace(1) %p\n"));
    let body: String = loads.chain(stores).collect();
    let signature = format!("@{name}(ptr addrspace(1) %p) \"amdgpu-flat-work-group-size\"=\"1,256\"");
    format!("define amdgpu_kernel void {signature} {{\n{body}  ret void\n}}\n")
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_amd_kernel_gets_its_own_occupancy() {
    let shell = Shell::with(&[("k.ll", &[ll("high", 22), ll("low", 23), ll("same", 23)].concat())]);
    let script = "case $GPU_PASSES_KERNEL-$GPU_PASSES_WAVES in high-8|low-) echo 1;; *) echo 2;; esac";
    let (summary, progress) = shell.run(0, &format!("tune k.ll {GFX950} --bench 'grep -q ELF {{}} && {script}'"));
    assert_eq!(summary, "2 tuned, 1 from the cache, 0 failed\n");
    assert_has(&progress, "high: 8 waves, measured at 1 ms");
    let (table, warnings) = shell.run(0, &format!("compile k.ll {GFX950} -o k.hsaco --summary"));
    let occupancy = |line: &str| line.split_whitespace().nth(4).unwrap().parse::<u32>().unwrap();
    let waves: Vec<_> = table.lines().skip(1).map(occupancy).collect();
    assert!(waves[0] == 8 && waves[1] < 8 && waves[1] == waves[2] && warnings.is_empty(), "{table}{warnings}");
}

/// In LLVM's order 60 products are live at once, which spills. The scheduler computes them again instead.
#[test]
#[ignore = "needs LLVM 22"]
fn tune_chooses_between_our_order_and_llvms() {
    let products: String = (0..60).map(|n| format!("%a{n} = mul i32 %id, {}\n", 1001 + 2 * n)).collect();
    let uses: String = (0..60).map(|n| format!("store volatile i32 %a{n}, ptr addrspace(1) %p\n")).collect();
    let text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p) \"amdgpu-num-vgpr\"=\"16\" {{
        %id = call i32 @llvm.amdgcn.workitem.id.x()\n{products}{uses}{uses}ret void\n}}"
    );
    let shell = Shell::with(&[("k.ll", &text)]);
    let spills = || shell.run(0, &format!("compile k.ll {GFX950} --emit asm -o -")).0.contains("scratch_store");
    shell.run(0, &format!("tune k.ll {GFX950}"));
    assert!(!spills());
    shell.run(0, &format!("tune k.ll {GFX950} --bench '[ \"$GPU_PASSES_SCHEDULE\" = 0 ] && echo 1 || echo 2'"));
    assert!(shell.solutions("tuned.db") == [r#"{"schedule":false}"#] && spills());
}

#[test]
#[ignore = "needs LLVM 22"]
fn amd_estimate_is_stored_and_found_again() {
    let shell = Shell::with(&[("k.ll", &ll("k", 22))]);
    assert_has(&shell.run(0, &format!("tune k.ll {GFX950}")).1, "estimated at");
    assert_eq!(shell.run(0, &format!("tune k.ll {GFX950}")).0, "0 tuned, 1 from the cache, 0 failed\n");
}

#[test]
#[ignore = "needs iga64"]
fn dg2_benchmark_gets_the_binary_that_compile_makes() {
    let shell = variants();
    shell.run(0, &format!("tune k16.g4 {DG2} --bench 'cp {{}} $GPU_PASSES_GRF; echo $GPU_PASSES_GRF'"));
    shell.run(0, &format!("compile k16.g4 {DG2} -o k.bin"));
    assert_eq!(std::fs::read(shell.path("k.bin")).unwrap(), std::fs::read(shell.path("128")).unwrap());
}
