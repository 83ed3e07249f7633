//! The order of layers, and which files are written.

use std::fs;

use gpu_problem_cache::{Cache, Device, Lookup, Put};
use serde_json::json;

use crate::fixture::*;

#[test]
fn writable_layers_come_first_in_order_and_the_first_hit_wins() {
    let folder = Folder::new();
    let names = ["w1.db", "w2.json", "r1.json", "r2.db"];
    for (layer, name) in names.iter().enumerate() {
        let cache = open(folder.path(name));
        (0..=layer).for_each(|number| drop(cache.put(&a(), &key(number), entry(name)).unwrap()));
    }
    let [w1, w2, r1, r2] = names.map(|name| folder.path(name));
    let cache = Cache::builder().read_only(r1).writable(w1).read_only(r2).writable(w2).open().unwrap();
    assert_eq!([0, 1, 2, 3].map(|number| solution(&cache, &a(), &key(number))), names);
}

#[test]
fn within_a_layer_the_devices_own_entry_beats_a_wider_one_but_an_upper_layer_beats_both() {
    let folder = Folder::new();
    convert_in_place(&folder.case("legacy-flat.json"));
    let cache = open(folder.path("legacy-flat.json"));
    cache.put(&b(), &red(), entry("own")).unwrap();
    cache.put(&b().any_features(), &red(), entry("family")).unwrap();
    let found = [b(), b_plus(), a()].map(|device| solution(&cache, &device, &red()));
    assert_eq!(found, [json!("own"), json!("family"), json!({"algo": "block", "block_size": 128})]);

    let layers =
        Cache::builder().read_only(folder.path("legacy-flat.json")).read_only(folder.case("device-keyed.json"));
    assert_eq!(solution(&layers.open().unwrap(), &b(), &blas()), 7341);
}

#[test]
fn results_go_to_the_first_file_and_saving_covers_every_writable_one_and_no_other() {
    let folder = Folder::new();
    let writable = [folder.path("new/first.json"), folder.case("legacy-flat-nulls.json"), folder.path("third.db")];
    let read_only = [folder.case("persisted-nulls.json"), folder.case("solutions.sql")];
    let before = read_only.each_ref().map(|path| fs::read(path).unwrap());
    let builder = writable.iter().fold(Cache::builder(), |builder, path| builder.writable(path));
    let cache = read_only.iter().fold(builder, |builder, path| builder.read_only(path)).open().unwrap();

    assert_eq!(solution(&cache, &a(), &key(0)), json!(null));
    cache.put(&a(), &blas(), entry(5)).unwrap();
    assert_eq!(solution(&cache, &a(), &blas()), 5);
    assert_eq!(contents(&writable[1]).reports.len(), 1);
    cache.save().unwrap();

    let saved = writable.each_ref().map(contents).map(|contents| (contents.records.len(), contents.reports.len()));
    assert_eq!(saved, [(1, 0), (1, 0), (0, 0)]);
    assert_eq!(read_only.each_ref().map(|path| fs::read(path).unwrap()), before);
    assert_eq!(folder.names(), ["legacy-flat-nulls.json", "new", "persisted-nulls.json", "solutions.db", "third.db"]);
}

#[test]
fn empty_path_configures_nothing() {
    let folder = Folder::new();
    let cache = Cache::builder().writable("").read_only("").writable(folder.path("cache.json")).open().unwrap();
    cache.put(&a(), &key(0), entry(1)).unwrap();
    assert_eq!((contents(folder.path("cache.json")).records.len(), cache.take_reports()), (1, vec![]));
}

#[test]
fn with_no_writable_path_results_stay_in_memory_and_saving_does_nothing() {
    let folder = Folder::new();
    let shipped = folder.case("persisted-nulls.json");
    for cache in [open(""), Cache::builder().read_only(&shipped).read_only(folder.path("absent.db")).open().unwrap()] {
        cache.put(&a(), &blas(), entry(1)).unwrap();
        cache.save().unwrap();
        assert_eq!(solution(&cache, &a(), &blas()), 1);
    }
    assert_eq!((fs::read(shipped).unwrap(), folder.names().len()), (case("persisted-nulls.json"), 1));
}

