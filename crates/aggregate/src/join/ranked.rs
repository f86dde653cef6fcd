//! An index of numbers that lie close together, as the ids of a table do.
//!
//! It has a bit for each number of their range, and a key's rank among the bits that are set leads to its row. That is
//! far smaller than a hash table, so it tends to stay in the cache, and no key need be hashed or compared.

#![expect(clippy::cast_possible_truncation, reason = "places are within the range, which is checked")]

use skep_simd::widely;

use super::gather::gather;
use super::index::{END, Found};
use super::key_columns::KeyColumns;
use crate::values::narrow;

/// The range may be this many times as wide as the rows are many, which takes 12 bytes a row.
const NUMBERS_A_ROW: u64 = 48;

/// One thread builds it, so beyond this many rows a hash table, which all threads build, is ready sooner.
const MOST_ROWS: usize = 1 << 23;

/// The keys among 32 neighbouring numbers, and how many keys are lower.
#[derive(Clone, Copy, Default)]
struct Cell {
    bits: u32,
    before: u32,
}

pub(super) struct RankIndex {
    least: u64,
    /// The last is empty, and stands for all numbers outside the range.
    cells: Vec<Cell>,
    /// By rank, the first row with that key.
    firsts: Vec<u32>,
    /// The next row with the same key. Empty if no key repeats.
    pub same: Vec<u32>,
}

impl RankIndex {
    /// `None` unless the key is one word, within a narrow range.
    pub fn new(keys: &KeyColumns) -> Option<Self> {
        let words = keys.sole_word().filter(|words| words.len() <= MOST_ROWS)?;
        let usable = || (0..words.len()).filter(|&row| keys.usable.as_ref().is_none_or(|usable| usable.is_valid(row)));
        let bounds =
            |(least, most): (i64, i64), word: u64| (least.min(word.cast_signed()), most.max(word.cast_signed()));
        let (least, most) = match keys.usable {
            None => widely(|| words.iter().copied().fold((i64::MAX, i64::MIN), bounds)),
            Some(_) => usable().map(|row| words[row]).fold((i64::MAX, i64::MIN), bounds),
        };
        if least > most || most.abs_diff(least) > NUMBERS_A_ROW * words.len() as u64 {
            return None;
        }
        let (span, least) = (most.abs_diff(least) as usize, least.cast_unsigned());
        let place = |row: usize| words[row].wrapping_sub(least) as usize;
        let mut cells = vec![Cell::default(); span / 32 + 2];
        usable().map(place).for_each(|place| cells[place / 32].bits |= 1 << (place % 32));
        let (firsts, same) = widely(
            #[inline(always)]
            || {
                let mut count = 0;
                for cell in &mut cells {
                    (cell.before, count) = (count, count + cell.bits.count_ones());
                }
                let (mut firsts, mut same) = (vec![END; count as usize], Vec::new());
                // Backwards, so that the rows of a key are in their order.
                for row in usable().rev() {
                    let rank = cells[place(row) / 32].rank(place(row) as u32);
                    let next = std::mem::replace(&mut firsts[rank as usize], narrow(row));
                    if next != END {
                        same.resize(words.len(), END);
                        same[row] = next;
                    }
                }
                (firsts, same)
            },
        );
        Some(Self { least, cells, firsts, same })
    }

    pub fn find(&self, keys: &KeyColumns) -> Found {
        let words = keys.sole_word().expect("both sides have keys of one type");
        let (mut rows, mut ranks, mut count) = (vec![0; words.len() + 1], vec![0; words.len() + 1], 0);
        let (cells, last) = (&self.cells[..], self.cells.len() as u64 - 1);

        let mut fetched = gather(cells, words, |word| (word.wrapping_sub(self.least) / 32).min(last) as usize);
        if let Some(usable) = &keys.usable {
            (!usable.inner()).set_indices().for_each(|row| fetched[row].bits = 0);
        }
        widely(
            #[inline(always)]
            || {
                for ((cell, &word), row) in fetched.iter().zip(words).zip(0..) {
                    let place = word.wrapping_sub(self.least) as u32;
                    (rows[count], ranks[count]) = (row, cell.rank(place));
                    count += (cell.bits >> (place % 32) & 1) as usize;
                }
            },
        );
        rows.truncate(count);
        ranks.truncate(count);
        Found { rows, partners: gather(&self.firsts, &ranks, |rank| rank as usize) }
    }
}

impl Cell {
    #[inline(always)]
    fn rank(self, place: u32) -> u32 {
        self.before + (self.bits & ((1 << (place % 32)) - 1)).count_ones()
    }
}
