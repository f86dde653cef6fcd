//! Unsigned numbers as Snappy, ORC and Parquet write them: seven bits to a byte, lowest first.

/// Appends `value`.
#[inline]
#[expect(clippy::cast_possible_truncation, reason = "seven bits at a time")]
pub fn push(out: &mut Vec<u8>, value: impl Into<u128>) {
    let mut value = value.into();
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// The varint that starts `bytes` and its length, unless it is cut short or passes 128 bits.
#[inline]
pub fn read(bytes: &[u8]) -> Option<(u128, usize)> {
    if let Some(&head) = bytes.first_chunk() {
        let word = u64::from_le_bytes(head);
        let ends = !word & 0x8080_8080_8080_8080;
        if ends != 0 {
            // Close the gaps that the continuation bits leave, in three halvings.
            let word = word & (ends ^ (ends - 1));
            let word = word & 0x007f_007f_007f_007f | (word & 0x7f00_7f00_7f00_7f00) >> 1;
            let word = word & 0x0000_3fff_0000_3fff | (word & 0x3fff_0000_3fff_0000) >> 2;
            let word = word & 0x0fff_ffff | (word >> 32) << 28;
            return Some((word.into(), ends.trailing_zeros() as usize / 8 + 1));
        }
    }
    let len = bytes.iter().take(19).position(|&byte| byte < 0x80)? + 1;
    let value = bytes[..len].iter().rev().fold(0, |value, &byte| value << 7 | u128::from(byte & 0x7f));
    (len < 19 || bytes[18] < 4).then_some((value, len))
}

/// Like [`read`], for a size or a count, which has at most five bytes. Returns it with the bytes after it.
#[inline]
pub fn read_size(bytes: &[u8]) -> Option<(usize, &[u8])> {
    let (size, len) = read(bytes).filter(|&(_, len)| len <= LONGEST_SIZE)?;
    Some((size.try_into().ok()?, &bytes[len..]))
}

/// The most bytes that [`read_size`] takes.
pub const LONGEST_SIZE: usize = 5;
