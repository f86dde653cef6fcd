//! A hash table of the rows of one side of a join. The threads that come to look up rows build it together.
//!
//! Each takes a share of the hashes, with the slots that go with them. So no two write to one place, and the atomics
//! need only plain loads and stores.

#![expect(clippy::cast_possible_truncation, reason = "places and tags are some of the bits of a hash")]

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use arrow::buffer::BooleanBuffer;
use arrow::error::{ArrowError, Result};
use skep_dictionary::prefetch;
use skep_simd::widely;

use super::index::{END, Found};
use super::key_columns::KeyColumns;

use crate::values::narrow;

/// Unrelated to the hashes by which rows were split, as within a part those are alike.
const HASH_LEVEL: u32 = u32::MAX - 1;

/// A share has at least this many rows, so chance never gives one twice as many keys, which would fill its slots.
const SHARE_ROWS: usize = 1 << 15;

/// For each share all the rows are hashed.
const MOST_SHARES: usize = 8;

/// So many rows have their cache misses together.
const BURST: usize = 512;

/// With about ten bits for each key, the filter lets one absent key in fifty through.
const ROWS_A_FILTER_WORD: usize = 6;

pub(super) struct HashIndex {
    keys: KeyColumns,
    rows: usize,
    /// A Bloom filter with four bits of one word for each key. It often stays in the cache where the slots do not.
    filter: Vec<AtomicU64>,
    /// Zero, or a key's first row plus one, with bits of its hash above `row_mask`. At most half are taken.
    slots: Vec<AtomicU32>,
    share_slots: usize,
    row_mask: u32,
    /// The next row with the same key. Unset if no key repeats.
    same: OnceLock<Vec<AtomicU32>>,
    /// The outcome of entering each share, and how many of the shares have been begun.
    shares: Vec<OnceLock<std::result::Result<(), String>>>,
    begun: AtomicUsize,
}

