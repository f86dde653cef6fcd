//! Decides from the data whether a dictionary is worth its cost.

/// Fewer values say too little about a column.
const SAMPLE: usize = 4096;

/// A column drawn evenly from this many values is about the richest that still repeats enough in a row group.
const RICHEST: f64 = 100_000.0;

/// What a dictionary has seen so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    /// Values interned, repeats included.
    pub values: usize,
    /// Distinct values.
    pub distinct: usize,
    /// The total length of the distinct values.
    pub distinct_bytes: usize,
}

impl Usage {
    /// Whether to go on interning. The start of any column is mostly new values, so this compares the number of
    /// repeats with what the richest worthwhile column would have shown by now.
    pub fn is_promising(&self) -> bool {
        self.is_promising_with(1)
    }

    /// The same for a column that may have only one of `shares` equal shares of the usual room.
    pub fn is_promising_with(&self, shares: usize) -> bool {
        let (values, richest) = (self.values as f64, RICHEST / shares as f64);
        let expected = richest * (1.0 - (-values / richest).exp());
        self.values < SAMPLE / shares.isqrt() || self.distinct as f64 <= expected.max(values / 2.0)
    }

    /// Whether, if the column ended here, the dictionary and bit-packed ids would be smaller than the values
    /// themselves. The format spends `overhead` bytes on each value that it stores, such as a length.
    pub fn pays(&self, overhead: usize) -> bool {
        let width = self.distinct_bytes as f64 / self.distinct.max(1) as f64 + overhead as f64;
        let id_bytes = f64::from(self.id_bits()) / 8.0;
        self.distinct as f64 * width + self.values as f64 * id_bytes < self.values as f64 * width
    }

    /// The bits that the greatest id needs.
    pub fn id_bits(&self) -> u32 {
        self.distinct.next_power_of_two().trailing_zeros()
    }
}
