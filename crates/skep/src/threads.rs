//! Lets the file tools read while they write.

use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::sync_channel;
use std::thread::scope;

use parking_lot::{Condvar, Mutex};
use skep_types::on_threads;

use crate::{Error, Result};

/// How many items may wait between [`read_ahead`]'s threads.
const AHEAD: usize = 8;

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
        consumed.and(producer.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

/// Has each of `threads` take the next of `items` and `work` it into a value of its own, which is then given to `consume`
/// in the order of the items. An error stops all.
pub(crate) fn in_order<T, U: Default>(
    threads: usize,
    items: impl Iterator<Item = Result<T>> + Send,
    work: impl Fn(T, &mut U) -> Result<()> + Sync,
    consume: impl FnMut(&mut U) -> Result<()> + Send,
) -> Result<()> {
    let items = Mutex::new(items.enumerate());
    let (turn, passed) = (Mutex::new((Some(0), consume)), Condvar::new());
    let serve = || {
        let mut made = U::default();
        for (number, item) in std::iter::from_fn(|| items.lock().next()) {
            let worked = item.and_then(|item| work(item, &mut made));
            let mut turn = turn.lock();
            passed.wait_while(&mut turn, |(next, _)| next.is_some_and(|next| next != number));
            let (next @ Some(_), consume) = &mut *turn else { break };
            *next = None;
            worked.and_then(|()| consume(&mut made))?;
            *next = Some(number + 1);
            passed.notify_all();
        }
        Ok(())
    };
    let serve_or_stop = |_| {
        let outcome = catch_unwind(AssertUnwindSafe(serve));
        if !matches!(outcome, Ok(Ok(()))) {
            turn.lock().0 = None;
            passed.notify_all();
        }
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    };
    on_threads(threads, threads, serve_or_stop).map(drop)
}
