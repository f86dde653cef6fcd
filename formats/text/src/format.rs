//! What a text file looks like, as plain data that readers and writers share.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize, Serializer, ser};
use skep_types::{Column, HiveType};

use crate::Charset;

/// How rows are written down as lines of text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TextFormat {
    /// How a line divides into values.
    pub layout: Layout,
    /// The field that stands for NULL. JSON has its own, and a quoted CSV field is never NULL.
    pub null: Option<String>,
    /// The character set. A byte order mark overrides it.
    pub charset: Charset,
    /// Lines to skip at the start of each input.
    pub header_lines: u64,
    /// Lines to skip at the end of each input.
    pub footer_lines: u64,
    /// Changes made to each line, in order, before it is divided.
    pub rewrites: Vec<Rewrite>,
    /// Whether `T`, `F`, `1` and `0` are booleans too.
    pub short_booleans: bool,
    /// How times may be spelt.
    pub times: Times,
}

/// How a line divides into values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// Fields between delimiters, as for Hive's LazySimpleSerDe.
    Delimited(Delimited),
    /// Fields that may be quoted.
    Csv(Csv),
    /// One column for each group of a regular expression.
    Regex(Pattern),
    /// One JSON object a line.
    Json(Json),
    /// A log that is known by name.
    Log(LogFormat),
}

/// The options of [`Layout::Delimited`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delimited {
    /// Between columns. Like the other two delimiters, it is used whole, however long it is.
    pub field: Vec<u8>,
    /// Between the items of a column's array, map or struct.
    pub collection: Vec<u8>,
    /// Between a key and its value, or at the second level of nesting. Deeper levels use `\x04`, `\x05`…
    pub map_key: Vec<u8>,
    /// Takes the meaning from the byte after it. Before `n` and `r` it makes line breaks.
    pub escape: Option<u8>,
    /// Whether the last column takes the rest of the line, delimiters included.
    pub last_takes_rest: bool,
}

impl Default for Delimited {
    fn default() -> Self {
        Self { field: vec![1], collection: vec![2], map_key: vec![3], escape: None, last_takes_rest: false }
    }
}

impl Delimited {
    /// The delimiter of the columns and of `depth` levels within them. Hive passes over the control characters that
    /// end lines or move a terminal's cursor.
    pub(crate) fn levels(&self, depth: usize) -> Vec<Vec<u8>> {
        let deeper = (4..=8).chain([11]).chain(14..=26).chain(28..=31).chain(128..=255).map(|byte| vec![byte]);
        [&self.field, &self.collection, &self.map_key].into_iter().cloned().chain(deeper).take(depth + 1).collect()
    }
}

/// The options of [`Layout::Csv`]. All three characters are ASCII.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Csv {
    /// Between fields.
    pub separator: u8,
    /// Around a field that holds separators, quotes or line breaks.
    pub quote: u8,
    /// `None` for RFC 4180, as spreadsheets write it. With an escape, the rules are those of Hive's OpenCSVSerde.
    pub escape: Option<u8>,
}

impl Default for Csv {
    fn default() -> Self {
        Self { separator: b',', quote: b'"', escape: None }
    }
}

/// The options of [`Layout::Regex`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern {
    /// In Java's syntax. It must match the whole line.
    pub regex: String,
    /// Whether ASCII letters match in either case.
    pub case_insensitive: bool,
}

/// The options of [`Layout::Json`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Json {
    /// Whether a malformed line is a row of NULLs rather than an error.
    pub ignore_malformed: bool,
    /// The key to read, by the lower-case name of a column or struct field that is named otherwise.
    pub keys: BTreeMap<String, String>,
    /// Whether a dot in a key matches an underscore in a name.
    pub dots_as_underscores: bool,
    /// Whether a key fills the column that [inference](crate::infer) names for it, as `@Log.Level` does `log_level`.
    pub plain_names: bool,
}

/// The logs that are known by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LogFormat {
    /// The access log of Apache httpd and nginx: `ip ident user [time] "request" status bytes`
    Common,
    /// The common format, then `"referer" "agent"`.
    Combined,
    /// `time host program[pid]: message`, and any further lines.
    Syslog,
    /// A time, a level, perhaps a thread and a logger, a message, and any further lines.
    Log4j,
    /// The fields that the last `#Fields` directive names, as IIS writes them.
    W3c,
}

impl LogFormat {
    const NAMES: [(&str, Self); 5] = [
        ("combined", Self::Combined),
        ("common", Self::Common),
        ("syslog", Self::Syslog),
        ("log4j", Self::Log4j),
        ("w3c", Self::W3c),
    ];

    /// The format called `combined`, `common`, `syslog`, `log4j` or `w3c`.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.into_iter().find(|(own, _)| *own == name).map(|(_, format)| format)
    }

    /// The columns that a line of this format fills. Those of a W3C log are [inferred](crate::infer) or declared.
    pub fn columns(self) -> Vec<Column> {
        let access =
            ["ip", "ident", "user", "time", "method", "url", "protocol", "status", "bytes", "referer", "agent"];
        let names: &[&str] = match self {
            Self::Combined => &access,
            Self::Common => &access[..access.len() - 2],
            Self::Syslog => &["time", "host", "program", "pid", "message", "detail"],
            Self::Log4j => &["time", "level", "thread", "logger", "message", "detail"],
            Self::W3c => &[],
        };
        let type_of = |name| match name {
            "time" => HiveType::Timestamp,
            "status" | "pid" => HiveType::Int,
            "bytes" => HiveType::BigInt,
            _ => HiveType::String,
        };
        names.iter().map(|&name| Column::new(name, type_of(name))).collect()
    }
}

