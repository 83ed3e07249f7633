//! Processes that share a store, are killed, or meet a file system that refuses.
//!
//! Each test starts copies of itself, which find their task in the environment.

use std::io::{BufRead, BufReader, Lines};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, fs, thread};

use gpu_problem_cache::{Entry, Lookup};

use crate::claims::claim;
use crate::fixture::*;

const TASK: &str = "GPU_PROBLEM_CACHE_TEST_TASK";
const PROCESSES: usize = 8;
const ENTRIES: usize = 200;

/// In a copy: does its task and exits.
pub fn serve_if_a_copy() {
    let Ok(task) = env::var(TASK) else { return };
    let (task, location) = task.split_once(' ').unwrap();
    let cache = open(location);
    match task {
        "claim" => {
            let _claim = claim(&cache, 0);
            println!("\nsaid claimed");
            // Ends with the test, should that fail before it kills us.
            std::io::stdin().read_line(&mut String::new()).unwrap();
        }
        "large" => {
            let refusal = cache.put(&a(), &key(1), entry("x".repeat(1 << 20))).unwrap_err();
            assert_eq!(solution(&cache, &a(), &key(0)), 0);
            println!("\nsaid {refusal}");
        }
        process => {
            for number in (0..ENTRIES).map(|n| process.parse::<usize>().unwrap() * ENTRIES + n) {
                cache.put(&a(), &key(number), entry(number).measured(ms(1))).unwrap();
                println!("\nsaid {number}");
            }
        }
    }
    assert_eq!(cache.take_reports(), []);
    std::process::exit(0);
}

struct Copy {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Copy {
    fn start(task: impl std::fmt::Display, location: &Path) -> Self {
        Self::start_with(Command::new(env::current_exe().unwrap()), task, location)
    }

