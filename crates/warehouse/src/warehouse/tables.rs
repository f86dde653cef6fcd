//! Creating, changing, renaming and dropping tables and views.

use std::collections::HashSet;
use std::path::PathBuf;

use skep_store::{Entry, is_remote, is_secret};

use super::Warehouse;
use super::mirror::mirror;
use crate::catalog::{Durability, Records};
use crate::commit::{Action, STATE, Site, Stage};
use crate::error::{Context, Error, Result};
use crate::model::{Partition, Properties, Table, TableKind, TableName};
use crate::update::{Update, check_unchanged, site_of};

/// The most columns that a table may have.
pub const MAX_COLUMNS: usize = 10_000;
const MAX_BUCKETS: u32 = 100_000;

impl Warehouse {
    /// The tables and views of a database, temporary ones too, sorted.
    pub fn table_names(&self, database: &str) -> Result<Vec<String>> {
        let database = database.to_lowercase();
        let mut names = self
            .catalog()
            .read(|records| records.existing_database(&database).and_then(|_| records.table_names(&database)))?;
        let temporary = self.session.temporary_tables.lock();
        names.extend(temporary.keys().filter(|name| name.database == database).map(|name| name.table.clone()));
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// Looks up a table or view, a temporary one first.
    pub fn table(&self, name: &TableName) -> Result<Option<Table>> {
        self.sweep_once();
        let temporary = self.session.temporary_tables.lock().get(name).cloned();
        temporary.map_or_else(|| self.catalog().read(|records| records.table(name)), |table| Ok(Some(table)))
    }

    fn existing_table(&self, name: &TableName) -> Result<Table> {
        self.table(name)?.ok_or_else(|| Error::NoSuchTable(name.clone()))
    }

    /// The folder of a new table that has no LOCATION.
    pub fn default_location(&self, name: &TableName, temporary: bool) -> Result<PathBuf> {
        check_name("table", &name.table)?;
        let database = self.catalog().read(|records| records.existing_database(&name.database))?;
        if !temporary {
            let folder = if database.location == self.root() { self.home() } else { database.location };
            return Ok(folder.join(&name.table));
        }
        let mut scratch = self.session.scratch.lock();
        let stage = match &mut *scratch {
            Some(stage) => stage,
            None => {
                let id = uuid::Uuid::new_v4().simple().to_string();
                self.catalog().write(&self.disk, Durability::Soon, |records| records.note_stage(&id, self.root()))?;
                scratch.insert(Stage::create(Site::new(self.root(), &self.disk)?, &id)?)
            }
        };
        Ok(stage.path_of(stage.allocate()))
    }

    /// Checks a table or view, and creates it with its folder. Fails with [`Error::TableExists`].
    pub fn create_table(&self, table: &Table) -> Result<()> {
        self.check_new(table)?;
        self.sweep_for(&table.location);
        match table.kind {
            TableKind::Managed => self.disk.create_folders(&table.location)?,
            // Its folder may be somebody else's to create.
            TableKind::External if is_remote(&table.location) => {
                self.stores().tree().entry(&table.location).context("reach", &table.location)?;
                drop(self.disk.create_folders(&table.location));
            }
            TableKind::External => drop(self.disk.create_folders(&table.location)),
            TableKind::View(_) => {}
        }
        if table.temporary {
            self.put_temporary(table);
            return Ok(());
        }
        self.change(Durability::Soon, |records| {
            records.check_vacant(&table.name).and_then(|()| records.put_table(table))
        })
    }

    pub(crate) fn check_new(&self, table: &Table) -> Result<()> {
        check_name("table", &table.name.table)?;
        check_table(table)?;
        check_no_secret(&table.storage.properties(table), &Properties::new())?;
        self.check_vacant(&table.name, table.temporary)
    }

    fn check_vacant(&self, name: &TableName, temporary: bool) -> Result<()> {
        self.sweep_once();
        if !temporary {
            return self.catalog().read(|records| records.check_vacant(name));
        }
        self.catalog().read(|records| records.existing_database(&name.database))?;
        let taken = self.session.temporary_tables.lock().contains_key(name);
        if taken { Err(Error::TableExists(name.clone())) } else { Ok(()) }
    }

    pub(crate) fn put_temporary(&self, table: &Table) {
        self.session.temporary_tables.lock().insert(table.name.clone(), table.clone());
    }

    /// Replaces the definition `old` with `table`. Files and partitions stay as they are.
    ///
    /// Fails with [`Error::Conflict`] unless `old` is still the definition, so that nobody else's change is lost.
    pub fn alter_table(&self, old: &Table, table: &Table) -> Result<()> {
        check_table(table)?;
        check_no_secret(&table.storage.properties(table), &old.storage.properties(old))?;
        if table.temporary {
            return self.existing_table(&table.name).map(|_| self.put_temporary(table));
        }
        self.change(Durability::Soon, |records| {
            if records.existing_table(&table.name)? != *old {
                return Err(Error::Conflict { what: format!("table `{}` was altered", table.name) });
            }
            let keys = |table: &Table| table.partition_columns.iter().map(|key| key.name.clone()).collect::<Vec<_>>();
            if keys(old) != keys(table) {
                return Err(Error::Invalid(format!("the partition columns of `{}` cannot be changed", table.name)));
            }
            let left_behind = if old.location == table.location { Vec::new() } else { records.partitions(old)? };
            records.put_table(table)?;
            records.put_partitions(table, &left_behind)
        })
    }

    /// Renames a table or view. A managed table in its default folder moves.
    pub fn rename_table(&self, from: &TableName, to: &TableName) -> Result<()> {
        let old = self.existing_table(from)?;
        let mut new = Table { name: to.clone(), ..old.clone() };
        self.check_new(&new)?;
        if old.temporary {
            self.session.temporary_tables.lock().remove(from);
            self.put_temporary(&new);
            return Ok(());
        }
        if old.kind == TableKind::Managed && old.location == self.default_location(from, false)? {
            new.location = self.default_location(to, false)?;
        }
        if new.location == old.location {
            return self.change(Durability::Soon, |records| record_rename(records, &old, &new));
        }
        // The new folder gets hard links or copies, and the old one is dropped, so each is an ordinary commit in its own site.
        let mut update = Update::new(self, true);
        let (source, destination) = (update.stage(&old.location)?, update.stage(&new.location)?);
        update.empty(&old, &old.partition(Vec::new()), Action::Remove)?;
        update.commit(
            |changes, tree| mirror(tree, &source.site, &destination).map(|mirrored| changes.extend(mirrored)),
            |records| record_rename(records, &old, &new),
        )
    }

    /// Drops a table or view, and a managed table's files. Fails with [`Error::NoSuchTable`].
    pub fn drop_table(&self, name: &TableName) -> Result<()> {
        let table = self.existing_table(name)?;
        let delete = |records: &Records<'_>| {
            check_unchanged(records, &table)?;
            if table.temporary { Ok(()) } else { records.delete_table(name) }
        };
        if table.kind == TableKind::Managed {
            let mut update = Update::new(self, !table.temporary);
            self.remove_files(&mut update, &table)?;
            update.commit(|_, _| Ok(()), delete)?;
        } else {
            self.change(Durability::Soon, delete)?;
        }
        self.session.temporary_tables.lock().remove(name);
        Ok(())
    }

