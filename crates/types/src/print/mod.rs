//! Values to text: a [`LinePrinter`] for rows, a [`Printer`] for a column, and a function for each kind of value.

mod line;
mod sieve;
mod value;

use arrow::array::{Array, ArrowPrimitiveType, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
pub use line::{LinePrinter, Plain, WriteValue};
pub use value::{
    base64, boolean, date, decimal, double, float, integer, interval_day_time, interval_year_month, json_string,
    padded_char, timestamp, trimmed_decimal, two_digits, zero_padded,
};

use crate::{Column, Error, HiveType, Result};

/// How a [`Printer`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// As Hive's command line prints a column: `NULL`, bare strings, and nested values in [`Style::Nested`].
    Hive,
    /// As Hive prints what is inside an array, map or struct: like JSON, but numeric keys and `NaN` are bare.
    Nested,
    /// Valid JSON. Keys, `NaN` and the infinities are strings, and a BINARY is Base64.
    Json,
}

type WriteRow<'a> = Box<dyn Fn(usize, &mut Vec<u8>) + Send + Sync + 'a>;

/// Prints the rows of one array.
pub struct Printer<'a> {
    nulls: Option<NullBuffer>,
    null: &'static [u8],
    write: WriteRow<'a>,
}

impl<'a> Printer<'a> {
    /// Prepares to print `array`, which must be in the layout of [`HiveType::arrow`] or a dictionary of that.
    pub fn new(array: &'a dyn Array, ty: &HiveType, style: Style) -> Result<Self> {
        let write = match array.as_any_dictionary_opt() {
            Some(dictionary) => {
                let values = Self::new(dictionary.values(), ty, style)?;
                let keys = if dictionary.values().is_empty() { Vec::new() } else { dictionary.normalized_keys() };
                Box::new(move |row, out: &mut Vec<u8>| values.append(keys[row], out))
            }
            None if array.data_type().equals_datatype(&ty.arrow()) => row_writer(array, ty, style)?,
            None => return Err(Error::Layout { found: array.data_type().clone(), expected: ty.clone() }),
        };
        Ok(Self { nulls: array.logical_nulls(), null: if style == Style::Hive { b"NULL" } else { b"null" }, write })
    }

    /// Whether the value in `row` is NULL.
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Appends the value in `row` to `out`, as valid UTF-8.
    #[inline]
    pub fn append(&self, row: usize, out: &mut Vec<u8>) {
        if self.is_null(row) { out.extend_from_slice(self.null) } else { (self.write)(row, out) }
    }

    /// The value in `row` as a new string.
    pub fn text(&self, row: usize) -> String {
        let mut out = Vec::new();
        self.append(row, &mut out);
        String::from_utf8_lossy(&out).into_owned()
    }
}

fn row_writer<'a>(array: &'a dyn Array, ty: &HiveType, style: Style) -> Result<WriteRow<'a>> {
    let inner = if style == Style::Json { style } else { Style::Nested };
    let quoted = style != Style::Hive;
    let json = style == Style::Json;
    Ok(match *ty {
        HiveType::Void => Box::new(|_, _| {}),
        HiveType::Boolean => {
            let array = array.as_boolean();
            Box::new(|row, out| boolean(array.value(row), out))
        }
        HiveType::TinyInt => each::<Int8Type>(array, |value, out| integer(value.into(), out)),
        HiveType::SmallInt => each::<Int16Type>(array, |value, out| integer(value.into(), out)),
        HiveType::Int => each::<Int32Type>(array, |value, out| integer(value.into(), out)),
        HiveType::BigInt => each::<Int64Type>(array, integer),
        HiveType::Float => each::<Float32Type>(array, move |v, out| quote(json && !v.is_finite(), float, v, out)),
        HiveType::Double => each::<Float64Type>(array, move |v, out| quote(json && !v.is_finite(), double, v, out)),
        HiveType::Decimal(_, scale) if style == Style::Nested => {
            each::<Decimal128Type>(array, move |value, out| trimmed_decimal(value, scale, out))
        }
        HiveType::Decimal(_, scale) => each::<Decimal128Type>(array, move |value, out| decimal(value, scale, out)),
        HiveType::Date => each::<Date32Type>(array, move |value, out| quote(quoted, date, value, out)),
        HiveType::Timestamp => each::<Decimal128Type>(array, move |value, out| quote(quoted, timestamp, value, out)),
        HiveType::IntervalYearMonth => each::<Int32Type>(array, move |v, out| quote(json, interval_year_month, v, out)),
        HiveType::IntervalDayTime => {
            each::<Decimal128Type>(array, move |v, out| quote(json, interval_day_time, v, out))
        }
        HiveType::String | HiveType::Varchar(_) => text_writer(array, None, quoted),
        HiveType::Char(length) => text_writer(array, Some(length), quoted),
        HiveType::Binary => {
            let array = array.as_binary_view();
            if json {
                Box::new(|row, out| quote(true, base64, array.value(row), out))
            } else {
                Box::new(|row, out| out.extend_from_slice(String::from_utf8_lossy(array.value(row)).as_bytes()))
            }
        }
        HiveType::Array(ref item) => list_writer(array, item, inner)?,
        HiveType::Map(ref key, ref value) => map_writer(array, key, value, inner)?,
        HiveType::Struct(ref fields) => struct_writer(array, fields, inner)?,
        HiveType::Union(ref choices) => union_writer(array, choices, inner)?,
    })
}

