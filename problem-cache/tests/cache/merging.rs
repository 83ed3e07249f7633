//! Merging, narrowing and pruning.

use std::path::Path;

use gpu_problem_cache::backend::{self, Access};
use gpu_problem_cache::{Cache, Contents, Entry, Merged, OnConflict, Record, merge, prune};

use crate::fixture::*;

/// Merges one input for each entry, all for one key.
fn merge_into(output: &Path, entries: &[Entry], policy: OnConflict) -> Merged {
    let input = |(index, entry): (usize, &Entry)| Contents {
        location: format!("input-{index}"),
        records: vec![Record { device: a(), key: key(0), entry: entry.clone() }],
        reports: vec![],
    };
    let inputs = entries.iter().enumerate().map(input).collect();
    merge(inputs, &mut *backend::open(output, Access::Writable).unwrap(), policy).unwrap()
}

#[test]
fn each_policy_picks_its_winner() {
    let (plain, guess) = (entry("plain"), entry("guess").estimated(ms(1)));
    let (fast, slow) = (entry("fast").measured(ms(2)), entry("slow").measured(ms(3)));
    for (policy, entries, winner) in [
        (OnConflict::First, [&slow, &fast, &plain], &slow),
        (OnConflict::Last, [&fast, &slow, &plain], &plain),
        (OnConflict::Last, [&fast, &slow, &guess], &slow),
        (OnConflict::Fastest, [&slow, &fast, &guess], &fast),
        (OnConflict::Fastest, [&plain, &guess, &entry("later")], &guess),
    ] {
        let folder = Folder::new();
        let merged = merge_into(&folder.path("out.db"), &entries.map(Entry::clone), policy);
        assert_eq!((merged.written, merged.entries, merged.conflicts.len()), (true, 1, 2));
        assert_eq!(contents(folder.path("out.db")).records[0].entry, *winner, "{policy:?}");
    }
}

#[test]
fn conflict_is_an_error_by_default_and_nothing_is_written() {
    let folder = Folder::new();
    for path in FILES.map(|name| folder.path(name)) {
        let merged = merge_into(&path, &[entry(1), entry(2)], OnConflict::default());
        assert!(!merged.written && !path.exists());
        let expected = r#"gfx1100/48/32 {"name":"op","problem":0}: input-0 has 1, input-1 has 2"#;
        assert_eq!(merged.conflicts[0].to_string(), expected);

        open(&path).put(&a(), &key(0), entry(3)).unwrap();
        assert!(!merge_into(&path, &[entry(1)], OnConflict::default()).written);
        assert_eq!(solution(&open(&path), &a(), &key(0)), 3);
    }
}

#[test]
fn equal_solutions_are_no_conflict_and_keep_the_best_notes() {
    let folder = Folder::new();
    let entries = [entry(1), entry(1).measured(ms(2)), entry(1).estimated(ms(1)), entry(1)];
    let merged = merge_into(&folder.path("out.json"), &entries, OnConflict::Error);
    assert_eq!((merged.written, merged.duplicates), (true, 3));
    assert_eq!(contents(folder.path("out.json")).records[0].entry, entries[1]);
}

#[test]
fn narrowing_files_wider_entries_under_one_device() {
    let folder = Folder::new();
    let path = folder.case("provenance-keys.json");
    convert_in_place(&path);
    open(&path).put(&b(), &pool(), entry("own")).unwrap();
    let mut narrowed = contents(&path);
    narrowed.narrow_to(&b());
    let of_b = narrowed.records.iter().filter(|record| record.device == b());
    assert_eq!(of_b.map(|record| record.entry.solution.as_json()).collect::<Vec<_>>(), ["9001", "\"own\""]);
    assert_eq!(narrowed.records.len(), 5);
}

#[test]
fn prune_removes_what_is_picked_and_every_null() {
    let folder = Folder::new();
    for (name, removed, left) in [("solutions.sql", 4, 4), ("persisted-nulls.json", 2, 0)] {
        let path = folder.case(name);
        let count = prune(&mut *backend::open(&path, Access::Writable).unwrap(), |record| record.device == a());
        let after = contents(&path);
        assert_eq!((count.unwrap(), after.records.len(), after.reports), (removed, left, vec![]));
    }
}

#[test]
fn versions_that_were_merged_are_looked_up_copied_and_pruned_one_by_one() {
    let folder = Folder::new();
    let entries =
        [entry("old").measured(ms(1)).version("1.9"), entry("new").measured(ms(5)).version("1.10"), entry("any")];
    let stored = |path: &Path| contents(path).records.into_iter().map(|record| record.entry).collect::<Vec<_>>();
    let (path, copy) = (folder.path("out.json"), folder.path("copy.db"));
    for entry in &entries {
        merge_into(&path, std::slice::from_ref(entry), OnConflict::Fastest);
    }
    let at = |version| Cache::builder().writable(&path).version(version).open().unwrap();
    assert_eq!(["1.9", "1.10", "2"].map(|version| solution(&at(version), &a(), &key(0))), ["old", "new", "any"]);
    assert_eq!(stored(&path), [1, 0, 2].map(|index| entries[index].clone()));

    let mut store = backend::open(&copy, Access::Writable).unwrap();
    for _ in ["into an empty store", "once more"] {
        assert!(merge(vec![contents(&path)], &mut *store, OnConflict::Error).unwrap().written);
        assert_eq!(stored(&copy), stored(&path));
    }
    assert_eq!(prune(&mut *store, |record| record.entry.is_stale(Some("1.9"))).unwrap(), 1);
    assert_eq!(stored(&copy), [0, 2].map(|index| entries[index].clone()));
}

#[test]
fn entry_with_no_version_conflicts_with_one_that_has_and_their_times_are_not_compared() {
    let folder = Folder::new();
    let entries = [entry(1).measured(ms(5)), entry(2).measured(ms(1)).version("0")];
    assert!(!merge_into(&folder.path("out.db"), &entries, OnConflict::Error).written);
    merge_into(&folder.path("out.db"), &entries, OnConflict::Fastest);
    assert_eq!(solution(&open(folder.path("out.db")), &a(), &key(0)), 1);
}
