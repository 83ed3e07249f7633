//! PyTorch's TunableOp files: reading them as PyTorch writes them, merging them, and writing them back.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use gpu_problem_cache::backend::{self, Access};
use gpu_problem_cache::{Cache, Contents, Device, Key, OnConflict, ReportKind, Time, TunableOpFile, merge};
use serde_json::json;

use crate::fixture::*;

const CURRENT: &str = "GCN_ARCH_NAME=gfx942:sramecc+:xnack-;HIPBLASLT_VERSION=100201-aaaa;PT_VERSION=2.11.0";
const OLD: &str = "GCN_ARCH_NAME=gfx942:sramecc+:xnack-;HIPBLASLT_VERSION=90000-old;PT_VERSION=2.11.0";

fn results(contents: &Contents) -> Vec<(&str, Option<f64>)> {
    let entries = contents.records.iter().map(|record| &record.entry);
    entries.map(|entry| (entry.solution.as_json().trim_matches('"'), entry.notes.time.map(Time::ms))).collect()
}

#[test]
fn blas_log_is_passed_over_and_an_infinite_time_is_no_time() {
    let device = Device::new("gfx950:sramecc+:xnack-", 256, 64);
    for (name, expected) in [
        ("tunableop-blas-log.csv", &[("Gemm_Hipblaslt_41", Some(0.004))][..]),
        ("tunableop-infinite-time.csv", &[("Default", None), ("Gemm_Hipblaslt_TN_41", Some(0.004))]),
    ] {
        let read = Contents::from_tunable_op(name, &case(name), &device).unwrap();
        assert_eq!((&results(&read)[..], &read.reports), (expected, &vec![]));
    }
}

#[test]
fn last_row_that_may_be_cut_short_is_damage() {
    let read = tunable_op("tunableop-cut-last-row.csv");
    assert_eq!(results(&read), [("Gemm_Rocblas_7215", Some(0.004))]);
    assert!(matches!(&read.reports[..], [only] if only.message.contains("csv:4: ")), "{:?}", read.reports);

    let entries = |end| {
        let read = Contents::from_tunable_op("t.csv", format!("Validator,A,1\nop,p,s{end}").as_bytes(), &b()).unwrap();
        assert_eq!(read.records.len() + read.reports.len(), 1);
        read.records.len()
    };
    assert_eq!(["", ",", ",0.", ",1.5e-", ",0,004\n"].map(entries), [0; 5]);
    assert_eq!(["\n", "\r\n", ",0.5", ",0.5,BLAS_PA", ",0.5,7\n", ",,note\n"].map(entries), [1; 6]);
}

fn merged(folder: &Folder, output: &str, names: [&str; 2], policy: OnConflict) -> Contents {
    let mut store = backend::open(&folder.path(output), Access::Writable).unwrap();
    assert!(merge(names.map(tunable_op).into(), &mut *store, policy).unwrap().written);
    contents(folder.path(output))
}

#[test]
fn time_of_zero_does_not_win_a_merge() {
    let names = ["tunableop-zero-and-inf.csv", "tunableop-node0.csv"];
    assert_eq!(tunable_op(names[0]).reports, []);
    for names in [names, [names[1], names[0]]] {
        let merged = merged(&Folder::new(), "out.db", names, OnConflict::Fastest);
        let expected = [("Gemm_Hipblaslt_12", Some(0.07)), ("Gemm_Hipblaslt_11", Some(0.05)), ("Default", None)];
        assert_eq!(results(&merged), expected);
    }
}

#[test]
fn each_library_version_still_hits_after_a_merge_in_any_order_and_under_any_policy() {
    let names = ["tunableop-node0.csv", "tunableop-old-library.csv"];
    let key = Key::new("GemmTunableOp_Half_TN", "tn_64_64_64").unwrap();
    for policy in [OnConflict::Error, OnConflict::First, OnConflict::Last, OnConflict::Fastest] {
        for (output, names) in FILES.into_iter().zip([names, [names[1], names[0]]]) {
            let folder = Folder::new();
            assert_eq!(merged(&folder, output, names, policy).records.len(), 3);
            let at = |version| Cache::builder().read_only(folder.path(output)).version(version).open().unwrap();
            let found =
                [at(CURRENT), at(OLD), at("other"), open(folder.path(output))].map(|it| solution(&it, &b(), &key));
            let [current, old] = [json!("Gemm_Hipblaslt_11"), json!("Gemm_Hipblaslt_999")];
            assert_eq!(found, [current.clone(), old, json!(null), current]);
        }
    }
}

