//! Writes Hive's delimited text.

use std::rc::Rc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::Int8Type;
use skep_types::print::{LinePrinter, Plain};
use skep_types::{Column, HiveType, print};

use super::{FieldPrinter, WriteRow, may_hold};
use crate::error::excerpt;
use crate::parse::depth_of;
use crate::{Delimited, Error, Result};

pub(super) fn line_printer<'a>(
    options: &Delimited,
    null: Vec<u8>,
    verbatim: bool,
    columns: &[Column],
    arrays: &'a [ArrayRef],
) -> Result<LinePrinter<'a>> {
    let syntax = Rc::new(Syntax { levels: options.levels(depth_of(columns)), escape: options.escape, null, verbatim });
    let delimiter = &syntax.levels[0];
    let mut line = LinePrinter::new(Plain {
        specials: [delimiter[0], options.escape.unwrap_or(b'\n'), b'\n', b'\r'],
        ..Plain::default()
    });
    for (index, (column, array)) in columns.iter().zip(arrays).enumerate() {
        let takes_rest = options.last_takes_rest && index + 1 == columns.len();
        let mut write = value_writer(&syntax, array, &column.ty, usize::from(takes_rest), 1)?;
        if may_hold(&column.ty, delimiter[..1].iter().copied()) {
            let name = column.name.clone();
            write = Box::new(move |row, out| write(row, out).map_err(|why| format!("column `{name}`: {why}")));
        }
        line.add(if index == 0 { &[] } else { delimiter }, array, &column.ty, write);
    }
    Ok(line)
}

struct Syntax {
    levels: Vec<Vec<u8>>,
    escape: Option<u8>,
    null: Vec<u8>,
    verbatim: bool,
}

/// Writes values that lie within the delimiters of `outermost..level`.
fn value_writer<'a>(
    syntax: &Rc<Syntax>,
    array: &'a dyn Array,
    ty: &HiveType,
    outermost: usize,
    level: usize,
) -> Result<WriteRow<'a>> {
    if !ty.is_nested() {
        return Ok(plain_writer(Rc::clone(syntax), FieldPrinter::new(array, ty)?, ty, outermost, level));
    }
    if !array.data_type().equals_datatype(&ty.arrow()) {
        return Err(Error::Format(format!("an array of {} does not hold {ty}", array.data_type())));
    }
    let part = |array: &'a ArrayRef, ty, level| value_writer(syntax, array, ty, outermost, level);
    let write = match ty {
        HiveType::Array(item) => {
            let list = array.as_list::<i32>();
            repeated(syntax, level, list.offsets(), part(list.values(), item, level + 1)?)
        }
        HiveType::Map(key, value) => {
            let map = array.as_map();
            let value = match **value {
                // An entry is split at its first delimiter only.
                ref plain if !plain.is_nested() && syntax.escape.is_none() => part(map.values(), plain, level + 1)?,
                ref other => part(map.values(), other, level + 2)?,
            };
            repeated(
                syntax,
                level,
                map.offsets(),
                joined(syntax, level + 1, vec![part(map.keys(), key, level + 2)?, value]),
            )
        }
        HiveType::Struct(fields) => {
            let writers =
                array.as_struct().columns().iter().zip(fields).map(|(array, field)| part(array, &field.ty, level + 1));
            joined(syntax, level, writers.collect::<Result<_>>()?)
        }
        HiveType::Union(choices) => {
            let (tags, values) =
                (array.as_struct().column(0).as_primitive::<Int8Type>(), &array.as_struct().columns()[1..]);
            let writers =
                values.iter().zip(choices).map(|(array, ty)| part(array, ty, level + 1)).collect::<Result<Vec<_>>>()?;
            let delimiter = syntax.levels[level].clone();
            Box::new(move |row, out: &mut Vec<u8>| {
                print::integer(tags.value(row).into(), out);
                out.extend_from_slice(&delimiter);
                writers.get(usize::from(tags.value(row).cast_unsigned())).map_or(Ok(()), |write| write(row, out))
            })
        }
        _ => unreachable!("no other type is nested"),
    };
    let syntax = Rc::clone(syntax);
    Ok(Box::new(move |row, out| {
        if array.is_valid(row) {
            return write(row, out);
        }
        out.extend_from_slice(&syntax.null);
        Ok(())
    }))
}

fn joined<'a>(syntax: &Syntax, level: usize, writers: Vec<WriteRow<'a>>) -> WriteRow<'a> {
    let delimiter = syntax.levels[level].clone();
    Box::new(move |row, out| {
        writers.iter().enumerate().try_for_each(|(index, write)| write(row, after(index, &delimiter, out)))
    })
}

fn repeated<'a>(syntax: &Syntax, level: usize, offsets: &'a [i32], write: WriteRow<'a>) -> WriteRow<'a> {
    let delimiter = syntax.levels[level].clone();
    Box::new(move |row, out| {
        let items = offsets[row] as usize..offsets[row + 1] as usize;
        items.enumerate().try_for_each(|(index, item)| write(item, after(index, &delimiter, out)))
    })
}

/// Appends the delimiter, except before the first item.
#[inline]
fn after<'o>(index: usize, delimiter: &[u8], out: &'o mut Vec<u8>) -> &'o mut Vec<u8> {
    match delimiter {
        _ if index == 0 => {}
        [byte] => out.push(*byte),
        _ => out.extend_from_slice(delimiter),
    }
    out
}

fn plain_writer<'a>(
    syntax: Rc<Syntax>,
    printer: FieldPrinter<'a>,
    ty: &HiveType,
    outermost: usize,
    level: usize,
) -> WriteRow<'a> {
    let mut special = [false; 256];
    let firsts = syntax.levels[outermost..level].iter().map(|delimiter| delimiter[0]);
    let specials = firsts.chain(syntax.escape).chain(*b"\r\n");
    specials.clone().for_each(|byte| special[usize::from(byte)] = true);
    let may_be_special = may_hold(ty, specials);
    Box::new(move |row, out| {
        let start = out.len();
        if !printer.append(row, out) {
            out.extend_from_slice(&syntax.null);
        } else if may_be_special && out[start..].iter().fold(false, |any, &byte| any | special[usize::from(byte)]) {
            match syntax.escape {
                Some(escape) => out.split_off(start).into_iter().for_each(|byte| match byte {
                    b'\n' => out.extend([escape, b'n']),
                    b'\r' => out.extend([escape, b'r']),
                    _ if special[usize::from(byte)] => out.extend([escape, byte]),
                    _ => out.push(byte),
                }),
                None if syntax.verbatim => {}
                None => return check_unescaped(&out[start..], &syntax.levels[outermost..level]),
            }
        }
        Ok(())
    })
}

/// Refuses a value in which a reader would find a line end or one of `delimiters`.
fn check_unescaped(value: &[u8], delimiters: &[Vec<u8>]) -> Result<(), String> {
    // `a|` before `||` is misread too.
    let is_found =
        |delimiter: &&[u8]| memchr::memmem::find(&[value, delimiter].concat(), delimiter) != Some(value.len());
    match delimiters.iter().map(Vec::as_slice).chain([&b"\n"[..], b"\r"]).find(is_found) {
        None => Ok(()),
        Some(found) => Err(format!(
            "{} would not read back as it is, because {} divides this table's text\n\
             help: declare the table with ESCAPED BY '\\\\', or STORED AS ORC",
            excerpt(value),
            excerpt(found)
        )),
    }
}
