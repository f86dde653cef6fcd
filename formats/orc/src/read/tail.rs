//! The end of a file, which says what is in it. All that it says is checked here, once.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use orc_rust::proto::{self, CalendarKind, CompressionKind};
use prost::Message;
use skep_types::file::OpenFile;
use skep_types::read::Cause;
use skep_types::{Column, HiveType};

use super::stream::{InStream, Source};
use crate::{MAGIC, schema};

/// The block size of a file that names none.
const DEFAULT_BLOCK_BYTES: u64 = 256 << 10;
const MAX_BLOCK_BYTES: u64 = 256 << 20;

/// The part of [`proto::Footer`] that reading needs. The rest has statistics that may not be UTF-8, and so not parse.
#[derive(Message)]
pub struct Footer {
    #[prost(message, repeated, tag = "3")]
    pub stripes: Vec<proto::StripeInformation>,
    #[prost(message, repeated, tag = "4")]
    pub types: Vec<proto::Type>,
    #[prost(uint64, tag = "6")]
    pub rows: u64,
    #[prost(uint32, tag = "8")]
    pub row_index_stride: u32,
    #[prost(uint32, tag = "9")]
    pub writer: u32,
    #[prost(message, optional, tag = "10")]
    pub encryption: Option<proto::Encryption>,
    #[prost(enumeration = "CalendarKind", tag = "11")]
    pub calendar: i32,
}

pub struct Tail {
    pub source: Arc<Source>,
    pub footer: Footer,
    pub writer_version: u32,
    pub columns: Vec<Column>,
    /// The id of each of `columns`.
    pub ids: Vec<u32>,
    metadata_range: Range<u64>,
    metadata: OnceLock<proto::Metadata>,
}

impl Tail {
    pub fn read(file: OpenFile) -> Result<Self, Cause> {
        let length = file.size()?;
        // Hive leaves files of no bytes for empty buckets.
        let (postscript, footer_end) = if length == 0 { Default::default() } else { read_postscript(&file, length)? };
        let source = Arc::new(source(file, &postscript)?);
        let outside = || Cause::damaged("its footer lies outside it");
        let footer_start = footer_end.checked_sub(postscript.footer_length()).ok_or_else(outside)?;
        let metadata_start = footer_start.checked_sub(postscript.metadata_length()).ok_or_else(outside)?;
        let footer: Footer = read_message(&source, footer_start..footer_end)?;
        check_footer(&footer, metadata_start)?;
        let (columns, ids) = match (length > 0).then(|| schema::parse(&footer.types)).transpose()? {
            None => Default::default(),
            Some(HiveType::Struct(columns)) => (columns, footer.types[0].subtypes.clone()),
            Some(only) => (vec![Column::new("_col0", only)], vec![0]),
        };
        let (metadata_range, metadata) = (metadata_start..footer_start, OnceLock::new());
        Ok(Self { source, footer, writer_version: postscript.writer_version(), columns, ids, metadata_range, metadata })
    }

    /// Whether Apache ORC's Java library wrote the file, as it does for Hive and Spark.
    pub fn is_java(&self) -> bool {
        self.footer.writer == 0
    }

    /// Whether days before October 1582 are Julian, as they are from Java unless it says otherwise.
    pub fn is_hybrid(&self) -> bool {
        match self.footer.calendar() {
            CalendarKind::UnknownCalendar => self.is_java(),
            calendar => calendar == CalendarKind::JulianGregorian,
        }
    }

    /// Statistics only save work, so those that cannot be read count as absent.
    pub fn stripe_statistics(&self, stripe: usize, id: u32) -> Option<&proto::ColumnStatistics> {
        let read = || read_message(&self.source, self.metadata_range.clone()).unwrap_or_default();
        let stripes = &self.metadata.get_or_init(read).stripe_stats;
        stripes.get(stripe).filter(|_| stripes.len() == self.footer.stripes.len())?.col_stats.get(id as usize)
    }
}

pub fn read_message<M: Message + Default>(source: &Arc<Source>, range: Range<u64>) -> Result<M, Cause> {
    M::decode(InStream::new(source, range).read_message()?.as_slice()).map_err(Cause::damaged)
}

/// The postscript and its offset.
fn read_postscript(file: &OpenFile, length: u64) -> Result<(proto::PostScript, u64), Cause> {
    let mut magic = [0; MAGIC.len()];
    if length >= MAGIC.len() as u64 {
        file.read_exact_at(&mut magic, 0)?;
    }
    if magic != MAGIC.as_bytes() {
        return Err(Cause::OtherFormat("ORC"));
    }
    let missing = || Cause::damaged("it does not end as an ORC file does");
    let mut size = [0];
    file.read_exact_at(&mut size, length - 1)?;
    let start = (length - 1).checked_sub(size[0].into()).ok_or_else(missing)?;
    let mut bytes = vec![0; size[0].into()];
    file.read_exact_at(&mut bytes, start)?;
    let postscript = proto::PostScript::decode(bytes.as_slice()).map_err(|_| missing())?;
    // Hive 0.11 did not yet repeat the magic here.
    if postscript.footer_length() == 0 || postscript.magic.as_ref().is_some_and(|magic| magic != MAGIC) {
        return Err(missing());
    }
    Ok((postscript, start))
}

fn source(file: OpenFile, postscript: &proto::PostScript) -> Result<Source, Cause> {
    if let [major @ (1..), minor, ..] = postscript.version[..] {
        return Err(Cause::Unsupported(format!("version {major}.{minor} of ORC")));
    }
    let code = postscript.compression.unwrap_or_default();
    let compression =
        CompressionKind::try_from(code).map_err(|_| Cause::Unsupported(format!("ORC codec number {code}")))?;
    let block_bytes = postscript.compression_block_size.unwrap_or(DEFAULT_BLOCK_BYTES).min(MAX_BLOCK_BYTES);
    Ok(Source {
        file,
        compression,
        block_bytes: block_bytes.try_into().map_err(Cause::damaged)?,
        shared: Default::default(),
    })
}

/// The stripes must follow each other, end by `content_end`, and add up to the file's rows.
fn check_footer(footer: &Footer, content_end: u64) -> Result<(), Cause> {
    if footer.encryption.as_ref().is_some_and(|encryption| !encryption.variants.is_empty()) {
        return Err(Cause::Unsupported("column encryption".into()));
    }
    let sums = footer.stripes.iter().try_fold((0, 0u64), |(end, rows), stripe| {
        let lengths = [stripe.index_length(), stripe.data_length(), stripe.footer_length()];
        let next_end = lengths.into_iter().try_fold(stripe.offset(), u64::checked_add)?;
        (stripe.offset() >= end).then_some((next_end, rows.checked_add(stripe.number_of_rows())?))
    });
    match sums {
        Some((end, rows)) if end <= content_end && rows == footer.rows => Ok(()),
        _ => Err(Cause::damaged("its stripes do not add up to it")),
    }
}
