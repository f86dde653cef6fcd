//! ORC's type tree: a flat list in which each type is followed by its children. A type's index is its column id.

use orc_rust::proto::{self, r#type::Kind};
use skep_types::read::Cause;
use skep_types::{Column, HiveType, MAX_NESTING};

/// The kind that stores `ty`, if ORC has one.
pub fn kind(ty: &HiveType) -> Option<Kind> {
    Some(match ty {
        HiveType::Boolean => Kind::Boolean,
        HiveType::TinyInt => Kind::Byte,
        HiveType::SmallInt => Kind::Short,
        HiveType::Int => Kind::Int,
        HiveType::BigInt => Kind::Long,
        HiveType::Float => Kind::Float,
        HiveType::Double => Kind::Double,
        HiveType::Decimal(..) => Kind::Decimal,
        HiveType::String => Kind::String,
        HiveType::Varchar(_) => Kind::Varchar,
        HiveType::Char(_) => Kind::Char,
        HiveType::Binary => Kind::Binary,
        HiveType::Date => Kind::Date,
        HiveType::Timestamp => Kind::Timestamp,
        HiveType::Array(_) => Kind::List,
        HiveType::Map(..) => Kind::Map,
        HiveType::Struct(_) => Kind::Struct,
        HiveType::Union(_) => Kind::Union,
        HiveType::Void | HiveType::IntervalYearMonth | HiveType::IntervalDayTime => return None,
    })
}

/// Whether ORC has all the types in `ty`, and they nest at most `depth` deep.
pub fn is_storable(ty: &HiveType, depth: usize) -> bool {
    depth > 0 && kind(ty).is_some() && ty.children().into_iter().all(|child| is_storable(child, depth - 1))
}

/// Appends `ty` and all that is within it, in the order of their column ids.
pub fn flatten<'a>(ty: &'a HiveType, flat: &mut Vec<(&'a HiveType, proto::Type)>) {
    let mut entry = proto::Type { kind: kind(ty).map(i32::from), ..Default::default() };
    match ty {
        HiveType::Decimal(precision, scale) => {
            (entry.precision, entry.scale) = (Some((*precision).into()), Some((*scale).into()));
        }
        HiveType::Varchar(length) | HiveType::Char(length) => entry.maximum_length = Some((*length).into()),
        HiveType::Struct(fields) => entry.field_names = fields.iter().map(|field| field.name.clone()).collect(),
        _ => {}
    }
    let id = flat.len();
    flat.push((ty, entry));
    for child in ty.children() {
        let child_id = column_id(flat.len());
        flat[id].1.subtypes.push(child_id);
        flatten(child, flat);
    }
}

#[expect(clippy::cast_possible_truncation, reason = "a schema of 2^32 types would not fit in memory")]
pub fn column_id(index: usize) -> u32 {
    index as u32
}

/// The root type of a file, after checking that `types` is a tree in the order of [`flatten`].
pub fn parse(types: &[proto::Type]) -> Result<HiveType, Cause> {
    parse_next(types, &mut 0, 0)
}

fn parse_next(types: &[proto::Type], next: &mut usize, depth: usize) -> Result<HiveType, Cause> {
    let broken = || Cause::damaged("its types do not form a tree");
    if depth > MAX_NESTING + 1 {
        return Err(Cause::Unsupported(format!("nesting types more than {MAX_NESTING} deep")));
    }
    let entry = types.get(*next).ok_or_else(broken)?;
    *next += 1;
    let mut children = Vec::new();
    for &child in &entry.subtypes {
        if child as usize != *next {
            return Err(broken());
        }
        children.push(parse_next(types, next, depth + 1)?);
    }
    let code = entry.kind.unwrap_or_default();
    let kind = Kind::try_from(code).map_err(|_| Cause::Unsupported(format!("ORC type number {code}")))?;
    combine(kind, entry, children).ok_or_else(broken)
}

fn combine(kind: Kind, entry: &proto::Type, mut children: Vec<HiveType>) -> Option<HiveType> {
    // Other engines allow longer VARCHARs than Hive.
    let bounded = |ty: fn(u16) -> HiveType| match u16::try_from(entry.maximum_length()) {
        Ok(length @ 1..) => ty(length),
        _ => HiveType::String,
    };
    Some(match (kind, children.len()) {
        (Kind::Boolean, 0) => HiveType::Boolean,
        (Kind::Byte, 0) => HiveType::TinyInt,
        (Kind::Short, 0) => HiveType::SmallInt,
        (Kind::Int, 0) => HiveType::Int,
        (Kind::Long, 0) => HiveType::BigInt,
        (Kind::Float, 0) => HiveType::Float,
        (Kind::Double, 0) => HiveType::Double,
        (Kind::Decimal, 0) => match (u8::try_from(entry.precision()).ok()?, u8::try_from(entry.scale()).ok()?) {
            // Hive 0.11 had no precision; later versions read its decimals like this.
            (0, _) => HiveType::Decimal(38, 18),
            (precision @ ..=38, scale) if scale <= precision => HiveType::Decimal(precision, scale),
            _ => return None,
        },
        (Kind::String, 0) => HiveType::String,
        (Kind::Varchar, 0) => bounded(HiveType::Varchar),
        (Kind::Char, 0) => bounded(HiveType::Char),
        (Kind::Binary, 0) => HiveType::Binary,
        (Kind::Date, 0) => HiveType::Date,
        (Kind::Timestamp | Kind::TimestampInstant, 0) => HiveType::Timestamp,
        (Kind::List, 1) => HiveType::array(children.pop()?),
        (Kind::Map, 2) => HiveType::map(children.remove(0), children.pop()?),
        (Kind::Struct, count) if count == entry.field_names.len() => {
            HiveType::Struct(entry.field_names.iter().zip(children).map(|(name, ty)| Column::new(name, ty)).collect())
        }
        (Kind::Union, 1..=128) => HiveType::Union(children),
        _ => return None,
    })
}
