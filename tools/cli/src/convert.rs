//! `skep convert`.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use clap::Args;
use indicatif::{DecimalBytes, HumanCount, ProgressBar, ProgressStyle};
use skep::{Convert, Converted, Interrupter, OutputFormat, Repeats, Session};

use crate::console::{Console, tell};
use crate::failure::Result;
use crate::flags::{SessionFlags, size};
use crate::output;
use crate::reading::{LayoutFlags, ReadingFlags, reading_job, session_in_zone};
use crate::report::counted;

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