    /// Adds the removal of a managed table's folders to `update`.
    pub(super) fn remove_files(&self, update: &mut Update, table: &Table) -> Result<()> {
        let is_file = || self.stores().tree().is(&table.location, Entry::is_file).context("inspect", &table.location);
        if table.kind != TableKind::Managed || is_file()? {
            return Ok(());
        }
        let elsewhere = |partition: &Partition| site_of(table, partition).0 != table.location;
        let whole = table.partition(Vec::new());
        let partitions = self.partitions(table)?.into_iter().filter(elsewhere);
        partitions.chain([whole]).try_for_each(|partition| update.empty(table, &partition, Action::Remove))
    }
}

fn record_rename(records: &Records<'_>, old: &Table, new: &Table) -> Result<()> {
    check_unchanged(records, old)?;
    records.check_vacant(&new.name)?;
    let mut partitions = records.partitions(old)?;
    for partition in &mut partitions {
        if let Ok(within) = partition.location.strip_prefix(&old.location) {
            partition.location = new.location.join(within);
        }
    }
    let current = records.existing_table(&old.name)?;
    records.delete_table(&old.name)?;
    records.put_table(&Table { name: new.name.clone(), location: new.location.clone(), ..current })?;
    records.put_partitions(new, &partitions)
}

/// A name becomes a folder, so it has only letters, digits and underscores, as in Hive.
pub(super) fn check_name(what: &str, name: &str) -> Result<()> {
    let plain = name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if plain && (1..=250).contains(&name.len()) && name != STATE {
        return Ok(());
    }
    Err(Error::Invalid(format!("`{name}` cannot name a {what}\nhelp: use 1 to 250 letters, digits and underscores")))
}

/// The catalog is no place for credentials, and skep would not heed them there.
pub(super) fn check_no_secret(properties: &Properties, before: &Properties) -> Result<()> {
    match properties.iter().find(|&(key, value)| is_secret(key) && before.get(key) != Some(value)) {
        Some((key, _)) => {
            Err(Error::Invalid(format!("`{key}` is not kept in the catalog\nhelp: SET it in the init file")))
        }
        None => Ok(()),
    }
}

pub(crate) fn check_table(table: &Table) -> Result<()> {
    let invalid = |reason: String| Err(Error::Invalid(reason));
    if table.columns.len() > MAX_COLUMNS {
        let what = format!("a table of {} columns", table.columns.len());
        return Err(Error::Limit { what, limit: MAX_COLUMNS, help: "keep sparse attributes in a MAP" });
    } else if table.columns.is_empty() {
        return invalid("a table needs at least one column besides its partition columns".into());
    }
    let mut names = HashSet::new();
    if let Some(twice) = table.columns.iter().chain(&table.partition_columns).find(|column| !names.insert(&column.name))
    {
        return invalid(format!("column `{}` is named twice", twice.name));
    } else if let Some(key) = table.partition_columns.iter().find(|key| key.ty.is_nested()) {
        return invalid(format!("partition column `{}` is {}, but must be of a primitive type", key.name, key.ty));
    } else if table.temporary && !table.partition_columns.is_empty() {
        return invalid("a temporary table cannot have partition columns".into());
    }
    let Some(bucketing) = &table.storage.bucketing else { return Ok(()) };
    let mut named = bucketing.columns.iter().chain(bucketing.sorted_by.iter().map(|sort| &sort.name));
    match named.find(|name| !table.columns.iter().any(|column| column.name == **name)) {
        Some(unknown) => invalid(format!("CLUSTERED BY or SORTED BY names `{unknown}`, which is not a data column")),
        None if !(1..=MAX_BUCKETS).contains(&bucketing.buckets) => {
            invalid(format!("a table has 1 to {MAX_BUCKETS} buckets, not {}", bucketing.buckets))
        }
        None => Ok(()),
    }
}
