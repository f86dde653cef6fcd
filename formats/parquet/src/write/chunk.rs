//! Encodes one leaf column of one row group, page by page.
//!
//! A chunk starts with a dictionary and gives it up for good once the values stop repeating. If that shows within the
//! first page, as it mostly does, the file gets no dictionary at all.

use arrow::array::Array;

use super::levels::Levels;
use super::page::{Content, Encoding, Page, Shape};
use super::schema::{Leaf, Storage};
use super::statistics::Range;
use super::values::{self, Dictionary, Values};
use super::{Compression, Options, hybrid};

/// Every reader holds a chunk's whole dictionary in memory.
const LARGEST_DICTIONARY: usize = 16 << 20;

/// A wide table's row groups have few rows, so its large dictionaries of numbers would fill the memory and never pay.
const LEAVES_PER_SHARE: usize = 32;

/// Whatever the options say, a page ends far below the format's limit.
const LARGEST_PAGE: usize = 64 << 20;

#[derive(Debug)]
pub struct DataPage {
    pub page: Page,
    pub rows: usize,
    pub entries: usize,
    pub nulls: usize,
    pub encoding: Encoding,
    pub range: Range,
}

#[derive(Debug, Default)]
pub struct Chunk {
    pub dictionary: Option<Page>,
    pub pages: Vec<DataPage>,
}

impl Chunk {
    /// In the order of the file.
    pub fn all_pages(&self) -> impl Iterator<Item = &Page> {
        self.dictionary.iter().chain(self.pages.iter().map(|data| &data.page))
    }
}

pub struct ChunkEncoder {
    max_definition: u8,
    max_repetition: u8,
    compression: Compression,
    page_bytes: usize,
    page_rows: usize,
    values: Box<dyn Values>,
    is_interning: bool,
    /// How much smaller than usual the dictionary must stay.
    shares: usize,
    /// The current page.
    ids: Vec<u32>,
    levels: Levels,
    rows: usize,
    /// The finished pages, and their size.
    chunk: Chunk,
    chunk_bytes: usize,
    dictionary_bytes: usize,
    dictionary_range: DictionaryRange,
}

impl ChunkEncoder {
    /// For one of so many `leaves`.
    pub fn new(leaf: &Leaf, leaves: usize, options: &Options) -> Self {
        let is_string = matches!(leaf.storage, Storage::Text | Storage::Binary);
        Self {
            max_definition: leaf.place.definition,
            max_repetition: leaf.place.repetition,
            compression: options.compression,
            page_bytes: options.page_bytes.min(LARGEST_PAGE),
            page_rows: options.page_rows,
            values: values::for_storage(leaf.storage),
            is_interning: options.dictionary,
            shares: if is_string { 1 } else { (leaves / LEAVES_PER_SHARE).max(1) },
            ids: Vec::new(),
            levels: Levels::default(),
            rows: 0,
            chunk: Chunk::default(),
            chunk_bytes: 0,
            dictionary_bytes: 0,
            dictionary_range: DictionaryRange::default(),
        }
    }

    /// Takes rows of a column that is not nested.
    pub fn write_flat(&mut self, array: &dyn Array) -> Result<(), String> {
        self.levels.push_flat(array);
        self.write_values(array, array.len())
    }

    /// Takes one leaf of whole `rows`.
    pub fn write_nested(&mut self, levels: &Levels, array: &dyn Array, rows: usize) -> Result<(), String> {
        self.levels.definition.extend_from_slice(&levels.definition);
        self.levels.repetition.extend_from_slice(&levels.repetition);
        self.write_values(array, rows)
    }

    fn write_values(&mut self, array: &dyn Array, rows: usize) -> Result<(), String> {
        self.rows += rows;
        match dictionary(&mut self.values, self.is_interning) {
            None => self.values.push(array)?,
            Some(dictionary) => {
                dictionary.intern(array, &mut self.ids)?;
                let usage = dictionary.usage();
                self.dictionary_bytes = usage.distinct_bytes;
                if !usage.is_promising_with(self.shares) || usage.distinct_bytes > LARGEST_DICTIONARY {
                    self.end_dictionary(false)?;
                }
            }
        }
        let size = self.values.plain_size().max(self.levels.definition.len());
        if self.rows >= self.page_rows || size >= self.page_bytes { self.end_page() } else { Ok(()) }
    }

    /// Writes the dictionary if it `pays` or if a page needs it. The values that follow are plain.
    fn end_dictionary(&mut self, pays: bool) -> Result<(), String> {
        let is_kept = pays || self.chunk.pages.iter().any(|page| page.encoding == Encoding::Dictionary);
        if is_kept {
            self.end_page()?;
        }
        let shape = self.values.shape(0);
        if let Some(dictionary) = dictionary(&mut self.values, self.is_interning) {
            if is_kept {
                let content = Content::Dictionary { values: dictionary.usage().distinct };
                let page = Page::build(content, self.compression, |out| {
                    dictionary.write(out);
                    shape
                });
                let page = self.chunk.dictionary.insert(page.map_err(|error| error.to_string())?);
                self.chunk_bytes += page.bytes.len();
            }
            dictionary.dissolve(&std::mem::take(&mut self.ids));
        }
        (self.is_interning, self.dictionary_bytes) = (false, 0);
        Ok(())
    }

