//! Turns a listed scan into batches: each run of files is read in its own format, and the columns that come from a
//! file's path are added.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::{ArrayRef, DictionaryArray, RecordBatch, StringViewArray, UInt32Array};
use arrow::datatypes::SchemaRef;
use skep_store::{OpenFile, url_of};
use skep_text::{Counts, ReadOptions, Report, TextScan};
use skep_types::Column;
use skep_types::read::{Filter, Request, Statistics, Test, Wanted};
use skep_warehouse::{DataFile, FileFormat, Snapshot, Table};

use super::columnar::{Entry, Queue, opener};
use super::listing::partition_values;
use super::node::Listed;
use super::share::part_name;
use super::{Scan, Source, constant_at};
use crate::batches::batch_like;
use crate::cluster::Inbox;
use crate::{Environment, Monitor, Result};

const BATCH_ROWS: usize = 8192;

type Batches = Box<dyn Iterator<Item = Result<(usize, RecordBatch)>> + Send>;

/// Neighbouring files of one format.
enum Run {
    Rows(RecordBatch),
    Received(Arc<Inbox>),
    Text { scan: TextScan, bytes_counted: Arc<AtomicU64> },
    Columnar(Arc<Queue>),
}

/// Where a column of the result comes from.
enum Origin {
    /// This column of the file's batch.
    File(usize),
    /// The row of the file's partition in this array.
    Partition(ArrayRef),
    FileName,
}

/// One pass over a scan, shared by its threads.
pub(crate) struct Reader {
    pub(super) listed: Arc<Listed>,
    pub(super) schema: SchemaRef,
    /// Each with the index of its first file.
    runs: Vec<(usize, Run)>,
    origins: Vec<Origin>,
    /// As in [`Scan`].
    dictionaries: Vec<bool>,
    monitor: Arc<Monitor>,
}

impl Reader {
    pub fn new(scan: &Scan, environment: &Environment) -> Result<Self> {
        let listed = Arc::clone(&scan.listed.0);
        let monitor = Arc::clone(&environment.monitor);
        let as_in_source = || listed.projection.iter().map(|&column| Origin::File(column)).collect();
        let (runs, origins) = match (listed.source.as_ref(), &listed.snapshot) {
            (Source::Table { table, data, .. }, Some(snapshot)) => {
                (table_runs(scan, table, data, snapshot, environment)?, table_origins(&listed, table, data, snapshot)?)
            }
            (Source::Table { .. }, None) => (Vec::new(), Vec::new()),
            (Source::Rows(columns), _) => {
                let named = columns.iter().map(|column| ("", Arc::clone(column)));
                (vec![(0, Run::Rows(RecordBatch::try_from_iter(named)?))], as_in_source())
            }
            (Source::Received { inbox, .. }, _) => (vec![(0, Run::Received(Arc::clone(inbox)))], as_in_source()),
            (Source::Text(pass), _) => (vec![(0, text_run(pass.scan.clone()))], as_in_source()),
            (Source::Columnar { files, columns }, _) => {
                let files = files.iter().cloned().enumerate().map(|(index, file)| {
                    let (size, zone) = (file.size, &environment.context.time_zone);
                    let stores = environment.warehouse.stores().clone();
                    let open = opener(file.path.clone(), None, zone.clone(), move || file.open(&stores));
                    Entry { size, part: listed.dealt.part(index), open }
                });
                let queue = Queue::new(files.collect(), request(scan, columns, None), Arc::clone(&monitor));
                (vec![(0, Run::Columnar(Arc::new(queue)))], (0..listed.projection.len()).map(Origin::File).collect())
            }
        };
        monitor.will_read(listed.bytes);
        Ok(Self {
            schema: Arc::clone(scan.schema.0.inner()),
            listed,
            runs,
            origins,
            dictionaries: scan.dictionaries.clone(),
            monitor,
        })
    }

    pub fn reads(&self, listed: &Arc<Listed>) -> bool {
        Arc::ptr_eq(&self.listed, listed)
    }

