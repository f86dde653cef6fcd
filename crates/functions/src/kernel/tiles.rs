//! Answers for a column one [`Tile`] at a time, and leaves the rows that do not suit a tile to the plain kernel.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int32Array, StructArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::nullif;
use skep_simd::widely;
use skep_types::columns::{left_over, pack};
use skep_types::views::{update, view, words};

use super::Pieces;
use super::starts::Starts;
use super::tile::{Bits, Masks, ROWS, Tile, WIDTH, before, each};
use crate::conditionals::overlay;
use crate::{Result, Scalar, Value};

/// Fewer rows do not repay a tile.
const MIN_ROWS: usize = 16;

impl Scalar {
    /// Lets `answer` compute the rows whose first argument is a short string. NULL must give NULL.
    pub(crate) fn tiled(self, answer: impl Fn(&mut Tiles) -> Result<ArrayRef> + Send + Sync + 'static) -> Self {
        let plain = Arc::clone(&self.kernel);
        self.or_quickly(move |texts, arguments| {
            let long_rows = || texts.array.lengths().filter(|&len| len as usize >= WIDTH).count();
            if texts.len() < MIN_ROWS || (texts.longest >= WIDTH && long_rows() > texts.len() / 2) {
                return Ok(None);
            }
            let mut tiles = Tiles { texts, kept: Vec::new() };
            let answers = answer(&mut tiles)?;
            let left = left_over(&tiles.kept, texts.array.nulls());
            if left.count_set_bits() == 0 {
                return Ok(Some(answers));
            }
            let mut arguments = arguments.to_vec();
            arguments[0] = Value::Rows(nullif(texts.array, &BooleanArray::new(!&left, None))?);
            merge(&answers, &left, &plain.evaluate(&arguments, texts.len())?).map(Some)
        })
    }
}

fn merge(answers: &ArrayRef, left: &BooleanBuffer, rest: &ArrayRef) -> Result<ArrayRef> {
    let Some(tuples) = answers.as_struct_opt() else { return overlay(answers, left, rest) };
    let columns = tuples.columns().iter().zip(rest.as_struct().columns()).map(|(ours, rest)| overlay(ours, left, rest));
    Ok(Arc::new(StructArray::try_new(tuples.fields().clone(), columns.collect::<Result<_>>()?, None)?))
}

/// A part of each string of a tile, from one place to another. A row without a start gets NULL.
pub(crate) struct Cuts {
    pub starts: Masks,
    pub ends: Masks,
}

pub(crate) struct Tiles<'a> {
    pub texts: &'a Pieces<'a>,
    /// A flag for each row that its tile answered for.
    kept: Vec<u8>,
}

impl Tiles<'_> {
    /// Calls `visit` with each tile, the number of its first row, and the count of its rows.
    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Tile, usize, usize)) {
        let (mut tile, starts, rows) = (Tile::new(self.texts), Starts::new(self.texts), self.texts.len());
        self.kept = vec![0; rows];
        for (kept, start) in self.kept.chunks_mut(ROWS).zip((0..).step_by(ROWS)) {
            tile.load(self.texts, &starts, start, kept.len());
            visit(&mut tile, start, kept.len());
            note_any(&tile.ends, kept);
        }
    }

    /// Whether `find` finds any place.
    pub fn truths(&mut self, mut find: impl FnMut(&mut Tile) -> Masks) -> ArrayRef {
        let mut flags = vec![0; self.texts.len()];
        self.visit(&mut |tile, start, count| note_any(&find(tile), &mut flags[start..][..count]));
        Arc::new(BooleanArray::new(pack(&flags), self.texts.array.nulls().cloned()))
    }

    /// The number, from 1, of the one place that `find` finds, or else 0.
    pub fn positions(&mut self, mut find: impl FnMut(&mut Tile) -> Masks) -> ArrayRef {
        let mut positions = Vec::with_capacity(self.texts.len());
        self.visit(&mut |tile, _, count| {
            positions
                .extend(skep_simd::map(find(tile)[..count].iter(), |place| 64 - place.leading_zeros().cast_signed()));
        });
        Arc::new(Int32Array::new(positions.into(), self.texts.array.nulls().cloned()))
    }

    /// The part of each string that `cut` finds, which is not copied.
    pub fn part(&mut self, mut cut: impl FnMut(&mut Tile) -> Cuts) -> ArrayRef {
        self.parts(1, &mut |tile| vec![cut(tile)]).remove(0)
    }

    /// As [`Self::part`], for several `columns` at once.
    pub fn parts(&mut self, columns: usize, cut: &mut dyn FnMut(&mut Tile) -> Vec<Cuts>) -> Vec<ArrayRef> {
        let (texts, rows) = (self.texts, self.texts.len());
        let mut parts: Vec<_> = (0..columns).map(|_| (Vec::with_capacity(rows), vec![0; rows])).collect();
        self.visit(&mut |tile, start, count| {
            let (cuts, within_characters) = (cut(tile), tile.any_of(&[0x80..=0xbf]));
            for ((views, flags), cuts) in parts.iter_mut().zip(&cuts) {
                let spans = spans(cuts, &tile.ends, &within_characters);
                note_any(&spans, &mut flags[start..][..count]);
                write_views(tile, &spans, &texts.array.views()[start..][..count], views);
            }
        });
        let finish = |(views, flags): (_, Vec<u8>)| {
            let found = Some(NullBuffer::new(pack(&flags))).filter(|found| found.null_count() > 0);
            // SAFETY: each view is that of a span, which lies between characters of its row's string.
            unsafe { texts.with_views(views, NullBuffer::union(texts.array.nulls(), found.as_ref())) }
        };
        parts.into_iter().map(finish).collect()
    }
}

fn note_any(masks: &Bits, flags: &mut [u8]) {
    widely(
        #[inline(always)]
        move || {
            for (flag, &mask) in flags.iter_mut().zip(masks) {
                *flag = u8::from(mask != 0);
            }
        },
    );
}

/// For each cut that makes a string, bytes that hold its start, its length and a one. Zero for the others.
fn spans(cuts: &Cuts, string_ends: &Bits, within_characters: &Bits) -> Masks {
    let (starts, ends) = (&*cuts.starts, &*cuts.ends);
    each(
        #[inline(always)]
        move |row| {
            let (start, end, string_end) = (starts[row], ends[row], string_ends[row]);
            let is_whole = (start | end) & within_characters[row] & before(string_end) == 0;
            let (past_start, past_end) = (u64::from(start.leading_zeros()), u64::from(end.leading_zeros()));
            let span = 63_u64.wrapping_sub(past_start) | past_start.wrapping_sub(past_end) << 8 | 1 << 16;
            if is_whole & (start != 0) & (start <= end) & (end <= string_end) { span } else { 0 }
        },
    )
}

/// Appends the views of the `spans` within the strings whose views are `wholes`.
fn write_views(tile: &Tile, spans: &Bits, wholes: &[u128], views: &mut Vec<u128>) {
    let ((bytes, step), first) = (tile.bytes(), views.len());
    views.extend(spans[..wholes.len()].iter().enumerate().map(move |(row, span)| {
        let start = row * step + usize::from(span.to_le_bytes()[0]);
        u128::from_le_bytes(*bytes[start..start + 16].first_chunk().expect("it has 16"))
    }));
    update(
        &mut views[first..],
        spans.iter().zip(words(wholes)),
        #[inline(always)]
        |head, (span, &[_, place])| view(head, span >> 8 & 0xff, place.wrapping_add((span & 0xff) << 32)),
    );
}
