//! Lets other processes write a target's files, which the transaction then adopts or leaves to be cleared away.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_store::Stores;

use crate::commit::{Site, Stage};
use crate::disk::Disk;
use crate::error::Result;
use crate::writer::{Assignment, PartitionedWriter, WriteOptions};

/// What a process without the catalog needs to write files for one target of a
/// [`Transaction`](crate::Transaction). It holds no secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delegation {
    pub(crate) transaction: String,
    /// The target's place among those of the transaction.
    pub(crate) target: usize,
    /// The site of the stage.
    pub(crate) root: PathBuf,
    pub(crate) assignment: Assignment,
}

impl Delegation {
    /// A writer for one attempt at one task, which ends with [`PartitionedWriter::receipt`].
    ///
    /// Its files have names of their own, and become part of the target only if the receipt is
    /// [adopted](crate::Transaction::adopt). The settings and classes in `options` must be the transaction's.
    pub fn writer(&self, options: WriteOptions, stores: &Stores) -> Result<Arc<PartitionedWriter>> {
        let site = Site { root: self.root.clone(), disk: Disk::unobserved(stores) };
        let stage = Arc::new(Stage::visit(site, &self.transaction)?);
        let writer = PartitionedWriter::new(self.assignment.clone(), options, stage)?;
        Ok(Arc::new(writer.on_behalf_of(&self.transaction, self.target)))
    }
}
