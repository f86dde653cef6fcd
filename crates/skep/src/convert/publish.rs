//! Brings the source list up to date, and commits it with the data.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use skep_warehouse::{DataFile, Written};

use super::Converted;
use super::ends::Ends;
use super::load::{Load, REJECTS};
use super::sources::{Segment, SourceList};
use super::survey::Survey;
use super::target::Replacement;
use crate::{Error, Result};

impl Load<'_> {
    pub fn publish(mut self, before: SourceList, survey: Survey) -> Result<Converted> {
        let Survey { known, notes, outgrown, own, mut retracted, copies, stamps, .. } = survey;
        self.summary.known = known;
        self.summary.notes.extend(notes);
        self.summary.written = total(self.transaction.prepare()?);
        self.summary.filtered = self.summary.counts.rows.saturating_sub(self.summary.written.rows);
        let overwrites = self.job.overwrite && self.targets > 0;
        if overwrites {
            retracted.extend(own.iter().filter(|&&index| before.segments[index].unended.is_some()));
        }
        let mut withdrawn: Vec<_> =
            retracted.iter().flat_map(|&index| self.withdraw(&before.segments[index])).collect();
        let mut list = before.clone();
        let ended = self.segments.iter().filter(|(segment, _)| segment.unended.is_none());
        let grown: HashSet<_> = ended.map(|(segment, _)| &segment.name).collect();
        for (index, _) in outgrown.iter().filter(|(_, name)| grown.contains(name)) {
            list.segments[*index].ends = Ends::default();
        }
        let mut replaced = HashSet::new();
        if overwrites {
            let is_own = |index| own.contains(&index) || retracted.contains(&index);
            replaced = self.replace(&mut list, is_own, &mut withdrawn)?;
        }
        let retracted: Vec<_> = retracted.iter().map(|&index| &before.segments[index]).collect();
        list.segments.retain(|kept| {
            kept.unended.is_none() || !retracted.iter().any(|gone| (gone.to, &gone.name) == (kept.to, &kept.name))
        });
        if overwrites {
            let own: HashSet<_> =
                own.iter().map(|&index| &before.segments[index]).map(|it| (it.to, &it.name)).collect();
            let anew: HashSet<_> = self.segments.iter().map(|(segment, _)| (segment.from, segment.to)).collect();
            list.segments.retain(|old| !anew.contains(&(old.from, old.to)) || !own.contains(&(old.to, &old.name)));
        }
        for (mut segment, target) in std::mem::take(&mut self.segments) {
            if let Some((unended, target)) = segment.unended.as_mut().zip(target) {
                unended.files.extend(self.transaction.files(target));
            }
            list.segments.push(segment);
        }
        list.segments.extend(copies);
        list.unchanged.extend(stamps.into_iter().chain(std::mem::take(&mut self.stamps)));
        if list == before && !overwrites {
            return Ok(self.summary);
        }
        let root = &self.table.location;
        withdrawn.retain(|file| !root.join(file).parent().is_some_and(|folder| replaced.contains(folder)));
        withdrawn.sort();
        withdrawn.dedup();
        withdrawn.iter().try_for_each(|file| self.transaction.retract(root, file))?;
        self.transaction.put_sources(root, &list.to_bytes()?)?;
        self.session.interrupter.check()?;
        self.transaction.commit()?;
        // Half a line may have made a partition that never was.
        let folders =
            withdrawn.iter().flat_map(|file| file.ancestors().skip(1)).filter(|folder| *folder != Path::new(""));
        folders.for_each(|folder| drop(self.session.stores().remove_folder(&root.join(folder))));
        Ok(self.summary)
    }

    /// The files that hold what was made of a half-written line.
    fn withdraw(&mut self, segment: &Segment) -> Vec<PathBuf> {
        let Some(unended) = &segment.unended else { return Vec::new() };
        let tree = self.session.stores().tree();
        let is_missing = |file: &PathBuf| matches!(tree.entry(&self.table.location.join(file)), Ok(None));
        if !unended.rejected && !self.job.overwrite && unended.files.iter().any(is_missing) {
            self.summary.notes.push(format!(
                "{}:{}: this line was loaded when half written, and its file has since been rewritten or removed, \
                 so that row cannot be taken back",
                segment.name, segment.lines
            ));
        }
        unended.files.clone()
    }

    /// Checks what an overwrite drops, and strikes that from the list. Returns the folders that it replaces.
    fn replace(
        &mut self,
        list: &mut SourceList,
        is_own: impl Fn(usize) -> bool,
        withdrawn: &mut Vec<PathBuf>,
    ) -> Result<HashSet<PathBuf>> {
        let snapshot =
            self.session.warehouse.snapshot_folder(self.table, |all| Ok::<_, Error>(vec![true; all.len()]))?;
        self.transaction.has_read(&snapshot);
        let replacement = Replacement::new(&snapshot, self.table, &self.summary.written.partitions);
        let (own, others): (Vec<_>, Vec<_>) = list.segments.iter().enumerate().partition(|&(index, _)| is_own(index));
        let others: Vec<_> = others.into_iter().map(|(_, segment)| segment).collect();
        let shared: HashSet<_> = others.iter().map(|segment| &segment.load).collect();
        let own_loads = own.iter().map(|(_, segment)| &segment.load).filter(|load| !shared.contains(load));
        let own_loads: HashSet<_> = own_loads.cloned().collect();
        if !self.job.force {
            replacement.check(list, &own_loads, &others)?;
        }
        if let Some(file) = replacement.staying.iter().find(|file| file.size > 0) {
            self.session.check_file(self.job, self.table, &file.path)?;
        }
        // The same lines have just been judged anew.
        withdrawn.extend(own_loads.iter().map(|load| Path::new(REJECTS).join(format!("{load}.jsonl"))));
        for (_, segment) in list.segments.iter_mut().enumerate().filter(|&(index, _)| is_own(index)) {
            segment.load = self.transaction.id().into();
        }
        let loads = |files: &[&DataFile]| -> HashSet<_> {
            files.iter().flat_map(|file| list.loads_of(file)).map(str::to_owned).collect()
        };
        let (staying, gone) = (loads(&replacement.staying), loads(&replacement.going));
        list.forget_files(&replacement.going);
        list.forget(|segment| gone.contains(segment.load.as_str()) && !staying.contains(segment.load.as_str()));
        Ok(replacement.folders)
    }
}

fn total(targets: Vec<Written>) -> Written {
    let mut total = Written::default();
    for Written { rows, files, bytes, partitions } in targets {
        (total.rows, total.files, total.bytes) = (total.rows + rows, total.files + files, total.bytes + bytes);
        total.partitions.extend(partitions);
    }
    total.partitions.sort();
    total.partitions.dedup();
    total
}
