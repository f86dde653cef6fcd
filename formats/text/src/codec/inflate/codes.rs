//! The Huffman codes of a block, as tables that give all about a symbol in one word.

use std::hint::select_unpredictable;
use std::io;

use super::damaged;
use super::source::Bits;

const LONGEST_CODE: u32 = 15;
/// The order in which a header has the lengths of the code for the other codes' lengths.
const HEADER_ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// What some bits stand for: up to two literals, or up to one and a length, or a distance.
///
/// From the lowest bit up, it has 8 for how many bits it takes, 16 for the literals and the least length or for the least
/// distance, 4 for how many of its bits are codes, 2 for the number of literals, and the flags.
#[derive(Clone, Copy)]
pub(super) struct Entry(u32);

impl Entry {
    const CODE_BIT: u32 = 1 << 24 | 1;
    const LITERAL: u32 = 1 << 28;
    const SPECIAL: u32 = 1 << 30;
    const COPIES: u32 = 1 << 31;
    /// No short code starts so, or it means nothing.
    const UNKNOWN: Self = Self(Self::SPECIAL);

    fn of_length(symbol: u32) -> Self {
        let length = |(least, extra): (u32, u32)| Self(Self::COPIES | least << 16 | extra);
        match symbol {
            ..256 => Self(Self::LITERAL | symbol << 8),
            256 => Self(Self::SPECIAL | 1 << 8),
            257..285 => length(range(symbol - 257, 4)),
            285 => length((255, 0)),
            _ => Self::UNKNOWN,
        }
    }

    fn of_distance(symbol: u32) -> Self {
        let (least, extra) = range(symbol, 2);
        if symbol < 30 { Self((least + 1) << 8 | extra) } else { Self::UNKNOWN }
    }

    /// Adds what comes next to a literal, if both codes lie within so many bits.
    #[inline(always)]
    fn then(self, next: Self, width: u32) -> Self {
        let fits = (self.literals() == 1) & !next.is_special() & (self.code_bits() + next.code_bits() <= width);
        let moved = next.0 & !0xff00 | (next.0 & 0xff00) << 8;
        Self(self.0 + select_unpredictable(fits, moved, 0))
    }

    /// Itself, or else one that takes no bits.
    #[inline(always)]
    pub fn only_if(self, counts: bool) -> Self {
        Self(select_unpredictable(counts, self.0, 0))
    }

    /// Whether it is the end of the block or unknown.
    #[inline(always)]
    pub fn is_special(self) -> bool {
        self.0 & Self::SPECIAL != 0
    }

    /// Of a special one.
    pub fn is_end(self) -> bool {
        self.bytes()[0] == 1
    }

    #[inline(always)]
    pub fn copies(self) -> bool {
        self.0 & Self::COPIES != 0
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0 % 64
    }

    #[inline(always)]
    fn code_bits(self) -> u32 {
        (self.0 >> 24) % 16
    }

    /// How many of its [`bytes`](Self::bytes) are literals.
    #[inline(always)]
    pub fn literals(self) -> usize {
        (self.0 / Self::LITERAL % 4) as usize
    }

    #[inline(always)]
    pub fn bytes(self) -> [u8; 2] {
        let [_, first, second, _] = self.0.to_le_bytes();
        [first, second]
    }

    /// The length, if `word` starts with its bits.
    #[inline(always)]
    pub fn length(self, word: u64) -> usize {
        3 + usize::from(self.bytes()[1]) + self.extra(word)
    }

    /// The distance, if `word` starts with its bits.
    #[inline(always)]
    pub fn distance(self, word: u64) -> usize {
        usize::from(u16::from_le_bytes(self.bytes())) + self.extra(word)
    }

    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "at most 13 bits are left")]
    fn extra(self, word: u64) -> usize {
        ((word & ((1 << self.bits()) - 1)) >> self.code_bits()) as usize
    }
}

/// The start of a range and the bits that choose within it. After the first two, each `group` of ranges has one more.
fn range(number: u32, group: u32) -> (u32, u32) {
    let extra = (number / group).saturating_sub(1);
    ((number - group * extra) << extra, extra)
}

/// `SIZE` is a power of two.
pub(super) struct Table<const SIZE: usize> {
    quick: [Entry; SIZE],
    /// The longer codes in order, each with the first value of [`LONGEST_CODE`] bits that lies past it.
    long: Vec<(u32, Entry)>,
}

impl<const SIZE: usize> Default for Table<SIZE> {
    fn default() -> Self {
        Self { quick: [Entry::UNKNOWN; SIZE], long: Vec::new() }
    }
}

