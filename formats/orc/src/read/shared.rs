//! The last few blocks that readers have entered in the middle. Such a block also ends the part before, which another
//! thread is reading, and ZLIB is far slower than a copy.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

/// For one open file.
const MOST_BYTES: usize = 4 << 20;
const MOST_BLOCKS: usize = 64;

/// Each decompressed block with its place in the file, oldest first.
#[derive(Default)]
pub struct SharedBlocks(Mutex<VecDeque<(u64, Arc<[u8]>)>>);

impl SharedBlocks {
    pub fn get(&self, offset: u64) -> Option<Arc<[u8]>> {
        let blocks = self.0.lock();
        blocks.iter().find(|(own, _)| *own == offset).map(|(_, block)| Arc::clone(block))
    }

    pub fn keep(&self, offset: u64, block: &[u8]) {
        let block = block.into();
        let mut blocks = self.0.lock();
        blocks.push_back((offset, block));
        while blocks.len() > MOST_BLOCKS || blocks.iter().map(|(_, block)| block.len()).sum::<usize>() > MOST_BYTES {
            blocks.pop_front();
        }
    }
}
