//! An open file: its footer, its parts, and what to read of each.

use std::collections::HashSet;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use jiff::tz::TimeZone;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};
use skep_types::Column;
use skep_types::file::OpenFile;
use skep_types::read::{Batches, Cause, ColumnarFile, Description, Projection, ReadError, Request, Sought, Statistics};

use super::clock::Clock;
use super::description::describe;
use super::general::Chunks;
use super::lists::{Maps, Shapes};
use super::pages::Pages;
use super::part::{BatchRows, ColumnReader, PartReader};
use super::schema::{FileColumn, Node, field_names, file_columns};
use super::source::Source;
use super::statistics::statistics;
use super::stored::Stored;
use super::{Decoder, Result, flat, from_parquet, guarded};
use crate::MAGIC;

/// A file of fewer row groups than this has its large ones cut into parts, to keep several cores busy. Each part reads
/// the dictionaries again, so parts are not small.
const ENOUGH_GROUPS: usize = 4;
const PART_ROWS: usize = 500_000;
const MOST_PARTS_PER_GROUP: usize = 64;

/// A batch has fewer rows than were asked for if a column of it would be larger than this on average.
const BATCH_COLUMN_BYTES: usize = 1 << 20;

/// A Parquet file whose footer has been read. See [`ColumnarFile`] for its rows.
pub struct ParquetFile {
    name: PathBuf,
    source: Source,
    columns: Vec<Column>,
    /// `None` for a file of no bytes.
    footer: Option<Footer>,
}

struct Footer {
    metadata: ParquetMetaData,
    columns: Vec<FileColumn>,
    parts: Vec<Part>,
    clock: Clock,
}

struct Part {
    group: usize,
    group_rows: usize,
    rows: Range<usize>,
}

impl ParquetFile {
    /// Opens a file and reads its footer. A file of no bytes has no rows.
    pub fn open(path: impl AsRef<Path>) -> std::result::Result<Self, ReadError> {
        let path = path.as_ref();
        let source = File::open(path).and_then(Source::file).map_err(|error| Cause::from(error).in_file(path))?;
        Self::new(path, source)
    }

    /// Reads the footer of a file that is open already. Errors call it `name`.
    pub fn from_file(file: impl Into<OpenFile>, name: &Path) -> std::result::Result<Self, ReadError> {
        Self::new(name, Source::file(file).map_err(|error| Cause::from(error).in_file(name))?)
    }

    /// Reads a file that is in memory. Errors call it `name`.
    pub fn from_bytes(name: impl AsRef<Path>, bytes: impl Into<Bytes>) -> std::result::Result<Self, ReadError> {
        Self::new(name.as_ref(), Source::Memory(bytes.into()))
    }

    fn new(name: &Path, source: Source) -> std::result::Result<Self, ReadError> {
        let footer = (source.len() > 0).then(|| guarded(|| Footer::read(&source)));
        let footer = footer.transpose().map_err(|cause| cause.in_file(name))?;
        let columns = footer.iter().flat_map(|footer| &footer.columns);
        let columns = columns.map(|column| Column::new(&column.name, column.node.ty())).collect();
        Ok(Self { name: name.to_owned(), source, columns, footer })
    }

    /// Sets the zone in which timestamps that were stored as instants are read, unless the file names its writer's.
    /// The default is the machine's.
    pub fn with_time_zone(mut self, zone: TimeZone) -> Self {
        if let Some(footer) = &mut self.footer {
            footer.clock.reader_zone = zone;
        }
        self
    }

