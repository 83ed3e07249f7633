//! The tests that every [`Backend`] must pass, for backends outside this crate too.
//!
//! `open(name)` returns a new writable handle on the store called `name`. Each test uses a name of its own,
//! made of lower-case letters and underscores, and expects that store to start empty. A failure panics.
//!
//! ```
//! use gpu_problem_cache::backend::{Access, JsonFile};
//!
//! let folder = tempfile::tempdir()?;
//! gpu_problem_cache::conformance::run(&|name| Box::new(JsonFile::new(&folder.path().join(name), Access::Writable)));
//! # Ok::<(), std::io::Error>(())
//! ```

mod fixture;
mod model;
mod salvage;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::backend::{Backend, transact};
use crate::{Cache, Contents, Device, Digest, Entry, Error, Key, Notes, Provenance, Record, Result};
pub use fixture::Handles;
use fixture::{device, key, put};
pub use model::play;
pub use salvage::salvage;

/// Opens a handle on the store of a given name.
pub type Open<'a> = &'a (dyn Fn(&str) -> Box<dyn Backend> + Sync);

macro_rules! run_each {
    ($open:ident: $($test:ident),* $(,)?) => {
        $(if let Err(error) = $test(&|| $open(stringify!($test))) {
            panic!("{}: {error}", stringify!($test));
        })*
    };
}

/// Runs every test.
pub fn run(open: Open<'_>) {
    run_unshared(open);
    run_each!(open:
        commits_outlive_their_handle,
        open_handles_see_commits_and_nothing_sooner,
        transactions_take_turns,
        claims_exclude_until_released_or_dropped,
        caches_on_one_store_tune_once,
        mixed_operations_follow_the_model,
    );
}

/// Runs the tests that use one handle: all that a store private to its handle can pass.
pub fn run_unshared(open: Open<'_>) {
    run_each!(open:
        new_store_is_empty,
        entries_come_back_whole_and_apart,
        replacing_an_entry_replaces_its_notes,
        removal_takes_only_its_entry,
        rollback_undoes_the_transaction,
    );
}

/// Records that are easy to confuse, to cut short or to quote wrongly, in the order of [`Contents`].
fn awkward_records() -> Result<Vec<Record>> {
    let devices = [
        Device::any(),
        Device::new("", 0, 0),
        device(),
        device().any_features(),
        Device::new("gfx942:sramecc+:xnack+", 304, 64),
        Device::new("gfx942:sramecc+:xnack-", 228, 64),
        Device::new("gfx942:sramecc+:xnack-", 304, 32),
    ];
    let long: String = (0..2000u32).map(|n| Digest::of(&[n.to_le_bytes()]).to_string()).collect();
    let text = "'); DROP TABLE solutions; -- \"µ\"\t\0\\";
    let problems = json!([1, 1.0, "1", [], {}, null, u64::MAX, i64::MIN, 1e-5, "A", "a", "a ", text, long]);
    let provenance = Provenance { vram_bytes: Some(192 << 30), ..Provenance::default() };
    let mut contents = Contents::default();
    for device in devices {
        for problem in problems.as_array().into_iter().flatten() {
            let number = contents.records.len();
            let mut entry = Entry::new(&json!([number, text, 0.1, -0.0]))?;
            entry = match number % 4 {
                0 => entry,
                1 => entry.measured(Duration::from_nanos(11_200)).version(text),
                2 => entry.estimated(Duration::from_secs(3)).provenance(provenance),
                _ => Entry { notes: Notes::parse(br#"{"added_later":[1]}"#)?, ..entry },
            };
            contents.records.push(Record { device: device.clone(), key: Key::new(text, problem)?, entry });
        }
    }
    contents.sort();
    Ok(contents.records)
}

fn fill(backend: &mut dyn Backend, records: &[Record]) -> Result<()> {
    transact(backend, |backend| {
        records.iter().try_for_each(|it| backend.set(&it.device, &it.key, Some(&it.entry))).map(|()| true)
    })
}

fn assert_holds(backend: &mut dyn Backend, records: &[Record]) -> Result<()> {
    let devices = backend.devices()?;
    for Record { device, key, entry } in records {
        assert_eq!(backend.get(device, key)?.as_ref(), Some(entry), "get on {device}");
        assert!(devices.contains(device), "devices lacks {device}");
    }
    let mut visits = 0;
    backend.scan(&mut |_| visits += 1)?;
    assert_eq!(visits, records.len(), "scan visits each entry once");
    let contents = Contents::read(backend)?;
    assert!(contents.records == records, "scan gives other records than were stored");
    assert_eq!(contents.reports, [], "a sound store reports nothing");
    backend.verify()
}

fn new_store_is_empty(open: Handles<'_>) -> Result<()> {
    let mut backend = open();
    backend.load()?;
    assert_eq!(backend.get(&device(), &key(0))?, None, "a new store has no entry");
    assert_holds(&mut *backend, &[])?;
    fill(&mut *backend, &[])?;
    assert_holds(&mut *backend, &[])
}

fn entries_come_back_whole_and_apart(open: Handles<'_>) -> Result<()> {
    let (mut backend, records) = (open(), awkward_records()?);
    fill(&mut *backend, &records)?;
    assert_holds(&mut *backend, &records)
}

fn replacing_an_entry_replaces_its_notes(open: Handles<'_>) -> Result<()> {
    let mut backend = open();
    let timed = Entry::new("a")?.measured(Duration::from_millis(1));
    for entry in [timed.clone(), Entry::new("a")?, timed, Entry::new("b")?, Entry::new("a")?] {
        put(&mut *backend, 0, Some(entry.clone()))?;
        assert_holds(&mut *backend, &[Record { device: device(), key: key(0), entry }])?;
    }
    Ok(())
}

fn removal_takes_only_its_entry(open: Handles<'_>) -> Result<()> {
    let (mut backend, mut records) = (open(), awkward_records()?);
    fill(&mut *backend, &records)?;
    let gone = records.remove(17);
    assert_eq!(crate::prune(&mut *backend, |record| *record == gone)?, 1, "a transaction can scan");
    put(&mut *backend, 0, None)?;
    assert_eq!(backend.get(&gone.device, &gone.key)?, None, "a removed entry is gone");
    assert_holds(&mut *backend, &records)
}

fn rollback_undoes_the_transaction(open: Handles<'_>) -> Result<()> {
    let (mut backend, entry) = (open(), Entry::new("kept")?);
    let abandon = |backend: &mut dyn Backend| {
        transact(backend, |backend| {
            backend.set(&device(), &key(0), None)?;
            backend.set(&device(), &key(1), Some(&entry))?;
            let seen = [backend.get(&device(), &key(0))?, backend.get(&device(), &key(1))?];
            assert_eq!(seen, [None, Some(entry.clone())], "a transaction sees its own changes");
            Ok(false)
        })
    };
    abandon(&mut *backend)?;
    assert_holds(&mut *backend, &[])?;
    put(&mut *backend, 0, Some(entry.clone()))?;
    abandon(&mut *backend)?;
    assert_holds(&mut *backend, &[Record { device: device(), key: key(0), entry }])
}

fn commits_outlive_their_handle(open: Handles<'_>) -> Result<()> {
    let records = awkward_records()?;
    let (early, late) = records.split_at(records.len() / 2);
    fill(&mut *open(), late)?;
    fill(&mut *open(), early)?;
    assert_holds(&mut *open(), &records)
}

fn open_handles_see_commits_and_nothing_sooner(open: Handles<'_>) -> Result<()> {
    let (mut writer, mut reader) = (open(), open());
    let mut committed = None;
    for solution in 1..=3 {
        let entry = Entry::new(&solution)?;
        transact(&mut *writer, |writer| {
            writer.set(&device(), &key(0), Some(&entry))?;
            assert_eq!(reader.get(&device(), &key(0))?, committed, "an open transaction is not seen");
            Ok(true)
        })?;
        committed = Some(entry);
        assert_eq!(reader.get(&device(), &key(0))?, committed, "a commit is seen at once");
    }
    Ok(())
}

/// Runs `work` on `count` threads at once.
fn together(count: usize, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|_| scope.spawn(&work)).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|it| std::panic::resume_unwind(it)))
    })
}

