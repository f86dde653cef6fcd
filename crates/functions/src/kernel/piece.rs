//! Strings that are read a block at a time, so that their length costs no branch.

use std::ops::{Range, RangeInclusive};

use arrow::array::{Array, StringViewArray};
use memchr::memmem::Finder;
use skep_dictionary::{padded, view_len, view_onward};
use skep_types::HiveType;

use super::{Input, Text};

/// The bytes that are read at once.
pub(crate) const BLOCK: usize = 32;

/// A string, and whatever follows it in memory.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    /// The first `len` are UTF-8.
    onward: &'a [u8],
    len: usize,
}

/// Reads an argument as [`Text`] does.
impl Input for Piece<'static> {
    type Item<'a> = Piece<'a>;
    type Array = StringViewArray;
    const EXPECTED: &'static str = Text::EXPECTED;

    fn parameter(ty: &HiveType) -> Option<HiveType> {
        Text::parameter(ty)
    }

    #[inline(always)]
    fn get(array: &StringViewArray, index: usize) -> Option<Piece<'_>> {
        array.is_valid(index).then(|| Piece::at(array, index))
    }
}

impl<'a> From<&'a str> for Piece<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Self { onward: text.as_bytes(), len: text.len() }
    }
}

impl<'a> Piece<'a> {
    #[inline(always)]
    pub fn at(array: &'a StringViewArray, row: usize) -> Self {
        Self { onward: view_onward(array.views(), row, array.data_buffers()), len: view_len(array.views()[row]) }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn onward(self) -> &'a [u8] {
        self.onward
    }

    #[inline(always)]
    pub fn as_str(self) -> &'a str {
        // SAFETY: a piece is a `&str`, a value of a string array, or what `str::get` gave of one.
        unsafe { str::from_utf8_unchecked(self.onward.get_unchecked(..self.len)) }
    }

    /// Panics unless both ends lie between characters.
    #[inline(always)]
    pub fn part(self, range: Range<usize>) -> Self {
        Self { len: self.as_str()[range.clone()].len(), onward: &self.onward[range.start..] }
    }

    /// A bit for each byte in the block from `at`, which is at most the length, that lies in `range`.
    #[inline(always)]
    pub fn marks(self, at: usize, range: RangeInclusive<u8>) -> u32 {
        within(&padded(&self.onward[at..]), range) & first_bits(self.len - at)
    }

    /// Whether all bytes lie in `range`.
    #[inline(always)]
    pub fn is_all(self, range: RangeInclusive<u8>) -> bool {
        let others = |at: usize| self.marks(at, range.clone()) ^ first_bits(self.len - at);
        others(0) == 0 && (self.len <= BLOCK || (BLOCK..self.len).step_by(BLOCK).all(|at| others(at) == 0))
    }

    #[inline(always)]
    pub fn is_ascii(self) -> bool {
        self.is_all(0..=0x7f)
    }

    #[inline(always)]
    pub fn char_count(self) -> usize {
        if self.is_ascii() { self.len } else { self.as_str().chars().count() }
    }

    /// Calls `visit` with each place of `byte`, until it returns false.
    #[inline(always)]
    pub fn visit_each(self, byte: u8, mut visit: impl FnMut(usize) -> bool) {
        let mut at = 0;
        while at < self.len {
            let mut marks = self.marks(at, byte..=byte);
            while marks != 0 {
                if !visit(at + marks.trailing_zeros() as usize) {
                    return;
                }
                marks &= marks - 1;
            }
            at += BLOCK;
        }
    }
}

#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "at most 32 bits are set")]
fn first_bits(count: usize) -> u32 {
    ((1_u64 << count.min(BLOCK)) - 1) as u32
}

fn within_portably(block: &[u8; BLOCK], range: &RangeInclusive<u8>) -> u32 {
    block.iter().rev().fold(0, |marks, byte| marks << 1 | u32::from(range.contains(byte)))
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn within(block: &[u8; BLOCK], range: RangeInclusive<u8>) -> u32 {
    within_portably(block, &range)
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn within(block: &[u8; BLOCK], range: RangeInclusive<u8>) -> u32 {
    use std::arch::x86_64::*;
    let (low, width) = (range.start().cast_signed(), (range.end() - range.start()).cast_signed());
    // SAFETY: every x86-64 processor has SSE2, and each half has the 16 bytes that are loaded.
    let half = |half: &[u8]| unsafe {
        let above = _mm_sub_epi8(_mm_loadu_si128(half.as_ptr().cast()), _mm_set1_epi8(low));
        _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_min_epu8(above, _mm_set1_epi8(width)), above)).cast_unsigned()
    };
    let marks = half(&block[..16]) | half(&block[16..]) << 16;
    debug_assert_eq!(marks, within_portably(block, &range));
    marks
}

/// Text to search for. A short string is over before `memmem` has got going.
pub(crate) struct Needle(Box<Finder<'static>>);

impl Needle {
    const SHORT: usize = 8 * BLOCK;

    pub fn new(text: &[u8]) -> Self {
        Self(Box::new(Finder::new(text).into_owned()))
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.0.needle()
    }

    /// The first place from `start` on, which is at most the text's length.
    #[inline]
    pub fn find(&self, text: Piece, start: usize) -> Option<usize> {
        let (bytes, needle) = (text.as_str().as_bytes(), self.bytes());
        let (Some(&first), Some(&last), ..=Self::SHORT) = (needle.first(), needle.last(), bytes.len() - start) else {
            return self.0.find(&bytes[start..]).map(|at| start + at);
        };
        let mut at = start;
        while at + needle.len() <= bytes.len() {
            let mut marks = text.marks(at, first..=first) & text.marks(at + needle.len() - 1, last..=last);
            while marks != 0 {
                let found = at + marks.trailing_zeros() as usize;
                if needle.len() <= 2 || bytes[found..].iter().zip(needle).all(|(a, b)| a == b) {
                    return Some(found);
                }
                marks &= marks - 1;
            }
            at += BLOCK;
        }
        None
    }
}
