//! The streams that hold a column's own values, by type. NULLs and children are the business of [`super::column`].

use arrow::array::{Array, ArrowPrimitiveType, AsArray, StringViewArray};
use arrow::buffer::Buffer;
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, ToByteSlice,
};
use orc_rust::proto::column_encoding::Kind as Encoding;
use orc_rust::proto::{ColumnEncoding, stream::Kind};
use skep_codec::varint;
use skep_dictionary::{valid_primitives, valid_values, view_bytes, view_len};
use skep_types::HiveType;

use super::bytes::{BitEncoder, ByteEncoder};
use super::integers::IntegerEncoder;
use super::layout::Layout;
use super::stream::{FinishedStream, OutStream};
use super::strings::StringEncoder;
use super::summary::{Summary, decimal_text};
use crate::bloom::{BloomFilter, hash_bytes, hash_integer};
use crate::timestamp::{self, NANOS_PER_MILLI};

pub enum Values {
    /// A struct has only children.
    None,
    Booleans(BitEncoder),
    /// TINYINTs, or the tags of a union.
    Bytes(ByteEncoder),
    /// Integers, dates, or the sizes of collections, with the kind of their stream.
    Integers(IntegerEncoder, Kind),
    Floats(OutStream),
    Strings(StringEncoder),
    Decimals {
        digits: OutStream,
        scales: IntegerEncoder,
    },
    Timestamps {
        seconds: IntegerEncoder,
        nanos: IntegerEncoder,
    },
}

impl Values {
    pub fn new(ty: &HiveType, layout: &Layout) -> Self {
        let codec = layout.codec();
        let integers = |signed| IntegerEncoder::new(codec, signed);
        match ty {
            HiveType::Boolean => Self::Booleans(BitEncoder::new(codec)),
            HiveType::TinyInt | HiveType::Union(_) => Self::Bytes(ByteEncoder::new(codec)),
            HiveType::SmallInt | HiveType::Int | HiveType::BigInt | HiveType::Date => {
                Self::Integers(integers(true), Kind::Data)
            }
            HiveType::Array(_) | HiveType::Map(..) => Self::Integers(integers(false), Kind::Length),
            HiveType::Float | HiveType::Double => Self::Floats(OutStream::new(codec)),
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => {
                Self::Strings(StringEncoder::new(codec, layout.options.dictionary_threshold))
            }
            HiveType::Binary => Self::Strings(StringEncoder::new(codec, Some(0.0))),
            HiveType::Decimal(..) => Self::Decimals { digits: OutStream::new(codec), scales: integers(true) },
            HiveType::Timestamp => Self::Timestamps { seconds: integers(true), nanos: integers(false) },
            _ => Self::None,
        }
    }

