//! Three packages as their makers ship them. `bench/corpus/build.sh` downloads them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use crate::folder::{Folder, each};

/// A folder with a link called `package` to this path in the corpus.
fn linked_to(path: &str) -> Folder {
    let corpus = std::env::var_os("GPU_CORPUS");
    let corpus = corpus.map_or_else(|| std::env::home_dir().unwrap().join(".cache/gpu-corpus"), PathBuf::from);
    let (folder, path) = (Folder::new(), corpus.join(path));
    std::os::unix::fs::symlink(path.canonicalize().expect("run bench/corpus/build.sh first"), folder.path("package"))
        .unwrap();
    folder
}

/// Checks the package, whatever hazards it has. All of it must be read, and nearly all analysed.
fn check(folder: &Folder) -> Value {
    let json = folder.json(0, "check package --write-baseline known.json");
    let count = |pointer| json.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
    assert!(count("/summary/kinds/not-analysed") * 100_000 < count("/summary/instructions"), "{}", json["summary"]);
    json
}

fn targets(list: &Value) -> BTreeSet<String> {
    each(list, "/target").into_iter().collect()
}

#[test]
#[ignore = "needs the corpus"]
fn the_compressed_bundles_of_jaxs_plugin_have_code_for_27_processors() {
    let json = check(&linked_to("shipped/jax-rocm7-plugin.whl"));
    assert_eq!((&json["summary"]["checked"], targets(&json["files"]).len()), (&84.into(), 21));
    assert!(targets(&json["skipped"]).iter().eq(["gfx1010", "gfx1011", "gfx1012", "gfx900", "gfx906", "gfx908"]));
}

#[test]
#[ignore = "needs the corpus"]
fn debians_rocrand_is_checked_once_despite_its_link_and_passes_against_its_own_baseline() {
    let folder = linked_to("shipped/librocrand1");
    let json = check(&folder);
    assert_eq!(each(&json["files"], "/target_id"), ["gfx1030", "gfx90a:xnack+", "gfx90a:xnack-"]);
    assert!(targets(&json["skipped"]).iter().eq(["gfx803", "gfx900", "gfx906", "gfx908"]));
    folder.run(0, "check package --baseline known.json --deny warnings");
}

#[test]
#[ignore = "needs the corpus"]
fn all_of_aiters_wheel_is_inspected_and_a_part_of_it_checked() {
    let json = linked_to("shipped/amd-aiter.whl").json(0, "inspect package");
    let names = each(&json["files"], "/place/0");
    assert_eq!(names.iter().filter(|name| name.ends_with(".co")).count(), 2501);
    assert!(targets(&json["files"]).iter().eq(["gfx942", "gfx950"]));
    let json = check(&linked_to(".src/amd-aiter-0.1.7.post2.dev18/aiter_meta/hsa/gfx950/pa"));
    assert!(json["summary"]["checked"].as_u64().unwrap() >= 10);
}