#[test]
fn suffix_picks_the_format() {
    let folder = Folder::new();
    for (name, start) in [("a.db", "SQLite"), ("a.sqlite", "SQLite"), ("a.DB", "["), ("a", "[")] {
        open(folder.path(name)).save().unwrap();
        assert!(fs::read(folder.path(name)).unwrap().starts_with(start.as_bytes()), "{name}");
    }
}

#[test]
fn batch_is_on_disk_at_its_commit_and_not_before() {
    let folder = Folder::new();
    for path in FILES.map(|name| folder.path(name)) {
        let cache = open(&path);
        let filled = || {
            let mut batch = cache.batch();
            (0..100).for_each(|number| batch.put(&a(), &key(number), entry(number)));
            batch
        };
        drop(filled());
        assert!(!path.exists());
        assert_eq!(filled().commit().unwrap(), vec![Put::Stored; 100]);
        assert_eq!(contents(&path).records.len(), 100);
    }
}

#[test]
fn threads_that_share_a_file_lose_nothing() {
    let folder = Folder::new();
    for path in FILES.map(|name| folder.path(name)) {
        let caches = [open(&path), open(&path)];
        std::thread::scope(|scope| {
            for thread in 0..8 {
                let cache = &caches[thread % 2];
                scope.spawn(move || {
                    (0..10).for_each(|n| drop(cache.put(&a(), &key(thread * 10 + n), entry(n)).unwrap()))
                });
            }
        });
        assert!((0..80).all(|number| solution(&caches[0], &a(), &key(number)) == number % 10));
    }
}

#[test]
fn miss_sees_anothers_write_at_once_and_a_hit_after_a_reload() {
    let folder = Folder::new();
    for path in FILES.map(|name| folder.path(name)) {
        let (reader, writer) = (open(&path), open(&path));
        assert_eq!(reader.get(&a(), &key(0)), Lookup::Miss);
        writer.put(&a(), &key(0), entry(1)).unwrap();
        assert_eq!(solution(&reader, &a(), &key(0)), 1);
        writer.put(&a(), &key(0), entry(2)).unwrap();
        reader.reload();
        assert_eq!(solution(&reader, &a(), &key(0)), 2);
    }
}

#[cfg(unix)]
#[test]
fn write_keeps_a_symbolic_link_and_the_files_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    let (target, link) = (folder.case("device-keyed.json"), folder.path("link.json"));
    fs::set_permissions(&target, fs::Permissions::from_mode(0o660)).unwrap();
    symlink("device-keyed.json", &link).unwrap();
    open(&link).put(&a(), &key(0), entry(1)).unwrap();
    assert!(link.is_symlink());
    assert_eq!((contents(&target).records.len(), target.metadata().unwrap().permissions().mode() & 0o777), (8, 0o660));
}

#[test]
fn nearest_device_of_the_same_architecture_is_a_hint_and_never_a_hit() {
    let folder = Folder::new();
    for path in FILES.map(|name| folder.path(name)) {
        let cache = open(path);
        let stored = ["gfx1100/96/32", "gfx1100/48/32", "gfx1100/42/64", "gfx1101/42/32", "gfx942:xnack-/304/64"];
        stored.iter().for_each(|device| drop(cache.put(&device.parse().unwrap(), &key(0), entry(device)).unwrap()));
        cache.put(&Device::new("gfx1100", 41, 32), &key(1), entry("another problem")).unwrap();

        let nearest = |device: &str| {
            let hint = cache.nearest(&device.parse().unwrap(), &key(0))?;
            assert_eq!(hint.entry, entry(hint.device.to_string()));
            Some(hint.device.to_string())
        };
        assert_eq!(nearest("gfx1100/42/32").unwrap(), "gfx1100/48/32");
        assert_eq!(nearest("gfx1100/80/32").unwrap(), "gfx1100/96/32");
        assert_eq!(nearest("gfx942:xnack+/304/64").unwrap(), "gfx942:xnack-/304/64");
        assert_eq!(nearest("gfx1102/42/32"), None);
        assert_eq!(cache.get(&a42(), &key(0)), Lookup::Miss);
    }
}
