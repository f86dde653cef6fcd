//! Reads bits, the highest of each byte first.

/// A place in some bytes, after which come endless zeros.
#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self { bytes, at }
    }

    /// How many bits lie before it.
    pub fn at(&self) -> usize {
        self.at
    }

    /// The next 57 bits or more, from the top of a word down.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.at / 8..).unwrap_or_default();
        u64::from_be_bytes(rest.first_chunk().copied().unwrap_or_else(|| padded(rest))) << (self.at % 8)
    }

    #[inline(always)]
    pub fn skip(&mut self, count: u32) {
        self.at += count as usize;
    }

    pub fn skip_to_byte(&mut self) {
        self.at = self.at.next_multiple_of(8);
    }

    /// From 1 to 32 bits.
    #[expect(clippy::cast_possible_truncation, reason = "at most 32 bits are left")]
    pub fn take(&mut self, count: u32) -> u32 {
        let value = self.peek() >> (64 - count);
        self.skip(count);
        value as u32
    }
}

#[cold]
fn padded(rest: &[u8]) -> [u8; 8] {
    std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))
}
