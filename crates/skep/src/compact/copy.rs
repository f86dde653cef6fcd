//! Copies the rows of each group into its new file. One thread encodes a whole group, so rows keep their order.

use std::sync::Arc;

use arrow::array::RecordBatch;
use jiff::tz::TimeZone;
use skep_store::on_threads;
use skep_types::read::Request;
use skep_warehouse::{PartitionedWriter, Snapshot};

use super::choose::Group;
use crate::files::open_columnar;
use crate::{Error, Interrupter, Result, threads};

pub(super) struct Copier<'a> {
    pub snapshot: &'a Snapshot,
    pub interrupter: &'a Interrupter,
}

impl Copier<'_> {
    pub fn copy_all(&self, groups: &[Group<'_>], writers: &[Arc<PartitionedWriter>], threads: usize) -> Result<()> {
        let has_spare_thread = 2 * groups.len() <= threads;
        on_threads(groups.len(), threads, |index| self.copy(&groups[index], &writers[index], has_spare_thread))
            .map(drop)
    }

    fn read(&self, group: &Group<'_>, give: &mut dyn FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        let request = Request::all(&group.columns);
        for file in &group.files {
            let open = self.snapshot.open(file).map_err(Error::io("read", &file.path))?;
            // Files whose times depend on a zone are never merged.
            let open = open_columnar(open, &file.path, &TimeZone::UTC)?;
            for part in open.parts(&request) {
                for batch in open.read(part, &request)? {
                    self.interrupter.check()?;
                    give(batch?)?;
                }
            }
        }
        Ok(())
    }

    fn copy(&self, group: &Group<'_>, writer: &Arc<PartitionedWriter>, has_spare_thread: bool) -> Result<()> {
        let mut worker = writer.worker();
        let mut write = |batch: RecordBatch| Ok(worker.write(&batch)?);
        if has_spare_thread {
            threads::read_ahead(|give| self.read(group, give), write)?;
        } else {
            self.read(group, &mut write)?;
        }
        worker.finish()?;
        if writer.rows() != group.rows {
            let (first, rows) = (group.files[0].path.display(), writer.rows());
            let message = format!("{first} and the files beside it gave {rows} rows, not their {}", group.rows);
            return Err(Error::invalid(message + "\nhelp: nothing was changed; is another program rewriting them?"));
        }
        Ok(())
    }
}
