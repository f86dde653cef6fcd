//! Traces an outline with AVX-512 or AVX2.

#![expect(clippy::cast_possible_truncation, reason = "places in the text have 16 bits")]

use std::arch::x86_64::*;
use std::mem::{replace, transmute};

use skep_dictionary::padded;

use super::{BLOCK, Outline};

/// Each mask of the block before, whose last bit matters to the next block, and the faults so far.
#[derive(Default)]
struct Sieve {
    inside: u64,
    digits: u64,
    dots: u64,
    zeros: u64,
    faults: u64,
}

impl Sieve {
    /// Which bytes of the next block belong to the outline. Each mask has a bit for each byte of its kind.
    #[inline]
    #[target_feature(enable = "pclmulqdq")]
    fn sift(&mut self, digits: u64, [quotes, zeros, dots, backslashes]: [u64; 4]) -> u64 {
        let after = |mask: u64, last: &mut u64| mask << 1 | replace(last, mask) >> 63;
        // Multiplying by ones without carries gives the parity of the quotes up to each place.
        let parity = _mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(quotes.cast_signed()), _mm_set1_epi8(-1));
        self.inside = (_mm_cvtsi128_si64(parity) ^ (self.inside.cast_signed() >> 63)).cast_unsigned();

        let digits = digits & !self.inside;
        let later_digits = digits & after(digits, &mut self.digits);
        let leading_zeros = zeros & digits & !later_digits & !after(dots, &mut self.dots);
        self.faults |= backslashes | digits & after(leading_zeros, &mut self.zeros);
        !later_digits & (!self.inside | quotes)
    }
}

/// For each byte, the places of its ones.
static ONES: [[u8; 8]; 256] = {
    let (mut ones, mut at) = ([[0; 8]; 256], 0);
    while at < 256 * 8 {
        let (byte, bit) = (at / 8, at % 8);
        ones[byte][(byte as u8 & ((1 << bit) - 1)).count_ones() as usize] = bit as u8;
        at += 1;
    }
    ones
};

