//! Decodes the values of one physical type straight into the buffers of an Arrow array.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowPrimitiveType, BinaryViewArray, PrimitiveArray, StringViewArray};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::datatypes::{Float32Type, Float64Type, Int32Type, Int64Type};
use bytes::{Buf, Bytes};
use skep_dictionary::{INLINE_BYTES, padded, spread, view_len};
use skep_simd::is_utf8;
use skep_types::read::Cause;

use super::Result;
use super::convert::text;

/// The values, other than NULL, of a batch or a dictionary.
pub trait Values: Clone + Default + Send + 'static {
    fn len(&self) -> usize;

    /// Takes up to `count` plain values from the front of `page`, and returns how many there were.
    fn decode(&mut self, page: &mut Bytes, count: usize) -> usize;

    /// Appends the values of `dictionary` at `ids`.
    fn gather(&mut self, dictionary: &Self, ids: &[u32]) -> Result<()>;

    fn into_array(self, nulls: Option<NullBuffer>) -> ArrayRef;
}

pub fn cut_short() -> Cause {
    Cause::damaged("a page has fewer values than it claims")
}

macro_rules! numbers {
    ($($native:ty => $arrow:ty),*) => {$(
        impl Values for Vec<$native> {
            fn len(&self) -> usize {
                self.len()
            }

            fn decode(&mut self, page: &mut Bytes, count: usize) -> usize {
                let count = count.min(page.len() / size_of::<$native>());
                self.extend(page.as_chunks().0[..count].iter().map(|&bytes| <$native>::from_le_bytes(bytes)));
                page.advance(count * size_of::<$native>());
                count
            }

            fn gather(&mut self, dictionary: &Self, ids: &[u32]) -> Result<()> {
                gather(self, dictionary, ids)
            }

            fn into_array(self, nulls: Option<NullBuffer>) -> ArrayRef {
                primitive::<$arrow>(self, nulls)
            }
        }
    )*};
}
numbers!(i32 => Int32Type, i64 => Int64Type, f32 => Float32Type, f64 => Float64Type);

pub fn check_ids(ids: &[u32], len: usize) -> Result<()> {
    let len = u32::try_from(len).unwrap_or(u32::MAX);
    let highest = skep_simd::widely(|| ids.iter().copied().fold(0, u32::max));
    if highest >= len && !ids.is_empty() { Err(Cause::damaged("an id lies beyond its dictionary")) } else { Ok(()) }
}

fn gather<T: Copy>(out: &mut Vec<T>, dictionary: &[T], ids: &[u32]) -> Result<()> {
    check_ids(ids, dictionary.len())?;
    // SAFETY: every id was just found to lie within the dictionary.
    out.extend(ids.iter().map(|&id| unsafe { *dictionary.get_unchecked(id as usize) }));
    Ok(())
}

fn primitive<T: ArrowPrimitiveType>(mut values: Vec<T::Native>, nulls: Option<NullBuffer>) -> ArrayRef {
    spread(&mut values, nulls.as_ref(), T::default_value());
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls))
}

/// Byte arrays, as views into the pages that hold them.
#[derive(Clone, Default)]
pub struct Strings<const IS_TEXT: bool> {
    views: Vec<u128>,
    buffers: Vec<Buffer>,
    has_invalid_text: bool,
}

impl<const IS_TEXT: bool> Strings<IS_TEXT> {
    /// The bits of a view that name the next buffer.
    fn next_buffer(&self) -> u128 {
        (self.buffers.len() as u128) << 64
    }
}

/// For each length, the bits of a view that come from the page, where a value follows its length just as in a view.
static VIEW_MASKS: [u128; INLINE_BYTES + 2] = {
    let mut masks = [u64::MAX as u128; _];
    let mut len = 0;
    while len <= INLINE_BYTES {
        masks[len] = u128::MAX >> (8 * (INLINE_BYTES - len));
        len += 1;
    }
    masks
};

impl<const IS_TEXT: bool> Values for Strings<IS_TEXT> {
    fn len(&self) -> usize {
        self.views.len()
    }

