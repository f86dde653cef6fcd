//! Arrays, maps and structs. Subscripts count from 0.

mod access;
mod construct;
mod lists;
mod sort;

use skep_types::HiveType;

pub use access::field;
pub(crate) use construct::{interleave_rows, map_of};
pub(crate) use lists::{Lists, items, struct_of, with_nulls};

use crate::function::Builtin;
use crate::{Call, Result};

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::scalar("array", "array(item, ...)", "An array of the arguments.", construct::array),
    Builtin::scalar(
        "map",
        "map(key, value, ...)",
        "A map of the pairs; the last of a repeated key wins, and a NULL key is left out.",
        construct::map,
    ),
    Builtin::scalar("struct", "struct(value, ...)", "A struct with the fields col1, col2…", construct::numbered_struct),
    Builtin::scalar(
        "named_struct",
        "named_struct(name, value, ...)",
        "A struct with the named fields.",
        construct::named_struct,
    ),
    Builtin::scalar(
        "create_union",
        "create_union(tag, value, ...)",
        "A union that holds the value numbered by the tag, from 0.",
        construct::create_union,
    ),
    Builtin::scalar(
        "index",
        "collection[key]",
        "An array's item or a map's value; NULL if there is none.",
        access::index,
    ),
    Builtin::scalar("size", "size(collection)", "The number of items in an array or a map; -1 for NULL.", access::size),
    Builtin::scalar(
        "array_contains",
        "array_contains(array, value)",
        "Whether the array holds the value; never NULL.",
        access::array_contains,
    ),
    Builtin::scalar("map_keys", "map_keys(map)", "An array of the keys.", access::map_keys),
    Builtin::scalar("map_values", "map_values(map)", "An array of the values.", access::map_values),
    Builtin::scalar("sort_array", "sort_array(array)", "The items in ascending order, NULLs first.", sort::sort_array),
    Builtin::scalar(
        "sort_array_by",
        "sort_array_by(array, field, ...[, 'desc'])",
        "An array of structs, sorted by the named fields.",
        sort::sort_array_by,
    ),
];

/// The type that holds all of these arguments. As in Hive, that of nothing but NULLs is STRING.
pub(crate) fn common_type(call: &Call, mut indices: impl Iterator<Item = usize>) -> Result<HiveType> {
    let common = indices.try_fold(HiveType::Void, |common, index| {
        crate::coercion::common_type(&common, call.ty(index))
            .ok_or_else(|| call.wrong_type(index, &format!("a value that goes with {common}")))
    })?;
    Ok(if common == HiveType::Void { HiveType::String } else { common })
}
