//! ORC and Parquet files read as they are, without a table that describes them.

pub(crate) mod columns;
mod inspect;
mod table;

use std::iter::repeat_n;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewArray};
use arrow::datatypes::TimeUnit;
pub use inspect::{InspectedColumn, InspectedSchema, Inspection, SMALL_FILE_BYTES, Size};
use jiff::tz::TimeZone;
use skep_parquet::ParquetFile;
use skep_store::{Entry, OpenFile, Stores};
use skep_types::read::{ColumnarFile, Request};
use skep_types::{Column, HiveType, export};
use skep_warehouse::{Snapshot, Storage, Table, TableName, parse_folder_name};

use crate::paths::checked;
use crate::{Error, Event, Header, Interrupter, Listener, Result, ResultKind, Rows, Session};

/// A file, or all the data files below a folder, as one table.
///
/// Its columns are those of all the files, matched by name, and then a STRING for each key of the `key=value` folders.
/// A commit that ends after it was opened does not change what it reads.
pub struct Files {
    root: PathBuf,
    /// None for a single file.
    snapshot: Option<Snapshot>,
    found: Entry,
    stores: Stores,
    zone: TimeZone,
    interrupter: Interrupter,
    data: Vec<Column>,
    keys: Vec<String>,
}

impl Session {
    /// Lists the files at `path` and reads their footers. Each file's first bytes tell its format.
    pub fn open_files(&self, path: impl AsRef<Path>) -> Result<Files> {
        let mut files = self.list_files(path.as_ref())?;
        files.find_columns()?;
        Ok(files)
    }

    /// The files, without their columns as yet.
    fn list_files(&self, path: &Path) -> Result<Files> {
        let found = self.stores().tree().existing(checked(path)?).map_err(Error::io("read", path))?;
        let mut files = Files {
            root: path.to_owned(),
            snapshot: None,
            found: found.clone(),
            stores: self.stores().clone(),
            zone: self.settings.time_zone(),
            interrupter: self.interrupter.clone(),
            data: Vec::new(),
            keys: Vec::new(),
        };
        if !found.is_dir() && !found.is_file() {
            let cause = "ORC and Parquet are read from their end, so not from a pipe or a device";
            return Err(Error::invalid(format!("{}: {cause}\nhelp: save it as a file first", path.display())));
        }
        if found.is_dir() {
            files.root = Stores::real_path(path).map_err(Error::io("read", path))?;
            // Without partition columns, a table has every file below its folder.
            let table = Table::new(TableName::new("", ""), Vec::new(), Storage::orc(), files.root.clone());
            files.snapshot = Some(self.warehouse.snapshot_folder(&table, |_| Ok::<_, Error>(Vec::new()))?);
        }
        Ok(files)
    }
}

impl Files {
    /// The columns.
    pub fn header(&self) -> Header {
        let keys = self.keys.iter().map(|key| Column::new(key, HiveType::String));
        let columns: Vec<_> = self.data.iter().cloned().chain(keys).collect();
        let labels = columns.iter().map(|column| column.name.clone()).collect();
        Header { columns, labels, kind: ResultKind::Table, wanted: false }
    }

    /// Gives `listener` the header and then every row, in the order of the files' paths.
    pub fn cat(&self, listener: &mut dyn Listener) -> Result<()> {
        let header = self.header();
        let mut tell = |event: Event<'_>| listener.event(event).map_err(Error::output);
        tell(Event::Header(&header))?;
        let read = |give: &mut dyn FnMut(Vec<ArrayRef>) -> Result<()>| {
            self.scan(&Request::all(&self.data), |path, mut arrays, rows| {
                let values = self.partition_values(path);
                for key in &self.keys {
                    let value = values.iter().rfind(|(found, _)| found == key).and_then(|(_, value)| value.as_deref());
                    arrays.push(Arc::new(StringViewArray::from_iter(repeat_n(value, rows))));
                }
                give(arrays)
            })
        };
        crate::threads::read_ahead(read, |arrays| tell(Event::Rows(Rows { header: &header, arrays: &arrays })))?;
        tell(Event::EndOfRows)
    }

