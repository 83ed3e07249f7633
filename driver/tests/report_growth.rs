//! The memory of `report` as a function grows. It is the only test in its process, whose peak it reads.
#![cfg(all(feature = "files", target_os = "linux"))]

use gpu_passes::files::{Input, Options, TargetChoice, report};

/// A load in one arm and a use in another, `count` times over: each wait is for every earlier load.
fn conditional_loads(count: usize) -> Input {
    let mut text = "name: k\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n".to_owned();
    for index in 0..count {
        let load = format!("$vgpr{} = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0, implicit $exec", 4 + index % 8);
        let read = format!("$vgpr2 = V_XOR_B32_e32 $vgpr{}, $vgpr2, implicit $exec", 4 + (index + 3) % 8);
        for (block, arm) in [(4 * index, load), (4 * index + 2, read)] {
            let branch = format!("S_CBRANCH_SCC1 %bb.{}, implicit undef $scc", block + 2);
            text += &format!("  bb.{block}:\n    {branch}\n  bb.{}:\n    {arm}\n", block + 1);
        }
    }
    Input::new("k.mir", format!("{text}  bb.{}:\n    S_ENDPGM 0\n", 4 * count))
}

fn peak_kibibytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok()).unwrap()
}

#[test]
fn eight_times_the_conditional_loads_take_at_most_sixteen_times_the_memory() {
    let options = Options { target: TargetChoice::named("gfx950"), ..Options::default() };
    let page = |count| {
        let mut page = Vec::new();
        report(&conditional_loads(count), &options, &mut page).unwrap();
        (String::from_utf8(page).unwrap(), peak_kibibytes())
    };
    let [(_, base), (_, small), (text, large)] = [1, 500, 4000].map(page);
    assert!(large - base <= 16 * (small - base), "{base}, {small} and {large} KiB");
    assert!(text.contains(" and more") && !text.contains("given up"));
}
