//! Writes the strings of a column end to end, in room that is measured first, by copying whole blocks.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use skep_dictionary::{padded, view_len};
use skep_simd::widely;
use skep_types::views::end_to_end;

use super::Pieces;
use super::starts::{REACH, Starts};
use super::text_builder::check_batch;
use crate::{Result, Value};

/// A constant of up to so many bytes is written along with the column before it.
const SHORT: usize = 16;

/// The room after the last string, into which blocks may run on.
const SLACK: usize = REACH + SHORT;

/// Strings that lie end to end, with UTF-8 between each two offsets.
pub(crate) struct Joined {
    bytes: Vec<u8>,
    offsets: Vec<u32>,
}

/// A column, and the constant that follows it in each row.
struct Part<'a> {
    texts: &'a Pieces<'a>,
    views: &'a [u128],
    starts: Starts<'a>,
    suffix: [u8; SHORT],
    suffix_len: usize,
}

impl<'a> Part<'a> {
    fn new(texts: &'a Pieces, suffix: &str) -> Self {
        let (views, starts) = (texts.array.views(), Starts::new(texts));
        Self { texts, views, starts, suffix: padded(suffix.as_bytes()), suffix_len: suffix.len() }
    }
}

impl Joined {
    /// Each row's `values`, which are strings, as one. The rows of `nulls` get any string.
    pub fn of_values<'a>(
        values: impl Iterator<Item = &'a Value>,
        rows: usize,
        nulls: Option<&NullBuffer>,
    ) -> Result<Self> {
        let mut columns: Vec<(ArrayRef, String)> = Vec::new();
        for value in values {
            match (value, columns.last_mut()) {
                (Value::Constant(text), Some((_, suffix)))
                    if let text = text.as_string_view().value(0)
                        && suffix.len() + text.len() <= SHORT =>
                {
                    suffix.push_str(text)
                }
                _ => columns.push((value.to_rows(rows)?, String::new())),
            }
        }
        let texts: Vec<_> = columns.iter().map(|(texts, _)| Pieces::new(texts.as_string_view())).collect();
        Self::of_parts(
            &Vec::from_iter(texts.iter().zip(&columns).map(|(texts, (_, suffix))| Part::new(texts, suffix))),
            rows,
            nulls,
        )
    }

    /// A copy of one column.
    pub(super) fn of(texts: &Pieces) -> Result<Self> {
        Self::of_parts(&[Part::new(texts, "")], texts.len(), texts.array.nulls())
    }

    fn of_parts(parts: &[Part], rows: usize, nulls: Option<&NullBuffer>) -> Result<Self> {
        assert!(parts.iter().all(|part| part.views.len() == rows));
        let write = match parts.iter().map(|part| part.texts.longest).max() {
            Some(..=16) => write_short::<16>,
            Some(..=32) => write_short::<32>,
            Some(..=REACH) => write_short::<REACH>,
            _ => return Self::of_long_parts(parts, rows, nulls),
        };
        let total = parts.iter().map(|part| part.texts.bytes + rows * part.suffix_len).sum();
        check_batch(total)?;
        let (mut bytes, mut offsets) = (vec![0; total + SLACK], vec![0; rows + 1]);
        // SAFETY: there is room for all the strings and the slack, and the block suits the longest.
        unsafe { write(parts, &mut bytes, &mut offsets[1..]) };
        Ok(Self { bytes, offsets })
    }

    /// Leaves out the rows of `nulls`, beneath each of which an outer join may have left one long string.
    #[expect(clippy::cast_possible_truncation, reason = "a batch has less than 2 GB")]
    fn of_long_parts(parts: &[Part], rows: usize, nulls: Option<&NullBuffer>) -> Result<Self> {
        let parts_of = |row| if nulls.is_none_or(|nulls| nulls.is_valid(row)) { parts } else { &[] };
        let size = |row| parts_of(row).iter().map(|part| view_len(part.views[row]) + part.suffix_len).sum::<usize>();
        let total = (0..rows).map(size).sum();
        check_batch(total)?;
        let (mut bytes, mut offsets, mut at) = (vec![0; total + SLACK], vec![0; rows + 1], 0);
        for (row, end) in offsets[1..].iter_mut().enumerate() {
            for part in parts_of(row) {
                let text = part.texts.array.value(row);
                bytes[at..][..text.len()].copy_from_slice(text.as_bytes());
                bytes[at + text.len()..][..SHORT].copy_from_slice(&part.suffix);
                at += text.len() + part.suffix_len;
            }
            *end = at as u32;
        }
        Ok(Self { bytes, offsets })
    }

    /// As [`Pieces::padded`], which has checked the strings and the filler.
    pub(super) fn padded(texts: &Pieces, width: usize, filler: u8, on_left: bool) -> Option<Self> {
        const BLOCK: usize = 32;
        let (step, rows) = (u32::try_from(width).ok()?, u32::try_from(texts.len()).ok()?);
        if width > BLOCK || check_batch(texts.len() * width).is_err() {
            return None;
        }
        let (mut bytes, starts) = (vec![0; texts.len() * width + SLACK], Starts::new(texts));
        let (out, texts) = (&mut bytes[..], starts.blocks::<BLOCK>(0).zip(&texts.array.views()[..]).enumerate());
        widely(
            #[inline(always)]
            move || {
                for (row, (text, &view)) in texts {
                    let (slot, len) = (&mut out[row * width..][..2 * BLOCK], view_len(view));
                    if on_left {
                        slot[..BLOCK].fill(filler);
                        slot[(width - len).min(BLOCK)..][..BLOCK].copy_from_slice(text);
                    } else {
                        slot[..BLOCK].copy_from_slice(text);
                        slot[len.min(BLOCK)..][..BLOCK].fill(filler);
                    }
                }
            },
        );
        Some(Self { bytes, offsets: skep_simd::map(0..rows + 1, move |row| row * step) })
    }

    /// Each byte as two hexadecimal digits.
    pub(super) fn in_hex(&self) -> Result<Self> {
        check_batch(2 * self.bytes.len())?;
        Ok(Self { bytes: hex_digits(&self.bytes), offsets: skep_simd::map(self.offsets.iter(), |offset| 2 * offset) })
    }

    pub fn finish(self, nulls: Option<NullBuffer>) -> ArrayRef {
        // SAFETY: whole strings and ASCII were written, within the limit of a batch.
        Arc::new(unsafe { end_to_end(self.bytes, &self.offsets, nulls) })
    }
}

