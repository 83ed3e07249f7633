//! Every dg2 kernel of the corpus, which `bench/corpus/build-dg2.sh` makes, and the script that needs the same tools.

use std::process::Command;

use gpu_formats::g4::{self, Figures};
use gpu_passes::files::{self, FindingKind, Input, Options, Severity};
use rayon::prelude::*;

use super::{allocate, judge, options, sample, sample_text, try_marks};
use crate::corpus::folder;

struct Case {
    name: String,
    grfs: u16,
    before: String,
    igc: String,
}

impl Case {
    fn file(&self, extension: &str) -> Input {
        Input::read(&folder().join(format!("dg2/{}.{extension}", self.name))).unwrap()
    }
}

fn cases() -> Vec<Case> {
    let folder = folder();
    let read =
        |name: &str| std::fs::read_to_string(folder.join("dg2").join(name)).expect("run bench/corpus/build-dg2.sh");
    let baseline = read("baseline.tsv");
    let names = baseline.lines().skip(1).map(|row| row.split('\t').next().unwrap());
    let case = |name: &str| Case {
        name: name.to_owned(),
        grfs: name.rsplit_once("grf").unwrap().1.parse().unwrap(),
        before: read(&format!("{name}.g4")),
        igc: read(&format!("{name}.igc.g4")),
    };
    let cases: Vec<_> = names.map(case).collect();
    assert!(cases.len() >= 88);
    cases
}

fn figures(text: &str) -> Figures {
    Figures::of(&g4::read(text).unwrap()[0])
}

#[test]
#[ignore = "needs the dg2 corpus and iga64"]
fn every_kernel_is_allocated_checked_interpreted_and_assembled_at_the_default_budget_and_in_one_round() {
    cases().par_iter().for_each(|case| {
        for budget in [None, Some(1)] {
            let options = options(Some(case.grfs), budget);
            allocate(&case.before, &options).unwrap_or_else(|error| panic!("{}: {error}", case.name));
            let compiled = files::compile(&[Input::new(format!("{}.g4", case.name), &*case.before)], &options).unwrap();
            assert!(!compiled.bytes.is_empty() && compiled.statistics.warnings.is_empty(), "{}", case.name);
        }
    });
}

#[test]
#[ignore = "needs the dg2 corpus"]
fn igcs_allocation_is_accepted_wherever_it_did_not_spill_to_memory() {
    let unspilled: Vec<_> = cases().into_iter().filter(|case| figures(&case.igc).spills == 0).collect();
    assert!(unspilled.len() >= 76);
    unspilled.par_iter().for_each(|case| assert_eq!(judge(&case.before, &case.igc), [None, None], "{}", case.name));
}

#[test]
#[ignore = "needs the dg2 corpus"]
fn the_interpreter_reaches_nearly_every_block() {
    let run = |case: &Case| {
        let (after, _) = allocate(&case.before, &options(Some(case.grfs), None)).unwrap();
        g4::interpret(&g4::read(&case.before).unwrap()[0], &g4::read(&after).unwrap()[0], 0..6).unwrap()
    };
    let coverage: Vec<_> = cases().par_iter().map(run).collect();
    let [run, all] = coverage.iter().fold([0, 0], |[run, all], one| [run + one.blocks_run, all + one.blocks]);
    assert!(10 * run >= 9 * all && coverage.iter().all(|one| one.compared > 1000), "{run} of {all} blocks");
}

#[test]
#[ignore = "needs the dg2 corpus"]
fn spills_and_bank_conflicts_are_within_igcs() {
    let both = |case: &Case| {
        let ours = figures(&allocate(&case.before, &options(Some(case.grfs), None)).unwrap().0);
        let igc = figures(&case.igc);
        assert!(ours.spills == 0 || igc.spills > 0, "{} spills, and IGC fits it", case.name);
        [ours, igc]
    };
    let pairs: Vec<_> = cases().par_iter().map(both).collect();
    let total =
        |figure: fn(&Figures) -> u32| [0, 1].map(|side| pairs.iter().map(|pair| figure(&pair[side])).sum::<u32>());
    for [ours, igc] in [total(|figures| figures.flag_transfers), total(|figures| figures.bank_conflicts)] {
        assert!(ours <= igc, "{ours} against {igc}");
    }
    let spilling = pairs.iter().filter(|[_, igc]| igc.spills > 0);
    let logs: Vec<_> =
        spilling.map(|[ours, igc]| (ours.scratch_traffic as f64 / igc.scratch_traffic as f64).max(0.1).ln()).collect();
    let traffic = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
    assert!(traffic <= 0.5, "scratch traffic is {traffic} of IGC's");
}

