//! Reading. The [`tail`] describes the file, and each [`part`] of it is decoded on its own: from a [`stream`] of
//! blocks, through [`runs`], into the [`values`] of a [`column`].

mod column;
mod description;
mod part;
mod runs;
mod shared;
mod skipping;
mod stream;
mod strings;
mod stripe;
mod tail;
mod time;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use skep_types::Column;
use skep_types::file::OpenFile;
use skep_types::read::{Batches, Cause, ColumnarFile, Description, Projection, ReadError, Request};

use part::{Part, PartReader};
use tail::Tail;

/// The columns in which a transactional table wraps its rows.
const TRANSACTIONAL: [&str; 6] = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];

/// An open ORC file, read through [`ColumnarFile`]. A part is a stripe, or a piece of one if the stripes are few.
pub struct OrcFile {
    name: PathBuf,
    tail: Arc<Tail>,
    parts: Vec<Part>,
}

/// Reads and checks the footer of `file`. Errors call it `name`.
pub fn open(file: impl Into<OpenFile>, name: &Path) -> Result<OrcFile, ReadError> {
    let tail = Tail::read(file.into()).map_err(|cause| cause.in_file(name))?;
    Ok(OrcFile { name: name.to_owned(), parts: part::parts(&tail.footer), tail: Arc::new(tail) })
}

impl OrcFile {
    fn start(&self, part: usize, request: &Request) -> Result<PartReader, Cause> {
        let projection = Projection::new(self.columns(), request);
        // Such a file lists changes. Matched by name against its table, it would pass for rows of NULLs.
        let is_transactional = self.columns().iter().map(|column| column.name.as_str()).eq(TRANSACTIONAL);
        if is_transactional && !projection.needed().contains(&(TRANSACTIONAL.len() - 1)) {
            return Err(Cause::Unsupported("the layout of Hive's transactional tables".into()));
        }
        let part = self.parts.get(part).ok_or_else(|| Cause::damaged(format!("it has no part {part}")))?;
        PartReader::new(&self.tail, part, projection, request.batch_rows)
    }
}

impl ColumnarFile for OrcFile {
    fn columns(&self) -> &[Column] {
        &self.tail.columns
    }

    fn rows(&self) -> u64 {
        self.tail.footer.rows
    }

    fn describe(&self) -> Result<Description, ReadError> {
        description::describe(&self.tail).map_err(|cause| cause.in_file(&self.name))
    }

    fn parts(&self, request: &Request) -> Vec<usize> {
        let projection = Projection::new(self.columns(), request);
        let may_match = |&part: &usize| skipping::stripe_may_match(&self.tail, self.parts[part].stripe, &projection);
        (0..self.parts.len()).filter(may_match).collect()
    }

    fn read(&self, part: usize, request: &Request) -> Result<Batches, ReadError> {
        let name = self.name.clone();
        let mut reader = self.start(part, request).map_err(|cause| cause.in_file(&name))?;
        Ok(Box::new(std::iter::from_fn(move || {
            reader.next_batch().inspect_err(|_| reader.stop()).map_err(|cause| cause.in_file(&name)).transpose()
        })))
    }
}
