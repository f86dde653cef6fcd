//! Decodes strings and binary values straight into Arrow's views.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryViewArray, DictionaryArray, StringViewArray, UInt32Array};
use arrow::buffer::{Buffer, NullBuffer};
use skep_dictionary::{INLINE_BYTES, padded, spread, view_bytes};
use skep_simd::widely;
use skep_types::HiveType;
use skep_types::read::Cause;
use skep_types::views::view_of;

use super::runs::{Integers, Runs};
use super::stream::{InStream, Positions};

/// A view's length and offset have 31 bits.
const MAX_BUFFER_BYTES: usize = i32::MAX as usize;

/// Views into `buffers`. Unless the column is BINARY, each is valid UTF-8.
#[derive(Default)]
struct Views {
    views: Vec<u128>,
    buffers: Vec<Buffer>,
}

/// Values end to end in one stream, and their lengths in another.
pub struct Direct {
    pub bytes: InStream,
    pub lengths: Runs<Integers>,
}

impl Direct {
    pub fn read(&mut self, ty: &HiveType, count: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef, Cause> {
        let Views { mut views, buffers } = self.read_views(ty, count)?;
        spread(&mut views, nulls.as_ref(), 0);
        Ok(into_array(ty, views, buffers.into(), nulls))
    }

    pub fn seek(&mut self, positions: &mut Positions) -> Result<(), Cause> {
        self.bytes.seek(positions)?;
        self.lengths.seek(positions)
    }

    fn read_views(&mut self, ty: &HiveType, count: usize) -> Result<Views, Cause> {
        let mut lengths = self.lengths.take(count)?;
        let (mut result, mut is_text) = (Views::default(), true);
        result.views.reserve_exact(count);
        while !lengths.is_empty() {
            let (taken, total) = fill_buffer(lengths)?;
            let (now, later) = lengths.split_at(taken);
            let mut bytes = Vec::with_capacity(total.min(1 << 26) + size_of::<u128>());
            self.bytes.read::<1>(total, |piece| bytes.extend_from_slice(piece.as_flattened()))?;
            is_text = is_text && (*ty == HiveType::Binary || is_utf8(&bytes, now));
            result.append(bytes, now);
            lengths = later;
        }
        let is_padded = matches!(ty, HiveType::Char(_));
        Ok(if is_text && !is_padded { result } else { result.rewrite(is_padded) })
    }
}

/// How many of the values go into one buffer, and their total length.
fn fill_buffer(lengths: &[i64]) -> Result<(usize, usize), Cause> {
    if lengths.iter().fold(0, |bits, length| bits | length) >> 31 != 0 {
        return Err(Cause::damaged("a string's length is negative or more than 2 GiB"));
    }
    let mut count = lengths.len();
    loop {
        match usize::try_from(lengths[..count].iter().sum::<i64>()) {
            Ok(total @ ..=MAX_BUFFER_BYTES) => return Ok((count, total)),
            _ => count /= 2,
        }
    }
}

#[expect(clippy::cast_possible_truncation, reason = "the lengths have been checked")]
fn is_utf8(bytes: &[u8], lengths: &[i64]) -> bool {
    if bytes.is_ascii() {
        return true;
    }
    let starts_character = |at: usize| bytes.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
    let (all, _) = lengths.iter().fold((true, 0), |(all, at), &len| (all & starts_character(at), at + len as usize));
    all && skep_simd::is_utf8(bytes)
}

impl Views {
    /// Adds the values that lie end to end in `bytes`.
    #[expect(clippy::cast_possible_truncation, reason = "the lengths have been checked")]
    fn append(&mut self, mut bytes: Vec<u8>, lengths: &[i64]) {
        bytes.extend_from_slice(&[0; size_of::<u128>()]);
        let (buffer, start) = (self.buffers.len() as u32, self.views.len());
        self.views.resize(start + lengths.len(), 0);
        let (mut offset, mut longest) = (0, 0);
        for (view, &len) in self.views[start..].iter_mut().zip(lengths) {
            let len = len as usize;
            *view = view_of(padded(&bytes[offset..]), len, buffer, offset);
            (offset, longest) = (offset + len, longest.max(len));
        }
        if longest > INLINE_BYTES {
            self.buffers.push(bytes.into());
        }
    }

