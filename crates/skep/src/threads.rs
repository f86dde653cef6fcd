//! Spreads the work of the file tools over threads.

use std::io::ErrorKind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::sync_channel;
use std::thread::{ScopedJoinHandle, scope};

use crate::{Error, Result};

/// How many items may wait between [`read_ahead`]'s threads.
const AHEAD: usize = 8;

/// `work` for each number below `count`, in that order, on up to `threads` threads. After an error no more is begun.
pub(crate) fn map<T: Send>(count: usize, threads: usize, work: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let share = || -> Vec<_> {
        let claimed = std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&index| index < count);
        claimed.map(|index| (index, work(index).inspect_err(|_| next.store(count, Relaxed)))).collect()
    };
    let mut done: Vec<_> = scope(|scope| {
        let helpers: Vec<_> = (1..threads.min(count)).map(|_| scope.spawn(share)).collect();
        share().into_iter().chain(helpers.into_iter().flat_map(joined)).collect()
    });
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Runs `produce` on a thread of its own, and gives `consume` what it hands over. An error of either stops both.
pub(crate) fn read_ahead<T: Send>(
    produce: impl FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()> + Send,
    consume: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    scope(|scope| {
        let (sender, items) = sync_channel(AHEAD);
        let producer = scope.spawn(move || {
            produce(&mut |item| sender.send(item).map_err(|_| Error::output(ErrorKind::BrokenPipe.into())))
        });
        let consumed = items.into_iter().try_for_each(consume);
        consumed.and(joined(producer))
    })
}

fn joined<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
