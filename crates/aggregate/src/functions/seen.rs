//! Which groups have had a value. The others answer NULL.

use std::ops::Range;

use arrow::buffer::NullBuffer;

use super::{for_each_valid, nulls_unless};

#[derive(Default)]
pub(super) struct Seen {
    marks: Vec<bool>,
    /// All the groups below this are marked. Once that is all groups, rows cost nothing here.
    settled: usize,
}

impl Seen {
    /// Marks the group of each row that is not NULL.
    pub fn mark(&mut self, nulls: Option<&NullBuffer>, groups: &[u32], group_count: usize) {
        if self.settled == group_count {
            return;
        }
        self.marks.resize(group_count, false);
        let marks = &mut self.marks[..];
        match nulls.filter(|nulls| nulls.null_count() > 0) {
            None => groups.iter().for_each(|&group| marks[group as usize] = true),
            Some(nulls) => for_each_valid(nulls, |row| marks[groups[row] as usize] = true),
        }
        let whole_blocks = marks[self.settled..].as_chunks().0.iter().take_while(|&block| *block == [true; 32]).count();
        self.settled += 32 * whole_blocks;
        self.settled += marks[self.settled..].iter().take_while(|&&mark| mark).count();
    }

    pub fn nulls(&self, groups: Range<usize>) -> Option<NullBuffer> {
        if groups.end <= self.settled { None } else { nulls_unless(&self.marks[groups]) }
    }

    pub fn memory_size(&self) -> usize {
        self.marks.capacity()
    }
}
