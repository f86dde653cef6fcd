//! Decodes a column that is not nested, from plain and dictionary pages.

use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray, NullBufferBuilder, UInt32Array};
use arrow::buffer::NullBuffer;
use bytes::{Buf, Bytes};
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use skep_dictionary::spread;
use skep_types::HiveType;
use skep_types::read::Cause;

use super::body::Body;
use super::hybrid::{self, Ids};
use super::lists::{Lists, Shapes};
use super::pages::Pages;
use super::plain::{Strings, Values, check_ids, cut_short};
use super::schema::Meaning;
use super::stored::Stored;
use super::{Decoder, Result, from_parquet, pass_over};

/// The rows before a part are passed over so many at a time.
const SKIP_STEP: usize = 8192;

/// What a decoder starts from.
pub struct Start {
    pub pages: Pages,
    /// Stands in for `pages`.
    pub sole_page: Option<Stored>,
    /// The rows of the chunk, and how many of them come before the part.
    pub rows: usize,
    pub skip: usize,
    pub is_optional: bool,
    pub as_dictionary: bool,
    /// For the items of lists. Then `rows` counts the levels, and `skip` the lists.
    pub shapes: Option<Shapes>,
}

type Starter = fn(Start) -> Result<Box<dyn Decoder>>;

/// The way to start a decoder for `chunk`, if it is one that this module knows.
pub fn decoder_for(chunk: &ColumnChunkMetaData, meaning: &Meaning) -> Option<Starter> {
    use Encoding::{PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY};
    // parquet-mr names the old encoding of levels for those that a column does not have.
    let has_no_old_levels = chunk.column_descr().max_def_level() == 0 || chunk.encodings().any(|used| used == RLE);
    #[expect(deprecated, reason = "files still name it")]
    let is_known = |used| {
        matches!(used, PLAIN | PLAIN_DICTIONARY | RLE_DICTIONARY | RLE)
            || (used == Encoding::BIT_PACKED && has_no_old_levels)
    };
    if !chunk.encodings().all(is_known) {
        return None;
    }
    Some(match chunk.column_descr().physical_type() {
        Physical::INT32 => Flat::<Vec<i32>>::start,
        Physical::INT64 => Flat::<Vec<i64>>::start,
        Physical::FLOAT => Flat::<Vec<f32>>::start,
        Physical::DOUBLE => Flat::<Vec<f64>>::start,
        Physical::BYTE_ARRAY if *meaning == Meaning::Plain(HiveType::String) => Flat::<Strings<true>>::start,
        Physical::BYTE_ARRAY => Flat::<Strings<false>>::start,
        Physical::BOOLEAN | Physical::INT96 | Physical::FIXED_LEN_BYTE_ARRAY => return None,
    })
}

/// What is left of the current data page.
struct DataPage {
    rows: usize,
    /// Of the whole page.
    nulls: Option<NullBuffer>,
    values: Encoded,
}

enum Encoded {
    Plain(Body),
    Ids(Ids),
}

pub struct Flat<V> {
    pages: Pages,
    sole_page: Option<Stored>,
    is_optional: bool,
    as_dictionary: bool,
    shapes: Option<Shapes>,
    /// The rows of the chunk after the current page.
    later_rows: usize,
    page: DataPage,
    dictionary: V,
    /// The dictionary as the values of every batch, if the caller takes them so.
    shared: Option<ArrayRef>,
}

impl<V: Values> Flat<V> {
    fn start(start: Start) -> Result<Box<dyn Decoder>> {
        let Start { pages, sole_page, rows, skip, is_optional, as_dictionary, shapes } = start;
        let page = DataPage { rows: 0, nulls: None, values: Encoded::Plain(Body::default()) };
        let mut flat = Self {
            pages,
            sole_page,
            is_optional,
            as_dictionary,
            shapes,
            later_rows: rows,
            page,
            dictionary: V::default(),
            shared: None,
        };
        if flat.shapes.is_some() {
            let mut lists = Lists { items: flat, read: 0 };
            return lists.skip(skip, SKIP_STEP).map(|()| Box::new(lists) as _);
        }
        flat.skip(skip, SKIP_STEP)?;
        Ok(Box::new(flat))
    }

    pub fn shapes(&mut self) -> Result<&mut Shapes> {
        self.shapes.as_mut().ok_or_else(|| Cause::damaged("a list's items are not repeated"))
    }

    pub fn has_more_pages(&self) -> bool {
        self.later_rows > 0
    }

    pub fn next_page(&mut self) -> Result<()> {
        if let Some(stored) = self.sole_page.take() {
            let mut body = Body::inflating(stored)?;
            let levels = self.leading_levels(&mut body)?;
            return self.start_page(self.later_rows, Encoding::PLAIN, levels, body);
        }
        let next = self.pages.next_stored().map_err(from_parquet)?;
        let (page, is_snappy) = next.ok_or_else(|| Cause::damaged("a column has fewer rows than its row group"))?;
        let (rows, encoding, levels, values) = match page {
            Page::DictionaryPage { buf, num_values, .. } => {
                return self.load_dictionary(Body::new(buf, is_snappy)?.into_bytes()?, num_values as usize);
            }
            Page::DataPage { buf, num_values, encoding, .. } => {
                let mut body = Body::new(buf, is_snappy)?;
                (num_values, encoding, self.leading_levels(&mut body)?, body)
            }
            Page::DataPageV2 {
                buf,
                num_values,
                encoding,
                def_levels_byte_len,
                rep_levels_byte_len,
                is_compressed,
                ..
            } => {
                let mut stored = Body::new(buf, false)?;
                let levels = [stored.take(rep_levels_byte_len as usize)?, stored.take(def_levels_byte_len as usize)?];
                (num_values, encoding, levels, Body::new(stored.bytes, is_snappy && is_compressed)?)
            }
        };
        self.start_page(rows as usize, encoding, levels, values)
    }

