//! Interns strings and binary values.

use std::hint::select_unpredictable;

use arrow::array::{Array, BinaryViewArray, ByteView, GenericByteViewArray};
use arrow::buffer::{BooleanBuffer, Buffer};
use arrow::datatypes::ByteViewType;

use crate::hash::Hasher;
use crate::shortcut::{self, Shortcut};
use crate::table::{GROUP, Guesser, Table, all_of, by_groups, places, prefetch};
use crate::views::{long_bytes, long_equal};
use crate::{Bounds, INLINE_BYTES, Usage, spread, valid_values, view_bytes, view_len};

/// Long values are kept in blocks of about this size, as a view's offset has 31 bits.
const BLOCK_BYTES: usize = 16 << 20;

const SHORTCUT_AFTER: usize = 4096;

/// Gives each distinct byte string a dense id, in order of first appearance.
#[derive(Clone, Debug, Default)]
pub struct BytesDictionary {
    hasher: Hasher,
    table: Table,
    /// Only while the values are few, and once enough have come to repay its memory.
    shortcut: Option<Box<Shortcut>>,
    /// The value of each id, as an Arrow view into `blocks`.
    views: Vec<u128>,
    blocks: Vec<Vec<u8>>,
    has_inline_values: bool,
    value_bytes: usize,
    interned: usize,
}

impl BytesDictionary {
    /// An empty dictionary, which has allocated nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends the id of each value that is not NULL.
    pub fn intern<T: ByteViewType>(&mut self, array: &GenericByteViewArray<T>, ids: &mut Vec<u32>) {
        self.intern_views(&valid_values(array.views(), array.nulls()), array.data_buffers(), ids);
    }

    /// Appends an id for every row, `null_id` for a NULL.
    pub fn intern_rows<T: ByteViewType>(&mut self, array: &GenericByteViewArray<T>, null_id: u32, ids: &mut Vec<u32>) {
        self.intern(array, ids);
        spread(ids, array.nulls(), null_id);
    }

    /// Appends the id of each of `views`, which point into `buffers`.
    pub fn intern_views(&mut self, views: &[u128], buffers: &[Buffer], ids: &mut Vec<u32>) {
        self.interned += views.len();
        let mut hashes = [0; GROUP];
        by_groups(
            views,
            ids,
            |a, b| a == b,
            |group, ids| {
                let left = self.guess(group, buffers, &mut hashes, ids);
                for at in places(left) {
                    let (view, hash) = (group[at], hashes[at]);
                    ids[at] =
                        self.find(hash, view, buffers).unwrap_or_else(|free| self.insert(hash, free, view, buffers));
                }
                if left != 0 || self.shortcut.is_none() {
                    self.update_shortcut();
                }
            },
        );
    }

    /// Like [`Self::intern_views`], but appends `absent` for a new value and does not enter it.
    pub fn find_views(&self, views: &[u128], buffers: &[Buffer], absent: u32, ids: &mut Vec<u32>) {
        let mut hashes = [0; GROUP];
        by_groups(
            views,
            ids,
            |a, b| a == b,
            |group, ids| {
                let left = self.guess(group, buffers, &mut hashes, ids);
                places(left).for_each(|at| ids[at] = self.find(hashes[at], group[at], buffers).unwrap_or(absent));
            },
        );
    }

    fn update_shortcut(&mut self) {
        if self.len() > shortcut::CAPACITY {
            self.shortcut = None;
        } else if self.interned >= SHORTCUT_AFTER && self.has_inline_values {
            self.shortcut.get_or_insert_with(Shortcut::new).update(&self.views);
        }
    }

    /// Fills in the ids that the first try finds. Returns the mask of the other values, and gives their hashes.
    #[inline(always)]
    fn guess(&self, group: &[u128], buffers: &[Buffer], hashes: &mut [u32; GROUP], ids: &mut [u32]) -> u64 {
        let guesser = self.table.guesser();
        let left = match (&self.shortcut, guesser) {
            (Some(shortcut), _) => shortcut.look_up(group, ids),
            (None, Some(guesser)) if self.has_inline_values => self.guess_inline(guesser, group, ids),
            _ => all_of(group),
        };
        match guesser {
            _ if left == 0 => 0,
            Some(guesser) if !self.blocks.is_empty() => self.guess_long(guesser, group, buffers, left, hashes, ids),
            _ => {
                places(left).for_each(|at| hashes[at] = self.hash(&group[at], buffers).0);
                left
            }
        }
    }

    #[inline(never)]
    fn guess_inline(&self, guesser: Guesser, group: &[u128], ids: &mut [u32]) -> u64 {
        let hasher = self.hasher;
        let is_same = |view, known| (view == known) & (view_len(view) <= INLINE_BYTES);
        guesser.guess_all(group, &self.views, ids, |view| hasher.integer(view), is_same)
    }

