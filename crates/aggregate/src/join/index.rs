//! Finds the rows of one side of a join by key. The threads that come to look up rows build it together.

#![expect(clippy::cast_possible_truncation, reason = "places and tags are some of the bits of a hash")]

use std::hint::{black_box, select_unpredictable};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use arrow::buffer::BooleanBuffer;
use arrow::error::{ArrowError, Result};

use super::key_columns::KeyColumns;
use crate::chunk::ranges;
use crate::values::narrow;

/// Ends a chain of rows.
pub(super) const END: u32 = u32::MAX;

/// Unrelated to the hashes by which rows were split, as within a part those are alike.
const HASH_LEVEL: u32 = u32::MAX - 1;

/// The rows that a thread enters at a time.
const SHARE_ROWS: usize = 1 << 16;

/// So many rows have their cache misses together.
const BURST: usize = 512;

/// With about ten bits for each key, the filter lets one absent key in fifty through.
const ROWS_A_FILTER_WORD: usize = 6;

pub(super) struct Index {
    keys: KeyColumns,
    rows: usize,
    /// A Bloom filter with four bits of one word for each key. It often stays in the cache where the slots do not.
    filter: Vec<AtomicU64>,
    /// Zero, or a key's first row plus one, with bits of its hash above `row_mask`. At most half are taken.
    slots: Vec<AtomicU32>,
    row_mask: u32,
    /// The next row with the same key. Unset if no key repeats.
    same: OnceLock<Vec<AtomicU32>>,
    /// The outcome of entering each share of the rows, and how many of the shares have been begun.
    shares: Vec<OnceLock<std::result::Result<(), String>>>,
    begun: AtomicUsize,
}

fn zeros<T: Default>(count: usize) -> Vec<T> {
    std::iter::repeat_with(T::default).take(count).collect()
}

/// One of `count` places, chosen by the high bits of `hash`.
#[inline(always)]
fn place(hash: u64, count: usize) -> usize {
    (((hash >> 32) * count as u64) >> 32) as usize
}

#[inline(always)]
fn filter_bits(hash: u64) -> u64 {
    1 << (hash & 63) | 1 << (hash >> 6 & 63) | 1 << (hash >> 12 & 63) | 1 << (hash >> 18 & 63)
}

impl Index {
    /// Two slots, a repeat, and a part of the filter.
    pub const BYTES_A_ROW: usize = 14;
    pub const MAX_ROWS: usize = (1 << 31) - 1;

    pub fn new(keys: KeyColumns, rows: usize) -> Self {
        Self {
            keys,
            rows,
            // A small table can afford to be sparse, which makes collisions rare.
            filter: zeros((rows / ROWS_A_FILTER_WORD).max(rows.min(4096)) + 1),
            slots: zeros((2 * rows).max((8 * rows).min(1 << 15)) + 2),
            row_mask: narrow((rows + 1).next_power_of_two() - 1),
            same: OnceLock::new(),
            shares: zeros(rows.div_ceil(SHARE_ROWS)),
            begun: AtomicUsize::new(0),
        }
    }

    /// Enters the shares that nobody has begun, and waits for the others.
    ///
    /// Each row goes in front of those with its key, and rows are entered backwards. So the rows of a key are in their
    /// order, unless several threads entered them.
    fn complete(&self) -> Result<()> {
        let enter = |share: usize| {
            let end = self.rows - share * SHARE_ROWS;
            self.shares[share]
                .get_or_init(|| self.enter(end.saturating_sub(SHARE_ROWS)..end).map_err(|e| e.to_string()))
        };
        let next = |begun| (begun < self.shares.len()).then_some(begun + 1);
        while let Ok(share) = self.begun.fetch_update(Relaxed, Relaxed, next) {
            enter(share);
        }
        (0..self.shares.len()).try_for_each(|share| enter(share).clone().map_err(ArrowError::ComputeError))
    }

    fn enter(&self, rows: Range<usize>) -> Result<()> {
        for start in rows.clone().step_by(BURST).rev() {
            let burst = start..rows.end.min(start + BURST);
            let hashes = self.keys.hashes(burst.clone(), HASH_LEVEL)?;
            let loaded = |&hash| u64::from(self.slots[self.home(hash)].load(Relaxed)) | self.word(hash).load(Relaxed);
            black_box(hashes.iter().map(loaded).fold(0, |all, one| all | one));
            for (row, hash) in burst.zip(hashes).rev() {
                if self.keys.usable.as_ref().is_none_or(|usable| usable.is_valid(row)) {
                    self.insert(row, hash);
                }
            }
        }
        Ok(())
    }

