//! Evaluates a window over one large partition, a piece of its sorted rows at a time and on all threads.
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
use super::frames::{Frames, places};
use super::{Frame, FrameUnits, Runs, Window, WindowCall};
use crate::Resources;
use crate::chunk::{Chunk, Footprint};
use crate::exchange::{Part, Store, Stored};
use crate::output::{Queue, no_rows};
use crate::sort::{Arrangement, Dividers, KeyRange, one_run, sorted_chunks};
use crate::values::narrow;

/// A summary may take this many bytes, and one for every few rows. A larger one keeps the values themselves.
const SUMMARY_BYTES: usize = 1024;

/// An offset up to this many rows adds little to the work on a piece.
const NEAR_ROWS: u128 = 4096;

/// Some of the sorted rows, before their neighbours are known.
struct Draft {
    stored: Stored,
    rows: usize,
    /// How many runs of peers it has.
    ranks: u64,
    /// The first and the last row, in the order keys.
    edges: Chunk,
    /// One for each call that needs it. `None` if one is so large that nothing would be gained.
    summaries: Option<Vec<Option<Chunk>>>,
}

struct Piece {
    stored: Stored,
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
    /// For each call, a row for each piece, if it needs them.
    summaries: Vec<Option<Chunk>>,
    /// Those of all drafts.
    edges: Chunk,
}

impl Window {
    fn offsets(&self) -> impl Iterator<Item = (FrameUnits, i128)> {
        let of_call = |call: &WindowCall| match (call, call.frame()) {
            (_, Some(frame)) => [frame.start, frame.end].map(|bound| Some((frame.units, frame.distance(bound)?))),
            (WindowCall::Shift { offset, .. }, _) => [Some((FrameUnits::Rows, (*offset).into())), None],
            _ => [None; 2],
        };
        self.calls.iter().flat_map(of_call).flatten()
    }

    /// The longest offset, if all are of few rows. Then pieces are quicker than the whole partition.
    pub(super) fn short_reach(&self) -> Option<usize> {
        let rows = |(units, offset): (_, i128)| {
            Some(offset.unsigned_abs()).filter(|&rows| units == FrameUnits::Rows && rows <= NEAR_ROWS)
        };
        self.offsets().try_fold(0, |most, offset| Some(rows(offset)?.max(most)))?.try_into().ok()
    }
}

/// Queues the work on `parts`, which make up one partition. Rows that tie keep their order within a part.
pub(super) fn evaluate(window: &Window, parts: Vec<Part>, resources: &Arc<Resources>, queue: &Queue) -> Result<()> {
    if window.order_by.is_empty() {
        let ranges = parts.into_iter().map(|part| KeyRange { part, is_tied: true });
        queue_ranges(window, ranges.collect(), resources, queue);
        return Ok(());
    }
    let dividers = Arc::new(Dividers::of(&parts, &window.order_by, resources)?);
    let (window, resources) = (window.clone(), Arc::clone(resources));
    let parts = parts.into_iter().map(|part| (part, Arc::clone(&dividers))).collect();
    let scatter = |(part, dividers): (Part, Arc<Dividers>)| dividers.scatter(part);
    queue.map_then(parts, scatter, move |scatters, queue| {
        queue_ranges(&window, dividers.gather(scatters), &resources, queue);
        no_rows()
    });
    Ok(())
}