impl Outline {
    #[target_feature(enable = "avx512bw,avx512vbmi2,bmi1,bmi2,pclmulqdq,popcnt")]
    pub(super) fn with_avx512(&mut self, text: &[u8]) -> bool {
        let all = |byte: u8| _mm512_set1_epi8(byte.cast_signed());
        // SAFETY: any 64 bytes are a vector.
        let places = unsafe { transmute::<[u8; BLOCK], __m512i>(std::array::from_fn(|at| at as u8)) };
        let (mut mark_count, mut quote_count, mut sieve) = (0, 0, Sieve::default());
        for start in (0..text.len()).step_by(BLOCK) {
            let present = _bzhi_u64(u64::MAX, (text.len() - start).min(BLOCK) as u32);
            // SAFETY: the mask leaves out what is beyond the text.
            let block = unsafe { _mm512_maskz_loadu_epi8(present, text.as_ptr().add(start).cast()) };
            let equal = |byte: u8| _mm512_cmpeq_epi8_mask(block, all(byte));
            let quotes = equal(b'"');
            if quotes.count_ones() as usize > BLOCK / 2 {
                return false;
            }
            let digits = _mm512_cmplt_epu8_mask(_mm512_sub_epi8(block, all(b'0')), all(10));
            let kept = present & sieve.sift(digits, [quotes, equal(b'0'), equal(b'.'), equal(b'\\')]);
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
        sieve.faults == 0
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,pclmulqdq,popcnt")]
    pub(super) fn with_avx2(&mut self, text: &[u8]) -> bool {
        let all = |byte: u8| _mm256_set1_epi8(byte.cast_signed());
        let is_digit = |half| _mm256_cmpgt_epi8(all(0x80 + 10), _mm256_add_epi8(half, all(0x80 - b'0')));
        let bits = |half| u64::from(_mm256_movemask_epi8(half).cast_unsigned());
        let eight = |bytes: [u8; 8]| _mm_cvtsi64_si128(i64::from_le_bytes(bytes));
        let (mut mark_count, mut quote_count, mut sieve) = (0, 0, Sieve::default());
        for next in (0..text.len()).step_by(BLOCK) {
            // The last block is moved back to end with the text, and its first bytes are then passed over.
            let start = next.min(text.len().saturating_sub(BLOCK));
            let (passed, present) = (next - start, _bzhi_u64(u64::MAX, (text.len() - next).min(BLOCK) as u32));
            // SAFETY: any 64 bytes are two vectors.
            let [low, high] = unsafe { transmute::<[u8; BLOCK], [__m256i; 2]>(padded(&text[start..])) };
            let mask = |low, high| (bits(low) | bits(high) << 32) >> passed;
            let equal = |byte: u8| mask(_mm256_cmpeq_epi8(low, all(byte)), _mm256_cmpeq_epi8(high, all(byte)));
            let quotes = equal(b'"');
            if quotes.count_ones() as usize > BLOCK / 2 {
                return false;
            }
            let digits = mask(is_digit(low), is_digit(high));
            let kept = present & sieve.sift(digits, [quotes, equal(b'0'), equal(b'.'), equal(b'\\')]);
            let with_ones = |half| _mm256_blendv_epi8(half, all(b'1'), is_digit(half));
            // SAFETY: two vectors are 64 bytes.
            let groups = unsafe { transmute::<[__m256i; 2], [[u8; 8]; 8]>([with_ones(low), with_ones(high)]) };

            let (marks, found) = (&mut self.marks[mark_count..][..BLOCK], &mut self.quotes[quote_count..][..BLOCK]);
            let (mut marks, mut found, mut first) =
                (marks.as_mut_ptr(), found.as_mut_ptr(), _mm_set1_epi16(start as i16));
            for (index, group) in groups.into_iter().enumerate() {
                let (kept, quotes) = ((kept << passed >> (8 * index)) & 0xff, (quotes << passed >> (8 * index)) & 0xff);
                // SAFETY: each of the eight groups writes eight entries and moves on by no more, within the 64.
                unsafe {
                    _mm_storel_epi64(marks.cast(), _mm_shuffle_epi8(eight(group), eight(ONES[kept as usize])));
                    _mm_storeu_si128(
                        found.cast(),
                        _mm_add_epi16(_mm_cvtepu8_epi16(eight(ONES[quotes as usize])), first),
                    );
                    (marks, found) = (marks.add(kept.count_ones() as usize), found.add(quotes.count_ones() as usize));
                }
                first = _mm_add_epi16(first, _mm_set1_epi16(8));
            }
            mark_count += kept.count_ones() as usize;
            quote_count += quotes.count_ones() as usize;
        }
        (self.mark_count, self.quote_count) = (mark_count, quote_count);
        sieve.faults == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The marks and the quotes, byte by byte.
    fn plainly(text: &[u8]) -> Option<(Vec<u8>, Vec<u16>)> {
        let (mut marks, mut quotes, mut after_digit, mut after_leading_zero) = (Vec::new(), Vec::new(), false, false);
        for (at, &byte) in text.iter().enumerate() {
            let is_inside = quotes.len() % 2 == 1;
            let is_digit = byte.is_ascii_digit() && !is_inside;
            match byte {
                b'\\' => return None,
                _ if is_digit && after_leading_zero => return None,
                _ if is_digit => marks.extend((!after_digit).then_some(b'1')),
                _ => marks.extend((!is_inside || byte == b'"').then_some(byte)),
            }
            quotes.extend((byte == b'"').then_some(at as u16));
            after_leading_zero = is_digit && byte == b'0' && !after_digit && !text[..at].ends_with(b".");
            after_digit = is_digit;
        }
        Some((marks, quotes))
    }

    #[test]
    fn every_level_gives_the_outline_of_a_plain_loop() {
        const BYTES: &[u8] = b"\"\"\"0123456789.../::,,{}[]ab \xc3\xb0";
        let Some(mut outline) = Outline::new() else { return };
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let byte = |_| if random.usize(..999) == 0 { b'\\' } else { BYTES[random.usize(..BYTES.len())] };
            let text: Vec<_> = (0..300).map(byte).collect();
            let text = &text[..random.usize(..300)];
            let mut check = |trace: &dyn Fn(&mut Outline) -> bool| {
                let traced = trace(&mut outline).then(|| (outline.marks().to_vec(), outline.quotes().to_vec()));
                assert_eq!(traced, plainly(text), "{}", text.escape_ascii());
            };
            check(&|outline| outline.trace(text));
            // SAFETY: there is an outline only where the processor has the instructions.
            check(&|outline| unsafe { outline.with_avx2(text) });
        }
    }
}
