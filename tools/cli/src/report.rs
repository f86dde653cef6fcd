//! What `inspect` and `bench` share: a report for a person, or the same figures for a script.

use std::io::{self, Write};

use clap::ValueEnum;
use indicatif::HumanCount;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::failure::Result;
use crate::output::harmless;

#[derive(Clone, Copy, ValueEnum)]
pub enum Output {
    /// For reading
    Table,
    /// One object
    Json,
}

impl Output {
    pub fn print<T: Serialize>(self, report: &T, lines: impl FnOnce(&T) -> Vec<String>) -> Result<()> {
        let text = match self {
            Self::Table => lines(report).iter().map(|line| harmless(line)).collect::<Vec<_>>().join("\n"),
            Self::Json => serde_json::to_string_pretty(report).map_err(io::Error::other)?,
        };
        Ok(writeln!(io::stdout(), "{text}")?)
    }
}

/// Lines up `rows` under their headings. A heading that starts with `>` is that of a column of numbers.
pub fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Vec<String> {
    let top = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let rows: Vec<_> = std::iter::once(top).chain(rows.map(|row| row.map(|cell| harmless(&cell)))).collect();
    let widths: [_; N] = std::array::from_fn(|index| rows.iter().map(|row| row[index].width()).max().unwrap_or(0));
    let padded = |(index, cell): (usize, &String)| {
        let padding = " ".repeat(widths[index] - cell.width());
        if headings[index].starts_with('>') { padding + cell } else { format!("{cell}{padding}") }
    };
    let line = |row: &[String; N]| row.iter().enumerate().map(padded).collect::<Vec<_>>().join("  ");
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect()
}

/// A count with its noun, such as `1,024 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
