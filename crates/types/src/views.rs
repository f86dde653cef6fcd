//! Makes the views of a whole column of strings, as pairs of words, which vectors can hold.

use arrow::array::{Array, StringViewArray};
use arrow::buffer::{Buffer, NullBuffer};
use skep_simd::widely;

/// The longest value that a view holds within itself.
pub const INLINE: usize = 12;

/// The bytes that must follow the last string for [`end_to_end`].
const SLACK: usize = 16;

/// The low and the high word of each view.
#[inline(always)]
pub fn words(views: &[u128]) -> &[[u64; 2]] {
    // SAFETY: the items have one size, any bits make either, and words need less alignment.
    unsafe { std::slice::from_raw_parts(views.as_ptr().cast(), views.len()) }
}

/// Replaces each view by what `f` makes of its [`words`] and of the next input, with the widest instructions.
#[inline(always)]
pub fn update<I: Iterator>(views: &mut [u128], inputs: I, f: impl Fn([u64; 2], I::Item) -> [u64; 2]) {
    // SAFETY: as for `words`.
    let words: &mut [[u64; 2]] = unsafe { std::slice::from_raw_parts_mut(views.as_mut_ptr().cast(), views.len()) };
    widely(
        #[inline(always)]
        move || {
            for ([low, high], input) in words.iter_mut().zip(inputs) {
                [*low, *high] = f([*low, *high], input);
            }
        },
    );
}

/// The length in a view's low word.
#[inline(always)]
pub fn len_of(low: u64) -> u64 {
    low & 0xffff_ffff
}

/// The view of a string that begins with `head`. Its `place` is the high word that it needs if it is long.
#[inline(always)]
pub fn view([first, second]: [u64; 2], len: u64, place: u64) -> [u64; 2] {
    let kept = |bytes: u64| (1_u64 << (4 * bytes) << (4 * bytes)).wrapping_sub(1);
    let held = (first >> 32 | second << 32) & kept(len.clamp(4, 12) - 4);
    [len | (first & kept(len.min(4))) << 32, if len > INLINE as u64 { place } else { held }]
}

/// Like [`view`], for a loop that takes one string at a time. The string lies at `offset` in buffer `index`.
#[inline(always)]
pub fn view_of(head: [u8; INLINE], len: usize, index: u32, offset: usize) -> u128 {
    /// For each length, the bits that a view takes from the first four bytes, and from the next eight.
    const KEPT: [[u64; 2]; INLINE + 2] = {
        let (mut kept, mut len) = ([[u64::MAX, 0]; _], 0);
        while len <= INLINE {
            let bits = ((1_u128 << (8 * len)) - 1) << 32;
            #[expect(clippy::cast_possible_truncation, reason = "each word is kept")]
            let words = [bits as u64, (bits >> 64) as u64];
            (kept[len], len) = (words, len + 1);
        }
        kept
    };
    let ([a, b, c, d, next @ ..], [low, high]) = (head, KEPT[len.min(INLINE + 1)]);
    let place = std::hint::select_unpredictable(len > INLINE, u64::from(index) | (offset as u64) << 32, 0);
    let low = len as u64 | u64::from(u32::from_le_bytes([a, b, c, d])) << 32 & low;
    u128::from(low) | u128::from(u64::from_le_bytes(next) & high | place) << 64
}

/// A column from its parts.
///
/// # Safety
/// Each view holds UTF-8, or names some in `buffers`.
pub unsafe fn strings(views: Vec<u128>, buffers: Vec<Buffer>, nulls: Option<NullBuffer>) -> StringViewArray {
    // SAFETY: the caller says so.
    let strings = unsafe { StringViewArray::new_unchecked(views.into(), buffers, nulls) };
    debug_assert!(strings.to_data().validate_full().is_ok());
    strings
}

/// The strings that lie in `bytes` from each of `offsets` to the next. Sixteen more bytes follow the last.
///
/// # Safety
/// The offsets do not fall, stay below 2^31, and have UTF-8 between each two.
pub unsafe fn end_to_end(mut bytes: Vec<u8>, offsets: &[u32], nulls: Option<NullBuffer>) -> StringViewArray {
    let (starts, ends) = (&offsets[..offsets.len() - 1], &offsets[1..]);
    let heads = &bytes[..];
    assert!(offsets[starts.len()] as usize + SLACK <= heads.len());
    // SAFETY: no offset lies past the last, which the slack follows.
    let head = move |&start: &u32| unsafe { heads.as_ptr().add(start as usize).cast::<u128>().read_unaligned() };
    let mut views = skep_simd::map(starts.iter(), head);
    update(&mut views, starts.iter().zip(ends), |head, (&start, &end)| {
        view(head, (end - start).into(), u64::from(start) << 32)
    });
    let longest = widely(|| starts.iter().zip(ends).fold(0, |longest, (start, end)| longest.max(end - start)));
    bytes.truncate(offsets[starts.len()] as usize);
    let buffers = if longest as usize > INLINE { vec![Buffer::from(bytes)] } else { Vec::new() };
    // SAFETY: each view holds or names the bytes between two offsets.
    unsafe { strings(views, buffers, nulls) }
}
