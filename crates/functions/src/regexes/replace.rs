//! Replaces the matches of a simple pattern in the strings of one tile after another.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use regex_syntax::hir::Hir;
use skep_dictionary::padded;
use skep_simd::widely;
use skep_types::views::end_to_end;

use super::simple::Simple;
use super::tiled::Matcher;
use crate::kernel::tile::{Bits, Tile, WIDTH, each};
use crate::kernel::{Tiles, check_batch};
use crate::{Result, Scalar};

/// The longest replacement.
const LONGEST: usize = 16;

/// Puts tiles in front of `plain`, which replaces each `old` in its first argument by `new`.
pub(crate) fn replacing_text(plain: Scalar, old: &str, new: &str) -> Scalar {
    match Simple::new(&Hir::literal(old.as_bytes())).filter(Simple::suits_tiles) {
        Some(pattern) => tiled(plain, Arc::new(pattern), new.to_owned()),
        None => plain,
    }
}

/// As [`replacing_text`], for a pattern that suits tiles.
pub(super) fn tiled(plain: Scalar, pattern: Arc<Simple>, replacement: String) -> Scalar {
    if pattern.may_be_empty || replacement.len() > LONGEST {
        return plain;
    }
    plain.tiled(move |tiles| in_tiles(&pattern, &replacement, tiles))
}

fn in_tiles(pattern: &Simple, replacement: &str, tiles: &mut Tiles) -> Result<ArrayRef> {
    let (texts, mut matcher) = (tiles.texts, Matcher::new(pattern));
    let (mut bytes, mut offsets) = (Vec::with_capacity(texts.bytes + 2 * WIDTH), vec![0; texts.len() + 1]);
    let mut total = 0;
    tiles.visit(&mut |tile, start, count| {
        let (starts, ends) = matcher.all(tile);
        // Each match has as many bits in the difference as it has bytes.
        let lengths = each(|row| {
            let kept = tile.ends[row].saturating_sub(1) & !(ends[row] - starts[row]);
            u64::from(kept.count_ones()) + u64::from(starts[row].count_ones()) * replacement.len() as u64
        });
        let at = total;
        total += usize::try_from(lengths.iter().sum::<u64>()).unwrap_or(usize::MAX);
        if check_batch(total).is_ok() {
            bytes.resize(total + 2 * WIDTH, 0);
            write(tile, [&starts, &ends], replacement, (&mut bytes, at), &mut offsets[start + 1..][..count]);
        }
    });
    check_batch(total)?;
    // SAFETY: a match is whole characters, so all that was written is.
    Ok(Arc::new(unsafe { end_to_end(bytes, &offsets, texts.array.nulls().cloned()) }))
}

/// Writes each row of the tile into `out` from `at` on, and notes where it ends.
#[expect(clippy::cast_possible_truncation, reason = "a batch has less than 2 GB")]
fn write(
    tile: &Tile,
    [starts, ends]: [&Bits; 2],
    replacement: &str,
    (out, mut at): (&mut [u8], usize),
    offsets: &mut [u32],
) {
    let ((bytes, step), block, len) = (tile.bytes(), padded::<LONGEST>(replacement.as_bytes()), replacement.len());
    let place = |places: u64| places.trailing_zeros() as usize % WIDTH;
    widely(
        #[inline(always)]
        move || {
            for (row, offset) in offsets.iter_mut().enumerate() {
                let (text, mut starts, mut ends, mut from) =
                    (&bytes[row * step..][..2 * WIDTH], starts[row], ends[row], 0);
                while starts != 0 {
                    let (slot, kept) = (&mut out[at..][..2 * WIDTH], (place(starts) - from) % WIDTH);
                    slot[..WIDTH].copy_from_slice(&text[from..][..WIDTH]);
                    slot[kept..][..LONGEST].copy_from_slice(&block);
                    (at, from) = (at + kept + len, place(ends));
                    (starts, ends) = (starts & (starts - 1), ends & (ends - 1));
                }
                out[at..][..WIDTH].copy_from_slice(&text[from..][..WIDTH]);
                at += place(tile.ends[row]) - from;
                *offset = at as u32;
            }
        },
    );
}
