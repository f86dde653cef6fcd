//! The hash table from packed keys to dense group numbers.

use std::hint::select_unpredictable;

use skep_dictionary::prefetch;

use super::hash::WordHasher;
use crate::values::narrow;

/// How many keys are hashed before any of them is looked up.
const BURST: usize = 256;

/// A table of more slots than this misses the nearest caches.
const CACHED_SLOTS: usize = 1 << 16;

/// Calls a method with its first argument as a constant, for the usual widths, so that its loops are unrolled.
macro_rules! with_width {
    ($table:ident.$method:ident($($argument:expr),*)) => {
        match $table.width {
            1 => $table.$method(1, $($argument),*),
            2 => $table.$method(2, $($argument),*),
            3 => $table.$method(3, $($argument),*),
            4 => $table.$method(4, $($argument),*),
            5 => $table.$method(5, $($argument),*),
            6 => $table.$method(6, $($argument),*),
            width => $table.$method(width, $($argument),*),
        }
    };
}

pub(crate) struct KeyTable {
    /// Words per key.
    width: usize,
    hasher: WordHasher,
    /// The key of each group.
    keys: Vec<u64>,
    /// A group plus one, or zero. At most a quarter are taken, as each collision is a mispredicted branch.
    slots: Vec<u32>,

    /// Whether most keys of the last burst were known.
    mostly_hits: bool,
}

impl KeyTable {
    pub fn new(width: usize) -> Self {
        Self { width, hasher: WordHasher::for_tables(), keys: Vec::new(), slots: Vec::new(), mostly_hits: false }
    }

    pub fn len(&self) -> usize {
        self.keys.len() / self.width
    }

    pub fn keys(&self) -> &[u64] {
        &self.keys
    }

    pub fn into_keys(self) -> Vec<u64> {
        self.keys
    }

    pub fn memory_size(&self) -> usize {
        self.keys.capacity() * size_of::<u64>() + self.slots.capacity() * size_of::<u32>()
    }

    /// Makes room to [`append`](Self::append) `groups` in all.
    pub fn reserve_keys(&mut self, groups: usize) {
        self.keys.reserve((groups * self.width).saturating_sub(self.keys.len()));
    }

    /// Makes room for `groups` in all.
    pub fn reserve(&mut self, groups: usize) {
        self.reserve_keys(groups);
        if groups * 4 > self.slots.len() {
            self.slots = vec![0; (groups * 4).next_power_of_two()];
            with_width!(self.place_all());
        }
    }

    /// Appends the group of each key, making new groups as needed.
    pub fn intern(&mut self, keys: &[u64], groups: &mut Vec<u32>) {
        let start = groups.len();
        groups.resize(start + keys.len() / self.width, 0);
        for (keys, groups) in keys.chunks(BURST * self.width).zip(groups[start..].chunks_mut(BURST)) {
            self.reserve(self.len() + groups.len());
            with_width!(self.intern_burst(keys, groups));
        }
    }

    /// Makes each key a new group without looking. Such a table takes no more calls of [`Self::intern`].
    pub fn append(&mut self, keys: &[u64], groups: &mut Vec<u32>) {
        let first = narrow(self.len());
        self.keys.extend_from_slice(keys);
        groups.extend(first..narrow(self.len()));
    }

    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "the shift leaves an index of the slots")]
    fn home(&self, key: &[u64]) -> usize {
        (self.hasher.hash(key) >> (64 - self.slots.len().trailing_zeros())) as usize
    }

    #[inline(always)]
    fn place_all(&mut self, width: usize) {
        let mask = self.slots.len() - 1;
        for (key, slot) in self.keys.chunks_exact(width).zip(1..) {
            let mut at = self.home(key);
            while self.slots[at] != 0 {
                at = (at + 1) & mask;
            }
            self.slots[at] = slot;
        }
    }

    #[inline(always)]
    fn intern_burst(&mut self, width: usize, keys: &[u64], groups: &mut [u32]) {
        let mut homes = [0; BURST];
        homes.iter_mut().zip(keys.chunks_exact(width)).for_each(|(home, key)| *home = self.home(key));
        if self.slots.len() > CACHED_SLOTS {
            homes[..groups.len()].iter().for_each(|&home| prefetch(&self.slots[home]));
        }
        let before = self.len();
        if self.mostly_hits {
            let mut missed = [0; BURST];
            let misses = self.guess(width, keys, &homes, groups, &mut missed);
            self.insert(width, keys, &homes, groups, missed[..misses].iter().map(|&row| usize::from(row)));
        } else {
            self.insert(width, keys, &homes, groups, 0..groups.len());
        }
        self.mostly_hits = (self.len() - before) * 2 < groups.len();
    }

    /// Takes the group in each key's first slot, and lists the rows for which that is wrong. Returns their number.
    /// No row waits for another here, so the processor works on many at once.
    #[inline(always)]
    fn guess(
        &self,
        width: usize,
        keys: &[u64],
        homes: &[usize],
        groups: &mut [u32],
        missed: &mut [u8; BURST],
    ) -> usize {
        groups.iter_mut().zip(homes).for_each(|(group, &home)| *group = self.slots[home].saturating_sub(1));
        if self.slots.len() > CACHED_SLOTS {
            groups.iter().for_each(|&group| prefetch(&self.keys[group as usize * width]));
        }
        let mut misses = 0;
        for ((key, &group), row) in keys.chunks_exact(width).zip(&*groups).zip(0..=u8::MAX) {
            missed[misses % BURST] = row;
            misses += usize::from(!is_same(&self.keys[group as usize * width..][..width], key));
        }
        misses
    }

    /// Whether a key is new cannot be predicted, so that takes no branch: each key is written where the next group
    /// would go, and a free slot is read as if it named that group.
    #[inline(always)]
    fn insert(
        &mut self,
        width: usize,
        keys: &[u64],
        homes: &[usize],
        groups: &mut [u32],
        rows: impl ExactSizeIterator<Item = usize>,
    ) {
        let mut count = self.len();
        self.keys.resize((count + rows.len()) * width, 0);
        let (known, slots) = (&mut self.keys[..], &mut self.slots[..]);
        let mask = slots.len() - 1;
        for row in rows {
            let (key, mut at) = (&keys[row * width..][..width], homes[row]);
            known[count * width..][..width].copy_from_slice(key);
            loop {
                let slot = slots[at & mask] as usize;
                let found = select_unpredictable(slot == 0, count, slot.wrapping_sub(1));
                if is_same(&known[found * width..][..width], key) {
                    (slots[at & mask], groups[row]) = (narrow(found + 1), narrow(found));
                    count += usize::from(slot == 0);
                    break;
                }
                at += 1;
            }
        }
        self.keys.truncate(count * width);
    }
}

#[inline(always)]
fn is_same(a: &[u64], b: &[u64]) -> bool {
    a.iter().zip(b).fold(0, |any, (a, b)| any | (a ^ b)) == 0
}
