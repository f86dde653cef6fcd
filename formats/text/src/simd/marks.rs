//! A bit for each byte of a block, after which finding the next such byte takes one load.

use super::{Chunk, Kernel, Lanes, Level, word_at};

/// Some ASCII bytes, and either all the other bytes or none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ByteSet {
    /// By a byte's low four bits, a bit for each value of its high four.
    pub(super) rows: [u8; 16],
    pub(super) beyond_ascii: bool,
}

impl ByteSet {
    pub fn new(is_member: impl Fn(u8) -> bool, beyond_ascii: bool) -> Self {
        let mut rows = [0; 16];
        (0..128).filter(|&byte| is_member(byte)).for_each(|byte| rows[usize::from(byte & 15)] |= 1 << (byte >> 4));
        Self { rows, beyond_ascii }
    }

    #[inline(always)]
    pub fn contains(&self, byte: u8) -> bool {
        if byte < 128 { self.rows[usize::from(byte & 15)] >> (byte >> 4) & 1 == 1 } else { self.beyond_ascii }
    }

    pub fn line_ends() -> Self {
        Self::new(|byte| byte == b'\n' || byte == b'\r', false)
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            rows: std::array::from_fn(|at| self.rows[at] | other.rows[at]),
            beyond_ascii: self.beyond_ascii || other.beyond_ascii,
        }
    }

    pub fn meets(self, other: Self) -> bool {
        (0..=128).any(|byte| self.contains(byte) && other.contains(byte))
    }
}

/// The places of certain bytes in a text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Marks(
    /// Little-endian, and followed by a word of zeros, so that a word can be loaded at any byte.
    Vec<[u8; 8]>,
);

impl Marks {
    pub fn of_byte(level: Level, text: &[u8], byte: u8) -> Self {
        Self::of(level, text, byte)
    }

    pub fn of_set(level: Level, text: &[u8], set: ByteSet) -> Self {
        Self::of(level, text, set)
    }

    /// The bytes of `set`, and the end of every line, for [`Marks::first`].
    pub fn within_lines(level: Level, text: &[u8], set: ByteSet) -> Self {
        let mut marks = Self::of(level, text, set.union(ByteSet::line_ends()));
        marks.0.as_flattened_mut()[text.len() / 8] |= 1 << (text.len() % 8);
        marks
    }

    /// Of `count` words, which `word` gives in order.
    #[inline(always)]
    pub fn from_words(count: usize, mut word: impl FnMut(usize) -> u64) -> Self {
        let mut words = vec![[0; 8]; count + 1];
        for (index, slot) in words[..count].iter_mut().enumerate() {
            *slot = word(index).to_le_bytes();
        }
        Self(words)
    }

    fn of(level: Level, text: &[u8], wanted: impl Wanted) -> Self {
        let mut words = vec![[0; 8]; text.len() / 64 + 2];
        level.run(Mark { text, wanted, words: &mut words });
        Self(words)
    }

    /// The marks of the 64 bytes from `64 * index` on.
    #[inline(always)]
    pub fn word(&self, index: usize) -> u64 {
        u64::from_le_bytes(self.0[index])
    }

    /// The first mark from `from` on. There must be one.
    #[inline(always)]
    pub fn first(&self, mut from: usize) -> usize {
        loop {
            let bits = word_at(self.0.as_flattened(), from / 8) >> (from % 8);
            if bits != 0 {
                return from + bits.trailing_zeros() as usize;
            }
            from += 56;
        }
    }

    /// The first mark in `from..end`, or else `end`.
    #[inline(always)]
    pub fn next(&self, mut from: usize, end: usize) -> usize {
        while let Some(word) = self.0.as_flattened().get(from / 8..).and_then(<[u8]>::first_chunk) {
            let bits = u64::from_le_bytes(*word) >> (from % 8);
            if bits != 0 {
                return end.min(from + bits.trailing_zeros() as usize);
            }
            from += 56;
            if from >= end {
                break;
            }
        }
        end
    }
}

trait Wanted: Copy {
    fn find(&self, lanes: impl Lanes, chunk: &Chunk) -> u64;
}

impl Wanted for u8 {
    #[inline(always)]
    fn find(&self, lanes: impl Lanes, chunk: &Chunk) -> u64 {
        lanes.equal(chunk, *self)
    }
}

impl Wanted for ByteSet {
    #[inline(always)]
    fn find(&self, lanes: impl Lanes, chunk: &Chunk) -> u64 {
        lanes.members(chunk, self)
    }
}

struct Mark<'a, W> {
    text: &'a [u8],
    wanted: W,
    words: &'a mut [[u8; 8]],
}

impl<W: Wanted> Kernel for Mark<'_, W> {
    #[inline(always)]
    fn run(self, lanes: impl Lanes) {
        let Self { text, wanted, words } = self;
        let (chunks, rest) = text.as_chunks();
        for (chunk, word) in chunks.iter().zip(words.iter_mut()) {
            *word = wanted.find(lanes, chunk).to_le_bytes();
        }
        let mut last = [0; 64];
        last[..rest.len()].copy_from_slice(rest);
        words[chunks.len()] = (wanted.find(lanes, &last) & ((1 << rest.len()) - 1)).to_le_bytes();
    }
}
