//! One run of a benchmark, as data that can go to another process, and its figures.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use skep_engine::{Input, Plan};
use skep_hiveql::Dialect;
use skep_text::infer::Inferred;
use skep_text::{Csv, Delimited, Layout, TextFormat};
use skep_types::Column;
use skep_types::print::{Printer, Style};
use skep_warehouse::TableColumn;
use twox_hash::XxHash3_64;

use crate::{Convert, ConvertInput, Error, MaxRejects, Result, Session, machine};

/// One load of a benchmark.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// The reader's name: `delimiter`, `csv`, `regex`, `json` or `log`.
    pub reader: String,
    /// `parquet` or `orc`.
    pub format: String,
    /// The codec.
    pub codec: String,
    input: PathBuf,
    serde: String,
    properties: BTreeMap<String, String>,
    columns: Vec<TableColumn>,
    scratch: PathBuf,
}

/// The figures of a [`Trial`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    /// The trial's reader.
    pub reader: String,
    /// Its format.
    pub format: String,
    /// Its codec.
    pub codec: String,
    /// The size of the text, after decompression.
    pub input_bytes: u64,
    /// The rows written.
    pub rows: u64,
    /// The lines rejected.
    pub rejects: u64,
    /// From the first read to the end of the commit.
    pub load_seconds: f64,
    /// Millions of bytes of text in a second.
    pub megabytes_per_second: f64,
    /// Rows in a second.
    pub rows_per_second: f64,
    /// The most that the process had held by the end of the load, where the system tells.
    pub peak_memory_bytes: Option<u64>,
    /// The size of the files.
    pub output_bytes: u64,
    /// The time to decode every column of them.
    pub read_back_seconds: f64,
    /// A checksum of the rows in any order, if the trial is the first of its reader.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    checksum: Option<u64>,
}

impl Measurement {
    pub(super) fn has_rows_of(&self, first: &Self) -> bool {
        self.rows == first.rows && self.checksum.is_none_or(|own| first.checksum == Some(own))
    }
}

impl Trial {
    pub(super) fn new(
        input: &Path,
        reader: &TextFormat,
        columns: &[Column],
        (format, codec): (&str, &str),
        scratch: &Path,
    ) -> Self {
        let (class, mut properties) = reader.to_serde();
        properties.insert("hive.lazysimple.extended_boolean_literal", reader.short_booleans.to_string());
        if let Layout::Delimited(Delimited { collection, map_key, .. }) = &reader.layout {
            let separators = [("collection.delim", collection), ("mapkey.delim", map_key)];
            properties.extend(separators.map(|(key, bytes)| (key, String::from_utf8_lossy(bytes).into_owned())));
        }
        Self {
            reader: name(reader),
            format: format.into(),
            codec: codec.into(),
            input: input.to_owned(),
            serde: class.into(),
            properties: properties.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
            columns: columns.iter().map(TableColumn::from).collect(),
            scratch: scratch.to_owned(),
        }
    }

    fn job(&self, to: &Path) -> Result<Convert> {
        let columns: Vec<_> = self.columns.iter().map(TableColumn::column).collect();
        let text = TextFormat::from_serde(&self.serde, &self.properties, &columns)?;
        let has_own_columns = matches!(text.layout, Layout::Log(log) if !log.columns().is_empty());
        Ok(Convert {
            inputs: vec![ConvertInput::Path(self.input.clone())],
            text: Some(text),
            columns: if has_own_columns { Vec::new() } else { columns },
            keep_quotes: true,
            to: to.to_owned(),
            format: self.format.parse()?,
            compression: Some(self.codec.clone()),
            max_rejects: MaxRejects::Percent(100.0),
            ..Convert::default()
        })
    }

    fn is_first_of_its_reader(&self) -> bool {
        let (format, codecs) = super::OUTPUTS[0];
        self.format == format && self.codec == codecs[0]
    }
}

