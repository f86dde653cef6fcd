//! `skep compact`.

use std::path::PathBuf;

use clap::Args;
use indicatif::DecimalBytes;
use skep::{Compact, Compacted};

use crate::console::tell;
use crate::failure::Result;
use crate::flags::{SessionFlags, size};
use crate::report::counted;
use crate::startup::open_session;

#[derive(Args)]
pub struct Flags {
    /// A folder of ORC or Parquet files, or one of its partitions
    path: PathBuf,
    /// Merge files under half this size, into files of up to this size [default: 256MB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    file_size: Option<u64>,
    /// Files named like 000001_0 are not buckets, and may be merged across their numbers
    #[arg(long)]
    no_buckets: bool,
    /// Say what would be merged, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(Flags { path, file_size, no_buckets, dry_run }: Flags, session_flags: &SessionFlags) -> Result<()> {
    let done = open_session(session_flags)?.compact(path, &Compact { file_size, no_buckets, dry_run })?;
    if !session_flags.silent {
        tell(summary(&done, dry_run));
    }
    done.notes.iter().for_each(|note| tell(format_args!("warning: {note}")));
    Ok(())
}

fn summary(done: &Compacted, dry_run: bool) -> String {
    if done.files_before == 0 {
        return "nothing to merge".into();
    }
    let before = format!("{} ({})", counted(done.files_before, "file"), DecimalBytes(done.bytes_before));
    let after = counted(done.files_after, "file");
    let what = format!("{} in {}", counted(done.rows, "row"), counted(done.folders.len() as u64, "folder"));
    match dry_run {
        true => format!("would merge {before} into {after}: {what}"),
        false => format!("merged {before} into {after} ({}): {what}", DecimalBytes(done.bytes_after)),
    }
}
