//! The numbers under ORC's run-length encodings: big-endian bit packing and zigzag.

/// The most values in one run of integers.
pub const MAX_RUN: usize = 512;

/// The bit width that each five-bit code stands for.
pub const WIDTHS: [u32; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56,
    64,
];

/// Values are packed eight at a time, so [`unpack`] looks at this many bytes past the last value.
pub const SLACK: usize = 64;

/// The code of the narrowest width that holds `bits`.
#[inline]
#[expect(clippy::cast_possible_truncation, reason = "codes are below 32")]
pub fn width_code(bits: u32) -> u8 {
    match bits {
        ..=24 => bits.saturating_sub(1) as u8,
        25..=32 => (11 + bits.div_ceil(2)) as u8,
        _ => (23 + bits.min(64).div_ceil(8)) as u8,
    }
}

/// The narrowest width that holds `bits`.
#[inline]
pub fn closest_width(bits: u32) -> u32 {
    WIDTHS[usize::from(width_code(bits))]
}

/// The bits that `value` needs.
#[inline]
pub fn bits_of(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

/// The bytes that `count` values of `width` bits take.
#[inline]
pub fn packed_len(count: usize, width: u32) -> usize {
    (count * width as usize).div_ceil(8)
}

#[inline]
pub fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63).cast_unsigned()
}

#[inline]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1).cast_signed() ^ -(value & 1).cast_signed()
}

macro_rules! for_width {
    ($width:expr, $function:ident $arguments:tt) => {
        for_width!($width, $function $arguments, 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 26 28 30 32 40 48 56)
    };
    ($width:expr, $function:ident $arguments:tt, $($known:literal)*) => {
        match $width {
            $($known => $function::<$known> $arguments,)*
            _ => $function::<64> $arguments,
        }
    };
}

/// Appends `values`, none of which has more than `width` bits. The width is one of [`WIDTHS`].
pub fn pack(values: &[u64], width: u32, out: &mut Vec<u8>) {
    let start = out.len();
    let end = start + packed_len(values.len(), width);
    out.resize(end + SLACK, 0);
    let (groups, rest) = values.as_chunks();
    for_width!(width, pack_groups(groups, &mut out[start..]));
    if !rest.is_empty() {
        let mut last = [0; 8];
        last[..rest.len()].copy_from_slice(rest);
        for_width!(width, pack_groups(&[last], &mut out[start + groups.len() * width as usize..]));
    }
    out.truncate(end);
}

#[inline(never)]
fn pack_groups<const WIDTH: usize>(groups: &[[u64; 8]], out: &mut [u8]) {
    for (index, group) in groups.iter().enumerate() {
        let mut words = [0u64; 8];
        for (place, &value) in group.iter().enumerate() {
            let (word, end) = (place * WIDTH / 64, place * WIDTH % 64 + WIDTH);
            if end <= 64 {
                words[word] |= value << (64 - end);
            } else {
                words[word] |= value >> (end - 64);
                words[word + 1] |= value << (128 - end);
            }
        }
        let (target, _) = out[index * WIDTH..][..WIDTH.next_multiple_of(8)].as_chunks_mut();
        target.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_be_bytes());
    }
}

/// Unpacks `count` values from `bytes`, which goes on for [`SLACK`] more. Up to seven more places of `out` are spoilt.
pub fn unpack(bytes: &[u8], width: u32, count: usize, out: &mut [i64]) {
    let (groups, _) = out[..count.next_multiple_of(8)].as_chunks_mut();
    for_width!(width, unpack_groups(bytes, groups));
}

#[inline(never)]
fn unpack_groups<const WIDTH: usize>(bytes: &[u8], groups: &mut [[i64; 8]]) {
    for (index, group) in groups.iter_mut().enumerate() {
        let source = &bytes[index * WIDTH..][..7 * WIDTH / 8 + 8];
        for (place, value) in group.iter_mut().enumerate() {
            // Widths above 56 start on a byte, so eight bytes always hold the whole value.
            let mut word = [0; 8];
            word.copy_from_slice(&source[place * WIDTH / 8..][..8]);
            *value = (u64::from_be_bytes(word) << (place * WIDTH % 8) >> (64 - WIDTH)).cast_signed();
        }
    }
}
