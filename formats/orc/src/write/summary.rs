//! The statistics of a column over a row group, a stripe or a file.

use orc_rust::proto;
use skep_dictionary::{Bounds, text_above, text_prefix};
use skep_types::{HiveType, decimal, print};

use crate::timestamp::{NANOS_PER_MILLI, split};

/// Longer strings are replaced by a shorter bound.
const MAX_TEXT_BYTES: usize = 1024;

/// Each type fills the fields that suit it.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub values: u64,
    pub has_null: bool,
    /// Of integers, decimals, dates, timestamps, or the sizes of collections.
    integers: Option<Bounds<i128>>,
    floats: Option<Bounds<f64>>,
    /// Cut to one byte more than [`MAX_TEXT_BYTES`], which keeps their order.
    text: Option<Bounds<Vec<u8>>>,
    /// Of integers, decimals, the lengths of strings, the sizes of collections, or true booleans.
    sum: i128,
    sum_overflowed: bool,
    float_sum: f64,
}

impl Summary {
    pub fn add_sum(&mut self, sum: Option<i128>) {
        match sum.and_then(|sum| sum.checked_add(self.sum)) {
            Some(sum) => self.sum = sum,
            None => self.sum_overflowed = true,
        }
    }

    pub fn add_bounds<T: Copy + PartialOrd + Into<i128>>(&mut self, values: &[T]) {
        self.integers = Bounds::union(self.integers, Bounds::of(values).map(|bounds| bounds.map(Into::into)));
    }

    pub fn add_integers<T: Copy + PartialOrd + Into<i64> + Into<i128>>(&mut self, values: &[T]) {
        self.add_bounds(values);
        self.add_sum(Some(values.iter().map(|&value| Into::<i128>::into(value)).sum()));
    }

    pub fn add_floats<T: Copy + PartialOrd + Into<f64>>(&mut self, values: &[T]) {
        self.floats = Bounds::union(self.floats, Bounds::of(values).map(|bounds| bounds.map(Into::into)));
        // Readers learn of a NaN from the sum. Separate lanes let the additions overlap.
        let mut lanes = [0.0; 8];
        values.chunks(8).for_each(|group| lanes.iter_mut().zip(group).for_each(|(lane, &value)| *lane += value.into()));
        self.float_sum += lanes.iter().sum::<f64>();
    }

    pub fn add_text(&mut self, bounds: Option<Bounds<&[u8]>>) {
        let cut = |text: &[u8]| text[..text.len().min(MAX_TEXT_BYTES + 1)].to_vec();
        self.text = Bounds::union(self.text.take(), bounds.map(|bounds| bounds.map(cut)));
    }

    pub fn merge(&mut self, other: &Self) {
        self.values += other.values;
        self.has_null |= other.has_null;
        self.integers = Bounds::union(self.integers, other.integers);
        self.floats = Bounds::union(self.floats, other.floats);
        self.text = Bounds::union(self.text.take(), other.text.clone());
        self.add_sum((!other.sum_overflowed).then_some(other.sum));
        self.float_sum += other.float_sum;
    }

    pub fn to_proto(&self, ty: &HiveType) -> proto::ColumnStatistics {
        let mut statistics = proto::ColumnStatistics {
            number_of_values: Some(self.values),
            has_null: Some(self.has_null),
            ..Default::default()
        };
        match ty {
            HiveType::Boolean => {
                statistics.bucket_statistics =
                    Some(proto::BucketStatistics { count: self.sum().into_iter().collect() });
            }
            HiveType::TinyInt | HiveType::SmallInt | HiveType::Int | HiveType::BigInt => {
                let (minimum, maximum) = self.range();
                statistics.int_statistics = Some(proto::IntegerStatistics { minimum, maximum, sum: self.sum() });
            }
            HiveType::Float | HiveType::Double => statistics.double_statistics = Some(self.doubles()),
            HiveType::Decimal(_, scale) => statistics.decimal_statistics = Some(self.decimals(*scale)),
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => {
                statistics.string_statistics = Some(self.strings())
            }
            HiveType::Binary => statistics.binary_statistics = Some(proto::BinaryStatistics { sum: self.sum() }),
            HiveType::Date => {
                let (minimum, maximum) = self.range();
                statistics.date_statistics = Some(proto::DateStatistics { minimum, maximum });
            }
            HiveType::Timestamp => statistics.timestamp_statistics = Some(self.timestamps()),
            HiveType::Array(_) | HiveType::Map(..) => {
                let (min_children, max_children) = self.range();
                let total_children = self.sum();
                statistics.collection_statistics =
                    Some(proto::CollectionStatistics { min_children, max_children, total_children });
            }
            _ => {}
        }
        statistics
    }

