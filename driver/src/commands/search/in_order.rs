//! Shares jobs among the threads of the current `rayon` pool, and delivers their results in order as they come.

use std::collections::BTreeMap;
use std::iter::{Enumerate, Fuse};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::Scope;

use crate::files::Error;

/// For each thread, how many results may wait behind one that is slow to come.
const BACKLOG: usize = 128;

/// Gives `deliver` the result of `work` on each of `jobs`, in their order. It stops at the first error of `deliver`.
pub(super) fn map_in_order<J: Send, T: Send>(
    jobs: impl Iterator<Item = J> + Send,
    work: impl Fn(J) -> T + Sync,
    mut deliver: impl FnMut(T) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let mut jobs = jobs.peekable();
    let Some(first) = jobs.next() else { return Ok(()) };
    // Starting the threads would take longer than checking one small file.
    if jobs.peek().is_none() {
        return deliver(work(first));
    }
    let threads = rayon::current_num_threads();
    let shared = Shared {
        jobs: Mutex::new(std::iter::once(first).chain(jobs).enumerate().fuse()),
        work,
        results: Mutex::new(Results {
            deliver,
            waiting: BTreeMap::new(),
            started: 0,
            delivered: 0,
            idle: 0,
            error: None,
        }),
        most_ahead: threads * BACKLOG,
    };
    rayon::scope(|scope| (0..threads).for_each(|_| scope.spawn(|scope| shared.run(scope))));
    lock(&shared.results).error.take().map_or(Ok(()), Err)
}

struct Shared<I, W, T, D> {
    jobs: Mutex<Fuse<Enumerate<I>>>,
    work: W,
    results: Mutex<Results<T, D>>,
    most_ahead: usize,
}

struct Results<T, D> {
    deliver: D,
    /// The results that have come before their turn, by the number of their job.
    waiting: BTreeMap<usize, T>,
    started: usize,
    delivered: usize,
    /// The workers that have stopped because too many results wait.
    idle: usize,
    error: Option<Error>,
}

impl<I, W, T, D> Shared<I, W, T, D>
where
    I: Iterator + Send,
    W: Fn(I::Item) -> T + Sync,
    T: Send,
    D: FnMut(T) -> Result<(), Error> + Send,
{
    /// A worker that is too far ahead returns, and is spawned again later. It must not block: `work` may use the pool
    /// too, and so this worker may be running on top of the very job that all are waiting for.
    fn run<'s>(&'s self, scope: &Scope<'s>) {
        while self.may_start() {
            let Some((number, job)) = lock(&self.jobs).next() else { return };
            let result = (self.work)(job);
            let results = &mut *lock(&self.results);
            results.waiting.insert(number, result);
            while results.error.is_none()
                && let Some(result) = results.waiting.remove(&results.delivered)
            {
                results.error = (results.deliver)(result).err();
                results.delivered += 1;
                (0..std::mem::take(&mut results.idle)).for_each(|_| scope.spawn(|scope| self.run(scope)));
            }
        }
    }

    fn may_start(&self) -> bool {
        let mut results = lock(&self.results);
        let has_room = results.started - results.delivered < self.most_ahead;
        *(if has_room { &mut results.started } else { &mut results.idle }) += 1;
        has_room && results.error.is_none()
    }
}

/// A panic in one worker is passed on by the scope, so the others need not add theirs.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn a_slow_job_holds_back_only_so_many_others_and_the_order_stays() {
        const THREADS: usize = 3;
        let (done, mut delivered) = (AtomicUsize::new(0), Vec::new());
        let work = |job: usize| {
            if job == 0 {
                while done.load(SeqCst) < THREADS * BACKLOG - 1 {
                    std::thread::yield_now();
                }
                std::thread::sleep(std::time::Duration::from_millis(20));
                assert_eq!(done.load(SeqCst), THREADS * BACKLOG - 1);
            }
            done.fetch_add(1, SeqCst);
            job
        };
        let deliver = |job| {
            delivered.push(job);
            Ok(())
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(THREADS).build().unwrap();
        pool.install(|| map_in_order(0..2000, work, deliver)).unwrap();
        assert!(delivered.into_iter().eq(0..2000));
    }
}
