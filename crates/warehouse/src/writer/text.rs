//! Text in chunks of whole lines, which are compressed on as many threads as are free.

use skep_text::{Codec, TextEncoder, TextFormat};
use skep_types::{Column, on_threads};

use crate::error::{Error, Result};
use crate::model::Properties;

/// Hadoop's names for the levels of zlib, from 0 up.
const LEVELS: [&str; 10] =
    ["NO_COMPRESSION", "BEST_SPEED", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "BEST_COMPRESSION"];
pub(super) const LEVEL_KEY: &str = "zlib.compress.level";

#[derive(Debug)]
pub(super) struct Text {
    pub format: TextFormat,
    pub columns: Vec<Column>,
    pub packing: Option<Packing>,
    pub verbatim: bool,
}

/// A codec, and its level if one was asked for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Packing(pub Codec, Option<u8>);

impl Packing {
    pub fn of(settings: &Properties) -> Result<Option<Self>> {
        if !settings.get("hive.exec.compress.output").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Ok(None);
        }
        let keys = ["mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec"];
        let named = keys.iter().find_map(|&key| settings.get(key));
        let codec = named.map_or(Ok(Codec::Deflate), |name| Codec::named(name)).map_err(Error::format)?;
        let level = settings.get(LEVEL_KEY).filter(|_| matches!(codec, Codec::Gzip | Codec::Deflate));
        Ok(Some(Self(codec, level.map(|name| level_named(name.trim())).transpose()?)))
    }

    /// The least text that is worth a thread and a stream of its own, and how much makes a full piece.
    fn piece_bytes(packing: Option<Self>) -> (usize, usize) {
        match packing.map(|packing| packing.0) {
            Some(Codec::Gzip | Codec::Deflate | Codec::Bzip2) => (64 << 10, 1 << 20),
            // It finds repeats that lie far apart.
            Some(Codec::Zstd) => (1 << 20, 3 << 20),
            Some(Codec::Snappy | Codec::Lz4) | None => (1 << 20, 1 << 20),
        }
    }
}

fn level_named(name: &str) -> Result<u8> {
    let wanted = if name.eq_ignore_ascii_case("DEFAULT_COMPRESSION") { "SIX" } else { name };
    let mut levels = (0_u8..).zip(LEVELS);
    let found = levels.find(|(level, own)| own.eq_ignore_ascii_case(wanted) || wanted.parse() == Ok(*level));
    found.map(|(level, _)| level).ok_or_else(|| {
        let help = "help: use BEST_SPEED, DEFAULT_COMPRESSION, BEST_COMPRESSION, or a number from 0 to 9";
        Error::Invalid(format!("{LEVEL_KEY} cannot be `{name}`\n{help}"))
    })
}

impl Text {
    pub fn lines(&self) -> Result<Lines> {
        Ok(Lines { encoder: self.encoder(0, 0)?, packing: self.packing })
    }

    /// The bytes of header or footer lines alone.
    pub fn frame(&self, header_lines: u64, footer_lines: u64) -> Result<Vec<u8>> {
        self.encoder(header_lines, footer_lines)?.finish().map_err(Error::format)
    }

    fn encoder(&self, header_lines: u64, footer_lines: u64) -> Result<TextEncoder<Vec<u8>>> {
        let format = TextFormat { header_lines, footer_lines, ..self.format.clone() };
        let codec = self.packing.map(|packing| packing.0);
        let encoder = TextEncoder::new(Vec::new(), &format, &self.columns, codec).map_err(Error::format)?;
        Ok(if self.verbatim { encoder.verbatim() } else { encoder })
    }
}

/// One thread's unfinished chunk.
pub(super) struct Lines {
    pub encoder: TextEncoder<Vec<u8>>,
    packing: Option<Packing>,
}

impl Lines {
    /// Whether there is a piece for each of `threads`, or enough for a file.
    pub fn is_full(&self, file_size: usize, threads: usize) -> bool {
        let pieces = if self.packing.is_some() { threads } else { 1 };
        self.encoder.gathered().len() >= (pieces * Packing::piece_bytes(self.packing).1).min(file_size)
    }

    pub fn finish(mut self, threads: usize) -> Result<Vec<u8>> {
        let text = self.encoder.take().map_err(Error::format)?;
        let Some(Packing(codec, level)) = self.packing else { return Ok(text) };
        let count = (text.len() / Packing::piece_bytes(self.packing).0).clamp(1, threads);
        let pack = |piece: usize| {
            let (range, mut packed) = (text.len() * piece / count..text.len() * (piece + 1) / count, Vec::new());
            codec.compress_at(level, &text[range], &mut packed).map(|()| packed)
        };
        Ok(on_threads(count, count, pack).map_err(Error::format)?.concat())
    }
}
