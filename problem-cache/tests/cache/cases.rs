//! The right answers for the sample files: as they come, after we write them, and in the other format.

use gpu_problem_cache::backend::{self, Access};
use gpu_problem_cache::{Cache, Contents, Device, Key, OnConflict, ReportKind, Time, merge};
use serde_json::{Value, json};

use crate::fixture::*;

const MISS: Value = Value::Null;

fn check(name: &str, entries: usize, nulls: usize, rows: &[(&[Device], Key, Value)]) {
    let folder = Folder::new();
    let path = folder.case(name);
    let assert_rows = |path, stage| {
        let cache = open(path);
        for (devices, key, expected) in rows {
            for device in *devices {
                assert_eq!(solution(&cache, device, key), *expected, "{stage}: {device} {key:?}");
            }
        }
        assert_eq!(cache.take_reports(), []);
    };
    assert_rows(path.clone(), "as it came");
    let original = contents(&path);
    assert_eq!((original.records.len(), kinds(&original.reports)), (entries, vec![ReportKind::Null; nulls]));

    for other in FILES.map(|name| folder.path(name)) {
        merge(vec![original.clone()], &mut *backend::open(&other, Access::Writable).unwrap(), OnConflict::Error)
            .unwrap();
        assert_eq!(contents(&other).records, original.records);
        assert_rows(other, "converted");
    }

    open(&path).save().unwrap();
    assert_rows(path.clone(), "saved in its own layout");
    convert_in_place(&path);
    open(&path).put(&a(), &key(0), entry(1)).unwrap();
    let written = contents(&path);
    assert_eq!((written.records.len(), written.reports), (entries + 1, vec![]));
    assert_rows(path, "after a write");
}

#[test]
fn legacy_entries_serve_every_device() {
    let any = &every_device()[..];
    let rows = [
        (any, g96(), json!("v3:32,64,4,16,32,8,1,1,2,1,1")),
        (any, red(), json!({"algo": "block", "block_size": 128})),
        (any, blas(), json!(7341)),
        (any, pool(), json!({"group_size": 2, "width": 1})),
        (any, g192(), MISS),
        (any, Key::new("hipblaslt", &problem("fused_reduce")).unwrap(), MISS),
    ];
    check("legacy-flat.json", 4, 0, &rows);
}

fn check_device_keyed(name: &str, entries: usize, nulls: usize, more: &[(&[Device], Key, Value)]) {
    let rows: &[(&[Device], _, _)] = &[
        (&[a()], g96(), json!("v3:64,128,8,32,32,4,1,1,2,1,1")),
        (&[a()], red(), json!({"algo": "wave", "subwave_size": 32})),
        (&[a()], pool(), json!({"group_size": 2, "width": 1})),
        (&[a()], blas(), MISS),
        (&[b()], gb(), json!("v3:128,64,4,64,16,8,1,2,2,1,1")),
        (&[b()], red(), json!({"algo": "block", "block_size": 128})),
        (&[b()], blas(), json!(-52017)),
        (&[none()], red(), json!({"algo": "lane"})),
        (&[a42(), b_plus()], red(), MISS),
    ];
    check(name, entries, nulls, &[rows, more].concat());
}

#[test]
fn device_keyed_entries_serve_only_their_device() {
    check_device_keyed("device-keyed.json", 7, 0, &[]);
}

#[test]
fn sqlite_rows_serve_only_their_device() {
    let custom = Key::new("custom", "it's µ").unwrap();
    check_device_keyed(
        "solutions.sql",
        8,
        1,
        &[(&[a()], g192(), MISS), (&[a()], custom, json!({"bytes": [0, 127, 255]}))],
    );
}

#[test]
fn persisted_null_is_a_miss_and_gone_after_a_write() {
    let rows: &[(&[Device], _, _)] = &[
        (&[a()], g96(), MISS),
        (&[a()], g192(), json!("v3:16,32,8,16,16,8,1,1,2,1,1")),
        (&[a()], blas(), json!(0)),
        (&[b()], red(), MISS),
    ];
    check("persisted-nulls.json", 2, 2, rows);
    let any = &every_device()[..];
    check(
        "legacy-flat-nulls.json",
        1,
        1,
        &[(any, g96(), MISS), (any, red(), json!({"algo": "block", "block_size": 128}))],
    );
}

#[test]
fn persisted_null_hides_no_lower_layer() {
    let folder = Folder::new();
    let (upper, lower) = (folder.case("persisted-nulls.json"), folder.case("device-keyed.json"));
    let cache = Cache::builder().writable(upper).read_only(lower).open().unwrap();
    assert_eq!(solution(&cache, &a(), &g96()), "v3:64,128,8,32,32,4,1,1,2,1,1");
    assert_eq!(solution(&cache, &b(), &red()), json!({"algo": "block", "block_size": 128}));
    assert_eq!(solution(&cache, &a(), &blas()), 0);

    let (upper, lower) = (folder.case("solutions.sql"), folder.path("persisted-nulls.json"));
    let cache = Cache::builder().read_only(upper).read_only(lower).open().unwrap();
    assert_eq!(solution(&cache, &a(), &g192()), "v3:16,32,8,16,16,8,1,1,2,1,1");
}

