//! Times, versions and provenance.

use std::fs;
use std::time::Duration;

use gpu_problem_cache::{Cache, Contents, Device, Error, Lookup, Notes, Provenance, Put, Time};

use crate::fixture::*;

#[test]
fn provenance_is_kept_for_each_entry_and_never_affects_a_match() {
    let folder = Folder::new();
    let path = folder.case("provenance-keys.json");
    convert_in_place(&path);
    let board = Provenance { graphics_clock_mhz: Some(1), ..Provenance::default() };
    open(&path).put(&a(), &key(0), entry(1).provenance(board)).unwrap();

    let cache = open(&path);
    let provenance = |device, key| cache.get(&device, &key).hit().unwrap().notes.provenance;
    let of_a = Provenance {
        graphics_clock_mhz: Some(2300),
        memory_clock_mhz: Some(1200),
        memory_bus_bits: Some(384),
        vram_bytes: Some(24 << 30),
        regs_per_block: Some(65536),
        max_threads_per_cu: Some(2048),
    };
    assert_eq!(provenance(a(), key(0)), board);
    assert_eq!(provenance(a(), red()), of_a);
    assert_eq!(
        provenance(a42(), red()),
        Provenance { graphics_clock_mhz: Some(2000), vram_bytes: Some(20 << 30), ..of_a }
    );
    assert_eq!(provenance(b(), blas()), Provenance::default());
}

#[test]
fn only_a_measurement_or_an_overwrite_replaces_a_measurement() {
    let folder = Folder::new();
    for path in FILES.map(|name| folder.path(name)) {
        let (cache, other) = (open(&path), open(&path));
        let measured = entry("measured").measured(ms(9));
        for stored in
            [entry("plain"), entry("guess").estimated(ms(1)), entry("again").estimated(ms(2)), measured.clone()]
        {
            assert_eq!(other.put(&a(), &key(0), stored).unwrap(), Put::Stored);
        }
        for weaker in [entry("guess").estimated(ms(1)), entry("no time"), entry("measured")] {
            assert_eq!(cache.put(&a(), &key(0), weaker).unwrap(), Put::KeptMeasurement(measured.clone().into()));
            assert_eq!(contents(&path).records[0].entry, measured);
        }
        cache.overwrite(&a(), &key(0), entry("no time")).unwrap();
        assert_eq!(contents(&path).records[0].entry, entry("no time"));
    }
}

#[test]
fn estimate_never_hides_a_measurement_of_a_lower_layer_or_a_wider_device() {
    let folder = Folder::new();
    open(folder.path("lower.db")).put(&a(), &key(0), entry("measured").measured(ms(9))).unwrap();
    let cache = Cache::builder().read_only(folder.path("lower.db")).open().unwrap();
    cache.put(&Device::any(), &key(1), entry("measured").measured(ms(9))).unwrap();
    for number in [0, 1] {
        cache.put(&a(), &key(number), entry("guess").estimated(ms(1))).unwrap();
        assert_eq!(solution(&cache, &a(), &key(number)), "measured");
    }
}

#[test]
fn stale_entry_is_a_miss_and_is_tuned_again() {
    let folder = Folder::new();
    for path in FILES.map(|name| folder.path(name)) {
        let at = |version| Cache::builder().writable(&path).version(version).open().unwrap();
        at("1").put(&a(), &key(0), entry("old").measured(ms(1))).unwrap();
        open(&path).put(&a(), &key(1), entry("no version")).unwrap();
        assert_eq!(solution(&at("1"), &a(), &key(0)), "old");
        assert_eq!(solution(&open(&path), &a(), &key(0)), "old");

        let cache = at("2");
        assert_eq!(cache.get(&a(), &key(0)), Lookup::Miss);
        assert_eq!(solution(&cache, &a(), &key(1)), "no version");
        cache.get_or_tune(&a(), &key(0), |_| true, || Ok::<_, Error>(entry("new").estimated(ms(2)))).unwrap();
        assert_eq!(contents(&path).records[0].entry, entry("new").estimated(ms(2)).version("2"));
    }
}

#[test]
fn notes_are_void_once_someone_else_changes_the_solution() {
    let folder = Folder::new();
    for path in FILES.map(|name| folder.path(name)) {
        let noted = |solution| entry(solution).measured(ms(1)).version("1");
        open(&path).put(&a(), &key(0), noted("ours")).unwrap();
        open(&path).put(&a(), &key(1), noted("untouched")).unwrap();
        if path.ends_with("cache.db") {
            // As MIGraphX saves: every row is deleted and inserted again.
            let save = "CREATE TEMP TABLE loaded AS SELECT * FROM solutions; DELETE FROM solutions;
                INSERT INTO solutions SELECT device_key, problem_key, replace(solution, 'ours', 'theirs') FROM loaded";
            sql(&path, save);
        } else {
            fs::write(&path, fs::read_to_string(&path).unwrap().replace("ours", "theirs")).unwrap();
        }
        for _ in ["as they left it", "after our next write"] {
            let entries: Vec<_> = contents(&path).records.into_iter().map(|record| record.entry).collect();
            assert_eq!(entries, [entry("theirs"), noted("untouched")]);
            open(&path).save().unwrap();
        }
    }
}

#[test]
fn any_time_reads_back_as_it_was_given() {
    let mut random = fastrand::Rng::with_seed(8);
    let times = (0..10_000).map(|_| Duration::from_nanos(random.u64(..) >> random.u32(..64)));
    let csv = b"Validator,PT_VERSION,2\nop,p,s,888777777777777777777\nop,q,s,-0";
    let imported = Contents::from_tunable_op("t.csv", csv, &a()).unwrap().records;
    assert_eq!(imported[0].entry.notes.time, Some(Time::Measured(Time::LONGEST)));
    let given = times.chain([Duration::MAX]).map(|time| entry(1).measured(time));
    for entry in given.chain(imported.into_iter().map(|record| record.entry)) {
        assert_eq!(Notes::parse(entry.notes.to_json().unwrap().as_bytes()).unwrap(), entry.notes);
    }
}
