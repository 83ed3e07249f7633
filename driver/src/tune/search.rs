//! `tune`: build each kernel's candidates, time them, and store the winner.
//!
//! Each winner is stored before the next kernel starts, so an interrupted run loses one kernel's work at most.
//! A kernel that another process has claimed is put off until the rest are done, so runs that share a cache
//! share the work.

use std::collections::HashSet;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use gpu_problem_cache::{Attempt, Entry, Key, Time};
use rayon::prelude::*;

use super::job::{Candidate, Job};
use super::kernel::Kernel;
use super::{Choice, Tuning, amd, bench, intel};
use crate::files::{Dumps, Error, Event, Format, Input, Options};

/// What [`tune`] did about one kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct TunedKernel {
    /// The kernel's name.
    pub name: String,
    /// Its file.
    pub input: String,
    /// The result.
    pub outcome: Outcome,
}

/// The result for one kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// This run timed so many candidates and stored the winner.
    Tuned(Choice, Time, usize),
    /// The cache had it: from an earlier run, another process, or a kernel of the same content.
    Cached(Choice),
    /// Every candidate failed, and nothing was stored.
    Failed,
}

impl fmt::Display for TunedKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: ", self.input, self.name)?;
        match self.outcome {
            Outcome::Tuned(choice, time, count) => {
                let kind = if matches!(time, Time::Measured(_)) { "measured" } else { "estimated" };
                write!(f, "{choice}, {kind} at {} ms, the best of {count}", time.ms())
            }
            Outcome::Cached(choice) => write!(f, "{choice}, from the cache"),
            Outcome::Failed => f.write_str("no candidate worked"),
        }
    }
}

/// Tunes each distinct kernel of `inputs` that `tuning` has no entry for, and returns a result for each kernel.
///
/// `bench` is a shell command that times a built file; with one, estimates in the cache are tuned again, and
/// nothing else runs meanwhile. Without one, candidates are ranked by [`Work::estimate`](super::Work::estimate), on all threads.
/// Why a candidate failed is told as a warning. [`Options::search`] has the other settings.
pub fn tune<'a>(
    inputs: &'a [Input],
    tuning: &Tuning,
    bench: Option<&str>,
    options: &Options,
) -> Result<Vec<TunedKernel>, Error> {
    let jobs = jobs(inputs, options)?;
    let total = jobs.iter().map(|job| job.kernels().len()).sum();
    options.tell(Event::Planned(total));
    let building = Options { listener: None, tuning: None, dumps: Dumps::default(), ..options.clone() };
    let search = Search {
        tuning,
        bench,
        options,
        building,
        total,
        done: AtomicUsize::new(0),
        failed: Mutex::default(),
        tuned: Mutex::default(),
    };

    let first_round = |mut job: Box<dyn Job + 'a>| {
        let kernels = job.kernels().to_vec();
        let sharing: Vec<_> = kernels.iter().filter(|kernel| !search.is_stored(kernel)).collect();
        let results = kernels.iter().map(|kernel| search.attempt(&mut *job, kernel, &sharing));
        let results = results.collect::<Result<Vec<_>, _>>()?;
        job.forget_builds();
        Ok((job, results))
    };
    let rounds: Result<Vec<_>, Error> = match bench {
        Some(_) => jobs.into_iter().map(first_round).collect(),
        None => jobs.into_par_iter().with_max_len(1).map(first_round).collect(),
    };

    let mut tuned = Vec::new();
    for (mut job, results) in rounds? {
        for (kernel, mut result) in job.kernels().to_vec().iter().zip(results) {
            while result.is_none() {
                options.tell(Event::Progress(&format!(
                    "{}: {}: waiting for its result from another run or thread",
                    kernel.input, kernel.name
                )));
                tuning.cache.wait(&tuning.device, &kernel.key);
                job.forget_builds();
                result = search.attempt(&mut *job, kernel, &[kernel])?;
            }
            tuned.extend(result);
        }
    }
    Ok(tuned)
}

