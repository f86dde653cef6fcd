//! One atomic change to files and catalog: what writes, loads, drops and renames have in common.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skep_store::{Entry, Tree};

use crate::catalog::{Durability, Records};
use crate::commit::{Action, AnyPath, Change, Decision, Job, Site, Stage, publish};
use crate::error::{Context, Error, Result};
use crate::guard::{Guard, Owner};
use crate::model::{Partition, Table};
use crate::warehouse::Warehouse;

#[derive(Debug)]
pub(crate) struct Update {
    pub warehouse: Warehouse,
    pub id: String,
    /// By each name under which a root was asked for.
    stages: BTreeMap<PathBuf, Arc<Stage>>,
    /// The roots that the catalog knows us to have a stage in.
    noted: Vec<PathBuf>,
    /// Whether the catalog takes part. A write to one bare folder does without.
    pub cataloged: bool,
    pub changes: Vec<Change>,
    pub guard: Guard,
}

impl Update {
    pub fn new(warehouse: &Warehouse, cataloged: bool) -> Self {
        let (stages, noted, changes, guard) = Default::default();
        let id = uuid::Uuid::new_v4().simple().to_string();
        Self { warehouse: warehouse.clone(), id, stages, noted, cataloged, changes, guard }
    }

    /// This update's stage in the site at `root`.
    pub fn stage(&mut self, root: &Path) -> Result<Arc<Stage>> {
        if let Some(stage) = self.stages.get(root) {
            return Ok(stage.clone());
        }
        let site = Site::new(root, self.warehouse.disk())?;
        let stage = match self.stages.get(&site.root) {
            Some(stage) => stage.clone(),
            None if site.disk.stores.tree().is(&site.root, Entry::is_file).context("write to", root)? => {
                return Err(Error::Invalid(format!(
                    "cannot write into {}: it is a file, not a folder",
                    root.display()
                )));
            }
            None => {
                if self.cataloged {
                    self.note(&site.root)?;
                }
                Arc::new(Stage::create(site, &self.id)?)
            }
        };
        self.stages.extend([root.into(), stage.site.root.clone()].map(|name| (name, stage.clone())));
        Ok(stage)
    }

    /// Tells the next process where to look if this one dies.
    fn note(&mut self, root: &Path) -> Result<()> {
        self.warehouse.sweep_for(root);
        self.noted.push(root.into());
        self.warehouse
            .catalog()
            .write(self.warehouse.disk(), Durability::Soon, |records| records.note_stage(&self.id, root))
    }

    /// The stage for a partition's folder, and that folder's path within the stage's site.
    pub fn place(&mut self, table: &Table, partition: &Partition) -> Result<(Arc<Stage>, PathBuf)> {
        // The table's own site is always locked, as its readers look there.
        let home = self.stage(&table.location)?;
        let (root, within) = site_of(table, partition);
        let stage = self.stage(root)?;
        if !Arc::ptr_eq(&stage, &home) {
            let (leases, root) = (&mut stage.afterwards.lock().leases, AnyPath(home.site.root.clone()));
            leases.extend((!leases.contains(&root)).then_some(root));
        }
        let path = if within.as_os_str().is_empty() { stage.site.root.clone() } else { stage.site.root.join(within) };
        Ok((stage, path))
    }

    /// Removes a partition's files, or with [`Action::Remove`] its folder too.
    pub fn empty(&mut self, table: &Table, partition: &Partition, action: Action) -> Result<()> {
        let (stage, path) = self.place(table, partition)?;
        if matches!(action, Action::Remove) && path == stage.site.root {
            stage.afterwards.lock().drops_root = path != table.location || partition.values.is_empty();
        }
        self.guard.will_empty(&path, Owner::of(table, &partition.values));
        self.changes.push(Change { stage, path, action });
        Ok(())
    }

    fn distinct_stages(&self) -> Vec<Arc<Stage>> {
        let canonical = self.stages.iter().filter(|(name, stage)| **name == stage.site.root);
        canonical.map(|(_, stage)| stage.clone()).collect()
    }

    fn sync_files(&self, stage: &Arc<Stage>) -> Result<()> {
        let mut files = Vec::new();
        for Change { action, .. } in self.changes.iter().filter(|change| Arc::ptr_eq(&change.stage, stage)) {
            files.extend(action.files().iter().map(|file| file.staged));
            if let Action::Put(staged) = action {
                files.push(*staged);
            }
        }
        stage.sync_for_commit(files)
    }