/// The memory is left untouched, for the threads that fill it.
fn zeros<N: Clone + Default, T: From<N>>(count: usize) -> Vec<T> {
    vec![N::default(); count].into_iter().map(T::from).collect()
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

impl HashIndex {
    pub fn new(keys: KeyColumns, rows: usize, threads: usize) -> Self {
        let shares = (rows / SHARE_ROWS).clamp(1, threads.min(MOST_SHARES));
        // A small table can afford to be sparse, which makes collisions rare.
        let (words, slots) = ((rows / ROWS_A_FILTER_WORD).max(rows.min(4096)), (2 * rows).max((8 * rows).min(1 << 15)));
        Self {
            keys,
            rows,
            filter: zeros::<u64, _>((words + 1).next_multiple_of(shares)),
            slots: zeros::<u32, _>((slots + 1).next_multiple_of(shares)),
            share_slots: (slots + 1).div_ceil(shares),
            row_mask: narrow((rows + 1).next_power_of_two() - 1),
            same: OnceLock::new(),
            shares: vec![OnceLock::new(); shares],
            begun: AtomicUsize::new(0),
        }
    }

    /// Enters the shares that nobody has begun, and waits for the others.
    fn complete(&self) -> Result<()> {
        let enter = |share: usize| self.shares[share].get_or_init(|| self.enter(share).map_err(|e| e.to_string()));
        let next = |begun| (begun < self.shares.len()).then_some(begun + 1);
        while let Ok(share) = self.begun.fetch_update(Relaxed, Relaxed, next) {
            enter(share);
        }
        (0..self.shares.len()).try_for_each(|share| enter(share).clone().map_err(ArrowError::ComputeError))
    }

    /// Each row goes in front of those with its key, and rows are entered backwards. So the rows of a key are in order.
    fn enter(&self, share: usize) -> Result<()> {
        let size = BURST * self.shares.len();
        let mut own = vec![(0, 0); size + 1];
        for start in (0..self.rows).step_by(size).rev() {
            let burst = start..self.rows.min(start + size);
            let mut count = 0;
            for (row, hash) in burst.clone().zip(self.keys.hashes(burst, HASH_LEVEL)?) {
                own[count] = (row, hash);
                count += usize::from(place(hash, self.shares.len()) == share);
            }
            for &(_, hash) in &own[..count] {
                prefetch(&self.slots[self.home(hash)]);
                prefetch(self.word(hash));
            }
            for &(row, hash) in own[..count].iter().rev() {
                if self.keys.usable.as_ref().is_none_or(|usable| usable.is_valid(row)) {
                    self.insert(row, hash);
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn insert(&self, row: usize, hash: u64) {
        let (slot, first) = self.search(hash, |held| self.keys.equal(held as usize, &self.keys, row));
        if let Some(first) = first {
            let same = self.same.get_or_init(|| (0..self.rows).map(|_| AtomicU32::new(END)).collect());
            same[row].store(first, Relaxed);
        }
        slot.store(self.tag(hash) | narrow(row + 1), Relaxed);
        self.word(hash).store(self.word(hash).load(Relaxed) | filter_bits(hash), Relaxed);
    }

    /// The first slot under `hash` whose row `is_match` accepts, and that row. Else the free slot that ends the search.
    #[inline(always)]
    fn search(&self, hash: u64, is_match: impl Fn(u32) -> bool) -> (&AtomicU32, Option<u32>) {
        let (mut at, tag) = (self.home(hash), self.tag(hash));
        let end = (place(hash, self.shares.len()) + 1) * self.share_slots;
        loop {
            match self.slots[at].load(Relaxed) {
                0 => return (&self.slots[at], None),
                held if held ^ tag <= self.row_mask && is_match((held ^ tag) - 1) => {
                    return (&self.slots[at], Some((held ^ tag) - 1));
                }
                _ => at = if at + 1 == end { end - self.share_slots } else { at + 1 },
            }
        }
    }

    /// Where the search starts.
    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        place(hash, self.slots.len())
    }

    #[inline(always)]
    fn tag(&self, hash: u64) -> u32 {
        hash as u32 & !self.row_mask
    }

    #[inline(always)]
    fn word(&self, hash: u64) -> &AtomicU64 {
        &self.filter[place(hash, self.filter.len())]
    }

    /// Each step is a loop of its own, so that the cache misses within it overlap.
    pub fn find(&self, keys: &KeyColumns, rows: usize) -> Result<Found> {
        self.complete()?;
        let mut found = Found::default();
        if self.rows == 0 {
            return Ok(found);
        }
        let hashes = keys.hashes(0..rows, HASH_LEVEL)?;
        let candidates = self.candidates(&hashes, keys);
        found.rows.reserve(candidates.len());
        found.partners.reserve(candidates.len());
        let (mut rows, mut guesses) = (Vec::with_capacity(BURST), Vec::with_capacity(BURST));
        for burst in candidates.chunks(BURST) {
            burst.iter().for_each(|&row| prefetch(&self.slots[self.home(hashes[row as usize])]));
            // The first row with some more bits of the hash nearly always has the key.
            for &row in burst {
                if let (_, Some(guess)) = self.search(hashes[row as usize], |_| true) {
                    rows.push(row);
                    guesses.push(guess);
                }
            }
            self.keys.warm(&guesses);
            keys.warm(&rows);
            for (row, guess) in rows.drain(..).zip(guesses.drain(..)) {
                let is_match = |held: u32| self.keys.equal(held as usize, keys, row as usize);
                let partner = if is_match(guess) { Some(guess) } else { self.search(hashes[row as usize], is_match).1 };
                if let Some(partner) = partner {
                    found.rows.push(row);
                    found.partners.push(partner);
                }
            }
        }
        Ok(found)
    }

    /// The rows that the filter lets through. Where it stops few of the first, it is not asked about the rest.
    fn candidates(&self, hashes: &[u64], keys: &KeyColumns) -> Vec<u32> {
        let (chunks, rest) = hashes.as_chunks::<64>();
        let mut passed = vec![u64::MAX; chunks.len()];
        let filter = &self.filter[..];
        widely(
            #[inline(always)]
            || {
                for (index, (passed, hashes)) in passed.iter_mut().zip(chunks).enumerate() {
                    let (next, mut words) = (chunks.get(index + 1).unwrap_or(hashes), [0; 64]);
                    for at in 0..64 {
                        prefetch(&filter[place(next[at], filter.len())]);
                        words[at] = filter[place(hashes[at], filter.len())].load(Relaxed);
                    }
                    *passed =
                        (0..64).fold(0, |bits, at| bits | u64::from(filter_bits(hashes[at]) & !words[at] == 0) << at);
                    if index == 0 && passed.count_ones() > 64 / 8 * 7 {
                        break;
                    }
                }
            },
        );
        passed.push(
            rest.iter()
                .rfold(0, |bits, &hash| bits * 2 + u64::from(filter_bits(hash) & !self.word(hash).load(Relaxed) == 0)),
        );
        let passed = BooleanBuffer::new(passed.into_iter().map(u64::to_le).collect(), 0, hashes.len());
        let passed = keys.usable.as_ref().map_or_else(|| passed.clone(), |usable| usable.inner() & &passed);
        let mut rows = Vec::with_capacity(passed.count_set_bits());
        rows.extend(passed.set_indices_u32());
        rows
    }

    pub fn has_repeats(&self) -> bool {
        self.same.get().is_some()
    }

    /// The next row with the key of `row`.
    pub fn next_same(&self, row: u32) -> u32 {
        self.same.get().map_or(END, |same| same[row as usize].load(Relaxed))
    }
}
