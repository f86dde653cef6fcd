//! `skep inspect`.

use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::{DecimalBytes, HumanCount};
use skep::{InspectedColumn, Inspection, SMALL_FILE_BYTES, Size};

use crate::failure::Result;
use crate::flags::SessionFlags;
use crate::report::{Output, counted, table};
use crate::startup::open_session;

/// A longer list shows only its ends, and a longer value its start. JSON has everything.
const SHOWN_PARTITIONS: usize = 20;
const SHOWN_SCHEMAS: usize = 10;
const SHOWN_CHARS: usize = 30;

#[derive(Args)]
pub struct Flags {
    /// An ORC or Parquet file, or a folder of them
    path: PathBuf,
    /// How to print the report
    #[arg(long, short, value_name = "FORMAT", value_enum, default_value_t = Output::Table)]
    output: Output,
}

pub fn run(Flags { path, output }: &Flags, session_flags: &SessionFlags) -> Result<()> {
    output.print(&open_session(session_flags)?.inspect(path)?, |found| {
        let sections = [vec![summary(found, path)], columns(found), partitions(found), notes(found, path)];
        sections.into_iter().filter(|lines| !lines.is_empty()).collect::<Vec<_>>().join(&String::new())
    })
}

fn group_noun(found: &Inspection) -> &'static str {
    if found.formats.iter().eq(&["orc"]) { "stripe" } else { "row group" }
}

fn summary(found: &Inspection, path: &Path) -> String {
    let Size { files, groups, rows, bytes, .. } = found.size;
    let mut parts = Vec::new();
    if !found.formats.is_empty() {
        let codecs = if found.codecs.is_empty() { String::new() } else { format!(" ({})", listed(&found.codecs)) };
        parts.push(listed(&found.formats) + &codecs);
    }
    parts.extend([counted(rows, "row"), DecimalBytes(bytes).to_string(), counted(files, "file")]);
    parts.push(counted(groups, group_noun(found)));
    if !found.partition_keys.is_empty() {
        let partitions = counted(found.partitions.len() as u64, "partition");
        parts.push(format!("{partitions} by {}", listed(&found.partition_keys)));
    }
    format!("{}: {}", path.display(), parts.join(", "))
}

fn columns(found: &Inspection) -> Vec<String> {
    let row = |column: &InspectedColumn| {
        [
            column.name.clone(),
            column.ty.to_string(),
            listed(&column.encodings),
            DecimalBytes(column.bytes).to_string(),
            format!("{:.1}%", column.share * 100.0),
            column.nulls.map_or("-".into(), |nulls| HumanCount(nulls).to_string()),
            column.min.as_deref().map_or("-".into(), shortened),
            column.max.as_deref().map_or("-".into(), shortened),
        ]
    };
    let headings = ["column", "type", "encoding", ">size", ">share", ">NULLs", "min", "max"];
    if found.columns.is_empty() { Vec::new() } else { table(headings, found.columns.iter().map(row)) }
}

fn partitions(found: &Inspection) -> Vec<String> {
    if found.partition_keys.is_empty() {
        return Vec::new();
    }
    let row = |(name, size): (&String, &Size)| {
        let [files, groups, rows] = [size.files, size.groups, size.rows].map(|count| HumanCount(count).to_string());
        [
            if name.is_empty() { ".".into() } else { name.clone() },
            files,
            groups,
            rows,
            DecimalBytes(size.bytes).to_string(),
        ]
    };
    let groups = format!(">{}s", group_noun(found));
    let mut lines = table(["partition", ">files", &groups, ">rows", ">size"], found.partitions.iter().map(row));
    if let Some(hidden @ 2..) = found.partitions.len().checked_sub(SHOWN_PARTITIONS) {
        let start = 1 + SHOWN_PARTITIONS / 2;
        lines.splice(start..start + hidden, [format!("… {} more", HumanCount(hidden as u64))]);
    }
    lines
}

fn notes(found: &Inspection, path: &Path) -> Vec<String> {
    let mut notes = Vec::new();
    if found.size.small_files > 0 {
        let folders = found.partitions.values().filter(|size| size.small_files > 0).count();
        notes.push(format!(
            "small files: {} under {} MB in {}; `skep compact {}` merges them",
            counted(found.size.small_files, "file"),
            SMALL_FILE_BYTES >> 20,
            counted(folders as u64, "folder"),
            path.display()
        ));
    }
    if let [usual, others @ ..] = found.schemas.as_slice()
        && !others.is_empty()
    {
        let commonest = counted(usual.files, "file");
        notes.push(format!("drifting schemas: {} in all; the commonest is in {commonest}", found.schemas.len()));
        notes.extend(others.iter().take(SHOWN_SCHEMAS).map(|other| {
            let (files, example) = (counted(other.files, "file"), other.example.display());
            format!("  that of {files} {} (first {example})", other.differences.join("; "))
        }));
    }
    notes
}

fn listed<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.as_ref().to_owned()).collect::<Vec<_>>().join(", ")
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
