//! Evaluates a window over one partition that is too large to hold, a piece of its sorted rows at a time.
//!
//! The neighbours that an offset reaches into are read along with a piece. A frame without an offset, which runs to
//! an end of the partition or of the row's peers, covers the pieces beyond them whole. Each of those stands in as one
//! row, its summary: the state of an aggregate, or the first or last value.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::error::Result;

use super::aggregate::{over_frames_of_states, states_of};
use super::calls::{SortedRows, Surroundings};
use super::frames::places;
use super::{Frame, FrameUnits, Runs, Window, WindowCall};
use crate::Resources;
use crate::chunk::{Chunk, Footprint};
use crate::exchange::{Part, Store};
use crate::output::Chunks;
use crate::sort::{Arrangement, sorted_chunks};
use crate::values::narrow;

/// A summary may take this many bytes, and one for every few rows. A larger one keeps the values themselves.
const SUMMARY_BYTES: usize = 1024;

struct Piece {
    /// Its place in the partition.
    rows: Range<u64>,
    /// How many runs of peers end before it.
    ranks_before: u64,
    /// The pieces that its rows have peers in. If these are several, all their rows are peers.
    tied: Range<usize>,
}

struct Pieces {
    window: Window,
    pieces: Vec<Piece>,
    store: Store,
    /// For each call, a row for each piece, if it needs them.
    summaries: Vec<Option<Chunk>>,
    /// The first and the last row of each piece, in the order keys.
    edges: Chunk,
}

/// `part` is one partition.
pub(super) fn evaluate(window: &Window, part: Part, resources: &Arc<Resources>) -> Result<Chunks> {
    let (mut pieces, mut store) = (Vec::<Piece>::new(), Store::new(resources));
    let (mut edges, mut summaries) = (Vec::<Chunk>::new(), Some(vec![Vec::new(); window.calls.len()]));
    let keys: Vec<_> = window.order_by.iter().map(|key| key.column).collect();
    let (mut ranks, mut rows) = (0, 0);
    for chunk in sorted_chunks(part, &window.order_by, resources) {
        let (chunk, index) = (chunk?, pieces.len());
        let own_keys = Chunk { rows: chunk.rows, columns: chunk.select(&keys) };
        edges.push(own_keys.take(vec![0, narrow(chunk.rows - 1)])?.trimmed()?);
        let goes_on = index > 0 && !changes(&Chunk::concat(&edges[index - 1..])?)?[2];
        let tied = if goes_on { pieces[index - 1].tied.start } else { index }..index + 1;
        pieces.push(Piece { rows: rows..rows + chunk.rows as u64, ranks_before: ranks - u64::from(goes_on), tied });
        ranks += changes(&own_keys)?.iter().filter(|&&starts| starts).count() as u64 - u64::from(goes_on);
        rows += chunk.rows as u64;
        summaries = summaries.map(|summaries| summarized(summaries, window, &chunk)).transpose()?.flatten();
        store.push(chunk)?;
    }
    for peers in pieces.chunk_by_mut(|a, b| a.tied.start == b.tied.start) {
        let tied = peers[0].tied.start..peers[0].tied.start + peers.len();
        peers.iter_mut().for_each(|piece| piece.tied = tied.clone());
    }
    let Some(summaries) = summaries else {
        let all = Chunk::concat(&(0..pieces.len()).map(|index| store.get(index)).collect::<Result<Vec<_>>>()?)?;
        let (partition, peers) = (Arrangement::as_given(all.rows).breaks, peer_breaks(window, &all)?);
        return Ok(Box::new(std::iter::once(window.evaluate(all, &partition, &peers))));
    };
    let summaries = summaries.iter().map(|rows| (!rows.is_empty()).then(|| Chunk::concat(rows)).transpose());
    let (summaries, edges) = (summaries.collect::<Result<_>>()?, Chunk::concat(&edges)?);
    let pieces = Pieces { window: window.clone(), pieces, store, summaries, edges };
    Ok(Box::new((0..pieces.pieces.len()).map(move |index| pieces.evaluate(index))))
}

/// Whether each row differs from the one before.
fn changes(keys: &Chunk) -> Result<Vec<bool>> {
    let all: Vec<_> = (0..keys.columns.len()).collect();
    Ok(Arrangement::of_clusters(keys, &all, &all)?.breaks)
}

fn peer_breaks(window: &Window, sorted: &Chunk) -> Result<Vec<bool>> {
    let columns = window.order_by.iter().map(|key| Arc::clone(&sorted.columns[key.column])).collect();
    changes(&Chunk { rows: sorted.rows, columns })
}

/// Adds the summaries of one piece. `None` if one is so large that nothing would be gained.
fn summarized(mut summaries: Vec<Vec<Chunk>>, window: &Window, piece: &Chunk) -> Result<Option<Vec<Vec<Chunk>>>> {
    for (call, summaries) in window.calls.iter().zip(&mut summaries) {
        let is_open = |frame: Frame| [frame.start, frame.end].iter().any(|&bound| frame.distance(bound).is_none());
        let columns = match call {
            _ if !call.frame().is_some_and(is_open) => continue,
            WindowCall::Aggregate(aggregate, _) => {
                states_of(&*aggregate.function, &call.arguments(piece), &vec![0; piece.rows], 1)?
            }
            _ => vec![call.over(&call.arguments(piece), std::slice::from_ref(&(0..narrow(piece.rows))))?],
        };
        let summary = Chunk { rows: 1, columns }.trimmed()?;
        if Footprint::of(&summary.columns) > SUMMARY_BYTES + piece.rows / 8 {
            return Ok(None);
        }
        summaries.push(summary);
    }
    Ok(Some(summaries))
}