fn each<'a, T: ArrowPrimitiveType>(
    array: &'a dyn Array,
    write: impl Fn(T::Native, &mut Vec<u8>) + Send + Sync + 'a,
) -> WriteRow<'a> {
    let values = array.as_primitive::<T>().values();
    Box::new(move |row, out| write(values[row], out))
}

/// Writes a value that needs no escapes, between quotes if `quoted`.
fn quote<T>(quoted: bool, write: impl Fn(T, &mut Vec<u8>), value: T, out: &mut Vec<u8>) {
    out.extend(quoted.then_some(b'"'));
    write(value, out);
    out.extend(quoted.then_some(b'"'));
}

fn text_writer(array: &dyn Array, padding: Option<u16>, quoted: bool) -> WriteRow<'_> {
    let array = array.as_string_view();
    match (padding, quoted) {
        (None, false) => Box::new(|row, out| out.extend_from_slice(array.value(row).as_bytes())),
        (None, true) => Box::new(|row, out| json_string(array.value(row).as_bytes(), out)),
        (Some(length), false) => Box::new(move |row, out| padded_char(array.value(row), length, out)),
        (Some(length), true) => Box::new(move |row, out| {
            let mut padded = Vec::new();
            padded_char(array.value(row), length, &mut padded);
            json_string(&padded, out);
        }),
    }
}

fn joined<T>(
    brackets: &[u8; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    out.push(brackets[0]);
    for (index, item) in items.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write(item, out);
    }
    out.push(brackets[1]);
}

fn children(offsets: &[i32], row: usize) -> std::ops::Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

fn list_writer<'a>(array: &'a dyn Array, item: &HiveType, style: Style) -> Result<WriteRow<'a>> {
    let list = array.as_list::<i32>();
    let items = Printer::new(list.values(), item, style)?;
    Ok(Box::new(move |row, out| joined(b"[]", children(list.offsets(), row), out, |at, out| items.append(at, out))))
}

fn map_writer<'a>(array: &'a dyn Array, key: &HiveType, value: &HiveType, style: Style) -> Result<WriteRow<'a>> {
    let map = array.as_map();
    let (keys, values) = (Printer::new(map.keys(), key, style)?, Printer::new(map.values(), value, style)?);
    Ok(Box::new(move |row, out| {
        joined(b"{}", children(map.offsets(), row), out, |at, out| {
            let start = out.len();
            keys.append(at, out);
            if style == Style::Json && out.get(start) != Some(&b'"') {
                let bare = out.split_off(start);
                json_string(&bare, out);
            }
            out.push(b':');
            values.append(at, out);
        });
    }))
}

fn struct_writer<'a>(array: &'a dyn Array, fields: &[Column], style: Style) -> Result<WriteRow<'a>> {
    let mut members = Vec::new();
    for (field, column) in fields.iter().zip(array.as_struct().columns()) {
        let name = if style == Style::Json { field.name.clone() } else { field.name.to_lowercase() };
        let mut label = Vec::new();
        json_string(name.as_bytes(), &mut label);
        label.push(b':');
        members.push((label, Printer::new(column, &field.ty, style)?));
    }
    Ok(Box::new(move |row, out| {
        joined(b"{}", &members, out, |(label, printer), out| {
            out.extend_from_slice(label);
            printer.append(row, out);
        });
    }))
}

fn union_writer<'a>(array: &'a dyn Array, choices: &[HiveType], style: Style) -> Result<WriteRow<'a>> {
    let union = array.as_struct();
    let tags = union.column(0).as_primitive::<Int8Type>();
    let printers = union.columns()[1..].iter().zip(choices).map(|(column, ty)| Printer::new(column, ty, style));
    let printers = printers.collect::<Result<Vec<_>>>()?;
    Ok(Box::new(move |row, out| {
        let tag = tags.value(row);
        out.push(b'{');
        quote(style == Style::Json, integer, tag.into(), out);
        out.push(b':');
        match printers.get(usize::from(tag.cast_unsigned())) {
            Some(printer) => printer.append(row, out),
            None => out.extend_from_slice(b"null"),
        }
        out.push(b'}');
    }))
}
