//! `skep convert`.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use clap::{ArgGroup, Args};
use indicatif::{DecimalBytes, HumanCount, ProgressBar, ProgressStyle};
use skep::text::infer::Guess;
use skep::text::{Charset, Csv, Delimited, Layout, LogFormat, TextFormat};
use skep::{Convert, ConvertInput, Converted, Interrupter, MaxRejects, OutputFormat, Repeats, Session};

use crate::console::{Console, tell};
use crate::failure::{Result, usage};
use crate::flags::SessionFlags;
use crate::output;
use crate::startup::open_session;

/// How many rows --dry-run shows.
const PREVIEW_ROWS: usize = 10;

#[derive(Args)]
#[command(args_override_self = true)]
pub struct Flags {
    /// Files, folders or globs, compressed or not; - is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The folder to write to
    #[arg(long, value_name = "FOLDER", required_unless_present_any = ["table", "dry_run"])]
    to: Option<PathBuf>,
    /// Register the result as this table, which without --to gets a folder in the warehouse
    #[arg(long, value_name = "[DB.]NAME")]
    table: Option<String>,
    /// Show the first rows, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    layout: LayoutFlags,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    writing: WritingFlags,
}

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

#[derive(Args)]
#[command(next_help_heading = "Writing")]
struct WritingFlags {
    /// Keep the rows for which this HiveQL condition holds
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    filter: Option<String>,
    /// A column, or NAME=EXPRESSION such as 'dt=to_date(time)'; repeat it for further levels
    #[arg(long, value_name = "COLUMN")]
    partition_by: Vec<String>,
    /// Sort each partition's new rows, as ORDER BY does
    #[arg(long, value_name = "COLUMNS")]
    sort_by: Option<String>,
    /// parquet or orc
    #[arg(long, default_value_t)]
    format: OutputFormat,
    /// snappy, zstd, gzip or none; for ORC also zlib and lz4 [default: the format's]
    #[arg(long, value_name = "CODEC")]
    compression: Option<String>,
    /// Start a new file at about this size [default: 256MB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    file_size: Option<u64>,
    /// Read the inputs from their start, and replace the partitions that they touch
    #[arg(long)]
    overwrite: bool,
    /// Drop rows of other sources with --overwrite; load an input that looks changed or misdeclared
    #[arg(long)]
    force: bool,
    /// Lines that another file had too: `skip` them as copies, or `load` them as other events
    #[arg(long, value_name = "WHAT", default_value = "check")]
    repeats: Repeats,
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

pub fn size(text: &str) -> std::result::Result<u64, &'static str> {
    skep::parse_size(text).filter(|&bytes| bytes > 0).ok_or("expected a size, such as 128MB")
}

pub fn run(flags: Flags, session_flags: &SessionFlags) -> Result<()> {
    let start = Instant::now();
    let (session, dry_run) = (session_in_zone(&flags.reading, session_flags)?, flags.dry_run);
    let job = job(flags, &session)?;
    if dry_run {
        return preview(job, &session, session_flags);
    }
    let table = job.table.clone();
    let bar = if session_flags.silent { ProgressBar::hidden() } else { ProgressBar::no_length() };
    let converted = with_progress(bar, session.interrupter(), || session.convert(job))?;
    if !session_flags.silent {
        converted.inferred.iter().for_each(crate::infer::report);
        summary(&converted, &converted.to, start.elapsed()).iter().for_each(tell);
        table.iter().filter(|_| converted.written.rows > 0).for_each(|name| tell(format_args!("the table is {name}")));
    }
    warnings(&converted).for_each(|warning| tell(format_args!("warning: {warning}")));
    Ok(())
}

