//! From the class and properties of a Hive SerDe to a [`TextFormat`].

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use skep_types::{Column, Zone};

use crate::{Charset, Csv, Delimited, Error, Json, Layout, LogFormat, Pattern, Result, Rewrite, TextFormat};

const LAZY_SIMPLE: &str = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
const MULTI_DELIMIT: &str = "org.apache.hadoop.hive.serde2.MultiDelimitSerDe";
const OPEN_CSV: &str = "org.apache.hadoop.hive.serde2.OpenCSVSerde";
const REGEX: &str = "org.apache.hadoop.hive.serde2.RegexSerDe";
const JSON: &str = "org.apache.hadoop.hive.serde2.JsonSerDe";
/// Hive has no SerDe for these two: CSV by RFC 4180 with typed columns, and the logs that are known by name.
const CSV: &str = "skep.CsvSerDe";
const LOG: &str = "skep.LogSerDe";

impl TextFormat {
    /// The format of a table with this SerDe class, and these SerDe and table properties. It is checked against
    /// `columns`, after [`TextFormat::table_columns`].
    pub fn from_serde(class: &str, properties: &BTreeMap<String, String>, columns: &[Column]) -> Result<Self> {
        let properties = Properties(properties);
        let mut format = Self::new(properties.layout(class)?);
        if let (Layout::Delimited(_) | Layout::Csv(Csv { escape: None, .. }), Some(null)) =
            (&format.layout, properties.get("serialization.null.format"))
        {
            format.null = Some(null.to_owned());
        }
        if let Some(name) = properties.get("serialization.encoding") {
            format.charset = Charset::named(name)?;
        }
        format.header_lines = properties.count("skip.header.line.count")?;
        format.footer_lines = properties.count("skip.footer.line.count")?;
        format.short_booleans = properties.flag("hive.lazysimple.extended_boolean_literal");
        format.times.patterns = properties.get("timestamp.formats").map(split_patterns).unwrap_or_default();
        format.times.zone = properties.parsed("skep.time.zone", Zone::find, "a time zone")?;
        format.times.until = properties.parsed("log.until", |day| day.parse().ok(), "a day such as 2024-12-31")?;
        if class == REGEX {
            format.null = properties.get("skep.null").map(str::to_owned);
        }
        if let Some(from) = properties.get("skep.line.replace") {
            let to = properties.get("skep.line.replacement").unwrap_or_default();
            format.rewrites.push(Rewrite::Replace { from: from.to_owned(), to: to.to_owned() });
        }
        format.check(&format.table_columns(columns))?;
        Ok(format)
    }

    /// The SerDe class and the properties with which a table reads what [inference](crate::infer) has found.
    pub fn to_serde(&self) -> (&'static str, BTreeMap<&'static str, String>) {
        let text = |bytes: &[u8]| Some(String::from_utf8_lossy(bytes).into_owned());
        let null = self.null.clone().filter(|_| self.null != Self::new(self.layout.clone()).null);
        let (class, own) = match &self.layout {
            Layout::Delimited(Delimited { field, escape, .. }) => (
                if field.len() == 1 { LAZY_SIMPLE } else { MULTI_DELIMIT },
                vec![
                    ("field.delim", text(field)),
                    ("escape.delim", escape.and_then(|it| text(&[it]))),
                    ("serialization.null.format", null),
                ],
            ),
            Layout::Csv(Csv { separator, escape, .. }) => (
                if escape.is_some() { OPEN_CSV } else { CSV },
                vec![
                    ("separatorChar", text(&[*separator])),
                    ("escapeChar", escape.and_then(|it| text(&[it]))),
                    ("serialization.null.format", null),
                ],
            ),
            Layout::Regex(pattern) => (REGEX, vec![("input.regex", Some(pattern.regex.clone())), ("skep.null", null)]),
            Layout::Json(json) => (JSON, vec![("skep.plain.names", json.plain_names.then(|| "true".into()))]),
            Layout::Log(log) => (LOG, vec![("log.format", Some(log.to_string()))]),
        };
        let patterns: Vec<_> = self.times.patterns.iter().map(|pattern| pattern.replace(',', "\\,")).collect();
        let zone = |zone: &TimeZone| {
            zone.iana_name().map(str::to_owned).or(zone.to_fixed_offset().ok().map(|it| it.to_string()))
        };
        let common = [
            ("serialization.encoding", (!self.charset.is_utf8()).then(|| self.charset.name().into())),
            ("skip.footer.line.count", (self.footer_lines > 0).then(|| self.footer_lines.to_string())),
            ("skip.header.line.count", (self.header_lines > 0).then(|| self.header_lines.to_string())),
            ("timestamp.formats", (!patterns.is_empty()).then(|| patterns.join(","))),
            ("skep.time.zone", self.times.zone.as_ref().and_then(zone)),
            ("log.until", self.times.until.map(|day| day.to_string())),
        ];
        (class, own.into_iter().chain(common).filter_map(|(key, value)| Some((key, value?))).collect())
    }
}

struct Properties<'a>(&'a BTreeMap<String, String>);

