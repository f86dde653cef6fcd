//! Normalized keys: one integer per value that orders as the values do.

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, DynComparator, make_comparator};
use arrow::buffer::Buffer;
use arrow::compute::{SortOptions, max, min};
use arrow::datatypes::{DataType, Decimal128Type};
use arrow::error::Result;
use skep_dictionary::{INLINE_BYTES, spread, valid_values, view_bytes, view_len};

use crate::keys::{as_bytes, fixed_bits, to_words};
use crate::values::{canonical, narrow};

const SIGN: u64 = 1 << 63;

pub(crate) struct Digits {
    /// A row with a lower digit comes first. Digits of different arrays cannot be compared.
    pub digits: Vec<u64>,
    /// Orders two rows, when equal digits may stand for different values.
    pub tie_break: Option<DynComparator>,
    /// With a `tie_break` for strings, a quicker way to order many of them.
    pub(super) texts: Option<Texts>,
}

/// Strings whose first digits were not enough.
pub(super) struct Texts {
    strings: BinaryViewArray,
    options: SortOptions,
    /// Values with equal first digits agree in this many bytes, if they are that long.
    known: usize,
    shortest: usize,
}

impl Texts {
    /// The bytes in a later digit. Its last byte tells how many of them the value has, or that it has more.
    pub const STEP: usize = 7;

    /// Where any rows with equal first digits may begin to differ.
    pub fn all_unknown(&self) -> usize {
        self.known.min(self.shortest)
    }

    /// Where rows with equal first digits may begin to differ. `None` if they are plainly equal.
    pub fn first_unknown(&self, rows: &[u32]) -> Option<usize> {
        let views = rows.iter().map(|&row| self.strings.views()[row as usize]);
        let first = views.clone().next()?;
        let are_equal = self.strings.null_count() == 0 && views.clone().all(|view| view == first);
        (!are_equal).then(|| views.map(view_len).fold(self.known, usize::min))
    }

    #[inline]
    pub fn digit(&self, row: u32, at: usize) -> u64 {
        if self.strings.is_null(row as usize) {
            return if self.options.nulls_first { 0 } else { u64::MAX };
        }
        let view = &self.strings.views()[row as usize];
        let left = view_len(*view).saturating_sub(at).min(Self::STEP + 1) as u64;
        let digit = word_at(view, self.strings.data_buffers(), at).swap_bytes() & !0xff | (left + 1);
        if self.options.descending { !digit } else { digit }
    }

    /// Whether the values with this digit have more bytes.
    pub fn goes_on(&self, digit: u64) -> bool {
        (if self.options.descending { !digit } else { digit }) & 0xff == Self::STEP as u64 + 2
    }
}

impl Digits {
    pub fn of(column: &ArrayRef, options: SortOptions) -> Result<Self> {
        let (mut digits, mut exact, texts) = match column.data_type() {
            DataType::Utf8View | DataType::BinaryView => {
                let strings = as_bytes(column)?;
                let (digits, exact, known, shortest) = of_strings(&strings);
                (digits, exact, Some(Texts { strings, options, known, shortest }))
            }
            _ => ascending(column).map(|(digits, exact)| (digits, exact, None))?,
        };
        if options.descending {
            digits.iter_mut().for_each(|digit| *digit = !*digit);
        }
        if let Some(nulls) = column.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
            let null = if options.nulls_first { 0 } else { u64::MAX };
            exact &= nulls.valid_indices().all(|row| digits[row] != null);
            (!nulls.inner()).set_indices().for_each(|row| digits[row] = null);
        }
        if exact {
            return Ok(Self { digits, tie_break: None, texts: None });
        }
        let values = canonical(column)?;
        Ok(Self { digits, tie_break: Some(make_comparator(&values, &values, options)?), texts })
    }
}

/// The digits, and whether they tell all values apart. Those of NULLs mean nothing.
fn ascending(column: &ArrayRef) -> Result<(Vec<u64>, bool)> {
    let data_type = column.data_type();
    Ok(match (data_type, fixed_bits(data_type)) {
        (DataType::Decimal128(..), _) => of_decimals(column),
        (DataType::Interval(_), _) | (_, None | Some(65..)) => (vec![0; column.len()], false),
        (_, Some(bits)) => {
            let words = to_words(column)?.swap_remove(0);
            let at_top = words.iter().map(|word| word << (64 - bits));
            let digits = match data_type {
                DataType::Boolean => at_top.collect(),
                unsigned if unsigned.is_unsigned_integer() => at_top.collect(),
                float if float.is_floating() => at_top.map(ordered_float).collect(),
                _ => at_top.map(|word| word ^ SIGN).collect(),
            };
            (digits, true)
        }
    })
}

