//! One face for the three formats' writers. Threads encode rows into chunks, and a file is a sequence of chunks.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use skep_types::Column;

use super::WriteOptions;
use super::sink::Sink;
use super::text::{LEVEL_KEY, Lines, Packing, Text};
use crate::error::{Error, Result};
use crate::format::FileFormat;
use crate::model::{Properties, Table, TableColumn};
use crate::storage::Storage;

/// A format, with its options and columns.
#[derive(Debug)]
pub(super) struct Encoding {
    schema: SchemaRef,
    kind: Kind,
}

#[derive(Debug)]
enum Kind {
    Text(Box<Text>),
    Parquet(skep_parquet::Options),
    Orc(skep_orc::Options),
}

impl Encoding {
    /// `verbatim` writes text as Hive does, even where it would not read back.
    pub fn new(table: &Table, storage: &Storage, options: &WriteOptions, verbatim: bool) -> Result<Self> {
        let columns: Vec<_> = table.columns.iter().map(TableColumn::column).collect();
        let schema = Arc::new(Schema::new(columns.iter().map(Column::annotated_field).collect::<Vec<_>>()));
        let mut properties = options.settings.clone();
        properties.extend(storage.properties(table));
        let kind = match storage.format(table, &options.classes)? {
            FileFormat::Parquet => {
                Kind::Parquet(skep_parquet::Options::from_properties(&properties).map_err(Error::format)?)
            }
            FileFormat::Orc => Kind::Orc(skep_orc::Options::from_properties(&properties).map_err(Error::format)?),
            // Each chunk would start with a byte order mark.
            FileFormat::Text(format) if format.charset.name().starts_with("UTF-16") => {
                let help = "set 'serialization.encoding' to UTF-8".into();
                return Err(Error::Unsupported { what: "writing tables in UTF-16".into(), help });
            }
            FileFormat::Text(format) => {
                Kind::Text(Box::new(Text { format, columns, packing: Packing::of(&properties)?, verbatim }))
            }
        };
        let encoding = Self { schema, kind };
        // A type that the format cannot store is refused before the query runs.
        encoding.encoder().map(|_| encoding)
    }

    pub fn extension(&self) -> &'static str {
        match &self.kind {
            Kind::Text(text) => text.packing.map_or("", |packing| packing.0.extension()),
            Kind::Parquet(_) => ".parquet",
            Kind::Orc(_) => ".orc",
        }
    }

    pub fn encoder(&self) -> Result<Encoder> {
        let schema = self.schema.clone();
        Ok(match &self.kind {
            Kind::Text(text) => Encoder::Text(text.lines()?),
            Kind::Parquet(options) => {
                Encoder::Parquet(skep_parquet::RowGroupEncoder::new(schema, options).map_err(Error::format)?)
            }
            Kind::Orc(options) => Encoder::Orc(
                skep_orc::StripeEncoder::new(schema, options).map_err(Error::format)?,
                options.stripe_bytes,
            ),
        })
    }

    pub fn start_file(&self, sink: Sink) -> Result<FileWriter> {
        let schema = self.schema.clone();
        Ok(match &self.kind {
            Kind::Text(text) => {
                if text.format.header_lines > 0 {
                    sink.append(&text.frame(text.format.header_lines, 0)?)?;
                }
                let footer = (text.format.footer_lines > 0).then(|| text.frame(0, text.format.footer_lines));
                FileWriter::Text { sink, footer: footer.transpose()?.unwrap_or_default() }
            }
            Kind::Parquet(options) => {
                FileWriter::Parquet(skep_parquet::FileWriter::new(sink, schema, options).map_err(Error::format)?)
            }
            Kind::Orc(options) => {
                FileWriter::Orc(skep_orc::FileWriter::new(sink, schema, options).map_err(Error::format)?)
            }
        })
    }
}

impl WriteOptions {
    /// Those of the settings that bear on how files are written. The others may be anything, passwords too.
    pub fn encoding_settings(&self) -> Properties {
        const FAMILIES: [&str; 8] = [
            LEVEL_KEY,
            "orc.",
            "parquet.",
            "hive.parquet.",
            "hive.exec.orc.",
            "hive.exec.compress.",
            "mapred.output.",
            "mapreduce.output.",
        ];
        let mut settings = self.settings.clone();
        settings.retain(|key, _| FAMILIES.iter().any(|family| key.starts_with(family)));
        settings
    }
}

/// One thread's unfinished chunk.
pub(super) enum Encoder {
    Text(Lines),
    Parquet(skep_parquet::RowGroupEncoder),
    /// With the size at which a stripe is full.
    Orc(skep_orc::StripeEncoder, usize),
}

/// A row group, a stripe, or whole lines.
pub(super) enum Chunk {
    Text(Vec<u8>),
    Parquet(skep_parquet::EncodedRowGroup),
    Orc(skep_orc::EncodedStripe),
}

impl Chunk {
    pub fn size(&self) -> u64 {
        match self {
            Self::Text(lines) => lines.len() as u64,
            Self::Parquet(group) => group.size() as u64,
            Self::Orc(stripe) => stripe.size(),
        }
    }
}

impl Encoder {
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        match self {
            Self::Text(lines) => lines.encoder.gather(batch).map_err(Error::format),
            Self::Parquet(encoder) => encoder.write(batch).map_err(Error::format),
            Self::Orc(encoder, _) => encoder.write(batch).map_err(Error::format),
        }
    }

    pub fn memory_size(&self) -> usize {
        match self {
            Self::Text(lines) => lines.encoder.gathered().capacity(),
            Self::Parquet(encoder) => encoder.memory_size(),
            Self::Orc(encoder, _) => encoder.memory_size(),
        }
    }

    /// Whether the chunk is as large as its format, or a file of `file_size`, wants it.
    pub fn is_full(&self, file_size: usize, threads: usize) -> bool {
        match self {
            Self::Text(lines) => lines.is_full(file_size, threads),
            Self::Parquet(encoder) => encoder.is_full() || encoder.encoded_size() >= file_size,
            Self::Orc(encoder, stripe_bytes) => encoder.memory_size() >= file_size.min(*stripe_bytes),
        }
    }

    /// It may use so many `threads`.
    pub fn finish(self, threads: usize) -> Result<Chunk> {
        match self {
            Self::Text(lines) => lines.finish(threads).map(Chunk::Text),
            Self::Parquet(encoder) => encoder.finish().map(Chunk::Parquet).map_err(Error::format),
            Self::Orc(encoder, _) => encoder.finish().map(Chunk::Orc).map_err(Error::format),
        }
    }
}

pub(super) enum FileWriter {
    Text { sink: Sink, footer: Vec<u8> },
    Parquet(skep_parquet::FileWriter<Sink>),
    Orc(skep_orc::FileWriter<Sink>),
}

impl FileWriter {
    pub fn append(&mut self, chunk: Chunk) -> Result<()> {
        match (self, chunk) {
            (Self::Text { sink, .. }, Chunk::Text(lines)) => sink.append(&lines),
            (Self::Parquet(file), Chunk::Parquet(group)) => file.append(group).map_err(Error::format),
            (Self::Orc(file), Chunk::Orc(stripe)) => file.append(stripe).map_err(Error::format),
            _ => unreachable!("a file and its chunks come from one encoding"),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Text { sink, footer } => sink.append(&footer),
            Self::Parquet(file) => file.finish().map(drop).map_err(Error::format),
            Self::Orc(file) => file.finish().map(drop).map_err(Error::format),
        }
    }
}
