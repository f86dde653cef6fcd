//! Partitions and peers: runs of adjacent rows.

use std::cell::OnceCell;
use std::hint::select_unpredictable;

use crate::values::narrow;

pub(super) struct Runs<'a> {
    /// Whether a run starts at each row.
    pub breaks: &'a [bool],
    starts: OnceCell<Vec<u32>>,
    ends: OnceCell<Vec<u32>>,
}

impl<'a> Runs<'a> {
    pub fn new(breaks: &'a [bool]) -> Self {
        Self { breaks, starts: OnceCell::new(), ends: OnceCell::new() }
    }

    fn is_one(&self) -> bool {
        let any = |breaks: &[bool]| breaks.iter().fold(false, |any, &one| any | one);
        !self.breaks.get(1..).unwrap_or_default().chunks(256).any(any)
    }

    /// For each row, the first of its run.
    pub fn starts(&self) -> &[u32] {
        self.starts.get_or_init(|| {
            let (mut starts, mut start) = (vec![0; self.breaks.len()], 0);
            if self.is_one() {
                return starts;
            }
            for (row, (own, &is_first)) in starts.iter_mut().zip(self.breaks).enumerate() {
                start = select_unpredictable(is_first, narrow(row), start);
                *own = start;
            }
            starts
        })
    }

    /// For each row, the first after its run.
    pub fn ends(&self) -> &[u32] {
        self.ends.get_or_init(|| {
            let mut end = narrow(self.breaks.len());
            let mut ends = vec![end; self.breaks.len()];
            if self.is_one() {
                return ends;
            }
            for (row, (own, &is_first)) in ends.iter_mut().zip(self.breaks).enumerate().rev() {
                *own = end;
                end = select_unpredictable(is_first, narrow(row), end);
            }
            ends
        })
    }
}