    /// A value's hash, and its bytes unless they are inline.
    #[inline(always)]
    fn hash<'a>(&self, view: &u128, buffers: &'a [Buffer]) -> (u32, &'a [u8]) {
        if view_len(*view) <= INLINE_BYTES {
            return (self.hasher.integer(*view), &[]);
        }
        let bytes = long_bytes(*view, buffers);
        (self.hasher.long(bytes), bytes)
    }

    /// Each pass starts to load what the next one reads: slots, then views, then bytes.
    #[inline(never)]
    fn guess_long(
        &self,
        guesser: Guesser,
        group: &[u128],
        buffers: &[Buffer],
        mut left: u64,
        hashes: &mut [u32; GROUP],
        ids: &mut [u32],
    ) -> u64 {
        let mut values: [&[u8]; GROUP] = [&[]; _];
        for at in places(left) {
            (hashes[at], values[at]) = self.hash(&group[at], buffers);
            prefetch(guesser.pair(hashes[at]));
        }
        let (mut guessed, last) = (0, self.views.len() - 1);
        for at in places(left) {
            ids[at] = guesser.guess(hashes[at]);
            let is_guessed = ids[at] as usize <= last;
            prefetch(&self.views[select_unpredictable(is_guessed, ids[at] as usize, last)]);
            guessed |= u64::from(is_guessed) << at;
        }
        let mut known: [&[u8]; GROUP] = [&[]; _];
        for at in places(guessed) {
            let view = self.views[ids[at] as usize];
            if view_len(view) > INLINE_BYTES {
                known[at] = long_bytes(view, &self.blocks);
                prefetch(known[at]);
                prefetch(&known[at][view_len(view) - 1..]);
            }
        }
        for at in places(guessed) {
            if known[at].len() == values[at].len() && known[at].len() > INLINE_BYTES {
                left ^= u64::from(long_equal(values[at], known[at])) << at;
            }
        }
        left
    }

    #[inline(always)]
    fn find(&self, hash: u32, view: u128, buffers: &[Buffer]) -> Result<u32, usize> {
        self.table.find(hash, |id| match self.views[id] {
            known if view_len(view) <= INLINE_BYTES || view_len(known) != view_len(view) => known == view,
            known => long_equal(long_bytes(view, buffers), long_bytes(known, &self.blocks)),
        })
    }

    #[inline(always)]
    fn insert(&mut self, hash: u32, free: usize, view: u128, buffers: &[Buffer]) -> u32 {
        let is_inline = view_len(view) <= INLINE_BYTES;
        self.value_bytes += view_len(view);
        self.has_inline_values |= is_inline;
        let own = if is_inline { view } else { self.copy(view, buffers) };
        self.views.push(own);
        self.table.insert(hash, free)
    }

    #[expect(clippy::cast_possible_truncation, reason = "blocks are few, and a value starts within BLOCK_BYTES")]
    fn copy(&mut self, view: u128, buffers: &[Buffer]) -> u128 {
        if self.blocks.last().is_none_or(|block| block.len() + view_len(view) > BLOCK_BYTES) {
            self.blocks.push(Vec::new());
        }
        let index = self.blocks.len() - 1;
        let block = &mut self.blocks[index];
        let own = ByteView::from(view).with_buffer_index(index as u32).with_offset(block.len() as u32);
        block.extend_from_slice(long_bytes(view, buffers));
        own.as_u128()
    }

    /// The number of distinct values.
    pub fn len(&self) -> usize {
        self.views.len()
    }

    /// Whether nothing has been interned.
    pub fn is_empty(&self) -> bool {
        self.views.is_empty()
    }

    /// The value of an id that this dictionary gave out.
    #[inline]
    pub fn value(&self, id: u32) -> &[u8] {
        view_bytes(&self.views[id as usize], &self.blocks)
    }

    /// The distinct values, in the order of their ids.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.views.iter().map(|view| view_bytes(view, &self.blocks))
    }

    /// The distinct values as an array, indexed by id. Nothing is copied.
    pub fn into_array(self) -> BinaryViewArray {
        let buffers: Vec<_> = self.blocks.into_iter().map(Buffer::from_vec).collect();
        // SAFETY: `insert` kept each view as it came, or pointed it at the copy that it made of its bytes.
        unsafe { BinaryViewArray::new_unchecked(self.views.into(), buffers, None) }
    }

    /// The bounds of the values behind `ids`. Where ids repeat, each distinct value is compared once.
    pub fn bounds_of(&self, ids: &[u32]) -> Option<Bounds<&[u8]>> {
        if self.len() > ids.len() * 16 {
            return Bounds::of_bytes(ids.iter().map(|&id| self.value(id)));
        }
        let mut used = vec![false; self.len()];
        ids.iter().for_each(|&id| used[id as usize] = true);
        let used = BooleanBuffer::collect_bool(used.len(), |id| used[id]);
        Bounds::of_bytes(used.set_indices_u32().map(|id| self.value(id)))
    }

    /// How much has been interned, and how much of it was distinct.
    pub fn usage(&self) -> Usage {
        Usage { values: self.interned, distinct: self.len(), distinct_bytes: self.value_bytes }
    }

    /// The bytes allocated.
    pub fn memory_size(&self) -> usize {
        let blocks: usize = self.blocks.iter().map(Vec::capacity).sum();
        let shortcut = self.shortcut.as_deref().map_or(0, size_of_val);
        self.table.memory_size() + self.views.capacity() * size_of::<u128>() + blocks + shortcut
    }
}