    /// What has become of the lines of text so far, by file.
    pub fn report(&self) -> Report {
        let mut all = Report::default();
        for (first_file, run) in &self.runs {
            if let Run::Text { scan, .. } = run {
                let Report { inputs, losses } = scan.report();
                all.inputs.resize(*first_file, Counts::default());
                all.inputs.extend(inputs);
                all.losses.extend(losses);
            }
        }
        all
    }

    /// Lets ORC and Parquet files that are yet to be opened skip rows whose `column` fails any of `tests`.
    pub fn narrow(&self, column: usize, tests: &[Test]) {
        let queues = self.runs.iter().filter_map(|(first_file, run)| match run {
            Run::Columnar(queue) => Some((first_file, queue)),
            _ => None,
        });
        match (self.origins.get(column), &self.listed.snapshot) {
            (Some(&Origin::File(column)), _) => {
                queues.for_each(|(_, queue)| {
                    queue.add_filters(tests.iter().map(|test| Filter { column, test: test.clone() }))
                });
            }
            (Some(Origin::Partition(values)), Some(snapshot)) => {
                let may_match = |partition| {
                    let (value, only_nulls) = (constant_at(values, partition), values.is_null(partition));
                    let statistics = Statistics { min: value.clone(), max: value, no_nulls: !only_nulls, only_nulls };
                    tests.iter().all(|test| test.may_match(&statistics))
                };
                let wanted: Vec<_> = (0..values.len()).map(may_match).collect();
                queues.for_each(|(first, queue)| {
                    queue.keep_files(|file| wanted[snapshot.files()[first + file].partition])
                });
            }
            _ => {}
        }
    }

    /// One thread's share of the rows.
    pub fn worker(self: Arc<Self>) -> impl Iterator<Item = Result<RecordBatch>> + Send {
        (0..self.runs.len()).flat_map(move |run| {
            let reader = Arc::clone(&self);
            let (first_file, run) = &self.runs[run];
            let first_file = *first_file;
            self.batches(run).map(move |batch| {
                reader.monitor.check()?;
                let (file, batch) = batch?;
                reader.complete(first_file + file, &batch)
            })
        })
    }

    fn batches(&self, run: &Run) -> Batches {
        match run {
            Run::Rows(batch) => Box::new(std::iter::once(Ok((0, batch.clone())))),
            Run::Received(inbox) => {
                let inbox = Arc::clone(inbox);
                Box::new(std::iter::from_fn(move || inbox.next().transpose()).map(|batch| Ok((0, batch?))))
            }
            Run::Columnar(queue) => Box::new(Arc::clone(queue).worker()),
            Run::Text { scan, bytes_counted } => {
                let (scan, counted, monitor) = (scan.clone(), Arc::clone(bytes_counted), Arc::clone(&self.monitor));
                Box::new(scan.worker().map(move |batch| {
                    let read = scan.progress();
                    monitor.has_read(read.saturating_sub(counted.fetch_max(read, Relaxed)));
                    Ok(batch?)
                }))
            }
        }
    }

    fn complete(&self, file: usize, batch: &RecordBatch) -> Result<RecordBatch> {
        let rows = batch.num_rows();
        let file = self.listed.snapshot.as_ref().map(|snapshot| &snapshot.files()[file]);
        let repeated = |value: ArrayRef| arrow::compute::take(&value, &UInt32Array::from(vec![0; rows]), None);
        let columns = self.origins.iter().zip(&self.dictionaries).map(|(origin, &as_dictionary)| match origin {
            Origin::File(column) => Ok(Arc::clone(batch.column(*column))),
            Origin::Partition(values) if as_dictionary => {
                let partition = u32::try_from(file.map_or(0, |file| file.partition))
                    .ok()
                    .filter(|&row| values.is_valid(row as usize));
                let keys =
                    partition.map_or_else(|| UInt32Array::new_null(rows), |row| UInt32Array::from_value(row, rows));
                Ok(Arc::new(DictionaryArray::try_new(keys, Arc::clone(values))?) as ArrayRef)
            }
            Origin::Partition(values) => repeated(values.slice(file.map_or(0, |file| file.partition), 1)),
            Origin::FileName => {
                let name = file.map(|file| url_of(&file.path));
                repeated(Arc::new(StringViewArray::from(vec![name])))
            }
        });
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        Ok(batch_like(&self.schema, columns, rows)?)
    }
}

