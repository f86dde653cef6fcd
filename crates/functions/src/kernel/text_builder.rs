//! Builds a column of strings that points into its input wherever it can.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, ByteView, StringViewArray};
use arrow::buffer::Buffer;
use skep_dictionary::{INLINE_BYTES, first_bytes};

use super::null_rows::NullRows;
use super::{BLOCK, Piece};
use crate::{Error, Result, Value};

/// The most bytes that one call may produce for one batch: Arrow's offsets are 32-bit and signed.
const MAX_BYTES: usize = i32::MAX as usize;

/// The longest string that a function may blow its argument up to.
const MAX_LENGTH: usize = 256 << 20;

/// Refuses to make a string of more than [`MAX_LENGTH`] bytes.
pub(crate) fn check_length(length: usize) -> Result<()> {
    if length > MAX_LENGTH {
        return Err(Error::Value(format!(
            "the result would be a string of {length} bytes or more; the limit is 256 MB"
        )));
    }
    Ok(())
}

/// Collects the strings of one batch. Buffer 0 holds the new text, and the input's buffers follow it.
pub struct TextBuilder<'a> {
    views: Vec<u128>,
    nulls: NullRows,
    /// New strings, end to end.
    text: String,
    /// The number and the end of each. Their views are made last, as bytes that were just written are slow to read.
    written: Vec<(usize, usize)>,
    input: Option<&'a StringViewArray>,
    shares_input: bool,
    overflowed: bool,
}

/// The view of the first `len` of `bytes`, which lie at `offset` in buffer `index`.
#[inline(always)]
fn view_of(bytes: &[u8], len: usize, index: u32, offset: usize) -> u128 {
    let is_long = len > INLINE_BYTES;
    let place = select_unpredictable(is_long, u64::from(index) | (offset as u64) << 32, 0);
    len as u128 | first_bytes(bytes, select_unpredictable(is_long, 4, len)) << 32 | u128::from(place) << 64
}

impl<'a> TextBuilder<'a> {
    /// A builder with room for `rows` strings.
    pub fn new(rows: usize) -> Self {
        let (views, (nulls, text, written)) = (Vec::with_capacity(rows), Default::default());
        Self { views, nulls, text, written, input: None, shares_input: false, overflowed: false }
    }

    /// A builder whose [`TextBuilder::push_from`] does not copy parts of `input`, if that is a column of strings.
    pub fn sharing(input: &'a Value, rows: usize) -> Self {
        let input = if let Value::Rows(array) = input { array.as_string_view_opt() } else { None };
        Self { input, ..Self::new(rows) }
    }

    /// How many strings have been added.
    pub fn len(&self) -> usize {
        self.views.len()
    }

    /// Whether none has been added.
    pub fn is_empty(&self) -> bool {
        self.views.is_empty()
    }

    /// Adds a copy of `text`, or NULL.
    #[inline]
    pub fn push(&mut self, text: Option<&str>) {
        let Some(text) = text else {
            self.nulls.push(self.views.len());
            return self.views.push(0);
        };
        self.text.push_str(text);
        self.end();
    }

    /// Adds `text`, which is not copied if it is a slice of the input's value in `row`.
    #[inline(always)]
    pub fn push_from(&mut self, row: usize, text: Option<&str>) {
        if let Some(text) = text
            && let Some(view) = self.view_of_input(row, text)
        {
            return self.views.push(view);
        }
        self.push(text);
    }

    #[inline(always)]
    fn view_of_input(&mut self, row: usize, text: &str) -> Option<u128> {
        let input = self.input?;
        let (place, whole) = (ByteView::from(*input.views().get(row)?), Piece::at(input, row));
        let start = text.as_ptr().addr().wrapping_sub(whole.onward().as_ptr().addr());
        whole.len().checked_sub(start)?.checked_sub(text.len())?;
        self.shares_input |= text.len() > INLINE_BYTES;
        let (index, offset) = (place.buffer_index.wrapping_add(1), place.offset as usize + start);
        Some(view_of(&whole.onward()[start..], text.len(), index, offset))
    }

