//! Lets the file tools read while they write.

use std::io::ErrorKind;
use std::sync::mpsc::sync_channel;
use std::thread::scope;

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
        consumed.and(producer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
