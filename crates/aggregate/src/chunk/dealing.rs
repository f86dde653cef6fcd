//! Puts rows in order of their buckets with one copy: each value is read in turn and written to its place.

use std::cell::OnceCell;
use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, DictionaryArray, StringViewArray, UInt32Array, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::compute::take;
use arrow::datatypes::{ArrowNativeType, DataType, UInt32Type};
use arrow::error::Result;
use skep_dictionary::copies::{MOVE_BYTES, are_wide, copy_onward, long_place, moved, sources_of};
use skep_dictionary::{INLINE_BYTES, view_len};

use super::{Chunk, Footprint, PACKED, concat_arrays, entries_of, expand, trim};
use crate::values::narrow;

impl Chunk {
    /// The rows of one or more `chunks`, stably ordered by their `buckets` and [packed](Self::packed). Also gives where
    /// each of `count` buckets starts, and where the last ends.
    pub fn dealt(chunks: &[Self], buckets: &[u32], count: usize) -> Result<(Self, Vec<u32>)> {
        if buckets.is_sorted() {
            let start = |bucket| narrow(buckets.partition_point(|&own| (own as usize) < bucket));
            return Ok((Self::concat(chunks)?.packed()?, (0..=count).map(start).collect()));
        }
        let deal = Deal::new(buckets, count);
        let column = |column: usize| deal.column(&Vec::from_iter(chunks.iter().map(|chunk| &*chunk.columns[column])));
        let columns = (0..chunks[0].columns.len()).map(column).collect::<Result<_>>()?;
        Ok((Self { rows: buckets.len(), columns }, deal.starts))
    }
}

struct Deal<'a> {
    buckets: &'a [u32],
    starts: Vec<u32>,
    /// Where each row goes.
    places: Vec<u32>,
    /// The row at each place.
    rows: OnceCell<UInt32Array>,
}

impl<'a> Deal<'a> {
    fn new(buckets: &'a [u32], count: usize) -> Self {
        let mut starts = vec![0_u32; count + 1];
        let among_own = |&bucket: &u32| {
            let size = &mut starts[bucket as usize + 1];
            std::mem::replace(size, *size + 1)
        };
        let mut places: Vec<_> = buckets.iter().map(among_own).collect();
        (0..count).for_each(|bucket| starts[bucket + 1] += starts[bucket]);
        places.iter_mut().zip(buckets).for_each(|(place, &bucket)| *place += starts[bucket as usize]);
        Self { buckets, starts, places, rows: OnceCell::new() }
    }

    fn column(&self, pieces: &[&dyn Array]) -> Result<ArrayRef> {
        if pieces.iter().any(|piece| piece.as_any_dictionary_opt().is_some()) {
            return self.dictionaries(pieces);
        }
        match (pieces[0].data_type(), pieces[0].data_type().primitive_width()) {
            (DataType::Utf8View, _) => self.strings(pieces),
            (_, Some(4)) => self.numbers::<u32>(pieces),
            (_, Some(8)) => self.numbers::<u64>(pieces),
            (DataType::Decimal128(..), _) => self.numbers::<i128>(pieces),
            _ => {
                let rows = || self.placed([Vec::from_iter(0..narrow(self.places.len())).as_slice()]).into();
                trim(&take(&concat_arrays(pieces)?, self.rows.get_or_init(rows), None)?, PACKED)
            }
        }
    }

    fn placed<'b, T: Copy + Default + 'b>(&self, pieces: impl IntoIterator<Item = &'b [T]>) -> Vec<T> {
        let (mut placed, mut done) = (vec![T::default(); self.places.len()], 0);
        for values in pieces {
            values.iter().zip(&self.places[done..]).for_each(|(&value, &place)| placed[place as usize] = value);
            done += values.len();
        }
        placed
    }

    fn nulls(&self, pieces: &[&dyn Array]) -> Option<NullBuffer> {
        pieces.iter().find(|piece| piece.null_count() > 0)?;
        let (mut is_null, mut done) = (vec![false; self.places.len()], 0);
        for piece in pieces {
            if let Some(nulls) = piece.nulls() {
                (!nulls.inner()).set_indices().for_each(|row| is_null[self.places[done + row] as usize] = true);
            }
            done += piece.len();
        }
        Some(BooleanBuffer::collect_bool(done, |place| !is_null[place]).into())
    }