fn queue_ranges(window: &Window, ranges: Vec<KeyRange>, resources: &Arc<Resources>, queue: &Queue) {
    let shared = Arc::new((window.clone(), Store::new(resources), Arc::clone(resources)));
    let sort = |(nth, range, shared): (usize, _, Arc<(Window, Store, _)>)| {
        let (window, store, resources) = &*shared;
        let drafts = sorted_chunks(range, &window.order_by, resources).map(|chunk| Draft::new(chunk?, window, store));
        Ok((nth, drafts.collect::<Result<Vec<_>>>()?))
    };
    let ranges = ranges.into_iter().enumerate().map(|(nth, range)| (nth, range, Arc::clone(&shared))).collect();
    queue.map_then(ranges, sort, move |mut sorted, queue| {
        sorted.sort_by_key(|&(nth, _)| nth);
        let (window, drafts) = (&shared.0, Vec::from_iter(sorted.into_iter().flat_map(|(_, drafts)| drafts)));
        if drafts.iter().any(|draft| draft.summaries.is_none()) {
            let all = Chunk::concat(&drafts.into_iter().map(|draft| draft.stored.read()).collect::<Result<Vec<_>>>()?)?;
            let (partition, peers) = (one_run(all.rows), peer_breaks(window, &all)?);
            return Ok(Box::new(std::iter::once(window.evaluate(all, &partition, &peers))));
        }
        let pieces = Arc::new(Pieces::new(window, drafts)?);
        // The queue starts from the end.
        for (index, pieces) in (0..pieces.pieces.len()).rev().zip(std::iter::repeat(pieces)) {
            queue.add(move |_| Ok(Box::new(std::iter::once(pieces.evaluate(index)))));
        }
        no_rows()
    });
}

impl Draft {
    fn new(sorted: Chunk, window: &Window, store: &Store) -> Result<Self> {
        let (rows, keys) = (sorted.rows, order_keys(window, &sorted));
        let summaries = window.calls.iter().map(|call| summary(call, &sorted)).collect::<Result<Vec<_>>>()?;
        let is_small = |summary: &Chunk| Footprint::of(&summary.columns) <= SUMMARY_BYTES + rows / 8;
        Ok(Self {
            rows,
            ranks: peer_breaks(window, &sorted)?.iter().filter(|&&starts| starts).count() as u64,
            edges: keys.take(vec![0, narrow(rows - 1)])?.trimmed()?,
            summaries: summaries.iter().flatten().all(is_small).then_some(summaries),
            stored: store.keep(sorted)?,
        })
    }
}

/// Whether each row differs from the one before.
fn changes(keys: &Chunk) -> Result<Vec<bool>> {
    let all: Vec<_> = (0..keys.columns.len()).collect();
    Ok(Arrangement::of_clusters(keys, &all, &all)?.breaks)
}

fn order_keys(window: &Window, chunk: &Chunk) -> Chunk {
    Chunk { rows: chunk.rows, columns: chunk.select(&Vec::from_iter(window.order_by.iter().map(|key| key.column))) }
}

/// Where no call heeds peers, they are not looked for, and each row stands alone.
fn peer_breaks(window: &Window, sorted: &Chunk) -> Result<Vec<bool>> {
    let are_heeded = window.calls.iter().any(WindowCall::heeds_peers);
    if are_heeded { changes(&order_keys(window, sorted)) } else { Ok(vec![true; sorted.rows]) }
}

/// `None` for a call that needs none.
fn summary(call: &WindowCall, piece: &Chunk) -> Result<Option<Chunk>> {
    let is_open = |frame: Frame| [frame.start, frame.end].iter().any(|&bound| frame.distance(bound).is_none());
    let columns = match call {
        _ if !call.frame().is_some_and(is_open) => return Ok(None),
        WindowCall::Aggregate(aggregate, _) => {
            states_of(&*aggregate.function, &call.arguments(piece), &vec![0; piece.rows], 1)?
        }
        _ => vec![call.over(&call.arguments(piece), std::slice::from_ref(&(0..narrow(piece.rows))))?],
    };
    Chunk { rows: 1, columns }.trimmed().map(Some)
}

impl Pieces {
    fn new(window: &Window, drafts: Vec<Draft>) -> Result<Self> {
        let edges = Chunk::concat(&Vec::from_iter(drafts.iter().map(|draft| draft.edges.clone())))?;
        let summaries = (0..window.calls.len()).map(|call| {
            let rows: Option<Vec<_>> = drafts.iter().map(|draft| draft.summaries.as_ref()?[call].clone()).collect();
            rows.map(|rows| Chunk::concat(&rows)).transpose()
        });
        let summaries = summaries.collect::<Result<_>>()?;

        let (mut pieces, mut ranks, mut start, starts_anew) = (Vec::new(), 0, 0, changes(&edges)?);
        for (Draft { stored, rows, ranks: own_ranks, .. }, &[is_new, _]) in
            drafts.into_iter().zip(starts_anew.as_chunks().0)
        {
            let (ranks_before, rows) = (ranks - u64::from(!is_new), start..start + rows as u64);
            (ranks, start) = (ranks_before + own_ranks, rows.end);
            pieces.push(Piece { stored, rows, ranks_before, tied: 0..0 });
        }
        let mut first = 0;
        for end in (1..=pieces.len()).filter(|&next| starts_anew.get(2 * next) != Some(&false)) {
            pieces[first..end].iter_mut().for_each(|piece| piece.tied = first..end);
            first = end;
        }
        Ok(Self { window: window.clone(), pieces, summaries, edges })
    }

