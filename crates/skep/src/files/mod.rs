//! ORC and Parquet files read as they are, without a table that describes them.

pub(crate) mod columns;
mod inspect;
mod table;

use std::io;
use std::iter::repeat_n;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringViewArray};
use arrow::datatypes::TimeUnit;
pub use inspect::{InspectedColumn, InspectedSchema, Inspection, SMALL_FILE_BYTES, Size};
use jiff::tz::TimeZone;
use skep_parquet::ParquetFile;
use skep_store::{Entry, OpenFile, Stores};
use skep_types::read::{ColumnarFile, Request};
use skep_types::{Column, HiveType, export};
use skep_warehouse::{Snapshot, Storage, Table, TableName, parse_folder_name};

use crate::paths::checked;
use crate::{Error, Event, Header, Interrupter, Listener, Result, ResultKind, Rows, Session, threads};

/// The text of so many rows stays in a core's cache until it is written.
const PRINTED_ROWS: usize = 2048;
/// More would only wait for their turn to read or to write.
const PRINTING_THREADS: usize = 4;
const FILES_AT_A_TIME: usize = 32;
/// A Parquet file up to this size is read with one call, and not with two for each page.
const WHOLE_BYTES: u64 = 128 << 10;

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
    threads: usize,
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
            threads: self.settings.threads(),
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
        let request = Request::all(&self.data);
        let read =
            |give: &mut dyn FnMut(_) -> _| self.scan(&request).try_for_each(|batch| give(self.with_keys(batch?)));
        threads::read_ahead(read, |arrays| tell(Event::Rows(Rows { header: &header, arrays: &arrays })))?;
        tell(Event::EndOfRows)
    }

    /// Writes every row to `out`, in the same order, as the text that `print` appends for it on one of several threads.
    pub fn print(
        &self,
        print: impl Fn(&Rows<'_>, &mut Vec<u8>) -> io::Result<()> + Sync,
        mut out: impl io::Write + Send,
    ) -> Result<()> {
        let (header, request) = (self.header(), Request { batch_rows: PRINTED_ROWS, ..Request::all(&self.data) });
        let work = |batch, text: &mut Vec<u8>| {
            text.clear();
            print(&Rows { header: &header, arrays: &self.with_keys(batch) }, text).map_err(Error::output)
        };
        let write = |text: &mut Vec<u8>| out.write_all(text).map_err(Error::output);
        threads::in_order(self.threads.min(PRINTING_THREADS), self.scan(&request), work, write)
    }

    /// The arrays of a file's batch, and those of its folders' keys.
    fn with_keys(&self, (path, batch): (&Path, RecordBatch)) -> Vec<ArrayRef> {
        let ((_, mut arrays, rows), values) = (batch.into_parts(), self.partition_values(path));
        for key in &self.keys {
            let value = values.iter().rfind(|(found, _)| found == key).and_then(|(_, value)| value.as_deref());
            arrays.push(Arc::new(StringViewArray::from_iter(repeat_n(value, rows))));
        }
        arrays
    }

    /// Nanoseconds if Arrow's 64 bits reach all the timestamps in that unit, and else microseconds. This reads them.
    pub fn timestamp_unit(&self) -> Result<TimeUnit> {
        let mut request = Request::all(&self.data);
        request.columns.retain(|wanted| wanted.column.ty.parts().contains(&&HiveType::Timestamp));
        let mut unit = TimeUnit::Nanosecond;
        for batch in self.scan(&request) {
            let (_, batch) = batch?;
            let mut columns = batch.columns().iter().zip(&request.columns);
            if columns.any(|(array, wanted)| export(array, &wanted.column.ty, unit).is_err()) {
                unit = TimeUnit::Microsecond;
            }
        }
        Ok(unit)
    }

    fn find_columns(&mut self) -> Result<()> {
        let (mut data, mut keys) = (Vec::new(), Vec::new());
        self.survey(
            |file| Ok(file.columns().to_vec()),
            |path, _, own| {
                columns::merge(&mut data, &own);
                self.add_keys(path, &mut keys);
            },
        )?;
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

    /// Each batch, with its file.
    fn scan<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = Result<(&'a Path, RecordBatch)>> + Send {
        let of_file = move |index| {
            let (path, _, file) = self.open(index)?;
            let batches = file.parts(request).into_iter().flat_map(move |part| or_failure(file.read(part, request)));
            Ok(batches.map(move |batch| self.interrupter.check().and_then(|()| Ok((path, batch?)))))
        };
        (0..self.count()).flat_map(move |index| or_failure(of_file(index)))
    }

    /// Has several threads `look` at the files, and gives `take` each one's path, its size and what was seen, in order.
    fn survey<T: Send>(
        &self,
        look: impl Fn(&dyn ColumnarFile) -> Result<T> + Sync,
        mut take: impl FnMut(&Path, u64, T) + Send,
    ) -> Result<()> {
        let (count, step) = (self.count(), FILES_AT_A_TIME);
        let work = |first: usize, seen: &mut Vec<_>| {
            (first..count.min(first + step)).try_for_each(|index| {
                let (path, bytes, file) = self.open(index)?;
                look(&*file).map(|found| seen.push((path, bytes, found)))
            })
        };
        threads::in_order(self.threads.min(count.div_ceil(step)), (0..count).step_by(step).map(Ok), work, |seen| {
            seen.drain(..).for_each(|(path, bytes, found)| take(path, bytes, found));
            Ok(())
        })
    }

    fn count(&self) -> usize {
        self.snapshot.as_ref().map_or(1, |snapshot| snapshot.files().len())
    }

    /// A file with its path and size. Few are open at a time, as a folder may have more than a process may hold.
    fn open(&self, index: usize) -> Result<(&Path, u64, Box<dyn ColumnarFile>)> {
        self.interrupter.check()?;
        let (path, file) = match &self.snapshot {
            None => (&self.root, self.stores.reopen(&self.root, &self.found.identity())),
            Some(snapshot) => (&snapshot.files()[index].path, snapshot.open(&snapshot.files()[index])),
        };
        let file = file.map_err(Error::io("read", path))?;
        let bytes = file.size().map_err(Error::io("read", path))?;
        Ok((path, bytes, open_columnar(file, path, &self.zone)?))
    }
}

/// The items, or else the failure to get them as the only one.
fn or_failure<T, E>(items: Result<impl Iterator<Item = Result<T, E>>, E>) -> impl Iterator<Item = Result<T, E>> {
    let (items, failure) = items.map_or_else(|error| (None, Some(Err(error))), |items| (Some(items), None));
    items.into_iter().flatten().chain(failure)
}

/// Opens a file as what its first bytes say. One that is neither ORC nor Parquet is [`ErrorKind::Invalid`](crate::ErrorKind).
pub(crate) fn open_columnar(file: OpenFile, path: &Path, zone: &TimeZone) -> Result<Box<dyn ColumnarFile>> {
    let mut magic = [0; 3];
    let length = file.read_at(&mut magic, 0).map_err(Error::io("read", path))?;
    match &magic[..length] {
        b"PAR" if let Ok(size @ ..=WHOLE_BYTES) = file.size() => {
            let mut bytes = vec![0; usize::try_from(size).unwrap_or_default()];
            file.read_exact_at(&mut bytes, 0).map_err(Error::io("read", path))?;
            Ok(Box::new(ParquetFile::from_bytes(path, bytes)?.with_time_zone(zone.clone())))
        }
        b"" | b"ORC" => Ok(Box::new(skep_orc::open(file, path)?)),
        b"PAR" => Ok(Box::new(ParquetFile::from_file(file, path)?.with_time_zone(zone.clone()))),
        _ => Err(Error::invalid(format!(
            "{}: the file is neither ORC nor Parquet\nhelp: read text through a table, or with `skep convert`",
            path.display()
        ))),
    }
}
