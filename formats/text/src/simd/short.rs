//! Searches that usually end within a few bytes, too soon to pay for a choice of instructions at run time.

/// The offset of the first `"` or `\` from `start` on, or the length of `text`.
#[inline(always)]
pub(crate) fn find_quote_or_backslash(text: &[u8], start: usize) -> usize {
    find(
        text,
        start,
        |chunk| within(chunk, b'"', b'"') | within(chunk, b'\\', b'\\'),
        |byte| byte == b'"' || byte == b'\\',
    )
}

/// The offset of the first byte from `start` on that is not a digit, or the length of `text`.
#[inline(always)]
pub(crate) fn find_non_digit(text: &[u8], start: usize) -> usize {
    find(text, start, |chunk| within(chunk, b'0', b'9') ^ 0xffff, |byte| !byte.is_ascii_digit())
}

#[inline(always)]
fn find(text: &[u8], start: usize, marks: impl Fn(&[u8; 16]) -> u32, is_mark: impl Fn(u8) -> bool) -> usize {
    let mut at = start;
    while let Some(chunk) = text.get(at..).and_then(<[u8]>::first_chunk) {
        let found = marks(chunk);
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += 16;
    }
    let left = text.len().saturating_sub(at);
    match text.last_chunk() {
        // The last chunk overlaps what has been searched already.
        Some(chunk) => text.len() - left + ((marks(chunk) | 1 << 16) >> (16 - left)).trailing_zeros() as usize,
        None => (at..text.len()).find(|&at| is_mark(text[at])).unwrap_or(text.len()),
    }
}

/// A bit for each byte from `low` to `high`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn within(chunk: &[u8; 16], low: u8, high: u8) -> u32 {
    use std::arch::x86_64::{
        _mm_cmpeq_epi8, _mm_loadu_si128, _mm_max_epu8, _mm_min_epu8, _mm_movemask_epi8, _mm_set1_epi8,
    };
    // SAFETY: every x86-64 has SSE2, and the load covers exactly `chunk`.
    unsafe {
        let bytes = _mm_loadu_si128(chunk.as_ptr().cast());
        let clamped =
            _mm_min_epu8(_mm_max_epu8(bytes, _mm_set1_epi8(low.cast_signed())), _mm_set1_epi8(high.cast_signed()));
        _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, clamped)).cast_unsigned()
    }
}

/// A bit for each byte from `low` to `high`.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "16 bits")]
fn within(chunk: &[u8; 16], low: u8, high: u8) -> u32 {
    skep_simd::bits_of(chunk, |byte| (low..=high).contains(&byte)) as u32
}
