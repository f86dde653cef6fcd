//! Any aggregate function over frames, with each frame as a group of an accumulator.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::{take, take_arrays};
use arrow::datatypes::DataType;
use arrow::error::Result;

use crate::chunk::{concat_arrays, ranges, slice_all};
use crate::values::narrow;
use crate::{Accumulator, AggregateFunction};

/// How many frames one accumulator holds.
const FRAMES_AT_ONCE: usize = 2048;

/// Up to this many visits of each row, it is quickest to aggregate each frame from its rows.
const FEW_VISITS: usize = 8;

pub(super) fn over_frames(
    function: &dyn AggregateFunction,
    arguments: &[ArrayRef],
    frames: &[Range<u32>],
) -> Result<ArrayRef> {
    if let Some(answers) = function.over_frames(arguments, frames)? {
        return Ok(answers);
    }
    // Peers, or a whole partition, often share a frame.
    let mut unique: Vec<Range<u32>> = Vec::new();
    let of_row = frames.iter().map(|frame| {
        if unique.last() != Some(frame) {
            unique.push(frame.clone());
        }
        narrow(unique.len() - 1)
    });
    let of_row = UInt32Array::from_iter_values(of_row);
    let chains: Vec<_> = unique.chunk_by(|a, b| a.start == b.start).collect();
    let rows = frames.last().map_or(0, |last| last.end as usize);
    let few = FEW_VISITS * rows.max(frames.len());
    let answers = if unique.iter().map(Range::len).sum::<usize>() <= few {
        in_turn(unique.chunks(FRAMES_AT_ONCE).map(|frames| directly(function, arguments, frames)))?
    } else if chains.iter().filter_map(|chain| chain.last()).map(Range::len).sum::<usize>() <= few {
        running(function, arguments, &chains)?
    } else {
        let tree = Tree::new(
            function,
            &slice_all(arguments, 0..rows),
            rows,
            unique.iter().map(Range::len).max().unwrap_or(1),
        )?;
        in_turn(unique.chunks(FRAMES_AT_ONCE).map(|frames| tree.answer(function, frames)))?
    };
    take(&answers, &of_row, None)
}

/// The state of each of `count` groups.
pub(super) fn states_of(
    function: &dyn AggregateFunction,
    arguments: &[ArrayRef],
    groups: &[u32],
    count: usize,
) -> Result<Vec<ArrayRef>> {
    let mut accumulator = function.accumulator();
    accumulator.update(arguments, groups, count)?;
    accumulator.states(0..count)
}

/// Like [`over_frames`], where each row is a state.
pub(super) fn over_frames_of_states(
    function: &Arc<dyn AggregateFunction>,
    states: &[ArrayRef],
    frames: &[Range<u32>],
) -> Result<ArrayRef> {
    match function.over_frames_of_states(states, frames)? {
        Some(answers) => Ok(answers),
        None => over_frames(&Merging(Arc::clone(function)), states, frames),
    }
}

/// A function, or its accumulator, whose arguments are the states of another.
#[derive(Debug)]
struct Merging<T>(T);

impl AggregateFunction for Merging<Arc<dyn AggregateFunction>> {
    fn output_type(&self) -> DataType {
        self.0.output_type()
    }

    fn state_types(&self) -> Vec<DataType> {
        self.0.state_types()
    }

    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(Merging(self.0.accumulator()))
    }
}

impl Accumulator for Merging<Box<dyn Accumulator>> {
    fn update(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.merge(states, groups, group_count)
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.0.merge(states, groups, group_count)
    }

    fn states(&mut self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        self.0.states(groups)
    }

    fn values(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        self.0.values(groups)
    }

    fn memory_size(&self) -> usize {
        self.0.memory_size()
    }
}

fn in_turn(pieces: impl Iterator<Item = Result<ArrayRef>>) -> Result<ArrayRef> {
    let pieces = pieces.collect::<Result<Vec<_>>>()?;
    concat_arrays(&pieces.iter().map(|piece| piece as &dyn Array).collect::<Vec<_>>())
}

