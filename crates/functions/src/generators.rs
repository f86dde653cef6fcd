//! Functions that give rows. Each gives an array of structs for every input row, which the engine unnests.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, ListArray, new_null_array};
use skep_types::{Column, HiveType};

use crate::collections::{Lists, interleave_rows, items, struct_of, with_nulls};
use crate::function::Builtin;
use crate::kernel::{Text, TextBuilder};
use crate::{Call, Generator, Result, Scalar, Value};

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::generator(
        "explode",
        "explode(array_or_map)",
        "A row for each item (col) or entry (key, value).",
        |call| explode(call, false),
    ),
    Builtin::generator(
        "posexplode",
        "posexplode(array_or_map)",
        "A row for each item (pos, val) or entry (pos, key, val), numbered from 0.",
        |call| explode(call, true),
    ),
    Builtin::generator("inline", "inline(array_of_structs)", "A row for each struct, a column for each field.", inline),
    Builtin::generator("stack", "stack(n, value, ...)", "The values dealt into n rows (col0, col1…).", stack),
];

/// The most rows that `stack` makes of one.
const MAX_STACK: usize = 1 << 16;

fn explode(call: &Call, numbered: bool) -> Result<Generator> {
    call.arity(1..=1)?;
    let (item_name, value_name) = if numbered { ("val", "val") } else { ("col", "value") };
    let columns = match call.ty(0) {
        HiveType::Array(item) => vec![Column::new(item_name, (**item).clone())],
        HiveType::Map(key, value) => {
            vec![Column::new("key", (**key).clone()), Column::new(value_name, (**value).clone())]
        }
        _ => return Err(call.wrong_type(0, "an array or a map")),
    };
    let columns = numbered.then(|| Column::new("pos", HiveType::Int)).into_iter().chain(columns).collect();
    Ok(unnest(call, columns, move |items, offsets, from_map| {
        let mut fields = if from_map { items.as_struct().columns().to_vec() } else { vec![Arc::clone(items)] };
        if numbered {
            fields.insert(0, positions(offsets, items.len()));
        }
        Ok(fields)
    }))
}

fn positions(offsets: &[i32], count: usize) -> ArrayRef {
    let mut positions = vec![0; count];
    for row in 0..offsets.len() - 1 {
        positions[items(offsets, row)].iter_mut().zip(0..).for_each(|(slot, position)| *slot = position);
    }
    Arc::new(Int32Array::from(positions))
}

fn inline(call: &Call) -> Result<Generator> {
    call.arity(1..=1)?;
    if let HiveType::Array(item) = call.ty(0)
        && let HiveType::Struct(columns) = &**item
    {
        return Ok(unnest(call, columns.clone(), |structs, _, _| {
            structs.as_struct().columns().iter().map(|field| with_nulls(field, structs.nulls())).collect()
        }));
    }
    Err(call.wrong_type(0, "an array of structs"))
}

/// A row for each item of the one argument. `fields` gets the items, their offsets, and whether they are a map's.
fn unnest(
    call: &Call,
    columns: Vec<Column>,
    fields: impl Fn(&ArrayRef, &[i32], bool) -> Result<Vec<ArrayRef>> + Send + Sync + 'static,
) -> Generator {
    generator(call.types(), columns, move |columns, arguments, rows| {
        let array = arguments[0].to_rows(rows)?;
        let (offsets, items): (_, ArrayRef) = match array.as_map_opt() {
            Some(maps) => (maps.offsets(), Arc::new(maps.entries().clone())),
            None => (array.as_list::<i32>().offsets(), Arc::clone(array.as_list::<i32>().values())),
        };
        let structs = struct_of(columns, fields(&items, offsets, array.as_map_opt().is_some())?, items.len())?;
        let field = HiveType::item_field(structs.data_type().clone());
        Ok(Arc::new(ListArray::try_new(field, offsets.clone(), structs, array.nulls().cloned())?))
    })
}

/// A generator whose `evaluate` gives an array of structs of `columns` for each row.
pub(crate) fn generator(
    parameters: Vec<HiveType>,
    columns: Vec<Column>,
    evaluate: impl Fn(&[Column], &[Value], usize) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Generator {
    let (returns, fields) = (HiveType::array(HiveType::Struct(columns.clone())), columns.clone());
    Generator {
        columns,
        rows: Scalar::new(parameters, returns, move |arguments, rows| evaluate(&fields, arguments, rows)),
    }
}

fn stack(call: &Call) -> Result<Generator> {
    let count = call.arity(2..)? - 1;
    let height = call.constant_integer(0).and_then(|n| usize::try_from(n).ok()).filter(|n| (1..=MAX_STACK).contains(n));
    let height = height.ok_or_else(|| call.not_constant(0, &format!("integer from 1 to {MAX_STACK}")))?;
    let width = count.div_ceil(height);
    let columns = (0..width).map(|column| {
        let ty = crate::collections::common_type(call, (1 + column..=count).step_by(width))?;
        Ok(Column::new(format!("col{column}"), ty))
    });
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let values = columns.iter().map(|column| column.ty.clone()).cycle().take(count);
    let parameters = std::iter::once(call.ty(0).clone()).chain(values).collect();
    Ok(generator(parameters, columns, move |columns, arguments, rows| {
        let fields = columns.iter().enumerate().map(|(place, column)| {
            let null = Value::Constant(new_null_array(&column.ty.arrow(), 1));
            let cells = arguments[1 + place..].iter().step_by(width).chain(std::iter::repeat(&null));
            interleave_rows(cells.take(height), rows, &column.ty)
        });
        Ok(Lists::even(rows, height)?.finish(struct_of(columns, fields.collect::<Result<_>>()?, rows * height)?))
    }))
}

/// The arguments after the first of `json_tuple` or `parse_url_tuple`. Hive reads them from the first row alone.
pub(crate) fn constant_names<'a>(call: &Call<'a>) -> Result<Vec<Option<&'a str>>> {
    call.parameter::<Text>(0)?;
    let name = |index| match call.constant_text(index) {
        None if call.arguments[index].constant.is_none() || call.constant(index).is_some() => {
            Err(call.not_constant(index, "string"))
        }
        name => Ok(name),
    };
    (1..call.arity(2..)?).map(name).collect()
}

pub(crate) fn tuple_columns(count: usize) -> Vec<Column> {
    (0..count).map(|index| Column::new(format!("c{index}"), HiveType::String)).collect()
}

/// A struct of the strings `c0`, `c1`…
pub(crate) fn tuple_type(count: usize) -> HiveType {
    HiveType::Struct(tuple_columns(count))
}

/// A column of [`tuple_type`].
pub(crate) fn text_struct(columns: Vec<TextBuilder>, rows: usize) -> Result<ArrayRef> {
    struct_of(&tuple_columns(columns.len()), columns.into_iter().map(TextBuilder::finish).collect::<Result<_>>()?, rows)
}

/// The generator of one row that `extract` takes from the first argument, with a column for each of the others.
pub(crate) fn text_tuple(call: &Call, extract: Scalar) -> Generator {
    let count = call.arguments.len();
    let rows = Scalar::new(vec![HiveType::String; count], extract.returns, move |arguments, rows| {
        extract.kernel.evaluate(&arguments[..1], rows)
    });
    Generator { columns: tuple_columns(count - 1), rows }
}
