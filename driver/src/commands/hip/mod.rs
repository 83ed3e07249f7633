//! Stands in for clang in a HIP build.
//!
//! Clang's driver turns a command line into jobs: for each GPU one that compiles and one that links, then one that
//! bundles, and one that compiles the host's code around the bundle. We run those same jobs, but stop each device
//! compilation at its IR, and make its object file ourselves.

mod device;
mod plan;
mod side_outputs;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use device::DeviceJob;
use plan::{Job, Plan};

use crate::files::{Error, Event, Options, Statistics};
use crate::toolchain::processes::temporary_folder;

/// How [`run_clang`] went.
#[derive(Clone, Debug)]
pub struct ClangRun {
    /// Whether every job succeeded. If one did not, it has said why on standard error.
    pub succeeded: bool,
    /// The figures of the device code that our passes compiled, and the warnings.
    pub statistics: Statistics,
}

/// Does what the compiler `clang` would do with `arguments`, but compiles HIP's device code through our passes.
///
/// Code for a GPU that we lack is clang's to compile. So is code that we cannot compile, such as IR that is too new
/// for LLVM 22; that is named in a warning, and clang's result is checked. A command line that compiles no device code
/// is run as it is.
pub fn run_clang(clang: &Path, arguments: &[OsString], options: &Options) -> Result<ClangRun, Error> {
    let mut statistics = Statistics::default();
    let folder = temporary_folder()?;
    let plan = match plan_for_us(clang, arguments, folder.path())? {
        Planned::Ours(plan) => plan,
        Planned::Clangs(reason) => {
            reason.into_iter().for_each(|reason| statistics.warn(options, reason.to_owned()));
            return Ok(ClangRun { succeeded: plan::run(Command::new(clang).args(arguments))?, statistics });
        }
    };
    // Build systems learn a compiler's version and folders from what it prints under `-v`.
    let is_verbose = arguments.iter().any(|argument| argument == "-v");
    let messages = plan.messages.iter().filter(|line| is_verbose || line.contains("warning: "));
    messages.for_each(|line| options.tell(Event::Progress(line)));
    let ours = plan.jobs.iter().filter(|job| DeviceJob::of(job).is_some());
    let mut losses: BTreeSet<_> = ours.flat_map(side_outputs::lost_with_the_back_end).collect();
    if !side_outputs::write_database_entries(clang, arguments, folder.path())? {
        losses.insert("-MJ is ignored, since this clang does not take -fdriver-only".to_owned());
    }
    losses.into_iter().for_each(|loss| statistics.warn(options, loss));
    for job in &plan.jobs {
        if let Some(line) = is_verbose.then(|| shlex::try_join(job.words.iter().map(String::as_str)).ok()).flatten() {
            options.tell(Event::Progress(&format!(" {line}")));
        }
        let succeeded = match DeviceJob::of(job) {
            Some(ours) => ours.run(folder.path(), options, &mut statistics)?,
            None => job.run()?,
        };
        if !succeeded {
            return Ok(ClangRun { succeeded, statistics });
        }
    }
    Ok(ClangRun { succeeded: true, statistics })
}

enum Planned {
    Ours(Plan),
    /// Clang runs the command line itself. There is a reason to give if the user would expect otherwise.
    Clangs(Option<&'static str>),
}

fn plan_for_us(clang: &Path, arguments: &[OsString], folder: &Path) -> Result<Planned, Error> {
    if arguments.iter().any(|argument| argument == "-###") {
        return Ok(Planned::Clangs(None));
    }
    let Some(plan) = Plan::of(clang, arguments, folder)? else { return Ok(Planned::Clangs(None)) };
    let has_work = |plan: &Plan| plan.jobs.iter().any(|job| DeviceJob::of(job).is_some());
    if has_work(&plan) {
        return Ok(Planned::Ours(plan));
    }
    let leaves_to_linker = |job: &Job| job.is_for_device() && job.has("-emit-llvm-bc");
    if !plan.jobs.iter().any(leaves_to_linker) || arguments.iter().any(|argument| argument == "-emit-llvm") {
        return Ok(Planned::Clangs(None));
    }
    // Clang's newer offloading driver makes machine code in its linker, even for a single file. The older one gives
    // the same kind of object, unless device code is to be linked across files.
    if !plan.jobs.iter().any(|job| job.has("-fgpu-rdc")) {
        let arguments = [arguments, &["--no-offload-new-driver".into()]].concat();
        match Plan::of(clang, &arguments, folder)? {
            Some(plan) if has_work(&plan) => return Ok(Planned::Ours(plan)),
            Some(plan) if plan.jobs.iter().any(|job| job.device_code_flag().is_some()) => {
                return Ok(Planned::Clangs(None));
            }
            _ => {}
        }
    }
    Ok(Planned::Clangs(Some(
        "with -fgpu-rdc or -foffload-lto the linker compiles the device code, without our passes; \
         run `gpu-passes check` on the linked program",
    )))
}