/// Adds the nth of `spans` to the nth of `count` groups.
fn add_spans(
    accumulator: &mut dyn Accumulator,
    arguments: &[ArrayRef],
    spans: impl Iterator<Item = Range<u32>>,
    count: usize,
) -> Result<()> {
    let (rows, groups): (Vec<u32>, Vec<u32>) =
        spans.zip(0..).flat_map(|(span, group)| span.map(move |row| (row, group))).unzip();
    accumulator.update(&take_arrays(arguments, &UInt32Array::from(rows), None)?, &groups, count)
}

fn directly(function: &dyn AggregateFunction, arguments: &[ArrayRef], frames: &[Range<u32>]) -> Result<ArrayRef> {
    let mut accumulator = function.accumulator();
    add_spans(&mut *accumulator, arguments, frames.iter().cloned(), frames.len())?;
    accumulator.values(0..frames.len())
}

/// For chains of frames that only grow. All chains take their next step together, the longest as the first groups.
fn running(function: &dyn AggregateFunction, arguments: &[ArrayRef], chains: &[&[Range<u32>]]) -> Result<ArrayRef> {
    let (mut placed, mut total) = (Vec::new(), 0);
    for &chain in chains {
        placed.push((total, chain));
        total += chain.len();
    }
    placed.sort_by_key(|(_, chain)| Reverse(chain.len()));
    let (mut accumulator, mut places, mut next) = (function.accumulator(), vec![0; total], 0..);
    let mut step = |step: usize| {
        let active = &placed[..placed.partition_point(|(_, chain)| chain.len() > step)];
        active.iter().zip(&mut next).for_each(|((first, _), place)| places[first + step] = place);
        let done = |chain: &[Range<u32>]| step.checked_sub(1).map_or(chain[0].start, |last| chain[last].end);
        add_spans(
            &mut *accumulator,
            arguments,
            active.iter().map(|(_, chain)| done(chain)..chain[step].end),
            placed.len(),
        )?;
        accumulator.values(0..active.len())
    };
    let answers = in_turn(ranges(placed[0].1.len(), FRAMES_AT_ONCE).map(|steps| in_turn(steps.map(&mut step))))?;
    take(&answers, &UInt32Array::from(places), None)
}

/// A segment tree: at each level, the states of aligned blocks twice as long as those below.
struct Tree {
    levels: Vec<Vec<ArrayRef>>,
}

impl Tree {
    fn new(function: &dyn AggregateFunction, arguments: &[ArrayRef], rows: usize, widest: usize) -> Result<Self> {
        let leaves = states_of(function, arguments, &(0..narrow(rows)).collect::<Vec<_>>(), rows)?;
        let (mut levels, mut blocks) = (vec![leaves], rows);
        for below in 0..widest.ilog2() as usize {
            let (mut parents, groups) = (function.accumulator(), (0..narrow(blocks)).map(|block| block / 2));
            blocks = blocks.div_ceil(2);
            parents.merge(&levels[below], &groups.collect::<Vec<_>>(), blocks)?;
            levels.push(parents.states(0..blocks)?);
        }
        Ok(Self { levels })
    }

    /// Merges each frame's blocks from left to right: up the tree along its start, and down along its end.
    fn answer(&self, function: &dyn AggregateFunction, frames: &[Range<u32>]) -> Result<ArrayRef> {
        let (mut uncovered, mut lefts, mut rights) = (frames.to_vec(), Vec::new(), Vec::new());
        for states in &self.levels {
            let (mut left, mut right) = (Vec::new(), Vec::new());
            for (span, group) in uncovered.iter_mut().zip(0..) {
                if span.start < span.end && span.start % 2 == 1 {
                    left.push((span.start, group));
                    span.start += 1;
                }
                if span.start < span.end && span.end % 2 == 1 {
                    span.end -= 1;
                    right.push((span.end, group));
                }
                *span = span.start / 2..span.end / 2;
            }
            lefts.push((states, left));
            rights.push((states, right));
        }
        let mut accumulator = function.accumulator();
        for (states, blocks) in lefts.into_iter().chain(rights.into_iter().rev()) {
            let (blocks, groups): (Vec<u32>, Vec<u32>) = blocks.into_iter().unzip();
            accumulator.merge(&take_arrays(states, &UInt32Array::from(blocks), None)?, &groups, frames.len())?;
        }
        accumulator.values(0..frames.len())
    }
}