impl<const SIZE: usize> Table<SIZE> {
    /// The entry of a short code, or else a special one.
    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "the lowest bits")]
    pub fn quick(&self, word: u64) -> Entry {
        self.quick[word as usize % SIZE]
    }

    /// The entry of any code.
    #[cold]
    pub fn careful(&self, word: u64) -> Entry {
        let code = word.reverse_bits() >> (64 - LONGEST_CODE);
        let long = || self.long.get(self.long.partition_point(|&(end, _)| u64::from(end) <= code)).map(|it| it.1);
        Some(self.quick(word)).filter(|entry| entry.bits() > 0).or_else(long).unwrap_or(Entry::UNKNOWN)
    }

    /// Takes the length of each symbol's code, which is 0 if it has none.
    fn fill(&mut self, lengths: &[u32], meaning: impl Fn(u32) -> Entry) -> io::Result<()> {
        // Each code stands for the values that start with it, and shorter codes come first.
        let mut next = [0_u32; LONGEST_CODE as usize + 2];
        let span = |length: u32| 1 << LONGEST_CODE >> length;
        lengths.iter().filter(|&&length| length > 0).for_each(|&length| next[length as usize + 1] += span(length));
        (1..next.len()).for_each(|length| next[length] += next[length - 1]);
        if next[next.len() - 1] > span(0) {
            return Err(damaged("a block has too many codes"));
        }
        self.quick.fill(Entry::UNKNOWN);
        self.long.clear();
        for (symbol, &length) in (0..).zip(lengths).filter(|(_, length)| **length > 0) {
            let (start, entry) = (next[length as usize], Entry(meaning(symbol).0 + length * Entry::CODE_BIT));
            next[length as usize] += span(length);
            if length <= SIZE.ilog2() {
                let first = (start.reverse_bits() >> (32 - LONGEST_CODE)) as usize;
                self.quick[first..].iter_mut().step_by(1 << length).for_each(|slot| *slot = entry);
            } else {
                self.long.push((start + span(length), entry));
            }
        }
        self.long.sort_unstable_by_key(|&(end, _)| end);
        Ok(())
    }

    /// Joins each literal with what follows it. That lies at a lower place, and so is not joined yet.
    fn join(&mut self) {
        for at in (0..SIZE).rev() {
            let first = self.quick[at];
            self.quick[at] = first.then(self.quick[(at >> first.bits()) % SIZE], SIZE.ilog2());
        }
    }
}

#[derive(Default)]
pub(super) struct Codes {
    /// For literals, lengths and the end.
    pub lengths: Table<2048>,
    pub distances: Table<512>,
    are_fixed: bool,
}

impl Codes {
    /// Makes them those that the format lays down.
    pub fn fix(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.are_fixed, true) {
            return Ok(());
        }
        self.lengths.fill(&[&[8; 144][..], &[9; 112], &[7; 24], &[8; 8]].concat(), Entry::of_length)?;
        self.distances.fill(&[5; 32], Entry::of_distance)
    }

    /// Reads them from a block's header.
    pub fn read(&mut self, bits: &mut Bits) -> io::Result<()> {
        let [first, second, own] = [(5, 257), (5, 1), (4, 4)].map(|(width, least)| bits.take(width) as usize + least);
        let (mut own_lengths, mut table) = ([0; 19], Table::<128>::default());
        HEADER_ORDER[..own].iter().for_each(|&symbol| own_lengths[symbol] = bits.take(3));
        table.fill(&own_lengths, |symbol| Entry(symbol << 8))?;
        let mut lengths = Vec::with_capacity(first + second);
        while lengths.len() < first + second {
            let entry = table.quick(bits.peek());
            bits.take(entry.bits());
            let (length, times) = match (entry.bytes()[0], lengths.last()) {
                _ if entry.is_special() => break,
                (length @ ..16, _) => (length.into(), 1),
                (16, Some(&last)) => (last, 3 + bits.take(2)),
                (17, _) => (0, 3 + bits.take(3)),
                (18, _) => (0, 11 + bits.take(7)),
                _ => break,
            };
            lengths.resize(lengths.len() + times as usize, length);
        }
        if lengths.len() != first + second {
            return Err(damaged("a block's codes are wrong"));
        }
        self.are_fixed = false;
        self.lengths.fill(&lengths[..first], Entry::of_length)?;
        self.lengths.join();
        self.distances.fill(&lengths[first..], Entry::of_distance)
    }
}
