//! `skep bench`. Each run is a child process, so that its peak memory is its own.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use clap::Args;
use indicatif::{DecimalBytes, HumanCount, ProgressBar};
use skep::{Benchmark, ErrorKind, Measurement, Trial};

use crate::failure::Result;
use crate::flags::SessionFlags;
use crate::reading::{LayoutFlags, ReadingFlags, reading_job, session_in_zone};
use crate::report::{Output, counted, table};

/// Set for a child, which reads its trial from standard input and writes its figures to standard output.
const CHILD: &str = "SKEP_BENCH_TRIAL";
const BAR_WIDTH: u8 = 12;
/// A load that is shorter than this is mostly start-up and the commit's syncs.
const TELLING_SECONDS: f64 = 0.1;

#[derive(Args)]
#[command(args_override_self = true)]
pub struct Flags {
    /// A text file, compressed or not, or a folder of them
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// How to print the report
    #[arg(long, short, value_name = "FORMAT", value_enum, default_value_t = Output::Table)]
    output: Output,
    /// Where to write, best on the disk that the table will be on [default: $TMPDIR]
    #[arg(long, value_name = "FOLDER")]
    scratch: Option<PathBuf>,
    #[command(flatten)]
    layout: LayoutFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

pub fn run(Flags { input, output, scratch, layout, reading }: Flags, session_flags: &SessionFlags) -> Result<()> {
    let session = session_in_zone(&reading, session_flags)?;
    if std::env::var_os(CHILD).is_some() {
        let trial = serde_json::from_reader(io::stdin()).map_err(io::Error::other)?;
        return Output::Json.print(&session.measure(&trial)?, |_| Vec::new());
    }
    let spinner = if session_flags.silent { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
    spinner.enable_steady_tick(Duration::from_millis(300));
    let job = reading_job(vec![input], &layout, &reading)?;
    let found = session.bench(job, &scratch.unwrap_or_else(std::env::temp_dir), |trial| {
        spinner.set_message(format!("timing --{} into {} with {}", trial.reader, trial.format, trial.codec));
        in_child(trial).map_err(|error| ErrorKind::Invalid(error.to_string()).into())
    });
    spinner.finish_and_clear();
    output.print(&found?, report)
}

/// The child gets our own arguments, and so the same settings.
fn in_child(trial: &Trial) -> io::Result<Measurement> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).env(CHILD, "1");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let trial = serde_json::to_vec(trial);
    let sent = child.stdin.take().map_or(Ok(()), |mut input| input.write_all(&trial?));
    let ended = child.wait_with_output()?;
    if !ended.status.success() {
        let said = sent.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe).map(|error| error.to_string());
        let said = said.unwrap_or_else(|| String::from_utf8_lossy(&ended.stderr).into_owned());
        let reason =
            said.split_once("error: ").map_or(format!("a run ended with {} {said}", ended.status), |it| it.1.into());
        return Err(io::Error::other(reason.trim_end()));
    }
    Ok(serde_json::from_slice(&ended.stdout)?)
}

fn report(Benchmark { threads, runs, unfit, recommended }: &Benchmark) -> Vec<String> {
    let most = |figure: fn(&Measurement) -> f64| runs.iter().map(figure).fold(0.0, f64::max);
    let (fastest, largest) = (most(|run| run.megabytes_per_second), most(|run| run.output_bytes as f64));
    let row = |(index, run): (usize, &Measurement)| {
        [
            if index == *recommended { "*" } else { "" }.into(),
            run.reader.clone(),
            format!("{} {}", run.format, run.codec),
            format!("{:.1}", run.megabytes_per_second),
            bar(run.megabytes_per_second / fastest),
            format!("{:.0}", run.rows_per_second),
            run.peak_memory_bytes.map_or("-".into(), |bytes| DecimalBytes(bytes).to_string()),
            DecimalBytes(run.output_bytes).to_string(),
            bar(run.output_bytes as f64 / largest),
            format!("{:.3} s", run.read_back_seconds),
        ]
    };
    let best = &runs[*recommended];
    let (text, rows, threads) =
        (DecimalBytes(best.input_bytes), counted(best.rows, "row"), counted(*threads as u64, "thread"));
    let mut lines =
        vec![format!("{text} of text, {rows}, {} rejected, {threads}", HumanCount(best.rejects)), String::new()];
    let headings = ["", "reader", "into", ">MB/s", "", ">rows/s", ">memory", ">size", "", ">read back"];
    lines.extend(table(headings, runs.iter().enumerate().map(row)));
    lines.push(String::new());
    lines.push(format!(
        "* recommended: the {} reader, with --format {} --compression {}",
        best.reader, best.format, best.codec
    ));
    lines
        .push("  It is the smallest of the compressed ones that load and read back within 25% of the quickest.".into());
    lines.extend(
        unfit.iter().map(|reader| format!("note: the {reader} reader does not give the same rows, and is left out")),
    );
    if best.load_seconds < TELLING_SECONDS {
        lines.push("note: loads this short are mostly start-up; a larger file tells more".into());
    }
    lines
}

/// `share` is from 0 to 1.
fn bar(share: f64) -> String {
    (0..BAR_WIDTH).take_while(|&cell| f64::from(cell) < share * f64::from(BAR_WIDTH)).map(|_| '█').collect()
}
