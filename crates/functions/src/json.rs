//! Takes values out of JSON text, without building a tree.
//!
//! As in Hive, the whole of the first value must be well formed, and whatever follows it is ignored.

mod extractor;
mod outline;
mod path;
mod render;
mod shapes;

use std::sync::Arc;

use arrow::array::AsArray;
use skep_text::json::{Cursor, Malformed};
use skep_types::{Column, HiveType};

use crate::collections::{Lists, struct_of};
use crate::function::Builtin;
use crate::generators::{constant_names, generator, text_struct, text_tuple, tuple_type};
use crate::kernel::{Inputs, Text, TextBuilder};
use crate::{Call, Generator, Result, Scalar};
use extractor::Extractor;
use path::Path;
use render::Renderer;

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::scalar(
        "get_json_object",
        "get_json_object(json, path)",
        "The text of the value at a path such as `$.items[0].sku` or `$.items[*].sku`; NULL for malformed JSON.",
        get_json_object,
    ),
    Builtin::generator(
        "json_tuple",
        "json_tuple(json, key, ...)",
        "One row with the values of several keys of an object.",
        json_tuple,
    ),
    Builtin::generator(
        "explode_json_array",
        "explode_json_array(json)",
        "A row with the text (col) of each item of a JSON array. Hive has no such function.",
        explode_json_array,
    ),
];

/// One value to take out of a JSON text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonPart<'a> {
    /// A path of `get_json_object`.
    Path(&'a str),
    /// A key of `json_tuple`.
    Key(&'a str),
}

/// Several extractions from one STRING, which is scanned once. The result is a struct, never NULL, of the strings
/// `c0`, `c1`…
pub fn json_parts(parts: &[JsonPart]) -> Scalar {
    let paths = parts.iter().map(|part| match part {
        JsonPart::Path(path) => Path::parse(path),
        JsonPart::Key(key) => Some(Path::key(key)),
    });
    extract(paths.collect())
}

fn extract(paths: Vec<Option<Path>>) -> Scalar {
    let count = paths.len();
    let extractor = Extractor::new(paths);
    Scalar::new(vec![HiveType::String], tuple_type(count), move |arguments, rows| {
        let texts = Text::columns(arguments)?;
        let mut columns: Vec<_> = (0..count).map(|_| TextBuilder::sharing(&arguments[0], rows)).collect();
        let (mut scan, mut renderer, mut mended) = (extractor.scan(rows), Renderer::default(), String::new());
        for row in 0..rows {
            let root = Text::row(&texts, row).and_then(|text| read(text, &mut mended, |text| scan.read(text)));
            for (index, column) in columns.iter_mut().enumerate() {
                match root {
                    Some(root) => column.push_from(row, scan.text(index, root, &mut renderer)),
                    None => column.push(None),
                }
            }
        }
        text_struct(columns, rows)
    })
    .memoized()
}

/// A call with `parameters` that gives the one string that `extract` takes from the first of them.
pub(crate) fn only_field(parameters: Vec<HiveType>, extract: Scalar) -> Scalar {
    Scalar::new(parameters, HiveType::String, move |arguments, rows| {
        Ok(Arc::clone(extract.kernel.evaluate(&arguments[..1], rows)?.as_struct().column(0)))
    })
}

/// The value at the start of `text`, up to the end that `check` finds for it.
///
/// Hive lets a backslash quote any character, as in the `\x22` of web servers. Such rare texts are mended first.
#[inline]
fn read<'a>(
    text: &'a str,
    mended: &'a mut String,
    mut check: impl FnMut(&str) -> Result<usize, Malformed>,
) -> Option<&'a str> {
    let text = text.trim_start_matches([' ', '\t', '\n', '\r']);
    match check(text) {
        Ok(end) => text.get(..end),
        Err(Malformed::Escape) => {
            drop_needless_backslashes(text, mended);
            mended.get(..check(mended).ok()?)
        }
        Err(_) => None,
    }
}

fn drop_needless_backslashes(text: &str, out: &mut String) {
    out.clear();
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            Some(quoted) if "\"\\/bfnrtu".contains(quoted) => out.extend([c, quoted]),
            quoted => out.push(quoted.unwrap_or(c)),
        }
    }
}

fn value_end(text: &str) -> Result<usize, Malformed> {
    Ok(Cursor::new(text.as_bytes()).skip_value()?.end)
}

fn get_json_object(call: &Call) -> Result<Scalar> {
    let parameters = <(Text, Text)>::parameters(call)?;
    if let Some(path) = call.constant_text(1) {
        return Ok(only_field(parameters, extract(vec![Path::parse(path)])));
    }
    call.map_text::<(Text, Text)>(|(text, path), out| {
        let (path, mut mended) = (Path::parse(path)?, String::new());
        let root = read(text, &mut mended, value_end).filter(|root| path.starts_at(root))?;
        out.push_str(Renderer::default().text(path::follow(root, &path.steps)?)?);
        Some(out)
    })
}

fn json_tuple(call: &Call) -> Result<Generator> {
    let paths = constant_names(call)?.into_iter().map(|key| key.map(Path::key));
    Ok(text_tuple(call, extract(paths.collect())))
}

fn explode_json_array(call: &Call) -> Result<Generator> {
    Ok(generator(Text::parameters(call)?, vec![Column::new("col", HiveType::String)], |columns, arguments, rows| {
        let texts = Text::columns(arguments)?;
        let (mut lists, mut items) = (Lists::default(), TextBuilder::sharing(&arguments[0], rows));
        let (mut renderer, mut mended) = (Renderer::default(), String::new());
        for row in 0..rows {
            let root = Text::row(&texts, row).and_then(|text| read(text, &mut mended, value_end));
            for item in path::items(root.unwrap_or_default()) {
                items.push_from(row, renderer.text(path::Found::Value(item)));
            }
            lists.end(items.len(), true)?;
        }
        let count = items.len();
        Ok(lists.finish(struct_of(columns, vec![items.finish()?], count)?))
    }))
}
