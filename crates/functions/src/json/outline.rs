//! Reduces a JSON text to what decides whether it is well formed, 64 bytes at a time and without a branch on its content.

#[cfg(target_arch = "x86_64")]
mod x86;

/// Longer texts have no outline.
const MOST_BYTES: usize = 8 << 10;

const BLOCK: usize = 64;

/// A text without the content of its strings, and with each run of digits as `1`. So `{"id":-305,"os":"ios"}` is
/// `{"":-1,"":""}`. Of two texts with one outline, both are JSON or neither is.
pub(super) struct Outline {
    marks: [u8; MOST_BYTES + BLOCK],
    mark_count: usize,
    quotes: [u16; MOST_BYTES / 2 + BLOCK],
    quote_count: usize,
}

impl Outline {
    /// `None` on a processor that would be no quicker at this than at walking the text.
    pub(super) fn new() -> Option<Box<Self>> {
        skep_simd::has_avx2().then(|| Box::new(Self { marks: [0; _], mark_count: 0, quotes: [0; _], quote_count: 0 }))
    }

    pub(super) fn marks(&self) -> &[u8] {
        &self.marks[..self.mark_count]
    }

    /// Where each quote is in the text.
    pub(super) fn quotes(&self) -> &[u16] {
        &self.quotes[..self.quote_count]
    }

    /// Becomes the outline of `text`. Gives up on a backslash, on digits that start with a needless zero, and on a text
    /// that is long or mostly quotes.
    #[inline]
    pub(super) fn trace(&mut self, text: &[u8]) -> bool {
        #[cfg(target_arch = "x86_64")]
        if text.len() <= MOST_BYTES {
            // SAFETY: there is an outline only where the processor has AVX2.
            return unsafe { if skep_simd::has_avx512() { self.with_avx512(text) } else { self.with_avx2(text) } };
        }
        false
    }
}