    fn end_page(&mut self) -> Result<(), String> {
        if self.rows == 0 {
            return Ok(());
        }
        let Levels { definition, repetition } = &self.levels;
        let entries = definition.len();
        let nulls = count_below(definition, self.max_definition);
        // Some readers refuse an empty dictionary, so NULLs before the first value go in a plain page.
        let has_ids = dictionary(&mut self.values, self.is_interning).is_some_and(|known| known.usage().distinct > 0);
        let encoding = if has_ids { Encoding::Dictionary } else { Encoding::Plain };
        let mut range = Range::Empty;
        let page = Page::build(Content::Data { entries, encoding }, self.compression, |out| {
            write_levels(repetition, self.max_repetition, out);
            write_levels(definition, self.max_definition, out);
            let shape = if has_ids { Shape::Packed } else { self.values.shape(out.len()) };
            range = match dictionary(&mut self.values, has_ids) {
                Some(dictionary) => {
                    write_ids(dictionary, &self.ids, out);
                    self.dictionary_range.of_page(dictionary, &self.ids)
                }
                None => self.values.take_plain(out),
            };
            shape
        });
        let page = page.map_err(|error| error.to_string())?;
        self.chunk_bytes += page.bytes.len();
        self.chunk.pages.push(DataPage { page, rows: self.rows, entries, nulls, encoding, range });
        self.ids.clear();
        self.levels.definition.clear();
        self.levels.repetition.clear();
        self.rows = 0;
        Ok(())
    }

    /// Roughly the bytes that the chunk would take in the file if it ended now.
    pub fn encoded_size(&self) -> usize {
        self.chunk_bytes + self.dictionary_bytes + self.values.plain_size() + self.ids.len()
    }

    pub fn memory_size(&self) -> usize {
        let levels = self.levels.definition.capacity() + self.levels.repetition.capacity();
        let pages = self.chunk_bytes + self.chunk.pages.capacity() * size_of::<DataPage>();
        size_of::<Self>() + pages + levels + self.ids.capacity() * size_of::<u32>() + self.values.memory_size()
    }

    pub fn finish(mut self) -> Result<Chunk, String> {
        let pays = dictionary(&mut self.values, self.is_interning).is_some_and(|known| known.usage().pays(0));
        self.end_dictionary(pays)?;
        self.end_page()?;
        Ok(self.chunk)
    }
}

fn dictionary(values: &mut Box<dyn Values>, is_in_use: bool) -> Option<&mut dyn Dictionary> {
    if is_in_use { values.dictionary() } else { None }
}

/// Counting in bytes lets a vector hold more counters.
fn count_below(levels: &[u8], limit: u8) -> usize {
    let count = |levels: &[u8]| levels.iter().map(|&level| u8::from(level < limit)).sum::<u8>();
    levels.chunks(128).map(|levels| usize::from(count(levels))).sum()
}

/// Levels follow their size in bytes, and are left out where all must be zero.
fn write_levels(levels: &[u8], max: u8, out: &mut Vec<u8>) {
    if max > 0 {
        let start = out.len() + 4;
        out.resize(start, 0);
        hybrid::encode(levels, max.ilog2() + 1, out);
        let size = out.len() - start;
        out[start - 4..start].copy_from_slice(&size.to_le_bytes()[..4]);
    }
}

/// Ids follow their width in bits.
fn write_ids(dictionary: &dyn Dictionary, ids: &[u32], out: &mut Vec<u8>) {
    let width = dictionary.usage().id_bits().max(1);
    out.push(width.to_le_bytes()[0]);
    hybrid::encode(ids, width, out);
}

/// The range of a dictionary's first values: those of the pages so far.
#[derive(Default)]
struct DictionaryRange {
    values: usize,
    range: Range,
}

impl DictionaryRange {
    /// Bounds a page without looking at each of its values, as the page index allows. The bounds are tight where the
    /// column is sorted, which is where readers gain from them, and the chunk's are exact.
    fn of_page(&mut self, dictionary: &dyn Dictionary, ids: &[u32]) -> Range {
        const LOOK_BACK: usize = 256;
        let Some(first) = ids.iter().copied().min().map(|id| id as usize) else { return Range::Empty };
        let (old, all) = (self.values, dictionary.usage().distinct);
        let new = dictionary.range_of(old..all);
        *self = Self { values: all, range: self.range.clone().union(new.clone()) };
        if first + LOOK_BACK < old { self.range.clone() } else { dictionary.range_of(first..old).union(new) }
    }
}
