//! The least and greatest of some values, for the statistics of pages, row groups and files.

use std::cmp::Ordering;

use arrow::buffer::Buffer;

use crate::view_bytes;
use crate::views::word;

/// The least and the greatest of one or more values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds<T> {
    /// The least value.
    pub min: T,
    /// The greatest value.
    pub max: T,
}

impl<T: PartialOrd> Bounds<T> {
    /// The bounds of two sets of values together.
    pub fn union(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        match (a, b) {
            (Some(a), Some(b)) => Some(Self {
                min: if b.min < a.min { b.min } else { a.min },
                max: if b.max > a.max { b.max } else { a.max },
            }),
            (a, b) => a.or(b),
        }
    }

    /// Converts both ends, for instance into owned values.
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> Bounds<U> {
        Bounds { min: convert(self.min), max: convert(self.max) }
    }
}

impl<T: PartialOrd + Copy> Bounds<T> {
    /// The bounds of numbers, leaving out NaN. Either zero may stand for both.
    pub fn of(values: &[T]) -> Option<Self> {
        let first = *values.iter().find(|value| value.partial_cmp(value).is_some())?;
        let widen = |bounds: &mut Self, value: T| {
            bounds.min = if value < bounds.min { value } else { bounds.min };
            bounds.max = if value > bounds.max { value } else { bounds.max };
        };
        // Separate lanes let the comparisons overlap.
        let mut lanes = [Self { min: first, max: first }; 4];
        let (groups, rest) = values.as_chunks::<4>();
        groups.iter().for_each(|group| lanes.iter_mut().zip(group).for_each(|(lane, &value)| widen(lane, value)));
        rest.iter().for_each(|&value| widen(&mut lanes[0], value));
        lanes.into_iter().map(Some).fold(None, Self::union)
    }
}

impl<'a> Bounds<&'a [u8]> {
    /// The bounds of byte strings, in the order of unsigned bytes.
    #[inline]
    pub fn of_bytes(values: impl IntoIterator<Item = &'a [u8]>) -> Option<Self> {
        let mut values = values.into_iter();
        let first = values.next()?;
        let mut bounds = Self { min: first, max: first };
        let (mut low, mut high) = (head(first), head(first));
        for value in values {
            let key = head(value);
            if key <= low && (key < low || compare_tails(value, bounds.min).is_lt()) {
                (bounds.min, low) = (value, key);
            } else if key >= high && (key > high || compare_tails(value, bounds.max).is_gt()) {
                (bounds.max, high) = (value, key);
            }
        }
        Some(bounds)
    }

    /// The bounds of `views`, which point into `buffers`. Most are settled by the four bytes that a view holds.
    #[expect(clippy::cast_possible_truncation, reason = "the prefix is the second 32 bits")]
    pub fn of_views(views: &'a [u128], buffers: &'a [Buffer]) -> Option<Self> {
        let prefix = |view: &u128| ((view >> 32) as u32).swap_bytes();
        let (low, high) =
            views.iter().map(prefix).fold((u32::MAX, 0), |(low, high), key| (low.min(key), high.max(key)));
        let extreme = views.iter().filter(|view| prefix(view) == low || prefix(view) == high);
        Self::of_bytes(extreme.map(|view| view_bytes(view, buffers)))
    }
}

/// The first eight bytes, padded with zeros, as a number that sorts as they do.
#[inline(always)]
fn head(bytes: &[u8]) -> u64 {
    if let Some(head) = bytes.first_chunk() {
        return u64::from_be_bytes(*head);
    }
    bytes.iter().enumerate().fold(0, |head, (at, &byte)| head | u64::from(byte) << (56 - 8 * at))
}

/// Orders two values that have the same [`head`].
#[inline(always)]
fn compare_tails(a: &[u8], b: &[u8]) -> Ordering {
    let common = a.len().min(b.len());
    let mut next = 8;
    while next < common {
        let at = next.min(common - 8);
        if word(a, at) != word(b, at) {
            return word(a, at).swap_bytes().cmp(&word(b, at).swap_bytes());
        }
        next += 8;
    }
    a.len().cmp(&b.len())
}

/// The whole characters in the first `most` bytes of `text`, which are a lower bound of it.
pub fn text_prefix(text: &[u8], most: usize) -> &str {
    text[..text.len().min(most)].utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

/// A string that is greater than all that start with `prefix`.
pub fn text_above(prefix: &str) -> Option<String> {
    let mut raised = prefix.char_indices().rev().filter_map(|(at, last)| Some((at, (last..=char::MAX).nth(1)?)));
    raised.next().map(|(at, next)| format!("{}{next}", &prefix[..at]))
}
