//! The latest text, to which literals and copies of earlier text are added.

use std::hint::select_unpredictable;
use std::io;

use super::codes::Codes;
use super::damaged;
use super::source::Bits;

/// How far back a copy may reach.
const HISTORY: usize = 32 << 10;
/// The most text to make in one step, which stays in the cache until it is given.
const STEP: usize = 128 << 10;
/// A copy goes this many bytes at a time.
const WIDE: usize = 64;
/// What one turn of the loop may write, and read.
const SLACK: usize = 4 + 258 + WIDE;
const MARGIN: usize = 32;

#[derive(Default)]
pub(super) struct Window {
    /// The text up to `end`, and then anything.
    bytes: Vec<u8>,
    given: usize,
    end: usize,
}

impl Window {
    /// The text that has not been given yet. Only when there is none can more be added.
    pub fn fresh(&self) -> &[u8] {
        &self.bytes[self.given..self.end]
    }

    pub fn give(&mut self, out: &mut [u8]) -> usize {
        let count = out.len().min(self.end - self.given);
        out[..count].copy_from_slice(&self.fresh()[..count]);
        self.given += count;
        count
    }

    pub fn forget(&mut self) {
        (self.given, self.end) = (0, 0);
    }

    /// Makes room for `more` bytes, and returns where they would end.
    fn reserve(&mut self, more: usize) -> usize {
        if self.end > HISTORY + STEP {
            self.bytes.copy_within(self.end - HISTORY..self.end, 0);
            (self.given, self.end) = (HISTORY, HISTORY);
        }
        self.bytes.resize(self.bytes.len().max(self.end + more + SLACK), 0);
        self.end + more
    }

    /// Adds text as it is, and returns its length.
    pub fn store(&mut self, text: &[u8]) -> usize {
        let end = self.reserve(text.len());
        self.bytes[std::mem::replace(&mut self.end, end)..end].copy_from_slice(text);
        text.len()
    }

    /// Adds about `wanted` bytes of a block, as far as `bits` go, and says whether that has ended.
    pub fn decode(&mut self, bits: &mut Bits, codes: &Codes, wanted: usize) -> io::Result<bool> {
        let stop = self.reserve(wanted.clamp(2048, STEP));
        let (text, mut register) = (&mut self.bytes[..stop + SLACK], Register::new(&bits.bytes, bits.at));
        let (outcome, end) = skep_simd::widely(
            #[inline(always)]
            || decode(&mut register, codes, text, self.end),
        );
        (bits.at, self.end) = (register.at(), end);
        outcome.ok_or_else(|| damaged("a block has a wrong code"))
    }
}

/// The next bits, of which `count` are certain.
#[derive(Clone, Copy)]
struct Register<'a> {
    bytes: &'a [u8],
    next: usize,
    word: u64,
    count: u32,
}

impl<'a> Register<'a> {
    #[expect(clippy::cast_possible_truncation, reason = "it is below 8")]
    fn new(bytes: &'a [u8], at: usize) -> Self {
        let mut register = Self { bytes, next: at / 8, word: 0, count: 0 };
        register.refill();
        register.skip((at % 8) as u32);
        register
    }

    fn at(&self) -> usize {
        8 * self.next - self.count as usize
    }

    /// Makes 56 bits certain.
    #[inline(always)]
    fn refill(&mut self) {
        self.word |= crate::simd::word_at(self.bytes, self.next) << self.count;
        self.next += 7 - self.count as usize / 8;
        self.count |= 56;
    }

    #[inline(always)]
    fn skip(&mut self, count: u32) {
        self.word >>= count;
        self.count -= count;
    }
}

/// Fills `text` from `end` on. Returns whether the block has ended, or `None` for damage, and the new end.
///
/// Whether literals or a copy come next cannot be predicted, so each turn writes both, and keeps what counts.
#[inline(always)]
fn decode(source: &mut Register<'_>, codes: &Codes, text: &mut [u8], mut end: usize) -> (Option<bool>, usize) {
    let (mut bits, stop) = (*source, text.len() - SLACK);
    let mut entry = codes.lengths.quick(bits.word);
    let outcome = loop {
        if end >= stop || bits.next + MARGIN > bits.bytes.len() {
            break Some(false);
        }
        bits.refill();
        if entry.is_special() {
            entry = codes.lengths.careful(bits.word);
            if entry.is_special() {
                bits.skip(entry.bits());
                break entry.is_end().then_some(true);
            }
        }
        text[end..end + 2].copy_from_slice(&entry.bytes());
        end += entry.literals();
        let (copies, length) = (entry.copies(), select_unpredictable(entry.copies(), entry.length(bits.word), 0));
        bits.skip(entry.bits());
        let mut far = codes.distances.quick(bits.word).only_if(copies);
        if far.is_special() {
            far = codes.distances.careful(bits.word);
            if far.is_special() {
                break None;
            }
        }
        let distance = select_unpredictable(copies, far.distance(bits.word), end);
        bits.skip(far.bits());
        let Some(start) = end.checked_sub(distance) else { break None };
        // Of the 64 bits that a refill leaves, at most 48 are gone.
        entry = codes.lengths.quick(bits.word);
        if length <= WIDE.min(distance) {
            text.copy_within(start..start + WIDE, end);
        } else {
            copy_long(text, start, end, length);
        }
        end += length;
    };
    *source = bits;
    (outcome, end)
}

#[inline(always)]
fn copy_long(text: &mut [u8], start: usize, end: usize, length: usize) {
    // What is copied repeats itself, so each step can go twice as far as the last.
    let mut done = 0;
    while end + done - start < WIDE && done < length {
        text.copy_within(start..start + WIDE, end + done);
        done += end + done - start;
    }
    let distance = end + done - start;
    while done < length {
        text.copy_within(end + done - distance..end + done - distance + WIDE, end + done);
        done += WIDE;
    }
}