#[test]
#[ignore = "needs ocloc and GenX_IR"]
fn the_script_gives_the_sample_from_its_opencl() {
    let folder = tempfile::tempdir().unwrap();
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/opencl-to-g4"));
    assert!(
        script
            .args(["--simd", "8", "--simd", "16"])
            .arg(sample("matrix.cl"))
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    assert_eq!(std::fs::read_to_string(folder.path().join("matrix.simd8.g4")).unwrap(), sample_text("matrix.g4"));
}

#[test]
#[ignore = "needs the dg2 corpus and iga64"]
fn every_kernel_becomes_a_program_with_few_syncs_and_no_drain_of_all_tokens() {
    let count = |case: &Case| {
        let options = Options { program: Some(case.file("zebin").into()), ..options(Some(case.grfs), None) };
        files::compile(&[case.file("g4")], &options).unwrap_or_else(|error| panic!("{error}"));
        let ours = files::compile(&[case.file("g4")], &Options { emit: files::Emit::Asm, ..options }).unwrap().bytes;
        [ours, case.file("igc.asm").bytes].map(|text| {
            let text = String::from_utf8(text).unwrap();
            let code = text.lines().map(|line| line.split("//").next().unwrap().trim());
            let code = code.filter(|line| !line.is_empty() && !line.ends_with(':'));
            let (syncs, others): (Vec<_>, Vec<_>) =
                code.partition(|it| it.contains("sync.") && !it.contains("sync.bar"));
            let is_drain = |sync: &&str| {
                sync.contains("allwr null") || sync.contains("allrd null") || sync.matches('$').count() >= 16
            };
            assert!(!syncs.iter().any(is_drain), "{}", case.name);
            [syncs.len(), others.len()]
        })
    };
    let counts: Vec<_> = cases().par_iter().map(count).collect();
    let sum = |side: usize, kind: usize| counts.iter().map(|count| count[side][kind]).sum::<usize>() as f64;
    let ratio = sum(0, 0) / sum(0, 1) / (sum(1, 0) / sum(1, 1));
    assert!(ratio <= 0.75, "{ratio} times IGC's syncs");
}

#[test]
#[ignore = "needs the dg2 corpus"]
fn the_interpreter_accepts_every_kernels_marks_and_the_checker_misses_no_removed_one() {
    cases()
        .par_iter()
        .for_each(|case| assert_eq!(try_marks(&case.before, case.grfs, 5, 0).needless, 0, "{}", case.name));
}

/// The stand-alone finalizer lacks some workarounds that `ocloc` has. And in one place IGC lets a branch read a register
/// that a `math` of another branch still writes, for other lanes.
#[test]
#[ignore = "needs the dg2 corpus and iga64"]
fn igcs_final_code_has_no_error_but_the_known_ones() {
    let mut seen = std::collections::HashSet::new();
    let files = cases().into_iter().flat_map(|case| [case.file("igc.asm"), case.file("zebin")]);
    let files: Vec<_> = files.filter(|file| seen.insert(file.bytes.clone())).collect();
    files.par_iter().for_each(|file| {
        let findings = files::check_hazards(file, &Options::default()).unwrap().findings;
        let is_stand_alone = file.name.ends_with(".asm");
        let errors = findings.into_iter().filter(|finding| finding.severity == Severity::Error);
        let errors: Vec<_> = errors.filter(|error| !(is_stand_alone && error.kind == FindingKind::Erratum)).collect();
        let is_known = matches!(&errors[..], [only] if only.function.as_deref() == Some("filmicrgb_chroma"));
        assert!(errors.is_empty() || is_known, "{}: {errors:#?}", file.name);
    });
}