    /// Nanoseconds if Arrow's 64 bits reach all the timestamps in that unit, and else microseconds. This reads them.
    pub fn timestamp_unit(&self) -> Result<TimeUnit> {
        let mut request = Request::all(&self.data);
        request.columns.retain(|wanted| wanted.column.ty.parts().contains(&&HiveType::Timestamp));
        let mut unit = TimeUnit::Nanosecond;
        self.scan(&request, |_, arrays, _| {
            let mut exported =
                arrays.iter().zip(&request.columns).map(|(array, wanted)| export(array, &wanted.column.ty, unit));
            if exported.any(|result| result.is_err()) {
                unit = TimeUnit::Microsecond;
            }
            Ok(())
        })?;
        Ok(unit)
    }

    fn find_columns(&mut self) -> Result<()> {
        let (mut data, mut keys) = (Vec::new(), Vec::new());
        self.each_file(|path, _, file| {
            columns::merge(&mut data, file.columns());
            self.add_keys(path, &mut keys);
            Ok(())
        })?;
        // As in Hive, a folder's name overrules a column of its files.
        data.retain(|column| !keys.contains(&column.name.to_lowercase()));
        (self.data, self.keys) = (data, keys);
        Ok(())
    }

    /// The way from the root to a file's folder.
    fn folder_of<'a>(&self, file: &'a Path) -> &'a Path {
        file.parent().and_then(|folder| folder.strip_prefix(&self.root).ok()).unwrap_or(Path::new(""))
    }

    fn add_keys(&self, file: &Path, keys: &mut Vec<String>) {
        for (key, _) in self.partition_values(file) {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
    }

    fn partition_values(&self, file: &Path) -> Vec<(String, Option<String>)> {
        self.folder_of(file).iter().filter_map(|name| parse_folder_name(&name.to_string_lossy())).collect()
    }

    /// Shows `take` each batch: its file, its arrays and the number of its rows.
    fn scan(&self, request: &Request, mut take: impl FnMut(&Path, Vec<ArrayRef>, usize) -> Result<()>) -> Result<()> {
        self.each_file(|path, _, file| {
            for part in file.parts(request) {
                for batch in file.read(part, request)? {
                    self.interrupter.check()?;
                    let (_, arrays, rows) = batch?.into_parts();
                    take(path, arrays, rows)?;
                }
            }
            Ok(())
        })
    }

    /// Opens one file at a time, as a folder may have more than a process may hold open. `visit` also gets its size.
    fn each_file(&self, mut visit: impl FnMut(&Path, u64, &dyn ColumnarFile) -> Result<()>) -> Result<()> {
        let mut open = |path: &Path, file: std::io::Result<OpenFile>| {
            self.interrupter.check()?;
            let file = file.map_err(Error::io("read", path))?;
            let bytes = file.size().map_err(Error::io("read", path))?;
            visit(path, bytes, &*open_columnar(file, path, &self.zone)?)
        };
        match &self.snapshot {
            None => open(&self.root, self.stores.reopen(&self.root, &self.found.identity())),
            Some(snapshot) => snapshot.files().iter().try_for_each(|file| open(&file.path, snapshot.open(file))),
        }
    }
}

/// Opens a file as what its first bytes say. One that is neither ORC nor Parquet is [`ErrorKind::Invalid`](crate::ErrorKind).
pub(crate) fn open_columnar(file: OpenFile, path: &Path, zone: &TimeZone) -> Result<Box<dyn ColumnarFile>> {
    let mut magic = [0; 3];
    let length = file.read_at(&mut magic, 0).map_err(Error::io("read", path))?;
    match &magic[..length] {
        b"" | b"ORC" => Ok(Box::new(skep_orc::open(file, path)?)),
        b"PAR" => Ok(Box::new(ParquetFile::from_file(file, path)?.with_time_zone(zone.clone()))),
        _ => Err(Error::invalid(format!(
            "{}: the file is neither ORC nor Parquet\nhelp: read text through a table, or with `skep convert`",
            path.display()
        ))),
    }
}