fn transactions_take_turns(open: Handles<'_>) -> Result<()> {
    let count =
        |backend: &mut dyn Backend| backend.get(&device(), &key(0))?.map_or(Ok(0), |it| it.solution.to::<u32>());
    together(4, || {
        let mut backend = open();
        (0..10).try_for_each(|_| {
            transact(&mut *backend, |backend| {
                let next = Entry::new(&(count(backend)? + 1))?;
                backend.set(&device(), &key(0), Some(&next)).map(|()| true)
            })
        })
    })?;
    assert_eq!(count(&mut *open())?, 40, "no increment is lost");
    Ok(())
}

fn claims_exclude_until_released_or_dropped(open: Handles<'_>) -> Result<()> {
    let (mut first, mut second) = (open(), open());
    let (id, other) = (Digest::of(&["one"]), Digest::of(&["other"]));
    assert!(!second.is_claimed(id)? && first.try_claim(id)?, "a free claim is granted");
    put(&mut *first, 0, Some(Entry::new(&0)?))?;
    assert!(second.is_claimed(id)? && !second.try_claim(id)?, "a held claim is refused, across transactions too");
    assert!(second.try_claim(other)?, "claims are independent");
    first.release(id);
    assert!(second.try_claim(id)?, "a released claim is granted");
    drop(second);
    // A server notices a closed connection a moment later.
    let freed = (0..1000).any(|_| {
        thread::sleep(Duration::from_millis(10));
        first.try_claim(id).is_ok_and(|granted| granted)
    });
    assert!(freed, "a dropped handle's claim is granted");
    Ok(())
}

fn caches_on_one_store_tune_once(open: Handles<'_>) -> Result<()> {
    let tunings = AtomicUsize::new(0);
    together(8, || {
        let tune = || {
            thread::sleep(Duration::from_millis(50));
            Entry::new(&tunings.fetch_add(1, Ordering::Relaxed))
        };
        let cache = Cache::builder().writable_backend(open()).open()?;
        let entry = cache.get_or_tune::<Error>(&device(), &key(0), |_| true, tune)?;
        assert_eq!(entry.solution.as_json(), "0", "everyone gets the first result");
        Ok(())
    })?;
    assert_eq!(tunings.into_inner(), 1, "the problem is tuned once");
    Ok(())
}

fn mixed_operations_follow_the_model(open: Handles<'_>) -> Result<()> {
    let script: Vec<_> = (0..30u8).flat_map(|seed| Digest::of(&[[seed]]).0.to_le_bytes()).collect();
    play(open, &script)
}
