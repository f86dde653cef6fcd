//! The ways in which text files are compressed.

mod bzip2;
mod hadoop;
mod inflate;

use std::io::{self, BufReader, Read, Write};

use crate::{Error, Result};

/// A kind of compression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// `.gz`, with one member or several.
    Gzip,
    /// `.zst`.
    Zstd,
    /// `.bz2`.
    Bzip2,
    /// `.deflate`: zlib streams, from Hadoop's DefaultCodec.
    Deflate,
    /// `.snappy`, in Hadoop's blocks.
    Snappy,
    /// `.lz4`, in Hadoop's blocks.
    Lz4,
}

/// Signatures of files that are not text, and what to do about each.
const NOT_TEXT: [(&[u8], &str); 7] = [
    (b"\xfd7zXZ\0", "it is compressed with xz\nhelp: pipe it in through `xz -dc`"),
    (b"PK\x03\x04", "it is a zip archive or a spreadsheet\nhelp: unpack it, or save it as CSV"),
    (b"\x04\x22\x4d\x18", "it is in the format of the lz4 program, not Hadoop's\nhelp: pipe it in through `lz4 -dc`"),
    (b"\x89LZO\0", "it is compressed with LZO\nhelp: pipe it in through `lzop -dc`"),
    (
        b"PAR1\x15",
        "it is a Parquet file, not text\n\
         help: declare the table STORED AS PARQUET, or give `convert` the file's name and no flags for text",
    ),
    (b"SEQ\x06", "it is a SequenceFile, not text\nhelp: pipe it in through `hadoop fs -text`"),
    (b"Obj\x01\x04\x16avro", "it is an Avro file, not text"),
];

/// On logs this is a quarter faster than the default of 3, and as small.
const ZSTD_LEVEL: i32 = 2;
/// On logs this is two or three times as fast as zlib's default of 6, and up to a quarter larger.
const DEFLATE_LEVEL: u8 = 1;

/// How many bytes of a file [`Codec::detect`] wants.
pub(crate) const HEAD_BYTES: usize = 10;

impl Codec {
    const ALL: [Self; 6] = [Self::Gzip, Self::Zstd, Self::Bzip2, Self::Deflate, Self::Snappy, Self::Lz4];

    /// The codec with this name, such as `gzip`, or this Hadoop class.
    pub fn named(name: &str) -> Result<Self> {
        let last = name.rsplit('.').next().unwrap_or(name).to_ascii_lowercase();
        match last.strip_suffix("codec").unwrap_or(&last) {
            "gzip" | "gz" => Ok(Self::Gzip),
            "zstd" | "zstandard" => Ok(Self::Zstd),
            "bzip2" => Ok(Self::Bzip2),
            "deflate" | "default" | "zlib" => Ok(Self::Deflate),
            "snappy" => Ok(Self::Snappy),
            "lz4" => Ok(Self::Lz4),
            _ => Err(Error::Format(format!(
                "unknown compression `{name}` for text\nhelp: use gzip, zstd, bzip2, deflate, snappy or lz4"
            ))),
        }
    }

    /// The ending of a file's name, with its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
            Self::Bzip2 => ".bz2",
            Self::Deflate => ".deflate",
            Self::Snappy => ".snappy",
            Self::Lz4 => ".lz4",
        }
    }

    /// The codec of a file that starts with `head`: by its signature, or else by its name.
    pub fn detect(name: &str, head: &[u8]) -> io::Result<Option<Self>> {
        if let Some((_, advice)) = NOT_TEXT.iter().find(|(signature, _)| head.starts_with(signature)) {
            return Err(io::Error::new(io::ErrorKind::InvalidData, *advice));
        }
        Ok(match head {
            [] => None,
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Self::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..] if rest.starts_with(b"1AY&SY") => Some(Self::Bzip2),
            _ => Self::ALL.into_iter().find(|codec| name.ends_with(codec.extension())),
        })
    }

    fn reader(self, packed: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
        let buffered = |packed| BufReader::with_capacity(128 << 10, packed);
        Ok(match self {
            Self::Gzip => Box::new(inflate::Reader::new(packed, inflate::Wrapper::Gzip)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(buffered(packed))?),
            Self::Bzip2 => Box::new(bzip2::Reader::new(packed)),
            Self::Deflate => Box::new(inflate::Reader::new(packed, inflate::Wrapper::Zlib)),
            Self::Snappy => Box::new(hadoop::Reader::new(buffered(packed), hadoop::SNAPPY)),
            Self::Lz4 => Box::new(hadoop::Reader::new(buffered(packed), hadoop::LZ4)),
        })
    }

    /// Writes `text` as a complete stream. Streams written one after another read as one.
    pub fn compress(self, text: &[u8], out: &mut dyn Write) -> io::Result<()> {
        self.compress_at(None, text, out)
    }

    /// The same with a level from 0 to 9 for gzip and deflate.
    pub fn compress_at(self, level: Option<u8>, text: &[u8], out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Gzip | Self::Deflate => {
                let level = libdeflater::CompressionLvl::new(level.unwrap_or(DEFLATE_LEVEL).into());
                let mut compressor = libdeflater::Compressor::new(level.unwrap_or_default());
                let mut packed = vec![0; compressor.gzip_compress_bound(text.len())];
                let length = match self {
                    Self::Gzip => compressor.gzip_compress(text, &mut packed),
                    _ => compressor.zlib_compress(text, &mut packed),
                };
                out.write_all(&packed[..length.map_err(io::Error::other)?])
            }
            Self::Bzip2 => {
                // A level beyond the one that holds all the text only takes more memory.
                let level = u32::try_from(text.len() / bzip2::LEVEL_BYTES + 1).map_or(9, |level| level.min(9));
                let mut encoder = ::bzip2::write::BzEncoder::new(out, ::bzip2::Compression::new(level));
                encoder.write_all(text).and_then(|()| encoder.try_finish())
            }
            Self::Zstd => out.write_all(&zstd::bulk::compress(text, ZSTD_LEVEL)?),
            Self::Snappy => hadoop::write(text, hadoop::SNAPPY, out),
            Self::Lz4 => hadoop::write(text, hadoop::LZ4, out),
        }
    }
}

/// The bytes of the file called `name`, decompressed if they are compressed.
pub fn decompress(name: &str, mut file: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
    let head = read_head(&mut file)?;
    let codec = Codec::detect(name, &head)?;
    let whole = io::Cursor::new(head).chain(file);
    Ok(match codec {
        Some(codec) => Box::new(Explained { reader: codec.reader(whole)?, codec }),
        None => Box::new(whole),
    })
}

pub(crate) fn read_head(file: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_BYTES);
    file.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// Puts a decompressor's errors into a user's terms.
struct Explained {
    reader: Box<dyn Read + Send>,
    codec: Codec,
}

impl Read for Explained {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.reader.read(out).map_err(|error| {
            let extension = self.codec.extension();
            let message = match error.kind() {
                _ if error.raw_os_error().is_some() => return error,
                io::ErrorKind::UnexpectedEof => {
                    format!("the {extension} data is cut off\nhelp: wait until the file is complete, or copy it again")
                }
                _ => format!("the data is damaged, or not {extension} data: {error}"),
            };
            io::Error::new(error.kind(), message)
        })
    }
}
