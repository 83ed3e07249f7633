//! Each file of `golden/PASS/` goes through that pass and its check, and the result is held against the
//! snapshot beside it. To add a test, add a file and run `INSTA_UPDATE=always cargo test golden`.
//!
//! A file is named `NAME.TARGET.EXTENSION`, where the target may end in `-wave64`. Comments such as
//! `# waves: 8`, `# assume: vccz`, `# needless: yes`, `# pin: %1=v4` and `# no-spill: %2` set options. The snapshot leaves out
//! the opening comment.

use std::io::Write;
use std::path::Path;

use gpu_passes::files::{self, Error, Input, Options, Statistics, TargetChoice};
use gpu_targets::waits::Assumption;

type Pass = fn(&Input, &Options, &mut Vec<u8>) -> Result<Statistics, Error>;

fn options_for(input: &Input) -> Options {
    let target = input.name.split('.').nth(1).expect("a golden file is named NAME.TARGET.EXTENSION");
    let (id, wave_size) = target.strip_suffix("-wave64").map_or((target, None), |id| (id, Some(64)));
    let target = TargetChoice { id: Some(id.to_owned()), wave_size };
    let mut options = Options { target, verify: true, explain: true, ..Options::default() };
    for setting in input.text().unwrap().lines().filter_map(|line| line.strip_prefix("# ")?.split_once(": ")) {
        match setting {
            ("waves", count) => options.allocation.waves = Some(count.parse().unwrap()),
            ("max-iterations", count) => options.allocation.max_iterations = Some(count.parse().unwrap()),
            ("assume", name) => {
                let named = Assumption::ALL.into_iter().find(|each| each.name() == name).unwrap();
                options.waits.inserter.assumptions = options.waits.inserter.assumptions.with([named]);
            }
            ("needless", _) => options.check.needless = true,
            ("pin", pin) => options.allocation.pins.push(pin.parse().unwrap()),
            ("no-spill", value) => options.allocation.no_spill.push(value.parse().unwrap()),
            _ => {}
        }
    }
    options
}

fn assert_golden(path: &Path, pass: Pass) {
    let input = Input::new(path.file_name().unwrap().to_str().unwrap(), std::fs::read(path).unwrap());
    let mut output = Vec::new();
    let result = match pass(&input, &options_for(&input), &mut output) {
        Ok(statistics) => {
            let warnings = statistics.warnings.iter().map(|warning| format!("warning: {warning}\n"));
            let code = std::str::from_utf8(&output).unwrap().split_inclusive('\n');
            warnings.chain(code.skip_while(|line| line.starts_with(['#', ';'])).map(str::to_owned)).collect()
        }
        Err(error) => format!("error: {error}"),
    };
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(path.parent().unwrap());
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(input.name.as_str(), result));
}

#[test]
fn allocations_match_their_snapshots() {
    insta::glob!("../golden", "regalloc/*.{mir,g4}", |path| assert_golden(path, files::allocate));
}

#[test]
fn waits_match_their_snapshots() {
    insta::glob!("../golden", "waitcnt/*.{mir,s}", |path| assert_golden(path, files::insert_waits));
}

/// Writes each finding, with the instructions that cause it and its cure.
fn list_findings(input: &Input, options: &Options, output: &mut Vec<u8>) -> Result<Statistics, Error> {
    for finding in files::check_hazards(input, options)?.findings {
        let (function, kind) = (finding.function.unwrap_or_default(), finding.kind.name());
        writeln!(output, "{function}: {:?} {kind}: {}", finding.severity, finding.message).unwrap();
        for site in finding.causes.iter().filter_map(|cause| cause.at.as_ref()).chain([&finding.at]) {
            writeln!(output, "  {:>3} | {}", site.line, site.instruction).unwrap();
        }
        finding.cure.iter().for_each(|cure| writeln!(output, "  needs {cure}").unwrap());
        finding.help.iter().for_each(|help| writeln!(output, "  {help}").unwrap());
    }
    Ok(Statistics::default())
}

#[test]
fn findings_match_their_snapshots() {
    insta::glob!("../golden", "check/*.{mir,s}", |path| assert_golden(path, list_findings));
}
