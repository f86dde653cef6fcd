//! The address of each string of a column, from which a whole block may be read without a check.

use std::marker::PhantomData;

use skep_dictionary::INLINE_BYTES;
use skep_types::views::{len_of, words};

use super::Pieces;

/// The bytes that may be read from each address.
pub(super) const REACH: usize = 64;

pub(super) struct Starts<'a> {
    addresses: Vec<*const u8>,
    /// A copy of the last [`REACH`] bytes of each place, and as many more. Strings that begin there are read from it.
    _tails: Vec<[u8; 2 * REACH]>,
    texts: PhantomData<&'a [u8]>,
}

/// The views or a buffer.
#[derive(Clone, Copy)]
struct Place {
    start: *const u8,
    /// Where it would start, if the copy of its tail were its end.
    start_of_copy: *const u8,
    /// The offset of its tail.
    tail: u64,
}

impl Place {
    #[inline(always)]
    fn or(self, is_wanted: bool, other: Self) -> Self {
        let pick = |this, other| if is_wanted { this } else { other };
        let tail = if is_wanted { self.tail } else { other.tail };
        Self {
            start: pick(self.start, other.start),
            start_of_copy: pick(self.start_of_copy, other.start_of_copy),
            tail,
        }
    }
}

impl<'a> Starts<'a> {
    pub fn new(texts: &Pieces<'a>) -> Self {
        Self::skipping(texts, |_| 0)
    }

    /// Leaves out as many bytes of each string as `skip` gives for its length, or all.
    #[inline(always)]
    pub fn skipping(texts: &Pieces<'a>, skip: impl Fn(u64) -> u64 + Copy) -> Self {
        let (tails, places) = places(&texts.places);
        let views = words(texts.array.views());
        let addresses = match places[..] {
            [held] => addresses(views, skip, held, move |_| held),
            [held, first] | [held, first, _] => {
                let last = places[places.len() - 1];
                addresses(views, skip, held, move |index| first.or(index == 0, last))
            }
            _ => addresses(views, skip, places[0], |index| *places.get(index as usize + 1).unwrap_or(&places[0])),
        };
        Self { addresses, _tails: tails, texts: PhantomData }
    }

    /// The first bytes of each string, and whatever follows a shorter one.
    #[inline(always)]
    pub fn blocks<const N: usize>(&self, first_row: usize) -> impl ExactSizeIterator<Item = &[u8; N]> {
        const { assert!(N <= REACH) };
        // SAFETY: each address is that of `REACH` bytes in a place, or in the copy of its tail.
        self.addresses[first_row..].iter().map(|address| unsafe { &*address.cast() })
    }

    /// One of the [blocks](Self::blocks).
    ///
    /// # Safety
    /// The column has the row.
    #[inline(always)]
    pub unsafe fn block<const N: usize>(&self, row: usize) -> &[u8; N] {
        const { assert!(N <= REACH) };
        // SAFETY: as for `blocks`.
        unsafe { &*self.addresses.get_unchecked(row).cast() }
    }
}

fn places(all: &[&[u8]]) -> (Vec<[u8; 2 * REACH]>, Vec<Place>) {
    let tail = |bytes: &[u8]| bytes.len().saturating_sub(REACH);
    let tails: Vec<_> = all.iter().map(|bytes| skep_dictionary::padded(&bytes[tail(bytes)..])).collect();
    let places = all.iter().zip(&tails).map(|(bytes, copy): (_, &[u8; 2 * REACH])| Place {
        start: bytes.as_ptr(),
        start_of_copy: copy.as_ptr().wrapping_sub(tail(bytes)),
        tail: tail(bytes) as u64,
    });
    let places = places.collect();
    (tails, places)
}

/// `held` is the place of the views, and `buffer` gives that of a long string.
#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "an offset lies within its place")]
fn addresses(
    views: &[[u64; 2]],
    skip: impl Fn(u64) -> u64,
    held: Place,
    buffer: impl Fn(u32) -> Place,
) -> Vec<*const u8> {
    skep_simd::map(
        views.iter().enumerate(),
        #[inline(always)]
        move |(row, &[low, high])| {
            let (len, is_long) = (len_of(low), len_of(low) > INLINE_BYTES as u64);
            let place = buffer(high as u32).or(is_long, held);
            let offset = if is_long { high >> 32 } else { (row * size_of::<u128>() + 4) as u64 } + skip(len).min(len);
            if offset < place.tail { place.start } else { place.start_of_copy }.wrapping_add(offset as usize)
        },
    )
}