impl Session {
    /// Carries out a trial of [`Session::bench`], and removes what it wrote.
    pub fn measure(&self, trial: &Trial) -> Result<Measurement> {
        let folder = tempfile::tempdir_in(&trial.scratch).map_err(Error::io("write to", &trial.scratch))?;
        let job = trial.job(folder.path())?;
        let start = Instant::now();
        let crate::Converted { counts, written, .. } = self.convert(job)?;
        let (load_seconds, peak_memory_bytes) = (start.elapsed().as_secs_f64(), machine::peak_memory());
        if written.rows == 0 {
            return Err(Error::invalid(format!("{} gave no rows to time", trial.input.display())));
        }
        let start = Instant::now();
        self.read_back(folder.path(), false)?;
        let read_back_seconds = start.elapsed().as_secs_f64();
        Ok(Measurement {
            reader: trial.reader.clone(),
            format: trial.format.clone(),
            codec: trial.codec.clone(),
            input_bytes: counts.bytes,
            rows: written.rows,
            rejects: counts.rejects,
            load_seconds,
            megabytes_per_second: counts.bytes as f64 / 1e6 / load_seconds,
            rows_per_second: written.rows as f64 / load_seconds,
            peak_memory_bytes,
            output_bytes: written.bytes,
            read_back_seconds,
            checksum: trial.is_first_of_its_reader().then(|| self.read_back(folder.path(), true)).transpose()?,
        })
    }

    /// Runs `SELECT *` on a folder. With `summed`, returns the sum of a hash of each row.
    fn read_back(&self, folder: &Path, summed: bool) -> Result<u64> {
        let mut environment = self.environment();
        let table =
            self.table_at(&crate::paths::url_of(&std::path::absolute(folder).map_err(Error::io("read", folder))?))?;
        environment.inputs.insert("output".into(), Input::Folder(Box::new(table)));
        let plan = Plan::query(&Dialect::default().parse_query("SELECT * FROM `output`")?, &environment)?;
        let (columns, mut sum, mut text) = (plan.columns().to_vec(), 0u64, Vec::new());
        for batch in plan.rows()? {
            let batch = batch?;
            let printers = batch.columns().iter().zip(&columns).map(|(it, of)| Printer::new(it, &of.ty, Style::Json));
            let printers = printers.collect::<Result<Vec<_>, _>>()?;
            for row in 0..if summed { batch.num_rows() } else { 0 } {
                text.clear();
                for printer in &printers {
                    printer.append(row, &mut text);
                    text.push(b',');
                }
                sum = sum.wrapping_add(XxHash3_64::oneshot(&text));
            }
        }
        Ok(sum)
    }
}

/// The flag of `convert` that chooses this reader.
pub(super) fn name(reader: &TextFormat) -> String {
    let name = match reader.layout {
        Layout::Delimited(_) => "delimiter",
        Layout::Csv(_) => "csv",
        Layout::Regex(_) => "regex",
        Layout::Json(_) => "json",
        Layout::Log(_) => "log",
    };
    name.into()
}

/// The file's own reader, and then the others that may give the same rows.
pub(super) fn readers(Inferred { format, columns, .. }: &Inferred) -> Vec<TextFormat> {
    let (field, other) = match &format.layout {
        Layout::Delimited(Delimited { field, .. }) => {
            let csv = |&separator: &u8| Layout::Csv(Csv { separator, ..Csv::default() });
            (field.clone(), field.first().filter(|_| field.len() == 1).map(csv))
        }
        &Layout::Csv(Csv { separator, .. }) => {
            (vec![separator], Some(Layout::Delimited(Delimited { field: vec![separator], ..Delimited::default() })))
        }
        _ => return vec![format.clone()],
    };
    let escaped = |it: char| if it.is_ascii() { format!("\\x{:02x}", u32::from(it)) } else { it.to_string() };
    let field = String::from_utf8_lossy(&field);
    let literal: String = field.chars().map(escaped).collect();
    let group = if field.chars().count() == 1 { format!("([^{literal}]*)") } else { "(.*?)".into() };
    let regex = TextFormat::regex(vec![group; columns.len()].join(&literal)).layout;
    let layouts = [format.layout.clone()].into_iter().chain(other).chain([regex]);
    layouts.map(|layout| TextFormat { layout, ..format.clone() }).collect()
}
