//! Finds one set of columns for files that differ.

use skep_functions::coercion::common_type;
use skep_types::{Column, HiveType};

/// Adds the columns that are new by name, and widens the others so that they hold the values of both.
pub(crate) fn merge(known: &mut Vec<Column>, found: &[Column]) {
    if known.is_empty() {
        known.extend_from_slice(found);
    }
    if known == found {
        return;
    }
    for column in found {
        let exact = known.iter().position(|known| known.name == column.name);
        match exact.or_else(|| known.iter().position(|known| known.name.to_lowercase() == column.name.to_lowercase())) {
            Some(index) => widen(&mut known[index].ty, &column.ty),
            None => known.push(column.clone()),
        }
    }
}

/// Leaves a type that has nothing in common with `found` as it is: reading then names the file that differs.
fn widen(known: &mut HiveType, found: &HiveType) {
    match (known, found) {
        (HiveType::Struct(known), HiveType::Struct(found)) => merge(known, found),
        (HiveType::Array(known), HiveType::Array(found)) => widen(known, found),
        (HiveType::Map(key, value), HiveType::Map(found_key, found_value)) => {
            widen(key, found_key);
            widen(value, found_value);
        }
        (known, found) => match common_type(known, found) {
            // No floating point type holds all the digits of these.
            Some(HiveType::Float | HiveType::Double) if is_exact_and_long(known) || is_exact_and_long(found) => {
                *known = HiveType::String;
            }
            // A FLOAT would round what the other file holds.
            Some(HiveType::Float) if known != found => *known = HiveType::Double,
            // No DECIMAL has room for the whole digits of one and the fraction of the other.
            Some(HiveType::Decimal(_, scale)) if scale < scale_of(known).max(scale_of(found)) => {
                *known = HiveType::String;
            }
            Some(common) => *known = common,
            None if !known.is_nested() && !found.is_nested() => *known = HiveType::String,
            None => {}
        },
    }
}

fn is_exact_and_long(ty: &HiveType) -> bool {
    matches!(ty, HiveType::BigInt | HiveType::Decimal(16.., _))
}

fn scale_of(ty: &HiveType) -> u8 {
    if let HiveType::Decimal(_, scale) = ty { *scale } else { 0 }
}