fn jobs<'a>(inputs: &'a [Input], options: &Options) -> Result<Vec<Box<dyn Job + 'a>>, Error> {
    let (mut jobs, mut g4) = (Vec::<Box<dyn Job>>::new(), Vec::new());
    for input in inputs {
        match input.format() {
            Format::G4 => g4.push(input),
            Format::Ir | Format::Bitcode | Format::Mir => {
                let module = amd::Module::read(input, options)?;
                if module.kernels().is_empty() {
                    options.tell(Event::Warning(&format!("{}: there is no kernel to tune", input.name)));
                }
                jobs.push(Box::new(module));
            }
            _ => return Err(input.unsupported("tune", "LLVM IR, bitcode, MIR from before allocation, or G4 IR")),
        }
    }
    jobs.extend(intel::Family::read_all(&g4, options)?.into_iter().map(|family| Box::new(family) as Box<dyn Job>));
    if jobs.iter().all(|job| job.kernels().is_empty()) {
        return Err(Error::Usage("no input has a kernel".to_owned()));
    }
    Ok(jobs)
}

struct Search<'a> {
    tuning: &'a Tuning,
    bench: Option<&'a str>,
    options: &'a Options,
    /// For the candidates' builds, which report and dump nothing, and look nothing up.
    building: Options,
    total: usize,
    done: AtomicUsize,
    /// Kernels that failed in this run, and would again.
    failed: Mutex<HashSet<Key>>,
    /// Kernels whose winner this run has stored.
    tuned: Mutex<HashSet<Key>>,
}

impl Search<'_> {
    fn accepts(&self, kernel: &Kernel, entry: &Entry) -> bool {
        let is_outdone = self.bench.is_some() && entry.is_estimated();
        let is_redone = self.options.search.retune
            && (self.bench.is_some() || !entry.is_measured())
            && !self.tuned.lock().unwrap_or_else(PoisonError::into_inner).contains(&kernel.key);
        kernel.choice_in(entry).is_some() && !is_outdone && !is_redone
    }

    fn is_stored(&self, kernel: &Kernel) -> bool {
        self.tuning.cache.find(&self.tuning.device, &kernel.key, |entry| self.accepts(kernel, entry)).is_some()
    }

    /// Looks `kernel` up or tunes it. It is `None` if someone else is at it.
    fn attempt(&self, job: &mut dyn Job, kernel: &Kernel, sharing: &[&Kernel]) -> Result<Option<TunedKernel>, Error> {
        let Tuning { cache, device } = self.tuning;
        let failed = || self.failed.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = match cache.try_claim(device, &kernel.key, |entry| self.accepts(kernel, entry))? {
            Attempt::InProgress => return Ok(None),
            Attempt::Hit(entry) => Outcome::Cached(kernel.choice_in(&entry).unwrap_or_default()),
            Attempt::Miss(_) if failed().contains(&kernel.key) => Outcome::Failed,
            Attempt::Miss(claim) => {
                let times = self.time_candidates(job, kernel, sharing)?;
                if let Some(&(choice, time)) = times.iter().min_by_key(|&&(_, time)| time) {
                    let mut entry = Entry::new(&choice)?;
                    entry.notes.time = Some(time);
                    claim.fulfil(entry)?;
                    self.tuned.lock().unwrap_or_else(PoisonError::into_inner).insert(kernel.key.clone());
                    Outcome::Tuned(choice, time, times.len())
                } else {
                    failed().insert(kernel.key.clone());
                    Outcome::Failed
                }
            }
        };
        let result = TunedKernel { name: kernel.name.clone(), input: kernel.input.clone(), outcome };
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        self.options.tell(Event::Progress(&format!("[{done}/{}] {result}", self.total)));
        self.options.tell(Event::Finished(&kernel.name));
        Ok(Some(result))
    }

    /// The time of each candidate that works.
    fn time_candidates(
        &self,
        job: &mut dyn Job,
        kernel: &Kernel,
        sharing: &[&Kernel],
    ) -> Result<Vec<(Choice, Time)>, Error> {
        let mut times = Vec::new();
        for Candidate { choice, built } in job.candidates(kernel, sharing, &self.building) {
            let time = match (built, self.bench) {
                (Ok((compiled, _)), Some(command)) => {
                    let file = (&compiled.bytes[..], job.extension(self.options.emit));
                    bench::run(command, file, &kernel.name, choice, self.options.search)?.map(Time::Measured)
                }
                (built, _) => built.map(|(_, work)| Time::Estimated(work.estimate())),
            };
            tracing::info!(kernel = kernel.name, %choice, ?time, "candidate");
            match time {
                Ok(time) => times.push((choice, time)),
                Err(why) => {
                    self.options.tell(Event::Warning(&format!("{}: {}: {choice}: {why}", kernel.input, kernel.name)))
                }
            }
        }
        Ok(times)
    }
}
