//! Turns the matches between a [`Table`] and rows of the other side into output.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{ArrayRef, BooleanArray, UInt32Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::take;
use arrow::error::Result;

use super::index::END;
use super::table::Table;
use super::{Alone, JoinColumn};
use crate::chunk::{BATCH_ROWS, Chunk, column_type, ranges};
use crate::output::Chunks;
use crate::values::narrow;

/// The output for one chunk of the streaming side, in pieces of bounded size however often a key repeats.
pub(super) struct Probe {
    table: Arc<Table>,
    rows: Chunk,
    /// The rows that have partners left, each with the next of them. The next row is last.
    pending: Vec<(u32, u32)>,
    matched: Vec<bool>,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Fresh,
    Pairing,
    Done,
}

/// Which rows of one side make up some output.
#[derive(Clone, Copy)]
enum Pick<'a> {
    Absent,
    All(&'a Chunk),
    Rows(&'a Chunk, &'a UInt32Array),
}

impl Probe {
    pub fn new(table: Arc<Table>, rows: Chunk) -> Result<Self> {
        let mut pending = table.find(&rows)?;
        let mut matched = vec![false; rows.rows];
        if !table.join.pairs && table.join.condition.is_none() {
            // Equal keys settle it, so the repeats of a key need no visit for each row that has it.
            for (row, mut partner) in pending.drain(..) {
                matched[row as usize] = true;
                while table.matched.get(partner as usize).is_some_and(|mark| !mark.load(Relaxed)) {
                    table.matched[partner as usize].store(true, Relaxed);
                    partner = table.index.next_same(partner);
                }
            }
        }
        pending.reverse();
        Ok(Self { table, rows, pending, matched, state: State::Fresh })
    }

    fn alone(&self) -> Alone {
        self.table.join.sides[1 - self.table.side].alone
    }

    /// The next matching pairs: rows of this chunk, and of the table.
    fn next_pairs(&mut self) -> Result<(UInt32Array, UInt32Array)> {
        let join = Arc::clone(&self.table.join);
        let one_match_settles = !join.pairs && self.table.matched.is_empty();
        let (mut own, mut partners) = (Vec::new(), Vec::new());
        while own.len() < BATCH_ROWS.max(self.rows.rows)
            && let Some((row, partner)) = self.pending.pop()
        {
            if one_match_settles && self.matched[row as usize] {
                continue;
            }
            own.push(row);
            partners.push(partner);
            self.pending.extend(Some((row, self.table.index.next_same(partner))).filter(|&(_, next)| next != END));
        }
        let (mut own, mut partners) = (UInt32Array::from(own), UInt32Array::from(partners));
        if let Some(condition) = &join.condition {
            let picks = (Pick::Rows(&self.table.rows, &partners), Pick::Rows(&self.rows, &own));
            let passed =
                (condition.test)(columns(&self.table, &condition.columns, picks, own.len(), None)?, own.len())?;
            let kept = |rows: &UInt32Array| {
                let rows = rows.values().iter().zip(&passed).filter(|(_, passed)| *passed == Some(true));
                UInt32Array::from_iter_values(rows.map(|(row, _)| *row))
            };
            (own, partners) = (kept(&own), kept(&partners));
        }
        own.values().iter().for_each(|&row| self.matched[row as usize] = true);
        if !self.table.matched.is_empty() {
            partners.values().iter().for_each(|&row| self.table.matched[row as usize].store(true, Relaxed));
        }
        Ok((own, partners))
    }

