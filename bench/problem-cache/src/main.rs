//! Times gpu-problem-cache beside CubeCL's caches and serde_json, and prints Markdown tables.
//!
//! Usage: `cargo run --release [-- ENTRIES...]`. Each first answer is taken in a new process, with the
//! files in the page cache; the contenders take turns, and the best of each is shown.

mod stores;
mod workload;

use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use cubecl_environment::persistence::{CacheOption, Store, StoreOptions};
use gpu_problem_cache::{Cache, Entry};
use serde_json::Value;
use stores::{MIGRAPHX_DB, MIGRAPHX_JSON, OUR_DB};
use workload::Sample;

/// Opens a store and checks one answer. It returns what it loaded, so that freeing that is not timed.
type Probe = fn(&Path, &Sample) -> Box<dyn std::any::Any>;

const PROBES: [(&str, Probe); 9] = [
    ("SQLite, hit", |folder, sample| ours(&folder.join(OUR_DB), sample, true)),
    ("SQLite, miss", |folder, _| ours(&folder.join(OUR_DB), &Sample::new(usize::MAX), false)),
    ("SQLite as MIGraphX wrote it, hit", |folder, sample| ours(&folder.join(MIGRAPHX_DB), sample, true)),
    ("SQLite as MIGraphX wrote it, miss", |folder, _| ours(&folder.join(MIGRAPHX_DB), &Sample::new(usize::MAX), false)),
    ("JSON as MIGraphX wrote it", |folder, sample| ours(&folder.join(MIGRAPHX_JSON), sample, true)),
    ("serde_json: parse that file to a `Value`", |folder, _| {
        let text = fs::read_to_string(folder.join(MIGRAPHX_JSON)).unwrap();
        Box::new(serde_json::from_str::<Value>(&text).unwrap())
    }),
    ("CubeCL 0.10", |folder, sample| {
        let cache = stores::open_cube10(folder);
        assert_eq!(cache.get(&sample.flat_key()), Some(&sample.solution));
        Box::new(cache)
    }),
    ("CubeCL 0.11, eager", |folder, sample| cube11(folder, sample, CacheOption::Eager)),
    ("CubeCL 0.11, lazy", |folder, sample| cube11(folder, sample, CacheOption::Lazy)),
];

fn ours(path: &Path, sample: &Sample, stored: bool) -> Box<dyn std::any::Any> {
    let cache = Cache::builder().read_only(path).open().unwrap();
    let solution = cache.get(&sample.device, &sample.key()).hit().map(|entry| entry.solution.to::<String>().unwrap());
    assert_eq!(solution.as_ref(), stored.then_some(&sample.solution));
    assert_eq!(cache.take_reports(), []);
    Box::new(cache)
}

fn cube11(folder: &Path, sample: &Sample, mode: CacheOption) -> Box<dyn std::any::Any> {
    let options = StoreOptions::new().storage(stores::cube11_namespace(folder)).cache(mode);
    let mut store = Store::<String, String>::new(options);
    assert_eq!(store.get_mut(&sample.flat_key()).as_deref(), Some(&sample.solution));
    Box::new(store)
}

/// In a child: prints the probe's seconds and the process's peak memory in KiB.
fn probe(index: usize, folder: &Path, count: usize) {
    let sample = Sample::new(count / 2 + 5);
    let start = Instant::now();
    let loaded = PROBES[index].1(folder, &sample);
    let seconds = start.elapsed().as_secs_f64();
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    println!("{seconds} {}", peak.unwrap());
    std::mem::forget(loaded);
}

fn child(arguments: &[&str], folder: &Path, count: usize) -> Vec<f64> {
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.args(arguments).arg(folder).arg(count.to_string()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).split_whitespace().map(|number| number.parse().unwrap()).collect()
}

/// The time of one call of `work`, in the best of seven rounds.
fn each(calls: usize, mut work: impl FnMut(usize)) -> String {
    let mut round = |round| {
        let start = Instant::now();
        (0..calls).for_each(|call| work(round * calls + call));
        start.elapsed() / calls as u32
    };
    format!("{:.1?}", (0..7).map(&mut round).min().unwrap())
}

fn later_operations(folder: &Path, count: usize) -> Vec<(&'static str, String)> {
    let cache = Cache::open(folder.join(OUR_DB)).unwrap();
    let [mlir, shapes] = [4, 0].map(|first| (0..12).map(|n| Sample::new(n * 80 + first)).collect::<Vec<_>>());
    let rebuilt = |samples: &[Sample]| {
        each(20_000, |n| drop(black_box(cache.get(&samples[n % 12].device, &samples[n % 12].key()).hit().unwrap())))
    };
    let keys: Vec<_> = mlir.iter().map(Sample::key).collect();
    let absent = Sample::new(usize::MAX);
    let put = |cache: &Cache, n| {
        let sample = Sample::new(count + n);
        cache.put(&sample.device, &sample.key(), Entry::new(&sample.solution).unwrap()).unwrap();
    };
    let json = Cache::open(folder.join(MIGRAPHX_JSON)).unwrap();
    vec![
        (
            "Repeated hit, key at hand",
            each(20_000, |n| drop(cache.get(&mlir[n % 12].device, &keys[n % 12]).hit().unwrap())),
        ),
        ("Repeated hit, building an MLIR key", rebuilt(&mlir)),
        ("Repeated hit, building a key of three shapes", rebuilt(&shapes)),
        ("SQLite, repeated miss", each(200, |_| assert!(cache.get(&absent.device, &absent.key()).hit().is_none()))),
        ("SQLite, durable `put`", each(3, |n| put(&cache, n))),
        ("JSON, durable `put`", each(1, |n| put(&json, n))),
    ]
}

fn column(count: usize) -> Vec<(&'static str, String)> {
    let folder = tempfile::tempdir().unwrap();
    child(&["fill"], folder.path(), count);
    stores::checkpoint_cube11(folder.path());
    let mut best = [(f64::INFINITY, 0.0); PROBES.len()];
    for _ in 0..if count > 100_000 { 3 } else { 7 } {
        for (index, best) in best.iter_mut().enumerate() {
            let taken = child(&["probe", &index.to_string()], folder.path(), count);
            *best = (best.0.min(taken[0]), taken[1]);
        }
    }
    let cell =
        |(seconds, kib): (f64, f64)| format!("{:.1?}, {:.0} MiB", Duration::from_secs_f64(seconds), kib / 1024.0);
    PROBES.iter().map(|probe| probe.0).zip(best.map(cell)).chain(later_operations(folder.path(), count)).collect()
}

fn main() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let number = |text: &str| text.parse::<usize>().expect("a number of entries");
    let counts = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["fill", folder, count] => return stores::fill(folder.as_ref(), number(count)),
        ["probe", index, folder, count] => return probe(number(index), folder.as_ref(), number(count)),
        [] => vec![1_000, 100_000, 1_000_000],
        ref counts => counts.iter().map(|count| number(count)).collect(),
    };
    let columns: Vec<_> = counts.iter().map(|&count| column(count)).collect();
    let tables = [("First answer, peak memory", 0..PROBES.len()), ("Later operations", PROBES.len()..columns[0].len())];
    for (title, rows) in tables {
        let heads: Vec<_> = counts.iter().map(|count| format!("{count} entries")).collect();
        println!("| {title} | {} |\n|---|{}", heads.join(" | "), "---|".repeat(counts.len()));
        for row in rows {
            let cells: Vec<_> = columns.iter().map(|column| column[row].1.as_str()).collect();
            println!("| {} | {} |", columns[0][row].0, cells.join(" | "));
        }
        println!();
    }
}
