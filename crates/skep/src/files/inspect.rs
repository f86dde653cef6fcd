//! What the footers of a file or folder say, added up.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float32Array, Float64Array};
use serde::Serialize;
use skep_types::print::{Printer, Style};
use skep_types::read::{ColumnDescription, ColumnarFile, Constant, Description, ValueRange};
use skep_types::{Column, HiveType};

use super::Files;
use crate::{Result, Session};

/// Under this size, opening a file costs an engine about as much as reading it.
pub const SMALL_FILE_BYTES: u64 = 16 << 20;

/// A file or folder of ORC or Parquet, as its footers describe it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Inspection {
    /// `orc`, `parquet` or both.
    pub formats: BTreeSet<&'static str>,
    /// The codecs, in lower case.
    pub codecs: BTreeSet<String>,
    /// Of all the files.
    #[serde(flatten)]
    pub size: Size,
    /// The keys of the `key=value` folders.
    pub partition_keys: Vec<String>,
    /// Each folder that has files, by its path from the top, which is empty for the top itself.
    pub partitions: BTreeMap<String, Size>,
    /// A column that has several types in several files is here once for each.
    pub columns: Vec<InspectedColumn>,
    /// The different lists of columns, the commonest first.
    pub schemas: Vec<InspectedSchema>,
}

/// How much some files hold.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Size {
    /// Files.
    pub files: u64,
    /// Those under [`SMALL_FILE_BYTES`] that have another such file in their folder.
    pub small_files: u64,
    /// Stripes or row groups.
    pub groups: u64,
    /// Rows.
    pub rows: u64,
    /// Bytes.
    pub bytes: u64,
}

/// A column, over the files that have it with this type.
#[derive(Clone, Debug, Serialize)]
pub struct InspectedColumn {
    /// Its name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: HiveType,
    /// How many files have it.
    pub files: u64,
    /// The format's names for its encodings.
    pub encodings: BTreeSet<String>,
    /// Its size in those files.
    pub bytes: u64,
    /// Its share of the size of all columns, from 0 to 1.
    pub share: f64,
    /// How many of their rows are NULL, if they all say.
    pub nulls: Option<u64>,
    /// The least value as Hive prints it, if they all say.
    pub min: Option<String>,
    /// The greatest.
    pub max: Option<String>,
}

/// The files that have one list of columns.
#[derive(Clone, Debug, Serialize)]
pub struct InspectedSchema {
    /// How many there are.
    pub files: u64,
    /// The first of them.
    pub example: PathBuf,
    /// How it differs from the commonest, as in "adds `agent` string".
    pub differences: Vec<String>,
    #[serde(skip)]
    columns: Vec<Column>,
}

impl Size {
    fn add(&mut self, other: Self) {
        self.files += other.files;
        self.small_files += other.small_files;
        self.groups += other.groups;
        self.rows = self.rows.saturating_add(other.rows);
        self.bytes += other.bytes;
    }
}

impl Session {
    /// Reads the footers of the ORC or Parquet files at `path`, and no rows.
    ///
    /// ```
    /// let folder = tempfile::tempdir()?;
    /// let mut session = skep::Session::open(folder.path())?;
    /// session.execute("CREATE TABLE t STORED AS ORC AS SELECT explode(array(3, NULL, 7)) AS n")?;
    /// let found = session.inspect(folder.path().join("t"))?;
    /// assert_eq!((found.size.rows, found.columns[0].nulls, found.columns[0].max.as_deref()), (3, Some(1), Some("7")));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn inspect(&self, path: impl AsRef<Path>) -> Result<Inspection> {
        let (files, mut tally) = (self.list_files(path.as_ref())?, Tally::default());
        let look = |file: &dyn ColumnarFile| Ok((file.columns().to_vec(), file.rows(), file.describe()?));
        files.survey(look, |path, bytes, footer| tally.add(&files, path, bytes, footer))?;
        tally.finish()
    }
}

/// A file's columns, its rows, and the rest.
type Footer = (Vec<Column>, u64, Description);

#[derive(Default)]
struct Tally {
    found: Inspection,
    /// Each with the number of its files.
    columns: Vec<(Column, u64, ColumnDescription)>,
    places: HashMap<(String, String), usize>,
}