/// The validators and the results that PyTorch takes from a file: it splits each line at its commas, and the first
/// result for an operator and its parameters counts.
fn as_pytorch_reads(text: &[u8]) -> BTreeMap<[String; 2], (String, Option<String>)> {
    let mut read = BTreeMap::new();
    for line in str::from_utf8(text).unwrap().split_terminator('\n') {
        let parts: Vec<_> = line.split(',').map(str::to_owned).collect();
        let time = parts.get(3).filter(|time| *time != "0").cloned();
        read.entry([parts[0].clone(), parts[1].clone()]).or_insert((parts[2].clone(), time));
    }
    read
}

fn file(path: &Path) -> TunableOpFile<'_> {
    TunableOpFile { path, device: None, version: None }
}

#[test]
fn results_go_through_a_cache_and_back_to_what_pytorch_read_before() {
    let folder = Folder::new();
    let (cache, path) = (folder.case("solutions.sql"), folder.path("out.csv"));
    let mut store = backend::open(&cache, Access::Writable).unwrap();
    merge(vec![tunable_op("tunableop.csv")], &mut *store, OnConflict::Error).unwrap();
    let exported = file(&path).merge(vec![contents(&cache)], OnConflict::Error).unwrap();
    assert_eq!((exported.merged.entries, exported.left_out), (3, 8));
    assert_eq!(as_pytorch_reads(&fs::read(&path).unwrap()), as_pytorch_reads(&case("tunableop.csv")));
}

#[test]
fn written_file_is_for_one_device_and_one_version() {
    let folder = Folder::new();
    let path = folder.path("out.csv");
    let both = || ["tunableop-node0.csv", "tunableop-old-library.csv"].map(tunable_op).to_vec();
    let refusal = |file: TunableOpFile<'_>, inputs| file.merge(inputs, OnConflict::Fastest).unwrap_err().to_string();
    assert!(refusal(file(&path), both()).contains(&format!("--version:\n  {CURRENT}\n  {OLD}")));
    let mut two_devices = tunable_op("tunableop-node0.csv");
    two_devices.records[0].device = b_plus();
    assert!(refusal(file(&path), vec![two_devices]).contains("choose one with --device"));
    assert!(refusal(TunableOpFile { device: Some(&a()), ..file(&path) }, both()).contains("no input has a TunableOp"));
    assert!(folder.names().is_empty());

    TunableOpFile { version: Some(CURRENT), ..file(&path) }.merge(both(), OnConflict::Fastest).unwrap();
    let written = fs::read(&path).unwrap();
    assert_eq!(as_pytorch_reads(&written), as_pytorch_reads(&case("tunableop-node0.csv")));
    assert_eq!(file(&path).merge(both(), OnConflict::Fastest).unwrap().left_out, 1);
    assert!(refusal(TunableOpFile { version: Some(OLD), ..file(&path) }, both()).contains("another version"));
    assert_eq!(fs::read(&path).unwrap(), written);
}

#[test]
fn adding_to_a_file_keeps_its_rows_and_writes_no_estimate_and_no_stray_comma() {
    let folder = Folder::new();
    let text = String::from_utf8(case("tunableop-blas-log.csv")).unwrap();
    let path = folder.write("out.csv", format!("{text}op,p,cut"));
    let mut input = Contents::from_tunable_op("in.csv", text.as_bytes(), &Device::any()).unwrap();
    for (parameters, solution) in [("guess", "s"), ("comma", "a,b"), ("line", "a\nValidator")] {
        let mut record = input.records[0].clone();
        (record.key, record.entry.solution) = (Key::new("op", parameters).unwrap(), entry(solution).solution);
        record.entry = record.entry.estimated(ms(1));
        input.records.push(record);
    }
    let exported = file(&path).merge(vec![input], OnConflict::Error).unwrap();
    assert_eq!((exported.left_out, kinds(&exported.reports)), (2, vec![ReportKind::DamagedRecord, ReportKind::Copied]));
    let written = fs::read_to_string(&path).unwrap();
    assert!(written.ends_with(&format!("\n{}\nop,guess,s,0\n", text.lines().last().unwrap())), "{written}");
}