impl fmt::Display for LogFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Self::NAMES.iter().filter(|(_, format)| format == self).try_for_each(|(name, _)| f.write_str(name))
    }
}

/// A change to each line: what a custom InputFormat does in Hive.
#[derive(Clone, Serialize, Deserialize)]
pub enum Rewrite {
    /// Replaces every occurrence of a text.
    Replace {
        /// The text to look for.
        from: String,
        /// What takes its place.
        to: String,
    },
    /// The caller's own code.
    #[serde(skip)]
    Custom(Arc<LineRewriter>),
}

/// Changes a line in place, or returns `false` to leave it out.
pub type LineRewriter = dyn Fn(&mut String) -> bool + Send + Sync;

impl fmt::Debug for Rewrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Replace { from, to } => write!(f, "Replace({from:?}, {to:?})"),
            Self::Custom(_) => f.write_str("Custom"),
        }
    }
}

/// Spellings of a time beyond Hive's `yyyy-MM-dd HH:mm:ss.fffffffff`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Times {
    /// Java date patterns, `millis` or `epoch`, tried in order on every TIMESTAMP: Hive's `timestamp.formats`.
    pub patterns: Vec<String>,
    /// A time that states its offset from UTC becomes the wall-clock time of this zone.
    #[serde(with = "skep_types::zone_by_name")]
    pub zone: Option<TimeZone>,
    /// A syslog time has no year, and lies in the year that ends with this day. By default it is when the file was
    /// last changed.
    pub until: Option<jiff::civil::Date>,
    /// The caller's own parser for the DATEs and TIMESTAMPs of a column, by the column's name.
    #[serde(skip_deserializing, skip_serializing_if = "BTreeMap::is_empty", serialize_with = "refuse_code")]
    pub parsers: BTreeMap<String, Arc<TimeParser>>,
}

fn refuse_code<T, S: Serializer>(_: &T, _: S) -> Result<S::Ok, S::Error> {
    Err(ser::Error::custom("a parser of times that is written in Rust cannot be serialized"))
}

/// Reads a wall-clock time as nanoseconds from 1970.
pub type TimeParser = dyn Fn(&str) -> Option<i128> + Send + Sync;

impl fmt::Debug for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { patterns, zone, until, parsers } = self;
        f.debug_struct("Times")
            .field("patterns", patterns)
            .field("zone", zone)
            .field("until", until)
            .field("parsers", &parsers.keys())
            .finish()
    }
}

/// Hive's default: fields between `\x01`, and `\N` for NULL.
impl Default for TextFormat {
    fn default() -> Self {
        Self::new(Layout::Delimited(Delimited::default()))
    }
}

impl TextFormat {
    /// UTF-8 text without header or footer, with the layout's usual spelling of NULL.
    pub fn new(layout: Layout) -> Self {
        let null = match layout {
            Layout::Delimited(_) => Some("\\N"),
            Layout::Csv(Csv { escape: None, .. }) => Some(""),
            _ => None,
        };
        Self {
            layout,
            null: null.map(str::to_owned),
            charset: Charset::default(),
            header_lines: 0,
            footer_lines: 0,
            rewrites: Vec::new(),
            short_booleans: false,
            times: Times::default(),
        }
    }

    /// Fields between `delimiter`.
    pub fn delimited(delimiter: impl Into<Vec<u8>>) -> Self {
        Self::new(Layout::Delimited(Delimited { field: delimiter.into(), ..Delimited::default() }))
    }

    /// CSV by RFC 4180, in which a bare empty field is NULL.
    pub fn csv() -> Self {
        Self::new(Layout::Csv(Csv::default()))
    }

    /// One column for each group of a Java regex.
    pub fn regex(regex: impl Into<String>) -> Self {
        Self::new(Layout::Regex(Pattern { regex: regex.into(), case_insensitive: false }))
    }

    /// JSON lines.
    pub fn json() -> Self {
        Self::new(Layout::Json(Json::default()))
    }

    /// An access log with the columns of [`LogFormat::columns`], its times converted to `zone`.
    pub fn log(format: LogFormat, zone: TimeZone) -> Self {
        Self { times: Times { zone: Some(zone), ..Times::default() }, ..Self::new(Layout::Log(format)) }
    }

    /// The columns that a table declared with `columns` has: OpenCSVSerde makes every one a STRING.
    pub fn table_columns(&self, columns: &[Column]) -> Vec<Column> {
        match self.layout {
            Layout::Csv(Csv { escape: Some(_), .. }) => {
                columns.iter().map(|column| Column::new(&column.name, HiveType::String)).collect()
            }
            _ => columns.to_vec(),
        }
    }
}