    fn numbers<T: ArrowNativeType>(&self, pieces: &[&dyn Array]) -> Result<ArrayRef> {
        let data: Vec<_> = pieces.iter().map(|piece| piece.to_data()).collect();
        let values = Buffer::from_vec(self.placed(data.iter().map(|data| &data.buffer::<T>(0)[..data.len()])));
        let array = ArrayData::builder(pieces[0].data_type().clone()).len(self.places.len());
        Ok(make_array(array.add_buffer(values).nulls(self.nulls(pieces)).build()?))
    }

    fn dictionaries(&self, pieces: &[&dyn Array]) -> Result<ArrayRef> {
        if !pieces.iter().all(|&piece| entries_of(piece).is_some() && entries_of(piece) == entries_of(pieces[0])) {
            let expanded = pieces.iter().map(|piece| expand(&piece.slice(0, piece.len())));
            let expanded = expanded.collect::<Result<Vec<_>>>()?;
            return self.column(&Vec::from_iter(expanded.iter().map(|piece| &**piece)));
        }
        let keys = self.column(&Vec::from_iter(pieces.iter().map(|piece| piece.as_any_dictionary().keys())))?;
        let entries = Arc::clone(pieces[0].as_any_dictionary().values());
        let array = DictionaryArray::try_new(keys.as_primitive::<UInt32Type>().clone(), entries)?;
        trim(&(Arc::new(array) as ArrayRef), PACKED)
    }

    fn strings(&self, pieces: &[&dyn Array]) -> Result<ArrayRef> {
        let strings: Vec<_> = pieces.iter().map(|piece| piece.as_string_view()).collect();
        let mut pinned = Footprint::default();
        strings.iter().flat_map(|piece| piece.data_buffers().iter()).for_each(|buffer| pinned.add_buffer(buffer));
        let sizes = if pinned.bytes() == 0 { Vec::new() } else { self.long_bytes(&strings) };
        let size: usize = sizes.iter().sum();
        let is_packed = pinned.bytes() as f64 > size as f64 * PACKED;
        let (views, buffers) = if size == 0 {
            (self.placed(strings.iter().map(|piece| &piece.views()[..])), Vec::new())
        } else if is_packed && i32::try_from(size + sizes.len() * MOVE_BYTES).is_ok() {
            self.packed(&strings, sizes)
        } else {
            let all = concat_arrays(pieces)?;
            (self.placed([&all.as_string_view().views()[..]]), all.as_string_view().data_buffers().to_vec())
        };
        // SAFETY: each view comes from a valid array of strings, and names the same bytes as there, or a copy of them.
        Ok(Arc::new(unsafe { StringViewArray::new_unchecked(views.into(), buffers, self.nulls(pieces)) }))
    }

    /// The bytes of each bucket's strings that their views do not hold.
    fn long_bytes(&self, pieces: &[&StringViewArray]) -> Vec<usize> {
        let (mut sizes, mut done) = (vec![0; self.starts.len() - 1], 0);
        for piece in pieces {
            for (&view, &bucket) in piece.views().iter().zip(&self.buckets[done..]) {
                sizes[bucket as usize] += select_unpredictable(view_len(view) > INLINE_BYTES, view_len(view), 0);
            }
            done += piece.len();
        }
        sizes
    }

    /// The views in their places, and one buffer in which the long strings lie in the same order.
    #[inline(never)]
    fn packed(&self, pieces: &[&StringViewArray], mut cursors: Vec<usize>) -> (Vec<u128>, Vec<Buffer>) {
        let is_wide = are_wide(cursors.iter().sum(), self.places.len());
        let size = cursors.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start) + MOVE_BYTES);
        let (mut views, mut bytes, mut done) = (vec![0; self.places.len()], vec![0; size], 0);
        for piece in pieces {
            let sources = sources_of(piece.data_buffers());
            for ((&view, &bucket), &place) in piece.views().iter().zip(&self.buckets[done..]).zip(&self.places[done..])
            {
                let (from, len) = long_place(view, &sources);
                let at = cursors[bucket as usize];
                copy_onward(from, len, &mut bytes[at..], is_wide);
                cursors[bucket as usize] = at + len;
                views[place as usize] = moved(view, 0, narrow(at));
            }
            done += piece.len();
        }
        (views, vec![Buffer::from_vec(bytes)])
    }
}
