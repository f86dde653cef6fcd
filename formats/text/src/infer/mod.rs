//! Works out how a text is written, and the columns that hold all of it.
//!
//! The layout and the header are told from the first lines. The types come from every value, so that none is lost to
//! a type that only the first ones fit.
//!
//! ```
//! use skep_text::Input;
//! use skep_text::infer::{Given, infer};
//!
//! let text = "zip;Paid on;total\n01067;2024-03-01;9.5\n80331;2024-03-02;12\n";
//! let found = infer(&[Box::new(move || Input::stream("orders", text.as_bytes()))], Given::default())?;
//! assert_eq!(found.columns, skep_types::parse_columns("zip string, paid_on date, total double")?);
//! assert_eq!(found.format.header_lines, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod delimiter;
mod header;
mod layout;
mod pass;
mod resolve;
mod scalar;
mod shape;
mod walk;

use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch};
use skep_types::{Column, HiveType};

use crate::java_regex::JavaRegex;
use crate::parse::records::w3c;
use crate::{Error, Input, Layout, LogFormat, Result, TextFormat};
use layout::Sample;
use pass::{Pass, whole_lines};
use resolve::Resolver;
use scalar::{Origin, Spellings};
use shape::Shape;

/// Gives one input from its start, as often as it is asked.
pub type Reopen<'a> = Box<dyn Fn() -> Input + Sync + 'a>;

/// What is known beforehand.
#[derive(Clone)]
pub struct Given {
    /// The character set, the spellings of NULL and of times, the lines to skip, and the layout unless it is guessed.
    pub format: TextFormat,
    /// What is left to find out about the format.
    pub guess: Guess,
    /// The columns of the table that the rows will join, if there is one. Values that do not fit them are an error.
    pub target: Vec<Column>,
    /// The names that the input may have though `target` lacks them, such as those of partition columns.
    pub elsewhere: Vec<String>,
    /// How many threads to use.
    pub threads: usize,
    /// Asked now and then whether to give up.
    pub is_stopped: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl Default for Given {
    fn default() -> Self {
        Self {
            format: TextFormat { null: None, ..TextFormat::default() },
            guess: Guess { layout: true, ..Guess::default() },
            target: Vec::new(),
            elsewhere: Vec::new(),
            threads: 1,
            is_stopped: Arc::new(|| false),
        }
    }
}

/// The parts of a format that are to be found out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Guess {
    /// The whole layout.
    pub layout: bool,
    /// Only the separator of CSV.
    pub separator: bool,
    /// Whether a line names the columns, or `None` to tell from the lines. With `Some(true)` it is among the format's
    /// `header_lines`, and otherwise it comes after them.
    pub header: Option<bool>,
}

/// How to read the inputs.
#[derive(Clone, Debug)]
pub struct Inferred {
    /// The format.
    pub format: TextFormat,
    /// The columns.
    pub columns: Vec<Column>,
    /// Whether the last of the format's `header_lines` gave the names.
    pub has_header: bool,
    /// The choices that the user may want to overrule, in words.
    pub notes: Vec<String>,
}

