//! Packs values of a few bits each into words.

/// Where one value lies in a row of words.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BitField {
    pub(super) word: usize,
    pub(super) shift: u32,
    mask: u64,
}

impl BitField {
    /// Puts a value into each row of `width` words. The field is zero so far.
    #[inline(always)]
    pub fn write(self, rows: &mut [u64], width: usize, values: impl Iterator<Item = u64>) {
        assert!(self.word < width);
        rows.chunks_exact_mut(width).zip(values).for_each(|(row, value)| row[self.word] |= value << self.shift);
    }

    #[inline(always)]
    pub fn read(self, rows: &[u64], width: usize) -> impl Iterator<Item = u64> {
        assert!(self.word < width);
        rows.chunks_exact(width).map(move |row| self.of(row[self.word]))
    }

    /// The value in this field's own `word`.
    #[inline(always)]
    pub fn of(self, word: u64) -> u64 {
        (word >> self.shift) & self.mask
    }

    /// Like [`Self::read`], for a field of at most 32 bits.
    #[expect(clippy::cast_possible_truncation, reason = "the field is narrow")]
    pub fn read_ids(self, rows: &[u64], width: usize) -> Vec<u32> {
        self.read(rows, width).map(|id| id as u32).collect()
    }

    /// Replaces the value in one row.
    #[inline(always)]
    pub fn set(self, row: &mut [u64], value: u64) {
        row[self.word] = row[self.word] & !(self.mask << self.shift) | (value & self.mask) << self.shift;
    }
}

/// A field whose value in each row is `ids[entries[row]]`.
#[derive(Clone, Copy)]
pub(super) struct Lookup<'a> {
    pub field: BitField,
    pub entries: &'a [u32],
    pub ids: &'a [u32],
}

impl Lookup<'_> {
    /// Like [`BitField::write`] for each, but neighbours in one word share a pass over the rows.
    pub fn write_all(lookups: &[Self], rows: &mut [u64], width: usize) {
        for alike in lookups.chunk_by(|a, b| a.field.word == b.field.word).flat_map(|alike| alike.chunks(3)) {
            match *alike {
                [a, b, c] => Self::write([a, b, c], rows, width),
                [a, b] => Self::write([a, b], rows, width),
                _ => Self::write([alike[0]], rows, width),
            }
        }
    }

    fn write<const N: usize>(lookups: [Self; N], rows: &mut [u64], width: usize) {
        let count = rows.len() / width;
        let lookups = lookups.map(|lookup| (&lookup.entries[..count], lookup.ids, lookup.field));
        let word = |row: usize| {
            lookups
                .iter()
                .fold(0, |word, (entries, ids, field)| word | u64::from(ids[entries[row] as usize]) << field.shift)
        };
        BitField { shift: 0, ..lookups[0].2 }.write(rows, width, (0..count).map(word));
    }
}

/// Gives out fields, none of which straddles two words.
#[derive(Default)]
pub(crate) struct Layout {
    used_bits: Vec<u32>,
}

impl Layout {
    /// A field of 1 to 64 bits.
    pub fn add(&mut self, bits: u32) -> BitField {
        let word = self.used_bits.iter().position(|used| used + bits <= 64).unwrap_or_else(|| {
            self.used_bits.push(0);
            self.used_bits.len() - 1
        });
        let shift = self.used_bits[word];
        self.used_bits[word] += bits;
        BitField { word, shift, mask: u64::MAX >> (64 - bits) }
    }

    /// The words in a row: at least one, so that rows can be counted.
    pub fn width(&self) -> usize {
        self.used_bits.len().max(1)
    }
}