    fn start_with(mut command: Command, task: impl std::fmt::Display, location: &Path) -> Self {
        command.args([thread::current().name().unwrap(), "--exact", "--nocapture", "--include-ignored"]);
        command.env(TASK, format!("{task} {}", location.display())).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn next_said(&mut self) -> Option<String> {
        self.lines.find_map(|line| Some(line.unwrap().strip_prefix("said ")?.to_owned()))
    }
}

pub fn assert_kills_lose_nothing(location: &Path) {
    let mut random = fastrand::Rng::with_seed(6);
    let acknowledged: Vec<usize> = thread::scope(|scope| {
        let watch = |process| {
            let mut copy = Copy::start(process, location);
            let killed_after = (process % 2 == 1).then(|| (random.usize(1..ENTRIES), random.u64(..3000)));
            scope.spawn(move || {
                let mut acknowledged = Vec::new();
                while let Some(number) = copy.next_said() {
                    acknowledged.push(number.parse().unwrap());
                    if let Some((_, pause)) = killed_after.filter(|&(count, _)| count == acknowledged.len()) {
                        thread::sleep(ms(pause) / 1000);
                        copy.child.kill().unwrap();
                    }
                }
                let status = copy.child.wait().unwrap();
                assert!(
                    status.success() && acknowledged.len() == ENTRIES
                        || killed_after.is_some() && status.code().is_none()
                );
                acknowledged
            })
        };
        let watchers: Vec<_> = (0..PROCESSES).map(watch).collect();
        watchers.into_iter().flat_map(|watcher| watcher.join().unwrap()).collect()
    });
    assert!(acknowledged.len() < PROCESSES * ENTRIES, "some were killed");
    assert_all_stored(location, &acknowledged);
}

fn assert_all_stored(location: &Path, acknowledged: &[usize]) {
    let stored = contents(location);
    assert_eq!(stored.reports, []);
    for &number in acknowledged {
        let found = stored.records.binary_search_by_key(&&key(number), |record| &record.key).expect("it is stored");
        assert_eq!(stored.records[found].entry, entry(number).measured(ms(1)));
    }
}

#[test]
fn eight_processes_some_killed_lose_nothing_in_json() {
    serve_if_a_copy();
    assert_kills_lose_nothing(&Folder::new().path("cache.json"));
}

#[test]
fn eight_processes_some_killed_lose_nothing_in_sqlite() {
    serve_if_a_copy();
    assert_kills_lose_nothing(&Folder::new().path("cache.db"));
}

#[test]
fn lone_writer_killed_at_any_moment_leaves_a_file_that_a_reader_opens() {
    serve_if_a_copy();
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(7));
    for path in FILES.map(|name| folder.path(name)) {
        for round in 0..30 {
            let mut copy = Copy::start(round, &path);
            let mut acknowledged = vec![copy.next_said().unwrap().parse().unwrap()];
            thread::sleep(ms(random.u64(..4000)) / 1000);
            copy.child.kill().unwrap();
            copy.child.wait().unwrap();
            acknowledged.extend(std::iter::from_fn(|| copy.next_said()).map(|said| said.parse::<usize>().unwrap()));
            assert_all_stored(&path, &acknowledged);
        }
    }
}

pub fn assert_killed_claimant_frees_its_problem(location: &Path) {
    let (mut copy, cache) = (Copy::start("claim", location), open(location));
    assert_eq!(copy.next_said().unwrap(), "claimed");
    assert_eq!(cache.get(&a(), &key(0)), Lookup::InProgress);
    thread::scope(|scope| {
        let waiter = scope.spawn(|| cache.get_or_tune(&a(), &key(0), |_| true, || Entry::new(&1)).unwrap());
        thread::sleep(ms(100));
        assert!(!waiter.is_finished());
        copy.child.kill().unwrap();
        assert_eq!(*waiter.join().unwrap(), entry(1));
    });
    copy.child.wait().unwrap();
}

#[test]
fn claim_holds_across_processes_until_its_process_is_killed() {
    serve_if_a_copy();
    let folder = Folder::new();
    FILES.iter().for_each(|name| assert_killed_claimant_frees_its_problem(&folder.path(name)));
    assert_eq!(folder.names(), ["cache.db", "cache.json"]);
}

/// Has a copy try a large `put`, which must fail with the path and one of `causes`, and change nothing.
fn assert_put_is_refused(path: &Path, command: Command, causes: &[&str]) {
    let before = fs::read(path).unwrap();
    let mut copy = Copy::start_with(command, "large", path);
    let said = copy.next_said().unwrap();
    assert!(copy.child.wait().unwrap().success());
    assert!(said.starts_with(&format!("{}: cannot write", path.display())), "{said}");
    assert!(causes.iter().any(|cause| said.contains(cause)), "{said}");
    assert_eq!(fs::read(path).unwrap(), before);
}

#[test]
fn write_that_runs_out_of_room_is_named_and_loses_nothing() {
    serve_if_a_copy();
    let folder = Folder::new();
    for path in FILES.map(|name| folder.path(name)) {
        open(&path).put(&a(), &key(0), entry(0)).unwrap();
        let mut limited = Command::new("sh");
        limited.args(["-c", r#"trap '' XFSZ; ulimit -f 200; exec "$0" "$@""#]).arg(env::current_exe().unwrap());
        assert_put_is_refused(&path, limited, &["File too large", "disk I/O error"]);
    }
    assert_eq!(folder.names(), ["cache.db", "cache.json"]);
}

#[test]
fn read_only_folder_or_file_is_named_and_still_read() {
    serve_if_a_copy();
    let folder = Folder::new();
    let chmod = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    // Permissions do not bind root, whose copy therefore runs as `nobody`, from where that user can reach it.
    let program = folder.path("program");
    let is_root = folder.path("").metadata().unwrap().uid() == 0;
    assert!(Command::new("cp").arg(env::current_exe().unwrap()).arg(&program).status().unwrap().success());
    chmod(&program, 0o755);
    for path in FILES.map(|name| folder.path(name)) {
        open(&path).put(&a(), &key(0), entry(0)).unwrap();
        for (folder_mode, file_mode) in [(0o555, 0o666), (0o777, 0o444)] {
            chmod(&path, file_mode);
            chmod(&folder.path(""), folder_mode);
            let mut command = Command::new(&program);
            if is_root {
                command.uid(65534).gid(65534);
            }
            assert_put_is_refused(&path, command, &["Permission denied", "read-only"]);
        }
    }
}