impl Pieces {
    fn evaluate(&self, index: usize) -> Result<Chunk> {
        let (piece, near) = (&self.pieces[index], self.within_reach(index)?);
        let chunks = near.clone().map(|index| self.store.get(index)).collect::<Result<Vec<_>>>()?;
        let (all, first) = (Chunk::concat(&chunks)?, chunks[..index - near.start].iter().map(|one| one.rows).sum());
        let own = first..first + chunks[index - near.start].rows;

        let (last, tied) = (&self.pieces[self.pieces.len() - 1], &self.pieces[piece.tied.clone()]);
        let around = Surroundings {
            rows_before: piece.rows.start,
            rows_after: last.rows.end - piece.rows.end,
            peers_before: piece.rows.start - tied[0].rows.start,
            peers_after: tied[tied.len() - 1].rows.end - piece.rows.end,
            ranks_before: piece.ranks_before,
        };
        let (partition, peers) = (Arrangement::as_given(all.rows).breaks, peer_breaks(&self.window, &all)?);
        let (order_by, chunk) = (&self.window.order_by[..], all.slice(own.clone()));
        let (partitions, all_peers) = (Runs::new(&partition), Runs::new(&peers));
        let rows = SortedRows { chunk: &all, order_by, partitions: &partitions, peers: &all_peers, around };

        let own_peers = [&[true], &peers[own.start + 1..own.end]].concat();
        let (own_partition, own_peers) = (Runs::new(&partition[..own.len()]), Runs::new(&own_peers));
        let own_rows = SortedRows { chunk: &chunk, partitions: &own_partition, peers: &own_peers, ..rows };

        let answers =
            self.window.calls.iter().zip(&self.summaries).map(|(call, summaries)| match (call.frame(), summaries) {
                (Some(frame), Some(summaries)) => {
                    let beyond = self.beyond(frame, piece, &near).map(|pieces| summaries.slice(pieces));
                    with_summaries(call, &all, &frame.ranges(&rows)?[own.clone()], beyond)
                }
                (Some(frame), None) => call.over(&call.arguments(&all), &frame.ranges(&rows)?[own.clone()]),
                _ if matches!(call, WindowCall::Shift { .. }) => Ok(call.evaluate(&rows)?.slice(own.start, own.len())),
                _ => call.evaluate(&own_rows),
            });
        let answers = answers.collect::<Result<_>>()?;
        self.window.answered(chunk, answers)
    }

    /// The piece, and those that any offset leads to from its rows.
    fn within_reach(&self, index: usize) -> Result<Range<usize>> {
        let mut near = index..index + 1;
        for call in &self.window.calls {
            let offsets = match (call, call.frame()) {
                (_, Some(frame)) => [frame.start, frame.end].map(|bound| Some((frame.units, frame.distance(bound)?))),
                (WindowCall::Shift { offset, .. }, _) => [Some((FrameUnits::Rows, (*offset).into())), None],
                _ => [None; 2],
            };
            for (units, offset) in offsets.into_iter().flatten() {
                let reached = self.reached(index, units, offset)?;
                near = near.start.min(reached.start)..near.end.max(reached.end);
            }
        }
        Ok(near)
    }

    fn reached(&self, index: usize, units: FrameUnits, offset: i128) -> Result<Range<usize>> {
        if let (FrameUnits::Range, [key]) = (units, &self.window.order_by[..]) {
            let [edges, moved] = [0, offset].map(|offset| places(&self.edges.columns[0], key.options, offset));
            let (edges, moved) = (edges?, moved?);
            let (edges, [low, high]) = (edges.as_chunks().0, moved.as_chunks().0[index]);
            return Ok(
                edges.partition_point(|&[_, last]| last < low)..edges.partition_point(|&[first, _]| first <= high)
            );
        }
        let rows = &self.pieces[index].rows;
        let [low, high] = [rows.start, rows.end].map(|row| offset.saturating_add(row.into()));
        let start = self.pieces.partition_point(|piece| i128::from(piece.rows.end) <= low);
        Ok(start..self.pieces.partition_point(|piece| i128::from(piece.rows.start) < high))
    }

    /// The pieces before and after `near` that lie in the frame of each row of `piece`.
    fn beyond(&self, frame: Frame, piece: &Piece, near: &Range<usize>) -> [Range<usize>; 2] {
        let covered = |bound: Option<i128>| match bound {
            None => 0..self.pieces.len(),
            _ if frame.distance(bound).is_none() => piece.tied.clone(),
            _ => near.clone(),
        };
        [covered(frame.start).start.min(near.start)..near.start, near.end..covered(frame.end).end.max(near.end)]
    }
}

/// The answers for `frames` of `near`, each of which also covers the summaries before and after it.
fn with_summaries(
    call: &WindowCall,
    near: &Chunk,
    frames: &[Range<u32>],
    [before, after]: [Chunk; 2],
) -> Result<ArrayRef> {
    let (shift, extra) = (narrow(before.rows), narrow(before.rows + after.rows));
    let widened = |frame: &Range<u32>| if shift > 0 { 0 } else { frame.start }..frame.end + extra;
    let frames: Vec<_> = frames.iter().map(widened).collect();
    let between = |columns| Chunk::concat(&[before, Chunk { rows: near.rows, columns }, after]);
    let WindowCall::Aggregate(aggregate, _) = call else {
        return call.over(&between(call.arguments(near))?.columns, &frames);
    };
    let each_row: Vec<_> = (0..narrow(near.rows)).collect();
    let states = states_of(&*aggregate.function, &call.arguments(near), &each_row, near.rows)?;
    over_frames_of_states(&aggregate.function, &between(states)?.columns, &frames)
}