    /// Publishes the changes. `prepare` runs first, once all sites are locked, and may refuse or add changes.
    /// `record` edits the catalog.
    pub fn commit(
        mut self,
        prepare: impl FnOnce(&mut Vec<Change>, &Tree) -> Result<()>,
        record: impl Fn(&Records<'_>) -> Result<()>,
    ) -> Result<()> {
        let stages = self.distinct_stages();
        stages.iter().try_for_each(|stage| self.sync_files(stage))?;
        let cataloged = self.cataloged || stages.len() != 1 || self.warehouse.has_pending_mark();
        for stage in stages.iter().filter(|_| cataloged) {
            if !self.noted.contains(&stage.site.root) {
                self.note(&stage.site.root)?;
            }
        }
        let mut changes = std::mem::take(&mut self.changes);
        check_apart(&changes, &stages)?;
        let Self { warehouse, id, guard, .. } = &self;
        let changes = Box::new(|| {
            let tree = warehouse.stores().tree();
            if !guard.is_idle() {
                guard.preload(&tree)?;
                warehouse.catalog().read(|records| guard.check(records, &tree, warehouse.root()))?;
            }
            prepare(&mut changes, &tree).map(|()| changes)
        });
        let buckets: Vec<_> = stages.iter().filter(|stage| stage.bucket().is_some()).collect();
        let is_idle = Box::new(|| Ok(!warehouse.has_pending_mark() && !warehouse.catalog().would_change(&record)?));
        let record = |records: &Records<'_>| {
            record(records)?;
            // A sweep may have struck a stage that was not there yet, and its entry keeps the commit remembered.
            buckets.iter().try_for_each(|stage| records.note_stage(id, &stage.site.root))?;
            records.commit(id)
        };
        let record = Box::new(|| warehouse.change(Durability::Now, record));
        let decider = (cataloged && !buckets.is_empty()).then(|| warehouse.decider()).transpose()?;
        let decision = cataloged.then_some(Decision { catalog: &warehouse.catalog().path, decider, record, is_idle });
        publish(Job { transaction: id, stages: &stages, changes, decision })
    }
}

impl Drop for Update {
    fn drop(&mut self) {
        self.changes.clear();
        // A writer that outlives its transaction must not keep the stage.
        std::mem::take(&mut self.stages).values().for_each(|stage| stage.abandon());
        let noted: Vec<_> = self.noted.iter().map(|root| (self.id.clone(), root.clone())).collect();
        self.warehouse.forget_stages(&noted);
    }
}

/// A site's lock and intent must stay where they are while it commits.
fn check_apart(changes: &[Change], stages: &[Arc<Stage>]) -> Result<()> {
    let replaced = changes.iter().filter(|change| !matches!(change.action, Action::Add(_) | Action::Put(_)));
    let replaced: HashMap<_, _> = replaced.map(|change| (change.path.as_path(), &change.stage)).collect();
    for stage in stages {
        let is_others = |folder: &&Path| replaced.get(folder).is_some_and(|owner| !Arc::ptr_eq(owner, stage));
        if let Some(folder) = stage.site.root.ancestors().find(is_others) {
            let holds = format!("another target of this statement, {}", stage.site.root.display());
            return Err(Error::Guarded { folder: folder.into(), holds, help: "use one statement for each" });
        }
    }
    Ok(())
}

/// The root of the site that holds a partition's folder, and the folder's path from there.
pub(crate) fn site_of<'a>(table: &'a Table, partition: &'a Partition) -> (&'a Path, &'a Path) {
    let location = &partition.location;
    let climbs = |within: &Path| within.components().any(|part| part == std::path::Component::ParentDir);
    if let Some(within) = location.strip_prefix(&table.location).ok().filter(|within| !climbs(within)) {
        return (&table.location, within);
    }
    // Partitions in Hive's layout under another root, such as the table's former location, share that site.
    let levels = if location.ends_with(table.partition_name(&partition.values)) { partition.values.len() } else { 0 };
    let root = location.ancestors().nth(levels).unwrap_or(location);
    (root, location.strip_prefix(root).unwrap_or(Path::new("")))
}

/// Fails if another process has dropped, moved or reshaped the table since `table` was looked up.
pub(crate) fn check_unchanged(records: &Records<'_>, table: &Table) -> Result<()> {
    let shape = |table: &Table| {
        let keys: Vec<_> = table.partition_columns.iter().map(|column| column.name.clone()).collect();
        (table.kind.clone(), table.location.clone(), table.storage.clone(), keys)
    };
    if table.temporary || records.table(&table.name)?.is_some_and(|now| shape(&now) == shape(table)) {
        return Ok(());
    }
    Err(Error::Conflict { what: format!("table `{}` was dropped or altered", table.name) })
}
