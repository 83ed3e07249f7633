//! Child processes and temporary folders, and ending both when a signal comes or a time limit passes.
//!
//! Children stay in our process group, so the terminal and job control reach them as they reach us. To end one with
//! all that it has started, we follow the kernel's lists of children, which also finds those that have left the group.

use std::io;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, PoisonError, RwLock, mpsc};
use std::time::Duration;

use gpu_problem_cache::file_system::Temporary;

use crate::files::Error;

/// Set by the signal's handler itself, so it is seen before any child's death from the same signal is acted on.
static SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Held shared while a child is started, and exclusively, for good, once a signal has come.
static STARTING: RwLock<()> = RwLock::new(());

/// A new folder in the system's place for temporary files.
pub(crate) fn temporary_folder() -> Result<Temporary, Error> {
    let made = Temporary::new(|| Ok(((), tempfile::Builder::new().prefix("gpu-passes-").tempdir()?.keep())));
    made.map(|((), folder)| folder).map_err(Error::io(&std::env::temp_dir()))
}

/// Starts `command`, and has `wait` see it to its end. The answer is `None` if that took longer than `limit`; the
/// child and all that it started have then been ended.
pub(crate) fn run<T>(
    command: &mut Command,
    limit: Option<Duration>,
    wait: impl FnOnce(Child) -> io::Result<T>,
) -> io::Result<Option<T>> {
    let starting = STARTING.read().unwrap_or_else(PoisonError::into_inner);
    let earlier = limit.map(|_| tree::own_children());
    let child = command.spawn()?;
    drop(starting);
    let (id, (finished, has_finished)) = (child.id(), mpsc::channel::<()>());
    let result = std::thread::scope(|scope| {
        let watchdog = limit.zip(earlier).map(|(limit, earlier)| {
            scope.spawn(move || {
                let is_late = has_finished.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout);
                is_late.then(|| tree::end_child(id, &earlier)).is_some()
            })
        });
        let result = wait(child);
        drop(finished);
        let was_late = watchdog.is_some_and(|watchdog| watchdog.join().unwrap_or(true));
        result.map(|result| (!was_late).then_some(result))
    });
    // A child that the signal ended has not failed: nothing may be reported or stored on the strength of it.
    while SIGNALLED.load(Ordering::SeqCst) {
        std::thread::park();
    }
    result
}

/// Makes SIGHUP, SIGINT, SIGQUIT and SIGTERM first end every process that this one starts from now on, with their
/// descendants, and remove all temporary files. The signal then ends this process as it would have.
///
/// It is for a program's `main`. A signal that is ignored, as under `nohup`, stays so. It does nothing but on Linux.
pub fn clean_up_on_signals() -> Result<(), Error> {
    #[cfg(target_os = "linux")]
    tree::clean_up_on_signals().map_err(|error| Error::Usage(format!("cannot handle signals: {error}")))?;
    Ok(())
}

#[cfg(target_os = "linux")]
mod tree {
    use std::collections::BTreeSet;
    use std::time::{Duration, Instant};
    use std::{fs, io};

    use rustix::process::{Pid, Signal, child_subreaper, getpid, kill_process, set_child_subreaper};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    use super::{SIGNALLED, STARTING};

    /// How long processes have to act on SIGTERM before they get SIGKILL, and then to be gone.
    const GRACE: Duration = Duration::from_secs(1);

    type Ids = BTreeSet<u32>;

    pub fn clean_up_on_signals() -> io::Result<()> {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let ignored =
            status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
        let is_heard = |signal: &i32| ignored.unwrap_or(0) & 1 << (signal - 1) == 0;
        let heard: Vec<_> = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(is_heard).collect();
        // A shell that became this process may have left children, as for `> >(tee log)`. They are not ours to end.
        let inherited = own_children();
        // Grandchildren whose parent has ended become our children, and so can still be found.
        let _ = set_child_subreaper(Some(getpid()));
        let mut signals = signal_hook::iterator::Signals::new(&heard)?;
        heard.iter().try_for_each(|&signal| signal_hook::flag::register(signal, SIGNALLED.clone()).map(drop))?;
        let clean_up = move || {
            let Some(signal) = signals.forever().next() else { return };
            let _no_more = STARTING.write();
            end(|| &own_children() - &inherited);
            gpu_problem_cache::file_system::remove_temporaries_before_exit();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        };
        // A name would be copied on the new thread, and for that the allocator would clear a huge page of its own.
        std::thread::Builder::new().spawn(clean_up).map(drop)
    }

    pub fn own_children() -> Ids {
        children(std::process::id())
    }

    /// Ends the child `id`, and the orphans that have come to us since we had the children `earlier`. Only one child
    /// at a time may run under a time limit.
    pub fn end_child(id: u32, earlier: &Ids) {
        let adopts = child_subreaper().is_ok_and(|reaper| reaper.is_some());
        let first = std::cell::Cell::new(Some(id));
        end(|| if adopts { &own_children() - earlier } else { Ids::new() }.into_iter().chain(first.take()).collect());
    }

    fn children(id: u32) -> Ids {
        let threads = fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
        let lists: String = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok()).collect();
        lists.split_whitespace().filter_map(|id| id.parse().ok()).collect()
    }

    /// A process that has ended and has not been waited for is in the state `Z`.
    fn is_running(id: u32) -> bool {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
        stat.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with(['Z', 'X']))
    }

    /// Ends the processes that `roots` gives and their descendants. They may start others meanwhile, so it asks again.
    fn end(roots: impl Fn() -> Ids) {
        let (start, mut running, mut asked) = (Instant::now(), Ids::new(), Ids::new());
        while start.elapsed() < 2 * GRACE {
            let mut pending: Vec<_> = std::mem::take(&mut running).into_iter().chain(roots()).collect();
            while let Some(id) = pending.pop() {
                if is_running(id) && running.insert(id) {
                    pending.extend(children(id));
                }
            }
            if running.is_empty() {
                return;
            }
            let signal = if start.elapsed() < GRACE { Signal::TERM } else { Signal::KILL };
            for &id in running.iter().filter(|&&id| asked.insert(id) || signal == Signal::KILL) {
                let _ = Pid::from_raw(id as i32).map(|id| kill_process(id, signal));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

/// Other systems do not list a process's children, so only the child itself is ended.
#[cfg(not(target_os = "linux"))]
mod tree {
    pub fn own_children() {}

    pub fn end_child(id: u32, (): &()) {
        let _ = std::process::Command::new("sh").args(["-c", &format!("kill -KILL {id}")]).status();
    }
}
