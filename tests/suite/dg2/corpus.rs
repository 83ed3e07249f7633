//! Every dg2 kernel of the corpus, which `bench/corpus/build-dg2.sh` makes in `GPU_CORPUS`, and
//! the script that needs the same tools.

use std::path::PathBuf;
use std::process::Command;

use gpu_formats::g4::{self, Figures};
use gpu_passes::files::{self, Input};
use rayon::prelude::*;

use super::{allocate, judge, options, sample, sample_text};

struct Case {
    name: String,
    grfs: u16,
    before: String,
    igc: String,
}

fn cases() -> Vec<Case> {
    let folder = PathBuf::from(std::env::var_os("GPU_CORPUS").expect("set GPU_CORPUS to the folder of the corpus"));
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
