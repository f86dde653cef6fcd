//! What a script gives back as it runs.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef, TimeUnit};
use skep_engine::cluster::Work;
use skep_text::Loss;
use skep_types::print::{Printer, Style};
use skep_types::{Column, export};
use skep_warehouse::Written;

use crate::Result;

/// Takes the events of a running script. An error that it returns stops the script.
pub trait Listener {
    /// Takes the next event.
    fn event(&mut self, event: Event<'_>) -> io::Result<()>;
}

impl<F: FnMut(Event<'_>) -> io::Result<()>> Listener for F {
    fn event(&mut self, event: Event<'_>) -> io::Result<()> {
        self(event)
    }
}

/// Something that a script did or gave.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A statement begins. This is its text, with the variables substituted and credentials masked.
    Statement(&'a str),
    /// A result begins.
    Header(&'a Header),
    /// More of the result's rows.
    Rows(Rows<'a>),
    /// The result is complete.
    EndOfRows,
    /// What a `!` or `dfs` command wrote to its standard output.
    Output(&'a [u8]),
    /// Something that the user should know.
    Notice(Notice),
    /// A statement succeeded, and took this long. Commands such as SET don't report it.
    Done(Duration),
}

/// The columns of a result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// Their names and Hive types.
    pub columns: Vec<Column>,
    /// Their headings as Hive gives them, such as `t.id`.
    pub labels: Vec<String>,
    /// What kind of statement gave the result.
    pub kind: ResultKind,
    /// Whether `hive.cli.print.header` asks for the headings.
    pub wanted: bool,
}

/// The kinds of result, which Hive's command line prints differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultKind {
    /// The rows of a query or a list.
    Table,
    /// A description of columns, whose cells it pads.
    Description,
    /// Lines of text, such as a plan or a definition.
    Lines,
    /// The answer of a command such as SET, which has no heading.
    Reply,
}

impl Header {
    /// The schema of [`Rows::to_arrow`].
    pub fn schema(&self, unit: TimeUnit) -> Result<SchemaRef> {
        let fields = self.columns.iter().map(|column| column.exported_field(unit));
        Ok(Arc::new(Schema::new(fields.collect::<Result<Vec<_>, _>>()?)))
    }
}

/// A batch of a result's rows.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    /// The result's columns.
    pub header: &'a Header,
    /// The values, in the layouts of [`HiveType::arrow`](crate::HiveType::arrow).
    pub arrays: &'a [ArrayRef],
}

impl<'a> Rows<'a> {
    /// How many rows there are.
    pub fn count(&self) -> usize {
        self.arrays.first().map_or(0, |array| array.len())
    }

    /// The rows with ordinary Arrow timestamps, rounded down to `unit`.
    pub fn to_arrow(&self, unit: TimeUnit) -> Result<RecordBatch> {
        let arrays =
            self.arrays.iter().zip(&self.header.columns).map(|(array, column)| export(array, &column.ty, unit));
        let options = RecordBatchOptions::new().with_row_count(Some(self.count()));
        Ok(RecordBatch::try_new_with_options(self.header.schema(unit)?, arrays.collect::<Result<_, _>>()?, &options)?)
    }

    /// A printer for each column.
    pub fn printers(&self, style: Style) -> Result<Vec<Printer<'a>>> {
        let columns = self.arrays.iter().zip(&self.header.columns);
        Ok(columns.map(|(array, column)| Printer::new(array, &column.ty, style)).collect::<Result<_, _>>()?)
    }
}

/// Something that the user should know, though the script goes on.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice {
    /// Text did not fit its columns, and was read as Hive would read it.
    Loss(Loss),
    /// Rows were committed.
    Written {
        /// The table or the folder.
        target: String,
        /// How much.
        written: Written,
    },
    /// A query ran on the cluster.
    Distributed(Work),
    /// A statement may not do what its author meant.
    Warning(String),
    /// What a `!` command or the script of a TRANSFORM wrote to its standard error.
    CommandErrors(String),
    /// A statement failed, and `hive.cli.errors.ignore` lets the script go on.
    Ignored(crate::Error),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: u64, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        match self {
            Self::Loss(loss) => write!(f, "warning: {loss}"),
            Self::Written { target, written } => {
                write!(f, "wrote {} in {} to {target}", counted(written.rows, "row"), counted(written.files, "file"))?;
                match written.partitions.as_slice() {
                    [] => Ok(()),
                    [only] => write!(f, ", partition {only}"),
                    several => write!(f, ", {} partitions", several.len()),
                }
            }
            Self::Distributed(work) => work.fmt(f),
            Self::Warning(text) => write!(f, "warning: {text}"),
            Self::CommandErrors(text) => f.write_str(text.trim_end()),
            Self::Ignored(error) => write!(f, "error: {error}"),
        }
    }
}

/// All that a script gave, as [`Session::execute`](crate::Session::execute) collects it.
#[derive(Debug, Default)]
pub struct Outcome {
    /// One for each statement that has a result, in order.
    pub results: Vec<QueryResult>,
    /// What the user should know.
    pub notices: Vec<Notice>,
    /// What `!` and `dfs` commands wrote.
    pub output: Vec<u8>,
}

/// The whole result of one statement.
#[derive(Clone, Debug)]
pub struct QueryResult {
    header: Header,
    batches: Vec<Vec<ArrayRef>>,
}

impl QueryResult {
    /// The columns.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The rows as Arrow batches, with timestamps in `unit`. Microseconds reach all of Hive's years.
    pub fn to_arrow(&self, unit: TimeUnit) -> Result<Vec<RecordBatch>> {
        self.rows().map(|rows| rows.to_arrow(unit)).collect()
    }

    /// Each row's values as Hive prints them.
    pub fn to_text(&self) -> Result<Vec<Vec<String>>> {
        let mut text = Vec::new();
        for rows in self.rows() {
            let printers = rows.printers(Style::Hive)?;
            text.extend((0..rows.count()).map(|row| printers.iter().map(|printer| printer.text(row)).collect()));
        }
        Ok(text)
    }

    fn rows(&self) -> impl Iterator<Item = Rows<'_>> {
        self.batches.iter().map(|arrays| Rows { header: &self.header, arrays })
    }
}

impl Listener for Outcome {
    fn event(&mut self, event: Event<'_>) -> io::Result<()> {
        match (event, self.results.last_mut()) {
            (Event::Header(header), _) => {
                self.results.push(QueryResult { header: header.clone(), batches: Vec::new() })
            }
            (Event::Rows(rows), Some(result)) => result.batches.push(rows.arrays.to_vec()),
            (Event::Output(bytes), _) => self.output.extend(bytes),
            (Event::Notice(notice), _) => self.notices.push(notice),
            _ => {}
        }
        Ok(())
    }
}