impl Tally {
    fn add(&mut self, files: &Files, path: &Path, bytes: u64, (columns, rows, description): Footer) {
        let found = &mut self.found;
        let small_files = u64::from(bytes < SMALL_FILE_BYTES);
        let size = Size { files: 1, small_files, groups: description.groups, rows, bytes };
        found.partitions.entry(files.folder_of(path).to_string_lossy().into()).or_default().add(size);
        files.add_keys(path, &mut found.partition_keys);
        // Hive leaves files of no bytes, which have no format and no columns.
        if bytes == 0 {
            return;
        }
        found.formats.insert(description.format);
        found.codecs.extend(description.codecs);
        match found.schemas.iter_mut().rfind(|schema| schema.columns == columns) {
            Some(schema) => schema.files += 1,
            None => found.schemas.push(InspectedSchema {
                files: 1,
                example: path.to_owned(),
                differences: Vec::new(),
                columns: columns.clone(),
            }),
        }
        for (at, (column, described)) in columns.into_iter().zip(description.columns).enumerate() {
            let place = match self.columns.get(at) {
                Some((known, ..)) if *known == column => at,
                _ => *self.places.entry((column.name.clone(), column.ty.to_string())).or_insert(self.columns.len()),
            };
            if place == self.columns.len() {
                self.columns.push((column, 0, ColumnDescription::default()));
            }
            self.columns[place].1 += 1;
            self.columns[place].2.add(described);
        }
    }

    fn finish(self) -> Result<Inspection> {
        let Self { mut found, columns, .. } = self;
        for size in found.partitions.values_mut() {
            size.small_files = if size.small_files > 1 { size.small_files } else { 0 };
            found.size.add(*size);
        }
        found.schemas.sort_by_key(|schema| std::cmp::Reverse(schema.files));
        if let Some((usual, others)) = found.schemas.split_first_mut() {
            others.iter_mut().for_each(|other| other.differences = differences(&usual.columns, &other.columns));
        }
        let total: f64 = columns.iter().map(|(.., described)| described.bytes as f64).sum();
        for (Column { name, ty }, files, ColumnDescription { bytes, encodings, nulls, range }) in columns {
            let (min, max) = match range {
                ValueRange::Between(min, max) => (printed(min, &ty)?, printed(max, &ty)?),
                ValueRange::Empty | ValueRange::Unknown => (None, None),
            };
            let share = bytes as f64 / total.max(1.0);
            found.columns.push(InspectedColumn { name, ty, files, encodings, bytes, share, nulls, min, max });
        }
        Ok(found)
    }
}

fn differences(usual: &[Column], other: &[Column]) -> Vec<String> {
    let types = |columns: &[Column]| -> HashMap<_, _> {
        columns.iter().map(|column| (column.name.to_lowercase(), column.ty.clone())).collect()
    };
    let (usual_types, other_types) = (types(usual), types(other));
    let changed = other.iter().filter_map(|Column { name, ty }| match usual_types.get(&name.to_lowercase()) {
        None => Some(format!("adds `{name}` {ty}")),
        Some(usual) => (usual != ty).then(|| format!("has `{name}` as {ty}, not {usual}")),
    });
    let lacked = usual.iter().filter(|column| !other_types.contains_key(&column.name.to_lowercase()));
    let all: Vec<_> = changed.chain(lacked.map(|column| format!("lacks `{}`", column.name))).collect();
    if all.is_empty() { vec!["has the columns in another order or case".into()] } else { all }
}

/// Binary values, which are rarely text, are not shown.
#[expect(clippy::cast_possible_truncation, reason = "a FLOAT's bounds came from FLOATs")]
fn printed(value: Constant, ty: &HiveType) -> Result<Option<String>> {
    let array: ArrayRef = match (value, ty) {
        (Constant::Bytes(text), _) if ty.is_text() => return Ok(Some(String::from_utf8_lossy(&text).into_owned())),
        (Constant::Integer(number), _) if ty.is_integer() => return Ok(Some(number.to_string())),
        (Constant::Boolean(truth), HiveType::Boolean) => Arc::new(BooleanArray::from(vec![truth])),
        (Constant::Float(number), HiveType::Float) => Arc::new(Float32Array::from(vec![number as f32])),
        (Constant::Float(number), HiveType::Double) => Arc::new(Float64Array::from(vec![number])),
        (Constant::Integer(days), HiveType::Date) => Arc::new(Date32Array::from(vec![i32::try_from(days).ok()])),
        (Constant::Integer(digits), HiveType::Decimal(..) | HiveType::Timestamp) => {
            Arc::new(Decimal128Array::from(vec![digits]).with_data_type(ty.arrow()))
        }
        _ => return Ok(None),
    };
    Ok(Some(Printer::new(&array, ty, Style::Hive)?.text(0)))
}
