//! Short strings side by side, searched with one word of bits for each.
//!
//! Bit `i` of a row's mask stands for the place before byte `i`. Finding a byte costs one comparison for a string, and
//! all else is arithmetic on masks, which vectors do for several rows at once. No branch depends on a row.
//!
//! Marks past a string's end are arbitrary.

use std::ops::RangeInclusive;

use arrow::datatypes::ToByteSlice;
use skep_simd::{mark, widely};
use skep_types::views::{len_of, words};

use super::Pieces;
use super::starts::Starts;

/// The rows of a tile.
pub(crate) const ROWS: usize = 128;
/// A string must be shorter than this, so that its end has a bit too.
pub(crate) const WIDTH: usize = 64;

/// A mask for each row. A loop is only vectorized if it reads masks through one plain reference to these.
pub(crate) type Bits = [u64; ROWS];
/// A box is quicker to make than the masks are to move.
pub(crate) type Masks = Box<Bits>;

/// The mask that `f` gives for each row.
#[inline(always)]
pub(crate) fn each(f: impl Fn(usize) -> u64) -> Masks {
    widely(
        #[inline(always)]
        move || {
            let mut masks = Box::<Bits>::new_uninit();
            for row in 0..ROWS {
                // SAFETY: the box has room for a mask for each row.
                unsafe { masks.as_mut_ptr().cast::<u64>().add(row).write(f(row)) };
            }
            // SAFETY: all were just written.
            unsafe { masks.assume_init() }
        },
    )
}

/// The same `mask` for each row.
pub(crate) fn every(mask: u64) -> Masks {
    each(move |_| mask)
}

/// Replaces each row's mask by what `f` makes of it.
#[inline(always)]
pub(crate) fn update(masks: &mut Bits, f: impl Fn(usize, u64) -> u64) {
    widely(
        #[inline(always)]
        move || {
            for (row, mask) in masks.iter_mut().enumerate() {
                *mask = f(row, *mask);
            }
        },
    );
}

/// The first of `places`, if any.
#[inline(always)]
pub(crate) fn first(places: u64) -> u64 {
    places & places.wrapping_neg()
}

/// The last of `places`, if any.
#[inline(always)]
pub(crate) fn last(places: u64) -> u64 {
    places & 1 << 63 >> (places | 1).leading_zeros()
}

/// One place and all after it, or none for none.
#[inline(always)]
pub(crate) fn from(place: u64) -> u64 {
    place.wrapping_neg()
}

/// All places before one, or all for none.
#[inline(always)]
pub(crate) fn before(place: u64) -> u64 {
    place.wrapping_sub(1)
}

#[repr(C, align(64))]
pub(crate) struct Tile {
    /// The start of each string. The last block lets any of them be read past its end.
    blocks: [[u8; WIDTH]; ROWS + 1],
    /// Where each string ends. A row that is left to the plain kernel has no end, and what is found for it is dropped.
    pub ends: Bits,
    /// Whether two strings share a block.
    is_narrow: bool,
}

impl Tile {
    pub(super) fn new(texts: &Pieces) -> Box<Self> {
        Box::new(Self { blocks: [[0; _]; _], ends: [0; _], is_narrow: texts.longest <= WIDTH / 2 })
    }

    /// Takes `count` rows from `start` on.
    pub(super) fn load(&mut self, texts: &Pieces, starts: &Starts, start: usize, count: usize) {
        #[inline(always)]
        fn copy<const N: usize>(bytes: &mut [u8], starts: &Starts, start: usize, count: usize) {
            for (slot, block) in bytes.as_chunks_mut::<N>().0[..count].iter_mut().zip(starts.blocks(start)) {
                *slot = *block;
            }
        }
        self.ends[count..].fill(0);
        let views = &words(texts.array.views())[start..][..count];
        widely(
            #[inline(always)]
            move || {
                let bytes = self.blocks.as_flattened_mut();
                if self.is_narrow {
                    copy::<{ WIDTH / 2 }>(bytes, starts, start, count);
                } else {
                    copy::<WIDTH>(bytes, starts, start, count);
                }
                for (end, &[low, _]) in self.ends.iter_mut().zip(views) {
                    *end = u64::from(len_of(low) < WIDTH as u64) << (low % WIDTH as u64);
                }
            },
        );
    }

    /// The bytes of all rows, and the distance from one row's to the next's.
    #[inline(always)]
    pub fn bytes(&self) -> (&[u8], usize) {
        (self.blocks.as_flattened(), if self.is_narrow { WIDTH / 2 } else { WIDTH })
    }

    /// The first eight bytes of each string, or of what follows a shorter one, with the first lowest.
    pub fn heads(&self) -> Masks {
        let ((bytes, step), mut heads) = (self.bytes(), every(0));
        for (head, text) in heads.iter_mut().zip(bytes.chunks_exact(step)) {
            *head = text.first_chunk().map_or(0, |head| u64::from_le_bytes(*head));
        }
        heads
    }

    /// Marks the bytes in each of `ranges`. `merge` gets the marks so far, the next ones, and the number of their range.
    #[inline(always)]
    fn merged(
        &self,
        ranges: impl Iterator<Item = RangeInclusive<u8>>,
        merge: impl Fn(u64, u64, usize) -> u64 + Copy,
    ) -> Masks {
        let blocks = &self.blocks[..if self.is_narrow { ROWS / 2 } else { ROWS }];
        let (mut all, mut next) = (every(0), None);
        for (index, range) in ranges.enumerate() {
            if index == 0 {
                mark(blocks, range, &mut *all);
            } else {
                let next: &mut Bits = next.get_or_insert_with(|| every(0));
                mark(blocks, range, next);
                let next = &*next;
                update(&mut all, move |block, all| merge(all, next[block], index));
            }
        }
        if !self.is_narrow {
            return all;
        }
        let halves: &[_; ROWS] = all.to_byte_slice().as_chunks().0.first_chunk().expect("each block has two");
        each(move |row| u32::from_le_bytes(halves[row]).into())
    }

    /// The places of the bytes that lie in any of `ranges`.
    pub fn any_of(&self, ranges: &[RangeInclusive<u8>]) -> Masks {
        self.merged(ranges.iter().cloned(), |all, next, _| all | next)
    }

    /// The places at which `text` begins. It is shorter than [`WIDTH`].
    pub fn starts_of(&self, text: &[u8]) -> Masks {
        if text.is_empty() {
            return every(u64::MAX);
        }
        self.merged(text.iter().map(|&byte| byte..=byte), |all, next, index| all & next >> index)
    }

    /// As [`Self::starts_of`], but only where all of `text`, which is not empty, lies within the string.
    pub fn whole_starts_of(&self, text: &[u8]) -> Masks {
        let (mut starts, skipped) = (self.starts_of(text), text.len() - 1);
        update(&mut starts, move |row, starts| starts & before(self.ends[row]) >> skipped);
        starts
    }

    /// Leaves the rows that fail `test`, which also gets their end, to the plain kernel.
    #[inline(always)]
    pub fn keep(&mut self, test: impl Fn(usize, u64) -> bool) {
        update(&mut self.ends, move |row, end| if test(row, end) { end } else { 0 });
    }

    /// Keeps only the strings whose bytes all lie in `range`.
    pub fn keep_within(&mut self, range: RangeInclusive<u8>) {
        let within = self.any_of(&[range]);
        self.keep(|row, end| !within[row] & before(end) == 0);
    }
}
