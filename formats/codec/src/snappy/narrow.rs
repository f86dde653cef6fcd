//! Decodes one element after another: the common ones without branches, and the rest with every check.
//!
//! Each function appends to `out`, lets copies reach back to `start`, stops by `end`, and returns the input that is left.

use std::hint::select_unpredictable;
use std::ptr;

use super::{COPY, LITERAL, LONGEST_COPY, LONGEST_SHORT_LITERAL, NEAR_COPY};

/// What a tag says about its element.
#[derive(Clone, Copy)]
struct Tag {
    /// The bits of the next two bytes that belong to the offset.
    mask: u16,
    /// The bits of the offset that are in the tag. A literal has an offset here that only passes the check for
    /// overlap, and an element that is not common has one that fails it.
    offset: u16,
    len: u32,
}

#[expect(clippy::cast_possible_truncation, reason = "tags are bytes")]
static TAGS: [Tag; 256] = {
    let mut tags = [Tag { mask: 0, offset: 0, len: 1 }; 256];
    let mut tag = 0;
    while tag < 256 {
        let len = (tag >> 2) as u32 + 1;
        match tag as u8 & 3 {
            LITERAL if len as usize <= LONGEST_SHORT_LITERAL => tags[tag] = Tag { mask: 0, offset: len as u16, len },
            NEAR_COPY => tags[tag] = Tag { mask: 0xff, offset: (tag as u16 >> 5) << 8, len: (len - 1) % 8 + 4 },
            COPY => tags[tag] = Tag { mask: 0xffff, offset: 0, len },
            _ => {}
        }
        tag += 1;
    }
    tags
};

/// Decodes short literals, and copies that do not overlap their own output, while both buffers have room to spare.
/// Each is moved as 32 or 64 bytes, and the next overwrites the excess.
pub fn common_elements<'a>(input: &'a [u8], out: &mut Vec<u8>, start: usize, end: usize) -> &'a [u8] {
    const HALF: usize = LONGEST_COPY / 2;
    assert!(end <= out.capacity());
    let (input_stop, out_stop) = (input.len().saturating_sub(LONGEST_COPY + 1), end.saturating_sub(LONGEST_COPY));
    let (mut read, mut written) = (0, out.len());
    let (source, target) = (input.as_ptr(), out.as_mut_ptr());
    // SAFETY: the loop's condition leaves 66 bytes of input from `read` and 64 of capacity from `written`. A literal is
    // read from `read + 1`, and a copy from between `start` and `written`, so 64 bytes lie within either buffer. The
    // `len` bytes that are kept come from the input or, as `len <= offset`, from output that is already written.
    unsafe {
        let mut tag = input.first().copied().unwrap_or(LITERAL);
        while read < input_stop && written < out_stop {
            let Tag { mask, offset, len } = TAGS[usize::from(tag)];
            let next = u16::from_le(source.add(read + 1).cast::<u16>().read_unaligned());
            let (offset, len) = (usize::from(next & mask | offset), len as usize);
            if offset < len || offset > written - start {
                break;
            }
            let is_literal = tag & 3 == LITERAL;
            let from = select_unpredictable(is_literal, source.add(read + 1), target.add(written - offset));
            ptr::copy(from, target.add(written), HALF);
            if len > HALF {
                ptr::copy(from.add(HALF), target.add(written + HALF), HALF);
            }
            written += len;
            // Loading both candidates for the next tag shortens the chain from one element to the next.
            let (after_literal, after_copy) = (read + usize::from(tag >> 2) + 2, read + usize::from(tag & 3) + 1);
            let tags = (source.add(after_literal).read_volatile(), source.add(after_copy).read_volatile());
            tag = select_unpredictable(is_literal, tags.0, tags.1);
            read = select_unpredictable(is_literal, after_literal, after_copy);
        }
        out.set_len(written);
    }
    &input[read..]
}