    fn insert(&self, row: usize, hash: u64) {
        let own = self.tag(hash) | narrow(row + 1);
        loop {
            let (slot, held) = self.search(hash, &self.keys, row);
            if held != 0 {
                let same = self.same.get_or_init(|| (0..self.rows).map(|_| AtomicU32::new(END)).collect());
                same[row].store((held & self.row_mask) - 1, Relaxed);
            }
            if slot.compare_exchange(held, own, Relaxed, Relaxed).is_ok() {
                if held == 0 {
                    self.word(hash).fetch_or(filter_bits(hash), Relaxed);
                }
                return;
            }
        }
    }

    /// The slot with the key of a row, or else the free slot where the search ended, and what it holds.
    #[inline(always)]
    fn search(&self, hash: u64, keys: &KeyColumns, row: usize) -> (&AtomicU32, u32) {
        let (mut at, tag) = (self.home(hash), self.tag(hash));
        loop {
            let held = self.slots[at].load(Relaxed);
            if held == 0 || (held ^ tag <= self.row_mask && self.keys.equal((held ^ tag) as usize - 1, keys, row)) {
                return (&self.slots[at], held);
            }
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
    }

    /// Where the search starts, which is never at the last slot.
    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        place(hash, self.slots.len() - 1)
    }

    #[inline(always)]
    fn tag(&self, hash: u64) -> u32 {
        hash as u32 & !self.row_mask
    }

    #[inline(always)]
    fn word(&self, hash: u64) -> &AtomicU64 {
        &self.filter[place(hash, self.filter.len())]
    }

    /// Each of `rows` rows whose key is here, with the first row that has it.
    ///
    /// Each step is a loop of its own, so that the cache misses within it overlap.
    pub fn find(&self, keys: &KeyColumns, rows: usize) -> Result<Vec<(u32, u32)>> {
        self.complete()?;
        let mut found = Vec::new();
        if self.rows == 0 {
            return Ok(found);
        }
        let hashes = keys.hashes(0..rows, HASH_LEVEL)?;
        let candidates = self.candidates(&hashes, keys);
        found.reserve(candidates.len());
        for burst in ranges(candidates.len(), BURST) {
            let guesses: Vec<_> =
                candidates[burst.clone()].iter().map(|&row| self.guess(hashes[row as usize])).collect();
            self.keys.warm(&guesses);
            for (&row, guess) in candidates[burst].iter().zip(guesses) {
                if guess != 0 && self.keys.equal(guess as usize, keys, row as usize) {
                    found.push((row, guess));
                } else if let (_, held @ 1..) = self.search(hashes[row as usize], keys, row as usize) {
                    found.push((row, (held & self.row_mask) - 1));
                }
            }
        }
        Ok(found)
    }

    /// The rows that the filter lets through. Where it stops few of the first, it is not asked about the rest.
    fn candidates(&self, hashes: &[u64], keys: &KeyColumns) -> Vec<u32> {
        const SAMPLE: usize = 64;
        let filter = &self.filter[..];
        let passes = |hash: u64| filter_bits(hash) & !filter[place(hash, filter.len())].load(Relaxed) == 0;
        let passed = match hashes.first_chunk::<SAMPLE>() {
            Some(sample) if sample.iter().filter(|&&hash| passes(hash)).count() > SAMPLE / 8 * 7 => {
                BooleanBuffer::new_set(hashes.len())
            }
            _ => {
                let word = |hashes: &[u64]| hashes.iter().rfold(0, |word, &hash| word * 2 + u64::from(passes(hash)));
                BooleanBuffer::new(hashes.chunks(64).map(|hashes| word(hashes).to_le()).collect(), 0, hashes.len())
            }
        };
        let passed = keys.usable.as_ref().map_or_else(|| passed.clone(), |usable| usable.inner() & &passed);
        passed.set_indices_u32().collect()
    }

    /// The row that the first two slots hold for `hash`, or else zero.
    #[inline(always)]
    fn guess(&self, hash: u64) -> u32 {
        let (home, tag) = (self.home(hash), self.tag(hash));
        let entry = (self.slots[home].load(Relaxed) ^ tag).min(self.slots[home + 1].load(Relaxed) ^ tag);
        select_unpredictable(entry <= self.row_mask, entry.saturating_sub(1), 0)
    }

    /// The next row with the key of `row`.
    pub fn next_same(&self, row: u32) -> u32 {
        self.same.get().map_or(END, |same| same[row as usize].load(Relaxed))
    }
}
