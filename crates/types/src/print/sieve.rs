//! Finds the bytes that a format must quote or escape, many at a time.

use super::Plain;
use super::line::append_start;

pub(super) const CHUNK: usize = 16;

/// Looks for the bytes that a [`Plain`] string lacks. Each is repeated to fill a chunk.
pub(super) struct Sieve {
    specials: [[u8; CHUNK]; 4],
    least: [u8; CHUNK],
}

impl Sieve {
    pub const fn new(&Plain { specials: [a, b, c, d], least, .. }: &Plain) -> Self {
        Self { specials: [[a; CHUNK], [b; CHUNK], [c; CHUNK], [d; CHUNK]], least: [least; CHUNK] }
    }

    #[inline(always)]
    fn is_special(&self, byte: u8) -> bool {
        byte < self.least[0] || self.specials.iter().any(|special| special[0] == byte)
    }

    /// A bit for each byte that is plain.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn plain_bits(&self, chunk: &[u8; CHUNK]) -> u64 {
        use std::arch::x86_64::{_mm_andnot_si128, _mm_cmpeq_epi8, _mm_loadu_si128, _mm_max_epu8, _mm_movemask_epi8};
        // SAFETY: every x86-64 has SSE2, and each load covers exactly one chunk.
        unsafe {
            let bytes = _mm_loadu_si128(chunk.as_ptr().cast());
            let mut plain = _mm_cmpeq_epi8(_mm_max_epu8(bytes, _mm_loadu_si128(self.least.as_ptr().cast())), bytes);
            for special in &self.specials {
                plain = _mm_andnot_si128(_mm_cmpeq_epi8(bytes, _mm_loadu_si128(special.as_ptr().cast())), plain);
            }
            _mm_movemask_epi8(plain).cast_unsigned().into()
        }
    }

    /// A bit for each byte that is plain.
    #[cfg(not(target_arch = "x86_64"))]
    fn plain_bits(&self, chunk: &[u8; CHUNK]) -> u64 {
        chunk.iter().rev().fold(0, |bits, &byte| bits << 1 | u64::from(!self.is_special(byte)))
    }

    /// How many plain bytes `piece` starts with. It has up to four whole chunks.
    #[inline(always)]
    fn plain_in<const N: usize>(&self, piece: &[u8; N]) -> usize {
        let mut bits = 0;
        for (at, chunk) in piece.as_chunks().0.iter().enumerate() {
            bits |= self.plain_bits(chunk) << (CHUNK * at);
        }
        bits.trailing_ones() as usize
    }

    /// The place of the first byte that is not plain.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        let (chunks, rest) = text.as_chunks::<CHUNK>();
        let mut lengths = chunks.iter().map(|chunk| self.plain_in(chunk)).enumerate();
        match lengths.find(|&(_, plain)| plain < CHUNK) {
            Some((chunk, plain)) => Some(CHUNK * chunk + plain),
            None => rest.iter().position(|&byte| self.is_special(byte)).map(|at| text.len() - rest.len() + at),
        }
    }

    /// Appends the first `length` of `bytes`, and says whether they are plain. It is quickest for up to `N`.
    #[inline(always)]
    pub fn append<const N: usize>(&self, bytes: &[u8], length: usize, out: &mut Vec<u8>) -> bool {
        match bytes.first_chunk::<N>() {
            Some(piece) if length <= N => {
                append_start(piece, length, out);
                self.plain_in(piece) >= length
            }
            _ => self.append_long(&bytes[..length], out),
        }
    }

    #[inline(never)]
    fn append_long(&self, text: &[u8], out: &mut Vec<u8>) -> bool {
        out.extend_from_slice(text);
        self.find(text).is_none()
    }
}
