//! The PostgreSQL backend against a real server, which `scripts/with-postgres` starts.

use std::collections::HashSet;
use std::sync::Mutex;

use gpu_problem_cache::backend::{self, Access};
use gpu_problem_cache::{Cache, Lookup, Record, ReportKind, conformance, prune};
use postgres::{Client, NoTls};

use crate::fixture::*;
use crate::{claims, formats, processes};

fn url(database: &str) -> String {
    let server = std::env::var("GPU_PASSES_TEST_POSTGRES").expect("run this through scripts/with-postgres");
    format!("{server}/{database}")
}

fn run(database: &str, statements: &str) {
    Client::connect(&url(database), NoTls).unwrap().batch_execute(statements).unwrap();
}

fn new_database(name: &str) -> String {
    run("postgres", &format!("DROP DATABASE IF EXISTS {name}"));
    run("postgres", &format!("CREATE DATABASE {name}"));
    url(name)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_conforms() {
    let made = Mutex::new(HashSet::new());
    conformance::run(&|name| {
        let mut made = made.lock().unwrap();
        let url = if made.insert(name.to_owned()) { new_database(name) } else { url(name) };
        backend::open(url.as_ref(), Access::Writable).unwrap()
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn eight_processes_some_killed_lose_nothing_in_postgres() {
    processes::serve_if_a_copy();
    processes::assert_kills_lose_nothing(new_database("kills").as_ref());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn claim_holds_across_clients_until_its_process_is_killed() {
    processes::serve_if_a_copy();
    processes::assert_killed_claimant_frees_its_problem(new_database("claimant").as_ref());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn sixteen_threads_tune_once_in_postgres() {
    claims::assert_sixteen_threads_tune_once(&open(new_database("threads")));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn result_of_a_long_tuning_is_stored_though_the_connection_was_lost_meanwhile() {
    let cache = open(new_database("lost"));
    let claim = claims::claim(&cache, 0);
    run("postgres", "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'lost'");
    claim.fulfil(entry(1)).unwrap();
    assert_eq!(solution(&open(url("lost")), &a(), &key(0)), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn rows_that_others_changed_lose_their_notes_or_are_skipped() {
    let cache = open(new_database("changed"));
    (0..3).for_each(|number| drop(cache.put(&a(), &key(number), entry(number).measured(ms(1))).unwrap()));
    run("changed", "UPDATE gpu_passes_solutions SET solution = (ARRAY['9', 'null', '{'])[solution::int + 1]");
    assert_eq!(*cache.get(&a(), &key(0)).hit().unwrap(), entry(9));
    assert_eq!([1, 2].map(|number| cache.get(&a(), &key(number))), [Lookup::Miss, Lookup::Miss]);
    assert_eq!(kinds(&cache.take_reports()), [ReportKind::DamagedRecord]);

    prune(&mut *backend::open(url("changed").as_ref(), Access::Writable).unwrap(), |_| false).unwrap();
    assert_eq!(kinds(&contents(url("changed")).reports), [ReportKind::DamagedRecord]);

    run("changed", "UPDATE gpu_passes_format SET version = 2");
    assert!(cache.put(&a(), &key(0), entry(1)).unwrap_err().to_string().contains("version 2 is newer"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tables_of_format_1_open() {
    let url = new_database("format");
    run("format", str::from_utf8(&case("format-1.pgsql")).unwrap());
    assert_eq!(contents(&url).records, formats::format_1());
    for Record { device, key, entry } in formats::format_1() {
        assert_eq!(*open(&url).get(&device, &key).hit().unwrap(), entry);
    }
}

#[test]
fn server_that_is_down_is_named_without_its_password_and_the_other_layers_go_on() {
    let folder = Folder::new();
    let down = format!("postgres://user:secret@/tuning?host={}", folder.path("").display());
    let cache = Cache::builder().writable(down).read_only(folder.case("device-keyed.json")).open().unwrap();
    assert_eq!(solution(&cache, &b(), &blas()), -52017);
    for message in [cache.take_reports().remove(0).message, cache.put(&a(), &key(0), entry(1)).unwrap_err().to_string()]
    {
        assert!(message.contains("/tuning: error connecting") && !message.contains("secret"), "{message}");
    }
}
