//! Deals a scan's files to tasks, as if they were laid end to end and cut into equal lengths.

use std::ops::Range;

use crate::Result;
use crate::scan::Piece;

/// A smaller file is never divided.
const DIVISIBLE_BYTES: u64 = 256 << 10;

/// For each of `tasks`, its pieces in order. `files` has the bytes to read of each file, and one that cannot be
/// divided goes to the task in whose length its middle lies.
pub(super) fn deal(
    files: &[Range<u64>],
    tasks: usize,
    is_divisible: impl Fn(usize) -> Result<bool>,
) -> Result<Vec<Vec<Piece>>> {
    let length = files.iter().map(|bytes| bytes.end - bytes.start).sum::<u64>().div_ceil(tasks as u64).max(1);
    let task_at = |offset: u64| usize::try_from(offset / length).unwrap_or(usize::MAX).min(tasks - 1);
    let (mut hands, mut start) = (vec![Vec::new(); tasks], 0);
    for (file, bytes) in files.iter().enumerate() {
        let end = start + (bytes.end - bytes.start);
        let (first, last) = (task_at(start), task_at(end.saturating_sub(1)));
        if first < last && end - start >= DIVISIBLE_BYTES.max(length / 4) && is_divisible(file)? {
            let in_file = |task: u64| bytes.start + (task * length).clamp(start, end) - start;
            for (task, hand) in (first as u64..).zip(&mut hands[first..=last]) {
                hand.push(Piece { file, part: Some(in_file(task)..in_file(task + 1)) });
            }
        } else {
            hands[task_at(start.midpoint(end))].push(Piece { file, part: None });
        }
        start = end;
    }
    Ok(hands)
}