    /// Encodes and summarizes the values of `array` that are not NULL.
    pub fn write(&mut self, ty: &HiveType, array: &dyn Array, summary: &mut Summary) {
        match (self, ty) {
            (Self::None, _) => {}
            (Self::Booleans(encoder), _) => {
                let values = array.as_boolean().values();
                let valid = array.nulls().map(|nulls| nulls.valid_indices().map(|row| values.value(row)).collect());
                let values = valid.as_ref().unwrap_or(values);
                summary.add_sum(Some(values.count_set_bits() as i128));
                encoder.write(values);
            }
            (Self::Bytes(encoder), HiveType::Union(_)) => {
                let tags = array.as_struct().column(0).as_primitive::<Int8Type>().values();
                encoder.write(valid_values(tags, array.nulls()).iter().map(|tag| tag.cast_unsigned()));
            }
            (Self::Bytes(encoder), _) => {
                let values = valid_primitives::<Int8Type>(array);
                summary.add_integers(&values);
                encoder.write(values.iter().map(|value| value.cast_unsigned()));
            }
            (Self::Integers(encoder, _), HiveType::SmallInt) => {
                integers(encoder, &valid_primitives::<Int16Type>(array), summary)
            }
            (Self::Integers(encoder, _), HiveType::Int) => {
                integers(encoder, &valid_primitives::<Int32Type>(array), summary)
            }
            (Self::Integers(encoder, _), HiveType::Date) => {
                integers(encoder, &valid_primitives::<Date32Type>(array), summary)
            }
            (Self::Integers(encoder, _), HiveType::BigInt) => {
                integers(encoder, &valid_primitives::<Int64Type>(array), summary)
            }
            (Self::Integers(encoder, _), _) => {
                let offsets = offsets(array);
                let sizes: Vec<_> = offsets.iter().zip(&offsets[1..]).map(|(start, end)| end - start).collect();
                integers(encoder, &valid_values(&sizes, array.nulls()), summary);
            }
            (Self::Floats(stream), HiveType::Float) => floats(stream, &valid_primitives::<Float32Type>(array), summary),
            (Self::Floats(stream), _) => floats(stream, &valid_primitives::<Float64Type>(array), summary),
            (Self::Strings(encoder), _) => with_views(ty, array, |views, buffers| {
                summary.add_sum(Some(views.iter().map(|&view| view_len(view)).sum::<usize>() as i128));
                encoder.write(views, buffers, summary);
            }),
            (Self::Decimals { digits, scales }, _) => {
                let (values, scale) =
                    (valid_primitives::<Decimal128Type>(array), array.as_primitive::<Decimal128Type>().scale());
                summary.add_bounds(&values);
                summary.add_sum(values.iter().try_fold(0i128, |sum, &value| sum.checked_add(value)));
                digits.append(|out| {
                    values.iter().for_each(|&value| varint::push(out, (value << 1 ^ value >> 127).cast_unsigned()))
                });
                scales.write(&values, |_| scale.into());
            }
            (Self::Timestamps { seconds, nanos }, _) => {
                let values = valid_primitives::<Decimal128Type>(array);
                summary.add_bounds(&values);
                let stored: Vec<_> = values.iter().map(|&time| timestamp::encode(time)).collect();
                seconds.write(&stored, |stored| stored.0);
                nanos.write(&stored, |stored| stored.1);
            }
        }
    }

    pub fn end_group(&mut self, summary: &mut Summary) {
        match self {
            Self::None => {}
            Self::Booleans(encoder) => encoder.end_group(),
            Self::Bytes(encoder) => encoder.end_group(),
            Self::Integers(encoder, _) => encoder.end_group(),
            Self::Floats(stream) => stream.end_group(),
            Self::Strings(encoder) => encoder.end_group(summary),
            Self::Decimals { digits, scales } => {
                digits.end_group();
                scales.end_group();
            }
            Self::Timestamps { seconds, nanos } => {
                seconds.end_group();
                nanos.end_group();
            }
        }
    }

    pub fn memory_size(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Booleans(encoder) => encoder.memory_size(),
            Self::Bytes(encoder) => encoder.memory_size(),
            Self::Integers(encoder, _) => encoder.memory_size(),
            Self::Floats(stream) => stream.memory_size(),
            Self::Strings(encoder) => encoder.memory_size(),
            Self::Decimals { digits, scales } => digits.memory_size() + scales.memory_size(),
            Self::Timestamps { seconds, nanos } => seconds.memory_size() + nanos.memory_size(),
        }
    }

    /// The streams, in the order of their positions in the index.
    pub fn finish(self) -> (Vec<FinishedStream>, ColumnEncoding) {
        let mut dictionary_size = None;
        let (streams, encoding) = match self {
            Self::None => (Vec::new(), Encoding::Direct),
            Self::Booleans(encoder) => (vec![encoder.finish(Kind::Data)], Encoding::Direct),
            Self::Bytes(encoder) => (vec![encoder.finish(Kind::Data)], Encoding::Direct),
            Self::Integers(encoder, kind) => (vec![encoder.finish(kind)], Encoding::DirectV2),
            Self::Floats(stream) => (vec![stream.finish(Kind::Data)], Encoding::Direct),
            Self::Strings(encoder) => {
                let streams;
                (streams, dictionary_size) = encoder.finish();
                (streams, dictionary_size.map_or(Encoding::DirectV2, |_| Encoding::DictionaryV2))
            }
            Self::Decimals { digits, scales } => {
                (vec![digits.finish(Kind::Data), scales.finish(Kind::Secondary)], Encoding::DirectV2)
            }
            Self::Timestamps { seconds, nanos } => {
                (vec![seconds.finish(Kind::Data), nanos.finish(Kind::Secondary)], Encoding::DirectV2)
            }
        };
        (streams, ColumnEncoding { kind: Some(encoding.into()), dictionary_size, bloom_encoding: None })
    }
}