    /// Replaces what is not UTF-8, which Hive lets into strings, and takes the padding off a CHAR.
    fn rewrite(self, is_padded: bool) -> Self {
        let values = self.views.iter().map(|view| {
            let bytes = view_bytes(view, &self.buffers);
            let padding = if is_padded { bytes.iter().rev().take_while(|&&byte| byte == b' ').count() } else { 0 };
            String::from_utf8_lossy(&bytes[..bytes.len() - padding])
        });
        let array = StringViewArray::from_iter_values(values);
        Self { views: array.views().to_vec(), buffers: array.data_buffers().to_vec() }
    }
}

/// `views` are those of a [`Views`] for `ty` with these `buffers`, or zero; there is one for each of `nulls`.
fn into_array(ty: &HiveType, views: Vec<u128>, buffers: Arc<[Buffer]>, nulls: Option<NullBuffer>) -> ArrayRef {
    // SAFETY: `Views::append` makes only views that lie within their buffer, and a view of zero is the empty value.
    let binary = unsafe { BinaryViewArray::new_unchecked(views.into(), buffers, nulls) };
    let array: ArrayRef = match ty {
        HiveType::Binary => Arc::new(binary),
        // SAFETY: `Direct::read_views` has checked or rewritten each value.
        _ => Arc::new(unsafe { binary.to_string_view_unchecked() }),
    };
    debug_assert!(array.to_data().validate_full().is_ok());
    array
}

/// Ids in a stream, and the values that they stand for.
pub struct Dictionary {
    pub ids: Runs<Integers>,
    /// One for each id, and then an empty one for NULL.
    views: Vec<u128>,
    buffers: Arc<[Buffer]>,
    /// The values as an array, if batches are to stay dictionaries.
    shared: Option<ArrayRef>,
}

impl Dictionary {
    pub fn new(ty: &HiveType, ids: Runs<Integers>, mut entries: Direct, size: u32, keep: bool) -> Result<Self, Cause> {
        let Views { mut views, buffers } = entries.read_views(ty, size as usize)?;
        let buffers: Arc<[Buffer]> = buffers.into();
        let shared = keep.then(|| into_array(ty, views.clone(), buffers.clone(), None));
        views.push(0);
        Ok(Self { ids, views, buffers, shared })
    }

    #[expect(clippy::cast_possible_truncation, reason = "the ids have been checked against a 32-bit size")]
    pub fn read(&mut self, ty: &HiveType, count: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef, Cause> {
        let (ids, size) = (self.ids.take(count)?, self.views.len() - 1);
        let last = size as i64 - 1;
        if widely(|| ids.iter().fold(0, |signs, &id| signs | id | last.wrapping_sub(id))) < 0 {
            return Err(Cause::damaged("a string is not in its dictionary"));
        }
        let keys = |null_key: usize| {
            let mut keys: Vec<_> = ids.iter().map(|&id| id as u32).collect();
            spread(&mut keys, nulls.as_ref(), null_key as u32);
            keys
        };
        if let Some(values) = &self.shared {
            let keys = UInt32Array::new(keys(0).into(), nulls);
            // SAFETY: the key of each row that is not NULL has been checked against the number of `values`.
            return Ok(Arc::new(unsafe { DictionaryArray::new_unchecked(keys, values.clone()) }));
        }
        let views = match nulls {
            None => ids.iter().map(|&id| self.views[id as usize]).collect(),
            Some(_) => keys(size).iter().map(|&id| self.views[id as usize]).collect(),
        };
        Ok(into_array(ty, views, self.buffers.clone(), nulls))
    }
}