    fn start(&self, part: usize, request: &Request) -> Result<PartReader> {
        let part = self.footer.as_ref().and_then(|footer| Some((footer, footer.parts.get(part)?)));
        let (footer, part) = part.ok_or_else(|| std::io::Error::other("the file has no such part"))?;

        let mut names = HashSet::new();
        request.columns.iter().for_each(|wanted| field_names(&wanted.column.ty, &mut names));
        let nodes: Vec<_> = footer.columns.iter().map(|column| column.node.pruned(&names)).collect();
        let pruned = footer.columns.iter().zip(&nodes).map(|(column, node)| Column::new(&column.name, node.ty()));
        let projection = Projection::new(&pruned.collect::<Vec<_>>(), request);

        let (metadata, group) = (&footer.metadata, footer.metadata.row_group(part.group));
        let leaves = projection.needed().iter().flat_map(|&index| nodes[index].leaves());
        let prefetched = self.source.prefetch(leaves.clone().map(|leaf| extent(group.column(leaf))));
        let size = |leaf| u64::try_from(group.column(leaf).uncompressed_size()).unwrap_or(0);
        let row_bytes = usize::try_from(leaves.clone().map(size).max().unwrap_or(0)).unwrap_or(0) / part.group_rows;
        let batch_rows = request.batch_rows.min(BATCH_COLUMN_BYTES / row_bytes.max(1)).max(1);
        let open = |index: usize, as_dictionary| {
            let column = &footer.columns[index];
            let chunks = Chunks { source: &self.source, metadata, group, group_rows: part.group_rows, column };
            let decoder = match own_decoder(&chunks, part, as_dictionary)? {
                Some(decoder) => decoder,
                None => chunks.decoder(&nodes[index].leaves(), part.rows.clone(), batch_rows)?,
            };
            Ok(ColumnReader::new(decoder, nodes[index].clone(), batch_rows))
        };

        let rows = part.rows.len();
        let batch = move |start| start..rows.min(start + batch_rows);
        let mut wanted: BatchRows = Box::new((0..rows).step_by(batch_rows).map(batch));
        let all_bytes = leaves.map(size).fold(0, u64::saturating_add);
        for (index, test) in projection.tests() {
            let Node::Leaf(leaf, _) = nodes[index] else { continue };
            let Some(sought) = Sought::new(&nodes[index].ty(), test, size(leaf), all_bytes) else { continue };
            let mut column = open(index, false)?;
            let kept = Sought::among(&mut wanted, |rows| sought.may_be_in(&column.read(rows, &footer.clock)?))?;
            wanted = Box::new(kept.into_iter().chain(wanted));
        }

        let columns = projection.needed().iter().map(|&index| open(index, projection.as_dictionary(index)));
        Ok(PartReader {
            name: self.name.clone(),
            clock: footer.clock.clone(),
            columns: columns.collect::<Result<_>>()?,
            projection,
            wanted,
            _prefetched: prefetched,
        })
    }
}

/// Where a chunk says that it lies.
fn extent(chunk: &ColumnChunkMetaData) -> Range<u64> {
    let start = chunk.dictionary_page_offset().filter(|&offset| offset > 0).unwrap_or(chunk.data_page_offset());
    let [start, size] = [start, chunk.compressed_size()].map(|number| u64::try_from(number).unwrap_or_default());
    start..start + size
}

/// `None` for a column that is left to the parquet crate.
fn own_decoder(chunks: &Chunks, part: &Part, as_dictionary: bool) -> Result<Option<Box<dyn Decoder>>> {
    match &chunks.column.node {
        Node::List(item) => leaf_decoder(chunks, item, part, false),
        Node::Map(key, value) => {
            let both = leaf_decoder(chunks, key, part, false)?.zip(leaf_decoder(chunks, value, part, false)?);
            Ok(both.map(|both| Box::new(Maps(both.into())) as _))
        }
        node => leaf_decoder(chunks, node, part, as_dictionary),
    }
}

fn leaf_decoder(chunks: &Chunks, node: &Node, part: &Part, as_dictionary: bool) -> Result<Option<Box<dyn Decoder>>> {
    let Node::Leaf(leaf, meaning) = node else { return Ok(None) };
    let chunk = chunks.group.column(*leaf);
    let Some(start) = flat::decoder_for(chunk, meaning) else { return Ok(None) };
    let pages = Pages::new(chunks.source, chunk, part.group_rows).map_err(from_parquet)?;
    let is_optional = chunk.column_descr().max_def_level() > 0;
    let shapes = (chunk.column_descr().max_rep_level() > 0).then(|| Shapes::new(chunk.column_descr()));
    let sole_page = if shapes.is_some() { None } else { Stored::sole_page(chunks.source, chunk)? };
    let rows = usize::try_from(chunk.num_values()).map_err(Cause::damaged)?;
    start(flat::Start { pages, sole_page, rows, skip: part.rows.start, is_optional, as_dictionary, shapes }).map(Some)
}

