//! Builds a column of strings that points into its input wherever it can.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, ByteView, StringViewArray};
use arrow::buffer::Buffer;
use skep_dictionary::{INLINE_BYTES, padded, view_len};
use skep_types::views::strings;
use skep_types::views::view_of;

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

/// Refuses to make more than [`MAX_BYTES`] for one batch.
pub(crate) fn check_batch(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        return Err(Error::Value("a function made more than 2 GB of text from one batch of rows".into()));
    }
    Ok(())
}

/// In the length of a view, marks a new string, which has only its length and offset so far. The rest is filled in
/// last, as bytes that were just written are slow to read.
const UNFINISHED: u128 = 1 << 31;

/// Collects the strings of one batch. Buffer 0 holds the new text, and the input's buffers follow it.
pub struct TextBuilder<'a> {
    views: Vec<u128>,
    nulls: NullRows,
    /// New strings, end to end.
    text: String,
    /// Where the string that is being made begins.
    open: usize,
    input: Option<&'a StringViewArray>,
    shares_input: bool,
    overflowed: bool,
}

impl<'a> TextBuilder<'a> {
    /// A builder with room for `rows` strings.
    pub fn new(rows: usize) -> Self {
        let (views, (nulls, text, open)) = (Vec::with_capacity(rows), Default::default());
        Self { views, nulls, text, open, input: None, shares_input: false, overflowed: false }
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
        Some(view_of(padded(&whole.onward()[start..]), text.len(), index, offset))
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

    /// Adds the first `len` of `block`, or all of it, which are ASCII.
    #[inline(always)]
    pub(crate) fn append_ascii(&mut self, mut block: [u8; BLOCK], len: usize) {
        block.iter_mut().for_each(|byte| *byte &= 0x7f);
        // SAFETY: the mask leaves only ASCII.
        unsafe { self.append_start(&block, len) }
    }

    /// # Safety
    /// The first `len` of `block` are UTF-8.
    #[inline(always)]
    unsafe fn append_start(&mut self, block: &[u8; BLOCK], len: usize) {
        // SAFETY: the rest of the block is cut off again.
        let bytes = unsafe { self.text.as_mut_vec() };
        let end = bytes.len() + len.min(BLOCK);
        bytes.extend_from_slice(block);
        // SAFETY: the bytes up to there were just written.
        unsafe { bytes.set_len(end) };
    }

    /// The bytes so far of the string that is being made.
    #[inline]
    pub(crate) fn open_len(&self) -> usize {
        self.text.len() - self.open
    }

    /// Ends the string that is being made.
    #[inline(always)]
    pub(crate) fn end(&mut self) {
        if self.text.len() > MAX_BYTES {
            self.overflowed = true;
            self.text.clear();
            self.open = 0;
        }
        self.views.push(self.open_len() as u128 | UNFINISHED | (self.open as u128) << 96);
        self.open = self.text.len();
    }

    /// The finished column.
    pub fn finish(mut self) -> Result<ArrayRef> {
        check_batch(if self.overflowed { usize::MAX } else { 0 })?;
        let (bytes, mut longest) = (self.text.into_bytes(), 0);
        for view in self.views.iter_mut().filter(|view| **view & UNFINISHED != 0) {
            let (start, len) = (ByteView::from(*view).offset as usize, view_len(*view ^ UNFINISHED));
            (*view, longest) = (view_of(padded(&bytes[start..]), len, 0, start), longest.max(len));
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
        Ok(Arc::new(unsafe { strings(self.views, buffers, nulls) }))
    }
}
