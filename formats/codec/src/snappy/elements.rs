//! Writes literals and copies.

#![expect(clippy::cast_possible_truncation, reason = "tags and offsets are the low bits of sizes")]

use std::hint::select_unpredictable;

use super::{COPY, LITERAL, LONGEST_COPY, LONGEST_SHORT_LITERAL, NEAR_COPY};

/// A literal of up to this many bytes is moved in one piece.
pub const SHORT: usize = 32;

/// Writes what a block starts with.
pub fn header(input: &[u8], out: &mut Vec<u8>) {
    crate::varint::push(out, u32::try_from(input.len()).expect("Snappy's lengths have 32 bits"));
    out.reserve(input.len() + 2 * SHORT);
}

/// Writes the first `literal_len` bytes of `rest`, which may be none, and then a copy.
#[inline(always)]
pub fn sequence(rest: &[u8], literal_len: usize, offset: usize, len: usize, out: &mut Vec<u8>) {
    let (Some(bytes), Some(room)) = (rest.first_chunk::<SHORT>(), out.spare_capacity_mut().get_mut(..SHORT + 5)) else {
        return long_sequence(&rest[..literal_len], offset, len, out);
    };
    if literal_len > SHORT || len > LONGEST_COPY {
        return long_sequence(&rest[..literal_len], offset, len, out);
    }
    let (copy, copy_size) = copy(offset, len);
    let literal_size = literal_len + usize::from(literal_len > 0);
    room[0].write((literal_len as u8).wrapping_sub(1) << 2 | LITERAL);
    room[1..=SHORT].write_copy_of_slice(bytes);
    room[literal_size..literal_size + 4].write_copy_of_slice(&copy);
    // SAFETY: the bytes up to the end of the copy were just written.
    unsafe { out.set_len(out.len() + literal_size + copy_size) };
}

#[inline(never)]
fn long_sequence(bytes: &[u8], offset: usize, len: usize, out: &mut Vec<u8>) {
    literal(bytes, out);
    for done in (0..len).step_by(LONGEST_COPY) {
        let (copy, size) = copy(offset, LONGEST_COPY.min(len - done));
        out.extend_from_slice(&copy);
        out.truncate(out.len() - (copy.len() - size));
    }
}

pub fn literal(bytes: &[u8], out: &mut Vec<u8>) {
    let Some(code) = bytes.len().checked_sub(1) else { return };
    if code < LONGEST_SHORT_LITERAL {
        out.push((code as u8) << 2 | LITERAL);
    } else {
        let extra = code.ilog2() as usize / 8;
        out.push(((LONGEST_SHORT_LITERAL + extra) as u8) << 2 | LITERAL);
        out.extend_from_slice(&code.to_le_bytes()[..=extra]);
    }
    out.extend_from_slice(bytes);
}

/// The bytes of one element, and how many of them count.
#[inline(always)]
fn copy(offset: usize, len: usize) -> ([u8; 4], usize) {
    let is_near = (len.wrapping_sub(4) < 8) & (offset < 2048);
    let near = (offset >> 8) << 5 | len.wrapping_sub(4) << 2 | usize::from(NEAR_COPY);
    let tag = select_unpredictable(is_near, near, (len - 1) << 2 | usize::from(COPY));
    (((offset << 8 | tag) as u32).to_le_bytes(), 3 - usize::from(is_near))
}