pub(super) fn hex_digits(bytes: &[u8]) -> Vec<u8> {
    let pairs = skep_simd::map(bytes.iter(), |&byte| {
        let halves = u16::from(byte >> 4) | u16::from(byte & 15) << 8;
        let letters = (halves + 0x0606) >> 4 & 0x0101;
        (halves + 0x3030 + letters * u16::from(b'A' - b'9' - 1)).to_le_bytes()
    });
    pairs.into_flattened()
}

/// Copies a block for each string. What it has beyond the string is overwritten by the next.
///
/// # Safety
/// No string is longer than `N`, each part has a row for each of `ends`, and `bytes` has room for all and [`SLACK`].
#[expect(clippy::cast_possible_truncation, reason = "a batch has less than 2 GB")]
unsafe fn write_short<const N: usize>(parts: &[Part], bytes: &mut [u8], ends: &mut [u32]) {
    widely(
        #[inline(always)]
        move || {
            let mut at = 0;
            for (row, end) in ends.iter_mut().enumerate() {
                for part in parts {
                    // SAFETY: the caller says so. The checks would double the time.
                    unsafe {
                        let len = view_len(*part.views.get_unchecked(row));
                        bytes.get_unchecked_mut(at..at + N).copy_from_slice(part.starts.block::<N>(row));
                        bytes.get_unchecked_mut(at + len..at + len + SHORT).copy_from_slice(&part.suffix);
                        at += len + part.suffix_len;
                    }
                }
                *end = at as u32;
            }
        },
    );
}