/// Adds the values of `array` in the forms in which Hive looks them up.
pub fn add_to_bloom(filter: &mut BloomFilter, ty: &HiveType, array: &dyn Array) {
    fn add<T: ArrowPrimitiveType>(filter: &mut BloomFilter, array: &dyn Array, hash: impl Fn(T::Native) -> u64) {
        valid_primitives::<T>(array).iter().for_each(|&value| filter.insert(hash(value)));
    }
    let float = |value: f64| hash_integer(if value.is_nan() { f64::NAN } else { value }.to_bits().cast_signed());
    match ty {
        HiveType::TinyInt => add::<Int8Type>(filter, array, |value| hash_integer(value.into())),
        HiveType::SmallInt => add::<Int16Type>(filter, array, |value| hash_integer(value.into())),
        HiveType::Int => add::<Int32Type>(filter, array, |value| hash_integer(value.into())),
        HiveType::Date => add::<Date32Type>(filter, array, |value| hash_integer(value.into())),
        HiveType::BigInt => add::<Int64Type>(filter, array, hash_integer),
        HiveType::Float => add::<Float32Type>(filter, array, |value| float(value.into())),
        HiveType::Double => add::<Float64Type>(filter, array, float),
        HiveType::Decimal(_, scale) => {
            add::<Decimal128Type>(filter, array, |value| hash_bytes(decimal_text(value, *scale).as_bytes()));
        }
        HiveType::Timestamp => {
            add::<Decimal128Type>(filter, array, |time| hash_integer(timestamp::split(time, NANOS_PER_MILLI).0));
        }
        _ => with_views(ty, array, |views, buffers| {
            views.iter().for_each(|view| filter.insert(hash_bytes(view_bytes(view, buffers))));
        }),
    }
}

/// The offsets of a list or a map.
pub fn offsets(array: &dyn Array) -> &[i32] {
    array.as_map_opt().map_or_else(|| array.as_list::<i32>().value_offsets(), |map| map.value_offsets())
}

fn integers<T>(encoder: &mut IntegerEncoder, values: &[T], summary: &mut Summary)
where
    T: Copy + PartialOrd + Into<i64> + Into<i128>,
{
    summary.add_integers(values);
    encoder.write(values, |&value| value.into());
}

fn floats<T>(stream: &mut OutStream, values: &[T], summary: &mut Summary)
where
    T: arrow::datatypes::ArrowNativeType + Into<f64>,
{
    summary.add_floats(values);
    stream.extend(values.to_byte_slice());
}

/// Shows `visit` the strings that are not NULL as they are stored, which for a CHAR is padded.
fn with_views(ty: &HiveType, array: &dyn Array, visit: impl FnOnce(&[u128], &[Buffer])) {
    match ty {
        HiveType::Char(length) => {
            let pad = |text: &str| format!("{text:length$}", length = usize::from(*length));
            let padded = StringViewArray::from_iter_values(array.as_string_view().iter().flatten().map(pad));
            visit(padded.views(), padded.data_buffers());
        }
        HiveType::Binary => {
            let array = array.as_binary_view();
            visit(&valid_values(array.views(), array.nulls()), array.data_buffers());
        }
        _ => {
            let array = array.as_string_view();
            visit(&valid_values(array.views(), array.nulls()), array.data_buffers());
        }
    }
}
