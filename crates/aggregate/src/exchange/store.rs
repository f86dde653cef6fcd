//! Chunks that are read more than once, and wait in memory or on disk.

use std::sync::Arc;

use arrow::error::Result;
use parking_lot::Mutex;

use super::spill::{Segment, SpillFile};
use crate::Resources;
use crate::chunk::{Chunk, Footprint};
use crate::resources::Reservation;

pub(crate) struct Stored(Place);

enum Place {
    Held { chunk: Chunk, _reservation: Reservation },
    Spilled(Segment),
}

/// One file for the chunks of all threads.
pub(crate) struct Store {
    resources: Arc<Resources>,
    file: Mutex<Option<Arc<SpillFile>>>,
}

impl Store {
    pub fn new(resources: &Arc<Resources>) -> Self {
        Self { resources: Arc::clone(resources), file: Mutex::default() }
    }

    pub fn keep(&self, chunk: Chunk) -> Result<Stored> {
        let reservation = self.resources.reserve(Footprint::of(&chunk.columns));
        if !self.resources.is_short() {
            return Ok(Stored(Place::Held { chunk, _reservation: reservation }));
        }
        let file = match &mut *self.file.lock() {
            Some(file) => Arc::clone(file),
            none => Arc::clone(none.insert(SpillFile::create(&self.resources)?)),
        };
        Ok(Stored(Place::Spilled(file.write(&chunk, &mut Vec::new())?)))
    }
}

impl Stored {
    pub fn read(&self) -> Result<Chunk> {
        match &self.0 {
            Place::Held { chunk, .. } => Ok(chunk.clone()),
            Place::Spilled(segment) => segment.read(),
        }
    }
}