    fn decode(&mut self, page: &mut Bytes, count: usize) -> usize {
        let (bytes, buffer, start) = (&page[..], self.next_buffer(), self.views.len());
        self.views.reserve(count.min(bytes.len() / 4));
        let slots = self.views.spare_capacity_mut();
        let room = count.min(slots.len());
        let slots = &mut slots[..room];
        let view = |head: u128, at: usize, len: usize| {
            let place = select_unpredictable(len > INLINE_BYTES, buffer | ((at + 4) as u128) << 96, 0);
            head & VIEW_MASKS[len.min(INLINE_BYTES + 1)] | place
        };
        // While the values have one length, as ids and codes do, none need wait for the one before to be read.
        let first_len = u32::from_le_bytes(padded(bytes)) as usize;
        let (mut at, mut decoded, mut length_bits) = (0, 0, first_len);
        let stride = 4 + first_len;
        let (mask, step) = (
            VIEW_MASKS[first_len.min(INLINE_BYTES + 1)],
            view(0, stride, first_len).wrapping_sub(view(0, 0, first_len)),
        );
        let (room, mut place) = (slots.len().min(bytes.len().saturating_sub(16) / stride), view(0, 0, first_len));
        for slot in &mut slots[..room] {
            let head = u128::from_le_bytes(padded(&bytes[at..at + 16]));
            if view_len(head) != first_len {
                break;
            }
            slot.write(head & mask | place);
            (at, decoded, place) = (at + stride, decoded + 1, place.wrapping_add(step));
        }
        let mut slots = slots[decoded..].iter_mut();
        // Each length is loaded on its own, as the next value's place waits for nothing else.
        while let Some(head) = bytes.get(at..at + 16).and_then(<[u8]>::first_chunk::<16>)
            && let len = u32::from_le_bytes(padded(head)) as usize
            && at + 4 + len <= bytes.len()
            && let Some(slot) = slots.next()
        {
            slot.write(view(u128::from_le_bytes(*head), at, len));
            (at, decoded, length_bits) = (at + 4 + len, decoded + 1, length_bits | len);
        }
        for slot in slots {
            let head = u128::from_le_bytes(padded(&bytes[at..]));
            let len = view_len(head);
            if at + 4 + len > bytes.len() {
                break;
            }
            slot.write(view(head, at, len));
            (at, decoded, length_bits) = (at + 4 + len, decoded + 1, length_bits | len);
        }
        // SAFETY: that many slots were just written.
        unsafe { self.views.set_len(start + decoded) };
        let used = &bytes[..at];
        // Lengths that look like ASCII can be checked along with the text between them.
        if length_bits & 0x8080_8080 == 0 {
            self.has_invalid_text |= IS_TEXT && !is_utf8(used);
        } else if IS_TEXT {
            let mut rest = used;
            while !rest.is_empty() {
                let len = rest.get_u32_le() as usize;
                self.has_invalid_text |= !is_utf8(&rest[..len]);
                rest.advance(len);
            }
        }
        if decoded > 0 {
            self.buffers.push(page.split_to(at).into());
        }
        decoded
    }

    fn gather(&mut self, dictionary: &Self, ids: &[u32]) -> Result<()> {
        let (start, buffer) = (self.views.len(), self.next_buffer());
        gather(&mut self.views, &dictionary.views, ids)?;
        // Only where dictionary pages follow plain ones.
        if buffer > 0 {
            self.views[start..]
                .iter_mut()
                .filter(|view| view_len(**view) > INLINE_BYTES)
                .for_each(|view| *view |= buffer);
        }
        self.buffers.extend(dictionary.buffers.iter().cloned());
        self.has_invalid_text |= dictionary.has_invalid_text;
        Ok(())
    }

    fn into_array(mut self, nulls: Option<NullBuffer>) -> ArrayRef {
        spread(&mut self.views, nulls.as_ref(), 0);
        assert!(nulls.as_ref().is_none_or(|nulls| nulls.len() == self.views.len()));
        let (views, buffers) = (self.views.into(), self.buffers);
        if IS_TEXT && !self.has_invalid_text {
            // SAFETY: `decode` made each view from bytes within the buffer that it names, and found them to be UTF-8.
            return Arc::new(unsafe { StringViewArray::new_unchecked(views, buffers, nulls) });
        }
        // SAFETY: `decode` made each view from bytes within the buffer that it names.
        let bytes = unsafe { BinaryViewArray::new_unchecked(views, buffers, nulls) };
        if IS_TEXT { Arc::new(text(&bytes)) } else { Arc::new(bytes) }
    }
}
