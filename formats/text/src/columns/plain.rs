//! Values of a fixed width.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowPrimitiveType, BooleanArray, BooleanBufferBuilder, PrimitiveArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{Float32Type, Float64Type};
use skep_types::decimal::EXACT_POWERS;
use skep_types::parse;

use super::{Converter, Values};
use crate::error::excerpt;
use crate::simd::{Level, Number};
use crate::{Fault, Layout};

/// What a text turned out to be.
pub(super) enum Reading<T> {
    Whole(T),
    /// A value, but some of the text is lost.
    Cut(T),
    /// Not of the type, though Hive makes this of it.
    Guessed(T),
    Bad,
}

impl<T> From<Option<T>> for Reading<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Bad, Self::Whole)
    }
}

/// Infinity and NaN are values where they are spelt out. Digits give them only by overflowing.
fn not_finite<T>(value: Option<T>, text: &[u8]) -> Reading<T> {
    match value {
        Some(value) if text.iter().any(u8::is_ascii_digit) => Reading::Cut(value),
        value => value.into(),
    }
}

impl Converter<'_> {
    pub(super) fn parsed<T: ArrowPrimitiveType>(
        &mut self,
        values: Values<'_>,
        parse: impl Fn(&[u8]) -> Option<T::Native>,
    ) -> ArrayRef {
        self.primitives::<T>(values, parse, &mut |_| Reading::Bad)
    }

    pub(super) fn integers<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(&mut self, values: Values<'_>) -> ArrayRef {
        let quick = |number: Number| T::Native::try_from(number.digits).ok().filter(|_| number.point == 0);
        let usual = |text: &[u8]| {
            let digits = text.strip_prefix(b"-").unwrap_or(text);
            let size = parse::plain_digits(digits)?.cast_signed();
            T::Native::try_from(if digits.len() < text.len() { -size } else { size }).ok()
        };
        // RegexSerDe uses Java's own parsers, which take no fraction.
        let takes_fractions = self.plan.strict || !matches!(self.plan.format.layout, Layout::Regex(_));
        let mut unusual = |text: &[u8]| {
            let Some(value) = parse::bigint(text).and_then(|value| T::Native::try_from(value).ok()) else {
                return Reading::Bad;
            };
            match memchr::memchr(b'.', text) {
                None => Reading::Whole(value),
                Some(_) if !takes_fractions => Reading::Bad,
                Some(point) if text[point + 1..].iter().all(|&digit| digit == b'0') => Reading::Whole(value),
                Some(_) => Reading::Cut(value),
            }
        };
        self.numbers::<T>(values, Some(quick), usual, &mut unusual)
    }

    pub(super) fn doubles(&mut self, values: Values<'_>) -> ArrayRef {
        // Both operands are exact, so the one division rounds correctly.
        let quick = |Number { digits, point }| {
            let power = EXACT_POWERS[..16].get(usize::try_from(point).ok()?.saturating_sub(1))?;
            (digits.unsigned_abs() <= 1 << 53).then(|| digits as f64 / power)
        };
        let usual = |text: &[u8]| parse::double(text).filter(|value| value.is_finite());
        self.numbers::<Float64Type>(values, Some(quick), usual, &mut |text| not_finite(parse::double(text), text))
    }

    pub(super) fn floats(&mut self, values: Values<'_>) -> ArrayRef {
        let usual = |text: &[u8]| parse::float(text).filter(|value| value.is_finite());
        self.primitives::<Float32Type>(values, usual, &mut |text| not_finite(parse::float(text), text))
    }

    pub(super) fn booleans(&mut self, values: Values<'_>) -> ArrayRef {
        let format = &self.plan.format;
        let mut unusual = |text: &[u8]| match text {
            b"t" | b"T" | b"1" if format.short_booleans => Reading::Whole(true),
            b"f" | b"F" | b"0" if format.short_booleans => Reading::Whole(false),
            _ if matches!(format.layout, Layout::Regex(_)) => Reading::Guessed(false),
            _ => Reading::Bad,
        };
        let (values, nulls) = self.fill(values, None::<fn(Number) -> Option<bool>>, parse::boolean, &mut unusual);
        Arc::new(BooleanArray::new(values.into(), nulls))
    }

    /// `unusual` sees the texts that `usual` does not take.
    pub(super) fn primitives<T: ArrowPrimitiveType>(
        &mut self,
        values: Values<'_>,
        usual: impl FnMut(&[u8]) -> Option<T::Native>,
        unusual: &mut dyn FnMut(&[u8]) -> Reading<T::Native>,
    ) -> ArrayRef {
        self.numbers::<T>(values, None::<fn(Number) -> Option<T::Native>>, usual, unusual)
    }

    /// `usual` sees the texts that `quick` does not take, which are all of them on some CPUs.
    fn numbers<T: ArrowPrimitiveType>(
        &mut self,
        values: Values<'_>,
        quick: Option<impl Fn(Number) -> Option<T::Native>>,
        usual: impl FnMut(&[u8]) -> Option<T::Native>,
        unusual: &mut dyn FnMut(&[u8]) -> Reading<T::Native>,
    ) -> ArrayRef {
        let data_type = values.ty.arrow();
        let (values, nulls) = self.fill(values, quick, usual, unusual);
        Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type))
    }

    #[inline(never)]
    fn fill<T: Default + Copy>(
        &mut self,
        values: Values<'_>,
        quick: Option<impl Fn(Number) -> Option<T>>,
        mut usual: impl FnMut(&[u8]) -> Option<T>,
        unusual: &mut dyn FnMut(&[u8]) -> Reading<T>,
    ) -> (Vec<T>, Option<NullBuffer>) {
        // A spelling of NULL that is no value needs looking for only among the misfits.
        if self.null.is_some_and(|null| null != b"\\N" && !null.is_empty()) {
            self.mark_nulls(values.spans);
        }
        let (level, mut numbers) = (Level::best(), [Number::default(); 64]);
        let (mut filled, mut misfits) = (Vec::with_capacity(values.spans.len()), Vec::new());
        for spans in values.spans.chunks(64) {
            let (mut group, mut left) = ([T::default(); 64], u64::MAX >> (64 - spans.len()));
            // A vector takes as long over a NULL as over a number.
            if let Some(quick) = &quick
                && 2 * spans.iter().filter(|span| span.is_null()).count() < spans.len()
            {
                let count = level.numbers(self.buffer, spans, &mut numbers);
                for (at, (value, &number)) in group.iter_mut().zip(&numbers[..count]).enumerate() {
                    let found = quick(number);
                    (*value, left) = (found.unwrap_or_default(), left ^ u64::from(found.is_some()) << at);
                }
            }
            while left != 0 {
                let at = left.trailing_zeros() as usize;
                match spans[at].plain(self.text).and_then(&mut usual) {
                    Some(value) => group[at] = value,
                    None => misfits.push(filled.len() + at),
                }
                left &= left - 1;
            }
            filled.extend_from_slice(&group[..spans.len()]);
        }
        let nulls = self.settle(values, &misfits, &mut filled, &mut |text| {
            usual(text).map_or_else(|| unusual(text), Reading::Whole)
        });
        (filled, nulls)
    }

    /// Has a closer look at the values that are NULL, escaped, unusual or bad.
    fn settle<T>(
        &mut self,
        Values { ty, spans, owner }: Values<'_>,
        misfits: &[usize],
        values: &mut [T],
        read: &mut dyn FnMut(&[u8]) -> Reading<T>,
    ) -> Option<NullBuffer> {
        if misfits.is_empty() {
            return None;
        }
        let (mut valid, mut scratch) = (BooleanBufferBuilder::new(spans.len()), Vec::new());
        valid.append_n(spans.len(), true);
        for &index in misfits {
            let span = spans[index];
            let text = self.value(span, &mut scratch);
            if text.is_empty() || self.null == Some(text) {
                valid.set_bit(index, false);
                continue;
            }
            match read(text) {
                Reading::Whole(value) => values[index] = value,
                Reading::Cut(value) => {
                    values[index] = value;
                    owner.note(self.findings, index, Fault::CutValue, &|| {
                        format!("{} has more than {ty} holds", excerpt(text))
                    });
                }
                Reading::Guessed(value) if !self.plan.strict => values[index] = value,
                Reading::Guessed(_) | Reading::Bad => {
                    valid.set_bit(index, false);
                    self.note_bad_value(ty, span, index, owner);
                }
            }
        }
        Some(NullBuffer::new(valid.finish())).filter(|nulls| nulls.null_count() > 0)
    }
}
