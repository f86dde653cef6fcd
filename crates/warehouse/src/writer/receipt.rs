//! Hands the files of a writer in one process over to the transaction's writer in another.

use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_store::Upload;

use super::PartitionedWriter;
use super::output::Closed;
use crate::commit::Staged;
use crate::error::{Error, Result};
use crate::model::PartitionValues;

/// The complete files of one [delegated](crate::Delegation) writer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// The transaction, and the target's place in it.
    pub(crate) principal: (String, usize),
    guest: u64,
    rows: u64,
    outputs: Vec<Delivery>,
    /// In a bucket, what it takes to complete each file.
    uploads: Vec<(Staged, Upload)>,
}

/// The files of one partition or bucket.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Delivery {
    values: PartitionValues,
    bucket: Option<u32>,
    extension: String,
    files: Vec<Closed>,
}

impl Receipt {
    /// The rows in its files.
    pub fn rows(&self) -> u64 {
        self.rows
    }
}

impl PartitionedWriter {
    pub(crate) fn on_behalf_of(self, transaction: &str, target: usize) -> Self {
        Self { principal: Mutex::new(Some((transaction.into(), target))), ..self }
    }

    /// Completes the files of a [delegated](crate::Delegation) writer, once. All workers must have finished.
    pub fn receipt(&self) -> Result<Receipt> {
        let (Some(principal), Some(guest)) = (self.principal.lock().take(), self.stage.guest) else {
            return Err(Error::Invalid("only a delegated writer gives a receipt, and only one".into()));
        };
        self.drain()?;
        let mut outputs = Vec::new();
        for output in std::mem::take(&mut *self.outputs.lock()).all {
            let (files, extension) = (output.finish(&self.stage, false)?, output.encoding.extension().into());
            outputs.push(Delivery { values: output.values.clone(), bucket: output.bucket, extension, files });
        }
        // The commit cannot sync what lies in this machine's cache.
        let files = outputs.iter().flat_map(|output| &output.files);
        self.stage.sync(&files.map(|file| file.staged).collect::<Vec<_>>())?;
        let uploads = self.stage.bucket().map(|bucket| bucket.hand_over()).transpose()?.unwrap_or_default();
        Ok(Receipt { principal, guest, rows: self.rows(), outputs, uploads })
    }

    /// Takes the files as if they had been written here. After a failure the writer cannot be committed.
    pub(crate) fn adopt(&self, Receipt { guest, rows, outputs, uploads, .. }: Receipt) -> Result<()> {
        if !self.adopted.lock().insert(guest) {
            return Err(Error::Invalid("this receipt has been adopted before".into()));
        }
        self.unfinished.fetch_add(1, Ordering::SeqCst);
        for Delivery { values, bucket, extension, files } in outputs {
            let output = self.output(self.register(values, bucket)?);
            if extension != output.encoding.extension() {
                return Err(Error::Invalid("a task wrote its files with other settings than the statement's".into()));
            }
            output.adopt(files);
        }
        if let Some(bucket) = self.stage.bucket() {
            uploads.into_iter().for_each(|(staged, upload)| bucket.add_upload(staged, upload));
        }
        self.rows.fetch_add(rows, Ordering::Relaxed);
        self.unfinished.fetch_sub(1, Ordering::SeqCst);
        Ok(())
    }
}