fn preview(job: Convert, session: &Session, flags: &SessionFlags) -> Result<()> {
    let inferred =
        session.preview(job, PREVIEW_ROWS, &mut Console::new(output::Layout::new(Console::default_format()), flags))?;
    if !flags.silent {
        inferred.iter().for_each(crate::infer::report);
        tell("nothing was written");
    }
    Ok(())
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

fn job(Flags { inputs, to, table, layout, reading, writing, .. }: Flags, session: &Session) -> Result<Convert> {
    let WritingFlags { filter, partition_by, sort_by, format, compression, file_size, overwrite, force, repeats } =
        writing;
    let to = to.unwrap_or_default();
    Ok(Convert {
        table,
        // A URL is taken as a LOCATION is, so that `hdfs://…` never becomes a folder called `hdfs:`.
        to: to.to_str().filter(|to| to.contains(":/")).map_or(Ok(to.clone()), |url| session.resolve(url))?,
        filter,
        partition_by,
        sort_by,
        format,
        compression,
        file_size,
        overwrite,
        force,
        repeats,
        ..reading_job(inputs, &layout, &reading)?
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

/// Shows `bar` while `work` runs, if there is a terminal to show it on.
fn with_progress<T>(bar: ProgressBar, progress: Interrupter, work: impl FnOnce() -> T) -> T {
    if bar.is_hidden() {
        return work();
    }
    let style = |template| ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(Duration::from_millis(100)) == Err(mpsc::RecvTimeoutError::Timeout) {
                let (read, total) = progress.progress();
                if read > 0 {
                    let known =
                        "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left";
                    bar.set_style(style(if read <= total {
                        known
                    } else {
                        "{spinner} {decimal_bytes}, {decimal_bytes_per_sec}"
                    }));
                    bar.set_length(total);
                    bar.set_position(read);
                }
            }
            bar.finish_and_clear();
        });
        let _running = running;
        work()
    })
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

fn summary(converted: &Converted, to: &std::path::Path, time: Duration) -> Vec<String> {
    let Converted { counts, filtered, written, known, known_lines, .. } = converted;
    let mut lines = Vec::new();
    match known.as_slice() {
        [] => {}
        [only] => lines.push(format!("skipped {only}, which is loaded already")),
        several => lines.push(format!("skipped {} that are loaded already", counted(several.len() as u64, "input"))),
    }
    if *known_lines > 0 {
        lines.push(format!("skipped {} loaded before", counted(*known_lines, "line")));
    }
    if counts.lines > 0 {
        let others = [
            (counts.headers, "header"),
            (counts.blanks, "blank"),
            (counts.continued, "continuing a record"),
            (*filtered, "left out by --where"),
        ];
        let others = others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(", {} {what}", HumanCount(*count)));
        let (read, size, rejects) =
            (counted(counts.lines, "line"), DecimalBytes(counts.bytes), HumanCount(counts.rejects));
        lines.push(format!("read {read} ({size}): {rejects} rejected{}", others.collect::<String>()));
    } else if counts.bytes > 0 {
        lines.push(format!("read {}", DecimalBytes(counts.bytes)));
    }
    lines.extend(converted.distributed.iter().map(ToString::to_string));
    let partitions = match written.partitions.as_slice() {
        [] => String::new(),
        [only] => format!(", partition {only}"),
        [first, .., last] => format!(", {} ({first} to {last})", counted(written.partitions.len() as u64, "partition")),
    };
    let (rows, files, size) =
        (counted(written.rows, "row"), counted(written.files, "file"), DecimalBytes(written.bytes));
    lines.push(format!(
        "wrote {rows} in {files} ({size}) to {}{partitions}, in {:.2} s",
        to.display(),
        time.as_secs_f64()
    ));
    lines
}

fn warnings(converted: &Converted) -> impl Iterator<Item = String> {
    let files: Vec<_> = converted.reject_files.iter().map(|file| file.display().to_string()).collect();
    let rejected = converted.first_reject.as_ref().map(|first| {
        format!("{} went to {}, first {first}", counted(converted.counts.rejects, "rejected line"), files.join(", "))
    });
    rejected.into_iter().chain(converted.notes.iter().cloned())
}
