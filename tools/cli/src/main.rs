//! The `skep` program. Only this crate prints or exits.

mod backfill;
mod beeline;
mod bench;
mod cat;
mod cluster;
mod compact;
mod console;
mod convert;
mod examples;
mod failure;
mod flags;
mod infer;
mod inspect;
mod interrupt;
mod output;
mod prompt;
mod reading;
mod report;
mod scripts;
mod startup;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::failure::Result;
use crate::flags::{ScriptFlags, SessionFlags};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Turns raw logs into ORC and Parquet tables, and runs HiveQL on them.
///
/// With -e or -f it runs a script, and otherwise it prompts. Linked as `hive` or `beeline`, it takes that program's
/// flags and prints as it does.
#[derive(Parser)]
#[command(name = "skep", version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    script: ScriptFlags,
    #[command(flatten)]
    session: SessionFlags,
}

/// Each command has a module of its name, with its `Flags` and a `run`.
#[derive(Subcommand)]
enum Command {
    /// Load logs, CSV or JSON lines into partitioned Parquet or ORC files, each line once
    Convert(Box<convert::Flags>),
    /// Work out a text file's format and columns, and print a CREATE TABLE for it
    Infer(Box<infer::Flags>),
    /// Run a script once for each day of a range
    Backfill(backfill::Flags),
    /// Print the rows of an ORC or Parquet file or folder
    Cat(cat::Flags),
    /// Show the columns, sizes and partitions of an ORC or Parquet file or folder
    Inspect(inspect::Flags),
    /// Merge a folder's small ORC or Parquet files
    Compact(compact::Flags),
    /// Time the loading of a text file with each reader, format and codec, and recommend one
    Bench(Box<bench::Flags>),
    /// Run a scheduler or an executor, for scripts and conversions with --cluster
    #[command(subcommand)]
    Cluster(cluster::Service),
    /// Print a script that completes skep's commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    failure::hide_caught_panics();
    let words: Vec<OsString> = std::env::args_os().collect();
    let program = words.first().and_then(|path| Path::new(path).file_name()).unwrap_or_default().to_owned();
    let words = flags::with_two_dashes(words);
    failure::exit_code(if program == "beeline" { beeline::run(words) } else { run(words, program == "hive") })
}

fn run(words: Vec<OsString>, as_hive: bool) -> Result<()> {
    let matches = examples::added_to(Arguments::command()).get_matches_from(words);
    let Arguments { command, script, mut session } =
        Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if !matches!(command, None | Some(Command::Convert(_) | Command::Backfill(_))) {
        session.cluster = None;
    }
    match command {
        None => scripts::run(&script, &session, as_hive),
        Some(_) if script.names_a_script() => Err(failure::usage("-e and -f go after the command's name")),
        Some(Command::Convert(flags)) => convert::run(*flags, &session),
        Some(Command::Infer(flags)) => infer::run(*flags, &session),
        Some(Command::Backfill(flags)) => backfill::run(&flags, &session),
        Some(Command::Cat(flags)) => cat::run(&flags, &session),
        Some(Command::Inspect(flags)) => inspect::run(&flags, &session),
        Some(Command::Compact(flags)) => compact::run(flags, &session),
        Some(Command::Bench(flags)) => bench::run(*flags, &session),
        Some(Command::Cluster(service)) => cluster::run(service, &session),
        Some(Command::Completions { shell }) => {
            let mut text = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "skep", &mut text);
            Ok(std::io::Write::write_all(&mut std::io::stdout(), &text)?)
        }
    }
}
