//! Tuning each problem once, among threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use gpu_problem_cache::{Attempt, Cache, Claim, Entry, Error, Lookup};

use crate::fixture::*;

pub fn claim(cache: &Cache, number: usize) -> Claim<'_> {
    match cache.try_claim(&a(), &key(number), |_| true).unwrap() {
        Attempt::Miss(claim) => claim,
        _ => panic!("the problem is free"),
    }
}

pub fn assert_sixteen_threads_tune_once(cache: &Cache) {
    let (tunings, start) = (AtomicUsize::new(0), Barrier::new(16));
    let tune = || {
        thread::sleep(ms(50));
        Entry::new(&tunings.fetch_add(1, Ordering::Relaxed))
    };
    thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| {
                start.wait();
                assert_eq!(*cache.get_or_tune(&a(), &key(0), |_| true, tune).unwrap(), entry(0));
            });
        }
    });
    assert_eq!(tunings.into_inner(), 1);
}

#[test]
fn sixteen_threads_that_ask_for_one_problem_tune_it_once() {
    let folder = Folder::new();
    for cache in [open(""), open(folder.path(FILES[0])), open(folder.path(FILES[1]))] {
        assert_sixteen_threads_tune_once(&cache);
    }
}

#[test]
fn lookup_is_a_miss_then_in_progress_then_a_hit() {
    let cache = open("");
    assert_eq!(cache.get(&a(), &key(0)), Lookup::Miss);
    let claim = claim(&cache, 0);
    assert_eq!(cache.get(&a(), &key(0)), Lookup::InProgress);
    assert!(matches!(cache.try_claim(&a(), &key(0), |_| true), Ok(Attempt::InProgress)));
    assert_eq!([cache.get(&b(), &key(0)), cache.get(&a(), &key(1))], [Lookup::Miss, Lookup::Miss]);
    claim.fulfil(entry(1)).unwrap();
    assert_eq!(solution(&cache, &a(), &key(0)), 1);
}

#[test]
fn claim_is_never_saved() {
    let folder = Folder::new();
    for path in FILES.map(|name| folder.path(name)) {
        let cache = open(&path);
        let claim = claim(&cache, 0);
        cache.save().unwrap();
        let saved = contents(&path);
        assert_eq!((saved.records, saved.reports), (vec![], vec![]));
        drop(claim);
        assert_eq!(open(&path).get(&a(), &key(0)), Lookup::Miss);
    }
}

#[test]
fn tuner_that_fails_or_panics_wakes_a_waiter_who_tunes_instead() {
    let folder = Folder::new();
    let cache = open(folder.path("cache.db"));
    for (number, panics) in [(0, false), (1, true)] {
        let claimed = Barrier::new(2);
        thread::scope(|scope| {
            scope.spawn(|| {
                let fail = || {
                    claimed.wait();
                    thread::sleep(ms(50));
                    if panics { panic!("the candidate crashed") } else { Err(Error::NullSolution) }
                };
                let outcome = catch_unwind(AssertUnwindSafe(|| cache.get_or_tune(&a(), &key(number), |_| true, fail)));
                assert_eq!(outcome.map(|result| result.is_err()).ok(), (!panics).then_some(true));
            });
            claimed.wait();
            assert_eq!(*cache.get_or_tune(&a(), &key(number), |_| true, || Entry::new(&2)).unwrap(), entry(2));
        });
    }
}

#[test]
fn rejected_entry_is_tuned_again_unless_a_lower_layer_is_accepted() {
    let folder = Folder::new();
    open(folder.path("lower.json")).put(&a(), &key(1), entry("good")).unwrap();
    let cache = Cache::builder().writable(folder.path("upper.db")).read_only(folder.path("lower.json")).open().unwrap();
    for (number, expected) in [(0, "new"), (1, "good")] {
        cache.put(&a(), &key(number), entry("bad").measured(ms(1))).unwrap();
        assert_eq!(solution(&cache, &a(), &key(number)), "bad");
        let accept = |found: &Entry| found.solution != entry("bad").solution;
        let found = cache.get_or_tune(&a(), &key(number), accept, || Ok::<_, Error>(entry("new").estimated(ms(2))));
        assert_eq!(found.unwrap().solution, entry(expected).solution);
        assert_eq!(cache.find(&a(), &key(number), accept).unwrap().solution, entry(expected).solution);
    }
}