    fn evaluate(&self, index: usize) -> Result<Chunk> {
        let (piece, near) = (&self.pieces[index], self.within_reach(index)?);
        let (all, own) = self.read(index, near.clone())?;

        let (last, tied) = (&self.pieces[self.pieces.len() - 1], &self.pieces[piece.tied.clone()]);
        let around = Surroundings {
            rows_before: piece.rows.start,
            rows_after: last.rows.end - piece.rows.end,
            peers_before: piece.rows.start - tied[0].rows.start,
            peers_after: tied[tied.len() - 1].rows.end - piece.rows.end,
            ranks_before: piece.ranks_before,
        };
        let (partition, peers) = (one_run(all.rows), peer_breaks(&self.window, &all)?);
        let (order_by, chunk) = (&self.window.order_by[..], all.slice(own.clone()));
        let (partitions, all_peers) = (Runs::new(&partition), Runs::new(&peers));
        let rows = SortedRows { chunk: &all, order_by, partitions: &partitions, peers: &all_peers, around };

        let own_peers = [&[true], &peers[own.start + 1..own.end]].concat();
        let (own_partition, own_peers) = (Runs::new(&partition[..own.len()]), Runs::new(&own_peers));
        let own_rows = SortedRows { chunk: &chunk, partitions: &own_partition, peers: &own_peers, ..rows };

        let mut frames = Frames::of(&rows);
        let answers =
            self.window.calls.iter().zip(&self.summaries).map(|(call, summaries)| match (call.frame(), summaries) {
                (Some(frame), Some(summaries)) => {
                    let beyond = self.beyond(frame, piece, &near).map(|pieces| summaries.slice(pieces));
                    with_summaries(call, &all, &frames.ranges(frame)?[own.clone()], beyond)
                }
                (Some(frame), None) => call.over(&call.arguments(&all), &frames.ranges(frame)?[own.clone()]),
                _ if matches!(call, WindowCall::Shift { .. }) => Ok(call.evaluate(&rows)?.slice(own.start, own.len())),
                _ => call.evaluate(&own_rows),
            });
        let answers = answers.collect::<Result<_>>()?;
        self.window.answered(chunk, answers)
    }

    /// The rows of the pieces `near`, and where among them those of piece `index` are.
    fn read(&self, index: usize, near: Range<usize>) -> Result<(Chunk, Range<usize>)> {
        // Without summaries, no frame needs more of a neighbour than an offset reaches.
        let reach = self.window.short_reach().filter(|_| self.summaries.iter().all(Option::is_none));
        let (mut chunks, mut own) = (Vec::new(), 0..0);
        for other in near {
            let chunk = self.pieces[other].stored.read()?;
            let reach = reach.filter(|_| other != index).map_or(chunk.rows, |reach| reach.min(chunk.rows));
            chunks.push(chunk.slice(if other < index { chunk.rows - reach..chunk.rows } else { 0..reach }));
            if other <= index {
                own = own.end..own.end + reach;
            }
        }
        Ok((Chunk::concat(&chunks)?, own))
    }

    /// The piece, and those that any offset leads to from its rows.
    fn within_reach(&self, index: usize) -> Result<Range<usize>> {
        self.window.offsets().try_fold(index..index + 1, |near, (units, offset)| {
            let reached = self.reached(index, units, offset)?;
            Ok(near.start.min(reached.start)..near.end.max(reached.end))
        })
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
