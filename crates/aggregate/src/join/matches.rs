//! Turns the matches between a [`Table`] and rows of the other side into output.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{ArrayRef, BooleanArray, UInt32Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::error::Result;
use skep_dictionary::lists::MOST_COPIED_ITEMS;

use super::gather::take_scattered;
use super::index::{END, Found};
use super::table::Table;
use super::{Alone, JoinColumn};
use crate::chunk::{BATCH_ROWS, Chunk, column_type, ranges};
use crate::output::Chunks;
use crate::values::narrow;

/// The output for one chunk of the streaming side, in pieces of bounded size however often a key repeats.
pub(super) struct Probe {
    table: Arc<Table>,
    rows: Chunk,
    /// What a match copies of each row, if there are lists or maps and a row can match twice.
    items: Option<Vec<u32>>,
    /// The rows that have partners, each with the next of them. The first `paired` have none left.
    pending: Found,
    paired: usize,
    /// Empty where nothing depends on it.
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
        let is_inner = table.join.pairs && table.join.sides[1 - table.side].alone == Alone::Never;
        let mut matched = vec![false; if is_inner { 0 } else { rows.rows }];
        if !table.join.pairs && table.join.condition.is_none() {
            // Equal keys settle it, so the repeats of a key need no visit for each row that has it.
            for (row, mut partner) in pending.rows.drain(..).zip(pending.partners.drain(..)) {
                matched[row as usize] = true;
                while table.matched.get(partner as usize).is_some_and(|mark| !mark.load(Relaxed)) {
                    table.matched[partner as usize].store(true, Relaxed);
                    partner = table.index.next_same(partner);
                }
            }
        }
        let items = table.index.has_repeats().then(|| table.join.copied_items(1 - table.side, &rows)).flatten();
        Ok(Self { table, rows, items, pending, paired: 0, matched, state: State::Fresh })
    }

    fn alone(&self) -> Alone {
        self.table.join.sides[1 - self.table.side].alone
    }

    fn has_pending(&self) -> bool {
        self.paired < self.pending.rows.len()
    }

    /// The next pairs with equal keys.
    fn next_equal(&mut self) -> Found {
        if !self.table.index.has_repeats() && self.table.most_items * self.pending.rows.len() <= MOST_COPIED_ITEMS {
            return std::mem::take(&mut self.pending);
        }
        let one_match_settles = !self.table.join.pairs && self.table.matched.is_empty();
        let items_of =
            |items: &Option<Vec<u32>>, row: u32| items.as_ref().map_or(0, |items| items[row as usize] as usize);
        let (mut pairs, mut copied) = (Found::default(), 0);
        while pairs.rows.len() < BATCH_ROWS.max(self.rows.rows) && copied < MOST_COPIED_ITEMS && self.has_pending() {
            let (row, partner) = (self.pending.rows[self.paired], &mut self.pending.partners[self.paired]);
            if one_match_settles && self.matched[row as usize] {
                self.paired += 1;
                continue;
            }
            copied += items_of(&self.items, row) + items_of(&self.table.items, *partner);
            pairs.rows.push(row);
            pairs.partners.push(*partner);
            *partner = self.table.index.next_same(*partner);
            self.paired += usize::from(*partner == END);
        }
        pairs
    }

    /// The next matching pairs: rows of this chunk, and of the table.
    fn next_pairs(&mut self) -> Result<(UInt32Array, UInt32Array)> {
        let (join, Found { rows: own, partners }) = (Arc::clone(&self.table.join), self.next_equal());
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
        if !self.matched.is_empty() {
            own.values().iter().for_each(|&row| self.matched[row as usize] = true);
        }
        if !self.table.matched.is_empty() {
            partners.values().iter().for_each(|&row| self.table.matched[row as usize].store(true, Relaxed));
        }
        Ok((own, partners))
    }

    fn step(&mut self) -> Result<Chunk> {
        let is_first = std::mem::replace(&mut self.state, State::Pairing) == State::Fresh;
        if !self.has_pending() {
            self.state = State::Done;
            let marks = if self.alone() == Alone::Never { &[] } else { self.matched.as_slice() };
            let (rows, marks) = rows_alone(self.alone(), 0, BooleanBuffer::collect_bool(marks.len(), |row| marks[row]));
            let pick = if rows.len() == self.rows.rows { Pick::All(&self.rows) } else { Pick::Rows(&self.rows, &rows) };
            return output(&self.table, (Pick::Absent, pick), rows.len(), Some(marks));
        }
        let (own, partners) = self.next_pairs()?;
        if !self.table.join.pairs {
            return output(&self.table, (Pick::Absent, Pick::Absent), 0, None);
        }
        let is_unique = || !self.table.index.has_repeats() || own.values().is_sorted_by(|a, b| a < b);
        let each_once = is_first && !self.has_pending() && is_unique();
        // The usual lookups in a table of unique keys, where this side's columns go out as they came.
        if each_once && own.len() == self.rows.rows {
            self.state = State::Done;
            return output(
                &self.table,
                (Pick::Rows(&self.table.rows, &partners), Pick::All(&self.rows)),
                own.len(),
                None,
            );
        }
        if each_once && self.alone() == Alone::Unmatched {
            self.state = State::Done;
            let mut spread = vec![0; self.rows.rows];
            own.values().iter().zip(partners.values()).for_each(|(&row, &partner)| spread[row as usize] = partner);
            let matched = BooleanBuffer::collect_bool(self.matched.len(), |row| self.matched[row]);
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
pub(super) fn table_rows_alone(table: Arc<Table>, among: Range<usize>) -> Chunks {
    let chunks = ranges(among.len(), BATCH_ROWS).map(move |range| {
        let (first, marks) = (narrow(among.start + range.start), &table.matched[among.clone()][range]);
        let marks = BooleanBuffer::collect_bool(marks.len(), |row| marks[row].load(Relaxed));
        let (rows, marks) = rows_alone(table.join.sides[table.side].alone, first, marks);
        output(&table, (Pick::Rows(&table.rows, &rows), Pick::Absent), rows.len(), Some(marks))
    });
    Box::new(chunks.filter(|chunk| !chunk.as_ref().is_ok_and(|chunk| chunk.rows == 0)))
}

/// The rows that `alone` asks for, and whether each matched. `marks` say that of all rows from `first` on.
fn rows_alone(alone: Alone, first: u32, marks: BooleanBuffer) -> (UInt32Array, BooleanArray) {
    let wanted = match alone {
        Alone::Never => BooleanBuffer::new_unset(0),
        Alone::Unmatched => !&marks,
        Alone::Matched => marks.clone(),
        Alone::Always => BooleanBuffer::new_set(marks.len()),
    };
    let mut rows = Vec::with_capacity(wanted.count_set_bits());
    rows.extend(wanted.set_indices_u32().map(|row| first + row));
    let marks = match alone {
        Alone::Always => marks,
        Alone::Matched => BooleanBuffer::new_set(rows.len()),
        Alone::Never | Alone::Unmatched => BooleanBuffer::new_unset(rows.len()),
    };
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
            Pick::Rows(chunk, rows) => take_scattered(&chunk.columns[column], rows),
        },
    };
    wanted.iter().map(column).collect()
}