    /// Takes the repetition and the definition levels from the front of a page of the first version.
    fn leading_levels(&self, body: &mut Body) -> Result<[Bytes; 2]> {
        let mut take = |are_there: bool| {
            let size = if are_there { body.take(4)?.get_u32_le() } else { 0 };
            body.take(size as usize)
        };
        Ok([take(self.shapes.is_some())?, take(self.is_optional)?])
    }

    fn start_page(&mut self, rows: usize, encoding: Encoding, levels: [Bytes; 2], values: Body) -> Result<()> {
        let too_many = || Cause::damaged("a column has more rows than its row group");
        self.later_rows = self.later_rows.checked_sub(rows).ok_or_else(too_many)?;
        let values = match encoding {
            Encoding::PLAIN => Encoded::Plain(values),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => Encoded::Ids(Ids::new(values.into_bytes()?)?),
            _ => return Err(Cause::damaged("a page has an encoding that its column does not list")),
        };
        let (rows, nulls) = match &mut self.shapes {
            Some(shapes) => shapes.add_page(levels, rows)?,
            None => (rows, if self.is_optional { hybrid::nulls(&levels[1], rows)? } else { None }),
        };
        self.page = DataPage { rows, nulls, values };
        Ok(())
    }

    fn load_dictionary(&mut self, mut page: Bytes, count: usize) -> Result<()> {
        if self.dictionary.len() > 0 {
            return Err(Cause::damaged("a column has two dictionaries"));
        }
        if count > 0 {
            if self.dictionary.decode(&mut page, count) < count {
                return Err(cut_short());
            }
            self.shared = self.as_dictionary.then(|| self.dictionary.clone().into_array(None));
        }
        Ok(())
    }

    /// Takes `rows` of the current page, and returns how many of them are not NULL.
    fn take_rows(&mut self, rows: usize, nulls: &mut NullBufferBuilder) -> usize {
        let taken = self.page.nulls.as_ref().map(|all| all.slice(all.len() - self.page.rows, rows));
        self.page.rows -= rows;
        match &taken {
            Some(taken) => nulls.append_buffer(taken),
            None => nulls.append_n_non_nulls(rows),
        }
        rows - taken.map_or(0, |taken| taken.null_count())
    }
}

impl<V: Values> Decoder for Flat<V> {
    fn read(&mut self, rows: usize) -> Result<ArrayRef> {
        // Ids are looked up only if plain values follow them, or the caller wants values.
        let (mut values, mut ids, mut nulls) = (V::default(), Vec::new(), NullBufferBuilder::new(rows));
        while nulls.len() < rows {
            if self.page.rows == 0 {
                self.next_page()?;
                continue;
            }
            let count = self.take_rows(self.page.rows.min(rows - nulls.len()), &mut nulls);
            match &mut self.page.values {
                Encoded::Ids(page) => {
                    ids.reserve(count + 16);
                    page.read(count, &mut ids)?;
                }
                Encoded::Plain(page) => {
                    look_up(&self.dictionary, &std::mem::take(&mut ids), &mut values)?;
                    let mut left = count - values.decode(&mut page.bytes, count);
                    while left > 0 {
                        page.extend()?;
                        left -= values.decode(&mut page.bytes, left);
                    }
                }
            }
        }
        let nulls = nulls.finish();
        if let Some(shared) = self.shared.as_ref().filter(|_| values.len() == 0) {
            check_ids(&ids, shared.len())?;
            spread(&mut ids, nulls.as_ref(), 0);
            let keys = UInt32Array::new(ids.into(), nulls);
            // SAFETY: every key is below the dictionary's length, the zeros too, since it is never empty.
            return Ok(Arc::new(unsafe { DictionaryArray::new_unchecked(keys, shared.clone()) }));
        }
        look_up(&self.dictionary, &ids, &mut values)?;
        Ok(values.into_array(nulls))
    }

    /// Passes over whole pages unread, and decodes the rest.
    fn skip(&mut self, mut rows: usize, step: usize) -> Result<()> {
        if rows >= self.page.rows {
            rows -= std::mem::take(&mut self.page.rows);
        }
        while rows > 0 && self.page.rows == 0 {
            let next = self.pages.peek_next_page().map_err(from_parquet)?.ok_or_else(cut_short)?;
            if next.is_dict {
                self.next_page()?;
            } else if let Some(count) = next.num_levels.filter(|&count| count <= rows) {
                self.pages.skip_next_page().map_err(from_parquet)?;
                (rows, self.later_rows) = (rows - count, self.later_rows - count);
            } else {
                break;
            }
        }
        pass_over(self, rows, step)
    }
}

fn look_up<V: Values>(dictionary: &V, ids: &[u32], values: &mut V) -> Result<()> {
    if ids.is_empty() { Ok(()) } else { values.gather(dictionary, ids) }
}
