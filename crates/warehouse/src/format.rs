//! What a [`Storage`]'s class names mean to skep.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use skep_text::{Rewrite, TextFormat};

use crate::error::{Error, Result};
use crate::model::{Properties, Table, TableColumn};
use crate::storage::{LAZY_SIMPLE_SERDE, Storage, TEXT_INPUT};

/// How to read and write a file.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "there is one for each scan or write, not for each row")]
pub enum FileFormat {
    /// Lines of text.
    Text(TextFormat),
    /// Parquet.
    Parquet,
    /// ORC.
    Orc,
}

/// What the user has registered in place of Java classes, by class name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Classes {
    /// An InputFormat reads lines of text and rewrites each.
    pub input_formats: HashMap<String, Vec<Rewrite>>,
    /// A SerDe is a text format.
    pub serdes: HashMap<String, TextFormat>,
}

/// InputFormats that read plain lines, and differ in Hadoop only in how they plan their work.
const LINE_INPUTS: [&str; 3] = [
    TEXT_INPUT,
    "org.apache.hadoop.mapreduce.lib.input.TextInputFormat",
    "org.apache.hadoop.mapred.lib.CombineTextInputFormat",
];

/// Formats that skep knows by a word in their class names, but does not carry out.
const REFUSED: [&str; 4] = ["Avro", "SequenceFile", "RCFile", "Lzo"];

impl Storage {
    /// The format of the files that `table`, or one of its partitions, stores this way.
    ///
    /// An unknown class, or a format that skep does not carry out, is an error that says what to write instead.
    pub fn format(&self, table: &Table, classes: &Classes) -> Result<FileFormat> {
        if table.properties.get("transactional").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Err(Error::Unsupported {
                what: format!("ACID tables, and `{}` has 'transactional'='true'", table.name),
                help: "leave the property out: every statement in skep is atomic without it".into(),
            });
        }
        match (self.columnar(), classes.input_formats.get(&self.input_format)) {
            (Some(format), None) => Ok(format),
            (_, Some(rewrites)) => self.text_format(table, rewrites, classes),
            (None, None) if LINE_INPUTS.contains(&self.input_format.as_str()) => self.text_format(table, &[], classes),
            (None, None) => Err(unknown_input_format(&self.input_format)),
        }
    }

    /// Parquet or ORC, if the InputFormat is one of theirs.
    pub(crate) fn columnar(&self) -> Option<FileFormat> {
        match self.input_format.as_str() {
            "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat" => Some(FileFormat::Orc),
            "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat"
            | "parquet.hive.DeprecatedParquetInputFormat" => Some(FileFormat::Parquet),
            _ => None,
        }
    }

    /// The SerDe's properties under the table's, as Hive hands them to a SerDe.
    pub(crate) fn properties(&self, table: &Table) -> Properties {
        self.serde_properties.iter().chain(&table.properties).map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    fn text_format(&self, table: &Table, rewrites: &[Rewrite], classes: &Classes) -> Result<FileFormat> {
        let columns: Vec<_> = table.columns.iter().map(TableColumn::column).collect();
        let declared = |class| TextFormat::from_serde(class, &self.properties(table), &columns).map_err(Error::format);
        let mut format = match classes.serdes.get(&self.serde) {
            None => declared(&self.serde)?,
            // In Hive the InputFormat skips these lines, whatever the SerDe is.
            Some(registered) => {
                let plain = declared(LAZY_SIMPLE_SERDE).unwrap_or_default();
                let header_lines = plain.header_lines.max(registered.header_lines);
                let footer_lines = plain.footer_lines.max(registered.footer_lines);
                TextFormat { header_lines, footer_lines, ..registered.clone() }
            }
        };
        format.rewrites.splice(..0, rewrites.iter().cloned());
        Ok(FileFormat::Text(format))
    }
}

fn unknown_input_format(class: &str) -> Error {
    match REFUSED.iter().find(|word| class.contains(*word)) {
        Some(name) => Error::Unsupported {
            what: format!("{name} files (`{class}`)"),
            help: "store the data AS PARQUET, ORC or TEXTFILE".into(),
        },
        None => Error::Unsupported {
            what: format!("the InputFormat `{class}`: it runs no Java classes"),
            help: "write STORED AS TEXTFILE, ORC or PARQUET (a field delimiter may have any length), or register a \
                   line rewrite under that class name"
                .into(),
        },
    }
}