impl Properties<'_> {
    fn layout(&self, class: &str) -> Result<Layout> {
        Ok(match class {
            LAZY_SIMPLE | "org.apache.hadoop.hive.serde2.MetadataTypedColumnsetSerDe" => {
                Layout::Delimited(self.delimited()?)
            }
            MULTI_DELIMIT | "org.apache.hadoop.hive.contrib.serde2.MultiDelimitSerDe" => {
                let field = self.required("field.delim", class)?.into();
                Layout::Delimited(Delimited { field, ..self.delimited()? })
            }
            OPEN_CSV | "com.bizo.hive.serde.csv.CSVSerde" => Layout::Csv(self.csv()?),
            REGEX | "org.apache.hadoop.hive.contrib.serde2.RegexSerDe" => Layout::Regex(Pattern {
                regex: self.required("input.regex", class)?.to_owned(),
                case_insensitive: self.flag("input.regex.case.insensitive"),
            }),
            JSON | "org.apache.hive.hcatalog.data.JsonSerDe" | "org.openx.data.jsonserde.JsonSerDe" => {
                Layout::Json(self.json())
            }
            CSV => Layout::Csv(Csv { escape: None, ..self.csv()? }),
            LOG => {
                let refuse = || Error::Format("`log.format` must be combined, common, syslog, log4j or w3c".into());
                Layout::Log(LogFormat::named(self.required("log.format", class)?).ok_or_else(refuse)?)
            }
            _ => return Err(unknown_class(class)),
        })
    }

    fn delimited(&self) -> Result<Delimited> {
        let delimiter = |keys: &[&str], default: u8| {
            let value = keys.iter().find_map(|key| self.get(key)).filter(|value| !value.is_empty());
            value.map_or(vec![default], delimiter_bytes)
        };
        if self.get("line.delim").is_some_and(|end| delimiter_bytes(end) != b"\n") {
            return Err(Error::Format("lines can only be terminated by '\\n', which covers '\\r\\n' and '\\r'".into()));
        }
        let escape = match self.get("escape.delim").map(delimiter_bytes).as_deref() {
            None => None,
            Some([]) => Some(b'\\'),
            Some(&[byte]) if byte.is_ascii() => Some(byte),
            Some(_) => return Err(not_one_character("escape.delim")),
        };
        Ok(Delimited {
            field: delimiter(&["field.delim", "serialization.format"], 1),
            // Hive 1 and 2 misspell this key, and so do the scripts saved from them.
            collection: delimiter(&["collection.delim", "colelction.delim"], 2),
            map_key: delimiter(&["mapkey.delim"], 3),
            escape,
            last_takes_rest: self.flag("serialization.last.column.takes.rest"),
        })
    }

    fn csv(&self) -> Result<Csv> {
        let character = |key, default| match self.get(key).map(str::as_bytes) {
            None => Ok(default),
            Some(&[byte]) => Ok(byte),
            Some(_) => Err(not_one_character(key)),
        };
        // Hive takes a double quote here to mean its reader's default.
        let escape = match character("escapeChar", b'"')? {
            b'"' => b'\\',
            other => other,
        };
        Ok(Csv {
            separator: character("separatorChar", b',')?,
            quote: character("quoteChar", b'"')?,
            escape: Some(escape),
        })
    }

    fn json(&self) -> Json {
        let mapping =
            |(name, key): (&String, &String)| Some((name.strip_prefix("mapping.")?.to_lowercase(), key.clone()));
        Json {
            ignore_malformed: self.flag("ignore.malformed.json"),
            keys: self.0.iter().filter_map(mapping).collect(),
            dots_as_underscores: self.flag("dots.in.keys"),
            plain_names: self.flag("skep.plain.names"),
        }
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    fn required(&self, key: &str, class: &str) -> Result<&str> {
        self.get(key).filter(|value| !value.is_empty()).ok_or_else(|| {
            Error::Format(format!("{class} needs the property `{key}`\nhelp: add WITH SERDEPROPERTIES ('{key}'='…')"))
        })
    }

    fn parsed<T>(&self, key: &str, parse: fn(&str) -> Option<T>, expected: &str) -> Result<Option<T>> {
        let refuse = |value| Error::Format(format!("`{key}` must be {expected}, not `{value}`"));
        self.get(key).map(|value| parse(value).ok_or_else(|| refuse(value))).transpose()
    }

    fn flag(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    fn count(&self, key: &str) -> Result<u64> {
        let value = self.get(key).unwrap_or("0");
        value.trim().parse().map_err(|_| Error::Format(format!("`{key}` must be a number of lines, not `{value}`")))
    }
}

/// A number from -128 to 127 names one byte.
fn delimiter_bytes(value: &str) -> Vec<u8> {
    value.parse::<i8>().map_or_else(|_| value.into(), |byte| vec![byte.cast_unsigned()])
}

/// Commas part the patterns, unless a backslash precedes them.
fn split_patterns(list: &str) -> Vec<String> {
    list.replace("\\,", "\0").split(',').filter(|part| !part.is_empty()).map(|part| part.replace('\0', ",")).collect()
}

fn not_one_character(key: &str) -> Error {
    Error::Format(format!("`{key}` must be one ASCII character"))
}

fn unknown_class(class: &str) -> Error {
    Error::Format(format!(
        "unknown SerDe `{class}`: skep runs no Java classes\n\
         help: write one of these instead:\n  \
         ROW FORMAT DELIMITED FIELDS TERMINATED BY '…' (a delimiter of any length)\n  \
         ROW FORMAT SERDE '{OPEN_CSV}'\n  \
         ROW FORMAT SERDE '{REGEX}' WITH SERDEPROPERTIES ('input.regex'='…')\n  \
         ROW FORMAT SERDE '{JSON}'\n  \
         STORED AS ORC, or STORED AS PARQUET"
    ))
}