/// Decodes one element, and returns the input after it. Changes nothing if the element is wrong or cut short.
pub fn any_element<'a>(input: &'a [u8], out: &mut Vec<u8>, start: usize, end: usize) -> Option<&'a [u8]> {
    let (&tag, input) = input.split_first()?;
    let number = |size: usize| {
        let (bytes, rest) = input.split_at_checked(size)?;
        Some((bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)), rest))
    };
    let (code, room) = (usize::from(tag >> 2), end - out.len());
    if tag & 3 == LITERAL {
        let (code, rest) =
            code.checked_sub(LONGEST_SHORT_LITERAL).map_or(Some((code, input)), |size| number(size + 1))?;
        let (bytes, rest) = rest.split_at_checked(code + 1).filter(|_| code < room)?;
        out.extend_from_slice(bytes);
        return Some(rest);
    }
    let ((offset, rest), mut len) = match tag & 3 {
        NEAR_COPY => (number(1).map(|(low, rest)| ((code >> 3) << 8 | low, rest))?, code % 8 + 4),
        COPY => (number(2)?, code + 1),
        _ => (number(4)?, code + 1),
    };
    if offset == 0 || offset > out.len() - start || len > room {
        return None;
    }
    // A copy that overlaps itself repeats a pattern, of which each round doubles the supply.
    let from = out.len() - offset;
    while len > 0 {
        let part = len.min(out.len() - from);
        out.extend_from_within(from..from + part);
        len -= part;
    }
    Some(rest)
}

/// Decodes 8-byte numbers that are each a literal of the low bytes and a copy of the high ones, as times and counters
/// are. Copied byte by byte, each would wait for the one before to reach the cache.
pub fn numbers<'a>(mut input: &'a [u8], out: &mut Vec<u8>, start: usize, end: usize) -> &'a [u8] {
    let word = |bytes: &[u8]| bytes.first_chunk().map(|&bytes| u64::from_le_bytes(bytes));
    while let Some(first) = word(input) {
        let low_bytes = usize::from(input[0] >> 2) + 1;
        if input[0] & 3 != LITERAL || low_bytes > 4 {
            break;
        }
        let copy = &input[1 + low_bytes..];
        let Tag { mask, offset, len } = TAGS[usize::from(copy[0])];
        let offset = usize::from(u16::from_le_bytes([copy[1], copy[2]]) & mask | offset);
        let is_number = mask != 0 && low_bytes + len as usize == 8 && (8..=out.len() - start).contains(&offset);
        if !is_number || out.len() + 8 > end {
            break;
        }
        let (size, low) = (low_bytes + usize::from(copy[0] & 3) + 2, u64::MAX >> (64 - 8 * low_bytes));
        let high = word(&out[out.len() - offset..]).unwrap_or_default() & !low;
        // A number that repeats, as the times of a busy log do, is followed by a copy of itself.
        if let Some(&[tag, low_offset, high_offset]) = input[size..].first_chunk()
            && let Tag { mask: mask @ 1.., offset, len } = TAGS[usize::from(tag)]
            && u16::from_le_bytes([low_offset, high_offset]) & mask | offset == 8
            && len % 8 == 0
            && out.len() + 8 + LONGEST_COPY <= end
        {
            let written = out.len();
            out.extend_from_slice([(high | first >> 8 & low).to_le_bytes(); 1 + LONGEST_COPY / 8].as_flattened());
            out.truncate(written + 8 + len as usize);
            input = &input[size + usize::from(tag & 3) + 1..];
            continue;
        }
        // Where the copy is from the number before, the same two tags mean the same high bytes.
        let tags = u64::MAX >> (64 - 8 * size) & !(low << 8);
        let (written, mut count) = (out.len(), 0);
        let most = if offset == 8 { (end - written) / 8 } else { 1 };
        for number in &mut out.spare_capacity_mut().as_chunks_mut::<8>().0[..most] {
            let Some(pair) = word(input).filter(|pair| (pair ^ first) & tags == 0) else { break };
            number.write_copy_of_slice(&(high | pair >> 8 & low).to_le_bytes());
            (input, count) = (&input[size..], count + 1);
        }
        // SAFETY: that many numbers were just written.
        unsafe { out.set_len(written + 8 * count) };
    }
    input
}
