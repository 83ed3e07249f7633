//! One job of clang's that makes machine code for one GPU, with our passes in the place of its back end.

use std::path::Path;

use gpu_targets::Target;

use super::plan::Job;
use crate::commands::{amd, dispatch};
use crate::files::{Emit, Error, Input, Options, Output, Statistics, TargetChoice, Tool};

/// The most findings in clang's code that are printed for one file and GPU.
const MOST_FINDINGS: usize = 10;

/// The options of clang's that reach its back end by another way than the IR, and `llc`'s for the same.
const BACK_END_FLAGS: [(&str, &str); 3] = [
    ("-ffp-contract=fast", "-fp-contract=fast"),
    ("-ffunction-sections", "-function-sections"),
    ("-fdata-sections", "-data-sections"),
];

pub(super) struct DeviceJob<'a> {
    job: &'a Job,
    /// The flag that asks for machine code: `-emit-obj` or `-S`.
    code_flag: &'static str,
    target: &'static Target,
    output: &'a Path,
    /// The source file and the target, for messages.
    name: String,
}

impl<'a> DeviceJob<'a> {
    /// Nothing unless `job` makes machine code for a GPU that we have.
    pub fn of(job: &'a Job) -> Option<Self> {
        let code_flag = job.device_code_flag()?;
        let target = Target::find(job.value("-target-cpu")?, None).ok()?;
        let mut settings = target.amd()?.settings;
        for (sign, name) in job.values("-target-feature").filter_map(|feature| feature.split_at_checked(1)) {
            settings.set(name, sign == "+");
        }
        let target = target.with_settings(settings);
        let name = format!("{} for {}", job.value("-main-file-name")?, target.id());
        Some(Self { job, code_flag, target, output: job.value("-o")?.as_ref(), name })
    }

    /// Makes the job's output. Returns whether clang accepted the source.
    pub fn run(&self, folder: &Path, options: &Options, record: &mut Statistics) -> Result<bool, Error> {
        // A missing tool is a fault of the set-up, and would otherwise leave a whole build to clang.
        options.tools.locate(Tool::Llc)?;
        options.tools.locate(Tool::Mc)?;
        let path = folder.join("device.ll");
        if !self.with_action("-emit-llvm", &path).run()? {
            return Ok(false);
        }
        let input = Input::new(format!("{}.ll", self.name), Input::read(&path)?.bytes);
        let options = &self.options(options);
        match amd::compile_unlinked(&input, options) {
            Ok(mut compiled) => {
                let id = self.target.id().to_string();
                compiled.statistics.functions.iter_mut().for_each(|function| function.bundle_target = Some(id.clone()));
                record.merge(compiled.statistics.warn_of_missed_waves(options));
                Output::with_contents(self.output, &compiled.bytes)?.finish().map(|()| true)
            }
            Err(cause) => self.leave_to_clang(&cause, options, record),
        }
    }

    /// The job with `action` in the place of making machine code, and `output` as its result.
    fn with_action(&self, action: &str, output: &Path) -> Job {
        let mut words = self.job.words.clone();
        for (index, pair) in self.job.words.windows(2).enumerate() {
            if pair[0] == "-o" {
                words[index + 1] = output.display().to_string();
            } else if pair[1] == self.code_flag {
                action.clone_into(&mut words[index + 1]);
            }
        }
        Job { words }
    }

    /// `base`, with all that the job would tell clang's own back end.
    fn options(&self, base: &Options) -> Options {
        let mut levels = self.job.words.iter().filter_map(|word| word.strip_prefix("-O"));
        let optimization = match levels.next_back() {
            Some("3" | "4" | "fast") => 3,
            Some("2" | "s" | "z") => 2,
            _ => 1,
        };
        let translated = BACK_END_FLAGS.iter().filter(|(clangs, _)| self.job.has(clangs)).map(|&(_, llcs)| llcs);
        let llc_arguments = self.job.values("-mllvm").chain(translated).map(str::to_owned);
        Options {
            target: TargetChoice::named(self.target.id().to_string()),
            emit: if self.code_flag == "-S" { Emit::Asm } else { Emit::Object },
            optimization: Some(optimization),
            llc_arguments: llc_arguments.chain(base.llc_arguments.iter().cloned()).collect(),
            ..base.clone()
        }
    }

    /// Runs the job as it is, and checks what it made.
    fn leave_to_clang(&self, cause: &Error, options: &Options, record: &mut Statistics) -> Result<bool, Error> {
        let is_printed = self.output == "-";
        // The front end has printed its warnings once already.
        let mut job = self.job.clone();
        job.words.push("-w".to_owned());
        if !job.run()? {
            return Ok(false);
        }
        let name = &self.name;
        record.warn(
            options,
            format!("{name} was compiled by clang alone, without our passes, because of this:\n{cause}"),
        );
        if is_printed || !self.output.is_file() {
            record.warn(options, format!("{name}: clang's code went to no file, so it was not checked"));
            return Ok(true);
        }
        let findings = match dispatch::check_hazards(&Input::read(self.output)?, options) {
            Ok(report) => report.findings,
            Err(error) => {
                record.warn(options, format!("{name}: clang's code could not be checked: {error}"));
                return Ok(true);
            }
        };
        for finding in findings.iter().take(MOST_FINDINGS) {
            let (function, kind) = (finding.function.as_deref().unwrap_or("?"), finding.kind.name());
            let (text, message) = (&finding.at.instruction, &finding.message);
            record.warn(options, format!("{name}: {kind} in clang's code for `{function}`, at `{text}`: {message}"));
        }
        if findings.len() > MOST_FINDINGS {
            let count = findings.len();
            record.warn(options, format!("{name}: `gpu-passes check` on the result lists all {count} findings"));
        }
        Ok(true)
    }
}
