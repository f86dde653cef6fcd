//! The unread bytes of a page.

use bytes::Bytes;
use skep_codec::snappy::{Decompressor, HISTORY};

use super::Result;
use super::plain::cut_short;
use super::stored::{Stored, Unreadable};

/// Some writers make pages of tens of megabytes. A Snappy page is inflated in windows of this size, which stay in cache.
const WINDOW: usize = 256 << 10;

#[derive(Default)]
pub struct Body {
    /// What is at hand. It is the end of `window`.
    pub bytes: Bytes,
    window: Bytes,
    rest: Option<Decompressor<Stored>>,
}

impl Body {
    pub fn new(stored: Bytes, is_snappy: bool) -> Result<Self> {
        if !is_snappy || stored.is_empty() {
            return Ok(Self { bytes: stored, ..Self::default() });
        }
        Self::inflating(Stored::whole(stored))
    }

    pub fn inflating(stored: Stored) -> Result<Self> {
        Ok(Self { rest: Some(Decompressor::new(stored).map_err(|Unreadable(cause)| cause)?), ..Self::default() })
    }

    /// Brings more bytes to hand: twice as many each time, if none are taken.
    pub fn extend(&mut self) -> Result<()> {
        self.extend_by(self.bytes.len().max(WINDOW))
    }

    fn extend_by(&mut self, wanted: usize) -> Result<()> {
        let rest = self.rest.as_mut().filter(|rest| rest.remaining() > 0).ok_or_else(cut_short)?;
        let (unread, kept) = (self.bytes.len(), self.bytes.len().max(HISTORY).min(self.window.len()));
        // With room for the element that crosses the end.
        let mut window = Vec::with_capacity(kept + rest.remaining().min(wanted.saturating_add(HISTORY)));
        window.extend_from_slice(&self.window[self.window.len() - kept..]);
        rest.read(wanted, &mut window).map_err(|Unreadable(cause)| cause)?;
        self.window = window.into();
        self.bytes = self.window.slice(kept - unread..);
        Ok(())
    }

    pub fn take(&mut self, size: usize) -> Result<Bytes> {
        while self.bytes.len() < size {
            self.extend()?;
        }
        Ok(self.bytes.split_to(size))
    }

    pub fn into_bytes(mut self) -> Result<Bytes> {
        if self.rest.as_ref().is_some_and(|rest| rest.remaining() > 0) {
            self.extend_by(usize::MAX)?;
        }
        Ok(self.bytes)
    }
}