/// The format with its layout filled in, as the start of the first input that is not empty shows it.
pub fn infer_layout(inputs: &[Reopen<'_>], given: &Given) -> Result<TextFormat> {
    layout::complete(&Sample::first(inputs, &given.format)?, given)
}

/// The format and the columns. It reads all of the inputs, unless they are logs with fixed columns.
pub fn infer(inputs: &[Reopen<'_>], given: Given) -> Result<Inferred> {
    let sample = Sample::first(inputs, &given.format)?;
    let format = layout::complete(&sample, &given)?;
    let mut found = Inferred { format, columns: Vec::new(), has_header: false, notes: Vec::new() };
    let (spellings, pass) = (Spellings::new(&found.format)?, Pass { inputs, given: &given });
    let shape = match &found.format.layout {
        Layout::Log(LogFormat::W3c) => return Ok(Inferred { columns: w3c_columns(&pass, &found.format)?, ..found }),
        Layout::Log(log) => return Ok(Inferred { columns: log.columns(), ..found }),
        Layout::Json(_) => objects(&pass, &found.format, &spellings)?,
        Layout::Regex(pattern) => {
            let groups = JavaRegex::whole(&pattern.regex, pattern.case_insensitive)?;
            let names = groups.group_names().map(Option::unwrap_or_default);
            fields(&pass, &found.format, &header::column_names(names), &[], &spellings)?
        }
        Layout::Delimited(_) | Layout::Csv(_) => {
            let header = header::find(&sample, &found.format, &given, &spellings)?;
            (found.format.header_lines, found.has_header) = (header.lines, !header.headings.is_empty());
            header.check_others(inputs, &found.format)?;
            fields(&pass, &found.format, &header.names, &header.headings, &spellings)?
        }
    };
    Resolver { found: &mut found }.finish(shape, &given)?;
    Ok(found)
}

/// The shape of all the rows, read as text. A row that repeats the `headings` says nothing about types.
fn fields(
    pass: &Pass<'_>,
    format: &TextFormat,
    names: &[String],
    headings: &[String],
    spellings: &Spellings,
) -> Result<Shape> {
    let columns = names.iter().map(|name| Column::new(name, HiveType::String)).collect();
    let observe = |shapes: &mut Vec<Shape>, batch: &RecordBatch| {
        let arrays: Vec<_> = batch.columns().iter().map(AsArray::as_string_view).collect();
        let is_header = |row| !headings.is_empty() && arrays.iter().zip(headings).all(|(it, own)| it.value(row) == own);
        let rows: Vec<_> = (0..batch.num_rows()).filter(|&row| !is_header(row)).collect();
        shapes.resize_with(arrays.len(), Shape::default);
        for (shape, array) in shapes.iter_mut().zip(&arrays).filter(|(shape, _)| !shape.scalar.is_settled()) {
            let values = rows.iter().filter(|&&row| array.is_valid(row)).map(|&row| array.value(row));
            values.for_each(|value| shape.scalar.add(value.as_bytes(), Origin::Field, spellings));
        }
    };
    let mut row = Shape::of_fields(names, Vec::new());
    pass.run_in_any_order(format, columns, observe)?
        .into_iter()
        .for_each(|shapes| row.merge(Shape::of_fields(names, shapes)));
    Ok(row)
}

fn objects(pass: &Pass<'_>, format: &TextFormat, spellings: &Spellings) -> Result<Shape> {
    let (lines, columns) = whole_lines(format);
    let observe = |shape: &mut Shape, number, batch: &RecordBatch| {
        let mut walk = walk::Walk::new(shape, number, spellings);
        batch.column(0).as_string_view().iter().flatten().for_each(|line| walk.line(line.as_bytes()));
        walk.finish();
    };
    let mut row = Shape::default();
    pass.run(&lines, columns, observe)?.into_iter().for_each(|shape| row.merge(shape));
    Ok(row)
}

/// The target's columns, or else all that any directive names.
fn w3c_columns(pass: &Pass<'_>, format: &TextFormat) -> Result<Vec<Column>> {
    let (lines, columns) = whole_lines(format);
    let observe = |found: &mut Vec<(usize, String)>, number, batch: &RecordBatch| {
        let lines = batch.column(0).as_string_view().iter().flatten();
        found.extend(lines.filter(|line| line.starts_with(w3c::FIELDS)).map(|line| (number, line.to_owned())));
    };
    let mut directives = pass.run(&lines, columns, observe)?.concat();
    directives.sort_by_key(|(number, _)| *number);
    let Given { target, elsewhere, .. } = pass.given;
    let mut columns = target.clone();
    for column in directives.iter().flat_map(|(_, directive)| w3c::columns(directive)) {
        if columns.iter().any(|known| known.name == column.name) {
            continue;
        } else if !target.is_empty() && !elsewhere.contains(&column.name) {
            return Err(resolve::not_in_target(&column.name));
        }
        columns.push(column);
    }
    if columns.is_empty() {
        return Err(Error::Format(format!("no {} line names the fields, so this is no W3C log", w3c::FIELDS)));
    }
    Ok(columns)
}
