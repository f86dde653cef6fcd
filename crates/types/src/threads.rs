//! Shares numbered pieces of work among threads, for the crates that read and write files.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

/// `work` for each number below `count`, in that order, on up to `threads` threads. After a failure no more is begun.
pub fn on_threads<U: Send, E: Send>(
    count: usize,
    threads: usize,
    work: impl Fn(usize) -> Result<U, E> + Sync,
) -> Result<Vec<U>, E> {
    let (next, outcomes) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let take = || {
        for index in std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&index| index < count) {
            let outcome = work(index).inspect_err(|_| next.store(count, Relaxed));
            outcomes.lock().push((index, outcome));
        }
    };
    std::thread::scope(|scope| {
        // If the system has no more threads, fewer do the work.
        (1..count.min(threads)).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, take)));
        take();
    });
    let mut outcomes = outcomes.into_inner();
    outcomes.sort_by_key(|(index, _)| *index);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}
