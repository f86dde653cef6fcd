//! Reads a text in every way that there is, and checks that all ways agree.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use arrow::array::RecordBatch;
use skep_text::{Counts, Decoder, Fault, Input, Policy, ReadOptions, Reject, RejectSink, Report, TextFormat, TextScan};
use skep_types::Column;
use skep_types::print::{Printer, Style};

pub const NAME: &str = "in.txt";

/// All that a read gives.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seen {
    /// The values of each row as JSON, with spaces between.
    pub rows: Vec<String>,
    pub rejects: Vec<Rejected>,
    pub report: Report,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rejected {
    pub line: u64,
    pub fault: Fault,
    pub reason: String,
    pub bytes: Vec<u8>,
}

impl Seen {
    pub fn counts(&self) -> Counts {
        self.report.total()
    }

    /// Each kind of loss, how many there are, and the first line.
    pub fn losses(&self) -> Vec<(Fault, u64, u64)> {
        self.report.losses.iter().map(|loss| (loss.fault, loss.count, loss.line)).collect()
    }

    pub fn rejected(&self) -> Vec<(u64, Fault)> {
        self.rejects.iter().map(|reject| (reject.line, reject.fault)).collect()
    }
}

#[derive(Default)]
struct Collector(Mutex<Vec<Rejected>>);

impl RejectSink for Collector {
    fn reject(&self, &Reject { line, fault, reason, bytes, .. }: &Reject<'_>) -> io::Result<()> {
        self.0.lock().unwrap().push(Rejected { line, fault, reason: reason.into(), bytes: bytes.into() });
        Ok(())
    }
}

#[derive(Clone)]
pub struct Table {
    pub options: ReadOptions,
    pub strict: bool,
}

pub fn table(format: TextFormat, columns: &str) -> Table {
    Table { options: ReadOptions::new(format, skep_types::parse_columns(columns).unwrap()), strict: false }
}

/// The format of a SerDe in `org.apache.hadoop.hive.serde2`.
pub fn serde(class: &str, properties: &[(&str, &str)], columns: &str) -> skep_text::Result<Table> {
    let properties: BTreeMap<_, _> = properties.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    let class = format!("org.apache.hadoop.hive.serde2.{class}");
    Ok(table(TextFormat::from_serde(&class, &properties, &skep_types::parse_columns(columns).unwrap())?, columns))
}

pub fn lazy(properties: &[(&str, &str)], columns: &str) -> Table {
    serde("lazy.LazySimpleSerDe", properties, columns).unwrap()
}

pub fn file_of(bytes: &[u8]) -> Input {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Input::new(NAME, move || Ok(skep_text::Source::File(file.into())))
}

pub fn stream_of(bytes: &[u8]) -> Input {
    Input::stream(NAME, io::Cursor::new(bytes.to_vec()))
}

pub fn rows_of(batch: &RecordBatch, columns: &[Column]) -> Vec<String> {
    batch.columns().iter().for_each(|array| array.to_data().validate_full().unwrap());
    let printers =
        batch.columns().iter().zip(columns).map(|(array, column)| Printer::new(array, &column.ty, Style::Json));
    let printers: Vec<_> = printers.map(Result::unwrap).collect();
    (0..batch.num_rows())
        .map(|row| printers.iter().map(|printer| printer.text(row)).collect::<Vec<_>>().join(" "))
        .collect()
}

impl Table {
    pub fn strict(self) -> Self {
        Self { strict: true, ..self }
    }

    pub fn with(mut self, change: impl FnOnce(&mut TextFormat)) -> Self {
        change(&mut self.options.format);
        self
    }

    pub fn blocks(mut self, block_bytes: usize) -> Self {
        self.options.block_bytes = block_bytes;
        self
    }

    #[track_caller]
    pub fn check(&self, text: impl AsRef<[u8]>, rows: &[&str]) -> Seen {
        let seen = self.read(text).unwrap();
        assert_eq!(seen.rows, rows);
        seen
    }

    /// Reads `text` in one block, and checks that smaller blocks, threads and the decoder give the same.
    #[track_caller]
    pub fn read(&self, text: impl AsRef<[u8]>) -> Result<Seen, String> {
        let text = text.as_ref();
        let whole = self.scan(vec![stream_of(text)], 1);
        for size in [1, 7, 23, 64] {
            self.clone().blocks(size).agrees(text, &whole);
        }
        whole
    }

    #[track_caller]
    pub fn agrees(&self, text: &[u8], whole: &Result<Seen, String>) {
        let size = self.options.block_bytes;
        assert_eq!(&self.scan(vec![stream_of(text)], 1), whole, "a stream in blocks of {size}");
        assert_eq!(&self.scan(vec![file_of(text)], 1), whole, "a file in blocks of {size}");
        assert_eq!(&self.decode(text, 5), whole, "a decoder with blocks of {size}");
        let sorted = |seen: Result<Seen, String>| {
            seen.map(|mut seen| {
                seen.rows.sort();
                seen
            })
        };
        for input in [file_of(text), stream_of(text)] {
            assert_eq!(sorted(self.scan(vec![input], 3)), sorted(whole.clone()), "threads with blocks of {size}");
        }
    }

    pub fn scan(&self, inputs: Vec<Input>, threads: usize) -> Result<Seen, String> {
        self.observe(|options| {
            let scan = TextScan::new(inputs, options)?;
            let work = || scan.worker().map(|batch| Ok(batch?.1)).collect::<skep_text::Result<Vec<_>>>();
            let batches = thread::scope(|scope| {
                let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
                [work()]
                    .into_iter()
                    .chain(others.into_iter().map(|other| other.join().unwrap()))
                    .collect::<Result<Vec<_>, _>>()
            })?;
            Ok((batches.concat(), scan.report()))
        })
    }

    fn decode(&self, text: &[u8], piece: usize) -> Result<Seen, String> {
        self.observe(|options| {
            let (mut decoder, mut batches) = (Decoder::new(NAME, options)?, Vec::new());
            for bytes in text.chunks(piece) {
                batches.extend(decoder.push(bytes)?);
            }
            batches.extend(decoder.finish()?);
            Ok((batches, decoder.report()))
        })
    }

    fn observe(
        &self,
        read: impl FnOnce(ReadOptions) -> skep_text::Result<(Vec<RecordBatch>, Report)>,
    ) -> Result<Seen, String> {
        let (sink, mut options) = (Arc::new(Collector::default()), self.options.clone());
        if self.strict {
            options.policy = Policy::Strict(sink.clone());
        }
        let columns = match &options.projection {
            Some(indexes) => indexes.iter().map(|&index| options.columns[index].clone()).collect(),
            None => options.columns.clone(),
        };
        let (batches, report) = read(options).map_err(|error| error.to_string())?;
        let rows: Vec<_> = batches.iter().flat_map(|batch| rows_of(batch, &columns)).collect();
        let (rejects, total) = (sink.0.lock().unwrap().clone(), report.total());
        assert_eq!((total.rows, total.rejects), (rows.len() as u64, rejects.len() as u64));
        assert_eq!(
            total.lines,
            total.rows + total.rejects + total.blanks + total.headers + total.continued + total.dropped
        );
        Ok(Seen { rows, rejects, report })
    }
}
