//! Turns results into text, in Hive's format, in Beeline's, or aligned for a terminal.

mod grid;
pub mod lines;

use std::io;

use clap::ValueEnum;
use skep::types::print::{LinePrinter, Printer, Style};
use skep::{Header, ResultKind, Rows};

use grid::Grid;
pub use grid::harmless;

/// The ways to print rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Tabs between values, exactly as Hive's command line prints them
    Hive,
    /// Columns lined up for reading
    Aligned,
    /// Beeline's boxes
    Table,
    /// A line for each value
    Vertical,
    /// Commas, with quotes where a value needs them
    Csv2,
    /// The same with tabs
    Tsv2,
    /// The same with `|`
    Dsv,
    /// Commas, with every value in single quotes
    Csv,
    /// The same with tabs
    Tsv,
    /// An object on each line
    Json,
}

/// A format and its options.
#[derive(Clone, Debug)]
pub struct Layout {
    pub format: Format,
    /// Whether to print headings. The `hive` format asks the session instead.
    pub headings: bool,
    /// What stands for NULL, except in the `hive` and `json` formats.
    pub null: &'static str,
    /// The delimiter of `dsv`.
    pub delimiter: String,
}

impl Layout {
    pub fn new(format: Format) -> Self {
        Self { format, headings: true, null: "NULL", delimiter: "|".to_owned() }
    }
}

/// Prints one result.
pub struct ResultWriter {
    layout: Layout,
    grid: Option<Grid>,
}

impl ResultWriter {
    pub fn begin(header: &Header, layout: &Layout, out: &mut Vec<u8>) -> Self {
        let mut layout = layout.clone();
        let mut wanted = header.wanted && header.kind != ResultKind::Reply;
        // Plans and definitions read best without a frame.
        if layout.format == Format::Aligned && matches!(header.kind, ResultKind::Lines | ResultKind::Reply) {
            (layout.format, wanted) = (Format::Hive, false);
        }
        let grid = matches!(layout.format, Format::Aligned | Format::Table).then(|| Grid::new(header, &layout));
        match layout.format {
            Format::Hive if wanted => out.extend(format!("{}\n", header.labels.join("\t")).bytes()),
            Format::Csv2 | Format::Tsv2 | Format::Dsv | Format::Csv | Format::Tsv if layout.headings => {
                lines::separated(&header.labels, &layout, out);
            }
            _ => {}
        }
        Self { layout, grid }
    }

    pub fn rows(&mut self, rows: &Rows<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        let Self { layout, grid } = self;
        match (layout.format, rows.header.kind) {
            (Format::Json, _) => {
                return lines::append(
                    &LinePrinter::json(&rows.header.columns, rows.arrays).map_err(io::Error::other)?,
                    rows,
                    out,
                );
            }
            (Format::Hive, ResultKind::Table) => {
                return lines::append(&lines::tabbed(rows).map_err(io::Error::other)?, rows, out);
            }
            _ => {}
        }
        let printers = rows.printers(Style::Hive).map_err(io::Error::other)?;
        for row in 0..rows.count() {
            let cell =
                |printer: &Printer<'_>| if printer.is_null(row) { layout.null.to_owned() } else { printer.text(row) };
            let cells = || printers.iter().map(cell).collect::<Vec<_>>();
            match (layout.format, &mut *grid) {
                (_, Some(grid)) => grid.push(cells(), out),
                (Format::Hive, _) => lines::hive(rows.header.kind, &printers, row, out),
                (Format::Vertical, _) => lines::vertical(&rows.header.labels, &cells(), out),
                _ => lines::separated(&cells(), layout, out),
            }
        }
        Ok(())
    }

    pub fn finish(self, out: &mut Vec<u8>) {
        if let Some(grid) = self.grid {
            grid.finish(out);
        }
    }
}