    /// Lets `write` add to the string that is being made. It must leave what is there.
    #[inline(always)]
    pub(crate) fn append_with<T>(&mut self, write: impl FnOnce(&mut String) -> T) -> T {
        write(&mut self.text)
    }

    /// Adds to the string that is being made.
    #[inline(always)]
    pub(crate) fn append(&mut self, piece: Piece) {
        match piece.onward().first_chunk::<BLOCK>() {
            // SAFETY: the bytes that are kept are those of the piece.
            Some(block) if piece.len() <= BLOCK => unsafe { self.append_start(block, piece.len()) },
            _ => self.text.push_str(piece.as_str()),
        }
    }

    /// Adds the first `len` of `block`, which are ASCII.
    #[inline(always)]
    pub(crate) fn append_ascii(&mut self, block: [u8; BLOCK], len: usize) {
        // SAFETY: the mask leaves only ASCII.
        unsafe { self.append_start(&block.map(|byte| byte & 0x7f), len) }
    }

    /// # Safety
    /// The first `len` of `block` are UTF-8.
    #[inline(always)]
    unsafe fn append_start(&mut self, block: &[u8; BLOCK], len: usize) {
        // SAFETY: the rest of the block is cut off again.
        let bytes = unsafe { self.text.as_mut_vec() };
        let end = bytes.len() + len;
        bytes.extend_from_slice(block);
        bytes.truncate(end);
    }

    /// The bytes so far of the string that is being made.
    #[inline]
    pub(crate) fn open_len(&self) -> usize {
        self.text.len() - self.written.last().map_or(0, |&(_, end)| end)
    }

    /// Ends the string that is being made.
    #[inline(always)]
    pub(crate) fn end(&mut self) {
        if self.text.len() > MAX_BYTES {
            (self.overflowed, self.text, self.written) = (true, String::new(), Vec::new());
        }
        self.written.push((self.views.len(), self.text.len()));
        self.views.push(0);
    }

    /// All the strings that were made or copied, as one.
    pub(crate) fn all_written(&mut self) -> &mut str {
        &mut self.text
    }

    /// Replaces each ASCII character in [`Self::all_written`] by the ASCII character of the first pair that has it.
    pub(crate) fn replace_ascii(&mut self, pairs: &[(u8, u8)]) {
        assert!(pairs.iter().all(|(from, to)| from.is_ascii() && to.is_ascii()));
        // SAFETY: ASCII takes the place of ASCII.
        for bytes in unsafe { self.text.as_bytes_mut() }.chunks_mut(1024) {
            let before: [u8; 1024] = skep_dictionary::padded(bytes);
            for &(from, to) in pairs.iter().rev() {
                bytes
                    .iter_mut()
                    .zip(&before)
                    .for_each(|(byte, &old)| *byte = select_unpredictable(old == from, to, *byte));
            }
        }
    }

    /// The finished column.
    pub fn finish(mut self) -> Result<ArrayRef> {
        if self.overflowed {
            return Err(Error::Value("a function made more than 2 GB of text from one batch of rows".into()));
        }
        let (bytes, mut start, mut longest) = (self.text.into_bytes(), 0, 0);
        for (row, end) in self.written {
            self.views[row] = view_of(&bytes[start..], end - start, 0, start);
            (start, longest) = (end, longest.max(end - start));
        }
        let mut buffers = Vec::new();
        if self.shares_input || longest > INLINE_BYTES {
            buffers.push(Buffer::from_vec(if longest > INLINE_BYTES { bytes } else { Vec::new() }));
        }
        if let (Some(input), true) = (self.input, self.shares_input) {
            buffers.extend_from_slice(input.data_buffers());
        }
        let nulls = self.nulls.finish(self.views.len());
        // SAFETY: each view was made from a `&str`, and is inline or names the buffer and offset of those very bytes.
        let array = unsafe { StringViewArray::new_unchecked(self.views.into(), buffers, nulls) };
        debug_assert!(arrow::array::Array::to_data(&array).validate_full().is_ok());
        Ok(Arc::new(array))
    }
}
