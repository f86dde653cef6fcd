//! The flags that Hive's command line has.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

use crate::output::Format;

/// Hive's long flags, which it also takes with one dash.
const LONG_FLAGS: &[&str] = &["hivevar", "hiveconf", "define", "database", "silent", "verbose", "help"];

/// The flags that set up a session, which every command has.
#[derive(Args, Default)]
#[command(next_help_heading = "Session")]
pub struct SessionFlags {
    /// The warehouse's folder [default: skep/warehouse in your data directory]
    #[arg(long, global = true, env = "SKEP_WAREHOUSE", value_name = "FOLDER")]
    pub warehouse: Option<PathBuf>,
    /// Run the queries of scripts and conversions on the cluster of this scheduler
    #[arg(long, global = true, env = "SKEP_CLUSTER", value_name = "URL")]
    pub cluster: Option<String>,
    /// Set the variable ${KEY}
    #[arg(long, short = 'd', visible_alias = "define", global = true, value_name = "KEY=VALUE", value_parser = assignment)]
    pub hivevar: Vec<(String, String)>,
    /// Change a setting, such as skep.memory=2GB
    #[arg(long, global = true, value_name = "KEY=VALUE", value_parser = assignment)]
    pub hiveconf: Vec<(String, String)>,
    /// The database to start in
    #[arg(long, global = true, value_name = "NAME")]
    pub database: Option<String>,
    /// Run this script first, in place of .hiverc
    #[arg(short = 'i', global = true, value_name = "FILE")]
    pub init: Vec<PathBuf>,
    /// Leave out progress and summaries, but not warnings and errors
    #[arg(long, short = 'S', global = true)]
    pub silent: bool,
    /// Print each statement before it runs
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

/// The flags that name a script.
#[derive(Args)]
pub struct ScriptFlags {
    /// Run these statements
    #[arg(short = 'e', value_name = "HIVEQL", allow_hyphen_values = true, conflicts_with = "file")]
    pub execute: Vec<String>,
    /// Run the script in this file
    #[arg(short = 'f', value_name = "FILE")]
    pub file: Option<String>,
    /// How to print rows [default: aligned on a terminal, else hive]
    #[arg(long, value_name = "FORMAT", value_enum)]
    pub outputformat: Option<Format>,
}

impl ScriptFlags {
    pub fn names_a_script(&self) -> bool {
        self.file.is_some() || !self.execute.is_empty()
    }
}

/// As in Hive, a key without a value is `true`.
fn assignment(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').unwrap_or((text, "true")) {
        ("", _) => Err("expected KEY=VALUE"),
        (key, value) => Ok((key.to_owned(), value.to_owned())),
    }
}

/// Spells `-hivevar` as `--hivevar`, and so on.
pub fn with_two_dashes(mut words: Vec<OsString>) -> Vec<OsString> {
    for word in words.iter_mut().skip(1) {
        let name = word.to_str().and_then(|word| word.strip_prefix('-')).unwrap_or_default();
        if LONG_FLAGS.contains(&name.split('=').next().unwrap_or_default()) {
            *word = format!("--{name}").into();
        } else if name == "H" {
            *word = "--help".into();
        }
    }
    words
}

/// Parses the value of a flag that is a number of bytes.
pub fn size(text: &str) -> std::result::Result<u64, &'static str> {
    skep::parse_size(text).filter(|&bytes| bytes > 0).ok_or("expected a size, such as 128MB")
}
