//! The flags that say how text is written, which `convert`, `infer` and `bench` share.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use skep::text::infer::Guess;
use skep::text::{Charset, Csv, Delimited, Layout, LogFormat, TextFormat};
use skep::{Convert, ConvertInput, MaxRejects, Session};

use crate::failure::{Result, usage};
use crate::flags::SessionFlags;
use crate::startup::open_session;

#[derive(Args)]
#[command(group = ArgGroup::new("fields").args(["delimiter", "csv"]).multiple(true))]
#[command(next_help_heading = "How lines are written (inferred if left out)")]
pub struct LayoutFlags {
    /// Fields between this text, such as '\t' or '||'; with --csv, the separator
    #[arg(long, value_name = "TEXT", value_parser = delimiter, allow_hyphen_values = true)]
    delimiter: Option<String>,
    /// Comma-separated fields that may be quoted
    #[arg(long)]
    csv: bool,
    /// One column for each group of this Java regex, which must match the whole line; (?<name>…) names it
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, conflicts_with_all = ["delimiter", "csv", "json", "log"])]
    regex: Option<String>,
    /// One JSON object on each line
    #[arg(long, conflicts_with_all = ["delimiter", "csv", "log"])]
    json: bool,
    /// A known log: combined, common, syslog, log4j or w3c
    #[arg(long, value_name = "NAME", value_parser = log_format, conflicts_with_all = ["delimiter", "csv", "columns"])]
    log: Option<LogFormat>,
    /// The columns, such as 'id bigint, tags map<string,string>' [default: inferred]
    #[arg(long, value_name = "COLUMNS")]
    columns: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadingFlags {
    /// Each file starts with a line of names
    #[arg(long)]
    header: bool,
    /// The first line holds values, whatever it looks like
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
    /// Pass over this many lines at the start of each file, above the header
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    skip_lines: u32,
    /// Pass over this many lines at the end of each file, such as a row of sums
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    skip_last: u32,
    /// The field that stands for NULL [default: \N, and for --csv an empty field]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "json")]
    null: Option<String>,
    /// The character set, such as GBK or windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME", value_parser = Charset::named)]
    encoding: Option<Charset>,
    /// A further spelling of dates and times, as a Java pattern such as 'dd/MM/yyyy HH:mm', `millis` or `epoch`
    #[arg(long, value_name = "PATTERN")]
    time_format: Vec<String>,
    /// The zone to which times with an offset are converted [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// A syslog's times lie in the year that ends with this day [default: the day the file was last changed]
    #[arg(long, value_name = "YYYY-MM-DD")]
    until: Option<jiff::civil::Date>,
    /// Between the items of an array, map or struct [default: \002]
    #[arg(long, value_name = "TEXT", value_parser = delimiter, requires = "delimiter", conflicts_with = "csv")]
    collection_delimiter: Option<String>,
    /// Between a map's key and its value [default: \003]
    #[arg(long, value_name = "TEXT", value_parser = delimiter, requires = "delimiter", conflicts_with = "csv")]
    map_key_delimiter: Option<String>,
    /// The character that takes the meaning from a delimiter or quote after it
    #[arg(long, value_name = "CHARACTER", value_parser = character, requires = "fields")]
    escape: Option<u8>,
    /// Double quotes around a delimited field are part of its value
    #[arg(long, requires = "delimiter", conflicts_with = "csv")]
    keep_quotes: bool,
    /// Write nothing if more lines than this are rejected: a number or a share
    #[arg(long, value_name = "N|P%", default_value_t)]
    max_rejects: MaxRejects,
}

/// Reads escapes as a HiveQL string does.
fn delimiter(text: &str) -> std::result::Result<String, &'static str> {
    let text = skep::hiveql::unescape(text);
    if text.is_empty() || text.contains(['\n', '\r']) { Err("expected some text without a line end") } else { Ok(text) }
}

fn character(text: &str) -> std::result::Result<u8, &'static str> {
    match delimiter(text)?.as_bytes() {
        &[byte] => Ok(byte),
        _ => Err("expected one ASCII character"),
    }
}

fn log_format(name: &str) -> std::result::Result<LogFormat, &'static str> {
    LogFormat::named(name).ok_or("expected combined, common, syslog, log4j or w3c")
}

pub fn session_in_zone(reading: &ReadingFlags, flags: &SessionFlags) -> Result<Session> {
    let mut session = open_session(flags)?;
    if let Some(zone) = &reading.timezone {
        session.settings_mut().set("hive.local.time.zone", zone)?;
    }
    Ok(session)
}

/// The part of a job that says what to read, and how.
pub fn reading_job(inputs: Vec<PathBuf>, layout: &LayoutFlags, reading: &ReadingFlags) -> Result<Convert> {
    let input = |path: PathBuf| match path.to_str() {
        Some("-") => ConvertInput::Stream { name: "stdin".into(), reader: Box::new(std::io::stdin()) },
        _ => ConvertInput::Path(path),
    };
    let columns = layout.columns.as_deref().map(skep::types::parse_columns).transpose();
    let given = text_layout(layout, reading)?;
    let header = (reading.header || reading.no_header).then_some(reading.header);
    Ok(Convert {
        inputs: inputs.into_iter().map(input).collect(),
        guess: Guess { layout: given.is_none(), separator: layout.delimiter.is_none(), header },
        // A layout that is to be inferred must not bring a spelling of NULL, and JSON's has none.
        text: Some(text_format(given.unwrap_or(TextFormat::json().layout), reading)),
        columns: columns.map_err(|error| usage(format!("--columns: {error}")))?.unwrap_or_default(),
        keep_quotes: reading.keep_quotes,
        knows_items: reading.collection_delimiter.is_some(),
        max_rejects: reading.max_rejects,
        ..Convert::default()
    })
}

fn text_layout(flags: &LayoutFlags, reading: &ReadingFlags) -> Result<Option<Layout>> {
    let delimiter = flags.delimiter.as_deref().map(str::as_bytes);
    Ok(match (flags.csv, delimiter) {
        (true, None) => Some(Layout::Csv(Csv { escape: reading.escape, ..Csv::default() })),
        (true, Some(&[separator])) => Some(Layout::Csv(Csv { separator, escape: reading.escape, ..Csv::default() })),
        (true, Some(_)) => return Err(usage("with --csv, --delimiter must be one ASCII character")),
        (false, Some(field)) => {
            let usual = Delimited::default();
            let collection = reading.collection_delimiter.clone().map_or(usual.collection, String::into_bytes);
            let map_key = reading.map_key_delimiter.clone().map_or(usual.map_key, String::into_bytes);
            Some(Layout::Delimited(Delimited {
                field: field.into(),
                collection,
                map_key,
                escape: reading.escape,
                ..usual
            }))
        }
        (false, None) => (flags.log.map(Layout::Log))
            .or(flags.regex.as_ref().map(|regex| TextFormat::regex(regex).layout))
            .or(flags.json.then(|| TextFormat::json().layout)),
    })
}

fn text_format(layout: Layout, flags: &ReadingFlags) -> TextFormat {
    let is_csv = matches!(layout, Layout::Csv(_));
    let mut format = TextFormat::new(layout);
    format.null = flags.null.clone().or(format.null).or(is_csv.then(String::new));
    format.charset = flags.encoding.unwrap_or_default();
    format.header_lines = u64::from(flags.skip_lines) + u64::from(flags.header);
    format.footer_lines = flags.skip_last.into();
    format.short_booleans = true;
    format.times.until = flags.until;
    format.times.patterns.clone_from(&flags.time_format);
    format
}
