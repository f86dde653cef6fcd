//! What a parser notices about the rows of one block.

use std::collections::BTreeMap;

use crate::Fault;

/// Rows are counted from the start of the block, rejected ones included, and so are lines.
#[derive(Default)]
pub(crate) struct Findings {
    strict: bool,
    /// The line on which each row starts.
    pub row_lines: Vec<usize>,
    /// In order, the rows that have further lines, and how many.
    pub continued: Vec<(usize, usize)>,
    /// How many lines have been seen.
    pub lines: usize,
    pub blanks: u64,
    pub directives: u64,
    /// The first fault of each row to reject.
    pub rejects: BTreeMap<usize, (Fault, String)>,
    pub losses: BTreeMap<Fault, Tally>,
    /// The row that ends the scan.
    pub failure: Option<(usize, String)>,
}

pub(crate) struct Tally {
    pub count: u64,
    pub first_row: usize,
    pub reason: String,
}

impl Findings {
    pub fn new(strict: bool) -> Self {
        Self { strict, ..Self::default() }
    }

    pub fn rows(&self) -> usize {
        self.row_lines.len()
    }

    /// Makes a row of the next line, and returns its number.
    #[inline]
    pub fn row(&mut self) -> usize {
        self.row_lines.push(self.lines);
        self.lines += 1;
        self.row_lines.len() - 1
    }

    /// Adds the next `lines` to the last row.
    pub fn continue_row(&mut self, lines: usize) {
        if lines > 0 {
            self.continued.push((self.rows() - 1, lines));
            self.lines += lines;
        }
    }

    /// Passes over the next line.
    pub fn blank(&mut self) {
        self.lines += 1;
        self.blanks += 1;
    }

    /// Passes over the next line, which describes the others.
    pub fn directive(&mut self) {
        self.lines += 1;
        self.directives += 1;
    }

    /// Rejects a row or counts a loss, as the policy says. Few reasons are ever asked for.
    pub fn note(&mut self, row: usize, fault: Fault, reason: &dyn Fn() -> String) {
        if self.strict {
            self.rejects.entry(row).or_insert_with(|| (fault, reason()));
        } else {
            self.count(row, fault, reason);
        }
    }

    /// Counts a loss whatever the policy.
    pub fn count(&mut self, row: usize, fault: Fault, reason: &dyn Fn() -> String) {
        let tally =
            self.losses.entry(fault).or_insert(Tally { count: 0, first_row: usize::MAX, reason: String::new() });
        tally.count += 1;
        if row < tally.first_row {
            (tally.first_row, tally.reason) = (row, reason());
        }
    }
}
