//! `skep infer`, and the words in which it and `convert` say what was inferred.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use skep::text::infer::Inferred;
use skep::text::{Layout, LogFormat};

use crate::console::tell;
use crate::failure::Result;
use crate::flags::SessionFlags;
use crate::reading::{LayoutFlags, ReadingFlags, reading_job, session_in_zone};

/// Past these, a summary only counts the columns, and cuts a type short.
const SHOWN_COLUMNS: usize = 60;
const SHOWN_TYPE_CHARS: usize = 40;

#[derive(Args)]
#[command(args_override_self = true)]
pub struct Flags {
    /// A file, a folder or a glob, compressed or not; - is standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// The table's name [default: after the file]
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    #[command(flatten)]
    layout: LayoutFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

pub fn run(Flags { input, table, layout, reading }: Flags, session_flags: &SessionFlags) -> Result<()> {
    let session = session_in_zone(&reading, session_flags)?;
    let name = table.unwrap_or_else(|| {
        let file = input.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let stem = file.split('.').next().unwrap_or_default().replace(|c: char| !c.is_alphanumeric(), "_");
        Some(stem.trim_matches('_')).filter(|stem| !stem.is_empty()).unwrap_or("input").into()
    });
    let (inferred, create) = session.infer(reading_job(vec![input], &layout, &reading)?, &name)?;
    if !session_flags.silent {
        tell(format_line(&inferred));
        inferred.notes.iter().for_each(|note| tell(format_args!("note: {note}")));
    }
    Ok(writeln!(std::io::stdout(), "{create}")?)
}

/// Says what `convert` chose.
pub fn report(inferred: &Inferred) {
    let column = |column: &skep::Column| {
        let ty = column.ty.to_string();
        let short = ty.split_once('<').filter(|_| ty.len() > SHOWN_TYPE_CHARS).map(|(kind, _)| format!("{kind}<…>"));
        format!("{} {}", column.name, short.unwrap_or(ty))
    };
    let more = inferred.columns.len().checked_sub(SHOWN_COLUMNS + 1).map(|more| format!("and {} more", more + 1));
    let columns: Vec<_> = inferred.columns.iter().take(SHOWN_COLUMNS).map(column).chain(more).collect();
    tell(format_line(inferred));
    tell(format_args!("columns: {}", columns.join(", ")));
    inferred.notes.iter().for_each(|note| tell(format_args!("note: {note}")));
}

fn format_line(Inferred { format, has_header, .. }: &Inferred) -> String {
    let shown = |bytes: &[u8]| format!("'{}'", String::from_utf8_lossy(bytes).escape_debug());
    let mut parts = vec![match &format.layout {
        Layout::Delimited(delimited) => format!("fields between {}", shown(&delimited.field)),
        Layout::Csv(csv) => format!("CSV with {}", shown(&[csv.separator])),
        Layout::Regex(_) => "the regex's groups".into(),
        Layout::Json(_) => "JSON lines".into(),
        Layout::Log(LogFormat::Syslog) if format.times.until.is_none() => {
            "a syslog log, with missing years taken from when the file was last changed (see --until)".into()
        }
        Layout::Log(log) => format!("a {log} log"),
    }];
    match (&format.layout, *has_header) {
        (_, true) => parts.push(format!("a header on line {}", format.header_lines)),
        (Layout::Delimited(_) | Layout::Csv(_), _) if format.header_lines == 0 => parts.push("no header".into()),
        _ => {}
    }
    if !format.times.patterns.is_empty() {
        parts.push(format!("times as {}", format.times.patterns.join(" or ")));
    }
    format!("format: {}", parts.join("; "))
}