fn text_run(scan: TextScan) -> Run {
    Run::Text { scan, bytes_counted: Arc::default() }
}

fn table_origins(listed: &Listed, table: &Table, data: &[Column], snapshot: &Snapshot) -> Result<Vec<Origin>> {
    let partition_values = partition_values(table, snapshot.partitions())?;
    let mut read = 0;
    let origins = listed.projection.iter().map(|&column| match column.checked_sub(data.len()) {
        None => {
            read += 1;
            Origin::File(read - 1)
        }
        Some(index) => {
            partition_values.get(index).map_or(Origin::FileName, |values| Origin::Partition(Arc::clone(values)))
        }
    });
    Ok(origins.collect())
}

fn table_runs(
    scan: &Scan,
    table: &Table,
    data: &[Column],
    snapshot: &Arc<Snapshot>,
    environment: &Environment,
) -> Result<Vec<(usize, Run)>> {
    let storage = |file: &DataFile| &snapshot.partitions()[file.partition].storage;
    let mut runs = Vec::new();
    let mut first = 0;
    for files in snapshot.files().chunk_by(|a, b| a.partition == b.partition || storage(a) == storage(b)) {
        let indexes = first..first + files.len();
        let run = match storage(&files[0]).format(table, &environment.classes)? {
            FileFormat::Text(format) => {
                let inputs = indexes.map(|index| text_input(snapshot, index, scan.listed.0.dealt.part(index)));
                let projection = scan.listed.0.projection.iter().copied().filter(|&column| column < data.len());
                let options =
                    ReadOptions { projection: Some(projection.collect()), ..ReadOptions::new(format, data.to_vec()) };
                text_run(TextScan::new(inputs.collect(), options)?)
            }
            format => {
                let is_orc = Some(matches!(format, FileFormat::Orc));
                let files = files.iter().zip(indexes).map(|(file, index)| {
                    let zone = environment.context.time_zone.clone();
                    let open = opener(file.path.clone(), is_orc, zone, file_of(snapshot, index));
                    Entry { size: file.size, part: scan.listed.0.dealt.part(index), open }
                });
                let request = request(scan, data, Some(table));
                Run::Columnar(Arc::new(Queue::new(files.collect(), request, Arc::clone(&environment.monitor))))
            }
        };
        runs.push((first, run));
        first += files.len();
    }
    Ok(runs)
}

fn file_of(snapshot: &Arc<Snapshot>, index: usize) -> impl Fn() -> std::io::Result<OpenFile> + use<> {
    let snapshot = Arc::clone(snapshot);
    move || snapshot.open(&snapshot.files()[index])
}

pub(super) fn text_input(snapshot: &Arc<Snapshot>, index: usize, part: Option<Range<u64>>) -> skep_text::Input {
    let (file, open) = (&snapshot.files()[index], file_of(snapshot, index));
    let name = part_name(&file.path.display().to_string(), part.as_ref(), 0);
    let input = skep_text::Input::new(name, move || open().map(skep_text::Source::File));
    part.into_iter().fold(input, |input, part| input.part(part, file.size))
}

/// What to ask of ORC and Parquet files whose columns are declared as `data`.
fn request(scan: &Scan, data: &[Column], table: Option<&Table>) -> Request {
    let listed = &scan.listed.0;
    let read = listed.projection.iter().zip(&scan.dictionaries).filter(|(position, _)| **position < data.len());
    let columns = read.map(|(&position, &as_dictionary)| {
        let former_names = table.iter().flat_map(|table| table.columns[position].former_names.iter().rev().cloned());
        Wanted { column: data[position].clone(), position, former_names: former_names.collect(), as_dictionary }
    });
    let columns: Vec<_> = columns.collect();
    let filters = listed.tests.iter().filter_map(|(position, test)| {
        Some(Filter { column: columns.iter().position(|wanted| wanted.position == *position)?, test: test.clone() })
    });
    Request { filters: filters.collect(), columns, batch_rows: BATCH_ROWS }
}
