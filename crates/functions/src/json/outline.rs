//! Reduces a JSON text to what decides whether it is well formed, 64 bytes at a time and without a branch on its content.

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
        skep_simd::has_avx512().then(|| Box::new(Self { marks: [0; _], mark_count: 0, quotes: [0; _], quote_count: 0 }))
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
            // SAFETY: there is an outline only where the processor has the instructions.
            return unsafe { self.trace_wide(text) };
        }
        false
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512bw,avx512vbmi2,bmi1,bmi2,pclmulqdq,popcnt")]
    #[expect(clippy::cast_possible_truncation, reason = "places in the text have 16 bits")]
    fn trace_wide(&mut self, text: &[u8]) -> bool {
        use std::arch::x86_64::*;
        let all = |byte: u8| _mm512_set1_epi8(byte.cast_signed());
        // SAFETY: any 64 bytes are a vector.
        let places = unsafe { std::mem::transmute::<[u8; BLOCK], __m512i>(std::array::from_fn(|at| at as u8)) };
        let (mut mark_count, mut quote_count, mut faults) = (0, 0, 0);
        // Each mask of the block before, whose last bit matters to this block.
        let [mut last_inside, mut last_digits, mut last_dots, mut last_zeros] = [0_u64; 4];
        let after = |mask: u64, last: &mut u64| mask << 1 | std::mem::replace(last, mask) >> 63;
        for start in (0..text.len()).step_by(BLOCK) {
            let present = _bzhi_u64(u64::MAX, (text.len() - start).min(BLOCK) as u32);
            // SAFETY: the mask leaves out what is beyond the text.
            let block = unsafe { _mm512_maskz_loadu_epi8(present, text.as_ptr().add(start).cast()) };
            let equal = |byte: u8| _mm512_cmpeq_epi8_mask(block, all(byte));
            let quotes = equal(b'"');
            if quotes.count_ones() as usize > BLOCK / 2 {
                return false;
            }
            // Multiplying by ones without carries gives the parity of the quotes up to each place.
            let parity = _mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(quotes.cast_signed()), _mm_set1_epi8(-1));
            last_inside = (_mm_cvtsi128_si64(parity) ^ (last_inside.cast_signed() >> 63)).cast_unsigned();

            let digits = _mm512_cmplt_epu8_mask(_mm512_sub_epi8(block, all(b'0')), all(10)) & !last_inside;
            let later_digits = digits & after(digits, &mut last_digits);
            let leading_zeros = equal(b'0') & digits & !later_digits & !after(equal(b'.'), &mut last_dots);
            faults |= equal(b'\\') | digits & after(leading_zeros, &mut last_zeros);

            let kept = present & !later_digits & (!last_inside | quotes);
            let marks = _mm512_maskz_compress_epi8(kept, _mm512_mask_mov_epi8(block, digits, all(b'1')));
            let found = _mm512_cvtepu8_epi16(_mm512_castsi512_si256(_mm512_maskz_compress_epi8(quotes, places)));
            let found = _mm512_add_epi16(found, _mm512_set1_epi16(start as i16));
            // SAFETY: each slice has 64 bytes.
            unsafe {
                _mm512_storeu_si512(self.marks[mark_count..mark_count + BLOCK].as_mut_ptr().cast(), marks);
                _mm512_storeu_si512(self.quotes[quote_count..quote_count + BLOCK / 2].as_mut_ptr().cast(), found);
            }
            mark_count += kept.count_ones() as usize;
            quote_count += quotes.count_ones() as usize;
        }
        (self.mark_count, self.quote_count) = (mark_count, quote_count);
        faults == 0
    }
}