    fn step(&mut self) -> Result<Chunk> {
        let is_first = std::mem::replace(&mut self.state, State::Pairing) == State::Fresh;
        if self.pending.is_empty() {
            self.state = State::Done;
            let candidates = if self.alone() == Alone::Never { &[] } else { self.matched.as_slice() };
            let (rows, marks) = rows_alone(self.alone(), (0..).zip(candidates.iter().copied()));
            let pick = if rows.len() == self.rows.rows { Pick::All(&self.rows) } else { Pick::Rows(&self.rows, &rows) };
            return output(&self.table, (Pick::Absent, pick), rows.len(), Some(marks));
        }
        let (own, partners) = self.next_pairs()?;
        if !self.table.join.pairs {
            return output(&self.table, (Pick::Absent, Pick::Absent), 0, None);
        }
        let each_once = is_first && self.pending.is_empty() && own.values().is_sorted_by(|a, b| a < b);
        if each_once && (own.len() == self.rows.rows || self.alone() == Alone::Unmatched) {
            // The usual lookup in a table of unique keys: this side's columns go out as they came.
            self.state = State::Done;
            let mut spread = vec![0; self.rows.rows];
            own.values().iter().zip(partners.values()).for_each(|(&row, &partner)| spread[row as usize] = partner);
            let matched = BooleanBuffer::from(self.matched.as_slice());
            let partners = UInt32Array::new(spread.into(), Some(matched.clone().into()));
            let picks = (Pick::Rows(&self.table.rows, &partners), Pick::All(&self.rows));
            return output(&self.table, picks, self.rows.rows, Some(matched.into()));
        }
        output(&self.table, (Pick::Rows(&self.table.rows, &partners), Pick::Rows(&self.rows, &own)), own.len(), None)
    }
}

impl Iterator for Probe {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        // Even a step without rows is given, so that the reader can stop a long search that finds nothing.
        (self.state != State::Done).then(|| self.step())
    }
}

/// The table's own rows that are given alone, which is known only when all of the other side has passed.
pub(super) fn table_rows_alone(table: Arc<Table>) -> Chunks {
    let chunks = ranges(table.matched.len(), BATCH_ROWS).map(move |range| {
        let marks = range.map(|row| (narrow(row), table.matched[row].load(Relaxed)));
        let (rows, marks) = rows_alone(table.join.sides[table.side].alone, marks);
        output(&table, (Pick::Rows(&table.rows, &rows), Pick::Absent), rows.len(), Some(marks))
    });
    Box::new(chunks.filter(|chunk| !chunk.as_ref().is_ok_and(|chunk| chunk.rows == 0)))
}

/// The rows that `alone` asks for, and whether each matched.
fn rows_alone(alone: Alone, marks: impl Iterator<Item = (u32, bool)>) -> (UInt32Array, BooleanArray) {
    let wanted = |&(_, matched): &(u32, bool)| match alone {
        Alone::Never => false,
        Alone::Unmatched => !matched,
        Alone::Matched => matched,
        Alone::Always => true,
    };
    let (rows, marks): (Vec<u32>, Vec<bool>) = marks.filter(wanted).unzip();
    (rows.into(), marks.into())
}

fn output(table: &Table, picks: (Pick, Pick), rows: usize, marks: Option<BooleanArray>) -> Result<Chunk> {
    let picks = if rows == 0 { (Pick::Absent, Pick::Absent) } else { picks };
    Ok(Chunk { rows, columns: columns(table, &table.join.output, picks, rows, marks)? })
}

/// `picks` are of the table, and of the other side. Without `marks`, all the rows matched.
fn columns(
    table: &Table,
    wanted: &[JoinColumn],
    picks: (Pick, Pick),
    rows: usize,
    marks: Option<BooleanArray>,
) -> Result<Vec<ArrayRef>> {
    let column = |wanted: &JoinColumn| match *wanted {
        JoinColumn::Matched => Ok(Arc::new(marks.clone().unwrap_or_else(|| vec![true; rows].into())) as ArrayRef),
        JoinColumn::Input { side, column } => match if side == table.side { picks.0 } else { picks.1 } {
            Pick::Absent => Ok(new_null_array(&column_type(&table.join.sides[side].schema, column)?, rows)),
            Pick::All(chunk) => Ok(Arc::clone(&chunk.columns[column])),
            Pick::Rows(chunk, rows) => take(&chunk.columns[column], rows, None),
        },
    };
    wanted.iter().map(column).collect()
}