#[test]
fn provenance_keys_select_by_architecture_cu_count_and_wavefront_size() {
    let rows: &[(&[Device], _, _)] = &[
        (&[a()], g96(), json!("v3:32,64,4,16,32,8,1,1,2,1,1")),
        (&[a()], red(), json!({"algo": "wave", "subwave_size": 32})),
        (&[a42()], red(), json!({"algo": "block", "block_size": 128})),
        (&[b(), b_plus()], blas(), json!(9001)),
        (&[a()], blas(), MISS),
        (&[b()], red(), MISS),
        (&every_device(), pool(), json!({"group_size": 2, "width": 1})),
    ];
    check("provenance-keys.json", 5, 0, rows);
}

/// JSON text with every object's members in reverse order.
fn reversed(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(reversed).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            let members = members.iter().rev().map(|(name, value)| format!("{name:?}: {}", reversed(value)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

#[test]
fn sample_keys_hit_with_members_reordered_and_with_signed_integers() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Shape<N> {
        r#type: String,
        strides: Vec<N>,
        lens: Vec<N>,
        sub_shapes: Vec<N>,
        dynamic_dimensions: Vec<N>,
        dyn_strides: Vec<N>,
    }
    let folder = Folder::new();
    let cache = open(folder.case("legacy-flat.json"));
    let hits = |key: Key| cache.get(&a(), &key).hit().is_some();
    for name in ["fused_reduce", "hipblaslt", "pooling"] {
        assert!(hits(Key::with_json(name, &reversed(&problem(name))).unwrap()));
    }
    for name in ["fused_reduce", "hipblaslt"] {
        assert!(hits(Key::new(name, &serde_json::from_value::<Vec<Shape<i32>>>(problem(name)).unwrap()).unwrap()));
        assert!(hits(Key::new(name, &serde_json::from_value::<Vec<Shape<u64>>>(problem(name)).unwrap()).unwrap()));
    }
}

fn import(csv: impl AsRef<[u8]>) -> Contents {
    Contents::from_tunable_op("results.csv", csv.as_ref(), &b()).unwrap()
}

#[test]
fn tunable_op_lines_become_entries_that_hold_while_the_validators_do() {
    let folder = Folder::new();
    let path = folder.path("cache.json");
    let imported = import(case("tunableop.csv"));
    assert_eq!((imported.records.len(), imported.reports.len()), (3, 0));
    merge(vec![imported], &mut *backend::open(&path, Access::Writable).unwrap(), OnConflict::Error).unwrap();

    let validators = "GCN_ARCH_NAME=gfx942:sramecc+:xnack-;HIPBLASLT_VERSION=100000-0a1b2c3d;HIP_VERSION=700;\
                      PT_VERSION=2.9.0;ROCBLAS_VERSION=5.0.0.0a1b2c3d";
    let same = Cache::builder().read_only(&path).version(validators).open().unwrap();
    let upgraded = Cache::builder().read_only(&path).version(validators.replace("2.9", "2.10")).open().unwrap();
    for (operator, parameters, expected) in [
        ("GemmTunableOp_Half_TN", "tn_640_96_320_ld_320_320_640", Some(("Gemm_Hipblaslt_7341", Some(0.0112)))),
        ("GemmTunableOp_float_NN", "nn_48_48_48_ld_48_48_48", Some(("Default", Some(0.0041)))),
        ("GemmTunableOp_BFloat16_NT", "nt_1280_24_640_ld_1280_24_1280", Some(("Gemm_Rocblas_-52017", None))),
        ("GemmTunableOp_Half_TN", "nn_48_48_48_ld_48_48_48", None),
    ] {
        let key = Key::new(operator, parameters).unwrap();
        let found = same.get(&b(), &key).hit().map(|it| (it.solution.to().unwrap(), it.notes.time.map(Time::ms)));
        assert_eq!(found, expected.map(|(solution, time)| (solution.to_owned(), time)));
        assert_eq!(solution(&upgraded, &b(), &key), MISS);
    }
}

#[test]
fn tunable_op_file_reads_the_same_as_a_spreadsheet_saves_it() {
    let clean = String::from_utf8(case("tunableop.csv")).unwrap();
    let saved = format!("\u{feff}{}", clean.replace("Default", "\" Default\"").replace('\n', ",\r\n,,,\r\n\r\n"));
    let read = import(saved);
    assert_eq!((read.records, read.reports), (import(clean).records, vec![]));
}

#[test]
fn tunable_op_faults_are_named() {
    let read = import("Validator,PT_VERSION,2\r\n\r\nop,p\r\nop,q,s,fast\r\nop,r,s,-1\r\nop,t,s\r\n");
    let places: Vec<_> = read.reports.iter().map(|report| report.message.split(": ").next().unwrap()).collect();
    assert_eq!((read.records.len(), places), (1, vec!["results.csv:3", "results.csv:4", "results.csv:5"]));

    let refusal = |csv: &[u8]| Contents::from_tunable_op("results.csv", csv, &a()).unwrap_err().to_string();
    assert!(refusal(&case("tunableop.csv")).contains("tuned on gfx942:sramecc+:xnack-, not on gfx1100/48/32"));
    assert!(refusal(b"a,b,c\n").contains("not a TunableOp file"));
}