    fn range<T: TryFrom<i128>>(&self) -> (Option<T>, Option<T>) {
        self.integers.map_or((None, None), |bounds| (bounds.min.try_into().ok(), bounds.max.try_into().ok()))
    }

    fn sum<T: TryFrom<i128>>(&self) -> Option<T> {
        self.sum.try_into().ok().filter(|_| !self.sum_overflowed)
    }

    fn doubles(&self) -> proto::DoubleStatistics {
        let only_nan = (self.values > 0).then_some(Bounds { min: f64::NAN, max: f64::NAN });
        let (minimum, maximum) = self.floats.or(only_nan).map(|bounds| (bounds.min, bounds.max)).unzip();
        proto::DoubleStatistics { minimum, maximum, sum: Some(self.float_sum) }
    }

    fn decimals(&self, scale: u8) -> proto::DecimalStatistics {
        let text = |value: Option<i128>| value.map(|value| decimal_text(value, scale));
        let (minimum, maximum) = self.range();
        let sum = self.sum().and_then(|sum| decimal::fit(sum, decimal::MAX_PRECISION));
        proto::DecimalStatistics { minimum: text(minimum), maximum: text(maximum), sum: text(sum) }
    }

    fn timestamps(&self) -> proto::TimestampStatistics {
        // What the milliseconds leave over is stored plus one.
        let parts = |time: Option<i128>| {
            let (millis, nanos) = time.map(|time| split(time, NANOS_PER_MILLI)).unzip();
            (millis, nanos.and_then(|nanos| i32::try_from(nanos + 1).ok()))
        };
        let (min, max) = self.range();
        let ((minimum_utc, minimum_nanos), (maximum_utc, maximum_nanos)) = (parts(min), parts(max));
        proto::TimestampStatistics { minimum_utc, maximum_utc, minimum_nanos, maximum_nanos, ..Default::default() }
    }

    /// A shortened bound also stands in as the minimum or maximum, since Hive 3 skips rows that have none.
    fn strings(&self) -> proto::StringStatistics {
        let mut statistics = proto::StringStatistics { sum: self.sum(), ..Default::default() };
        if let Some(Bounds { min, max }) = &self.text {
            statistics.lower_bound = (min.len() > MAX_TEXT_BYTES).then(|| prefix(min).to_owned());
            statistics.upper_bound = (max.len() > MAX_TEXT_BYTES).then(|| text_above(prefix(max))).flatten();
            statistics.minimum = Some(prefix(min).to_owned());
            statistics.maximum =
                if max.len() > MAX_TEXT_BYTES { statistics.upper_bound.clone() } else { Some(prefix(max).to_owned()) };
        }
        statistics
    }
}

/// The whole characters in the first [`MAX_TEXT_BYTES`].
fn prefix(text: &[u8]) -> &str {
    text_prefix(text, MAX_TEXT_BYTES)
}

/// A decimal as statistics and Bloom filters spell it: without trailing zeros.
pub fn decimal_text(value: i128, scale: u8) -> String {
    let mut text = Vec::new();
    print::trimmed_decimal(value, scale, &mut text);
    String::from_utf8_lossy(&text).into_owned()
}
