//! Times scripts and conversions through the library, for the sweep.
//!
//! ```text
//! cargo run --release --example in_process -- JOBS.json
//! ```
//!
//! The file holds an array of jobs. Each is an array of words: a warehouse's folder, and then `script SETUP SQL`, or
//! `convert` with some of the program's flags. For each job it prints the seconds and the last query's rows, as JSON.

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;
use std::{env, fs, io};

use clap::{Args, Parser, Subcommand};
use skep::text::infer::Guess;
use skep::text::{Charset, Layout, TextFormat};
use skep::{Convert, ConvertInput, MaxRejects, OutputFormat, Session};

/// The allocator that the `skep` program uses.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Job {
    warehouse: PathBuf,
    #[command(subcommand)]
    work: Work,
}

#[derive(Subcommand)]
enum Work {
    Script { setup: String, sql: String },
    Convert(Box<Conversion>),
}

#[derive(Args)]
struct Conversion {
    input: PathBuf,
    #[arg(long)]
    to: PathBuf,
    #[arg(long)]
    delimiter: Option<String>,
    #[arg(long)]
    csv: bool,
    #[arg(long)]
    json: bool,
    #[arg(long)]
    regex: Option<String>,
    #[arg(long)]
    header: bool,
    #[arg(long, default_value = "")]
    columns: String,
    #[arg(long)]
    escape: Option<char>,
    #[arg(long, value_parser = Charset::named)]
    encoding: Option<Charset>,
    #[arg(long, default_value_t)]
    max_rejects: MaxRejects,
    #[arg(long = "where")]
    filter: Option<String>,
    #[arg(long)]
    partition_by: Vec<String>,
    #[arg(long, default_value_t)]
    format: OutputFormat,
    #[arg(long)]
    compression: Option<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("usage: in_process JOBS.json")?;
    for words in serde_json::from_slice::<Vec<Vec<String>>>(&fs::read(path)?)? {
        let Job { warehouse, work } = Job::try_parse_from(words)?;
        let mut session = Session::open(warehouse)?;
        // A peer's connection is open too before its time starts.
        session.execute("SELECT 1")?;
        let (time, rows) = match work {
            Work::Script { setup, sql } => {
                session.execute(&setup)?;
                let start = Instant::now();
                let outcome = session.execute(&sql)?;
                (start.elapsed(), outcome.results.last().map(|result| result.to_text()).transpose()?)
            }
            Work::Convert(flags) => {
                let (job, start) = (flags.job()?, Instant::now());
                session.convert(job)?;
                (start.elapsed(), None)
            }
        };
        let answer = serde_json::json!({ "seconds": time.as_secs_f64(), "rows": rows.unwrap_or_default() });
        writeln!(io::stdout(), "{answer}")?;
    }
    Ok(())
}

impl Conversion {
    fn job(self) -> Result<Convert, Box<dyn Error>> {
        let mut text = match (&self.delimiter, &self.regex) {
            (Some(delimiter), _) => TextFormat::delimited(delimiter.as_str()),
            (_, Some(pattern)) => TextFormat::regex(pattern),
            _ if self.csv => TextFormat { null: Some(String::new()), ..TextFormat::csv() },
            _ if self.json => TextFormat::json(),
            _ => return Err("name the input's format".into()),
        };
        if let Layout::Delimited(delimited) = &mut text.layout {
            delimited.escape = self.escape.map(u8::try_from).transpose()?;
        }
        text.charset = self.encoding.unwrap_or_default();
        text.header_lines = self.header.into();
        Ok(Convert {
            inputs: vec![ConvertInput::Path(self.input)],
            text: Some(text),
            guess: Guess { layout: false, separator: false, header: Some(self.header) },
            columns: if self.columns.is_empty() { Vec::new() } else { skep::types::parse_columns(&self.columns)? },
            filter: self.filter,
            partition_by: self.partition_by,
            to: self.to,
            format: self.format,
            compression: self.compression,
            max_rejects: self.max_rejects,
            ..Convert::default()
        })
    }
}
