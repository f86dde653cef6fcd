//! Hive's types, and the one Arrow layout in which skep holds each.
//!
//! Arrow's type alone does not tell a VARCHAR from a STRING or a TIMESTAMP from a DECIMAL(38,9), so a
//! [`HiveType`] travels beside the arrays.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields};

/// A type as HiveQL declares it. Each variant's comment gives its layout in Arrow.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum HiveType {
    /// The type of a bare NULL: `Null`.
    Void,
    /// `Boolean`.
    Boolean,
    /// `Int8`.
    TinyInt,
    /// `Int16`.
    SmallInt,
    /// `Int32`.
    Int,
    /// `Int64`.
    BigInt,
    /// `Float32`.
    Float,
    /// `Float64`.
    Double,
    /// Precision and scale: `Decimal128`.
    Decimal(u8, u8),
    /// `Utf8View`.
    String,
    /// At most this many characters: `Utf8View`.
    Varchar(u16),
    /// This many characters: `Utf8View`, held without the padding, which Hive ignores when it compares.
    Char(u16),
    /// `BinaryView`.
    Binary,
    /// `Date32`, in the proleptic Gregorian calendar.
    Date,
    /// A wall-clock time, as nanoseconds from 1970 in a `Decimal128(38, 9)`: no Arrow timestamp holds both nine
    /// digits and the year 9999.
    Timestamp,
    /// Months: `Int32`.
    IntervalYearMonth,
    /// Nanoseconds: `Decimal128(38, 9)`.
    IntervalDayTime,
    /// `List` of [`HiveType::item_field`].
    Array(Box<HiveType>),
    /// `Map` of [`HiveType::entries_field`], in the order of insertion. Keys are never NULL.
    Map(Box<HiveType>, Box<HiveType>),
    /// `Struct`.
    Struct(Vec<Column>),
    /// `Struct` of an `Int8` named `tag`, then `field0`, `field1`…, of which all but the tagged one are NULL.
    Union(Vec<HiveType>),
}

/// A column of a table, or a field of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Column {
    /// The name, without quotes.
    pub name: String,
    /// The declared type.
    pub ty: HiveType,
}

impl Column {
    /// Names a type.
    pub fn new(name: impl Into<String>, ty: HiveType) -> Self {
        Self { name: name.into(), ty }
    }

    /// The nullable Arrow field, without metadata, that holds this column.
    pub fn field(&self) -> Field {
        Field::new(&self.name, self.ty.arrow(), true)
    }
}

impl HiveType {
    /// `array<item>`.
    pub fn array(item: HiveType) -> Self {
        Self::Array(Box::new(item))
    }

    /// `map<key,value>`.
    pub fn map(key: HiveType, value: HiveType) -> Self {
        Self::Map(Box::new(key), Box::new(value))
    }

    /// The Arrow type in which skep holds values of this type.
    pub fn arrow(&self) -> DataType {
        match self {
            Self::Void => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::TinyInt => DataType::Int8,
            Self::SmallInt => DataType::Int16,
            Self::Int | Self::IntervalYearMonth => DataType::Int32,
            Self::BigInt => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal(precision, scale) => DataType::Decimal128(*precision, scale.cast_signed()),
            Self::String | Self::Varchar(_) | Self::Char(_) => DataType::Utf8View,
            Self::Binary => DataType::BinaryView,
            Self::Date => DataType::Date32,
            Self::Timestamp | Self::IntervalDayTime => DataType::Decimal128(38, 9),
            Self::Array(item) => DataType::List(Self::item_field(item.arrow())),
            Self::Map(key, value) => DataType::Map(Self::entries_field(key.arrow(), value.arrow()), false),
            Self::Struct(fields) => DataType::Struct(fields.iter().map(Column::field).collect()),
            Self::Union(choices) => DataType::Struct(Self::union_columns(choices).iter().map(Column::field).collect()),
        }
    }

    /// The child field of every list.
    pub fn item_field(item: DataType) -> FieldRef {
        Arc::new(Field::new_list_field(item, true))
    }

    /// The key and value fields of every map.
    pub fn entry_fields(key: DataType, value: DataType) -> Fields {
        Fields::from(vec![Field::new("key", key, false), Field::new("value", value, true)])
    }

    /// The child field of every map.
    pub fn entries_field(key: DataType, value: DataType) -> FieldRef {
        Arc::new(Field::new("entries", DataType::Struct(Self::entry_fields(key, value)), false))
    }

    /// The fields of the struct that holds a union of `choices`.
    pub fn union_columns(choices: &[HiveType]) -> Vec<Column> {
        let fields = choices.iter().enumerate().map(|(tag, ty)| Column::new(format!("field{tag}"), ty.clone()));
        std::iter::once(Column::new("tag", Self::TinyInt)).chain(fields).collect()
    }

    /// Like `to_string`, with the name of each struct field as `spell` gives it.
    pub fn to_string_with(&self, spell: fn(&str) -> String) -> String {
        let inner = |ty: &Self| ty.to_string_with(spell);
        match self {
            Self::Array(item) => format!("array<{}>", inner(item)),
            Self::Map(key, value) => format!("map<{},{}>", inner(key), inner(value)),
            Self::Struct(fields) => {
                let fields = fields.iter().map(|field| format!("{}:{}", spell(&field.name), inner(&field.ty)));
                format!("struct<{}>", Vec::from_iter(fields).join(","))
            }
            Self::Union(choices) => format!("uniontype<{}>", Vec::from_iter(choices.iter().map(inner)).join(",")),
            primitive => primitive.to_string(),
        }
    }

    /// The types directly within this one.
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Array(item) => vec![item],
            Self::Map(key, value) => vec![key, value],
            Self::Struct(fields) => fields.iter().map(|field| &field.ty).collect(),
            Self::Union(choices) => choices.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// This type and all those within it, each before its children.
    pub fn parts(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children().into_iter().flat_map(Self::parts)).collect()
    }

    /// TINYINT to BIGINT.
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt)
    }

    /// An integer, FLOAT, DOUBLE or DECIMAL.
    pub fn is_numeric(&self) -> bool {
        self.is_integer() || matches!(self, Self::Float | Self::Double | Self::Decimal(..))
    }

    /// STRING, VARCHAR or CHAR.
    pub fn is_text(&self) -> bool {
        matches!(self, Self::String | Self::Varchar(_) | Self::Char(_))
    }

    /// An array, map, struct or union.
    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Map(..) | Self::Struct(_) | Self::Union(_))
    }
}

/// The spelling of Hive's DESCRIBE.
impl fmt::Display for HiveType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Boolean => f.write_str("boolean"),
            Self::TinyInt => f.write_str("tinyint"),
            Self::SmallInt => f.write_str("smallint"),
            Self::Int => f.write_str("int"),
            Self::BigInt => f.write_str("bigint"),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
            Self::Decimal(precision, scale) => write!(f, "decimal({precision},{scale})"),
            Self::String => f.write_str("string"),
            Self::Varchar(length) => write!(f, "varchar({length})"),
            Self::Char(length) => write!(f, "char({length})"),
            Self::Binary => f.write_str("binary"),
            Self::Date => f.write_str("date"),
            Self::Timestamp => f.write_str("timestamp"),
            Self::IntervalYearMonth => f.write_str("interval_year_month"),
            Self::IntervalDayTime => f.write_str("interval_day_time"),
            Self::Array(_) | Self::Map(..) | Self::Struct(_) | Self::Union(_) => {
                f.write_str(&self.to_string_with(str::to_owned))
            }
        }
    }
}
