//! Strings and binaries, as views into the block.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray, StringViewArray, make_view};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use skep_types::{HiveType, parse};

use super::{Converter, Owner, Values};
use crate::Fault;
use crate::error::excerpt;
use crate::simd::{INLINE, Level, Views};
use crate::span::Span;

impl Converter<'_> {
    pub(super) fn strings(&mut self, Values { ty, spans, owner }: Values<'_>) -> ArrayRef {
        // A short spelling of NULL can be told from the first half of a view.
        let short_null = self.null.filter(|null| null.len() <= 4);
        if short_null.is_none() {
            self.mark_nulls(spans);
        }
        let Views { mut views, valid, any_escaped, mut any_long } = Level::best().views(self.buffer, spans, short_null);
        let nulls = NullBuffer::new(BooleanBuffer::new(Buffer::from_vec(valid), 0, spans.len()));
        let nulls = Some(nulls).filter(|nulls| nulls.null_count() > 0);
        let mut buffers = vec![self.buffer.clone()];
        if *ty != HiveType::String || self.plan.holds_bytes {
            let (mut changed, mut scratch) = (Vec::new(), Vec::new());
            for (index, (view, &span)) in views.iter_mut().zip(&*spans).enumerate() {
                if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(index)) {
                    let value = self.value(span, &mut scratch);
                    let fitted = self.fit(ty, value, index, owner);
                    if span.is_escaped() || matches!(fitted, Cow::Owned(_)) {
                        *view = make_view(&fitted, 1, Span::of(changed.len()..changed.len()).start);
                        changed.extend_from_slice(&fitted);
                        any_long |= fitted.len() > INLINE as usize;
                    } else if fitted.len() < value.len() {
                        *view = make_view(&fitted, 0, span.start);
                    }
                }
            }
            buffers.push(Buffer::from_vec(changed));
        } else if any_escaped {
            let mut changed = Vec::new();
            for (view, span) in views.iter_mut().zip(&*spans).filter(|(_, span)| span.is_escaped()) {
                let start = changed.len();
                self.escapes.undo(&self.text[span.range()], &mut changed);
                *view = make_view(&changed[start..], 1, Span::of(start..start).start);
                any_long |= changed.len() - start > INLINE as usize;
            }
            buffers.push(Buffer::from_vec(changed));
        }
        if !any_long {
            buffers.clear();
        }
        // SAFETY: each view is of a span within the block, or of bytes put into the second buffer. The text is UTF-8:
        // spans lie between the characters of a block that was checked, or else `fit` has checked each.
        let array: ArrayRef = unsafe {
            match ty {
                HiveType::Binary => Arc::new(BinaryViewArray::new_unchecked(views.into(), buffers, nulls)),
                _ => Arc::new(StringViewArray::new_unchecked(views.into(), buffers, nulls)),
            }
        };
        debug_assert!(array.to_data().validate_full().is_ok());
        array
    }

    /// What a column of type `ty` holds for `value`. If it is borrowed, it is the start of `value`.
    fn fit<'v>(&mut self, ty: &HiveType, value: &'v [u8], index: usize, owner: Owner<'_>) -> Cow<'v, [u8]> {
        if *ty == HiveType::Binary {
            let mut bytes = Vec::new();
            parse::binary(value, &mut bytes);
            return bytes.into();
        }
        if self.plan.holds_bytes
            && let Cow::Owned(mended) = String::from_utf8_lossy(value)
        {
            if self.invalid_rows.insert(owner.row_of(index)) {
                owner.note(self.findings, index, Fault::InvalidText, &|| {
                    format!("{} is not valid UTF-8", excerpt(value))
                });
            }
            return self.fit(ty, mended.as_bytes(), index, owner).into_owned().into();
        }
        let (kept, padding): (_, &[u8]) = match *ty {
            HiveType::Varchar(length) => (parse::varchar(value, length), b""),
            HiveType::Char(length) => (parse::char(value, length), b" "),
            _ => return value.into(),
        };
        if !value[kept.len()..].iter().all(|byte| padding.contains(byte)) {
            owner.note(self.findings, index, Fault::CutValue, &|| format!("{} is longer than {ty}", excerpt(value)));
        }
        kept.into()
    }
}
