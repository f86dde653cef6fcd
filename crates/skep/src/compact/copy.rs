//! Copies the rows of each group into its new file. They keep their order.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::array::RecordBatch;
use jiff::tz::TimeZone;
use skep_types::on_threads;
use skep_types::read::Request;
use skep_warehouse::{PartitionedWriter, Snapshot};

use super::choose::Group;
use super::text::may_hold_bad_text;
use crate::files::open_columnar;
use crate::{Error, Interrupter, Result, threads};

/// Each part of a group ends a row group or stripe, and so has at least this many rows.
const PART_ROWS: u64 = 200_000;

pub(super) struct Copier<'a> {
    /// The bytes that one group may take.
    pub memory: u64,
    pub snapshot: &'a Snapshot,
    pub interrupter: &'a Interrupter,
    /// Set when the copy fails because a file has strings that would not survive it.
    pub met_bad_text: &'a AtomicBool,
}

impl Copier<'_> {
    pub fn copy_all(&self, groups: &[Group<'_>], writers: &[Arc<PartitionedWriter>], threads: usize) -> Result<()> {
        let share = (threads / groups.len()).max(1);
        on_threads(groups.len(), threads, |index| self.copy(&groups[index], &writers[index], share)).map(drop)
    }

    fn read(
        &self,
        group: &Group<'_>,
        part: Range<usize>,
        give: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let request = Request::all(&group.columns);
        for (file, &is_doubted) in group.files[part.clone()].iter().zip(&group.doubts[part]) {
            let open = self.snapshot.open(file).map_err(Error::io("read", &file.path))?;
            // Files whose times depend on a zone are never merged.
            let open = open_columnar(open, &file.path, &TimeZone::UTC)?;
            for part in open.parts(&request) {
                for batch in open.read(part, &request)? {
                    self.interrupter.check()?;
                    let batch = batch?;
                    if is_doubted && may_hold_bad_text(&batch) {
                        self.met_bad_text.store(true, Ordering::Relaxed);
                        return Err(Error::invalid(format!("{} has text that is not UTF-8", file.path.display())));
                    }
                    give(batch)?;
                }
            }
        }
        Ok(())
    }

    fn copy(&self, group: &Group<'_>, writer: &Arc<PartitionedWriter>, threads: usize) -> Result<()> {
        // All parts but the first wait in memory.
        let most = if group.bytes <= self.memory / 4 { group.rows / PART_ROWS } else { 1 };
        let (parts, files) = (usize::try_from(most).unwrap_or(threads).clamp(1, threads), group.files.len());
        on_threads(parts, parts, |place| {
            let (mut worker, part) =
                (writer.worker().in_place(place), files * place / parts..files * (place + 1) / parts);
            let mut write = |batch: RecordBatch| Ok(worker.write(&batch)?);
            if 2 * parts <= threads {
                threads::read_ahead(|give| self.read(group, part, give), write)?;
            } else {
                self.read(group, part, &mut write)?;
            }
            Ok::<_, Error>(worker.finish()?)
        })?;
        if writer.rows() != group.rows {
            let (first, rows) = (group.files[0].path.display(), writer.rows());
            let message = format!("{first} and the files beside it gave {rows} rows, not their {}", group.rows);
            return Err(Error::invalid(message + "\nhelp: nothing was changed; is another program rewriting them?"));
        }
        Ok(())
    }
}