impl Footer {
    fn read(source: &Source) -> Result<Self> {
        check_magic(source)?;
        let metadata = ParquetMetaDataReader::new().parse_and_finish(source).map_err(from_parquet)?;
        let columns = file_columns(metadata.file_metadata().schema_descr())?;
        let most_pieces = if metadata.num_row_groups() < ENOUGH_GROUPS { MOST_PARTS_PER_GROUP } else { 1 };
        let mut parts = Vec::new();
        for (index, group) in metadata.row_groups().iter().enumerate() {
            // This catches a damaged count before it is believed.
            let agrees = |chunk: &ColumnChunkMetaData| match chunk.column_descr().max_rep_level() {
                0 => chunk.num_values() == group.num_rows(),
                _ => chunk.num_values() >= group.num_rows(),
            };
            let rows = usize::try_from(group.num_rows()).ok().filter(|_| group.columns().iter().all(agrees));
            let rows = rows.ok_or_else(|| Cause::damaged("a row group and its columns differ in length"))?;
            let step = rows.div_ceil((rows / PART_ROWS).clamp(1, most_pieces)).max(1);
            let part = |start| Part { group: index, group_rows: rows, rows: start..rows.min(start + step) };
            parts.extend((0..rows).step_by(step).map(part));
        }
        Ok(Self { clock: Clock::new(metadata.file_metadata()), metadata, columns, parts })
    }

    fn statistics(&self, part: &Part, column: usize) -> Statistics {
        let Node::Leaf(leaf, meaning) = &self.columns[column].node else { return Statistics::default() };
        statistics(self.metadata.row_group(part.group).column(*leaf), meaning, &self.clock)
    }
}

fn check_magic(source: &Source) -> Result<()> {
    let four_at = |start| source.get_bytes(start, MAGIC.len()).map_err(from_parquet);
    let last = source.len().checked_sub(MAGIC.len() as u64).ok_or(Cause::OtherFormat("Parquet"))?;
    match &four_at(0)?[..] {
        b"PARE" => Err(Cause::Unsupported("encryption".to_owned())),
        first if first != MAGIC => Err(Cause::OtherFormat("Parquet")),
        _ if four_at(last)? != MAGIC[..] => Err(Cause::damaged("its footer is missing")),
        _ => Ok(()),
    }
}

impl ColumnarFile for ParquetFile {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn rows(&self) -> u64 {
        let parts = self.footer.iter().flat_map(|footer| &footer.parts);
        parts.fold(0, |rows, part| rows.saturating_add(part.rows.len() as u64))
    }

    fn describe(&self) -> std::result::Result<Description, ReadError> {
        let Some(Footer { metadata, columns, clock, .. }) = &self.footer else {
            return Ok(Description { format: "parquet", ..Description::default() });
        };
        guarded(|| Ok(describe(metadata, columns, clock))).map_err(|cause| cause.in_file(&self.name))
    }

    fn parts(&self, request: &Request) -> Vec<usize> {
        let Some(footer) = &self.footer else { return Vec::new() };
        let projection = Projection::new(&self.columns, request);
        let may_match = |&part: &usize| projection.may_match(|column| footer.statistics(&footer.parts[part], column));
        (0..footer.parts.len()).filter(may_match).collect()
    }

    fn read(&self, part: usize, request: &Request) -> std::result::Result<Batches, ReadError> {
        Ok(Box::new(guarded(|| self.start(part, request)).map_err(|cause| cause.in_file(&self.name))?))
    }
}
