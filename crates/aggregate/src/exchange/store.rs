//! Chunks that are read more than once, and wait in memory or on disk.

use std::sync::Arc;

use arrow::error::Result;

use super::spill::{Segment, SpillFile};
use crate::Resources;
use crate::chunk::{Chunk, Footprint};
use crate::resources::Reservation;

enum Stored {
    Held { chunk: Chunk, _reservation: Reservation },
    Spilled(Segment),
}

pub(crate) struct Store {
    resources: Arc<Resources>,
    file: Option<Arc<SpillFile>>,
    chunks: Vec<Stored>,
}

impl Store {
    pub fn new(resources: &Arc<Resources>) -> Self {
        Self { resources: Arc::clone(resources), file: None, chunks: Vec::new() }
    }

    pub fn push(&mut self, chunk: Chunk) -> Result<()> {
        let reservation = self.resources.reserve(Footprint::of(&chunk.columns));
        self.chunks.push(match &mut self.file {
            _ if !self.resources.is_short() => Stored::Held { chunk, _reservation: reservation },
            Some(file) => Stored::Spilled(file.write(&chunk, &mut Vec::new())?),
            none => Stored::Spilled(none.insert(SpillFile::create(&self.resources)?).write(&chunk, &mut Vec::new())?),
        });
        Ok(())
    }

    pub fn get(&self, index: usize) -> Result<Chunk> {
        match &self.chunks[index] {
            Stored::Held { chunk, .. } => Ok(chunk.clone()),
            Stored::Spilled(segment) => segment.read(),
        }
    }
}
