//! A join whose first side does not fit in memory: both sides are split by hash, and joined part by part.

use std::sync::Arc;

use arrow::error::Result;

use super::matches::{Probe, table_rows_alone};
use super::table::Table;
use super::{Join, JoinSide};
use crate::Resources;
use crate::chunk::Chunk;
use crate::exchange::{Part, Scatter, gather_each};
use crate::keys::hash_rows;
use crate::output::{Chunks, Queue, no_rows};

/// A part that is still too large is cut in sixteen.
const FURTHER_BUCKET_BITS: u32 = 4;

/// What is too large after so many splits is one key on both sides.
const DEEPEST_LEVEL: u32 = 4;

/// Adds rows that have been split `level` times before.
pub(super) fn scatter(side: &JoinSide, chunk: Chunk, level: u32, scatter: &mut Scatter) -> Result<()> {
    if chunk.rows == 0 {
        return Ok(());
    }
    let hashes = hash_rows(&chunk.select(&side.keys), chunk.rows, level)?;
    scatter.push(chunk, &hashes)
}

/// Queues a task for each pair of parts of the two sides, which have been split `level` times.
pub(super) fn queue_pairs(
    join: &Arc<Join>,
    resources: &Arc<Resources>,
    scatters: [Vec<Scatter>; 2],
    level: u32,
    queue: &Queue,
) {
    let [first, second] = scatters.map(gather_each);
    let second = second.into_iter().chain(std::iter::repeat_with(Part::default));
    for (first, second) in first.into_iter().zip(second).filter(|(first, second)| first.rows + second.rows > 0) {
        let (join, resources) = (Arc::clone(join), Arc::clone(resources));
        queue.add(move |queue| join_pair(&join, &resources, [first, second], level, queue));
    }
}

/// Taking the smaller part as the table also copes with a key that has most rows of one side.
fn join_pair(
    join: &Arc<Join>,
    resources: &Arc<Resources>,
    parts: [Part; 2],
    level: u32,
    queue: &Queue,
) -> Result<Chunks> {
    let sizes = [0, 1]
        .map(|side| parts[side].bytes + Table::extra_bytes(parts[side].rows, join.sides[side].schema.fields().len()));
    let side = usize::from(sizes[1] < sizes[0]);
    if sizes[side] > 2 * resources.share() && level < DEEPEST_LEVEL {
        let mut scatters = [0, 1].map(|_| Scatter::new(resources, FURTHER_BUCKET_BITS));
        for ((side, part), into) in join.sides.iter().zip(parts).zip(&mut scatters) {
            part.into_chunks().try_for_each(|chunk| scatter(side, chunk?, level, into))?;
        }
        queue_pairs(join, resources, scatters.map(|scatter| vec![scatter]), level + 1, queue);
        return no_rows();
    }
    let [first, second] = parts;
    let (held, streamed) = if side == 0 { (first, second) } else { (second, first) };
    let table = Arc::new(Table::new(join, side, held.into_chunks().collect::<Result<_>>()?, 1)?);
    let probed = Arc::clone(&table);
    let matched = streamed.into_chunks().flat_map(move |chunk| -> Chunks {
        match chunk.and_then(|chunk| Probe::new(Arc::clone(&probed), chunk)) {
            Ok(probe) => Box::new(probe),
            Err(error) => Box::new(std::iter::once(Err(error))),
        }
    });
    let all = 0..table.matched.len();
    Ok(Box::new(matched.chain(table_rows_alone(table, all))))
}
