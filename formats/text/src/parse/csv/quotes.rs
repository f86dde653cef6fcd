//! Finds what the quotes of a block enclose, 64 bytes at a time.

use super::records::MAX_FIELDS_WITH_BREAKS;
use crate::simd::{ByteSet, Level, Marks};
use crate::span::Span;
use crate::{Csv, lines};

/// The quotes of a text in which they only ever enclose whole fields.
#[derive(Default)]
pub(crate) struct Quotes {
    pub(super) any: bool,
    /// Whether a quote is written twice anywhere.
    any_doubled: bool,
    marks: Marks,
    /// From each opening quote up to its closing one.
    pub(super) inside: Marks,
    /// The CRs and LFs within quotes, if there are any.
    pub(super) breaks: Option<Marks>,
    /// The length of the records whose quotes are all closed.
    pub complete: usize,
}

impl Quotes {
    /// `None` if the text may hold anything that only [`Records`](super::Records) reads rightly.
    pub fn if_simple(text: &[u8], csv: Csv) -> Option<Self> {
        if memchr::memchr(csv.quote, text).is_none() {
            return Some(Self { complete: text.len(), ..Self::default() });
        }
        if csv.has_escape_in(text) {
            return None;
        }
        let level = Level::best();
        let (marks, separators) = (Marks::of_byte(level, text, csv.quote), Marks::of_byte(level, text, csv.separator));
        let line_ends = Marks::of_set(level, text, ByteSet::line_ends());
        let (last, mut faults, mut doubled, mut broken) = (text.len() / 64, 0, 0, 0);
        // What the last byte of the previous word was.
        let (mut open, mut after_edge, mut after_close) = (0_u64, 1, 0);
        let inside = Marks::from_words(
            last + 1,
            #[inline(always)]
            |index| {
                let (quotes, ends) = (marks.word(index), line_ends.word(index));
                let edges = ends | quotes | separators.word(index) | u64::from(index == last) << (text.len() % 64);
                let inside = prefix_parity(quotes) ^ open.wrapping_neg();
                let (opening, closing) = (quotes & inside, quotes & !inside);
                faults |= opening & !(edges << 1 | after_edge) | (closing << 1 | after_close) & !edges;
                doubled |= opening & (closing << 1 | after_close);
                broken |= ends & inside;
                (open, after_edge, after_close) = (inside >> 63, edges >> 63, closing >> 63);
                inside
            },
        );
        let words = || (0..last + 1).map(|index| (line_ends.word(index), inside.word(index)));
        if faults != 0 || (broken != 0 && skep_simd::widely(|| may_have_too_many_breaks(words()))) {
            return None;
        }
        let complete = if open == 0 { text.len() } else { after_last_record(text, words()) };
        let breaks =
            (broken != 0).then(|| Marks::from_words(last + 1, |index| line_ends.word(index) & inside.word(index)));
        Some(Self { any: true, any_doubled: doubled != 0, marks, inside, breaks, complete })
    }

    /// Whether a record may have several lines.
    pub fn has_breaks(&self) -> bool {
        self.breaks.is_some()
    }

    /// Takes the quotes off the fields that have them.
    pub(super) fn strip(&self, text: &[u8], quote: u8, spans: &mut [Span]) {
        for span in spans {
            let range = span.range();
            if range.len() >= 2 && text[range.start] == quote {
                let (start, end) = (range.start + 1, range.end - 1);
                *span = Span::of(start..end).escaped_if(self.any_doubled && self.marks.next(start, end) < end);
            }
        }
    }
}

impl Csv {
    pub(super) fn has_escape_in(self, text: &[u8]) -> bool {
        self.escape.is_some_and(|escape| memchr::memchr(escape, text).is_some())
    }
}

/// For each bit, whether an odd number are set up to and including it.
#[inline(always)]
fn prefix_parity(mut bits: u64) -> u64 {
    for shift in [1, 2, 4, 8, 16, 32] {
        bits ^= bits << shift;
    }
    bits
}

/// `words` has the line ends, and what is inside quotes. A word in which a record ends counts for both its neighbours.
#[inline(always)]
fn may_have_too_many_breaks(mut words: impl Iterator<Item = (u64, u64)>) -> bool {
    let mut earlier = 0;
    words.any(|(ends, inside)| {
        let own = (ends & inside).count_ones() as usize;
        let all = earlier + own;
        earlier = if ends & !inside == 0 { all } else { own };
        all > MAX_FIELDS_WITH_BREAKS
    })
}

fn after_last_record(text: &[u8], words: impl DoubleEndedIterator<Item = (u64, u64)> + ExactSizeIterator) -> usize {
    let mut ends = words.map(|(ends, inside)| ends & !inside).enumerate();
    ends.rfind(|(_, ends)| *ends != 0)
        .map_or(0, |(index, ends)| lines::after_end(text, 64 * index + ends.ilog2() as usize))
}
