//! Writes rejected lines to a staged file as JSON lines, and explains a load that has too many.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use parking_lot::Mutex;
use skep_text::{Fault, Layout, Reject, RejectSink, TextFormat};
use skep_types::print;

use super::MaxRejects;
use crate::Error;

/// An input of which this many lines from its start are all but all rejected is not read to its end.
const HOPELESS_LINES: u64 = 100_000;
const SHOWN_CHARS: usize = 200;

pub(super) struct Rejects {
    limit: MaxRejects,
    state: Mutex<State>,
}

struct State {
    file: BufWriter<File>,
    /// Room for one line of the file.
    entry: Vec<u8>,
    count: u64,
    /// The first of each kind, and how many there are.
    kinds: BTreeMap<Fault, (Example, u64)>,
    first: Option<Example>,
    gave_up: bool,
}

#[derive(Clone)]
struct Example {
    fault: Fault,
    line: u64,
    message: String,
    text: String,
}

impl Rejects {
    pub fn new(file: File, limit: MaxRejects) -> Self {
        let file = BufWriter::with_capacity(128 << 10, file);
        let state = State { file, entry: Vec::new(), count: 0, kinds: BTreeMap::new(), first: None, gave_up: false };
        Self { limit, state: Mutex::new(state) }
    }

    pub fn flush(&self) -> io::Result<()> {
        self.state.lock().file.flush()
    }

    /// Whether the scan was stopped for having too many.
    pub fn gave_up(&self) -> bool {
        self.state.lock().gave_up
    }

    pub fn first(&self) -> Option<String> {
        self.state.lock().first.as_ref().map(|first| first.message.clone())
    }

    /// Shows the first reject, and the first of the commonest kind, each with the flag that may mend it.
    pub fn too_many(&self, records: Option<u64>, format: &TextFormat) -> Error {
        let State { count, kinds, first, .. } = &*self.state.lock();
        let share = records.map_or_else(|| format!("at least {count}"), |records| format!("{count} of {records}"));
        let mut message =
            format!("{share} lines were rejected, over --max-rejects {}, so nothing was written", self.limit);
        let commonest = kinds.values().max_by_key(|(_, count)| count).map(|(example, _)| example);
        let other = commonest.filter(|example| first.as_ref().is_some_and(|first| first.fault != example.fault));
        for example in first.iter().chain(other) {
            message += &format!(
                "\n{}\n {} | {}\nhelp: {}",
                example.message,
                example.line,
                example.text,
                remedy(example, format)
            );
        }
        Error::invalid(message + "\nhelp: to load the other lines and keep these in _rejects/, raise --max-rejects")
    }
}

impl RejectSink for Rejects {
    fn reject(&self, &Reject { input, line, fault, reason, bytes }: &Reject<'_>) -> io::Result<()> {
        let state = &mut *self.state.lock();
        entry(input, line, reason, bytes, &mut state.entry);
        let written = state.file.write_all(&state.entry);
        written.map_err(|error| io::Error::new(error.kind(), format!("cannot write the rejected lines: {error}")))?;
        let example = || Example { fault, line, message: format!("{input}:{line}: {reason}"), text: shown(bytes) };
        state.kinds.entry(fault).or_insert_with(|| (example(), 0)).1 += 1;
        state.first.get_or_insert_with(example);
        state.count += 1;
        state.gave_up = match self.limit {
            MaxRejects::Lines(most) => state.count > most,
            MaxRejects::Percent(share) => share < 50.0 && line >= HOPELESS_LINES && state.count >= line - line / 100,
        };
        if state.gave_up { Err(io::Error::other("too many lines were rejected")) } else { Ok(()) }
    }
}

/// Makes `out` a reject's line of JSON.
fn entry(input: &str, line: u64, reason: &str, bytes: &[u8], out: &mut Vec<u8>) {
    let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    out.clear();
    out.extend(b"{\"file\":");
    print::json_string(input.as_bytes(), out);
    out.extend(b",\"line\":");
    print::zero_padded(line, 1, out);
    for (key, value) in [(",\"reason\":", reason), (",\"text\":", &text)] {
        out.extend(key.as_bytes());
        print::json_string(value.as_bytes(), out);
    }
    if matches!(text, Cow::Owned(_)) {
        out.extend(b",\"base64\":\"");
        print::base64(bytes, out);
        out.push(b'"');
    }
    out.extend(b"}\n");
}

/// The start of a line, with what a terminal would act on spelt out.
pub(super) fn shown(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(4 * SHOWN_CHARS + 4)]);
    let visible = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    text.chars().take(SHOWN_CHARS).map(visible).chain(text.chars().nth(SHOWN_CHARS).map(|_| "…".into())).collect()
}

fn remedy(example: &Example, format: &TextFormat) -> &'static str {
    let is_about = |types: &[&str]| types.iter().any(|ty| example.message.contains(&format!("valid {ty}")));
    match (example.fault, &format.layout) {
        _ if example.text.contains("\\0") => "if the file is UTF-16, say so with --encoding UTF-16LE or UTF-16BE",
        (Fault::InvalidText, _) => "name the file's true encoding with --encoding, such as UTF-8, windows-1252 or GBK",
        (Fault::Header, _) => {
            "pass --header, and for a title above the header also --skip-lines N; give joined files one by one"
        }
        (Fault::Malformed, Layout::Json(_)) => {
            "--json takes one object on each line; `jq -c .` makes that of indented JSON, and `jq -c '.[]'` of an array"
        }
        (Fault::Malformed, _) => "a quote within a quoted field must be doubled, or follow the --escape character",
        (Fault::Unmatched, Layout::Log(_)) => "try another --log format, or describe the lines with --regex",
        (Fault::Unmatched, _) => "--regex must match the whole line",
        (Fault::MissingFields | Fault::ExtraFields, Layout::Csv(_)) => {
            "--columns must name every field; give another separator with --delimiter; --skip-lines N passes over a title"
        }
        (Fault::MissingFields | Fault::ExtraFields, _) => {
            "check --delimiter and --columns; --csv reads quoted fields, and --skip-lines N passes over a title"
        }
        (Fault::BadValue, _) if example.message.contains(": ` ") => {
            "if a space follows each separator, make it part of it: --delimiter ', '"
        }
        (Fault::BadValue, _) if is_about(&["date", "timestamp"]) => {
            "say how times are spelt with --time-format, such as dd/MM/yyyy, or how NULL is with --null"
        }
        (Fault::BadValue, _) if is_about(&["map", "struct", "array"]) => {
            "give the inner delimiters with --collection-delimiter and --map-key-delimiter"
        }
        (Fault::BadValue, _) if example.line == 1 => {
            "if the line is a header, pass --header; else say how NULL is spelt with --null, or declare the column as STRING"
        }
        (Fault::BadValue, _) => "say how NULL is spelt with --null, or declare the column as STRING in --columns",
        (Fault::UnknownKeys, _) => "give --columns the names of the keys",
        (Fault::CutValue, _) => "declare a type in --columns that holds the whole value",
    }
}
