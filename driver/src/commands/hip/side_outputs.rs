//! What clang writes beside its object files, and would be lost when we run its jobs ourselves.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use super::plan::{self, Job};
use crate::files::{Error, Input, Output};

/// The options of a device job that ask clang's back end for something, by their starts, and what is missing without
/// that back end.
const OF_THE_BACK_END: [(&str, &str); 4] = [
    ("-Rpass", "the back end's remarks (-Rpass) are not printed; for each kernel's resources, use --summary"),
    ("-opt-record-file", "the optimization record (-fsave-optimization-record) lacks the back end's remarks"),
    ("-stack-usage-file", "stack usage (-fstack-usage) is not written; for each kernel's scratch, use --summary"),
    ("-split-dwarf-output", "debug information is not split off (-gsplit-dwarf), and stays in the object"),
];

/// A warning for each thing that `job` asks of the back end whose place we take.
pub(super) fn lost_with_the_back_end(job: &Job) -> impl Iterator<Item = String> {
    let asked = OF_THE_BACK_END.iter().filter(|(start, _)| job.words.iter().any(|word| word.starts_with(start)));
    asked.map(|(_, loss)| format!("for device code, {loss}"))
}

/// Writes the entries for a compilation database that `-MJ` asks for, if it does. The driver itself writes them, but
/// not when it only lists its jobs. Returns false if clang is too old to run its driver alone.
pub(super) fn write_database_entries(clang: &Path, arguments: &[OsString], folder: &Path) -> Result<bool, Error> {
    let named = |(index, argument): (usize, &OsString)| match argument.to_str()?.strip_prefix("-MJ")? {
        "" => arguments.get(index + 1).cloned(),
        joined => Some(joined.into()),
    };
    let Some(path) = arguments.iter().enumerate().rev().find_map(named) else { return Ok(true) };
    let draft = folder.join("entries.json");
    let mut driver = Command::new(clang);
    driver.args(["-fdriver-only"]).args(arguments).arg("-MJ").arg(&draft).env("TMPDIR", folder).stderr(Stdio::null());
    if !plan::run(&mut driver)? {
        return Ok(false);
    }
    // A tool that repeats an entry's command must get more than the driver.
    let entries = Input::read(&draft)?.text()?.replace(r#", "-fdriver-only""#, "");
    Output::with_contents(path.as_ref(), entries.as_bytes())?.finish().map(|()| true)
}