/// The bits of a float, changed so that they order as it does.
pub(crate) fn ordered_float(bits: u64) -> u64 {
    if bits & SIGN == 0 { bits | SIGN } else { !bits }
}

/// The leading bits of each value's distance from the least.
#[expect(clippy::cast_possible_truncation, reason = "the shift leaves 64 bits")]
fn of_decimals(column: &ArrayRef) -> (Vec<u64>, bool) {
    let decimals = column.as_primitive::<Decimal128Type>();
    let (least, greatest) = (min(decimals).unwrap_or(0), max(decimals).unwrap_or(0));
    let shift = 64_u32.saturating_sub(greatest.abs_diff(least).leading_zeros());
    (decimals.values().iter().map(|value| (value.abs_diff(least) >> shift) as u64).collect(), shift == 0)
}

/// The eight bytes that follow what all values start with, such as the year and month of a timestamp. Also gives
/// whether they tell all values apart, where they end, and the shortest value's length.
fn of_strings(strings: &BinaryViewArray) -> (Vec<u64>, bool, usize, usize) {
    let (valid, buffers) = (valid_values(strings.views(), strings.nulls()), strings.data_buffers());
    let Some(first) = valid.first() else { return (vec![0; strings.len()], true, 0, 0) };
    let lengths = valid.iter().map(|&view| narrow(view_len(view)));
    let (shortest, longest) = lengths.fold((u32::MAX, 0), |(low, high), len| (low.min(len), high.max(len)));
    let (shortest, longest) = (shortest as usize, longest as usize);
    // A sample usually finds the common start. The pass that makes the digits checks it.
    let sample = valid.iter().step_by(valid.len() / 32 + 1).chain(valid.last());
    let mut common = common_start(first, sample, buffers, shortest);
    let mut digits = digits_after(&valid, buffers, common, longest < common + 8).unwrap_or_else(|| {
        common = common_start(first, valid.iter(), buffers, shortest);
        digits_after(&valid, buffers, common, longest < common + 8).unwrap_or_default()
    });
    spread(&mut digits, strings.nulls(), 0);
    (digits, longest < common + 8 || (shortest, longest) == (common + 8, common + 8), common + 8, shortest)
}

/// How many bytes, up to `most`, all of `views` start with.
fn common_start<'a>(
    first: &u128,
    views: impl Iterator<Item = &'a u128> + Clone,
    buffers: &[Buffer],
    most: usize,
) -> usize {
    for at in (0..most).step_by(8) {
        let expected = word_at(first, buffers, at);
        let differing = views.clone().fold(0, |any, view| any | (word_at(view, buffers, at) ^ expected));
        if differing != 0 {
            return most.min(at + differing.trailing_zeros() as usize / 8);
        }
    }
    most
}

/// `None` unless all values have the same first `common` bytes. Where a byte is to spare, the length goes into it, to
/// tell padding from zeros.
fn digits_after(views: &[u128], buffers: &[Buffer], common: usize, has_spare_byte: bool) -> Option<Vec<u64>> {
    let start = &view_bytes(&views[0], buffers)[..common];
    let expected = [0, 8].map(|at| word_at(&views[0], buffers, at));
    let masks = [0, 8].map(|at| u64::MAX.unbounded_shr(64 - 8 * narrow(common.saturating_sub(at).min(8))));
    let length_mask = if has_spare_byte { 0xff } else { 0 };
    let (mut digits, mut differing) = (vec![0; views.len()], [0; 2]);
    for (digit, view) in digits.iter_mut().zip(views) {
        let [head, next, word] = match view_len(*view) {
            len if len >= 16.max(common + 8) => {
                let bytes = view_bytes(view, buffers);
                [0, 8, common].map(|at| bytes[at..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word)))
            }
            _ => [0, 8, common].map(|at| word_at(view, buffers, at)),
        };
        differing = [differing[0] | (head ^ expected[0]), differing[1] | (next ^ expected[1])];
        *digit = word.swap_bytes() | ((view_len(*view) - common) as u64 & length_mask);
    }
    let rest_agrees = common <= 16 || views.iter().all(|view| view_bytes(view, buffers).starts_with(start));
    (differing[0] & masks[0] == 0 && differing[1] & masks[1] == 0 && rest_agrees).then_some(digits)
}

/// The eight bytes of a value from `at`, the first lowest, padded with zeros.
#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "only eight bytes are wanted")]
fn word_at(view: &u128, buffers: &[Buffer], at: usize) -> u64 {
    let len = view_len(*view);
    if at >= len {
        return 0;
    }
    if len <= INLINE_BYTES {
        return (view >> (32 + 8 * at)) as u64;
    }
    let start = at.min(len - 8);
    let word = view_bytes(view, buffers)[start..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
    word >> (8 * (at - start))
}
